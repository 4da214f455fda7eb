"""Proves, over the whole line, that rows cannot hold or that they rule out part of it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from infotheory.columns.column import Array
from maxent.continuous.functions import Nodes
from maxent.continuous.panels import Panels
from maxent.continuous.system import System

_MOST_ROUNDS = 40
# Nearer than this to the edge of the possible, no density could be found anyway.
_SLACK = 1e-9
_LP_OPTIONS = {"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10}


@dataclass
class Verdict:
    """A direction d with d·g ≤ 0 everywhere, if there is one, and the points that were needed."""

    direction: Array | None
    points: list[float]


def is_ruled_out(direction: Array, values: Array, scale: Array) -> Array:
    """Where d·g is below 0 by more than the proof's slack."""
    used = np.flatnonzero(direction)
    with np.errstate(all="ignore"):
        slack = _SLACK * np.abs(direction[used]) @ (np.abs(values[used]) + scale[used, None])
        result: Array = ~(direction[used] @ values[used] >= -np.minimum(slack, 1e300))
    return result


def find_direction(
    system: System, rows: Array, panels: Panels, is_alive: Array, scale: Array
) -> Verdict:
    """Linear programmes on the nodes. Wherever d·g rises above 0 between them, a node is added."""
    nodes = panels.rule()[0].take(is_alive)
    with np.errstate(over="ignore"):
        values = system.values(nodes)[rows] / scale[rows, None]
    is_usable = np.abs(values).max(axis=0) < 1e250
    nodes, values = nodes.take(is_usable), values[:, is_usable]
    bounds = [(-1 * (system.rows[row].side <= 0), 1 * (system.rows[row].side >= 0)) for row in rows]
    arm = np.repeat(panels.arm, len(is_alive) // len(panels))[is_alive][is_usable]
    points: list[float] = []
    shapes = (values / (1 + np.abs(values).max(axis=0))).round(11)
    known = values[:, np.unique(shapes, axis=1, return_index=True)[1]]
    # First for d·g ≤ -μ everywhere, which is quick to prove, and then for a d that only touches 0.
    for is_strict in (True, False):
        for _ in range(_MOST_ROUNDS):
            if (weights := _separating(known, bounds, is_strict)) is None:
                break
            direction = np.zeros(len(system.rows))
            direction[rows] = weights / scale[rows]
            tops = _summits(system, direction, nodes, arm, direction[rows] * scale[rows] @ values)
            found = system.values(tops)
            is_above = is_ruled_out(-direction, found, scale) & np.isfinite(found[rows]).all(axis=0)
            if not is_above.any():
                return Verdict(direction, points)
            points = tops.x[is_above].tolist()
            known = np.hstack([known, found[rows][:, is_above] / scale[rows, None]])
    return Verdict(None, points)


def _separating(values: Array, bounds: list[tuple[int, int]], is_strict: bool) -> Array | None:
    """A d with d·values[:, node] ≤ 0 at every node: by the widest margin, or else on average."""
    from scipy.optimize import linprog

    sizes = 1 + np.abs(values).max(axis=0)
    matrix = np.vstack([values, np.ones(len(sizes))]).T / sizes[:, None]
    cost = np.append(np.zeros(len(values)), -1)
    if not is_strict:
        cost = np.append((matrix[:, :-1].T / sizes).mean(axis=1), 0)
    limits = [*bounds, (0, int(is_strict))]
    result = linprog(cost, matrix, np.zeros(len(matrix)), bounds=limits, options=_LP_OPTIONS)
    least_gain = _SLACK if is_strict else 1e-12
    if result.x is None or result.fun > -least_gain or np.abs(result.x).max() < 0.5:
        return None
    return np.where(np.abs(result.x[:-1]) > 1e-13, result.x[:-1], 0)


def _summits(system: System, direction: Array, nodes: Nodes, arm: Array, scores: Array) -> Nodes:
    """The local maxima of d·g, each found by zooming in between the nodes beside one."""
    same_before = np.append(False, arm[1:] == arm[:-1])
    same_after = np.append(arm[1:] == arm[:-1], False)
    has_risen = ~same_before | (scores > np.roll(scores, 1))
    will_fall = ~same_after | (scores >= np.roll(scores, -1))
    tops = np.flatnonzero(has_risen & will_fall)
    tops, x = tops[np.argsort(-scores[tops])[:200]], nodes.x

    def offset_of(beside: Array, is_same_arm: Array) -> Array:
        """Two arms that meet share the stretch between their last nodes."""
        across = np.where(nodes.anchor[beside] != nodes.anchor[tops], x[beside] - x[tops], 0)
        return np.where(is_same_arm, nodes.offset[beside], nodes.offset[tops] + across)

    low = offset_of(np.maximum(tops - 1, 0), same_before[tops])
    high = offset_of(np.minimum(tops + 1, len(arm) - 1), same_after[tops])
    anchor, used, each = nodes.anchor[tops], np.flatnonzero(direction), np.arange(len(tops))
    for _ in range(8):
        grid = np.linspace(low, high, 17, axis=1)
        if system.whole:
            grid = np.floor(grid) + 0.5
        between = Nodes(nodes.anchors, np.repeat(anchor, 17), grid.ravel())
        with np.errstate(all="ignore"):
            found = direction[used] @ system.values(between)[used]
        best = np.nan_to_num(found, nan=-np.inf).reshape(-1, 17).argmax(axis=1)
        low, high = grid[each, np.maximum(best - 1, 0)], grid[each, np.minimum(best + 1, 16)]
    return Nodes(nodes.anchors, anchor, grid[each, best])
