"""p ∝ prior·exp(λ·g) on the line, and integrals under it."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from infotheory.columns.column import Array
from maxent.continuous.feasibility import is_ruled_out
from maxent.continuous.functions import Nodes
from maxent.continuous.integration import NEGLIGIBLE, Survey, refine
from maxent.continuous.panels import LISTED, Panels, cover, cuts_for
from maxent.continuous.system import System
from maxent.errors import ConvergenceError

MOST_LISTED = 1 << 21


@dataclass
class Support:
    """The cuts of the line, less the stretches between them and the integers that are ruled out."""

    system: System
    points: list[float]
    listed: int
    dead_stretches: list[tuple[float, float]] = field(default_factory=list)
    directions: list[tuple[Array, Array]] = field(default_factory=list)

    @classmethod
    def of(cls, system: System) -> Support:
        return cls(system, [system.centre, *system.breaks], LISTED * system.whole)

    def panels(self, extra: Sequence[float] = (), listed: int = 0) -> Panels:
        system = self.system
        cuts = cuts_for(system.low, system.high, [*self.points, *extra], system.whole)
        panels = cover(cuts, system.scale, max(self.listed, listed))
        starts = panels.anchors[panels.anchor[panels.arm]]
        return panels.take(~self._is_dead(starts, panels.direction[panels.arm] * 1e-300))

    def is_alive(self, nodes: Nodes, values: Array) -> Array:
        is_alive = ~self._is_dead(nodes.anchors[nodes.anchor], nodes.offset)
        for direction, scale in self.directions:
            is_alive &= ~is_ruled_out(direction, values, scale)
        return is_alive

    def _is_dead(self, anchors: Array, offsets: Array) -> Array:
        is_dead = np.zeros(len(anchors), dtype=bool)
        for low, high in self.dead_stretches:
            is_dead |= (anchors - low + offsets > 0) & (anchors - high + offsets < 0)
        return is_dead


@dataclass
class Density:
    support: Support
    multipliers: Array
    log_total: float = 0.0

    def logs(self, nodes: Nodes, at_singularities: bool = False) -> tuple[Array, Array]:
        """ln p and g at some nodes."""
        system, used = self.support.system, np.flatnonzero(self.multipliers)
        values = system.values(nodes)
        with np.errstate(all="ignore"):
            logs = self.multipliers[used] @ values[used] + system.log_prior(nodes) - self.log_total
        if not at_singularities:  # An infinite g is an overflow, and proves nothing.
            logs[np.isinf(values[used]).any(axis=0)] = np.nan
        return np.where(self.support.is_alive(nodes, values), logs, -np.inf), values

    def mean_of_row(self, row: int) -> Survey:
        return self.integrate(lambda nodes, logs, values: values[[row]])[1]

    def integrate(
        self,
        functions: Callable[[Nodes, Array, Array], Array],
        points: Sequence[float] = (),
        is_rough: bool = False,
        where: Callable[[Nodes], Array] | None = None,
    ) -> tuple[Panels, Survey]:
        """The means of `functions(nodes, ln p, g)` given `where`, or ±inf if they diverge."""

        def integrand(nodes: Nodes) -> tuple[Array, Array]:
            logs, values = self.logs(nodes)
            inside = logs if where is None else np.where(where(nodes), logs, -np.inf)
            return inside, functions(nodes, logs, values)

        listed, is_rough = self.support.listed, is_rough or self.support.system.is_rough
        while True:
            panels = self.support.panels(points, listed)
            panels.is_active[:] = True
            panels, found = refine(panels, integrand)
            if not (listed and is_rough and (found.weight[~panels.is_listed] > NEGLIGIBLE).any()):
                break
            listed = longer_list(listed)
        if found.runs_off.any():
            has_sign = np.abs(found.means) > 1e-6 * found.sizes
            found.means = np.where(has_sign, found.means, np.nan) * math.inf
        return panels, found


def longer_list(listed: int) -> int:
    if listed >= MOST_LISTED:
        raise ConvergenceError(
            f"The mass spreads over more than {MOST_LISTED:,} integers, and these functions "
            "have to be summed one integer at a time. Use Real, or a bounded support."
        )
    return min(8 * listed, MOST_LISTED)
