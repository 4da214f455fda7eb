"""Polynomials with exact coefficients, so that moving the origin loses no digits."""

from __future__ import annotations

import math
import numbers
from fractions import Fraction
from itertools import pairwise, zip_longest
from typing import TypeAlias

import numpy as np

from infotheory.internal import Array
from maxent.language.expressions import Constant, Expression, Operation
from maxent.language.variables import Variable

# Coefficients from the constant up. The last is not 0, so the zero polynomial has none.
Polynomial: TypeAlias = tuple[Fraction, ...]

_MOST_DEGREE = 64
# No cut can lie farther out than this.
_FARTHEST_ROOT = 1e300


def add(first: Polynomial, second: Polynomial, factor: Fraction | int = 1) -> Polynomial:
    """first + factor·second."""
    total = [
        a + factor * b if b else a for a, b in zip_longest(first, second, fillvalue=Fraction())
    ]
    while total and not total[-1]:
        total.pop()
    return tuple(total)


def multiply(first: Polynomial, second: Polynomial) -> Polynomial:
    product: Polynomial = ()
    for power, coefficient in enumerate(first):
        if coefficient:
            product = add(product, (Fraction(),) * power + second, coefficient)
    return product


def derivative(polynomial: Polynomial) -> Polynomial:
    return tuple(power * coefficient for power, coefficient in enumerate(polynomial))[1:]


def constant(value: float) -> Polynomial:
    return (Fraction(value),) if value else ()


def as_polynomial(expression: Expression) -> Polynomial | None:
    if isinstance(expression, Variable):
        return Fraction(0), Fraction(1)
    if isinstance(expression, Constant):
        value = expression.value
        return (
            constant(float(value))
            if isinstance(value, numbers.Real) and math.isfinite(value)
            else None
        )
    if not isinstance(expression, Operation):
        return None
    parts = [part for part in map(as_polynomial, expression.operands) if part is not None]
    if len(parts) < len(expression.operands):
        return None
    ufunc, first, last = expression.ufunc, parts[0], parts[-1]
    if ufunc in (np.add, np.subtract, np.negative):
        return add(first if len(parts) == 2 else (), last, 1 if ufunc is np.add else -1)
    if ufunc in (np.multiply, np.square):
        return multiply(first, last)
    if ufunc is np.true_divide and len(last) == 1:
        return add((), first, 1 / last[0])
    if ufunc is np.power and len(last) == 1 and last[0] in range(_MOST_DEGREE + 1):
        if first == (Fraction(0), Fraction(1)):
            return (Fraction(),) * int(last[0]) + (Fraction(1),)
        result = constant(1)
        for _ in range(int(last[0])):
            result = multiply(result, first)
        return result
    return None


def about(polynomial: Polynomial, origin: float) -> Polynomial:
    """The same function, of the distance from `origin`."""
    if not origin or len(polynomial) < 2:
        return polynomial
    # In whole numbers, which is far quicker than in fractions.
    top, bottom = float(origin).as_integer_ratio()
    common, degree = math.lcm(*(c.denominator for c in polynomial)), len(polynomial) - 1
    whole = [
        c.numerator * (common // c.denominator) * bottom ** (degree - k)
        for k, c in enumerate(polynomial)
    ]
    for start in range(degree):
        for k in range(degree - 1, start - 1, -1):
            whole[k] += top * whole[k + 1]
    return tuple(Fraction(c, common * bottom ** (degree - k)) for k, c in enumerate(whole))


def rounded(polynomial: Polynomial, length: int = 1) -> Array:
    """The coefficients as floats, padded with zeros."""
    floats = np.zeros(max(len(polynomial), length))
    floats[: len(polynomial)] = polynomial
    return floats


def real_roots(polynomial: Polynomial) -> list[float]:
    """Every one, to the nearest float. Between two roots of the derivative there is at most one."""
    if len(polynomial) < 2:
        return []
    if len(polynomial) == 2:
        root = -polynomial[0] / polynomial[1]
        return [float(root)] if abs(root) < _FARTHEST_ROOT else []

    def at(x: float) -> Fraction:
        value, exact = Fraction(), Fraction(x)
        for coefficient in reversed(polynomial):
            value = value * exact + coefficient
        return value

    turns = real_roots(derivative(polynomial))
    # A turn is a root too if the next float moves the value by more than its distance from 0.
    roots = [x for x in turns if abs(at(x)) <= abs(at(x + 2 * math.ulp(x)) - at(x))]
    for low, high in pairwise([-_FARTHEST_ROOT, *turns, _FARTHEST_ROOT]):
        if (start := at(low)) * at(high) < 0:
            while (middle := _middle_float(low, high)) not in (low, high):
                low, high = (middle, high) if (at(middle) < 0) == (start < 0) else (low, middle)
            roots.append(min(low, high, key=lambda x: abs(at(x))))
    return sorted(set(roots))


def _middle_float(low: float, high: float) -> float:
    """About halfway in the count of floats, so that bisection is as quick at any scale."""
    if low < 0 < high:
        return 0.0
    first, last = np.abs([low, high]).view(np.int64).tolist()
    return math.copysign(np.int64((first + last) // 2).view(np.float64), low + high) + 0.0


def approximate_roots(polynomial: Polynomial) -> list[float]:
    """Quicker than `real_roots`, but it may lose those that lie close together."""
    if len(polynomial) < 2:
        return []
    centre = float(-polynomial[-2] / polynomial[-1] / (len(polynomial) - 1))
    offsets = np.roots(rounded(about(polynomial, centre))[::-1])
    roots = []
    for root in (centre + offsets.real[np.abs(offsets.imag) <= 1e-7 * np.abs(offsets)]).tolist():
        for _ in range(2):  # Newton's method, on exact values.
            value, slope = about(polynomial, root)[:2]
            if slope and abs(value / slope) < 1e-3 * abs(root - centre):
                root -= float(value / slope)
        roots.append(root)
    return roots
