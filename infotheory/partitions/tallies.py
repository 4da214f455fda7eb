"""What one pass learns of a column: its distinct values or, if those are too many, a sketch."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, replace

import numpy as np

from infotheory.columns.column import Array, Column, Labels, Numbers, Spread
from infotheory.columns.encoding import concatenate
from infotheory.columns.sample import Sample
from infotheory.columns.weights import Weights, is_whole, size_from, size_sums
from infotheory.partitions.parts import item_by_item
from infotheory.partitions.sample import Partitioned

MOST_LABELS = 1 << 20
# Whole numbers with more values than this are more than √n, up to 17 billion rows.
MOST_NUMBERS = 1 << 17
# Each thinning moves a rank by at most 1 in this many, and a tree of merges does a few dozen.
_QUANTILES = 1 << 13


@dataclass
class Tally:
    """The distinct `values` that occur, and the `mass` of each. They are None past `MOST_LABELS`.

    In a sketch, each of some numbers has the mass of those after the one before it. `size` is the
    `size_sums` of the rows with a value, and `size_of_all` counts those with a gap too.
    """

    name: Hashable
    values: Column | None
    mass: Array
    size: Array
    size_of_all: Array
    rows: int = 0
    gaps: int = 0
    distinct: int = 0
    is_whole: bool = True

    @classmethod
    def of(cls, column: Column, weights: Weights | None) -> Tally:
        rows, size_of_all = len(column), size_sums(len(column), weights)
        if column.gaps is not None:
            present = ~column.gaps
            column, weights = column.take(present), weights and weights.take(present)
        mass = None if weights is None else weights.values
        size = size_sums(len(column), weights)
        whole = isinstance(column, Labels) or is_whole(column.values)
        tally = cls(
            column.name, None, size[:0], size, size_of_all, rows, rows - len(column), 0, whole
        )
        return tally._with(column, mass)

    @classmethod
    def of_labels(cls, name: Hashable) -> Tally:
        """In place of that of a column known to be labels. Pooled with any other, it stays so."""
        return cls(name, Labels(name, np.zeros(0, np.uint8), []), np.zeros(0), *np.zeros((2, 2)))

    def plus(self, other: Tally) -> Tally:
        if not (self.rows and other.rows):
            return self.of_labels(self.name)
        total = replace(
            self,
            size=self.size + other.size,
            size_of_all=self.size_of_all + other.size_of_all,
            rows=self.rows + other.rows,
            gaps=self.gaps + other.gaps,
            distinct=max(self.distinct, other.distinct),
            is_whole=self.is_whole and other.is_whole,
        )
        if self.values is None or other.values is None:
            return replace(total, values=None)
        # A partition with no values says nothing of the column's kind.
        if not (len(self.values) and len(other.values)):
            fuller = self if len(self.values) else other
            return replace(total, values=fuller.values, mass=fuller.mass)
        values = concatenate(self.values, other.values)
        if isinstance(values, Labels) and not (self.is_complete and other.is_complete):
            return replace(total, values=None)  # A sketch has lost what turn out to be labels.
        return total._with(values, np.append(self.mass, other.mass))

    @property
    def is_complete(self) -> bool:
        """Whether `values` has every one."""
        return self.values is not None and len(self.values) >= self.distinct

    def scaled_to_n(self) -> Tally:
        """With weights that sum to n, so that it can be pooled with another sample's."""
        scale = size_from(self.size_of_all) / (self.size_of_all[0] or 1)
        size, size_of_all = np.array([self.size, self.size_of_all]) * [scale, scale**2]
        return replace(self, mass=self.mass * scale, size=size, size_of_all=size_of_all)

    def repeated(self, times: int) -> Tally:
        """As if each row occurred that many times."""
        mass, size, size_of_all = (own * times for own in (self.mass, self.size, self.size_of_all))
        counts = self.rows * times, self.gaps * times, self.distinct
        return Tally(self.name, self.values, mass, size, size_of_all, *counts, self.is_whole)

    def column(self) -> Column:
        """A stand-in for the column, for the rules to read."""
        if not isinstance(self.values, Numbers):
            return self.values or Labels(self.name, np.zeros(0, np.uint8), [])
        spread = Spread(self.rows - self.gaps, size_from(self.size), self.distinct, self.is_whole)
        return replace(self.values, stands_for=spread)

    def _with(self, column: Column, mass: Array | None) -> Tally:
        values: Column
        if isinstance(column, Labels):
            totals = np.bincount(column.codes, mass, column.size)
            codes = np.flatnonzero(totals)
            if len(codes) > MOST_LABELS:
                return replace(self, values=None, distinct=len(codes))
            values, totals = replace(column, codes=codes, has_gaps=False), totals[codes]
        elif mass is None:
            distinct, totals = np.unique(column.values, return_counts=True)
            values = replace(column, values=distinct)
        else:
            distinct, place = np.unique(column.values, return_inverse=True)
            values, totals = replace(column, values=distinct), np.bincount(place, mass)
        count = max(len(values), self.distinct)
        if isinstance(values, Numbers) and count > MOST_NUMBERS:
            values, totals = _thinned(values, totals)
        return replace(self, values=values, mass=totals.astype(np.float64), distinct=count)


def _thinned(values: Numbers, mass: Array) -> tuple[Numbers, Array]:
    """The quantiles, and the value after each, so that a heavy one can have a bin to itself."""
    running = np.cumsum(mass)
    reached = np.searchsorted(running, np.linspace(0, running[-1], _QUANTILES + 1))
    kept = np.unique(np.minimum([reached, reached + 1], len(mass) - 1))
    kept[-1] = len(mass) - 1
    return values.take(kept), np.diff(running[kept], prepend=0)


def tally(sample: Partitioned, skips_labels: bool = False) -> list[Tally]:
    """Of every column, in one pass. It can skip, and not read, those with a dtype of labels."""
    fields = sample.fields
    wanted = [k for k, field in enumerate(fields) if not (skips_labels and field.holds_labels)]
    tallies = [Tally.of_labels(field.name) for field in fields]
    if wanted:
        found = sample.select(wanted).reduce(tally_columns, item_by_item(Tally.plus))
        for position, own in zip(wanted, found, strict=True):
            tallies[position] = own
    return tallies


def tally_columns(sample: Sample) -> list[Tally]:
    return [Tally.of(column, sample.weights) for column in sample.columns]
