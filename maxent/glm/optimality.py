"""Checks that a GLM's likelihood is at its maximum, in a way that no choice of units affects."""

from __future__ import annotations

import math
from functools import partial

import numpy as np

from infotheory.internal import Array
from maxent.designs.observations import Observations
from maxent.glm.likelihood import TRACE_OF_RIDGE, Fitted, Likelihood
from maxent.solvers.linear import inverse_of
from maxent.solvers.newton import Iterate

# A step that takes this share of a row's score, to first order, is near changing its sign.
_FADING = 0.9
# Near the edge of a link's domain, the curvature holds only for a step that is short beside η.
_LONGEST_MOVE = 0.5
_MOST_ROUNDS = 8
# Rounding leaves each y and η uncertain by about this share of it, in a sum of a few terms.
_ROUNDING = 1e-14


def allowed_decrement(likelihood: Likelihood, tol: float) -> float:
    """`tol` of a typical row's score, for each row, so the units of y do not matter."""
    facts, family = likelihood.facts, likelihood.family
    mean, typical, largest = facts.y / facts.rows, 1.0, 1.0
    if family == "poisson":
        typical = largest = math.sqrt(mean) or 1.0
    elif family == "gaussian":
        is_identity = likelihood.link == "identity"

        def squares(rows: Observations) -> tuple[float, float]:
            offset = rows.offset if is_identity and rows.offset is not None else 0.0
            return np.square(rows.y - mean).sum(), np.square(np.abs(rows.y) + np.abs(offset)).sum()

        typical, largest = np.sqrt(np.array(likelihood.parts.sum(squares)) / facts.rows)
    return math.sqrt(facts.mass) * (tol * typical + _ROUNDING * largest or 1.0)


def is_optimal(likelihood: Likelihood, allowed: float, iterate: Iterate) -> bool:
    """Whether Newton's decrement is within what is `allowed`, and can be trusted.

    It cannot if the step would all but finish off some row, because that row's curvature, which
    is about to vanish, may hide what the others have to gain. So it must hold without such rows.
    """
    if not iterate.decrement <= allowed:
        return False
    point, left_out = iterate.point, 0.0
    for _ in range(_MOST_ROUNDS):
        information = likelihood.information(point.x, observed=likelihood.has_edge)
        step = -inverse_of(information, TRACE_OF_RIDGE)(point.gradient)
        squared = -float(step @ point.gradient)
        if not squared + left_out <= allowed**2:
            return False
        if likelihood.has_edge:
            return bool(
                likelihood.total(partial(_longest_move, step), point.x, max) < _LONGEST_MOVE
            )
        if likelihood.response.has_dispersion:  # No row of these can be fitted ever better.
            return True
        rows, loss = likelihood.total(partial(_count_fading, step, squared), point.x)
        if not rows:
            return True
        likelihood, left_out = _without_fading(likelihood, point.x, step, squared), left_out + loss
        if not likelihood.facts.rows:
            return bool(left_out <= allowed**2)
        point = likelihood.at(point.x)
    return False


def _longest_move(step: Array, part: Fitted) -> float:
    return float(np.abs(part.design.dot(step) / part.eta).max())


def _fading(step: Array, squared_decrement: float, part: Fitted) -> Array:
    """The rows whose loss the step would take most of. None holds more than the step gains."""
    residuals = np.abs(part.residuals)
    rows = np.flatnonzero(part.mass * residuals <= 2 * squared_decrement)
    rows = rows[(part.signs[rows] != 0) & (residuals[rows] > 0)] if len(rows) else rows
    if not len(rows):
        return rows
    changes = part.signs[rows] * part.design.take(rows).dot(step) * part.slope[rows]
    fading: Array = rows[changes >= _FADING * residuals[rows]]
    return fading


def _count_fading(step: Array, squared_decrement: float, part: Fitted) -> tuple[int, float]:
    """How many, and their loss, which so near its limit of 0 is the residual."""
    rows = _fading(step, squared_decrement, part)
    return len(rows), float(part.mass[rows] @ np.abs(part.residuals[rows])) if len(rows) else 0.0


def _without_fading(
    likelihood: Likelihood, x: Array, step: Array, squared_decrement: float
) -> Likelihood:
    family, link = likelihood.family, likelihood.link

    def others(rows: Observations) -> Observations | None:
        is_kept = np.ones(len(rows.y), dtype=bool)
        with np.errstate(all="ignore"):
            part = Fitted(rows, rows.predictor(x), family, link)
            is_kept[_fading(step, squared_decrement, part)] = False
        return rows.where(is_kept)

    return likelihood.map(others)
