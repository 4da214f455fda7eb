"""What every fitted distribution has, and the one over finite variables."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
import pandas as pd

from infotheory import InputError, Pmf
from infotheory.internal import Array, as_html, interrupts, plugin, unit
from maxent.distributions.problem import mean_of
from maxent.distributions.states import Grid
from maxent.language.constraints import Constraint, E, Expectation, P
from maxent.language.expressions import Expression
from maxent.language.variables import Finite, Variable


class Summary:
    """The constraints as text and numbers, which pickle whatever functions they were built from."""

    marked: tuple[Constraint, ...] = ()

    def __init__(self, constraints: list[Constraint], names: Any, achieved: Any, multipliers: Any):
        self.texts = [constraint.expectation.describe(names) for constraint in constraints]
        targets = [c.nearest(value) for c, value in zip(constraints, achieved, strict=True)]
        self.values = np.column_stack([targets, achieved, multipliers])
        self.marked = tuple(c for c in constraints if c.can_be_marked)

    def frame(self) -> pd.DataFrame:
        index = pd.Index(self.texts, name="constraint")
        return pd.DataFrame(self.values.copy(), index, ["target", "achieved", "multiplier"])


class Distribution:
    """The result of `fit`. It is immutable, pickles, and reads like a frozen SciPy distribution."""

    __slots__ = ("_summary",)
    _summary: Summary

    @property
    def variables(self) -> tuple[Variable, ...]:
        """The variables, in the order in which they were created."""
        raise NotImplementedError

    @property
    def multipliers(self) -> pd.Series:
        """λ by constraint, where p ∝ prior·exp(λ·f). On a boundary, some are infinite."""
        return self.summary()["multiplier"]

    @property
    def marked_constraints(self) -> tuple[Constraint, ...]:
        """Those that a plot marks: on the mean of a variable, or on the probability of an event."""
        return self._summary.marked

    def _repr_html_(self) -> str:
        return as_html(self, self.summary())

    def summary(self) -> pd.DataFrame:
        """The target, achieved value and multiplier of each constraint.

        The target of an inequality is the allowed value nearest to what was achieved.
        """
        return self._summary.frame()

    def entropy(self, base: float | None = None) -> float:
        """The entropy, which for a `Real` variable is the differential one."""
        return self._entropy() / unit(base)

    def expect(self, expr: Expression, given: Expression | None = None) -> float:
        """E[expr], or E[expr | given]."""
        return self._mean_of(E(expr, given))

    def prob(self, event: Expression, *, given: Expression | None = None) -> float:
        """P(event), or P(event | given). For two events together, pass a & b."""
        return self._mean_of(P(event, given=given))

    def mean(self) -> float:
        """The mean of the one variable."""
        return self.expect(self._only("mean"))

    def var(self) -> float:
        """Its variance."""
        mean = self.mean()
        return self.expect((self._only("var") - mean) ** 2) if math.isfinite(mean) else math.inf

    def std(self) -> float:
        """Its standard deviation."""
        return math.sqrt(self.var())

    def cdf(self, x: Any) -> Any:
        """P(X ≤ x)."""
        return self._tail(np.asarray(x, dtype=np.float64), upper=False)[()]

    def sf(self, x: Any) -> Any:
        """P(X > x), summed from above so that it is accurate where it is small."""
        return self._tail(np.asarray(x, dtype=np.float64), upper=True)[()]

    def ppf(self, q: Any) -> Any:
        """The least x with P(X ≤ x) ≥ q."""
        shares = np.asarray(q, dtype=np.float64)
        if not ((shares >= 0) & (shares <= 1)).all():
            raise InputError("q must lie between 0 and 1.")
        return self._quantiles(shares.ravel()).reshape(shares.shape)[()]

    def rvs(self, size: Any = None, random_state: Any = None, *, rng: Any = None) -> Any:
        """Random draws. As in SciPy, they differ each time unless a seed or generator is passed."""
        seed = random_state if rng is None else rng
        generator = seed if isinstance(seed, np.random.RandomState) else np.random.default_rng(seed)
        return self._draw(np.asarray(generator.random(size)))

    def marginal(self, variable: Variable) -> Distribution:
        """The distribution of one variable."""
        raise NotImplementedError

    def _draw(self, shares: Array) -> Any:
        return self.ppf(shares)

    def _only(self, method: str) -> Variable:
        if len(self.variables) > 1:
            raise InputError(f"{method} is for one variable. Use .marginal(variable).{method}.")
        return self.variables[0]

    def _entropy(self) -> float:
        raise NotImplementedError

    def _mean_of(self, expectation: Expectation) -> float:
        raise NotImplementedError

    def _tail(self, x: Array, upper: bool) -> Array:
        raise NotImplementedError

    def _quantiles(self, shares: Array) -> Array:
        raise NotImplementedError


class FiniteDistribution(Distribution):
    """Methods that take values take one argument for each of `variables`, in that order."""

    __slots__ = ("_grid", "_log_probabilities")

    def __init__(self, grid: Grid, log_probabilities: Array, summary: Summary) -> None:
        self._grid, self._log_probabilities, self._summary = grid, log_probabilities, summary

    @property
    def variables(self) -> tuple[Finite, ...]:
        return tuple(self._grid.variables)

    def logpmf(self, *values: Any) -> Any:
        """The log of `pmf`. It stays finite where a possible state's probability underflows."""
        if len(values) != len(self.variables):
            raise InputError(f"Pass a value for each of {self.variables}, or take a .marginal.")
        positions = np.broadcast_arrays(*map(Finite.locate, self.variables, values))
        logs = self._log_probabilities.reshape(self._grid.shape)[tuple(positions)]
        return np.where(np.min(positions, axis=0) >= 0, logs, -np.inf)[()]

    def pmf(self, *values: Any) -> Any:
        """The probability of a value, or of each of an array of them. Off the support it is 0."""
        return np.exp(self.logpmf(*values))

    def marginal(self, variable: Variable) -> FiniteDistribution:
        """The distribution of one variable. It has no constraints of its own to summarise."""
        from scipy.special import logsumexp

        axis = self._grid.axis_of(variable)
        logs = np.moveaxis(self._log_probabilities.reshape(self._grid.shape), axis, 0)
        with np.errstate(divide="ignore"):
            summed = logsumexp(logs.reshape(len(logs), -1), axis=1)
        return FiniteDistribution(Grid([self.variables[axis]]), summed, Summary([], {}, [], []))

    def to_pmf(self) -> Pmf:
        """As an `infotheory.Pmf`, whose variables have these ones' names or else 0, 1, ...."""
        indexes = [variable.index() for variable in self.variables]
        index = indexes[0] if len(indexes) == 1 else pd.MultiIndex.from_product(indexes)
        return Pmf(pd.Series(np.exp(self._log_probabilities), index))

    def __repr__(self) -> str:
        names = [variable.describe(self._grid.names) for variable in self.variables]
        over = " × ".join(names if len(names) <= 6 else [*names[:5], f"{len(names) - 5} more"])
        return f"<Distribution of {over}: {self._grid.size:,} states, entropy {self.entropy():.6g}>"

    def _entropy(self) -> float:
        return float(plugin.entropy(np.exp(self._log_probabilities)))

    def _mean_of(self, expectation: Expectation) -> float:
        values, given = self._grid.terms(expectation)
        counted = self._log_probabilities > -np.inf
        if given is not None:
            counted &= given
        if not counted.any():
            raise InputError(f"{expectation!r} is undefined: its condition has probability 0.")
        return mean_of(values[counted], self._log_probabilities[counted])

    def _ordered(self, method: str) -> tuple[Array, Array]:
        """The possible values in order, and their probabilities."""
        self._only(method)
        values, possible = self.variables[0].values, self._log_probabilities > -np.inf
        if values.dtype.kind == "O":
            raise InputError(f"{method} needs numbers, and {self.variables[0]!r} takes labels.")
        order = interrupts.argsort(values[possible])
        logs = self._log_probabilities[possible][order]
        return values[possible][order], np.exp(logs)

    def _tail(self, x: Array, upper: bool) -> Array:
        values, probabilities = self._ordered("sf" if upper else "cdf")
        sums = np.append(0, np.cumsum(probabilities[:: -1 if upper else 1]))
        sums = (sums / sums[-1])[:: -1 if upper else 1]
        return np.where(np.isnan(x), np.nan, sums[interrupts.searchsorted(values, x, side="right")])

    def _quantiles(self, shares: Array) -> Array:
        values, probabilities = self._ordered("ppf")
        sums = np.cumsum(probabilities)
        found = interrupts.searchsorted(sums / sums[-1], shares * (1 - 1e-14))
        quantiles: Array = values[np.where(shares == 1, -1, found)]
        return quantiles

    def _draw(self, shares: Array) -> Any:
        """An array, or a DataFrame with a column for each of several variables."""
        sums = np.cumsum(np.exp(self._log_probabilities))
        states = interrupts.searchsorted(sums / sums[-1], shares, side="right")
        if len(self.variables) == 1:
            return self.variables[0].values[states]
        positions = np.unravel_index(np.ravel(states), self._grid.shape)
        pairs = zip(self.variables, positions, strict=True)
        return pd.DataFrame({v.describe(self._grid.names): v.values[at] for v, at in pairs})
