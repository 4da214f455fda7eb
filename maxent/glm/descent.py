"""Newton's method on a GLM's likelihood, and where it starts."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import partial

import numpy as np

from infotheory import InputError
from infotheory.internal import Array, OnePart
from maxent.glm.likelihood import Likelihood
from maxent.glm.optimality import allowed_decrement, is_optimal
from maxent.solvers.minimize import Result, minimize
from maxent.solvers.newton import newton

# How accurate a fit needs to be if it is only the start of another.
ROUGH_TOL = 1e-3
# A large fit starts from a pilot's, on about this many evenly spaced rows. That needs the table to
# be several times as long, and the pilot to have enough rows for each column.
_PILOT_ROWS = 1 << 15
_LEAST_PILOT_STRIDE = 4
_PILOT_ROWS_A_COLUMN = 100
# This is still well within a pilot's sampling error.
_PILOT_TOL = 5e-3
# A pilot's fit is used if it takes at most this many steps, and the next would move no η this far.
_PILOT_STEPS = 12
_PILOT_MOVE = 0.1
# The free last step that a canonical link allows gains more than this factor.
_FREE_STEP_GAIN = 100
# A Hessian is kept while each step cuts the decrement to this share.
_REUSE_BELOW = 0.2


def descend(
    likelihood: Likelihood, tol: float, max_iter: int, start: Array | None = None
) -> Result:
    """Without a `start`, from a pilot's fit or else from the intercept alone."""
    pilot = _pilot(likelihood) if start is None else None
    if pilot is not None:
        start = _start_from(pilot, likelihood)
        if likelihood.response.is_canonical:
            tol *= _FREE_STEP_GAIN
    if start is None:
        start = null_start(likelihood)
    # A small problem takes exact steps, and goes on while it gains digits that cost almost nothing.
    is_exact = pilot is None and tol < ROUGH_TOL
    return minimize(
        newton(likelihood, start, reuse_below=0.0 if is_exact else _REUSE_BELOW),
        partial(is_optimal, likelihood, allowed_decrement(likelihood, tol)),
        max_iter,
        polishes=is_exact and isinstance(likelihood.parts, OnePart),
    )


def null_start(likelihood: Likelihood) -> Array:
    """Only an intercept, at the mean of y, moved until every row is inside the link's domain."""
    x = np.zeros(likelihood.width)
    x[-1] = likelihood.response.link.predictor(likelihood.start_mean)
    if likelihood.response.has_edge:
        x[-1] += likelihood.parts.max(lambda rows: 0 if rows.offset is None else -rows.offset.min())
    else:
        x[-1] -= likelihood.totals.offset / likelihood.totals.rows
    if likelihood.at(x).value == math.inf:
        raise InputError("The likelihood overflows at the start. Is offset on the link's scale?")
    return x


def _pilot(likelihood: Likelihood) -> Likelihood | None:
    """Some of the rows, with the mass of all. Of partitions, they would cost as much to read."""
    stride = likelihood.totals.rows // _PILOT_ROWS
    if (
        stride < _LEAST_PILOT_STRIDE
        or _PILOT_ROWS_A_COLUMN * likelihood.width > _PILOT_ROWS
        or not isinstance(likelihood.parts, OnePart)
    ):
        return None
    mass = likelihood.totals.mass
    pilot = likelihood.map(lambda rows: rows.take(slice(None, None, stride)))
    return pilot.map(lambda rows: replace(rows, mass=rows.mass * (mass / rows.mass.sum())))


def _start_from(pilot: Likelihood, likelihood: Likelihood) -> Array | None:
    """The pilot's fit, if it is a good one. Its Hessian then serves for the first steps."""
    rough = descend(pilot, _PILOT_TOL, _PILOT_STEPS)
    x = rough.iterate.point.x
    longest_move = pilot.parts.max(lambda rows: np.abs(rows.design.dot(rough.iterate.step)).max())
    if not (rough.has_converged and longest_move < _PILOT_MOVE):
        return None
    if likelihood.at(x).value == math.inf:  # Some other row is outside the domain, or overflows.
        return None
    likelihood.first_hessian = pilot.information(x, observed=True)
    return x
