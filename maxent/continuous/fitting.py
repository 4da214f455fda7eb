"""Decides among the four outcomes for one variable on a line."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from maxent.continuous.density import Density, Support
from maxent.continuous.result import IntegerDistribution, LineDistribution, RealDistribution
from maxent.continuous.search import Infeasible, Search
from maxent.continuous.system import System
from maxent.continuous.tails import can_be_normalised, escapes, find_ends
from maxent.distributions.diagnosis import explain, show_range
from maxent.distributions.solve import TOLERANCE
from maxent.errors import ConvergenceError, NoMaximumError
from maxent.language.constraints import Constraint
from maxent.language.variables import Interval


class _Bound(NamedTuple):
    """The density that the best distributions approach, or None if entropy has no bound."""

    density: Density | None
    is_attained: bool


def fit_line(constraints: list[Constraint], variable: Interval, prior: Any) -> LineDistribution:
    system = System(constraints, variable, prior)
    try:
        search = Search(system)
        rows = list(range(len(system.rows)))
        bound = _best(search, rows)
        if (bound is None or not bound.is_attained) and not search.is_settled:
            search.settle()
            if bound is None or search.infinite.any():
                bound = _best(search, rows)
    except Infeasible:
        raise _explain(constraints, variable, prior) from None
    if bound is None:
        raise ConvergenceError(
            f"{search.progress}, and nothing proves that there is no solution. A bounded support, "
            "or fewer constraints, makes the problem easier."
        )
    if bound.density is None or not bound.is_attained:
        supremum = math.inf if bound.density is None else _value(search, bound.density)
        trend = "grows without bound" if supremum == math.inf else f"only approaches {supremum:.6g}"
        raise NoMaximumError(
            f"Distributions fit these constraints, but none has the most entropy: it {trend} as "
            f"mass moves toward an end of {variable!r}'s support. Give it a bounded support, or "
            "constrain a function that grows faster in both directions.",
            supremum,
        )
    multipliers = system.stated_multipliers(bound.density.multipliers)
    infinite = system.stated_multipliers(search.infinite)
    multipliers[infinite != 0] = np.copysign(np.inf, infinite[infinite != 0])
    kind = IntegerDistribution if system.whole else RealDistribution
    return kind(
        bound.density, constraints, system.stated.by_constraint(multipliers, len(constraints))
    )


def _best(search: Search, rows: list[int]) -> _Bound | None:
    """What the rows allow, or None if that could not be found out."""
    system = search.system
    ends = find_ends(system, search.support.panels())
    if not can_be_normalised(system, ends, rows):
        search.settle()
        ends = find_ends(system, search.support.panels())
        if not search.support.directions and not can_be_normalised(system, ends, rows):
            return _Bound(None, False)
    free = {} if search.support.directions else escapes(ends, rows)
    # A row that can escape in every direction it may be pushed must have multiplier 0.
    idle = [
        r
        for r, ways in free.items()
        if {1.0, -1.0} - {-search.sides[r]} <= ways and not search.noise[r]
    ]
    if not idle and (density := search.find(rows)) is not None:
        return _Bound(density, True)
    for row in idle[:1] or free:
        rest = _best(search, [other for other in rows if other != row])
        if rest is None or rest.density is None:
            if row in idle:
                return rest
            continue
        found = rest.density.mean_of_row(row)
        miss = 0.0 if abs(found.means[0]) <= TOLERANCE * found.sizes[0] else found.means[0]
        if miss == 0 or search.sides[row] * miss > 0:
            if rest.is_attained or row in idle:
                return rest
        elif row in idle or (
            rest.is_attained and -np.sign(miss) in free[row] and not search.noise[row]
        ):
            return _Bound(rest.density, False)
    return None


def _value(search: Search, density: Density) -> float:
    """The dual's value, which is the objective's."""
    penalty = float(np.sum((search.noise * density.multipliers) ** 2)) / 2
    return round(density.log_total + penalty, 13) + 0.0


def _explain(constraints: Sequence[Constraint], variable: Interval, prior: Any) -> Exception:
    def is_feasible(chosen: list[int]) -> bool:
        try:
            Search(System([constraints[k] for k in chosen], variable, prior)).settle()
        except Infeasible:
            return False
        return True

    def reason(conflict: list[int]) -> str:
        if len(conflict) > 1:
            return ""
        constraint = constraints[conflict[0]]
        system = System([constraint], variable, prior)
        panels = Support.of(system).panels()
        values, given = system.terms(constraint.expectation, panels.rule()[0])
        values = (values if given is None else values[given]).astype(np.float64)
        if len(values) == 0:
            return "its condition has no probability on this support"
        values[np.abs(values) > 1e250] *= np.inf
        values[np.abs(values) < 1e-250] = 0
        low, high = float(np.nanmin(values)), float(np.nanmax(values))
        target = constraint.nearest(low)
        edge = ", and only a point mass reaches an end" if low <= target <= high else ""
        ends = show_range(low, high, target)
        return f"on this support {constraint.expectation!r} lies in {ends}{edge}"

    return explain([repr(constraint) for constraint in constraints], is_feasible, reason)
