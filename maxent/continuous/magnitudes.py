"""Expressions as signs and logs, for values and distances that floats cannot hold.

A gamma density of shape 0.001 has half its mass below 1e-300, and exp(0.99·t) overflows while
exp(-t) still makes up for it. In logs both are ordinary numbers.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from infotheory.internal import Array
from maxent.continuous import polynomials
from maxent.language.expressions import COMPARISONS, Expression, Operation

# Below exp(-this), f(u) equals u to rounding. Above exp(this), 1 + u equals u.
_NEGLIGIBLE_LOG = 40.0
# An exponent comes back from its log a rounding error off, so one this near a whole number is it.
_NEARLY_WHOLE = 1e-14
_LIKE_ITS_OPERAND = {
    *(np.sin, np.tan, np.sinh, np.tanh, np.expm1, np.log1p),
    *(np.arcsin, np.arctan, np.arcsinh, np.arctanh),
}
_LOG_OF_BASE = {np.log: 1.0, np.log2: math.log(2), np.log10: math.log(10)}
_EXPONENTS: dict[np.ufunc, float] = {np.square: 2.0, np.sqrt: 0.5, np.reciprocal: -1.0}


class Magnitude(NamedTuple):
    """sign·exp(log). The log is NaN where it is not known."""

    sign: Array
    log: Array

    @classmethod
    def of(cls, values: Array) -> Magnitude:
        values = np.asarray(values, dtype=np.float64)
        return cls(np.sign(values), np.log(np.abs(values)))

    @property
    def values(self) -> Array:
        values: Array = self.sign * np.exp(self.log)
        return values


def of_polynomial(coefficients: Array, direction: Array, log_distance: Array) -> Magnitude:
    """From coefficients[power, node] about each node's anchor."""
    powers = np.arange(len(coefficients))[:, None]
    signs, logs = Magnitude.of(coefficients)
    return _total(signs * direction**powers, logs + powers * log_distance)


def magnitude(expression: Expression, leaf: Callable[[Expression], Magnitude]) -> Magnitude:
    """`leaf` evaluates the polynomials, and the parts that are not NumPy functions."""
    if not isinstance(expression, Operation) or polynomials.as_polynomial(expression) is not None:
        return leaf(expression)
    ufunc, operands = expression.ufunc, expression.operands
    if ufunc in COMPARISONS:
        difference = magnitude(operands[0] - operands[1], leaf)
        return Magnitude.of(ufunc(difference.sign, 0))
    parts = [magnitude(operand, leaf) for operand in operands]
    first = parts[0]
    if (in_logs := _of_arithmetic(ufunc, first, parts[-1])) is not None:
        return in_logs
    # Any other function is taken of plain floats, and then mended where those fail it.
    is_logical = ufunc.__name__.startswith(("bitwise", "invert"))
    plain = Magnitude.of(ufunc(*(part.sign != 0 if is_logical else part.values for part in parts)))
    if ufunc is np.log1p:
        is_small = np.abs(first.values) < 0.5
        plain = _where(is_small, plain, Magnitude.of(magnitude(operands[0] + 1, leaf).log))
    if ufunc in (np.cosh, np.sinh, np.expm1):
        log = first.values if ufunc is np.expm1 else np.abs(first.values) - math.log(2)
        plain = _where(log > _NEGLIGIBLE_LOG, Magnitude(plain.sign, log), plain)
    if ufunc in _LIKE_ITS_OPERAND:
        plain = _where(first.log < -_NEGLIGIBLE_LOG, first, plain)
    return plain


def _of_arithmetic(ufunc: np.ufunc, first: Magnitude, last: Magnitude) -> Magnitude | None:
    """For the functions that can be taken without leaving the logs, and else None."""
    if ufunc in (np.add, np.subtract):
        return _plus(first, last, 1 if ufunc is np.add else -1)
    if ufunc is np.negative:
        return Magnitude(-first.sign, first.log)
    if ufunc in (np.absolute, np.fabs):
        return Magnitude(np.abs(first.sign), first.log)
    if ufunc is np.multiply:
        is_zero = (first.sign == 0) | (last.sign == 0)
        return Magnitude(first.sign * last.sign, np.where(is_zero, -np.inf, first.log + last.log))
    if ufunc is np.true_divide:
        return Magnitude(np.where(last.sign < 0, -first.sign, first.sign), first.log - last.log)
    if ufunc is np.power or ufunc in _EXPONENTS:
        exponent = last.values if ufunc is np.power else _EXPONENTS[ufunc]
        is_whole = np.abs(exponent - np.rint(exponent)) < _NEARLY_WHOLE * np.abs(exponent)
        exponent = np.where(is_whole, np.rint(exponent), exponent)
        sign = np.sign(first.sign**exponent)
        return Magnitude(sign, np.where(np.isnan(sign), np.nan, exponent * first.log))
    if ufunc in (np.exp, np.exp2):
        return Magnitude(np.ones(1), first.values * (1 if ufunc is np.exp else math.log(2)))
    if ufunc in _LOG_OF_BASE:
        return Magnitude.of(np.where(first.sign < 0, np.nan, first.log) / _LOG_OF_BASE[ufunc])
    if ufunc in (np.maximum, np.minimum):
        is_larger = _plus(first, last, -1).sign > 0
        is_first = is_larger if ufunc is np.maximum else ~is_larger
        return _where(is_first | np.isnan(first.log), first, last)
    return None


def _where(condition: Array, chosen: Magnitude, otherwise: Magnitude) -> Magnitude:
    return Magnitude(*(np.where(condition, a, b) for a, b in zip(chosen, otherwise, strict=True)))


def _plus(first: Magnitude, last: Magnitude, factor: int) -> Magnitude:
    """first + factor·last, for a factor of 1 or -1."""
    both = np.array(np.broadcast_arrays(first.sign, factor * last.sign, first.log, last.log))
    return _total(signs=both[:2], logs=both[2:])


def _total(signs: Array, logs: Array) -> Magnitude:
    """The sum along the first axis."""
    top = logs.max(axis=0)
    total = Magnitude.of((signs * np.where(logs == top, 1, np.exp(logs - top))).sum(axis=0))
    return Magnitude(total.sign, total.log + top)
