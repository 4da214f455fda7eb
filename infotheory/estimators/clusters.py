"""Tests in which whole clusters of rows are independent of each other, and single rows are not.

Pearson's χ² is ‖Σu‖², where u is what one cluster adds to the residuals of the cells. Under
independence each u has mean 0. So the sum of the products K = u·u' of different clusters has mean
0 too, and its variance is 2ΣK², whatever goes on within a cluster.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from infotheory.errors import InputError
from infotheory.estimators import significance
from infotheory.estimators.two_way import TwoWay
from infotheory.runtime.arrays import Array
from infotheory.runtime.threads import spans

# A sum that is under this share of its terms is rounding.
_ROUNDING = 1e-9
# A block of products takes about 50 MB.
_PRODUCTS_AT_ONCE = 1 << 22
_TINY = np.finfo(np.float64).tiny


class Products(NamedTuple):
    """ΣK and ΣK², over all pairs of clusters and over each cluster with itself."""

    total: float
    with_itself: float
    squares: float
    squares_with_itself: float

    def pvalue(self) -> float:
        """From a χ² with Satterthwaite's skew, moved to the mean and variance of the total."""
        between = self.squares - self.squares_with_itself
        if between <= _ROUNDING * self.squares:
            return 1.0
        dof = max(self.with_itself**2 / self.squares, 1.0)
        statistic = dof + (self.total - self.with_itself) * np.sqrt(dof / between)
        return float(significance.chi_square_pvalues(np.array(statistic), np.array(dof)))


class ClusterSums:
    """Of tables that have their counts `by_cluster`.

    No u is ever formed. K = Σ N·N'/E - Σ a·a'/A - Σ b·b'/B + Σ n·n'/T, over two clusters' counts
    of the cells, rows, columns and tables, and those counts are sparse.
    """

    def __init__(self, tables: TwoWay) -> None:
        from scipy import sparse

        self._tables = tables
        cells = np.arange(len(tables.counts))
        kinds = [
            (cells, tables.expected, tables.table, 1),
            (tables.row, tables.rows.counts, tables.rows.table, -1),
            (tables.column, tables.columns.counts, tables.columns.table, -1),
            (tables.table, tables.totals, np.arange(len(tables.totals)), 1),
        ]
        can_vary = tables.dof[tables.table] > 0
        blocks = []
        for level, totals, _, _ in kinds:
            factors = can_vary * np.sqrt(tables.scale / (totals[level] + _TINY))
            to_level = sparse.csr_array((factors, (cells, level)), (len(cells), len(totals)))
            blocks.append(tables.by_cluster @ to_level)
        self._counts = sparse.hstack(blocks, format="csr")
        self._signs = np.concatenate([np.full(len(t), sign) for _, t, _, sign in kinds])
        self._squared = self._counts.power(2)
        table_of = np.concatenate([table for _, _, table, _ in kinds])
        by_table = np.bincount(table_of, self._signs * self._squared.sum(axis=0))
        # The margins are fitted to the clusters themselves, which takes one cluster's share away.
        spare = 1 - blocks[-1].power(2).sum(axis=0) / np.maximum(tables.sizes, _TINY)
        is_shared = (tables.dof > 0) & (spare > _ROUNDING)
        if tables.dof.any() and not is_shared.any():
            raise InputError(
                "clusters leaves nothing to compare: all the rows, or all those that share a value "
                "of given, are in one cluster. Pass smaller clusters, or leave it out."
            )
        self._within = float(by_table.sum())
        self._mean = float((by_table / np.where(is_shared, spare, 1)).sum())

    @property
    def design_effect(self) -> float:
        """How many times as much the residuals vary as they would if each row were a cluster."""
        tables = self._tables
        totals = tables.totals[tables.table]
        p = tables.rows.counts[tables.row] / totals
        q = tables.columns.counts[tables.column] / totals
        squares = tables.counts if tables.squares is None else tables.squares
        of_rows = tables.scale * float(squares @ ((1 - p) * (1 - q) / (tables.expected + _TINY)))
        effect = self._within / of_rows if of_rows > 0 else 1.0
        return effect if effect > 1 + _ROUNDING else 1.0

    def pvalue(self) -> float:
        with_itself = self._squared @ self._signs
        squares = _sum_of_squared_products(self._counts, self._signs)
        total = float(self._tables.chi_square.sum())
        growth = (self._mean / self._within) ** 2 if self._within > 0 else 0.0
        of_itself = float(with_itself @ with_itself)
        return Products(total, self._mean, growth * squares, growth * of_itself).pvalue()


def _sum_of_squared_products(counts: Any, signs: Array) -> float:
    """ΣK² for K = counts·diag(signs)·counts', in at most about entries^1.5 steps.

    Small clusters are summed by pairs of their columns, and large ones are paired with all others.
    """
    entries = np.diff(counts.indptr).astype(np.float64)
    is_large = entries**2 > counts.nnz
    small = counts[np.flatnonzero(~is_large)]
    by_column = small.T.tocsr()
    blocks = int(entries[~is_large] @ entries[~is_large]) // _PRODUCTS_AT_ONCE + 1
    total = 0.0
    for span in spans(len(signs), len(signs) // blocks + 1):
        total += float(signs[span] @ ((by_column[span] @ small).power(2) @ signs))
    large = np.flatnonzero(is_large)
    times_counted = np.where(is_large, 1, 2)
    for span in spans(len(large), max(_PRODUCTS_AT_ONCE // max(counts.shape), 1)):
        products = counts @ (counts[large[span]].toarray() * signs).T
        total += float(times_counted @ np.square(products).sum(axis=1))
    return total
