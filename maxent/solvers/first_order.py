"""Gradient descent and L-BFGS. `scale` gives the size of a typical step in each coordinate."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator

import numpy as np

from infotheory.internal import Array
from maxent.solvers.newton import Point, line_search

# How many steps L-BFGS remembers, as in most of its implementations.
_MEMORY = 10


def gradient_descent(at: Callable[[Array], Point], start: Array, scale: Array) -> Iterator[Point]:
    """With a line search from Barzilai and Borwein's (1988) step length."""
    point, length = at(start), 1.0
    yield point
    while (found := line_search(at, point, -length * scale**2 * point.gradient)) is not None:
        moved, change = (found.x - point.x) / scale, (found.gradient - point.gradient) * scale
        length = float(moved @ change / (change @ change)) if moved @ change > 0 else 2 * length
        yield (point := found)


def slopes_at_zero(gradient: Array, l1: Array) -> Array:
    """What is left of each slope once l1·|x| has held it back."""
    slopes: Array = np.sign(gradient) * np.maximum(np.abs(gradient) - l1, 0)
    return slopes


def least_subgradient(point: Point, l1: Array) -> Array:
    """Of an objective whose gradient leaves out Σ l1·|x|. It is 0 at the minimum."""
    at_zero = slopes_at_zero(point.gradient, l1)
    slopes: Array = np.where(point.x == 0, at_zero, point.gradient + l1 * np.sign(point.x))
    return slopes


def lbfgs(at: Callable[[Array], Point], start: Array, scale: Array, l1: Array) -> Iterator[Point]:
    """L-BFGS. With Σ l1·|x| in the value, no step takes an x past 0 (Andrew and Gao, 2007)."""
    point, memory = at(start), deque[tuple[Array, Array, float]](maxlen=_MEMORY)
    yield point
    while True:
        slopes = least_subgradient(point, l1)
        step = -_inverse_hessian_times(slopes, memory, scale**2)
        signs = np.where(point.x == 0, -np.sign(slopes), np.sign(point.x)) * (l1 > 0)
        step[(l1 > 0) & (point.x == 0) & (step * signs <= 0)] = 0

        def within_signs(x: Array, signs: Array = signs) -> Point:
            return at(np.where(x * signs < 0, 0, x))

        found = line_search(within_signs, point, step, float(l1 @ (signs * step)))
        if found is None:
            if not memory:
                return
            memory.clear()
            continue
        moved = found.x - point.x
        change = (found.gradient - point.gradient) * (moved != 0)
        if (curvature := float(moved @ change)) > 0:
            memory.append((moved, change, curvature))
        yield (point := found)


def _inverse_hessian_times(
    slopes: Array, memory: deque[tuple[Array, Array, float]], diagonal: Array
) -> Array:
    """Nocedal's (1980) two loops over the remembered steps."""
    result, amounts = slopes.copy(), []
    for moved, change, curvature in reversed(memory):
        amounts.append(moved @ result / curvature)
        result -= amounts[-1] * change
    result *= diagonal
    if memory:
        _, change, curvature = memory[-1]
        result *= curvature / (change @ (diagonal * change))
    for (moved, change, curvature), amount in zip(memory, reversed(amounts), strict=True):
        result += (amount - change @ result / curvature) * moved
    return result
