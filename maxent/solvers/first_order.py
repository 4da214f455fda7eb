"""Gradient descent and L-BFGS. `scale` gives the size of a typical step in each coordinate."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from infotheory.internal import Array
from maxent.solvers.newton import Point, line_search

# How many steps L-BFGS remembers, as in most of its implementations.
_MEMORY = 10


class _Correction(NamedTuple):
    """A step that L-BFGS remembers: s, y and s'y in the literature."""

    move: Array
    gradient_change: Array
    curvature: float


def gradient_descent(at: Callable[[Array], Point], start: Array, scale: Array) -> Iterator[Point]:
    """With a line search from Barzilai and Borwein's (1988) step length."""
    point = at(start)
    length = 1.0
    while True:
        yield point
        accepted = line_search(at, point, -length * scale**2 * point.gradient)
        if accepted is None:
            return
        move = (accepted.x - point.x) / scale
        gradient_change = (accepted.gradient - point.gradient) * scale
        curvature = move @ gradient_change
        if curvature > 0:
            length = float(curvature / (gradient_change @ gradient_change))
        else:
            length *= 2
        point = accepted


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
    point = at(start)
    memory: deque[_Correction] = deque(maxlen=_MEMORY)
    has_l1 = l1 > 0
    yield point
    while True:
        slopes = least_subgradient(point, l1)
        step = -_inverse_hessian_times(slopes, memory, scale**2)
        # The orthant to stay in. A sign of 0 leaves an x free.
        signs = np.where(point.x == 0, -np.sign(slopes), np.sign(point.x))
        signs[~has_l1] = 0
        step[has_l1 & (point.x == 0) & (step * signs <= 0)] = 0

        def within_orthant(x: Array, signs: Array = signs) -> Point:
            return at(np.where(x * signs < 0, 0, x))

        accepted = line_search(within_orthant, point, step, float(l1 @ (signs * step)))
        if accepted is None:
            if not memory:
                return
            memory.clear()
            continue
        move = accepted.x - point.x
        gradient_change = accepted.gradient - point.gradient
        gradient_change[move == 0] = 0
        curvature = float(move @ gradient_change)
        if curvature > 0:
            memory.append(_Correction(move, gradient_change, curvature))
        point = accepted
        yield point


def _inverse_hessian_times(slopes: Array, memory: deque[_Correction], diagonal: Array) -> Array:
    """Nocedal's (1980) two loops over the remembered steps."""
    product = slopes.copy()
    amounts = []
    for move, gradient_change, curvature in reversed(memory):
        amounts.append(move @ product / curvature)
        product -= amounts[-1] * gradient_change
    product *= diagonal
    if memory:
        _, gradient_change, curvature = memory[-1]
        product *= curvature / (gradient_change @ (diagonal * gradient_change))
    for (move, gradient_change, curvature), amount in zip(memory, reversed(amounts), strict=True):
        product += (amount - gradient_change @ product / curvature) * move
    return product
