"""The terms that point to each label."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Literal

import pandas as pd

from infotheory.aliases import TableLike, Vector, WeightType
from infotheory.arguments import unit
from infotheory.errors import InputError, check_choice, check_count
from infotheory.glossary import documented
from infotheory.partitions.sample import has_dask
from infotheory.text.ngrams import check_range, read_stop_words
from infotheory.text.partitioned_terms import count_in_partitions
from infotheory.text.term_counts import TermOptions, count_in_memory
from infotheory.text.term_scores import Sign, TermScorer
from infotheory.text.tokens import Tokenizer
from infotheory.text.weighted_counts import as_reported

# Of the result, whose columns then take over 6 GB.
MOST_ROWS = 100_000_000


@documented
def rank_terms(
    texts: Vector | TableLike,
    labels: Vector,
    by: Literal["mi", "chi2"] = "mi",
    top: int | None = 20,
    sign: Sign = "positive",
    per_class: bool = True,
    event: Literal["document", "token"] = "document",
    ngram_range: tuple[int, int] = (1, 1),
    min_count: int = 1,
    stop_words: Iterable[str] | None = None,
    terms: Vector | None = None,
    *,
    tokenizer: Tokenizer | None = None,
    weights: Vector | None = None,
    weight_type: WeightType | None = None,
    base: float | None = None,
    n_jobs: int | None = None,
) -> pd.DataFrame:
    """The `top` terms of each label, scored on the 2×2 table of term present against label.

    I = Σ (O / n) log(O / E) and χ² = Σ (O - E)² / E, over the table's observed counts and those
    expected under independence.

    Parameters
    ----------
    texts : vector or matrix
        Strings, lists of tokens, or a document-term matrix. It may be a Dask collection.
    labels : vector
        A label, or a list of labels, for each document. One whose label is missing is left out.
    by : {"mi", "chi2"}
        The score to rank by.
    top : int or None, default 20
        How many terms each label gets, or how many in all without `per_class`. None keeps all.
    sign : {"positive", "negative", "both"}
        Neither score has a direction, so this picks the terms that are more frequent inside the
        label, those that are less frequent, or all of them.
    per_class : bool, default True
        False gives one row a term, scored against the whole label. Its `label`, `sign` and counts
        are then those of the label that it is most tied to.
    event : {"document", "token"}
        Whether to count the documents that have a term, or all its occurrences. P-values then allow
        for terms that come in bursts.
    ngram_range : (int, int), default (1, 1)
        The fewest and the most adjacent tokens that make a term.
    min_count : int, default 1
        Terms with a lower count over all labels are left out.
    stop_words : list of str or "english", optional
        Terms to leave out. An n-gram neither starts nor ends with one.
    terms : vector or dict, optional
        The names of a matrix's columns, or a vectorizer's `vocabulary_`.
    tokenizer : callable, optional
        From a text to its tokens. The default is `tokenize`.
    weights : vector, optional
        One for each document.
    weight_type : {"counts", "survey"}, optional
        Whether a row is that many documents, or one. Unless told "counts", p-values take it as
        one. Counts, `chi2` and `min_count` take whole weights as counts unless told "survey".
    {shared}

    Returns
    -------
    DataFrame
        Each label's terms, best first: `label`, `term`, `mi`, `chi2`, the `pvalue` of
        `independence_test`, `sign`, and the term's `count_in` and `count_out` of the label.

    References
    ----------
    Manning, Raghavan and Schütze (2008), section 13.5.

    Examples
    --------
    >>> texts = ["Win cash now", "win a prize", "See you now", "see you soon"]
    >>> rank_terms(texts, ["spam", "spam", "ham", "ham"], top=1, base=2).iloc[:, :4]
      label term   mi  chi2
    0   ham  see  1.0   4.0
    1  spam  win  1.0   4.0
    """
    check_choice("by", by, ("mi", "chi2"))
    check_choice("sign", sign, ("positive", "negative", "both"))
    check_choice("event", event, ("document", "token"))
    check_count("min_count", min_count)
    if top is not None:
        check_count("top", top)
    nats = unit(base)
    options = TermOptions(
        event, check_range(ngram_range), read_stop_words(stop_words), terms, tokenizer
    )
    if has_dask(texts, labels):
        counts = count_in_partitions(texts, labels, weights, weight_type, options)
    else:
        counts = count_in_memory(texts, labels, weights, weight_type, options, n_jobs)
    if counts is None or len(counts.labels) == 0:
        raise InputError("labels is missing in every row.")
    if not counts.totals.any():
        raise InputError("texts has no terms: its documents hold only punctuation and stop words.")

    scorer = TermScorer(counts, by, sign, min_count, n_jobs)
    eligible = int(scorer.is_eligible.sum())
    if not eligible:
        raise InputError(f"texts has no terms that reach min_count={min_count}. Lower it.")
    keeps_all = per_class and top is None and sign != "positive"
    if keeps_all and eligible * len(counts.labels) > MOST_ROWS:
        raise InputError(
            f"{len(counts.labels):,} labels × {eligible:,} terms is past the limit of "
            f"{MOST_ROWS:,} rows. Pass top=, or a higher min_count."
        )
    ranked, pvalues = scorer.per_class(top) if per_class else scorer.overall(top)
    count_in, count_out = as_reported(ranked.tables[0, 0], counts.kinds.are_whole, scorer.total)
    columns = {
        "label": counts.labels[ranked.label],
        "term": counts.names[ranked.term],
        "mi": ranked.mi / nats,
        "chi2": ranked.chi2,
        "pvalue": pvalues,
        "sign": ranked.sign,
        "count_in": count_in,
        "count_out": count_out,
    }
    return pd.DataFrame(columns, copy=False)
