"""Families with a covariance matrix for a parameter."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from infotheory import InputError
from infotheory.internal import Array, aliases, as_floats
from maxent.distributions.result import NumberOrArray
from maxent.errors import InfeasibleError
from maxent.families.family import Family, as_positive

if TYPE_CHECKING:
    from maxent.families.family import FrozenDistribution

# Scaled to a unit diagonal, a matrix may be this far from symmetric, and must have no eigenvalue
# as small as this.
_ASYMMETRY = 1e-6
_LEAST_EIGENVALUE = 1e-14
# Moments this close to those of a single matrix may be that matrix's, but for rounding.
_LEAST_GAP = 1e-14


def _definite(matrix: ArrayLike, argument: str) -> Array:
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
    correlations = matrices / np.sqrt(variances[..., None] * variances[..., None, :])
    transposed = np.swapaxes(correlations, -1, -2)
    is_symmetric = np.allclose(correlations, transposed, rtol=0, atol=_ASYMMETRY)
    return bool(is_symmetric and np.linalg.eigvalsh(correlations).min() > _LEAST_EIGENVALUE)


def _vector_and_matrix(values: Array) -> tuple[Array, Array]:
    """Unflattens a Gaussian's natural parameters or moments."""
    side = math.isqrt(len(values))
    if side == 0 or side**2 + side != len(values):
        raise InputError(f"It takes d² + d numbers for some d, not {len(values)}.")
    return values[:side], values[side:].reshape(side, side)


def _matrix_and_number(values: Array) -> tuple[Array, float]:
    """Unflattens a Wishart's natural parameters or moments."""
    side = math.isqrt(max(len(values) - 1, 0))
    if side == 0 or side**2 + 1 != len(values):
        raise InputError(f"It takes d² + 1 numbers for some d, not {len(values)}.")
    return values[:-1].reshape(side, side), values[-1]


class Gaussian(Family):
    """A normal distribution of one or several variables.

    T(x) = (x, xx'), η = (cov⁻¹·mean, -cov⁻¹/2), A = (mean'·cov⁻¹·mean + ln det(2π·cov)) / 2.

    Parameters
    ----------
    mean : float or array, default 0
        One for each variable.
    cov : float or array, default 1
        The covariance matrix, which must be positive definite. For one variable, the variance.

    Examples
    --------
    >>> Gaussian.fit([1, 2, 3, 6])
    Gaussian(mean=[3.0], cov=[[3.5]])
    """

    _parameters = ("mean", "cov")
    _sample_dimensions = 1

    def __init__(self, mean: ArrayLike = 0.0, cov: ArrayLike = 1.0) -> None:
        self.mean = np.atleast_1d(as_floats(mean, "mean"))
        self.cov = _definite(cov, "cov")
        if self.mean.shape != self.cov.shape[:1]:
            raise InputError(f"mean has shape {self.mean.shape}, but cov has {self.cov.shape}.")
        precision = np.linalg.inv(self.cov)
        self.natural = np.append(precision @ self.mean, -precision / 2)

    @property
    def moments(self) -> Array:
        return np.append(self.mean, self.cov + np.outer(self.mean, self.mean))

    def log_partition(self) -> float:
        quadratic = self.mean @ self.natural[: len(self.mean)]
        return float(quadratic + np.linalg.slogdet(2 * math.pi * self.cov)[1]) / 2

    # Moving the origin to the mean changes none of the next four methods, and keeps their digits.
    @classmethod
    def fit(cls, samples: ArrayLike, weights: aliases.Vector | None = None) -> Self:
        x = as_floats(samples, "samples")
        x, sample_weights = cls._read_samples(x[:, None] if x.ndim == 1 else x, weights)
        origin = x[0 if sample_weights is None else sample_weights.argmax()]
        mean = origin + np.average(x - origin, axis=0, weights=sample_weights)
        cov = np.cov(x - mean, rowvar=False, bias=True, aweights=sample_weights)
        if not _is_definite(np.atleast_2d(cov)):
            raise InfeasibleError("No Gaussian fits: the samples do not vary in every direction.")
        return cls(mean, cov)

    def entropy(self, base: float | None = None) -> float:
        return Family.entropy(self._about(self.mean), base)

    def kl_divergence(self, other: Self, base: float | None = None) -> float:
        if isinstance(other, Gaussian) and other.mean.shape == self.mean.shape:
            other = other._about(self.mean)
        return Family.kl_divergence(self._about(self.mean), other, base)

    def log_density(self, x: ArrayLike) -> NumberOrArray:
        centred = self._shaped(as_floats(x, "x")) - self.mean
        if len(self.mean) == 1:
            centred = centred[..., 0]
        return Family.log_density(self._about(self.mean), centred)

    def to_scipy(self) -> FrozenDistribution:
        from scipy import stats

        if len(self.mean) == 1:
            return stats.norm(self.mean[0], math.sqrt(self.cov[0, 0]))
        return stats.multivariate_normal(self.mean, self.cov)

    def _about(self, origin: Array) -> Self:
        """The distribution of x - origin."""
        return type(self)(self.mean - origin, self.cov)

    def _shaped(self, x: Array) -> Array:
        if len(self.mean) == 1:
            x = x[..., None]
        if x.shape[-1:] != self.mean.shape:
            raise InputError(f"x must have {len(self.mean)} values along its last axis.")
        return x

    @classmethod
    def _from_natural(cls, natural: Array) -> Self:
        linear, quadratic = _vector_and_matrix(natural)
        cov = np.linalg.inv(_definite(-2 * quadratic, "-natural's matrix"))
        return cls(cov @ linear, cov)

    @classmethod
    def _from_moments(cls, moments: Array) -> Self:
        mean, second_moments = _vector_and_matrix(moments)
        return cls(mean, second_moments - np.outer(mean, mean))

    @classmethod
    def _statistics(cls, x: Array) -> Array:
        products = (x[..., None] * x[..., None, :]).reshape(*x.shape[:-1], -1)
        return np.concatenate([x, products], axis=-1)


class Wishart(Family):
    """The scatter matrix of `df` normal draws with covariance `scale`, which is d × d.

    T(X) = (X, ln det X), η = (-scale⁻¹/2, (df - d - 1)/2), A = ln Γ_d(df/2) + df/2·ln det(2·scale).

    Parameters
    ----------
    df : float
        The degrees of freedom, above d - 1.
    scale : array
        A positive definite matrix. The mean is df·scale.

    Examples
    --------
    >>> Wishart(5, [[1, 0], [0, 2]]).moments[:4]
    array([ 5.,  0.,  0., 10.])
    """

    _parameters = ("df", "scale")
    _sample_dimensions = 2
    _support = "positive definite matrices"

    def __init__(self, df: float, scale: ArrayLike) -> None:
        self.scale = _definite(scale, "scale")
        side = len(self.scale)
        self.df = as_positive(df, "df")
        if self.df <= side - 1:
            raise InputError(f"df must be above {side - 1} for a {side} × {side} scale, not {df}.")
        self.natural = np.append(-np.linalg.inv(self.scale) / 2, (self.df - side - 1) / 2)
        # Γ_d(df/2) is a constant times the product of Γ at these.
        self._halves = (self.df - np.arange(side)) / 2
        self._log_volume = float(np.linalg.slogdet(2 * self.scale)[1])

    @property
    def moments(self) -> Array:
        mean_log_determinant = special.digamma(self._halves).sum() + self._log_volume
        return np.append(self.df * self.scale, mean_log_determinant)

    def log_partition(self) -> float:
        log_gamma = special.multigammaln(self.df / 2, len(self.scale))
        return float(log_gamma + self.df / 2 * self._log_volume)

    def to_scipy(self) -> FrozenDistribution:
        from scipy import stats

        return stats.wishart(self.df, self.scale)

    @classmethod
    def _from_natural(cls, natural: Array) -> Self:
        linear, power = _matrix_and_number(natural)
        precision = _definite(-2 * linear, "-natural's matrix")
        return cls(2 * power + len(precision) + 1, np.linalg.inv(precision))

    @classmethod
    def _from_moments(cls, moments: Array) -> Self:
        mean, mean_log_determinant = _matrix_and_number(moments)
        mean = _definite(mean, "E[X]")
        side = len(mean)
        gap = np.linalg.slogdet(mean)[1] - mean_log_determinant
        least_gap = _LEAST_GAP * (side + abs(mean_log_determinant))
        as_positive(gap - least_gap, "ln det E[X] - E[ln det X]")
        # For a large df the gap is about d(d + 1) / (2·df). The start must also be above d - 1.
        start_df = max(side * (side + 1) / (2 * gap), side - 1 + 1 / (1 + gap))
        # In units where the mean is the identity, only df is unknown.
        start = cls(start_df, np.eye(side) / start_df)
        df = start._matching(np.append(np.eye(side), -gap)).df
        return cls(df, mean / df)

    @classmethod
    def _statistics(cls, x: Array) -> Array:
        log_determinants = np.linalg.slogdet(x)[1][..., None]
        return np.concatenate([x.reshape(*x.shape[:-2], -1), log_determinants], axis=-1)

    @classmethod
    def _is_in_support(cls, x: Array) -> bool:
        return _is_definite(x)

    def _hessian(self) -> Array:
        """As it acts on symmetric matrices."""
        of_entries = 2 * self.df * np.kron(self.scale, self.scale)
        across = 2 * self.scale.reshape(-1, 1)
        of_log_determinant = special.polygamma(1, self._halves).sum().reshape(1, 1)
        return np.block([[of_entries, across], [across.T, of_log_determinant]])
