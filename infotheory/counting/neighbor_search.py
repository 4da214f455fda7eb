"""Distances to nearest neighbours, and counts within a distance, in the max norm.

Coordinates are integers, so "closer than" is exact. Points in different groups are never near.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from infotheory.counting import lines
from infotheory.counting.kd_tree import Blocks, arrange
from infotheory.runtime.arrays import Array
from infotheory.runtime.threads import is_large, run, spans

# Coordinates are 64-bit and within ±2^51, which floats hold exactly, or 32-bit and within ±2^30.
_GROUP_GAP = 2.0**53
# What SciPy's tree spends on a point in the plane. It grows about as the cube of the columns.
_STEPS_A_POINT = 100
_BLOCK_ROWS = 128
# A query may have to read every value. A task reads at most this many, so that Ctrl-C is prompt.
_VALUES_A_TASK = 1 << 31
_FEWEST_QUERIES, _MOST_QUERIES = 256, 2048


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
            return np.broadcast_to(self.rows, self.rows)
        sizes: Array = np.bincount(self.groups)[self.groups]
        return sizes

    def take(self, rows: Array) -> Space:
        groups = None if self.groups is None else self.groups[rows]
        return Space([axis[rows] for axis in self.coordinates], groups, len(rows), self.n_jobs)

    def kth_distances(self, ks: Array) -> Array:
        """From each point to its ks-th nearest other point, or 0 where ks is 0.

        ks is the same within a group.
        """
        if len(self.coordinates) == 1:
            return lines.kth_distances(self.coordinates[0], self.groups, ks)
        return self.distances_from(self, ks + 1)

    def distances_from(self, others: Space, ks: Array) -> Array:
        """From each of `others` to the ks-th nearest point here, counting one at the same place.

        Each must have that many in its group.
        """
        dtype = self.coordinates[0].dtype
        if not (self._is_large or others._is_large):
            found, _ = self._tree.query(others._floats, np.arange(ks.max()) + 1, p=np.inf)
            distances: Array = found[np.arange(len(ks)), ks - 1].astype(dtype)
            return distances
        from infotheory.counting.kd_tree_kernels import find_radii

        distances = np.empty(others.rows, dtype)
        return others._sweep(find_radii, self._blocks[0], others._blocks[1], ks, distances)

    def count_closer(self, radii: Array, others: Space | None = None) -> Array:
        """How many points here are closer than its radius to each point, or to each of `others`."""
        if not self.coordinates:
            return self.group_sizes()
        radii = np.maximum(radii, 1)
        if others is None and len(self.coordinates) == 1:
            return lines.count_closer(self.coordinates[0], self.groups, radii, self.n_jobs)
        others = others or self
        if not (self._is_large or others._is_large):
            counts: Array = self._tree.query_ball_point(
                others._floats, radii - 1, p=np.inf, return_length=True
            )
            return counts
        from infotheory.counting.kd_tree_kernels import count_closer

        counts = np.empty(others.rows, np.int32)
        return others._sweep(count_closer, self._blocks[0], others._blocks[1], radii, counts)

    def neighbor_counts(self, ks: Array, z: Space, x_z: Space, y_z: Space) -> Iterable[Array]:
        """In each of three parts of this space, how many points are closer than the ks-th here.

        The coordinates here are z's, then x's, then y's.
        """
        x_start, y_start = len(z.coordinates), len(x_z.coordinates)
        if not self._suits_one_sweep(z, x_start, y_start):
            # In copies, one at a time, so that only one arrangement of the rows is held.
            radii = replace(self).kth_distances(ks)
            return (replace(part).count_closer(radii) for part in (z, x_z, y_z))
        from infotheory.counting.kd_tree_kernels import count_given

        def search(blocks: Blocks, queries: Array, groups: Array, ks: Array, out: Array) -> None:
            count_given(blocks, queries, groups, ks, x_start, y_start, out)

        blocks, order = arrange(self.coordinates, self._group_codes, x_start, _BLOCK_ROWS)
        return list(
            self._sweep(search, blocks, order, ks + 1, np.empty((self.rows, 3), np.int32)).T
        )

    def _suits_one_sweep(self, z: Space, x_start: int, y_start: int) -> bool:
        """It needs numbers in each of z, x and y, and labels in z alone.

        With one condition, separate searches are faster, since a line needs no sweep.
        """
        has_numbers = 1 < x_start < y_start < len(self.coordinates)
        is_suited = self._is_large and has_numbers
        return is_suited and np.array_equal(self.group_sizes(), z.group_sizes())

    @property
    def _work(self) -> float:
        steps = _STEPS_A_POINT * max(len(self.coordinates) - 1, 1) ** 3
        return self.rows * min(steps, self.rows * len(self.coordinates))

    @property
    def _is_large(self) -> bool:
        """Otherwise SciPy's tree is done before Numba has loaded."""
        return is_large(self._work)

    @cached_property
    def _group_codes(self) -> Array:
        return np.zeros(self.rows, np.uint8) if self.groups is None else self.groups

    @cached_property
    def _blocks(self) -> tuple[Blocks, Array]:
        return arrange(self.coordinates, self._group_codes, len(self.coordinates), _BLOCK_ROWS)

    def _sweep(
        self, kernel: Callable[..., None], blocks: Blocks, order: Array, inputs: Array, out: Array
    ) -> Array:
        """Run a kernel with these points as its queries, in an order that keeps to the cache."""

        def search(span: slice) -> None:
            rows = order[span]
            queries = np.column_stack([axis[rows] for axis in self.coordinates])
            found = np.empty((len(rows), *out.shape[1:]), out.dtype)
            kernel(blocks, queries, self._group_codes[rows].astype(np.intp), inputs[rows], found)
            out[rows] = found

        step = min(max(_VALUES_A_TASK // blocks.points.size, _FEWEST_QUERIES), _MOST_QUERIES)
        run(search, spans(self.rows, step), self.n_jobs, self._work)
        return out

    @cached_property
    def _floats(self) -> Array:
        apart = [] if self.groups is None else [self.groups * _GROUP_GAP]
        return np.column_stack([*self.coordinates, *apart]).astype(np.float64)

    @cached_property
    def _tree(self) -> Any:
        """Never queried with `workers`, whose threads outlive Ctrl-C and then crash."""
        from scipy.spatial import cKDTree

        return cKDTree(self._floats, balanced_tree=False)
