"""Maximum likelihood for a GLM, with collinear columns and separated rows set aside."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from infotheory.columns.column import Array
from infotheory.errors import InputError
from infotheory.estimators.gaussian import residual_variances
from infotheory.partitions.parts import OnePart
from maxent.families.links import LINKS
from maxent.glm.likelihood import Likelihood
from maxent.glm.separation import Separated, find_separated
from maxent.solvers.linear import inverse_of
from maxent.solvers.newton import Iterate, newton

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


class _Descent(NamedTuple):
    iterate: Iterate
    iterations: int
    has_converged: bool


def maximise(whole: Likelihood, tol: float, max_iter: int) -> Fit:
    every, left, collinear = np.arange(whole.width), whole, None
    separations: list[tuple[Likelihood, Separated]] = []
    while left.facts.rows:
        kept = every if whole.ridge else _independent(left)
        collinear = np.setdiff1d(every, kept) if collinear is None else collinear
        own = left.select(kept)
        iterate, iterations, has_converged = _descend(own, tol, max_iter)
        if not has_converged and (own.family, own.link) == ("poisson", "identity"):
            iterate, iterations, has_converged = _approach_zero_means(own, tol, max_iter)
        if (found := find_separated(own, iterate, kept, whole.width)) is None:
            break
        separations.append((left, found))
        left = left.map(found.others)
    assert collinear is not None
    best, x, limit = iterate.point.x, np.zeros(whole.width), np.zeros(whole.width)
    if left.facts.rows:
        covariance, x[kept] = inverse_of(own.information(best), ridge=0)(np.eye(len(kept))), best
        if has_converged and own.link == own.response.canonical:
            x[kept] -= covariance @ iterate.point.gradient
    else:
        own, covariance, has_converged = left.select(kept), np.full((len(kept),) * 2, np.nan), True
    for rows, separated in reversed(separations):
        x = separated.to_limit(rows, x)
        limit = np.where(separated.direction != 0, separated.direction, limit)
    return Fit(own, best, covariance, kept, x, collinear, limit, iterations, has_converged)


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


def _independent(likelihood: Likelihood) -> Array:
    """The columns that the intercept and earlier columns do not determine."""
    order = np.roll(np.arange(likelihood.width), 1)
    for some in filter(None, (_pilot(likelihood), likelihood)):
        gram = some.parts.sum(lambda rows: rows.design.gram(np.broadcast_to(1.0, len(rows.y))))
        try:
            pivots = np.diag(np.linalg.cholesky(gram[np.ix_(order, order)])) ** 2
        except np.linalg.LinAlgError:
            continue
        if (pivots > _COLLINEAR * np.diag(gram)[order]).all():
            return np.arange(likelihood.width)
    return np.sort(order[residual_variances(gram, order.tolist(), _COLLINEAR) > 0])


def _start(likelihood: Likelihood) -> Array:
    """Only an intercept, at the mean of y, moved until every row is inside the link's domain."""
    family, link, facts = likelihood.family, likelihood.link, likelihood.facts
    x, mean = np.zeros(likelihood.width), facts.weighted_y / facts.mass
    if family != "gaussian" or link == "log":
        mean = min(mean if mean > 0 else 1e-3, 1 - 1e-6 if family == "binomial" else math.inf)
    x[-1] = LINKS[link].predictor(mean)
    if link in ("identity", "inverse") and family != "gaussian":
        x[-1] += likelihood.parts.max(lambda rows: 0 if rows.offset is None else -rows.offset.min())
    else:
        x[-1] -= facts.offset / facts.rows
    if likelihood.at(x).value == math.inf:
        raise InputError("The likelihood overflows at the start. Is offset on the link's scale?")
    return x


def _approach_zero_means(likelihood: Likelihood, tol: float, max_iter: int) -> _Descent:
    """The best mean of a row with y = 0 may be 0. A vanishing count there is a barrier method."""

    def nudged(count: float) -> Likelihood:
        return likelihood.map(lambda rows: replace(rows, y=rows.y + (rows.y == 0) * count))

    start, iterations, mean = _start(likelihood), 0, likelihood.facts.y / likelihood.facts.rows
    for power in range(1, 11):
        descent = _descend(nudged(10.0**-power * mean), max(tol, 1e-6), max_iter, start)
        start, iterations = descent.iterate.point.x, iterations + descent.iterations
    return descent._replace(iterations=iterations)


def _descend(
    likelihood: Likelihood, tol: float, max_iter: int, start: Array | None = None
) -> _Descent:
    pilot = _pilot(likelihood) if start is None else None
    if pilot is not None:
        start = _start_from(pilot, likelihood)
        if likelihood.link == likelihood.response.canonical:
            tol *= 100  # The information is then the Hessian, and gives one more exact step free.
    # A small problem goes on while it gains digits, which cost it almost nothing.
    polishes = pilot is None and tol <= 1e-4
    first = _start(likelihood) if start is None else start
    steps, unit, previous = (
        newton(likelihood, first, 0.2 * (not polishes)),
        _unit(likelihood),
        math.inf,
    )
    for count, iterate in enumerate(islice(steps, max_iter), 1):
        is_gaining = (
            polishes and isinstance(likelihood.parts, OnePart) and iterate.decrement < previous / 4
        )
        if iterate.decrement <= tol * unit and not is_gaining:
            return _Descent(iterate, count, True)
        previous = iterate.decrement
    return _Descent(iterate, count, iterate.decrement <= max(tol, 1e-7) * unit)


def _start_from(pilot: Likelihood, likelihood: Likelihood) -> Array | None:
    """The pilot's fit, if it is a good one. Its Hessian then serves for the first steps."""
    rough, _, has_converged = _descend(pilot, 1e-3, 12)
    x, has_edge = rough.point.x, likelihood.link in ("identity", "inverse")
    is_settled = pilot.parts.max(lambda rows: np.abs(rows.design.dot(rough.step)).max()) < 0.1
    if not (has_converged and is_settled) or (has_edge and likelihood.at(x).value == math.inf):
        return None
    likelihood.stand_in = pilot.information(x, observed=True)
    return x


def _unit(likelihood: Likelihood) -> float:
    """The decrement is compared with a typical row's, so the units of y do not matter."""
    facts, size = likelihood.facts, 1.0
    mean = facts.y / facts.rows
    if likelihood.family == "gaussian":
        size = math.sqrt(
            likelihood.parts.sum(lambda rows: np.square(rows.y - mean).sum()) / facts.rows
        )
    elif likelihood.family == "poisson":
        size = math.sqrt(mean)
    floor = 1e-7 * abs(mean) * (likelihood.family in ("gaussian", "poisson"))  # y's own rounding.
    return math.sqrt(facts.mass) * (size + floor or 1.0)
