"""The loss with its penalties, and the check that a point is within `tol` of its minimum."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from infotheory.internal import Array, OnePart, Parts
from maxent.classifier.hessian import Hessian, NewtonStep, is_small_enough_to_form
from maxent.classifier.loss import FADING, Loss
from maxent.designs.ridge import Ridge
from maxent.solvers.first_order import slopes_at_zero
from maxent.solvers.newton import Iterate, Point

# The objective's rounding error, as a share of it, and for each row whose loss is near 0.
_ROUNDING = 1e-14
_ROW_ROUNDING = 2e-16
# `tol` is relative to the objective, or to this much a row. A perfect fit has no minimum, only a
# loss that falls toward 0, and a weak penalty stops it closer to 0 than probabilities have digits.
_LEAST_LOSS = 1e-4
_LEAST_PENALISED_LOSS = 1e-7
# A check frees more weights, or leaves out fading classes, at most this many times.
_MOST_CHECK_ROUNDS = 8


@dataclass
class PenalisedLoss:
    """The loss + `ridge` + Σ l1·|w|. A point's value has all three, and its gradient the first two.

    `mass` is that of all the rows. The last `intercepts` weights have no penalty.
    """

    parts: Parts[Loss]
    mass: float
    ridge: Ridge
    l1: Array
    intercepts: int
    tol: float

    def __post_init__(self) -> None:
        self.size = len(self.l1)
        self.has_l1 = bool(self.l1.any())
        self.is_penalised = self.has_l1 or bool(self.ridge.diagonal.any())
        # All the rows, for the solvers that need them at hand. None if they are in partitions.
        self.loss: Loss | None = self.parts.part if isinstance(self.parts, OnePart) else None
        self.has_small_hessian = is_small_enough_to_form(self.parts, self.size)
        self._last_hessian: Hessian | None = None
        self._last_solved: tuple[Hessian, Array, NewtonStep] | None = None

    def value(self, x: Array) -> float:
        return float(self.parts.sum(lambda loss: loss.value(x))) + self._penalty(x)

    def at(self, x: Array) -> Point:
        with np.errstate(all="ignore"):
            loss, gradient = self.parts.sum(lambda loss: loss.value_and_gradient(x))
            gradient += self.ridge.times(x)
            return self.point(x, loss + self._penalty(x), gradient)

    def point(self, x: Array, value: float, gradient: Array) -> Point:
        if not math.isfinite(value):
            return Point(x, math.inf, gradient, 0.0)
        return Point(x, value, gradient, _ROUNDING * value + _ROW_ROUNDING * self.mass)

    def _penalty(self, x: Array) -> float:
        return self.ridge.value(x) + (float(self.l1 @ np.abs(x)) if self.has_l1 else 0.0)

    @cached_property
    def typical_steps(self) -> Array:
        """For each weight, the step that the curvature at 0 suggests."""
        start = np.zeros(self.size)
        diagonal = self.parts.sum(lambda loss: loss.curvatures(start)) + self.ridge.diagonal
        steps: Array = 1 / np.sqrt(np.where(diagonal > 0, diagonal, 1))
        return steps

    def hessian(self, point: Point, free: Array) -> Hessian:
        """Over the `free` weights. The last one is kept, with what it has worked out."""
        last = self._last_hessian
        if last is None or last.point is not point or not np.array_equal(last.free, free):
            is_hard = last is not None and last.is_hard
            self._last_hessian = last = Hessian(
                self.parts, self.ridge, self.intercepts, point, free, is_hard
            )
        return last

    def inverse_hessian(self, point: Point) -> Callable[[Array], Array]:
        hessian = self.hessian(point, np.arange(self.size))

        def solve(gradient: Array) -> Array:
            step = self._solve(hessian, gradient).step
            if self.intercepts < 2:
                return step
            # Adding to every class's weight alike changes nothing, so rounding could drift far.
            by_column = step.reshape(-1, self.intercepts)
            return np.ravel(by_column - by_column.mean(axis=1, keepdims=True))

        return solve

    def _solve(self, hessian: Hessian, slopes: Array) -> NewtonStep:
        """The check often asks for what Newton's method has just solved."""
        last = self._last_solved
        if last is None or last[0] is not hessian or last[1] is not slopes:
            with np.errstate(all="ignore"):  # A step along a flat direction may overflow.
                solved = hessian.solve(slopes, self.allowed_gap(hessian.point.value))
            self._last_solved = last = hessian, slopes, solved
        return last[2]

    def allowed_gap(self, value: float) -> float:
        """How far above the minimum a point with this value may be."""
        least = _LEAST_PENALISED_LOSS if self.is_penalised else _LEAST_LOSS
        return max(self.tol, _ROUNDING) * max(value, least * self.mass)

    def is_optimal(self, iterate: Iterate) -> bool:
        """A method's own estimate only says when it is worth checking."""
        allowed = self.allowed_gap(iterate.point.value)
        if not iterate.decrement <= math.sqrt(2 * allowed):
            return False
        return iterate.is_bound or self._is_within(iterate.point, allowed)

    def _is_within(self, point: Point, allowed: float) -> bool:
        """Whether the objective can fall by no more than this.

        The probabilities after Newton's step, taken to first order, are a point of the dual. If
        none falls by more than a share f < 1, its gap is at most 1 + f times the step's gain, in
        any units. Where one would, as for a row far out in some column, the loss is replaced by a
        lower one without that term. Likewise |w| is replaced by a line below it, through the
        weight's sign, and a weight at 0 stays there only if its slope is within l1 after the step.
        """
        x = point.x
        objective = self
        left_out = 0.0
        signs = np.where(x != 0, np.sign(x), self._leaving_signs(point.gradient))
        for _ in range(_MOST_CHECK_ROUNDS):
            hessian = objective.hessian(point, np.flatnonzero((signs != 0) | (self.l1 == 0)))
            slopes = point.gradient + self.l1 * signs if self.has_l1 else point.gradient
            step, gain = objective._solve(hessian, slopes)
            if not gain + left_out <= allowed:
                return False
            if len(hessian.free) < self.size:
                leaving = self._leaving_signs(point.gradient - hessian.times(step))
                joining = np.where(signs == 0, leaving, 0)
                if joining[self.l1 > 0].any():
                    signs = signs + joining
                    continue
            fall = objective._steepest_fall(x, -step) if step.any() else 0.0
            if fall < FADING:
                return (1 + fall) * gain + left_out <= allowed
            objective, point, left_out = objective._without_fading(point, -step)
        return False

    def _leaving_signs(self, gradient: Array) -> Array:
        """The way that each weight would go from 0, if its slope outweighs l1."""
        signs: Array = -np.sign(slopes_at_zero(gradient, self.l1))
        return signs

    def _steepest_fall(self, x: Array, step: Array) -> float:
        return float(self.parts.max(lambda loss: loss.falls(x, step).max()))

    def _without_fading(self, point: Point, step: Array) -> tuple[PenalisedLoss, Point, float]:
        """A lower objective, the point with its gradient, and how much lower it is there."""
        x = point.x
        lower = replace(self, parts=self.parts.map(lambda loss: loss.without_fading(x, step)))
        gradient, left_out = lower.parts.sum(lambda loss: (loss.gradient(x), loss.left_out))
        return lower, replace(point, gradient=gradient + self.ridge.times(x)), left_out
