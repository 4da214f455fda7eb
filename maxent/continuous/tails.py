"""How the rows grow toward the ends of the support, which decides whether a maximum exists.

A vanishing mass far enough out moves the mean of the fastest-growing row, and nothing else, at no
cost in entropy. So that row bounds the others' solution from one side at most.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from infotheory.internal import Array
from maxent.continuous.functions import LARGEST_LOG, Nodes
from maxent.continuous.panels import Panels
from maxent.continuous.system import System

# The rows are read at these distances in t past the marks, and again this much farther on, in case
# a term that is still small there takes over.
_DEPTHS = np.array([14.0, 22, 30])
_FARTHER = 200.0
# Between those depths, the slope of a log to the fourth power grows by less than this.
_POWER_OF_A_LOG = 3.0


@dataclass
class End:
    """One way to infinity or into a cut. The arrays are by row, and then for the log prior.

    `slope` is the rise for each unit of t, and `growth` the factor by which that grows: 1 for a
    logarithm, more for anything faster, and 0 for a function that settles. A row
    `is_blurred` if it seems to grow only where its formula has lost its digits, and then has 0.
    """

    is_infinite: bool
    slope: Array
    growth: Array
    is_blurred: Array

    def fastest(self, rows: list[int]) -> int | None:
        """The one row that outgrows the others, a logarithm and the prior."""
        ranked = sorted(rows, key=lambda row: -self.growth[row])
        rivals = max(1.1, self.growth[-1], *self.growth[ranked[1:2]])
        return ranked[0] if ranked and self.growth[ranked[0]] > 1.01 * rivals else None


def unknown_tails(system: System) -> list[int]:
    """The rows for which a few distant points do not tell how they go on."""
    is_known = (system.is_inspected & system.is_steady) | system.is_bounded_wave
    return list(np.flatnonzero(~is_known).tolist())


def has_logarithms(ends: list[End], rows: list[int]) -> bool:
    """Whether at some end a row grows, and none does faster than a power of the logarithm."""
    return any(0 < end.growth[[*rows, -1]].max() < _POWER_OF_A_LOG for end in ends)


def find_ends(system: System, panels: Panels, is_far: bool = False) -> list[End]:
    last = panels.take(panels.is_open)
    is_infinite = last.high > 0
    reach = max([system.scale, *(abs(mark - system.centre) for mark in system.marks)])
    near = panels.arm_lengths(system.scale)[last.arm, None]
    if is_far:
        reach = min(max(reach, 1) * math.exp(_FARTHER), math.exp(LARGEST_LOG - _DEPTHS[-1]))
        near = np.maximum(
            np.minimum(near, 1) * math.exp(-_FARTHER), math.exp(_DEPTHS[-1] - LARGEST_LOG)
        )
    distances = np.where(is_infinite[:, None], reach * np.exp(_DEPTHS), near * np.exp(-_DEPTHS))
    offsets = (distances * last.direction[last.arm, None]).ravel()
    nodes = Nodes(panels.anchors, np.repeat(last.anchor[last.arm], len(_DEPTHS)), offsets)
    values = np.vstack([system.values(nodes), system.log_prior(nodes)])
    first, second, third = values.reshape(len(values), len(last), len(_DEPTHS)).T
    with np.errstate(all="ignore"):
        earlier, later = np.array([second - first, third - second]) / (_DEPTHS[1] - _DEPTHS[0])
        growth = np.nan_to_num(np.abs(later / earlier), nan=0.0, posinf=0.0)
        is_huge = ~np.isfinite(third)
        is_moving = (growth > 0.9) & (np.abs(later) > 1e-9 * np.abs(third))
        growth = np.where(is_huge, np.inf, growth * is_moving)
        growth[:, np.flatnonzero(system.is_bounded_wave)] = 0
        is_blurred = _are_blurred(system, nodes, growth > 0)
        slope = np.where(is_huge, third, later * (growth > 0))
        growth[is_blurred] = slope[is_blurred] = 0
    return [End(*end) for end in zip(is_infinite.tolist(), slope, growth, is_blurred, strict=True)]


def _are_blurred(system: System, nodes: Nodes, grows: Array) -> Array:
    """[end, row], at the deepest of each end's nodes. It leaves what cannot be inspected alone."""
    deepest = nodes.take(np.arange(len(_DEPTHS) - 1, len(nodes.offset), len(_DEPTHS)))
    is_blurred = np.zeros_like(grows)
    for number, row in enumerate(system.rows):
        if row.polynomial is None and system.is_inspected[number] and grows[:, number].any():
            is_blurred[:, number] = system.evaluate.is_blurred(row.expectation.expression, deepest)
    found: Array = is_blurred & grows
    return found


def can_be_normalised(system: System, ends: list[End], rows: list[int]) -> bool:
    """Whether any multipliers make the density integrable at the ends where nothing beats a log.

    There it is a power of the distance, whose exponent is linear in the multipliers.
    """
    slow = [end for end in ends if end.growth[[*rows, -1]].max() < 1.1]
    matrix = np.array([end.slope[rows] for end in slow]).reshape(len(slow), len(rows))
    limits = np.array([(-1 if end.is_infinite else 1) - end.slope[-1] - 1e-5 for end in slow])
    if (limits > 0).all():
        return True
    if not matrix.any():
        return False
    from scipy.optimize import linprog

    bounds = [
        (0 if system.rows[r].side > 0 else None, 0 if system.rows[r].side < 0 else None)
        for r in rows
    ]
    return bool(linprog(np.zeros(len(rows)), matrix.round(5), limits, bounds=bounds).status == 0)


def escapes(ends: list[End], far_ends: list[End], rows: list[int]) -> dict[int, set[float]]:
    """The rows whose means can be moved for free, and in which directions."""
    found: dict[int, set[float]] = {}
    for end, far in zip(ends, far_ends, strict=True):
        if (row := end.fastest(rows)) is None:
            continue
        way = float(np.sign(end.slope[row]))
        # Far out, a power of a logarithm is hard to tell from a logarithm, and is not judged.
        rivals = far.growth[[*rows, -1]].max()
        is_overtaken = rivals > max(far.growth[row], _POWER_OF_A_LOG) or far.growth[row] == 0
        if not is_overtaken and not far.slope[row] * way < 0:
            found.setdefault(row, set()).add(way)
    return found
