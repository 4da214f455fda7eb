"""`rank_terms` with each option, against the measures on every term's own table."""

import tracemalloc
import unicodedata

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer

import infotheory as it
from tests.support import scaled

DOCUMENTS = st.lists(
    st.tuples(
        st.lists(st.sampled_from("abcd"), min_size=1, max_size=6),
        st.lists(st.sampled_from("xyz"), max_size=2, unique=True).map(sorted),
        st.integers(1, 40),
    ),
    min_size=2,
    max_size=12,
).filter(lambda documents: any(labels for _, labels, _ in documents))


def same(ours, theirs):
    pd.testing.assert_frame_equal(ours, theirs, check_dtype=False)


@pytest.mark.parametrize("event", ["document", "token"])
@pytest.mark.parametrize("per_class", [True, False])
@settings(max_examples=15)
@given(DOCUMENTS, st.sampled_from([None, 1, 0.37]), st.booleans())
def test_every_score(either_path, event, per_class, documents, scale, single):
    df = pd.DataFrame(documents, columns=["tokens", "labels", "weight"])
    df["weight"] = df["weight"] if scale else 1
    if single:
        df["labels"] = [labels[:1] or ["x"] for labels in df["labels"]]
    options = {"per_class": per_class, "event": event, **scaled(df["weight"], scale)}
    ranked = it.rank_terms(df["tokens"], df["labels"], top=None, sign="both", **options)
    events = df.explode("tokens", ignore_index=True) if event == "token" else df
    assert set(ranked["term"]) == set(df["tokens"].sum())
    for row in ranked.itertuples():
        present = np.array([row.term in tokens for tokens in events["tokens"]])
        inside = np.array([row.label in labels for labels in events["labels"]])
        y = inside if per_class else events["labels"].map("".join)
        weighted = scaled(events["weight"].to_numpy(), scale or 1)
        assert [row.mi, row.chi2, row.count_in, row.count_out] == pytest.approx(
            [
                it.mutual_information(present, y, **weighted),
                it.independence_test(present, y, method="chi2", **weighted).statistic,
                weighted["weights"][present & inside].sum(),
                weighted["weights"][present & ~inside].sum(),
            ],
            rel=1e-6,
            abs=1e-9,
        )
        if event == "document":
            assert row.pvalue == pytest.approx(it.independence_test(present, y, **weighted).pvalue)


@pytest.mark.parametrize("other", [[], ["x", "y"]])
def test_two_sets_of_labels_get_the_exact_test(other):
    ranked = it.rank_terms(["a", "a", "b"], [["x"], ["x"], other], per_class=False, sign="both")
    assert ranked["pvalue"].tolist() == pytest.approx([1 / 3, 1 / 3])


def test_a_rare_term_is_not_significant():
    ranked = it.rank_terms(["rare"] + ["usual"] * 999, [1] * 10 + [0] * 990).set_index("term")
    assert ranked.loc["rare", "chi2"] > 99
    assert ranked.loc["rare", "pvalue"] == pytest.approx(0.01)


def test_each_terms_best_category():
    queries, clicked = (
        ["red shoes", "red wine", "shoes", "wine glass"],
        ["wear", "food", "wear", "home"],
    )
    best = it.rank_terms(queries, clicked, per_class=False, top=None, weights=[5, 30, 20, 2])
    expected = {"shoes": "wear", "wine": "food", "red": "food", "glass": "home"}
    assert dict(zip(best["term"], best["label"], strict=True)) == expected
    assert best["mi"].is_monotonic_decreasing


@pytest.mark.parametrize("ngram_range", [(1, 2), (2, 2), (2, 9)])
@pytest.mark.parametrize("event", ["document", "token"])
def test_ngrams_against_scikit_learn(ngram_range, event):
    rng = np.random.default_rng(0)
    texts = [" ".join(rng.choice(["aa", "bb", "cc"], rng.integers(7))) for _ in range(50)]
    labels, vectorizer = rng.integers(3, size=50), CountVectorizer(ngram_range=ngram_range)
    options = {"top": 15, "sign": "both", "event": event, "min_count": 2}
    matrix = vectorizer.fit_transform(texts)
    expected = it.rank_terms(matrix, labels, terms=vectorizer.vocabulary_, **options)
    same(it.rank_terms(texts, labels, ngram_range=ngram_range, **options), expected)


def test_stop_words():
    texts, labels = ["The Bank of England", "the bank"], [0, 1]
    for stop_words in (["THE", "of"], "english"):
        ranked = it.rank_terms(
            texts, labels, sign="both", ngram_range=(1, 3), stop_words=stop_words
        )
        assert set(ranked["term"]) == {"bank", "england", "bank of england"}
    ranked = it.rank_terms(np.eye(2), labels, terms=["of", "bank"], stop_words=["of"])
    assert ranked["term"].tolist() == ["bank"]


def test_tokens_and_tokenizers():
    texts, labels = ["A-b c", None, "c"], [0, 1, 1]
    expected = it.rank_terms(texts, labels, tokenizer=str.split)
    assert expected["term"].tolist() == ["A-b", "c"]
    tokens = [["A-b", "c"], None, ["c"]]
    for form in (tokens, pd.Series(tokens), pl.Series(tokens), [("A-b", "c"), [], "C"]):
        same(it.rank_terms(form, labels), expected)


@pytest.mark.parametrize(
    "labels",
    [
        [1.0, 0.0, np.nan],
        [True, False, None],
        pd.Categorical(["b", "a", None], ["a", "unused", "b"]),
        pl.Series([[1], [0], None]),
        [{1}, 0, None],
    ],
)
def test_forms_of_labels(labels):
    ranked = it.rank_terms(["one", "zero", "one zero"], labels)
    assert ranked[["term", "count_in", "count_out"]].to_numpy().tolist() == [
        ["zero", 1, 0],
        ["one", 1, 0],
    ]


def test_scripts():
    texts = [
        "Café",
        unicodedata.normalize("NFD", "CAFÉ"),
        "İzmir",
        "izmir",
        "नमस्ते",
        "नमस्ते!",
        "🎉",
        "x🎉",
        "用Python写",
        "python",
    ]
    ranked = it.rank_terms(texts, np.arange(10) // 2, top=1)
    assert ranked["term"].tolist() == ["café", "izmir", "नमस्ते", "🎉", "python"]
    assert (ranked["count_in"] == 2).all()


def test_one_string_is_one_text_however_long():
    ranked = it.rank_terms("some words " * 10**6, ["only"], sign="both", event="token")
    assert ranked[["term", "count_in"]].to_numpy().tolist() == [["some", 10**6], ["words", 10**6]]


@pytest.mark.parametrize("options", [{}, {"sign": "negative"}, {"per_class": False}])
def test_many_classes_and_terms_need_no_dense_array(options):
    rng = np.random.default_rng(0)
    columns = (200_000 * rng.random(100_000) ** 3).astype(int)
    matrix = sparse.csr_array((np.ones(100_000), (np.arange(100_000) // 10, columns)))
    tracemalloc.start()
    it.rank_terms(matrix, np.arange(10_000) % 500, top=3, **options)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50e6  # A byte for each class and term would be 100 MB.


@pytest.mark.parametrize("stop_words", ["french", 3])
def test_other_stop_words_are_refused(stop_words):
    with pytest.raises(it.InputError, match='stop_words must be a list of words or "english"'):
        it.rank_terms(["a", "b"], [0, 1], stop_words=stop_words)
