"""Newton's method with a line search."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Protocol

from infotheory.internal import Array

# The usual constants of the Wolfe conditions.
_SUFFICIENT_DECREASE, _SUFFICIENT_FLATTENING = 1e-4, 0.9
_MOST_BACKTRACKS = 60


@dataclass(slots=True)
class Point:
    """An objective at `x`. `rounding` bounds the error in `value`, which is inf off its domain."""

    x: Array
    value: float
    gradient: Array
    rounding: float


class Objective(Protocol):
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
        found = line_search(objective.at, current.point, current.step)
        if found is None:
            return
        reused = _iterate(found, solve) if reuse_below else None
        if reused is not None and reused.decrement < reuse_below * current.decrement:
            current = reused
        else:
            solve = objective.inverse_hessian(found)
            current = _iterate(found, solve)


def _iterate(point: Point, solve: Callable[[Array], Array]) -> Iterate:
    step = -solve(point.gradient)
    return Iterate(point, step, math.sqrt(max(-float(step @ point.gradient), 0.0)))


def line_search(
    at: Callable[[Array], Point], point: Point, step: Array, penalty_slope: float = 0.0
) -> Point | None:
    """Shorten a step until it lowers the objective enough. None if no length does.

    `penalty_slope` is that of a part of the value which the gradient leaves out, as L1's is.
    """
    slope, length = float(step @ point.gradient) + penalty_slope, 1.0
    if not -math.inf < slope < 0:
        return None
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
        if -length * slope < point.rounding / 16:
            return None
        # The minimum of the parabola through both values, within limits.
        parabola = -slope * length / (2 * (change - length * slope)) if change < math.inf else 0
        length *= min(max(parabola, 0.1), 0.5)
    return None
