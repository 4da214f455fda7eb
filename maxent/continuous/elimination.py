"""Gaussian elimination among the rows, in exact fractions, so that none nearly repeats the others.

A pivot is a polynomial equality, and there is at most one of each degree. Subtracting a multiple of
one from another row changes neither what the rows allow nor the fit.
"""

from __future__ import annotations

import math
from bisect import bisect_right
from dataclasses import replace
from fractions import Fraction
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from maxent.continuous import breaks, polynomials
from maxent.continuous.pieces import Flattened, is_in_pieces, pieces_of
from maxent.continuous.polynomials import Polynomial
from maxent.distributions.features import ROUNDING

if TYPE_CHECKING:
    from maxent.continuous.system import Row

# By degree.
Pivots: TypeAlias = "dict[int, Row]"

# A target that was itself a long sum can be off by this share of the terms in it.
_FAINT = 1e-12


class _FlatRow(NamedTuple):
    """A row, with its level and size as in `Flattened`."""

    row: Row
    level: float
    size: float


def eliminate(rows: list[Row]) -> Pivots:
    """Give the polynomial equalities different degrees. A redundant one becomes constant."""
    pivots: Pivots = {}
    for row in rows:
        if not row.is_equality or row.polynomial is None:
            continue
        _reduce(row, pivots)
        if _degree(row) > 0:
            pivots[_degree(row)] = row
        elif row.polynomial and abs(row.polynomial[0]) <= ROUNDING * _size(row, rows):
            row.polynomial = ()
    return pivots


def mean_and_variance(pivots: Pivots) -> tuple[float | None, float | None]:
    """Those of the variable, as far as the pivots fix them."""
    if 1 not in pivots:
        return None, None
    linear = _terms(pivots[1])
    mean = -linear[0] / linear[1]
    if 2 not in pivots:
        return float(mean), None
    quadratic = _terms(pivots[2])
    mean_square = -(quadratic[0] + quadratic[1] * mean) / quadratic[2]
    return float(mean), float(mean_square - mean**2)


def about_mean(rows: list[Row], pivots: Pivots, mean: float | None) -> list[Row]:
    """Turn raw moments into central ones, exactly, so that rows are far from repeating others."""
    origin = mean or 0.0
    central = [_about(row, origin) for row in rows]
    central_pivots = {
        _degree(moved): moved
        for moved, row in zip(central, rows, strict=True)
        if pivots.get(_degree(row)) is row
    }
    for row in sorted(central, key=_degree):
        for degree in sorted(central_pivots, reverse=True):
            pivot = central_pivots[degree]
            if row is not pivot and degree <= _degree(row) and _terms(row)[degree]:
                _cancel(row, pivot)
    return [_about(row, -origin) for row in central]


def flatten(rows: list[Row], pivots: Pivots, centre: float, whole: bool, is_lenient: bool) -> bool:
    """Make each row in pieces constant at the centre, if the pivots can do so.

    True if that leaves a faint level: one that is above rounding, and yet all but 0.
    """
    if not pivots:
        return False
    by_shape: dict[object, _FlatRow] = {}
    has_faint_levels = False
    for row in rows:
        expression = row.expectation.expression
        if row.polynomial is not None or not row.is_plain_mean or not is_in_pieces(expression):
            continue
        knots = breaks.find_breaks([expression], -math.inf, math.inf, whole).cuts
        pieces = pieces_of(expression, knots)
        if pieces is None:
            continue
        place = bisect_right(knots, centre)
        at_centre = pieces[place]
        rest = replace(row, polynomial=polynomials.add(at_centre, (Fraction(-row.target),)))
        _reduce(rest, pivots)
        if _degree(rest) > 0:
            continue

        level = float(sum(_terms(rest)))
        size = _size(rest, rows)
        if abs(level) <= ROUNDING * size:
            level = 0.0
        largest_piece = max(
            abs(polynomials.rounded(polynomials.about(piece, centre))[0]) for piece in pieces
        )
        if 0 < abs(level) <= _FAINT * (size + largest_piece):
            has_faint_levels = True
            if is_lenient:
                level = 0.0
                size += largest_piece

        has_used_a_pivot = len(rest.mix) > 1
        if has_used_a_pivot or (level == 0 and row.target != 0):
            low, high = [-math.inf, *knots, math.inf][place : place + 2]
            row.flat = Flattened(low, high, at_centre, level, size)
            row.mix = rest.mix
        if row.is_equality and not whole:
            shape = tuple(knots), tuple(polynomials.add(piece, at_centre, -1) for piece in pieces)
            flat = _FlatRow(row, level, size)
            by_shape[shape] = _merge_twins(by_shape[shape], flat) if shape in by_shape else flat
    return has_faint_levels


def _merge_twins(first: _FlatRow, second: _FlatRow) -> _FlatRow:
    """Of two rows of one shape, the one that later rows are compared with.

    Once flat, a call and a put at one strike differ only by rounding. The more exact one stays.
    """
    if abs(second.level - first.level) > 2 * ROUNDING * (second.size + first.size):
        return first
    kept, dropped = (second, first) if second.size < first.size else (first, second)
    dropped.row.polynomial = ()
    dropped.row.flat = None
    return kept


def _terms(row: Row) -> Polynomial:
    return row.polynomial or ()


def _degree(row: Row) -> int:
    """It is -1 for a row that is 0, or is no polynomial."""
    return len(_terms(row)) - 1


def _about(row: Row, origin: float) -> Row:
    """A copy, as a function of the distance from `origin` if it is a polynomial."""
    if row.polynomial is None:
        return replace(row)
    return replace(row, polynomial=polynomials.about(row.polynomial, origin))


def _reduce(row: Row, pivots: Pivots) -> None:
    """Lower its degree for as long as there is a pivot to do so."""
    while _degree(row) in pivots:
        _cancel(row, pivots[_degree(row)])


def _cancel(row: Row, pivot: Row) -> None:
    """Subtract the multiple of a pivot that leaves the row no term of the pivot's degree."""
    factor = _terms(row)[_degree(pivot)] / _terms(pivot)[-1]
    row.polynomial = polynomials.add(_terms(row), _terms(pivot), -factor)
    row.mix = row.mix | {k: row.mix.get(k, 0) - factor * share for k, share in pivot.mix.items()}


def _size(row: Row, rows: list[Row]) -> float:
    """Of the stated targets that are summed in a row."""
    return sum(abs(float(factor) * rows[k].target) for k, factor in row.mix.items())
