"""`fit`: from constraints to a distribution."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from infotheory.errors import InputError
from maxent.distributions.problem import Problem
from maxent.distributions.result import FiniteDistribution
from maxent.distributions.states import Grid
from maxent.language.constraints import Constraint
from maxent.language.expressions import variables_of
from maxent.language.variables import Finite


def fit(*constraints: Constraint | Iterable[Constraint], over: Any = None) -> FiniteDistribution:
    """The distribution with the most entropy among those that meet the constraints (Jaynes, 1957).

    It has the form p ∝ exp(λ·f). States that the constraints rule out get exactly 0. If no
    distribution fits, `InfeasibleError` names the constraints that conflict. `over` adds variables
    that no constraint mentions.

    >>> from maxent import E, Finite
    >>> x = Finite(range(1, 7))
    >>> fit(E(x) == 4.5).pmf([1, 6]).round(4)
    array([0.0544, 0.3475])
    """
    stated = [item for group in constraints for item in _as_list(group)]
    for constraint in stated:
        if not isinstance(constraint, Constraint):
            raise InputError(
                f"{constraint!r} is not a constraint. Write one as E(x) == 4.5 or P(x > 3) == 0.5."
            )
    grid = Grid(_variables(stated, [] if over is None else _as_list(over)))
    problem = Problem(stated, grid)
    solution = problem.solve()
    logs = solution.log_probabilities
    if solution.states is not None:
        logs = np.full(grid.size, -np.inf)
        logs[solution.states] = solution.log_probabilities
    targets = np.array([constraint.target for constraint in stated])
    achieved = targets + solution.residuals
    for index, given in enumerate(problem.conditions):
        if given is not None:
            weights = np.exp(logs[given] - logs[given].max())
            miss = np.average(problem.features.columns[index][given], weights=weights)
            achieved[index] = targets[index] + miss
    summary = pd.DataFrame(
        np.column_stack([targets, achieved, solution.multipliers]),
        pd.Index([c.expectation.describe(grid.names) for c in stated], name="constraint"),
        ["target", "achieved", "multiplier"],
    )
    return FiniteDistribution(grid, logs, summary)


def _as_list(items: Any) -> list[Any]:
    return list(items) if isinstance(items, Iterable) and not isinstance(items, str) else [items]


def _variables(constraints: list[Constraint], over: list[Any]) -> list[Finite]:
    for variable in over:
        if not isinstance(variable, Finite):
            raise InputError(f"over must hold variables, not {variable!r}.")
    mentioned = [variable for c in constraints for variable in c.expectation.variables]
    variables = [v for v in variables_of([*mentioned, *over]) if isinstance(v, Finite)]
    if not variables:
        raise InputError("fit needs a constraint, or a variable in over=.")
    names = [variable.name for variable in variables if variable.name is not None]
    if len(set(names)) < len(names):
        raise InputError(
            f"Two different variables are named {max(names, key=names.count)!r}. Create it once "
            "and use that object in every constraint, or give them different names."
        )
    return sorted(variables, key=lambda variable: variable.serial)
