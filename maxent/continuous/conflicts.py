"""Turns a failure to meet the rows into an error that names the constraints at fault."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from maxent.continuous.confinement import Confinement, Infeasible
from maxent.continuous.density import Support
from maxent.continuous.interval_arithmetic import can_enclose
from maxent.continuous.panels import DEEPEST_LOG
from maxent.continuous.system import System
from maxent.distributions.diagnosis import explain, show_range
from maxent.errors import ConvergenceError
from maxent.language.constraints import Constraint
from maxent.language.variables import LineVariable

# In the range that a message shows, a value is infinite if it is this many times the largest one
# within the floats, which is itself taken to be no more than the next. Below the last, it is 0.
_STILL_GROWING = 100
_LARGEST_SHOWN = 1e248
_SMALLEST_SHOWN = 1e-250


def explain_conflict(
    constraints: Sequence[Constraint], variable: LineVariable, prior: Any, failure: Infeasible
) -> Exception:
    """An `InfeasibleError` if a conflict can be proved, and else a `ConvergenceError`."""

    def is_feasible(chosen: list[int]) -> bool:
        """True also where a conflict is not proved."""
        try:
            Confinement(System([constraints[k] for k in chosen], variable, prior)).settle()
        except Infeasible as conflict:
            return not conflict.is_proved
        return True

    def reason(conflict: list[int]) -> str:
        return "" if len(conflict) > 1 else _why_alone(constraints[conflict[0]], variable, prior)

    texts = [repr(constraint) for constraint in constraints]
    if failure.is_proved:
        return explain(texts, is_feasible, reason, failure.constraints)
    inspectable = [
        k
        for k, constraint in enumerate(constraints)
        if all(map(can_enclose, constraint.expectation.expressions))
    ]
    if 0 < len(inspectable) < len(constraints) and not is_feasible(inspectable):
        return explain(texts, is_feasible, reason, inspectable)
    return ConvergenceError(
        f"No distribution was found for {', '.join(texts[k] for k in failure.constraints)}. That "
        "is no proof, since a function there cannot be inspected between the points tried. Write "
        "it with comparisons and NumPy functions of the variable, on a bounded support."
    )


def _why_alone(constraint: Constraint, variable: LineVariable, prior: Any) -> str:
    """Why a constraint cannot hold even by itself."""
    if constraint.expectation.of_event and (constraint.low > 1 or constraint.high < 0):
        return "a probability lies in [0, 1]"
    system = System([constraint], variable, prior)
    nodes, _ = replace(Support.of(system), depth=DEEPEST_LOG).panels().rule()
    values, given = system.terms(constraint.expectation, nodes)
    values = values.astype(np.float64)
    is_beyond = nodes.is_beyond_floats
    if given is not None:
        values, is_beyond = values[given], is_beyond[given]
    if len(values) == 0:
        return "its condition has no probability on this support"
    largest = min(np.fmax.reduce(np.abs(values[~is_beyond])), _LARGEST_SHOWN)
    values[np.abs(values) > _STILL_GROWING * largest] *= np.inf
    values[np.abs(values) < _SMALLEST_SHOWN] = 0
    low, high = float(np.nanmin(values)), float(np.nanmax(values))
    target = constraint.nearest(low)
    why = f"on this support {constraint.expectation!r} lies in {show_range(low, high, target)}"
    return f"{why}, and only a point mass reaches an end" if low <= target <= high else why
