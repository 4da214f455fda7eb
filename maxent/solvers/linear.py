"""Solves with a Hessian that may be singular, or too large to form."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import numpy as np
from scipy.linalg import cho_solve

from infotheory.internal import Array

# Near the least float. It keeps a divisor, or the argument of a log, from being 0.
TINY = 1e-300
# If a factoring fails, it is tried again with a ridge this many times larger, and at least this.
_RIDGE_GROWTH = 100
_LEAST_RIDGE = 1e-15


def inverse_of(hessian: Array, ridge: float = 1e-12) -> Callable[[Array], Array]:
    """Where the Hessian is singular the gradient is 0, so a trace of ridge changes no step."""
    upper, scale = scaled_cholesky(hessian, ridge)

    def solve(target: Array) -> Array:
        scaled = cho_solve((upper, False), (scale * target.T).T, check_finite=False)
        solution: Array = (scale * scaled.T).T
        return solution

    return solve


def scaled_cholesky(matrix: Array, ridge: float) -> tuple[Array, Array]:
    """R and s, where R'R = s·matrix·s + ridge. At a unit diagonal, units cost no digits."""
    scale = 1 / np.sqrt(np.where(np.diag(matrix) > TINY, np.diag(matrix), 1))
    scaled = matrix * scale
    scaled *= scale[:, None]
    np.fill_diagonal(scaled, 1 + ridge)
    while True:
        try:
            return np.linalg.cholesky(scaled).T, scale
        except np.linalg.LinAlgError:  # Rounding made it slightly indefinite.
            ridge = max(_RIDGE_GROWTH * ridge, _LEAST_RIDGE)
            if ridge > 1:
                raise
            np.fill_diagonal(scaled, 1 + ridge)


def conjugate_gradient(
    multiply: Callable[[Array], Array], precondition: Callable[[Array], Array], target: Array
) -> Iterator[tuple[Array, Array, float]]:
    """Ever better x with multiply(x) near the target, each a direction of descent, from 0 on.

    Each comes with its residual, and that one's length as a share of the first. The next
    overwrites both arrays.
    """
    solution = np.zeros(len(target))
    residual = target.copy()
    yield solution, residual, 1.0
    direction = precondition(residual)
    # The residual's squared length, in the preconditioner's metric.
    first_square = square = float(residual @ direction)
    while square > 0:
        product = multiply(direction)
        curvature = float(direction @ product)
        if not curvature > 0:
            return
        solution += square / curvature * direction
        residual -= square / curvature * product
        conditioned = precondition(residual)
        previous_square = square
        square = float(residual @ conditioned)
        yield solution, residual, (max(square, 0) / first_square) ** 0.5
        direction *= square / previous_square
        direction += conditioned
