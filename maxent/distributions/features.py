"""The constraints as functions on the states, whose means are to be held at or beside 0."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from infotheory.internal import Array, matmul, spans

EPSILON = float(np.finfo(np.float64).eps)
# Numbers this close, relative to their size, are taken to differ only by rounding.
ROUNDING = 64 * EPSILON

_CACHED_VALUES = 1 << 17
# A sparse product of this many terms is over in well under a second, so Ctrl-C is not kept waiting.
_SPARSE_PRODUCTS_AT_ONCE = 1 << 26


@dataclass(frozen=True)
class Features:
    """g = f - shift for each row. The f are `columns`, and then the columns of sparse `indicators`.

    Many states are never stacked, so a fit needs little memory beyond the columns. `offsets` is the
    size of what was subtracted, here or before, which sets the rounding error in g. `log_prior` is
    each state's, or None if all are alike.
    """

    columns: Sequence[Array]
    shifts: Array
    offsets: Array
    states: int
    log_prior: Array | None = None
    indicators: Any = None

    def __len__(self) -> int:
        return len(self.shifts)

    @property
    def is_small(self) -> bool:
        return self.states * len(self) <= _CACHED_VALUES

    def take(self, states: Array) -> Features:
        return replace(
            self,
            columns=[column[states] for column in self.columns],
            states=len(states),
            log_prior=None if self.log_prior is None else self.log_prior[states],
            indicators=None if self.indicators is None else self.indicators[states],
        )

    def select(self, rows: Sequence[int] | Array) -> Features:
        """Some rows, in increasing order."""
        if len(rows) == len(self):
            return self
        chosen, dense = np.array(rows, dtype=np.intp), len(self.columns)
        sparse = chosen[chosen >= dense] - dense
        return replace(
            self,
            columns=[self.columns[row] for row in chosen[chosen < dense]],
            shifts=self.shifts[chosen],
            offsets=self.offsets[chosen],
            indicators=self.indicators[:, sparse] if len(sparse) else None,
        )

    @cached_property
    def matrix(self) -> Array:
        """g[row, state], for a few states."""
        sparse = [] if self.indicators is None else self.indicators.toarray().T
        stacked = np.array([*self.columns, *sparse], dtype=np.float64).reshape(
            len(self), self.states
        )
        result: Array = stacked - self.shifts[:, None]
        return result

    def ranges(self) -> tuple[Array, Array]:
        """The least and greatest g of each row."""
        if self.is_small:
            return self.matrix.min(axis=1), self.matrix.max(axis=1)
        lows, highs = ([float(end(c)) for c in self.columns] for end in (np.min, np.max))
        if self.indicators is not None:
            counts = self.indicators.sum(axis=0)
            lows, highs = [*lows, *(counts == self.states)], [*highs, *(counts > 0)]
        return lows - self.shifts, highs - self.shifts

    def scores(self, multipliers: Array) -> Array:
        """multipliers·g in each state."""
        if self.is_small:
            return multipliers @ self.matrix
        scores = np.full(self.states, -float(multipliers @ self.shifts))
        if self.indicators is not None:
            scores += self.indicators @ multipliers[len(self.columns) :]
        for span in spans(self.states, _CACHED_VALUES // 4):
            part = scores[span]
            for multiplier, column in zip(multipliers, self.columns, strict=False):
                part += multiplier * column[span]
        return scores

    def means(self, probabilities: Array) -> Array:
        if self.is_small:
            return self.matrix @ probabilities
        sparse = [] if self.indicators is None else probabilities @ self.indicators
        dense = [column @ probabilities for column in self.columns]
        means: Array = np.array([*dense, *sparse]) - self.shifts
        return means

    def covariance(
        self, weights: Array, mean: Array, basis: Array | None, rough: bool = False
    ) -> tuple[Array, Array]:
        """Σ w·(g - mean)(g - mean)', in a basis if there is one, and each row's own such sum.

        `rough` allows single precision, which is twice as fast.
        """
        if self.indicators is not None and not self.is_small:
            covariance = self._with_indicators(weights, mean)
            rotated = covariance if basis is None else matmul(matmul(basis.T, covariance), basis)
            return rotated, np.maximum(np.diag(covariance), 0)
        size = len(self) if basis is None else basis.shape[1]
        covariance, squares = np.zeros((size, size)), np.zeros(len(self))
        for span, block in self.blocks(mean, np.float32 if rough else np.float64):
            block *= np.sqrt(weights[span], dtype=block.dtype)
            if basis is not None:
                squares += np.einsum("ij,ij->i", block, block)
                block = matmul(basis.T, block)
            covariance += matmul(block, block.T)
        return covariance, np.diag(covariance) if basis is None else squares

    @cached_property
    def _indicator_runs(self) -> list[tuple[slice, Any, Any]]:
        """Runs of states whose product is quick to take, with their indicators both ways round."""
        per_state = self.indicators.nnz / self.states
        step = int(_SPARSE_PRODUCTS_AT_ONCE / max(per_state, 1) ** 2) + 1
        runs = [
            (span, self.indicators if step >= self.states else self.indicators[span])
            for span in spans(self.states, step)
        ]
        return [(span, run, run.T.tocsr()) for span, run in runs]

    def _with_indicators(self, weights: Array, mean: Array) -> Array:
        dense, shares = len(self.columns), (mean + self.shifts)[len(self.columns) :]
        covariance = np.zeros((len(self), len(self)))
        for span, run, transposed in self._indicator_runs:
            weighted = run.copy()
            weighted.data = np.repeat(weights[span], np.diff(weighted.indptr))
            covariance[dense:, dense:] += (transposed @ weighted).toarray()
            for row, column in enumerate(self.columns):
                centred = column[span] - (self.shifts[row] + mean[row])
                covariance[row, dense:] += centred @ weighted
        covariance[dense:, :dense] = covariance[:dense, dense:].T
        covariance[dense:, dense:] -= weights.sum() * np.outer(shares, shares)
        if dense:
            covariance[:dense, :dense] = self.select(range(dense)).covariance(
                weights, mean[:dense], None
            )[0]
        return covariance

    def blocks(self, mean: Array, dtype: Any = np.float64) -> Iterator[tuple[slice, Array]]:
        """g[row, state] - mean, for a run of states at a time. Each block overwrites the last."""
        if self.is_small:
            yield slice(0, self.states), self.matrix - mean[:, None]
            return
        step = max(_CACHED_VALUES // len(self), 4 * len(self))
        buffer = np.empty(len(self) * step, dtype)
        for span in spans(self.states, step):
            block = buffer[: len(self) * (span.stop - span.start)].reshape(len(self), -1)
            for row, column, centre in zip(block, self.columns, self.shifts + mean, strict=True):
                np.subtract(column[span], centre, out=row, dtype=np.float64)
            yield span, block

    def rounding(self, weights: Array) -> Array:
        """A bound on the rounding error of weights·g in each state."""
        sizes = np.full(self.states, np.abs(weights) @ self.offsets)
        for weight, column in zip(weights, self.columns, strict=False):
            sizes += np.abs(weight * column)
        if self.indicators is not None:
            sizes += self.indicators @ np.abs(weights[len(self.columns) :])
        sizes *= ROUNDING
        return sizes
