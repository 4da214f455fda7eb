"""The constraints as functions on the states, each of which must have mean 0."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from infotheory.columns.column import Array
from infotheory.counting.threads import spans

EPSILON = float(np.finfo(np.float64).eps)
# Numbers this close, relative to their size, are taken to differ only by rounding.
ROUNDING = 64 * EPSILON

_CACHED_VALUES = 1 << 18


@dataclass(frozen=True)
class Features:
    """g = column - shift, for each constraint.

    The columns are never stacked, so a fit needs little memory beyond them. `offsets` is the size
    of what was subtracted, here or before, which sets the rounding error in g.
    """

    columns: Sequence[Array]
    shifts: Array
    offsets: Array
    states: int

    def __len__(self) -> int:
        return len(self.columns)

    def take(self, states: Array) -> Features:
        columns = [column[states] for column in self.columns]
        return Features(columns, self.shifts, self.offsets, len(states))

    def select(self, constraints: Sequence[int]) -> Features:
        chosen = list(constraints)
        columns = [self.columns[constraint] for constraint in chosen]
        return Features(columns, self.shifts[chosen], self.offsets[chosen], self.states)

    def blocks(self) -> Iterator[tuple[slice, Array]]:
        """g[constraint, state] for a run of states at a time. Each block overwrites the last."""
        step = min(max(_CACHED_VALUES // max(len(self), 1), 4 * len(self)), self.states)
        buffer = np.empty(len(self) * step)
        for span in spans(self.states, step):
            block = buffer[: len(self) * (span.stop - span.start)]
            block = block.reshape(len(self), span.stop - span.start)
            for row, column, shift in zip(block, self.columns, self.shifts, strict=True):
                np.subtract(column[span], shift, out=row, dtype=np.float64)
            yield span, block

    def combine(self, weights: Array) -> tuple[Array, Array]:
        """weights·g in each state, and a bound on its rounding error."""
        values, sizes = np.empty((2, self.states))
        for span, block in self.blocks():
            values[span] = weights @ block
            sizes[span] = np.abs(weights) @ np.abs(block, out=block)
        return values, ROUNDING * (sizes + np.abs(weights) @ self.offsets)

    def matrix(self) -> Array:
        """g[constraint, state], for a few states."""
        return np.hstack([block.copy() for _, block in self.blocks()])
