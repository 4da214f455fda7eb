"""Joint tables of some variables of a plan: count each part, and add the tables by label."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from infotheory.columns.column import Labels
from infotheory.columns.encoding import to_labels
from infotheory.columns.sample import Axes, Sample
from infotheory.distributions.shared_gaps import Counted
from infotheory.distributions.shuffled import (
    Overflow,
    ShuffledTable,
    add_or_overflow,
    too_many_cells,
    unless_too_large,
    within_budget,
)
from infotheory.distributions.table import Table
from infotheory.errors import InputError
from infotheory.partitions.parts import item_by_item
from infotheory.partitions.sample import Observations, Partitioned
from infotheory.reading.plan import Plan, Reading


def count_table(rows: Observations, plan: Plan, n_jobs: int | None = None) -> Counted:
    """Of the first reading of every column, in what is meant to be the last pass over them."""
    every = tuple(range(plan.firsts))
    if isinstance(rows, Sample):
        return TableCounter.of(rows, plan, [every], n_jobs).tables(rows)[0]
    table = count_tables(rows.for_last_pass(), plan, [every])[0]
    return table.tidy() if isinstance(table, Table) else table


def count_tables(
    rows: Observations, plan: Plan, groups: Sequence[Axes], n_jobs: int | None = None
) -> list[Counted]:
    """The table of each group of variables, in one pass that reads only their columns."""
    if not groups:
        return []
    counter = TableCounter.of(rows, plan, groups, n_jobs)
    if isinstance(rows, Sample):
        return list(counter.tables(rows.select(counter.columns)))
    return [
        counter.labelled(total, group)
        if isinstance(total, Table)
        else _shuffled(rows, plan, group, total)
        for total, group in zip(counter.totals(rows), groups, strict=True)
    ]


def gathered(table: Counted) -> Table:
    """For what needs all the cells in one place."""
    if isinstance(table, ShuffledTable):
        raise too_many_cells(table.names)
    return table


def _shuffled(rows: Partitioned, plan: Plan, group: Axes, overflow: Overflow) -> ShuffledTable:
    counter = TableCounter.of(rows, plan, [group])
    parts = rows.select(counter.columns).samples().map(lambda part: counter.tables(part)[0])
    return ShuffledTable(parts, [rows.names[plan.readings[v].position] for v in group], overflow)


def no_neighbors(subject: str) -> InputError:
    return InputError(
        f"{subject} needs each row's neighbours, which may be in any partition. Pass bins= or "
        'estimator="gaussian" where the measure has them, discrete=True to count each value, or a '
        "sample, as from .sample(frac=0.01).compute()."
    )


@dataclass
class TableCounter:
    """It takes samples of some `columns`, and has the reading of each variable in `groups`."""

    columns: list[int]
    readings: dict[int, Reading]
    groups: Sequence[Axes]
    n_jobs: int | None
    is_of_parts: bool

    @classmethod
    def of(
        cls, rows: Observations, plan: Plan, groups: Sequence[Axes], n_jobs: int | None = None
    ) -> TableCounter:
        readings = {variable: plan.readings[variable] for group in groups for variable in group}
        for reading in readings.values():
            if reading.is_continuous:
                raise no_neighbors(f"{rows.names[reading.position]!r} is a quantity. Its estimator")
        columns = sorted({reading.position for reading in readings.values()})
        # Dask runs a partition on each core, so more threads there would only fight.
        is_of_parts = isinstance(rows, Partitioned)
        return cls(columns, readings, groups, 1 if is_of_parts else n_jobs, is_of_parts)

    def tables(self, sample: Sample) -> list[Table]:
        columns = dict(zip(self.columns, sample.columns, strict=True))
        labels = {}
        for variable, reading in self.readings.items():
            labels[variable] = to_labels(reading.apply(columns[reading.position]))
            # The codes of bins mean the same in every part, and merge faster than intervals do.
            if reading.bins is not None and self.is_of_parts:
                labels[variable].levels = range(len(labels[variable].levels))
        return [
            Table.from_rows(
                [labels[v] for v in group], sample.weights, self.n_jobs, len(self.groups)
            )
            for group in self.groups
        ]

    def totals(self, rows: Partitioned) -> list[Table | Overflow]:
        def of_part(part: Sample) -> list[Table | Overflow]:
            return within_budget(list(map(unless_too_large, self.tables(part))))

        def merge(*summaries: list[Table | Overflow]) -> list[Table | Overflow]:
            return within_budget(item_by_item(add_or_overflow)(*summaries))

        return rows.select(self.columns).reduce(of_part, merge)

    def labelled(self, table: Table, group: Axes) -> Table:
        """With the intervals that the codes of bins stand for."""

        def labelled(axis: Labels, variable: int) -> Labels:
            bins = self.readings[variable].bins
            return axis if bins is None else replace(axis, levels=bins.intervals(), ordered=True)

        return replace(table, axes=list(map(labelled, table.axes, group)))
