"""Linear programmes over the states: which must have probability 0, and what a mean can reach.

If d·g ≤ 0 in every state, then a mean of 0 rules out the states where d·g < 0. Such a direction d
exposes a face of the convex hull of g, and the solution lies on that face.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from infotheory.internal import Array, interrupts
from maxent.distributions.basis import FeatureBasis, find_basis
from maxent.distributions.features import ROUNDING, Features

# A programme starts with this many states, and each round adds some for each of its unknowns.
_FIRST_STATES = 256
_ADDED_PER_UNKNOWN = 4
_MOST_ROUNDS = 100
# The tightest that HiGHS takes.
_HIGHS_OPTIONS = {"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10}

# A part of a direction this small, next to the most it could be, is left over from rounding.
_NEGLIGIBLE_PART = 1e-14
# A state lies on a face if it misses it by less than this many times its rounding error.
_FACE_THICKNESS = 1e3
# `least_mean` works on values scaled to [0, 1], to this precision and with multipliers up to this.
_MEAN_PRECISION = 1e-12
_LARGEST_MULTIPLIER = 1e7


class Face(NamedTuple):
    """The states that remain, and the direction in which the multipliers run off to infinity."""

    states: Array
    direction: Array


def face_of_one(features: Features) -> Face | None:
    """The face of a single constraint whose target is at an end of its range, or beyond."""
    lows, highs = features.ranges()
    slack = ROUNDING * features.offsets
    is_never_above = highs <= slack
    is_never_below = lows >= -slack
    # A row that is both is 0 in every state, and rules nothing out.
    one_sided = np.flatnonzero(is_never_above != is_never_below)
    if len(one_sided) == 0:
        return None
    row = one_sided[0]
    direction = np.zeros(len(features))
    direction[row] = 1.0 if is_never_above[row] else -1.0
    return Face(np.flatnonzero(np.abs(features.scores(direction)) <= slack[row]), direction)


def face_of_several(features: Features, basis: FeatureBasis) -> Face | None:
    """A face that some combination of the constraints exposes, if there is one.

    The programme makes the mean of d·g as negative as it can, with d·g ≤ 0 in every state.
    """
    whitening = basis.whitening
    negligible = _NEGLIGIBLE_PART * np.linalg.norm(whitening, axis=1)

    def direction_of(whitened: Array) -> Array:
        direction: Array = whitening @ whitened
        return np.where(np.abs(direction) > negligible, direction, 0)

    def inequalities(states: Array) -> tuple[Array, Array]:
        return _whitened_states(features, states, whitening), np.zeros(len(states))

    def violations(whitened: Array) -> Array:
        direction = direction_of(whitened)
        excess: Array = features.scores(direction) - features.rounding(direction)
        return excess

    cost = whitening.T @ basis.mean
    best = _minimize_over_states(cost, inequalities, violations, features.state_count, bound=1.0)
    # Any multiple of a direction is one too, so the best is either 0 or reaches the bound of 1.
    if best is None or np.abs(best).max(initial=0) < 0.5:
        return None
    direction = direction_of(best)
    scores = features.scores(direction)
    rounding = features.rounding(direction)
    # The programme works to its own tolerance, so its answer counts only if it holds to rounding.
    states = np.flatnonzero(scores >= -_FACE_THICKNESS * rounding)
    if (scores > rounding).any() or len(states) == features.state_count:
        return None
    return Face(states, direction)


def least_mean(values: Array, features: Features) -> float | None:
    """The least mean of `values` under the constraints, or None if the programme fails.

    By duality it is the greatest t with t + d·g ≤ values in every state. The unknowns are d and t.
    """
    low = float(values.min())
    width = float(np.ptp(values))
    if width == 0 or len(features) == 0:
        return low
    scaled = (values - low) / width
    whitening = find_basis(features).whitening

    def inequalities(states: Array) -> tuple[Array, Array]:
        whitened = _whitened_states(features, states, whitening)
        return np.column_stack([whitened, np.ones(len(states))]), scaled[states]

    def violations(unknowns: Array) -> Array:
        excess: Array = features.scores(whitening @ unknowns[:-1]) + unknowns[-1] - scaled
        return excess - _MEAN_PRECISION

    cost = np.append(np.zeros(whitening.shape[1]), -1)
    best = _minimize_over_states(
        cost, inequalities, violations, features.state_count, bound=_LARGEST_MULTIPLIER
    )
    return None if best is None else low + width * float(best[-1])


def _whitened_states(features: Features, states: Array, whitening: Array) -> Array:
    """g[state, direction] in some states."""
    whitened: Array = interrupts.matmul(features.take(states).matrix.T, whitening)
    return whitened


def _minimize_over_states(
    cost: Array,
    inequalities: Callable[[Array], tuple[Array, Array]],
    violations: Callable[[Array], Array],
    state_count: int,
    bound: float,
) -> Array | None:
    """Minimise cost·x, with |x| ≤ bound and one inequality A·x ≤ b for each state.

    `inequalities` gives A and b for some states, and `violations` gives A·x - b for all of them.
    States join the programme only when its answer violates theirs.
    """
    from scipy.optimize import linprog

    if len(cost) == 0:
        return None
    chosen = np.unique(np.linspace(0, state_count - 1, _FIRST_STATES).astype(np.intp))
    count = _ADDED_PER_UNKNOWN * len(cost)
    for _ in range(_MOST_ROUNDS):
        x: Array | None = linprog(
            cost, *inequalities(chosen), bounds=(-bound, bound), options=_HIGHS_OPTIONS
        ).x
        if x is None:
            return None
        excess = violations(x)
        excess[chosen] = 0
        violated = np.flatnonzero(excess > 0)
        if len(violated) == 0:
            return x
        worst_first = violated[interrupts.argsort(-excess[violated])]
        # The worst are often alike, so an even spread of the others goes in too.
        evenly_spread = worst_first[:: len(worst_first) // count + 1]
        chosen = np.union1d(chosen, np.append(worst_first[:count], evenly_spread))
    return None
