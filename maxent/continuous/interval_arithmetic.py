"""Interval arithmetic: bounds on an expression, and on its slope, over each of many cells.

The bounds hold to rounding. They may be wider than the truth, and close in as a cell shrinks.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from infotheory.internal import Array
from maxent.language.expressions import (
    COMPARISONS,
    EXACT_IN_FLOAT,
    Expression,
    Membership,
    Operation,
    walk,
)
from maxent.language.variables import Variable


class Bounds(NamedTuple):
    """Both are NaN in a cell where the function is defined nowhere."""

    low: Array
    high: Array


class Enclosure(NamedTuple):
    """The slope is unbounded in a cell where the function may jump."""

    value: Bounds
    slope: Bounds


def enclose(expression: Expression, cells: Bounds) -> Enclosure:
    """Only for an expression that `can_enclose`."""
    with np.errstate(all="ignore"):
        value, slope = _enclose(expression, cells)
    low, high, least_slope, most_slope, _ = np.broadcast_arrays(*value, *slope, cells.low)
    return Enclosure(Bounds(low, high), Bounds(least_slope, most_slope))


def can_enclose(expression: Expression) -> bool:
    return not any(map(is_opaque, walk(expression)))


def is_opaque(part: Expression) -> bool:
    """Whether this step of an expression is known only by the values that it returns."""
    if isinstance(part, Operation):
        return part.ufunc not in _RULES
    return bool(part.operands) and not isinstance(part, Membership)


def _enclose(expression: Expression, cells: Bounds) -> Enclosure:
    if isinstance(expression, Variable):
        return Enclosure(cells, _exactly(1))
    if not expression.operands:
        return _constant(float(expression.evaluate({})))
    operands = [_enclose(operand, cells) for operand in expression.operands]
    if isinstance(expression, Operation):
        return _RULES[expression.ufunc](*operands)
    assert isinstance(expression, Membership)
    event = _constant(0)
    for member in expression.members:
        event = _maximum(event, _compare(np.equal, operands[0], _constant(member)))
    return event


def _exactly(number: float) -> Bounds:
    return Bounds(np.array(float(number)), np.array(float(number)))


def _constant(number: float) -> Enclosure:
    return Enclosure(_exactly(number), _exactly(0))


def _between(first: Array, second: Array) -> Bounds:
    return Bounds(np.minimum(first, second), np.maximum(first, second))


def _where(condition: Array, chosen: Bounds, otherwise: Bounds) -> Bounds:
    return Bounds(*(np.where(condition, a, b) for a, b in zip(chosen, otherwise, strict=True)))


_ANYTHING = Bounds(np.array(-np.inf), np.array(np.inf))


def _sum(first: Bounds, second: Bounds) -> Bounds:
    low, high = first.low + second.low, first.high + second.high
    return _where(np.isnan(low) != np.isnan(high), _ANYTHING, Bounds(low, high))


def _negated(bounds: Bounds) -> Bounds:
    return Bounds(-bounds.high, -bounds.low)


def _product(first: Bounds, second: Bounds) -> Bounds:
    corners = np.array(np.broadcast_arrays(*(a * b for a in first for b in second)))
    corners[np.isnan(corners)] = 0  # Zero times a bound that is infinite.
    is_undefined = np.isnan(first.low) | np.isnan(second.low)
    return _where(is_undefined, _exactly(np.nan), Bounds(corners.min(axis=0), corners.max(axis=0)))


def _size(bounds: Bounds) -> Bounds:
    """Bounds on the absolute value."""
    low, high = bounds
    return Bounds(np.maximum(np.maximum(low, -high), 0), np.maximum(-low, high))


def _raised(base: Bounds, exponent: float) -> Bounds:
    if exponent % 2 == 0:
        base = _size(base)
    elif exponent % 1 != 0:
        base = _clipped(base, 0, math.inf)
    # An end at 0 is approached from inside the cell, which gives a pole its sign.
    low = base.low + 0.0  # Adding 0 turns -0 into 0.
    high = np.where((base.high == 0) & (base.low < 0), -0.0, base.high)
    has_pole = (exponent < 0) & (low < 0) & (high > 0)
    return _where(has_pole, _ANYTHING, _between(low**exponent, high**exponent))


def _clipped(bounds: Bounds, least: float, most: float) -> Bounds:
    inside = Bounds(np.maximum(bounds.low, least), np.minimum(bounds.high, most))
    return _where(inside.low > inside.high, _exactly(np.nan), inside)


def _wave(angle: Bounds, function: np.ufunc, crest: float) -> Bounds:
    """Bounds on sin or cos, which is 1 at the angle `crest`."""

    def passes(phase: float) -> Array:
        first, last = ((end - phase) / math.tau for end in angle)
        has_whole_turn: Array = np.ceil(first) <= last
        return has_whole_turn

    ends = _between(function(angle.low), function(angle.high))
    return Bounds(
        np.where(passes(crest + math.pi), -1, ends.low), np.where(passes(crest), 1, ends.high)
    )


def _add(first: Enclosure, second: Enclosure) -> Enclosure:
    return Enclosure(_sum(first.value, second.value), _sum(first.slope, second.slope))


def _negative(operand: Enclosure) -> Enclosure:
    return Enclosure(_negated(operand.value), _negated(operand.slope))


def _subtract(first: Enclosure, second: Enclosure) -> Enclosure:
    return _add(first, _negative(second))


def _multiply(first: Enclosure, second: Enclosure) -> Enclosure:
    slope = _sum(_product(first.slope, second.value), _product(first.value, second.slope))
    return Enclosure(_product(first.value, second.value), slope)


def _chain(value: Bounds, derivative: Bounds, operand: Enclosure) -> Enclosure:
    """The chain rule. A jump in the operand, or a pole, leaves the slope unbounded."""
    may_jump = np.isinf(operand.slope.low) & np.isinf(operand.slope.high) & (value.low < value.high)
    has_pole = np.isinf(value.low) & np.isinf(value.high)
    return Enclosure(
        value, _where(may_jump | has_pole, _ANYTHING, _product(derivative, operand.slope))
    )


def _fixed_power(base: Enclosure, exponent: float) -> Enclosure:
    derivative = _product(_exactly(exponent), _raised(base.value, exponent - 1))
    return _chain(_raised(base.value, exponent), derivative, base)


def _power(base: Enclosure, exponent: Enclosure) -> Enclosure:
    if np.ndim(exponent.value.low) == 0:
        return _fixed_power(base, float(exponent.value.low))
    value, slope = _RULES[np.exp](_multiply(exponent, _RULES[np.log](base)))
    # A negative base has a power wherever the exponent is whole.
    is_negative = base.value.low < 0
    return Enclosure(_where(is_negative, _ANYTHING, value), _where(is_negative, _ANYTHING, slope))


def _divide(first: Enclosure, second: Enclosure) -> Enclosure:
    return _multiply(first, _fixed_power(second, -1))


def _maximum(first: Enclosure, second: Enclosure) -> Enclosure:
    value = Bounds(*map(np.maximum, first.value, second.value))
    either = Bounds(
        np.minimum(first.slope.low, second.slope.low),
        np.maximum(first.slope.high, second.slope.high),
    )
    slope = _where(first.value.high < second.value.low, second.slope, either)
    return Enclosure(value, _where(first.value.low > second.value.high, first.slope, slope))


def _minimum(first: Enclosure, second: Enclosure) -> Enclosure:
    return _negative(_maximum(_negative(first), _negative(second)))


def _absolute(operand: Enclosure) -> Enclosure:
    return Enclosure(_size(operand.value), _maximum(operand, _negative(operand)).slope)


def _steps(value: Bounds) -> Enclosure:
    """For a function that is constant between its jumps."""
    return Enclosure(value, _where(value.low < value.high, _ANYTHING, _exactly(0)))


def _compare(ufunc: np.ufunc, first: Enclosure, second: Enclosure) -> Enclosure:
    low, high = _subtract(first, second).value
    outcomes = np.array([ufunc(end, 0) for end in (low, high, np.clip(0, low, high))], dtype=float)
    return _steps(Bounds(outcomes.min(axis=0), outcomes.max(axis=0)))


def _remainder(first: Enclosure, second: Enclosure, rounding: np.ufunc) -> Enclosure:
    quotient = _RULES[rounding](_divide(first, second))
    exact = _subtract(first, _multiply(second, quotient))
    if rounding is np.trunc:  # fmod has the sign of the dividend, and % that of the divisor.
        anywhere = Bounds(-_size(second.value).high, _size(second.value).high)
    else:
        anywhere = Bounds(np.minimum(second.value.low, 0), np.maximum(second.value.high, 0))
    is_one_period = (quotient.value.low == quotient.value.high) & (
        np.abs(first.value.low) < EXACT_IN_FLOAT
    )
    return Enclosure(_where(is_one_period, exact.value, anywhere), exact.slope)


def _monotone(
    function: np.ufunc,
    derivative: Callable[[Array], Array],
    least: float = -math.inf,
    most: float = math.inf,
) -> Callable[[Enclosure], Enclosure]:
    """For a function that is monotone on its domain, as its derivative is on each side of 0."""

    def rule(operand: Enclosure) -> Enclosure:
        low, high = _clipped(operand.value, least, most)
        slopes = np.array([derivative(end) for end in (low, high, np.clip(0, low, high))])
        value = _between(function(low), function(high))
        return _chain(value, Bounds(slopes.min(axis=0), slopes.max(axis=0)), operand)

    return rule


def _sin(angle: Enclosure) -> Enclosure:
    return _chain(_wave(angle.value, np.sin, math.pi / 2), _wave(angle.value, np.cos, 0), angle)


def _cos(angle: Enclosure) -> Enclosure:
    derivative = _negated(_wave(angle.value, np.sin, math.pi / 2))
    return _chain(_wave(angle.value, np.cos, 0), derivative, angle)


def _cosh(operand: Enclosure) -> Enclosure:
    value = Bounds(*map(np.cosh, _size(operand.value)))
    return _chain(value, Bounds(*map(np.sinh, operand.value)), operand)


def _rounding(function: np.ufunc) -> Callable[[Enclosure], Enclosure]:
    return lambda operand: _steps(Bounds(*map(function, operand.value)))


def _comparison(ufunc: np.ufunc) -> Callable[[Enclosure, Enclosure], Enclosure]:
    return lambda first, second: _compare(ufunc, first, second)


def _is_true(operand: Enclosure) -> Enclosure:
    return _compare(np.not_equal, operand, _constant(0))


_RULES: dict[np.ufunc, Callable[..., Enclosure]] = {
    np.add: _add,
    np.subtract: _subtract,
    np.negative: _negative,
    np.multiply: _multiply,
    np.true_divide: _divide,
    np.power: _power,
    np.square: lambda operand: _fixed_power(operand, 2),
    np.sqrt: lambda operand: _fixed_power(operand, 0.5),
    np.reciprocal: lambda operand: _fixed_power(operand, -1),
    np.sin: _sin,
    np.cos: _cos,
    np.tan: lambda angle: _divide(_sin(angle), _cos(angle)),
    np.cosh: _cosh,
    np.exp: _monotone(np.exp, np.exp),
    np.expm1: _monotone(np.expm1, np.exp),
    np.exp2: _monotone(np.exp2, lambda x: np.exp2(x) * math.log(2)),
    np.log: _monotone(np.log, lambda x: 1 / np.abs(x), 0),
    np.log2: _monotone(np.log2, lambda x: 1 / np.abs(x) / math.log(2), 0),
    np.log10: _monotone(np.log10, lambda x: 1 / np.abs(x) / math.log(10), 0),
    np.log1p: _monotone(np.log1p, lambda x: 1 / (1 + x), -1),
    np.cbrt: _monotone(np.cbrt, lambda x: 1 / (3 * np.cbrt(x) ** 2)),
    np.sinh: _monotone(np.sinh, np.cosh),
    np.tanh: _monotone(np.tanh, lambda x: 1 / np.cosh(x) ** 2),
    np.arctan: _monotone(np.arctan, lambda x: 1 / (1 + x**2)),
    np.arcsinh: _monotone(np.arcsinh, lambda x: 1 / np.hypot(1, x)),
    np.arcsin: _monotone(np.arcsin, lambda x: 1 / np.sqrt(1 - x**2), -1, 1),
    np.arccos: _monotone(np.arccos, lambda x: -1 / np.sqrt(1 - x**2), -1, 1),
    np.arctanh: _monotone(np.arctanh, lambda x: 1 / (1 - x**2), -1, 1),
    np.arccosh: _monotone(np.arccosh, lambda x: 1 / np.sqrt(x**2 - 1), 1),
    np.floor_divide: lambda first, second: _RULES[np.floor](_divide(first, second)),
    np.remainder: lambda first, second: _remainder(first, second, np.floor),
    np.fmod: lambda first, second: _remainder(first, second, np.trunc),
    **dict.fromkeys([np.absolute, np.fabs], _absolute),
    **dict.fromkeys([np.maximum, np.fmax], _maximum),
    **dict.fromkeys([np.minimum, np.fmin], _minimum),
    **{ufunc: _rounding(ufunc) for ufunc in (np.floor, np.ceil, np.rint, np.trunc, np.sign)},
    **{ufunc: _comparison(ufunc) for ufunc in COMPARISONS},
    **dict.fromkeys(
        [np.bitwise_and, np.logical_and], lambda a, b: _minimum(_is_true(a), _is_true(b))
    ),
    **dict.fromkeys(
        [np.bitwise_or, np.logical_or], lambda a, b: _maximum(_is_true(a), _is_true(b))
    ),
    **dict.fromkeys(
        [np.bitwise_xor, np.logical_xor],
        lambda a, b: _compare(np.not_equal, _is_true(a), _is_true(b)),
    ),
    **dict.fromkeys([np.invert, np.logical_not], lambda a: _compare(np.equal, a, _constant(0))),
}
