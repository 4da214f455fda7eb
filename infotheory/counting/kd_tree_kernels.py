"""Compiled neighbour searches in the max norm, which sweep outward over a tree's leaves.

The distances to a whole leaf are taken one column at a time, in loops that vectorise. Indexes are
unsigned there, because Numba's check for negative ones would prevent that.
"""

from __future__ import annotations

import numpy as np

from infotheory.counting.kd_tree import KdTree
from infotheory.runtime.arrays import Array
from infotheory.runtime.compiler import inlined, kernel

# Each halving leaves one half on the stack, and no group can be halved this often.
_DEEPEST = 64


@kernel
def find_radii(tree: KdTree, queries: Array, groups: Array, ks: Array, radii: Array) -> None:
    """The distance from each of `queries[query, column]` to its ks-th nearest row."""
    stack = np.empty((_DEEPEST, 3), np.int64)
    distances = np.empty(tree.leaf_size, queries.dtype)
    nearest = np.empty(ks.max(), queries.dtype)
    for query in range(len(queries)):
        last = ks[query] - 1
        nearest[:] = np.iinfo(queries.dtype).max
        depth = _push_root(tree, groups[query], stack)
        while True:
            first, rows, depth = _next_leaf(tree, queries, query, nearest[last], stack, depth)
            if not rows:
                break
            _fill_distances(tree, queries, query, 0, queries.shape[1], first, rows, distances, 0)
            _keep_nearest(distances, rows, nearest, last)
        radii[query] = nearest[last]


@kernel
def count_closer(tree: KdTree, queries: Array, groups: Array, radii: Array, out: Array) -> None:
    """How many rows are closer to each query than its radius."""
    stack = np.empty((_DEEPEST, 3), np.int64)
    distances = np.empty(tree.leaf_size, queries.dtype)
    for query in range(len(queries)):
        out[query] = 0
        depth = _push_root(tree, groups[query], stack)
        while True:
            first, rows, depth = _next_leaf(tree, queries, query, radii[query], stack, depth)
            if not rows:
                break
            _fill_distances(tree, queries, query, 0, queries.shape[1], first, rows, distances, 0)
            out[query] += _count_below(distances, rows, radii[query])


@kernel
def count_given(
    tree: KdTree, queries: Array, groups: Array, ks: Array, x_start: int, y_start: int, out: Array
) -> None:
    """How many rows are closer than the ks-th nearest in (z, x, y): in z, in (z, x), in (z, y).

    The columns are z's, x's and then y's, and the tree is cut along z's alone. So the leaves
    that the search visits hold every row that counts, and their distances are kept for that.
    """
    stack = np.empty((_DEEPEST, 3), np.int64)
    in_z = np.empty(tree.points.shape[1], queries.dtype)
    in_xz, in_yz = np.empty_like(in_z), np.empty_like(in_z)
    distances = np.empty(tree.leaf_size, queries.dtype)
    nearest = np.empty(ks.max(), queries.dtype)
    for query in range(len(queries)):
        last = ks[query] - 1
        nearest[:] = np.iinfo(queries.dtype).max
        depth = _push_root(tree, groups[query], stack)
        seen = 0
        while True:
            first, rows, depth = _next_leaf(tree, queries, query, nearest[last], stack, depth)
            if not rows:
                break
            _fill_distances(tree, queries, query, 0, x_start, first, rows, in_z, seen)
            _fill_distances(tree, queries, query, x_start, y_start, first, rows, in_xz, seen)
            _fill_distances(
                tree, queries, query, y_start, queries.shape[1], first, rows, in_yz, seen
            )
            for row in range(np.uint64(rows)):
                at = np.uint64(seen) + row
                distances[row] = max(in_z[at], in_xz[at], in_yz[at])
            _keep_nearest(distances, rows, nearest, last)
            seen += rows
        radius = max(nearest[last], np.int32(1))
        z_count = xz_count = yz_count = np.int32(0)
        for row in range(np.uint64(seen)):
            is_close = in_z[row] < radius
            z_count = np.int32(z_count + is_close)
            xz_count = np.int32(xz_count + (is_close & (in_xz[row] < radius)))
            yz_count = np.int32(yz_count + (is_close & (in_yz[row] < radius)))
        out[query, 0], out[query, 1], out[query, 2] = z_count, xz_count, yz_count


@inlined
def _push_root(tree: KdTree, group: int, stack: Array) -> int:
    """Gives the depth. An entry is a node's first and end rows, and a bound on its distance."""
    stack[0, 0], stack[0, 1], stack[0, 2] = tree.starts[group], tree.starts[group + 1], 0
    return 1


@inlined
def _next_leaf(
    tree: KdTree, queries: Array, query: int, radius: int, stack: Array, depth: int
) -> tuple[int, int, int]:
    """The first row and length of a leaf within the radius, nearer ones first, and the depth.

    The length is 0 once there is none left.
    """
    while depth and stack[depth - 1, 2] >= radius:
        depth -= 1
    first = end = 0
    if depth:
        depth -= 1
        first, end, bound = stack[depth, 0], stack[depth, 1], stack[depth, 2]
        while end - first > tree.leaf_size:
            # As in `build_tree`. The mask rounds down to a multiple of the leaf size.
            middle = first + ((end - first + tree.leaf_size) >> 1 & -tree.leaf_size)
            beyond = np.int64(queries[query, tree.axes[middle]]) - tree.cuts[middle]
            # The far half waits on the stack, and the search goes on into the near one.
            stack[depth, 0] = middle if beyond < 0 else first
            stack[depth, 1] = end if beyond < 0 else middle
            stack[depth, 2] = max(bound, abs(beyond))
            depth += 1
            first = first if beyond < 0 else middle
            end = middle if beyond < 0 else end
    return first, end - first, depth


@inlined
def _fill_distances(
    tree: KdTree,
    queries: Array,
    query: int,
    first_column: int,
    end_column: int,
    first: int,
    rows: int,
    out: Array,
    at: int,
) -> None:
    """The distances to a leaf over some columns, into `out` from `at` on."""
    points = tree.points
    narrow = out.dtype.type  # Numba would widen the sums to 64 bits.
    source, target = np.uint64(first), np.uint64(at)
    centre = queries[query, first_column]
    for row in range(np.uint64(rows)):
        out[target + row] = abs(narrow(points[first_column, source + row] - centre))
    for column in range(first_column + 1, end_column):
        centre = queries[query, column]
        for row in range(np.uint64(rows)):
            distance = abs(narrow(points[column, source + row] - centre))
            out[target + row] = max(out[target + row], distance)


@inlined
def _count_below(distances: Array, rows: int, radius: int) -> int:
    count = np.int32(0)
    for row in range(np.uint64(rows)):
        count = np.int32(count + (distances[row] < radius))
    return int(count)


@inlined
def _keep_nearest(distances: Array, rows: int, nearest: Array, last: int) -> None:
    """Merge a leaf's distances into `nearest`, which is sorted up to `last`.

    Few of them belong there, so a pass that finds the next least beats a branch for each.
    """
    largest = distances.dtype.type(np.iinfo(distances.dtype).max)
    least = largest
    for row in range(np.uint64(rows)):
        least = min(least, distances[row])
    while least < nearest[last]:
        following = largest
        copies = np.int32(0)
        for row in range(np.uint64(rows)):
            following = min(following, distances[row] if distances[row] > least else largest)
            copies = np.int32(copies + (distances[row] == least))
        for _ in range(min(int(copies), last + 1)):
            distance = least
            for place in range(last + 1):  # An insertion sort without branches.
                held = nearest[place]
                nearest[place] = min(distance, held)
                distance = max(distance, held)
        least = following
