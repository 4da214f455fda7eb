"""Which expressions change in ways that no list of cuts can mark, and which of those repeat."""

from __future__ import annotations

import math
from collections.abc import Iterable

import numpy as np

from maxent.continuous import polynomials
from maxent.continuous.interval_arithmetic import can_enclose
from maxent.language.expressions import LOGIC, Call, Expression, walk

ROUGH_UFUNCS = {
    *(np.remainder, np.fmod, np.floor_divide),
    *(np.floor, np.ceil, np.rint, np.trunc),
    *(np.sin, np.cos, np.tan),
}


def is_rough(expression: Expression) -> bool:
    """Whether it may change from one integer to the next in ways that no cut marks."""
    # A Membership is a Call too, but its breaks are known.
    return any(type(part) is Call or part.ufunc in ROUGH_UFUNCS for part in walk(expression))


def period_of(expression: Expression) -> int | None:
    """On the integers, a period of all its rough parts, if they are remainders such as k % 3.

    None if they are not, or if a break depends on one of them and on the variable besides.
    """
    if not is_rough(expression):
        return 1
    if (period := _period(expression)) is not None:
        return period
    if expression.ufunc not in (*LOGIC, np.add, np.subtract, np.multiply):
        return None
    return _common(map(period_of, expression.operands))


def _period(expression: Expression) -> int | None:
    """The period of an expression in which the variable appears only through remainders."""
    if not expression.variables:
        return 1
    if not expression.operands or not can_enclose(expression):
        return None
    if expression.ufunc is np.remainder:
        dividend, divisor = map(polynomials.as_polynomial, expression.operands)
        if dividend and divisor and len(divisor) == 1:
            is_whole = all(c.denominator == 1 for c in (*dividend, *divisor))
            if is_whole:
                return abs(int(divisor[0]))
    return _common(map(_period, expression.operands))


def _common(periods: Iterable[int | None]) -> int | None:
    """Their least common multiple, if each is known."""
    common = 1
    for period in periods:
        if period is None:
            return None
        common = math.lcm(common, period)
    return common
