"""Cuts numbers into quantile bins, or at given edges."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from infotheory.columns.column import Array, Labels, Numbers
from infotheory.columns.dtypes import to_column
from infotheory.columns.weights import Weights
from infotheory.errors import InputError

_FEW_CUTS = 32


def default_bins(n: float) -> int:
    """∛n bins, at least 2 and at most 10."""
    return min(max(round(n ** (1 / 3)), 2), 10)


def is_bin_count(bins: Any) -> bool:
    return isinstance(bins, int | np.integer) and not isinstance(bins, bool)


def cut(column: Numbers, bins: Any, weights: Weights | None) -> Labels:
    """Bin a column. `bins` is a number of quantile bins, or edges. Gaps stay gaps."""
    if is_bin_count(bins):
        codes, levels = _by_quantiles(column, int(bins), weights)
    else:
        codes, levels = _by_edges(column, bins)
    labels = column.with_labels(codes, levels)
    labels.ordered = True
    return labels


class _Intervals:
    """The labels of bins, built only if somebody reads them."""

    def __init__(self, column: Numbers, lows: Array, highs: Array, closed: str) -> None:
        self._ends = column.as_levels(lows), column.as_levels(highs)
        self._closed = closed

    def __len__(self) -> int:
        return len(self._ends[0])

    def __iter__(self) -> Any:
        return iter(pd.IntervalIndex.from_arrays(*self._ends, closed=self._closed))


def _by_quantiles(column: Numbers, bins: int, weights: Weights | None) -> tuple[Array, Any]:
    values = column.observed()
    if len(values) == 0:
        return np.zeros(0, dtype=np.uint8), []
    if weights is None:
        distinct, mass = np.unique(values, return_counts=True)
    else:
        distinct, inverse = np.unique(values, return_inverse=True)
        present = weights.values if column.gaps is None else weights.values[~column.gaps]
        mass = np.bincount(inverse, present)
    bin_of = _share_out(mass, bins)
    # A run is a stretch of values in one bin. A value with its own bin can split another in two.
    starts = np.flatnonzero(np.diff(bin_of, prepend=-1))
    run_codes, used = pd.factorize(bin_of[starts])
    lows, highs = np.empty((2, len(used)), dtype=distinct.dtype)
    lows[run_codes[::-1]] = distinct[starts[::-1]]
    highs[run_codes] = distinct[np.append(starts[1:], len(distinct)) - 1]
    codes = _locate(values, distinct[starts[1:]])
    if len(used) < len(starts):
        codes = run_codes.astype(codes.dtype)[codes]
    return codes, _Intervals(column, lows, highs, "both")


def _share_out(mass: Array, bins: int) -> Array:
    """The bin of each distinct value. One that fills a bin gets its own; the rest share evenly."""
    if len(mass) <= bins:
        return np.arange(len(mass))
    shared = mass.astype(np.float64)
    own: list[int] = []
    while len(own) < bins - 1:
        # The margin keeps survey weights from deciding an exact tie by their rounding.
        full = np.flatnonzero(shared >= shared.sum() / (bins - len(own)) * (1 - 1e-12))
        if len(full) == 0:
            break
        full = full[: bins - 1 - len(own)]
        own.extend(full)
        shared[full] = 0
    left = bins - len(own)
    middles = np.cumsum(shared)
    total = middles[-1]
    middles -= shared / 2
    bin_of: Array = np.minimum((middles * (left / total) + 1e-9).astype(np.intp), left - 1)
    bin_of[own] = left + np.arange(len(own))
    return bin_of


def _by_edges(column: Numbers, bins: Any) -> tuple[Array, Any]:
    edges = _read_edges(column, bins)
    values = column.observed()
    outside = np.count_nonzero((values < edges[0]) | (values > edges[-1]))
    if outside:
        low, high = column.as_levels(np.array([values.min(), values.max()]))
        raise InputError(
            f"bins: {outside:,} values of {column.name!r} lie outside the edges; it runs from "
            f"{low} to {high}. Widen the edges (the ends may be infinite), or give edges by "
            "column in a dict."
        )
    return _locate(values, edges[1:-1]), _Intervals(column, edges[:-1], edges[1:], "left")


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
    for point in cuts:
        codes += (values >= point).view(np.uint8)
    return codes
