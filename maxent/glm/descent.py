"""Newton's method on a GLM's likelihood, and where it starts."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import partial

import numpy as np

from infotheory import InputError
from infotheory.internal import Array, OnePart
from maxent.glm.likelihood import Likelihood
from maxent.glm.links import LINKS
from maxent.glm.optimality import allowed_decrement, is_optimal
from maxent.solvers.minimize import Result, minimize
from maxent.solvers.newton import newton

# How accurate a fit needs to be if it is only the start of another.
ROUGH_TOL = 1e-3
_PILOT_ROWS = 1 << 15
# A pilot's fit is used if it takes at most this many steps, and the next would move no η this far.
_PILOT_STEPS, _PILOT_MOVE = 12, 0.1
# A Hessian is kept while each step cuts the decrement to this share.
_REUSE_BELOW = 0.2


def descend(
    likelihood: Likelihood, tol: float, max_iter: int, start: Array | None = None
) -> Result:
    pilot = _pilot(likelihood) if start is None else None
    if pilot is not None:
        start = _start_from(pilot, likelihood)
        if likelihood.link == likelihood.response.canonical:
            tol *= 100  # The free step at the end gains more than that.
    # A small problem takes exact steps, and goes on while it gains digits that cost almost nothing.
    is_exact = pilot is None and tol < ROUGH_TOL
    start = null_start(likelihood) if start is None else start
    return minimize(
        newton(likelihood, start, 0.0 if is_exact else _REUSE_BELOW),
        partial(is_optimal, likelihood, allowed_decrement(likelihood, tol)),
        max_iter,
        polishes=is_exact and isinstance(likelihood.parts, OnePart),
    )


def start_mean(likelihood: Likelihood) -> float:
    """The mean of y, moved inside the range of the link."""
    mean = likelihood.facts.weighted_y / likelihood.facts.mass
    if (likelihood.family, likelihood.link) == ("gaussian", "identity"):
        return mean
    return min(
        mean if mean > 0 else 1e-3, 1 - 1e-6 if likelihood.family == "binomial" else math.inf
    )


def null_start(likelihood: Likelihood) -> Array:
    """Only an intercept, at the mean of y, moved until every row is inside the link's domain."""
    x, facts = np.zeros(likelihood.width), likelihood.facts
    x[-1] = LINKS[likelihood.link].predictor(start_mean(likelihood))
    if likelihood.has_edge:
        x[-1] += likelihood.parts.max(lambda rows: 0 if rows.offset is None else -rows.offset.min())
    else:
        x[-1] -= facts.offset / facts.rows
    if likelihood.at(x).value == math.inf:
        raise InputError("The likelihood overflows at the start. Is offset on the link's scale?")
    return x


def _pilot(likelihood: Likelihood) -> Likelihood | None:
    """Some of the rows, with the mass of all. Of partitions, they would cost as much to read."""
    stride = likelihood.facts.rows // _PILOT_ROWS
    if (
        stride < 4
        or 100 * likelihood.width > _PILOT_ROWS
        or not isinstance(likelihood.parts, OnePart)
    ):
        return None
    pilot = likelihood.map(lambda rows: rows.take(slice(None, None, stride)))
    return pilot.map(
        lambda rows: replace(rows, mass=rows.mass * (likelihood.facts.mass / rows.mass.sum()))
    )


def _start_from(pilot: Likelihood, likelihood: Likelihood) -> Array | None:
    """The pilot's fit, if it is a good one. Its Hessian then serves for the first steps."""
    rough = descend(pilot, ROUGH_TOL, _PILOT_STEPS)
    x, step = rough.iterate.point.x, rough.iterate.step
    is_settled = pilot.parts.max(lambda rows: np.abs(rows.design.dot(step)).max()) < _PILOT_MOVE
    if not (rough.has_converged and is_settled):
        return None
    if likelihood.at(x).value == math.inf:  # Some other row is outside the domain, or overflows.
        return None
    likelihood.stand_in = pilot.information(x, observed=True)
    return x
