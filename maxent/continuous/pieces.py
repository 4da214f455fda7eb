"""Rows that are polynomials in pieces, such as option payoffs, less what other rows already say.

A call that is deep in the money repeats the mean in all but its last digits. Less the mean it is a
put, which holds just those digits, and holds them exactly.
"""

from __future__ import annotations

import math
from fractions import Fraction
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from infotheory.internal import Array
from maxent.continuous import polynomials
from maxent.continuous.functions import Evaluator, Nodes
from maxent.continuous.polynomials import Polynomial
from maxent.language.expressions import COMPARISONS, Constant, Expression, Operation


class Flattened(NamedTuple):
    """g = f - `polynomial` + `level`, where f equals the polynomial from `low` to `high`.

    `size` is that of the targets which cancel in `level`, and so sets its rounding.
    """

    low: float
    high: float
    polynomial: Polynomial
    level: float
    size: float

    def values(self, f: Array, evaluate: Evaluator, nodes: Nodes) -> Array:
        anchors = nodes.anchors[nodes.anchor]
        is_inside = (anchors - self.low + nodes.offset > 0) & (
            anchors - self.high + nodes.offset < 0
        )
        return np.where(is_inside, 0, f - evaluate.polynomial(self.polynomial, nodes)) + self.level


def is_in_pieces(expression: Expression) -> bool:
    """Whether it only chooses among polynomials."""
    branch = _branch_at(expression, Fraction(0))
    return branch is not None and polynomials.as_polynomial(branch) is not None


def pieces_of(expression: Expression, breaks: list[float]) -> list[Polynomial] | None:
    """The polynomial on each stretch that sorted breaks make of the line, if there is one."""
    knots = [Fraction(point) for point in breaks]
    if not knots:
        return None
    middles = [(a + b) / 2 for a, b in pairwise(knots)]
    beside = [Fraction(math.ulp(end)) * 4 for end in (breaks[0], breaks[-1])]
    pieces = []
    for x in [knots[0] - beside[0], *middles, knots[-1] + beside[1]]:
        branch = _branch_at(expression, x)
        if branch is None or (piece := polynomials.as_polynomial(branch)) is None:
            return None
        pieces.append(piece)
    return pieces


def _branch_at(expression: Expression, x: Fraction) -> Expression | None:
    """The expression, with each choice among polynomials made as it is at x."""
    if not isinstance(expression, Operation):
        return expression
    operands = [part for o in expression.operands if (part := _branch_at(o, x)) is not None]
    if len(operands) < len(expression.operands):
        return None
    ufunc, first, last = expression.ufunc, operands[0], operands[-1]
    if ufunc not in (*COMPARISONS, np.maximum, np.minimum, np.absolute):
        return Operation(ufunc, operands)
    deciding = polynomials.as_polynomial(first if ufunc is np.absolute else first - last)
    if deciding is None:
        return None
    value = sum(coefficient * x**power for power, coefficient in enumerate(deciding))
    if ufunc in COMPARISONS:
        return Constant(int(ufunc((value > 0) - (value < 0), 0)))
    if ufunc is np.absolute:
        return first if value > 0 else -first
    return first if (value > 0) == (ufunc is np.maximum) else last
