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
from maxent.continuous.functions import Evaluator
from maxent.continuous.nodes import Nodes
from maxent.continuous.polynomials import Polynomial
from maxent.language.expressions import COMPARISONS, Constant, Expression, Operation

# A break is rounded, so the outer pieces are read this many floats past the first and the last.
_FLOATS_PAST = 4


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
        outside = f - evaluate.polynomial(self.polynomial, nodes)
        return np.where(nodes.are_between(self.low, self.high), 0, outside) + self.level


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
    before = knots[0] - _FLOATS_PAST * Fraction(math.ulp(breaks[0]))
    after = knots[-1] + _FLOATS_PAST * Fraction(math.ulp(breaks[-1]))
    pieces = []
    for x in [before, *middles, after]:
        branch = _branch_at(expression, x)
        piece = None if branch is None else polynomials.as_polynomial(branch)
        if piece is None:
            return None
        pieces.append(piece)
    return pieces


def _branch_at(expression: Expression, x: Fraction) -> Expression | None:
    """The expression, with each choice among polynomials made as it is at x."""
    if not isinstance(expression, Operation):
        return expression
    operands = []
    for operand in expression.operands:
        branch = _branch_at(operand, x)
        if branch is None:
            return None
        operands.append(branch)
    ufunc = expression.ufunc
    first, last = operands[0], operands[-1]
    if ufunc not in (*COMPARISONS, np.maximum, np.minimum, np.absolute):
        return Operation(ufunc, operands)
    deciding = polynomials.as_polynomial(first if ufunc is np.absolute else first - last)
    if deciding is None:
        return None
    value = polynomials.value_at(deciding, x)
    if ufunc in COMPARISONS:
        sign = 0 if value == 0 else (1 if value > 0 else -1)
        return Constant(int(ufunc(sign, 0)))
    if ufunc is np.absolute:
        return first if value > 0 else -first
    larger, smaller = (first, last) if value > 0 else (last, first)
    return larger if ufunc is np.maximum else smaller
