"""Joint tables of data in partitions: count each partition, and add the tables by label."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from infotheory.columns.sample import Axes, Sample
from infotheory.distributions.table import Table
from infotheory.errors import InputError, listing
from infotheory.partitions.coding import Coding
from infotheory.partitions.parts import item_by_item
from infotheory.partitions.sample import Partitioned
from infotheory.partitions.tallies import MOST_LABELS

MOST_CELLS = 10_000_000


def add_tables(first: Table, second: Table) -> Table:
    """Their sum, unless it is too large to send on."""
    table = first.plus(second)
    if len(table.counts) > MOST_CELLS:
        raise InputError(
            f"{listing(table.names)} have more than {MOST_CELLS:,} combinations, which is past the "
            "limit for data in partitions. Group their rare values, or use fewer columns at once."
        )
    return table


def has_identifier(table: Table) -> bool:
    """Whether an axis has more labels than are worth sending on."""
    counts = (len(axis.compact().levels) for axis in table.axes)
    return len(table.counts) > MOST_LABELS and max(counts) > MOST_LABELS


def _add_unless_identifier(first: Table, second: Table) -> Table:
    if has_identifier(table := add_tables(first, second)):
        name = max(table.axes, key=lambda axis: axis.size).name
        raise InputError(
            f"{name!r} has over {MOST_LABELS:,} labels, which is past the limit for data in "
            "partitions. If it is an identifier, leave it out. Otherwise group its rare values."
        )
    return table


def count_table(sample: Partitioned, codings: Sequence[Coding]) -> Table:
    """Of all the columns, in the last pass over them."""
    return count_tables(sample.for_last_pass(), codings, [tuple(range(len(codings)))])[0]


def count_tables(
    sample: Partitioned, codings: Sequence[Coding], groups: Sequence[Axes]
) -> list[Table]:
    """The table of each group of columns, in one pass that reads only those columns."""
    used = sorted({position for group in groups for position in group})
    counter = TableCounter({position: codings[position] for position in used}, groups)
    tables = sample.select(used).reduce(counter.tables, item_by_item(_add_unless_identifier))
    return [
        replace(
            table, axes=[codings[p].labelled(a) for p, a in zip(group, table.axes, strict=True)]
        )
        for group, table in zip(groups, tables, strict=True)
    ]


@dataclass
class TableCounter:
    """`codings` has the position of each column of the samples that it gets."""

    codings: dict[int, Coding]
    groups: Sequence[Axes]

    def tables(self, sample: Sample) -> list[Table]:
        pairs = zip(self.codings.items(), sample.columns, strict=True)
        labels = {position: coding.apply(column) for (position, coding), column in pairs}
        # Dask runs a partition on each core, so more threads here would only fight.
        return [
            Table.from_rows([labels[p] for p in group], sample.weights, 1, len(self.groups))
            for group in self.groups
        ]
