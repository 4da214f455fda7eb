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


def best_readings(columns: Array, adjusted: Array, chance: Array, n: float) -> Array:
    """For each column in order, the one of its readings that tells most about some partners.

    `adjusted[reading, partner]` is I - E[I], `chance` is E[I], and `columns` are numbered from 0.
    """
    chance = np.nan_to_num(np.maximum(chance, 0))
    assured = assured_information(adjusted, chance, n, adjusted.shape[1])
    noise = chance.sum(axis=1)
    simplest = best_of_each(columns, -noise)[columns]
    # Rare values lie in the tails, where a trend changes what chance gives them. That is no merit
    # of a finer reading, and is at most about the geometric mean of the two.
    from_trend = np.sqrt(np.maximum(chance - chance[simplest], 0) * assured[simplest])
    merits = np.maximum(assured - from_trend, 0).sum(axis=1)
    # Of readings that show nothing for sure, the simplest has the least noise.
    return best_of_each(columns, np.where(merits > 0, merits, -noise))


def best_of_each(columns: Array, merits: Array) -> Array:
    """For each column in order, which entry has the most merit. Ties go to the earlier one."""
    order = np.lexsort([-plugin.comparable(merits), columns])
    best: Array = order[np.diff(columns[order], prepend=-1) > 0]
    return best
