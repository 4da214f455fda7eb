"""Polynomials with exact coefficients, so that moving the origin loses no digits."""

from __future__ import annotations

import math
import numbers
from fractions import Fraction
from functools import partial
from itertools import pairwise, zip_longest
from typing import TypeAlias

import numpy as np

from infotheory.internal import Array
from maxent.continuous.nodes import HUGE
from maxent.language.expressions import Constant, Expression, Operation
from maxent.language.variables import Variable

# Coefficients from the constant up. The last is not 0, so the zero polynomial has none.
Polynomial: TypeAlias = tuple[Fraction, ...]

_X: Polynomial = (Fraction(0), Fraction(1))
# A higher power is evaluated like any other function, and not expanded.
_MOST_DEGREE = 64
# No cut can lie farther out than this.
_FARTHEST_ROOT = HUGE
# A root from NumPy is real if its imaginary part is below this share of it. It is then polished by
# so many steps of Newton's method, each below the last share of its distance from the roots' mean.
_NEARLY_REAL = 1e-7
_NEWTON_STEPS = 2
_LONGEST_STEP = 1e-3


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


def value_at(polynomial: Polynomial, x: float | Fraction) -> Fraction:
    exact = Fraction(x)
    value = Fraction()
    for coefficient in reversed(polynomial):
        value = value * exact + coefficient
    return value


def as_polynomial(expression: Expression) -> Polynomial | None:
    """The expression expanded, or None if it is not built as a polynomial."""
    if isinstance(expression, Variable):
        return _X
    if isinstance(expression, Constant):
        value = expression.value
        is_number = isinstance(value, numbers.Real) and math.isfinite(value)
        return constant(float(value)) if is_number else None
    if not isinstance(expression, Operation):
        return None
    parts = [part for part in map(as_polynomial, expression.operands) if part is not None]
    if len(parts) < len(expression.operands):
        return None
    ufunc = expression.ufunc
    first, last = parts[0], parts[-1]
    if ufunc is np.add:
        return add(first, last)
    if ufunc is np.subtract:
        return add(first, last, -1)
    if ufunc is np.negative:
        return add((), first, -1)
    if ufunc in (np.multiply, np.square):
        return multiply(first, last)
    if ufunc is np.true_divide and len(last) == 1:
        return add((), first, 1 / last[0])
    if ufunc is np.power and len(last) == 1 and last[0] in range(_MOST_DEGREE + 1):
        return _power(first, int(last[0]))
    return None


def _power(base: Polynomial, exponent: int) -> Polynomial:
    if base == _X:
        return (Fraction(),) * exponent + (Fraction(1),)
    power = constant(1)
    for _ in range(exponent):
        power = multiply(power, base)
    return power


def about(polynomial: Polynomial, origin: float) -> Polynomial:
    """The same function, of the distance from `origin`."""
    if not origin or len(polynomial) < 2:
        return polynomial
    # Repeated synthetic division. In whole numbers, which is far quicker than in fractions.
    top, bottom = float(origin).as_integer_ratio()
    common = math.lcm(*(c.denominator for c in polynomial))
    degree = len(polynomial) - 1
    whole = [
        c.numerator * (common // c.denominator) * bottom ** (degree - k)
        for k, c in enumerate(polynomial)
    ]
    for start in range(degree):
        for k in range(degree - 1, start - 1, -1):
            whole[k] += top * whole[k + 1]
    return tuple(Fraction(c, common * bottom ** (degree - k)) for k, c in enumerate(whole))


def rounded(polynomial: Polynomial) -> Array:
    """The coefficients as floats. The zero polynomial gets one, which is 0."""
    floats = np.zeros(max(len(polynomial), 1))
    floats[: len(polynomial)] = polynomial
    return floats


def real_roots(polynomial: Polynomial) -> list[float]:
    """Every one, to the nearest float. Between two roots of the derivative there is at most one."""
    if len(polynomial) < 2:
        return []
    if len(polynomial) == 2:
        root = -polynomial[0] / polynomial[1]
        return [float(root)] if abs(root) < _FARTHEST_ROOT else []
    at = partial(value_at, polynomial)
    turns = real_roots(derivative(polynomial))
    # A turn is a root too if the next float moves the value by more than its distance from 0.
    roots = [x for x in turns if abs(at(x)) <= abs(at(x + 2 * math.ulp(x)) - at(x))]
    for low, high in pairwise([-_FARTHEST_ROOT, *turns, _FARTHEST_ROOT]):
        if at(low) * at(high) < 0:
            roots.append(_bisect(polynomial, low, high))
    return sorted(set(roots))


def _bisect(polynomial: Polynomial, low: float, high: float) -> float:
    """The float nearest the root between two points at which the signs differ."""
    starts_negative = value_at(polynomial, low) < 0
    while (middle := _middle_float(low, high)) not in (low, high):
        if (value_at(polynomial, middle) < 0) == starts_negative:
            low = middle
        else:
            high = middle
    return min(low, high, key=lambda x: abs(value_at(polynomial, x)))


def _middle_float(low: float, high: float) -> float:
    """About halfway in the count of floats, so that bisection is as quick at any scale."""
    if low < 0 < high:
        return 0.0
    first, last = np.abs([low, high]).view(np.int64).tolist()
    size = np.int64((first + last) // 2).view(np.float64)
    return math.copysign(size, low + high) + 0.0  # Adding 0 turns -0 into 0.


def approximate_roots(polynomial: Polynomial) -> list[float]:
    """Quicker than `real_roots`, but it may lose those that lie close together."""
    if len(polynomial) < 2:
        return []
    # The mean of all the roots, complex ones too.
    centre = float(-polynomial[-2] / polynomial[-1] / (len(polynomial) - 1))
    offsets = np.roots(rounded(about(polynomial, centre))[::-1])
    is_real = np.abs(offsets.imag) <= _NEARLY_REAL * np.abs(offsets)
    roots = []
    for root in (centre + offsets.real[is_real]).tolist():
        for _ in range(_NEWTON_STEPS):
            value, slope = about(polynomial, root)[:2]
            if slope and abs(value / slope) < _LONGEST_STEP * abs(root - centre):
                root -= float(value / slope)
        roots.append(root)
    return roots
