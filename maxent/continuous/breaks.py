"""Where the line must be cut so that quadrature sees all of a function.

Built-in steps are inspected over the whole support. What that leaves unresolved, because it is
opaque or has endless jumps, is looked at again on a grid that covers the mass.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from infotheory import InputError
from infotheory.internal import Array
from maxent.continuous import polynomials, roots, scanning
from maxent.continuous.interval_arithmetic import can_enclose, is_opaque
from maxent.continuous.nodes import HUGE, LARGEST_LOG
from maxent.continuous.roughness import is_rough
from maxent.errors import ConvergenceError
from maxent.language.expressions import (
    COMPARISONS,
    LOGIC,
    Expression,
    Membership,
    Operation,
    evaluate_at,
    is_event,
    walk,
)

# A cut costs about 60 panels and an edge costs one, so past this many a function gets edges.
_MOST_CUTS = 64
# Enough for any function with few breaks, and quick to exceed for one with endless ones.
_MOST_CELLS_OVER_ALL = 2_000
# Each break needs a panel of its own, which bounds the time and memory.
MOST_BREAKS = 50_000
# A function that is 0 all over a grid is tried at this many points in each cell.
_CLOSER = 512
# Quadrature sees a feature that is as wide as this share of its distance from the nearest cut.
_VISIBLE_WIDTH = 0.1
# No arm reaches between 0 and a break this near it, so the break is put at 0.
_NEARLY_ZERO = math.exp(1 - LARGEST_LOG)

_TWO_SIDED = {*COMPARISONS, np.maximum, np.minimum, np.fmax, np.fmin}
_COMBINING = {*LOGIC, np.add, np.subtract, np.multiply, np.negative}
_SMOOTH = {*_COMBINING, np.square, np.exp, np.sin, np.cos, np.tanh}
_ENDS_AT_ONE = {np.arcsin, np.arccos, np.arctanh, np.arccosh}
_PIECEWISE_LINEAR = {*_TWO_SIDED, np.absolute, np.fabs, np.sign}

# Powers of 10, close together at everyday scales and far apart beyond: for the first cells of
# interval arithmetic, and for the probes. A bounded support also gets evenly spaced probes.
_PROBE_DECADES = np.concatenate(
    [np.arange(-100, -12, 4), np.arange(-12, 15, 0.05), np.arange(15, 101, 4)]
)
_EVEN_PROBES = 513
_DECADES = np.concatenate([np.arange(-290, -15, 25), np.arange(-12, 13), np.arange(15, 291, 25)])


@dataclass
class Breaks:
    """Arms start at `cuts`, and panels merely end at `edges`. `unresolved` parts may hide more."""

    cuts: list[float] = field(default_factory=list)
    edges: list[float] = field(default_factory=list)
    unresolved: list[Expression] = field(default_factory=list)

    def add(self, points: Array, low: float, high: float, as_cuts: bool = False) -> None:
        points = np.where(np.abs(points) < _NEARLY_ZERO, 0, points)
        points = points[(low <= points) & (points <= high)]
        if as_cuts or len(points) <= _MOST_CUTS:
            self.cuts = sorted({*self.cuts, *points.tolist()})
        else:
            self.edges = sorted({*self.edges, *points.tolist()})


def find_breaks(expressions: Iterable[Expression], low: float, high: float, whole: bool) -> Breaks:
    """Where the expressions jump, bend or blow up. What is rough on the integers is left out."""
    breaks = Breaks()
    for part in _parts(expressions):
        if whole and is_rough(part):
            continue
        points = _breaks_of(part, low, high, _MOST_CELLS_OVER_ALL) if can_enclose(part) else None
        if points is None:
            breaks.unresolved.append(part)
        else:
            breaks.add(points, low, high, as_cuts=whole)
    return breaks


def add_narrow_features(
    breaks: Breaks,
    expressions: Iterable[Expression],
    low: float,
    high: float,
    cuts: Sequence[float],
) -> None:
    """Cut at the smooth bumps and steps that are too narrow to be seen from the other cuts."""
    for part in _parts(expressions):
        if can_enclose(part) and not any(part is other for other in breaks.unresolved):
            points = _narrow_features(part, low, high, [*cuts, *breaks.cuts], _MOST_CELLS_OVER_ALL)
            if points is None:
                breaks.unresolved.append(part)
            else:
                breaks.add(points, low, high, as_cuts=True)


def look_closer(parts: Sequence[Expression], grid: Array, probes: Array) -> Breaks:
    """The breaks of unresolved parts on a sorted grid. Opaque ones are sampled at `probes` too."""
    breaks = Breaks()
    low, high = float(grid[0]), float(grid[-1])
    for part in parts:
        if can_enclose(part):
            sharp = _breaks_of(part, low, high, MOST_BREAKS)
            narrow = _narrow_features(part, low, high, breaks.cuts, MOST_BREAKS)
            if sharp is None or narrow is None:
                raise _too_many(part)
            points = np.append(sharp, narrow)
        else:
            scanned = _scan(part, np.unique([*grid, *breaks.cuts, *breaks.edges]), probes)
            if scanned is None:
                raise _too_many(part)
            points = scanned.jumps
            breaks.edges = [*breaks.edges, *scanned.edges.tolist()]
        breaks.add(points, -math.inf, math.inf)
    return breaks


def _too_many(part: Expression) -> ConvergenceError:
    return ConvergenceError(
        f"{part!r} jumps or bends at more than {MOST_BREAKS:,} points where the mass lies. "
        "Use a smoother function, or a narrower support."
    )


def probes_between(low: float, high: float, around: list[float]) -> Array:
    """Points at every scale from the ends, from 0 and from some others."""
    steps = 10**_PROBE_DECADES
    origins = np.array([origin for origin in (low, high, 0.0, *around) if np.isfinite(origin)])
    points = origins[:, None] + np.concatenate([-steps, steps])
    even = np.linspace(low, high, _EVEN_PROBES) if np.isfinite(high - low) else np.zeros(0)
    points = np.unique(np.concatenate([points.ravel(), even]))
    inside: Array = points[(low < points) & (points < high)]
    return inside


def _parts(expressions: Iterable[Expression]) -> list[Expression]:
    """The steps that can make a break of their own, each after those that it is built from."""
    parts = {
        id(part): part
        for expression in expressions
        for part in reversed(list(walk(expression)))
        if part.operands
        and part.ufunc not in _COMBINING
        and polynomials.as_polynomial(part) is None
    }
    return list(parts.values())


def coarse_grid(low: float, high: float) -> Array:
    """Cells from end to end, for interval arithmetic to split."""
    steps = 10.0**_DECADES
    return np.unique(np.clip([low, *-steps, *steps, high], max(low, -HUGE), min(high, HUGE)))


def _triggers(part: Expression) -> list[tuple[Expression, roots.Level]]:
    """The expressions whose changes of level are this step's breaks."""
    first, last = part.operands[0], part.operands[-1]
    if isinstance(part, Membership):
        return [(first - member, np.sign) for member in part.members]
    assert isinstance(part, Operation)
    ufunc = part.ufunc
    if ufunc in _SMOOTH:
        return []
    if ufunc in _TWO_SIDED:
        return [(first - last, np.sign)]
    if ufunc in (np.floor, np.ceil, np.trunc):
        return [(first, np.floor)]
    if ufunc is np.rint:
        return [(first + 0.5, np.floor)]
    if ufunc is np.tan:
        return [(first / math.pi + 0.5, np.floor)]
    if ufunc in (np.remainder, np.fmod, np.floor_divide):
        return [(first / last, np.floor)]
    if ufunc in _ENDS_AT_ONE:
        return [(first - 1, np.sign), (first + 1, np.sign)]
    if ufunc is np.log1p:
        return [(first + 1, np.sign)]
    inner = last if ufunc is np.true_divide else first
    return [] if is_event(inner) else [(inner, np.sign)]


def _breaks_of(part: Expression, low: float, high: float, most_cells: int) -> Array | None:
    """The breaks that this step itself makes, or None if they take more than `most_cells`."""
    points = [np.zeros(0)]
    for trigger, level in _triggers(part):
        crossings = roots.crossings(trigger, level, coarse_grid(low, high), most_cells)
        if crossings is None:
            return None
        points.append(crossings)
    return np.concatenate(points)


def _narrow_features(
    part: Expression, low: float, high: float, cuts: Sequence[float], most_cells: int
) -> Array | None:
    """A smooth function of u changes fastest, or peaks, where u is 0 or turns."""
    if isinstance(part, Membership) or part.ufunc in _PIECEWISE_LINEAR:
        return np.zeros(0)
    candidates = [np.zeros(0)]
    grid = coarse_grid(low, high)
    # A quotient is linear in its numerator, so only its denominator can make it narrow.
    operands = part.operands[1:] if part.ufunc is np.true_divide else part.operands
    for operand in operands:
        if operand.variables and not is_event(operand):
            zeros = roots.crossings(operand, np.sign, grid, most_cells)
            turns = roots.turning_points(operand, grid, most_cells)
            if zeros is None or turns is None:
                return None
            candidates += [zeros, turns]
    points = np.unique(np.concatenate(candidates))
    points = points[(low < points) & (points < high) & ~np.isin(points, cuts)]
    if len(points) == 0:
        return points
    known = np.array([low, high, *cuts])
    distances = np.abs(points[:, None] - known).min(axis=1)
    with np.errstate(all="ignore"):
        x = points[:, None] + _VISIBLE_WIDTH * distances[:, None] * np.arange(-2, 3)
        values = roots.values_at(part, x)
        # The fourth difference is a few times the range at a spike or a step, and else near 0.
        is_wide = np.abs(np.diff(values, 4)[:, 0]) <= np.ptp(values, axis=1) / 4
    narrow: Array = points[~(is_wide & np.isfinite(values).all(axis=1))]
    return narrow


def _scan(part: Expression, grid: Array, probes: Array) -> scanning.Scanned | None:
    def function(x: Array) -> Array:
        return np.broadcast_to(evaluate_at(part, x), x.shape)

    values = function(grid)
    if values.dtype.kind not in "biuf":  # Labels show their breaks once they are compared.
        return scanning.Scanned(np.zeros(0), np.zeros(0))
    if (is_opaque(part) or is_event(part)) and not values.any():
        everywhere = np.union1d(grid, probes)
        seen = scanning.first_nonzero(function, everywhere, _CLOSER)
        if seen is None:
            raise InputError(
                f"{part!r} is 0 at each of the {len(everywhere) * _CLOSER:,} points tried, and "
                "cannot be inspected for a narrow stretch where it is not. Write it with "
                "comparisons and NumPy functions of the variable, as in abs(x - 3) < 1e-6."
            )
        place = int(np.searchsorted(everywhere, seen))
        grid = np.union1d(grid, [seen, *everywhere[max(place - 1, 0) : place + 1]])
    return scanning.scan(function, grid, MOST_BREAKS)
