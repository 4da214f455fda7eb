"""A fitted distribution of a real variable, or of more integers than can be listed."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from infotheory import InputError
from infotheory.internal import Array
from maxent.continuous.density import Density
from maxent.continuous.expectations import mean_of
from maxent.continuous.nodes import Nodes
from maxent.continuous.quantiles import Cells
from maxent.distributions.result import Distribution, Summary, as_points
from maxent.language.constraints import Constraint, Expectation
from maxent.language.variables import Variable

# Shares are lowered by this much of themselves, so that rounding cannot carry ppf(cdf(k)) to k + 1.
_SHARE_ROUNDING = 1e-13


class LineDistribution(Distribution):
    """It keeps its constraints' functions, so it pickles only if those given to `.apply` do."""

    __slots__ = ("_cells", "_constraints", "_density", "_multipliers", "_system")

    def __init__(self, density: Density, constraints: list[Constraint], multipliers: Array) -> None:
        self._density = density
        self._constraints = constraints
        self._multipliers = multipliers
        self._system = density.support.system
        self._cells: Cells | None = None

    @property
    def variables(self) -> tuple[Variable, ...]:
        return (self._system.variable,)

    @property
    def multipliers(self) -> pd.Series:
        # They need none of the integrals that `summary` takes.
        return self._summarise([math.nan] * len(self._constraints))["multiplier"]

    @property
    def marked_constraints(self) -> tuple[Constraint, ...]:
        return tuple(c for c in self._constraints if c.can_be_marked)

    def summary(self) -> pd.DataFrame:
        return self._summarise([self._mean_of(c.expectation) for c in self._constraints])

    def _summarise(self, achieved: list[float]) -> pd.DataFrame:
        return Summary(self._constraints, {}, achieved, self._multipliers).frame()

    def support(self) -> tuple[float, float]:
        """The ends of the variable's range, or of the part of it that a prior covers.

        Returns
        -------
        low, high : float
            The constraints may rule out some of what lies between them.
        """
        return self._system.low, self._system.high

    def marginal(self, variable: Variable) -> Distribution:
        self._check_fitted([variable])
        return self

    def __repr__(self) -> str:
        kind = type(self._system.variable).__name__
        low, high = self.support()
        where = f"{self._system.variable!r} on {kind}({low:g}, {high:g})"
        return f"<Distribution of {where}: entropy {self.entropy():.6g}>"

    def _check_fitted(self, variables: list[Variable]) -> None:
        for variable in variables:
            if getattr(variable, "key", None) != self._system.variable.key:
                raise InputError(
                    f"{variable!r} is not the fitted variable, which is .variables[0]."
                )

    def _logs(self, x: ArrayLike) -> Array:
        x = as_points(x)
        low, high = self.support()
        is_inside = (low <= x) & (x <= high) & np.isfinite(x)
        if self._system.whole:
            is_inside &= x == np.rint(x)
        logs = np.where(np.isnan(x), np.nan, -np.inf)
        ends = [end for end in (low, high) if math.isfinite(end)]
        nodes = Nodes.at(x[is_inside], anchors=np.unique([self._system.centre, *ends]))
        inside, _ = self._density.logs(nodes, at_singularities=True)
        logs[is_inside] = np.where(np.isnan(inside), -np.inf, inside)
        return logs

    def _entropy(self) -> float:
        return self._density.entropy()

    def _mean_of(self, expectation: Expectation) -> float:
        self._check_fitted(expectation.variables)
        return mean_of(self._density, expectation)

    def _table(self) -> Cells:
        if self._cells is None:
            self._cells = Cells(self._density)
        return self._cells

    def _tail(self, x: Array, upper: bool) -> Array:
        return self._table().tail(x.ravel(), upper).reshape(x.shape)

    def _quantiles(self, shares: Array) -> Array:
        low, high = self.support()
        x = self._table().quantiles(shares)
        return np.where(shares == 0, low, np.where(shares == 1, high, np.clip(x, low, high)))


class RealDistribution(LineDistribution):
    """The fit to a `Real` variable."""

    __slots__ = ()

    def logpdf(self, x: ArrayLike) -> Array | float:
        """The log of the density. It stays finite where `pdf` underflows.

        Parameters
        ----------
        x : float or array

        Returns
        -------
        float or ndarray
            It is -inf off the support.
        """
        return self._logs(x)[()]

    def pdf(self, x: ArrayLike) -> Array | float:
        """The density.

        Parameters
        ----------
        x : float or array

        Returns
        -------
        float or ndarray
            It is 0 off the support.
        """
        return np.exp(self.logpdf(x))


class IntegerDistribution(LineDistribution):
    """The fit to unbounded `Integers`, or to more than a million."""

    __slots__ = ()

    def logpmf(self, k: ArrayLike) -> Array | float:
        """The log of the probability. It stays finite where `pmf` underflows.

        Parameters
        ----------
        k : int or array

        Returns
        -------
        float or ndarray
            It is -inf off the support, and so between the integers.
        """
        return self._logs(k)[()]

    def pmf(self, k: ArrayLike) -> Array | float:
        """The probability of a value, or of each of an array of them.

        Parameters
        ----------
        k : int or array

        Returns
        -------
        float or ndarray
            It is 0 off the support, and so between the integers.
        """
        return np.exp(self.logpmf(k))

    def _tail(self, x: Array, upper: bool) -> Array:
        # The cell of an integer reaches half a unit to each side.
        return super()._tail(np.floor(x) + 0.5, upper)

    def _quantiles(self, shares: Array) -> Array:
        x = super()._quantiles(np.where(shares < 1, shares * (1 - _SHARE_ROUNDING), shares))
        # Adding 0 turns -0 into 0.
        whole: Array = np.maximum(np.ceil(x - 0.5), self._system.low) + 0.0
        return whole

    def _draw(self, shares: Array) -> Any:
        drawn = self.ppf(shares)
        return drawn.astype(np.int64) if np.all(np.abs(drawn) < 2**63) else drawn
