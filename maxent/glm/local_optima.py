"""Searches among the local optima of least squares on exp(η).

A row costs at most y²/2 however far its mean falls below y. So one optimum may bend the fit to
reach an influential row, while another gives that row up and suits the rest.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from infotheory.internal import Array
from maxent.designs.observations import Observations
from maxent.glm.descent import ROUGH_TOL, descend
from maxent.glm.likelihood import FittedRows, Likelihood
from maxent.glm.responses import GammaResponse
from maxent.solvers.linear import inverse_of
from maxent.solvers.minimize import Result

# For the gamma start, y counts as at least this share of its mean.
_LEAST_Y = 0.05
# A point of X is influential if its rows have this much leverage, or share of the objective.
_INFLUENTIAL = 0.05
# Only rows that have this much alone count toward that.
_NOTABLE = 0.005
# A row that was given up is reached once its weight is this many times larger.
_INSISTING = 1000.0
# Each try costs a fit, so only the most influential points get one, in a few rounds.
_MOST_TRIES = 8
_MOST_ROUNDS = 5
_STEPS_A_TRY = 50
# A step down exp's slope gains only a factor of e, so a start this many times worse is hopeless.
_FARTHEST = 1e20
# Rows with η this close are at the same point of X.
_SAME_ETA = 1e-9


def best_local_optimum(likelihood: Likelihood, tol: float, max_iter: int) -> Result:
    """From two starts, and then from each fit that gains by giving up or reaching some rows."""
    best = descend(likelihood, tol, max_iter)
    gamma_start = _gamma_start(likelihood, max_iter)
    if _is_within_reach(likelihood, gamma_start, best):
        best = _better(best, descend(likelihood, tol, max_iter, gamma_start), tol)
    for _ in range(_MOST_ROUNDS):
        start = _better_start(likelihood, best)
        if start is None:
            break
        best = descend(likelihood, tol, max_iter, start)
    return best


def _better(first: Result, second: Result, tol: float) -> Result:
    """The lower one or, if they end at one optimum, the first that converged."""
    least = min(first.history[-1], second.history[-1])
    lowest = [result for result in (first, second) if result.history[-1] <= least * (1 + tol)]
    return max(lowest, key=lambda result: result.has_converged)


def _gamma_start(likelihood: Likelihood, max_iter: int) -> Array:
    """A gamma fit counts relative errors and has one optimum, so it makes a different start."""
    mean = likelihood.start_mean
    positive = likelihood.map(lambda rows: replace(rows, y=np.maximum(rows.y, _LEAST_Y * mean)))
    gamma = replace(positive, response=GammaResponse("log"), l2=likelihood.l2 / mean**2)
    return descend(gamma, ROUGH_TOL, max_iter).iterate.point.x


def _better_start(likelihood: Likelihood, best: Result) -> Array | None:
    """A rough optimum that beats `best`, if changing sides on some point of X leads to one."""
    point = best.iterate.point
    covariance = inverse_of(likelihood.information(point.x))(np.eye(likelihood.width))
    reached = _most_influential(likelihood, point.x, partial(_leverages, covariance))
    given_up = _most_influential(likelihood, point.x, partial(_shares_given_up, point.value))
    tries = [(eta, 0.0) for eta in reached] + [(eta, _INSISTING) for eta in given_up]
    for eta, factor in tries:
        reweighted = likelihood.map(partial(_reweighted, point.x, eta, factor))
        if not reweighted.totals.rows:
            continue
        start = descend(reweighted, ROUGH_TOL, _STEPS_A_TRY, point.x).iterate.point.x
        if _is_within_reach(likelihood, start, best):
            rival = descend(likelihood, ROUGH_TOL, _STEPS_A_TRY, start).iterate.point
            if rival.value < point.value * (1 - ROUGH_TOL**2):
                return rival.x
    return None


def _is_within_reach(likelihood: Likelihood, start: Array, best: Result) -> bool:
    return likelihood.at(start).value < _FARTHEST * best.iterate.point.value


def _most_influential(
    likelihood: Likelihood, x: Array, influence_of: Callable[[FittedRows], Array]
) -> Array:
    """The η of the points of X with the most influence. It names a row wherever that is stored."""

    def notable(rows: FittedRows) -> Array:
        influences = influence_of(rows)
        return np.column_stack([rows.eta, influences])[influences >= _NOTABLE]

    etas, influences = likelihood.sum_at(x, notable, lambda a, b: np.vstack([a, b])).T
    distinct_etas, groups = np.unique(etas, return_inverse=True)
    totals = np.bincount(groups, influences)
    largest = np.argsort(-totals, kind="stable")[:_MOST_TRIES]
    influential: Array = distinct_etas[largest[totals[largest] >= _INFLUENTIAL]]
    return influential


def _leverages(covariance: Array, rows: FittedRows) -> Array:
    """The diagonal of the hat matrix."""
    leverages: Array = rows.mass * rows.curvatures * rows.design.quadratic_forms(covariance)
    return leverages


def _shares_given_up(objective: float, rows: FittedRows) -> Array:
    """Each row's share of the objective, if its mean is so low that its loss is concave there."""
    return np.where(rows.mean < rows.y / 2, rows.mass * rows.losses / objective, 0)


def _reweighted(x: Array, eta: float, factor: float, rows: Observations) -> Observations | None:
    is_chosen = np.abs(rows.predictor(x) - eta) <= _SAME_ETA
    mass = np.where(is_chosen, factor * rows.mass, rows.mass)
    return replace(rows, mass=mass).where(mass > 0)
