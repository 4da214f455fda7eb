"""Neighbours on a line, where sorting does most of the work."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from infotheory.runtime import interrupts
from infotheory.runtime.arrays import Array
from infotheory.runtime.threads import run, spans

_POINTS_A_TASK = 1 << 13
# What a binary search costs, in the steps that decide whether a job is worth threads.
_STEPS_A_SEARCH = 100


def sorted_by_group(values: Array, groups: Array | None) -> Array:
    """The rows in order of their group, and then of their value."""
    order = interrupts.argsort(values)
    return order if groups is None else order[interrupts.argsort(groups[order], kind="stable")]


def kth_spacings(spacings: Callable[[int], Array], distances: Array, k: int) -> None:
    """Lower `distances` to those from each of some sorted points to its k-th nearest.

    `spacings(steps)` gives the distance from each point to the one that many steps on.
    """
    # The k nearest are some points before it and the rest after, for the best such split.
    for before in range(k + 1):
        after = k - before
        inner = distances[before : len(distances) - after]
        reach = np.maximum(spacings(before)[: len(inner)], spacings(after)[before:])
        np.minimum(inner, reach, out=inner)


def kth_distances(line: Array, groups: Array | None, ks: Array) -> Array:
    """From each point to the ks-th nearest other in its group. ks is the same within a group."""
    order = sorted_by_group(line, groups)
    distances = np.zeros_like(line)
    distinct_ks = np.flatnonzero(np.bincount(ks))
    for k in distinct_ks[distinct_ks > 0].tolist():
        rows = order if (ks == k).all() else order[ks[order] == k]
        distances[rows] = _kth_in_order(line[rows], None if groups is None else groups[rows], k)
    return distances


def _kth_in_order(line: Array, groups: Array | None, k: int) -> Array:
    far = np.iinfo(line.dtype).max

    def spacings(steps: int) -> Array:
        end = len(line) - steps
        apart: Array = line[steps:] - line[:end]
        if groups is not None:
            apart[groups[steps:] != groups[:end]] = far
        return apart

    distances = np.full_like(line, far)
    kth_spacings(spacings, distances, k)
    return distances


def count_closer(line: Array, groups: Array | None, radii: Array, n_jobs: int | None) -> Array:
    """How many points of its group, itself included, are closer to each point than its radius."""
    rows = len(line)
    order = interrupts.argsort(line)  # Searching in order keeps to the cache.
    line = line[order].astype(np.int64, copy=False)
    counts = np.empty(rows, np.int32)
    if groups is not None:
        # With the groups laid end to end, a point's place is its group and then its rank.
        offsets = groups[order] * np.int64(rows)
        places = np.sort(offsets + np.arange(rows))

    def count(span: slice) -> None:
        reach = radii[order[span]]
        firsts = np.searchsorted(line, line[span] - reach, "right")
        ends = np.searchsorted(line, line[span] + reach, "left")
        if groups is not None:
            firsts = np.searchsorted(places, offsets[span] + firsts)
            ends = np.searchsorted(places, offsets[span] + ends)
        counts[order[span]] = ends - firsts

    run(count, spans(rows, _POINTS_A_TASK), n_jobs, _STEPS_A_SEARCH * rows)
    return counts
