"""A GLM's negative log-likelihood, as sums over parts of the rows."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Any, NamedTuple

import numpy as np

from infotheory.internal import Array, Merge, OnePart, Parts, add, blas_threads, run, spans
from maxent.designs.conditioning import ColumnBasis
from maxent.designs.observations import Observations
from maxent.designs.ridge import Ridge
from maxent.glm.links import LINKS, RESPONSES
from maxent.solvers.linear import inverse_of
from maxent.solvers.newton import Point

_ROWS_A_BLOCK = 1 << 14
# A row's curvature counts as at least this share of Fisher's, which keeps the Hessian convex.
_LEAST_CURVATURE = 1e-3
# No column is redundant here, so only rounding can make a Hessian singular.
TRACE_OF_RIDGE = 1e-15


class Facts(NamedTuple):
    """The number of rows, and sums over them. With no offset, its sum is 0."""

    rows: int
    mass: float
    weighted_y: float
    y: float
    offset: float


@dataclass
class Likelihood:
    """Σ mass·loss + ½·strength·‖β‖², over the columns of `basis`. The last is the intercept's."""

    parts: Parts[Observations]
    basis: ColumnBasis
    family: str
    link: str
    strength: float
    n_jobs: int | None

    def __post_init__(self) -> None:
        self.response, self.width = RESPONSES[self.family], len(self.basis.kept)
        self.ridge = Ridge.in_basis(self.strength, self.basis)
        # Whether η must stay above 0.
        self.has_edge = self.link in ("identity", "inverse") and self.family != "gaussian"
        self.stand_in: Array | None = None  # A Hessian to take the first steps with.
        self._last: tuple[Array | None, dict[int, Array]] = None, {}
        self._sums: tuple[Array, Array] | None = None
        self._information: tuple[Array, bool, Array] | None = None

    def map(self, change: Callable[[Observations], Observations | None]) -> Likelihood:
        return replace(self, parts=self.parts.map(change))

    def in_basis(self, basis: ColumnBasis) -> Likelihood:
        if len(basis.kept) == self.width and not len(basis.mixed):
            return self
        parts = self.parts.map(lambda rows: replace(rows, design=basis.apply(rows.design)))
        return replace(self, parts=parts, basis=basis)

    @cached_property
    def facts(self) -> Facts:
        def sums(rows: Observations) -> Array:
            weighted, offset = np.einsum("i,i", rows.y, rows.mass), rows.offset
            return np.array(
                [
                    len(rows.y),
                    rows.mass.sum(),
                    weighted,
                    rows.y.sum(),
                    0 if offset is None else offset.sum(),
                ]
            )

        rows, *others = np.zeros(5) + self.parts.sum(sums)
        return Facts(int(rows), *map(float, others))

    def total(self, function: Callable[[Fitted], Any], x: Array, merge: Merge[Any] = add) -> Any:
        """`function` of each block of rows at x, summed. A block stays in the cache."""
        family, link, step = self.family, self.link, self._step

        def of_block(rows: Observations, eta: Array | None = None) -> Any:
            with np.errstate(all="ignore"):
                return function(
                    Fitted(rows, rows.predictor(x) if eta is None else eta, family, link)
                )

        def of_partition(rows: Observations) -> Any:
            return _merged([of_block(rows.take(span)) for span in spans(len(rows.y), step)], merge)

        if not isinstance(self.parts, OnePart):
            with blas_threads(1):
                return self.parts.reduce(of_partition, merge)
        if x is not self._last[0]:
            self._last = x, {}
        blocks, predictors = self._blocks, self._last[1]

        def of_kept_block(number: int) -> Any:
            if number not in predictors:
                with np.errstate(all="ignore"):
                    predictors[number] = blocks[number].predictor(x)
            return of_block(blocks[number], predictors[number])

        if len(blocks) == 1:
            return of_kept_block(0)
        with blas_threads(1):  # Once woken, its threads spin on cores that the blocks could use.
            work = len(blocks) * step * self.width
            return _merged(run(of_kept_block, range(len(blocks)), self.n_jobs, work), merge)

    @property
    def _step(self) -> int:
        return max(_ROWS_A_BLOCK, 100 * self.width)

    @cached_property
    def _blocks(self) -> list[Observations]:
        assert isinstance(self.parts, OnePart)
        rows = self.parts.part
        if rows is None or len(rows.y) <= self._step:
            return [] if rows is None else [rows]
        return [rows.take(span) for span in spans(len(rows.y), self._step)]

    def at(self, x: Array) -> Point:
        if self._sums is None or self._sums[0] is not x:
            if isinstance(self.parts, OnePart):
                sums = self.total(Fitted.loss_and_slopes, x)
            else:  # The Hessian here is almost always wanted next, and would cost another pass.
                sums, hessian = self.total(lambda p: (p.loss_and_slopes(), p.information(True)), x)
                self._information = x, True, self.ridge.added_to(hessian)
            self._sums = x, sums
        sums = self._sums[1]
        if not np.isfinite(sums).all():
            return Point(x, math.inf, sums[2:], 0.0)
        value = sums[0] + self.ridge.value(x)
        return Point(x, value, self.ridge.times(x) - sums[2:], 1e-13 * sums[1])

    def information(self, x: Array, observed: bool = False) -> Array:
        """Fisher's or, if asked for, the Hessian itself, kept convex. Do not write to it."""
        is_hessian, last = observed or self.link == self.response.canonical, self._information
        if last is None or last[0] is not x or last[1] != is_hessian:
            information = self.total(lambda part: part.information(observed), x)
            self._information = last = x, is_hessian, self.ridge.added_to(information)
        return last[2]

    def inverse_hessian(self, point: Point) -> Callable[[Array], Array]:
        hessian, self.stand_in = self.stand_in, None
        hessian = self.information(point.x, observed=True) if hessian is None else hessian
        return inverse_of(hessian, TRACE_OF_RIDGE)


def _merged(summaries: list[Any], merge: Merge[Any]) -> Any:
    with np.errstate(all="ignore"):
        return reduce(merge, summaries) if summaries else None


def signs_of(y: Array, family: str) -> Array:
    """The way that η must go for a row to be fitted perfectly, or 0 if it cannot be."""
    signs: Array = ((y == 1) & (family == "binomial")) - 1.0 * (y == 0)
    return signs


class Fitted:
    """Some rows at some η: μ, its two derivatives in η, and 1 - μ if that matters."""

    def __init__(self, rows: Observations, eta: Array, family: str, link: str) -> None:
        self.design, self.y, self.mass = rows.design, rows.y, np.ascontiguousarray(rows.mass)
        self.eta, self.family, self.response = eta, family, RESPONSES[family]
        self.mean, self.slope, self.bend = LINKS[link].mean(eta)
        self.rest = LINKS[link].mean(-eta)[0] if family == "binomial" else None
        self._is_canonical = link == self.response.canonical
        # The identity link is linear in a row with y = 0, and a floor there would jam it at μ = 0.
        self._least_curvature = 0.0 if link == "identity" else _LEAST_CURVATURE

    @property
    def signs(self) -> Array:
        return signs_of(self.y, self.family)

    @property
    def losses(self) -> Array:
        losses: Array = self.response.loss(self.y, self.mean, self.rest)
        return losses

    @property
    def residuals(self) -> Array:
        """y - μ."""
        y, mean, rest = self.y, self.mean, self.rest
        residuals: Array = y - mean if rest is None else y * rest - (1 - y) * mean
        return residuals

    @property
    def variances(self) -> Any:
        return self.response.variance(self.mean, self.rest)[0] + 1e-300

    @property
    def scores(self) -> Array:
        """Each row's log-likelihood, differentiated in η."""
        if self._is_canonical:
            return self.residuals
        scores: Array = self.residuals * self.slope / self.variances
        return scores

    def loss_and_slopes(self) -> Array:
        """The loss, the sum of its terms' sizes, and then minus its gradient."""
        losses = self.mass * self.losses
        slopes = self.design.transposed_dot(self.mass * self.scores)
        # The log of a probability near 1 is small, but its rounding error is not.
        size = np.abs(losses).sum() + (0 if self.rest is None else self.mass.sum() / 100)
        return np.concatenate([[losses.sum(), size], slopes])

    def information(self, observed: bool) -> Array:
        weights = self.slope * (self.slope / self.variances)
        if observed and not self._is_canonical:
            change = self.response.variance(self.mean, self.rest)[1]
            exact = weights - self.residuals / self.variances * (self.bend - weights * change)
            weights = np.maximum(exact, self._least_curvature * weights)
        gram: Array = self.design.gram(self.mass * weights)
        return gram
