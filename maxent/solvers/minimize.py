"""The one place that decides when a solver stops, and says why."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import Enum

from maxent.solvers.newton import Iterate, Point

# Near a minimum, each step of Newton's method cuts the decrement by far more than this factor.
_GAINING = 4


class Reason(Enum):
    """Why a solver stopped. Each value is fit for a message."""

    CONVERGED = "the optimum was checked"
    ROUNDING = "rounding hides what is left to gain"
    BELOW_FLOOR = "the objective fell below any value that a minimum could have"
    ITERATIONS = "it ran out of iterations"
    STALLED = "no step lowered the objective"


@dataclass
class Result:
    """The last iterate, and the objective at each."""

    iterate: Iterate
    reason: Reason
    history: list[float]

    @property
    def has_converged(self) -> bool:
        return self.reason is Reason.CONVERGED


def minimize(
    iterates: Iterable[Iterate],
    is_optimal: Callable[[Iterate], bool],
    max_iter: int,
    *,
    polishes: bool = False,
    floor: float = -math.inf,
    attainable: Callable[[Point], float] | None = None,
    patience: int | None = None,
) -> Result:
    """Follow a method's iterates until one `is_optimal`. Nothing else counts as convergence.

    If it `polishes`, it goes on for as long as each step gains digits. `attainable` gives the
    decrement that rounding alone would leave at a point. It gives up once `patience` iterations
    have changed the objective by no more than rounding.
    """
    history: list[float] = []
    previous_decrement = math.inf
    idle_steps = 0
    for iterate in iterates:
        if history and abs(history[-1] - iterate.point.value) <= iterate.point.rounding:
            idle_steps += 1
        else:
            idle_steps = 0
        history.append(iterate.point.value)
        is_last = len(history) >= max_iter
        is_gaining = iterate.decrement < previous_decrement / _GAINING
        previous_decrement = iterate.decrement
        is_check_put_off = polishes and is_gaining and not is_last
        if not is_check_put_off and is_optimal(iterate):
            return Result(iterate, Reason.CONVERGED, history)
        if iterate.point.value < floor:
            return Result(iterate, Reason.BELOW_FLOOR, history)
        if attainable and not is_gaining and iterate.decrement <= attainable(iterate.point):
            return Result(iterate, Reason.ROUNDING, history)
        if is_last:
            return Result(iterate, Reason.ITERATIONS, history)
        if patience is not None and idle_steps >= patience:
            # A slow method's steps may each be lost in rounding, and still add up.
            fall = history[-1 - patience] - history[-1]
            if fall <= iterate.point.rounding:
                break
    reason = Reason.CONVERGED if is_check_put_off and is_optimal(iterate) else Reason.STALLED
    return Result(iterate, reason, history)
