"""What one pass learns of a column: its distinct values or, if those are too many, a sketch."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from infotheory.columns.column import Column, Labels, Numbers
from infotheory.columns.encoding import concatenate, hashes_of, to_labels
from infotheory.columns.sample import Sample
from infotheory.columns.weights import Weights, is_whole, size_from, size_sums
from infotheory.partitions.parts import item_by_item
from infotheory.partitions.sample import Partitioned
from infotheory.reading.binning import Histogram, histogram_of
from infotheory.reading.spelling import Spelling, might_spell, spellings_of
from infotheory.reading.summaries import ByColumn, spelt_histograms, totals_by_code
from infotheory.runtime.arrays import Array

# A tally of this many takes tens of megabytes, and each merge holds four.
MOST_LABELS = 1 << 20
# Whole numbers with more values than this are more than √n, up to 17 billion rows.
MOST_NUMBERS = 1 << 17
# Each thinning moves a rank by at most 1 in this many, and a tree of merges does a few dozen.
_QUANTILES = 1 << 13
# A partition's own sketch is one thinning of that few dozen, and is what travels most.
_EARLY_QUANTILES = 1 << 11
# Of too many labels, this many are kept to suggest what they spell.
_EXAMPLES = 1 << 10
# This many of the least hashes count distinct values to about 2%.
_LEAST_HASHES = 1 << 11
_SURELY_TOO_MANY = 1.5 * MOST_NUMBERS


@dataclass
class Tally:
    """A `ValueSummary` that adds: the distinct `values` that occur, and the `mass` of each.

    Once they are too many, it is no longer `is_complete`, and `least_hashes` tell how many. Numbers
    are then a sketch, in which each has the mass of those after the one before it. Labels are only
    examples, and `spelt_sketches` may have what all of them spell.

    `size` is the `size_sums` of the rows with a value, and `size_of_all` that of all the rows.
    """

    name: Hashable
    values: Column
    mass: Array
    size: Array
    size_of_all: Array
    rows: int = 0
    gaps: int = 0
    is_whole: bool = True
    least_hashes: Array | None = None
    was_sketched_early: bool = False
    spelt_sketches: tuple[tuple[Spelling, Histogram], ...] = ()

    @classmethod
    def of(cls, column: Column, weights: Weights | None) -> Tally:
        rows, size_of_all = len(column), size_sums(len(column), weights)
        if column.gaps is not None:
            present = ~column.gaps
            column = column.take(present)
            weights = None if weights is None else weights.take(present)
        size = size_sums(len(column), weights)
        gaps = rows - len(column)
        whole = isinstance(column, Labels) or is_whole(column.values)
        values, mass = _distinct(column, weights)
        return cls(column.name, values, mass, size, size_of_all, rows, gaps, whole)._within_limits()

    @classmethod
    def unseen(cls, name: Hashable, holds_numbers: bool = False) -> Tally:
        """In place of that of a column whose values do not matter. It stays so when pooled."""
        none = np.zeros(0, np.uint8)
        values = Numbers(name, none) if holds_numbers else Labels(name, none, [])
        return cls(name, values, np.zeros(0), np.zeros(2), np.zeros(2))

    def plus(self, other: Tally) -> Tally:
        if not (self.rows and other.rows):
            return self.unseen(self.name)
        total = replace(
            self,
            size=self.size + other.size,
            size_of_all=self.size_of_all + other.size_of_all,
            rows=self.rows + other.rows,
            gaps=self.gaps + other.gaps,
            is_whole=self.is_whole and other.is_whole,
            was_sketched_early=self.was_sketched_early or other.was_sketched_early,
        )
        if not (self.is_complete and other.is_complete):
            total.least_hashes = _least(np.append(self._hashes(), other._hashes()))
        # A partition with no values says nothing of the column's kind.
        if not (len(self.values) and len(other.values)):
            fuller = self if len(self.values) else other
            return replace(total, values=fuller.values, mass=fuller.mass)
        mass = Weights(np.append(self.mass, other.mass), are_counts=False)
        total.values, total.mass = _distinct(concatenate(self.values, other.values), mass)
        return total._within_limits()

    @property
    def names(self) -> list[Hashable]:
        return [self.name]

    @property
    def holds_numbers(self) -> bool:
        return isinstance(self.values, Numbers)

    @property
    def n(self) -> float:
        return size_from(self.size)

    @property
    def n_of_all(self) -> float:
        return size_from(self.size_of_all)

    @property
    def is_complete(self) -> bool:
        return self.least_hashes is None

    @property
    def distinct(self) -> int:
        if self.least_hashes is None:
            return len(self.values)
        if len(self.least_hashes) < _LEAST_HASHES:
            return len(self.least_hashes)
        # Hashes are uniform, so the k least of n reach about k/n of the way up.
        return round((_LEAST_HASHES - 1) * 2.0**64 / (float(self.least_hashes[-1]) + 1))

    def has_at_most(self, most: ByColumn) -> ByColumn:
        return self.distinct <= most

    def histogram(self) -> Histogram:
        assert isinstance(self.values, Numbers)
        return Histogram(self.values.values[None], self.mass[None], self.values.time_type)

    def spelt(self) -> list[tuple[Spelling, Histogram]]:
        labels = to_labels(self.values)
        if not self.is_complete or not might_spell(labels):
            return list(self.spelt_sketches)
        return spelt_histograms(labels, self.mass)

    def sketched_early(self, partitions: int) -> Tally:
        """A sketch, if the values would outweigh the rows and are likely to end as one anyway."""
        if not self.holds_numbers or not self.is_complete:
            return self
        is_heavy = len(self.values) > max(self.rows / 2, 4 * _EARLY_QUANTILES)
        if not is_heavy or len(self.values) * partitions < 2 * MOST_NUMBERS:
            return self
        return replace(self._thinned(_EARLY_QUANTILES), was_sketched_early=True)

    @property
    def was_sketched_too_early(self) -> bool:
        """Whether the column may have few enough values to be tallied exactly after all."""
        return self.was_sketched_early and self.distinct < _SURELY_TOO_MANY

    def scaled_to_n(self) -> Tally:
        """With weights that sum to n, so that it can be pooled with another sample's."""
        scale = self.n_of_all / (self.size_of_all[0] or 1)
        size, size_of_all = np.array([self.size, self.size_of_all]) * [scale, scale**2]
        return replace(self, mass=self.mass * scale, size=size, size_of_all=size_of_all)

    def repeated(self, times: int) -> Tally:
        """As if each row occurred that many times."""
        sums = ("mass", "size", "size_of_all", "rows", "gaps")
        return replace(self, **{name: getattr(self, name) * times for name in sums})

    def _within_limits(self) -> Tally:
        most = MOST_NUMBERS if self.holds_numbers else MOST_LABELS
        if self.is_complete and len(self.values) <= most:
            return self
        if self.holds_numbers:
            return self._thinned(_QUANTILES)
        first = np.arange(min(len(self.values), _EXAMPLES))
        examples = to_labels(self.values.take(first)).compact()
        return replace(self, values=examples, mass=self.mass[first], least_hashes=self._hashes())

    def _thinned(self, quantiles: int) -> Tally:
        """The quantiles, and the value after each, so that a heavy one can have a bin to itself."""
        running = np.cumsum(self.mass)
        reached = np.searchsorted(running, np.linspace(0, running[-1], quantiles + 1))
        kept = np.unique(np.minimum([reached, reached + 1], len(running) - 1))
        kept[-1] = len(running) - 1
        mass = np.diff(running[kept], prepend=0)
        return replace(self, values=self.values.take(kept), mass=mass, least_hashes=self._hashes())

    def _hashes(self) -> Array:
        return _least(hashes_of(self.values)) if self.least_hashes is None else self.least_hashes


def _distinct(column: Column, weights: Weights | None) -> tuple[Column, Array]:
    """Each value of a column without gaps, and its mass."""
    if isinstance(column, Numbers):
        (values,), (mass,), _ = histogram_of(column, weights)
        return replace(column, values=values), mass.astype(np.float64)
    mass = totals_by_code(column, None if weights is None else weights.values)
    codes = np.flatnonzero(mass)
    return replace(column, codes=codes, has_gaps=False), mass[codes]


def _least(hashes: Array) -> Array:
    if len(hashes) > 2 * _LEAST_HASHES:  # Then they are those of distinct values.
        hashes = np.partition(hashes, _LEAST_HASHES)[:_LEAST_HASHES]
    return np.unique(hashes)[:_LEAST_HASHES]


def tally(
    sample: Partitioned, *, skips_labels: bool = False, with_spellings: bool = False
) -> list[Tally]:
    """Of every column, nearly always in one pass. It can skip those with a dtype of labels."""
    fields = sample.fields
    wanted = [k for k, field in enumerate(fields) if not (skips_labels and field.holds_labels)]
    tallies = [Tally.unseen(field.name) for field in fields]
    partitions = sample.partitions

    def with_early_sketches(part: Sample) -> list[Tally]:
        return [exact.sketched_early(partitions) for exact in tally_columns(part)]

    for of_partition in (with_early_sketches, tally_columns):
        if not wanted:
            break
        totals = sample.select(wanted).reduce(of_partition, item_by_item(Tally.plus))
        for position, total in zip(wanted, totals, strict=True):
            tallies[position] = total
        wanted = [position for position in wanted if tallies[position].was_sketched_too_early]
    if not with_spellings:
        return tallies
    return [_with_spellings(sample.select([k]), total) for k, total in enumerate(tallies)]


def tally_columns(sample: Sample) -> list[Tally]:
    return [Tally.of(column, sample.weights) for column in sample.columns]


def _with_spellings(column: Partitioned, total: Tally) -> Tally:
    """Too many labels to keep need a pass for each spelling that the examples suggest."""
    if total.is_complete or not isinstance(total.values, Labels) or not might_spell(total.values):
        return total

    def of_part(spelling: Spelling, part: Sample) -> list[Tally]:
        numbers = spelling.apply_if_it_fits(to_labels(part.columns[0]))
        return [] if numbers is None else [Tally.of(numbers, part.weights)]

    def if_both_fit(first: list[Tally], second: list[Tally]) -> list[Tally]:
        return [first[0].plus(second[0])] if first and second else []

    sketches = [
        (spelling, spelt.histogram())
        for spelling, _ in spellings_of(total.values)
        for spelt in column.reduce(partial(of_part, spelling), if_both_fit)
    ]
    return replace(total, spelt_sketches=tuple(sketches))
