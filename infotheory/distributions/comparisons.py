"""Two distributions over the same values, in each form that has its own divergence."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from infotheory.columns.dtypes import to_floats
from infotheory.columns.encoding import to_labels
from infotheory.columns.sample import Sample
from infotheory.distributions.gaussian import Covariance
from infotheory.distributions.laws import Law
from infotheory.distributions.points import Points
from infotheory.distributions.table import match_names
from infotheory.errors import InputError
from infotheory.estimators import gaussian, plugin
from infotheory.estimators.chance_divergence import expected_jensen_shannon
from infotheory.estimators.count_errors import Shares
from infotheory.runtime.arrays import Array


class Comparison(ABC):
    @abstractmethod
    def entropy(self) -> float:
        """That of p."""

    @abstractmethod
    def kl_divergence(self) -> float: ...

    def cross_entropy(self) -> float:
        divergence = self.kl_divergence()
        return divergence if divergence == math.inf else self.entropy() + divergence

    def jensen_shannon(self) -> float:
        raise InputError(
            "The Jensen-Shannon divergence of these has no closed form. Use kl_divergence, or "
            "pass samples with bins=."
        )

    def adjusted_jensen_shannon(self) -> float:
        """Less its expectation for two samples of one distribution."""
        raise InputError(
            'estimator="adjusted" needs a sample of labels as p or q. Pass observations or whole '
            "counts, with bins= if they are continuous."
        )


@dataclass
class TwoTables(Comparison):
    """The probabilities of the same cells. The last stands for `last_cells` equally likely ones.

    `log_q` keeps the digits of those that are too small for a float. A side that is a sample has
    `squares`: each cell's Σw², with weights that sum to 1.
    """

    p: Array
    q: Array
    last_cells: float = 1
    log_q: Array | None = None
    squares: tuple[Array | None, Array | None] = (None, None)

    def sides(self) -> tuple[Shares, Shares]:
        p, q = (
            Shares(values, np.zeros(len(values)) if squares is None else squares)
            for values, squares in zip((self.p, self.q), self.squares, strict=True)
        )
        return p, q

    def logs_of_q(self) -> Array:
        with np.errstate(divide="ignore"):
            return np.log(self.q) if self.log_q is None else self.log_q

    def entropy(self) -> float:
        return float(plugin.entropy(self.p) + self.p[-1] * math.log(self.last_cells))

    def kl_divergence(self) -> float:
        occurs = self.p > 0
        log_q = self.logs_of_q()[occurs]
        return max(float(self.p[occurs] @ (np.log(self.p[occurs]) - log_q)), 0.0)

    def jensen_shannon(self) -> float:
        middle = (self.p + self.q) / 2
        return sum(TwoTables(side, middle).kl_divergence() for side in (self.p, self.q)) / 2

    def adjusted_jensen_shannon(self) -> float:
        p, q = self.sides()
        if p.is_exact and q.is_exact:
            return super().adjusted_jensen_shannon()
        return float(plugin.adjusted(self.jensen_shannon(), expected_jensen_shannon(p, q)))


@dataclass
class TwoGaussians(Comparison):
    p: Covariance
    q: Covariance

    def entropy(self) -> float:
        return self.p.entropy(tuple(range(len(self.p.names))))

    def kl_divergence(self) -> float:
        p, q = self.p, self.q
        q = Covariance(q.mean, q.cov, q.names, tuple(match_names(p.names, q.names)))
        return gaussian.kl_divergence(p.mean, p.cov, q.mean, q.cov)


@dataclass
class TwoSamples(Comparison):
    """Two continuous samples as one, whose last column says which side a row is from."""

    pooled: Points

    def entropy(self) -> float:
        *columns, side = self.pooled.columns
        p = Sample(columns).take(to_labels(side).codes == 0)
        points = Points(p, self.pooled.k, self.pooled.n_jobs, self.pooled.estimator)
        return points.entropy(tuple(range(len(columns))))

    def kl_divergence(self) -> float:
        return self.pooled.kl_divergence()


@dataclass
class SampleAndLaw(Comparison):
    """Of one continuous variable."""

    p: Points
    q: Law

    def entropy(self) -> float:
        return self.p.entropy((0,))

    def cross_entropy(self) -> float:
        return -float(self.q.log_density(to_floats(self.p.columns[0], "p")).mean())

    def kl_divergence(self) -> float:
        return max(self.cross_entropy() - self.entropy(), 0.0)


@dataclass
class TwoLaws(Comparison):
    """Both continuous, or else of one family that knows their divergence."""

    p: Law
    q: Law

    def entropy(self) -> float:
        return self.p.entropy(tuple(range(len(self.p.names))))

    def kl_divergence(self) -> float:
        p, q = self.p, self.q
        if p.has_formula_for(q):
            return float(p.stated.kl_divergence(q.stated))
        (p_low, p_high), (q_low, q_high) = p.support(), q.support()
        if p_low < q_low or p_high > q_high:
            return math.inf
        return max(p.mean_of(lambda x: p.log_density(x) - q.log_density(x)), 0.0)

    def jensen_shannon(self) -> float:
        def from_middle(side: Law, other: Law) -> float:
            return side.mean_of(
                lambda x: math.log(2) - np.logaddexp(0, other.log_density(x) - side.log_density(x))
            )

        return max(from_middle(self.p, self.q) + from_middle(self.q, self.p), 0.0) / 2
