"""Maximum likelihood for a GLM, with collinear columns and separated rows set aside."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from infotheory.columns.column import Array
from infotheory.errors import InputError
from infotheory.estimators.gaussian import residual_variances
from maxent.families.links import LINKS
from maxent.glm.likelihood import Fitted, Likelihood
from maxent.solvers.linear import inverse_of
from maxent.solvers.newton import Iterate, newton
from maxent.solvers.separation import Separation, find_separation

_PILOT_ROWS = 1 << 15
_COLLINEAR = 1e-11


@dataclass
class Fit:
    """`x` has a value for every column, which is 0 unless it is among `kept`.

    `likelihood` is on those columns and on the rows that are not separated, and `own` is its best,
    where the inverse of the information is `covariance`.
    Along `direction`, the separated rows go to their limit.
    """

    likelihood: Likelihood
    own: Array
    covariance: Array
    kept: Array
    x: Array
    collinear: Array
    direction: Array
    iterations: int
    has_converged: bool


def maximise(whole: Likelihood, tol: float, max_iter: int) -> Fit:
    width, is_left = whole.design.width, np.ones(whole.design.rows, dtype=bool)
    likelihood, separations, collinear = whole, list[tuple[Array, Array]](), None
    while True:
        kept = np.arange(width) if whole.ridge else _independent(likelihood)
        collinear = np.setdiff1d(np.arange(width), kept) if collinear is None else collinear
        own = replace(likelihood, design=likelihood.design.select(kept))
        iterate, iterations, has_converged = _descend(own, tol, max_iter)
        if not has_converged and (own.family, own.link) == ("poisson", "identity"):
            iterate, iterations, has_converged = _approach_zero_means(own, tol, max_iter)
        x = np.zeros(width)
        x[kept] = iterate.point.x
        found = _separation(own, iterate)
        if found is None:
            break
        direction = np.zeros(width)
        direction[kept] = found.direction
        separations.append((np.flatnonzero(is_left)[found.rows], direction))
        is_left[separations[-1][0]] = False
        likelihood = whole.take(np.flatnonzero(is_left))
        if not is_left.any():
            own, x = replace(likelihood, design=likelihood.design.select(kept)), np.zeros(width)
            break
    best, limit = iterate.point.x, np.zeros(width)
    covariance = np.full((len(kept), len(kept)), np.nan)
    if is_left.any():
        covariance = inverse_of(own.information(best), ridge=0)(np.eye(len(kept)))
        if has_converged and own.link == own.response.canonical:
            x[kept] -= covariance @ iterate.point.gradient
    for separated, direction in reversed(separations):
        part = whole.take(separated)
        eta = part.predictor(x)
        x = x + direction * max(
            float(np.max((40 - _signs(part) * eta) / np.abs(part.design.dot(direction)))), 0
        )
        limit = np.where(direction != 0, direction, limit)
    return Fit(
        own,
        best,
        covariance,
        kept,
        x,
        collinear,
        limit,
        iterations,
        has_converged or not is_left.any(),
    )


def _pilot(likelihood: Likelihood) -> Likelihood | None:
    stride = likelihood.design.rows // _PILOT_ROWS
    if stride < 4 or 100 * likelihood.design.width > _PILOT_ROWS:
        return None
    pilot = likelihood.take(slice(None, None, stride))
    return replace(pilot, mass=pilot.mass * (likelihood.mass.sum() / pilot.mass.sum()))


def _independent(likelihood: Likelihood) -> Array:
    """The columns that the intercept and earlier columns do not determine."""
    width = likelihood.design.width
    order = np.roll(np.arange(width), 1)
    for part in filter(None, (_pilot(likelihood), likelihood)):
        gram = part.design.gram(np.broadcast_to(1.0, part.design.rows))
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
    mean = float(np.einsum("i,i", likelihood.y, likelihood.mass) / likelihood.mass.sum())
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


def _is_inside(likelihood: Likelihood, x: Array) -> bool:
    return likelihood.link not in ("identity", "inverse") or likelihood.at(x).value < math.inf


def _approach_zero_means(
    likelihood: Likelihood, tol: float, max_iter: int
) -> tuple[Iterate, int, bool]:
    """The best mean of a row with y = 0 may be 0. A vanishing count there is a barrier method."""
    start, iterations = _start(likelihood), 0
    for power in range(1, 11):
        nudged = replace(
            likelihood, y=likelihood.y + (likelihood.y == 0) * 10.0**-power * likelihood.y.mean()
        )
        iterate, count, has_converged = _descend(nudged, max(tol, 1e-6), max_iter, start)
        start, iterations = iterate.point.x, iterations + count
    return iterate, iterations, has_converged


def _descend(
    likelihood: Likelihood, tol: float, max_iter: int, start: Array | None = None
) -> tuple[Iterate, int, bool]:
    pilot = _pilot(likelihood) if start is None else None
    if pilot is not None:
        rough, _, is_good = _descend(pilot, 1e-3, 12)
        if (
            is_good
            and np.abs(pilot.design.dot(rough.step)).max() < 0.1
            and _is_inside(likelihood, rough.point.x)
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
        unit *= size + 1e-7 * abs(float(likelihood.y[0])) or 1.0  # y's own rounding is a floor.
    if pilot is not None and likelihood.link == likelihood.response.canonical:
        tol *= 100  # The information is then the Hessian, and gives one more exact step for free.
    steps = newton(
        likelihood,
        _start(likelihood) if start is None else start,
        0.2 * (pilot is not None or tol > 1e-4),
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
    x, design = iterate.point.x, likelihood.design

    def near_limit(part: Fitted) -> Array:
        is_near: Array = (np.abs(part.residuals) < 1e-4) & (_signs(part.rows) != 0)
        return is_near

    is_candidate = np.concatenate(likelihood.each(near_limit, x))
    near = likelihood.take(np.flatnonzero(is_candidate))
    # A residual this small is lost in the Hessian's rounding, so its step says nothing.
    is_telling = np.abs(Fitted(near, near.predictor(x)).residuals).min(initial=1) > 1e-9
    if is_telling and np.abs(near.design.dot(iterate.step)).max(initial=0) < 1e-4:
        return None
    candidates = near.design.to_sparse().multiply(_signs(near)[:, None]).tocsr()
    fixed = design.gram(~is_candidate * 1.0)
    scale = np.sqrt((np.diag(fixed) + candidates.power(2).sum(axis=0)) / design.rows) + 1e-150
    found = find_separation(candidates, fixed, scale, x)
    if found is not None:
        is_candidate[is_candidate] = found.rows
    return found and Separation(is_candidate, found.direction)
