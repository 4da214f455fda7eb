"""What follows from an exponential family's statistics and log-partition."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, Self

import numpy as np

from infotheory import InputError
from infotheory.internal import Array, Weights, as_floats, to_column, unit
from maxent.errors import ConvergenceError, InfeasibleError
from maxent.solvers.minimize import minimize
from maxent.solvers.newton import Point, newton

# The moments are matched to within this many of their standard deviations.
_MATCHED = 1e-7
_MOST_STEPS = 200


class Family:
    """p(x) = h(x)·exp(η·T(x) - A(η)). `natural` is η and `moments` is E[T], both as flat arrays.

    A family states T, A with its gradient, ln h if that is not 0, and either the η of given moments
    or the Hessian of A. `fixed` is for parameters that are not fitted, such as a number of trials.
    """

    natural: Array
    _parameters: tuple[str, ...]
    _sample_dimensions = 0
    _support = "finite"

    @classmethod
    def from_natural(cls, natural: Any, **fixed: Any) -> Self:
        """The member with these natural parameters."""
        return cls._from_natural(as_floats(natural, "natural", finite=False).ravel(), **fixed)

    @classmethod
    def from_moments(cls, moments: Any, **fixed: Any) -> Self:
        """The member whose sufficient statistics have these means."""
        moments = as_floats(moments, "moments").ravel()
        try:
            with np.errstate(all="ignore"):
                return cls._from_moments(moments, **fixed)
        except InputError as error:
            raise InfeasibleError(
                f"No {cls.__name__} has the moments {moments.tolist()}: {error} Samples that are "
                "all the same have no fit."
            ) from None

    @classmethod
    def fit(cls, samples: Any, weights: Any = None) -> Self:
        """Match the samples' moments, which maximises both their likelihood and the entropy."""
        x, mass = cls._read(samples, weights)
        return cls.from_moments(np.average(cls._statistics(x), axis=0, weights=mass))

    @property
    def moments(self) -> Array:
        """The gradient of the log-partition."""
        raise NotImplementedError

    def log_partition(self) -> float:
        """A(η)."""
        raise NotImplementedError

    def to_scipy(self) -> Any:
        """The same distribution, frozen in `scipy.stats`."""
        raise NotImplementedError

    def sufficient_statistics(self, x: Any) -> Array:
        """T(x), along a last axis."""
        return self._statistics(self._checked(self._shaped(as_floats(x, "x")), "x"))

    def log_density(self, x: Any) -> Any:
        """ln p(x) = ln h(x) + η·T(x) - A(η), for x in the support."""
        inner = _dot(self.natural, self.sufficient_statistics(x))
        return inner - self.log_partition() + self._log_base(self._shaped(as_floats(x, "x")))

    def entropy(self, base: float | None = None) -> float:
        """A(η) - η·E[T] - E[ln h]."""
        inner = _dot(self.natural, self.moments)
        return float(self.log_partition() - inner - self._mean_log_base()) / unit(base)

    def kl_divergence(self, other: Self, base: float | None = None) -> float:
        """KL(self ‖ other) = A(η') - A(η) - (η' - η)·E[T]."""
        if type(other) is not type(self) or other._signature() != self._signature():
            raise InputError(f"other must be a {type(self).__name__} of the same size: {other!r}.")
        inner = _dot(self.natural, self.moments) - _dot(other.natural, self.moments)
        return max(float(inner + other.log_partition() - self.log_partition()), 0.0) / unit(base)

    def __repr__(self) -> str:
        values = {name: np.round(getattr(self, name), 10) for name in self._parameters}
        shown = (
            f"{name}={own.tolist() if own.size <= 16 else f'<array of shape {own.shape}>'}"
            for name, own in values.items()
        )
        return f"{type(self).__name__}({', '.join(shown)})"

    @classmethod
    def _from_natural(cls, natural: Array, **fixed: Any) -> Self:
        raise NotImplementedError

    @classmethod
    def _from_moments(cls, moments: Array, **fixed: Any) -> Self:
        raise NotImplementedError

    @classmethod
    def _statistics(cls, x: Array) -> Array:
        raise NotImplementedError

    @classmethod
    def _is_in_support(cls, x: Array) -> Any:
        return True

    def _log_base(self, x: Array) -> Any:
        return 0.0

    def _mean_log_base(self) -> float:
        return 0.0

    def _hessian(self) -> Array:
        raise NotImplementedError

    def _signature(self) -> Any:
        return self.natural.shape

    def _shaped(self, x: Array) -> Array:
        return x

    @classmethod
    def _checked(cls, x: Array, argument: str) -> Array:
        if x.ndim < cls._sample_dimensions or not np.all(cls._is_in_support(x)):
            raise InputError(f"For a {cls.__name__}, {argument} must be {cls._support}.")
        return x

    @classmethod
    def _read(cls, samples: Any, weights: Any) -> tuple[Array, Array | None]:
        x = as_floats(samples, "samples")
        if x.ndim != cls._sample_dimensions + 1 or len(x) == 0:
            raise InputError(
                f"samples must have {cls._sample_dimensions + 1} dimension(s), with one sample or "
                f"more along the first, not the shape {x.shape}."
            )
        mass = None if weights is None else Weights.read(to_column(weights, "weights")).values
        if mass is not None and len(mass) != len(x):
            raise InputError(f"weights has {len(mass):,} rows but samples has {len(x):,}.")
        return cls._checked(x, "samples"), mass

    def _matching(self, moments: Array) -> Self:
        """Newton's method on A(η) - η·moments, from this member."""
        result = minimize(
            newton(_Matching(type(self), moments), self.natural),
            lambda iterate: iterate.decrement < _MATCHED,
            _MOST_STEPS,
            polishes=True,
        )
        iterate = result.iterate
        if not result.has_converged:
            raise ConvergenceError(
                f"The {type(self).__name__} fit stopped {iterate.decrement:.2g} standard "
                "deviations from the moments, which are at the very edge of what is possible."
            )
        return self._from_natural(iterate.point.x)


class ScalarFamily(Family):
    """A family whose one sufficient statistic is x itself."""

    @classmethod
    def _statistics(cls, x: Array) -> Array:
        return x[..., None]


class _Matching:
    def __init__(self, family: type[Family], moments: Array) -> None:
        self.family, self.moments = family, moments

    def at(self, x: Array) -> Point:
        try:
            member = self.family._from_natural(x)
        except InputError:
            return Point(x, math.inf, x, 0.0)
        log_partition = member.log_partition()
        rounding = 1e-14 * (abs(log_partition) + float(np.abs(x) @ (1 + np.abs(self.moments))))
        return Point(x, log_partition - x @ self.moments, member.moments - self.moments, rounding)

    def inverse_hessian(self, point: Point) -> Callable[[Array], Array]:
        hessian = self.family._from_natural(point.x)._hessian()
        return lambda gradient: np.linalg.solve(hessian, gradient)


def _dot(natural: Array, statistics: Array) -> Any:
    """A statistic that is 0 adds nothing, even if its parameter is infinite."""
    return (np.where(statistics == 0, 0, natural) * statistics).sum(axis=-1)


def positive(value: Any, argument: str) -> float:
    array = as_floats(value, argument)
    if array.size != 1 or not array.item() > 0:
        raise InputError(f"{argument} must be a number above 0, not {value}.")
    return float(array.item())


def unpack(values: Array, count: int) -> list[float]:
    if len(values) != count:
        raise InputError(f"It takes {count} number(s), not {len(values)}.")
    return list(values.tolist())
