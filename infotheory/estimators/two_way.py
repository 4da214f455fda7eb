"""Statistics of many two-way tables at once, from the cells that occur."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from infotheory.columns.column import Array
from infotheory.counting.joint import examples_of
from infotheory.estimators import plugin, significance
from infotheory.estimators.chance import Margins, Shuffled


@dataclass
class TwoWay:
    """Each cell's row, column, table and count. No row or column belongs to two tables.

    The tables are the strata of a conditional test, or one for each feature or term. `scale` turns
    a count into its part of n, and `squares` is each cell's Σw² under survey weights.
    """

    row: Array
    column: Array
    table: Array
    counts: Array
    scale: float = 1.0
    squares: Array | None = None

    @classmethod
    def of_batch(cls, tables: Array, scale: float = 1.0, squares: Array | None = None) -> TwoWay:
        """From `tables[x, y, table]`, none of which is empty."""
        x, y, table = tables.nonzero()
        own = None if squares is None else squares[x, y, table]
        row, column = table * tables.shape[0] + x, table * tables.shape[1] + y
        return cls(row, column, table, tables[x, y, table], scale, own)

    @cached_property
    def sizes(self) -> Array:
        """Each table's n."""
        return self._totals * self.scale

    @cached_property
    def rows(self) -> Margins:
        return self._margins(self.row)

    @cached_property
    def columns(self) -> Margins:
        return self._margins(self.column)

    @cached_property
    def shape(self) -> tuple[Array, Array]:
        """How many rows and columns occur in each table."""
        rows, columns = (
            np.bincount(margins.table[margins.counts > 0], minlength=len(self.sizes))
            for margins in (self.rows, self.columns)
        )
        return rows, columns

    @cached_property
    def dof(self) -> Array:
        dof: Array = np.maximum(self.shape[0] - 1, 0) * np.maximum(self.shape[1] - 1, 0)
        return dof

    @cached_property
    def g(self) -> Array:
        """G = 2n·I = 2 Σ O ln(O/E)."""
        return self._statistic(2 * self.counts * np.log(self.counts / self._expected))

    @cached_property
    def chi_square(self) -> Array:
        return self._statistic(plugin.pearson_terms(self.counts, self._expected))

    @cached_property
    def mean_g(self) -> Array:
        """What G is on average when the tables are shuffled."""
        mean: Array = 2 * self.sizes * self._shuffled.mean()
        return mean

    def pvalues(self) -> tuple[Array, Array]:
        """A calibrated p-value for each table, and whether it is the exact one."""
        squares = np.flatnonzero((self.shape[0] == 2) & (self.shape[1] == 2))
        tables = self._two_by_two(squares)
        is_thin = significance.is_for_exact_test(tables)
        is_exact = np.zeros(len(self.sizes), dtype=bool)
        is_exact[squares[is_thin]] = True
        pvalues = np.ones(len(self.sizes))
        if not is_exact.all():
            variance = self._shuffled.variance_of_g()
            pvalues = significance.matched_pvalues(self.g, self.mean_g, variance, self.dof)
        if is_thin.any():
            pvalues[is_exact] = significance.exact_pvalues(tables[:, :, is_thin])
        return pvalues, is_exact

    def pooled_pvalue(self) -> tuple[float, bool]:
        """The same for the sum of the tables' G."""
        if np.count_nonzero(self.dof) <= 1:
            pvalues, is_exact = self.pvalues()
            return float(pvalues[self.dof.argmax()]), bool(is_exact.any())
        parts = self.g, self.mean_g, self._shuffled.variance_of_g(), self.dof
        return float(significance.matched_pvalues(*(part.sum() for part in parts))), False

    @cached_property
    def _totals(self) -> Array:
        return np.bincount(self.table, self.counts)

    @cached_property
    def _expected(self) -> Array:
        products = self.rows.counts[self.row] * self.columns.counts[self.column]
        expected: Array = products / self._totals[self.table]
        return expected

    @cached_property
    def _shuffled(self) -> Shuffled:
        return Shuffled(self.rows, self.columns, self.sizes)

    def _margins(self, level: Array) -> Margins:
        counts = np.bincount(level, self.counts)
        squares = None if self.squares is None else np.bincount(level, self.squares)
        return Margins(counts, self.table[examples_of(level, len(counts))], squares)

    def _statistic(self, terms: Array) -> Array:
        totals: Array = np.maximum(np.bincount(self.table, terms), 0) * (self.dof > 0) * self.scale
        return totals

    def _two_by_two(self, chosen: Array) -> Array:
        place = np.full(len(self.sizes), -1)
        place[chosen] = np.arange(len(chosen))
        cells = np.flatnonzero(place[self.table] >= 0)
        table = place[self.table[cells]]
        example = examples_of(table, len(chosen))[table]
        x, y = ((codes != codes[example]) * 1 for codes in (self.row[cells], self.column[cells]))
        tables = np.zeros((2, 2, len(chosen)))
        counts = self.counts[cells] * self.scale
        for margins, level in ((self.rows, self.row), (self.columns, self.column)):
            if margins.squares is not None:
                # A few heavy rows are still only a few rows.
                own = level[cells]
                counts *= np.minimum(margins.counts[own] / margins.squares[own] / self.scale, 1)
        tables[x, y, table] = counts
        return tables
