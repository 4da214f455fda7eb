"""Settles, from tallies of all partitions, how each partition is to turn a column into labels."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
import pandas as pd

from infotheory.columns import binning
from infotheory.columns.binning import Bins
from infotheory.columns.column import Column, Labels, Numbers, code_type
from infotheory.columns.encoding import codes_in, to_labels
from infotheory.columns.reading import Rules, describe_spread
from infotheory.columns.weights import Weights, size_from
from infotheory.errors import InputError
from infotheory.partitions.parts import item_by_item
from infotheory.partitions.sample import Partitioned
from infotheory.partitions.tallies import Tally, tally

HASHED_GROUPS = 1 << 12

# How many bins each quantity without `bins=` gets, from the n of each. Both are by position.
DefaultBins: TypeAlias = Callable[[Mapping[int, float]], Mapping[int, int]]


@dataclass(frozen=True)
class Coding:
    """By default, each value is a label, and partitions are merged by label.

    With `bins`, `is_hashed` or `known` levels, a code means the same in every partition.
    """

    bins: Bins | None = None
    is_hashed: bool = False
    known: Labels | None = None

    def apply(self, column: Column) -> Labels:
        if self.is_hashed:
            return _hashed(to_labels(column))
        if self.known is not None:
            codes = codes_in(to_labels(column), self.known).astype(code_type(self.size + 1))
        elif self.bins is None:
            return to_labels(column)
        elif isinstance(column, Numbers):
            codes = self.bins.apply(column).codes
        elif len(column.compact().levels):
            raise InputError(
                f"{column.name!r} holds numbers in some partitions and labels in others. "
                "Give it one dtype."
            )
        else:  # With no values at all, a partition cannot tell that its column is numbers.
            codes = np.full(len(column), self.size, dtype=code_type(self.size + 1))
        return Labels(column.name, codes, range(self.size), column.gaps is not None)

    @property
    def size(self) -> int:
        """How many levels there are, if a code means the same in every partition."""
        if self.is_hashed:
            return HASHED_GROUPS
        shared = self.bins or self.known
        return 0 if shared is None else len(shared.levels)

    def labelled(self, axis: Labels) -> Labels:
        """Merged codes, with the labels that they stand for."""
        return axis if self.bins is None else replace(axis, levels=self.bins.levels, ordered=True)

    def drops_gaps(self, rules: Rules) -> bool:
        return rules.missing == "drop" or (rules.missing == "auto" and self.bins is not None)

    def treated_as(self) -> str:
        if self.is_hashed:
            return f"{HASHED_GROUPS:,} hashed groups"
        return "labels" if self.bins is None else f"{self.size} bins"


def _hashed(column: Labels) -> Labels:
    """A group for each label, which depends on nothing but its text."""
    texts = column.level_index().astype(str).to_numpy(dtype=object)
    groups = pd.util.hash_array(texts, categorize=False) % HASHED_GROUPS
    codes = np.append(groups.astype(np.uint16), np.uint16(HASHED_GROUPS))[column.codes]
    return Labels(column.name, codes, range(HASHED_GROUPS), column.has_gaps)


def usual_bins(sizes: Mapping[int, float]) -> dict[int, int]:
    """The `DefaultBins` of a raw table."""
    return {position: binning.default_bins(n) for position, n in sizes.items()}


def no_neighbors(subject: str) -> InputError:
    return InputError(
        f"{subject} needs each row's neighbours, which may be in any partition. Pass bins= or "
        'estimator="gaussian" where the measure has them, or pass a sample, as from '
        ".sample(frac=0.01).compute()."
    )


def tally_for(sample: Partitioned, rules: Rules) -> list[Tally]:
    """No more than the rules need. For labels and `discrete=True`, that is no pass at all."""
    if rules.missing == "raise":
        return tally(sample)
    if rules.discrete is True and rules.bins is None:
        return [Tally.of_labels(name) for name in sample.names]
    return tally(sample, skips_labels=True)


def check_gaps(tallies: Sequence[Tally], rules: Rules) -> None:
    for own in tallies:
        rules.check_gaps(own.name, own.gaps, own.rows)


def read_codings(
    tallies: Sequence[Tally], rules: Rules, default_bins: DefaultBins | None = None
) -> list[Coding]:
    """Each column read as in memory. Without `default_bins`, a quantity needs `bins=`."""
    return _codings(tallies, _quantities(tallies, rules), rules, default_bins)


def read_together(
    samples: Sequence[Partitioned], rules: Rules, default_bins: DefaultBins | None = None
) -> tuple[list[Partitioned], list[Coding]]:
    """The rows that `missing=` keeps of samples of the same columns, and codings for them all."""

    def pooled(samples: Sequence[Partitioned]) -> list[Tally]:
        tallies = [[own.scaled_to_n() for own in tally_for(sample, rules)] for sample in samples]
        return functools.reduce(item_by_item(Tally.plus), tallies)

    if rules.missing == "drop":
        samples = [sample.complete(range(len(sample.fields))) for sample in samples]
    tallies = pooled(samples)
    quantities = _quantities(tallies, rules)
    if rules.missing == "auto" and (gappy := [k for k in quantities if tallies[k].gaps]):
        samples = [sample.complete(gappy) for sample in samples]
        if len(quantities) > 1 or not len(tallies[gappy[0]].mass):
            tallies = pooled(samples)  # Quantiles are those of the rows that are left.
        else:
            tallies[gappy[0]].size_of_all = tallies[gappy[0]].size
    return list(samples), _codings(tallies, quantities, rules, default_bins)


def _quantities(tallies: Sequence[Tally], rules: Rules) -> list[int]:
    check_gaps(tallies, rules)
    read = rules.read([own.column() for own in tallies], None)
    return [position for position, column in enumerate(read) if isinstance(column, Numbers)]


def _codings(
    tallies: Sequence[Tally], quantities: list[int], rules: Rules, default_bins: DefaultBins | None
) -> list[Coding]:
    columns = {k: c for k in quantities if isinstance(c := tallies[k].column(), Numbers)}
    uncut = [position for position, column in columns.items() if rules.bins_for(column) is None]
    if uncut and default_bins is None:
        first = columns[uncut[0]]
        raise no_neighbors(
            f"{first.name!r} is continuous ({describe_spread(first)}). Its estimator"
        )
    sizes = {position: size_from(tallies[position].size_of_all) for position in uncut}
    defaults = {} if default_bins is None else default_bins(sizes)
    codings = [Coding()] * len(tallies)
    for position, column in columns.items():
        bins = defaults.get(position, rules.bins_for(column))
        mass = Weights(tallies[position].mass, whole=False)
        codings[position] = Coding(Bins.of(column, bins, mass))
    return codings
