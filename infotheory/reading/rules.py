"""The rules that decide, from a column's summary, in which ways it can be read."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from infotheory.errors import InputError
from infotheory.reading.binning import Bins, Histogram, default_bins, is_bin_count
from infotheory.reading.gaps import Kind
from infotheory.reading.options import Options
from infotheory.reading.plan import Reading
from infotheory.reading.purposes import ManyWhole, Purpose
from infotheory.reading.summaries import (
    BlockSummary,
    ByColumn,
    ValueSummary,
    describe,
    work_of_reading,
)
from infotheory.runtime.arrays import Array
from infotheory.runtime.threads import run

# Numbers with no more distinct values than this are labels in any table that is long enough.
FEW = 10
# With more distinct values than this for each row, a column is nearly all different.
NEARLY_ALL = 0.9


def most_labels(is_whole: ByColumn, n: ByColumn) -> ByColumn:
    """The most distinct numbers that are still labels."""
    if isinstance(is_whole, np.ndarray) or isinstance(n, np.ndarray):
        return np.where(is_whole, np.maximum(FEW, np.sqrt(n)), np.minimum(FEW, n / 2))
    return max(FEW, math.sqrt(n)) if is_whole else min(FEW, n / 2)


def find_quantities(
    summaries: Sequence[ValueSummary], options: Options, purpose: Purpose
) -> list[ByColumn]:
    """Whether each column is first of all a quantity."""
    if purpose.all_numbers and not options.says_how_to_read:
        return [summary.holds_numbers for summary in summaries]
    is_alone = len(summaries) == 1 and len(summaries[0].names) == 1

    def decide(position: int) -> ByColumn:
        summary = summaries[position]
        many_whole = purpose.many_whole_at(position)
        if options.says_how_to_read:
            return _as_asked(summary, options, many_whole, is_alone)
        return is_quantity(summary, many_whole)

    work = work_of_reading(summaries)
    are_quantities = run(decide, range(len(summaries)), options.n_jobs, work)
    has_bins_for_all = options.bins is not None and not isinstance(options.bins, Mapping)
    if not has_bins_for_all or any(map(np.any, are_quantities)):
        return are_quantities
    # Every column has few values, so the bins must be meant for those that outnumber them.
    bins = options.bins if is_bin_count(options.bins) else len(options.bins) - 1
    for position, summary in enumerate(summaries):
        is_target = purpose.task == "ranking" and position in purpose.roles
        if summary.holds_numbers and not is_target and not options.discrete_for(summary.names[0]):
            are_quantities[position] = np.logical_not(summary.has_at_most(bins))
    return are_quantities


def _as_asked(
    summary: ValueSummary, options: Options, many_whole: ManyWhole, is_alone: bool
) -> ByColumn:
    """A setting for the whole call skips the columns that it does not suit.

    One that can only be meant for this column must be honoured.
    """
    name = summary.names[0]
    discrete, bins = options.discrete_for(name), options.bins_for(name)
    must_bin = bins is not None and (is_alone or isinstance(options.bins, Mapping))
    is_declared = discrete is not None and (is_alone or isinstance(options.discrete, Mapping))
    if not summary.holds_numbers:
        if must_bin or (is_declared and not discrete):
            raise InputError(
                f"{name!r} holds labels, so it can be neither binned nor continuous. "
                "If they stand for numbers, convert it first, as with pd.to_numeric."
            )
        return False
    if must_bin and is_declared and discrete:
        raise InputError(
            f"For {name!r}, discrete=True counts each value and bins= groups them. Pass only one."
        )
    if must_bin or discrete is not None:
        return must_bin or not discrete
    if bins is None:
        return is_quantity(summary, many_whole)
    most = np.minimum(most_labels(summary.is_whole, summary.n), FEW)
    return np.logical_not(summary.has_at_most(most))


def is_quantity(summary: ValueSummary, many_whole: ManyWhole) -> ByColumn:
    """By its values alone."""
    if not summary.holds_numbers:
        return False
    is_whole = summary.is_whole
    if is_whole is True and many_whole == "labels":
        return False
    is_labels = summary.has_at_most(most_labels(is_whole, summary.n))
    if many_whole == "labels":
        is_labels = is_labels | is_whole
    elif many_whole == "raise" and is_whole and not is_labels:
        raise codes_or_quantity(summary)
    return ~is_labels if isinstance(is_labels, np.ndarray) else not is_labels


def codes_or_quantity(summary: ValueSummary) -> InputError:
    kind = "whole numbers" if summary.histogram().time_type is None else "times"
    return InputError(
        f"{summary.names[0]!r} has many {kind} ({describe(summary)}). They could be codes or a "
        "quantity, and the answers differ widely. Pass discrete=True to count each value, or "
        "bins=10 or discrete=False for a quantity."
    )


class Readings:
    """The ways to read the column or block at one position. A quantity gets `bins`, unless None."""

    def __init__(
        self, position: int, summary: ValueSummary, options: Options, purpose: Purpose
    ) -> None:
        self.position = position
        self.summary = summary
        self.options = options
        self.purpose = purpose

    def first(self, is_quantity: ByColumn, bins: Any) -> list[Reading]:
        """Of a column one, and of a block one for its labels and one for its quantities."""
        if not self.summary.holds_numbers:
            (members,) = self._members_where(True)
            reading = self._reading(members, "labels")
            is_identifier = self._is_many_valued_text() and self._is_nearly_all_different()
            return [reading._replace(is_identifier=True) if is_identifier else reading]
        are_labels = self._members_where(np.logical_not(is_quantity))
        readings = [self._reading(members, "labels") for members in are_labels]
        for members in self._members_where(is_quantity):
            if bins is not None:
                cut = _bins_of(self.summary, members, bins)
                readings.append(self._reading(members, "binned")._replace(bins=cut))
            elif self.purpose.takes_continuous:
                readings.append(self._reading(members, "continuous"))
            else:
                raise _is_continuous(self.summary, 0 if members is None else members[0])
        return readings

    def others(self, is_quantity: ByColumn) -> list[Reading]:
        """Many whole numbers may be codes too, and many-valued text may be what it spells."""
        name = self.summary.names[0]
        purpose = self.purpose
        bins, discrete = self.options.bins_for(name), self.options.discrete_for(name)
        if purpose.many_whole_at(self.position) != "either" or discrete:
            return []
        if not self.summary.holds_numbers:
            return self._as_spelt(bins) if self._is_many_valued_text() else []
        if bins is not None or discrete is not None or not np.any(is_quantity):
            return []
        is_many_whole = is_quantity & self.summary.is_whole
        if not np.any(is_many_whole):
            return []
        if purpose.task == "measure" and self._is_like_encoded_labels():
            raise codes_or_quantity(self.summary)
        # Codes that hardly repeat can show nothing but chance.
        could_be_codes = is_many_whole & np.logical_not(self._is_nearly_all_different())
        if purpose.most_codes < self.summary.rows:
            could_be_codes = could_be_codes & self.summary.has_at_most(purpose.most_codes)
        return [self._reading(members, "labels") for members in self._members_where(could_be_codes)]

    def _as_spelt(self, bins: Any) -> list[Reading]:
        if not (bins is None or is_bin_count(bins)):
            return []
        count = bins or default_bins(self.summary.n_of_all)
        binned = self._reading(None, "binned")
        return [
            binned._replace(spelling=spelling, bins=Bins.at_quantiles(histogram, count))
            for spelling, histogram in self.summary.spelt()
        ]

    def _is_many_valued_text(self) -> bool:
        """Only in a raw table does that matter. The first look needs no counting."""
        if not self.purpose.is_of_raw_table or isinstance(self.summary, BlockSummary):
            return False
        if self.summary.has_at_most(FEW):
            return False
        return not self.summary.has_at_most(most_labels(True, self.summary.n))

    def _is_nearly_all_different(self) -> ByColumn:
        summary = self.summary
        observations = np.maximum(summary.n, summary.rows - summary.gaps)
        return np.logical_not(summary.has_at_most(NEARLY_ALL * observations))

    def _is_like_encoded_labels(self) -> bool:
        """Whether the values fill a range from 0 or 1."""
        (values,), _, time_type = self.summary.histogram()
        if time_type is not None or values[0] not in (0, 1):
            return False
        return bool(values[-1] - values[0] == self.summary.distinct - 1)

    def _members_where(self, is_chosen: ByColumn) -> list[Array | None]:
        """One entry if any column is chosen: which of a block's, or None for a lone column."""
        if not isinstance(self.summary, BlockSummary):
            return [None] if is_chosen else []
        members = np.flatnonzero(np.broadcast_to(is_chosen, len(self.summary.names)))
        return [members] if len(members) else []

    def _reading(self, members: Array | None, kind: Kind) -> Reading:
        drops_gaps = self.purpose.drops_gaps(self.options, self.position, kind)
        return Reading(self.position, members, kind != "labels", drops_gaps=drops_gaps)


def _bins_of(summary: ValueSummary, members: Array | None, bins: Any) -> Bins:
    histogram = summary.histogram()
    names = summary.names
    if members is not None and len(members) < len(names):
        histogram = Histogram(histogram.values[members], histogram.mass[members])
        names = pd.Index(names)[members]
    if is_bin_count(bins):
        return Bins.at_quantiles(histogram, int(bins))
    return Bins.at_edges(histogram, bins, names)


def _is_continuous(summary: ValueSummary, member: int) -> InputError:
    return InputError(
        f"{summary.names[member]!r} is continuous ({describe(summary, member)}), so the answer "
        "depends on how it is cut. Pass bins=10, use differential_entropy or "
        'estimator="knn" where a measure has it, or pass discrete=True to count each value.'
    )
