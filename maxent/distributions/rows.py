"""Constraints as rows: one for an equality or a noisy target, and one for each end of a range."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from infotheory.internal import Array


class Rows(NamedTuple):
    """For each row: the position of its constraint, its target, its side and the sd of its noise.

    The side is +1 for a lower bound, -1 for an upper bound, and 0 for an equality.
    """

    owners: Array
    targets: Array
    sides: Array
    noise: Array

    @classmethod
    def of(cls, ranges: Iterable[tuple[float, float, float]]) -> Rows:
        """From each constraint's low, high and sd."""
        rows = []
        for owner, (low, high, sd) in enumerate(ranges):
            ends = [(low, 0)] if low == high else [(low, 1), (high, -1)]
            rows += [(owner, target, side, sd) for target, side in ends if math.isfinite(target)]
        owners, targets, sides, noise = np.array(rows, dtype=np.float64).reshape(-1, 4).T
        return cls(owners.astype(np.intp), targets, sides, noise)

    def of_constraints(self, chosen: Sequence[int]) -> Array:
        """The rows that belong to these constraints."""
        return np.flatnonzero(np.isin(self.owners, chosen))

    def by_constraint(self, multipliers: Array, count: int) -> Array:
        """The multiplier of each of `count` constraints, which is the sum of its rows'."""
        return np.bincount(self.owners, multipliers, count).astype(np.float64)
