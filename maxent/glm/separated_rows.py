"""Finds the rows of a GLM that can be fitted perfectly, and takes them to that limit."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from infotheory.internal import Array
from maxent.designs.observations import Observations
from maxent.designs.separation import Sides, find_separation
from maxent.glm.likelihood import Fitted, Likelihood, signs_of
from maxent.solvers.newton import Iterate

# At this η, a mean is 0 or 1 to rounding.
_LIMIT = 40


@dataclass
class Separated:
    """The rows that were near their limit at `x`, and that `direction` moves toward it."""

    family: str
    link: str
    x: Array
    direction: Array

    def others(self, rows: Observations) -> Observations | None:
        return rows.where(~self._marks(rows))

    def to_limit(self, likelihood: Likelihood, x: Array) -> Array:
        """`x`, moved just far enough."""

        def distance(rows: Observations) -> float:
            own = rows.take(np.flatnonzero(self._marks(rows)))
            short = _LIMIT - signs_of(own.y, self.family) * own.predictor(x)
            return float(np.max(short / np.abs(own.design.dot(self.direction)), initial=0))

        moved: Array = x + self.direction * likelihood.parts.max(distance)
        return moved

    def _marks(self, rows: Observations) -> Array:
        moves = signs_of(rows.y, self.family) * rows.design.dot(self.direction)
        marks: Array = _is_near_limit(rows, self.x, self.family, self.link) & (moves > 0.5)
        return marks


def find_separated(likelihood: Likelihood, iterate: Iterate) -> Separated | None:
    """At a maximum, the next step moves nothing. Only if it does is there anything to check.

    The result is in the columns that the likelihood's basis was made from.
    """
    family, link, x, step = likelihood.family, likelihood.link, iterate.point.x, iterate.step
    if likelihood.response.has_dispersion or link == "identity" or likelihood.strength:
        return None

    def is_suspect(part: Fitted) -> bool:
        near = np.flatnonzero(_near(part))
        if not len(near):
            return False
        # A residual this small is lost in the Hessian's rounding, so its step says nothing.
        is_lost = np.abs(part.residuals[near]).min() <= 1e-9
        return bool(is_lost or np.abs(part.design.take(near).dot(step)).max() >= 1e-4)

    def sides(rows: Observations) -> Sides:
        is_candidate = _is_near_limit(rows, x, family, link)
        near = rows.take(np.flatnonzero(is_candidate))
        candidates = near.design.to_sparse().multiply(signs_of(near.y, family)[:, None]).tocsr()
        return Sides(candidates, rows.design.take(np.flatnonzero(~is_candidate)).to_sparse())

    if not likelihood.total(is_suspect, x, max):
        return None
    if (direction := find_separation(likelihood.parts.map(sides), x)) is None:
        return None
    return Separated(family, link, likelihood.basis.expand(x), likelihood.basis.expand(direction))


def _near(part: Fitted) -> Array:
    is_near: Array = (np.abs(part.residuals) < 1e-4) & (part.signs != 0)
    return is_near


def _is_near_limit(rows: Observations, x: Array, family: str, link: str) -> Array:
    with np.errstate(all="ignore"):
        return _near(Fitted(rows, rows.predictor(x), family, link))
