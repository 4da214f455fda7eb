"""Reads `prior=`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from infotheory import Counts, InputError, Pmf
from infotheory.internal import Array, interrupts, is_continuous_law, to_amounts
from maxent.distributions.states import Grid


def is_scipy_like(prior: object) -> bool:
    """Whether it is a SciPy distribution, or a result of `fit`."""
    return hasattr(prior, "logpdf") or hasattr(prior, "logpmf")


def log_density(prior: Any, *values: Array) -> Array:
    """Of a prior that `is_scipy_like`."""
    method = prior.logpdf if is_continuous_law(prior) else prior.logpmf
    with np.errstate(all="ignore"):
        return np.asarray(interrupts.interruptible(method)(*values))


def log_prior_on(grid: Grid, prior: object) -> Array | None:
    """The log of each state's prior probability, less the greatest. Only their ratios matter."""
    if prior is None:
        return None
    if isinstance(prior, Mapping | pd.Series | pd.DataFrame):
        prior = Counts(prior)
    if is_scipy_like(prior):
        logs = _logs_by_value(grid, prior)
    else:
        if isinstance(prior, Counts | Pmf):
            amounts = _amounts_by_label(grid, prior)
        else:
            amounts = _amounts_by_position(grid, prior)
        with np.errstate(divide="ignore"):
            logs = np.log(amounts)
    greatest = float(logs.max())
    if not np.isfinite(greatest):
        raise InputError("prior must be finite on the support, and above 0 somewhere in it.")
    return logs - greatest


def _logs_by_value(grid: Grid, prior: Any) -> Array:
    if len(grid.variables) == 1:
        variables = grid.variables
    elif hasattr(prior, "variables"):  # An earlier fit.
        variables = prior.variables
    else:
        raise InputError("A SciPy prior is for one variable. For several, pass an it.Pmf.")
    return log_density(prior, *map(grid.evaluate, variables))


def _amounts_by_position(grid: Grid, prior: Any) -> Array:
    if np.shape(prior) not in (grid.shape, (grid.size,)):
        raise InputError(
            f"prior must be an it.Pmf, a SciPy distribution, or an array of shape {grid.shape}, "
            f"not a {type(prior).__name__} of shape {np.shape(prior)}."
        )
    return to_amounts(np.ravel(prior), "prior")


def _amounts_by_label(grid: Grid, prior: Counts | Pmf) -> Array:
    names = [
        number if variable.name is None else variable.name
        for number, variable in enumerate(grid.variables)
    ]
    axes = prior.table.axes_for(names)
    positions_by_variable = []
    for variable, axis in zip(grid.variables, axes, strict=True):
        positions = variable.locate(axis.index())[axis.codes]
        unknown_codes = axis.codes[positions < 0]
        if len(unknown_codes):
            label = axis.index()[unknown_codes[:1]].tolist()[0]
            raise InputError(
                f"prior gives weight to {label!r}, which is not a value of {variable!r}. Label the "
                "prior with the variable's values, or pass a plain array to pair by position."
            )
        positions_by_variable.append(positions)
    amounts = np.zeros(grid.shape)
    amounts[tuple(positions_by_variable)] = prior.table.counts
    return amounts.ravel()
