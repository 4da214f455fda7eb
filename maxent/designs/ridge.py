"""The L2 penalty, in whichever columns a solver works."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from infotheory.internal import Array
from maxent.designs.conditioning import ColumnBasis


@dataclass
class Ridge:
    """½ x'Px. P has this `diagonal`, and nothing else unless there is a sparse `matrix`."""

    diagonal: Array
    matrix: sparse.csr_array | None = None

    @classmethod
    def in_basis(cls, l2: float, basis: ColumnBasis, outputs: int = 1) -> Ridge:
        """On every weight but the intercept's. Each column has `outputs` weights in a row."""
        if not (l2 and len(basis.mixed)):
            is_intercept = basis.kept == basis.width - 1
            return cls(np.repeat(np.where(is_intercept, 0.0, l2), outputs))
        matrix = sparse.csr_array(sparse.kron(l2 * basis.penalty, sparse.eye(outputs)))
        return cls(matrix.diagonal(), matrix)

    def times(self, x: Array) -> Array:
        product: Array = self.diagonal * x if self.matrix is None else self.matrix @ x
        return product

    def value(self, x: Array) -> float:
        return float(np.einsum("i,i", self.times(x), x)) / 2  # `@` would wake BLAS's threads.

    def added_to(self, hessian: Array, chosen: Array | slice = slice(None)) -> Array:
        """The Hessian of the chosen weights, changed in place."""
        if self.matrix is None:
            hessian[np.diag_indices(len(hessian))] += self.diagonal[chosen]
        else:
            hessian += self.matrix[chosen][:, chosen].toarray()
        return hessian

    def least_curvatures(self) -> Array:
        """A diagonal that P is at least as large as."""
        if self.matrix is None:
            return self.diagonal
        is_alone_in_row = np.diff(self.matrix.indptr) == 1
        return np.where(is_alone_in_row, self.diagonal, 0.0)
