"""Maximum likelihood for a GLM, with collinear columns and separated rows set aside."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from infotheory.internal import Array
from maxent.designs.conditioning import find_basis
from maxent.glm.descent import descend, null_start, start_mean
from maxent.glm.likelihood import Likelihood
from maxent.glm.links import LINKS
from maxent.glm.local_optima import best_local_optimum
from maxent.glm.separated_rows import Separated, find_separated
from maxent.solvers.linear import inverse_of
from maxent.solvers.minimize import Reason, Result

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
    mean = np.array(start_mean(likelihood))
    slope = link.mean(link.predictor(mean))[1]
    curvature = slope / likelihood.response.variance(mean, 1 - mean)[0] * slope
    return float(likelihood.strength / (curvature * facts.mass / facts.rows))


def _solve(likelihood: Likelihood, tol: float, max_iter: int) -> Result:
    model = likelihood.family, likelihood.link
    if model == ("gaussian", "log"):
        return best_local_optimum(likelihood, tol, max_iter)
    if model == ("poisson", "identity") and likelihood.parts.max(lambda rows: rows.y.min() == 0):
        inside = descend(likelihood, tol, min(max_iter, _INTERIOR_STEPS))
        return inside if inside.has_converged else _approach_zero_means(likelihood, tol, max_iter)
    return descend(likelihood, tol, max_iter)


def _approach_zero_means(likelihood: Likelihood, tol: float, max_iter: int) -> Result:
    """The best mean of a row with y = 0 may be 0. A vanishing count there is a barrier method."""

    def nudged(count: float) -> Likelihood:
        return likelihood.map(lambda rows: replace(rows, y=rows.y + (rows.y == 0) * count))

    start, history = null_start(likelihood), list[float]()
    good_enough = None
    for share in 10.0 ** -np.arange(1, _BARRIER_STAGES + 1):
        result = descend(nudged(share * start_mean(likelihood)), _BARRIER_TOL, max_iter, start)
        start, history = result.iterate.point.x, history + result.history
        # The count bounds what each row has left to gain. Rounding may defeat the last stages.
        if result.has_converged and share <= tol:
            good_enough = result
    return replace(good_enough or result, history=history)
