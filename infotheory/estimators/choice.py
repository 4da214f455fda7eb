"""Chooses between the readings of a column, by how far each beats chance."""

from __future__ import annotations

import math

import numpy as np

from infotheory.estimators import plugin
from infotheory.runtime.arrays import Array

# A score must beat chance by this many standard deviations to count for a reading.
_DEVIATIONS = 3


def assured_information(adjusted: Array, chance: Array, n: float, scores: int = 1) -> Array:
    """I - E[I], less what noise could have added to the luckiest of so many scores, or else 0.

    G = 2nI is about χ² with 2n·E[I] degrees of freedom, so I has the variance E[I] / n.
    """
    deviations = math.sqrt(_DEVIATIONS**2 + 2 * math.log(scores))
    assured: Array = np.fmax(adjusted - deviations * np.sqrt(np.maximum(chance, 0) / n), 0)
    return assured


def best_readings(columns: Array, merits: Array) -> Array:
    """For each column in order, which entry has the most merit. Ties go to the earlier one."""
    order = np.lexsort([-plugin.comparable(merits), columns])
    best: Array = order[np.diff(columns[order], prepend=-1) > 0]
    return best
