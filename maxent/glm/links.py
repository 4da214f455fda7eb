"""Links between a GLM's linear predictor η and its mean μ."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy import special

from infotheory.internal import Array

# A value for each row, or one number that holds for all.
PerRow: TypeAlias = Array | float


class Link(NamedTuple):
    """η = g(μ). `predictor` is g, and `mean` gives μ, dμ/dη and d²μ/dη² from η."""

    predictor: Callable[[float], float]
    mean: Callable[[Array], tuple[Array, PerRow, PerRow]]
    # Whether μ is above 0 only where η is.
    needs_positive_eta: bool = False
    # Whether μ = η.
    is_identity: bool = False


def _identity(eta: Array) -> tuple[Array, float, float]:
    return eta, 1.0, 0.0


def _exponential(eta: Array) -> tuple[Array, Array, Array]:
    mean = np.exp(eta)
    return mean, mean, mean


def _reciprocal(eta: Array) -> tuple[Array, Array, Array]:
    return 1 / eta, -1 / eta**2, 2 / eta**3


def _logistic(eta: Array) -> tuple[Array, Array, Array]:
    mean = special.expit(eta)
    complement = special.expit(-eta)
    return mean, mean * complement, mean * complement * (complement - mean)


def _normal_cdf(eta: Array) -> tuple[Array, Array, Array]:
    density = np.exp(-(eta**2) / 2) / math.sqrt(2 * math.pi)
    return special.ndtr(eta), density, -eta * density


LINKS = {
    "identity": Link(np.positive, _identity, needs_positive_eta=True, is_identity=True),
    "log": Link(np.log, _exponential),
    "inverse": Link(np.reciprocal, _reciprocal, needs_positive_eta=True),
    "logit": Link(special.logit, _logistic),
    "probit": Link(special.ndtri, _normal_cdf),
}
