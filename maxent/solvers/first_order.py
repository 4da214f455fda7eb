"""Gradient descent and L-BFGS. `scale` is the size of a typical step in each coordinate."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from infotheory.columns.column import Array
from maxent.solvers.newton import Point, line_search


def gradient_descent(at: Callable[[Array], Point], start: Array, scale: Array) -> Iterator[Point]:
    """With a line search from Barzilai and Borwein's (1988) step length."""
    point, length = at(start), 1.0
    while (found := line_search(at, point, -length * scale**2 * point.gradient)) is not None:
        moved, change = (found.x - point.x) / scale, (found.gradient - point.gradient) * scale
        length = float(moved @ change / (change @ change)) if moved @ change > 0 else 2 * length
        yield (point := found)


def lbfgs(
    at: Callable[[Array], Point],
    start: Array,
    scale: Array,
    l1: Array,
    is_done: Callable[[Point], bool],
) -> Array:
    """Minimise the objective plus Σ l1·|x|, for which each x is split into two positive parts."""
    from scipy.optimize import Bounds, minimize

    split, last = np.flatnonzero(l1), list[Point]()

    def join(z: Array) -> Array:
        x: Array = z[: len(start)].copy()
        x[split] -= z[len(start) :]
        return x * scale

    def objective(z: Array) -> tuple[float, Array]:
        last[:] = [point := at(join(z))]
        costs = np.append(l1 * scale, (l1 * scale)[split])
        slopes = point.gradient * scale
        return point.value + costs @ z, np.append(slopes, -slopes[split]) + costs

    def callback(intermediate_result: Any) -> None:
        if is_done(last[0]):
            raise StopIteration

    lows = np.append(np.where(l1 > 0, 0, -np.inf), np.zeros(len(split)))
    first = np.maximum(np.append(start / scale, -(start / scale)[split]), lows)
    options = {"ftol": 0, "gtol": 0, "maxiter": 10**9, "maxfun": 10**9}
    bounds = Bounds(lows, np.inf) if len(split) else None
    settings = {"jac": True, "bounds": bounds, "callback": callback, "options": options}
    return join(minimize(objective, first, method="L-BFGS-B", **settings).x)
