"""Ranks data in partitions in one pass rather than two.

Two partitions suggest how to read each column and where to cut it. The counts of all the rows then
show whether that was right. It is not for a sorted column, which is then read again by itself.
"""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from infotheory.columns.column import Column, Labels, Numbers
from infotheory.columns.dtypes import to_column
from infotheory.columns.encoding import to_labels
from infotheory.columns.sample import Axes, Sample
from infotheory.columns.weights import Weights
from infotheory.distributions.shared_gaps import Counted
from infotheory.distributions.table import Table
from infotheory.distributions.tabulation import TableCounter, count_tables
from infotheory.partitions.parts import item_by_item
from infotheory.partitions.sample import Partitioned
from infotheory.reading.binning import Intervals, default_bins
from infotheory.reading.options import Options
from infotheory.reading.pipeline import plan_from, summarise
from infotheory.reading.plan import Plan, Reading
from infotheory.reading.purposes import Purpose
from infotheory.reading.rules import NEARLY_ALL
from infotheory.reading.tallies import Tally, tally_columns

# With fewer, a look at two of them saves little of a pass.
FEWEST_PARTITIONS = 8
# With fewer rows in all, a second pass is quick, and its edges are closer.
FEWEST_ROWS = 1_000_000

# Twice this many rows put a quantile within about 0.3% of its rank.
_ROWS_A_LOOK = 1 << 16
# Guessed edges stand if all the rows put each within this share of its rank.
_RANK_TOLERANCE = 0.0075


def read_and_count(
    rows: Partitioned, options: Options, purpose: Purpose
) -> tuple[Plan, dict[Axes, Counted]]:
    """The plan, and the table of each reading of a feature against each of the target."""
    (target_position,) = purpose.roles
    is_usual = not options.says_how_to_read and options.missing != "raise"
    is_usual &= target_position == rows.width - 1  # Clusters would follow it.
    settled: dict[int, Tally] = {}
    counted: dict[int, Table] = {}
    if is_usual and (looks := _look(rows)) is not None:
        settled, counted = _count_by_guess(rows, looks, options, purpose)
    unsettled = [position for position in range(rows.width) if position not in settled]
    summaries = summarise([rows.select(unsettled)], options, purpose)
    tallies = {**settled, **dict(zip(unsettled, summaries, strict=True))}
    plan = plan_from([tallies[position] for position in range(rows.width)], options, purpose)
    readings = plan.readings
    targets = [v for v, reading in enumerate(readings) if reading.position == target_position]
    tables: dict[Axes, Counted] = {}
    uncounted = []
    for variable, reading in enumerate(readings):
        if reading.position >= target_position:
            continue
        for target in targets:
            if reading.position in counted:
                tables[variable, target] = _as_read(
                    counted[reading.position], [reading, readings[target]]
                )
            else:
                uncounted.append((variable, target))
    return plan, tables | dict(zip(uncounted, count_tables(rows, plan, uncounted), strict=True))


class _Look(NamedTuple):
    """A tally of some rows that stands for them all, and how many values it really saw."""

    tally: Tally
    seen: int

    def plus(self, other: _Look) -> _Look:
        return _Look(self.tally.plus(other.tally), self.seen + other.seen)

    @property
    def could_be_labels(self) -> bool:
        tally = self.tally
        return not tally.holds_numbers or (
            tally.is_whole and tally.distinct <= NEARLY_ALL * self.seen
        )


def _look(rows: Partitioned) -> list[_Look] | None:
    """At some rows of two partitions."""
    partitions = rows.partitions
    if partitions < FEWEST_PARTITIONS:
        return None

    def of_some_rows(part: Sample) -> list[_Look]:
        stride = part.rows // _ROWS_A_LOOK + 1
        some = part.take(np.arange(0, part.rows, stride))
        return [
            _Look(tally.repeated(stride * partitions // 2), tally.rows - tally.gaps)
            for tally in tally_columns(some)
        ]

    two = slice(partitions // 4, None, partitions // 2)
    looks = rows.samples().map(of_some_rows).merged(item_by_item(_Look.plus), only=two)
    return looks if looks is not None and looks[0].tally.rows >= FEWEST_ROWS else None


def _count_by_guess(
    rows: Partitioned, looks: list[_Look], options: Options, purpose: Purpose
) -> tuple[dict[int, Tally], dict[int, Table]]:
    """Tallies that hold for all the rows, and tables against the target, by position.

    A column that may be labels is counted as labels, since any other reading follows from those.
    """
    guess = plan_from([look.tally for look in looks], options, purpose).without_choices()
    readings = [
        Reading(reading.position) if look.could_be_labels else reading
        for reading, look in zip(guess.readings, looks, strict=True)
    ]
    # Only a tally shows whether other whole numbers repeat.
    is_guessed = [
        reading.bins is None or not look.tally.is_whole
        for reading, look in zip(readings, looks, strict=True)
    ]
    last = rows.width - 1
    groups = [(position, last) for position in range(last) if is_guessed[position]]
    if not groups or not is_guessed[last]:
        return {}, {}
    counter = TableCounter.of(rows, Plan.of(readings), groups)
    totals = zip(groups, counter.totals(rows), strict=True)
    tables = {
        group[0]: counter.labelled(total, group)
        for group, total in totals
        if isinstance(total, Table)
    }
    margins = {position: table.select((0,)) for position, table in tables.items()}
    if tables:
        margins[last] = next(iter(tables.values())).select((1,))
    confirmed = {
        p: _confirmed(rows, looks[p].tally, readings[p], margin) for p, margin in margins.items()
    }
    settled = {position: tally for position, tally in confirmed.items() if tally is not None}
    return settled, {p: table for p, table in tables.items() if p in settled and last in settled}


def _confirmed(rows: Partitioned, look: Tally, guess: Reading, margin: Table) -> Tally | None:
    """A column that was counted by label has been seen whole. Bins must cut at the same ranks."""
    (axis,), n = margin.axes, margin.require_n("")
    if guess.bins is None:
        column = axis if rows.fields[guess.position].holds_labels else _values_of(axis)
        whole = Tally.of(
            column, Weights(margin.counts * (n / margin.counts.sum()), are_counts=True)
        )
        if margin.squares is None:
            return whole
        return replace(whole, rows=look.rows, gaps=look.gaps)  # Kish's n does not tell the rows.
    size = int(guess.bins.levels[0])
    expected = np.bincount(guess.bins.apply(look.values).codes, look.mass, size)
    counted = np.bincount(axis.codes, margin.counts, size)[:size]
    drift = np.abs(np.cumsum(counted / (counted.sum() or 1) - expected / expected.sum())).max()
    has_same_bins = default_bins(n) == default_bins(look.n_of_all)
    return look if has_same_bins and drift <= _RANK_TOLERANCE else None


def _as_read(table: Table, readings: list[Reading]) -> Table:
    """A table by guess, as these readings would have counted it."""

    def as_read(axis: Labels, reading: Reading) -> Labels:
        if reading.spelling is not None:
            return to_labels(reading.apply(axis))
        is_cut = isinstance(axis.levels, Intervals)
        return axis if reading.bins is None or is_cut else reading.bins.apply(_values_of(axis))

    return Table.from_cells(
        list(map(as_read, table.axes, readings)), table.counts, squares=table.squares
    )


def _values_of(axis: Labels) -> Column:
    """As numbers, if that is what its labels are."""
    levels = to_column(axis.level_index(), axis.name)
    return levels.at_codes_of(axis) if isinstance(levels, Numbers) else axis
