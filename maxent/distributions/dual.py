"""The dual of maximum entropy: minimise ln Σ prior·exp(λ·g), whose gradient is the mean of g."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from infotheory.internal import Array, matmul
from maxent.distributions.features import EPSILON, Features
from maxent.solvers.newton import Point

# Up to this amplification of rounding errors, whitening the covariance is as good as whitening g.
_WELL_SCALED = 1e3


class Dual:
    """The objective, plus ½ Σ (λ·sd)² for noisy targets.

    It keeps the probabilities of the last point, and tracks the whitening there.
    """

    def __init__(
        self, features: Features, whitening: Array, spread: Array, noise: Array | None = None
    ):
        self.features, self.whitening, self.spread = features, whitening, spread
        self._variances = np.zeros(len(features)) if noise is None else noise**2
        # The whitening at the last Hessian, in terms of the first.
        self._stretch = np.eye(whitening.shape[1])
        self.is_near = False  # Whether the start is known to be close to the solution.
        self._last: Point | None = None
        self._probabilities = np.zeros(0)
        # Many states subtract their targets only after summing, and so round at the targets' size.
        self._late_shifts = np.abs(features.shifts) * (not features.is_small)

    def tilt(self, scores: Array) -> tuple[float, Array]:
        """The objective, and the probabilities, from λ·g in each state. It may overwrite those."""
        if self.features.log_prior is not None:
            scores += self.features.log_prior
        top = float(scores.max())
        scores -= top
        total = float(np.exp(scores, out=scores).sum())
        scores /= total
        return top + math.log(total), scores

    def curvature(self, probabilities: Array) -> Array:
        """How much each state counts in the Hessian."""
        return probabilities

    def at(self, x: Array) -> Point:
        with np.errstate(all="ignore"):
            value, self._probabilities = self.tilt(self.features.scores(x))
            penalties = self._variances * x
            value += float(penalties @ x) / 2
            gradient = self.features.means(self._probabilities) + penalties
        if not math.isfinite(value):
            value = math.inf
        rounding = (
            16 * EPSILON * (1 + abs(value) + float(np.abs(x) @ (self.spread + self._late_shifts)))
        )
        self._last = Point(x, value, gradient, rounding)
        return self._last

    def log_probabilities(self, point: Point) -> Array:
        logs = self.features.scores(point.x)
        logs -= point.value - float((self._variances * point.x) @ point.x) / 2
        if self.features.log_prior is not None:
            logs += self.features.log_prior
        return logs

    def inverse_hessian(self, point: Point) -> Callable[[Array], Array]:
        """The Hessian is the covariance of g, so its inverse is WW' for the whitening W."""
        if point is not self._last:
            self.at(point.x)
        features, old, weights = self.features, self.whitening, self.curvature(self._probabilities)
        mean = point.gradient - self._variances * point.x
        if weights is not self._probabilities:
            mean = features.means(weights / weights.sum())
        amplification = float(np.max(self.spread @ np.abs(old), initial=0))
        direct = amplification < _WELL_SCALED
        rough = (
            self.is_near
            and amplification < 20
            and 1e-9 < self.spread.min() < self.spread.max() < 1e9
        )
        covariance, squares = features.covariance(weights, mean, None if direct else old, rough)
        self.spread = np.sqrt(squares + self._variances)
        whitened = matmul(matmul(old.T, covariance), old) if direct else covariance
        if self._variances.any():
            whitened = whitened + matmul(old.T * self._variances, old)
        variances, axes = np.linalg.eigh(whitened)
        # A step can overshoot to where nothing varies. The floor keeps the next one finite.
        update = axes / np.sqrt(np.maximum(variances, 1e-10 * variances.max(initial=1)))
        self._stretch = matmul(self._stretch, update)
        self.whitening = whitening = matmul(old, update)
        return lambda gradient: whitening @ (whitening.T @ gradient)

    @property
    def narrowing(self) -> float:
        """How many times narrower the distribution has become, in its narrowest direction."""
        return float(np.abs(self._stretch).max(initial=1))

    def attainable_decrement(self, point: Point) -> float:
        """The decrement that rounding alone would leave."""
        sizes = self.spread + self._late_shifts
        amplified = sizes @ np.abs(self.whitening)
        return 4 * EPSILON * (math.sqrt(amplified @ amplified) + float(np.abs(point.x) @ sizes))


class BoundedDual(Dual):
    """The same, with each probability held between two multiples of its prior, which sums to 1.

    Then p = prior·clip(exp(λ·g + c)), where c makes it sum to 1 (Deville and Särndal, 1992).
    """

    bounds: tuple[float, float]

    def tilt(self, scores: Array) -> tuple[float, Array]:
        from scipy.optimize import brentq

        assert self.features.log_prior is not None
        prior, (low, high) = np.exp(self.features.log_prior), np.log(self.bounds)
        low, high = max(low, -700), min(high, -self.features.log_prior.min() + 1)
        if not np.isfinite(scores).all():
            return math.inf, prior

        def excess(level: float) -> float:
            return float(prior @ np.exp(np.clip(scores + level, low, high))) - 1

        level = brentq(excess, -scores.max() - 1e-9, 1e-9 - scores.min(), xtol=1e-15, maxiter=2000)
        scores += level
        self._logs = np.clip(scores, low, high)
        self._is_free = self._logs == scores
        probabilities = prior * np.exp(self._logs)
        return float(probabilities @ (scores - self._logs + 1)) - level - 1, probabilities

    def curvature(self, probabilities: Array) -> Array:
        # A state at its bound has none, but a little keeps a step finite when all of a group are.
        return probabilities * np.where(self._is_free, 1, 1e-7)

    def log_probabilities(self, point: Point) -> Array:
        self.at(point.x)
        logs: Array = self._logs + self.features.log_prior
        return logs
