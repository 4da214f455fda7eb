"""A quadrature rule that covers the whole support at every scale, and refines where it must.

The support is cut at its ends and wherever a function jumps or bends. From each cut an arm runs
halfway to the next, or to infinity, and is integrated in t = ln(distance from the cut). That makes
an integrable singularity at the cut, and a power-law tail, plain exponentials. Integers are summed
one by one near a cut. Beyond, their sum is an integral with an Euler-Maclaurin correction.
"""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from infotheory.internal import Array, ranges
from maxent.continuous.nodes import LARGEST_LOG, Nodes

# The nodes in a panel.
ORDER = 16
# So many integers are listed from each cut, unless a rough function needs more.
LISTED = 1024
# Deep arms go on past the floats, in t alone. This far, a power law that is within 1e-5 of
# diverging has converged, and t times an exponent still has nine digits.
_DEEP_EDGES = LARGEST_LOG * 4.0 ** np.arange(8)
DEEPEST_LOG = float(_DEEP_EDGES[-1])

# The Gauss-Legendre rule, moved from [-1, 1] to [0, 1].
_POINTS, _WEIGHTS = np.polynomial.legendre.leggauss(ORDER)
_POINTS, _WEIGHTS = (_POINTS + 1) / 2, _WEIGHTS / 2
# Where the first panels end, in t from the log of the scale. They widen with the distance from it.
_WIDE_STEPS = np.array([4, 5, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256, 384, 512])
_EDGES = np.concatenate([-_WIDE_STEPS[::-1], [-3, -2, -1, 0, 0.5, 1, 1.5, 2, 2.5, 3], _WIDE_STEPS])
# The mass may well be at the far end of a long arm, so panels also end at these t from there.
_FAR_EDGES = np.array([-3.0, -2.0, -1.0])
# An edge this near in t to an end of its arm would only leave a sliver.
_SLIVER = 0.1
# The last three listed integers carry the correction for the integral that follows them.
_CORRECTION = 1 + np.array([1, -3, 2]) / 24


@dataclass
class Panels:
    """Panel k covers `low` to `high` along its arm: in t or, where `is_listed`, in distance.

    Arm a starts at anchors[anchor[a]] and runs in `direction[a]`. Panels are in the order of x.
    Where nothing else ends an arm, t stops at ±`depth`. The first `listed` integers of each arm are
    listed. `arm` and the fields after it are by panel.
    """

    anchors: Array
    anchor: Array
    direction: Array
    listed: int
    depth: float
    arm: Array
    low: Array
    high: Array
    is_listed: Array
    is_active: Array

    def __len__(self) -> int:
        return len(self.arm)

    @property
    def is_open(self) -> Array:
        """Which are the last of an arm that goes on, to infinity or into its cut."""
        is_open: Array = ~self.is_listed & (np.maximum(self.high, -self.low) >= self.depth)
        return is_open

    @property
    def origins(self) -> Array:
        """The x that each panel's arm starts from."""
        origins: Array = self.anchors[self.anchor[self.arm]]
        return origins

    def take(self, chosen: Array) -> Panels:
        return replace(
            self,
            arm=self.arm[chosen],
            low=self.low[chosen],
            high=self.high[chosen],
            is_listed=self.is_listed[chosen],
            is_active=self.is_active[chosen],
        )

    def split(self, chosen: Array, parts: int | Array = 2) -> Panels:
        """With some cut into equal parts. Listed panels are never split."""
        counts = np.where(chosen & ~self.is_listed, parts, 1)
        parent = np.repeat(np.arange(len(self)), counts)
        split = self.take(parent)
        siblings = counts[parent]
        part = ranges(np.zeros_like(counts), counts)
        part = np.where(self.direction[split.arm] > 0, part, siblings - 1 - part)
        width = (split.high - split.low) / siblings
        return replace(
            split,
            low=split.low + part * width,
            high=np.where(part == siblings - 1, split.high, split.low + (part + 1) * width),
        )

    def split_all(self, parts: int = 2) -> Panels:
        return self.split(np.ones(len(self), dtype=bool), parts)

    def split_at(self, points: Array) -> Panels:
        """With an edge at each of some points."""
        starts, ends = self.spans()
        holder = np.maximum(np.searchsorted(starts, points) - 1, 0)
        is_inside = (starts[holder] < points) & (points < ends[holder]) & ~self.is_listed[holder]
        holder, points = holder[is_inside], points[is_inside]
        t = np.log(np.abs(points - self.origins[holder]))
        # Each point starts one more panel, which ends where the next in the same parent starts.
        parent = np.append(np.arange(len(self)), holder)
        lows = np.append(self.low, np.clip(t, self.low[holder], self.high[holder]))
        order = np.lexsort((lows, parent))
        parent, lows = parent[order], lows[order]
        is_outermost = np.diff(parent, append=-1) != 0
        highs = np.where(is_outermost, self.high[parent], np.roll(lows, -1))
        split = replace(self.take(parent), low=lows, high=highs)
        by_x = np.lexsort((lows * self.direction[split.arm], parent))
        return split.take(by_x[(lows < highs)[by_x]])

    def nodes_at(self, positions: Array) -> Nodes:
        """From positions[panel, node] along the arms."""
        is_listed = self.is_listed[:, None]
        within_floats = np.clip(positions, -LARGEST_LOG, LARGEST_LOG)
        distances = np.where(is_listed, positions, np.exp(within_floats))
        offsets = distances * self.direction[self.arm, None]
        anchor = np.repeat(self.anchor[self.arm], positions.shape[1])
        if self.depth == LARGEST_LOG:
            return Nodes(self.anchors, anchor, offsets.ravel())
        logs = np.where(is_listed, np.log(distances), positions)
        return Nodes(self.anchors, anchor, offsets.ravel(), logs.ravel())

    def rule(self) -> tuple[Nodes, Array]:
        """ORDER nodes for each panel, in the order of x, and log_weights[panel, node]."""
        backward = (self.direction[self.arm] < 0)[:, None]
        points = np.where(backward, _POINTS[::-1], _POINTS)
        width = (self.high - self.low)[:, None]
        positions = self.low[:, None] + width * points
        with np.errstate(divide="ignore"):  # Two edges can be too close for a float between them.
            log_weights = positions + np.log(width * _WEIGHTS)
        if self.is_listed.any():
            listed_positions, listed_logs = self._listed_rule(backward)
            positions = np.where(self.is_listed[:, None], listed_positions, positions)
            log_weights = np.where(self.is_listed[:, None], listed_logs, log_weights)
        return self.nodes_at(positions), log_weights

    def _listed_rule(self, backward: Array) -> tuple[Array, Array]:
        """Positions and log weights, as if all panels were listed. A short one gets padding."""
        steps = self.low[:, None] + np.where(backward, np.arange(ORDER)[::-1], np.arange(ORDER))
        log_weights = np.where(steps < self.high[:, None], 0, -np.inf)
        has_integral = (np.isin(self.arm, self.arm[~self.is_listed]) & self.is_listed)[:, None]
        for step, weight in enumerate(_CORRECTION, self.listed - len(_CORRECTION)):
            log_weights[has_integral & (steps == step)] = math.log(weight)
        # Cuts lie halfway between integers.
        return np.minimum(steps, self.high[:, None] - 1) + 0.5, log_weights

    def distances(self) -> tuple[Array, Array]:
        """How far each panel's ends are from its anchor."""
        near, far = (
            np.where(self.is_listed, t, np.exp(np.minimum(t, LARGEST_LOG)))
            for t in (self.low, self.high)
        )
        return near, far

    def arm_lengths(self, longest: float) -> Array:
        """By arm, and no more than `longest`."""
        lengths = np.zeros(len(self.anchor))
        np.maximum.at(lengths, self.arm, np.minimum(self.distances()[1], longest))
        return lengths

    def spans(self) -> tuple[Array, Array]:
        """Each panel's least and greatest x."""
        offsets = self.direction[self.arm] * np.array(self.distances())
        ends = self.origins + offsets
        return ends.min(axis=0), ends.max(axis=0)


def cuts_for(low: float, high: float, points: Iterable[float], whole: bool) -> Array:
    """The sorted cuts, with both ends. Between integers, they are at the halves."""
    inner = np.array(list(points))
    if whole:
        low, high = low - 0.5, high + 0.5
        inner = np.append(np.rint(inner) - 0.5, np.rint(inner) + 0.5)
    return np.unique(np.concatenate([[low, high], inner[(low < inner) & (inner < high)]]))


def cover(cuts: Array, scale: float, listed: int, depth: float) -> Panels:
    """Panels over all of the support, none of them active. `listed` is 0 for a real variable."""
    anchors = cuts[np.isfinite(cuts)]
    arms: list[tuple[int, int]] = []
    by_arm = []
    for start, end in pairwise(cuts.tolist()):
        forward = backward = (end - start) / 2
        if listed and math.isfinite(forward):  # Each integer goes whole to one of the two arms.
            forward, backward = math.ceil(forward), math.floor(backward)
        for origin, direction, length in ((start, 1, forward), (end, -1, backward)):
            if math.isfinite(origin) and length > 0:
                edges, is_listed = _along_arm(length, scale, listed, depth > LARGEST_LOG)
                low, high = edges[::direction].T  # In the order of x.
                by_arm.append((np.full(len(low), len(arms)), low, high, is_listed[::direction]))
                arms.append((int(np.searchsorted(anchors, origin)), direction))
    arm, low, high, is_listed = map(np.concatenate, zip(*by_arm, strict=True))
    anchor, direction = np.transpose(arms)
    is_active = np.zeros(len(arm), dtype=bool)
    return Panels(anchors, anchor, direction, listed, depth, arm, low, high, is_listed, is_active)


def _along_arm(length: float, scale: float, listed: int, is_deep: bool) -> tuple[Array, Array]:
    """[panel, low and high], and which panels are listed."""
    starts = np.arange(0, min(length, listed), ORDER)
    of_integers = np.column_stack([starts, np.minimum(starts + ORDER, float(length))])
    if length <= listed:
        return of_integers, np.ones(len(of_integers), dtype=bool)

    first = math.log(listed) if listed else -LARGEST_LOG
    last = min(math.log(length), LARGEST_LOG)
    inner = min(math.log(scale), last) + _EDGES
    if math.isfinite(length):
        inner = np.union1d(inner[inner < last + _FAR_EDGES[0]], last + _FAR_EDGES)
    inner = inner[(first + _SLIVER < inner) & (inner < last - _SLIVER)]
    edges = np.concatenate([[first], inner, [last]])
    if is_deep and not listed:
        edges = np.append(-_DEEP_EDGES[1:][::-1], edges)
    if is_deep and length == math.inf:
        edges = np.append(edges, _DEEP_EDGES[1:])
    panels = np.concatenate([of_integers, np.column_stack([edges[:-1], edges[1:]])])
    return panels, np.arange(len(panels)) < len(of_integers)
