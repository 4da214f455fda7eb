"""What one pass learns of a column: its distinct values or, if those are too many, a sketch."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from infotheory.columns.column import Column, Labels, Numbers, Spread
from infotheory.columns.encoding import concatenate
from infotheory.columns.sample import Sample
from infotheory.columns.weights import Weights, is_whole, size_from, size_sums
from infotheory.partitions.parts import item_by_item
from infotheory.partitions.sample import Partitioned
from infotheory.runtime.arrays import Array

MOST_LABELS = 1 << 20
# Whole numbers with more values than this are more than √n, up to 17 billion rows.
MOST_NUMBERS = 1 << 17
# Each thinning moves a rank by at most 1 in this many, and a tree of merges does a few dozen.
_QUANTILES = 1 << 13
# A partition's own sketch is one thinning of that few dozen, and is what travels most.
_EARLY_QUANTILES = 1 << 11
# This many of the least hashes count distinct values to about 6%, so half as many again as
# `MOST_NUMBERS` is over five standard errors past it.
_LEAST_HASHES = 256
_SURELY_TOO_MANY = 1.5 * MOST_NUMBERS


@dataclass
class Tally:
    """The distinct `values` that occur, and the `mass` of each. They are None past `MOST_LABELS`.

    In a sketch, each of some numbers has the mass of those after the one before it. `size` is the
    `size_sums` of the rows with a value, and `size_of_all` counts those with a gap too.

    With `least_hashes`, some partitions were sketched on the guess that the whole column has over
    `MOST_NUMBERS` values, and these are the evidence.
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
    least_hashes: Array | None = None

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
            least_hashes=_least(self.least_hashes, other.least_hashes),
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

    def sketched_early(self, partitions: int) -> Tally:
        """A sketch, if the values would outweigh the rows and are likely to end as one anyway."""
        values = self.values
        if not isinstance(values, Numbers) or not self.is_complete:
            return self
        is_heavy = len(values) > max(self.rows / 2, 4 * _EARLY_QUANTILES)
        if not is_heavy or len(values) * partitions < 2 * MOST_NUMBERS:
            return self
        hashes = pd.util.hash_array(values.values.astype(np.float64))
        least = _least(np.partition(hashes, _LEAST_HASHES)[:_LEAST_HASHES])
        sketch, mass = _thinned(values, self.mass, _EARLY_QUANTILES)
        return replace(
            self, values=sketch, mass=mass, distinct=MOST_NUMBERS + 1, least_hashes=least
        )

    @property
    def was_sketched_too_early(self) -> bool:
        """Whether the column may have few enough values to be tallied exactly after all."""
        if self.least_hashes is None or self.distinct > MOST_NUMBERS + 1:
            return False
        # Hashes are uniform, so the k least of n reach about k/n of the way up.
        estimate = (len(self.least_hashes) - 1) * 2.0**64 / (float(self.least_hashes[-1]) + 1)
        return estimate < _SURELY_TOO_MANY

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
            values, totals = _thinned(values, totals, _QUANTILES)
        return replace(self, values=values, mass=totals.astype(np.float64), distinct=count)


def _least(*hashes: Array | None) -> Array | None:
    present = [some for some in hashes if some is not None]
    return np.unique(np.concatenate(present))[:_LEAST_HASHES] if present else None


def _thinned(values: Numbers, mass: Array, quantiles: int) -> tuple[Numbers, Array]:
    """The quantiles, and the value after each, so that a heavy one can have a bin to itself."""
    running = np.cumsum(mass)
    reached = np.searchsorted(running, np.linspace(0, running[-1], quantiles + 1))
    kept = np.unique(np.minimum([reached, reached + 1], len(mass) - 1))
    kept[-1] = len(mass) - 1
    return values.take(kept), np.diff(running[kept], prepend=0)


def tally(sample: Partitioned, skips_labels: bool = False) -> list[Tally]:
    """Of every column, nearly always in one pass. It can skip those with a dtype of labels."""
    fields = sample.fields
    wanted = [k for k, field in enumerate(fields) if not (skips_labels and field.holds_labels)]
    tallies = [Tally.of_labels(field.name) for field in fields]
    partitions = sample.partitions

    def with_early_sketches(part: Sample) -> list[Tally]:
        return [exact.sketched_early(partitions) for exact in tally_columns(part)]

    for of_partition in (with_early_sketches, tally_columns):
        if not wanted:
            break
        found = sample.select(wanted).reduce(of_partition, item_by_item(Tally.plus))
        for position, total in zip(wanted, found, strict=True):
            tallies[position] = total
        wanted = [position for position in wanted if tallies[position].was_sketched_too_early]
    return tallies


def tally_columns(sample: Sample) -> list[Tally]:
    return [Tally.of(column, sample.weights) for column in sample.columns]
