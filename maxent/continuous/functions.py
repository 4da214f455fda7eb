"""Expressions of one variable, evaluated at an exact distance from an anchor.

1 - x has all its digits at 1e-300 below x = 1, and so has (x - 1e6)² beside x = 1e6, because each
polynomial part is expanded about the anchor before it is rounded.
"""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from infotheory.internal import Array
from maxent.continuous import magnitudes, polynomials
from maxent.continuous.interval_arithmetic import can_enclose
from maxent.continuous.magnitudes import Magnitude
from maxent.continuous.polynomials import Polynomial
from maxent.language.expressions import (
    COMPARISONS,
    LOGIC,
    Call,
    Constant,
    Expression,
    Membership,
    Operation,
    walk,
)

_ROUGH = {
    np.remainder,
    np.floor_divide,
    np.floor,
    np.ceil,
    np.rint,
    np.trunc,
    np.fmod,
    np.sin,
    np.cos,
    np.tan,
}
_TOUCHY_AT_ONE = {np.log, np.log2, np.log10, np.arctanh, np.arccos, np.arccosh}
# A difference that is this share of its terms has about three digits left.
_CANCELLED = 1e-13
# Floats hold distances from exp(-this) to exp(this), with room for a factor.
LARGEST_LOG = 690.0


class Nodes(NamedTuple):
    """The points anchors[anchor] + offset.

    Where some lie beyond the range of floats, their offsets stop there and `log_distance` goes on.
    """

    anchors: Array
    anchor: Array
    offset: Array
    log_distance: Array | None = None

    @property
    def x(self) -> Array:
        x: Array = self.anchors[self.anchor] + self.offset
        return x

    @property
    def logs(self) -> Array:
        """The log of each one's distance from its anchor."""
        return np.log(np.abs(self.offset)) if self.log_distance is None else self.log_distance

    @property
    def is_beyond_floats(self) -> Array:
        if self.log_distance is None:
            return np.zeros(len(self.offset), dtype=bool)
        result: Array = np.abs(self.log_distance) > LARGEST_LOG
        return result

    def take(self, chosen: Array) -> Nodes:
        logs = None if self.log_distance is None else self.log_distance[chosen]
        return Nodes(self.anchors, self.anchor[chosen], self.offset[chosen], logs)

    def followed_by(self, other: Nodes) -> Nodes:
        anchor, offset = np.append(self.anchor, other.anchor), np.append(self.offset, other.offset)
        logs = None if self.log_distance is None else np.append(self.log_distance, other.logs)
        return Nodes(self.anchors, anchor, offset, logs)

    @classmethod
    def at(cls, x: Array, anchors: Array) -> Nodes:
        """Plain numbers, each from the nearest of some sorted anchors."""
        nearest = np.searchsorted(anchors[1:] / 2 + anchors[:-1] / 2, x)
        return cls(anchors, nearest, x - anchors[nearest])


class Evaluator:
    """With `whole`, the variable is an integer one, and nothing is singular between its values."""

    def __init__(self, whole: bool) -> None:
        self.whole = whole
        self._expansions: dict[tuple[Polynomial, bytes], Array] = {}

    def _coefficients(self, polynomial: Polynomial, nodes: Nodes) -> Array:
        """[power, node], about each node's anchor."""
        key = polynomial, nodes.anchors.tobytes()
        if key not in self._expansions:
            shifted = (polynomials.about(polynomial, a) for a in nodes.anchors.tolist())
            self._expansions[key] = np.transpose([polynomials.rounded(each) for each in shifted])
        return self._expansions[key].take(nodes.anchor, axis=1)

    def polynomial(self, polynomial: Polynomial, nodes: Nodes) -> Array:
        *lower, values = self._coefficients(polynomial, nodes)
        for coefficients in lower[::-1]:
            values = values * nodes.offset + coefficients
        if nodes.log_distance is not None:
            beyond = nodes.is_beyond_floats
            values[beyond] = self.polynomial_magnitude(polynomial, nodes.take(beyond)).values
        result: Array = values
        return result

    def polynomial_magnitude(self, polynomial: Polynomial, nodes: Nodes) -> Magnitude:
        coefficients = self._coefficients(polynomial, nodes)
        return magnitudes.of_polynomial(coefficients, np.sign(nodes.offset), nodes.logs)

    def __call__(self, expression: Expression, nodes: Nodes) -> Array:
        with np.errstate(all="ignore"):
            plain = nodes._replace(log_distance=None)
            values = np.broadcast_to(self._values(expression, plain), nodes.offset.shape)
            if nodes.log_distance is None or values.dtype.kind not in "bf":
                return values
            if not can_enclose(expression) or (self.whole and is_rough(expression)):
                return values
            values, beyond = values.copy(), nodes.is_beyond_floats
            values[beyond] = self.magnitude(expression, nodes.take(beyond)).values
            return values

    def magnitude(self, expression: Expression, nodes: Nodes) -> Magnitude:
        """The values as signs and logs, which is slower and does not overflow."""

        def leaf(part: Expression) -> Magnitude:
            if (polynomial := polynomials.as_polynomial(part)) is not None:
                return self.polynomial_magnitude(polynomial, nodes)
            return Magnitude.of(self._values(part, nodes._replace(log_distance=None)))

        with np.errstate(all="ignore"):
            sign, log, _ = np.broadcast_arrays(
                *magnitudes.magnitude(expression, leaf), nodes.offset
            )
        return Magnitude(sign, log)

    def is_blurred(self, expression: Expression, nodes: Nodes) -> Array:
        """Where rounding may have taken every digit of some step, as of exp(x) - 1 near 0.

        What is built on that step may then be huge or infinite although the function is not.
        """
        is_blurred = np.full(len(nodes.offset), not can_enclose(expression))
        for part in walk(expression) if can_enclose(expression) else ():
            ufunc = getattr(part, "ufunc", None)
            if ufunc in (np.add, np.subtract) and polynomials.as_polynomial(part) is None:
                total, first = (self.magnitude(each, nodes) for each in (part, part.operands[0]))
                is_blurred |= total.log < first.log + math.log(_CANCELLED)
            elif ufunc in _TOUCHY_AT_ONE:
                is_blurred |= np.abs(self.magnitude(part.operands[0], nodes).log) < _CANCELLED
        return is_blurred

    def _values(self, expression: Expression, nodes: Nodes) -> Array:
        ufunc = getattr(expression, "ufunc", None)
        if self.whole and (isinstance(expression, Call) or ufunc in _ROUGH or ufunc in COMPARISONS):
            x = nodes.x
            if ufunc not in COMPARISONS or is_rough(expression):
                x = np.clip(np.rint(x), -(2**62), 2**62).astype(np.int64)
            return expression.evaluate({variable.key: x for variable in expression.variables})
        if (polynomial := polynomials.as_polynomial(expression)) is not None:
            return self.polynomial(polynomial, nodes)
        if not isinstance(expression, Operation | Call):
            return expression.evaluate({})
        first, last = expression.operands[0], expression.operands[-1]
        if ufunc in COMPARISONS and not (_is_label(first) or _is_label(last)):
            compared: Array = ufunc(self._values(first - last, nodes), 0)
            return compared
        parts = [self._values(operand, nodes) for operand in expression.operands]
        if ufunc is np.log1p:
            return np.where(
                parts[0] < -0.5, np.log(self._values(first + 1, nodes)), np.log1p(parts[0])
            )
        return expression.apply_to(parts)


def _is_label(expression: Expression) -> bool:
    return isinstance(expression, Constant) and isinstance(expression.value, str)


def is_rough(expression: Expression) -> bool:
    """Whether it may change from one integer to the next in ways that no cut marks."""
    return any(
        type(part) is Call or getattr(part, "ufunc", None) in _ROUGH for part in walk(expression)
    )


def is_event(expression: Expression) -> bool:
    ufunc = getattr(expression, "ufunc", None)
    return isinstance(expression, Membership) or ufunc in COMPARISONS or ufunc in LOGIC


def period_of(expression: Expression) -> int | None:
    """On the integers, a period of all its rough parts, if they are remainders such as k % 3.

    None if they are not, or if a break depends on one of them and on the variable besides.
    """
    if not is_rough(expression):
        return 1
    if (period := _period(expression)) is not None:
        return period
    if getattr(expression, "ufunc", None) not in (*LOGIC, np.add, np.subtract, np.multiply):
        return None
    return _common(map(period_of, expression.operands))


def _period(expression: Expression) -> int | None:
    """The period of an expression in which the variable appears only through remainders."""
    if not expression.variables:
        return 1
    if not expression.operands or not can_enclose(expression):
        return None
    if getattr(expression, "ufunc", None) is np.remainder:
        dividend, divisor = map(polynomials.as_polynomial, expression.operands)
        is_whole = all(c.denominator == 1 for c in (*(dividend or ()), *(divisor or ())))
        if dividend and divisor and len(divisor) == 1 and is_whole:
            return abs(int(divisor[0]))
    return _common(map(_period, expression.operands))


def _common(periods: Iterable[int | None]) -> int | None:
    common = 1
    for period in periods:
        if period is None:
            return None
        common = math.lcm(common, period)
    return common
