"""Families with a covariance matrix for a parameter."""

from __future__ import annotations

import math
from typing import Any, Self

import numpy as np
from scipy import special

from infotheory import InputError
from infotheory.internal import Array, as_floats
from maxent.errors import InfeasibleError
from maxent.families.base import Family, positive


def _definite(matrix: Any, argument: str) -> Array:
    square = np.atleast_2d(as_floats(matrix, argument))
    if square.ndim != 2 or not _is_definite(square):
        raise InputError(f"{argument} must be a symmetric, positive definite matrix.")
    symmetric: Array = (square + square.T) / 2
    return symmetric


def _is_definite(matrices: Array) -> bool:
    if matrices.shape[-1] != matrices.shape[-2] or not matrices.size:
        return False
    variances = np.diagonal(matrices, axis1=-2, axis2=-1)
    if not (variances > 0).all():
        return False
    unit = matrices / np.sqrt(variances[..., None] * variances[..., None, :])
    is_symmetric = np.allclose(unit, np.swapaxes(unit, -1, -2), rtol=0, atol=1e-6)
    return bool(is_symmetric and np.linalg.eigvalsh(unit).min() > 1e-14)


def _side(values: Array, extra: int | None) -> int:
    """The d for which there are d² + extra values, or d² + d if `extra` is None."""
    side = math.isqrt(max(len(values) - (extra or 0), 0))
    if side == 0 or side * side + (side if extra is None else extra) != len(values):
        raise InputError(f"It takes d² + {extra or 'd'} numbers for some d, not {len(values)}.")
    return side


class Gaussian(Family):
    """A normal distribution of one or several variables. For one, `cov` is the variance.

    T(x) = (x, xx'), η = (cov⁻¹·mean, -cov⁻¹/2), A = (mean'·cov⁻¹·mean + ln det(2π·cov)) / 2.

    >>> Gaussian.fit([1, 2, 3, 6])
    Gaussian(mean=[3.0], cov=[[3.5]])
    """

    _parameters, _sample_dimensions = ("mean", "cov"), 1

    def __init__(self, mean: Any = 0.0, cov: Any = 1.0) -> None:
        self.mean, self.cov = np.atleast_1d(as_floats(mean, "mean")), _definite(cov, "cov")
        if self.mean.shape != self.cov.shape[:1]:
            raise InputError(f"mean has shape {self.mean.shape}, but cov has {self.cov.shape}.")
        precision = np.linalg.inv(self.cov)
        self.natural = np.append(precision @ self.mean, -precision / 2)

    @property
    def moments(self) -> Array:
        return np.append(self.mean, self.cov + np.outer(self.mean, self.mean))

    def log_partition(self) -> float:
        centre = self.mean @ self.natural[: len(self.mean)]
        return float(centre + np.linalg.slogdet(2 * math.pi * self.cov)[1]) / 2

    # Moving the origin to the mean changes none of these, and keeps their digits.
    @classmethod
    def fit(cls, samples: Any, weights: Any = None) -> Self:
        x = as_floats(samples, "samples")
        x, mass = cls._read(x[:, None] if x.ndim == 1 else x, weights)
        mean = x[0] + np.average(x - x[0], axis=0, weights=mass)
        cov = np.cov(x - mean, rowvar=False, bias=True, aweights=mass)
        if not _is_definite(np.atleast_2d(cov)):
            raise InfeasibleError("No Gaussian fits: the samples do not vary in every direction.")
        return cls(mean, cov)

    def entropy(self, base: float | None = None) -> float:
        return Family.entropy(self._about(self.mean), base)

    def kl_divergence(self, other: Self, base: float | None = None) -> float:
        is_alike = isinstance(other, Gaussian) and other.mean.shape == self.mean.shape
        return Family.kl_divergence(
            self._about(self.mean), other._about(self.mean) if is_alike else other, base
        )

    def log_density(self, x: Any) -> Any:
        centred = self._shaped(as_floats(x, "x")) - self.mean
        return Family.log_density(
            self._about(self.mean), centred[..., 0] if len(self.mean) == 1 else centred
        )

    def to_scipy(self) -> Any:
        from scipy import stats

        if len(self.mean) == 1:
            return stats.norm(self.mean[0], math.sqrt(self.cov[0, 0]))
        return stats.multivariate_normal(self.mean, self.cov)

    def _about(self, origin: Array) -> Self:
        return type(self)(self.mean - origin, self.cov)

    def _shaped(self, x: Array) -> Array:
        x = x[..., None] if len(self.mean) == 1 else x
        if x.shape[-1:] != self.mean.shape:
            raise InputError(f"x must have {len(self.mean)} values along its last axis.")
        return x

    @classmethod
    def _from_natural(cls, natural: Array, **fixed: Any) -> Self:
        side = _side(natural, None)
        cov = np.linalg.inv(_definite(-2 * natural[side:].reshape(side, side), "-natural's matrix"))
        return cls(cov @ natural[:side], cov)

    @classmethod
    def _from_moments(cls, moments: Array, **fixed: Any) -> Self:
        side = _side(moments, None)
        mean = moments[:side]
        return cls(mean, moments[side:].reshape(side, side) - np.outer(mean, mean))

    @classmethod
    def _statistics(cls, x: Array) -> Array:
        products = (x[..., None] * x[..., None, :]).reshape(*x.shape[:-1], -1)
        return np.concatenate([x, products], axis=-1)


class Wishart(Family):
    """The scatter matrix of `df` normal draws with covariance `scale`, which is d × d.

    T(X) = (X, ln det X), η = (-scale⁻¹/2, (df - d - 1)/2), A = ln Γ_d(df/2) + df/2·ln det(2·scale).

    >>> Wishart(5, [[1, 0], [0, 2]]).moments[:4]
    array([ 5.,  0.,  0., 10.])
    """

    _parameters, _sample_dimensions, _support = ("df", "scale"), 2, "positive definite matrices"

    def __init__(self, df: float, scale: Any) -> None:
        self.scale = _definite(scale, "scale")
        side = len(self.scale)
        self.df = positive(df, "df")
        if self.df <= side - 1:
            raise InputError(f"df must be above {side - 1} for a {side} × {side} scale, not {df}.")
        self.natural = np.append(-np.linalg.inv(self.scale) / 2, (self.df - side - 1) / 2)
        self._halves = (self.df - np.arange(side)) / 2
        self._log_volume = float(np.linalg.slogdet(2 * self.scale)[1])

    @property
    def moments(self) -> Array:
        return np.append(
            self.df * self.scale, special.digamma(self._halves).sum() + self._log_volume
        )

    def log_partition(self) -> float:
        return float(
            special.multigammaln(self.df / 2, len(self.scale)) + self.df / 2 * self._log_volume
        )

    def to_scipy(self) -> Any:
        from scipy import stats

        return stats.wishart(self.df, self.scale)

    @classmethod
    def _from_natural(cls, natural: Array, **fixed: Any) -> Self:
        side = _side(natural, 1)
        precision = _definite(-2 * natural[:-1].reshape(side, side), "-natural's matrix")
        return cls(2 * natural[-1] + side + 1, np.linalg.inv(precision))

    @classmethod
    def _from_moments(cls, moments: Array, **fixed: Any) -> Self:
        side = _side(moments, 1)
        mean = _definite(moments[:-1].reshape(side, side), "E[X]")
        gap = np.linalg.slogdet(mean)[1] - moments[-1]
        positive(gap - 1e-14 * (side + abs(moments[-1])), "ln det E[X] - E[ln det X]")
        # In units where the mean is the identity, only df is unknown.
        df = max(side * (side + 1) / (2 * gap), side - 1 + 1 / (1 + gap))
        df = cls(df, np.eye(side) / df)._matching(np.append(np.eye(side), -gap)).df
        return cls(df, mean / df)

    @classmethod
    def _statistics(cls, x: Array) -> Array:
        log_determinants = np.linalg.slogdet(x)[1][..., None]
        return np.concatenate([x.reshape(*x.shape[:-2], -1), log_determinants], axis=-1)

    @classmethod
    def _is_in_support(cls, x: Array) -> Any:
        return _is_definite(x)

    def _hessian(self) -> Array:
        """As it acts on symmetric matrices."""
        across = 2 * self.scale.reshape(-1, 1)
        corner = special.polygamma(1, self._halves).sum(keepdims=True)[None]
        return np.block(
            [[2 * self.df * np.kron(self.scale, self.scale), across], [across.T, corner]]
        )
