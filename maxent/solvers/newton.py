"""Newton's method with a line search."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Protocol

from infotheory.internal import Array

# The usual constants of the Wolfe conditions.
_SUFFICIENT_DECREASE = 1e-4
_SUFFICIENT_FLATTENING = 0.9
# Each backtrack keeps between these shares of the step.
_LEAST_KEPT = 0.1
_MOST_KEPT = 0.5
# This many halvings take a step below the last digit of a float.
_MOST_BACKTRACKS = 60
# A search gives up once the step could gain only this share of the value's rounding error.
_HOPELESS_GAIN = 1 / 16


@dataclass(slots=True)
class Point:
    """An objective at `x`. `rounding` bounds the error in `value`, which is inf off its domain."""

    x: Array
    value: float
    gradient: Array
    rounding: float


class Objective(Protocol):
    """What Newton's method needs of the function that it minimises."""

    def at(self, x: Array) -> Point: ...

    def inverse_hessian(self, point: Point) -> Callable[[Array], Array]:
        """Multiplies by the inverse of the Hessian, or of a positive definite stand-in for it."""


@dataclass(slots=True)
class Iterate:
    """A point, and the Newton step from it.

    `decrement` is the gradient's length in the Hessian's metric, which no change of units affects.
    Half its square estimates how far the value is above the minimum. Other methods give their own
    estimate, and `is_bound` if it cannot be too low.
    """

    point: Point
    step: Array
    decrement: float
    is_bound: bool = False


def newton(objective: Objective, start: Array, reuse_below: float = 0.0) -> Iterator[Iterate]:
    """Yield iterates for as long as the caller wants them and the objective can be lowered.

    The Hessian is kept while each step cuts the decrement to less than `reuse_below` of what it
    was. The gradient is always exact, so that changes the cost and not the answer.
    """
    point = objective.at(start)
    solve = objective.inverse_hessian(point)
    current = _iterate(point, solve)
    while True:
        yield current
        accepted = line_search(objective.at, current.point, current.step)
        if accepted is None:
            return
        reused = _iterate(accepted, solve) if reuse_below else None
        if reused is not None and reused.decrement < reuse_below * current.decrement:
            current = reused
        else:
            solve = objective.inverse_hessian(accepted)
            current = _iterate(accepted, solve)


def _iterate(point: Point, solve: Callable[[Array], Array]) -> Iterate:
    step = -solve(point.gradient)
    return Iterate(point, step, math.sqrt(max(-float(step @ point.gradient), 0.0)))


def line_search(
    at: Callable[[Array], Point], point: Point, step: Array, penalty_slope: float = 0.0
) -> Point | None:
    """Shorten a step until it lowers the objective enough. None if no length does.

    `penalty_slope` is that of a part of the value which the gradient leaves out, as L1's is.
    """
    slope = float(step @ point.gradient) + penalty_slope
    if not -math.inf < slope < 0:
        return None
    length = 1.0
    for _ in range(_MOST_BACKTRACKS):
        trial = at(point.x + length * step)
        change = trial.value - point.value
        if change <= _SUFFICIENT_DECREASE * length * slope:
            return trial
        # Near the minimum the values differ only by rounding, but the slopes still tell.
        if change <= point.rounding:
            new_slope = float(step @ trial.gradient) + penalty_slope
            if abs(new_slope) < -_SUFFICIENT_FLATTENING * slope:
                return trial
        if -length * slope < _HOPELESS_GAIN * point.rounding:
            return None
        # The minimum of the parabola through both values, within limits.
        parabola = -slope * length / (2 * (change - length * slope)) if change < math.inf else 0
        length *= min(max(parabola, _LEAST_KEPT), _MOST_KEPT)
    return None
