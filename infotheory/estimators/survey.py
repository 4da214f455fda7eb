"""What a table with survey weights is worth as evidence, also if the weights depend on its labels.

Scaling a row or a column of a table leaves independence as it is. So each is scaled to its own
Kish size, which takes out what the weights owe to x alone or to y alone. What they owe to both is
left to the correction of Rao and Scott (1981).
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from infotheory.estimators import significance
from infotheory.estimators.chance import Margins
from infotheory.estimators.two_way import TwoWay
from infotheory.runtime.arrays import Array

# Scaling a level by its own weights biases χ² by about 3 / its rows, and noise in χ² grows as the
# root of the levels. So a level is small if it has fewer rows than this many times that root.
_FEW_ROWS = 10
# Weights whose squares are this close to their sums are as good as equal.
_NEARLY_EQUAL = 0.05
# Below this, one label has all of the weight but for rounding.
_NO_SPREAD = 1e-30
_TINY = np.finfo(np.float64).tiny


def at_effective_sizes(tables: TwoWay, pools_small_levels: bool = False) -> TwoWay:
    """With counts that vary about as much as counts of rows would."""
    assert tables.squares is not None
    rows_first = _scales_rows_first(tables)[tables.table]
    column = tables.column + np.int64(len(tables.rows.counts))
    table_of = np.append(tables.rows.table, tables.columns.table)
    counts, squares = tables.counts, tables.squares
    for is_by_row in (rows_first, ~rows_first):
        level = np.where(is_by_row, tables.row, column)
        totals = [np.bincount(level, part, len(table_of)) for part in (counts, squares)]
        factors = _rows_a_weight(*totals)
        if pools_small_levels:
            is_small = totals[0] * factors < np.append(*_small_sizes(tables))
            together = _rows_a_weight(*(np.bincount(table_of, t * is_small) for t in totals))
            factors = np.where(is_small, together[table_of], factors)
        factors = factors[level]
        counts = counts * factors
        squares = squares * factors * factors
    return TwoWay(tables.row, tables.column, tables.table, counts, 1.0, squares)


def _small_sizes(tables: TwoWay) -> tuple[Array, Array]:
    """For each row and each column, the size under which it is small."""
    rows, columns = (_FEW_ROWS * np.sqrt(levels) for levels in tables.shape)
    return rows[tables.rows.table], columns[tables.columns.table]


def _rows_a_weight(counts: Array, squares: Array) -> Array:
    """What turns a level's Σw into its Kish size."""
    factors: Array = counts / (squares + _TINY)
    return factors


def _scales_rows_first(tables: TwoWay) -> Array:
    """The side with fewer levels goes first, since small levels would fit the other's weights.

    Between equals it is the one that explains more of the weights, so that x and y can swap.
    """
    sizes = []
    for side in (tables.rows, tables.columns):
        assert side.squares is not None
        kish = side.counts * _rows_a_weight(side.counts, side.squares)
        sizes.append(np.bincount(side.table, kish, len(tables.sizes)))
    rows, columns = tables.shape
    return np.where(rows == columns, sizes[0] >= sizes[1], rows < columns)


def design_effects(tables: TwoWay, tests: Array) -> tuple[Array, Array]:
    """Of each test's tables, at their effective sizes: Σδ / dof and Σδ² / Σδ, both at least 1.

    χ² is distributed as Σ δ·χ²(1). A cell's variance is 1 + e times its count, so the δ are the
    eigenvalues of P·diag(1 + e)·P, where P projects out the margins. Both sums have closed forms.
    """
    assert tables.squares is not None
    count = len(tables.sizes)
    excess = tables.squares / (tables.counts + _TINY) - 1
    row_shares = tables.rows.counts / tables.sizes[tables.rows.table]
    column_shares = tables.columns.counts / tables.sizes[tables.columns.table]
    p, q = row_shares[tables.row], column_shares[tables.column]
    linear = np.bincount(tables.table, excess * (1 - p) * (1 - q))

    by_row = np.bincount(tables.row, excess * q)
    by_column = np.bincount(tables.column, excess * p)
    quadratic = np.bincount(tables.table, excess**2 * (1 - 2 * p) * (1 - 2 * q))
    quadratic += np.bincount(tables.rows.table, (1 - 2 * row_shares) * by_row**2, count)
    quadratic += np.bincount(tables.columns.table, (1 - 2 * column_shares) * by_column**2, count)
    quadratic += np.bincount(tables.rows.table, row_shares * by_row, count) ** 2

    dof = np.bincount(tests, tables.dof)
    total = dof + np.bincount(tests, linear)
    total_of_squares = dof + np.bincount(tests, 2 * linear + quadratic)
    mean_effect = np.maximum(total / np.maximum(dof, 1), 1)
    return mean_effect, np.maximum(total_of_squares / np.maximum(total, 1), mean_effect)


class _Side(NamedTuple):
    """Rows or columns. Each level has a `weight` in a sum of squares, and its `share` of a table.

    With C for the weighted covariance of the levels' indicators, a table has Σ weight·share² as its
    `centre`, and the traces of C and C².
    """

    weight: Array
    share: Array
    centre: Array
    trace: Array
    trace_of_square: Array

    @classmethod
    def of(cls, margins: Margins, small_sizes: Array, sizes: Array) -> _Side:
        weight = 1 / np.maximum(margins.counts, small_sizes)
        share = margins.counts / sizes[margins.table]
        centre, total, squares = (
            np.bincount(margins.table, terms, len(sizes))
            for terms in (
                weight * share**2,
                weight * share,
                (weight * share) ** 2 * (1 - 2 * share),
            )
        )
        return cls(weight, share, centre, total - centre, squares + centre**2)

    def squared_lengths(self, level: Array, table: Array) -> Array:
        """Of the centred indicators of a row at each of these levels."""
        lengths: Array = (self.weight * (1 - 2 * self.share))[level] + self.centre[table]
        return lengths


class BetweenRows(NamedTuple):
    """A floor for the p-values of sparse tables, from sums that add over their strata.

    If the weights depend on x and y together, the sample is dependent although the population is
    not, and a small level that is scaled by its own weights shows the sample. But the products of
    the weighted residuals of different rows still have mean 0, and this tests their sum.
    """

    products: Array
    # Of the χ² that those are a part of.
    mean: Array
    half_variance: Array
    # Of the cells of small levels: Σ|Σw² - Σw|, and Σw.
    unevenness: Array
    in_small_levels: Array
    dof: Array

    def pvalues(self) -> Array:
        """They are 0 where no floor is needed."""
        scale = self.half_variance / (self.mean + _TINY) + _TINY
        found = significance.chi_square_pvalues(
            (self.mean + self.products) / scale, self.mean / scale
        )
        is_uneven = self.unevenness > _NEARLY_EQUAL * self.in_small_levels
        return np.where(is_uneven & (self.dof > 1), found, 0)


def between_rows(tables: TwoWay, tests: Array) -> BetweenRows:
    tables = at_effective_sizes(tables, pools_small_levels=True)
    assert tables.squares is not None
    n, table = tables.sizes, tables.table
    small_rows, small_columns = _small_sizes(tables)
    x, y = _Side.of(tables.rows, small_rows, n), _Side.of(tables.columns, small_columns, n)
    terms = x.weight[tables.row] * y.weight[tables.column] * tables.counts
    total = np.bincount(table, terms * (tables.counts - 2 * tables.expected))
    total += n**2 * x.centre * y.centre
    lengths = x.squared_lengths(tables.row, table) * y.squared_lengths(tables.column, table)
    with_itself = np.bincount(table, tables.squares * lengths)
    products = (total - with_itself * n / np.maximum(n - 1, 1)) * (tables.dof > 0)
    as_if_equal = np.maximum(n * x.trace * y.trace, _NO_SPREAD)
    effect = np.maximum(with_itself / as_if_equal, 1) * (tables.dof > 0)
    has_small = (tables.rows.counts < small_rows)[tables.row]
    has_small |= (tables.columns.counts < small_columns)[tables.column]
    by_table = BetweenRows(
        products=n * products,  # Times n, each table's are on the scale of χ².
        mean=n**2 * effect * x.trace * y.trace,
        half_variance=(n**2 * effect) ** 2 * x.trace_of_square * y.trace_of_square,
        unevenness=np.bincount(table, has_small * np.abs(tables.squares - tables.counts)),
        in_small_levels=np.bincount(table, has_small * tables.counts),
        dof=tables.dof,
    )
    return BetweenRows(*(np.bincount(tests, sums) for sums in by_table))
