"""Finds whether a classifier without a penalty has weights that grow for ever."""

from __future__ import annotations

import numpy as np

from infotheory.internal import Array
from maxent.classifier.loss import Loss
from maxent.classifier.penalised_loss import PenalisedLoss
from maxent.designs.separation import LIMITING_SCORE, Sides, find_separation

# With more weights than this, Newton's step stands in for the linear programme.
_MOST_EXACTLY_CHECKED = 1500
# A class may be ruled out of a row if Newton's step would put it this much further behind, or if
# its probability is already so small that the step says nothing.
_SUSPECT_MOVE = 0.05
_LOST_PROBABILITY = 1e-9


def unbounded_direction(objective: PenalisedLoss, x: Array) -> Array | None:
    """None if there is a maximum. A Newton step that moves no score by much proves that."""
    point = objective.at(x)
    step = -objective.inverse_hessian(point)(point.gradient)

    def rivals(loss: Loss) -> tuple[Array, Array]:
        """Which [row, class] are not the observed one, and which of those may be ruled out."""
        moves = loss.model.scores(step)
        gains = moves[np.arange(len(moves)), loss.y][:, None] - moves
        is_rival = (np.arange(loss.model.classes) != loss.y[:, None]) & (loss.mass[:, None] > 0)
        is_suspect = (gains > _SUSPECT_MOVE) | (loss.probabilities(x) < _LOST_PROBABILITY)
        return is_rival, is_rival & is_suspect

    def sides(loss: Loss) -> Sides:
        is_rival, is_candidate = rivals(loss)
        model = loss.model
        observed = np.repeat(np.arange(len(loss.y)) * model.classes + loss.y, model.classes)
        margins = model.matrix[observed] - model.matrix
        fixed = margins[np.flatnonzero(is_rival & ~is_candidate)]
        return Sides(margins[np.flatnonzero(is_candidate)], fixed)

    if not objective.parts.max(lambda loss: bool(rivals(loss)[1].any())):
        return None
    if objective.size > _MOST_EXACTLY_CHECKED:
        return step
    return find_separation(objective.parts.map(sides), x)


def to_limit(objective: PenalisedLoss, x: Array, direction: Array) -> Array:
    """Far enough along the direction for the separated rows to be fitted to rounding."""
    further: Array = x + LIMITING_SCORE * direction
    return further if objective.value(further) <= objective.value(x) else x
