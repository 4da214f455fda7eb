"""Information from normal scores, by the Gaussian closed forms with their bias removed.

It sees dependence that is monotone, in as many columns as the rows allow. Scores come as
[row, column].
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from infotheory.estimators.ranks import normal_scores, scramble, uniforms
from infotheory.runtime import interrupts
from infotheory.runtime.arrays import Array
from infotheory.runtime.threads import spans

# A label with fewer rows has no mean worth fitting, so all such labels are taken as one.
_FEWEST_ROWS_A_LABEL = 5
# The distances from rows to labels are found this many at a time, which stays in the cache.
_DISTANCES_AT_ONCE = 1 << 16
# Canonical correlations of unrelated columns end near √(p/n) + √(q/n). This is clearly past that.
_PAST_CHANCE = 1.3
# The shape of the scores is judged on this many rows, by the distance to this neighbour.
_SHAPE_ROWS = 2000
_SHAPE_NEIGHBOR = 3
# Normal points stay within this many nats, times 1/√n, of other normal points 999 times in 1,000.
_SHAPE_NOISE = 3.5


class Estimate(NamedTuple):
    """Nats, which noise can take below 0, and their deviation under independence."""

    value: float
    noise: float


def scores(ranks: Array) -> Array:
    """Of one column of ranks, which may skip some. Tied rows share the mean of their scores."""
    _, value, counts = interrupts.unique(ranks, return_inverse=True, return_counts=True)
    in_order = normal_scores((np.arange(len(ranks)) + 0.5) / len(ranks))
    means: Array = np.add.reduceat(in_order, np.cumsum(counts) - counts) / counts
    return means[value]


def rows_needed(columns: int) -> int:
    """With fewer, some combination of one side always fits the other."""
    return columns + 2


def information(x: Array, y: Array, given: Array) -> Estimate:
    """I(X;Y|Z) = ½ ln(|Σxz| |Σyz| / (|Σxyz| |Σz|)), less its mean under independence."""
    parts = [(1, [x, given]), (1, [y, given]), (-1, [x, y, given]), (-1, [given])]
    mutual = sum(sign * _log_volume(np.hstack(columns)) for sign, columns in parts)
    chance, noise = _by_chance(len(x) - given.shape[1], x.shape[1], y.shape[1])
    return Estimate(mutual - chance, noise)


def overcount(x: Array, y: Array) -> float:
    """How much of `information` may come from scores that are not jointly normal.

    I(X;Y) = h(Y) - h(Y|X), and a normal distribution has the most entropy. So the formula is too
    high by at most the entropy that one side lacks, beside a normal one. That is nothing for one
    column. For a column and its square on each side it is much, and the formula counts what they
    share twice. Only the combinations of columns that carry the dependence matter, so this is the
    least that must be given up, by leaving out the weaker of them or by allowing for their shape.
    """
    if min(x.shape[1], y.shape[1]) == 1:
        return 0.0
    rows = len(x)
    x, y = _whitened(x), _whitened(y)
    x_axes, correlations, y_axes = np.linalg.svd(x.T @ y / rows, full_matrices=False)
    chance = (math.sqrt(x.shape[1]) + math.sqrt(y.shape[1])) / math.sqrt(rows)
    shared = -np.log1p(-np.square(correlations[correlations > _PAST_CHANCE * chance])) / 2
    probes = _probes(np.sum(x**2, axis=1) + np.sum(y**2, axis=1))
    sides = x[probes] @ x_axes, y[probes] @ y_axes.T
    least = math.inf
    kept = max(len(shared), 1)
    while kept and (left_out := float(shared[kept:].sum())) < least:
        least = min(least, left_out + min(_lacking(side[:, :kept]) for side in sides))
        kept //= 2
    return least


def information_with_labels(codes: Array, y: Array) -> Estimate:
    """I(L;Y), as what a linear discriminant of the scores gains over the labels' shares.

    Unlike the entropy of a normal fit to the mixture, that cannot pass H(L). On the rows it was
    fitted to it gains too much, and on rows left out one at a time too little by about as much.
    """
    codes = _without_rare(codes)
    counts = np.bincount(codes)
    rows, labels = len(codes), len(counts)
    if labels == 1 or not y.size or rows < rows_needed(y.shape[1] + labels):
        return Estimate(0.0, 0.0)
    means = np.column_stack([np.bincount(codes, column) for column in y.T]) / counts[:, None]
    residuals = y - means[codes]
    whitening = _whitening(residuals) / math.sqrt(rows)
    means, residuals = means @ whitening, residuals @ whitening
    gain = 0.0
    for span in spans(rows, max(_DISTANCES_AT_ONCE // labels, 1)):
        gain += _gain(codes[span], residuals[span], means, counts)
    return Estimate(gain / rows, _by_chance(rows, labels - 1, y.shape[1])[1])


def _gain(codes: Array, residuals: Array, means: Array, counts: Array) -> float:
    """Σ ln(p(label | scores) / p(label)) over some rows, in units where the scatter is 1."""
    from scipy.special import logsumexp

    points = residuals + means[codes]
    own = np.arange(len(codes)), codes
    distances = (points**2).sum(axis=1)[:, None] - 2 * points @ means.T + (means**2).sum(axis=1)
    # Without a row, its label's mean moves away and the scatter loses one term (Sherman-Morrison).
    stretch = counts[codes] / (counts[codes] - 1)
    along = (residuals * points).sum(axis=1)[:, None] - residuals @ means.T
    left_out = distances + along**2 * (stretch / (1 - stretch * distances[own]))[:, None]
    left_out[own] *= stretch**2
    rows = counts.sum()
    gain = 0.0
    for squares, freedom in ((distances, rows), (left_out, rows - len(counts) - 1)):
        logs = -freedom * squares / 2
        gain += float(np.sum(logs[own] - logsumexp(logs + np.log(counts / rows), axis=1)))
    return gain / 2


def _without_rare(codes: Array) -> Array:
    """Codes from 0, each of which occurs at least twice. Merging labels adds no information."""
    counts = np.bincount(codes)
    is_rare = counts[codes] < _FEWEST_ROWS_A_LABEL
    merged = np.where(is_rare, len(counts) if is_rare.sum() > 1 else counts.argmax(), codes)
    renumbered: Array = np.unique(merged, return_inverse=True)[1]
    return renumbered


def _by_chance(rows: int, x_columns: int, y_columns: int) -> tuple[float, float]:
    """The mean and deviation of -½ ln of Wilks' Λ, which is a product of independent betas."""
    from scipy.special import digamma, polygamma

    alone = (rows - 1 - np.arange(y_columns)) / 2
    given_x = alone - x_columns / 2
    mean = np.sum(digamma(alone) - digamma(given_x)) / 2
    variance = np.sum(polygamma(1, given_x) - polygamma(1, alone)) / 4
    return float(mean), math.sqrt(variance)


def _covariance(centred: Array) -> Array:
    """A score is known to about 1/n, so columns in one order by chance do not give infinity."""
    rows, columns = centred.shape
    cov: Array = centred.T @ centred / rows + np.eye(columns) * max(rows**-2.0, 1e-12)
    return cov


def _log_volume(centred: Array) -> float:
    return float(np.linalg.slogdet(_covariance(centred))[1]) / 2


def _whitening(centred: Array) -> Array:
    variances, axes = np.linalg.eigh(_covariance(centred))
    whitening: Array = axes / np.sqrt(variances)
    return whitening


def _whitened(centred: Array) -> Array:
    whitened: Array = centred @ _whitening(centred)
    return whitened


def _probes(lengths: Array) -> Array:
    """Some rows, picked by their values, so that the order of rows and columns does not matter."""
    if len(lengths) <= _SHAPE_ROWS:
        return np.arange(len(lengths))
    return np.argsort(lengths)[np.argsort(scramble(np.arange(len(lengths))))[:_SHAPE_ROWS]]


def _lacking(points: Array) -> float:
    """The entropy that they lack beside normal points of one covariance, or 0 if that is noise.

    Both entropies come from distances to neighbours, so the bias of those cancels.
    """
    from scipy.spatial import cKDTree

    def entropy(some: Array) -> float:
        some = _whitened(some - some.mean(axis=0))
        distances = cKDTree(some).query(some, [_SHAPE_NEIGHBOR + 1])[0]
        return float(columns * np.log(np.maximum(distances, np.finfo(np.float64).eps)).mean())

    rows, columns = points.shape
    normal = normal_scores(uniforms(points.size)).reshape(rows, columns)
    lacking = entropy(normal) - entropy(points)
    return lacking if lacking > _SHAPE_NOISE / math.sqrt(rows) else 0.0
