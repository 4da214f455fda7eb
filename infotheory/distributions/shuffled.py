"""A joint table with too many cells to gather, of which a shuffle gives any measure exactly.

A shuffle on one axis brings all the cells of each of its labels to one place. Entropies and chance
levels need only sums over such labels, and those are small.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from infotheory.columns.column import Labels, Numbers
from infotheory.columns.encoding import hashes_of, to_labels
from infotheory.columns.sample import Axes
from infotheory.columns.weights import size_from
from infotheory.counting.joint import joint_codes, renumber
from infotheory.distributions.table import Table
from infotheory.errors import InputError, listing
from infotheory.estimators import g_test, plugin
from infotheory.estimators.chance import Margins, Shuffled, level_sizes
from infotheory.estimators.two_way import is_single
from infotheory.partitions.parts import DaskParts, item_by_item
from infotheory.reading import tallies
from infotheory.reading.gaps import can_share_gaps
from infotheory.runtime.arrays import Array

# These take about 200 MB, and a merge holds four such.
MOST_CELLS = 10_000_000
# A shuffle has a piece for each pair of a partition and a destination, so destinations are limited.
_MOST_DESTINATIONS = 1024
# Axes with more combinations than this are worth a shuffle of their own.
_MANY_COMBINATIONS = 10_000


class Overflow(NamedTuple):
    """Of a table that grew too large: its `size_sums`, and at least how wide each axis is."""

    size: Array
    widths: Array

    @classmethod
    def of(cls, table: Table | Overflow) -> Overflow:
        if isinstance(table, Overflow):
            return table
        total = table.counts.sum()
        size = np.array([total, total if table.squares is None else table.squares.sum()])
        return cls(size, np.array([axis.compact().size for axis in table.axes]))


def unless_too_large(table: Table) -> Table | Overflow:
    """Whether it is worth sending on."""
    if len(table.counts) <= min(tallies.MOST_LABELS, MOST_CELLS):
        return table
    overflow = Overflow.of(table)
    is_too_large = len(table.counts) > MOST_CELLS or overflow.widths.max() > tallies.MOST_LABELS
    return overflow if is_too_large else table


def within_budget(tables: list[Table | Overflow]) -> list[Table | Overflow]:
    """A pass's tables travel together. If they have too many cells, shuffles take the largest."""
    cells = np.array([len(table.counts) if isinstance(table, Table) else 0 for table in tables])
    smallest_first = np.argsort(cells, kind="stable")
    fits = np.empty(len(tables), dtype=bool)
    fits[smallest_first] = np.cumsum(cells[smallest_first]) <= MOST_CELLS
    return [table if fit else Overflow.of(table) for table, fit in zip(tables, fits, strict=True)]


def add_or_overflow(first: Table | Overflow, second: Table | Overflow) -> Table | Overflow:
    if isinstance(first, Table) and isinstance(second, Table):
        return unless_too_large(first.plus(second))
    ours, theirs = Overflow.of(first), Overflow.of(second)
    return Overflow(ours.size + theirs.size, np.maximum(ours.widths, theirs.widths))


def add_tables(first: Table, second: Table, copies: int = 1) -> Table:
    """Their sum, which must not be too large to send on. It may have some `copies` of each cell."""
    table = first.plus(second)
    if len(table.counts) > copies * MOST_CELLS:
        raise too_many_cells([name for name in table.names if name is not None])
    return table


def too_many_cells(names: Sequence[Hashable]) -> InputError:
    return InputError(
        f"{listing(names)} have more than {MOST_CELLS:,} combinations, or {tallies.MOST_LABELS:,} "
        "labels in one column, which is past the limit for this on data in partitions. Leave out "
        "an identifier, group rare values, or use fewer columns at once."
    )


@dataclass
class CellSums:
    """Sums over the cells of a table. They add over any sets of whole cells.

    `by_size` has the mass of the cells of each size, which is its last axis, in each stratum.
    """

    count_logs: float
    cells: int
    singles: float
    missing: float
    by_size: Table

    @classmethod
    def of(cls, table: Table, strata: int, scale: float) -> CellSums:
        """Its last few axes are the `strata`, and `scale` turns a count into a part of n."""
        counts = table.counts
        gaps = table.axes[0].gaps
        margins = Margins(counts, np.zeros(len(counts), np.intp), table.squares)
        sizes = to_labels(
            Numbers("size", level_sizes(margins, np.array([scale]), np.array([np.inf])))
        )
        return cls(
            float(counts @ np.log(counts)),
            len(counts),
            float(counts @ is_single(margins.counts, margins.squares)),
            0.0 if gaps is None else float(counts @ gaps),
            Table.from_cells([*table.axes[len(table.axes) - strata :], sizes], counts).tidy(),
        )

    def plus(self, other: CellSums) -> CellSums:
        return CellSums(
            self.count_logs + other.count_logs,
            self.cells + other.cells,
            self.singles + other.singles,
            self.missing + other.missing,
            add_tables(self.by_size, other.by_size),
        )


class ShuffledTable:
    """It measures as a `Table` does. `parts` has the table of each partition."""

    def __init__(self, parts: DaskParts[Table], names: list[Hashable], overflow: Overflow) -> None:
        self._parts = parts
        self.names = names
        self._overflow = overflow
        self._total = float(overflow.size[0])
        self.n = size_from(overflow.size)
        self.has_cells = self._total > 0
        self._scale = self.n / self._total if self.has_cells else 1.0
        self._known: dict[tuple[Axes, Axes], CellSums] = {}

    def require_n(self, purpose: str) -> float:
        return self.n

    def entropy(self, y: Axes, given: Axes = ()) -> float:
        self._learn([(y + given, ()), (given, ())])
        return float(plugin.difference(self._entropy(y + given), self._entropy(given)))

    def information(self, x: Axes, y: Axes, given: Axes = ()) -> float:
        strata = given if self._is_narrow(given) else ()  # With these, `chance` needs no more.
        self._learn([(x + given, strata), (y + given, strata), (x + y + given, ()), (given, ())])
        parts = x + given, y + given, x + y + given, given
        return float(plugin.information(*map(self._entropy, parts)))

    def chance(self, x: Axes, y: Axes, given: Axes = ()) -> float:
        if self._is_narrow(given):
            shuffled, sizes = self._shuffled(x, y, given)
            return float(sizes @ shuffled.expected_information()) / self.n
        scale = self._scale

        def mean_g(table: Table) -> list[Any]:
            """The shuffle keeps each stratum whole."""
            return [replace(table.two_way(x, y, given), scale=scale).mean_g.sum()]

        return float(self._over_labels_of(self._widest(given), mean_g)[0]) / (2 * self.n)

    def pvalue(self, x: Axes, y: Axes, given: Axes = ()) -> float:
        """As `g_test` gives it.

        With survey weights, the labels that a shuffle brings together are a stratum of their own.
        That leaves a test valid, and with so many labels it costs next to no power.
        """
        if self._is_narrow(given) and self._scale == 1:
            g = 2 * self.n * self.information(x, y, given)
            shuffled, sizes = self._shuffled(x, y, given)
            mean = 2 * sizes @ shuffled.expected_information()
            moments = np.array([g, mean, shuffled.variance_of_g().sum(), self._dof(x, y, given)])
        else:
            key = self._widest(x + y if self._is_narrow(given) else given)
            (moments,) = self._over_labels_of(
                key, lambda table: [g_test.sums_of_strata(table.two_way(x, y, given))]
            )
        return g_test.pvalue_from(moments)

    def _dof(self, x: Axes, y: Axes, given: Axes) -> int:
        """With conditions, a bound on it."""
        first, second = (self._known[axes + given, given].cells for axes in (x, y))
        return (first - 1) * (second - 1)

    def statistics(self) -> dict[str, float]:
        """Of a table with two axes, and of the labels of the first."""
        wide = self._widest((0, 1))
        other = 1 - wide
        scale = self._scale

        def sums(table: Table) -> list[Any]:
            pearson = table.counts**2 / table.totals((wide,))
            return [
                CellSums.of(table.select((wide,)), 0, scale),
                CellSums.of(table, 0, scale),
                table.select((other,)),
                Table.from_cells([table.axes[other]], pearson),
            ]

        of_wide, of_cells, margin, pearson = self._over_labels_of(wide, sums)
        self._known[(wide,), ()] = of_wide
        self._known[(0, 1), ()] = of_cells
        self._known[(other,), ()] = CellSums.of(margin, 0, scale)
        first = self._known[(0,), ()]
        shares = pearson.tidy().margin((0,)) / margin.tidy().margin((0,))
        return {
            "g": 2 * self.n * self.information((0,), (1,)),
            "mean_g": 2 * self.n * self.chance((0,), (1,)),
            "chi2": max(self.n * (float(shares.sum()) - 1), 0.0),
            "dof": self._dof((0,), (1,), ()),
            "pvalue": self.pvalue((0,), (1,)),
            "levels": first.cells,
            "singletons": first.singles * scale,
            "missing": first.missing * scale,
        }

    def can_share_gaps(self, axis: int) -> bool:
        self._learn([((axis,), ())])
        sums = self._known[(axis,), ()]
        return bool(can_share_gaps(sums.missing > 0, sums.cells - 1))

    def having(self, axes: Sequence[int]) -> ShuffledTable:
        """Without the cells in which one of these axes is missing. It costs a pass."""
        parts = self._parts.map(
            lambda table: kept if (kept := table.having(axes)).has_cells else None
        )
        size = np.zeros(2) + parts.sum(lambda table: Overflow.of(table).size)
        return ShuffledTable(parts, self.names, self._overflow._replace(size=size))

    def with_gap_flags(self, axes: Axes) -> ShuffledTable:
        widths = np.append(self._overflow.widths, [2] * len(axes))
        parts = self._parts.map(lambda table: table.with_gap_flags(axes))
        return ShuffledTable(
            parts, [*self.names, *[None] * len(axes)], self._overflow._replace(widths=widths)
        )

    def _entropy(self, axes: Axes) -> float:
        if not axes:
            return 0.0
        sums = next(sums for (known, _), sums in self._known.items() if known == axes)
        return max(math.log(self._total) - sums.count_logs / self._total, 0.0)

    def _shuffled(self, x: Axes, y: Axes, given: Axes) -> tuple[Shuffled, Array]:
        """Also the n of each stratum."""
        self._learn([(x + given, given), (y + given, given)])
        first, second = (self._known[axes + given, given].by_size for axes in (x, y))
        *strata, size = first.stacked(second)
        stratum = renumber(joint_codes(strata)[0])[0] if strata else np.zeros(len(size), np.intp)
        counts = size.level_index().to_numpy(np.float64)[size.codes] / self._scale
        ours, theirs = slice(len(first.counts)), slice(len(first.counts), None)
        sizes = np.bincount(stratum[ours], first.counts) * self._scale
        x_margins = Margins(counts[ours], stratum[ours], mass=first.counts)
        y_margins = Margins(counts[theirs], stratum[theirs], mass=second.counts)
        return Shuffled(x_margins, y_margins, sizes), sizes

    def _learn(self, wanted: Sequence[tuple[Axes, Axes]]) -> None:
        """The sums over the combinations of some axes, by stratum, in the fewest shuffles."""
        known_axes = {axes for axes, _ in self._known}
        lacking = [
            (axes, strata)
            for axes, strata in wanted
            if axes and (axes, strata) not in self._known and (strata or axes not in known_axes)
        ]
        if not lacking:
            return
        key = self._widest([axis for axes, _ in lacking for axis in axes])
        scale = self._scale
        now = [(axes, strata) for axes, strata in lacking if key in axes or self._is_narrow(axes)]

        def sums(table: Table) -> list[Any]:
            """Without the key, a cell is not whole until all the parts have been added."""
            margins = (table.select(axes) for axes, _ in now)
            return [
                CellSums.of(margin, len(strata), scale) if key in axes else margin.tidy()
                for margin, (axes, strata) in zip(margins, now, strict=True)
            ]

        for (axes, strata), total in zip(now, self._over_labels_of(key, sums), strict=True):
            self._known[axes, strata] = (
                total if key in axes else CellSums.of(total, len(strata), scale)
            )
        self._learn(lacking)

    def _widest(self, axes: Sequence[int]) -> int:
        return max(axes, key=self._overflow.widths.__getitem__)

    def _is_narrow(self, axes: Axes) -> bool:
        return math.prod(self._overflow.widths[list(axes)].tolist()) <= _MANY_COMBINATIONS

    def _over_labels_of(self, axis: int, function: Callable[[Table], list[Any]]) -> list[Any]:
        """The sum of `function` over tables that each have all the cells of some of its labels."""
        destinations = min(self._parts.count, _MOST_DESTINATIONS)

        def split(table: Table) -> list[Table | None]:
            destination = hashes_of(table.axes[axis]) % np.uint64(destinations)
            order = np.argsort(destination.astype(np.uint16), kind="stable")
            ends = np.cumsum(np.bincount(destination.astype(np.intp), minlength=destinations))
            return [
                _only(table, cells) if len(cells) else None for cells in np.split(order, ends[:-1])
            ]

        totals = self._parts.regrouped(split, _sum_of).reduce(function, item_by_item(_add))
        assert totals is not None
        return totals


def _only(table: Table, cells: Array) -> Table:
    """With none of the other cells' labels."""
    taken = table.take(cells)
    return replace(taken, axes=list(map(Labels.compact, taken.axes)))


def _sum_of(tables: list[Table]) -> Table:
    if len(tables) == 1:
        return tables[0]
    return add_tables(_sum_of(tables[: len(tables) // 2]), _sum_of(tables[len(tables) // 2 :]))


def _add(first: Any, second: Any) -> Any:
    return first.plus(second) if isinstance(first, Table | CellSums) else first + second
