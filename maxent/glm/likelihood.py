"""A GLM's negative log-likelihood, as sums over parts of the rows."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from infotheory.columns.column import Array
from infotheory.counting.threads import run, spans
from maxent.designs.design import Design
from maxent.families.links import LINKS, RESPONSES
from maxent.solvers.linear import inverse_of
from maxent.solvers.newton import Point

_ROWS_A_PART = 1 << 14

_blas = cache(ThreadpoolController)


@dataclass
class Likelihood:
    """Σ mass·loss + ½·ridge·‖β‖², with no penalty on the intercept."""

    design: Design
    y: Array
    mass: Array
    offset: Array | None
    family: str
    link: str
    ridge: float

    def __post_init__(self) -> None:
        self.response = RESPONSES[self.family]
        self.penalties = np.append(np.full(self.design.width - 1, self.ridge), 0)
        self._last: tuple[Array | None, dict[int, Array]] = None, {}
        self.stand_in: Array | None = None  # A Hessian to take the first steps with.

    def take(self, rows: Any) -> Likelihood:
        offset = None if self.offset is None else self.offset[rows]
        return replace(
            self, design=self.design.take(rows), y=self.y[rows], mass=self.mass[rows], offset=offset
        )

    @cached_property
    def _parts(self) -> list[Likelihood]:
        step = max(_ROWS_A_PART, 100 * self.design.width)
        return [self.take(span) for span in spans(len(self.y), step)] if len(self.y) > step else []

    def each(self, function: Callable[[Fitted], Any], x: Array) -> list[Any]:
        """`function` of each part at x. A part stays in the cache, and needs little memory."""
        parts = self._parts or [self]
        if x is not self._last[0]:
            self._last = x, {}
        predictors = self._last[1]

        def of_part(number: int) -> Any:
            with np.errstate(all="ignore"):
                if number not in predictors:
                    predictors[number] = parts[number].predictor(x)
                return function(Fitted(parts[number], predictors[number]))

        if len(parts) == 1:
            return [of_part(0)]
        with _blas().limit(limits=1, user_api="blas"):  # Its threads would fight these.
            return run(of_part, range(len(parts)), None, len(self.y) * self.design.width)

    def predictor(self, x: Array) -> Array:
        """η."""
        return self.design.dot(x) if self.offset is None else self.design.dot(x) + self.offset

    def total(self, function: Callable[[Fitted], Any], x: Array) -> Any:
        with np.errstate(all="ignore"):
            return sum(self.each(function, x))

    def at(self, x: Array) -> Point:
        sums = self.total(Fitted.loss_and_slopes, x)
        if not np.isfinite(sums).all():
            return Point(x, math.inf, sums[2:], 0.0)
        return Point(
            x, sums[0] + self.penalties @ x**2 / 2, self.penalties * x - sums[2:], 1e-13 * sums[1]
        )

    def information(self, x: Array, observed: bool = False) -> Array:
        """Fisher's or, if asked for, the Hessian itself, kept convex."""
        information: Array = self.total(lambda part: part.information(observed), x)
        return information + np.diag(self.penalties)

    def inverse_hessian(self, point: Point) -> Callable[[Array], Array]:
        hessian, self.stand_in = self.stand_in, None
        return inverse_of(self.information(point.x, observed=True) if hessian is None else hessian)


class Fitted:
    """Some rows at some η: μ, its two derivatives in η, and 1 - μ if that matters."""

    def __init__(self, rows: Likelihood, eta: Array) -> None:
        self.rows, self.y, self.mass = rows, rows.y, np.ascontiguousarray(rows.mass)
        self.mean, self.slope, self.bend = LINKS[rows.link].mean(eta)
        self.rest = LINKS[rows.link].mean(-eta)[0] if rows.family == "binomial" else None
        self._is_canonical = rows.link == rows.response.canonical

    @property
    def losses(self) -> Array:
        losses: Array = self.rows.response.loss(self.y, self.mean, self.rest)
        return losses

    @property
    def residuals(self) -> Array:
        """y - μ."""
        y, mean, rest = self.y, self.mean, self.rest
        residuals: Array = y - mean if rest is None else y * rest - (1 - y) * mean
        return residuals

    @property
    def variances(self) -> Any:
        return self.rows.response.variance(self.mean, self.rest)[0] + 1e-300

    @property
    def scores(self) -> Array:
        """Each row's log-likelihood, differentiated in η."""
        scores: Array = (
            self.residuals if self._is_canonical else self.residuals * self.slope / self.variances
        )
        return scores

    def loss_and_slopes(self) -> Array:
        """The loss, the sum of its terms' sizes, and then minus its gradient."""
        losses = self.mass * self.losses
        slopes = self.rows.design.transposed_dot(self.mass * self.scores)
        return np.concatenate([[losses.sum(), np.abs(losses).sum()], slopes])

    def information(self, observed: bool) -> Array:
        weights = self.slope * (self.slope / self.variances)
        if observed and not self._is_canonical:
            change = self.rows.response.variance(self.mean, self.rest)[1]
            exact = weights - self.residuals / self.variances * (self.bend - weights * change)
            weights = np.maximum(exact, 1e-3 * weights)
        return self.rows.design.gram(self.mass * weights)
