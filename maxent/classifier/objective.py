"""The negative log-likelihood, with its penalty."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from infotheory.columns.column import Array
from maxent.classifier.models import Model
from maxent.solvers.linear import conjugate_gradient, inverse_of
from maxent.solvers.newton import Point

# Up to this many weights, the Hessian is formed.
FORMED = 700


def log_softmax(scores: Array) -> Array:
    # NumPy reduces a short axis far faster if it is not the contiguous one.
    logs = np.array(scores, order="F" if scores.shape[1] < 16 else "C")
    logs -= logs.max(axis=1, keepdims=True)
    logs -= np.log(np.exp(logs).sum(axis=1, keepdims=True))
    return logs


class Objective:
    """Σ mass·(-ln p(y|x)) + ½ Σ l2·w². The solvers that can take Σ l1·|w| add it themselves."""

    def __init__(self, model: Model, y: Array, mass: Array, l2: float, l1: float) -> None:
        self.model, self.y, self.mass, self.strengths = model, y, np.array(mass), (l2, l1)
        self.l2, self.l1 = l2 * model.is_penalised, l1 * model.is_penalised
        self._observed = np.arange(len(y)), y
        self._last: tuple[Array, Array] | None = None

    def value(self, x: Array, logs: Array | None = None) -> float:
        logs = log_softmax(self.model.scores(x)) if logs is None else logs
        return float(
            np.einsum("i,i,i", self.l2, x, x) / 2 - (self.mass * logs[self._observed]).sum()
        )

    def at(self, x: Array) -> Point:
        logs = log_softmax(self.model.scores(x))
        value, p = self.value(x, logs), np.exp(logs)
        self._last, residuals = (x, p), p.copy(order="K")
        residuals[self._observed] = np.expm1(logs[self._observed])
        residuals *= self.mass[:, None]
        return Point(x, value, self.model.totals(residuals) + self.l2 * x, 1e-14 * value)

    def total(self, point: Point) -> float:
        return point.value + (float(self.l1 @ np.abs(point.x)) if self.strengths[1] else 0.0)

    def probabilities(self, x: Array) -> Array:
        if self._last is None or self._last[0] is not x:
            self._last = x, np.exp(log_softmax(self.model.scores(x)))
        return self._last[1]

    def diagonal(self, x: Array) -> Array:
        diagonal: Array = self.model.curvatures(self.probabilities(x), self.mass) + self.l2
        return diagonal

    def hessian(self, x: Array, chosen: Array) -> Array:
        hessian = self.model.hessian(self.probabilities(x), self.mass, chosen)
        hessian[np.diag_indices(len(chosen))] += self.l2[chosen]
        return hessian

    def slopes(self, point: Point) -> Array:
        """The least subgradient, which is 0 at the optimum."""
        at_zero = np.sign(point.gradient) * np.maximum(np.abs(point.gradient) - self.l1, 0)
        return np.where(point.x == 0, at_zero, point.gradient + self.l1 * np.sign(point.x))

    def inverse_hessian(self, point: Point) -> Callable[[Array], Array]:
        model, p, mass = self.model, self.probabilities(point.x), self.mass
        if model.size <= FORMED:
            return inverse_of(self.hessian(point.x, np.arange(model.size)))
        weighted = p * mass[:, None]

        def multiply(direction: Array) -> Array:
            moves = model.scores(direction)
            moves -= np.einsum("ij,ij->i", p, moves)[:, None]
            moves *= weighted
            product: Array = model.totals(moves) + self.l2 * direction
            return product

        # Damping the diagonal keeps rare features from taking over the first iterations.
        diagonal = 0.01 * self.diagonal(point.x) + self.l2.max()
        return lambda gradient: conjugate_gradient(multiply, diagonal, gradient, 0.1)
