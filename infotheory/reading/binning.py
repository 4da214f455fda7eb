"""Cuts numbers into quantile bins, or at given edges."""

from __future__ import annotations

import contextlib
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from infotheory.columns.blocks import Block
from infotheory.columns.column import Column, Labels, Numbers, code_type
from infotheory.columns.dtypes import to_column
from infotheory.columns.encoding import at_lower_precision, typed_like
from infotheory.columns.weights import Weights
from infotheory.errors import InputError
from infotheory.runtime import interrupts
from infotheory.runtime.arrays import Array
from infotheory.runtime.runs import starts_of
from infotheory.runtime.threads import spans

# Up to this many, comparing with every cut is quicker than a binary search.
_FEW_CUTS = 32
# These stay in the cache from one cut to the next.
_CACHED_ROWS = 1 << 16
# These margins keep survey weights from deciding an exact tie by their rounding.
_TIE_IN_MASS = 1e-12
_TIE_IN_RANK = 1e-9


def default_bins(n: float) -> int:
    """∛n bins, at least 2 and at most 10."""
    return min(max(round(n ** (1 / 3)), 2), 10)


def is_bin_count(bins: Any) -> bool:
    return isinstance(bins, int | np.integer) and not isinstance(bins, bool)


class Histogram(NamedTuple):
    """The `mass[column, k]` of each of the sorted `values[column, k]`. It may be 0."""

    values: Array
    mass: Array
    time_type: Any = None


@dataclass(frozen=True)
class Bins:
    """For each column, runs of values from `lows[column, run]` to `highs`, and each run's code.

    A value with a bin of its own can split another bin into two runs. A column with fewer runs than
    others repeats its last. A new value beyond them all is in the nearest.
    """

    lows: Array
    highs: Array
    codes: Array
    levels: Array
    time_type: Any = None
    closed: str = "both"

    @classmethod
    def at_quantiles(cls, histogram: Histogram, bins: int) -> Bins:
        occurs = histogram.mass > 0
        counts = occurs.sum(axis=1)
        # Every column's values end to end, and one more for any column that has none.
        values = np.append(histogram.values[occurs], np.zeros(1, histogram.values.dtype))
        codes = np.append(share_out(histogram.mass, bins)[occurs], 0) if counts.any() else [0]
        column_starts = starts_of(counts)
        is_start = np.diff(codes, prepend=0) != 0
        is_start[column_starts] = True
        starts = np.flatnonzero(is_start)
        first_runs = np.searchsorted(starts, column_starts)
        last = np.maximum(np.diff(first_runs) - 1, 0)[:, None]
        runs = first_runs[:-1, None] + np.minimum(np.arange(last.max() + 1), last)
        ends = np.append(starts[1:], len(values)) - 1
        run_codes = np.asarray(codes)[starts[runs]]
        levels = np.where(counts > 0, run_codes.max(axis=1) + 1, 0)
        return cls(values[starts[runs]], values[ends[runs]], run_codes, levels, histogram.time_type)

    @classmethod
    def at_edges(cls, histogram: Histogram, edges: Any, names: Sequence[Hashable]) -> Bins:
        """The same for each column, all of whose values they must hold."""
        like = Numbers(names[0], histogram.values[0], None, histogram.time_type)
        ticks = _read_edges(like, edges)
        is_outside = (histogram.values < ticks[0]) | (histogram.values > ticks[-1])
        if len(outside := np.flatnonzero((is_outside & (histogram.mass > 0)).any(axis=1))):
            raise _outside_edges(names[outside[0]])
        shape = len(histogram.mass), len(ticks) - 1
        lows, highs, codes = (
            np.broadcast_to(runs, shape) for runs in (ticks[:-1], ticks[1:], range(shape[1]))
        )
        return cls(lows, highs, codes, np.full(shape[0], shape[1]), like.time_type, closed="left")

    def apply(self, column: Column) -> Labels:
        """Gaps stay gaps."""
        column = typed_like(column, Numbers(None, self.lows[0], None, self.time_type))
        if not isinstance(column, Numbers):
            raise InputError(
                f"{column.name!r} holds numbers in some rows and labels in others. "
                "Give it one dtype."
            )
        values = column.observed()
        labels = column.with_labels(self._codes_of(values[None], column)[0], self.intervals())
        labels.ordered = True
        return labels

    def apply_to_block(self, block: Block) -> Block:
        like = Numbers(None, block.values[0])
        columns = np.arange(len(self.levels))
        shape = len(columns), block.values.shape[1] + 1
        bin_of = np.zeros(shape, code_type(self.levels.max() + 1))
        bin_of[:, :-1] = self._codes_of(block.values, like)
        bin_of[columns, block.levels] = self.levels
        codes = bin_of.take(block.codes + bin_of.shape[1] * columns[:, None])
        values = np.broadcast_to(np.arange(self.levels.max()), (len(columns), self.levels.max()))
        return replace(block, codes=codes, values=values, levels=self.levels)

    def intervals(self) -> Intervals:
        """The levels of one column."""
        return Intervals(self)

    def _codes_of(self, values: Array, like: Numbers) -> Array:
        values = at_lower_precision(values, self.lows)[0]
        runs = _locate(values, self._in_units_of(replace(like, values=values), self.lows[:, 1:]))
        if np.array_equal(self.codes[0], np.arange(self.codes.shape[1])) and len(runs) == 1:
            return runs
        return np.take_along_axis(self.codes.astype(runs.dtype), runs, axis=1)

    def _in_units_of(self, column: Numbers, ticks: Array) -> Array:
        edges = Numbers(None, ticks.ravel(), None, self.time_type)
        return _in_units_of(column, edges).reshape(ticks.shape)


def _outside_edges(name: Hashable) -> InputError:
    return InputError(
        f"bins: {name!r} has values outside the edges. Widen the edges (the ends may be infinite), "
        "or give edges by column in a dict."
    )


def cut(column: Numbers, bins: int, weights: Weights | None) -> Labels:
    """Into quantile bins."""
    return Bins.at_quantiles(histogram_of(column, weights), bins).apply(column)


def histogram_of(numbers: Numbers | Block, weights: Weights | None) -> Histogram:
    """Of the rows that have a value."""
    amounts = None if weights is None else weights.values
    if isinstance(numbers, Block):
        mass = numbers.totals(amounts)
        mass[np.arange(len(mass)), numbers.levels] = 0
        return Histogram(numbers.values, mass[:, :-1])
    if amounts is None:
        values, mass = interrupts.unique(numbers.observed(), return_counts=True)
    else:
        values, places = interrupts.unique(numbers.observed(), return_inverse=True)
        mass = np.bincount(places, amounts if numbers.gaps is None else amounts[~numbers.gaps])
    return Histogram(values[None], mass[None], numbers.time_type)


@dataclass
class Intervals:
    """The labels of one column's bins, built only if somebody reads them."""

    bins: Bins

    def __len__(self) -> int:
        return int(self.bins.levels[0])

    def __iter__(self) -> Iterator[Any]:
        bins = self.bins
        codes = self.bins.codes[0]
        lows, highs = np.empty((2, codes.max() + 1), dtype=bins.lows.dtype)
        lows[codes[::-1]] = bins.lows[0, ::-1]
        highs[codes] = bins.highs[0]
        like = Numbers(None, lows, None, bins.time_type)
        ends = like.as_levels(lows[: len(self)]), like.as_levels(highs[: len(self)])
        yield from (pd.IntervalIndex.from_arrays(*ends, closed=bins.closed))


def share_out(mass: Array, bins: int) -> Array:
    """The bin of each distinct value, from mass[column, value]. One without mass is ignored.

    A value that fills a bin gets its own, and the rest share the other bins evenly. Bins are
    numbered in order of their least value.
    """
    shared, is_alone = mass.astype(np.float64), np.zeros(mass.shape, dtype=bool)
    is_few = np.count_nonzero(mass, axis=1)[:, None] <= bins
    left = np.full((len(mass), 1), bins)
    while (is_full := shared >= _fill(shared, left) * (1 - _TIE_IN_MASS)).any():
        is_full &= np.cumsum(is_full, axis=1) < left
        is_alone |= is_full
        shared[is_full] = 0
        left -= is_full.sum(axis=1, keepdims=True)
    # Each shared value goes to the slot that holds the middle of its mass.
    middles = np.cumsum(shared, axis=1)
    scale = left / np.maximum(middles[:, -1:], np.finfo(np.float64).tiny * bins)
    shared /= 2
    middles -= shared
    middles *= scale
    middles += _TIE_IN_RANK
    slot = np.minimum(middles.astype(np.int32), left - 1, dtype=np.int32)
    is_alone |= is_few & (mass > 0)
    is_shared = ~is_alone & (mass > 0)
    slot[~is_shared] = -1
    if is_alone.any() or not is_shared.all():
        slot = np.maximum.accumulate(slot, axis=1)
    opens = is_shared  # Whether it is the first of its slot.
    opens[:, 1:] &= slot[:, 1:] != slot[:, :-1]
    numbers: Array = np.cumsum(opens | is_alone, axis=1, dtype=np.int32) - 1
    if not is_alone.any():
        return numbers
    return np.where(is_alone, numbers, np.maximum.accumulate(np.where(opens, numbers, 0), axis=1))


def _fill(shared: Array, left: Array) -> Array:
    """The mass that fills a bin. The last bin is always shared."""
    total = shared.sum(axis=1, keepdims=True)
    return np.where((left > 1) & (total > 0), total / left, np.inf)


def _read_edges(column: Numbers, bins: Any) -> Array:
    edges = to_column(bins, "bins") if np.ndim(bins) == 1 else None
    if isinstance(edges, Numbers) and edges.gaps is None and len(edges) >= 2:
        values = _in_units_of(column, edges)
        if (values[1:] > values[:-1]).all():
            return values
    raise InputError(
        f"bins for {column.name!r} must be a whole number of bins, or two or more increasing "
        f"edges, not {bins!r}."
    )


def _in_units_of(column: Numbers, edges: Numbers) -> Array:
    if column.time_type is None and edges.time_type is None:
        # Rounded as the column was, a float32 0.7 is on the edge 0.7 and not below it.
        is_float = column.values.dtype.kind == "f"
        return edges.values.astype(column.values.dtype) if is_float else edges.values
    if column.time_type is edges.time_type:
        return edges.values
    if column.time_type is not None and edges.time_type is not None:
        with contextlib.suppress(TypeError):
            ticks: Array = edges.as_levels(edges.values).astype(column.time_type).asi8
            return ticks
    raise InputError(
        f"bins: the edges and {column.name!r} must both be numbers, or both be times, with or "
        "without a time zone alike."
    )


def _locate(values: Array, cuts: Array) -> Array:
    """How many of `cuts[column]` are at or below each of `values[column]`."""
    if cuts.shape[1] > _FEW_CUTS:
        return np.array(
            [np.searchsorted(*pair, side="right") for pair in zip(cuts, values, strict=True)]
        )
    runs = np.zeros(values.shape, dtype=np.uint8)
    for span in spans(values.shape[1], _CACHED_ROWS):
        for cut in cuts.T:
            runs[:, span] += (values[:, span] >= cut[:, None]).view(np.uint8)
    return runs
