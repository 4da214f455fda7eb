"""The negative log-likelihood, which adds over parts of the rows, and its penalty."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property

import numpy as np

from infotheory.columns.column import Array
from infotheory.partitions.parts import OnePart, Parts
from maxent.classifier.models import Model
from maxent.solvers.linear import conjugate_gradient, inverse_of
from maxent.solvers.newton import Point

# Up to this many weights, the Hessian is formed. A pass over partitions is dear, so it pays longer.
FORMED, FORMED_IN_PARTITIONS = 700, 2000


def log_softmax(scores: Array) -> Array:
    # NumPy reduces a short axis far faster if it is not the contiguous one.
    logs = np.array(scores, order="F" if scores.shape[1] < 16 else "C")
    logs -= logs.max(axis=1, keepdims=True)
    logs -= np.log(np.exp(logs).sum(axis=1, keepdims=True))
    return logs


class Loss:
    """Σ mass·(-ln p(y|x)) over some rows, and its derivatives."""

    def __init__(self, model: Model, y: Array, mass: Array) -> None:
        self.model, self.y, self.mass = model, y, np.array(mass)
        self._observed = np.arange(len(y)), y
        self._last: tuple[Array, Array] | None = None

    def value(self, x: Array) -> float:
        return -float((self.mass * log_softmax(self.model.scores(x))[self._observed]).sum())

    def value_and_gradient(self, x: Array) -> tuple[float, Array]:
        logs = log_softmax(self.model.scores(x))
        observed, p = logs[self._observed], np.exp(logs)
        self._last, residuals = (x, p), p.copy(order="K")
        residuals[self._observed] = np.expm1(observed)
        residuals *= self.mass[:, None]
        return -float((self.mass * observed).sum()), self.model.totals(residuals)

    def probabilities(self, x: Array) -> Array:
        if (last := self._last) is None or last[0] is not x:
            self._last = last = x, np.exp(log_softmax(self.model.scores(x)))
        return last[1]

    def curvatures(self, x: Array) -> Array:
        return self.model.curvatures(self.probabilities(x), self.mass)

    def hessian(self, x: Array, chosen: Array) -> Array:
        return self.model.hessian(self.probabilities(x), self.mass, chosen)

    def hessian_times(self, x: Array, direction: Array) -> Array:
        p, moves = self.probabilities(x), self.model.scores(direction)
        moves -= np.einsum("ij,ij->i", p, moves)[:, None]
        moves *= p
        moves *= self.mass[:, None]
        return self.model.totals(moves)


class Objective:
    """The loss + ½ Σ l2·w². The solvers that can take Σ l1·|w| add it themselves."""

    def __init__(self, parts: Parts[Loss], is_penalised: Array, l2: float, l1: float) -> None:
        self.parts, self.size, self.strengths = parts, len(is_penalised), (l2, l1)
        self.l2, self.l1 = l2 * is_penalised, l1 * is_penalised
        # All the rows, for the solvers that need them at hand. None if they are in partitions.
        self.loss: Loss | None = parts.part if isinstance(parts, OnePart) else None
        self.is_formed = self.size <= (FORMED if self.loss else FORMED_IN_PARTITIONS)

    @classmethod
    def of(cls, loss: Loss, l2: float, l1: float) -> Objective:
        return cls(OnePart(loss), loss.model.is_penalised, l2, l1)

    @cached_property
    def mass(self) -> float:
        return float(self.parts.sum(lambda loss: loss.mass.sum()))

    def value(self, x: Array) -> float:
        return float(self.parts.sum(lambda loss: loss.value(x))) + self._penalty(x)

    def at(self, x: Array) -> Point:
        loss, gradient = self.parts.sum(lambda loss: loss.value_and_gradient(x))
        value = loss + self._penalty(x)
        return Point(x, value, gradient + self.l2 * x, 1e-14 * value)

    def _penalty(self, x: Array) -> float:
        return float(np.einsum("i,i,i", self.l2, x, x)) / 2

    def total(self, point: Point) -> float:
        return point.value + (float(self.l1 @ np.abs(point.x)) if self.strengths[1] else 0.0)

    def diagonal(self, x: Array) -> Array:
        diagonal: Array = self.parts.sum(lambda loss: loss.curvatures(x)) + self.l2
        return diagonal

    def hessian(self, x: Array, chosen: Array) -> Array:
        hessian: Array = self.parts.sum(lambda loss: loss.hessian(x, chosen))
        hessian[np.diag_indices(len(chosen))] += self.l2[chosen]
        return hessian

    def slopes(self, point: Point) -> Array:
        """The least subgradient, which is 0 at the optimum."""
        at_zero = np.sign(point.gradient) * np.maximum(np.abs(point.gradient) - self.l1, 0)
        return np.where(point.x == 0, at_zero, point.gradient + self.l1 * np.sign(point.x))

    def inverse_hessian(self, point: Point) -> Callable[[Array], Array]:
        x = point.x
        if self.is_formed:
            return inverse_of(self.hessian(x, np.arange(self.size)))

        def multiply(direction: Array) -> Array:
            product: Array = self.parts.sum(lambda loss: loss.hessian_times(x, direction))
            return product + self.l2 * direction

        # Damping the diagonal keeps rare features from taking over the first iterations.
        diagonal = 0.01 * self.diagonal(x) + self.l2.max()
        return lambda gradient: conjugate_gradient(multiply, diagonal, gradient, 0.1)
