"""Decides among the four outcomes for one variable on a line."""

from __future__ import annotations

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from maxent.continuous import breaks
from maxent.continuous.confinement import Confinement, Infeasible
from maxent.continuous.density import Density, Support
from maxent.continuous.expectations import mean_of_row
from maxent.continuous.integration import grid_over_mass
from maxent.continuous.interval_arithmetic import can_enclose
from maxent.continuous.panels import DEEPEST_LOG
from maxent.continuous.prior_mass import edges_for_prior
from maxent.continuous.result import IntegerDistribution, LineDistribution, RealDistribution
from maxent.continuous.search import Search
from maxent.continuous.system import SCANNED_CELLS, System
from maxent.continuous.tails import (
    End,
    can_be_normalised,
    escapes,
    find_ends,
    has_logarithms,
    unknown_tails,
)
from maxent.distributions.diagnosis import explain, show_range
from maxent.distributions.solve import TOLERANCE
from maxent.errors import ConvergenceError, InfeasibleError, NoMaximumError
from maxent.language.constraints import Constraint
from maxent.language.variables import LineVariable

# A fit shows where to look for more breaks, and those can move its mass again.
_MOST_REFITS = 4
_WAY_OUT = "A bounded support, or fewer constraints, makes the problem easier."


class _Bound(NamedTuple):
    """The density that the best distributions approach, or None if entropy has no bound."""

    density: Density | None
    is_attained: bool


def fit_line(constraints: list[Constraint], variable: LineVariable, prior: Any) -> LineDistribution:
    system = System(constraints, variable, prior)
    try:
        return _fit(system, constraints)
    except ConvergenceError:
        # A price of 1e-40, or one that is all rounding, can be out of reach when 0 is not.
        if system.has_faint_targets:
            with suppress(InfeasibleError, NoMaximumError):  # Those would be about other targets.
                return _fit(System(constraints, variable, prior, is_lenient=True), constraints)
        raise


def _fit(system: System, constraints: list[Constraint]) -> LineDistribution:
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
        raise _explain(constraints, system.variable, system.prior, failure) from None
    multipliers = system.stated_multipliers(density.multipliers)
    infinite = system.stated_multipliers(search.infinite)
    multipliers[infinite != 0] = np.copysign(np.inf, infinite[infinite != 0])
    kind = IntegerDistribution if system.whole else RealDistribution
    return kind(density, constraints, system.stated.by_constraint(multipliers, len(constraints)))


def _density(search: Search) -> Density:
    """Or else the error that says why there is none."""
    system = search.system
    rows = list(range(len(system.rows)))
    bound = _best(search, rows)
    if (bound is None or not bound.is_attained) and not search.is_settled:
        has_shrunk = search.settle()
        if has_shrunk or bound is None:
            bound = _best(search, rows)
    if bound is not None and bound.density is not None and bound.is_attained:
        return bound.density
    ends = _ends(search)[0]
    for row in np.flatnonzero(np.any([end.is_blurred for end in ends], axis=0))[:1]:
        raise ConvergenceError(
            f"{system.rows[row].expectation!r} loses its digits toward an end of the support. "
            "Write it with functions that keep them, such as np.expm1, np.log1p and np.logaddexp."
        )
    if bound is None or not search.has_interior:
        raise ConvergenceError(
            f"{search.progress}, and nothing proves that there is no solution. {_WAY_OUT}"
        )
    if unknown := unknown_tails(system):
        raise ConvergenceError(
            f"There seems to be no maximum, but {system.rows[unknown[0]].expectation!r} cannot be "
            f"inspected far out, so nothing proves it. Give {system.variable!r} a bounded support."
        )
    supremum = math.inf if bound.density is None else _value(search, bound.density)
    trend = "grows without bound" if supremum == math.inf else f"only approaches {supremum:.6g}"
    raise NoMaximumError(
        f"Distributions fit these constraints, but none has the most entropy: it {trend} as "
        f"mass moves toward an end of {system.variable!r}'s support. Give it a bounded support, or "
        "constrain a function that grows faster in both directions.",
        supremum,
    )


def _survives_a_closer_look(search: Search, density: Density) -> bool:
    """Whether the fit still holds with the breaks found where its mass turned out to be."""
    system, support = search.system, search.support
    grid = grid_over_mass(*support.rough_survey(density.logs), SCANNED_CELLS)
    known = [x for x in support.points if grid[0] < x < grid[-1]]
    found = breaks.look_closer(system.unresolved, np.union1d(grid, known), system.probes)
    found.cuts = sorted({*found.cuts} - {*support.points})
    found.edges = sorted({*found.edges} - {*support.edges})
    if not found.cuts and not found.edges:
        return True
    closer = support.with_breaks(found)
    before, after = (each.integrate(density.logs, density.noise)[1] for each in (support, closer))
    is_same = np.abs(after.means - before.means) <= TOLERANCE / 10 * after.sizes
    if is_same.all() and abs(after.log_total - before.log_total) <= TOLERANCE / 10:
        return True
    search.support = closer
    return False


def _best(search: Search, rows: list[int]) -> _Bound | None:
    """What the rows allow, or None if that could not be found out."""
    system = search.system
    ends, far_ends = _ends(search)
    if not any(can_be_normalised(system, each, rows) for each in (ends, far_ends)):
        search.settle()
        ends, far_ends = _ends(search)
        can_be = any(can_be_normalised(system, each, rows) for each in (ends, far_ends))
        if not can_be and not search.has_holes:
            return _Bound(None, False)
    free = {} if search.has_holes else escapes(ends, far_ends, rows)
    # A row that can escape in every direction it may be pushed must have multiplier 0.
    idle = [
        r
        for r, ways in free.items()
        if {1.0, -1.0} - {-search.sides[r]} <= ways and not search.noise[r]
    ]
    if not idle and (density := search.find(rows, has_logarithms(far_ends, rows))) is not None:
        return _Bound(density, True)
    for row in idle[:1] or free:
        rest = _best(search, [other for other in rows if other != row])
        if rest is None or rest.density is None:
            if row in idle:
                return rest
            continue
        mean, size = mean_of_row(rest.density, row)
        if math.isnan(mean):
            continue
        miss = 0.0 if abs(mean) <= TOLERANCE * size < math.inf else mean
        if miss == 0 or search.sides[row] * miss > 0:
            if rest.is_attained or row in idle:
                return rest
        elif row in idle or (
            rest.is_attained and -np.sign(miss) in free[row] and not search.noise[row]
        ):
            return _Bound(rest.density, False)
    return None


def _ends(search: Search) -> tuple[list[End], list[End]]:
    panels = search.support.panels()
    return find_ends(search.system, panels), find_ends(search.system, panels, is_far=True)


def _value(search: Search, density: Density) -> float:
    """The dual's value, which is the objective's."""
    penalty = float(np.sum((search.noise * density.multipliers) ** 2)) / 2
    return round(density.log_total + penalty, 13) + 0.0


def _explain(
    constraints: Sequence[Constraint], variable: LineVariable, prior: Any, failure: Infeasible
) -> Exception:
    def is_feasible(chosen: list[int]) -> bool:
        """True also where a conflict is not proved."""
        try:
            Confinement(System([constraints[k] for k in chosen], variable, prior)).settle()
        except Infeasible as found:
            return not found.is_proved
        return True

    def reason(conflict: list[int]) -> str:
        if len(conflict) > 1:
            return ""
        constraint = constraints[conflict[0]]
        if constraint.expectation.of_event and not (constraint.low <= 1 and constraint.high >= 0):
            return "a probability lies in [0, 1]"
        system = System([constraint], variable, prior)
        nodes = replace(Support.of(system), depth=DEEPEST_LOG).panels().rule()[0]
        values, given = system.terms(constraint.expectation, nodes)
        holds = slice(None) if given is None else given
        values, is_beyond = values[holds].astype(np.float64), nodes.is_beyond_floats[holds]
        if len(values) == 0:
            return "its condition has no probability on this support"
        # What has kept on growing past the range of floats has no bound.
        largest = min(np.fmax.reduce(np.abs(values[~is_beyond])), 1e248)
        values[np.abs(values) > 100 * largest] *= np.inf
        values[np.abs(values) < 1e-250] = 0
        low, high = float(np.nanmin(values)), float(np.nanmax(values))
        target = constraint.nearest(low)
        edge = ", and only a point mass reaches an end" if low <= target <= high else ""
        ends = show_range(low, high, target)
        return f"on this support {constraint.expectation!r} lies in {ends}{edge}"

    texts = [repr(constraint) for constraint in constraints]
    if failure.is_proved:
        return explain(texts, is_feasible, reason, failure.constraints)
    built_in = [k for k, c in enumerate(constraints) if _is_built_in(c)]
    if 0 < len(built_in) < len(constraints) and not is_feasible(built_in):
        return explain(texts, is_feasible, reason, built_in)
    return ConvergenceError(
        f"No distribution was found for {', '.join(texts[k] for k in failure.constraints)}. That "
        "is no proof, since a function there cannot be inspected between the points tried. Write "
        "it with comparisons and NumPy functions of the variable, on a bounded support."
    )


def _is_built_in(constraint: Constraint) -> bool:
    expression, given = constraint.expectation.expression, constraint.expectation.given
    return can_enclose(expression) and (given is None or can_enclose(given))
