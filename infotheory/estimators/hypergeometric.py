"""Sums over the count X of a cell whose table is shuffled, which is hypergeometric.

Each cell is an urn of `total` items, of which `marked` are in its row and `drawn` in its column.
"""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from infotheory.runtime.arrays import Array
from infotheory.runtime.threads import spans

# From each of these means on, the series to the matching order is within 1e-11 of the sum.
# Below the first, which has the order 0, the terms are summed.
_SERIES_MEANS = np.array([100, 400, 3000])
_SERIES_ORDERS = np.array([0, 16, 10, 6])
_HIGHEST_ORDER = int(_SERIES_ORDERS.max())
_BINOMIALS = np.array(
    [[math.comb(k, j) for j in range(_HIGHEST_ORDER)] for k in range(_HIGHEST_ORDER)], dtype=float
)
# A sum runs over this many deviations to each side of the mean, and a margin for a skewed tail.
_REACH_IN_DEVIATIONS = 7
# Its length is rounded up to one of these, so that many cells share a batch. The last is enough
# for any mean that has no series.
_WINDOW_LENGTHS = np.array([8, 16, 24, 32, 48, 64, 96, 128, 168])
_CACHED_TERMS = 1 << 16
# From this many cells on, a loop over the terms replaces `cumprod`.
_WIDE_BATCH = 200
# Fisher's test sums this many terms from 0, and as many again from an observation beyond them.
_FISHER_TERMS = 48
# Chances within this share of each other are equal but for rounding.
_SAME_CHANCE = 1e-9
# A divisor for a cell that cannot vary, whose numerator is 0 too.
_LEAST_VARIANCE = 1e-300


def jensen_gap(marked: Array, drawn: Array, total: Array) -> Array:
    """ln(1 + E[X]) - E[ln(1 + X)], where X counts the marked items among those drawn.

    For a large cell it is far below the rounding of either term, so it is never their difference.
    """
    mean = marked * drawn / np.maximum(total, 1)
    gaps = np.empty(len(mean))
    means_reached = sum((mean >= least).view(np.uint8) for least in _SERIES_MEANS)
    for order, cells in _batches(_SERIES_ORDERS[means_reached]):
        urn = marked[cells], drawn[cells], total[cells]
        if order > 0:
            gaps[cells] = _series(*urn, order)
            continue
        for part, x, chances in likely_counts(*urn):
            logs = np.einsum("ij,ij->j", chances, np.log1p(x, out=x))
            gaps[cells[part]] = np.log1p(mean[cells[part]]) - logs
    return gaps


def deviance_moments(marked: Array, drawn: Array, total: Array) -> Array:
    """The slope of the best line through 2(X ln(X/mean) - X + mean), and the variance it leaves."""
    mean = marked * drawn / total
    # For a large cell, the deviance is a multiple of a χ² with one degree of freedom.
    multiple = (1 - marked / total) * (1 - drawn / total)
    moments = np.array([np.zeros(len(mean)), 2 * multiple**2])
    small = np.flatnonzero(mean < _SERIES_MEANS[0])
    for part, x, chances in likely_counts(marked[small], drawn[small], total[small]):
        cells = small[part]
        offset = x - mean[cells]
        deviance = 2 * (x * np.log(np.maximum(x, 1) / mean[cells]) - offset)
        deviance -= (chances * deviance).sum(axis=0)
        slope = (chances * deviance * offset).sum(axis=0)
        slope /= np.maximum((chances * offset**2).sum(axis=0), _LEAST_VARIANCE)
        moments[:, cells] = slope, (chances * (deviance - slope * offset) ** 2).sum(axis=0)
    return moments


def fisher_pvalues(observed: Array, marked: Array, drawn: Array, total: Array) -> Array:
    """The chance of an X no likelier than that observed, for means up to about 10."""
    from scipy.special import betaln

    def log_choose(n: Array, k: Array) -> Array:
        logs: Array = -np.log1p(n) - betaln(n - k + 1, k + 1)
        return logs

    urn = marked, drawn, total
    _, chances = _chances(*urn, np.zeros(len(total)), _FISHER_TERMS)
    # The rest of the support starts at `far`: where those terms end, or at an observation beyond.
    far = np.maximum(observed, np.minimum(np.minimum(marked, drawn), _FISHER_TERMS))
    # From P(X = 0), by binomials in `far` alone. Those in the margins are too large to subtract.
    log_ratio = log_choose(marked, far) + log_choose(drawn, far)
    log_ratio -= log_choose(_neither(*urn) + far, far)
    chance_of_far = chances[0] * np.exp(log_ratio)
    _, chances_in_tail = _chances(*urn, far, _FISHER_TERMS)
    tail = np.where(far >= _FISHER_TERMS, chance_of_far / chances_in_tail[0], 0)

    chance_observed = chance_of_far.copy()
    near = np.flatnonzero(observed < _FISHER_TERMS)
    chance_observed[near] = chances[observed[near].astype(int), near]
    is_no_likelier = chances <= chance_observed * (1 + _SAME_CHANCE)
    pvalues: Array = np.minimum((chances * is_no_likelier).sum(axis=0) + tail, 1)
    return pvalues


def _neither(marked: Array, drawn: Array, total: Array) -> Array:
    """The items neither marked nor drawn if X = 0, in the order that loses no small count."""
    neither: Array = (total - np.maximum(marked, drawn)) - np.minimum(marked, drawn)
    return neither


def _batches(terms: Array) -> Iterator[tuple[int, Array]]:
    """The cells that need the same number of terms, in batches that fit the cache."""
    for count in np.flatnonzero(np.bincount(terms)).tolist():
        group = np.flatnonzero(terms == count)
        for span in spans(len(group), _CACHED_TERMS // max(count, 1)):
            yield count, group[span]


def likely_counts(
    marked: Array, drawn: Array, total: Array
) -> Iterator[tuple[Array, Array, Array]]:
    """Batches of cells, each with the values[term, cell] near its mean and their chances."""
    population = np.maximum(total, 1)
    mean = marked * drawn / population
    variance = mean * (total - marked) * (total - drawn) / (population * np.maximum(total - 1, 1))
    margin = np.minimum(9, 3 + 20 * variance**0.25)  # From 3 to 9 terms: fewer if X hardly varies.
    reach = _REACH_IN_DEVIATIONS * np.sqrt(variance) + margin
    low = np.maximum(np.maximum(-_neither(marked, drawn, total), 0), np.floor(mean - reach))
    high = np.minimum(np.minimum(marked, drawn), np.ceil(mean + reach))
    lengths = _WINDOW_LENGTHS[np.searchsorted(_WINDOW_LENGTHS, high - low, side="right")]
    for terms, cells in _batches(lengths):
        yield cells, *_chances(marked[cells], drawn[cells], total[cells], low[cells], terms)


def _chances(
    marked: Array, drawn: Array, total: Array, low: Array, terms: int
) -> tuple[Array, Array]:
    """The values[term, cell] from `low` on, and their chances given that X is one of them.

    Each follows from the one before, so no factorials appear.
    """
    x = low + np.arange(terms)[:, None]
    ratio = (marked - x) * (drawn - x)
    ratio /= (x + 1) * (_neither(marked, drawn, total) + 1 + x)
    # The ratio is exactly 0 at the end of the support, so the terms past it vanish.
    chances = np.empty_like(ratio)
    chances[0] = 1
    if len(low) < _WIDE_BATCH:
        np.cumprod(ratio[:-1], axis=0, out=chances[1:])
    else:
        for k in range(1, terms):  # Unlike cumprod, this vectorises across the cells.
            np.multiply(chances[k - 1], ratio[k - 1], out=chances[k])
    chances /= chances.sum(axis=0)
    return x, chances


def _series(marked: Array, drawn: Array, total: Array, order: int) -> Array:
    """Expand the logarithm about the mean, with central moments from Pearson's recurrence.

    With Y = X - mean and T(j) = E[Y^j (marked - X)(drawn - X)], the ratio of neighbouring
    probabilities gives total·E[Y^(k+1)] = Σ_{j<k} C(k, j) T(j).
    """
    mean = marked * drawn / total
    # (marked - X)(drawn - X) = constant - linear·Y + Y²
    constant = (marked - mean) * (drawn - mean)
    linear = marked + drawn - 2 * mean
    mixed = np.empty((order, len(mean)))  # T(j)
    before, moment = np.ones_like(mean), np.zeros_like(mean)  # E[Y^(k-1)] and E[Y^k]
    inverse = -1 / (1 + mean)
    power = inverse
    correction: Array = np.zeros_like(mean)
    for k in range(1, order):
        mixed[k - 1] = constant * before - linear * moment
        before = moment
        moment = np.einsum("j,ji->i", _BINOMIALS[k, :k], mixed[:k]) / (total - k)
        mixed[k - 1] += moment
        power = power * inverse
        correction += moment * power / (k + 1)
    return correction
