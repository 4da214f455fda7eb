"""The negative log-likelihood of some rows, and its derivatives. All of them add over parts."""

from __future__ import annotations

import numpy as np

from infotheory.internal import Array
from maxent.classifier.models import LinearModel, Model
from maxent.solvers.linear import TINY

# A step that takes this share of a probability, to first order, is near taking it below 0.
# The quadratic model then says nothing of what lies further on.
FADING = 0.9
# NumPy reduces an axis shorter than this far faster if it is not the contiguous one.
_SHORT_AXIS = 16


def log_softmax(scores: Array) -> Array:
    logs = np.array(scores, order="F" if scores.shape[1] < _SHORT_AXIS else "C")
    logs -= logs.max(axis=1, keepdims=True)
    logs -= np.log(np.exp(logs).sum(axis=1, keepdims=True))
    return logs


class Loss:
    """Σ mass·(-ln p(y|x)). It remembers the probabilities at the last x."""

    def __init__(self, model: Model, y: Array, mass: Array) -> None:
        self.model = model
        self.y = y
        self.mass = np.array(mass)
        # How far this is below the true loss, after `without_fading`.
        self.left_out = 0.0
        self._observed = np.arange(len(y)), y
        self._last: tuple[Array, Array] | None = None

    def value(self, x: Array) -> float:
        return -float((self.mass * log_softmax(self.model.scores(x))[self._observed]).sum())

    def value_and_gradient(self, x: Array) -> tuple[float, Array]:
        logs = log_softmax(self.model.scores(x))
        self._last = x, np.exp(logs)
        return -float((self.mass * logs[self._observed]).sum()), self.gradient(x)

    def probabilities(self, x: Array) -> Array:
        last = self._last
        if last is None or last[0] is not x:
            self._last = last = x, np.exp(log_softmax(self.model.scores(x)))
        return last[1]

    def gradient(self, x: Array) -> Array:
        return self._totals(self.probabilities(x) * self.mass[:, None])

    def curvatures(self, x: Array) -> Array:
        return self.model.curvatures(self.probabilities(x), self.mass)

    def hessian(self, x: Array, chosen: Array) -> Array:
        return self.model.hessian(self.probabilities(x), self.mass, chosen)

    def hessian_times(self, x: Array, direction: Array) -> Array:
        moves = self._moves(x, direction)
        moves *= self.probabilities(x)
        moves *= self.mass[:, None]
        return self._totals(moves)

    def falls(self, x: Array, step: Array) -> Array:
        """The share of each probability[row, class] that a step takes, to first order."""
        is_possible = (self.probabilities(x) > 0) & (self.mass[:, None] > 0)
        return np.where(is_possible, -self._moves(x, step), 0)

    def without_fading(self, x: Array, step: Array) -> Loss:
        """For derivatives at x alone: with fading classes left out of each row's normaliser.

        That loss is nowhere higher than this one, and at x it is lower by `left_out`.
        """
        p = self.probabilities(x)
        rest = np.where(self.falls(x, step) < FADING, p, 0)
        totals = rest.sum(axis=1) + TINY
        left_out = float(self.mass @ np.log1p((p - rest).sum(axis=1) / totals))
        return _LowerLoss(self, rest / totals[:, None], self.left_out + left_out)

    def _totals(self, amounts: Array) -> Array:
        """Of amounts that sum to 0 in each row, once the observed class has minus the others' sum.

        That keeps the digits of 1 - p when p is near 1.
        """
        amounts[self._observed] = 0
        amounts[self._observed] = -amounts.sum(axis=1)
        return self.model.totals(amounts)

    def _moves(self, x: Array, step: Array) -> Array:
        """What a step adds to each log-probability, to first order."""
        moves = self.model.scores(step)
        moves -= np.einsum("ij,ij->i", self.probabilities(x), moves)[:, None]
        return moves


class PairedLoss(Loss):
    """The same for a `LinearModel` model of two classes, from one log-odds a row."""

    def __init__(self, model: LinearModel, y: Array, mass: Array) -> None:
        super().__init__(model, y, mass)
        self.design = model.design
        self._signs = 2.0 * y - 1  # -1 for the first class, and 1 for the second.
        self._last_variances: tuple[Array, Array] | None = None

    def value(self, x: Array) -> float:
        return self._value(*self._margins(x))

    def value_and_gradient(self, x: Array) -> tuple[float, Array]:
        margins, ratios = self._margins(x)
        larger = 1 / (1 + ratios)
        misses = np.where(margins > 0, ratios * larger, larger)
        self._last_variances = x, self.mass * ratios * larger**2
        gradient = self.design.transposed_dot(-self._signs * self.mass * misses)
        return self._value(margins, ratios), gradient

    def variances(self, x: Array) -> Array:
        """mass·p·(1 - p)."""
        last = self._last_variances
        if last is None or last[0] is not x:
            ratios = self._margins(x)[1]
            self._last_variances = last = x, self.mass * ratios / (1 + ratios) ** 2
        return last[1]

    def curvatures(self, x: Array) -> Array:
        return self.design.squared.transposed_dot(self.variances(x))

    def hessian(self, x: Array, chosen: Array) -> Array:
        return self.design.select(chosen).gram(self.variances(x))

    def hessian_times(self, x: Array, direction: Array) -> Array:
        return self.design.transposed_dot(self.design.dot(direction) * self.variances(x))

    def _margins(self, x: Array) -> tuple[Array, Array]:
        """The log-odds of the observed class, and the smaller probability over the larger."""
        margins = self._signs * self.design.dot(x)
        return margins, np.exp(-np.abs(margins))

    def _value(self, margins: Array, ratios: Array) -> float:
        return float(np.einsum("i,i", self.mass, np.log1p(ratios) - np.minimum(margins, 0)))


def loss_of(model: Model, y: Array, mass: Array) -> Loss:
    if isinstance(model, LinearModel) and model.paired:
        return PairedLoss(model, y, mass)
    return Loss(model, y, mass)


class _LowerLoss(Loss):
    """What `without_fading` gives. Its probabilities are those of one x."""

    def __init__(self, loss: Loss, probabilities: Array, left_out: float) -> None:
        super().__init__(loss.model, loss.y, loss.mass)
        self._probabilities = probabilities
        self.left_out = left_out

    def probabilities(self, x: Array) -> Array:
        return self._probabilities
