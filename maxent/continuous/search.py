"""Finds the density: solve on the active panels, check on all of them, widen, refine, repeat."""

from __future__ import annotations

import math

import numpy as np

from infotheory.columns.column import Array
from infotheory.errors import InputError
from maxent.continuous.density import Density, Support, longer_list
from maxent.continuous.feasibility import find_direction, is_ruled_out
from maxent.continuous.functions import Nodes
from maxent.continuous.integration import NEGLIGIBLE, Survey, refine
from maxent.continuous.panels import ORDER, Panels
from maxent.continuous.system import System
from maxent.distributions.features import Features
from maxent.distributions.inequalities import ActiveSet
from maxent.distributions.solve import TOLERANCE, Solution, solve, solve_inside
from maxent.errors import ConvergenceError

_FIRST_REACH = 7.0
_MOST_ROUNDS = 40
_MOST_FAILURES = 6
_MOST_CHECKS = 12


class Infeasible(Exception):
    """The rows are proved not to hold together."""


class Search:
    """`infinite` has the signs of the multipliers that have ruled out part of the support."""

    def __init__(self, system: System) -> None:
        self.system, self.support = system, Support.of(system)
        self.sides = np.array([row.side for row in system.rows])
        self.noise = np.array([row.noise for row in system.rows])
        self.infinite = np.zeros(len(system.rows))
        self.is_settled = False
        self.progress = "No fit was found on any quadrature rule"
        panels = self._first_panels()
        nodes = panels.take(panels.is_active).rule()[0]
        values = system.values(nodes)
        for row, own in zip(system.rows, values, strict=True):
            if np.isnan(own).any() or (system.whole and np.isinf(own).any()):
                at = np.argmax(~np.isfinite(own))
                raise InputError(
                    f"{row.expectation.expression!r} is {own[at]} at {system.variable!r} = "
                    f"{nodes.x[at]:.6g}. Leave that part out of the support."
                )
        near = np.abs(nodes.x - system.centre) <= 2 * system.scale
        is_typical = near & (np.abs(nodes.offset) > 0.01 * np.abs(nodes.offset[near]).max())
        sizes = np.abs(values[:, is_typical])
        self.scale = np.nan_to_num(sizes.mean(axis=1), posinf=0) + system.offsets
        self.scale[self.scale == 0] = 1
        self._rule_out_by_events()

    def _first_panels(self, reach: float = _FIRST_REACH) -> Panels:
        """Active where the marks are, and nearly down to every cut there."""
        system, panels = self.system, self.support.panels()
        if len(panels) == 0:
            raise Infeasible
        (starts, ends), (_, far) = panels.spans(), panels.distances()
        is_near = np.zeros(len(panels), dtype=bool)
        for mark in [*self.support.points, *system.marks]:
            radius = reach * (abs(mark - system.centre) / _FIRST_REACH or system.scale)
            is_near |= (starts < mark + radius) & (ends > mark - radius)
        depths = self._arm_lengths(panels)[panels.arm] * reach**-6
        panels.is_active = is_near & (panels.is_listed | (far > depths))
        return panels

    def _arm_lengths(self, panels: Panels) -> Array:
        """Up to the scale."""
        lengths = np.zeros(len(panels.anchor))
        np.maximum.at(lengths, panels.arm, np.minimum(panels.distances()[1], self.system.scale))
        return lengths

    def _rule_out_by_events(self) -> None:
        """Events are constant on each arm, so among themselves they are a finite problem."""
        system = self.system
        rows = [k for k, row in enumerate(system.rows) if row.is_of_events and not row.noise]
        if rows and not system.is_rough:
            panels = self.support.panels()
            lengths = self._arm_lengths(panels)
            offsets = panels.direction * (0.5 if system.whole else lengths / 2)
            nodes = Nodes(panels.anchors, panels.anchor, offsets)
            columns = list(system.values(nodes)[rows])
            features = Features(columns, np.zeros(len(rows)), system.offsets[rows], len(lengths))
            problem = ActiveSet(features, self.sides[rows], self.noise[rows], lambda f, _: solve(f))
            if (found := problem.solve()) is None:
                raise Infeasible
            self.infinite[rows] = np.sign(found.multipliers) * np.isinf(found.multipliers)
            self._drop_arms(panels, np.isinf(found.everywhere(len(lengths))))
        self._check_conditions()

    def _drop_arms(self, panels: Panels, is_dead: Array) -> None:
        cuts = np.concatenate([[-np.inf], panels.anchors, [np.inf]])
        for anchor, direction in zip(
            panels.anchor[is_dead], panels.direction[is_dead], strict=True
        ):
            start, end = cuts[anchor + 1], cuts[anchor + 1 + direction]
            self.support.dead_stretches.append((min(start, end), max(start, end)))

    def _check_conditions(self) -> None:
        nodes = self._first_panels().rule()[0]
        is_alive = self.support.is_alive(nodes, self.system.values(nodes))
        conditions = (
            self.system.terms(row.expectation, nodes)[1]
            for row in self.system.rows
            if row.expectation.given is not None
        )
        if not is_alive.any() or any(not (given & is_alive).any() for given in conditions):
            raise Infeasible

    def settle(self) -> None:
        """Rule out all that the hard rows do, or raise `Infeasible`."""
        system, rows = self.system, np.flatnonzero(self.noise == 0)
        while not self.is_settled and len(rows):
            panels = self.support.panels()
            nodes, log_weights = panels.rule()
            values = system.values(nodes)
            is_alive = self.support.is_alive(nodes, values) & (log_weights.ravel() > -np.inf)
            verdict = find_direction(system, rows, panels, is_alive, self.scale)
            is_out = np.zeros(len(is_alive), dtype=bool)
            if verdict.direction is not None:
                is_out = is_ruled_out(verdict.direction, values, self.scale) & is_alive
            if verdict.direction is None or not is_out.any():
                self.support.points += verdict.points[:8]
                break
            self.infinite = np.where(self.infinite != 0, self.infinite, np.sign(verdict.direction))
            if system.whole:
                self.support.directions.append((verdict.direction, self.scale))
            else:  # Between cuts d·g is analytic, so it is 0 on all of an arm or almost none.
                is_dead = np.zeros(len(panels.anchor), dtype=bool)
                is_dead[np.repeat(panels.arm, ORDER)[is_out]] = True
                self._drop_arms(panels, is_dead)
            self._check_conditions()
        self.is_settled = True

    def find(self, rows: list[int]) -> Density | None:
        """The density that meets these rows, if one can be found."""
        panels, failures, checks = self._first_panels(), 0, 0
        density = None
        for _ in range(_MOST_ROUNDS):
            solution = self._solve_on(panels, rows, density)
            if solution is None:
                if not self.is_settled:
                    self.settle()
                elif (failures := failures + 1) > (_MOST_FAILURES if density is None else 2):
                    return None
                panels, density = self._first_panels(_FIRST_REACH * 3**failures), None
                panels = panels.split(panels.is_active & (failures > 0), 1 + failures)
                continue
            density = Density(self.support, np.zeros(len(self.system.rows)))
            density.multipliers[rows] = solution.multipliers
            panels, found = refine(panels, density.logs, rounds=6)
            is_missing = ~panels.is_active & (found.weight > NEGLIGIBLE)
            if self._outruns_the_list(panels, found):
                self.support.listed = longer_list(self.support.listed)
                panels = self._first_panels(self.support.listed / self.system.scale / 8)
            elif is_missing.any():
                self.progress = "The mass kept spreading as the range was widened"
                if not self._widen(panels, is_missing, found):
                    return None
            elif found.runs_off.any():
                self.progress = "Some of the mass lies beyond the range of floats"
                return None
            elif not self._holds(rows, density, found):
                if (checks := checks + 1) > _MOST_CHECKS:
                    return None
            else:
                density.log_total = found.log_total
                if self.is_settled or not self._may_be_on_a_boundary(density):
                    return density
                self.settle()
                panels, density = self._first_panels(), None
        return None

    def _outruns_the_list(self, panels: Panels, found: Survey) -> bool:
        """Whether integers that must be summed one by one have mass beyond those that are."""
        beyond = found.weight[panels.is_active & ~panels.is_listed]
        return bool(self.support.listed and self.system.is_rough and (beyond > NEGLIGIBLE).any())

    def _may_be_on_a_boundary(self, density: Density) -> bool:
        """Newton's method gets near enough to one to stop, but leaves tiny masses for zeros."""
        can_be = self.system.whole or any(row.polynomial is None for row in self.system.rows)
        return can_be and bool((np.abs(density.multipliers) * self.scale > 15).any())

    def _solve_on(self, panels: Panels, rows: list[int], last: Density | None) -> Solution | None:
        system, (nodes, log_weights) = self.system, panels.take(panels.is_active).rule()
        values, logs = system.values(nodes), log_weights.ravel() + system.log_prior(nodes)
        kept = np.flatnonzero(self.support.is_alive(nodes, values) & (logs > -np.inf))
        values = values[rows][:, kept]
        if len(kept) == 0 or not np.abs(values).max(initial=0) < 1e140:
            return None
        features = Features(
            list(values),
            np.zeros(len(rows)),
            system.offsets[rows],
            len(kept),
            logs[kept] - logs[kept].max(),
        )
        start = None if last is None else last.multipliers[rows]

        def solver(own: Features, held: Array) -> Solution | None:
            return solve_inside(own, None if start is None else start[held])

        try:
            guess = None if start is None else start != 0
            return ActiveSet(features, self.sides[rows], self.noise[rows], solver).solve(guess)
        except (ConvergenceError, np.linalg.LinAlgError):
            return None

    def _widen(self, panels: Panels, is_missing: Array, found: Survey) -> bool:
        """Activate what is missing where the density falls off, and else a few panels toward it."""
        active, every = np.flatnonzero(panels.is_active), np.arange(len(panels))[:, None]
        beside = active[np.clip(np.searchsorted(active, every) - [1, 0], 0, len(active) - 1)]
        is_close = np.abs(every - beside).min(axis=1) <= max(
            2, len(active) // 2 * bool(panels.listed)
        )
        runs = np.cumsum(panels.is_active)
        for run in np.unique(runs[is_missing]):
            own = ~panels.is_active & (runs == run)
            if found.weight[own].max() < 0.1 and not found.runs_off[own].any():
                panels.is_active |= own & is_missing
            else:
                panels.is_active |= own & is_close
        starts, ends = panels.take(panels.is_active).spans()
        is_bounded = math.isfinite(self.system.high - self.system.low)
        return is_bounded or ends.max() - starts.min() < 1e300

    def _holds(self, rows: list[int], density: Density, found: Survey) -> bool:
        """Whether the finer rule agrees that the rows hold."""
        means = found.means[rows] + self.noise[rows] ** 2 * density.multipliers[rows]
        is_slack = (density.multipliers[rows] == 0) & (self.sides[rows] * means > 0)
        misses = np.where(is_slack, 0, np.abs(means) / (found.sizes[rows] + 1e-300))
        self.progress = f"The constraints held to {misses.max(initial=0):.2g} of their spread"
        is_smooth = not found.is_rough[found.weight > NEGLIGIBLE].any()
        return is_smooth and bool((misses <= TOLERANCE / 10).all())
