"""Finds the density: solve on the active panels, check on all of them, widen, refine, repeat."""

from __future__ import annotations

import numpy as np

from infotheory.internal import Array
from maxent.continuous.confinement import Confinement
from maxent.continuous.density import FIRST_REACH, Density
from maxent.continuous.integration import NEGLIGIBLE, Integrand, Survey, refine, survey
from maxent.continuous.listing import longer_list
from maxent.continuous.nodes import TINY, Nodes
from maxent.continuous.panels import DEEPEST_LOG, Panels
from maxent.continuous.system import System
from maxent.distributions.features import ROUNDING, Features
from maxent.distributions.inequalities import ActiveSet
from maxent.distributions.solve import TOLERANCE, Solution, solve_inside
from maxent.errors import ConvergenceError

# Quadrature may use up a tenth of what a fit is allowed to miss by.
RULE_TOLERANCE = TOLERANCE / 10
# A search gives up after so many solves, so many that fail, or so many that the finer rule rejects.
# Fewer may fail if the last one did not.
_MOST_ROUNDS = 40
_MOST_FAILURES = 6
_MOST_FAILURES_AFTER_A_FIT = 2
_MOST_CHECKS = 12
# After each failed solve, the first rule reaches this many times as far.
_WIDENING = 3
# Above this, sums of squares of a row's values could overflow.
_LARGEST_VALUE = 1e140
# If an inactive panel holds this much beside the active ones, the density is no guide out there.
_RUNAWAY_WEIGHT = 0.1
# The active range then grows by this many panels at a time.
_PANELS_PER_STEP = 2
# Between two solves the density is only provisional, so a few splits are enough.
_SPLITS_PER_SOLVE = 6
# A multiplier that moves ln p by this much across a row's scale may be on its way to infinity.
_SUSPICIOUS_TILT = 15
# Newton's method gets about this near, in standard deviations. For a row that rests on a tiny mass,
# that is a larger share of its mean size than other rows are allowed to miss by.
_ATTAINABLE = 1e-12


class Search(Confinement):
    """`progress` says how far the last attempt got."""

    def __init__(self, system: System) -> None:
        super().__init__(system)
        self.progress = "No fit was found on any quadrature rule"

    def find(self, rows: list[int], has_logarithms: bool) -> Density | None:
        """The density that meets these rows, if one can be found.

        A row that grows like a logarithm can put mass beyond the range of floats.
        """
        density = self._find_from(self.support.first_panels(), rows)
        if density is None and has_logarithms and self.support.depth < DEEPEST_LOG:
            self.support.depth = DEEPEST_LOG
            panels = self.support.first_panels()
            values = self.system.values(panels.rule()[0], rows)
            is_moderate = (np.abs(values) / DEEPEST_LOG**2 < self.scale[rows, None]).all(axis=0)
            panels.is_active |= is_moderate.reshape(len(panels), -1).all(axis=1)
            density = self._find_from(panels, rows)
        return density

    def _find_from(self, panels: Panels, rows: list[int]) -> Density | None:
        """As `find`, starting from the active ones among some panels."""
        support = self.support
        density = None
        failures = checks = 0
        for _ in range(_MOST_ROUNDS):
            multipliers = self._solve_on(panels, rows, density)
            if multipliers is None:
                if self.is_settled:
                    failures += 1
                    most = _MOST_FAILURES if density is None else _MOST_FAILURES_AFTER_A_FIT
                    if failures > most:
                        return None
                else:
                    self.settle()
                # Start again, on a rule that is wider and finer for each failure.
                density = None
                panels = support.first_panels(FIRST_REACH * _WIDENING**failures)
                panels = panels.split(panels.is_active & (failures > 0), 1 + failures)
                continue
            density = Density(support, np.zeros(len(self.system.rows)))
            density.multipliers[rows] = multipliers
            integrand = _integrand(density, rows)
            splits = 0 if self.system.is_summed else _SPLITS_PER_SOLVE
            panels, surveyed = refine(panels, integrand, density.noise, splits, len(support.edges))
            is_missing = ~panels.is_active & (surveyed.weight > NEGLIGIBLE)
            if is_missing.any():
                self.progress = "The mass kept spreading as the range was widened"
                _widen(panels, is_missing, surveyed)
            elif self.system.is_summed and (listed := longer_list(panels, surveyed, integrand)):
                support.listed = listed
                panels = support.first_panels()
                panels.is_active |= panels.is_listed
            elif surveyed.runs_off.any():
                self.progress = "Some of the mass lies beyond the range of floats"
                return None
            elif not self._holds(rows, density, panels, surveyed):
                checks += 1
                if checks > _MOST_CHECKS:
                    return None
            else:
                density.log_total = surveyed.log_total
                if self.is_settled or not self._may_be_on_a_boundary(density):
                    return density
                has_shrunk = self.settle()
                if not has_shrunk:
                    return density
                density = None
                panels = support.first_panels()
        return None

    def _may_be_on_a_boundary(self, density: Density) -> bool:
        """Newton's method gets near enough to one to stop, but leaves tiny masses for zeros."""
        can_be = self.system.whole or any(row.polynomial is None for row in self.system.rows)
        return can_be and bool((np.abs(density.multipliers) * self.scale > _SUSPICIOUS_TILT).any())

    def _solve_on(self, panels: Panels, rows: list[int], last: Density | None) -> Array | None:
        """The multipliers that meet the rows on the active panels."""
        system = self.system
        nodes, log_weights = panels.take(panels.is_active).rule()
        values = system.values(nodes)
        logs = log_weights.ravel() + system.log_prior(nodes)
        kept = np.flatnonzero(self.support.is_alive(nodes, values) & (logs > -np.inf))
        # In these units the squares are floats at any scale. Powers of 2 cost no digits.
        units = np.ldexp(1.0, np.frexp(self.scale[rows])[1])
        with np.errstate(over="ignore"):
            values = values[rows][:, kept] / units[:, None]
        if len(kept) == 0 or not np.abs(values).max(initial=0) < _LARGEST_VALUE:
            return None
        features = Features(
            list(values),
            np.zeros(len(rows)),
            system.offsets[rows] / units,
            len(kept),
            logs[kept] - logs[kept].max(),
        )
        start = None if last is None else last.multipliers[rows] * units

        def solver(held_features: Features, held: Array) -> Solution | None:
            return solve_inside(held_features, None if start is None else start[held])

        problem = ActiveSet(features, self.sides[rows], self.noise[rows] / units, solver)
        try:
            solution = problem.solve(None if start is None else start != 0)
        except (ConvergenceError, np.linalg.LinAlgError):
            return None
        return None if solution is None else solution.multipliers / units

    def _holds(self, rows: list[int], density: Density, panels: Panels, surveyed: Survey) -> bool:
        """Whether the finer rule agrees that the rows hold."""
        means = surveyed.means + self.noise[rows] ** 2 * density.multipliers[rows]
        is_slack = (density.multipliers[rows] == 0) & (self.sides[rows] * means > 0)
        misses = np.maximum(np.abs(means) - ROUNDING * self.system.offsets[rows], 0)
        misses[is_slack] = 0
        shares = misses / (surveyed.sizes + TINY)
        self.progress = f"The constraints held to {shares.max(initial=0):.2g} of their spread"
        if not self.system.is_summed and surveyed.is_inexact[surveyed.weight > NEGLIGIBLE].any():
            return False
        is_missed = shares > RULE_TOLERANCE + density.noise
        if not is_missed.any():
            return True
        squares = survey(panels, _integrand(density, np.array(rows)[is_missed].tolist(), power=2))
        is_near = misses[is_missed] <= _ATTAINABLE * np.sqrt(squares.means)
        return bool(is_near.all()) and not squares.runs_off.any()


def _integrand(density: Density, rows: list[int], power: int = 1) -> Integrand:
    """The other rows are left out, since their means may well be infinite."""

    def integrand(nodes: Nodes) -> tuple[Array, Array]:
        logs, values = density.logs(nodes)
        return logs, values[rows] ** power

    return integrand


def _widen(panels: Panels, is_missing: Array, surveyed: Survey) -> None:
    """Activate what is missing where the density falls off, and else a few panels toward it."""
    active = np.flatnonzero(panels.is_active)
    every = np.arange(len(panels))[:, None]
    # [panel, side]: the nearest active panel on each side.
    beside = active[np.clip(np.searchsorted(active, every) - [1, 0], 0, len(active) - 1)]
    # Listed panels are all one width, so it takes many to go as far as two of the others.
    steps = np.where(panels.is_listed, max(_PANELS_PER_STEP, len(active) // 2), _PANELS_PER_STEP)
    is_close = np.abs(every - beside).min(axis=1) <= steps
    runs = np.cumsum(panels.is_active)  # It is the same all along a run of inactive panels.
    for run in np.unique(runs[is_missing]):
        is_in_run = ~panels.is_active & (runs == run)
        if (
            surveyed.weight[is_in_run].max() < _RUNAWAY_WEIGHT
            and not surveyed.runs_off[is_in_run].any()
        ):
            panels.is_active |= is_in_run & is_missing
        else:
            panels.is_active |= is_in_run & is_close
