"""Proves, over the whole line, that rows cannot hold or that they rule out part of it.

The proof is a direction d with d·g ≤ 0 everywhere. The mean of d·g must be at least 0, so there can
be mass only where d·g = 0. If that is nowhere, the rows conflict.
"""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from infotheory.internal import Array
from maxent.continuous.nodes import HUGE, Nodes
from maxent.continuous.panels import ORDER, Panels
from maxent.continuous.system import System
from maxent.continuous.tails import STILL_MOVING
from maxent.distributions.features import ROUNDING

# Of linear programmes, for each of the two kinds of direction.
_MOST_ROUNDS = 60
# d·g must be this far below 0, relative to its terms, to rule a point out.
_SLACK = 1e-9
_LP_OPTIONS = {"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10}
# HiGHS's tolerances are absolute and go no lower, so rows are scaled up to hold to rounding.
_LP_MAGNIFICATION = 1e5
# A programme starts with about this many nodes, and gains those that its answer fails at.
_FIRST_NODES = 400
# Nodes whose values agree to this many decimals, once scaled, say the same to a programme.
_DISTINCT_DECIMALS = 11
# A programme has found a direction if it gains this much, with this much Σ|d|. A weight below the
# last is the solver's rounding.
_LEAST_GAIN = 1e-12
_LEAST_LENGTH = 0.5
_LEAST_WEIGHT = 1e-13
# Only this many of the highest local maxima of d·g are looked at closely.
_MOST_SUMMITS = 200
# Each round narrows the search for a summit eightfold, and its value 64-fold.
_ZOOMS = 9
_ZOOM_POINTS = 17
# Above this, sums of a row's values could overflow.
_LARGEST_VALUE = 1e250


@dataclass
class Verdict:
    """A direction d with d·g ≤ 0 everywhere, if one was found, and the points that decided.

    Without a direction, `is_decided` says that there is none.
    """

    direction: Array | None
    points: list[float] = field(default_factory=list)
    is_decided: bool = True


def is_ruled_out(direction: Array, values: Array, scale: Array) -> Array:
    """Where d·g is clearly below 0."""
    used = np.flatnonzero(direction)
    with np.errstate(all="ignore"):
        slack = _SLACK * np.abs(direction[used]) @ (np.abs(values[used]) + scale[used, None])
        # Written so that a NaN is ruled out too.
        is_out: Array = ~(direction[used] @ values[used] >= -np.minimum(slack, HUGE))
    return is_out


def _is_usable(values: Array) -> Array:
    """The nodes at which no row is too large, or NaN."""
    is_usable: Array = np.abs(values).max(axis=0) < _LARGEST_VALUE
    return is_usable


class DirectionSearch:
    """The search for a direction among some rows, on the nodes that are alive.

    Inside it, rows are in units of their scale, and a direction in those units is `weights`. A
    column is the rows' values at one node.
    """

    def __init__(
        self,
        system: System,
        rows: Array,
        panels: Panels,
        values: Array,
        is_alive: Array,
        scale: Array,
    ) -> None:
        self.system = system
        self.rows = rows
        self.panels = panels
        self.scale = scale
        with np.errstate(over="ignore"):
            values = values[rows] / scale[rows, None]
        self.every_value = np.where(is_alive, values, np.nan)
        usable = np.flatnonzero(_is_usable(self.every_value))
        self.nodes = panels.rule()[0].take(usable)
        self.values = values[:, usable]
        self.arm = panels.arm[usable // ORDER]
        self.sides = np.array([system.rows[row].side for row in rows])
        self.sizes = system.target_sizes(scale)[rows] / scale[rows]
        self.trends = self._trends(np.arange(len(rows)))

    def find(self) -> Verdict:
        """Linear programmes on some nodes. Wherever d·g rises above 0, a node is added."""
        if not self.values.size:
            return Verdict(None, is_decided=False)
        one_sided = self._one_sided_rows()
        if one_sided.any():
            verdict, _ = self._check(one_sided)
            if verdict.direction is not None:
                return verdict
        columns = self._first_columns()
        points: list[float] = []
        sizes = 1 + np.abs(self.values).max(axis=0)
        average = (self.values / sizes / sizes).mean(axis=1)
        # First for d·g ≤ -μ everywhere, which is quick to prove, and then for a d that touches 0.
        for is_strict in (True, False):
            last = None
            for _ in range(_MOST_ROUNDS):
                weights, is_decided = self._programme(columns, None if is_strict else average)
                if weights is None:
                    break
                is_decided = False
                if last is not None and np.array_equal(weights, last):
                    break  # What is left of d·g is too small for the programme to see.
                verdict, above = self._check(weights)
                if verdict.direction is not None:
                    return verdict
                last = weights
                points = verdict.points
                columns = np.hstack([columns, above])
        return Verdict(None, points, is_decided)

    def _trends(self, chosen: Array) -> Array:
        """[row, end]: how some rows keep moving where the last nodes that they can use run out."""
        panels = self.panels
        values = self.every_value[chosen]
        usable = np.flatnonzero(_is_usable(values))
        arms = panels.arm[usable // ORDER]
        trends = [np.zeros(len(chosen))]
        for end in np.flatnonzero(panels.is_open):
            arm = panels.arm[end]
            along = usable[slice(*np.searchsorted(arms, [arm, arm + 1]))]
            is_at_last = (panels.direction[arm] > 0) == (panels.high[end] > 0)
            # Three nodes, each a panel farther in.
            from_end = (along[::-1] if is_at_last else along)[: 3 * ORDER : ORDER]
            if len(from_end) == 3:
                later, earlier = -np.diff(values[:, from_end]).T
                rounding = ROUNDING * (np.abs(values[:, from_end[0]]) + self.sizes[chosen])
                # A row that levels off takes ever smaller steps. One that oscillates has no trend.
                is_moving = np.abs(later) > np.maximum(STILL_MOVING * np.abs(earlier), rounding)
                trends.append(later * (is_moving & self.system.is_steady[self.rows[chosen]]))
        moving = np.transpose(trends)[:, np.any(trends, axis=1)]
        scaled: Array = moving / np.abs(moving).max(axis=0)
        return scaled

    def _one_sided_rows(self) -> Array:
        """The direction of the rows that never change sign, which takes no programme to find."""
        rounding = ROUNDING * self.sizes
        is_ever_above = self.values.max(axis=1) > rounding
        is_ever_below = self.values.min(axis=1) < -rounding
        weights = np.zeros(len(self.rows))
        weights[is_ever_below & ~is_ever_above] = 1
        weights[is_ever_above & ~is_ever_below] = -1
        return np.where(weights * self.sides < 0, 0, weights)

    def _first_columns(self) -> Array:
        """An even spread of the nodes, and those at each end of an arm."""
        count = len(self.arm)
        ends = np.flatnonzero(np.diff(self.arm, prepend=-1, append=-1))
        spread = np.arange(0, count, count // _FIRST_NODES + 1)
        columns = self.values[:, np.concatenate([spread, ends[:-1], ends[1:] - 1])]
        shapes = (columns / (1 + np.abs(columns).max(axis=0))).round(_DISTINCT_DECIMALS)
        return columns[:, np.unique(shapes, axis=1, return_index=True)[1]]

    def _programme(self, columns: Array, average: Array | None) -> tuple[Array | None, bool]:
        """A d with d·column ≤ 0 for each, and whether the programme was solved.

        It has the least d·average or else, for Σ|d| ≤ 1, the widest margin. That leaves most of d
        at 0, and so points to a small conflict.
        """
        from scipy.optimize import linprog

        count = len(self.rows)
        sizes = 1 + np.abs(columns).max(axis=0)
        matrix = np.hstack([columns / sizes, self.trends]).T * _LP_MAGNIFICATION
        is_free = self.sizes > 0  # A row that is 0 everywhere would only pad the conflict.
        can_rise = np.where(is_free & (self.sides >= 0), 1.0, 0.0)
        can_fall = np.where(is_free & (self.sides <= 0), 1.0, 0.0)
        limits = np.zeros(len(matrix))
        if average is not None:
            cost = average
            bounds = np.column_stack([-can_fall, can_rise])
        else:
            # The unknowns are the positive parts of d, its negative parts, and the margin.
            margins = np.append(_LP_MAGNIFICATION / sizes, np.zeros(self.trends.shape[1]))
            length = np.append(np.ones(2 * count), 0)
            matrix = np.vstack([np.column_stack([matrix, -matrix, margins]), length])
            limits = np.append(limits, 1)
            cost = np.append(np.zeros(2 * count), -1)
            bounds = np.column_stack([np.zeros(len(cost)), [*can_rise, *can_fall, 1]])
        optimum = linprog(cost, matrix, limits, bounds=bounds, options=_LP_OPTIONS)
        if optimum.x is None:
            return None, False
        weights = optimum.x if average is not None else optimum.x[:count] - optimum.x[count:-1]
        if optimum.fun > -_LEAST_GAIN or np.abs(weights).sum() < _LEAST_LENGTH:
            return None, True
        return np.where(np.abs(weights) > _LEAST_WEIGHT, weights, 0), True

    def _check(self, weights: Array) -> tuple[Verdict, Array]:
        """The verdict on a direction, and the columns at which d·g is above 0."""
        direction = np.zeros(len(self.system.rows))
        direction[self.rows] = weights / self.scale[self.rows]
        excess = self._excess(weights, self.values)
        tops = self._summits(direction, weights @ self.values)
        at_tops = self.system.values(tops)
        with np.errstate(over="ignore"):
            columns = at_tops[self.rows] / self.scale[self.rows, None]
        is_usable = _is_usable(columns)
        is_above = is_usable & (self._excess(weights, columns) > 0)
        above = columns[:, is_above]
        if excess.max() > 0:
            above = np.column_stack([above, self.values[:, excess.argmax()]])
        if above.size:
            return Verdict(None, tops.x[is_above].tolist(), is_decided=False), above
        if self._rises_at_an_end(weights):
            return Verdict(None, is_decided=False), above
        touches = is_usable & ~is_ruled_out(direction, at_tops, self.scale)
        return Verdict(direction, tops.x[touches].tolist()), above

    def _rises_at_an_end(self, weights: Array) -> bool:
        """Its own rows may be usable farther out than all of them are."""
        used = np.flatnonzero(weights)
        trends = self._trends(used)
        rounding = _SLACK * np.abs(weights[used]) @ np.abs(trends)
        values = np.where(weights[:, None] != 0, self.every_value, 0)
        is_above = self._excess(weights, values[:, _is_usable(values)]) > 0
        return bool((weights[used] @ trends > rounding).any() or is_above.any())

    def _excess(self, weights: Array, columns: Array) -> Array:
        """How far d·g is above what rounding allows, relative to its terms."""
        with np.errstate(all="ignore"):
            terms = np.abs(weights) @ (np.abs(columns) + self.sizes[:, None])
            excess: Array = weights @ columns / terms - ROUNDING
        return excess

    def _summits(self, direction: Array, scores: Array) -> Nodes:
        """The local maxima of d·g, each found by zooming in between the nodes beside one."""
        system, nodes, arm = self.system, self.nodes, self.arm
        same_before = np.append(False, arm[1:] == arm[:-1])
        same_after = np.append(arm[1:] == arm[:-1], False)
        has_risen = ~same_before | (scores > np.roll(scores, 1))
        will_fall = ~same_after | (scores >= np.roll(scores, -1))
        tops = np.flatnonzero(has_risen & will_fall & ~nodes.is_beyond_floats)
        tops = tops[np.argsort(-scores[tops])[:_MOST_SUMMITS]]
        x, offsets = nodes.x, nodes.offset

        def offset_of(beside: Array, is_same_arm: Array) -> Array:
            """Two arms that meet share the stretch between their last nodes."""
            side = np.sign(beside - tops)
            do_meet = (offsets[tops] * side > 0) & (offsets[beside] * side < 0)
            across = np.where(do_meet, x[beside] - x[tops], 0)
            return np.where(is_same_arm, offsets[beside], offsets[tops] + across)

        low = offset_of(np.maximum(tops - 1, 0), same_before[tops])
        high = offset_of(np.minimum(tops + 1, len(arm) - 1), same_after[tops])
        anchor = nodes.anchor[tops]
        used = np.flatnonzero(direction)
        each = np.arange(len(tops))
        for _ in range(_ZOOMS):
            grid = np.linspace(low, high, _ZOOM_POINTS, axis=1)
            if system.whole:
                grid = np.floor(grid) + 0.5
            between = Nodes(nodes.anchors, np.repeat(anchor, _ZOOM_POINTS), grid.ravel())
            with np.errstate(all="ignore"):
                heights = direction[used] @ system.values(between, used)
            best = np.nan_to_num(heights, nan=-np.inf).reshape(grid.shape).argmax(axis=1)
            low = grid[each, np.maximum(best - 1, 0)]
            high = grid[each, np.minimum(best + 1, _ZOOM_POINTS - 1)]
        return Nodes(nodes.anchors, anchor, grid[each, best])
