"""Checks that a GLM's likelihood is at its maximum, in a way that no choice of units affects."""

from __future__ import annotations

import math
from functools import partial

import numpy as np

from infotheory.internal import Array
from maxent.designs.observations import Observations
from maxent.glm.likelihood import TRACE_OF_RIDGE, FittedRows, Likelihood
from maxent.solvers.linear import inverse_of
from maxent.solvers.newton import Iterate

# A row is fading if a step takes this share of its residual, to first order.
_FADING = 0.9
# Fading rows are left out, and the rest checked again, at most this many times.
_MOST_ROUNDS = 8
# Near the edge of a link's domain, the curvature holds only for a step under this share of η.
_LONGEST_MOVE = 0.5
# Rounding leaves each y and η uncertain by about this share of it, in a sum of a few terms.
_ROUNDING = 1e-14


def allowed_decrement(likelihood: Likelihood, tol: float) -> float:
    """`tol` of a typical row's score, for each row, so the units of y do not matter."""
    totals = likelihood.totals
    residual_size, term_size = likelihood.response.residual_sizes(
        likelihood.parts, totals.rows, totals.y / totals.rows
    )
    per_row = tol * residual_size + _ROUNDING * term_size
    if per_row == 0:  # Every y is 0, so there are no units to go by.
        per_row = 1.0
    return math.sqrt(totals.mass) * per_row


def is_optimal(likelihood: Likelihood, allowed: float, iterate: Iterate) -> bool:
    """Whether Newton's decrement is within what is `allowed`, and can be trusted.

    It cannot if the step would all but finish off some row, because that row's curvature, which
    is about to vanish, may hide what the others have to gain. So it must hold without such rows.
    """
    if not iterate.decrement <= allowed:
        return False
    response = likelihood.response
    point = iterate.point
    loss_left_out = 0.0
    for _ in range(_MOST_ROUNDS):
        information = likelihood.information(point.x, observed=response.has_edge)
        step = -inverse_of(information, TRACE_OF_RIDGE)(point.gradient)
        squared_decrement = -float(step @ point.gradient)
        if not squared_decrement + loss_left_out <= allowed**2:
            return False
        if response.has_edge:
            longest_move = likelihood.sum_at(point.x, partial(_longest_move, step), max)
            return bool(longest_move < _LONGEST_MOVE)
        if not response.can_separate:
            return True
        count, loss = likelihood.sum_at(point.x, partial(_count_fading, step, squared_decrement))
        if not count:
            return True
        likelihood = _without_fading(likelihood, point.x, step, squared_decrement)
        loss_left_out += loss
        if not likelihood.totals.rows:
            return bool(loss_left_out <= allowed**2)
        point = likelihood.at(point.x)
    return False


def _longest_move(step: Array, rows: FittedRows) -> float:
    """As a share of η."""
    return float(np.abs(rows.design.dot(step) / rows.eta).max())


def _fading(step: Array, squared_decrement: float, rows: FittedRows) -> Array:
    """The positions of the rows whose loss the step would take most of."""
    residuals = np.abs(rows.residuals)
    # No such row holds more than the step gains, which rules out most at little cost.
    small = np.flatnonzero(rows.mass * residuals <= 2 * squared_decrement)
    signs = rows.response.limit_signs(rows.y[small])
    has_way_to_go = (signs != 0) & (residuals[small] > 0)
    suspects: Array = small[has_way_to_go]
    if not len(suspects):
        return suspects
    slopes = np.broadcast_to(rows.slope, len(residuals))[suspects]
    gains = signs[has_way_to_go] * rows.design.take(suspects).dot(step) * slopes
    fading: Array = suspects[gains >= _FADING * residuals[suspects]]
    return fading


def _count_fading(step: Array, squared_decrement: float, rows: FittedRows) -> tuple[int, float]:
    """How many, and their loss, which so near its limit of 0 is the residual."""
    fading = _fading(step, squared_decrement, rows)
    if not len(fading):
        return 0, 0.0
    return len(fading), float(rows.mass[fading] @ np.abs(rows.residuals[fading]))


def _without_fading(
    likelihood: Likelihood, x: Array, step: Array, squared_decrement: float
) -> Likelihood:
    response = likelihood.response

    def others(rows: Observations) -> Observations | None:
        is_kept = np.ones(len(rows.y), dtype=bool)
        with np.errstate(all="ignore"):
            fitted = FittedRows(rows, rows.predictor(x), response)
            is_kept[_fading(step, squared_decrement, fitted)] = False
        return rows.where(is_kept)

    return likelihood.map(others)
