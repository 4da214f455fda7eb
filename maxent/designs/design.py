"""A design matrix as three operations: Xv, X'v and X'DX."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from infotheory.internal import Array, interrupts, spans

# A name for annotations, because inside `Design` a field has taken the name `sparse`.
Sparse: TypeAlias = sparse.sparray

# A dense block of this many values stays in the cache. If it is wide, it gets this many rows for
# each column all the same, so that adding up its Gram matrix is a small part of the work.
_CACHED_VALUES = 1 << 16
_BLOCK_ROWS_A_COLUMN = 4
# No single product is larger than these allow, so that Ctrl-C is prompt.
_MOST_DENSE_ROWS = 1 << 10
_MOST_SPARSE_PRODUCTS = 1 << 27
_SAMPLE_ROWS = 200
# A sparse matrix with over this share of its values stored is multiplied as a dense one.
DENSE_SHARE = 0.1


@dataclass
class Design:
    """The columns of `dense`, then those of the CSR matrix `sparse`, and last a column of ones.

    The sparse entries are sorted and unique. Both parts may be the caller's, and are only read.
    """

    dense: Array
    sparse: Sparse

    @classmethod
    def of(cls, matrix: Array | Sparse) -> Design:
        if sparse.issparse(matrix):
            return cls(np.zeros((matrix.shape[0], 0)), sparse.csr_array(matrix, dtype=np.float64))
        return cls(matrix, _no_columns(len(matrix)))

    @property
    def rows(self) -> int:
        return len(self.dense)

    @property
    def width(self) -> int:
        """With the intercept's column."""
        return int(self.dense_width + self.sparse.shape[1] + 1)

    @property
    def dense_width(self) -> int:
        return int(self.dense.shape[1])

    @property
    def size(self) -> int:
        """How many values it stores."""
        return int(self.dense.size + self.sparse.nnz)

    def take(self, rows: Array | slice) -> Design:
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
        columns = columns[columns < self.width - 1]
        if len(columns) == self.width - 1:
            return self
        # A copy by column is quicker to choose from, but not worth making for this.
        matrix = vars(self).get("_sparse_by_column", self.sparse)
        split = self.dense_width
        chosen = matrix[:, columns[columns >= split] - split]
        return Design(self.dense[:, columns[columns < split]], chosen.tocsr())

    @interrupts.interruptible
    def less(self, origins: Array) -> Design:
        """With a value taken off each column. A sparse one that has such a value is filled in."""
        split = self.dense_width
        moved = self
        if origins[:split].any():
            moved = Design(self.dense - origins[:split], self.sparse)
        columns = np.flatnonzero(origins[split:])
        if len(columns):
            values = self.sparse[:, columns].toarray() - origins[split + columns]
            moved = moved.replaced(split + columns, values)
        return moved

    def replaced(self, columns: Array, values: Array) -> Design:
        """With values[row, column] in the place of some columns."""
        dense, matrix = self.dense, self.sparse
        split = self.dense_width
        is_dense = columns < split
        if is_dense.any():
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
        split = self.dense_width
        entries = np.bincount(self.sparse.indices, minlength=self.sparse.shape[1])
        return np.append(np.arange(split), split + np.flatnonzero(2 * entries > self.rows))

    def dot(self, weights: Array) -> Array:
        """Xv, for one vector or for each column of a matrix."""
        split = self.dense_width
        product: Array = self.dense @ weights[:split] if split else self.sparse @ weights[:-1]
        if split and self.sparse.nnz:
            product += self.sparse @ weights[split:-1]
        product += weights[-1]
        return product

    def transposed_dot(self, values: Array) -> Array:
        """X'v, likewise."""
        products = [(values.T @ self.dense).T]
        if self.sparse.shape[1]:
            products.append(self._transposed @ values)
        return np.concatenate([*products, values.sum(axis=0)[None]])

    def gram(self, weights: Array) -> Array:
        """X'DX, for weights that are not negative."""
        split = self.dense_width
        gram = np.zeros((self.width, self.width))
        for span in self._dense_spans():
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
        gram[:split, split:] = gram[split:, :split].T
        gram[split:-1, -1] = gram[-1, split:-1]
        return gram

    def row_dots(self, others: Array) -> Array:
        """Each row times the same row of a matrix that is as wide."""
        split = self.dense_width
        dots: Array = np.einsum("ij,ij->i", self.dense, others[:, :split]) + others[:, -1]
        if self.sparse.nnz:
            rows = np.repeat(np.arange(self.rows), np.diff(self.sparse.indptr))
            products = self.sparse.data * others[rows, split + self.sparse.indices]
            dots += np.bincount(rows, products, self.rows)
        return dots

    def quadratic_forms(self, matrix: Array) -> Array:
        """x'Mx of each row x, for a symmetric M. Only pairs of stored values cost anything."""
        split = self.dense_width
        full = np.append(np.arange(split), self.width - 1)
        # A pair of a sparse value and another comes twice, and a pair of sparse values is left.
        of_full = matrix[:, full]
        of_full[split:-1] *= 2
        forms = np.empty(self.rows)
        for span in spans(self.rows, max(_CACHED_VALUES // len(full), _MOST_DENSE_ROWS)):
            block = self.take(span)
            forms[span] = Design.of(block.dense).row_dots(block.dot(of_full))
        if self.sparse.nnz:
            forms += _sparse_quadratic_forms(self.sparse, matrix[split:-1, split:-1])
        return forms

    def combined_rows(self, amounts: Sparse) -> Sparse:
        """AX, for a sparse A."""
        parts = [amounts @ self.dense, amounts @ self.sparse, amounts.sum(axis=1)[:, None]]
        return sparse.hstack([sparse.csr_array(part) for part in parts], format="csr")

    def row_gram(self, weights: Array) -> Array:
        """XDX', for weights of the columns."""
        split = self.dense_width
        gram = np.full((self.rows, self.rows), weights[-1])
        for span in spans(split, _MOST_DENSE_ROWS):
            block = self.dense[:, span] * np.sqrt(weights[span])
            gram += block @ block.T
        if self.sparse.nnz:
            scaled = self.sparse @ sparse.diags_array(weights[split:-1])
            for span in spans(self.rows, max(_MOST_SPARSE_PRODUCTS // self.sparse.nnz, 1)):
                gram[span] += (scaled[span] @ self._transposed).toarray()
        return gram

    def _dense_spans(self) -> list[slice]:
        if not self.dense_width:
            return []
        least = min(_BLOCK_ROWS_A_COLUMN * self.dense_width, _MOST_DENSE_ROWS)
        return spans(self.rows, max(_CACHED_VALUES // self.dense_width, least))

    @cached_property
    def _sparse_blocks(self) -> list[tuple[slice, Sparse, Sparse]]:
        """Runs of the rows, each also transposed."""
        if not self.sparse.nnz:
            return []
        lengths = np.diff(self.sparse.indptr).astype(np.float64)
        products = int(lengths @ (lengths + self.dense_width))
        runs = spans(self.rows, math.ceil(self.rows * _MOST_SPARSE_PRODUCTS / products))
        if len(runs) == 1:
            return [(runs[0], self.sparse, self._transposed)]
        blocks = [self.sparse[run] for run in runs]
        return [(run, block, block.tocsc().T) for run, block in zip(runs, blocks, strict=True)]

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

    def to_dense(self, dtype: type[np.floating[Any]] = np.float64) -> Array:
        split = self.dense_width
        values = np.empty((self.rows, self.width), dtype)
        values[:, :split] = self.dense
        if self.sparse.shape[1]:
            values[:, split:-1] = self.sparse.toarray()
        values[:, -1] = 1
        return values

    @interrupts.interruptible
    def to_sparse(self, with_ones: bool = True) -> Sparse:
        if not with_ones and not self.dense_width:
            return self.sparse
        parts = [self.dense, self.sparse]
        if with_ones:
            parts.append(np.ones((self.rows, 1)))
        return sparse.hstack([sparse.csr_array(part) for part in parts], format="csr")

    @cached_property
    def by_column(self) -> Sparse:
        """As a CSC matrix, without the intercept's column."""
        if self.dense_width:
            return self.to_sparse(with_ones=False).tocsc()
        return self._sparse_by_column

    @cached_property
    @interrupts.interruptible
    def _sparse_by_column(self) -> Sparse:
        return self.sparse.tocsc()

    @cached_property
    def _transposed(self) -> Sparse:
        return self._sparse_by_column.T


@lru_cache
def _no_columns(rows: int) -> Sparse:
    """Making one takes as long as a product with a block. With no columns, CSC is smaller."""
    return sparse.csc_array((rows, 0))


def _sparse_quadratic_forms(rows: Sparse, matrix: Array) -> Array:
    """Rows with equally many entries are taken together."""
    forms = np.zeros(rows.shape[0])
    lengths = np.diff(rows.indptr)
    for length in np.unique(lengths[lengths > 0]).tolist():
        alike = np.flatnonzero(lengths == length)
        for span in spans(len(alike), max(_CACHED_VALUES // length**2, 1)):
            entries = rows.indptr[alike[span], None] + np.arange(length)
            columns = rows.indices[entries]
            values = rows.data[entries]
            pairs = matrix[columns[:, :, None], columns[:, None, :]]
            forms[alike[span]] = np.einsum("ijk,ij,ik->i", pairs, values, values)
    return forms


def sparse_gram(matrix: Sparse, weights: Array) -> Array:
    """X'DX of a sparse matrix alone, with no column of ones."""
    is_dense = matrix.nnz > DENSE_SHARE * matrix.shape[0] * matrix.shape[1]
    return Design.of(matrix.toarray() if is_dense else matrix).gram(weights)[:-1, :-1]
