"""P-values of terms. A document is one observation, however many tokens it has."""

from __future__ import annotations

import numpy as np

from infotheory.estimators import g_test
from infotheory.estimators.two_way import TwoWay
from infotheory.runtime.arrays import Array
from infotheory.text.term_counts import Kinds

_TINY = np.finfo(np.float64).tiny


def term_pvalues(tables: Array, kinds: Kinds) -> Array:
    """From sums[kind, term present or not, group of documents, term]."""
    counts = tables[0]
    squares = tables[1] if kinds.has_squares else None
    if kinds.by_token:
        squares = counts if squares is None else squares
        bursts = _burstiness(counts, squares, repeats=tables[-2, 0], lengths=tables[-1])
        counts, squares = counts / bursts, squares / bursts
    return g_test.pvalues(TwoWay.of_batch(counts, 1.0, squares))


def _burstiness(counts: Array, squares: Array, repeats: Array, lengths: Array) -> Array:
    """How many times as much each term's count varies as it would if tokens were independent.

    That is Σ (k - pL)² over the documents, for k occurrences in L tokens and the overall rate p.
    """
    tokens = counts.sum(axis=0)
    total = tokens.sum(axis=0)
    rate = counts[0].sum(axis=0) / total
    of_documents = repeats - 2 * rate * lengths[0] + rate**2 * lengths.sum(axis=0)
    of_tokens = squares[0] * (1 - rate) ** 2 + squares[1] * rate**2 + _TINY
    pooled = of_documents.sum(axis=0) / of_tokens.sum(axis=0)
    # Groups may differ in it, as when one has longer documents. The small ones count for more.
    expected = squares.sum(axis=0) * rate * (1 - rate)
    influence = (1 - tokens / total) * (tokens > 0)
    by_group = (influence * of_documents / np.maximum(of_tokens, expected)).sum(axis=0)
    bursts = np.maximum(pooled, by_group / (influence.sum(axis=0) + _TINY))
    return np.where(rate < 1, np.maximum(bursts, 1), 1)
