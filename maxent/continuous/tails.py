"""How the rows grow toward the ends of the support, which decides whether a maximum exists.

A vanishing mass far enough out moves the mean of the fastest-growing row, and nothing else, at no
cost in entropy. So that row bounds the others' solution from one side at most.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from infotheory.columns.column import Array
from maxent.continuous.functions import Nodes
from maxent.continuous.panels import LARGEST_LOG, Panels
from maxent.continuous.system import System

_DEPTHS = np.array([14.0, 22, 30])


@dataclass
class End:
    """One way to infinity or into a cut. The arrays are by row, and then for the log prior.

    `slope` is the rise for each unit of t, and `growth` the factor by which that grows: 1 for a
    logarithm, more for anything faster, and 0 for a function that settles.
    """

    is_infinite: bool
    slope: Array
    growth: Array

    def fastest(self, rows: list[int]) -> int | None:
        """The one row that outgrows the others, a logarithm and the prior."""
        ranked = sorted(rows, key=lambda row: -self.growth[row])
        rivals = max(1.1, self.growth[-1], *self.growth[ranked[1:2]])
        return ranked[0] if ranked and self.growth[ranked[0]] > 1.01 * rivals else None


def find_ends(system: System, panels: Panels) -> list[End]:
    ends = []
    reach = max([system.scale, *(abs(mark - system.centre) for mark in system.marks)])
    for is_infinite in (True, False):
        at_end = panels.high >= LARGEST_LOG if is_infinite else panels.low <= -LARGEST_LOG
        for arm in np.unique(panels.arm[at_end & ~panels.is_listed]):
            near = min(system.scale, panels.distances()[1][panels.arm == arm].max())
            distances = reach * np.exp(_DEPTHS) if is_infinite else near * np.exp(-_DEPTHS)
            nodes = Nodes(
                panels.anchors, np.full(3, panels.anchor[arm]), distances * panels.direction[arm]
            )
            values = np.vstack([system.values(nodes), system.log_prior(nodes)])
            with np.errstate(all="ignore"):
                earlier, later = np.diff(values).T / 8
                growth = np.nan_to_num(np.abs(later / earlier), nan=0.0, posinf=0.0)
            is_huge = ~np.isfinite(values[:, 2])
            is_moving = (growth > 0.9) & (np.abs(later) > 1e-9 * np.abs(values[:, 2]))
            growth = np.where(is_huge, np.inf, growth * is_moving)
            slope = np.where(is_huge, values[:, 2], later * (growth > 0))
            ends.append(End(is_infinite, slope, growth))
    return ends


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


def escapes(ends: list[End], rows: list[int]) -> dict[int, set[float]]:
    """The rows whose means can be moved for free, and in which directions."""
    found: dict[int, set[float]] = {}
    for end in ends:
        if (row := end.fastest(rows)) is not None:
            found.setdefault(row, set()).add(float(np.sign(end.slope[row])))
    return found
