"""The terms that point to each label."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pandas as pd

from infotheory.arguments import unit
from infotheory.errors import InputError, check_choice, check_count
from infotheory.partitions.sample import has_dask
from infotheory.text.ngrams import check_range, read_stop_words
from infotheory.text.partitioned_terms import count_in_partitions
from infotheory.text.term_counts import TermOptions, count_in_memory
from infotheory.text.term_scores import Scorer

MOST_ROWS = 100_000_000


def rank_terms(
    texts: Any,
    labels: Any,
    by: str = "mi",
    top: int | None = 20,
    sign: str = "positive",
    per_class: bool = True,
    event: str = "document",
    ngram_range: tuple[int, int] = (1, 1),
    min_count: int = 1,
    stop_words: Iterable[str] | None = None,
    terms: Any = None,
    *,
    tokenizer: Callable[[str], Iterable[Any]] | None = None,
    weights: Any = None,
    base: float | None = None,
    n_jobs: int | None = None,
) -> pd.DataFrame:
    """The `top` terms of each label, scored on the 2×2 table of term present against label.

    `texts` holds strings or lists of tokens, or is a document-term matrix whose columns `terms`
    names. A document may have a list of labels. One whose label is missing is left out.

    `by` is "mi" or "chi2" (Manning, Raghavan and Schütze, 2008, section 13.5). Neither has a
    direction, so `sign` picks the terms that are more frequent inside the label ("positive"),
    less frequent ("negative"), or all of them ("both"). `count_in` and `count_out` are the
    documents that have the term inside and outside the label, or its occurrences with
    `event="token"`. `pvalue` is that of `independence_test`.

    `per_class=False` gives one row a term, scored against the whole label. Its `label`, `sign` and
    counts are then those of the label that it is most tied to. An n-gram neither starts nor ends
    with one of `stop_words`, which may be "english".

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
        counts = count_in_partitions(texts, labels, weights, options)
    else:
        counts = count_in_memory(texts, labels, weights, options, n_jobs)
    if counts is None or len(counts.labels) == 0:
        raise InputError("labels is missing in every row.")
    if not counts.totals.any():
        raise InputError("texts has no terms: its documents hold only punctuation and stop words.")
    scorer = Scorer(counts, by, sign, min_count, n_jobs)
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
    are_integers = len(counts.events) == 1 and scorer.total < 2.0**63
    count_in, count_out = ranked.tables[0, 0].astype(np.int64 if are_integers else float)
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
