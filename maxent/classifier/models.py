"""From weights to a score for each row and class, and back. All solvers see only this."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property

import numpy as np
from scipy import sparse

from infotheory.internal import Array, interrupts
from maxent.designs.design import Design, sparse_gram
from maxent.solvers.linear import inverse_of

# Up to this many classes, the Hessian is built from a Gram matrix for each pair of them.
_MOST_CLASSES_BY_PAIRS = 5
# With one weight for two classes, each class's score is this multiple of the log-odds.
_PAIRED_SIGNS = np.array([-0.5, 0.5])


class Model:
    """Features F[row·classes + class, feature], with one weight each.

    Throughout, p[row, class] are probabilities, and `mass` is the weight of each row.
    """

    def __init__(
        self, matrix: sparse.csr_array, classes: int, is_penalised: Array | None = None
    ) -> None:
        self.matrix = matrix
        self.classes = classes
        self.size = int(matrix.shape[1])
        self.is_penalised = np.ones(self.size) if is_penalised is None else is_penalised

    @property
    def entries(self) -> int:
        """How many products the scores take."""
        return int(self.matrix.nnz)

    def scores(self, weights: Array) -> Array:
        scores: Array = (self.matrix @ weights).reshape(-1, self.classes)
        return scores

    def totals(self, amounts: Array) -> Array:
        """Σ amounts[row, class]·f of each feature."""
        totals: Array = amounts.ravel() @ self.matrix
        return totals

    def curvatures(self, p: Array, mass: Array) -> Array:
        """The Hessian's diagonal, or near it."""
        curvatures: Array = _variances(p, mass).ravel() @ self.matrix.power(2)
        return curvatures

    def hessian(self, p: Array, mass: Array, chosen: Array) -> Array:
        """Σ mass·Cov[f], for some features."""
        features = self.matrix if len(chosen) == self.size else self.matrix[:, chosen]
        weighted = sparse.diags_array(p.ravel()) @ features
        means = sparse.kron(sparse.eye(len(p)), np.ones((1, self.classes)), "csr") @ weighted
        squares = features.T @ (sparse.diags_array(np.repeat(mass, self.classes)) @ weighted)
        hessian: Array = squares.toarray() - sparse_gram(means, mass)
        return hessian


class LinearModel(Model):
    """A weight for each column and class, by column. `paired` gives two classes one weight."""

    def __init__(self, design: Design, classes: int, paired: bool) -> None:
        self.design = design
        self.classes = classes
        self.paired = paired
        self.outputs = 1 if paired else classes
        self.size = design.width * self.outputs
        self.is_penalised = all_but_intercept(design.width, self.outputs)

    @property
    def entries(self) -> int:
        return (self.design.size + self.design.rows) * self.outputs

    @cached_property
    def matrix(self) -> sparse.csr_array:
        signs = _PAIRED_SIGNS[:, None] if self.paired else sparse.eye(self.classes)
        return sparse.csr_array(
            interrupts.interruptible(sparse.kron)(self.design.to_sparse(), signs, "csr")
        )

    def scores(self, weights: Array) -> Array:
        if self.paired:
            by_class: Array = np.multiply.outer(_PAIRED_SIGNS, self.design.dot(weights))
            return by_class.T
        return self.design.dot(weights.reshape(-1, self.classes))

    def totals(self, amounts: Array) -> Array:
        by_output = (amounts[:, 1] - amounts[:, 0]) / 2 if self.paired else amounts
        return self.design.transposed_dot(by_output).ravel()

    def curvatures(self, p: Array, mass: Array) -> Array:
        variances = p[:, 0] * p[:, 1] * mass if self.paired else _variances(p, mass)
        return self.design.squared.transposed_dot(variances).ravel()

    def hessian(self, p: Array, mass: Array, chosen: Array) -> Array:
        """The intercepts must be among the chosen."""
        if self.paired:
            return self.design.select(chosen).gram(p[:, 0] * p[:, 1] * mass)
        columns, labels = np.divmod(chosen, self.classes)
        used, columns = np.unique(columns, return_inverse=True)
        is_few = self.classes <= _MOST_CLASSES_BY_PAIRS
        build = _hessian_by_pairs if is_few else _hessian_by_classes
        return build(self.design.select(used), p, mass, columns, labels)

    def row_side_inverse(self, p: Array, mass: Array, stiffness: Array) -> Callable[[Array], Array]:
        """Solves with the Hessian plus a stiffness for each column, through a matrix of the rows.

        That is Woodbury's identity, and it is cheap when there are few rows.
        """
        design = self.design
        outputs = self.outputs
        # Each row's covariance of the classes is roots[row]·roots[row]'.
        if self.paired:
            roots = np.sqrt(p[:, 0] * p[:, 1] * mass)[:, None, None]
        else:
            roots = (np.eye(outputs) - p[:, :, None]) * np.sqrt(p * mass[:, None])[:, None]
        stacked = roots.transpose(0, 2, 1).reshape(-1, outputs)
        inner = stacked @ stacked.T
        by_row = inner.reshape(design.rows, outputs, design.rows, outputs)
        by_row *= design.row_gram(1 / stiffness)[:, None, :, None]
        inner[np.diag_indices(len(inner))] += 1
        solve_inner = inverse_of(inner, ridge=0)

        def solve(target: Array) -> Array:
            free = target.reshape(-1, outputs) / stiffness[:, None]
            inside = solve_inner(np.einsum("ika,ik->ia", roots, design.dot(free)).ravel())
            amounts = np.einsum("ika,ia->ik", roots, inside.reshape(-1, outputs))
            held: Array = design.transposed_dot(amounts) / stiffness[:, None]
            return (free - held).ravel()

        return solve


def all_but_intercept(width: int, outputs: int) -> Array:
    """1 for each weight of a `LinearModel` that has a penalty, and 0 for the others."""
    return np.append(np.ones((width - 1) * outputs), np.zeros(outputs))


def _hessian_by_pairs(
    design: Design, p: Array, mass: Array, columns: Array, labels: Array
) -> Array:
    """Of the weights of each (column, label).

    Each pair of classes adds one Gram matrix, weighted by the product of their probabilities.
    """
    classes = p.shape[1]
    blocks = np.zeros((design.width, classes, design.width, classes))
    for first, second in zip(*np.triu_indices(classes, 1), strict=True):
        gram = design.gram(mass * p[:, first] * p[:, second])
        blocks[:, first, :, second] = blocks[:, second, :, first] = -gram
        blocks[:, first, :, first] += gram
        blocks[:, second, :, second] += gram
    hessian = blocks.reshape(-1, design.width * classes)
    places = columns * classes + labels
    return hessian if len(places) == len(hessian) else hessian[np.ix_(places, places)]


def _hessian_by_classes(
    design: Design, p: Array, mass: Array, columns: Array, labels: Array
) -> Array:
    """The same, from one Gram matrix of p·x between the classes, and one within each class."""
    features = design.to_sparse().tocsc()[:, columns]
    means = features.copy()
    means.data *= p[means.indices, np.repeat(labels, np.diff(means.indptr))]
    hessian = -sparse_gram(means, mass)
    variances = _variances(p, mass)
    for label in np.unique(labels):
        places = np.flatnonzero(labels == label)
        hessian[np.ix_(places, places)] = sparse_gram(features[:, places], variances[:, label])
    return hessian


def _variances(p: Array, mass: Array) -> Array:
    """mass·p·(1 - p). Near p = 1, the sum of the other classes stands for 1 - p."""
    is_likely = p > 0.5
    others = np.where(is_likely, 0, p).sum(axis=1, keepdims=True)
    variances: Array = np.where(is_likely, others, 1 - p) * p * mass[:, None]
    return variances
