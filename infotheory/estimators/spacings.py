"""The differential entropy of one column, from the spacing of its values."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from infotheory.counting.lines import kth_spacings
from infotheory.estimators.ranks import scramble, uniforms
from infotheory.runtime import interrupts
from infotheory.runtime.arrays import Array

# A value this many times as frequent as those beside it is a point mass, and not rounding.
_POINT_MASS = 20
# If one beside it occurs 3 times, the values look rounded, and it is taken to occur at least 10.
_REPEATS_OF_ROUNDED = 3
_LEAST_BESIDE_ROUNDED = 10
# In a random sample, each point is anywhere between its two neighbours, so on average it is off
# their middle by a quarter. That average has a deviation of 0.17/√n, and this is five of those.
_MEAN_OFFSET = 0.25
_CHANCE_OFFSET = 0.85
# Halfway between the dispersion of equal counts, which is 0, and that of Poisson counts.
_MOST_DISPERSION = 0.5


def entropy(values: Array, k: int) -> float:
    """h = ψ(n) - ψ(k) + mean ln(2·distance to the k-th neighbour).

    This is Kozachenko and Leonenko's (1987). Tied values are spread over their gap. A point mass
    has no density, and gives -inf.
    """
    from scipy.special import digamma

    distinct, counts = interrupts.unique(values, return_counts=True)
    if len(distinct) == 1 or _has_point_mass(counts):
        return -math.inf
    line = _Line(distinct, counts)

    def without_chance_gaps(k: int) -> float:
        return math.log(line.rows / k) + line.mean_log_width(k)

    if is_more_even_than_chance(distinct, counts):
        return for_even_values(without_chance_gaps, line.rows)
    return float(digamma(line.rows) - digamma(k)) + line.mean_log_width(k)


def _has_point_mass(counts: Array) -> bool:
    """From the counts of the distinct values, in order."""
    beside = np.maximum(np.append(counts[1:], 0), np.append(0, counts[:-1]))
    looks_rounded = beside >= _REPEATS_OF_ROUNDED
    beside[looks_rounded] = np.maximum(beside[looks_rounded], _LEAST_BESIDE_ROUNDED)
    return bool((counts > _POINT_MASS * beside).any())


def is_more_even_than_chance(distinct: Array, counts: Array) -> bool:
    """As are grids, clock ticks and stratified samples, with each value once or equally often."""
    if len(distinct) < 3:
        return False
    gaps = np.diff(distinct)
    offsets = np.abs(gaps[1:] / (gaps[1:] + gaps[:-1]) - 0.5)
    is_regular = offsets.mean() < _MEAN_OFFSET - _CHANCE_OFFSET / math.sqrt(len(offsets))
    # Rounding also makes a grid, but leaves Poisson counts on it, for which this is 1.
    dispersion = np.mean(np.diff(counts) ** 2 / (counts[1:] + counts[:-1]))
    return bool(is_regular and dispersion < _MOST_DISPERSION)


def for_even_values(estimate_at: Callable[[int], float], rows: int) -> float:
    """Neighbour estimators allow for the gaps that chance leaves, and even values have none.

    The bias falls as 1/k, from a size that depends on how even they are. So the estimates at two
    k give the one without bias.
    """
    # About the fifth root of n. It is even, since neighbours on a grid come in pairs.
    k = 2 * max(round(rows**0.2 / 2), 1)
    near = estimate_at(k)
    return near if math.isinf(near) else 2 * estimate_at(2 * k) - near


class _Line:
    """Values in order. Those that tie are moved apart, each within its gap."""

    def __init__(self, distinct: Array, counts: Array) -> None:
        self.rows = int(counts.sum())
        gaps = np.diff(distinct)
        nearer_gaps = np.minimum(np.append(gaps, np.inf), np.append(np.inf, gaps))
        widths = np.where(counts > 1, nearer_gaps, 0.0)
        salt = int(scramble(np.cumsum(counts)).sum())
        # Kept apart from the offsets, large values do not round them away.
        self._centres = np.repeat(distinct, counts)
        shares = uniforms(self.rows, salt)
        self._offsets = np.repeat(widths, counts) * (shares - 0.5)
        if widths.any():
            order = interrupts.argsort(np.repeat(np.arange(len(counts)), counts) + shares)
            self._offsets = self._offsets[order]

    def spacings(self, steps: int) -> Array:
        """From each value to the one that many steps on."""
        centres, offsets = self._centres, self._offsets
        end = self.rows - steps
        spacings: Array = (centres[steps:] - centres[:end]) + (offsets[steps:] - offsets[:end])
        return spacings

    def mean_log_width(self, k: int) -> float:
        """Of the interval around each value that just holds its k nearest neighbours."""
        distances = np.full(self.rows, np.inf)
        kth_spacings(self.spacings, distances, k)
        return float(np.log(distances).mean()) + math.log(2)
