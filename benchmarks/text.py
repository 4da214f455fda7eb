"""Terms, collocations and new words."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.feature_selection import chi2, mutual_info_classif

import infotheory as it
from benchmarks.harness import Comparison, Data, close, measure, row

_SAMPLED_TERMS = 20


def _documents(documents: int, terms: int, classes: int) -> tuple[Any, np.ndarray]:
    """50 draws a document from a long-tailed vocabulary, a tenth of them shifted by the class."""
    rng = np.random.default_rng(0)
    labels = rng.integers(classes, size=documents)
    rows = np.repeat(np.arange(documents), 50)
    columns = (terms * rng.random(len(rows)) ** 3).astype(np.int64)
    columns = (columns + (rng.random(len(rows)) < 0.1) * labels[rows] * 997) % terms
    matrix = sparse.csr_matrix((np.ones(len(rows)), (rows, columns)), shape=(documents, terms))
    matrix.data[:] = 1
    return matrix, labels


def _check_chi2(ranked: pd.DataFrame, labels: Any, terms: Any, theirs: np.ndarray) -> None:
    """scikit-learn sums only the cells where the term is present. Our counts must give that sum."""
    expected = pd.Series(labels).value_counts(normalize=True)[ranked["label"]].to_numpy()
    expected = expected * (ranked["count_in"] + ranked["count_out"])
    cells = (ranked["count_in"] - expected) ** 2 / expected
    ours = cells.groupby(ranked["term"]).sum()
    np.testing.assert_allclose(ours, pd.Series(theirs, terms).dropna()[ours.index], rtol=1e-9)
    assert len(ours) == np.isfinite(theirs).sum()


@row("8")
def sparse_matrix(data: Data) -> Iterator[Comparison]:
    matrix, labels = _documents(200_000, 100_000, 20)
    size = matrix.data.nbytes + matrix.indices.nbytes + matrix.indptr.nbytes
    job = "`rank_terms`, sparse 200,000 × 100,000, 20 classes"
    ours = measure(lambda: it.rank_terms(matrix, labels))

    def agree_on_chi2(_: Any, theirs: Any) -> None:
        everything = it.rank_terms(matrix, labels, top=None, sign="both")
        _check_chi2(everything, labels, np.arange(matrix.shape[1]), theirs[0])

    def agree_on_mi(ranked: pd.DataFrame, _: Any) -> None:
        first = ranked[ranked["label"] == 0]
        close(1e-12)(first["mi"], mutual_info_classif(matrix[:, first["term"]], labels == 0))

    yield Comparison(
        job, "scikit-learn `chi2`", 2, ours, lambda: chi2(matrix, labels), agree_on_chi2, 2 * size
    )
    few = matrix[:, :: matrix.shape[1] // _SAMPLED_TERMS].tocsc()
    sampled = measure(lambda: mutual_info_classif(few, labels))
    scaled = replace(sampled, seconds=sampled.seconds * matrix.shape[1] / _SAMPLED_TERMS)
    peer = f"`mutual_info_classif`, scaled up from {_SAMPLED_TERMS} terms"
    yield Comparison(job, peer, 1000, ours, scaled, agree_on_mi, 2 * size)


@row("9")
def raw_text(data: Data) -> Iterator[Comparison]:
    news = data.read("reuters_modapte.csv.gz", keep_default_na=False)
    texts = news["title"] + " " + news["body"]
    labels = news["topics"].str.split(" ").str[0]

    def agree(*_: Any) -> None:
        # The two tokenizers differ, so for this check scikit-learn uses ours.
        vectorizer = CountVectorizer(binary=True, analyzer=it.tokenize)
        theirs = chi2(vectorizer.fit_transform(texts), labels)[0]
        everything = it.rank_terms(texts, labels, top=None, sign="both")
        _check_chi2(everything, labels, vectorizer.get_feature_names_out(), theirs)

    yield Comparison(
        "`rank_terms`, raw Reuters text",
        "`CountVectorizer`, then `chi2`",
        2,
        lambda: it.rank_terms(texts, labels),
        lambda: chi2(CountVectorizer(binary=True).fit_transform(texts), labels),
        agree,
    )


@row("10")
def new_words(data: Data) -> Iterator[Comparison]:
    from smoothnlp.algorithm.phrase import extract_phrase

    texts, gold = (
        data.read(f"zh_gsd_{kind}.txt", sep="\t", names=["text"], quoting=3)["text"].tolist()
        for kind in ("text", "gold")
    )
    words = set(" ".join(gold).split())

    def agree(ours: pd.DataFrame, theirs: list[str]) -> None:
        # The rankings differ by design, so both are held to the gold segmentation.
        shares = [np.mean([word in words for word in top[:1000]]) for top in (ours.index, theirs)]
        print(f"(words among the top 1,000: ours {shares[0]:.1%}, SmoothNLP's {shares[1]:.1%})")
        assert shares[0] >= 0.95

    yield Comparison(
        "`discover_words`, Chinese GSD",
        "SmoothNLP",
        3,
        lambda: it.discover_words(texts),
        lambda: extract_phrase(texts, top_k=1000, min_freq=3),
        agree,
    )


@row("pairs")
def pairs(data: Data) -> Iterator[Comparison]:
    from nltk.collocations import BigramAssocMeasures, BigramCollocationFinder

    lines = data.read("moby_dick.txt.gz", sep="\t", names=["line"], quoting=3)["line"]
    tokens = it.tokenize(" ".join(lines))

    def theirs() -> Any:
        finder = BigramCollocationFinder.from_words(tokens)
        finder.apply_freq_filter(3)
        return finder.score_ngrams(BigramAssocMeasures.likelihood_ratio)

    def agree(ours: pd.DataFrame, scored: Any) -> None:
        # NLTK takes its margins from the words, one more than the pairs, so G differs a little.
        g = ours.set_index(["first", "second"])["g"]
        np.testing.assert_allclose(g, pd.Series(dict(scored))[g.index], rtol=0.01, atol=0.01)
        assert len(g) == len(scored)

    job = "`collocations`, the tokens of Moby-Dick"
    yield Comparison(job, "NLTK", 5, lambda: it.collocations([tokens]), theirs, agree)
