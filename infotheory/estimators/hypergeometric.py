"""E[ln(1 + X)] for hypergeometric X, the one hard step in the expectation of information."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from infotheory.columns.column import Array
from infotheory.counting.threads import spans

# From each of these means on, the series to the matching order is within 1e-11 of the sum.
_SERIES_MEANS = np.array([100, 400, 3000])
_SERIES_ORDERS = np.array([0, 16, 10, 6])
_BINOMIALS = np.array([[math.comb(k, j) for j in range(16)] for k in range(16)], dtype=float)
_CACHED_TERMS = 1 << 16
_WIDE_BATCH = 200


def mean_log1p(marked: Array, drawn: Array, total: Array) -> Array:
    """E[ln(1 + X)], where X counts the marked items among those drawn without replacement."""
    mean = marked * drawn / np.maximum(total, 1)
    result = np.empty(len(mean))
    orders = _SERIES_ORDERS[sum((mean >= least).view(np.uint8) for least in _SERIES_MEANS)]
    for order, cells in _batches(orders):
        urn = marked[cells], drawn[cells], total[cells]
        result[cells] = _series(*urn, order) if order else _near_mean(*urn)
    return result


def _batches(terms: Array) -> Iterator[tuple[int, Array]]:
    """The cells that need the same number of terms, in batches that fit the cache."""
    for count in np.flatnonzero(np.bincount(terms)).tolist():
        group = np.flatnonzero(terms == count)
        for span in spans(len(group), _CACHED_TERMS // max(count, 1)):
            yield count, group[span]


def _near_mean(marked: Array, drawn: Array, total: Array) -> Array:
    population = np.maximum(total, 1)
    mean = marked * drawn / population
    variance = mean * (total - marked) * (total - drawn) / (population * np.maximum(total - 1, 1))
    reach = 7 * np.sqrt(variance) + np.minimum(9, 3 + 20 * variance**0.25)
    low = np.maximum(np.maximum(marked + drawn - total, 0), np.floor(mean - reach))
    high = np.minimum(np.minimum(marked, drawn), np.ceil(mean + reach))
    result = np.empty(len(mean))
    for terms, cells in _batches((high - low).astype(np.intp) // 8 * 8 + 8):
        result[cells] = _sum(marked[cells], drawn[cells], total[cells], low[cells], terms)
    return result


def _sum(marked: Array, drawn: Array, total: Array, low: Array, terms: int) -> Array:
    """Each probability follows from the one before, so no factorials appear."""
    x = low + np.arange(terms)[:, None]
    ratio = (marked - x) * (drawn - x)
    x += 1
    ratio /= x * (total - marked - drawn + x)
    # The ratio is exactly 0 at the end of the support, so the terms past it vanish.
    weight = np.empty_like(ratio)
    weight[0] = 1
    if len(low) < _WIDE_BATCH:
        np.cumprod(ratio[:-1], axis=0, out=weight[1:])
    else:
        for k in range(1, terms):  # Unlike cumprod, this vectorises across the cells.
            np.multiply(weight[k - 1], ratio[k - 1], out=weight[k])
    result: Array = np.einsum("ij,ij->j", weight, np.log(x, out=x)) / weight.sum(axis=0)
    return result


def _series(marked: Array, drawn: Array, total: Array, order: int) -> Array:
    """Expand the logarithm about the mean, with central moments from Pearson's recurrence.

    With Y = X - mean and T(j) = E[Y^j (marked - X)(drawn - X)], the ratio of neighbouring
    probabilities gives total·E[Y^(k+1)] = Σ_{j<k} C(k, j) T(j).
    """
    mean = marked * drawn / total
    spread, product = marked + drawn - 2 * mean, (marked - mean) * (drawn - mean)
    mixed = np.empty((order, len(mean)))
    before, moment = np.ones_like(mean), np.zeros_like(mean)
    inverse = -1 / (1 + mean)
    power, correction = inverse, np.zeros_like(mean)
    for k in range(1, order):
        mixed[k - 1] = product * before - spread * moment
        before, moment = moment, np.einsum("j,ji->i", _BINOMIALS[k, :k], mixed[:k]) / (total - k)
        mixed[k - 1] += moment
        power = power * inverse
        correction += moment * power / (k + 1)
    result: Array = np.log1p(mean) - correction
    return result
