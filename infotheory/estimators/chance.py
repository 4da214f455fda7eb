"""The mutual information that chance alone gives: its expectation when one side is shuffled.

It depends only on the margins (Vinh, Epps and Bailey, 2010). Size-biasing the hypergeometric count
of each cell turns their sum into E[I] = Σ p_i q_j φ(a_i, b_j, n), with p and q the margins' shares,
a and b their counts, and φ = E[ln(1 + X)] - ln(ab/n) for X hypergeometric on a - 1, b - 1, n - 1.
Equal margins have equal terms, so each is computed once.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from infotheory.columns.column import Array
from infotheory.counting.joint import combine, renumber
from infotheory.counting.threads import run, spans
from infotheory.estimators.hypergeometric import mean_log1p

_CELLS_A_TASK = 1 << 16
_STEPS_A_CELL = 100


class Margins(NamedTuple):
    """The counts of the levels of many tables, and the table that each level belongs to."""

    counts: Array
    table: Array

    @classmethod
    def of_batch(cls, counts: Array) -> Margins:
        """From `counts[level, table]`."""
        return cls(counts.ravel(), np.tile(np.arange(counts.shape[1]), len(counts)))


def expected_information(x: Margins, y: Margins, sizes: Array) -> Array:
    """E[I] of each table, from its two margins and its n."""
    n = _whole(sizes)
    x_table, a, p = _merge_equal(x, n)
    y_table, b, q = _merge_equal(y, n)
    # Pair each margin of x with each margin of y in the same table.
    y_counts = np.bincount(y_table, minlength=len(n))
    partners = y_counts[x_table]
    left = np.repeat(np.arange(len(a)), partners)
    offsets = (np.cumsum(y_counts) - y_counts)[x_table] - (np.cumsum(partners) - partners)
    right = np.arange(len(left)) + offsets[left]
    table = x_table[left]
    cells = ((a, left), (b, right), (n, table))
    coded = [(renumber(values), index) for values, index in cells]
    kind, kinds = renumber(combine([(codes[index], size) for (codes, size), index in coded])[0])
    example = np.empty(kinds, dtype=np.intp)
    example[kind] = np.arange(len(kind))
    terms = _cell_term(*(values[index[example]] for values, index in cells))
    return np.bincount(table, p[left] * q[right] * terms[kind], len(n))


def expected_information_matrix(
    xs: Sequence[Array], ys: Sequence[Array], size: float, n_jobs: int | None = None
) -> Array:
    """E[I] of every x with every y, from the margins of columns that share their n rows."""
    n = _whole(np.array([size]))
    a, p = _shares_by_count(xs, n)
    b, q = (a, p) if ys is xs else _shares_by_count(ys, n)

    def against_ys(span: slice) -> Array:
        terms = np.zeros((len(b), len(a[span])))
        # Between the same columns, half of the terms mirror the other half.
        own = np.arange(len(a))[span] if ys is xs else np.full(len(a[span]), -1)
        y, x = np.nonzero(np.arange(len(b))[:, None] >= own)
        terms[y, x] = _cell_term(a[span][x], b[y], np.broadcast_to(n, x.shape)) / (
            1 + (y == own[x])
        )
        return _weigh(terms, q).T

    tasks = spans(len(a), max(_CELLS_A_TASK // len(b), 1))
    work = len(a) * len(b) * _STEPS_A_CELL
    expected = _weigh(np.concatenate(run(against_ys, tasks, n_jobs, work)), p)
    return expected + expected.T if ys is xs else expected


class _Shares(NamedTuple):
    """For each level: which distinct count it has, and its share. Then where each column starts."""

    kind: Array
    share: Array
    starts: Array


def _shares_by_count(margins: Sequence[Array], n: Array) -> tuple[Array, _Shares]:
    column = np.repeat(np.arange(len(margins)), [len(counts) for counts in margins])
    merged = _merge_equal(Margins(np.concatenate(margins), column), np.repeat(n, len(margins)))
    kind, distinct = pd.factorize(merged[1])
    return distinct, _Shares(kind, merged[2], np.flatnonzero(np.diff(merged[0], prepend=-1)))


def _weigh(terms: Array, shares: _Shares) -> Array:
    """For each column, the mean over its levels of the rows of `terms`."""
    weighed = np.empty((len(shares.starts), terms.shape[1]))
    for span in spans(terms.shape[1], max(8 * _CELLS_A_TASK // len(shares.kind), 1)):
        weighted = terms[shares.kind, span] * shares.share[:, None]
        weighed[:, span] = np.add.reduceat(weighted, shares.starts)
    return weighed


def _whole(sizes: Array) -> Array:
    """Survey weights give fractional counts. They are rounded, and what occurs counts as 1."""
    whole: Array = np.maximum(np.rint(sizes + 1e-9), 1)
    return whole


def _merge_equal(margins: Margins, n: Array) -> tuple[Array, Array, Array]:
    """The table, count and total share of each distinct count in each table, by table."""
    occurs = margins.counts > 0
    counts, table = margins.counts[occurs], margins.table[occurs]
    shares = counts / np.bincount(table, counts)[table]
    kind, distinct = pd.factorize(_whole(shares * n[table]))
    codes, keys = pd.factorize(table.astype(np.int64) * len(distinct) + kind, sort=True)
    return keys // len(distinct), distinct[keys % len(distinct)], np.bincount(codes, shares)


def _cell_term(a: Array, b: Array, n: Array) -> Array:
    terms: Array = mean_log1p(a - 1, b - 1, n - 1) - np.log(a * b / n)
    terms[(a == n) | (b == n)] = 0
    return terms
