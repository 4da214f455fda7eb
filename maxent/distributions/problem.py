"""Constraints evaluated on their states, and the explanation when they cannot hold."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from infotheory.columns.column import Array
from infotheory.errors import InputError
from maxent.distributions.faces import least_mean
from maxent.distributions.features import Features
from maxent.distributions.solve import Solution, solve
from maxent.distributions.states import Grid
from maxent.errors import ConvergenceError, InfeasibleError
from maxent.language.constraints import Constraint

MOST_VALUES = 2_000_000_000


class Problem:
    def __init__(self, constraints: Sequence[Constraint], grid: Grid) -> None:
        if len(constraints) * grid.size > MOST_VALUES:
            raise InputError(
                f"{len(constraints):,} constraints on {grid.size:,} states are past the limit of "
                f"{MOST_VALUES:,} for their product. Use fewer variables or coarser values."
            )
        self.constraints, self.grid = constraints, grid
        self.conditions: list[Array | None] = []
        columns = []
        for constraint in constraints:
            values, given = grid.terms(constraint.expectation)
            if given is not None:
                values = np.where(given, values - np.float64(constraint.target), 0)
            self._check_finite(values, constraint)
            columns.append(values)
            self.conditions.append(given)
        targets = np.array([constraint.target for constraint in constraints])
        shifts = np.where([given is None for given in self.conditions], targets, 0)
        self.features = Features(columns, shifts, np.abs(targets), grid.size)

    def _check_finite(self, values: Array, constraint: Constraint) -> None:
        with np.errstate(all="ignore"):
            if values.dtype.kind != "f" or np.isfinite(values @ values):
                return
        state = int(np.argmax(np.nan_to_num(np.abs(values), nan=np.inf)))
        raise InputError(
            f"{constraint.expectation.expression.describe(self.grid.names)} is {values[state]} at "
            f"{self.grid.describe_state(state)}. Leave that value out of the support, or rescale."
        )

    def solve(self) -> Solution:
        everything = list(range(len(self.constraints)))
        solution = self._solve(everything)
        if solution is None:
            raise self._explain(self._shrink([], everything))
        return solution

    def _solve(self, chosen: list[int]) -> Solution | None:
        solution = solve(self.features.select(chosen))
        return None if solution is None or self._impossible(solution, chosen) else solution

    def _impossible(self, solution: Solution, chosen: list[int]) -> list[int]:
        """The constraints whose condition has probability 0. No other fit would give it more."""
        states = slice(None) if solution.states is None else solution.states
        return [i for i in chosen if (c := self.conditions[i]) is not None and not c[states].any()]

    def _conflicts(self, chosen: list[int]) -> bool:
        try:
            return self._solve(chosen) is None
        except ConvergenceError:
            return False

    def _shrink(self, kept: list[int], open_: list[int]) -> list[int]:
        """A part of `open_` that conflicts along with `kept`, from which none can be dropped.

        This is QuickXplain (Junker, 2004), which needs few fits when the conflict is small.
        """
        if len(open_) == 1:
            return open_
        early, late = open_[: len(open_) // 2], open_[len(open_) // 2 :]
        if self._conflicts(kept + early):
            return self._shrink(kept, early)
        late = self._shrink(kept + early, late)
        return late if self._conflicts(kept + late) else self._shrink(kept + late, early) + late

    def _explain(self, conflict: list[int]) -> InfeasibleError:
        names = self.grid.names
        texts = tuple(self.constraints[index].describe(names) for index in conflict)
        if len(texts) == 1:
            problem = f"{texts[0]} cannot hold"
        else:
            problem = f"{', '.join(texts[:-1])} and {texts[-1]} cannot hold together"
        return InfeasibleError(f"{problem}{self._reason(conflict)}.", texts)

    def _reason(self, conflict: list[int]) -> str:
        names, is_alone = self.grid.names, len(conflict) == 1
        forced = solve(self.features.select(conflict))
        if forced is not None:
            given = self.constraints[self._impossible(forced, conflict)[0]].expectation.given
            assert given is not None
            if not is_alone:
                return f": they leave the condition {given.describe(names)} no probability"
        plain = [index for index in conflict if is_alone or self.conditions[index] is None]
        if not plain:
            return ""
        expectation = self.constraints[plain[-1]].expectation
        values, condition = self.grid.terms(expectation)
        values = values.astype(np.float64) if condition is None else values[condition] + 0.0
        if len(values) == 0:
            return ": its condition is never true on this support"
        others = self.features.select([index for index in conflict if index != plain[-1]])
        low, negated_high = least_mean(values, others), least_mean(-values, others)
        if low is None or negated_high is None:
            return ""
        ends = _show_range(low, -negated_high, self.constraints[plain[-1]].target, is_alone)
        where = "on this support" if is_alone else "given the rest,"
        return f": {where} {expectation.describe(names)} lies in {ends}"


def _show_range(low: float, high: float, target: float, exact: bool) -> str:
    """With enough digits to show that the target is outside."""
    noise = 0 if exact else 1e-12 * max(abs(low), abs(high), abs(target))
    ends = [end if abs(end) > noise else 0.0 for end in (low, high)]
    for digits in range(6, 18):
        shown = [f"{end:.{digits}g}" for end in ends]
        if not float(shown[0]) <= target <= float(shown[1]):
            break
    return f"[{shown[0]}, {shown[1]}]"
