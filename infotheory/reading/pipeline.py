"""From rows, wherever they are, to the rows that count and a plan for reading them."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import TypeVar, cast

import numpy as np

from infotheory.columns.column import Labels
from infotheory.columns.encoding import concatenate, to_labels
from infotheory.columns.sample import Sample
from infotheory.columns.weights import Weights
from infotheory.partitions.parts import item_by_item
from infotheory.partitions.sample import Observations
from infotheory.reading.gaps import refuse_gaps
from infotheory.reading.options import Options
from infotheory.reading.plan import Plan, Reading
from infotheory.reading.purposes import Purpose
from infotheory.reading.rules import FEW, Readings, find_quantities
from infotheory.reading.summaries import (
    BlockSummary,
    ByColumn,
    ColumnSummary,
    ValueSummary,
    work_of_reading,
)
from infotheory.reading.tallies import Tally, tally, tally_columns
from infotheory.runtime.threads import run

Rows = TypeVar("Rows", bound=Observations)


def read(rows: Rows, options: Options, purpose: Purpose) -> tuple[Rows, Plan]:
    (rows,), plan = read_together([rows], options, purpose)
    return rows, plan


def read_together(
    samples: Sequence[Rows], options: Options, purpose: Purpose
) -> tuple[list[Rows], Plan]:
    """Samples of the same columns, with one plan for them all."""
    samples = [without_required(rows, options, purpose) for rows in samples]
    summaries = summarise(samples, options, purpose)
    are_quantities = find_quantities(summaries, options, purpose)
    n = None
    if gappy := _quantities_with_gaps_to_drop(summaries, are_quantities, options, purpose):
        samples = [cast(Rows, rows.complete(gappy)) for rows in samples]
        if sum(are_quantities) > 1:  # Quantiles are those of the rows that are left.
            summaries = summarise(samples, options, purpose)
        n = summaries[gappy[0]].n
    return list(samples), _make_plan(summaries, are_quantities, options, purpose, n)


def plan_from(summaries: Sequence[ValueSummary], options: Options, purpose: Purpose) -> Plan:
    """If no rows are left to be dropped."""
    return _make_plan(summaries, find_quantities(summaries, options, purpose), options, purpose)


def as_plain_labels(sample: Sample, options: Options, purpose: Purpose) -> list[Labels] | None:
    """A thin path for small calls, in which no rule has a choice. None if one might have."""
    if options.says_how_to_read or options.missing != "auto" or purpose.all_numbers:
        return None
    for column in sample.columns:
        is_integers = not isinstance(column, Labels) and column.values.dtype.kind != "f"
        if not isinstance(column, Labels) and not (
            is_integers and ColumnSummary(column, None).has_at_most(FEW)
        ):
            return None
    return list(map(to_labels, sample.columns))


def without_required(rows: Rows, options: Options, purpose: Purpose) -> Rows:
    """Without the rows that are dropped however their columns turn out to be read."""
    positions = range(rows.width) if options.missing == "drop" else purpose.roles
    required = [p for p in positions if purpose.drops_gaps(options, p, "labels")]
    return cast(Rows, rows.complete(required)) if required and purpose.is_joint else rows


def _quantities_with_gaps_to_drop(
    summaries: Sequence[ValueSummary],
    are_quantities: Sequence[ByColumn],
    options: Options,
    purpose: Purpose,
) -> list[int]:
    if not purpose.is_joint or purpose.is_of_raw_table:
        return []

    def drops_gaps(position: int) -> bool:
        is_binned = options.bins_for(summaries[position].names[0]) is not None
        return purpose.drops_gaps(options, position, "binned" if is_binned else "continuous")

    quantities = [position for position, is_quantity in enumerate(are_quantities) if is_quantity]
    return [
        position for position in quantities if drops_gaps(position) and summaries[position].gaps
    ]


def summarise(
    samples: Sequence[Observations], options: Options, purpose: Purpose
) -> Sequence[ValueSummary]:
    """Of each column and block of the samples, pooled."""
    summaries: Sequence[ValueSummary]
    in_memory = [rows for rows in samples if isinstance(rows, Sample)]
    if len(in_memory) == len(samples):
        sample = pooled(in_memory)
        summaries = [
            *(ColumnSummary(column, sample.weights) for column in sample.columns),
            *(BlockSummary(block, sample.weights) for block in sample.blocks),
        ]
    else:
        each = [list(map(Tally.scaled_to_n, _tally(rows, options, purpose))) for rows in samples]
        summaries = functools.reduce(item_by_item(Tally.plus), each)
    if options.missing == "raise":
        for summary in summaries:
            refuse_gaps(summary)
    return summaries


def _tally(rows: Observations, options: Options, purpose: Purpose) -> list[Tally]:
    """No more than the rules need. For labels and `discrete=True`, that is no pass at all."""
    if isinstance(rows, Sample):
        return tally_columns(rows)
    if options.missing == "raise" or purpose.task in ("ranking", "matrix"):
        return tally(
            rows, with_spellings=purpose.is_of_raw_table and purpose.many_whole == "either"
        )
    if purpose.all_numbers:
        return [Tally.unseen(field.name, not field.holds_labels) for field in rows.fields]
    if options.discrete is True and options.bins is None:
        return [Tally.unseen(name) for name in rows.names]
    return tally(rows, skips_labels=True)


def pooled(samples: Sequence[Sample]) -> Sample:
    """One after the other. Each keeps its own n, whatever the scale of its weights."""
    if len(samples) == 1:
        return samples[0]
    by_column = zip(*(sample.columns for sample in samples), strict=True)
    columns = [functools.reduce(concatenate, parts) for parts in by_column]
    if all(sample.weights is None for sample in samples):
        return Sample(columns)
    parts = [
        sample.weights or Weights(np.ones(sample.rows), are_counts=True, are_rows=True)
        for sample in samples
    ]
    values = [part.values * (part.size / part.values.sum()) for part in parts]
    weights = Weights(
        np.concatenate(values),
        are_counts=all(part.are_counts for part in parts),
        are_rows=all(part.are_rows for part in parts),
        are_ambiguous=any(part.are_ambiguous for part in parts),
    )
    return Sample(columns, weights)


def _make_plan(
    summaries: Sequence[ValueSummary],
    are_quantities: Sequence[ByColumn],
    options: Options,
    purpose: Purpose,
    n: float | None = None,
) -> Plan:
    """`n` is the sample size, if rows have been dropped since the summaries were made."""
    quantities = [
        p for p, found in enumerate(are_quantities) if found is not False and np.any(found)
    ]
    bins = {position: options.bins_for(summaries[position].names[0]) for position in quantities}
    uncut = [position for position in quantities if bins[position] is None]
    if purpose.default_bins is not None and uncut:
        n = summaries[uncut[0]].n_of_all if n is None else n
        bins |= {position: purpose.default_bins(position, uncut, n) for position in uncut}

    def readings_at(position: int) -> tuple[list[Reading], list[Reading]]:
        readings = Readings(position, summaries[position], options, purpose)
        is_quantity = are_quantities[position]
        return readings.first(is_quantity, bins.get(position)), readings.others(is_quantity)

    # Text stays on this thread, because guessing the format of dates silences warnings.
    work = work_of_reading([summaries[position] for position in quantities])
    of_quantities = run(readings_at, quantities, options.n_jobs, work)
    by_position = dict(zip(quantities, of_quantities, strict=True))
    each = [
        by_position.get(position) or readings_at(position) for position in range(len(summaries))
    ]
    firsts = [reading for first, _ in each for reading in first]
    return Plan(firsts + [reading for _, others in each for reading in others], len(firsts))
