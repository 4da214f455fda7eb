"""The families that a GLM's response can have. Nothing else knows one family from another.

A new family is a subclass of `Response` with an entry in `RESPONSES`. It states the attributes that
have no default and the four abstract methods. The rest suits any y that is never below 0.
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import ClassVar, NamedTuple

import numpy as np
from scipy import special

from infotheory.internal import Array, Parts, is_whole
from maxent.designs.observations import Observations
from maxent.glm.links import LINKS, PerRow
from maxent.solvers.linear import TINY

# Where a fit starts if the mean of y is outside the range of the link.
_START_ABOVE_ZERO = 1e-3
_START_BELOW_ONE = 1 - 1e-6


class FitTotals(NamedTuple):
    """What a log-likelihood needs to know of a finished fit.

    `sum_rows(f)` is the sum of f(y, mass, losses) over the rows, and `mass` that of their weights.
    The weights `are_repeats` of rows, or `are_trials` behind shares, or else R's prior weights.
    `observations` is the sum of the weights for repeats, and otherwise the number of rows.
    """

    sum_rows: Callable[[Callable[[Array, Array, Array], Array]], float]
    deviance: float
    mass: float
    observations: float
    are_repeats: bool
    are_trials: bool


class Response(ABC):
    """An exponential family, stated by its mean μ, together with one of its links."""

    # Names in `LINKS`, the default first.
    links: ClassVar[tuple[str, ...]]
    # The values that y may take, in words that follow "y must be".
    support: ClassVar[str]
    # Whether the dispersion is estimated. Otherwise it is 1.
    has_dispersion: ClassVar[bool]
    # The link for which dμ/dη is V(μ), sign included. Naming it saves work.
    canonical_link: ClassVar[str | None] = None
    is_nonnegative: ClassVar[bool] = True
    # Whether a y with fractions is a share of trials, which the weights count.
    takes_shares: ClassVar[bool] = False
    # However small a row's loss is, it is rounded as a number of this size would be.
    least_loss_size: ClassVar[float] = 0.0

    def __init__(self, link_name: str) -> None:
        self.link = LINKS[link_name]
        self.is_canonical = link_name == self.canonical_link

    @abstractmethod
    def is_valid(self, y: Array) -> Array:
        """Which values are in the support."""

    @abstractmethod
    def variance(self, mean: Array, complement: Array | None) -> tuple[PerRow, PerRow]:
        """The variance function V(μ), and its derivative."""

    @abstractmethod
    def loss(self, y: Array, mean: Array, complement: Array | None) -> Array:
        """The negative log-likelihood at dispersion 1, up to terms without μ.

        It must not be finite at a μ that the family cannot have.
        """

    @abstractmethod
    def log_likelihood(self, fit: FitTotals) -> float:
        """With every constant, and with the dispersion that R's AIC uses."""

    def loss_at(self, eta: Array, y: Array, mean: Array, complement: Array | None) -> Array:
        """`loss`, for a family that can save work if it knows η too."""
        return self.loss(y, mean, complement)

    def complement(self, eta: Array) -> Array | None:
        """1 - μ, for a family that needs its digits near μ = 1."""
        return None

    def residuals(self, y: Array, mean: Array, complement: Array | None) -> Array:
        """y - μ."""
        residuals: Array = y - mean
        return residuals

    def start_mean(self, mean_y: float) -> float:
        """The mean of y, moved inside the range of the link."""
        return mean_y if mean_y > 0 else _START_ABOVE_ZERO

    def residual_sizes(
        self, parts: Parts[Observations], rows: int, mean_y: float
    ) -> tuple[float, float]:
        """The size of a typical (y - μ)/√V(μ), and of the terms whose rounding it suffers.

        They put `tol` in the units of y. By default, a residual is taken to be as large as y.
        """
        mean = np.array(mean_y)
        with np.errstate(over="ignore"):
            variance = float(self.variance(mean, 1 - mean)[0])
        size = mean_y / math.sqrt(variance) if 0 < variance < math.inf else 1.0
        return size, size

    def limit_signs(self, y: Array) -> Array:
        """The way that η must go for each row to be fitted perfectly, or 0 if it cannot be."""
        return np.where(y == 0, -1.0, 0.0)

    @property
    def has_edge(self) -> bool:
        """Whether η must stay above 0."""
        return self.is_nonnegative and self.link.needs_positive_eta

    @property
    def can_separate(self) -> bool:
        """Whether a row's loss can fall for ever, as η goes the way of `limit_signs`."""
        return self._can_be_at_lower_bound and not self.has_edge

    @property
    def can_end_on_edge(self) -> bool:
        """Whether the best mean of a row with y = 0 may be 0, at a finite η."""
        return self._can_be_at_lower_bound and self.has_edge

    @property
    def needs_search(self) -> bool:
        """Whether the fit is least squares on exp(η), whose local optima must be compared."""
        return False

    @property
    def _can_be_at_lower_bound(self) -> bool:
        return self.is_nonnegative and bool(self.is_valid(np.zeros(1)).all())


class GaussianResponse(Response):
    links = ("identity", "log")
    support = "finite"
    has_dispersion = True
    canonical_link = "identity"
    is_nonnegative = False

    def is_valid(self, y: Array) -> Array:
        is_finite: Array = np.isfinite(y)
        return is_finite

    def variance(self, mean: Array, complement: Array | None) -> tuple[PerRow, PerRow]:
        return 1.0, 0.0

    def loss(self, y: Array, mean: Array, complement: Array | None) -> Array:
        losses: Array = (y - mean) ** 2 / 2
        return losses

    def log_likelihood(self, fit: FitTotals) -> float:
        variance = fit.deviance / fit.observations
        unweighted = -fit.observations * (math.log(2 * math.pi * variance) + 1) / 2
        if fit.are_repeats:
            return unweighted
        return unweighted + fit.sum_rows(lambda y, mass, losses: np.log(mass)) / 2

    def start_mean(self, mean_y: float) -> float:
        return mean_y if self.link.is_identity else super().start_mean(mean_y)

    def residual_sizes(
        self, parts: Parts[Observations], rows: int, mean_y: float
    ) -> tuple[float, float]:
        """The spread of y, which may be far smaller than y and its offset."""

        def sums_of_squares(part: Observations) -> Array:
            terms = np.abs(part.y)
            if self.link.is_identity and part.offset is not None:
                terms += np.abs(part.offset)
            return np.array([np.square(part.y - mean_y).sum(), np.square(terms).sum()])

        spread, term_size = np.sqrt(parts.sum(sums_of_squares) / rows)
        return spread, term_size

    @property
    def needs_search(self) -> bool:
        return not self.link.is_identity


class BinomialResponse(Response):
    links = ("logit", "probit")
    support = "from 0 to 1"
    has_dispersion = False
    canonical_link = "logit"
    takes_shares = True
    # The log of a probability near 1 is small, but its rounding error is not.
    least_loss_size = 0.01

    def is_valid(self, y: Array) -> Array:
        return (y >= 0) & (y <= 1)

    def variance(self, mean: Array, complement: Array | None) -> tuple[PerRow, PerRow]:
        assert complement is not None
        return mean * complement, complement - mean

    def loss(self, y: Array, mean: Array, complement: Array | None) -> Array:
        assert complement is not None
        losses: Array = -_times_log(y, mean) - _times_log(1 - y, complement)
        return losses

    def log_likelihood(self, fit: FitTotals) -> float:
        def of_shares(y: Array, trials: Array, losses: Array) -> Array:
            successes, failures = trials * y, trials * (1 - y)
            log_choices = -np.log1p(trials) - special.betaln(successes + 1, failures + 1)
            terms: Array = log_choices - trials * losses
            return terms

        if fit.are_trials:
            return fit.sum_rows(of_shares)
        return fit.sum_rows(lambda y, mass, losses: -mass * losses)

    def complement(self, eta: Array) -> Array:
        """Both links are symmetric about η = 0."""
        return self.link.mean(-eta)[0]

    def residuals(self, y: Array, mean: Array, complement: Array | None) -> Array:
        assert complement is not None
        residuals: Array = y * complement - (1 - y) * mean
        return residuals

    def start_mean(self, mean_y: float) -> float:
        return min(super().start_mean(mean_y), _START_BELOW_ONE)

    def residual_sizes(
        self, parts: Parts[Observations], rows: int, mean_y: float
    ) -> tuple[float, float]:
        """A probability has no units."""
        return 1.0, 1.0

    def limit_signs(self, y: Array) -> Array:
        return np.where(y == 1, 1.0, super().limit_signs(y))


class PoissonResponse(Response):
    links = ("log", "identity")
    support = "at least 0"
    has_dispersion = False
    canonical_link = "log"

    def is_valid(self, y: Array) -> Array:
        return y >= 0

    def variance(self, mean: Array, complement: Array | None) -> tuple[PerRow, PerRow]:
        return mean, 1.0

    def loss(self, y: Array, mean: Array, complement: Array | None) -> Array:
        losses: Array = mean - _times_log(y, mean)
        return losses

    def loss_at(self, eta: Array, y: Array, mean: Array, complement: Array | None) -> Array:
        return mean - y * eta if self.is_canonical else self.loss(y, mean, complement)

    def log_likelihood(self, fit: FitTotals) -> float:
        return fit.sum_rows(lambda y, mass, losses: -mass * (_log_factorials(y) + losses))


class GammaResponse(Response):
    """The inverse link is not named as canonical, because its dμ/dη is -V(μ)."""

    links = ("log", "inverse")
    support = "above 0"
    has_dispersion = True

    def is_valid(self, y: Array) -> Array:
        return y > 0

    def variance(self, mean: Array, complement: Array | None) -> tuple[PerRow, PerRow]:
        return mean**2, 2 * mean

    def loss(self, y: Array, mean: Array, complement: Array | None) -> Array:
        losses: Array = y / mean + np.log(mean)
        return losses

    def log_likelihood(self, fit: FitTotals) -> float:
        shape = fit.mass / fit.deviance
        constant = shape * math.log(shape) - math.lgamma(shape)

        def of_rows(y: Array, mass: Array, losses: Array) -> Array:
            terms: Array = mass * (constant + (shape - 1) * np.log(y)) - shape * mass * losses
            return terms

        return fit.sum_rows(of_rows)


def _log_factorials(y: Array) -> Array:
    """Counts take few values, so a table of those is quicker."""
    most = y.max()
    if most < len(y) and is_whole(y):
        logs: Array = special.gammaln(np.arange(most + 1) + 1).take(y.astype(np.intp))
    else:
        logs = special.gammaln(y + 1)
    return logs


def _times_log(y: Array, mean: Array) -> Array:
    """y·ln μ: 0 at y = μ = 0, and NaN for a μ below 0."""
    products: Array = y * np.log(mean + TINY)
    return products


RESPONSES: dict[str, type[Response]] = {
    "gaussian": GaussianResponse,
    "binomial": BinomialResponse,
    "poisson": PoissonResponse,
    "gamma": GammaResponse,
}
