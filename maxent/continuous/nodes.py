"""Points on the line, each held as an exact offset from an anchor."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from infotheory.internal import Array

# Floats hold distances from exp(-this) to exp(this), with room for a factor.
LARGEST_LOG = 690.0
# Near the ends of the range of floats. They stand in for 0 and infinity where those would give NaN.
TINY = 1e-300
HUGE = 1e300


class Nodes(NamedTuple):
    """The points anchors[anchor] + offset.

    Where some lie beyond the range of floats, their offsets stop there and `log_distance` goes on.
    """

    anchors: Array
    anchor: Array
    offset: Array
    log_distance: Array | None = None

    @property
    def x(self) -> Array:
        x: Array = self.anchors[self.anchor] + self.offset
        return x

    @property
    def logs(self) -> Array:
        """The log of each one's distance from its anchor."""
        return np.log(np.abs(self.offset)) if self.log_distance is None else self.log_distance

    @property
    def is_beyond_floats(self) -> Array:
        if self.log_distance is None:
            return np.zeros(len(self.offset), dtype=bool)
        is_beyond: Array = np.abs(self.log_distance) > LARGEST_LOG
        return is_beyond

    def are_between(self, low: float, high: float) -> Array:
        """Exact even for an offset that adding the anchor would round away."""
        anchors = self.anchors[self.anchor]
        is_between: Array = (anchors - low + self.offset > 0) & (anchors - high + self.offset < 0)
        return is_between

    def within_floats(self) -> Nodes:
        """The same, but those beyond the range of floats stop where their offsets do."""
        return self._replace(log_distance=None)

    def take(self, chosen: Array) -> Nodes:
        logs = None if self.log_distance is None else self.log_distance[chosen]
        return Nodes(self.anchors, self.anchor[chosen], self.offset[chosen], logs)

    def followed_by(self, other: Nodes) -> Nodes:
        anchor = np.append(self.anchor, other.anchor)
        offset = np.append(self.offset, other.offset)
        logs = None if self.log_distance is None else np.append(self.log_distance, other.logs)
        return Nodes(self.anchors, anchor, offset, logs)

    @classmethod
    def at(cls, x: Array, anchors: Array) -> Nodes:
        """Plain numbers, each from the nearest of some sorted anchors."""
        nearest = np.searchsorted(anchors[1:] / 2 + anchors[:-1] / 2, x)
        return cls(anchors, nearest, x - anchors[nearest])
