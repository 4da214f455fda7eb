"""The two forms a column takes inside the library: labels and numbers."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from infotheory.errors import InputError
from infotheory.runtime.arrays import Array

_UNSIGNED = {size: np.dtype(f"u{size}") for size in (1, 2, 4, 8)}


def code_type(size: int) -> type[np.integer[Any]]:
    """The narrowest type that holds the codes 0 to size - 1."""
    if size <= 1 << 8:
        return np.uint8
    if size <= 1 << 16:
        return np.uint16
    return np.uint32 if size <= 1 << 32 else np.int64


@dataclass(slots=True)
class Labels:
    """A column as codes into `levels`. A level need not occur.

    With `has_gaps`, the code after the last level stands for a missing value. `levels` is any
    sequence, because building a pandas index would dominate a small call.
    """

    name: Hashable
    codes: Array
    levels: Any
    has_gaps: bool = False
    ordered: bool = False

    @classmethod
    def from_signed(
        cls, name: Hashable, codes: Array, levels: Any, ordered: bool = False
    ) -> Labels:
        """From pandas' convention, in which the code -1 is a missing value."""
        unsigned = codes.view(_UNSIGNED[codes.itemsize])
        has_gaps = len(codes) > 0 and codes.item(codes.argmin()) < 0
        if has_gaps:
            unsigned = np.minimum(unsigned, unsigned.dtype.type(len(levels)))
        narrow = unsigned.astype(code_type(len(levels) + has_gaps), copy=False)
        return cls(name, narrow, levels, has_gaps, ordered)

    def __len__(self) -> int:
        return len(self.codes)

    @property
    def size(self) -> int:
        """The number of codes, counting the missing one."""
        return len(self.levels) + self.has_gaps

    @property
    def gaps(self) -> Array | None:
        """Which rows are missing, or None if none can be."""
        return self.codes == len(self.levels) if self.has_gaps else None

    def take(self, rows: Array) -> Labels:
        return self.with_codes(self.codes[rows])

    def with_codes(self, codes: Array) -> Labels:
        return Labels(self.name, codes, self.levels, self.has_gaps, self.ordered)

    def each_code(self) -> Labels:
        """With one row for each code."""
        return self.with_codes(np.arange(self.size))

    def level_index(self) -> pd.Index:
        """The levels, without the missing one."""
        return named_index(self.levels, self.name)

    def index(self) -> pd.Index:
        """The label of every code."""
        levels = self.level_index()
        if not self.has_gaps:
            return levels
        if levels.dtype.kind in "fmM":
            return levels.insert(len(levels), np.nan)
        # As floats, large integers would merge.
        return named_index([*levels, np.nan], self.name, object)

    def compact(self) -> Labels:
        """Without the levels that do not occur."""
        used = np.zeros(self.size, dtype=bool)
        used[self.codes] = True
        return self if used.all() else self.select(np.flatnonzero(used))

    def sorted(self) -> Labels:
        """With levels in an order that depends on neither the rows' order nor the container."""
        if self.ordered:
            return self
        levels = self.level_index()
        try:
            order = levels.argsort()
        except TypeError:
            order = np.argsort([f"{type(level).__name__} {level}" for level in levels])
        return self.select(np.append(order, np.arange(len(levels), self.size)))

    def select(self, codes: Array) -> Labels:
        """With only the levels of these codes, in this order. The missing one stays last."""
        kept = codes[codes < len(self.levels)]
        recode = np.full(self.size, max(len(codes) - 1, 0), dtype=code_type(len(codes)))
        recode[kept] = np.arange(len(kept))
        levels = self.level_index()[kept]
        return Labels(self.name, recode[self.codes], levels, len(kept) < len(codes), self.ordered)


@dataclass(slots=True)
class Numbers:
    """A column of integers, floats or times. Where `gaps` is true, `values` holds a filler.

    Times are integer ticks, and `time_type` is their pandas dtype. `labels` remembers the column as
    labels, which is worked out to see how many values it has, and wanted again to count them.
    """

    name: Hashable
    values: Array
    gaps: Array | None = None
    time_type: Any = None
    labels: Labels | None = field(default=None, init=False, repr=False, compare=False)

    def __len__(self) -> int:
        return len(self.values)

    def take(self, rows: Array) -> Numbers:
        gaps = None if self.gaps is None else self.gaps[rows]
        return replace(self, values=self.values[rows], gaps=any_or_none(gaps))

    def at_codes_of(self, labels: Labels) -> Numbers:
        """From one number for each of their levels, one for each of their rows."""
        is_gap = np.append(np.zeros(len(self), bool) if self.gaps is None else self.gaps, True)
        values = np.append(self.values, np.zeros(1, self.values.dtype))
        gaps = any_or_none(is_gap[labels.codes])
        return Numbers(labels.name, values[labels.codes], gaps, self.time_type)

    def observed(self) -> Array:
        """The values that are not missing."""
        return self.values if self.gaps is None else self.values[~self.gaps]

    def filled(self) -> Array:
        """The values, with the least of them in every gap."""
        if self.gaps is None:
            return self.values
        observed = self.observed()
        return np.where(self.gaps, observed.min() if len(observed) else 0, self.values)

    def floats(self, rows: int | None = None) -> Array:
        """The first values as floats. Times are in seconds, from the first of them."""
        values = self.values[:rows]
        if self.time_type is None:
            return values.astype(np.float64)
        unit = getattr(self.time_type, "unit", None) or np.datetime_data(self.time_type)[0]
        seconds: Array = (values - values[0]).view(f"m8[{unit}]") / np.timedelta64(1, "s")
        return seconds

    def check_finite(self) -> None:
        if (
            self.values.dtype.kind == "f"
            and not has_finite_norm(self.values)
            and np.isinf(self.values).any()
        ):
            raise InputError(f"{self.name!r} has infinite values. Drop or replace them.")

    def as_levels(self, values: Any) -> Any:
        """Some of this column's values, as the user knows them."""
        if self.time_type is None:
            return values
        ticks = np.asarray(values, dtype=np.int64)
        if isinstance(self.time_type, pd.DatetimeTZDtype):
            instants = pd.DatetimeIndex(ticks.view(f"M8[{self.time_type.unit}]"), tz="UTC")
            return instants.tz_convert(self.time_type.tz)
        return pd.Index(ticks.view(self.time_type))

    def with_labels(self, codes: Array, levels: Any) -> Labels:
        """This column as labels, from a code for each observed value."""
        if self.gaps is None:
            narrow = codes.astype(code_type(len(levels)), copy=False)
            return Labels(self.name, narrow, levels)
        spread = np.full(len(self), len(levels), dtype=code_type(len(levels) + 1))
        spread[~self.gaps] = codes
        return Labels(self.name, spread, levels, has_gaps=True)


Column: TypeAlias = Labels | Numbers


def named_index(labels: Any, name: Hashable, dtype: Any = None) -> pd.Index:
    """With tuples as single labels, and as a single name."""
    try:
        index = pd.Index(labels, dtype=dtype, tupleize_cols=False)
    except TypeError:  # pandas finds no one dtype for intervals in several time zones.
        index = pd.Index(labels, dtype=object, tupleize_cols=False)
    if isinstance(name, tuple) and isinstance(index, pd.RangeIndex):
        index = pd.Index(index.to_numpy())  # A RangeIndex with such a name cannot be copied.
    index.name = name
    return index


def has_finite_norm(values: Array) -> bool:
    """The quickest way to see that no value is infinite or NaN."""
    with np.errstate(all="ignore"):
        # `@` would wake BLAS's threads, which then spin on the cores that a fit needs.
        return bool(np.isfinite(np.einsum("i,i", values, values)))


def any_or_none(mask: Array | None) -> Array | None:
    """The mask if it marks anything."""
    return mask if mask is not None and mask.any() else None
