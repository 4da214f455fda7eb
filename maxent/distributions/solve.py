"""Maximum entropy over a finite set of states."""

from __future__ import annotations

import math
from dataclasses import dataclass
from itertools import islice

import numpy as np

from infotheory.columns.column import Array
from maxent.distributions.basis import Basis, find_basis
from maxent.distributions.dual import Dual
from maxent.distributions.faces import Face, face_of_one, face_of_several
from maxent.distributions.features import ROUNDING, Features
from maxent.errors import ConvergenceError
from maxent.solvers.newton import Iterate, newton

TOLERANCE = 1e-9

# A small problem goes on to this, since the last digits cost it almost nothing.
_POLISHED = 1e-13
_PILOT_STATES = 1 << 14
_USUAL_STEPS = 15
_MOST_STEPS = 500
# A fit this much narrower than the support may really be on a boundary.
_SUSPICIOUS_NARROWING = 1e3


@dataclass
class Solution:
    """The states that are possible (None for all), and their log-probabilities."""

    states: Array | None
    log_probabilities: Array
    multipliers: Array
    residuals: Array


def solve(features: Features) -> Solution | None:
    """The distribution with the most entropy in which every feature has mean 0, if there is any."""
    if features.states >= 8 * _PILOT_STATES and (solution := _solve_after_pilot(features)):
        return solution
    states, infinite = None, np.zeros(len(features))
    while features.states:
        found = face_of_one(features) or _solve_inside(features)
        if not isinstance(found, Face):
            if found is not None:
                found.states = states
                found.multipliers[infinite != 0] = np.copysign(np.inf, infinite[infinite != 0])
            return found
        states = found.states if states is None else states[found.states]
        infinite = np.where(infinite != 0, infinite, found.direction)
        features = features.take(found.states)
    return None


def _solve_inside(features: Features) -> Solution | Face | None:
    """The solution in which every state is possible, or else a face that it is confined to."""
    basis = find_basis(features)
    if not basis.consistent:
        return None
    dual = Dual(features, basis.whitening)
    iterate = _descend(dual, np.zeros(len(features)), _USUAL_STEPS)
    if not _is_clearly_inside(dual, iterate):
        if face := face_of_several(features, basis):
            return face
        iterate = _descend(dual, iterate.point.x, _MOST_STEPS)
    # The dual bounds the entropy of any distribution that fits, and none has less than 0.
    if iterate.point.value < -1e-6 - iterate.point.rounding:
        return None
    return _checked(dual, iterate)


def _solve_after_pilot(features: Features) -> Solution | None:
    """Start from the fit to a sample of the states. If that is inside its hull, so is this."""
    sample = np.sort(np.random.default_rng(0).integers(features.states, size=_PILOT_STATES))
    few = features.take(sample)
    basis: Basis = find_basis(few)
    if basis.whitening.shape[1] < len(features):
        return None
    pilot = Dual(few, basis.whitening)
    start = _descend(pilot, np.zeros(len(features)), _USUAL_STEPS, 1e-4)
    if start.decrement > 1e-4 or pilot.narrowing > _SUSPICIOUS_NARROWING / 100:
        return None
    dual = Dual(features, pilot.whitening)
    iterate = _descend(dual, start.point.x, _USUAL_STEPS)
    return _checked(dual, iterate) if _is_clearly_inside(dual, iterate) else None


def _descend(dual: Dual, start: Array, steps: int, goal: float | None = None) -> Iterate:
    is_small = dual.features.states <= _PILOT_STATES
    goal = goal or (_POLISHED if is_small else TOLERANCE)
    for iterate in islice(newton(dual, start, reuse_below=0.0 if is_small else 0.02), steps):
        if iterate.decrement <= max(goal, dual.attainable_decrement(iterate.point)):
            break
        if iterate.point.value < -1 or not math.isfinite(iterate.decrement):
            break
    return iterate


def _has_converged(dual: Dual, iterate: Iterate) -> bool:
    return iterate.decrement <= max(TOLERANCE, 16 * dual.attainable_decrement(iterate.point))


def _is_clearly_inside(dual: Dual, iterate: Iterate) -> bool:
    return _has_converged(dual, iterate) and dual.narrowing < _SUSPICIOUS_NARROWING


def _checked(dual: Dual, iterate: Iterate) -> Solution:
    point = iterate.point
    allowed = TOLERANCE + 16 * float(np.abs(point.x) @ dual.spread) * ROUNDING
    misses = np.abs(point.gradient) > allowed * dual.spread + ROUNDING * dual.features.offsets
    if misses.any() or not _has_converged(dual, iterate):
        raise ConvergenceError(
            f"The fit stopped {iterate.decrement:.2g} standard deviations from its targets, with "
            f"the worst off by {np.abs(point.gradient).max():.2g}. The constraints may be at the "
            "very edge of what is possible, or differ only in their last digits. Centre the "
            "variables, or drop constraints that nearly repeat others."
        )
    return Solution(None, dual.log_probabilities(point), point.x.copy(), point.gradient)
