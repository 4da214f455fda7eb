"""Finds where an expression crosses a level or turns, by splitting the cells in which it may."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from infotheory.internal import Array
from maxent.continuous import polynomials
from maxent.continuous.interval_arithmetic import Bounds, enclose
from maxent.language.expressions import Expression, evaluate_at

# Gives the level that each value is on: np.sign for roots, and np.floor for whole numbers.
Level = Callable[[Array], Array]

# There are 2^64 floats, so this many parts isolate one of them in at most 16 rounds.
_PARTS = 16
# Points this few floats apart are the same point, found from its two sides.
_SAME_POINT = 4
# More sign changes than this among the probes are an oscillation, and no guide to the mass.
_MOST_SAMPLED_ROOTS = 64


def values_at(expression: Expression, x: Array) -> Array:
    values = evaluate_at(expression, x.ravel())
    return np.broadcast_to(values, x.size).reshape(x.shape).astype(np.float64)


def crossings(expression: Expression, level: Level, grid: Array, most_cells: int) -> Array | None:
    """Every point between the ends of a sorted grid where the expression changes level.

    None if that takes more than `most_cells` at once, as it does when there are endless points.
    """
    if level is np.sign and (polynomial := polynomials.as_polynomial(expression)) is not None:
        return np.array(polynomials.real_roots(polynomial))
    cells = Bounds(grid[:-1], grid[1:])
    brackets = []
    while len(cells.low):
        at_ends = values_at(expression, np.array(cells))
        bounds, is_monotone = _tight_bounds(expression, cells, at_ends)
        with np.errstate(invalid="ignore"):
            steps = level(bounds.high) - level(bounds.low)
        # A sign goes from -1 to 1 in two steps, but at one point.
        is_single = is_monotone & ((steps == 1) | (level is np.sign))
        is_isolated = (steps > 0) & (is_single | _is_one_step(cells))
        brackets.append(np.array(cells)[:, is_isolated])
        is_open = (steps > 0) & ~is_isolated
        if np.count_nonzero(is_open) + sum(each.shape[1] for each in brackets) > most_cells:
            return None
        cells = _split(cells, is_open)
    return distinct(_bisect(expression, level, Bounds(*np.hstack(brackets))))


def turning_points(expression: Expression, grid: Array, most_cells: int) -> Array | None:
    """Where the slope may change sign. None as for `crossings`."""
    if (polynomial := polynomials.as_polynomial(expression)) is not None:
        return np.array(polynomials.real_roots(polynomials.derivative(polynomial)))
    cells = Bounds(grid[:-1], grid[1:])
    turns = []
    while len(cells.low):
        value, slope = enclose(expression, cells)
        may_turn = (slope.low < 0) & (slope.high > 0) & (value.low < value.high)
        # Once a cell's values agree to rounding, any point of it serves.
        with np.errstate(all="ignore"):
            is_level = value.high - value.low <= _SAME_POINT * np.spacing(np.abs(value.low))
        is_isolated = may_turn & (is_level | _is_one_step(cells))
        turns.append(cells.low[is_isolated])
        if np.count_nonzero(may_turn) > most_cells:
            return None
        cells = _split(cells, may_turn & ~is_isolated)
    return distinct(np.concatenate(turns))


def sampled_roots(expression: Expression, probes: Array) -> list[float]:
    """The roots that show as a change of sign between sorted probes. Others are missed."""
    if (polynomial := polynomials.as_polynomial(expression)) is not None:
        return polynomials.approximate_roots(polynomial)
    changes = np.flatnonzero(np.abs(np.diff(np.sign(values_at(expression, probes)))) > 0)
    if len(changes) > _MOST_SAMPLED_ROOTS:
        return []
    return list(_bisect(expression, np.sign, Bounds(probes[changes], probes[changes + 1])).tolist())


def distinct(points: Array) -> Array:
    """Sorted, and without those that only repeat the one before."""
    points = np.unique(points)
    ranks = _ranks(points)
    is_new = np.ones(len(points), dtype=bool)
    is_new[1:] = ranks[1:] > ranks[:-1] + _SAME_POINT
    kept: Array = points[is_new]
    return kept


def _tight_bounds(expression: Expression, cells: Bounds, at_ends: Array) -> tuple[Bounds, Array]:
    """Bounds narrowed by the mean value theorem, and where the expression is monotone."""
    value, slope = enclose(expression, cells)
    is_monotone = ((slope.low >= 0) | (slope.high <= 0)) & ~np.isnan(at_ends).any(axis=0)
    with np.errstate(all="ignore"):
        width = cells.high - cells.low
        low = np.fmax(value.low, at_ends[0] + width * np.minimum(slope.low, 0))
        high = np.fmin(value.high, at_ends[0] + width * np.maximum(slope.high, 0))
    least, most = np.fmin(*at_ends), np.fmax(*at_ends)
    low = np.where(is_monotone, least, np.fmin(low, least))
    high = np.where(is_monotone, most, np.fmax(high, most))
    return Bounds(low, high), is_monotone


def _bisect(expression: Expression, level: Level, cells: Bounds) -> Array:
    """The first float in each cell that is not on the level at which the cell starts."""
    start = level(values_at(expression, cells.low))[:, None]
    each = np.arange(len(cells.low))
    while not _is_one_step(cells).all():
        grid = _subdivided(cells, 2 * _PARTS)
        step = np.maximum((level(values_at(expression, grid)) != start).argmax(axis=1), 1)
        cells = Bounds(grid[each, step - 1], grid[each, step])
    if level is np.sign:  # Where a cell starts at 0, the root is the last float at which it is 0.
        return np.where(start[:, 0] == 0, cells.low, cells.high)
    return cells.high


def _ranks(x: Array) -> Array:
    """Each float's position among all floats."""
    return np.where(x < 0, -1, 1) * np.abs(x).view(np.int64)


def _is_one_step(cells: Bounds) -> Array:
    """Which cells have no float between their ends."""
    is_one_step: Array = np.nextafter(cells.low, np.inf) >= cells.high
    return is_one_step


def _subdivided(cells: Bounds, parts: int) -> Array:
    """[cell, edge], with as many floats in each part, so that no scale takes longer to reach."""
    first, last = _ranks(cells.low)[:, None], _ranks(cells.high)[:, None]
    count = (last - first).view(np.uint64)  # It can pass the largest signed integer.
    edges = np.arange(parts + 1, dtype=np.uint64)
    # count·edges // parts, in an order that cannot overflow.
    ranks = first + (count // parts * edges + count % parts * edges // parts).view(np.int64)
    floats: Array = np.sign(ranks) * np.abs(ranks).view(np.float64)
    return floats


def _split(cells: Bounds, chosen: Array) -> Bounds:
    grid = _subdivided(Bounds(cells.low[chosen], cells.high[chosen]), _PARTS)
    low, high = grid[:, :-1].ravel(), grid[:, 1:].ravel()
    return Bounds(low[low < high], high[low < high])
