"""Searches a function that is known only by its values for jumps, kinks and spikes.

Nothing here is a proof: a feature that falls between two samples is not seen.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from infotheory.internal import Array, spans
from maxent.continuous.roots import distinct

# A cell is sampled in this many even steps. Their last difference is 0 for a smooth function.
STEPS = 8
_DIFFERENCE = np.array([(-1) ** k * math.comb(STEPS, k) for k in range(STEPS + 1)])
# A difference below this share of the function's size is rounding, or too small to matter.
_SMOOTH = 1e-10
# The difference multiplies rounding errors by up to 2^STEPS. This leaves room for a few of them.
_ROUNDINGS = 4 * 2**STEPS
# It bounds the memory of one call of the function.
_CELLS_AT_ONCE = 1 << 14
# A few jumps or kinks leave far fewer uneven parts than this in one cell.
_CROWDED = 32
# Floats get ever denser toward 0, so there a cell counts as a point at this share of the others.
_NARROWEST = 1e-30


class Scanned(NamedTuple):
    """Where a function jumps, and points that close in on its kinks and spikes."""

    jumps: Array
    edges: Array


def even_grid(low: float, high: float, cells: int) -> Array:
    """Its inner points avoid round numbers, since a kink on the edge of a cell would not show."""
    shares = (np.arange(cells) + math.sqrt(2) - 1) / cells
    return np.unique([low, *(low * (1 - shares) + high * shares), high])


def scan(function: Callable[[Array], Array], grid: Array, most_cells: int) -> Scanned | None:
    """Between the ends of a sorted grid. None if more than `most_cells` are uneven at once.

    A cell of the grid that is uneven all over, as from the function's own rounding, is given up
    first. Quadrature cannot miss that kind, and judges whether it matters.
    """
    sizes = np.abs(function(grid).astype(np.float64))
    sizes = sizes[np.isfinite(sizes) & (sizes > 0)]
    typical = float(np.median(sizes)) if len(sizes) else 0.0
    is_uneven = _is_uneven(function, grid[:-1], grid[1:], typical)
    low, high = grid[:-1][is_uneven], grid[1:][is_uneven]
    jumps = edges = np.zeros(0)
    narrowest = _NARROWEST * np.median(np.diff(grid))

    def cell_of(x: Array) -> Array:
        return np.searchsorted(grid, x, "right")

    while len(low):
        if len(low) + len(edges) / 2 > most_cells:
            is_kept = np.bincount(cell_of(np.concatenate([low, edges, jumps]))) <= _CROWDED
            stays_open = is_kept[cell_of(low)]
            low, high = low[stays_open], high[stays_open]
            jumps = jumps[is_kept[cell_of(jumps)]]
            edges = edges[is_kept[cell_of(edges)]]
            if len(low) + len(edges) / 2 > most_cells:
                return None
        parts = np.linspace(low, high, STEPS + 1, axis=1)
        is_uneven = _is_uneven(function, parts[:, :-1].ravel(), parts[:, 1:].ravel(), typical)
        is_at_zero = (low <= 0) & (high >= 0) & (high - low < narrowest)
        is_jump = is_at_zero | (np.nextafter(low, np.inf) >= high)
        is_uneven = is_uneven.reshape(-1, STEPS) & ~is_jump[:, None]
        has_ended = ~is_uneven.any(axis=1) & ~is_jump
        jumps = np.append(jumps, np.where(is_at_zero, 0, high)[is_jump])
        edges = np.concatenate([edges, low[has_ended], high[has_ended]])
        low, high = parts[:, :-1][is_uneven], parts[:, 1:][is_uneven]
    return Scanned(distinct(jumps), np.unique(edges))


def first_nonzero(function: Callable[[Array], Array], grid: Array, parts: int) -> float | None:
    """A point where the function is not 0, among `parts` even steps in each cell."""
    low, high = grid[:-1], grid[1:]
    for span in spans(len(low), _CELLS_AT_ONCE * STEPS // parts):
        x = np.linspace(low[span], high[span], parts + 1, axis=1).ravel()
        if len(seen := np.flatnonzero(function(x))):
            return float(x[seen[0]])
    return None


def _is_uneven(
    function: Callable[[Array], Array], low: Array, high: Array, typical: float
) -> Array:
    """Which cells no smooth function fits, to a share of its size there or of `typical`."""
    is_uneven = np.zeros(len(low), dtype=bool)
    for span in spans(len(low), _CELLS_AT_ONCE):
        x = np.linspace(low[span], high[span], STEPS + 1, axis=1)
        values = function(x.ravel()).reshape(x.shape)
        precision = float(np.finfo(values.dtype if values.dtype.kind == "f" else float).eps)
        values = values.astype(np.float64)
        with np.errstate(all="ignore"):
            size = np.maximum(np.abs(values).max(axis=1), typical)
            # The samples are evenly spaced only to rounding. The median slope passes over a jump.
            slope = np.median(np.abs(np.diff(values)), axis=1) * STEPS / (high - low)[span]
            rounding = precision * (size + slope * np.abs(x).max(axis=1))
            is_uneven[span] = np.abs(values @ _DIFFERENCE) > _SMOOTH * size + _ROUNDINGS * rounding
    return is_uneven
