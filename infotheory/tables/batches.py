"""Scores every pair of some variables of a plan, in memory or in partitions."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from infotheory.columns.column import Labels
from infotheory.columns.encoding import to_labels
from infotheory.columns.sample import Sample
from infotheory.distributions.shuffled import MOST_CELLS, add_tables
from infotheory.distributions.tabulation import count_tables
from infotheory.errors import InputError
from infotheory.estimators.chance import Margins
from infotheory.partitions.fingerprints import rows_changed
from infotheory.partitions.parts import item_by_item
from infotheory.partitions.sample import Partitioned
from infotheory.reading.plan import Encoded, Plan, Reading
from infotheory.reading.tallies import Tally
from infotheory.runtime.arrays import Array
from infotheory.runtime.threads import run
from infotheory.tables.pair_counts import Batch, PairCounter
from infotheory.tables.pair_scores import PairScores, Scores, Scoring

# The pairs of a partition are laid out as for this many rows, so that all partitions agree.
_USUAL_ROWS = 1 << 18
# In partitions, a variable with more labels than this gets a pass of its own.
_MOST_BATCHED_LABELS = 1 << 14
_MOST_BATCHED_CELLS = 10 * MOST_CELLS


class PairsInMemory:
    def __init__(self, sample: Sample, plan: Plan, n_jobs: int | None) -> None:
        self._encoded = plan.encode(sample, n_jobs)
        self._weights = sample.weights
        self._n_jobs = n_jobs

    def scores(self, x: Array, y: Array | None, scoring: Scoring) -> Scores:
        """scores[x, y], of each of the variables `x` with each of `y` or else of `x`."""
        counter = PairCounter(self._encoded, x, y, self._weights, self._encoded.rows)
        gap_codes = [counter.x.gap_codes, counter.y.gap_codes]
        scores = PairScores(scoring, gap_codes, counter.margins(self._n_jobs), self._n_jobs)
        run(
            lambda task: scores.enter(*task.places(), counter.count(task, scoring.leaves_gaps_out)),
            list(counter.tasks()),
            self._n_jobs,
            counter.work,
        )
        return Scores(scores.values, scores.chance)


class _Counts(NamedTuple):
    """Of some partitions. All have the same `gap_codes`, and the same `places` for each batch."""

    gap_codes: list[Array]
    places: list[tuple[Array, Array]]
    margins: list[Margins]
    batches: list[Batch]

    def plus(self, other: _Counts) -> _Counts:
        margins = item_by_item(Margins.plus)(self.margins, other.margins)
        return self._replace(
            margins=margins, batches=item_by_item(_add)(self.batches, other.batches)
        )


@dataclass
class PairsInPartitions:
    rows: Partitioned
    plan: Plan
    tallies: Sequence[Tally]
    n_jobs: int | None

    def scores(self, x: Array, y: Array | None, scoring: Scoring) -> Scores:
        """As in memory."""
        partners = x if y is None else y
        is_wide = np.array(
            [self._levels(reading) > _MOST_BATCHED_LABELS for reading in self.plan.readings]
        )
        values = np.empty((len(x), len(partners)))
        chance = np.empty_like(values) if scoring.keeps_chance else None
        is_narrow = np.outer(~is_wide[x], ~is_wide[partners])
        if is_narrow.any():
            narrow_y = None if y is None else y[~is_wide[y]]
            narrow = self._in_batches(x[~is_wide[x]], narrow_y, scoring)
            values[is_narrow] = narrow.values.ravel()
            if chance is not None and narrow.chance is not None:
                chance[is_narrow] = narrow.chance.ravel()
        is_left = ~is_narrow if y is not None else np.triu(~is_narrow)
        for variable in np.flatnonzero(is_wide):
            places = np.argwhere(is_left & np.logical_or.outer(x == variable, partners == variable))
            groups = [(int(x[i]), int(partners[j])) for i, j in places]
            tables = count_tables(self.rows, self.plan, groups)
            for (i, j), table in zip(places, tables, strict=True):
                found = scoring.of_table(table)
                values[i, j], mirrored = scoring.both_ways(found)
                if chance is not None:
                    chance[i, j] = found.chance
                is_left[i, j] = False
                if y is None:
                    values[j, i] = mirrored
        return Scores(values, chance)

    def _levels(self, reading: Reading) -> int:
        tally = self.tallies[reading.position]
        if reading.bins is not None:
            return int(reading.bins.levels[0])
        return tally.distinct if tally.is_complete else _MOST_BATCHED_LABELS + 1

    def _in_batches(self, x: Array, y: Array | None, scoring: Scoring) -> Scores:
        used = np.unique(x if y is None else np.append(x, y))
        readings = [self._with_known_labels(self.plan.readings[variable]) for variable in used]
        # Blanks are gaps of what a text spells.
        has_gaps = [self.tallies[r.position].gaps > 0 or r.spelling is not None for r in readings]
        x, y = np.searchsorted(used, x), None if y is None else np.searchsorted(used, y)
        self._check_cells(readings, x, y)
        columns = sorted({reading.position for reading in readings})
        plan = Plan.of([r._replace(position=columns.index(r.position)) for r in readings])

        def count(part: Sample) -> _Counts:
            encoded = map(to_labels, plan.apply(part).columns)
            labels = [
                Labels(column.name, column.codes, range(len(column.levels)), gaps)
                for column, gaps in zip(encoded, has_gaps, strict=True)
            ]
            # The kernels trust the codes, and the pass compares its rows with the first only later.
            if any(int(column.codes.max()) >= column.size for column in labels):
                raise rows_changed("df")
            counter = PairCounter(Encoded(labels), x, y, part.weights, _USUAL_ROWS)
            tasks = list(counter.tasks())
            return _Counts(
                [counter.x.gap_codes, counter.y.gap_codes],
                [task.places() for task in tasks],
                counter.margins(n_jobs=1),
                [counter.count(task, scoring.leaves_gaps_out) for task in tasks],
            )

        counts = self.rows.select(columns).reduce(count, _Counts.plus)
        scores = PairScores(scoring, counts.gap_codes, counts.margins, self.n_jobs)
        for places, batch in zip(counts.places, counts.batches, strict=True):
            scores.enter(*places, batch)
        return Scores(scores.values, scores.chance)

    def _with_known_labels(self, reading: Reading) -> Reading:
        """A code must mean the same in every partition."""
        if reading.bins is not None:
            return reading
        return reading._replace(known=to_labels(self.tallies[reading.position].values).compact())

    def _check_cells(self, readings: list[Reading], x: Array, y: Array | None) -> None:
        """Every pair's counts travel together."""
        sizes = np.array(list(map(self._levels, readings)))
        rows = self.tallies[0].rows
        partners = (sizes[x[:k] if y is None else y] for k in range(len(x)))
        cells = sum(
            np.minimum(size * others, rows).sum()
            for size, others in zip(sizes[x], partners, strict=True)
        )
        if cells > _MOST_BATCHED_CELLS:
            widest = self.tallies[readings[sizes.argmax()].position]
            raise InputError(
                f"The pairs of df's columns could have {cells:,} cells in all, past the limit of "
                f"{_MOST_BATCHED_CELLS:,} for data in partitions. Pass fewer columns, or leave out "
                f"those with many labels, such as {widest.name!r} with {sizes.max():,}."
            )


def _add(first: Batch, second: Batch) -> Batch:
    if isinstance(first, list):
        return list(map(add_tables, first, second))
    total: Array = first + second
    return total
