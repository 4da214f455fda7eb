"""The mutual information that chance alone gives, when one side of a table is shuffled.

Its mean depends only on the margins (Vinh, Epps and Bailey, 2010). Size-biasing the hypergeometric
count of each cell turns their sum into E[I] = Σ p_i q_j φ(a_i, b_j, n), with p and q the margins'
shares, a and b their counts, and φ = E[ln(1 + X)] - ln(ab/n) for X hypergeometric on a - 1, b - 1
and n - 1. Equal margins have equal terms, so each is computed once.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from infotheory.counting.joint import combine, examples_of, renumber
from infotheory.estimators.hypergeometric import deviance_moments, jensen_gap
from infotheory.runtime.arrays import Array
from infotheory.runtime.runs import ranges
from infotheory.runtime.threads import run, spans

_CELLS_A_TASK = 1 << 16
_STEPS_A_CELL = 100
_FEW_ROWS = 10
# Below this, counts can be their own codes, with no hashing and no overflow.
_EXACT_WHOLE = 2.0**53
_TINY = np.finfo(np.float64).tiny


class Margins(NamedTuple):
    """The counts of the levels of many tables, and the table that each level belongs to.

    `squares` is each level's Σw², if the rows have survey weights.
    """

    counts: Array
    table: Array
    squares: Array | None = None

    @classmethod
    def of_batch(cls, counts: Array, squares: Array | None = None) -> Margins:
        """From `counts[level, table]`."""
        table = np.tile(np.arange(counts.shape[1]), len(counts))
        return cls(counts.ravel(), table, None if squares is None else squares.ravel())

    def plus(self, other: Margins) -> Margins:
        """With the counts of the same levels in other rows."""
        squares = (
            None if self.squares is None or other.squares is None else self.squares + other.squares
        )
        return Margins(self.counts + other.counts, self.table, squares)


class _Levels(NamedTuple):
    """Each distinct count in each table, in order of table, with its levels' share of the table."""

    table: Array
    size: Array
    share: Array

    @classmethod
    def of(cls, margins: Margins, n: Array) -> _Levels:
        occurs = margins.counts > 0
        counts, table = margins.counts[occurs], margins.table[occurs]
        shares = counts / np.bincount(table, counts)[table]
        kind, distinct = pd.factorize(_level_sizes(margins, n / _totals(margins, n), n)[occurs])
        codes, keys = pd.factorize(table.astype(np.int64) * len(distinct) + kind, sort=True)
        return cls(
            keys // len(distinct), distinct[keys % len(distinct)], np.bincount(codes, shares)
        )


def _totals(margins: Margins, n: Array) -> Array:
    totals: Array = np.maximum(np.bincount(margins.table, margins.counts, len(n)), _TINY * n)
    return totals


def _level_sizes(margins: Margins, scale: Array, n: Array) -> Array:
    """How many of its table's n rows each level stands for."""
    sizes = margins.counts * scale[margins.table]
    if margins.squares is not None:
        # However heavy they are, a few rows vary no less than their own Kish size says.
        kish = margins.counts**2 / np.maximum(margins.squares, _TINY)
        sizes = np.where(kish < _FEW_ROWS, np.minimum(kish, n[margins.table]), sizes)
    return _whole(np.minimum(sizes, n[margins.table]))  # Past 2^53, sums differ by their order.


def _pair_up(tables: Array, y: _Levels, count: int) -> tuple[Array, Array]:
    """Each entry of `tables` with each of y's levels in that table."""
    y_counts = np.bincount(y.table, minlength=count)
    partners = y_counts[tables]
    left = np.repeat(np.arange(len(partners)), partners)
    return left, ranges((np.cumsum(y_counts) - y_counts)[tables], partners)


def chance_by_level(x: Margins, y: Margins, sizes: Array) -> Array:
    """Σ_j q_j φ(a, b_j, n) for each level of x, so that E[I] is its mean over a column's rows.

    Here x has the levels of many columns, all of which are shuffled against the same y.
    """
    n = _whole(sizes)
    levels, a = _Levels.of(y, n), _level_sizes(x, n / _totals(y, n), n)
    is_small = a.max() * len(n) < _EXACT_WHOLE
    size_codes = a.astype(np.int64) if is_small else renumber(a)[0]
    kind, kinds = renumber(size_codes * len(n) + x.table)
    examples = examples_of(kind, kinds)
    distinct, table = a[examples], x.table[examples]
    left, right = _pair_up(table, levels, len(n))
    terms = _cell_term(distinct[left], levels.size[right], n[table[left]])
    by_level: Array = np.bincount(left, levels.share[right] * terms, kinds)[kind]
    return by_level


class Shuffled:
    """The distribution of the information in each of many tables, from its margins and its n."""

    def __init__(self, x: Margins, y: Margins, sizes: Array) -> None:
        self._n = n = _whole(sizes)
        self._x, self._y = _Levels.of(x, n), _Levels.of(y, n)
        # A cell pairs a count of x with a count of y in the same table.
        self._left, self._right = _pair_up(self._x.table, self._y, len(n))
        self._table = self._x.table[self._left]
        self._shares = self._x.share[self._left] * self._y.share[self._right]
        cells = ((self._x.size, self._left), (self._y.size, self._right), (n, self._table))
        coded = [(renumber(values), index) for values, index in cells]
        keys, _ = combine([(codes[index], size) for (codes, size), index in coded])
        self._kind, kinds = renumber(keys)
        examples = examples_of(self._kind, kinds)
        self._distinct = [values[index[examples]] for values, index in cells]

    def mean(self) -> Array:
        """E[I], exactly."""
        return self._total(self._by_cell(_cell_term))

    def variance_of_g(self) -> Array:
        """The variance of G = 2nI. It is exact for large cells and close for sparse ones.

        Each cell's deviance is a line in its count plus a remainder. The margins fix all of the
        lines' sum but the interaction in their slopes, and the remainders are nearly uncorrelated.
        """
        slopes, remainders = self._by_cell(deviance_moments)
        n, a, b = self._n[self._table], self._x.size[self._left], self._y.size[self._right]
        free = np.maximum((n - a) * (n - b), 1) / n**2
        for index, others in (
            (self._left, self._y.share[self._right]),
            (self._right, self._x.share[self._left]),
        ):
            slopes = slopes - np.bincount(index, others * slopes)[index]
        return self._total(n * n * (remainders / (a * b * free) + slopes**2 / np.maximum(n - 1, 1)))

    def _by_cell(self, function: Callable[[Array, Array, Array], Array]) -> Array:
        return function(*self._distinct)[..., self._kind]

    def _total(self, terms: Array) -> Array:
        return np.bincount(self._table, self._shares * terms, len(self._n))


def expected_information_matrix(margins: Margins, size: float, n_jobs: int | None = None) -> Array:
    """E[I] of every two columns, from the margins of columns that share their n rows."""
    n = _whole(np.array([size]))
    counts, shares = _by_count(margins, n)

    def against_all(span: slice) -> Array:
        own = np.arange(len(counts))[span]
        terms = np.zeros((len(counts), len(own)))
        y, x = np.nonzero(np.arange(len(counts))[:, None] >= own)  # The other half mirrors these.
        cells = _cell_term(counts[own[x]], counts[y], np.broadcast_to(n, x.shape))
        terms[y, x] = cells / (1 + (y == own[x]))
        return _weigh(terms, shares).T

    tasks = spans(len(counts), max(_CELLS_A_TASK // len(counts), 1))
    work = len(counts) ** 2 * _STEPS_A_CELL
    half = _weigh(np.concatenate(run(against_all, tasks, n_jobs, work)), shares)
    return half + half.T


class _Shares(NamedTuple):
    """For each level: which distinct count it has, and its share. Then where each column starts."""

    kind: Array
    share: Array
    starts: Array


def _by_count(margins: Margins, n: Array) -> tuple[Array, _Shares]:
    levels = _Levels.of(margins, np.repeat(n, margins.table.max() + 1))
    kind, distinct = pd.factorize(levels.size)
    return distinct, _Shares(kind, levels.share, np.flatnonzero(np.diff(levels.table, prepend=-1)))


def _weigh(terms: Array, shares: _Shares) -> Array:
    """For each column, the mean over its levels of the rows of `terms`."""
    weighed = np.empty((len(shares.starts), terms.shape[1]))
    for span in spans(terms.shape[1], max(4 * _CELLS_A_TASK // len(shares.kind), 1)):
        weighted = terms[shares.kind, span] * shares.share[:, None]
        weighed[:, span] = np.add.reduceat(weighted, shares.starts)
    return weighed


def _whole(sizes: Array) -> Array:
    """Survey weights give fractional counts. They are rounded, and what occurs counts as 1."""
    whole: Array = np.maximum(np.rint(sizes + 1e-9), 1)
    return whole


def _cell_term(a: Array, b: Array, n: Array) -> Array:
    """φ, as ln((1 + E[X]) / (ab/n)) less a gap. Both are about as small as φ itself."""
    excess = (n - a) * (n - b) / (np.maximum(n - 1, 1) * a * b)
    terms: Array = np.log1p(excess) - jensen_gap(a - 1, b - 1, n - 1)
    terms[(a == n) | (b == n)] = 0
    return terms
