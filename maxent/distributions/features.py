"""The constraints as functions on the states, whose means are to be held at or beside 0."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import DTypeLike

from infotheory.internal import Array, interrupts, spans

if TYPE_CHECKING:
    from scipy.sparse import csr_array

EPSILON = float(np.finfo(np.float64).eps)
# Numbers this close, relative to their size, are taken to differ only by rounding.
ROUNDING = 64 * EPSILON

# A megabyte of floats, which stays in the processor's cache while it is worked on.
_CACHED_VALUES = 1 << 17
# A sparse product of this many terms is over in well under a second, so Ctrl-C is not kept waiting.
_SPARSE_PRODUCTS_AT_ONCE = 1 << 26


@dataclass(frozen=True)
class Features:
    """The matrix g[row, state] = f[row, state] - shifts[row], with a row for each target.

    The f are the dense `columns`, and then the columns of the sparse `indicators`. Many states are
    never stacked into one matrix, so a fit needs little memory beyond the columns.

    `offsets` is the size of what was subtracted from each row, here or before, which sets the
    rounding error in g. `log_prior` is each state's, or None if all are alike.
    """

    columns: Sequence[Array]
    shifts: Array
    offsets: Array
    state_count: int
    log_prior: Array | None = None
    indicators: csr_array | None = None

    def __len__(self) -> int:
        """The number of rows."""
        return len(self.shifts)

    @property
    def is_small(self) -> bool:
        """Whether `matrix` may be formed."""
        return self.state_count * len(self) <= _CACHED_VALUES

    def take(self, states: Array) -> Features:
        """Every row, on some of the states."""
        return replace(
            self,
            columns=[column[states] for column in self.columns],
            state_count=len(states),
            log_prior=None if self.log_prior is None else self.log_prior[states],
            indicators=None if self.indicators is None else self.indicators[states],
        )

    def select(self, rows: Sequence[int] | Array) -> Features:
        """Some rows, in increasing order, on every state."""
        if len(rows) == len(self):
            return self
        chosen = np.array(rows, dtype=np.intp)
        is_dense = chosen < len(self.columns)
        indicators = None
        if self.indicators is not None and not is_dense.all():
            indicators = self.indicators[:, chosen[~is_dense] - len(self.columns)]
        return replace(
            self,
            columns=[self.columns[row] for row in chosen[is_dense]],
            shifts=self.shifts[chosen],
            offsets=self.offsets[chosen],
            indicators=indicators,
        )

    @cached_property
    def matrix(self) -> Array:
        """g[row, state], for a few states."""
        sparse_rows = [] if self.indicators is None else self.indicators.toarray().T
        f = np.array([*self.columns, *sparse_rows], dtype=np.float64)
        g: Array = f.reshape(len(self), self.state_count) - self.shifts[:, None]
        return g

    def ranges(self) -> tuple[Array, Array]:
        """The least and greatest g of each row."""
        if self.is_small:
            return self.matrix.min(axis=1), self.matrix.max(axis=1)
        lows = [float(column.min()) for column in self.columns]
        highs = [float(column.max()) for column in self.columns]
        if self.indicators is not None:
            ones = self.indicators.sum(axis=0)
            lows.extend(np.where(ones == self.state_count, 1.0, 0.0))
            highs.extend(np.where(ones > 0, 1.0, 0.0))
        return lows - self.shifts, highs - self.shifts

    def scores(self, multipliers: Array) -> Array:
        """multipliers·g in each state."""
        if self.is_small:
            return multipliers @ self.matrix
        scores = np.full(self.state_count, -float(multipliers @ self.shifts))
        if self.indicators is not None:
            scores += self.indicators @ multipliers[len(self.columns) :]
        # The sum, a column and their product are in the cache together.
        for span in spans(self.state_count, _CACHED_VALUES // 4):
            part = scores[span]
            for multiplier, column in zip(multipliers, self.columns, strict=False):
                part += multiplier * column[span]
        return scores

    def means(self, probabilities: Array) -> Array:
        """E[g] of each row."""
        if self.is_small:
            return self.matrix @ probabilities
        sparse_means = [] if self.indicators is None else probabilities @ self.indicators
        dense_means = [column @ probabilities for column in self.columns]
        means: Array = np.array([*dense_means, *sparse_means]) - self.shifts
        return means

    def variances(self, probabilities: Array, mean: Array) -> Array:
        """Var[g] of each row, whose `means` are known."""
        return self.covariance(probabilities, mean)[1]

    def covariance(
        self, weights: Array, mean: Array, basis: Array | None = None, single: bool = False
    ) -> tuple[Array, Array]:
        """Σ w·(g - mean)(g - mean)', in a basis if there is one, and each row's variance.

        `single` allows single precision, which is twice as fast.
        """
        if self.indicators is not None and not self.is_small:
            covariance = self._covariance_with_indicators(weights, mean)
            rotated = (
                covariance
                if basis is None
                else interrupts.matmul(interrupts.matmul(basis.T, covariance), basis)
            )
            return rotated, np.maximum(np.diag(covariance), 0)
        size = len(self) if basis is None else basis.shape[1]
        covariance = np.zeros((size, size))
        variances = np.zeros(len(self))
        for span, block in self.blocks(mean, np.float32 if single else np.float64):
            block *= np.sqrt(weights[span], dtype=block.dtype)
            if basis is not None:
                variances += np.einsum("ij,ij->i", block, block)
                block = interrupts.matmul(basis.T, block)
            covariance += interrupts.matmul(block, block.T)
        if basis is None:
            variances = np.diag(covariance)
        return covariance, variances

    def blocks(self, mean: Array, dtype: DTypeLike = np.float64) -> Iterator[tuple[slice, Array]]:
        """g[row, state] - mean, for a run of states at a time. Each block overwrites the last."""
        if self.is_small:
            yield slice(0, self.state_count), self.matrix - mean[:, None]
            return
        # However many rows there are, a block is several times as wide as it is tall.
        step = max(_CACHED_VALUES // len(self), 4 * len(self))
        buffer = np.empty(len(self) * step, dtype)
        for span in spans(self.state_count, step):
            block = buffer[: len(self) * (span.stop - span.start)].reshape(len(self), -1)
            for row, column, centre in zip(block, self.columns, self.shifts + mean, strict=True):
                np.subtract(column[span], centre, out=row, dtype=np.float64)
            yield span, block

    def rounding(self, multipliers: Array) -> Array:
        """A bound on the rounding error of multipliers·g in each state."""
        sizes = np.full(self.state_count, np.abs(multipliers) @ self.offsets)
        for multiplier, column in zip(multipliers, self.columns, strict=False):
            sizes += np.abs(multiplier * column)
        if self.indicators is not None:
            sizes += self.indicators @ np.abs(multipliers[len(self.columns) :])
        sizes *= ROUNDING
        return sizes

    @cached_property
    def _indicator_runs(self) -> list[tuple[slice, csr_array, csr_array]]:
        """Runs of states whose product is quick to take, with their indicators both ways round."""
        assert self.indicators is not None
        ones_per_state = self.indicators.nnz / self.state_count
        step = int(_SPARSE_PRODUCTS_AT_ONCE / max(ones_per_state, 1) ** 2) + 1
        runs = []
        for span in spans(self.state_count, step):
            run = self.indicators if step >= self.state_count else self.indicators[span]
            runs.append((span, run, run.T.tocsr()))
        return runs

    def _covariance_with_indicators(self, weights: Array, mean: Array) -> Array:
        """Centring would fill the indicators in, so their means are taken off afterwards."""
        dense = slice(None, len(self.columns))
        sparse = slice(len(self.columns), None)
        covariance = np.zeros((len(self), len(self)))
        for span, run, transposed in self._indicator_runs:
            weighted = run.copy()
            weighted.data = np.repeat(weights[span], np.diff(weighted.indptr))
            covariance[sparse, sparse] += (transposed @ weighted).toarray()
            for row, column in enumerate(self.columns):
                centred = column[span] - (self.shifts[row] + mean[row])
                covariance[row, sparse] += centred @ weighted
        covariance[sparse, dense] = covariance[dense, sparse].T
        shares = (mean + self.shifts)[sparse]
        covariance[sparse, sparse] -= weights.sum() * np.outer(shares, shares)
        if len(self.columns):
            dense_rows = self.select(range(len(self.columns)))
            covariance[dense, dense] = dense_rows.covariance(weights, mean[dense])[0]
        return covariance
