"""Finds whether a classifier without a penalty has weights that grow for ever."""

from __future__ import annotations

import numpy as np

from infotheory.internal import Array
from maxent.classifier.loss import Loss
from maxent.classifier.penalised_loss import PenalisedLoss
from maxent.designs.separation import Sides, find_separation

_MOST_EXACTLY_CHECKED = 1500
# A class whose score is this far behind has a probability of 0, to rounding.
_LIMIT = 40


def unbounded_direction(objective: PenalisedLoss, x: Array) -> Array | None:
    """None if there is a maximum. A Newton step that moves no score by much proves that."""
    point = objective.at(x)
    step = -objective.inverse_hessian(point)(point.gradient)

    def rivals(loss: Loss) -> tuple[Array, Array]:
        """Which [row, class] are not the observed one, and which of those may be ruled out."""
        moves = loss.model.scores(step)
        gains = moves[np.arange(len(moves)), loss.y][:, None] - moves
        is_rival = (np.arange(loss.model.classes) != loss.y[:, None]) & (loss.mass[:, None] > 0)
        return is_rival, is_rival & ((gains > 0.05) | (loss.probabilities(x) < 1e-9))

    def sides(loss: Loss) -> Sides:
        (is_rival, is_candidate), model = rivals(loss), loss.model
        own = np.repeat(np.arange(len(loss.y)) * model.classes + loss.y, model.classes)
        margins = model.matrix[own] - model.matrix
        fixed = margins[np.flatnonzero(is_rival & ~is_candidate)]
        return Sides(margins[np.flatnonzero(is_candidate)], fixed)

    if not objective.parts.max(lambda loss: bool(rivals(loss)[1].any())):
        return None
    if objective.size > _MOST_EXACTLY_CHECKED:
        return step
    return find_separation(objective.parts.map(sides), x)


def to_limit(objective: PenalisedLoss, x: Array, direction: Array) -> Array:
    """Far enough along the direction for the separated rows to be fitted to rounding."""
    further: Array = x + _LIMIT * direction
    return further if objective.value(further) <= objective.value(x) else x
