"""Maximum likelihood for a GLM, with collinear columns and separated rows set aside."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np

from infotheory.columns.column import Array
from infotheory.errors import InputError
from infotheory.estimators.gaussian import residual_variances
from maxent.designs.design import Design
from maxent.families.links import LINKS, RESPONSES
from maxent.solvers.linear import inverse_of
from maxent.solvers.newton import Iterate, Point, newton
from maxent.solvers.separation import Separation, find_separation

_PILOT_ROWS = 1 << 15
_COLLINEAR = 1e-11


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
        self.stand_in: Array | None = None  # A Hessian to take the first steps with.
        self._last: tuple[Array, tuple[Any, ...]] | None = None

    def take(self, rows: Any) -> Likelihood:
        offset = None if self.offset is None else self.offset[rows]
        return replace(
            self, design=self.design.take(rows), y=self.y[rows], mass=self.mass[rows], offset=offset
        )

    def means(self, x: Array) -> tuple[Any, ...]:
        """μ, 1 - μ if that matters, and μ's two derivatives."""
        if self._last is None or self._last[0] is not x:
            eta = self.design.dot(x)
            eta = eta if self.offset is None else eta + self.offset
            mean, slope, bend = LINKS[self.link].mean(eta)
            rest = LINKS[self.link].mean(-eta)[0] if self.family == "binomial" else None
            self._last = x, (mean, rest, slope, bend)
        return self._last[1]

    def residuals(self, x: Array) -> Array:
        """y - μ."""
        mean, rest, *_ = self.means(x)
        residuals: Array = self.y - mean if rest is None else self.y * rest - (1 - self.y) * mean
        return residuals

    def variances(self, x: Array) -> Any:
        return self.response.variance(*self.means(x)[:2])[0] + 1e-300

    def scores(self, x: Array) -> Array:
        """Each row's log-likelihood, differentiated in η."""
        if self.link == self.response.canonical:
            return self.residuals(x)
        scores: Array = self.residuals(x) * self.means(x)[2] / self.variances(x)
        return scores

    def at(self, x: Array) -> Point:
        with np.errstate(all="ignore"):
            losses = self.response.loss(self.y, *self.means(x)[:2])
            value = float(self.mass @ losses + self.penalties @ x**2 / 2)
            gradient = self.penalties * x - self.design.transposed_dot(self.mass * self.scores(x))
        if not (math.isfinite(value) and np.isfinite(gradient).all()):
            return Point(x, math.inf, gradient, 0.0)
        return Point(x, value, gradient, 1e-13 * float(self.mass @ np.abs(losses, out=losses)))

    def information(self, x: Array, observed: bool = False) -> Array:
        """Fisher's or, if asked for and safely convex, the Hessian itself."""
        mean, rest, slope, bend = self.means(x)
        variances = self.variances(x)
        weights = slope * (slope / variances)
        if observed and self.link != self.response.canonical:
            change = self.response.variance(mean, rest)[1]
            exact = weights - self.residuals(x) / variances * (bend - weights * change)
            weights = np.maximum(exact, 1e-3 * weights)
        return self.design.gram(self.mass * weights) + np.diag(self.penalties)

    def inverse_hessian(self, point: Point) -> Callable[[Array], Array]:
        hessian, self.stand_in = self.stand_in, None
        return inverse_of(self.information(point.x, observed=True) if hessian is None else hessian)


@dataclass
class Fit:
    """`x` has a value for every column, which is 0 unless it is among `kept`.

    `likelihood` is on those columns and on the rows that are not separated, and `own` is its best.
    Along `direction`, the separated rows go to their limit.
    """

    likelihood: Likelihood
    own: Array
    kept: Array
    x: Array
    collinear: Array
    direction: Array
    iterations: int
    has_converged: bool


def maximise(whole: Likelihood, tol: float, max_iter: int) -> Fit:
    width, rows = whole.design.width, np.arange(whole.design.rows)
    likelihood, separations, collinear = whole, list[tuple[Array, Array]](), None
    while True:
        kept = np.arange(width) if whole.ridge else _independent(likelihood)
        collinear = np.setdiff1d(np.arange(width), kept) if collinear is None else collinear
        own = replace(likelihood, design=likelihood.design.select(kept))
        iterate, iterations, has_converged = _descend(own, tol, max_iter)
        x = np.zeros(width)
        x[kept] = iterate.point.x
        found = _separation(own, iterate)
        if found is None:
            break
        direction = np.zeros(width)
        direction[kept] = found.direction
        separations.append((rows[found.rows], direction))
        rows = rows[~found.rows]
        likelihood = whole.take(rows)
        if len(rows) == 0:
            own, x = replace(likelihood, design=likelihood.design.select(kept)), np.zeros(width)
            break
    best, limit = x[kept], np.zeros(width)
    for separated, direction in reversed(separations):
        part = whole.take(separated)
        eta = part.design.dot(x) + (0 if part.offset is None else part.offset)
        x = x + direction * max(
            float(np.max((40 - _signs(part) * eta) / np.abs(part.design.dot(direction)))), 0
        )
        limit = np.where(direction != 0, direction, limit)
    return Fit(own, best, kept, x, collinear, limit, iterations, has_converged or len(rows) == 0)


def _pilot(likelihood: Likelihood) -> Likelihood | None:
    stride = likelihood.design.rows // _PILOT_ROWS
    if stride < 4 or 100 * likelihood.design.width > _PILOT_ROWS:
        return None
    pilot = likelihood.take(np.arange(0, likelihood.design.rows, stride))
    return replace(pilot, mass=pilot.mass * (likelihood.mass.sum() / pilot.mass.sum()))


def _independent(likelihood: Likelihood) -> Array:
    """The columns that the intercept and earlier columns do not determine."""
    width = likelihood.design.width
    order = np.roll(np.arange(width), 1)
    for part in filter(None, (_pilot(likelihood), likelihood)):
        gram = part.design.gram(np.ones(part.design.rows))
        try:
            pivots = np.diag(np.linalg.cholesky(gram[np.ix_(order, order)])) ** 2
        except np.linalg.LinAlgError:
            continue
        if (pivots > _COLLINEAR * np.diag(gram)[order]).all():
            return np.arange(width)
    return np.sort(order[residual_variances(gram, order.tolist(), _COLLINEAR) > 0])


def _start(likelihood: Likelihood) -> Array:
    """Only an intercept, at the mean of y, moved until every row is inside the link's domain."""
    x, offset = np.zeros(likelihood.design.width), likelihood.offset
    mean = float(np.average(likelihood.y, weights=likelihood.mass))
    if likelihood.family != "gaussian" or likelihood.link == "log":
        mean = min(
            mean if mean > 0 else 1e-3, 1 - 1e-6 if likelihood.family == "binomial" else math.inf
        )
    x[-1] = LINKS[likelihood.link].predictor(mean)
    if offset is not None:
        needs_positive = (
            likelihood.link in ("identity", "inverse") and likelihood.family != "gaussian"
        )
        x[-1] -= offset.min() if needs_positive else offset.mean()
    if likelihood.at(x).value == math.inf:
        raise InputError("The likelihood overflows at the start. Is offset on the link's scale?")
    return x


def _descend(likelihood: Likelihood, tol: float, max_iter: int) -> tuple[Iterate, int, bool]:
    start, pilot = None, _pilot(likelihood)
    if pilot is not None:
        rough, _, is_good = _descend(pilot, 1e-3, 12)
        if (
            is_good
            and np.abs(pilot.design.dot(rough.step)).max() < 0.1
            and likelihood.at(rough.point.x).value < math.inf
        ):
            start, likelihood.stand_in = (
                rough.point.x,
                pilot.information(rough.point.x, observed=True),
            )
    # The decrement is compared with a typical row's, so the units of y do not matter.
    total, previous = float(likelihood.mass.sum()), math.inf
    unit = math.sqrt(total)
    if likelihood.family in ("gaussian", "poisson"):
        size = float(
            likelihood.y.std() if likelihood.family == "gaussian" else np.sqrt(likelihood.y.mean())
        )
        unit *= size or 1.0
    steps = newton(
        likelihood, _start(likelihood) if start is None else start, 0.2 * (pilot is not None)
    )
    for count, iterate in enumerate(islice(steps, max_iter), 1):
        # A small problem goes on while it gains digits, which cost it almost nothing.
        is_polished = pilot is not None or tol > 1e-4 or iterate.decrement >= previous / 4
        if iterate.decrement <= tol * unit and is_polished:
            return iterate, count, True
        previous = iterate.decrement
    return iterate, count, iterate.decrement <= max(tol, 1e-7) * unit


def _signs(likelihood: Likelihood) -> Array:
    """The way that η must go for a row to be fitted perfectly, or 0 if it cannot be."""
    signs: Array = ((likelihood.y == 1) & (likelihood.family == "binomial")) - 1.0 * (
        likelihood.y == 0
    )
    return signs


def _separation(likelihood: Likelihood, iterate: Iterate) -> Separation | None:
    """At a maximum, the next step moves nothing. Only if it does is there anything to check."""
    if likelihood.response.has_dispersion or likelihood.link == "identity" or likelihood.ridge:
        return None
    is_near_limit = np.abs(likelihood.residuals(iterate.point.x)) < 1e-4
    if not is_near_limit.any():
        return None
    design, signs = likelihood.design, _signs(likelihood)
    is_candidate = is_near_limit & (signs != 0)
    scale = np.sqrt(design.squared.transposed_dot(np.ones(design.rows)) / design.rows) + 1e-150
    candidates = (
        design.take(np.flatnonzero(is_candidate))
        .to_sparse()
        .multiply(signs[is_candidate, None])
        .tocsr()
    )
    found = find_separation(candidates, design.gram(~is_candidate * 1.0), scale, iterate.point.x)
    if found is not None:
        is_candidate[is_candidate] = found.rows
    return found and Separation(is_candidate, found.direction)
