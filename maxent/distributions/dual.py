"""The dual of maximum entropy: minimise ln Σ prior·exp(λ·g), whose gradient is the mean of g."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from infotheory.internal import Array, interrupts
from maxent.distributions.features import EPSILON, Features
from maxent.solvers.newton import Point

# The error of the objective and of its gradient, relative to the size of their terms.
_VALUE_ROUNDING = 16 * EPSILON
_GRADIENT_ROUNDING = 4 * EPSILON
# Up to this amplification of rounding errors, whitening the covariance is as good as whitening g.
_WELL_SCALED = 1e3
# Single precision has fewer digits to lose, and the squares must stay within its range.
_WELL_SCALED_FOR_SINGLE = 20
_LEAST_SINGLE_SPREAD, _MOST_SINGLE_SPREAD = 1e-9, 1e9
# A step can overshoot to where nothing varies. This share of the largest variance is a floor for
# the others, which keeps the next step finite.
_LEAST_VARIANCE = 1e-10

# Stands for the log of a lower bound of 0. Its exponential is still a normal float.
_LEAST_LOG_RATIO = -700
# A state at its bound has no curvature, but a little keeps a step finite when all of a group are.
_CURVATURE_AT_BOUND = 1e-7
# The search for the normaliser: how far its bracket is widened, its tolerance, and its steps.
_BRACKET_MARGIN = 1e-9
_LEVEL_TOLERANCE = 1e-15
_MOST_LEVEL_STEPS = 2000


class Dual:
    """The objective, plus ½ Σ (λ·sd)² for targets with `noise` of that sd.

    It keeps the probabilities of the last point. `whitening` and `spread`, as `find_basis` gives
    them, follow the distribution at each Hessian. `starts_near` says that the start is close to the
    solution, where a rough Hessian will do.
    """

    def __init__(
        self,
        features: Features,
        whitening: Array,
        spread: Array,
        noise: Array | None = None,
        starts_near: bool = False,
    ) -> None:
        self.features = features
        self.whitening = whitening
        self.spread = spread
        self._starts_near = starts_near
        self._noise_variances = np.zeros(len(features)) if noise is None else noise**2
        # The whitening at the last Hessian, in terms of the first.
        self._stretch = np.eye(whitening.shape[1])
        self._last_point: Point | None = None
        self._probabilities = np.zeros(0)
        # Many states subtract their targets only after summing, and so round at the targets' size.
        self._late_shifts = (
            np.zeros(len(features)) if features.is_small else np.abs(features.shifts)
        )

    def tilt(self, scores: Array) -> tuple[float, Array]:
        """The objective, and the probabilities, from λ·g in each state. It may overwrite those."""
        if self.features.log_prior is not None:
            scores += self.features.log_prior
        top = float(scores.max())
        scores -= top
        probabilities = np.exp(scores, out=scores)
        total = float(probabilities.sum())
        probabilities /= total
        return top + math.log(total), probabilities

    def curvature(self, probabilities: Array) -> Array:
        """How much each state counts in the Hessian."""
        return probabilities

    def at(self, x: Array) -> Point:
        with np.errstate(all="ignore"):
            value, self._probabilities = self.tilt(self.features.scores(x))
            penalty_gradient = self._noise_variances * x
            value += float(penalty_gradient @ x) / 2
            gradient = self.features.means(self._probabilities) + penalty_gradient
        if not math.isfinite(value):
            value = math.inf
        score_size = float(np.abs(x) @ (self.spread + self._late_shifts))
        rounding = _VALUE_ROUNDING * (1 + abs(value) + score_size)
        self._last_point = Point(x, value, gradient, rounding)
        return self._last_point

    def log_probabilities(self, point: Point) -> Array:
        penalty = float((self._noise_variances * point.x) @ point.x) / 2
        log_partition = point.value - penalty
        logs = self.features.scores(point.x)
        logs -= log_partition
        if self.features.log_prior is not None:
            logs += self.features.log_prior
        return logs

    def inverse_hessian(self, point: Point) -> Callable[[Array], Array]:
        """The Hessian is the covariance of g, so its inverse is WW' for the whitening W."""
        if point is not self._last_point:
            self.at(point.x)
        hessian, variances = self._whitened_hessian(point)
        self.spread = np.sqrt(variances + self._noise_variances)
        eigenvalues, eigenvectors = np.linalg.eigh(hessian)
        floor = _LEAST_VARIANCE * eigenvalues.max(initial=1)
        update = eigenvectors / np.sqrt(np.maximum(eigenvalues, floor))
        self._stretch = interrupts.matmul(self._stretch, update)
        self.whitening = whitening = interrupts.matmul(self.whitening, update)
        return lambda gradient: whitening @ (whitening.T @ gradient)

    def _whitened_hessian(self, point: Point) -> tuple[Array, Array]:
        """W'HW for the last whitening W, and the variance of each row of g."""
        features, whitening = self.features, self.whitening
        weights = self.curvature(self._probabilities)
        if weights is self._probabilities:
            mean = point.gradient - self._noise_variances * point.x
        else:
            mean = features.means(weights / weights.sum())
        amplification = float(np.max(self.spread @ np.abs(whitening), initial=0))
        if amplification < _WELL_SCALED:
            single = (
                self._starts_near
                and amplification < _WELL_SCALED_FOR_SINGLE
                and _LEAST_SINGLE_SPREAD < self.spread.min() < self.spread.max()
                and self.spread.max() < _MOST_SINGLE_SPREAD
            )
            covariance, variances = features.covariance(weights, mean, single=single)
            hessian = interrupts.matmul(interrupts.matmul(whitening.T, covariance), whitening)
        else:
            hessian, variances = features.covariance(weights, mean, whitening)
        if self._noise_variances.any():
            hessian = hessian + interrupts.matmul(whitening.T * self._noise_variances, whitening)
        return hessian, variances

    @property
    def narrowing(self) -> float:
        """How many times narrower the distribution has become, in its narrowest direction."""
        return float(np.abs(self._stretch).max(initial=1))

    def attainable_decrement(self, point: Point) -> float:
        """The decrement that rounding alone would leave."""
        sizes = self.spread + self._late_shifts
        amplified = sizes @ np.abs(self.whitening)
        score_size = float(np.abs(point.x) @ sizes)
        return _GRADIENT_ROUNDING * (math.sqrt(amplified @ amplified) + score_size)


class BoundedDual(Dual):
    """The same, with each probability held between two multiples of its prior, which sums to 1.

    Then p = prior·clip(exp(λ·g + level)), where the level makes it sum to 1 (Deville and Särndal,
    1992).
    """

    def __init__(
        self, features: Features, whitening: Array, spread: Array, bounds: tuple[float, float]
    ) -> None:
        super().__init__(features, whitening, spread)
        assert features.log_prior is not None
        self._log_prior = features.log_prior
        with np.errstate(divide="ignore"):
            low, high = np.log(bounds)
        # No probability is above 1, so a ratio beyond 1 / prior is as good as no bound.
        self._log_bounds = max(low, _LEAST_LOG_RATIO), min(high, -self._log_prior.min() + 1)

    def tilt(self, scores: Array) -> tuple[float, Array]:
        from scipy.optimize import brentq

        prior = np.exp(self._log_prior)
        if not np.isfinite(scores).all():
            return math.inf, prior

        def excess_mass(level: float) -> float:
            return float(prior @ np.exp(np.clip(scores + level, *self._log_bounds))) - 1

        # At one end no ratio is above 1, and at the other none is below.
        bracket = -scores.max() - _BRACKET_MARGIN, _BRACKET_MARGIN - scores.min()
        level = brentq(excess_mass, *bracket, xtol=_LEVEL_TOLERANCE, maxiter=_MOST_LEVEL_STEPS)
        scores += level
        self._log_ratios: Array = np.clip(scores, *self._log_bounds)
        self._is_free = self._log_ratios == scores
        probabilities = prior * np.exp(self._log_ratios)
        return float(probabilities @ (scores - self._log_ratios + 1)) - level - 1, probabilities

    def curvature(self, probabilities: Array) -> Array:
        return probabilities * np.where(self._is_free, 1, _CURVATURE_AT_BOUND)

    def log_probabilities(self, point: Point) -> Array:
        self.at(point.x)
        logs: Array = self._log_ratios + self._log_prior
        return logs
