"""A design matrix as three operations: Xv, X'v and X'DX."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from infotheory.columns.column import Array
from infotheory.counting.threads import spans
from infotheory.errors import InputError
from infotheory.partitions.parts import Parts

_CACHED_VALUES = 1 << 16


@dataclass
class Design:
    """The columns of `dense`, then those of the CSR matrix `sparse`, and last a column of ones."""

    dense: Array
    sparse: Any

    @classmethod
    def of(cls, matrix: Any) -> Design:
        if sparse.issparse(matrix):
            return cls(np.zeros((matrix.shape[0], 0)), sparse.csr_array(matrix, dtype=np.float64))
        return cls(matrix, sparse.csc_array((len(matrix), 0)))  # With no columns, CSC is smaller.

    @property
    def rows(self) -> int:
        return len(self.dense)

    @property
    def width(self) -> int:
        """With the intercept's column."""
        return int(self.dense.shape[1] + self.sparse.shape[1] + 1)

    def take(self, rows: Any) -> Design:
        dense = self.dense[rows]
        return Design(dense, self.sparse[rows]) if self.sparse.shape[1] else Design.of(dense)

    def select(self, columns: Array) -> Design:
        """Some columns, in increasing order. The intercept's is always kept."""
        split, columns = self.dense.shape[1], columns[columns < self.width - 1]
        if len(columns) == self.width - 1:
            return self
        chosen = self._by_column[:, columns[columns >= split] - split]
        return Design(self.dense[:, columns[columns < split]], chosen.tocsr())

    def less(self, origins: Array) -> Design:
        moved = origins[: self.dense.shape[1]]
        return Design(self.dense - moved, self.sparse) if moved.any() else self

    def dot(self, weights: Array) -> Array:
        split = self.dense.shape[1]
        product: Array = self.dense @ weights[:split] if split else self.sparse @ weights[:-1]
        if split and self.sparse.nnz:
            product += self.sparse @ weights[split:-1]
        product += weights[-1]
        return product

    def transposed_dot(self, values: Array) -> Array:
        indicators = [self._transposed @ values] if self.sparse.shape[1] else []
        return np.concatenate([(values.T @ self.dense).T, *indicators, values.sum(axis=0)[None]])

    def gram(self, weights: Array) -> Array:
        """X'DX, for weights that are not negative."""
        split, gram = self.dense.shape[1], np.zeros((self.width, self.width))
        step = max(_CACHED_VALUES // max(split, 1), 4 * split)
        for span in spans(self.rows if split else 0, step):
            roots = np.sqrt(weights[span])
            block = self.dense[span] * roots[:, None]
            gram[:split, :split] += block.T @ block
            gram[-1, :split] += roots @ block
        if self.sparse.nnz:
            scaled = self._transposed.copy()
            scaled.data *= weights[scaled.indices]
            gram[split:-1, split:-1] = (scaled @ self.sparse).toarray()
            gram[split:-1, :split] = scaled @ self.dense
            gram[-1, split:-1] = self._transposed @ weights
        gram[-1, -1] = weights.sum()
        gram[:split, split:], gram[split:-1, -1] = gram[split:, :split].T, gram[-1, split:-1]
        return gram

    @cached_property
    def squared(self) -> Design:
        return Design(np.square(self.dense), self.sparse.power(2))

    @cached_property
    def squared_norms(self) -> Array:
        """Of each row, without the intercept's column."""
        matrix = self.sparse.tocsr()
        squares = sparse.csr_array((matrix.data**2, matrix.indices, matrix.indptr), matrix.shape)
        norms: Array = squares @ np.ones(matrix.shape[1])
        norms += np.einsum("ij,ij->i", self.dense, self.dense)
        return norms

    def to_sparse(self, with_ones: bool = True) -> Any:
        if not with_ones and not self.dense.shape[1]:
            return self.sparse
        parts = [self.dense, self.sparse, np.ones((self.rows, int(with_ones)))]
        return sparse.hstack([sparse.csr_array(part) for part in parts], format="csr")

    @cached_property
    def _by_column(self) -> Any:
        return self.sparse.tocsc()

    @cached_property
    def _transposed(self) -> Any:
        return self._by_column.T


def origins_of(designs: Parts[Design], width: int) -> Array:
    """A value to take off each column, if any lies so far from 0 that it would cost digits."""

    def summarise(design: Design) -> tuple[Array, Array, Array]:
        sample = design.dense[:: design.rows // 1000 + 1]
        sums = np.full(sample.shape[1], len(sample)), sample.sum(axis=0), (sample**2).sum(axis=0)
        return np.array(sums), sample.min(axis=0), sample.max(axis=0)

    found = designs.reduce(
        summarise, lambda a, b: (a[0] + b[0], np.minimum(a[1], b[1]), np.maximum(a[2], b[2]))
    )
    if found is None:
        raise InputError("X is empty. Pass at least one row.")
    (count, total, squares), least, greatest = found
    origins, mean = np.zeros(width - 1), total / count
    if (10 * mean**2 > 9 * squares / count).any():  # The mean is over three deviations from 0.
        origins[: len(mean)] = np.where(least < greatest, mean, least)
    return origins
