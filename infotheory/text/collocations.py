"""Pairs of words that belong together."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Literal

import numpy as np
import pandas as pd

from infotheory.aliases import Vector, WeightType
from infotheory.arguments import unit
from infotheory.columns.column import Labels
from infotheory.columns.texts import TermRows, read_text_weights
from infotheory.columns.weights import Weights, is_whole
from infotheory.distributions.shuffled import add_tables
from infotheory.distributions.table import Table
from infotheory.errors import InputError, check_choice, check_count
from infotheory.estimators import plugin
from infotheory.glossary import documented
from infotheory.partitions.sample import has_dask
from infotheory.text.corpus import tokenize_all
from infotheory.text.ngrams import is_stop_word, read_stop_words, room_after
from infotheory.text.partitioned_terms import weighted_partitions
from infotheory.text.tokens import Tokenizer
from infotheory.text.weighted_counts import as_reported, reaches_min_count


@documented
def collocations(
    texts: Vector,
    by: Literal["g", "chi2", "pmi", "npmi", "count"] = "g",
    min_count: int = 3,
    *,
    stop_words: Iterable[str] | None = None,
    tokenizer: Tokenizer | None = None,
    weights: Vector | None = None,
    weight_type: WeightType | None = None,
    base: float | None = None,
) -> pd.DataFrame:
    """Adjacent pairs of tokens, best first, each scored on its own 2×2 table over all pairs.

    PMI = log p(x, y) / (p(x) p(y)), NPMI = PMI / -log p(x, y), and G = 2 Σ O ln(O / E) over the
    table's observed and expected counts. No pair spans two texts.

    Parameters
    ----------
    texts : vector
        Strings, or lists of tokens. It may be a Dask Series.
    by : {"g", "chi2", "pmi", "npmi", "count"}
        The column to sort by. G and χ² have no direction, so pairs that are rarer than chance
        come last.
    min_count : int, default 3
        Rarer pairs are left out.
    stop_words : list of str or "english", optional
        A pair with one of these is left out of the result, but still counts in the others' tables.
    tokenizer : callable, optional
        From a text to its tokens. The default is `tokenize`.
    weights : vector, optional
        One for each text.
    weight_type : {"counts", "survey"}, optional
        By default whole weights are counts, and any others are survey weights, whose scale does not
        matter.
    {shared}

    Returns
    -------
    DataFrame
        A row for each pair: `first`, `second`, `count`, `pmi`, `npmi`, `chi2` and `g`.

    References
    ----------
    Dunning (1993), for G.

    Examples
    --------
    >>> texts = ["New York is big", "I love New York", "New York", "big love", "it is new"]
    >>> collocations(texts)[["first", "second", "count"]]
      first second  count
    0   new   york      3
    """
    check_choice("by", by, ("g", "chi2", "pmi", "npmi", "count"))
    check_count("min_count", min_count)
    stops = read_stop_words(stop_words)
    nats = unit(base)
    table = _table_of_pairs(texts, weights, weight_type, tokenizer)
    if table is None:
        raise InputError("texts has no pairs: no text has two tokens. Pass whole texts, not words.")
    total = float(table.counts.sum())
    n = table.require_n("collocations")

    firsts, seconds = (axis.level_index().to_numpy(dtype=object) for axis in table.axes)
    x, y = (axis.codes for axis in table.axes)
    is_kept = reaches_min_count(table.counts * (n / total), min_count)
    is_kept &= ~is_stop_word(firsts, stops)[x] & ~is_stop_word(seconds, stops)[y]
    x, y = x[is_kept], y[is_kept]

    n_xy = table.counts[is_kept].astype(np.float64)
    n_x = table.margin((0,))[x]
    n_y = table.margin((1,))[y]
    tables = np.maximum([[n_xy, n_x - n_xy], [n_y - n_xy, total - n_x - n_y + n_xy]], 0)
    pmi, npmi = plugin.pointwise_information(n_xy, n_x, n_y, total)
    columns = {
        "first": firsts[x],
        "second": seconds[y],
        "count": as_reported(n_xy, table.squares is None and is_whole(n_xy), total),
        "pmi": pmi / nats,
        "npmi": npmi,
        "chi2": plugin.chi_square(tables) * (n / total),
        "g": 2 * n * plugin.information_of_tables(tables),
    }

    scores = columns[by].astype(np.float64)
    if by in ("g", "chi2"):
        scores *= np.sign(pmi)
    alphabetical = np.lexsort([columns["second"].astype(str), columns["first"].astype(str)])
    order = alphabetical[plugin.best_first(scores[alphabetical])]
    return pd.DataFrame({name: values[order] for name, values in columns.items()}, copy=False)


def _table_of_pairs(
    texts: Vector, weights: Vector | None, weight_type: str | None, tokenizer: Tokenizer | None
) -> Table | None:
    """The table of first token against second, or None if there is no pair."""

    def count_partition(partition: tuple[pd.Series, Weights | None]) -> Table | None:
        some_texts, their_weights = partition
        return _count_pairs(tokenize_all(some_texts, tokenizer), their_weights)

    if has_dask(texts):
        parts = weighted_partitions({"texts": texts}, weights, weight_type)
        return parts.reduce(count_partition, add_tables)
    tokens = tokenize_all(texts, tokenizer)
    return _count_pairs(tokens, read_text_weights(texts, tokens.documents, weights, weight_type))


def _count_pairs(tokens: TermRows, text_weights: Weights | None) -> Table | None:
    starts = np.flatnonzero(room_after(tokens) > 1)
    pair_weights = None
    if text_weights is not None:
        text_of_pair = np.repeat(np.arange(tokens.documents), np.diff(tokens.starts))[starts]
        has_weight = text_weights.values[text_of_pair] > 0
        starts = starts[has_weight]
        pair_weights = text_weights.take(text_of_pair[has_weight])
    if len(starts) == 0:
        return None
    first = Labels("first", tokens.codes[starts], tokens.terms)
    second = Labels("second", tokens.codes[starts + 1], tokens.terms)
    return Table.from_rows([first, second], pair_weights)
