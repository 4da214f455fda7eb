"""Finds the rows of a GLM that can be fitted perfectly, and takes them to that limit."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from infotheory.internal import Array
from maxent.designs.observations import Observations
from maxent.designs.separation import LIMITING_SCORE, Sides, find_separation
from maxent.glm.likelihood import FittedRows, Likelihood
from maxent.glm.responses import Response
from maxent.solvers.newton import Iterate

# A row with a residual under this is near its limit, and may be separated.
_NEAR_RESIDUAL = 1e-4
# A residual this small is lost in the Hessian's rounding, so its step says nothing.
_LOST_RESIDUAL = 1e-9
# At a true maximum, Newton's step moves no η this far.
_SUSPECT_MOVE = 1e-4
# The direction moves a separated row's η by at least 1, and any other's by 0. This lies between.
_SEPARATED_MOVE = 0.5


@dataclass
class SeparatedRows:
    """The rows that were near their limit at `x`, and that `direction` moves toward it."""

    response: Response
    x: Array
    direction: Array

    def others(self, rows: Observations) -> Observations | None:
        return rows.where(~self._is_separated(rows))

    def to_limit(self, likelihood: Likelihood, x: Array) -> Array:
        """`x`, moved just far enough."""

        def distance(rows: Observations) -> float:
            separated = rows.take(np.flatnonzero(self._is_separated(rows)))
            progress = self.response.limit_signs(separated.y) * separated.predictor(x)
            speeds = np.abs(separated.design.dot(self.direction))
            return float(np.max((LIMITING_SCORE - progress) / speeds, initial=0))

        moved: Array = x + self.direction * likelihood.parts.max(distance)
        return moved

    def _is_separated(self, rows: Observations) -> Array:
        moves = self.response.limit_signs(rows.y) * rows.design.dot(self.direction)
        is_near = _is_near_limit_at(self.x, rows, self.response)
        is_separated: Array = is_near & (moves > _SEPARATED_MOVE)
        return is_separated


def find_separated(likelihood: Likelihood, iterate: Iterate) -> SeparatedRows | None:
    """At a maximum, the next step moves nothing. Only if it does is there anything to check.

    The result is in the columns that the likelihood's basis was made from.
    """
    response = likelihood.response
    if not response.can_separate or likelihood.l2:
        return None
    x = iterate.point.x
    step = iterate.step

    def is_suspect(rows: FittedRows) -> bool:
        near = np.flatnonzero(_is_near_limit(rows))
        if not len(near):
            return False
        if np.abs(rows.residuals[near]).min() <= _LOST_RESIDUAL:
            return True
        return bool(np.abs(rows.design.take(near).dot(step)).max() >= _SUSPECT_MOVE)

    def sides(rows: Observations) -> Sides:
        is_candidate = _is_near_limit_at(x, rows, response)
        near = rows.take(np.flatnonzero(is_candidate))
        candidates = near.design.to_sparse().multiply(response.limit_signs(near.y)[:, None])
        fixed = rows.design.take(np.flatnonzero(~is_candidate)).to_sparse()
        return Sides(candidates.tocsr(), fixed)

    if not likelihood.sum_at(x, is_suspect, max):
        return None
    direction = find_separation(likelihood.parts.map(sides), x)
    if direction is None:
        return None
    return SeparatedRows(response, likelihood.basis.expand(x), likelihood.basis.expand(direction))


def _is_near_limit(rows: FittedRows) -> Array:
    is_near: Array = np.abs(rows.residuals) < _NEAR_RESIDUAL
    is_near[is_near] = rows.response.limit_signs(rows.y[is_near]) != 0
    return is_near


def _is_near_limit_at(x: Array, rows: Observations, response: Response) -> Array:
    with np.errstate(all="ignore"):
        return _is_near_limit(FittedRows(rows, rows.predictor(x), response))
