"""Expressions of one variable, evaluated at an exact distance from an anchor.

1 - x has all its digits at 1e-300 below x = 1, and so has (x - 1e6)² beside x = 1e6, because each
polynomial part is expanded about the anchor before it is rounded.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from infotheory.columns.column import Array
from maxent.continuous import polynomials
from maxent.continuous.polynomials import Polynomial
from maxent.language.expressions import (
    COMPARISONS,
    LOGIC,
    Call,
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
_TWO_SIDED = {*COMPARISONS, np.maximum, np.minimum, np.fmax, np.fmin}
_SMOOTH = {
    *LOGIC,
    np.add,
    np.subtract,
    np.multiply,
    np.negative,
    np.square,
    np.exp,
    np.sin,
    np.cos,
    np.tanh,
}
_MOST_ROOTS = 64


class Nodes(NamedTuple):
    """The points anchors[anchor] + offset."""

    anchors: Array
    anchor: Array
    offset: Array

    @property
    def x(self) -> Array:
        x: Array = self.anchors[self.anchor] + self.offset
        return x

    def take(self, chosen: Array) -> Nodes:
        return Nodes(self.anchors, self.anchor[chosen], self.offset[chosen])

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

    def polynomial(self, polynomial: Polynomial, nodes: Nodes) -> Array:
        key = polynomial, nodes.anchors.tobytes()
        if key not in self._expansions:
            shifted = (polynomials.about(polynomial, a) for a in nodes.anchors.tolist())
            self._expansions[key] = np.transpose([polynomials.rounded(own) for own in shifted])
        *lower, values = self._expansions[key][:, nodes.anchor]
        for coefficients in lower[::-1]:
            values = values * nodes.offset + coefficients
        result: Array = values
        return result

    def __call__(self, expression: Expression, nodes: Nodes) -> Array:
        with np.errstate(all="ignore"):
            return np.broadcast_to(self._values(expression, nodes), nodes.offset.shape)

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
        if ufunc in COMPARISONS:
            compared: Array = ufunc(self._values(first - last, nodes), 0)
            return compared
        parts = [self._values(operand, nodes) for operand in expression.operands]
        if ufunc is np.log1p:
            return np.where(
                parts[0] < -0.5, np.log(self._values(first + 1, nodes)), np.log1p(parts[0])
            )
        return expression.apply_to(parts)


def is_rough(expression: Expression) -> bool:
    """Whether it may change from one integer to the next in ways that `breaks` does not find."""
    return any(
        type(part) is Call or getattr(part, "ufunc", None) in _ROUGH for part in walk(expression)
    )


def is_event(expression: Expression) -> bool:
    ufunc = getattr(expression, "ufunc", None)
    return isinstance(expression, Membership) or ufunc in COMPARISONS or ufunc in LOGIC


def breaks(expression: Expression, probes: Array) -> list[float]:
    """Where the expression may jump, bend or blow up."""
    found = []
    for part in walk(expression):
        if isinstance(part, Membership):
            found += [root for m in part.members for root in roots(part.operands[0] - m, probes)]
        elif not isinstance(part, Operation) or part.ufunc in _SMOOTH:
            continue
        elif part.ufunc in _TWO_SIDED:
            found += roots(part.operands[0] - part.operands[1], probes)
        elif polynomials.as_polynomial(part) is None:
            inner = part.operands[-1 if part.ufunc is np.true_divide else 0]
            found += roots(inner + 1 if part.ufunc is np.log1p else inner, probes)
    return found


def roots(expression: Expression, probes: Array) -> list[float]:
    """Exact for a polynomial, and otherwise found by bisection between some sorted probes."""
    if (polynomial := polynomials.as_polynomial(expression)) is not None:
        return polynomials.real_roots(polynomial)

    def is_above(x: Array) -> Array:
        values = expression.evaluate({variable.key: x for variable in expression.variables})
        return np.sign(np.broadcast_to(values, x.shape).astype(np.float64))

    signs = is_above(probes)
    changes = np.flatnonzero(np.abs(np.diff(signs)) > 0)
    if not 0 < len(changes) <= _MOST_ROOTS:
        return []
    low, high = probes[changes], probes[changes + 1]
    for _ in range(12):  # Each round narrows 32-fold.
        grid = np.linspace(low, high, 33, axis=1)
        has_changed = is_above(grid.ravel()).reshape(grid.shape) != signs[changes, None]
        step = np.maximum(has_changed.argmax(axis=1), 1)
        low, high = grid[np.arange(len(low)), step - 1], grid[np.arange(len(low)), step]
    return list(high.tolist())


def probes_between(low: float, high: float, around: list[float]) -> Array:
    """Points at every scale from the ends, from 0 and from some others."""
    steps = 10 ** np.concatenate(
        [np.arange(-100, -12, 4), np.arange(-12, 15, 0.05), np.arange(15, 101, 4)]
    )
    origins = np.array([origin for origin in (low, high, 0.0, *around) if np.isfinite(origin)])
    points = origins[:, None] + np.concatenate([-steps, steps])
    even = np.linspace(low, high, 513) if np.isfinite(high - low) else np.zeros(0)
    points = np.unique(np.concatenate([points.ravel(), even]))
    inside: Array = points[(low < points) & (points < high)]
    return inside
