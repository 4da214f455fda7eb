"""Expressions of one variable, evaluated at an exact distance from an anchor.

1 - x has all its digits at 1e-300 below x = 1, and so has (x - 1e6)² beside x = 1e6, because each
polynomial part is expanded about the anchor before it is rounded.
"""

from __future__ import annotations

import math

import numpy as np

from infotheory.internal import Array
from maxent.continuous import magnitudes, polynomials
from maxent.continuous.interval_arithmetic import can_enclose
from maxent.continuous.magnitudes import Magnitude
from maxent.continuous.nodes import Nodes
from maxent.continuous.polynomials import Polynomial
from maxent.continuous.roughness import ROUGH_UFUNCS, is_rough
from maxent.language.expressions import (
    COMPARISONS,
    Call,
    Constant,
    Expression,
    Operation,
    evaluate_at,
    walk,
)

# These are 0 or infinite at 1, so near it they keep only the digits of their operand less 1.
_TOUCHY_AT_ONE = {np.log, np.log2, np.log10, np.arctanh, np.arccos, np.arccosh}
# A difference that is this share of its terms has about three digits left.
_CANCELLED = 1e-13
# Integers are clipped to this, which int64 holds with room to spare.
_LARGEST_INTEGER = 2**62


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
        """By Horner's rule in the offsets."""
        *lower, values = self._coefficients(polynomial, nodes)
        for coefficients in lower[::-1]:
            values = values * nodes.offset + coefficients
        if nodes.log_distance is not None:
            beyond = nodes.is_beyond_floats
            values[beyond] = self.polynomial_magnitude(polynomial, nodes.take(beyond)).values
        return np.asarray(values)

    def polynomial_magnitude(self, polynomial: Polynomial, nodes: Nodes) -> Magnitude:
        coefficients = self._coefficients(polynomial, nodes)
        return magnitudes.of_polynomial(coefficients, np.sign(nodes.offset), nodes.logs)

    def __call__(self, expression: Expression, nodes: Nodes) -> Array:
        with np.errstate(all="ignore"):
            values = self._values(expression, nodes.within_floats())
            values = np.broadcast_to(values, nodes.offset.shape)
            if nodes.log_distance is None or values.dtype.kind not in "bf":
                return values
            if not self.reaches_beyond_floats(expression):
                return values
            beyond = nodes.is_beyond_floats
            values = values.copy()
            values[beyond] = self.magnitude(expression, nodes.take(beyond)).values
            return values

    def reaches_beyond_floats(self, expression: Expression) -> bool:
        """Whether `magnitude` can follow it there."""
        return can_enclose(expression) and not (self.whole and is_rough(expression))

    def magnitude(self, expression: Expression, nodes: Nodes) -> Magnitude:
        """The values as signs and logs, which is slower and does not overflow."""

        def leaf(part: Expression) -> Magnitude:
            if (polynomial := polynomials.as_polynomial(part)) is not None:
                return self.polynomial_magnitude(polynomial, nodes)
            return Magnitude.of(self._values(part, nodes.within_floats()))

        with np.errstate(all="ignore"):
            sign, log, _ = np.broadcast_arrays(
                *magnitudes.magnitude(expression, leaf), nodes.offset
            )
        return Magnitude(sign, log)

    def is_blurred(self, expression: Expression, nodes: Nodes) -> Array:
        """Where rounding may have taken every digit of some step, as of exp(x) - 1 near 0.

        What is built on that step may then be huge or infinite although the function is not.
        """
        if not can_enclose(expression):
            return np.ones(len(nodes.offset), dtype=bool)
        is_blurred = np.zeros(len(nodes.offset), dtype=bool)
        for part in walk(expression):
            if part.ufunc in (np.add, np.subtract) and polynomials.as_polynomial(part) is None:
                total = self.magnitude(part, nodes)
                first_term = self.magnitude(part.operands[0], nodes)
                is_blurred |= total.log < first_term.log + math.log(_CANCELLED)
            elif part.ufunc in _TOUCHY_AT_ONE:
                is_blurred |= np.abs(self.magnitude(part.operands[0], nodes).log) < _CANCELLED
        return is_blurred

    def _values(self, expression: Expression, nodes: Nodes) -> Array:
        ufunc = expression.ufunc
        if self.whole and _needs_integers(expression):
            x = np.clip(np.rint(nodes.x), -_LARGEST_INTEGER, _LARGEST_INTEGER)
            return evaluate_at(expression, x.astype(np.int64))
        if self.whole and ufunc in COMPARISONS:
            return evaluate_at(expression, nodes.x)
        if (polynomial := polynomials.as_polynomial(expression)) is not None:
            return self.polynomial(polynomial, nodes)
        if not isinstance(expression, Operation | Call):
            return expression.evaluate({})
        first, last = expression.operands[0], expression.operands[-1]
        if ufunc in COMPARISONS and not (_is_label(first) or _is_label(last)):
            # The difference keeps its digits where the two sides would round to one float.
            compared: Array = ufunc(self._values(first - last, nodes), 0)
            return compared
        parts = [self._values(operand, nodes) for operand in expression.operands]
        if ufunc is np.log1p:
            # Near -1, the digits are in 1 + u and no longer in u.
            (u,) = parts
            return np.where(u < -0.5, np.log(self._values(first + 1, nodes)), np.log1p(u))
        return expression.apply_to(parts)


def _needs_integers(step: Expression) -> bool:
    """Whether, for an integer variable, it must not be evaluated between the integers."""
    if step.ufunc in COMPARISONS:
        return is_rough(step)
    return isinstance(step, Call) or step.ufunc in ROUGH_UFUNCS


def _is_label(expression: Expression) -> bool:
    return isinstance(expression, Constant) and isinstance(expression.value, str)
