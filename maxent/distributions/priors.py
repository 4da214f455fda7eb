"""Reads `prior=`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from infotheory import Counts, InputError
from infotheory.internal import (
    Array,
    Discrete,
    check_amounts,
    interrupts,
    match_names,
    to_column,
    to_floats,
)
from maxent.distributions.states import Grid


def is_scipy_like(prior: Any) -> bool:
    return hasattr(prior, "logpdf") or hasattr(prior, "logpmf")


def is_continuous(prior: Any) -> bool:
    """SciPy's classes have both methods, so it is their family that tells."""
    family = type(getattr(prior, "dist", prior)).__mro__
    is_discrete = any("discrete" in kind.__name__.lower() for kind in family)
    return hasattr(prior, "logpdf") and not is_discrete


def log_density(prior: Any, *values: Array) -> Array:
    with np.errstate(all="ignore"):
        return np.asarray(
            interrupts.interruptible(prior.logpdf if is_continuous(prior) else prior.logpmf)(
                *values
            )
        )


def log_prior_on(grid: Grid, prior: Any) -> Array | None:
    """The log of each state's prior probability. Only their ratios matter."""
    if prior is None:
        return None
    if isinstance(prior, Mapping | pd.Series | pd.DataFrame):
        prior = Counts(prior)
    if is_scipy_like(prior):
        if not hasattr(prior, "variables") and len(grid.variables) > 1:
            raise InputError("A SciPy prior is for one variable. For several, pass an it.Pmf.")
        variables = prior.variables if len(grid.variables) > 1 else grid.variables
        logs = log_density(prior, *map(grid.evaluate, variables))
    else:
        read = _by_label if isinstance(prior, Discrete) else _by_position
        amounts = read(grid, prior)
        with np.errstate(divide="ignore"):
            logs = np.log(amounts)
    if not np.isfinite(logs.max()):
        raise InputError("prior must be finite on the support, and above 0 somewhere in it.")
    result: Array = logs - logs.max()
    return result


def _by_position(grid: Grid, prior: Any) -> Array:
    if np.shape(prior) not in (grid.shape, (grid.size,)):
        raise InputError(
            f"prior must be an it.Pmf, a SciPy distribution, or an array of shape {grid.shape}, "
            f"not a {type(prior).__name__} of shape {np.shape(prior)}."
        )
    amounts = to_floats(to_column(np.ravel(prior), "prior"), "prior")
    check_amounts(amounts, "prior")
    return amounts


def _by_label(grid: Grid, prior: Discrete) -> Array:
    names = [
        i if variable.name is None else variable.name for i, variable in enumerate(grid.variables)
    ]
    positions = []
    for variable, position in zip(grid.variables, match_names(names, prior.names), strict=True):
        axis = prior.table.axes[position]
        positions.append(variable.locate(axis.index())[axis.codes])
        if (outside := positions[-1] < 0).any():
            label = axis.index()[axis.codes[outside][:1]].tolist()[0]
            raise InputError(
                f"prior gives weight to {label!r}, which is not a value of {variable!r}. Label the "
                "prior with the variable's values, or pass a plain array to pair by position."
            )
    amounts = np.zeros(grid.shape)
    amounts[tuple(positions)] = prior.table.counts
    return amounts.ravel()
