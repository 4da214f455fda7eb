"""Keeps one reading of each column of a matrix: the one that tells most about the others."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from infotheory.estimators.choice import best_of_each, best_readings
from infotheory.reading.plan import Plan, Reading
from infotheory.reading.summaries import ValueSummary
from infotheory.runtime.arrays import Array
from infotheory.tables.batches import PairsInMemory, PairsInPartitions
from infotheory.tables.pair_scores import Scoring

# This many take about a second to score, and the memory that a worker can spare.
MOST_TRIED_CELLS = 20_000_000
# However small it is, a table takes about as long as this many cells.
_CELLS_A_PAIR = 200


def choose_readings(
    pairs: PairsInMemory | PairsInPartitions,
    plan: Plan,
    summaries: Sequence[ValueSummary],
    places: Array,
    scoring: Scoring,
) -> Array:
    """A variable for each column, in order. `places` has each variable's column."""
    chosen = best_of_each(places, np.zeros(len(places)))
    rivals = np.flatnonzero(np.bincount(places)[places] > 1)
    if not len(rivals):
        return chosen
    levels = np.hstack([_levels(reading, summaries[reading.position]) for reading in plan.readings])
    partners = chosen[_affordable(levels[chosen], levels[rivals], summaries[0].rows)]
    adjusted, chance = pairs.scores(rivals, partners, replace(scoring, keeps_chance=True))
    assert chance is not None
    is_itself = np.equal.outer(places[rivals], places[partners])
    adjusted[is_itself] = chance[is_itself] = 0
    undecided, columns = np.unique(places[rivals], return_inverse=True)
    chosen[undecided] = rivals[best_readings(columns, adjusted, chance, scoring.n)]
    return chosen


def _levels(reading: Reading, summary: ValueSummary) -> Array:
    """Of each of its variables."""
    if reading.bins is not None:
        return reading.bins.levels
    distinct = np.atleast_1d(summary.distinct)
    return distinct if reading.members is None else distinct[reading.members]


def _affordable(partner_levels: Array, rival_levels: Array, rows: int) -> Array:
    """As many partners as `MOST_TRIED_CELLS` allows, fewest levels first, and at least one.

    Codes most often tell about a few labels, and a constant column tells nothing.
    """
    in_order = np.lexsort([partner_levels, partner_levels < 2])
    cells = 0
    for count, levels in enumerate(partner_levels[in_order].tolist()):
        cells += (np.minimum(rival_levels * levels, rows) + _CELLS_A_PAIR).sum()
        if count and cells > MOST_TRIED_CELLS:
            return in_order[:count]
    return in_order
