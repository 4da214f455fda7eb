"""Constraints evaluated on finite states."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from infotheory import InputError
from infotheory.internal import Array, has_finite_norm
from maxent.distributions.diagnosis import explain, show_range
from maxent.distributions.faces import least_mean
from maxent.distributions.features import Features
from maxent.distributions.inequalities import ActiveSet
from maxent.distributions.priors import log_prior_on
from maxent.distributions.rows import Rows
from maxent.distributions.solve import Solution, solve
from maxent.distributions.states import Grid
from maxent.language.constraints import Constraint

MOST_VALUES = 2_000_000_000


class FiniteProblem:
    def __init__(self, constraints: Sequence[Constraint], grid: Grid, prior: Any) -> None:
        if len(constraints) * grid.size > MOST_VALUES:
            raise InputError(
                f"{len(constraints):,} constraints on {grid.size:,} states are past the limit of "
                f"{MOST_VALUES:,} for their product. Use reweight on a sample of the states."
            )
        self.constraints, self.grid = constraints, grid
        self.rows = rows = Rows.of((c.low, c.high, c.sd) for c in constraints)
        log_prior = log_prior_on(grid, prior)
        self._allowed = None
        if log_prior is not None and np.isinf(log_prior).any():
            self._allowed = np.flatnonzero(log_prior > -np.inf)
            log_prior = log_prior[self._allowed]
        self._terms = [self._evaluate(constraint) for constraint in constraints]
        columns, shifts = [], rows.targets.copy()
        for row, owner in enumerate(rows.owners):
            values, given = self._terms[owner]
            if given is not None:
                values, shifts[row] = np.where(given, values - rows.targets[row], 0), 0
            columns.append(values)
        states = grid.size if log_prior is None else len(log_prior)
        self.features = Features(columns, shifts, np.abs(rows.targets), states, log_prior)

    def _evaluate(self, constraint: Constraint) -> tuple[Array, Array | None]:
        values, given = self.grid.terms(constraint.expectation)
        if self._allowed is not None:
            values, given = values[self._allowed], None if given is None else given[self._allowed]
        counted = values if given is None else np.where(given, values, 0)
        if values.dtype.kind != "f" or has_finite_norm(counted):
            return counted, given
        state = int(np.argmax(np.nan_to_num(np.abs(counted), nan=np.inf)))
        where = self.grid.describe_state(state if self._allowed is None else self._allowed[state])
        raise InputError(
            f"{constraint.expectation.expression.describe(self.grid.names)} is {values[state]} at "
            f"{where}. Leave that value out of the support, or rescale."
        )

    def solve(self) -> tuple[Array, Array, Array]:
        """Every state's log-probability, and each constraint's achieved value and multiplier."""
        everything = list(range(len(self.constraints)))
        solution = self._solve(everything)
        if solution is None or self._impossible(solution, everything):
            texts = [constraint.describe(self.grid.names) for constraint in self.constraints]
            raise explain(texts, self._is_feasible, self._reason)
        logs = solution.everywhere(self.features.states)
        probabilities = np.exp(logs)
        achieved = [
            values @ probabilities if given is None else mean_of(values[given], logs[given])
            for values, given in self._terms
        ]
        logs = Solution(self._allowed, logs, solution.multipliers).everywhere(self.grid.size)
        multipliers = self.rows.by_constraint(solution.multipliers, len(achieved))
        return logs, np.array(achieved), multipliers

    def _solve(self, chosen: list[int]) -> Solution | None:
        rows, is_all = self.rows, len(chosen) == len(self.constraints)
        own = np.arange(len(self.features)) if is_all else rows.of_constraints(chosen)
        features = self.features.select(own)
        return ActiveSet(features, rows.sides[own], rows.noise[own], lambda f, _: solve(f)).solve()

    def _is_feasible(self, chosen: list[int]) -> bool:
        solution = self._solve(chosen)
        return solution is not None and not self._impossible(solution, chosen)

    def _impossible(self, solution: Solution, chosen: list[int]) -> list[int]:
        """The constraints whose condition has probability 0. No other fit would give it more."""
        states = slice(None) if solution.states is None else solution.states
        return [i for i in chosen if (c := self._terms[i][1]) is not None and not c[states].any()]

    def _reason(self, conflict: list[int]) -> str:
        names, is_alone = self.grid.names, len(conflict) == 1
        if not is_alone and (forced := self._solve(conflict)) is not None:
            given = self.constraints[self._impossible(forced, conflict)[0]].expectation.given
            assert given is not None
            return f"they leave the condition {given.describe(names)} no probability"
        plain = [index for index in conflict if is_alone or self._terms[index][1] is None]
        if not plain:
            return ""
        last = max(plain, key=lambda i: (self.constraints[i].low < self.constraints[i].high, i))
        others = self.rows.of_constraints([index for index in conflict if index != last])
        values, condition = self._terms[last]
        values = (values if condition is None else values[condition]).astype(np.float64)
        if len(values) == 0:
            return "its condition is never true on this support"
        if self.rows.sides[others].any():
            return ""
        features = self.features.select(others)
        low, negated_high = least_mean(values, features), least_mean(-values, features)
        if low is None or negated_high is None:
            return ""
        constraint = self.constraints[last]
        ends = show_range(low, -negated_high, constraint.nearest(low), is_alone)
        where = "on this support" if is_alone else "given the rest,"
        return f"{where} {constraint.expectation.describe(names)} lies in {ends}"


def mean_of(values: Array, log_weights: Array) -> float:
    return float(np.average(values, weights=np.exp(log_weights - log_weights.max())))
