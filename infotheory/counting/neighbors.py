"""Distances to nearest neighbours, and counts within a distance, in the max norm.

Coordinates are integers, so "closer than" is exact. Points in different groups are never near.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from infotheory.columns.column import Array
from infotheory.counting.threads import is_large, run, spans, thread_count

# Coordinates lie within ±EXTENT, and groups are further apart than any two points of one.
EXTENT = 1 << 33
_GROUP_GAP = 8 * EXTENT
_STEPS_A_POINT = 100
_POINTS_A_TASK = 1 << 14


@dataclass
class Space:
    """Points with some coordinates, each in the group that `groups` gives, if any."""

    coordinates: Sequence[Array]
    groups: Array | None
    rows: int
    n_jobs: int | None

    def group_sizes(self) -> Array:
        """The size of each point's group."""
        if self.groups is None:
            return np.full(self.rows, self.rows)
        sizes: Array = np.bincount(self.groups)[self.groups]
        return sizes

    def take(self, rows: Array) -> Space:
        groups = None if self.groups is None else self.groups[rows]
        return Space([axis[rows] for axis in self.coordinates], groups, len(rows), self.n_jobs)

    def kth_distances(self, ks: Array) -> Array:
        """From each point to its ks-th nearest other point, or 0 where ks is 0."""
        if len(self.coordinates) > 2 or not is_large(_STEPS_A_POINT * self.rows):
            return self.distances_from(self, ks + 1)
        from infotheory.counting.neighbor_kernels import kth_distances

        line = self._line()
        by_x = np.argsort(line)
        x = line[by_x]
        width = max(math.isqrt(4 * int(ks.max()) * self.rows), 1)
        lows, highs = x[::width].copy(), np.append(x[width - 1 :: width], x[-1])
        order, y = by_x, x
        if len(self.coordinates) == 2:
            y = self.coordinates[1]
            order = by_x[np.argsort(np.arange(self.rows) // width * _GROUP_GAP + y[by_x])]
            x, y = line[order], y[order]
        found, ks = np.zeros(self.rows, dtype=np.int64), ks[order]

        def search(span: slice) -> None:
            kth_distances(x, y, lows, highs, width, ks, span.start, found[span])

        run(search, spans(self.rows, _POINTS_A_TASK), self.n_jobs, _STEPS_A_POINT * self.rows)
        distances = np.empty_like(found)
        distances[order] = found
        return distances

    def distances_from(self, others: Space, ks: Array) -> Array:
        """From each of `others` to the ks-th nearest point here, counting one at the same place."""
        found, _ = self._tree().query(
            others._points(), np.arange(ks.max()) + 1, p=np.inf, workers=self._workers()
        )
        distances: Array = found[np.arange(len(ks)), ks - 1].astype(np.int64)
        return distances

    def count_closer(self, radii: Array) -> Array:
        """How many points, itself included, are closer to each point than its radius."""
        if not self.coordinates:
            return self.group_sizes()
        reach = np.maximum(radii - 1, 0)
        if len(self.coordinates) > 1:
            counts: Array = self._tree().query_ball_point(
                self._points(), reach, p=np.inf, return_length=True, workers=self._workers()
            )
            return counts
        line = self._line()
        order = np.argsort(line)  # Searching in order keeps to the cache.
        line, reach, counts = line[order], reach[order], np.empty(self.rows, dtype=np.intp)
        counts[order] = np.searchsorted(line, line + reach, "right")
        counts[order] -= np.searchsorted(line, line - reach, "left")
        return counts

    def _line(self) -> Array:
        """The first coordinate, with the groups laid end to end."""
        first = self.coordinates[0]
        return first if self.groups is None else first + self.groups * np.int64(_GROUP_GAP)

    def _points(self) -> Array:
        apart = [] if self.groups is None else [self.groups * float(_GROUP_GAP)]
        return np.column_stack([*self.coordinates, *apart]).astype(np.float64)

    def _tree(self) -> Any:
        from scipy.spatial import cKDTree

        return cKDTree(self._points(), balanced_tree=False)

    def _workers(self) -> int:
        return thread_count(self.n_jobs) if is_large(10 * _STEPS_A_POINT * self.rows) else 1
