"""How the rows grow toward the ends of the support, which decides whether a maximum exists.

A vanishing mass far enough out moves the mean of the fastest-growing row, and nothing else, at no
cost in entropy. So that row bounds the others' solution from one side at most.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from infotheory.internal import Array
from maxent.continuous.nodes import LARGEST_LOG, Nodes
from maxent.continuous.panels import Panels
from maxent.continuous.system import System

# The rows are read at these distances in t past the marks, and again this much farther on, in case
# a term that is still small there takes over.
_DEPTHS = np.array([14.0, 22, 30])
_FARTHER = 200.0
# Between those depths, the slope of a log to the fourth power grows by less than this.
_POWER_OF_A_LOG = 3.0
# A logarithm's growth is 1. A function below the first of these settles, and one above the second
# beats a logarithm.
STILL_MOVING = 0.9
_BEATS_A_LOG = 1.1
# One row outgrows another only by at least this factor.
_CLEARLY_FASTER = 1.01
# A slope below this share of the value is rounding.
_LEVEL = 1e-9
# A power of the distance must be this far from diverging, and is compared to so many decimals.
_EXPONENT_MARGIN = 1e-5
_EXPONENT_DECIMALS = 5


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

    def most_growth(self, rows: list[int]) -> float:
        """Among some rows and the prior."""
        return float(self.growth[[*rows, -1]].max())

    def fastest(self, rows: list[int]) -> int | None:
        """The one row that outgrows the others, a logarithm and the prior."""
        if not rows:
            return None
        first, *others = sorted(rows, key=lambda row: -self.growth[row])
        rival = max(_BEATS_A_LOG, self.most_growth(others))
        return first if self.growth[first] > _CLEARLY_FASTER * rival else None


def unknown_tails(system: System) -> list[int]:
    """The rows for which a few distant points do not tell how they go on."""
    is_known = (system.is_inspected & system.is_steady) | system.is_bounded_wave
    return list(np.flatnonzero(~is_known).tolist())


def has_logarithms(ends: list[End], rows: list[int]) -> bool:
    """Whether at some end a row grows, and none does faster than a power of the logarithm."""
    return any(0 < end.most_growth(rows) < _POWER_OF_A_LOG for end in ends)


def find_ends(system: System, panels: Panels, is_far: bool = False) -> list[End]:
    """How the rows grow at each end, from their values at three distances."""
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
        is_moving = (growth > STILL_MOVING) & (np.abs(later) > _LEVEL * np.abs(third))
        growth = np.where(is_huge, np.inf, np.where(is_moving, growth, 0))
        growth[:, np.flatnonzero(system.is_bounded_wave)] = 0
        is_blurred = _are_blurred(system, nodes, growth > 0)
        slope = np.where(is_huge, third, np.where(growth > 0, later, 0))
        growth[is_blurred] = slope[is_blurred] = 0
    return [End(*end) for end in zip(is_infinite.tolist(), slope, growth, is_blurred, strict=True)]


def _are_blurred(system: System, nodes: Nodes, grows: Array) -> Array:
    """[end, row], at the deepest of each end's nodes. It leaves what cannot be inspected alone."""
    deepest = nodes.take(np.arange(len(_DEPTHS) - 1, len(nodes.offset), len(_DEPTHS)))
    is_blurred = np.zeros_like(grows)
    for number, row in enumerate(system.rows):
        if row.polynomial is None and system.is_inspected[number] and grows[:, number].any():
            is_blurred[:, number] = system.evaluate.is_blurred(row.expectation.expression, deepest)
    is_blurred &= grows
    return is_blurred


def can_be_normalised(system: System, ends: list[End], rows: list[int]) -> bool:
    """Whether any multipliers make the density integrable at the ends where nothing beats a log.

    There it is a power of the distance, whose exponent is linear in the multipliers.
    """
    slow = [end for end in ends if end.most_growth(rows) < _BEATS_A_LOG]
    matrix = np.array([end.slope[rows] for end in slow]).reshape(len(slow), len(rows))
    # Per unit of t, ln p must fall by more than 1 toward infinity, and rise by less into a cut.
    limits = np.array([(-1 if end.is_infinite else 1) - end.slope[-1] for end in slow])
    limits -= _EXPONENT_MARGIN
    if (limits > 0).all():
        return True
    if not matrix.any():
        return False
    from scipy.optimize import linprog

    sides = [system.rows[row].side for row in rows]
    bounds = [(0 if side > 0 else None, 0 if side < 0 else None) for side in sides]
    slopes = matrix.round(_EXPONENT_DECIMALS)
    return bool(linprog(np.zeros(len(rows)), slopes, limits, bounds=bounds).status == 0)


def escapes(ends: list[End], far_ends: list[End], rows: list[int]) -> dict[int, set[float]]:
    """The rows whose means can be moved for free, and in which directions."""
    directions: dict[int, set[float]] = {}
    for end, far in zip(ends, far_ends, strict=True):
        row = end.fastest(rows)
        if row is None:
            continue
        direction = float(np.sign(end.slope[row]))
        # Far out, a power of a logarithm is hard to tell from a logarithm, and is not judged.
        is_overtaken = far.most_growth(rows) > max(far.growth[row], _POWER_OF_A_LOG)
        has_settled = far.growth[row] == 0
        has_turned = far.slope[row] * direction < 0
        if not (is_overtaken or has_settled or has_turned):
            directions.setdefault(row, set()).add(direction)
    return directions
