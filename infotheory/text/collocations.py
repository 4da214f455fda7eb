"""Pairs of words that belong together."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pandas as pd

from infotheory.arguments import unit
from infotheory.columns.column import Labels
from infotheory.columns.texts import TermRows, Texts, read_text_weights
from infotheory.columns.weights import Weights
from infotheory.distributions.partitioned import add_tables
from infotheory.distributions.table import Table
from infotheory.errors import InputError, check_choice, check_count
from infotheory.estimators import plugin
from infotheory.partitions.sample import has_dask
from infotheory.text.corpus import tokenize_all
from infotheory.text.ngrams import is_stop_word, read_stop_words, room_after
from infotheory.text.partitioned_terms import weighted_partitions


def collocations(
    texts: Any,
    by: str = "g",
    min_count: int = 3,
    *,
    stop_words: Iterable[str] | None = None,
    tokenizer: Callable[[str], Iterable[Any]] | None = None,
    weights: Any = None,
    base: float | None = None,
) -> pd.DataFrame:
    """Adjacent pairs of tokens, best first, each scored on its own 2×2 table over all pairs.

    `by` is "g" (Dunning, 1993), "chi2", "pmi", "npmi" or "count". G and χ² have no direction, so
    pairs that are rarer than chance come last. No pair spans two texts. A pair with one of
    `stop_words` is left out of the result, but still counts in the others' tables.

    >>> texts = ["New York is big", "I love New York", "New York", "big love", "it is new"]
    >>> collocations(texts)[["first", "second", "count"]]
      first second  count
    0   new   york      3
    """
    check_choice("by", by, ("g", "chi2", "pmi", "npmi", "count"))
    check_count("min_count", min_count)
    stops = read_stop_words(stop_words)
    nats, table = unit(base), _pairs_of(texts, weights, tokenizer)
    if table is None:
        raise InputError("texts has no pairs: no text has two tokens. Pass whole texts, not words.")
    total = float(table.counts.sum())
    n = table.require_n("")
    firsts, seconds = (axis.level_index().to_numpy(dtype=object) for axis in table.axes)
    x, y = (axis.codes for axis in table.axes)
    is_kept = table.counts * (n / total) >= min_count if min_count > 1 else table.counts > 0
    is_kept &= ~is_stop_word(firsts, stops)[x] & ~is_stop_word(seconds, stops)[y]
    x, y, both = x[is_kept], y[is_kept], table.counts[is_kept].astype(np.float64)
    first, second = table.margin((0,))[x], table.margin((1,))[y]
    tables = np.maximum([[both, first - both], [second - both, total - first - second + both]], 0)
    pmi, npmi = plugin.pointwise_information(both, first, second, total)
    columns = {
        "first": firsts[x],
        "second": seconds[y],
        "count": both.astype(np.int64) if table.squares is None and total < 2.0**63 else both,
        "pmi": pmi / nats,
        "npmi": npmi,
        "chi2": plugin.chi_square(tables) * (n / total),
        "g": 2 * n * plugin.information_of_tables(tables),
    }
    score = columns[by] * (np.sign(pmi) if by in ("g", "chi2") else 1.0)
    alphabetical = np.lexsort([columns[name].astype(str) for name in ("second", "first")])
    order = alphabetical[plugin.best_first(score[alphabetical])]
    return pd.DataFrame({name: values[order] for name, values in columns.items()}, copy=False)


def _pairs_of(texts: Any, weights: Any, tokenizer: Any) -> Table | None:
    """The table of first token against second, or None if there is no pair."""
    if has_dask(texts):
        return weighted_partitions({"texts": texts}, weights).reduce(
            lambda part: _count_pairs(tokenize_all(Texts(part[0]), tokenizer), part[1]), add_tables
        )
    tokens = tokenize_all(Texts(texts), tokenizer)
    return _count_pairs(tokens, read_text_weights(texts, tokens.documents, weights))


def _count_pairs(tokens: TermRows, read: Weights | None) -> Table | None:
    at = np.flatnonzero(room_after(tokens) > 1)
    if read is not None:
        read = read.take(np.repeat(np.arange(tokens.documents), np.diff(tokens.starts))[at])
        at, read = at[read.values > 0], read.take(read.values > 0)
    if len(at) == 0:
        return None
    axes = [
        Labels(name, tokens.codes[at + k], tokens.terms)
        for k, name in enumerate(["first", "second"])
    ]
    return Table.from_rows(axes, read)
