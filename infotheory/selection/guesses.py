"""Ranks data in partitions in one pass rather than two.

Two partitions suggest how to read each column and where to cut it. The counts of all the rows then
show whether that was right. It is not for a sorted column, which is then read again by itself.
"""

from __future__ import annotations

import numpy as np

from infotheory.columns.binning import default_bins
from infotheory.columns.column import Numbers
from infotheory.columns.dtypes import to_column
from infotheory.columns.reading import Rules, most_labels
from infotheory.columns.sample import Sample
from infotheory.columns.weights import is_whole, size_from
from infotheory.distributions.partitioned import MOST_CELLS, TableCounter, has_identifier
from infotheory.distributions.table import Table
from infotheory.partitions.coding import Coding, read_codings, usual_bins
from infotheory.partitions.parts import item_by_item
from infotheory.partitions.sample import Partitioned
from infotheory.partitions.tallies import Tally, tally_columns

FEWEST_PARTITIONS = 8
# With fewer rows in all, a second pass is quick, and its edges are closer.
FEWEST_ROWS = 1_000_000

_ROWS_A_LOOK = 1 << 16
_RANK_TOLERANCE = 0.0075


def count_with_guesses(
    sample: Partitioned, rules: Rules
) -> tuple[list[Coding | None], dict[int, Table]]:
    """The codings that held, or else None, and those features' tables against the last column."""
    count = len(sample.fields)
    tallies = (
        _look(sample)
        if rules.bins is None and rules.discrete is None and rules.missing != "raise"
        else None
    )
    if tallies is None:
        return [None] * count, {}
    guesses = read_codings(tallies, rules, usual_bins)
    counter = TableCounter(dict(enumerate(guesses)), [(k, count - 1) for k in range(count - 1)])
    merged = sample.reduce(lambda part: [[t] for t in counter.tables(part)], item_by_item(_add))
    tables = {k: own[0] for k, own in enumerate(merged) if own and _is_small(own[0])}
    target = next(iter(tables.values()), None)
    if target is None or not _holds(guesses[-1], tallies[-1], target.select((1,))):
        return [None] * count, {}
    tables = {k: t for k, t in tables.items() if _holds(guesses[k], tallies[k], t.select((0,)))}
    return [guesses[k] if k in tables else None for k in range(count - 1)] + guesses[-1:], tables


def _look(sample: Partitioned) -> list[Tally] | None:
    """Tallies of some rows of two partitions, which stand for all the rows."""
    partitions = sample.partitions
    if partitions < FEWEST_PARTITIONS:
        return None

    def of_some_rows(part: Sample) -> list[Tally]:
        stride = len(part.columns[0]) // _ROWS_A_LOOK + 1
        some = part.take(np.arange(0, len(part.columns[0]), stride))
        return [own.repeated(stride * partitions // 2) for own in tally_columns(some)]

    two = slice(partitions // 4, None, partitions // 2)
    tallies = sample.samples().map(of_some_rows).merged(item_by_item(Tally.plus), only=two)
    return tallies if tallies is not None and tallies[0].rows >= FEWEST_ROWS else None


def _add(first: list[Table], second: list[Table]) -> list[Table]:
    """A list of one table or, once a column has shown too many labels, of none."""
    both = first + second
    return [both[0].plus(both[1])] if len(both) == 2 and all(map(_is_small, both)) else []


def _is_small(table: Table) -> bool:
    return len(table.counts) <= MOST_CELLS and not has_identifier(table)


def _holds(guess: Coding, seen: Tally, margin: Table) -> bool:
    """Whether all the rows would be read that way, and cut at nearly the same ranks."""
    (axis,) = margin.axes
    present = margin.take(axis.codes < len(axis.levels))
    if len(present.counts) == 0:
        return guess.bins is None
    n = present.require_n("")
    if guess.bins is None:
        values = to_column(axis.compact().level_index(), axis.name)
        is_category = (
            seen.values is not None
            and len(seen.values) > 0
            and not isinstance(seen.values, Numbers)
        )
        return (
            is_category
            or not isinstance(values, Numbers)
            or len(values) <= most_labels(is_whole(values.values), n)
        )
    expected = np.bincount(guess.apply(seen.column()).codes, seen.mass, guess.size)
    found = np.bincount(present.axes[0].codes, present.counts, guess.size)
    drift = np.abs(np.cumsum(found / found.sum() - expected / expected.sum())).max()
    has_bins = default_bins(margin.require_n("")) == default_bins(size_from(seen.size_of_all))
    return bool(
        has_bins and drift <= _RANK_TOLERANCE and seen.distinct > most_labels(seen.is_whole, n)
    )
