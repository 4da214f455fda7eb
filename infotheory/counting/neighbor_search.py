"""Distances to nearest neighbours, and counts within a distance, in the max norm.

Coordinates are integers, so "closer than" is exact. Points in different groups are never near.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from infotheory.counting import lines
from infotheory.counting.kd_tree import KdTree, build_tree
from infotheory.runtime.arrays import Array
from infotheory.runtime.threads import is_large, run, spans

if TYPE_CHECKING:
    from scipy.spatial import cKDTree

# Coordinates are 64-bit and within ±2^51, which floats hold exactly, or 32-bit and within ±2^30.
# So for SciPy's tree, one more coordinate in steps of this keeps the groups apart.
_GROUP_GAP = 2.0**53
# What SciPy's tree spends on a point in the plane. It grows about as the cube of the columns.
_STEPS_A_POINT = 100
_LEAF_ROWS = 128
# A query may have to read every value. A task reads at most this many, so that Ctrl-C is prompt.
_VALUES_A_TASK = 1 << 31
_FEWEST_QUERIES = 256
_MOST_QUERIES = 2048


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
            nearest, _ = self._scipy_tree.query(others._floats, np.arange(ks.max()) + 1, p=np.inf)
            distances: Array = nearest[np.arange(len(ks)), ks - 1].astype(dtype)
            return distances
        from infotheory.counting.kd_tree_kernels import find_radii

        distances = np.empty(others.rows, dtype)
        return self._search(find_radii, others, ks, distances)

    def count_closer(self, radii: Array, others: Space | None = None) -> Array:
        """How many points here are closer than its radius to each point, or to each of `others`."""
        if not self.coordinates:
            return self.group_sizes()
        radii = np.maximum(radii, 1)  # Points at the same place always count.
        if others is None and len(self.coordinates) == 1:
            return lines.count_closer(self.coordinates[0], self.groups, radii, self.n_jobs)
        if others is None:
            others = self
        if not (self._is_large or others._is_large):
            counts: Array = self._scipy_tree.query_ball_point(
                others._floats, radii - 1, p=np.inf, return_length=True
            )
            return counts
        from infotheory.counting.kd_tree_kernels import count_closer

        counts = np.empty(others.rows, np.int32)
        return self._search(count_closer, others, radii, counts)

    def neighbor_counts(self, ks: Array, z: Space, x_z: Space, y_z: Space) -> Iterable[Array]:
        """In each of three parts of this space, how many points are closer than the ks-th here.

        The coordinates here are z's, then x's, then y's.
        """
        x_start = len(z.coordinates)
        y_start = len(x_z.coordinates)
        if not self._suits_one_sweep(z, x_start, y_start):
            # In copies, one at a time, so that only one arrangement of the rows is held.
            radii = replace(self).kth_distances(ks)
            return (replace(part).count_closer(radii) for part in (z, x_z, y_z))
        from infotheory.counting.kd_tree_kernels import count_given

        def search(tree: KdTree, queries: Array, groups: Array, ks: Array, out: Array) -> None:
            count_given(tree, queries, groups, ks, x_start, y_start, out)

        tree, order = build_tree(self.coordinates, self._group_codes, x_start, _LEAF_ROWS)
        counts = np.empty((self.rows, 3), np.int32)
        return list(self._sweep(search, tree, order, ks + 1, counts).T)

    def _suits_one_sweep(self, z: Space, x_start: int, y_start: int) -> bool:
        """It needs numbers in each of z, x and y, and labels in z alone.

        With one condition, separate searches are faster, since a line needs no sweep.
        """
        has_numbers = 1 < x_start < y_start < len(self.coordinates)
        if not (self._is_large and has_numbers):
            return False
        return np.array_equal(self.group_sizes(), z.group_sizes())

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
    def _tree_and_order(self) -> tuple[KdTree, Array]:
        return build_tree(self.coordinates, self._group_codes, len(self.coordinates), _LEAF_ROWS)

    def _search(
        self, kernel: Callable[..., None], queries: Space, inputs: Array, out: Array
    ) -> Array:
        """Run a kernel on the tree of these points."""
        tree, _ = self._tree_and_order
        _, order = queries._tree_and_order
        return queries._sweep(kernel, tree, order, inputs, out)

    def _sweep(
        self, kernel: Callable[..., None], tree: KdTree, order: Array, inputs: Array, out: Array
    ) -> Array:
        """Run a kernel with these points as its queries, in an order that keeps to the cache."""

        def search(span: slice) -> None:
            rows = order[span]
            queries = np.column_stack([axis[rows] for axis in self.coordinates])
            answers = np.empty((len(rows), *out.shape[1:]), out.dtype)
            kernel(tree, queries, self._group_codes[rows].astype(np.intp), inputs[rows], answers)
            out[rows] = answers

        step = min(max(_VALUES_A_TASK // tree.points.size, _FEWEST_QUERIES), _MOST_QUERIES)
        run(search, spans(self.rows, step), self.n_jobs, self._work)
        return out

    @cached_property
    def _floats(self) -> Array:
        apart = [] if self.groups is None else [self.groups * _GROUP_GAP]
        return np.column_stack([*self.coordinates, *apart]).astype(np.float64)

    @cached_property
    def _scipy_tree(self) -> cKDTree:
        """Never queried with `workers`, whose threads outlive Ctrl-C and then crash."""
        from scipy.spatial import cKDTree

        return cKDTree(self._floats, balanced_tree=False)
