"""Entropy from counts, corrected for a small sample.

Each takes the counts of the cells that occur, scaled to sum to n, and the size of the alphabet.
"""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from infotheory.estimators import plugin
from infotheory.runtime.arrays import Array

# Under survey weights the counts are not whole. Those that round to 1 or less are singletons.
_SINGLETON_BELOW = 1.5

# NSB integrates over ln β, on a grid that starts this far below -ln(alphabet) and above ln n.
_NSB_REACH_BELOW = 40
_NSB_REACH_ABOVE = 30
_NSB_POINTS = 401
# Each round narrows the grid to where the posterior is within e^-36, or 2^-52, of its peak.
_NSB_ROUNDS = 4
_NSB_LOG_RANGE = 36
# The prior is a difference, which can round to 0 or below.
_LEAST_PRIOR = 1e-300


def miller_madow(counts: Array, alphabet: float) -> float:
    """The plug-in entropy plus (occupied cells - 1) / 2n (Miller, 1955)."""
    return float(plugin.entropy(counts) + (len(counts) - 1) / (2 * counts.sum()))


def chao_shen(counts: Array, alphabet: float) -> float:
    """Shares cut to the coverage, each over its chance of being seen (Chao and Shen, 2003)."""
    n = counts.sum()
    singletons = min(np.count_nonzero(counts < _SINGLETON_BELOW), n - 1)
    coverage = 1 - singletons / n
    shares = counts / n * coverage
    if shares.max() >= 1:
        return 0.0
    chance_seen = -np.expm1(n * np.log1p(-shares))
    return float(-np.sum(shares * np.log(shares) / chance_seen))


def shrunk_shares(counts: Array, alphabet: float) -> tuple[Array, float]:
    """Shares shrunk toward uniform, and an empty cell's share (Hausser and Strimmer, 2009)."""
    n = counts.sum()
    shares = counts / n
    squares = float(shares @ shares)
    # The intensity is the shares' variance over their squared distance from uniform.
    distance = (n - 1) * (squares - 1 / alphabet)
    intensity = min((1 - squares) / distance, 1.0) if distance > 0 else 1.0
    return intensity / alphabet + (1 - intensity) * shares, intensity / alphabet


def shrinkage(counts: Array, alphabet: float) -> float:
    """The entropy of `shrunk_shares`."""
    shares, empty = shrunk_shares(counts, alphabet)
    unseen = (alphabet - len(counts)) * empty
    # The empty cells count as one, plus the entropy of the even split within it.
    within = unseen * math.log(alphabet - len(counts)) if unseen > 0 else 0.0
    return float(plugin.entropy(np.append(shares, unseen))) + within


def nsb(counts: Array, alphabet: float) -> float:
    """The posterior mean under a prior flat in entropy (Nemenman, Shafee and Bialek, 2002).

    It mixes symmetric Dirichlet priors, so it is an integral over their concentration β.
    """
    from scipy.special import betaln, digamma, polygamma

    if alphabet == 1:
        return 0.0
    n = counts.sum()
    distinct, repeats = np.unique(counts, return_counts=True)
    low = -math.log(alphabet) - _NSB_REACH_BELOW
    high = math.log(n) + _NSB_REACH_ABOVE
    for _ in range(_NSB_ROUNDS):
        log_beta = np.linspace(low, high, _NSB_POINTS)
        beta = np.exp(log_beta)
        total = alphabet * beta
        # The slope, in ln β, of the entropy that the Dirichlet prior expects.
        prior = total * polygamma(1, total + 1) - beta * polygamma(1, beta + 1)
        log_posterior = betaln(total, n) - repeats @ betaln(beta, distinct[:, None])
        log_posterior += np.log(np.maximum(prior, _LEAST_PRIOR))
        kept = np.flatnonzero(log_posterior > log_posterior.max() - _NSB_LOG_RANGE)
        low = log_beta[max(kept[0] - 1, 0)]
        high = log_beta[min(kept[-1] + 1, _NSB_POINTS - 1)]
    # The mean entropy under each β's posterior, which is a Dirichlet.
    occupied = distinct[:, None] + beta
    sums = repeats @ (occupied * digamma(occupied + 1))
    sums += (alphabet - len(counts)) * beta * digamma(beta + 1)
    entropies = digamma(n + total + 1) - sums / (n + total)
    return float(np.average(entropies, weights=np.exp(log_posterior - log_posterior.max())))


ESTIMATORS: dict[str, Callable[[Array, float], float]] = {
    "miller_madow": miller_madow,
    "chao_shen": chao_shen,
    "shrinkage": shrinkage,
    "nsb": nsb,
}
USE_ALPHABET = ("shrinkage", "nsb")
