"""Arranges points into blocks of rows that lie close together, for the neighbour searches."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from infotheory.counting.lines import sorted_by_group
from infotheory.runtime import interrupts
from infotheory.runtime.arrays import Array
from infotheory.runtime.runs import starts_of


class Blocks(NamedTuple):
    """`points[column, row]`, where the rows of group g start at `starts[g]`.

    Each group is halved, at a multiple of `size`, until its parts have at most `size` rows. Where
    a second half starts, `axes` has the column that it was cut along and `cuts` its least value
    there. Cut along one column, the blocks are simply in sorted order.
    """

    points: Array
    starts: Array
    axes: Array
    cuts: Array
    size: int


def arrange(
    coordinates: Sequence[Array], groups: Array, cut_columns: int, size: int
) -> tuple[Blocks, Array]:
    """Blocks cut along the first few columns in turn, and the rows in their new order.

    `size` is a power of two.
    """
    starts = starts_of(np.bincount(groups))
    axes = np.zeros(len(groups), np.min_scalar_type(cut_columns))
    if cut_columns == 1:
        order = sorted_by_group(coordinates[0], groups)
        points = np.stack([column[order] for column in coordinates])
        return Blocks(points, starts, axes, points[0], size), order
    order, cuts = (
        interrupts.argsort(groups, kind="stable"),
        np.zeros(len(groups), coordinates[0].dtype),
    )
    long_groups = np.flatnonzero(np.diff(starts) > size)
    runs = [(int(starts[group]), int(starts[group + 1]), 0) for group in long_groups]
    while runs:
        first, end, axis = runs.pop()
        half = (end - first + size) // 2 // size * size
        rows = order[first:end]
        rows[:] = rows[coordinates[axis][rows].argpartition(half)]
        middle = first + half
        axes[middle] = axis
        cuts[middle] = coordinates[axis][rows[half]]
        for low, high in ((first, middle), (middle, end)):
            if high - low > size:
                runs.append((low, high, (axis + 1) % cut_columns))
    points = np.stack([column[order] for column in coordinates])
    return Blocks(points, starts, axes, cuts, size), order
