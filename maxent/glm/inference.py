"""Deviance, AIC, dispersion and standard errors of a fitted GLM, as R computes them."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from infotheory.internal import Array, is_whole
from maxent.glm.likelihood import FittedRows, Likelihood
from maxent.glm.maximum_likelihood import Maximum
from maxent.glm.responses import FitTotals

# A sum under this share of its terms' sizes is taken for 0.
_CANCELLED = 1e-7


class Inference(NamedTuple):
    """`estimates` and `std_errors` are of the caller's columns, and last the intercept's.

    An estimate is NaN if its column was left out, and infinite if it has no finite best value.
    """

    df_resid: float
    deviance: float
    dispersion: float
    aic: float
    estimates: Array
    std_errors: Array


def infer(whole: Likelihood, maximum: Maximum, origins: Array, robust: bool) -> Inference:
    """`whole` has every row, separated or not. `origins` were taken off its columns."""
    response = whole.response
    likelihood = maximum.likelihood
    x = maximum.x
    are_repeats, are_trials = _kind_of_weights(whole)
    observations = whole.totals.mass if are_repeats else float(whole.totals.rows)
    rank = whole.width - len(maximum.collinear)
    df_resid = observations - rank

    # Separated rows are fitted perfectly, so they add nothing to these sums.
    has_rows = likelihood.totals.rows > 0
    deviance = pearson = log_likelihood = 0.0
    if has_rows:
        deviance, pearson = map(float, likelihood.sum_at(x, _deviance_and_pearson))
        deviance = max(deviance, 0.0)
        totals = FitTotals(
            sum_rows=lambda terms_of: _sum_rows(likelihood, x, terms_of),
            deviance=deviance,
            mass=likelihood.totals.mass,
            observations=observations,
            are_repeats=are_repeats,
            are_trials=are_trials,
        )
        has_no_noise = response.has_dispersion and deviance == 0
        log_likelihood = math.inf if has_no_noise else response.log_likelihood(totals)
    dispersion = pearson / df_resid if df_resid > 0 else math.nan
    parameters = rank + 1 if response.has_dispersion else rank

    covariance = maximum.covariance
    if robust and has_rows:
        power = 1 if are_repeats else 2
        meat = likelihood.sum_at(
            x, lambda rows: rows.design.gram(rows.scores**2 * rows.mass**power)
        )
        covariance = covariance @ meat @ covariance
    elif response.has_dispersion:
        covariance = covariance * dispersion
    estimates, std_errors = _estimates_and_errors(maximum, covariance, origins)
    aic = 2 * parameters - 2 * log_likelihood
    return Inference(df_resid, deviance, dispersion, aic, estimates, std_errors)


def intercept_at_zero(coefficients: Array, origins: Array) -> float:
    """The intercept for the caller's columns, from that for the columns less their `origins`."""
    return float(coefficients[-1] - origins @ coefficients[:-1])


def _kind_of_weights(whole: Likelihood) -> tuple[bool, bool]:
    """Whether the weights are repeats of rows, and whether they are the trials behind shares."""
    parts_with_fractional_y, parts_with_fractional_mass = whole.parts.sum(
        lambda rows: np.array([not is_whole(rows.y), not is_whole(rows.mass)], dtype=int)
    )
    are_trials = bool(whole.response.takes_shares and parts_with_fractional_y)
    return not (parts_with_fractional_mass or are_trials), are_trials


def _deviance_and_pearson(rows: FittedRows) -> tuple[float, float]:
    saturated_losses = rows.response.loss(rows.y, rows.y, 1 - rows.y)
    deviance = 2 * (rows.mass * (rows.losses - saturated_losses)).sum()
    pearson = (rows.mass * (rows.residuals**2 / rows.variances)).sum()
    return deviance, pearson


def _sum_rows(
    likelihood: Likelihood, x: Array, terms_of: Callable[[Array, Array, Array], Array]
) -> float:
    return float(likelihood.sum_at(x, lambda rows: terms_of(rows.y, rows.mass, rows.losses).sum()))


def _estimates_and_errors(
    maximum: Maximum, covariance: Array, origins: Array
) -> tuple[Array, Array]:
    """Back from the solver's columns, which `covariance` is in, to the caller's."""
    basis = maximum.likelihood.basis
    # The caller's intercept is η at a row of zeros, which is this row once the origins are off.
    zero_row = np.append(-origins, 1)
    variances = np.full(basis.width, np.nan)
    variances[basis.kept] = np.diag(basis.expand(basis.expand(covariance).T))[basis.kept]
    restated = basis.restate(zero_row)
    variances[-1] = restated @ covariance @ restated
    std_errors = np.sqrt(np.abs(variances))

    estimates = maximum.coefficients.copy()
    estimates[-1] = intercept_at_zero(maximum.coefficients, origins)
    estimates[maximum.collinear] = np.nan

    direction = maximum.direction.copy()
    drift = float(zero_row @ direction)
    is_rounding = abs(drift) <= _CANCELLED * float(np.abs(zero_row) @ np.abs(direction))
    direction[-1] = 0 if is_rounding else drift
    is_unbounded = direction != 0
    estimates[is_unbounded] = np.copysign(np.inf, direction[is_unbounded])
    std_errors[is_unbounded] = np.nan
    return estimates, std_errors
