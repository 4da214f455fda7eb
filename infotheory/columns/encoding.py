"""Numbers to labels, one for each value, and two columns to one."""

from __future__ import annotations

import numpy as np
import pandas as pd

from infotheory.columns.column import Column, Labels, Numbers, code_type, named_index
from infotheory.columns.dtypes import factorize
from infotheory.columns.weights import is_whole
from infotheory.runtime import interrupts
from infotheory.runtime.arrays import Array

_SMALL_SPAN = 256
_CACHED_ROWS = 1 << 16
_INT64_LIMIT = 2**63 - 1


def to_labels(column: Column) -> Labels:
    """A label for each distinct value."""
    if isinstance(column, Labels):
        return column
    values = column.observed()
    if len(values) == 0:
        return column.with_labels(values.astype(np.uint8), [])
    low, high = _extremes(values)
    fits_int64 = max(-low, high) < _INT64_LIMIT
    if values.dtype.kind == "f" and fits_int64 and is_whole(values):
        values, low, high = values.astype(np.int64), int(low), int(high)
    if values.dtype.kind != "f" and fits_int64 and high - low < max(len(values), _SMALL_SPAN):
        # An offset needs no hashing. Narrowing first is safe: both steps wrap around alike.
        codes = values.astype(code_type(int(high - low) + 1))
        if low:
            codes -= codes.dtype.type(int(low) % (1 << 8 * codes.itemsize))
        return column.with_labels(codes, column.as_levels(range(int(low), int(high) + 1)))
    codes, distinct = interrupts.factorize(values)
    return column.with_labels(codes, column.as_levels(distinct))


def _extremes(values: Array) -> tuple[float, float]:
    """The least and greatest value as Python numbers, reading memory once."""
    if len(values) <= _CACHED_ROWS:
        return values.item(values.argmin()), values.item(values.argmax())
    blocks = (values[start : start + _CACHED_ROWS] for start in range(0, len(values), _CACHED_ROWS))
    lows, highs = zip(*((block.min(), block.max()) for block in blocks), strict=True)
    return min(lows).item(), max(highs).item()


def concatenate(first: Column, second: Column) -> Column:
    """The rows of one column and then another's. Equal values get the same label."""
    if not (isinstance(first, Numbers) and isinstance(second, Numbers)):
        return concatenate_labels(to_labels(first), to_labels(second))
    if first.time_type is not None and second.time_type is not None:
        return _concatenate_times(first, second)
    values = np.concatenate([first.values, second.values])
    if first.time_type is not second.time_type or not _keeps_values(values, first, second):
        return concatenate_labels(to_labels(first), to_labels(second))
    return Numbers(first.name, values, _concatenate_gaps(first, second))


def _keeps_values(joined: Array, *parts: Numbers) -> bool:
    """Integers joined with floats become floats, which cannot tell large ones apart."""
    integers = [part.values for part in parts if part.values.dtype.kind != "f"]
    return joined.dtype.kind != "f" or all(
        max(map(abs, _extremes(values))) <= 2**53 for values in integers
    )


def _concatenate_times(first: Numbers, second: Numbers) -> Column:
    times = first.as_levels(first.values).append(second.as_levels(second.values))
    if times.dtype.kind not in "mM":
        return concatenate_labels(to_labels(first), to_labels(second))
    return Numbers(first.name, times.asi8, _concatenate_gaps(first, second), times.dtype)


def _concatenate_gaps(*parts: Numbers) -> Array | None:
    if all(part.gaps is None for part in parts):
        return None
    return np.concatenate([np.zeros(len(p), bool) if p.gaps is None else p.gaps for p in parts])


def concatenate_labels(first: Labels, second: Labels) -> Labels:
    """`concatenate` for labels. It keeps the levels that do not occur."""
    if _have_same_levels(first, second):
        codes = np.concatenate([first.codes, second.codes])
        return Labels(
            first.name, codes, first.levels, first.has_gaps or second.has_gaps, first.ordered
        )
    ours, theirs = first.level_index(), second.level_index()
    # pandas hashes Python strings only up to their first NUL.
    is_python = (
        pd.api.types.is_string_dtype(ours.dtype) and getattr(ours.dtype, "storage", "") != "pyarrow"
    )
    if ours.dtype == theirs.dtype and not is_python:
        merged, levels = ours.append(theirs).factorize()
    else:
        merged, objects = factorize(np.concatenate([ours.astype(object), theirs.astype(object)]))
        levels = named_index(objects.tolist(), None)
        if levels.dtype.kind == "f" and not levels.is_unique:
            levels = objects
    recodes = np.split(merged, [len(ours)])
    signed = [
        np.append(recode, -1)[part.codes]
        for recode, part in zip(recodes, (first, second), strict=True)
    ]
    ordered = first.ordered and len(levels) == len(ours)
    return Labels.from_signed(first.name, np.concatenate(signed), levels, ordered)


def _have_same_levels(first: Labels, second: Labels) -> bool:
    """Only as far as that is quick to see, as it often is between the partitions of a column."""
    ours, theirs = first.levels, second.levels
    if isinstance(ours, range):
        return isinstance(theirs, range) and ours == theirs
    are_indexes = isinstance(ours, pd.Index) and isinstance(theirs, pd.Index)
    return are_indexes and ours.dtype == theirs.dtype and bool(ours.equals(theirs))


def codes_in(column: Labels, known: Labels) -> Array:
    """Each row's code among the levels of `known`, then one for a gap. Any other label gets -1."""
    every = np.arange(len(known.levels) + 1)
    own = column.with_codes(np.arange(column.size))
    joined = concatenate_labels(Labels(known.name, every, known.levels, has_gaps=True), own)
    place = np.full(joined.size, -1, dtype=np.int32)
    place[joined.codes[: len(every)]] = every
    codes: Array = place[joined.codes[len(every) :]][column.codes]
    return codes
