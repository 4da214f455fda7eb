"""Numbers to labels, one for each value, and two columns to one."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from infotheory.columns.column import Column, Labels, Numbers, code_type, named_index
from infotheory.columns.dtypes import factorize, to_column
from infotheory.columns.weights import is_whole
from infotheory.runtime import interrupts
from infotheory.runtime.arrays import Array
from infotheory.runtime.threads import is_large, spans

# Whole numbers that span less than this, or than there are rows, are their own codes.
_SMALL_SPAN = 256
# These stay in the cache between the two passes that find their least and their greatest.
_CACHED_ROWS = 1 << 18
# NumPy takes about this many steps to look a code up.
_STEPS_TO_RECODE = 4
# A first guess. Growing the hash table from there costs little.
_ROWS_A_LABEL = 8
_INT64_LIMIT = 2**63 - 1


def to_labels(column: Column) -> Labels:
    """A label for each distinct value."""
    if isinstance(column, Labels):
        return column
    if column.labels is None:
        column.labels = _label_each_value(column)
    return column.labels


def _label_each_value(column: Numbers) -> Labels:
    values = column.observed()
    if len(values) == 0:
        return column.with_labels(values.astype(np.uint8), [])
    low, high = _extremes(values)
    fits_int64 = max(-low, high) < _INT64_LIMIT
    if values.dtype.kind == "f" and fits_int64 and is_whole(values):
        values = values.astype(np.int64)
        low = int(low)
        high = int(high)
    if values.dtype.kind != "f" and fits_int64 and high - low < max(len(values), _SMALL_SPAN):
        # An offset needs no hashing. Narrowing first is safe: both steps wrap around alike.
        codes = values.astype(code_type(int(high - low) + 1))
        if low:
            codes -= codes.dtype.type(int(low) % (1 << 8 * codes.itemsize))
        return column.with_labels(codes, column.as_levels(range(int(low), int(high) + 1)))
    # By default the hash table has room for every row, and so misses the cache.
    codes, distinct = interrupts.factorize(values, size_hint=len(values) // _ROWS_A_LABEL + 1)
    return column.with_labels(codes, column.as_levels(distinct))


def _extremes(values: Array) -> tuple[float, float]:
    """The least and greatest value as Python numbers, reading memory once."""
    if len(values) <= _CACHED_ROWS:
        return values.item(values.argmin()), values.item(values.argmax())
    blocks = (values[span] for span in spans(len(values), _CACHED_ROWS))
    lows, highs = zip(*((block.min(), block.max()) for block in blocks), strict=True)
    return min(lows).item(), max(highs).item()


def recoded(codes: Array, new_codes: Array) -> Array:
    """`new_codes[codes]`. NumPy first widens the codes, which takes longer than the rest."""
    if not is_large(_STEPS_TO_RECODE * len(codes)):
        return new_codes.take(codes)
    from infotheory.columns.string_kernels import recode

    result = np.empty(len(codes), new_codes.dtype)
    recode(codes, new_codes, result)
    return result


def concatenate(first: Column, second: Column) -> Column:
    """The rows of one column and then another's. Equal values get the same label."""
    first, second = typed_like(first, second), typed_like(second, first)
    if not (isinstance(first, Numbers) and isinstance(second, Numbers)):
        return concatenate_labels(to_labels(first), to_labels(second))
    if first.time_type is not None and second.time_type is not None:
        return _concatenate_times(first, second)
    values = np.concatenate(at_lower_precision(first.values, second.values))
    if first.time_type is not second.time_type or not _keeps_values(values, first, second):
        return concatenate_labels(to_labels(first), to_labels(second))
    return Numbers(first.name, values, _concatenate_gaps(first, second))


def at_lower_precision(first: Any, second: Any) -> tuple[Any, Any]:
    """Of two arrays or indexes. As a float64, a float32 0.1 is no longer 0.1."""
    if (first.dtype, second.dtype) not in ((np.float32, np.float64), (np.float64, np.float32)):
        return first, second
    with np.errstate(over="ignore"):
        return first.astype(np.float32), second.astype(np.float32)


def typed_like(column: Column, other: Column) -> Column:
    """A column with no values at all cannot tell that it is one of numbers."""
    if isinstance(column, Numbers) or isinstance(other, Labels) or len(column.compact().levels):
        return column
    filler = np.zeros(len(column), other.values.dtype)
    return Numbers(column.name, filler, np.ones(len(column), dtype=bool), other.time_type)


def _keeps_values(joined: Array, *parts: Numbers) -> bool:
    """Integers joined with floats become floats, which cannot tell large ones apart."""
    integers = [part.values for part in parts if part.values.dtype.kind != "f"]
    return joined.dtype.kind != "f" or all(
        max(map(abs, _extremes(values))) <= 2**53 for values in integers if len(values)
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
    ours, theirs = at_lower_precision(first.level_index(), second.level_index())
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
    listed = Labels(known.name, every, known.levels, has_gaps=True)
    joined = concatenate_labels(listed, column.each_code())
    place = np.full(joined.size, -1, dtype=np.int32)
    place[joined.codes[: len(every)]] = every
    codes: Array = place[joined.codes[len(every) :]][column.codes]
    return codes


def hashes_of(column: Column) -> Array:
    """A hash for each row, which is the same for equal values in any partition and process."""
    if isinstance(column, Numbers):
        hashes: Array = pd.util.hash_array(column.values.astype(np.float64) + 0.0)
        return hashes
    levels = column.level_index()
    if levels.dtype.kind in "iufmM":
        by_level = hashes_of(to_column(levels, None))
    else:
        by_level = pd.util.hash_array(levels.astype(str).to_numpy(object), categorize=False)
    by_row: Array = np.append(by_level, np.uint64(0))[column.codes]
    return by_row
