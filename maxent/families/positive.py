"""Families over positive numbers and shares."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from infotheory import InputError
from infotheory.internal import Array, as_floats
from maxent.families.family import Family, ScalarFamily, as_positive, unpack

if TYPE_CHECKING:
    from maxent.families.family import FrozenDistribution

# Moments this close to those of a single point may be that point's, but for rounding.
_LEAST_GAP = 1e-15
# How far from 1 the shares of a sample may sum.
_SUM_TOLERANCE = 1e-6


class Exponential(ScalarFamily):
    """Waiting times with mean 1/`rate`. T(x) = x, η = -rate, A = -ln(-η).

    Parameters
    ----------
    rate : float
        Above 0.

    Examples
    --------
    >>> Exponential.from_moments(4)
    Exponential(rate=0.25)
    """

    _parameters = ("rate",)
    _support = "at least 0"

    def __init__(self, rate: float) -> None:
        self.rate = as_positive(rate, "rate")
        self.natural = np.array([-self.rate])

    @property
    def moments(self) -> Array:
        return np.array([1 / self.rate])

    def log_partition(self) -> float:
        return -math.log(self.rate)

    def to_scipy(self) -> FrozenDistribution:
        from scipy import stats

        return stats.expon(scale=1 / self.rate)

    @classmethod
    def _from_natural(cls, natural: Array) -> Self:
        return cls(*unpack(-natural, 1))

    @classmethod
    def _from_moments(cls, moments: Array) -> Self:
        return cls(*unpack(1 / moments, 1))

    @classmethod
    def _is_in_support(cls, x: Array) -> bool:
        return bool(np.all(x >= 0))


class Gamma(Family):
    """Positive numbers with a given mean and mean log.

    T(x) = (x, ln x), η = (-1/scale, shape - 1), A = ln Γ(shape) + shape·ln scale.

    Parameters
    ----------
    shape : float
        Above 0.
    scale : float, default 1
        Above 0. The mean is shape·scale.

    Examples
    --------
    >>> Gamma.from_moments([2, 0.5])
    Gamma(shape=2.743964114, scale=0.728872506)
    """

    _parameters = ("shape", "scale")
    _support = "above 0"

    def __init__(self, shape: float, scale: float = 1.0) -> None:
        self.shape = as_positive(shape, "shape")
        self.scale = as_positive(scale, "scale")
        self.natural = np.array([-1 / self.scale, self.shape - 1])

    @property
    def moments(self) -> Array:
        return np.array([self.shape * self.scale, special.digamma(self.shape) + np.log(self.scale)])

    def log_partition(self) -> float:
        return math.lgamma(self.shape) + self.shape * math.log(self.scale)

    def to_scipy(self) -> FrozenDistribution:
        from scipy import stats

        return stats.gamma(self.shape, scale=self.scale)

    @classmethod
    def _from_natural(cls, natural: Array) -> Self:
        negated_rate, power = unpack(natural, 2)
        return cls(power + 1, 1 / as_positive(-negated_rate, "-natural[0]"))

    @classmethod
    def _from_moments(cls, moments: Array) -> Self:
        mean, mean_log = unpack(moments, 2)
        gap = math.log(as_positive(mean, "E[x]")) - mean_log
        as_positive(gap - _LEAST_GAP * (1 + abs(mean_log)), "ln E[x] - E[ln x]")
        # In units where the mean is 1. The gap is ln shape - ψ(shape), or about 1 / (2·shape).
        start = cls(shape=0.5 / gap, scale=2 * gap)
        shape = start._matching(np.array([1, -gap])).shape
        return cls(shape, mean / shape)

    @classmethod
    def _statistics(cls, x: Array) -> Array:
        return np.stack([x, np.log(x)], axis=-1)

    @classmethod
    def _is_in_support(cls, x: Array) -> bool:
        return bool(np.all(x > 0))

    def _hessian(self) -> Array:
        curvature = special.polygamma(1, self.shape)
        return np.array([[self.shape * self.scale**2, self.scale], [self.scale, curvature]])


class Dirichlet(Family):
    """Shares that sum to 1. T(x) = ln x, η = alpha - 1, A = Σ ln Γ(alpha) - ln Γ(Σ alpha).

    Parameters
    ----------
    alpha : array
        The concentrations: two or more numbers above 0.

    Examples
    --------
    >>> Dirichlet([1, 1, 1]).moments.round(6)
    array([-1.5, -1.5, -1.5])
    """

    _parameters: tuple[str, ...] = ("alpha",)
    _sample_dimensions = 1
    _support = "rows of shares above 0 that sum to 1"

    def __init__(self, alpha: ArrayLike) -> None:
        self.alpha = as_floats(alpha, "alpha")
        if self.alpha.ndim != 1 or len(self.alpha) < 2 or not (self.alpha > 0).all():
            raise InputError(f"It takes two or more numbers above 0, not {self.alpha.tolist()}.")
        self.natural = self.alpha - 1

    @property
    def moments(self) -> Array:
        moments: Array = special.digamma(self.alpha) - special.digamma(self.alpha.sum())
        return moments

    def log_partition(self) -> float:
        return float(special.gammaln(self.alpha).sum() - special.gammaln(self.alpha.sum()))

    def to_scipy(self) -> FrozenDistribution:
        from scipy import stats

        return stats.dirichlet(self.alpha)

    @classmethod
    def _from_natural(cls, natural: Array) -> Self:
        return cls(natural + 1)

    @classmethod
    def _from_moments(cls, moments: Array) -> Self:
        geometric_means = np.exp(moments)
        gap = as_positive(1 - geometric_means.sum() - _LEAST_GAP, "1 - Σ exp(E[ln x])")
        # ψ(alpha) is about ln(alpha - 1/2) for a large alpha, and -1/alpha for a small one.
        if_large = geometric_means * (len(moments) - 1) / (2 * gap)
        if_small = 1 / np.maximum(-moments, 1)
        return cls._from_natural(np.maximum(if_large, if_small) - 1)._matching(moments)

    @classmethod
    def _statistics(cls, x: Array) -> Array:
        logs: Array = np.log(x)
        return logs

    @classmethod
    def _is_in_support(cls, x: Array) -> bool:
        return bool(np.all(x > 0)) and np.allclose(x.sum(axis=-1), 1, rtol=0, atol=_SUM_TOLERANCE)

    def _hessian(self) -> Array:
        shared = special.polygamma(1, self.alpha.sum())
        hessian: Array = np.diag(special.polygamma(1, self.alpha)) - shared
        return hessian


class Beta(Dirichlet):
    """The Dirichlet distribution of (x, 1 - x). T(x) = (ln x, ln(1 - x)), η = (a - 1, b - 1).

    Parameters
    ----------
    a, b : float
        Above 0. The mean is a / (a + b).

    Examples
    --------
    >>> Beta.from_natural([1, 4])
    Beta(a=2.0, b=5.0)
    """

    _parameters = ("a", "b")
    _sample_dimensions = 0
    _support = "above 0 and below 1"

    def __init__(self, a: float, b: float) -> None:
        self.a = as_positive(a, "a")
        self.b = as_positive(b, "b")
        super().__init__([self.a, self.b])

    def to_scipy(self) -> FrozenDistribution:
        from scipy import stats

        return stats.beta(self.a, self.b)

    @classmethod
    def _from_natural(cls, natural: Array) -> Self:
        return cls(*unpack(natural + 1, 2))

    @classmethod
    def _statistics(cls, x: Array) -> Array:
        return np.stack([np.log(x), np.log1p(-x)], axis=-1)

    @classmethod
    def _is_in_support(cls, x: Array) -> bool:
        return bool(np.all((x > 0) & (x < 1)))
