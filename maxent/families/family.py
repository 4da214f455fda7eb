"""What follows from an exponential family's statistics and log-partition."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from infotheory import InputError
from infotheory.internal import Array, Weights, aliases, as_floats, to_column, unit
from maxent.distributions.result import NumberOrArray
from maxent.errors import ConvergenceError, InfeasibleError
from maxent.solvers.minimize import minimize
from maxent.solvers.newton import Point, newton

if TYPE_CHECKING:
    from scipy.stats._distn_infrastructure import rv_frozen
    from scipy.stats._multivariate import multi_rv_frozen

    FrozenDistribution: TypeAlias = rv_frozen | multi_rv_frozen

# The moments are matched to within this many of their standard deviations.
_MATCHED = 1e-7
_MOST_STEPS = 200
# The error of A(η) - η·moments, relative to the size of its terms.
_VALUE_ROUNDING = 1e-14
_DECIMALS_SHOWN = 10
_MOST_NUMBERS_SHOWN = 16


class Family:
    """An exponential family, p(x) = h(x)·exp(η·T(x) - A(η)). An instance is one of its members.

    A subclass states T, A with its gradient, ln h if that is not 0, and either the η of given
    moments or the Hessian of A.

    Attributes
    ----------
    natural : array
        The natural parameters η, flattened.
    """

    natural: Array
    # The attributes that `repr` shows.
    _parameters: tuple[str, ...]
    # How many axes one sample has: 0 for a number, 1 for a vector and 2 for a matrix.
    _sample_dimensions = 0
    # Completes "samples must be ...".
    _support = "finite"

    @classmethod
    def from_natural(cls, natural: ArrayLike) -> Self:
        """The member with these natural parameters.

        Parameters
        ----------
        natural : float or array
            η, in the order that the family's description gives.

        Returns
        -------
        Family
            A member of this family.
        """
        return cls._from_natural(as_floats(natural, "natural", finite=False).ravel())

    @classmethod
    def from_moments(cls, moments: ArrayLike) -> Self:
        """The member whose sufficient statistics have these means.

        Parameters
        ----------
        moments : float or array
            E[T], in the order that the family's description gives.

        Returns
        -------
        Family
            A member of this family. If none has these moments, it raises `InfeasibleError`.
        """
        means = as_floats(moments, "moments").ravel()
        with cls._as_infeasible(means):
            return cls._from_moments(means)

    @classmethod
    def fit(cls, samples: ArrayLike, weights: aliases.Vector | None = None) -> Self:
        """Match the samples' moments, which maximises both their likelihood and the entropy.

        Parameters
        ----------
        samples : array
            One sample after another along the first axis. A missing value raises `InputError`.
        weights : vector, optional
            One for each sample. Their scale does not matter.

        Returns
        -------
        Family
            A member of this family. If none fits, it raises `InfeasibleError`.
        """
        x, sample_weights = cls._read_samples(samples, weights)
        return cls.from_moments(np.average(cls._statistics(x), axis=0, weights=sample_weights))

    @property
    def moments(self) -> Array:
        """E[T], flattened. It is the gradient of the log-partition."""
        raise NotImplementedError

    def log_partition(self) -> float:
        """A(η) = ln ∫ h(x)·exp(η·T(x)) dx.

        Returns
        -------
        float
            Its value at this member's `natural`.
        """
        raise NotImplementedError

    def to_scipy(self) -> FrozenDistribution:
        """The same distribution in `scipy.stats`, for its quantiles and random draws.

        Returns
        -------
        frozen SciPy distribution
            With this member's parameters.
        """
        raise NotImplementedError

    def sufficient_statistics(self, x: ArrayLike) -> Array:
        """T(x).

        Parameters
        ----------
        x : float or array
            A sample in the support, or an array of them along the leading axes.

        Returns
        -------
        array
            The statistics of each sample, along a last axis.
        """
        x = self._shaped(as_floats(x, "x"))
        self._check_support(x, "x")
        statistics = self._statistics(x)
        if statistics.shape[-1] != len(self.natural):
            raise InputError(f"x has the shape {x.shape}, which is not of samples from {self!r}.")
        return statistics

    def log_density(self, x: ArrayLike) -> NumberOrArray:
        """ln p(x) = ln h(x) + η·T(x) - A(η).

        Parameters
        ----------
        x : float or array
            A sample in the support, or an array of them along the leading axes.

        Returns
        -------
        float or array
            The log of each sample's density, or of its probability in a discrete family.
        """
        exponent = _dot(self.natural, self.sufficient_statistics(x))
        log_base = self._log_base(self._shaped(as_floats(x, "x")))
        return exponent - self.log_partition() + log_base

    def entropy(self, base: float | None = None) -> float:
        """H = A(η) - η·E[T] - E[ln h].

        Parameters
        ----------
        base : float, optional
            Of the logarithm. The default gives nats, and 2 gives bits.

        Returns
        -------
        float
            The entropy, which for a continuous family is the differential one.
        """
        mean_exponent = _dot(self.natural, self.moments)
        return float(self.log_partition() - mean_exponent - self._mean_log_base()) / unit(base)

    def kl_divergence(self, other: Self, base: float | None = None) -> float:
        """KL(self ‖ other) = A(η') - A(η) - (η' - η)·E[T].

        Parameters
        ----------
        other : Family
            A member of the same family, on the same support. Its natural parameters are η'.
        base : float, optional
            Of the logarithm. The default gives nats, and 2 gives bits.

        Returns
        -------
        float
            The divergence, which is infinite if `other` rules out what this member allows.
        """
        if type(other) is not type(self) or other._size() != self._size():
            raise InputError(f"other must be a {type(self).__name__} of the same size: {other!r}.")
        exponent_gap = _dot(self.natural, self.moments) - _dot(other.natural, self.moments)
        nats = float(exponent_gap + other.log_partition() - self.log_partition())
        return max(nats, 0.0) / unit(base)

    def __repr__(self) -> str:
        shown = (f"{name}={_show(getattr(self, name))}" for name in self._parameters)
        return f"{type(self).__name__}({', '.join(shown)})"

    @classmethod
    def _from_natural(cls, natural: Array) -> Self:
        """It raises `InputError` if no member has these."""
        raise NotImplementedError

    @classmethod
    def _from_moments(cls, moments: Array) -> Self:
        """It raises `InputError` if no member has these."""
        raise NotImplementedError

    @classmethod
    def _statistics(cls, x: Array) -> Array:
        """T(x), along a last axis."""
        raise NotImplementedError

    @classmethod
    def _is_in_support(cls, x: Array) -> bool:
        """Whether all of the samples are."""
        return True

    def _log_base(self, x: Array) -> float | Array:
        """ln h(x)."""
        return 0.0

    def _mean_log_base(self) -> float:
        """E[ln h]."""
        return 0.0

    def _hessian(self) -> Array:
        """Of A, which only `_matching` needs."""
        raise NotImplementedError

    def _size(self) -> Hashable:
        """What two members must share to be on the same support."""
        return self.natural.shape

    def _shaped(self, x: Array) -> Array:
        """Samples with the axes that `_statistics` takes. It raises if they do not suit `self`."""
        return x

    @classmethod
    @contextmanager
    def _as_infeasible(cls, moments: Array) -> Iterator[None]:
        """Parameters that are refused within it mean that no member has these moments."""
        try:
            with np.errstate(all="ignore"):
                yield
        except InputError as error:
            raise InfeasibleError(
                f"No {cls.__name__} has the moments {moments.tolist()}: {error} Samples that are "
                "all the same have no fit."
            ) from None

    @classmethod
    def _check_support(cls, x: Array, argument: str) -> None:
        if x.ndim < cls._sample_dimensions or not np.all(cls._is_in_support(x)):
            raise InputError(f"For a {cls.__name__}, {argument} must be {cls._support}.")

    @classmethod
    def _read_samples(
        cls, samples: ArrayLike, weights: aliases.Vector | None
    ) -> tuple[Array, Array | None]:
        x = as_floats(samples, "samples")
        if x.ndim != cls._sample_dimensions + 1 or len(x) == 0:
            raise InputError(
                f"samples must have {cls._sample_dimensions + 1} dimension(s), with one sample or "
                f"more along the first, not the shape {x.shape}."
            )
        amounts = None if weights is None else Weights.read(to_column(weights, "weights")).values
        if amounts is not None and len(amounts) != len(x):
            raise InputError(f"weights has {len(amounts):,} rows but samples has {len(x):,}.")
        cls._check_support(x, "samples")
        return x, amounts

    def _matching(self, moments: Array) -> Self:
        """The member with these moments, by Newton's method from this one."""
        descent = minimize(
            newton(_MomentMatching(type(self), moments), self.natural),
            lambda iterate: iterate.decrement < _MATCHED,
            _MOST_STEPS,
            polishes=True,
        )
        if not descent.has_converged:
            raise ConvergenceError(
                f"The {type(self).__name__} fit stopped {descent.iterate.decrement:.2g} standard "
                "deviations from the moments, which are at the very edge of what is possible."
            )
        return self._from_natural(descent.iterate.point.x)


class ScalarFamily(Family):
    """A family whose one sufficient statistic is x itself."""

    @classmethod
    def _statistics(cls, x: Array) -> Array:
        return x[..., None]


class _MomentMatching:
    """The objective A(η) - η·moments, which is least where the member has those moments."""

    def __init__(self, family: type[Family], moments: Array) -> None:
        self.family = family
        self.moments = moments

    def at(self, x: Array) -> Point:
        try:
            member = self.family._from_natural(x)
        except InputError:  # Off the domain, where the gradient is not read.
            return Point(x, math.inf, gradient=x, rounding=0.0)
        log_partition = member.log_partition()
        size = abs(log_partition) + float(np.abs(x) @ (1 + np.abs(self.moments)))
        value = log_partition - x @ self.moments
        return Point(x, value, member.moments - self.moments, _VALUE_ROUNDING * size)

    def inverse_hessian(self, point: Point) -> Callable[[Array], Array]:
        hessian = self.family._from_natural(point.x)._hessian()
        return lambda gradient: np.linalg.solve(hessian, gradient)


def _dot(natural: Array, statistics: Array) -> NumberOrArray:
    """A statistic that is 0 adds nothing, even if its parameter is infinite."""
    terms: Array = np.where(statistics == 0, 0, natural) * statistics
    total: NumberOrArray = terms.sum(axis=-1)
    return total


def _show(parameter: float | Array) -> str:
    rounded = np.round(parameter, _DECIMALS_SHOWN)
    if rounded.size > _MOST_NUMBERS_SHOWN:
        return f"<array of shape {rounded.shape}>"
    return str(rounded.tolist())


def as_positive(value: ArrayLike, argument: str) -> float:
    """It raises unless this is one finite number above 0."""
    array = as_floats(value, argument)
    if array.size != 1 or not array.item() > 0:
        raise InputError(f"{argument} must be a number above 0, not {value!s}.")
    return float(array.item())


def unpack(values: Array, count: int) -> list[float]:
    """It raises unless there are this many."""
    if len(values) != count:
        raise InputError(f"It takes {count} number(s), not {len(values)}.")
    return list(values.tolist())
