"""Families over outcomes and counts."""

from __future__ import annotations

import math
from collections.abc import Hashable
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from infotheory import InputError
from infotheory.internal import Array, as_floats, check_count
from maxent.distributions.result import NumberOrArray
from maxent.families.family import Family, ScalarFamily, as_positive, unpack

if TYPE_CHECKING:
    from maxent.families.family import FrozenDistribution

# How far from 1 probabilities may sum.
_SUM_TOLERANCE = 1e-9
# A sum over counts reaches this many standard deviations from the mean, and this many counts more
# for the long tail of a small mean. It takes about this many terms for each standard deviation.
_REACH_IN_DEVIATIONS = 12
_EXTRA_COUNTS = 40
_TERMS_PER_DEVIATION = 4


def _mean_log_factorial(distribution: FrozenDistribution) -> float:
    """E[ln X!], from evenly spaced terms, since a wide sum is as smooth as an integral."""
    mean, deviation = distribution.mean(), distribution.std()
    reach = _REACH_IN_DEVIATIONS * deviation + _EXTRA_COUNTS
    step = max(deviation // _TERMS_PER_DEVIATION, 1)
    k = np.arange(max(np.floor(mean - reach), 0), mean + reach, step)
    line = math.log1p(mean) * (k - mean)  # Its mean is 0, and it takes the rounding with it.
    return float(np.average(special.gammaln(k + 1) - line, weights=distribution.pmf(k)))


def _are_counts(x: Array) -> bool:
    return bool(np.all((x >= 0) & (x == np.rint(x))))


class Multinomial(Family):
    """The counts of `n` draws with probabilities `p`. T(x) = x, η = ln p, A = n·ln Σ exp(η).

    Parameters
    ----------
    n : int
        The number of draws.
    p : array
        The probability of each outcome. They sum to 1.

    Examples
    --------
    >>> Multinomial.fit([[2, 0, 1], [1, 1, 1]])
    Multinomial(n=3, p=[0.5, 0.1666666667, 0.3333333333])
    """

    _parameters = ("n", "p")
    _sample_dimensions = 1
    _support = "rows of counts with the same sum"

    def __init__(self, n: int, p: ArrayLike) -> None:
        check_count("n", n)
        self.n = int(n)
        self.p = as_floats(p, "p")
        if self.p.ndim != 1 or (self.p < 0).any() or abs(self.p.sum() - 1) > _SUM_TOLERANCE:
            raise InputError(f"p must be probabilities that sum to 1, not {self.p.tolist()}.")
        with np.errstate(divide="ignore"):
            self.natural = np.log(self.p)

    @classmethod
    def from_natural(cls, natural: ArrayLike, *, n: int = 1) -> Self:
        """The member with p = softmax(η).

        Parameters
        ----------
        natural : array
            η, with one entry for each outcome.
        n : int, default 1
            The number of draws.

        Returns
        -------
        Multinomial
            It keeps η as given. Adding a constant to that changes A, though not p.
        """
        logs = as_floats(natural, "natural", finite=False).ravel()
        member = cls(n, special.softmax(logs))
        member.natural = logs
        return member

    @classmethod
    def from_moments(cls, moments: ArrayLike, *, n: int | None = None) -> Self:
        """The member with these mean counts.

        Parameters
        ----------
        moments : array
            The mean count of each outcome.
        n : int, optional
            The number of draws, which they must sum to. The default is their sum, rounded.

        Returns
        -------
        Multinomial
            If none has these moments, it raises `InfeasibleError`.
        """
        means = as_floats(moments, "moments").ravel()
        if n is None:
            n = max(round(means.sum()), 1)
        with cls._as_infeasible(means):
            return cls(n, means / n)

    @property
    def moments(self) -> Array:
        return self.n * self.p

    def log_partition(self) -> float:
        return self.n * float(special.logsumexp(self.natural))

    def to_scipy(self) -> FrozenDistribution:
        from scipy import stats

        return stats.multinomial(self.n, self.p)

    @classmethod
    def _statistics(cls, x: Array) -> Array:
        return x

    @classmethod
    def _is_in_support(cls, x: Array) -> bool:
        return _are_counts(x) and bool(np.ptp(x.sum(axis=-1)) == 0)

    def _shaped(self, x: Array) -> Array:
        if x.shape[-1:] != self.p.shape or (x.sum(axis=-1) != self.n).any():
            raise InputError(f"x must be {len(self.p)} counts that sum to {self.n}.")
        return x

    def _log_base(self, x: Array) -> float | Array:
        log_factorials: Array = special.gammaln(x + 1).sum(axis=-1)
        return math.lgamma(self.n + 1) - log_factorials

    def _mean_log_base(self) -> float:
        from scipy import stats

        log_factorials = sum(_mean_log_factorial(stats.binom(self.n, p)) for p in self.p)
        return math.lgamma(self.n + 1) - log_factorials

    def _size(self) -> Hashable:
        return self.n, len(self.p)


class Bernoulli(ScalarFamily):
    """1 with probability `p`, and otherwise 0. T(x) = x, η = logit p, A = ln(1 + exp(η)).

    Parameters
    ----------
    p : float
        From 0 to 1.

    Examples
    --------
    >>> round(Bernoulli(0.25).entropy(base=2), 6)
    0.811278
    """

    _parameters = ("p",)
    _support = "0 or 1"

    def __init__(self, p: float) -> None:
        (self.p,) = unpack(as_floats(p, "p").ravel(), 1)
        if not 0 <= self.p <= 1:
            raise InputError(f"p must lie from 0 to 1, not {p}.")
        self.natural = np.atleast_1d(special.logit(self.p))

    @property
    def moments(self) -> Array:
        return np.array([self.p])

    def log_partition(self) -> float:
        return float(np.logaddexp(0, self.natural[0]))

    # At p = 1, η and A are both infinite. As one draw from two outcomes, nothing is.
    def entropy(self, base: float | None = None) -> float:
        return self._as_draw().entropy(base)

    def kl_divergence(self, other: Self, base: float | None = None) -> float:
        if not isinstance(other, Bernoulli):
            return super().kl_divergence(other, base)  # It raises.
        return self._as_draw().kl_divergence(other._as_draw(), base)

    def log_density(self, x: ArrayLike) -> NumberOrArray:
        outcomes = self.sufficient_statistics(x)[..., 0].astype(int)
        logs: NumberOrArray = self._as_draw().natural[outcomes]
        return logs

    def to_scipy(self) -> FrozenDistribution:
        from scipy import stats

        return stats.bernoulli(self.p)

    def _as_draw(self) -> Multinomial:
        log_odds = self.natural[0]
        return Multinomial.from_natural(special.log_expit([-log_odds, log_odds]))

    @classmethod
    def _from_natural(cls, natural: Array) -> Self:
        member = cls(special.expit(natural))
        member.natural = natural  # p rounds to 0 or 1 long before η is infinite.
        return member

    @classmethod
    def _from_moments(cls, moments: Array) -> Self:
        return cls(*unpack(moments, 1))

    @classmethod
    def _is_in_support(cls, x: Array) -> bool:
        return bool(np.all((x == 0) | (x == 1)))


class Poisson(ScalarFamily):
    """Counts with mean `rate`. T(x) = x, η = ln rate, A = exp(η), h = 1/x!.

    Parameters
    ----------
    rate : float
        Above 0.

    Examples
    --------
    >>> Poisson.fit([0, 1, 5])
    Poisson(rate=2.0)
    """

    _parameters = ("rate",)
    _support = "whole numbers from 0"

    def __init__(self, rate: float) -> None:
        self.rate = as_positive(rate, "rate")
        self.natural = np.log([self.rate])

    @property
    def moments(self) -> Array:
        return np.array([self.rate])

    def log_partition(self) -> float:
        return self.rate

    def to_scipy(self) -> FrozenDistribution:
        from scipy import stats

        return stats.poisson(self.rate)

    @classmethod
    def _from_natural(cls, natural: Array) -> Self:
        return cls(*unpack(np.exp(natural), 1))

    @classmethod
    def _from_moments(cls, moments: Array) -> Self:
        return cls(*unpack(moments, 1))

    @classmethod
    def _is_in_support(cls, x: Array) -> bool:
        return _are_counts(x)

    def _log_base(self, x: Array) -> float | Array:
        log_factorials: Array = special.gammaln(x + 1)
        return -log_factorials

    def _mean_log_base(self) -> float:
        return -_mean_log_factorial(self.to_scipy())
