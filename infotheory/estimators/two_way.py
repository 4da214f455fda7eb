"""Statistics of many two-way tables at once, from the cells that occur."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from infotheory.counting.joint import examples_of
from infotheory.estimators import plugin, significance
from infotheory.estimators.chance import Margins, Shuffled, known_squares
from infotheory.runtime.arrays import Array
from infotheory.runtime.runs import starts_of

_TINY = np.finfo(np.float64).tiny


@dataclass
class TwoWay:
    """Each cell's row, column, table and count. No row or column belongs to two tables.

    The tables are the strata of a conditional test, or one for each feature or term. `scale` turns
    a count into its part of n, and `squares` is each cell's Σw² under survey weights. If the
    rows come in clusters, `by_cluster` is a sparse matrix of counts[cluster, cell].
    """

    row: Array
    column: Array
    table: Array
    counts: Array
    scale: float = 1.0
    squares: Array | None = None
    by_cluster: Any = None

    @classmethod
    def of_batch(cls, tables: Array, scale: float = 1.0, squares: Array | None = None) -> TwoWay:
        """From `tables[x, y, table]`, none of which is empty."""
        x, y, table = tables.nonzero()
        counts = tables[x, y, table]
        cell_squares = None if squares is None else known_squares(counts, squares[x, y, table])
        row, column = table * tables.shape[0] + x, table * tables.shape[1] + y
        return cls(row, column, table, counts, scale, cell_squares)

    @classmethod
    def side_by_side(cls, parts: Sequence[TwoWay]) -> TwoWay:
        """The tables of several, which have one scale."""

        def renumbered(codes: Sequence[Array]) -> Array:
            starts = starts_of(np.array([int(some.max()) + 1 for some in codes]))
            return np.concatenate(
                [some + start for some, start in zip(codes, starts, strict=False)]
            )

        squares = [part.squares for part in parts if part.squares is not None]
        by_cluster = None
        if parts[0].by_cluster is not None:
            from scipy import sparse

            by_cluster = sparse.hstack([part.by_cluster for part in parts], format="csr")
        return cls(
            renumbered([part.row for part in parts]),
            renumbered([part.column for part in parts]),
            renumbered([part.table for part in parts]),
            np.concatenate([part.counts for part in parts]),
            parts[0].scale,
            np.concatenate(squares) if squares else None,
            by_cluster,
        )

    @cached_property
    def sizes(self) -> Array:
        """Each table's n."""
        return self.totals * self.scale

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
            occupied = np.bincount(self.table, plugin.deviance_terms(self.counts, self.expected))
            mutual = plugin.information_from(occupied + self._expected_where_empty, self.totals)
            return self._statistic(2 * self.totals * mutual)
        terms = 2 * self.counts * np.log(self.counts / self.expected)
        return self._statistic(np.bincount(self.table, terms))

    @cached_property
    def chi_square(self) -> Array:
        """χ² = Σ (O - E)² / E = Σ O (O - E) / E."""
        if self._is_large:
            occupied = np.bincount(self.table, plugin.pearson_terms(self.counts, self.expected))
            return self._statistic(occupied + self._expected_where_empty)
        terms = self.counts * (self.counts - self.expected) / (self.expected + _TINY)
        return self._statistic(np.bincount(self.table, terms))

    @cached_property
    def mean_g(self) -> Array:
        """What G is on average when the tables are shuffled."""
        mean: Array = 2 * self.sizes * self._shuffled.expected_information()
        return mean

    @cached_property
    def variance_of_g(self) -> Array:
        return self._shuffled.variance_of_g()

    def exact_pvalues(self, is_candidate: Array) -> tuple[Array, Array]:
        """Which of some 2×2 tables are too thin for any approximation, and their p-values."""
        candidates = np.flatnonzero(is_candidate)
        if len(candidates):
            tables = self.two_by_two(candidates)
            if (is_thin := significance.is_for_exact_test(tables)).any():
                return candidates[is_thin], significance.exact_pvalues(tables[:, :, is_thin])
        return candidates[:0], np.zeros(0)

    @cached_property
    def totals(self) -> Array:
        return np.bincount(self.table, self.counts)

    @cached_property
    def expected(self) -> Array:
        products = self.rows.counts[self.row] * self.columns.counts[self.column]
        expected: Array = products / self.totals[self.table]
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
        tables = len(self.totals)
        lacking = np.zeros(len(rows.counts))  # The total of the columns that each row lacks.
        for part in plugin.coarse_and_fine(columns.counts, self.totals[columns.table]):
            of_all = np.bincount(columns.table, part, tables)[rows.table]
            lacking += of_all - np.bincount(self.row, part[self.column])
        lacking[np.bincount(self.row) == self.shape[1][rows.table]] = 0
        products = np.bincount(rows.table, rows.counts * lacking, tables)
        expected: Array = products / (self.totals + _TINY)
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

    def two_by_two(self, chosen: Array) -> Array:
        """Some tables with one degree of freedom, as sizes[2, 2, table]."""
        place = np.full(len(self.sizes), -1)
        place[chosen] = np.arange(len(chosen))
        cells = np.flatnonzero(place[self.table] >= 0)
        table = place[self.table[cells]]
        example = examples_of(table, len(chosen))[table]
        x, y = ((codes != codes[example]) * 1 for codes in (self.row[cells], self.column[cells]))
        tables = np.zeros((2, 2, len(chosen)))
        tables[x, y, table] = self.counts[cells] * self.scale
        return tables


def is_single(counts: Array, squares: Array | None = None) -> Array:
    """Whether each count is of one row. Under survey weights, its Kish size is then 1."""
    if squares is None:
        return np.asarray(counts == 1)
    return np.asarray(counts**2 <= squares * (1 + 1e-12))
