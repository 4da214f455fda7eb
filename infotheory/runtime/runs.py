"""Runs of consecutive positions, laid end to end."""

from __future__ import annotations

import numpy as np

from infotheory.runtime.arrays import Array


def ranges(starts: Array, lengths: Array) -> Array:
    """start, start + 1, ... for each start and length, end to end."""
    positions = np.repeat(starts - (np.cumsum(lengths) - lengths), lengths)
    positions += np.arange(len(positions))
    return positions


def starts_of(lengths: Array) -> Array:
    """Where each of some runs starts, and then where the last ends."""
    return np.concatenate([[0], np.cumsum(lengths)])


def as_index(positions: Array) -> Array | slice:
    """A slice if they are consecutive, since that is quicker and copies nothing."""
    is_run = len(positions) > 0 and bool((positions[1:] - positions[:-1] == 1).all())
    return slice(positions[0], positions[-1] + 1) if is_run else positions
