"""The estimates of a fitted GLM, and its deviance, AIC and dispersion as R computes them."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from infotheory.internal import Array
from maxent.glm.likelihood import FittedRows, Likelihood
from maxent.glm.maximum_likelihood import Maximum
from maxent.glm.responses import FitTotals
from maxent.glm.weight_types import Weighting, WeightType

# A sum under this share of its terms' sizes is taken for 0.
_CANCELLED = 1e-7


class FitStatistics(NamedTuple):
    """How well a model fits. `pearson` is the weighted sum of the squared Pearson residuals."""

    df_resid: float
    deviance: float
    pearson: float
    dispersion: float
    aic: float


def fit_statistics(whole: Likelihood, maximum: Maximum, weighting: Weighting) -> FitStatistics:
    """`whole` has every row, separated or not."""
    response = whole.response
    likelihood = maximum.likelihood
    x = maximum.x
    mass = whole.totals.mass
    observations = mass if weighting.type is WeightType.COUNTS else float(whole.totals.rows)
    # Survey weights add up to their effective size, and then make a likelihood as counts do.
    are_repeats = weighting.type in (WeightType.COUNTS, WeightType.SURVEY)
    size = mass if are_repeats else observations
    rank = whole.width - len(maximum.collinear)
    df_resid = observations - rank

    # Separated rows are fitted perfectly, so they add nothing to these sums.
    deviance = pearson = log_likelihood = 0.0
    if likelihood.totals.rows:
        deviance, pearson = map(float, likelihood.sum_at(x, _deviance_and_pearson))
        deviance = max(deviance, 0.0)
        totals = FitTotals(
            sum_rows=lambda terms_of: _sum_rows(likelihood, x, terms_of),
            deviance=deviance,
            mass=likelihood.totals.mass,
            observations=size,
            are_repeats=are_repeats,
            are_trials=weighting.are_trials,
        )
        has_no_noise = response.has_dispersion and deviance == 0
        log_likelihood = math.inf if has_no_noise else response.log_likelihood(totals)
    dispersion = pearson / df_resid * (observations / size) if df_resid > 0 else math.nan
    parameters = rank + 1 if response.has_dispersion else rank
    return FitStatistics(
        df_resid, deviance, pearson, dispersion, 2 * parameters - 2 * log_likelihood
    )


def intercept_at_zero(coefficients: Array, origins: Array) -> float:
    """The intercept for the caller's columns, from that for the columns less their `origins`."""
    return float(coefficients[-1] - origins @ coefficients[:-1])


def estimates_of(maximum: Maximum, origins: Array) -> Array:
    """Of the caller's columns, and last the intercept.

    An estimate is NaN if its column was left out, and infinite if it has no finite best value.
    """
    estimates = maximum.coefficients.copy()
    estimates[-1] = intercept_at_zero(maximum.coefficients, origins)
    estimates[maximum.collinear] = np.nan

    # The caller's intercept is η at a row of zeros, which is this row once the origins are off.
    zero_row = np.append(-origins, 1)
    direction = maximum.direction.copy()
    drift = float(zero_row @ direction)
    is_rounding = abs(drift) <= _CANCELLED * float(np.abs(zero_row) @ np.abs(direction))
    direction[-1] = 0 if is_rounding else drift
    is_unbounded = direction != 0
    estimates[is_unbounded] = np.copysign(np.inf, direction[is_unbounded])
    return estimates


def _deviance_and_pearson(rows: FittedRows) -> tuple[float, float]:
    saturated_losses = rows.response.loss(rows.y, rows.y, 1 - rows.y)
    deviance = 2 * (rows.mass * (rows.losses - saturated_losses)).sum()
    pearson = (rows.mass * (rows.residuals**2 / rows.variances)).sum()
    return deviance, pearson


def _sum_rows(
    likelihood: Likelihood, x: Array, terms_of: Callable[[Array, Array, Array], Array]
) -> float:
    return float(likelihood.sum_at(x, lambda rows: terms_of(rows.y, rows.mass, rows.losses).sum()))
