"""The rules that decide whether a column is labels or a quantity, and what a gap means."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd

from infotheory.columns.binning import is_bin_count
from infotheory.columns.column import Column, Labels, Numbers, any_or_none
from infotheory.columns.encoding import to_labels
from infotheory.columns.weights import Weights, is_whole
from infotheory.errors import InputError, check_choice, listing
from infotheory.runtime.arrays import Array

ManyWhole: TypeAlias = Literal["labels", "quantity", "raise"]

FEW = 10


@dataclass(slots=True)
class Rules:
    """The caller's `missing=`, `bins=` and `discrete=`.

    `many_whole` is how to read many distinct whole numbers, which may be codes or a quantity.
    With `all_numbers`, even a few distinct numbers are a quantity.
    """

    missing: str = "auto"
    bins: Any = None
    discrete: Any = None
    many_whole: ManyWhole = "raise"
    all_numbers: bool = False

    def __post_init__(self) -> None:
        check_choice("missing", self.missing, ("auto", "level", "drop", "raise"))
        for bins in _settings(self.bins):
            if bins < 1 if is_bin_count(bins) else np.ndim(bins) != 1:
                raise InputError(f"bins must be a positive whole number or edges, not {bins!r}.")
        for discrete in _settings(self.discrete):
            if not isinstance(discrete, bool | np.bool_):
                raise InputError(
                    f"discrete must be True, False or a dict of those by column, not {discrete!r}."
                )

    def check_names(self, names: Sequence[Hashable]) -> None:
        """Raise if a setting is for a column that is not among `names`."""
        for argument, setting in (("bins", self.bins), ("discrete", self.discrete)):
            if not isinstance(setting, dict):
                continue
            known = set(names)
            if unknown := [name for name in setting if name not in known]:
                raise InputError(
                    f"{argument} names {listing(unknown)}, but the columns are {listing(names)}."
                )

    def renamed(self, names: Mapping[Hashable, Hashable]) -> Rules:
        """With the settings for some columns applied under other names."""

        def rename(setting: Any) -> Any:
            if not isinstance(setting, Mapping):
                return setting
            return {names.get(name, name): value for name, value in setting.items()}

        return replace(self, bins=rename(self.bins), discrete=rename(self.discrete))

    def bins_for(self, column: Column) -> Any:
        return self.bins.get(column.name) if isinstance(self.bins, Mapping) else self.bins

    def drops_gaps_of(self, column: Column) -> bool:
        """Whether rows that lack this column, as `read` returned it, are left out."""
        return self.missing == "drop" or (self.missing == "auto" and isinstance(column, Numbers))

    def check_gaps(self, name: Hashable, gaps: int, rows: int) -> None:
        if self.missing == "raise" and gaps:
            raise InputError(
                f"{name!r} is missing in {gaps:,} of {rows:,} rows. Pass "
                'missing="level" to count that as a value, or missing="drop".'
            )

    def read(self, columns: Sequence[Column], weights: Weights | None) -> list[Column]:
        """Each column as `Labels` if it is counted as it is, or `Numbers` if it is a quantity."""
        read = [self.read_one(column, weights, alone=len(columns) == 1) for column in columns]
        if self.bins is None or isinstance(self.bins, Mapping):
            return read
        if any(isinstance(column, Numbers) for column in read):
            return read
        # Every column has few values, so the bins must be meant for those that outnumber them.
        bins = self.bins if is_bin_count(self.bins) else len(self.bins) - 1
        return [
            raw
            if isinstance(raw, Numbers)
            and not self._discrete_for(raw)
            and _labels_if_at_most(raw, bins) is None
            else labels
            for raw, labels in zip(columns, read, strict=True)
        ]

    def _discrete_for(self, column: Column) -> Any:
        by_column = isinstance(self.discrete, Mapping)
        return self.discrete.get(column.name) if by_column else self.discrete

    def read_one(self, column: Column, weights: Weights | None, alone: bool = False) -> Column:
        """`alone` says that the call has no other column for which a setting could be meant."""
        if self.missing == "raise" and column.gaps is not None:
            self.check_gaps(column.name, int(column.gaps.sum()), len(column))
        discrete, bins = self._discrete_for(column), self.bins_for(column)
        # A setting for the whole call skips the columns it does not suit. One for this column
        # must be honoured.
        binned = bins is not None and (alone or isinstance(self.bins, Mapping))
        declared = discrete is not None and (alone or isinstance(self.discrete, Mapping))
        if isinstance(column, Labels):
            if binned or (declared and not discrete):
                raise InputError(
                    f"{column.name!r} holds labels, so it can be neither binned nor continuous. "
                    "If they stand for numbers, convert it first, as with pd.to_numeric."
                )
            return column
        if binned and declared and discrete:
            raise InputError(
                f"For {column.name!r}, discrete=True counts each value and bins= groups them. "
                "Pass only one."
            )
        if binned:
            return column
        if discrete is not None:
            return to_labels(column) if discrete else column
        if self.all_numbers:
            return column
        return self._read_by_values(column, weights, has_bins=bins is not None)

    def _read_by_values(self, column: Numbers, weights: Weights | None, has_bins: bool) -> Column:
        if column.stands_for is None:
            values, n = column.observed(), _size(column, weights)
            are_whole = is_whole(values[:64]) and is_whole(values)
        else:
            n, are_whole = column.stands_for.n, column.stands_for.is_whole
        if are_whole and not has_bins and self.many_whole == "labels":
            return to_labels(column)
        labels = _labels_if_at_most(
            column, FEW if are_whole and has_bins else most_labels(are_whole, n)
        )
        if labels is None and are_whole and not has_bins and self.many_whole == "raise":
            kind = "whole numbers" if column.time_type is None else "times"
            raise InputError(
                f"{column.name!r} has many {kind} ({describe_spread(column)}). They could be codes "
                "or a quantity, and the answers differ widely. Pass discrete=True to count each "
                "value, or bins=10 or discrete=False for a quantity."
            )
        return column if labels is None else labels


def most_labels(is_whole: Any, n: Any) -> Any:
    """The most distinct numbers that are still labels, for one column or an array of them."""
    limits = (n**0.5 - FEW) * (n > FEW**2), (n / 2 - FEW) * (n < 2 * FEW)
    return FEW + limits[0] * is_whole + limits[1] * (1 - is_whole)


def _settings(setting: Any) -> list[Any]:
    if setting is None:
        return []
    return list(setting.values()) if isinstance(setting, Mapping) else [setting]


def _size(column: Numbers, weights: Weights | None) -> float:
    """n, over the rows that have a value."""
    if column.gaps is None:
        return len(column) if weights is None else weights.size
    present = ~column.gaps
    return int(present.sum()) if weights is None else weights.take(present).size


def _labels_if_at_most(column: Numbers, most: float) -> Labels | None:
    """The column as labels, unless it has more than `most` distinct values."""
    if column.stands_for is not None and column.stands_for.distinct > most:
        return None
    stride = len(column) // int(4 * most + 256)
    if stride > 1 and len(pd.unique(column.values[::stride])) > most + 1:  # One may be a filler.
        return None
    labels = to_labels(column)
    if len(labels.levels) > most:
        labels = labels.compact()
    return labels if len(labels.levels) <= most else None


def describe_spread(column: Numbers) -> str:
    if column.stands_for is not None:
        return f"{column.stands_for.distinct:,} or more values in {column.stands_for.rows:,} rows"
    values = column.observed()
    return f"{len(pd.unique(values)):,} values in {len(values):,} rows"


def complete_rows(columns: Sequence[Column]) -> Array | None:
    """Which rows have a value in every column, or None if all do."""
    masks = [gaps for column in columns if (gaps := any_or_none(column.gaps)) is not None]
    if not masks:
        return None
    complete: Array = ~np.logical_or.reduce(masks)
    if not complete.any():
        lacking = listing(column.name for column in columns if column.gaps is not None)
        raise InputError(
            f"No rows are left once those that lack {lacking} are dropped. Pass "
            'missing="level" to count missing as a value.'
        )
    return complete
