"""p ∝ prior·exp(λ·g) on the line, and the support that it is integrated over."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from infotheory.internal import Array
from maxent.continuous.breaks import Breaks
from maxent.continuous.feasibility import is_ruled_out
from maxent.continuous.functions import LARGEST_LOG, Nodes
from maxent.continuous.integration import Integrand, Survey, refine, survey
from maxent.continuous.listing import longer_list
from maxent.continuous.panels import LISTED, Panels, cover, cuts_for
from maxent.continuous.system import System
from maxent.distributions.features import EPSILON

# The first rule reaches this many scales from the centre, and its inverse to the 6th into a cut.
FIRST_REACH = 7.0
# Rounding that blurs ln p by more than this leaves no density worth returning.
_MOST_NOISE = 1e-6
# A function that cannot be inspected is first tried at up to this many integers from each cut.
_MOST_FIRST_LISTED = 1 << 16


@dataclass
class Support:
    """The cuts of the line, less the stretches between them and the points that are ruled out."""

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
        listed = LISTED * system.whole
        if system.whole and not system.is_inspected.all():
            reach = min(FIRST_REACH * system.scale, _MOST_FIRST_LISTED)
            listed *= math.ceil(reach / LISTED)
        return cls(system, points, listed, edges=system.edges)

    def with_breaks(self, breaks: Breaks) -> Support:
        points, edges = [*self.points, *breaks.cuts], [*self.edges, *breaks.edges]
        return replace(self, points=points, edges=edges)

    def panels(self) -> Panels:
        system = self.system
        cuts = cuts_for(system.low, system.high, self.points, system.whole)
        panels = cover(cuts, system.scale, self.listed, self.depth)
        if len(self.edges):
            panels = panels.split_at(np.array(self.edges))
        starts = panels.anchors[panels.anchor[panels.arm]]
        return panels.take(~self._is_dead(starts, panels.direction[panels.arm] * 1e-300))

    def first_panels(self, reach: float = FIRST_REACH) -> Panels:
        """Active where the marks are, and nearly down to every cut there."""
        system, panels = self.system, self.panels()
        (starts, ends), (_, far) = panels.spans(), panels.distances()
        is_near = np.zeros(len(panels), dtype=bool)
        for mark in [*self.points, *system.marks]:
            radius = reach * (abs(mark - system.centre) / FIRST_REACH or system.scale)
            is_near |= (starts < mark + radius) & (ends > mark - radius)
        depths = panels.arm_lengths(system.scale)[panels.arm] * reach**-6
        panels.is_active = is_near & (panels.is_listed | (far > depths))
        return panels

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

    def rough_survey(self, integrand: Integrand) -> tuple[Panels, Survey]:
        """Over all of it, with no refinement."""
        panels = self.panels()
        panels.is_active[:] = True
        return panels, survey(panels, integrand)

    def integrate(
        self, integrand: Integrand, noise: float, is_rough: bool = False
    ) -> tuple[Panels, Survey]:
        """Over all of it. If it `is_rough`, every integer that matters is summed."""
        if not self.system.whole or not (is_rough or self.system.is_rough):
            panels = self.panels()
            panels.is_active[:] = True
            return refine(panels, integrand, noise, edges=len(self.edges))
        panels, found = self.rough_survey(integrand)
        while listed := longer_list(panels, found, integrand):
            panels, found = replace(self, listed=listed).rough_survey(integrand)
        return panels, found


@dataclass
class Density:
    support: Support
    multipliers: Array
    log_total: float = 0.0

    @property
    def noise(self) -> float:
        """How far rounding blurs ln p, where large terms of λ·g cancel."""
        rows = zip(self.multipliers.tolist(), self.support.system.rows, strict=True)
        sizes = (abs(m * row.target) for m, row in rows if row.polynomial is None and not row.flat)
        return min(4 * EPSILON * math.fsum(sizes), _MOST_NOISE)

    def logs(self, nodes: Nodes, at_singularities: bool = False) -> tuple[Array, Array]:
        """ln p and g at some nodes."""
        system, used = self.support.system, np.flatnonzero(self.multipliers)
        values = system.values(nodes)
        with np.errstate(all="ignore"):
            logs = self.multipliers[used] @ values[used] + system.log_prior(nodes) - self.log_total
        if not at_singularities:  # An infinite g is an overflow, and proves nothing.
            logs[np.isinf(values[used]).any(axis=0)] = np.nan
        return np.where(self.support.is_alive(nodes, values), logs, -np.inf), values

    def masses(self, is_rough: bool = False) -> tuple[Panels, Survey]:
        """Panels that resolve it, and their shares of the mass."""

        def integrand(nodes: Nodes) -> tuple[Array, Array]:
            logs, values = self.logs(nodes)
            return logs, values[:0]

        return self.support.integrate(integrand, self.noise, is_rough)

    def entropy(self) -> float:
        def integrand(nodes: Nodes) -> tuple[Array, Array]:
            logs = self.logs(nodes)[0]
            return logs, logs[None]

        return 0.0 - float(self.support.integrate(integrand, self.noise)[1].means[0])
