"""Many short columns as one array of codes, so that nothing runs once per column."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from infotheory.columns.column import Labels, code_type
from infotheory.runtime.arrays import Array
from infotheory.runtime.runs import as_index, ranges

# Whole numbers that span less than this are their own codes, and need no sorting.
_SMALL_SPAN = 16


@dataclass
class Block:
    """`codes[column, row]` into each column's sorted `values[column, level]`.

    As in `Labels`, a level need not occur, and a gap is the code after a column's `levels`.
    """

    names: pd.Index
    codes: Array
    values: Array
    levels: Array
    has_gaps: Array
    holds_numbers: bool = field(default=True, kw_only=True)

    @property
    def rows(self) -> int:
        return int(self.codes.shape[1])

    def select(self, members: Array) -> Block:
        """Some of the columns."""
        if len(members) == len(self.levels) and isinstance(as_index(members), slice):
            return self
        by_column = (name for name, value in vars(self).items() if hasattr(value, "take"))
        return replace(self, **{name: getattr(self, name)[members] for name in by_column})

    def take(self, rows: Array) -> Block:
        return replace(self, codes=self.codes[:, rows])

    def dense_codes(self) -> Array:
        return self.codes

    def column(self, member: int) -> Labels:
        """For counting, so it needs no name."""
        levels = range(self.levels[member])
        return Labels(None, self._codes_of(member), levels, bool(self.has_gaps[member]))

    def _codes_of(self, member: int) -> Array:
        codes: Array = self.codes[member]
        return codes

    @property
    def gaps(self) -> Array | None:
        """Which rows lack one of the columns, or None if none can."""
        if not self.has_gaps.any():
            return None
        gappy = self.select(np.flatnonzero(self.has_gaps))
        lacks_one: Array = (gappy.dense_codes() == gappy.levels[:, None]).any(axis=0)
        return lacks_one

    def totals(self, amounts: Array | None) -> Array:
        """totals[column, code] of an amount for each row, or else of the rows."""
        size = self.values.shape[1] + 1
        cells = self.codes + size * np.arange(len(self.codes))[:, None]
        totals = np.bincount(cells.ravel(), self._by_entry(amounts), size * len(cells))
        return totals.reshape(-1, size)

    def _by_entry(self, amounts: Array | None) -> Array | None:
        return None if amounts is None else np.tile(amounts, len(self.codes))


@dataclass
class SparseBlock(Block):
    """The codes are those of the rows `entry_rows[column, entry]`, of `length` in all.

    Columns are padded with entries in the row `length`. The last of those has the code of 0, and
    stands for every row that has no entry.
    """

    entry_rows: Array
    length: int

    @property
    def rows(self) -> int:
        return self.length

    def take(self, rows: Array) -> Block:
        kept = np.arange(self.length)[rows]
        places = np.full(self.length + 1, len(kept))
        places[kept] = np.arange(len(kept))
        return replace(self, entry_rows=places[self.entry_rows], length=len(kept))

    def dense_codes(self) -> Array:
        codes = np.repeat(self.codes[:, -1:], self.length + 1, axis=1)
        np.put_along_axis(codes, self.entry_rows, self.codes, axis=1)
        return codes[:, :-1]

    def _codes_of(self, member: int) -> Array:
        codes: Array = self.select(np.array([member])).dense_codes()[0]
        return codes

    def _by_entry(self, amounts: Array | None) -> Array:
        by_row = np.ones(self.length) if amounts is None else amounts
        by_entry: Array = np.append(by_row, 0)[self.entry_rows]
        has_zeros = np.count_nonzero(by_entry, axis=1) < self.length
        by_entry[:, -1] = np.where(has_zeros, by_row.sum() - by_entry.sum(axis=1), 0)
        return by_entry.ravel()


def dense_blocks(names: pd.Index, values: Array) -> Iterator[tuple[Array, Block]]:
    """Of `values[column, row]`, in which NaN is a gap. Each comes with its columns' places."""
    every = np.arange(len(values))
    lows = np.fmin.reduce(values, axis=None, keepdims=True)
    if _is_small(values, lows, np.fmax.reduce(values, axis=None, keepdims=True)).all():
        yield every, _by_offset(names, values, lows)
        return
    lows = np.fmin.reduce(values, axis=1, keepdims=True)
    is_small = _is_small(values, lows, np.fmax.reduce(values, axis=1, keepdims=True))
    if is_small.any():
        yield every[is_small], _by_offset(names[is_small], values[is_small], lows[is_small])
    if not is_small.all():
        yield every[~is_small], _by_sorting(names[~is_small], values[~is_small])


def category_blocks(names: pd.Index, codes: Array, most: int) -> Iterator[tuple[Array, Block]]:
    """The same from pandas' int8 codes, for the columns that use only the first `most` of them."""
    counts = codes.max(axis=1) + np.int64(1)
    if not len(members := np.flatnonzero(counts <= most)):
        return
    chosen = as_index(members)
    levels, has_gaps = counts[chosen], codes[chosen].min(axis=1) < 0
    unsigned = codes[chosen].view(np.uint8)
    if has_gaps.any():
        unsigned = np.minimum(unsigned, levels.astype(np.uint8)[:, None])
    values = np.broadcast_to(np.arange(most), (len(members), most))
    yield members, Block(names[chosen], unsigned, values, levels, has_gaps, holds_numbers=False)


def sparse_blocks(names: pd.Index, matrix: Any, columns: Array) -> Iterator[tuple[Array, Block]]:
    """The same for some columns of a `canonical` CSC matrix."""
    starts = matrix.indptr[columns].astype(np.int64)
    rows = matrix.shape[0]
    lengths = matrix.indptr[columns + 1] - starts
    is_entry = np.arange(lengths.max() + 1) < lengths[:, None]
    entries = ranges(starts, lengths)
    values = np.zeros(is_entry.shape, np.uint8 if matrix.dtype == bool else matrix.dtype)
    values[is_entry] = matrix.data[entries]
    entry_rows = np.full(is_entry.shape, rows, dtype=code_type(rows + 1))
    entry_rows[is_entry] = matrix.indices[entries]
    for members, block in dense_blocks(names, values):
        yield members, SparseBlock(**vars(block), entry_rows=entry_rows[members], length=rows)


def _is_small(values: Array, lows: Array, highs: Array) -> Array:
    if values.dtype.kind != "f":
        return np.ravel(highs.astype(np.uint64) - lows.astype(np.uint64) < _SMALL_SPAN)
    with np.errstate(invalid="ignore", over="ignore"):
        is_narrow = np.ravel(highs - lows < _SMALL_SPAN)
    if not is_narrow.any():
        return is_narrow
    is_small: Array = is_narrow & ((np.rint(values) == values) | np.isnan(values)).all(axis=1)
    return is_small


def _by_offset(names: pd.Index, values: Array, lows: Array) -> Block:
    if values.dtype.kind == "f":
        offsets = np.fmin(values - lows, _SMALL_SPAN).astype(np.uint8, order="C")
    else:  # Narrowing first is safe: both steps wrap around alike.
        offsets = values.astype(np.uint8, order="C")
        offsets -= lows.astype(np.uint8)
    highest = int(offsets.max())
    has_gaps = np.zeros(len(values), dtype=bool)
    if highest == _SMALL_SPAN:
        has_gaps = (offsets == _SMALL_SPAN).any(axis=1)
    used: list[int] = []
    for offset in reversed(range(min(highest + 1, _SMALL_SPAN))):
        if offset in (0, highest) or (offsets == offset).any():
            used.insert(0, offset)
        else:  # No column has it, so it would only make every table larger.
            offsets -= offsets > offset
    levels = np.broadcast_to(lows + np.array(used, values.dtype), (len(values), len(used)))
    return Block(names, offsets, levels, np.full(len(values), len(used)), has_gaps)


def _by_sorting(names: pd.Index, values: Array) -> Block:
    order = np.argsort(values, axis=1)
    order += values.shape[1] * np.arange(len(values))[:, None]
    ordered = values.ravel()[order]
    is_present = ordered == ordered  # NaN comes last.
    is_new = is_present.copy()
    is_new[:, 1:] &= ordered[:, 1:] != ordered[:, :-1]
    levels = is_new.sum(axis=1)
    distinct = np.zeros((len(values), max(levels.max(), 1)), values.dtype)
    distinct[np.arange(distinct.shape[1]) < levels[:, None]] = ordered[is_new]
    codes = np.empty(values.size, dtype=code_type(distinct.shape[1] + 1))
    codes[order] = np.cumsum(is_new, axis=1) - is_present
    return Block(names, codes.reshape(values.shape), distinct, levels, ~is_present[:, -1])
