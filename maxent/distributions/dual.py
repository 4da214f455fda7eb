"""The dual of maximum entropy: minimise ln Σ exp(λ·g), whose gradient is the mean of g."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from infotheory.columns.column import Array
from maxent.distributions.features import EPSILON, Features
from maxent.solvers.newton import Point

# Up to this amplification of rounding errors, whitening the covariance is as good as whitening g.
_WELL_SCALED = 1e3


class Dual:
    """The objective. It keeps the scores λ·g of the last point, and tracks the whitening there."""

    def __init__(self, features: Features, whitening: Array) -> None:
        self.features = features
        self.whitening = whitening
        self.scores = np.empty(features.states)
        self.spread = np.linalg.norm(np.linalg.pinv(whitening, rcond=0), axis=0)
        # The whitening at the last Hessian, in terms of the first.
        self._stretch = np.eye(whitening.shape[1])
        self._scored: Point | None = None

    def at(self, x: Array) -> Point:
        top, total, gradient = -math.inf, 0.0, np.zeros(len(x))
        with np.errstate(all="ignore"):
            for span, block in self.features.blocks():
                scores = np.matmul(x, block, out=self.scores[span])
                highest = max(top, float(scores.max()))
                weights, shrink = np.exp(scores - highest), math.exp(top - highest)
                total = total * shrink + float(weights.sum())
                gradient = gradient * shrink + block @ weights
                top = highest
        if not 0 < total < math.inf:
            self._scored = None
            return Point(x, math.inf, gradient, 0.0)
        value = top + math.log(total)
        rounding = 16 * EPSILON * (1 + abs(value) + float(np.abs(x) @ self.spread))
        self._scored = Point(x, value, gradient / total, rounding)
        return self._scored

    def log_probabilities(self, point: Point) -> Array:
        if point is not self._scored:
            self.at(point.x)
        return self.scores - point.value

    def inverse_hessian(self, point: Point) -> Callable[[Array], Array]:
        """The Hessian is the covariance of g, so its inverse is WW' for the whitening W."""
        old, roots = self.whitening, np.exp(self.log_probabilities(point) / 2)
        direct = float(np.max(self.spread @ np.abs(old), initial=0)) < _WELL_SCALED
        covariance = np.zeros((len(old), len(old)) if direct else self._stretch.shape)
        squares = np.zeros(len(old))
        for span, block in self.features.blocks():
            block -= point.gradient[:, None]
            block *= roots[span]
            if not direct:
                squares += np.einsum("ij,ij->i", block, block)
                block = old.T @ block
            covariance += block @ block.T
        self.spread = np.sqrt(np.diag(covariance) if direct else squares)
        variances, axes = np.linalg.eigh(old.T @ covariance @ old if direct else covariance)
        # A step can overshoot to where nothing varies. The floor keeps the next one finite.
        update = axes / np.sqrt(np.maximum(variances, 1e-10 * variances.max(initial=1)))
        self._stretch = self._stretch @ update
        self.whitening = whitening = old @ update
        return lambda gradient: whitening @ (whitening.T @ gradient)

    @property
    def narrowing(self) -> float:
        """How many times narrower the distribution has become, in its narrowest direction."""
        return float(np.abs(self._stretch).max(initial=1))

    def attainable_decrement(self, point: Point) -> float:
        """The decrement that rounding alone would leave."""
        amplified = float(np.linalg.norm(self.spread @ np.abs(self.whitening)))
        return 4 * EPSILON * (amplified + float(np.abs(point.x) @ self.spread))
