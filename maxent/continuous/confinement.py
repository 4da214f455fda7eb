"""Takes out of the support whatever the rows rule out, and keeps track of what that proves."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from infotheory import InputError
from infotheory.internal import Array
from maxent.continuous import roots
from maxent.continuous.breaks import coarse_grid
from maxent.continuous.density import Support
from maxent.continuous.feasibility import DirectionSearch, Verdict, is_ruled_out
from maxent.continuous.interval_arithmetic import can_enclose
from maxent.continuous.nodes import Nodes
from maxent.continuous.panels import DEEPEST_LOG, ORDER, Panels
from maxent.continuous.system import System
from maxent.distributions.features import Features
from maxent.distributions.inequalities import ActiveSet
from maxent.distributions.solve import solve
from maxent.language.expressions import Constant, Expression

# A cut is rounded to a float, so this close to it a function may still be on its other side.
# It is a share of the cut's size, which counts only up to so many scales.
_BLURRED_CUT = 1e-12
_MOST_BLURRED_SCALES = 1e3
# A row's typical size is read within so many scales of the centre. Nodes crowd at the cuts, so
# those nearer to one than this share of the farthest are left out.
_TYPICAL_SCALES = 2
_CROWDED_SHARE = 0.01
# Cuts between integers lie at the halves, which floats hold up to this.
_LARGEST_HALF = 2**52
# The points that a failed proof needed become cuts, up to this many.
_MOST_NEW_CUTS = 8
# How many cells interval arithmetic may hold open while it checks a direction.
_MOST_CELLS = 20_000


class Infeasible(Exception):
    """These constraints, by position, do not hold together: for certain, or as far as was seen."""

    def __init__(self, constraints: list[int], is_proved: bool) -> None:
        super().__init__(constraints, is_proved)
        self.constraints, self.is_proved = constraints, is_proved


class Confinement:
    """What is left of the support. `sides`, `noise`, `scale` and `infinite` are by row.

    `infinite` has the signs of the multipliers that have ruled out part of the support.

    Once it `is_settled`, `has_interior` says that the rows can hold on what is left. With
    `has_holes`, what is ruled out is not whole arms, and may include the tails.
    """

    def __init__(self, system: System) -> None:
        self.system = system
        self.support = Support.of(system)
        self.sides = np.array([row.side for row in system.rows])
        self.noise = np.array([row.noise for row in system.rows])
        self.infinite = np.zeros(len(system.rows))
        self.is_settled = False
        self.has_interior = True
        self.has_holes = False
        # The rows that have ruled something out, and whether all of that is proved.
        self._is_used = np.zeros(len(system.rows), dtype=bool)
        self._is_proved = True
        self.scale = self._typical_sizes()
        self._check_probabilities()
        self._rule_out_by_events()
        self._check_conditions()

    def _typical_sizes(self) -> Array:
        """Each row's scale. It raises if a row is undefined where mass is expected."""
        system = self.system
        panels = self.support.first_panels()
        nodes = panels.take(panels.is_active).rule()[0]
        values = system.values(nodes)
        for row, of_row in zip(system.rows, values, strict=True):
            if np.isnan(of_row).any() or (system.whole and np.isinf(of_row).any()):
                at = np.argmax(~np.isfinite(of_row))
                raise InputError(
                    f"{row.expectation.expression!r} is {of_row[at]} at {system.variable!r} = "
                    f"{nodes.x[at]:.6g}. Leave that part out of the support."
                )
        is_near = np.abs(nodes.x - system.centre) <= _TYPICAL_SCALES * system.scale
        distances = np.abs(nodes.offset)
        is_typical = is_near & (distances > _CROWDED_SHARE * distances[is_near].max())
        scale = np.nan_to_num(np.abs(values[:, is_typical]).mean(axis=1), posinf=0) + system.offsets
        return np.where(scale == 0, 1, scale)

    def _infeasible(self) -> Infeasible:
        system = self.system
        stated = [k for row in np.flatnonzero(self._is_used) for k in system.rows[row].mix]
        return Infeasible(np.unique(system.stated.owners[stated]).tolist(), self._is_proved)

    def _check_probabilities(self) -> None:
        """They lie from 0 to 1, whatever the event."""
        for number, row in enumerate(self.system.rows):
            is_outside = (row.target > 1 and row.side >= 0) or (row.target < 0 and row.side <= 0)
            if row.expectation.of_event and not row.noise and is_outside:
                self._is_used[number] = True
                raise self._infeasible()

    def _rule_out_by_events(self) -> None:
        """Events are constant on each arm, so among themselves they are a finite problem."""
        system = self.system
        is_plain = system.is_inspected & system.is_steady & (self.noise == 0)
        rows = [k for k, row in enumerate(system.rows) if row.is_of_events and is_plain[k]]
        if not rows:
            return
        panels = self.support.panels()
        lengths = panels.arm_lengths(system.scale)
        offsets = panels.direction * (0.5 if system.whole else lengths / 2)
        columns = list(system.values(Nodes(panels.anchors, panels.anchor, offsets), rows))
        features = Features(columns, np.zeros(len(rows)), system.offsets[rows], len(lengths))
        problem = ActiveSet(
            features, self.sides[rows], self.noise[rows], lambda held, _: solve(held)
        )
        solution = problem.solve()
        if solution is None:
            self._is_used[rows] = True
            raise self._infeasible()
        if solution.states is not None:  # Only some of the arms can have mass.
            self._is_used[rows] = True
        multipliers = solution.multipliers
        self.infinite[rows] = np.where(np.isinf(multipliers), np.sign(multipliers), 0)
        self._drop_arms(panels, np.isinf(solution.everywhere(len(lengths))))
        self.is_settled = solution.states is None and len(rows) == np.count_nonzero(self.noise == 0)

    def _drop_arms(self, panels: Panels, is_dead: Array) -> None:
        cuts = np.concatenate([[-np.inf], panels.anchors, [np.inf]])
        for anchor, direction in zip(
            panels.anchor[is_dead], panels.direction[is_dead], strict=True
        ):
            start, end = cuts[anchor + 1], cuts[anchor + 1 + direction]
            self.support.dead_stretches.append((min(start, end), max(start, end)))

    def _check_conditions(self) -> None:
        """Something must be left of the support, and of each condition."""
        system = self.system
        conditional = [k for k, row in enumerate(system.rows) if row.expectation.given is not None]
        if not conditional and not self._is_used.any():
            return
        panels = self.support.panels()
        if len(panels) == 0:
            raise self._infeasible()
        nodes = panels.rule()[0]
        is_alive = self.support.is_alive(nodes, system.values(nodes)) & self._is_clear_of_cuts(
            nodes
        )
        if not is_alive.any():
            raise self._infeasible()
        for row in conditional:
            _, given = system.terms(system.rows[row].expectation, nodes)
            if not is_alive[given].any():
                self._is_used[row] = True
                self._is_proved &= bool(system.is_inspected[row])
                raise self._infeasible()

    def _is_clear_of_cuts(self, nodes: Nodes) -> Array:
        if self.system.whole:
            blur = np.zeros(len(nodes.anchors))
        else:
            largest = _MOST_BLURRED_SCALES * self.system.scale
            blur = _BLURRED_CUT * np.minimum(np.abs(nodes.anchors), largest)
        is_clear: Array = np.abs(nodes.offset) > blur[nodes.anchor]
        return is_clear

    def settle(self) -> bool:
        """Rule out all that the hard rows do, or raise `Infeasible`. True if anything was."""
        system = self.system
        rows = np.flatnonzero(self.noise == 0)
        has_shrunk = False
        while not self.is_settled and len(rows):
            panels = replace(self.support, depth=DEEPEST_LOG).panels()
            nodes, log_weights = panels.rule()
            values = system.values(nodes)
            is_alive = self.support.is_alive(nodes, values) & (log_weights.ravel() > -np.inf)
            verdict = DirectionSearch(system, rows, panels, values, is_alive, self.scale).find()
            is_out = np.zeros(len(is_alive), dtype=bool)
            if verdict.direction is not None:
                is_known = np.isfinite(values[verdict.direction != 0]).all(axis=0)
                is_out = is_ruled_out(verdict.direction, values, self.scale) & is_alive & is_known
            if not is_out.any():
                if verdict.direction is None:
                    self.support.points += verdict.points[:_MOST_NEW_CUTS]
                self.has_interior = verdict.is_decided
                break
            self._rule_out(verdict, panels, is_out, self._is_clear_of_cuts(nodes))
            has_shrunk = True
            self._check_conditions()
        self.is_settled = True
        return has_shrunk

    def _rule_out(self, verdict: Verdict, panels: Panels, is_out: Array, is_clear: Array) -> None:
        system = self.system
        direction = verdict.direction
        assert direction is not None
        is_used = direction != 0
        is_inspected = bool(system.is_inspected[is_used].all())
        self._is_used |= is_used
        self._is_proved &= is_inspected or self._holds_by_intervals(direction)
        self.infinite = np.where(self.infinite != 0, self.infinite, np.sign(direction))
        if system.whole:  # An integer at which d·g touches 0 may be far from those listed.
            touched = [x for x in verdict.points if abs(x) < _LARGEST_HALF]
            self.support.points += touched[:_MOST_NEW_CUTS]
        if is_inspected and not system.whole and (is_out & is_clear).any():
            # Between cuts d·g is analytic, so it is 0 on all of an arm or almost none.
            is_dead = np.zeros(len(panels.anchor), dtype=bool)
            is_dead[np.repeat(panels.arm, ORDER)[is_out & is_clear]] = True
            self._drop_arms(panels, is_dead)
        else:
            self.support.directions.append((direction, self.scale))
            self.has_holes |= bool((is_out & is_clear).any())

    def _holds_by_intervals(self, direction: Array) -> bool:
        """Whether d·g is below 0 on the whole line, for rows that nodes alone cannot vouch for."""
        system = self.system
        total: Expression = Constant(0)
        for row, weight in zip(system.rows, system.stated_multipliers(direction), strict=True):
            if weight:
                term = weight * (row.expectation.expression - row.target)
                total += term if row.expectation.given is None else term * row.expectation.given
        if not can_enclose(total):
            return False
        grid = coarse_grid(system.low, system.high)
        crossings = roots.crossings(total, np.sign, grid, _MOST_CELLS)
        if crossings is None or len(crossings):
            return False
        return not (roots.values_at(total, grid) > 0).any()
