"""Statistics of many two-way tables at once, from the cells that occur."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from infotheory.counting.joint import examples_of
from infotheory.estimators import plugin, significance
from infotheory.estimators.chance import Margins, Shuffled
from infotheory.runtime.arrays import Array
from infotheory.runtime.runs import starts_of

_TINY = np.finfo(np.float64).tiny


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
        cell_squares = None if squares is None else squares[x, y, table]
        row, column = table * tables.shape[0] + x, table * tables.shape[1] + y
        return cls(row, column, table, tables[x, y, table], scale, cell_squares)

    @classmethod
    def side_by_side(cls, parts: Sequence[TwoWay]) -> TwoWay:
        """The tables of several, which have one scale."""

        def renumbered(codes: Sequence[Array]) -> Array:
            starts = starts_of(np.array([int(some.max()) + 1 for some in codes]))
            return np.concatenate(
                [some + start for some, start in zip(codes, starts, strict=False)]
            )

        squares = [part.squares for part in parts if part.squares is not None]
        return cls(
            renumbered([part.row for part in parts]),
            renumbered([part.column for part in parts]),
            renumbered([part.table for part in parts]),
            np.concatenate([part.counts for part in parts]),
            parts[0].scale,
            np.concatenate(squares) if squares else None,
        )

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
        if self._is_large:
            occupied = np.bincount(self.table, plugin.deviance_terms(self.counts, self._expected))
            mutual = plugin.information_from(occupied + self._expected_where_empty, self._totals)
            return self._statistic(2 * self._totals * mutual)
        terms = 2 * self.counts * np.log(self.counts / self._expected)
        return self._statistic(np.bincount(self.table, terms))

    @cached_property
    def chi_square(self) -> Array:
        """χ² = Σ (O - E)² / E = Σ O (O - E) / E."""
        if self._is_large:
            occupied = np.bincount(self.table, plugin.pearson_terms(self.counts, self._expected))
            return self._statistic(occupied + self._expected_where_empty)
        terms = self.counts * (self.counts - self._expected) / (self._expected + _TINY)
        return self._statistic(np.bincount(self.table, terms))

    @cached_property
    def mean_g(self) -> Array:
        """What G is on average when the tables are shuffled."""
        mean: Array = 2 * self.sizes * self._shuffled.expected_information()
        return mean

    def pvalues(self) -> tuple[Array, Array]:
        """A calibrated p-value for each table, and whether it is the exact one."""
        thin, exact = self.exact_pvalues()
        is_exact = np.zeros(len(self.sizes), dtype=bool)
        is_exact[thin] = True
        pvalues = np.ones(len(self.sizes))
        if not is_exact.all():
            variance = self._shuffled.variance_of_g()
            pvalues = significance.matched_pvalues(self.g, self.mean_g, variance, self.dof)
        pvalues[thin] = exact
        return pvalues, is_exact

    def exact_pvalues(self) -> tuple[Array, Array]:
        """The 2×2 tables that are too thin for any approximation, and their p-values."""
        two_by_two = np.flatnonzero(self.dof == 1)
        tables = self._two_by_two(two_by_two)
        is_thin = significance.is_for_exact_test(tables)
        if not is_thin.any():
            return two_by_two[:0], np.zeros(0)
        return two_by_two[is_thin], significance.exact_pvalues(tables[:, :, is_thin])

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
    def _is_large(self) -> bool:
        """If not, sums that skip the empty cells are quicker, and lose too little to matter."""
        return bool(self.sizes.max(initial=0) > plugin.LARGE_N)

    @cached_property
    def _expected_where_empty(self) -> Array:
        """For each table, Σ E over its empty cells, which is their part of G/2 and of χ²."""
        rows = self.rows
        columns = self.columns
        tables = len(self._totals)
        lacking = np.zeros(len(rows.counts))  # The total of the columns that each row lacks.
        for part in plugin.coarse_and_fine(columns.counts, self._totals[columns.table]):
            of_all = np.bincount(columns.table, part, tables)[rows.table]
            lacking += of_all - np.bincount(self.row, part[self.column])
        lacking[np.bincount(self.row) == self.shape[1][rows.table]] = 0
        products = np.bincount(rows.table, rows.counts * lacking, tables)
        expected: Array = products / (self._totals + _TINY)
        return expected

    @cached_property
    def _shuffled(self) -> Shuffled:
        return Shuffled(self.rows, self.columns, self.sizes)

    def _margins(self, level: Array) -> Margins:
        counts = np.bincount(level, self.counts)
        squares = None if self.squares is None else np.bincount(level, self.squares)
        return Margins(counts, self.table[examples_of(level, len(counts))], squares)

    def _statistic(self, sums: Array) -> Array:
        statistic: Array = np.maximum(sums, 0) * (self.dof > 0) * self.scale
        return statistic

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
                rows_a_weight = margins.counts[level[cells]] / margins.squares[level[cells]]
                counts *= np.minimum(rows_a_weight / self.scale, 1)
        tables[x, y, table] = counts
        return tables


def is_single(counts: Array, squares: Array | None = None) -> Array:
    """Whether each count is of one row. Under survey weights, its Kish size is then 1."""
    if squares is None:
        return np.asarray(counts == 1)
    return np.asarray(counts**2 <= squares * (1 + 1e-12))
