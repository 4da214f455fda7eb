"""A fitted distribution of a real variable, or of more integers than can be listed."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from infotheory import InputError
from infotheory.internal import Array
from maxent.continuous.density import Density
from maxent.continuous.expectations import mean_of
from maxent.continuous.functions import Nodes
from maxent.continuous.quantiles import Cells
from maxent.distributions.result import Distribution, Summary
from maxent.language.constraints import Constraint, Expectation
from maxent.language.variables import Variable


class LineDistribution(Distribution):
    """It keeps its constraints' functions, so it pickles only if those given to `.apply` do."""

    __slots__ = ("_cells", "_constraints", "_density", "_multipliers", "_system")

    def __init__(self, density: Density, constraints: list[Constraint], multipliers: Array) -> None:
        self._density, self._constraints, self._multipliers = density, constraints, multipliers
        self._system = density.support.system
        self._cells: Cells | None = None

    @property
    def variables(self) -> tuple[Variable, ...]:
        return (self._system.variable,)

    @property
    def multipliers(self) -> Any:
        return self._summarise([math.nan] * len(self._constraints))["multiplier"]

    @property
    def marked_constraints(self) -> tuple[Constraint, ...]:
        return tuple(c for c in self._constraints if c.can_be_marked)

    def summary(self) -> Any:
        return self._summarise([self._mean_of(c.expectation) for c in self._constraints])

    def _summarise(self, achieved: list[float]) -> Any:
        return Summary(self._constraints, {}, achieved, self._multipliers).frame()

    def support(self) -> tuple[float, float]:
        return self._system.low, self._system.high

    def marginal(self, variable: Variable) -> Distribution:
        self._check_own([variable])
        return self

    def __repr__(self) -> str:
        kind, (low, high) = type(self._system.variable).__name__, self.support()
        where = f"{self._system.variable!r} on {kind}({low:g}, {high:g})"
        return f"<Distribution of {where}: entropy {self.entropy():.6g}>"

    def _check_own(self, variables: list[Variable]) -> None:
        for variable in variables:
            if getattr(variable, "key", None) != self._system.variable.key:
                raise InputError(
                    f"{variable!r} is not the fitted variable, which is .variables[0]."
                )

    def _logs(self, x: Any) -> Array:
        x, (low, high) = np.asarray(x, dtype=np.float64), self.support()
        is_inside = (low <= x) & (x <= high) & np.isfinite(x)
        if self._system.whole:
            is_inside &= x == np.rint(x)
        logs = np.where(np.isnan(x), np.nan, -np.inf)
        anchors = np.unique(
            [self._system.centre, *(end for end in (low, high) if math.isfinite(end))]
        )
        found = self._density.logs(Nodes.at(x[is_inside], anchors), at_singularities=True)[0]
        logs[is_inside] = np.where(np.isnan(found), -np.inf, found)
        return logs

    def _entropy(self) -> float:
        return self._density.entropy()

    def _mean_of(self, expectation: Expectation) -> float:
        self._check_own(expectation.variables)
        return mean_of(self._density, expectation)

    def _table(self) -> Cells:
        if self._cells is None:
            self._cells = Cells(self._density)
        return self._cells

    def _tail(self, x: Array, upper: bool) -> Array:
        return self._table().tail(x.ravel(), upper).reshape(x.shape)

    def _quantiles(self, shares: Array) -> Array:
        (low, high), x = self.support(), self._table().quantiles(shares)
        return np.where(shares == 0, low, np.where(shares == 1, high, np.clip(x, low, high)))


class RealDistribution(LineDistribution):
    """The fit to a `Real` variable."""

    __slots__ = ()

    def logpdf(self, x: Any) -> Any:
        """The log of `pdf`."""
        return self._logs(x)[()]

    def pdf(self, x: Any) -> Any:
        """The density. Off the support it is 0."""
        return np.exp(self.logpdf(x))


class IntegerDistribution(LineDistribution):
    """The fit to unbounded `Integers`, or to more than a million."""

    __slots__ = ()

    def logpmf(self, k: Any) -> Any:
        """The log of `pmf`."""
        return self._logs(k)[()]

    def pmf(self, k: Any) -> Any:
        """The probability. Off the support it is 0."""
        return np.exp(self.logpmf(k))

    def _tail(self, x: Array, upper: bool) -> Array:
        return super()._tail(np.floor(x) + 0.5, upper)

    def _quantiles(self, shares: Array) -> Array:
        x = super()._quantiles(shares * (1 - 1e-13 * (shares < 1)))
        whole: Array = np.maximum(np.ceil(x - 0.5), self._system.low) + 0.0
        return whole

    def _draw(self, shares: Array) -> Any:
        drawn = self.ppf(shares)
        return drawn.astype(np.int64) if np.all(np.abs(drawn) < 2**63) else drawn
