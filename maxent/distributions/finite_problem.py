"""Constraints evaluated on finite states: their solution, or the reason why there is none."""

from __future__ import annotations

from collections.abc import Sequence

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
from maxent.distributions.states import Grid, mean_under
from maxent.language.constraints import Constraint

# Each constraint is held as one number for each state, so this many take up to 16 GB.
MOST_VALUES = 2_000_000_000


class FiniteProblem:
    """Only the states that the prior allows take part. Constraints go by their positions."""

    def __init__(self, constraints: Sequence[Constraint], grid: Grid, prior: object) -> None:
        if len(constraints) * grid.size > MOST_VALUES:
            raise InputError(
                f"{len(constraints):,} constraints on {grid.size:,} states are past the limit of "
                f"{MOST_VALUES:,} for their product. Use reweight on a sample of the states."
            )
        self.constraints = constraints
        self.grid = grid
        self.rows = Rows.of((c.low, c.high, c.sd) for c in constraints)
        log_prior = log_prior_on(grid, prior)
        self._allowed_states = None  # All of them.
        if log_prior is not None and np.isinf(log_prior).any():
            self._allowed_states = np.flatnonzero(log_prior > -np.inf)
            log_prior = log_prior[self._allowed_states]
        self._terms = [self._evaluate(constraint) for constraint in constraints]
        self.features = self._features(log_prior)

    def solve(self) -> tuple[Array, Array, Array]:
        """Every state's log-probability, and each constraint's achieved value and multiplier."""
        everything = list(range(len(self.constraints)))
        solution = self._solve(everything)
        if solution is None or self._with_impossible_conditions(solution, everything):
            texts = [constraint.describe(self.grid.names) for constraint in self.constraints]
            raise explain(texts, self._is_feasible, self._reason)
        logs = solution.everywhere(self.features.state_count)
        probabilities = np.exp(logs)
        achieved = [
            values @ probabilities if given is None else mean_under(values[given], logs[given])
            for values, given in self._terms
        ]
        on_grid = Solution(self._allowed_states, logs, solution.multipliers)
        multipliers = self.rows.by_constraint(solution.multipliers, len(self.constraints))
        return on_grid.everywhere(self.grid.size), np.array(achieved), multipliers

    def _evaluate(self, constraint: Constraint) -> tuple[Array, Array | None]:
        """Its function in each allowed state, or 0 off its condition, and where that holds."""
        values, given = self.grid.terms(constraint.expectation)
        if self._allowed_states is not None:
            values = values[self._allowed_states]
            given = None if given is None else given[self._allowed_states]
        counted = values if given is None else np.where(given, values, 0)
        if values.dtype.kind != "f" or has_finite_norm(counted):
            return counted, given
        worst = int(np.argmax(np.nan_to_num(np.abs(counted), nan=np.inf)))
        state = worst if self._allowed_states is None else self._allowed_states[worst]
        raise InputError(
            f"{constraint.expectation.expression.describe(self.grid.names)} is {values[worst]} at "
            f"{self.grid.describe_state(state)}. Leave that value out of the support, or rescale."
        )

    def _features(self, log_prior: Array | None) -> Features:
        targets = self.rows.targets
        shifts = targets.copy()
        columns = []
        for row, owner in enumerate(self.rows.owners):
            values, given = self._terms[owner]
            if given is None:
                columns.append(values)
            else:  # E[f | given] = t holds when E[(f - t)·1_given] = 0.
                columns.append(np.where(given, values - targets[row], 0))
                shifts[row] = 0
        state_count = self.grid.size if log_prior is None else len(log_prior)
        return Features(columns, shifts, np.abs(targets), state_count, log_prior)

    def _solve(self, chosen: list[int]) -> Solution | None:
        if len(chosen) == len(self.constraints):
            rows = np.arange(len(self.features))
        else:
            rows = self.rows.of_constraints(chosen)
        active_set = ActiveSet(
            self.features.select(rows),
            self.rows.sides[rows],
            self.rows.noise[rows],
            solver=lambda features, _: solve(features),
        )
        return active_set.solve()

    def _is_feasible(self, chosen: list[int]) -> bool:
        solution = self._solve(chosen)
        return solution is not None and not self._with_impossible_conditions(solution, chosen)

    def _with_impossible_conditions(self, solution: Solution, chosen: list[int]) -> list[int]:
        """The constraints whose condition has probability 0. No other fit would give it more."""
        possible = slice(None) if solution.states is None else solution.states
        impossible = []
        for position in chosen:
            _, given = self._terms[position]
            if given is not None and not given[possible].any():
                impossible.append(position)
        return impossible

    def _reason(self, conflict: list[int]) -> str:
        """Why these constraints cannot hold together, or "" if there is nothing simple to say."""
        if len(conflict) == 1:
            return self._reachable_range(conflict[0], others=[])
        solution = self._solve(conflict)
        if solution is not None:
            position = self._with_impossible_conditions(solution, conflict)[0]
            given = self.constraints[position].expectation.given
            assert given is not None
            return f"they leave the condition {given.describe(self.grid.names)} no probability"
        unconditional = [i for i in conflict if self.constraints[i].expectation.given is None]
        if not unconditional:
            return ""
        # The rest must be equalities, so an inequality is the one to ask about.
        inequalities = [
            i for i in unconditional if self.constraints[i].low < self.constraints[i].high
        ]
        asked = max(inequalities or unconditional)
        return self._reachable_range(asked, others=[i for i in conflict if i != asked])

    def _reachable_range(self, position: int, others: list[int]) -> str:
        """Says where one constraint's expectation can lie while the others hold."""
        values, given = self._terms[position]
        values = (values if given is None else values[given]).astype(np.float64)
        if len(values) == 0:
            return "its condition is never true on this support"
        other_rows = self.rows.of_constraints(others)
        if self.rows.sides[other_rows].any():
            return ""
        features = self.features.select(other_rows)
        low = least_mean(values, features)
        negated_high = least_mean(-values, features)
        if low is None or negated_high is None:
            return ""
        constraint = self.constraints[position]
        ends = show_range(low, -negated_high, constraint.nearest(low), exact=not others)
        where = "given the rest," if others else "on this support"
        return f"{where} {constraint.expectation.describe(self.grid.names)} lies in {ends}"
