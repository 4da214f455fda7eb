"""A design matrix as three operations: Xv, X'v and X'DX."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from infotheory.internal import Array, interrupts, spans

_CACHED_VALUES = 1 << 16
_SAMPLE_ROWS = 200
# No single product is larger than these allow, so that Ctrl-C is prompt.
_MOST_DENSE_ROWS, _MOST_SPARSE_PRODUCTS = 1 << 10, 1 << 27


@dataclass
class Design:
    """The columns of `dense`, then those of the CSR matrix `sparse`, and last a column of ones.

    The sparse entries are sorted and unique. Both parts may be the caller's, and are only read.
    """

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

    @property
    def size(self) -> int:
        """How many values it stores."""
        return int(self.dense.size + self.sparse.nnz)

    def take(self, rows: Any) -> Design:
        dense = self.dense[rows]
        return Design(dense, self.sparse[rows]) if self.sparse.shape[1] else Design.of(dense)

    def sample(self) -> Design:
        """Evenly spaced rows, enough for a rough look."""
        return self.take(slice(None, None, self.rows // _SAMPLE_ROWS + 1))

    def largest(self) -> Array:
        """The greatest size of a value in each column but the intercept's."""
        largest = np.zeros(self.sparse.shape[1])
        np.maximum.at(largest, self.sparse.indices, np.abs(self.sparse.data))
        return np.append(np.maximum(self.dense.max(axis=0), -self.dense.min(axis=0)), largest)

    def select(self, columns: Array) -> Design:
        """Some columns, in increasing order. The intercept's is always kept."""
        split, columns = self.dense.shape[1], columns[columns < self.width - 1]
        if len(columns) == self.width - 1:
            return self
        # A copy by column is quicker to choose from, but not worth making for this.
        matrix = vars(self).get("_sparse_by_column", self.sparse)
        chosen = matrix[:, columns[columns >= split] - split]
        return Design(self.dense[:, columns[columns < split]], chosen.tocsr())

    @interrupts.interruptible
    def less(self, origins: Array) -> Design:
        """With a value taken off each column. A sparse one that has such a value is filled in."""
        split, moved = self.dense.shape[1], self
        if origins[:split].any():
            moved = Design(self.dense - origins[:split], self.sparse)
        if len(columns := np.flatnonzero(origins[split:])):
            values = self.sparse[:, columns].toarray() - origins[split + columns]
            moved = moved.replaced(split + columns, values)
        return moved

    def replaced(self, columns: Array, values: Array) -> Design:
        """With values[row, column] in the place of some columns."""
        dense, matrix, split = self.dense, self.sparse, self.dense.shape[1]
        if (is_dense := columns < split).any():
            dense = dense.copy(order="K")
            dense[:, columns[is_dense]] = values[:, is_dense]
        if not is_dense.all():
            places = np.arange(matrix.shape[1])
            places[columns[~is_dense] - split] = len(places) + np.arange(np.sum(~is_dense))
            both = sparse.hstack([matrix, sparse.csr_array(values[:, ~is_dense])], format="csr")
            matrix = both[:, places].sorted_indices()
        return Design(dense, matrix)

    def full_columns(self) -> Array:
        """The dense ones, and the sparse ones that most rows have an entry in."""
        split, matrix = self.dense.shape[1], self.sparse
        entries = np.bincount(matrix.indices, minlength=matrix.shape[1])
        return np.append(np.arange(split), split + np.flatnonzero(2 * entries > self.rows))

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
        step = max(_CACHED_VALUES // max(split, 1), min(4 * split, _MOST_DENSE_ROWS))
        for span in spans(self.rows if split else 0, step):
            roots = np.sqrt(weights[span])
            block = self.dense[span] * roots[:, None]
            gram[:split, :split] += block.T @ block
            gram[-1, :split] += roots @ block
        for span, block, by_column in self._sparse_blocks:
            scaled = by_column.copy()
            scaled.data *= weights[span][scaled.indices]
            gram[split:-1, split:-1] += (scaled @ block).toarray()
            gram[split:-1, :split] += scaled @ self.dense[span]
            gram[-1, split:-1] += by_column @ weights[span]
        gram[-1, -1] = weights.sum()
        gram[:split, split:], gram[split:-1, -1] = gram[split:, :split].T, gram[-1, split:-1]
        return gram

    def row_gram(self, weights: Array) -> Array:
        """XDX', for weights of the columns."""
        split = self.dense.shape[1]
        gram = np.full((self.rows, self.rows), weights[-1])
        for span in spans(split, _MOST_DENSE_ROWS):
            block = self.dense[:, span] * np.sqrt(weights[span])
            gram += block @ block.T
        if self.sparse.nnz:
            scaled = self.sparse @ sparse.diags_array(weights[split:-1])
            for span in spans(self.rows, max(_MOST_SPARSE_PRODUCTS // self.sparse.nnz, 1)):
                gram[span] += (scaled[span] @ self._transposed).toarray()
        return gram

    @cached_property
    def _sparse_blocks(self) -> list[tuple[slice, Any, Any]]:
        """Runs of the rows, each also transposed."""
        if not self.sparse.nnz:
            return []
        lengths = np.diff(self.sparse.indptr).astype(np.float64)
        products = int(lengths @ (lengths + self.dense.shape[1]))
        runs = spans(self.rows, -(-self.rows * _MOST_SPARSE_PRODUCTS // products))
        if len(runs) == 1:
            return [(runs[0], self.sparse, self._transposed)]
        return [(run, block := self.sparse[run], block.tocsc().T) for run in runs]

    @cached_property
    @interrupts.interruptible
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

    @interrupts.interruptible
    def to_sparse(self, with_ones: bool = True) -> Any:
        if not with_ones and not self.dense.shape[1]:
            return self.sparse
        parts = [self.dense, self.sparse, np.ones((self.rows, int(with_ones)))]
        return sparse.hstack([sparse.csr_array(part) for part in parts], format="csr")

    @cached_property
    def by_column(self) -> Any:
        """As a CSC matrix, without the intercept's column."""
        return (
            self.to_sparse(with_ones=False).tocsc()
            if self.dense.shape[1]
            else self._sparse_by_column
        )

    @cached_property
    @interrupts.interruptible
    def _sparse_by_column(self) -> Any:
        return self.sparse.tocsc()

    @cached_property
    def _transposed(self) -> Any:
        return self._sparse_by_column.T
