"""Linear programmes over the states: which must have probability 0, and what a mean can reach.

If d·g ≤ 0 in every state, then a mean of 0 rules out the states where d·g < 0. Such a direction d
exposes a face of the convex hull of g, and the solution lies on that face.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from infotheory.internal import Array, interrupts
from maxent.distributions.basis import Basis, find_basis
from maxent.distributions.features import ROUNDING, Features

_MOST_ROUNDS = 100
_FIRST_STATES = 256
_LARGEST_MULTIPLIER = 1e7


class Face(NamedTuple):
    """The states that remain, and the direction in which the multipliers run off to infinity."""

    states: Array
    direction: Array


def face_of_one(features: Features) -> Face | None:
    """The face of a single constraint whose target is at an end of its range, or beyond."""
    (lows, highs), slack = features.ranges(), ROUNDING * features.offsets
    for row in np.flatnonzero((highs <= slack) != (lows >= -slack))[:1]:
        direction = (np.arange(len(features)) == row) * (1.0 if highs[row] <= slack[row] else -1.0)
        return Face(np.flatnonzero(np.abs(features.scores(direction)) <= slack[row]), direction)
    return None


def face_of_several(features: Features, basis: Basis) -> Face | None:
    """A face that some combination of the constraints exposes, if there is one."""
    whitening = basis.whitening
    lengths = np.linalg.norm(whitening, axis=1)

    def direction_of(solution: Array) -> Array:
        direction: Array = whitening @ solution
        return np.where(np.abs(direction) > 1e-14 * lengths, direction, 0)

    def rows(states: Array) -> tuple[Array, Array]:
        whitened = interrupts.matmul(features.take(states).matrix.T, whitening)
        return whitened, np.zeros(len(states))

    def excess(solution: Array) -> Array:
        direction = direction_of(solution)
        broken: Array = features.scores(direction) - features.rounding(direction)
        return broken

    solution = minimize_over_rows(whitening.T @ basis.mean, rows, excess, features.states, 1.0)
    if solution is None or np.abs(solution).max(initial=0) < 0.5:
        return None
    direction = direction_of(solution)
    values, rounding = features.scores(direction), features.rounding(direction)
    # The programme works to its own tolerance, so its answer counts only if it holds to rounding.
    states = np.flatnonzero(values >= -1e3 * rounding)
    if (values > rounding).any() or len(states) == features.states:
        return None
    return Face(states, direction)


def least_mean(values: Array, features: Features) -> float | None:
    """The least mean of `values` under the constraints: the greatest t ≤ values + d·g."""
    low, scale = float(values.min()), float(np.ptp(values))
    if scale == 0 or len(features) == 0:
        return low
    scaled, whitening = (values - low) / scale, find_basis(features).whitening

    def rows(states: Array) -> tuple[Array, Array]:
        whitened = interrupts.matmul(features.take(states).matrix.T, whitening)
        return np.column_stack([whitened, np.ones(len(states))]), scaled[states]

    def excess(solution: Array) -> Array:
        values: Array = features.scores(whitening @ solution[:-1]) + solution[-1] - scaled
        return values - 1e-12

    cost = np.append(np.zeros(whitening.shape[1]), -1)
    solution = minimize_over_rows(cost, rows, excess, features.states, _LARGEST_MULTIPLIER)
    return None if solution is None else low + scale * float(solution[-1])


def minimize_over_rows(
    cost: Array,
    rows: Callable[[Array], tuple[Array, Array]],
    excess: Callable[[Array], Array],
    states: int,
    bound: float,
) -> Array | None:
    """Minimise cost·x subject to one row A·x ≤ b for each state, adding rows as they are broken."""
    from scipy.optimize import linprog

    if len(cost) == 0:
        return None
    chosen = np.unique(np.linspace(0, states - 1, _FIRST_STATES).astype(np.intp))
    options = {"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10}
    for _ in range(_MOST_ROUNDS):
        result = linprog(cost, *rows(chosen), bounds=(-bound, bound), options=options)
        if result.x is None:
            return None
        solution: Array = result.x
        broken = excess(solution)
        broken[chosen] = 0
        worst = np.flatnonzero(broken > 0)
        if len(worst) == 0:
            return solution
        # The worst rows are often alike, so an even spread of the others goes in too.
        worst = worst[interrupts.argsort(-broken[worst])]
        count = 4 * len(cost)
        chosen = np.union1d(chosen, np.append(worst[:count], worst[:: len(worst) // count + 1]))
    return None
