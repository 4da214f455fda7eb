"""Cuts numbers into quantile bins, or at given edges."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from infotheory.columns.column import Labels, Numbers
from infotheory.columns.dtypes import to_column
from infotheory.columns.weights import Weights
from infotheory.errors import InputError
from infotheory.runtime import interrupts
from infotheory.runtime.arrays import Array

_FEW_CUTS = 32
_CACHED_ROWS = 1 << 16


def default_bins(n: float) -> int:
    """∛n bins, at least 2 and at most 10."""
    return min(max(round(n ** (1 / 3)), 2), 10)


def is_bin_count(bins: Any) -> bool:
    return isinstance(bins, int | np.integer) and not isinstance(bins, bool)


def cut(column: Numbers, bins: Any, weights: Weights | None) -> Labels:
    """Bin a column. `bins` is a number of quantile bins, or edges. Gaps stay gaps."""
    return Bins.of(column, bins, weights).apply(column)


@dataclass
class Bins:
    """`cuts` split the line into runs. Each is a bin of its own, unless `run_codes` says which.

    A value with its own bin can split another bin into two runs. Given edges also have `limits`.
    """

    cuts: Numbers
    levels: Any
    run_codes: Array | None = None
    limits: Numbers | None = None

    @classmethod
    def of(cls, column: Numbers, bins: Any, weights: Weights | None) -> Bins:
        if is_bin_count(bins):
            return _by_quantiles(column, int(bins), weights)
        edges = _read_edges(column, bins)
        levels = _Intervals(column, edges[:-1], edges[1:], "left")
        return cls(_like(column, edges[1:-1]), levels, limits=_like(column, edges[[0, -1]]))

    def apply(self, column: Numbers) -> Labels:
        values = column.observed()
        if self.limits is not None:
            _check_inside(column, values, *_in_units_of(column, self.limits))
        codes = _locate(values, _in_units_of(column, self.cuts))
        if self.run_codes is not None:
            codes = self.run_codes.astype(codes.dtype)[codes]
        labels = column.with_labels(codes, self.levels)
        labels.ordered = True
        return labels


def _like(column: Numbers, values: Array) -> Numbers:
    return Numbers(column.name, values, None, column.time_type)


class _Intervals:
    """The labels of bins, built only if somebody reads them."""

    def __init__(self, column: Numbers, lows: Array, highs: Array, closed: str) -> None:
        self._ends = column.as_levels(lows), column.as_levels(highs)
        self._closed = closed

    def __len__(self) -> int:
        return len(self._ends[0])

    def __iter__(self) -> Any:
        return iter(pd.IntervalIndex.from_arrays(*self._ends, closed=self._closed))


def _by_quantiles(column: Numbers, bins: int, weights: Weights | None) -> Bins:
    values = column.observed()
    if len(values) == 0:
        return Bins(_like(column, values), [])
    if weights is None:
        distinct, mass = interrupts.unique(values, return_counts=True)
    else:
        distinct, inverse = interrupts.unique(values, return_inverse=True)
        present = weights.values if column.gaps is None else weights.values[~column.gaps]
        mass = np.bincount(inverse, present)
    bin_of = share_out(mass[None], bins)[0]
    starts = np.append(0, np.flatnonzero(bin_of[1:] != bin_of[:-1]) + 1)
    run_codes = bin_of[starts]
    lows, highs = np.empty((2, run_codes.max() + 1), dtype=distinct.dtype)
    lows[run_codes[::-1]] = distinct[starts[::-1]]
    highs[run_codes] = distinct[np.append(starts[1:], len(distinct)) - 1]
    is_in_order = np.array_equal(run_codes, np.arange(len(starts)))
    levels = _Intervals(column, lows, highs, "both")
    return Bins(_like(column, distinct[starts[1:]]), levels, None if is_in_order else run_codes)


def share_out(mass: Array, bins: int) -> Array:
    """The bin of each distinct value, from mass[column, value]. Trailing zeros are padding.

    A value that fills a bin gets its own, and the rest share the other bins evenly. Bins are
    numbered in order of their least value.
    """
    shared, is_own = mass.astype(np.float64), np.zeros(mass.shape, dtype=bool)
    is_few = np.count_nonzero(mass, axis=1)[:, None] <= bins
    left = np.full((len(mass), 1), bins)
    # The margin keeps survey weights from deciding an exact tie by their rounding.
    while (is_full := shared >= _fill(shared, left) * (1 - 1e-12)).any():
        is_full &= np.cumsum(is_full, axis=1) < left
        is_own |= is_full
        shared[is_full] = 0
        left -= is_full.sum(axis=1, keepdims=True)
    middles = np.cumsum(shared, axis=1)
    scale = left / np.maximum(middles[:, -1:], np.finfo(np.float64).tiny * bins)
    shared /= 2
    middles -= shared
    middles *= scale
    middles += 1e-9
    slot = np.minimum(middles.astype(np.int32), left - 1, dtype=np.int32)
    is_own |= is_few & (mass > 0)
    is_shared = ~is_own & (mass > 0)
    slot[~is_shared] = -1
    if is_own.any() or not is_shared.all():
        slot = np.maximum.accumulate(slot, axis=1)
    opens = is_shared
    opens[:, 1:] &= slot[:, 1:] != slot[:, :-1]
    numbers: Array = np.cumsum(opens | is_own, axis=1, dtype=np.int32) - 1
    if not is_own.any():
        return numbers
    return np.where(is_own, numbers, np.maximum.accumulate(np.where(opens, numbers, 0), axis=1))


def _fill(shared: Array, left: Array) -> Array:
    """The mass that fills a bin. The last bin is always shared."""
    total = shared.sum(axis=1, keepdims=True)
    return np.where((left > 1) & (total > 0), total / left, np.inf)


def _check_inside(column: Numbers, values: Array, first: Any, last: Any) -> None:
    outside = np.count_nonzero((values < first) | (values > last))
    if outside:
        low, high = column.as_levels(np.array([values.min(), values.max()]))
        raise InputError(
            f"bins: {outside:,} values of {column.name!r} lie outside the edges; it runs from "
            f"{low} to {high}. Widen the edges (the ends may be infinite), or give edges by "
            "column in a dict."
        )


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
    try:
        ticks: Array = edges.as_levels(edges.values).astype(column.time_type).asi8
    except (AttributeError, TypeError):
        raise InputError(
            f"bins: the edges and {column.name!r} must both be numbers, or both be times, with or "
            "without a time zone alike."
        ) from None
    return ticks


def _locate(values: Array, cuts: Array) -> Array:
    """How many cuts are at or below each value."""
    if len(cuts) > _FEW_CUTS:
        return np.searchsorted(cuts, values, side="right")
    codes = np.zeros(len(values), dtype=np.uint8)
    for start in range(0, len(values), _CACHED_ROWS):
        block, own = values[start : start + _CACHED_ROWS], codes[start : start + _CACHED_ROWS]
        for point in cuts:
            own += (block >= point).view(np.uint8)
    return codes
