"""Solves with a Hessian that may be singular, or too large to form."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from infotheory.columns.column import Array


def scaled_inverse(hessian: Array, ridge: float = 0.0) -> Array:
    """The inverse, taken at unit diagonal so that the columns' units cost no digits."""
    scale = 1 / np.sqrt(np.where(np.diag(hessian) > 1e-300, np.diag(hessian), 1))
    scaled = hessian * scale * scale[:, None]
    scaled[np.diag_indices(len(scaled))] += ridge + 1e-15
    inverse: Array = np.linalg.inv(scaled) * scale * scale[:, None]
    return inverse


def inverse_of(hessian: Array) -> Callable[[Array], Array]:
    """Where the Hessian is singular, the gradient is 0, so a trace of ridge changes no step."""
    inverse = scaled_inverse(hessian, 1e-12)
    return lambda gradient: inverse @ gradient


def conjugate_gradient(
    multiply: Callable[[Array], Array], diagonal: Array, target: Array, accuracy: float
) -> Array:
    """An x with multiply(x) near the target. Stopped at any point, it is a direction of descent."""
    from scipy.sparse.linalg import LinearOperator, cg

    scale = 1 / np.sqrt(np.where(diagonal > 1e-300, diagonal, 1))
    scaled = LinearOperator(
        (len(target),) * 2, lambda v: scale * multiply(scale * v) + 1e-12 * v, dtype=float
    )
    solution: Array = scale * cg(scaled, scale * target, rtol=accuracy, maxiter=500)[0]
    return solution
