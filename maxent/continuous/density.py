"""p ∝ prior·exp(λ·g) on the line, and the support that it is integrated over."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from infotheory.internal import Array
from maxent.continuous.breaks import Breaks
from maxent.continuous.feasibility import is_ruled_out
from maxent.continuous.integration import Integrand, Survey, refine, survey
from maxent.continuous.listing import longer_list
from maxent.continuous.nodes import LARGEST_LOG, TINY, Nodes
from maxent.continuous.panels import LISTED, Panels, cover, cuts_for
from maxent.continuous.system import System
from maxent.distributions.features import EPSILON

# The first rule reaches this many scales from the centre. Into a cut, it reaches to this power of
# that number, as a share of the arm.
FIRST_REACH = 7.0
_DEPTH_POWER = -6
# Rounding that blurs ln p by more than this leaves no density worth returning.
_MOST_NOISE = 1e-6
# A function that cannot be inspected is first tried at up to this many integers from each cut.
_MOST_FIRST_LISTED = 1 << 16


@dataclass
class Support:
    """The line, cut at `points`, less what is ruled out.

    That is the `dead_stretches`, each between two cuts, and wherever d·g < 0 for one of the
    `directions`, each with the rows' scales. `listed` and `depth` are as in `Panels`. Pickles from
    0.2.0 lack the last two fields, and so rely on their defaults.
    """

    system: System
    points: list[float]
    listed: int
    dead_stretches: list[tuple[float, float]] = field(default_factory=list)
    directions: list[tuple[Array, Array]] = field(default_factory=list)
    edges: Sequence[float] = ()
    depth: float = LARGEST_LOG

    @classmethod
    def of(cls, system: System) -> Support:
        points = [system.centre, *system.breaks]
        listed = LISTED if system.whole else 0
        if system.whole and not system.is_inspected.all():
            reach = min(FIRST_REACH * system.scale, _MOST_FIRST_LISTED)
            listed *= math.ceil(reach / LISTED)
        return cls(system, points, listed, edges=system.edges)

    def with_breaks(self, breaks: Breaks) -> Support:
        points = [*self.points, *breaks.cuts]
        return replace(self, points=points, edges=[*self.edges, *breaks.edges])

    def panels(self) -> Panels:
        """Over the arms that are alive. None is active."""
        system = self.system
        cuts = cuts_for(system.low, system.high, self.points, system.whole)
        panels = cover(cuts, system.scale, self.listed, self.depth)
        if len(self.edges):
            panels = panels.split_at(np.array(self.edges))
        starts = Nodes(
            panels.anchors, panels.anchor[panels.arm], panels.direction[panels.arm] * TINY
        )
        return panels.take(~self._is_dead(starts))

    def first_panels(self, reach: float = FIRST_REACH) -> Panels:
        """Active where the marks are, and nearly down to every cut there."""
        system = self.system
        panels = self.panels()
        starts, ends = panels.spans()
        _, far = panels.distances()
        is_near = np.zeros(len(panels), dtype=bool)
        for mark in [*self.points, *system.marks]:
            radius = reach * (abs(mark - system.centre) / FIRST_REACH or system.scale)
            is_near |= (starts < mark + radius) & (ends > mark - radius)
        depths = panels.arm_lengths(system.scale)[panels.arm] * reach**_DEPTH_POWER
        panels.is_active = is_near & (panels.is_listed | (far > depths))
        return panels

    def is_alive(self, nodes: Nodes, values: Array) -> Array:
        """Which nodes are not ruled out, given the rows' values at them."""
        is_alive = ~self._is_dead(nodes)
        for direction, scale in self.directions:
            is_alive &= ~is_ruled_out(direction, values, scale)
        return is_alive

    def _is_dead(self, nodes: Nodes) -> Array:
        is_dead = np.zeros(len(nodes.offset), dtype=bool)
        for low, high in self.dead_stretches:
            is_dead |= nodes.are_between(low, high)
        return is_dead

    def coarse_survey(self, integrand: Integrand) -> tuple[Panels, Survey]:
        """Over all of it, with no refinement."""
        panels = self.panels()
        panels.is_active[:] = True
        return panels, survey(panels, integrand)

    def integrate(
        self, integrand: Integrand, noise: float, is_summed: bool = False
    ) -> tuple[Panels, Survey]:
        """Over all of it. With `is_summed`, or rough rows, every integer that matters is listed."""
        if not (is_summed or self.system.is_summed):
            panels = self.panels()
            panels.is_active[:] = True
            return refine(panels, integrand, noise, edges=len(self.edges))
        panels, surveyed = self.coarse_survey(integrand)
        while listed := longer_list(panels, surveyed, integrand):
            panels, surveyed = replace(self, listed=listed).coarse_survey(integrand)
        return panels, surveyed


@dataclass
class Density:
    """ln p = ln prior + `multipliers`·g - `log_total`, wherever the support is alive."""

    support: Support
    multipliers: Array
    log_total: float = 0.0

    @property
    def noise(self) -> float:
        """How far rounding blurs ln p, where large terms of λ·g cancel."""
        rows = zip(self.multipliers.tolist(), self.support.system.rows, strict=True)
        sizes = (
            abs(multiplier * row.target)
            for multiplier, row in rows
            if row.polynomial is None and row.flat is None
        )
        return min(4 * EPSILON * math.fsum(sizes), _MOST_NOISE)

    def logs(self, nodes: Nodes, at_singularities: bool = False) -> tuple[Array, Array]:
        """ln p and g at some nodes."""
        system = self.support.system
        used = np.flatnonzero(self.multipliers)
        values = system.values(nodes)
        with np.errstate(all="ignore"):
            logs = self.multipliers[used] @ values[used] + system.log_prior(nodes) - self.log_total
        if not at_singularities:  # An infinite g is an overflow, and proves nothing.
            logs[np.isinf(values[used]).any(axis=0)] = np.nan
        return np.where(self.support.is_alive(nodes, values), logs, -np.inf), values

    def masses(self, is_summed: bool = False) -> tuple[Panels, Survey]:
        """Panels that resolve it, and their shares of the mass."""

        def integrand(nodes: Nodes) -> tuple[Array, Array]:
            logs, values = self.logs(nodes)
            return logs, values[:0]

        return self.support.integrate(integrand, self.noise, is_summed)

    def entropy(self) -> float:
        def integrand(nodes: Nodes) -> tuple[Array, Array]:
            logs = self.logs(nodes)[0]
            return logs, logs[None]

        _, surveyed = self.support.integrate(integrand, self.noise)
        return 0.0 - float(surveyed.means[0])  # Negation would turn 0 into -0.
