"""Newton's step for the classifier, with a bound on what an inexact solve may have missed."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from infotheory.internal import Array, OnePart, Parts
from maxent.classifier.loss import Loss
from maxent.classifier.models import LinearModel
from maxent.designs.ridge import Ridge
from maxent.solvers.linear import TINY, conjugate_gradient, inverse_of
from maxent.solvers.newton import Point

# Up to this many weights, the Hessian is formed. A pass over partitions is dear, so it pays longer.
_FORMED = 700
_FORMED_IN_PARTITIONS = 2000
# The largest matrix that is factored once conjugate gradients have proved slow: 200 MB.
LARGEST_FACTOR = 5000
# Limits on the products with the Hessian that one run of conjugate gradients is allowed.
_FEWEST_PRODUCTS = 20
_MOST_PRODUCTS = 1000
# In partitions the costs are not known, so this many are allowed before a factor is tried.
_PRODUCTS_IN_PARTITIONS = 200
# Besides its product, an iteration makes about this many passes over the weights.
_VECTOR_PASSES = 10
# An operation takes about this many times as long in a product with a vector as in a factoring.
_PRODUCT_COST = 50
# Far from the optimum, a step need only cut its residual to this share.
_ROUGH = 0.1
# Where no penalty says more, no direction is taken to be flatter than this, at a unit diagonal.
# A factor leaves so small a residual that it can allow for any that rounding does not hide.
_FLATTEST_FACTORED = 1e-22
_FLATTEST_ITERATED = 1e-10
# The preconditioner takes this share of the diagonal, beside the whole of the penalty. That keeps
# rare features from taking over the first iterations.
_DIAGONAL_SHARE = 0.01
# A slope's rounding error, as a share of √(curvature·objective).
_GRADIENT_ROUNDING = 32 * float(np.finfo(np.float64).eps)


class NewtonStep(NamedTuple):
    """H⁻¹·slopes or near it, and a bound on ½·slopes'·H⁻¹·slopes, the gain of Newton's step."""

    step: Array
    gain: float


def is_small_enough_to_form(parts: Parts[Loss], size: int) -> bool:
    return size <= (_FORMED if isinstance(parts, OnePart) else _FORMED_IN_PARTITIONS)


@dataclass
class Hessian:
    """At a point, over the `free` weights. The last `intercepts` of all weights have no penalty.

    It `is_hard` once conjugate gradients have cost more than a factor would.
    """

    parts: Parts[Loss]
    ridge: Ridge
    intercepts: int
    point: Point
    free: Array
    is_hard: bool

    def times(self, direction: Array) -> Array:
        """Of all the weights."""
        x = self.point.x
        product: Array = self.parts.sum(lambda loss: loss.hessian_times(x, direction))
        product += self.ridge.times(direction)
        return product

    @cached_property
    def matrix(self) -> Array:
        x = self.point.x
        free = self.free
        return self.ridge.added_to(self.parts.sum(lambda loss: loss.hessian(x, free)), free)

    def solve(self, slopes: Array, allowed: float) -> NewtonStep:
        """The bound is close if the gain is near what is `allowed`. Held weights get no step."""
        size = len(self.free)
        smaller_side = min(size, self._row_side)
        can_factor = smaller_side <= LARGEST_FACTOR
        if is_small_enough_to_form(self.parts, size) or (
            self.is_hard and can_factor and size == smaller_side
        ):
            step, gain = self._by_factor(slopes[self.free], allowed)
            return NewtonStep(self._widened(step), gain)

        may_switch = can_factor and not self.is_hard
        most_products = self._products_worth_a_factor() if may_switch else _MOST_PRODUCTS
        x = self.point.x
        curvatures = self.parts.sum(lambda loss: loss.curvatures(x))
        diagonal = (curvatures + self.ridge.diagonal)[self._chosen]
        missed = self._missed_gain(diagonal, _FLATTEST_ITERATED)
        (step, gain), is_done = self._by_iteration(
            slopes[self._chosen], self._preconditioner(diagonal), missed, allowed, most_products
        )
        if may_switch and not is_done:
            self.is_hard = True
            return self.solve(slopes, allowed)
        return NewtonStep(self._widened(step), gain)

    def _by_factor(self, slopes: Array, allowed: float) -> NewtonStep:
        step = self._inverse(slopes)
        step += self._inverse(slopes - self.matrix @ step)  # Undoes most of the factor's ridge.
        missed = self._missed_gain(np.diag(self.matrix), _FLATTEST_FACTORED)
        gain = float(step @ slopes) / 2
        hidden = missed(slopes - self.matrix @ step)
        if gain <= allowed < gain + hidden:
            # Forming the matrix squared some direction's curvature away. Products still see it.
            return self._by_iteration(slopes, self._inverse, missed, allowed, _FEWEST_PRODUCTS)[0]
        return NewtonStep(step, gain + hidden)

    @cached_property
    def _inverse(self) -> Callable[[Array], Array]:
        return inverse_of(self.matrix)

    def _by_iteration(
        self,
        slopes: Array,
        precondition: Callable[[Array], Array],
        missed: Callable[[Array], float],
        allowed: float,
        most_products: int,
    ) -> tuple[NewtonStep, bool]:
        """Also whether `most_products` were enough."""
        iterations = conjugate_gradient(
            lambda direction: self.times(self._widened(direction))[self._chosen],
            precondition,
            slopes,
        )
        for count, (step, residual, remaining) in enumerate(iterations):
            gain = float(step @ slopes) / 2
            is_good_step = remaining <= _ROUGH and gain > allowed
            is_done = is_good_step or missed(residual) <= allowed / 2
            if is_done or count == most_products:
                break
        return NewtonStep(step, gain + missed(residual)), is_done

    def _preconditioner(self, diagonal: Array) -> Callable[[Array], Array]:
        penalties = self.ridge.diagonal[self._chosen]
        if self.is_hard and self._row_side <= LARGEST_FACTOR:
            loss = self._whole_loss
            assert loss is not None
            assert isinstance(loss.model, LinearModel)
            stiffness = penalties + _FLATTEST_ITERATED * diagonal
            stiffness = stiffness.reshape(-1, loss.model.outputs).mean(axis=1)
            stiffness[stiffness == 0] = 1
            p = loss.probabilities(self.point.x)
            return loss.model.row_side_inverse(p, loss.mass, stiffness)
        damped = _DIAGONAL_SHARE * diagonal + np.where(
            penalties > 0, penalties, np.median(penalties)
        )
        inverse = 1 / np.where(damped > TINY, damped, 1)
        return lambda residual: inverse * residual

    def _missed_gain(self, diagonal: Array, flattest: float) -> Callable[[Array], float]:
        """A bound on ½·r'·H⁻¹·r for a residual r, from a diagonal that H is at least."""
        least = self.ridge.least_curvatures()[self._chosen].copy()
        if self.intercepts:
            weights, intercepts = slice(-self.intercepts), slice(-self.intercepts, None)
            # An intercept can be traded against the weights, and then only their penalty holds it.
            trade = (diagonal[weights] / least[weights]).sum()
            least[intercepts] = diagonal[intercepts] / (1 + np.nan_to_num(trade, nan=np.inf))
        inverse = 1 / (least + flattest * diagonal + TINY)
        noise = _GRADIENT_ROUNDING * np.sqrt(diagonal * self.point.value)

        def missed(residual: Array) -> float:
            excess = np.maximum(np.abs(residual) - noise, 0)
            return float(excess**2 @ inverse) / 2

        return missed

    def _products_worth_a_factor(self) -> int:
        """How many products cost as much as forming and factoring the smaller matrix."""
        side = min(len(self.free), self._row_side)
        loss = self._whole_loss
        if loss is None:
            return _PRODUCTS_IN_PARTITIONS
        entries = loss.model.entries + _VECTOR_PASSES * len(self.point.x)
        worth = (side**3 / 3 + side * entries) / (_PRODUCT_COST * entries)
        return int(min(max(worth, _FEWEST_PRODUCTS), _MOST_PRODUCTS))

    @property
    def _whole_loss(self) -> Loss | None:
        return self.parts.part if isinstance(self.parts, OnePart) else None

    @property
    def _row_side(self) -> float:
        """The size of the matrix that solves through the rows, where there is one."""
        loss = self._whole_loss
        if (
            loss is None
            or not isinstance(loss.model, LinearModel)
            or len(self.free) < loss.model.size
        ):
            return math.inf
        return len(loss.y) * loss.model.outputs

    @property
    def _chosen(self) -> Array | slice:
        """`free`, in a form that copies nothing if it is all the weights."""
        return slice(None) if len(self.free) == len(self.point.x) else self.free

    def _widened(self, values: Array) -> Array:
        """From the free weights to all, with 0 for the others."""
        if len(values) == len(self.point.x):
            return values
        widened = np.zeros(len(self.point.x))
        widened[self.free] = values
        return widened
