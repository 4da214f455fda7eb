"""Proximal Newton steps for an L1 penalty, on the weights that are not 0 or most want not to be."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from infotheory.columns.column import Array
from maxent.classifier.hessian import LARGEST_FACTOR
from maxent.classifier.objective import Objective
from maxent.solvers.first_order import least_subgradient
from maxent.solvers.linear import inverse_of
from maxent.solvers.newton import Iterate, Point, line_search

_FEWEST_JOINING = 100
# Sweeps end once one gains this share of what the first did, or after this many.
_SWEEP_ACCURACY, _MOST_SWEEPS = 1e-4, 100
_MOST_SOLVES = 30


def proximal_newton(objective: Objective, start: Array) -> Iterator[Iterate]:
    """It also ends if it would have to factor too large a matrix."""
    point: Point | None = objective.at(start)
    l1 = objective.l1
    while point is not None:
        is_in = (point.x != 0) | (l1 == 0)
        wants = np.abs(least_subgradient(point, l1)) * ~is_in
        waiting = np.flatnonzero(wants)
        room = min(max(int(is_in.sum()), _FEWEST_JOINING), LARGEST_FACTOR - int(is_in.sum()))
        if room <= 0:
            return
        is_in[waiting[np.argsort(-wants[waiting])[:room]]] = True
        chosen, step = np.flatnonzero(is_in), np.zeros(objective.size)
        hessian = objective.hessian(point, chosen).matrix
        step[chosen] = _model_minimum(hessian, point.gradient[chosen], point.x[chosen], l1[chosen])
        step[chosen] -= point.x[chosen]
        penalty_change = float(l1 @ (np.abs(point.x + step) - np.abs(point.x)))
        slope = float(step @ point.gradient) + penalty_change
        yield Iterate(point, step, math.sqrt(max(-slope, 0)))
        point = line_search(objective.at, point, step, penalty_change)


def _model_minimum(hessian: Array, gradient: Array, start: Array, l1: Array) -> Array:
    """The x with the least gradient·d + ½ d'·hessian·d + Σ l1·|x|, where d = x - start.

    Coordinate descent finds which weights are not 0, but crawls where columns are alike. A solve
    on those weights does not, and is followed until one of them reaches 0.
    """
    from maxent.classifier.kernels import lasso_sweep

    x, slopes = start.copy(), gradient.copy()
    for _ in range(_MOST_SOLVES):
        first = lasso_sweep(hessian, slopes, x, l1)
        for _ in range(_MOST_SWEEPS):
            if lasso_sweep(hessian, slopes, x, l1) <= _SWEEP_ACCURACY * first:
                break
        while True:
            free = np.flatnonzero((x != 0) | (l1 == 0))
            if not len(free):
                return x
            solve = inverse_of(hessian[np.ix_(free, free)], ridge=1e-14)
            step = -solve(slopes[free] + l1[free] * np.sign(x[free]))
            is_crossing = (l1[free] > 0) & (x[free] * (x[free] + step) < 0)
            lengths = np.where(is_crossing, -x[free], 1) / np.where(is_crossing, step, 1)
            moved = np.where(
                is_crossing & (lengths == lengths.min()), -x[free], lengths.min() * step
            )
            x[free] += moved
            slopes += moved @ hessian[free]
            if not is_crossing.any():
                break
        if (np.abs(slopes[x == 0]) <= l1[x == 0] * (1 + 1e-9)).all():
            break
    return x
