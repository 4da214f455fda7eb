"""Maximum likelihood for a GLM, with collinear columns and separated rows set aside."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from infotheory.columns.column import Array
from infotheory.errors import InputError
from infotheory.partitions.parts import OnePart
from maxent.designs.conditioning import find_basis
from maxent.families.links import LINKS
from maxent.glm.likelihood import Likelihood
from maxent.glm.optimality import allowed_decrement, is_optimal
from maxent.glm.separation import Separated, find_separated
from maxent.solvers.linear import inverse_of
from maxent.solvers.minimize import Reason, Result, minimize
from maxent.solvers.newton import newton

_PILOT_ROWS = 1 << 15
# A pilot's fit is only a start: this accurate, in this many steps, and its last moves no η further.
_PILOT_TOL, _PILOT_STEPS, _PILOT_MOVE = 1e-3, 12, 0.1
# A Hessian is kept while each step cuts the decrement to this share.
_REUSE_BELOW = 0.2
# For that gamma start, y counts as at least this share of its mean.
_LEAST_Y = 0.05
# A maximum inside the identity link's domain is found well within this many steps.
_INTERIOR_STEPS = 20
# A row with y = 0 gets a count of 10^-1, ..., 10^-12 times the mean, and each fit is this accurate.
_BARRIER_STAGES, _BARRIER_TOL = 12, 1e-6


@dataclass
class Fit:
    """`x` has a value for every column, which is 0 unless the likelihood's basis keeps it.

    `likelihood` is in that basis and on the rows that are not separated, and `best` is its maximum,
    where the inverse of the information is `covariance`.
    Along `direction`, the separated rows go to their limit.
    """

    likelihood: Likelihood
    best: Array
    covariance: Array
    x: Array
    collinear: Array
    direction: Array
    iterations: int
    reason: Reason


def maximise(whole: Likelihood, origins: Array, tol: float, max_iter: int) -> Fit:
    """`origins` were taken off the columns."""
    left, collinear = whole, None
    separations: list[tuple[Likelihood, Separated]] = []
    while left.facts.rows:
        basis = find_basis(left.parts.map(lambda rows: rows.design), origins, _relative_ridge(left))
        if collinear is None:
            collinear = np.setdiff1d(np.arange(whole.width), basis.kept)
        likelihood = left.in_basis(basis)
        result = _solve(likelihood, tol, max_iter)
        if not separations:
            diverging, first_reason = basis.expand(result.iterate.point.x), result.reason
        if (found := find_separated(likelihood, result.iterate)) is None:
            break
        if (others := left.map(found.others)).facts.rows == left.facts.rows:
            break
        separations.append((left, found))
        left = others
    assert collinear is not None
    point, reason, limit = result.iterate.point, result.reason, np.zeros(whole.width)
    if left.facts.rows:
        covariance = inverse_of(likelihood.information(point.x), ridge=0)(np.eye(likelihood.width))
        # With the canonical link the information is the Hessian, and gives one more step free.
        is_exact = result.has_converged and likelihood.link == likelihood.response.canonical
        x = basis.expand(point.x - covariance @ point.gradient if is_exact else point.x)
    else:
        likelihood, reason, x = left.in_basis(basis), Reason.CONVERGED, np.zeros(whole.width)
        covariance = np.full((likelihood.width,) * 2, np.nan)
    for rows, separated in reversed(separations):
        x = separated.to_limit(rows, x)
        limit = np.where(separated.direction != 0, separated.direction, limit)
    # Where rows are separated only to rounding, going to their limit can disturb the others.
    if separations and whole.at(x).value > (before := whole.at(diverging)).value + before.rounding:
        x, reason = diverging, first_reason
    return Fit(likelihood, point.x, covariance, x, collinear, limit, len(result.history), reason)


def _relative_ridge(likelihood: Likelihood) -> float:
    """The penalty as a multiple of a typical row's curvature."""
    if not likelihood.strength:
        return 0.0
    link, facts = LINKS[likelihood.link], likelihood.facts
    mean = np.array(_start_mean(likelihood))
    slope = link.mean(link.predictor(mean))[1]
    curvature = slope / likelihood.response.variance(mean, 1 - mean)[0] * slope
    return float(likelihood.strength / (curvature * facts.mass / facts.rows))


def _pilot(likelihood: Likelihood) -> Likelihood | None:
    """Some of the rows, with the mass of all. Of partitions, they would cost as much to read."""
    stride = likelihood.facts.rows // _PILOT_ROWS
    if (
        stride < 4
        or 100 * likelihood.width > _PILOT_ROWS
        or not isinstance(likelihood.parts, OnePart)
    ):
        return None
    pilot = likelihood.map(lambda rows: rows.take(slice(None, None, stride)))
    return pilot.map(
        lambda rows: replace(rows, mass=rows.mass * (likelihood.facts.mass / rows.mass.sum()))
    )


def _start_mean(likelihood: Likelihood) -> float:
    """The mean of y, moved inside the range of the link."""
    mean = likelihood.facts.weighted_y / likelihood.facts.mass
    if (likelihood.family, likelihood.link) == ("gaussian", "identity"):
        return mean
    return min(
        mean if mean > 0 else 1e-3, 1 - 1e-6 if likelihood.family == "binomial" else math.inf
    )


def _start(likelihood: Likelihood) -> Array:
    """Only an intercept, at the mean of y, moved until every row is inside the link's domain."""
    x, facts = np.zeros(likelihood.width), likelihood.facts
    x[-1] = LINKS[likelihood.link].predictor(_start_mean(likelihood))
    if likelihood.has_edge:
        x[-1] += likelihood.parts.max(lambda rows: 0 if rows.offset is None else -rows.offset.min())
    else:
        x[-1] -= facts.offset / facts.rows
    if likelihood.at(x).value == math.inf:
        raise InputError("The likelihood overflows at the start. Is offset on the link's scale?")
    return x


def _solve(likelihood: Likelihood, tol: float, max_iter: int) -> Result:
    model = likelihood.family, likelihood.link
    if model == ("gaussian", "log"):
        return _from_two_starts(likelihood, tol, max_iter)
    if model == ("poisson", "identity") and likelihood.parts.max(lambda rows: rows.y.min() == 0):
        inside = _descend(likelihood, tol, min(max_iter, _INTERIOR_STEPS))
        return inside if inside.has_converged else _approach_zero_means(likelihood, tol, max_iter)
    return _descend(likelihood, tol, max_iter)


def _from_two_starts(likelihood: Likelihood, tol: float, max_iter: int) -> Result:
    """Least squares on exp(η) can have several minima, where it chases a few large y.

    A gamma fit counts relative errors, has one minimum, and so makes a different start.
    """
    mean = _start_mean(likelihood)
    positive = likelihood.map(lambda rows: replace(rows, y=np.maximum(rows.y, _LEAST_Y * mean)))
    gamma = replace(positive, family="gamma", strength=likelihood.strength / mean**2)
    start = _descend(gamma, _PILOT_TOL, max_iter).iterate.point.x
    results = [_descend(likelihood, tol, max_iter)]
    if likelihood.at(start).value < math.inf:
        results.append(_descend(likelihood, tol, max_iter, start))
    least = min(result.history[-1] for result in results)
    # Of two that end at one minimum, the first that converged.
    return min(results, key=lambda r: (r.history[-1] > least * (1 + tol), not r.has_converged))


def _approach_zero_means(likelihood: Likelihood, tol: float, max_iter: int) -> Result:
    """The best mean of a row with y = 0 may be 0. A vanishing count there is a barrier method."""

    def nudged(count: float) -> Likelihood:
        return likelihood.map(lambda rows: replace(rows, y=rows.y + (rows.y == 0) * count))

    start, history = _start(likelihood), list[float]()
    good_enough = None
    for share in 10.0 ** -np.arange(1, _BARRIER_STAGES + 1):
        result = _descend(nudged(share * _start_mean(likelihood)), _BARRIER_TOL, max_iter, start)
        start, history = result.iterate.point.x, history + result.history
        # The count bounds what each row has left to gain. Rounding may defeat the last stages.
        if result.has_converged and share <= tol:
            good_enough = result
    return replace(good_enough or result, history=history)


def _descend(
    likelihood: Likelihood, tol: float, max_iter: int, start: Array | None = None
) -> Result:
    pilot = _pilot(likelihood) if start is None else None
    if pilot is not None:
        start = _start_from(pilot, likelihood)
        if likelihood.link == likelihood.response.canonical:
            tol *= 100  # The free step at the end gains more than that.
    # A small problem takes exact steps, and goes on while it gains digits that cost almost nothing.
    is_exact = pilot is None and tol < _PILOT_TOL
    start = _start(likelihood) if start is None else start
    return minimize(
        newton(likelihood, start, 0.0 if is_exact else _REUSE_BELOW),
        partial(is_optimal, likelihood, allowed_decrement(likelihood, tol)),
        max_iter,
        polishes=is_exact and isinstance(likelihood.parts, OnePart),
    )


def _start_from(pilot: Likelihood, likelihood: Likelihood) -> Array | None:
    """The pilot's fit, if it is a good one. Its Hessian then serves for the first steps."""
    rough = _descend(pilot, _PILOT_TOL, _PILOT_STEPS)
    x, step = rough.iterate.point.x, rough.iterate.step
    is_settled = pilot.parts.max(lambda rows: np.abs(rows.design.dot(step)).max()) < _PILOT_MOVE
    if not (rough.has_converged and is_settled):
        return None
    if likelihood.at(x).value == math.inf:  # Some other row is outside the domain, or overflows.
        return None
    likelihood.stand_in = pilot.information(x, observed=True)
    return x
