"""Maximum likelihood for a GLM, with collinear columns and separated rows set aside."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from infotheory.internal import Array
from maxent.designs.conditioning import find_basis
from maxent.glm.descent import descend, null_start
from maxent.glm.likelihood import Likelihood
from maxent.glm.local_optima import best_local_optimum
from maxent.glm.separated_rows import SeparatedRows, find_separated
from maxent.solvers.linear import inverse_of
from maxent.solvers.minimize import Reason, Result

# A maximum inside the link's domain is found well within this many steps.
_INTERIOR_STEPS = 20
# A row with y = 0 gets a count of 10^-1, ..., 10^-12 times the mean, and each fit is this accurate.
_BARRIER_STAGES = 12
_BARRIER_TOL = 1e-6


@dataclass
class Maximum:
    """`coefficients` has a value for every column, which is 0 for one that is `collinear`.

    `likelihood` is in the solver's basis and on the rows that are not separated. It is greatest at
    `x`, where the inverse of the information is `covariance`.
    Along `direction`, the separated rows go to their limit.
    """

    likelihood: Likelihood
    x: Array
    covariance: Array
    coefficients: Array
    collinear: Array
    direction: Array
    iterations: int
    reason: Reason


def maximise(whole: Likelihood, origins: Array, tol: float, max_iter: int) -> Maximum:
    """Fit, set aside any rows that prove separated, and fit the others again.

    `origins` were taken off the columns.
    """
    likelihood, result = _solve_in_basis(whole, origins, tol, max_iter)
    collinear = np.setdiff1d(np.arange(whole.width), likelihood.basis.kept)
    first_coefficients = likelihood.basis.expand(result.iterate.point.x)
    first_reason = result.reason

    remaining = whole
    separations: list[tuple[Likelihood, SeparatedRows]] = []
    while (separated := find_separated(likelihood, result.iterate)) is not None:
        others = remaining.map(separated.others)
        if others.totals.rows == remaining.totals.rows:
            break
        separations.append((remaining, separated))
        remaining = others
        if not remaining.totals.rows:
            break
        likelihood, result = _solve_in_basis(remaining, origins, tol, max_iter)

    if remaining.totals.rows:
        coefficients, covariance = _coefficients_and_covariance(likelihood, result)
        reason = result.reason
    else:
        likelihood = remaining.in_basis(likelihood.basis)
        coefficients = np.zeros(whole.width)
        covariance = np.full((likelihood.width, likelihood.width), np.nan)
        reason = Reason.CONVERGED

    direction = np.zeros(whole.width)
    for rows, separated in reversed(separations):
        coefficients = separated.to_limit(rows, coefficients)
        direction = np.where(separated.direction != 0, separated.direction, direction)
    # Where rows are separated only to rounding, going to their limit can disturb the others.
    if separations and _is_worse(whole, coefficients, than=first_coefficients):
        coefficients = first_coefficients
        reason = first_reason
    return Maximum(
        likelihood=likelihood,
        x=result.iterate.point.x,
        covariance=covariance,
        coefficients=coefficients,
        collinear=collinear,
        direction=direction,
        iterations=len(result.history),
        reason=reason,
    )


def _solve_in_basis(
    likelihood: Likelihood, origins: Array, tol: float, max_iter: int
) -> tuple[Likelihood, Result]:
    """The likelihood in columns that lose no digits, and its solution there."""
    designs = likelihood.parts.map(lambda rows: rows.design)
    conditioned = likelihood.in_basis(find_basis(designs, origins, _relative_ridge(likelihood)))
    return conditioned, _solve(conditioned, tol, max_iter)


def _coefficients_and_covariance(likelihood: Likelihood, result: Result) -> tuple[Array, Array]:
    point = result.iterate.point
    covariance = inverse_of(likelihood.information(point.x), ridge=0)(np.eye(likelihood.width))
    x = point.x
    # With the canonical link the information is the Hessian, and gives one more step free.
    if result.has_converged and likelihood.response.is_canonical:
        x = x - covariance @ point.gradient
    return likelihood.basis.expand(x), covariance


def _is_worse(likelihood: Likelihood, x: Array, than: Array) -> bool:
    value = likelihood.at(x).value
    other = likelihood.at(than)
    return value > other.value + other.rounding


def _relative_ridge(likelihood: Likelihood) -> float:
    """The penalty as a multiple of a typical row's curvature."""
    if not likelihood.l2:
        return 0.0
    response = likelihood.response
    slope = response.link.mean(np.array(response.link.predictor(likelihood.start_mean)))[1]
    mean = np.array(likelihood.start_mean)
    curvature = slope / response.variance(mean, 1 - mean)[0] * slope
    return float(likelihood.l2 / (curvature * likelihood.totals.mass / likelihood.totals.rows))


def _solve(likelihood: Likelihood, tol: float, max_iter: int) -> Result:
    response = likelihood.response
    if response.needs_search:
        return best_local_optimum(likelihood, tol, max_iter)
    if response.can_end_on_edge and likelihood.parts.max(lambda rows: rows.y.min() == 0):
        inside = descend(likelihood, tol, min(max_iter, _INTERIOR_STEPS))
        return inside if inside.has_converged else _approach_zero_means(likelihood, tol, max_iter)
    return descend(likelihood, tol, max_iter)


def _approach_zero_means(likelihood: Likelihood, tol: float, max_iter: int) -> Result:
    """The best mean of a row with y = 0 may be 0. A vanishing count there is a barrier method."""

    def with_zeros_as(count: float) -> Likelihood:
        return likelihood.map(lambda rows: replace(rows, y=np.where(rows.y == 0, count, rows.y)))

    start = null_start(likelihood)
    history: list[float] = []
    good_enough = None
    for share in 10.0 ** -np.arange(1, _BARRIER_STAGES + 1):
        stage = descend(with_zeros_as(share * likelihood.start_mean), _BARRIER_TOL, max_iter, start)
        start = stage.iterate.point.x
        history += stage.history
        # The count bounds what each row has left to gain. Rounding may defeat the last stages.
        if stage.has_converged and share <= tol:
            good_enough = stage
    return replace(good_enough or stage, history=history)
