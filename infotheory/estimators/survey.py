"""What a table with survey weights is worth as evidence, also if the weights depend on its labels.

Scaling a row or a column of a table leaves independence as it is. So each is scaled to its own
Kish size, which takes out what the weights owe to x alone or to y alone. What they owe to both is
left to the correction of Rao and Scott (1981).
"""

from __future__ import annotations

import numpy as np

from infotheory.estimators.two_way import TwoWay
from infotheory.runtime.arrays import Array

_TINY = np.finfo(np.float64).tiny


def at_effective_sizes(tables: TwoWay) -> TwoWay:
    """With counts that vary about as much as counts of rows would."""
    assert tables.squares is not None
    rows_first = _scales_rows_first(tables)[tables.table]
    column = tables.column + np.int64(len(tables.rows.counts))
    counts, squares = tables.counts, tables.squares
    for is_by_row in (rows_first, ~rows_first):
        level = np.where(is_by_row, tables.row, column)
        factors = _rows_a_weight(np.bincount(level, counts), np.bincount(level, squares))[level]
        counts = counts * factors
        squares = squares * factors * factors
    return TwoWay(tables.row, tables.column, tables.table, counts, 1.0, squares)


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
