"""A k-d tree with large leaves, for the neighbour searches. Its shape is the order of its rows."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from infotheory.counting.lines import sorted_by_group
from infotheory.runtime import interrupts
from infotheory.runtime.arrays import Array
from infotheory.runtime.runs import starts_of


class KdTree(NamedTuple):
    """`points[column, row]`, with a tree for each group. Group g's rows start at `starts[g]`.

    A node is a run of rows. It is halved, at a multiple of `leaf_size`, unless it has at most that
    many. At the row where a second half starts, `axes` has the column that it was cut along and
    `cuts` its least value there. Cut along one column, the rows are simply in sorted order.
    """

    points: Array
    starts: Array
    axes: Array
    cuts: Array
    leaf_size: int


def build_tree(
    coordinates: Sequence[Array], groups: Array, cut_columns: int, leaf_size: int
) -> tuple[KdTree, Array]:
    """A tree cut along the first few columns in turn, and the rows in their new order.

    `leaf_size` is a power of two.
    """
    starts = starts_of(np.bincount(groups))
    axes = np.zeros(len(groups), np.min_scalar_type(cut_columns))
    if cut_columns == 1:
        order = sorted_by_group(coordinates[0], groups)
        points = np.stack([column[order] for column in coordinates])
        return KdTree(points, starts, axes, points[0], leaf_size), order
    order = interrupts.argsort(groups, kind="stable")
    cuts = np.zeros(len(groups), coordinates[0].dtype)
    long_groups = np.flatnonzero(np.diff(starts) > leaf_size)
    uncut = [(int(starts[group]), int(starts[group + 1]), 0) for group in long_groups]
    while uncut:
        first, end, axis = uncut.pop()
        # To the nearest multiple of the leaf size. The kernels' `_next_leaf` must find the same.
        half = (end - first + leaf_size) // 2 // leaf_size * leaf_size
        rows = order[first:end]
        rows[:] = rows[coordinates[axis][rows].argpartition(half)]
        middle = first + half
        axes[middle] = axis
        cuts[middle] = coordinates[axis][rows[half]]
        for low, high in ((first, middle), (middle, end)):
            if high - low > leaf_size:
                uncut.append((low, high, (axis + 1) % cut_columns))
    points = np.stack([column[order] for column in coordinates])
    return KdTree(points, starts, axes, cuts, leaf_size), order
