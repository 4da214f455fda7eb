"""Linear dependence between two sets of features of the cells of a table, within its strata."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from infotheory.counting.joint import examples_of, number_combinations
from infotheory.estimators import significance
from infotheory.estimators.clusters import Products
from infotheory.runtime import interrupts
from infotheory.runtime.arrays import Array
from infotheory.runtime.runs import starts_of
from infotheory.runtime.threads import spans

# The test looks at this many products of a component of x with one of y.
_MOST_PRODUCTS = 400
# With nearly as many components as rows, they would span anything.
_ROWS_A_COMPONENT = 4
# A component with less than this share of a feature's variance is left out.
_LEAST_VARIANCE = 1e-9
# A block of values takes 16 MB.
_VALUES_AT_ONCE = 1 << 21
_TINY = np.finfo(np.float64).tiny


class Cells(NamedTuple):
    """Each one's count, its Σw² under survey weights, its stratum and perhaps its cluster."""

    counts: Array
    squares: Array | None
    stratum: Array
    cluster: Array | None = None


class Feature(NamedTuple):
    """One or several numbers for each cell, which are values[code, number]."""

    codes: Array
    values: Array


class _Centred:
    """Some features side by side, less their means in each stratum, a block of cells at a time."""

    def __init__(self, cells: Cells, features: Sequence[Feature]) -> None:
        self._cells = cells
        self._features = features
        totals = np.bincount(cells.stratum, cells.counts) + _TINY
        means, variances = [], []
        for codes, values in features:
            for column in values.T:
                by_cell = column[codes]
                means.append(np.bincount(cells.stratum, cells.counts * by_cell) / totals)
                variances.append(cells.counts @ np.square(by_cell))
        self._means = np.transpose(means)
        # Each gets the sum of squares 1 before it is centred.
        self._scales = 1 / np.sqrt(np.array(variances) + _TINY)
        self.width = len(means)

    def __getitem__(self, chosen: Array | slice) -> Array:
        block = np.hstack([values[codes[chosen]] for codes, values in self._features])
        block -= self._means[self._cells.stratum[chosen]]
        block *= self._scales
        return block

    def times(self, other: _Centred) -> Array:
        """Σ count·a·b' over the cells."""
        counts = self._cells.counts
        total = np.zeros((self.width, other.width))
        for span in spans(len(counts), _VALUES_AT_ONCE // max(self.width, other.width) + 1):
            total += interrupts.matmul((self[span] * counts[span, None]).T, other[span])
        return total

    def components(self) -> Array:
        """The weights of its principal components, greatest first, each with sum of squares 1."""
        counts = self._cells.counts
        if self.width > len(counts):
            _, lengths, rows = np.linalg.svd(
                self[:] * np.sqrt(counts)[:, None], full_matrices=False
            )
            variances, vectors = np.square(lengths), rows.T
        else:
            variances, vectors = (part[..., ::-1] for part in np.linalg.eigh(self.times(self)))
        is_kept = variances > _LEAST_VARIANCE
        weights: Array = vectors[:, is_kept] / np.sqrt(variances[is_kept])
        return weights


def strengths(cells: Cells, x: Sequence[Feature], y: Sequence[Feature]) -> Array:
    """For each feature of x and each of y, the sum of the squared correlations of their numbers."""
    sums = np.square(_Centred(cells, x).times(_Centred(cells, y)))
    widths = [np.array([values.shape[1] for _, values in side]) for side in (x, y)]
    for axis, side in enumerate(widths):
        sums = np.add.reduceat(sums, starts_of(side)[:-1], axis=axis)
    # What chance gives grows with the numbers, and is taken off.
    squares = cells.counts if cells.squares is None else cells.squares
    dof = np.outer(*widths)
    deviations: Array = (sums * cells.counts.sum() ** 2 / squares.sum() - dof) / np.sqrt(dof)
    return deviations


def pvalue(cells: Cells, x: Sequence[Feature], y: Sequence[Feature]) -> float:
    """Of the sum of the squared canonical correlations (Pillai, 1955).

    It takes the greater of two. One holds for rare labels, and the other, which is that of
    `clusters`, whatever the weights, the clusters and the spread in each stratum.
    """
    sides = _Centred(cells, x), _Centred(cells, y)
    squares = cells.counts if cells.squares is None else cells.squares
    n = float(cells.counts.sum() ** 2 / squares.sum())
    x_weights, y_weights = _within_budget(sides[0].components(), sides[1].components(), n)
    dof = x_weights.shape[1] * y_weights.shape[1]
    mass, spare = _spare_shares(cells, squares)
    if not dof or mass @ spare <= _LEAST_VARIANCE * mass.sum():
        return 1.0

    total = np.zeros(dof)
    covariance = np.zeros((dof, dof))
    squares_with_itself = 0.0
    for chosen, starts in _whole_clusters(cells, _VALUES_AT_ONCE // dof):
        a, b = sides[0][chosen] @ x_weights, sides[1][chosen] @ y_weights
        counts = cells.counts[chosen]
        vectors = (a[:, :, None] * (b * counts[:, None] * np.sqrt(n))[:, None]).reshape(-1, dof)
        total += vectors.sum(axis=0)
        if starts is None:  # A cell is then this many clusters that are alike.
            rows = counts**2 / squares[chosen]
            vectors /= np.sqrt(rows)[:, None]
        else:
            rows = np.ones(len(starts))
            vectors = np.add.reduceat(vectors, starts)
        covariance += vectors.T @ vectors
        squares_with_itself += float((np.einsum("ij,ij->i", vectors, vectors) ** 2 / rows).sum())

    statistic = float(total @ total)
    # Taking off the strata's means has made the vectors smaller than they were.
    shrunk = statistic * float(mass @ spare**2 / (mass @ spare))
    by_clusters = Products(
        shrunk, np.trace(covariance), np.square(covariance).sum(), squares_with_itself
    )
    by_model = significance.chi_square_pvalues(
        statistic * (mass @ spare) / mass.sum(), np.array(dof)
    )
    return max(by_clusters.pvalue(), float(by_model))


def _spare_shares(cells: Cells, squares: Array) -> tuple[Array, Array]:
    """Each stratum's weight, and the share of its rows or clusters that its mean leaves free."""
    mass = np.bincount(cells.stratum, cells.counts)
    stratum = cells.stratum
    if cells.cluster is not None:
        parts = [(codes, int(codes.max()) + 1) for codes in (stratum, cells.cluster)]
        part, count = number_combinations(parts)
        stratum, squares = stratum[examples_of(part, count)], np.bincount(part, cells.counts) ** 2
    return mass, 1 - np.bincount(stratum, squares) / (mass**2 + _TINY)


def _within_budget(x: Array, y: Array, n: float) -> tuple[Array, Array]:
    """The first components of each side."""
    fewer = min(x.shape[1], y.shape[1], int(np.sqrt(_MOST_PRODUCTS)))
    most = min(_MOST_PRODUCTS // max(fewer, 1), int(n / _ROWS_A_COMPONENT) + 1)
    return x[:, :most], y[:, :most]


def _whole_clusters(cells: Cells, size: int) -> Iterator[tuple[Array | slice, Array | None]]:
    """Blocks of about `size` cells and, if there are clusters, where each starts in its block."""
    if cells.cluster is None:
        yield from ((span, None) for span in spans(len(cells.counts), size))
        return
    order = interrupts.argsort(cells.cluster)
    starts = np.flatnonzero(np.diff(cells.cluster[order].astype(np.int64), prepend=-1))
    blocks = np.split(starts, np.flatnonzero(np.diff(starts // size)) + 1)
    ends = [*(block[0] for block in blocks[1:]), len(order)]
    for block, end in zip(blocks, ends, strict=True):
        yield order[block[0] : end], block - block[0]
