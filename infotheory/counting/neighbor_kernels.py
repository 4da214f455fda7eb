"""Compiled nearest neighbours in the plane."""

from __future__ import annotations

import numpy as np

from infotheory.columns.column import Array
from infotheory.counting.compiler import kernel

_FAR = 1 << 62


@kernel
def kth_distances(
    x: Array, y: Array, lows: Array, highs: Array, width: int, ks: Array, start: int, out: Array
) -> None:
    """The max-norm distance from points start, start + 1, ... to their `ks`-th neighbours.

    Points come in strips of `width`. Strip s holds x from lows[s] to highs[s], sorted by y. The
    search sweeps outward in y, in a point's own strip and then in those that are near enough.
    """
    best = np.empty(max(ks.max(), 1), dtype=np.int64)
    for point in range(start, start + len(out)):
        last = ks[point] - 1
        if last < 0:
            continue
        best[:] = _FAR
        own = point // width
        for side in (-1, 1):
            strip = own + (side > 0)
            while 0 <= strip < len(lows):
                if max(lows[strip] - x[point], x[point] - highs[strip]) >= best[last]:
                    break
                first, end = strip * width, min((strip + 1) * width, len(x))
                middle = point if strip == own else first + np.searchsorted(y[first:end], y[point])
                for step in (-1, 1):
                    other = middle - 1 if step < 0 else middle + (strip == own)
                    while first <= other < end and abs(y[other] - y[point]) < best[last]:
                        distance = max(abs(x[other] - x[point]), abs(y[other] - y[point]))
                        for place in range(last + 1):  # An insertion sort without branches.
                            distance, best[place] = (
                                max(distance, best[place]),
                                min(distance, best[place]),
                            )
                        other += step
                strip += side
        out[point - start] = best[last]
