"""A fitted distribution over finite variables."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from infotheory.arguments import unit
from infotheory.columns.column import Array
from infotheory.distributions.discrete import Pmf
from infotheory.errors import InputError
from infotheory.estimators import plugin
from maxent.distributions.states import Grid
from maxent.language.constraints import E, Expectation, P
from maxent.language.expressions import Expression
from maxent.language.variables import Finite


class FiniteDistribution:
    """The result of `fit`. It is immutable, and it pickles.

    Methods that take values take one argument for each of `variables`, in that order.
    """

    __slots__ = ("_grid", "_log_probabilities", "_summary")

    def __init__(self, grid: Grid, log_probabilities: Array, summary: pd.DataFrame) -> None:
        self._grid, self._log_probabilities, self._summary = grid, log_probabilities, summary

    @property
    def variables(self) -> tuple[Finite, ...]:
        """The variables, in the order in which they were created."""
        return tuple(self._grid.variables)

    @property
    def multipliers(self) -> pd.Series:
        """λ by constraint, where p ∝ exp(λ·f). On a boundary, some are infinite."""
        return self._summary["multiplier"].copy()

    def summary(self) -> pd.DataFrame:
        """The target, achieved value and multiplier of each constraint."""
        return self._summary.copy()

    def logpmf(self, *values: Any) -> Any:
        """The log of `pmf`. It stays finite where a possible state's probability underflows."""
        if len(values) != len(self.variables):
            raise InputError(
                f"Pass a value for each of {self.variables}, or take the .marginal of one."
            )
        positions = np.broadcast_arrays(*map(Finite.locate, self.variables, values))
        logs = self._log_probabilities.reshape(self._grid.shape)[tuple(positions)]
        return np.where(np.min(positions, axis=0) >= 0, logs, -np.inf)[()]

    def pmf(self, *values: Any) -> Any:
        """The probability of a value, or of each of an array of them. Off the support it is 0."""
        return np.exp(self.logpmf(*values))

    def entropy(self, base: float | None = None) -> float:
        return float(plugin.entropy(np.exp(self._log_probabilities))) / unit(base)

    def expect(self, expr: Expression, given: Expression | None = None) -> float:
        """E[expr], or E[expr | given]."""
        return self._mean_of(E(expr, given))

    def prob(self, event: Expression, given: Expression | None = None) -> float:
        """P(event), or P(event | given)."""
        return self._mean_of(P(event, given))

    def mean(self) -> float:
        return self.expect(self._only("mean"))

    def var(self) -> float:
        return self.expect((self._only("var") - self.mean()) ** 2)

    def marginal(self, variable: Finite) -> FiniteDistribution:
        """The distribution of one variable. It has no constraints of its own to summarise."""
        from scipy.special import logsumexp

        logs = self._log_probabilities.reshape(self._grid.shape)
        by_value = np.moveaxis(logs, self._grid.axis_of(variable), 0).reshape(len(variable), -1)
        with np.errstate(divide="ignore"):
            summed = logsumexp(by_value, axis=1)
        return FiniteDistribution(Grid([variable]), summed, self._summary.iloc[:0])

    def to_pmf(self) -> Pmf:
        """As an `infotheory.Pmf`, whose variables have these ones' names or else 0, 1, ...."""
        indexes = [variable.index() for variable in self.variables]
        index = indexes[0] if len(indexes) == 1 else pd.MultiIndex.from_product(indexes)
        return Pmf(pd.Series(np.exp(self._log_probabilities), index))

    def __repr__(self) -> str:
        over = " × ".join(variable.describe(self._grid.names) for variable in self.variables)
        return f"<Distribution of {over}: {self._grid.size:,} states, entropy {self.entropy():.6g}>"

    def _only(self, method: str) -> Finite:
        if len(self.variables) > 1:
            raise InputError(f"{method} is for one variable. Use .marginal(variable).{method}().")
        return self.variables[0]

    def _mean_of(self, expectation: Expectation) -> float:
        values, given = self._grid.terms(expectation)
        counted = self._log_probabilities > -np.inf
        if given is not None:
            counted &= given
        if not counted.any():
            raise InputError(f"{expectation!r} is undefined: its condition has probability 0.")
        logs = self._log_probabilities[counted]
        return float(np.average(values[counted], weights=np.exp(logs - logs.max())))
