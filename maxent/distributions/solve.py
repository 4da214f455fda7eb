"""Maximum entropy over a finite set of states, when every feature must have mean 0."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from infotheory.internal import Array
from maxent.distributions.basis import FeatureBasis, find_basis
from maxent.distributions.dual import BoundedDual, Dual
from maxent.distributions.faces import Face, face_of_one, face_of_several
from maxent.distributions.features import ROUNDING, Features
from maxent.errors import ConvergenceError
from maxent.solvers.minimize import minimize
from maxent.solvers.newton import Iterate, newton

# Goals for Newton's decrement, which is the distance to the targets in standard deviations.
TOLERANCE = 1e-9
# Where the last digits cost almost nothing, as in a small problem, or will be rechecked.
_POLISHED = 1e-13
# For the fit to a sample of the states, which is only a start.
_PILOT_GOAL = 1e-2
# However large rounding errors are, they stop a descent, or excuse its result, only below these.
_MOST_ROUNDING_TO_STOP = 1e-3
_MOST_ROUNDING_TO_ACCEPT = 1e-2
# A result may miss by this many times the estimate of its rounding error.
_ROUNDING_MARGIN = 16

# Newton's steps before a face is looked for, before far states are exchanged, and at the most.
_USUAL_STEPS = 15
_PATIENT_STEPS = 60
_MOST_STEPS = 500
# With many states, a Hessian is kept while each step cuts the decrement to this share.
_REUSE_HESSIAN_BELOW = 0.02

# A dual this far below its floor proves that nothing fits. A descent goes on to a wider margin.
_PROOF_MARGIN = 1e-6
_STOPPING_MARGIN = 1
# A fit this much narrower than the support may really be on a boundary.
_SUSPICIOUS_NARROWING = 1e3

# The size of the sample, and of a problem that counts as small. A pilot is for several times that.
_PILOT_STATES = 1 << 14
_LEAST_STATES_FOR_PILOT = 8 * _PILOT_STATES
# A pilot that is this much narrower than its sample rests on too few states to be trusted.
_MOST_PILOT_NARROWING = 10

# A state whose log-probability is this far below the top adds nothing to a sum of them.
_NEGLIGIBLE_LOG = 40.0
# The exchanges start from the states that are within this much of the top.
_LIKELY_LOG = 10.0
# Each exchange about halves the distance of a far state from where it belongs.
_MOST_EXCHANGES = 60
# Stands for a spread of 0 in a division.
_LEAST_SPREAD = 1e-300


@dataclass
class Solution:
    """The states that are possible (None for all), their log-probabilities, and each row's λ."""

    states: Array | None
    log_probabilities: Array
    multipliers: Array

    def on(self, features: Features) -> Features:
        """The features on the possible states."""
        return features if self.states is None else features.take(self.states)

    def everywhere(self, state_count: int) -> Array:
        """The log-probability of every state."""
        if self.states is None:
            return self.log_probabilities
        logs = np.full(state_count, -np.inf)
        logs[self.states] = self.log_probabilities
        return logs


def solve(features: Features) -> Solution | None:
    """The distribution closest to the prior in which every feature has mean 0, if there is any.

    Targets on the boundary confine it to a face of the convex hull, where the search starts again.
    """
    if features.state_count >= _LEAST_STATES_FOR_PILOT:
        solution = _solve_after_pilot(features)
        if solution is not None:
            return solution
    states = None
    # The sign with which each multiplier runs off to infinity, from the first face that moves it.
    runaway = np.zeros(len(features))
    while features.state_count:
        outcome = face_of_one(features) or _solve_or_confine(features)
        if outcome is None:
            return None
        if isinstance(outcome, Solution):
            is_infinite = runaway != 0
            outcome.multipliers[is_infinite] = np.copysign(np.inf, runaway[is_infinite])
            outcome.states = states
            return outcome
        states = outcome.states if states is None else states[outcome.states]
        runaway = np.where(runaway != 0, runaway, outcome.direction)
        features = features.take(outcome.states)
    return None


def solve_inside(features: Features, start: Array | None = None) -> Solution | None:
    """`solve` for a caller that deals with boundaries itself. None if this finds no solution.

    The multipliers begin at `start`, if that is better than 0.
    """
    if face_of_one(features):
        return None
    zeros = np.zeros(len(features))
    unwhitened = Dual(features, whitening=np.zeros((len(features), 0)), spread=zeros)
    if start is not None and unwhitened.at(start).value < unwhitened.at(zeros).value:
        # The square root of the start's distribution is wider, and so hides fewer states.
        tempered = np.exp(unwhitened.log_probabilities(unwhitened.at(start)) / 2)
        basis = find_basis(features, tempered / tempered.sum())
        if not basis.is_consistent:
            return solve_inside(features)
    else:
        start = zeros
        basis = find_basis(features)
        if not basis.is_consistent:
            return None
    dual = Dual(features, basis.whitening, basis.spread)
    # The caller's recheck is stricter than TOLERANCE, however many states there are.
    iterate = _descend(dual, start, _MOST_STEPS, goal=_POLISHED)
    return _solution(dual, iterate) if _meets_targets(dual, iterate) else None


def add_noisy_targets(features: Features, noise: Array, exact: Solution) -> Solution:
    """Add the rows whose `noise` is above 0 to the solution for the other rows."""
    features = exact.on(features)
    is_noisy = noise > 0
    exact_rows = np.flatnonzero(~is_noisy)
    uniform = np.full(features.state_count, 1 / features.state_count)
    spread = np.sqrt(features.variances(uniform, features.means(uniform)) + noise**2)
    # Its penalty makes a noisy row independent of all others, so it gets a direction to itself.
    basis = find_basis(features.select(exact_rows))
    exact_directions = np.zeros((len(features), basis.whitening.shape[1]))
    exact_directions[exact_rows] = basis.whitening
    noisy_directions = np.eye(len(features))[:, is_noisy] / spread[is_noisy]
    dual = Dual(features, np.hstack([exact_directions, noisy_directions]), spread, noise)
    iterate = _descend(dual, np.zeros(len(features)), _MOST_STEPS, floor=-math.inf)
    return _on_same_face(_checked_solution(dual, iterate), exact, exact_rows)


def add_bounds(features: Features, bounds: tuple[float, float], free: Solution) -> Solution | None:
    """Hold each probability of a solution between two multiples of its prior, if that can be."""
    low, high = bounds
    if free.states is not None and low > 0:
        return None
    features = free.on(features)
    assert features.log_prior is not None
    ratios = np.exp(free.log_probabilities - features.log_prior)
    if low <= ratios.min() and ratios.max() <= high:
        return free
    # On a face, the prior of the states that remain is scaled up to 1, and the bounds down.
    prior_mass = float(np.exp(features.log_prior).sum())
    low, high = low * prior_mass, high * prior_mass
    if high < 1:
        return None
    basis = find_basis(features)
    rescaled = replace(features, log_prior=features.log_prior - math.log(prior_mass))
    dual = BoundedDual(rescaled, basis.whitening, basis.spread, (low, high))
    # No distribution within the bounds has a KL divergence above ln(high).
    floor = max(-math.log(high), _floor(features))
    iterate = _descend(dual, np.zeros(len(features)), _MOST_STEPS, floor=floor)
    if iterate.point.value < floor - _PROOF_MARGIN:
        return None
    return _on_same_face(_checked_solution(dual, iterate), free, np.arange(len(features)))


def _on_same_face(solution: Solution, earlier: Solution, rows: Array) -> Solution:
    """Give it the states and infinite multipliers of an earlier solution, for these rows."""
    is_infinite = np.isinf(earlier.multipliers)
    solution.multipliers[rows[is_infinite]] = earlier.multipliers[is_infinite]
    solution.states = earlier.states
    return solution


def _floor(features: Features) -> float:
    """The dual bounds -KL for any distribution that fits, so a lower value proves none does."""
    return 0.0 if features.log_prior is None else float(features.log_prior.min())


def _solve_or_confine(features: Features) -> Solution | Face | None:
    """The solution in which every state is possible, or else a face that it is confined to."""
    basis = find_basis(features)
    if not basis.is_consistent:
        return None
    dual = Dual(features, basis.whitening, basis.spread)
    iterate = _descend(dual, np.zeros(len(features)), _USUAL_STEPS)
    if not _is_clearly_inside(dual, iterate):
        if face := face_of_several(features, basis):
            return face
        iterate = _descend(dual, iterate.point.x, _PATIENT_STEPS)
        may_be_feasible = iterate.point.value >= _floor(features) - _STOPPING_MARGIN
        if may_be_feasible and not _meets_targets(dual, iterate):
            iterate = _descend(dual, _start_from_few_states(dual, basis, iterate), _MOST_STEPS)
    if iterate.point.value < _floor(features) - _PROOF_MARGIN - iterate.point.rounding:
        return None
    return _checked_solution(dual, iterate)


def _start_from_few_states(dual: Dual, basis: FeatureBasis, stalled: Iterate) -> Array:
    """Better multipliers, from fits to the likely states and the far ones that they would favour.

    With high powers on a long range, Newton's method leaves a trace of mass on distant states, and
    can move it only by its own width at each step. Among a few distant states, it jumps.
    """
    features = dual.features
    best = stalled.point
    logs = dual.log_probabilities(best)
    is_chosen = logs > logs.max() - _LIKELY_LOG
    for _ in range(_MOST_EXCHANGES):
        few = Dual(features.take(np.flatnonzero(is_chosen)), basis.whitening, basis.spread)
        point = dual.at(_descend(few, np.zeros(len(features)), 2 * _PATIENT_STEPS).point.x)
        if point.value < best.value:
            best = point
        logs = dual.log_probabilities(point)
        # How much each state adds to any mean, next to the likeliest of those chosen.
        sizes = features.rounding(1 / np.maximum(few.spread, _LEAST_SPREAD)) / ROUNDING
        log_influence = logs - logs[is_chosen].max() + np.log1p(sizes)
        overlooked = np.flatnonzero(~is_chosen & (log_influence > -_NEGLIGIBLE_LOG))
        if len(overlooked) == 0:
            break
        # All that would change the fit a little join it, and the one that would change it most.
        is_chosen[overlooked[log_influence[overlooked] < 0]] = True
        is_chosen[overlooked[log_influence[overlooked].argmax()]] = True
    return best.x


def _solve_after_pilot(features: Features) -> Solution | None:
    """Start from the fit to a sample of the states. If that is inside its hull, so is this."""
    states = np.random.default_rng(0).integers(features.state_count, size=_PILOT_STATES)
    sample = features.take(np.sort(states))
    basis = find_basis(sample)
    if basis.whitening.shape[1] < len(features):
        return None
    pilot = Dual(sample, basis.whitening, basis.spread)
    start = _descend(pilot, np.zeros(len(features)), _USUAL_STEPS, goal=_PILOT_GOAL)
    if start.decrement > _PILOT_GOAL or pilot.narrowing > _MOST_PILOT_NARROWING:
        return None
    dual = Dual(features, pilot.whitening, pilot.spread, starts_near=len(features) > 1)
    iterate = _descend(dual, start.point.x, _USUAL_STEPS)
    return _solution(dual, iterate) if _is_clearly_inside(dual, iterate) else None


def _descend(
    dual: Dual, start: Array, steps: int, goal: float | None = None, floor: float | None = None
) -> Iterate:
    """Newton's method, until the decrement is down to `goal` or the dual is well below `floor`."""
    is_small = dual.features.state_count <= _PILOT_STATES
    if goal is None:
        goal = _POLISHED if is_small else TOLERANCE
    if floor is None:
        floor = _floor(dual.features)
    return minimize(
        newton(dual, start, reuse_below=0.0 if is_small else _REUSE_HESSIAN_BELOW),
        lambda iterate: iterate.decrement <= goal,
        steps,
        floor=floor - _STOPPING_MARGIN,
        attainable=lambda point: min(dual.attainable_decrement(point), _MOST_ROUNDING_TO_STOP),
    ).iterate


def _meets_targets(dual: Dual, iterate: Iterate) -> bool:
    """Whether each target is met, and every combination of them, as nearly as rounding allows."""
    point = iterate.point
    score_size = float(np.abs(point.x) @ dual.spread)
    allowed_deviations = TOLERANCE + _ROUNDING_MARGIN * score_size * ROUNDING
    allowed_misses = allowed_deviations * dual.spread + ROUNDING * dual.features.offsets
    if (np.abs(point.gradient) > allowed_misses).any():
        return False
    from_rounding = _ROUNDING_MARGIN * dual.attainable_decrement(point)
    return iterate.decrement <= max(TOLERANCE, min(from_rounding, _MOST_ROUNDING_TO_ACCEPT))


def _is_clearly_inside(dual: Dual, iterate: Iterate) -> bool:
    return dual.narrowing < _SUSPICIOUS_NARROWING and _meets_targets(dual, iterate)


def _solution(dual: Dual, iterate: Iterate) -> Solution:
    return Solution(None, dual.log_probabilities(iterate.point), iterate.point.x.copy())


def _checked_solution(dual: Dual, iterate: Iterate) -> Solution:
    if not _meets_targets(dual, iterate):
        raise ConvergenceError(
            f"The fit stopped {iterate.decrement:.2g} standard deviations from its targets, with "
            f"the worst off by {np.abs(iterate.point.gradient).max():.2g}. The constraints may be "
            "at the very edge of what is possible, or differ only in their last digits. Centre the "
            "variables, or drop constraints that nearly repeat others."
        )
    return _solution(dual, iterate)
