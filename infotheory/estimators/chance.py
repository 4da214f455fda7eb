"""The mutual information that chance alone gives, when one side of a table is shuffled.

Its mean depends only on the margins (Vinh, Epps and Bailey, 2010). Size-biasing the hypergeometric
count of each cell turns their sum into E[I] = Σ p_i q_j φ(a_i, b_j, n), with p and q the margins'
shares, a and b their counts, and φ = E[ln(1 + X)] - ln(ab/n) for X hypergeometric on a - 1, b - 1
and n - 1. Equal margins have equal terms, so each is computed once.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from infotheory.counting.joint import combine, examples_of, fits_densely, renumber
from infotheory.estimators.hypergeometric import deviance_moments, jensen_gap
from infotheory.runtime.arrays import Array
from infotheory.runtime.runs import ranges
from infotheory.runtime.threads import run, spans

# A task's terms stay in the cache. Each is a sum over a window, of about this many steps.
_CELLS_A_TASK = 1 << 16
_STEPS_A_CELL = 100
# Under survey weights, a level with a Kish size below this is too small for its weights to average.
_FEW_ROWS = 10
_TINY = np.finfo(np.float64).tiny


class Margins(NamedTuple):
    """The counts of the levels of many tables, and the table that each level belongs to.

    `squares` is each level's Σw², if the rows have survey weights. With `mass`, an entry stands for
    all the levels of its count, and that is their total.
    """

    counts: Array
    table: Array
    squares: Array | None = None
    mass: Array | None = None

    @property
    def totals(self) -> Array:
        return self.counts if self.mass is None else self.mass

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
        mass, table = margins.totals[occurs], margins.table[occurs]
        shares = mass / np.bincount(table, mass)[table]
        kind, distinct = pd.factorize(level_sizes(margins, n / _totals(margins, n), n)[occurs])
        codes, keys = pd.factorize(table.astype(np.int64) * len(distinct) + kind, sort=True)
        return cls(
            keys // len(distinct), distinct[keys % len(distinct)], np.bincount(codes, shares)
        )


def _totals(margins: Margins, n: Array) -> Array:
    totals: Array = np.maximum(np.bincount(margins.table, margins.totals, len(n)), _TINY * n)
    return totals


def known_squares(counts: Array, squares: Array) -> Array:
    """Beside a far larger weight, a subtraction can lose a Σw². It is then taken for one row's."""
    return np.where(squares > 0, squares, np.square(counts))


def level_sizes(margins: Margins, scale: Array, n: Array) -> Array:
    """How many of its table's n rows each level stands for."""
    sizes = margins.counts * scale[margins.table]
    if margins.squares is not None:
        # However heavy they are, a few rows vary no less than their own Kish size says.
        kish = margins.counts**2 / (known_squares(margins.counts, margins.squares) + _TINY)
        sizes = np.where(kish < _FEW_ROWS, np.minimum(kish, n[margins.table]), sizes)
    return _whole(np.minimum(sizes, n[margins.table]))  # Past 2^53, sums differ by their order.


class _CellKinds:
    """The cells of some tables: each `size` of a level of x with each of y's, in that `table`."""

    def __init__(self, size: Array, table: Array, y: _Levels, n: Array) -> None:
        y_counts = np.bincount(y.table, minlength=len(n))
        partners = y_counts[table]
        self._x_levels = len(table)
        self.x_level = np.repeat(np.arange(len(table)), partners)
        self.y_level = ranges((np.cumsum(y_counts) - y_counts)[table], partners)
        self.table = table[self.x_level]
        self.y_share = y.share[self.y_level]
        self.urns = size[self.x_level], y.size[self.y_level], n[self.table]

    def mean_over_y(self, by_cell: Array) -> Array:
        """For each level of x."""
        return np.bincount(self.x_level, self.y_share * by_cell, self._x_levels)

    def parts_of_variance(self, slopes: Array, remainders: Array) -> tuple[Array, Array]:
        """From `deviance_moments`: each level's variance of remainders, and each cell's slope.

        Each cell's deviance is a line in its count plus a remainder. The margins fix all of the
        lines' sum but the interaction in their slopes, and the remainders are nearly uncorrelated.
        So G's variance is the mean of the first, plus the variance of the slopes among x's levels.
        """
        a, b, n = self.urns
        free = np.maximum((n - a) * (n - b), 1) / n**2
        centred = slopes - self.mean_over_y(slopes)[self.x_level]
        scaled = centred * n / np.sqrt(np.maximum(n - 1, 1))
        return self.mean_over_y(n * n * remainders / (a * b * free)), scaled


class Shuffled:
    """The distribution of the information in each of many tables, from its margins and its n."""

    def __init__(self, x: Margins, y: Margins, sizes: Array) -> None:
        self._n = n = _whole(sizes)
        self._x = _Levels.of(x, n)
        y_levels = _Levels.of(y, n)
        self._cells = cells = _CellKinds(self._x.size, self._x.table, y_levels, n)
        parts = (self._x.size, cells.x_level), (y_levels.size, cells.y_level), (n, cells.table)
        coded = [(renumber(values), index) for values, index in parts]
        keys, _ = combine([(codes[index], size) for (codes, size), index in coded])
        self._kind, kinds = renumber(keys)
        examples = examples_of(self._kind, kinds)
        self._distinct_urns = [values[examples] for values in cells.urns]

    def expected_information(self) -> Array:
        """E[I], exactly."""
        terms = _cell_term(*self._distinct_urns)[self._kind]
        return self._mean_over_x(self._cells.mean_over_y(terms))

    def variance_of_g(self) -> Array:
        """The variance of G = 2nI. It is exact for large cells and close for sparse ones."""
        cells = self._cells
        moments = deviance_moments(*self._distinct_urns)[:, self._kind]
        of_remainders, slopes = cells.parts_of_variance(*moments)
        slopes -= np.bincount(cells.y_level, self._x.share[cells.x_level] * slopes)[cells.y_level]
        return self._mean_over_x(of_remainders + cells.mean_over_y(slopes**2))

    def _mean_over_x(self, by_level: Array) -> Array:
        return np.bincount(self._x.table, self._x.share * by_level, len(self._n))


class ShuffledColumns:
    """The same for many columns that are shuffled against one y, within the same strata.

    `x` is counts[level, stratum, column] and `y` is counts[stratum, level]. Each is followed by its
    squares, under survey weights. `scale` turns a count into its part of n.
    """

    def __init__(self, x: Sequence[Array], y: Sequence[Array], scale: float) -> None:
        totals = y[0].sum(axis=1)
        n = _whole(totals * scale)
        strata = np.arange(len(n))[:, None]
        y_strata = np.repeat(strata, y[0].shape[1])
        y_levels = _Levels.of(Margins(y[0].ravel(), y_strata, *(part.ravel() for part in y[1:])), n)
        sizes = x[0]
        if sizes.dtype.kind == "f":  # Otherwise they count rows, and need no scaling.
            scales = n / np.maximum(totals, _TINY * n)
            sizes = level_sizes(Margins(x[0], strata, *x[1:]), scales, n)
        self._kind, size, stratum = _distinct_pairs(sizes, strata)
        self._cells = _CellKinds(_whole(size), stratum, y_levels, n)
        self._counts = x[0].astype(np.float64, copy=False)
        self._totals = totals
        self._y_levels = y_levels

    def expected_information(self) -> Array:
        """E[I(X;Y|stratum)] of each column."""
        terms = self._cells.mean_over_y(_cell_term(*self._cells.urns))
        information: Array = self._sum_over_x(terms).sum(axis=0) / self._totals.sum()
        return information

    def variance_of_g(self, columns: Array | slice) -> Array:
        """Of some columns, summed over the strata."""
        cells, y = self._cells, self._y_levels
        totals = np.where(self._totals > 0, self._totals, np.inf)[:, None]
        of_remainders, slopes = cells.parts_of_variance(*deviance_moments(*cells.urns))
        variance = self._sum_over_x(of_remainders + cells.mean_over_y(slopes**2), columns) / totals
        # The first level of y in every stratum is taken at once, then the second, and so on.
        turn = np.arange(len(y.table)) - np.searchsorted(y.table, y.table)
        shares = np.zeros((turn.max() + 1, len(totals), 1))
        shares[turn, y.table, 0] = y.share
        slopes_by_turn = np.zeros((len(shares), len(of_remainders)))
        slopes_by_turn[turn[cells.y_level], cells.x_level] = slopes
        for its_shares, its_slopes in zip(shares, slopes_by_turn, strict=True):
            variance -= its_shares * (self._sum_over_x(its_slopes, columns) / totals) ** 2
        summed: Array = variance.sum(axis=0)
        return summed

    def _sum_over_x(self, by_kind: Array, columns: Array | slice = slice(None)) -> Array:
        """Of each level's count times its value, as sums[stratum, column]."""
        counts, kind = self._counts[..., columns], self._kind[..., columns]
        sums: Array = np.einsum("ijk,ijk->jk", counts, by_kind.take(kind))
        return sums


def _distinct_pairs(sizes: Array, strata: Array) -> tuple[Array, Array, Array]:
    """A code for each of sizes[level, stratum, column], and each code's size and stratum."""
    count = len(strata)
    if fits_densely((int(sizes.max()) + 1) * count, sizes.size):  # Then a size is its own code.
        keys = sizes.astype(np.intp, copy=False) * count + strata
        occurs = np.bincount(keys.ravel()) > 0
        distinct, stratum = np.divmod(np.flatnonzero(occurs), count)
        return (np.cumsum(occurs) - 1).take(keys), distinct, stratum
    size_codes, distinct = pd.factorize(sizes.ravel())
    codes, keys = pd.factorize((size_codes.reshape(sizes.shape) * count + strata).ravel())
    return codes.reshape(sizes.shape), distinct[keys // count], keys % count


def expected_information_matrix(
    x: Margins, y: Margins | None, size: float, n_jobs: int | None = None
) -> Array:
    """E[I] of each column of x with each of y, or else of x, for columns that share their rows."""
    n = _whole(np.array([size]))
    x_counts, x_shares = _by_count(x, n)
    y_counts, y_shares = (x_counts, x_shares) if y is None else _by_count(y, n)

    def against_all(span: slice) -> Array:
        chosen = np.arange(len(x_counts))[span]
        terms = np.zeros((len(y_counts), len(chosen)))
        # Within one set of columns, half of the terms mirror the others.
        is_wanted = (np.arange(len(y_counts))[:, None] >= chosen) | (y is not None)
        of_y, of_x = np.nonzero(is_wanted)
        cells = _cell_term(x_counts[chosen[of_x]], y_counts[of_y], np.broadcast_to(n, of_x.shape))
        terms[of_y, of_x] = cells if y is not None else cells / (1 + (of_y == chosen[of_x]))
        return _weigh(terms, y_shares).T

    tasks = spans(len(x_counts), max(_CELLS_A_TASK // len(y_counts), 1))
    work = len(x_counts) * len(y_counts) * _STEPS_A_CELL
    matrix = _weigh(np.concatenate(run(against_all, tasks, n_jobs, work)), x_shares)
    return matrix + matrix.T if y is None else matrix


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
