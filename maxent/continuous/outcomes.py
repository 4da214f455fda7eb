"""Decides the outcome for one variable on a line: a fit, a conflict, no maximum, or no proof."""

from __future__ import annotations

import math
from contextlib import suppress
from typing import Any, NamedTuple, NoReturn

import numpy as np

from maxent.continuous import breaks
from maxent.continuous.confinement import Infeasible
from maxent.continuous.conflicts import explain_conflict
from maxent.continuous.density import Density
from maxent.continuous.expectations import mean_of_row
from maxent.continuous.integration import grid_over_mass
from maxent.continuous.prior_mass import edges_for_prior
from maxent.continuous.result import IntegerDistribution, RealDistribution
from maxent.continuous.search import RULE_TOLERANCE, Search
from maxent.continuous.system import SCANNED_CELLS, System
from maxent.continuous.tails import (
    End,
    can_be_normalised,
    escapes,
    find_ends,
    has_logarithms,
    unknown_tails,
)
from maxent.distributions.solve import TOLERANCE
from maxent.errors import ConvergenceError, InfeasibleError, NoMaximumError
from maxent.language.constraints import Constraint
from maxent.language.variables import LineVariable

# A fit shows where to look for more breaks, and those can move its mass again.
_MOST_REFITS = 4
# A supremum is rounded to this many decimals, so that one of 0 does not read as 1e-16.
_DECIMALS = 13
_WAY_OUT = "A bounded support, or fewer constraints, makes the problem easier."


class _Supremum(NamedTuple):
    """The density that the best distributions approach, or None if entropy has no bound."""

    density: Density | None
    is_attained: bool


def fit_line(
    constraints: list[Constraint], variable: LineVariable, prior: Any
) -> RealDistribution | IntegerDistribution:
    system = System(constraints, variable, prior)
    try:
        return _fit(system, constraints)
    except ConvergenceError:
        # A price of 1e-40, or one that is all rounding, can be out of reach when 0 is not.
        if system.has_faint_targets:
            with suppress(InfeasibleError, NoMaximumError):  # Those would be about other targets.
                return _fit(System(constraints, variable, prior, is_lenient=True), constraints)
        raise


def _fit(system: System, constraints: list[Constraint]) -> RealDistribution | IntegerDistribution:
    try:
        search = Search(system)
        search.support.edges = [*system.edges, *edges_for_prior(search.support)]
        for _ in range(_MOST_REFITS):
            density = _density(search)
            if not system.unresolved or _survives_a_closer_look(search, density):
                break
        else:
            raise ConvergenceError(
                f"Each fit found more jumps in {system.unresolved[0]!r}. {_WAY_OUT}"
            )
    except Infeasible as failure:
        raise explain_conflict(constraints, system.variable, system.prior, failure) from None
    multipliers = system.stated_multipliers(density.multipliers)
    infinite = system.stated_multipliers(search.infinite)
    multipliers[infinite != 0] = np.copysign(np.inf, infinite[infinite != 0])
    kind = IntegerDistribution if system.whole else RealDistribution
    return kind(density, constraints, system.stated.by_constraint(multipliers, len(constraints)))


def _density(search: Search) -> Density:
    """The maximum. If there is none, or none was found, it raises the error that says why."""
    rows = list(range(len(search.system.rows)))
    supremum = _supremum(search, rows)
    if (supremum is None or not supremum.is_attained) and not search.is_settled:
        has_shrunk = search.settle()
        if has_shrunk or supremum is None:
            supremum = _supremum(search, rows)
    if supremum is None or supremum.density is None or not supremum.is_attained:
        _explain_failure(search, supremum)
    return supremum.density


def _explain_failure(search: Search, supremum: _Supremum | None) -> NoReturn:
    """Raise `NoMaximumError` if that is proved, and else a `ConvergenceError`."""
    system = search.system
    ends, _ = _ends(search)
    blurred = np.flatnonzero(np.any([end.is_blurred for end in ends], axis=0))
    if len(blurred):
        expectation = system.rows[blurred[0]].expectation
        raise ConvergenceError(
            f"{expectation!r} loses its digits toward an end of the support. "
            "Write it with functions that keep them, such as np.expm1, np.log1p and np.logaddexp."
        )
    if supremum is None or not search.has_interior:
        raise ConvergenceError(
            f"{search.progress}, and nothing proves that there is no solution. {_WAY_OUT}"
        )
    if unknown := unknown_tails(system):
        raise ConvergenceError(
            f"There seems to be no maximum, but {system.rows[unknown[0]].expectation!r} cannot be "
            f"inspected far out, so nothing proves it. Give {system.variable!r} a bounded support."
        )
    entropy = math.inf if supremum.density is None else _dual_value(search, supremum.density)
    trend = "grows without bound" if entropy == math.inf else f"only approaches {entropy:.6g}"
    raise NoMaximumError(
        f"Distributions fit these constraints, but none has the most entropy: it {trend} as "
        f"mass moves toward an end of {system.variable!r}'s support. Give it a bounded support, or "
        "constrain a function that grows faster in both directions.",
        entropy,
    )


def _survives_a_closer_look(search: Search, density: Density) -> bool:
    """Whether the fit still holds with the breaks found where its mass turned out to be.

    If it does not, the search keeps those breaks for its next fit.
    """
    system, support = search.system, search.support
    grid = grid_over_mass(*support.coarse_survey(density.logs), SCANNED_CELLS)
    known = [x for x in support.points if grid[0] < x < grid[-1]]
    new = breaks.look_closer(system.unresolved, np.union1d(grid, known), system.probes)
    new.cuts = sorted(set(new.cuts) - set(support.points))
    new.edges = sorted(set(new.edges) - set(support.edges))
    if not new.cuts and not new.edges:
        return True
    closer = support.with_breaks(new)
    _, before = support.integrate(density.logs, density.noise)
    _, after = closer.integrate(density.logs, density.noise)
    is_same = np.abs(after.means - before.means) <= RULE_TOLERANCE * after.sizes
    if is_same.all() and abs(after.log_total - before.log_total) <= RULE_TOLERANCE:
        return True
    search.support = closer
    return False


def _supremum(search: Search, rows: list[int]) -> _Supremum | None:
    """The most that some rows allow, or None if that could not be found out.

    If no density meets them all, a row whose mean can escape (see `tails`) is left out. Either the
    best density without it happens to meet it, or a vanishing mass far out makes up the difference.
    """
    ends, far_ends = _ends(search)
    if not _may_be_normalised(search.system, ends, far_ends, rows):
        search.settle()  # That may rule out the ends at fault.
        ends, far_ends = _ends(search)
        if not _may_be_normalised(search.system, ends, far_ends, rows) and not search.has_holes:
            return _Supremum(None, is_attained=False)
    escaping = {} if search.has_holes else escapes(ends, far_ends, rows)
    for row, directions in escaping.items():
        if _is_idle(search, row, directions):
            return _supremum_with_idle_row(search, rows, row)

    density = search.find(rows, has_logarithms(far_ends, rows))
    if density is not None:
        return _Supremum(density, is_attained=True)
    for row, directions in escaping.items():
        rest = _supremum(search, [other for other in rows if other != row])
        if rest is None or rest.density is None:
            continue
        miss = _miss(search, rest.density, row)
        if math.isnan(miss) or not rest.is_attained:
            continue
        if miss == 0:
            return rest
        if -np.sign(miss) in directions and not search.noise[row]:
            return _Supremum(rest.density, is_attained=False)
    return None


def _is_idle(search: Search, row: int, directions: set[float]) -> bool:
    """Whether it can escape in every direction it may be pushed, so that its multiplier is 0."""
    side = search.sides[row]
    pushed = {side} if side else {1.0, -1.0}
    return pushed <= directions and not search.noise[row]


def _supremum_with_idle_row(search: Search, rows: list[int], idle: int) -> _Supremum | None:
    rest = _supremum(search, [row for row in rows if row != idle])
    if rest is None or rest.density is None:
        return rest
    miss = _miss(search, rest.density, idle)
    if math.isnan(miss):
        return None
    return rest if miss == 0 else _Supremum(rest.density, is_attained=False)


def _miss(search: Search, density: Density, row: int) -> float:
    """0 if a density meets a row, and else the row's mean, which may be NaN."""
    mean, size = mean_of_row(density, row)
    is_on_target = math.isfinite(size) and abs(mean) <= TOLERANCE * size
    is_slack = search.sides[row] != 0 and search.sides[row] * mean > 0
    return 0.0 if is_on_target or is_slack else mean


def _may_be_normalised(
    system: System, ends: list[End], far_ends: list[End], rows: list[int]
) -> bool:
    return can_be_normalised(system, ends, rows) or can_be_normalised(system, far_ends, rows)


def _ends(search: Search) -> tuple[list[End], list[End]]:
    """As they look just past the marks, and from much farther out."""
    panels = search.support.panels()
    return find_ends(search.system, panels), find_ends(search.system, panels, is_far=True)


def _dual_value(search: Search, density: Density) -> float:
    """It equals the objective: the entropy, less what noisy targets take off."""
    penalty = float(np.sum((search.noise * density.multipliers) ** 2)) / 2
    return round(density.log_total + penalty, _DECIMALS) + 0.0  # Adding 0 turns -0 into 0.
