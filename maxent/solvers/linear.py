"""Solves with a Hessian that may be singular, or too large to form."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from scipy.linalg import cho_solve

from infotheory.columns.column import Array


def inverse_of(hessian: Array, ridge: float = 1e-12) -> Callable[[Array], Array]:
    """Solves at unit diagonal, so that the columns' units cost no digits.

    Where the Hessian is singular the gradient is 0, so a trace of ridge changes no step.
    """
    scale = 1 / np.sqrt(np.where(np.diag(hessian) > 1e-300, np.diag(hessian), 1))
    scaled = hessian * scale
    scaled *= scale[:, None]
    while True:
        scaled.flat[:: len(scaled) + 1] += ridge
        try:
            upper = np.linalg.cholesky(scaled).T
        except np.linalg.LinAlgError:  # Rounding made it slightly indefinite.
            ridge = max(100 * ridge, 1e-15)
            if ridge > 1:
                raise
        else:
            return lambda target: (
                (scale * cho_solve((upper, False), (scale * target.T).T, check_finite=False).T).T
            )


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
