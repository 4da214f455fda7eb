"""Maximum entropy over a finite set of states, when every feature must have mean 0."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from infotheory.internal import Array
from maxent.distributions.basis import Basis, find_basis
from maxent.distributions.dual import BoundedDual, Dual
from maxent.distributions.faces import Face, face_of_one, face_of_several
from maxent.distributions.features import ROUNDING, Features
from maxent.errors import ConvergenceError
from maxent.solvers.minimize import minimize
from maxent.solvers.newton import Iterate, newton

TOLERANCE = 1e-9

# The goal where the last digits cost almost nothing, as in a small problem, or will be rechecked.
_POLISHED = 1e-13
_PILOT_STATES = 1 << 14
_USUAL_STEPS = 15
_PATIENT_STEPS = 60
_MOST_STEPS = 500
# A state whose log-probability is this far below the top adds nothing to a sum of them.
_NEGLIGIBLE_LOG = 40.0
# Each exchange about halves the distance of a far state from where it belongs.
_MOST_EXCHANGES = 60
# A fit this much narrower than the support may really be on a boundary.
_SUSPICIOUS_NARROWING = 1e3


@dataclass
class Solution:
    """The states that are possible (None for all), and their log-probabilities."""

    states: Array | None
    log_probabilities: Array
    multipliers: Array

    def on(self, features: Features) -> Features:
        return features if self.states is None else features.take(self.states)

    def everywhere(self, states: int) -> Array:
        """The log-probability of every state."""
        if self.states is None:
            return self.log_probabilities
        logs = np.full(states, -np.inf)
        logs[self.states] = self.log_probabilities
        return logs


def solve(features: Features) -> Solution | None:
    """The distribution closest to the prior in which every feature has mean 0, if there is any."""
    if features.states >= 8 * _PILOT_STATES and (solution := _solve_after_pilot(features)):
        return solution
    states, infinite = None, np.zeros(len(features))
    while features.states:
        found = face_of_one(features) or _solve_or_confine(features)
        if not isinstance(found, Face):
            if found is not None:
                found.states = states
                found.multipliers[infinite != 0] = np.copysign(np.inf, infinite[infinite != 0])
            return found
        states = found.states if states is None else states[found.states]
        infinite = np.where(infinite != 0, infinite, found.direction)
        features = features.take(found.states)
    return None


def solve_inside(features: Features, start: Array | None = None) -> Solution | None:
    """`solve` for a caller that deals with boundaries itself. None if this finds no solution."""
    if face_of_one(features):
        return None
    x, weights = np.zeros(len(features)), None
    cold = Dual(features, np.zeros((len(x), 0)), x)
    if start is not None and cold.at(start).value < cold.at(x).value:
        x = start
        weights = np.exp(cold.log_probabilities(cold.at(x)) / 2)
        weights /= weights.sum()
    basis = find_basis(features, weights)
    if not basis.consistent:
        return None if weights is None else solve_inside(features)
    dual = Dual(features, basis.whitening, basis.spread)
    # The caller's recheck is stricter than TOLERANCE, however many states there are.
    iterate = _descend(dual, x, _MOST_STEPS, goal=_POLISHED)
    return _solution(dual, iterate) if _meets_targets(dual, iterate) else None


def soften(features: Features, noise: Array, hard: Solution) -> Solution:
    """Add noisy targets, where `noise` is above 0, to the solution for the other rows."""
    features, is_soft = hard.on(features), noise > 0
    basis = find_basis(features.select(np.flatnonzero(~is_soft)))
    uniform = np.full(features.states, 1 / features.states)
    spread = np.sqrt(features.covariance(uniform, features.means(uniform), None)[1] + noise**2)
    whitening = np.zeros((len(features), basis.whitening.shape[1]))
    whitening[~is_soft] = basis.whitening
    soft = np.eye(len(features))[:, is_soft] / spread[is_soft]
    dual = Dual(features, np.hstack([whitening, soft]), spread, noise)
    found = _checked(dual, _descend(dual, np.zeros(len(features)), _MOST_STEPS, floor=-math.inf))
    return _keep_face(found, hard, np.flatnonzero(~is_soft))


def bound(features: Features, bounds: tuple[float, float], free: Solution) -> Solution | None:
    """Hold each probability of a solution between two multiples of its prior, if that can be."""
    if free.states is not None and bounds[0] > 0:
        return None
    features = free.on(features)
    assert features.log_prior is not None
    ratios = np.exp(free.log_probabilities - features.log_prior)
    if bounds[0] <= ratios.min() and ratios.max() <= bounds[1]:
        return free
    share = float(np.exp(features.log_prior).sum())
    if share * bounds[1] < 1:
        return None
    basis = find_basis(features)
    dual = BoundedDual(
        replace(features, log_prior=features.log_prior - math.log(share)),
        basis.whitening,
        basis.spread,
    )
    dual.bounds = bounds[0] * share, bounds[1] * share
    floor = max(-math.log(dual.bounds[1]), _floor(features))
    iterate = _descend(dual, np.zeros(len(features)), _MOST_STEPS, floor=floor)
    if iterate.point.value < floor - 1e-6:
        return None
    return _keep_face(_checked(dual, iterate), free, np.arange(len(features)))


def _keep_face(found: Solution, earlier: Solution, rows: Array) -> Solution:
    is_infinite = np.isinf(earlier.multipliers)
    found.multipliers[rows[is_infinite]] = earlier.multipliers[is_infinite]
    found.states = earlier.states
    return found


def _floor(features: Features) -> float:
    """The dual bounds -KL for any distribution that fits, so a lower value proves none does."""
    return 0.0 if features.log_prior is None else float(features.log_prior.min())


def _solve_or_confine(features: Features) -> Solution | Face | None:
    """The solution in which every state is possible, or else a face that it is confined to."""
    basis = find_basis(features)
    if not basis.consistent:
        return None
    dual = Dual(features, basis.whitening, basis.spread)
    iterate = _descend(dual, np.zeros(len(features)), _USUAL_STEPS)
    if not _is_clearly_inside(dual, iterate):
        if face := face_of_several(features, basis):
            return face
        iterate = _descend(dual, iterate.point.x, _PATIENT_STEPS)
        if _is_creeping(dual, iterate):
            iterate = _descend(dual, _from_few_states(dual, basis, iterate), _MOST_STEPS)
    if iterate.point.value < _floor(features) - 1e-6 - iterate.point.rounding:
        return None
    return _checked(dual, iterate)


def _is_creeping(dual: Dual, iterate: Iterate) -> bool:
    return iterate.point.value >= _floor(dual.features) - 1 and not _meets_targets(dual, iterate)


def _from_few_states(dual: Dual, basis: Basis, stalled: Iterate) -> Array:
    """Better multipliers, from fits to the likely states and the far ones that they would favour.

    With high powers on a long range, Newton's method leaves a trace of mass on distant states, and
    can move it only by its own width at each step. Among a few distant states, it jumps.
    """
    features, best = dual.features, stalled.point
    logs = dual.log_probabilities(best)
    is_chosen = logs > logs.max() - _NEGLIGIBLE_LOG / 4
    for _ in range(_MOST_EXCHANGES):
        few = Dual(features.take(np.flatnonzero(is_chosen)), basis.whitening, basis.spread)
        x = _descend(few, np.zeros(len(features)), 2 * _PATIENT_STEPS).point.x
        point = dual.at(x)
        best = point if point.value < best.value else best
        logs = dual.log_probabilities(point)
        # How much each state adds to any mean, next to the likeliest of those chosen.
        sizes = features.rounding(1 / np.maximum(few.spread, 1e-300)) / ROUNDING
        influence = logs - logs[is_chosen].max() + np.log1p(sizes)
        missing = np.flatnonzero(~is_chosen & (influence > -_NEGLIGIBLE_LOG))
        if len(missing) == 0:
            break
        is_chosen[missing[influence[missing] < 0]] = True
        is_chosen[missing[influence[missing].argmax()]] = True
    return best.x


def _solve_after_pilot(features: Features) -> Solution | None:
    """Start from the fit to a sample of the states. If that is inside its hull, so is this."""
    sample = np.sort(np.random.default_rng(0).integers(features.states, size=_PILOT_STATES))
    few = features.take(sample)
    basis = find_basis(few)
    if basis.whitening.shape[1] < len(features):
        return None
    pilot = Dual(few, basis.whitening, basis.spread)
    start = _descend(pilot, np.zeros(len(features)), _USUAL_STEPS, goal=1e-2)
    if start.decrement > 1e-2 or pilot.narrowing > _SUSPICIOUS_NARROWING / 100:
        return None
    dual = Dual(features, pilot.whitening, pilot.spread)
    dual.is_near = len(features) > 1
    iterate = _descend(dual, start.point.x, _USUAL_STEPS)
    return _checked(dual, iterate) if _is_clearly_inside(dual, iterate) else None


def _descend(
    dual: Dual, start: Array, steps: int, goal: float | None = None, floor: float | None = None
) -> Iterate:
    is_small = dual.features.states <= _PILOT_STATES
    goal = goal or (_POLISHED if is_small else TOLERANCE)
    floor = _floor(dual.features) if floor is None else floor
    result = minimize(
        newton(dual, start, reuse_below=0.0 if is_small else 0.02),
        lambda iterate: iterate.decrement <= goal,
        steps,
        floor=floor - 1,
        attainable=lambda point: min(dual.attainable_decrement(point), 1e-3),
    )
    return result.iterate


def _meets_targets(dual: Dual, iterate: Iterate) -> bool:
    point = iterate.point
    allowed = TOLERANCE + 16 * float(np.abs(point.x) @ dual.spread) * ROUNDING
    misses = np.abs(point.gradient) > allowed * dual.spread + ROUNDING * dual.features.offsets
    limit = max(TOLERANCE, min(16 * dual.attainable_decrement(point), 1e-2))
    return iterate.decrement <= limit and not misses.any()


def _is_clearly_inside(dual: Dual, iterate: Iterate) -> bool:
    return dual.narrowing < _SUSPICIOUS_NARROWING and _meets_targets(dual, iterate)


def _solution(dual: Dual, iterate: Iterate) -> Solution:
    return Solution(None, dual.log_probabilities(iterate.point), iterate.point.x.copy())


def _checked(dual: Dual, iterate: Iterate) -> Solution:
    if not _meets_targets(dual, iterate):
        raise ConvergenceError(
            f"The fit stopped {iterate.decrement:.2g} standard deviations from its targets, with "
            f"the worst off by {np.abs(iterate.point.gradient).max():.2g}. The constraints may be "
            "at the very edge of what is possible, or differ only in their last digits. Centre the "
            "variables, or drop constraints that nearly repeat others."
        )
    return _solution(dual, iterate)
