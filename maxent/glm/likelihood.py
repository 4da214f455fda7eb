"""A GLM's negative log-likelihood, as sums over parts of the rows."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Any, NamedTuple

import numpy as np

from infotheory.internal import Array, OnePart, Parts, blas_threads, run, spans
from maxent.designs.conditioning import ColumnBasis
from maxent.designs.observations import Observations
from maxent.designs.ridge import Ridge
from maxent.glm.links import PerRow
from maxent.glm.responses import Response
from maxent.solvers.linear import TINY, inverse_of
from maxent.solvers.newton import Point

# A block of rows stays in the cache, but is long beside the Gram matrix that each block makes.
_ROWS_A_BLOCK = 1 << 14
_BLOCK_ROWS_A_COLUMN = 100
# A row's curvature counts as at least this share of Fisher's, which keeps the Hessian convex.
_LEAST_CURVATURE = 1e-3
# The rounding error of the loss, as a share of the sum of its terms' sizes.
_LOSS_ROUNDING = 1e-13
# No column is redundant here, so only rounding can make a Hessian singular.
TRACE_OF_RIDGE = 1e-15


class RowTotals(NamedTuple):
    """The number of rows, and sums over them. With no offset, its sum is 0."""

    rows: int
    mass: float
    weighted_y: float
    y: float
    offset: float


class _LossSums(NamedTuple):
    x: Array
    # As `FittedRows.loss_and_score` gives them.
    sums: Array


class _Information(NamedTuple):
    x: Array
    is_observed: bool
    matrix: Array


@dataclass
class Likelihood:
    """Σ mass·loss + ½·l2·‖β‖², over the columns of `basis`. The last is the intercept's.

    It remembers what it worked out at the last x, which it knows by identity.
    """

    parts: Parts[Observations]
    basis: ColumnBasis
    response: Response
    l2: float
    n_jobs: int | None

    def __post_init__(self) -> None:
        self.width = len(self.basis.kept)
        self.ridge = Ridge.in_basis(self.l2, self.basis)
        # If it is set, the next `inverse_hessian` uses it and spares a pass over the rows.
        self.first_hessian: Array | None = None
        self._last_etas: tuple[Array | None, dict[int, Array]] = None, {}
        self._last_sums: _LossSums | None = None
        self._last_information: _Information | None = None

    def map(self, change: Callable[[Observations], Observations | None]) -> Likelihood:
        return replace(self, parts=self.parts.map(change))

    def in_basis(self, basis: ColumnBasis) -> Likelihood:
        if len(basis.kept) == self.width and not len(basis.mixed):
            return self
        parts = self.parts.map(lambda rows: replace(rows, design=basis.apply(rows.design)))
        return replace(self, parts=parts, basis=basis)

    @cached_property
    def totals(self) -> RowTotals:
        def sums(rows: Observations) -> Array:
            weighted_y = np.einsum("i,i", rows.y, rows.mass)
            offset = 0 if rows.offset is None else rows.offset.sum()
            return np.array([len(rows.y), rows.mass.sum(), weighted_y, rows.y.sum(), offset])

        # With no parts, the sum is a bare 0.
        count, *others = np.broadcast_to(self.parts.sum(sums), len(RowTotals._fields))
        return RowTotals(int(count), *map(float, others))

    @property
    def start_mean(self) -> float:
        return self.response.start_mean(self.totals.weighted_y / self.totals.mass)

    def sum_at(
        self,
        x: Array,
        function: Callable[[FittedRows], Any],
        merge: Callable[[Any, Any], Any] = Parts.add,
    ) -> Any:
        """`function` of each block of rows at x, summed or otherwise merged."""
        # A task for Dask must not hold `self`.
        response = self.response
        block_rows = self._block_rows

        def of_block(rows: Observations, eta: Array | None = None) -> Any:
            with np.errstate(all="ignore"):
                eta = rows.predictor(x) if eta is None else eta
                return function(FittedRows(rows, eta, response))

        def of_partition(rows: Observations) -> Any:
            summaries = [of_block(rows.take(span)) for span in spans(len(rows.y), block_rows)]
            return _merged(summaries, merge)

        if not isinstance(self.parts, OnePart):
            with blas_threads(1):
                return self.parts.reduce(of_partition, merge)
        if x is not self._last_etas[0]:
            self._last_etas = x, {}
        etas = self._last_etas[1]
        blocks = self._blocks

        def of_kept_block(number: int) -> Any:
            if number not in etas:
                with np.errstate(all="ignore"):
                    etas[number] = blocks[number].predictor(x)
            return of_block(blocks[number], etas[number])

        if len(blocks) == 1:
            return of_kept_block(0)
        with blas_threads(1):  # Once woken, its threads spin on cores that the blocks could use.
            work = len(blocks) * block_rows * self.width
            return _merged(run(of_kept_block, range(len(blocks)), self.n_jobs, work), merge)

    @property
    def _block_rows(self) -> int:
        return max(_ROWS_A_BLOCK, _BLOCK_ROWS_A_COLUMN * self.width)

    @cached_property
    def _blocks(self) -> list[Observations]:
        assert isinstance(self.parts, OnePart)
        rows = self.parts.part
        if rows is None:
            return []
        if len(rows.y) <= self._block_rows:
            return [rows]
        return [rows.take(span) for span in spans(len(rows.y), self._block_rows)]

    def at(self, x: Array) -> Point:
        if self._last_sums is None or self._last_sums.x is not x:
            self._last_sums = self._loss_sums(x)
        sums = self._last_sums.sums
        loss, size_of_terms, score = sums[0], sums[1], sums[2:]
        if not np.isfinite(sums).all():
            return Point(x, math.inf, score, 0.0)
        gradient = self.ridge.times(x) - score
        return Point(x, loss + self.ridge.value(x), gradient, _LOSS_ROUNDING * size_of_terms)

    def _loss_sums(self, x: Array) -> _LossSums:
        if isinstance(self.parts, OnePart):
            sums = self.sum_at(x, FittedRows.loss_and_score)
        else:  # The Hessian here is almost always wanted next, and would cost another pass.
            sums, hessian = self.sum_at(
                x, lambda rows: (rows.loss_and_score(), rows.information(observed=True))
            )
            self._last_information = _Information(x, True, self.ridge.added_to(hessian))
        return _LossSums(x, sums)

    def information(self, x: Array, observed: bool = False) -> Array:
        """Fisher's or, if asked for, the Hessian itself, kept convex. Do not write to it."""
        is_observed = observed or self.response.is_canonical  # The two are then the same.
        last = self._last_information
        if last is None or last.x is not x or last.is_observed != is_observed:
            matrix = self.sum_at(x, lambda rows: rows.information(observed))
            last = self._last_information = _Information(
                x, is_observed, self.ridge.added_to(matrix)
            )
        return last.matrix

    def inverse_hessian(self, point: Point) -> Callable[[Array], Array]:
        hessian = self.first_hessian
        self.first_hessian = None
        if hessian is None:
            hessian = self.information(point.x, observed=True)
        return inverse_of(hessian, TRACE_OF_RIDGE)


def _merged(summaries: list[Any], merge: Callable[[Any, Any], Any]) -> Any:
    with np.errstate(all="ignore"):
        return reduce(merge, summaries) if summaries else None


class FittedRows:
    """Some rows at some η, with their `mean` μ, its `slope` dμ/dη and its `bend` d²μ/dη²."""

    def __init__(self, rows: Observations, eta: Array, response: Response) -> None:
        self.design = rows.design
        self.y = rows.y
        self.mass = np.ascontiguousarray(rows.mass)
        self.eta = eta
        self.response = response
        self.mean, self.slope, self.bend = response.link.mean(eta)
        self.complement = response.complement(eta)

    @property
    def losses(self) -> Array:
        return self.response.loss_at(self.eta, self.y, self.mean, self.complement)

    @property
    def residuals(self) -> Array:
        return self.response.residuals(self.y, self.mean, self.complement)

    @property
    def variances(self) -> PerRow:
        return self.response.variance(self.mean, self.complement)[0] + TINY

    @property
    def curvatures(self) -> Array:
        """Fisher's information about each row's η."""
        if self.response.is_canonical:
            return np.broadcast_to(self.slope, len(self.y))
        return np.broadcast_to(self.slope * (self.slope / self.variances), len(self.y))

    @property
    def scores(self) -> Array:
        """Each row's log-likelihood, differentiated in η."""
        if self.response.is_canonical:
            return self.residuals
        scores: Array = self.residuals * self.slope / self.variances
        return scores

    def loss_and_score(self) -> Array:
        """The loss, the sum of its terms' sizes, and then minus its gradient."""
        losses = self.mass * self.losses
        score = self.design.transposed_dot(self.mass * self.scores)
        size_of_terms = np.abs(losses).sum()
        if self.response.least_loss_size:
            size_of_terms += self.response.least_loss_size * self.mass.sum()
        return np.concatenate([[losses.sum(), size_of_terms], score])

    def information(self, observed: bool) -> Array:
        """X'WX, with Fisher's weights or with the observed curvature of each row's loss."""
        weights = self.curvatures
        if observed and not self.response.is_canonical:
            variance_slope = self.response.variance(self.mean, self.complement)[1]
            correction = self.residuals / self.variances * (self.bend - weights * variance_slope)
            # With the identity link, the loss at y = 0 is linear. A floor would jam it at μ = 0.
            floor = 0.0 if self.response.link.is_identity else _LEAST_CURVATURE
            weights = np.maximum(weights - correction, floor * weights)
        gram: Array = self.design.gram(self.mass * weights)
        return gram
