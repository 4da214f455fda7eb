"""Links from a linear predictor η to a mean μ, and the families that a GLM's response can have."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from infotheory.internal import Array


class Link(NamedTuple):
    """`mean` gives μ and its first two derivatives in η."""

    predictor: Callable[[Any], Any]
    mean: Callable[[Array], tuple[Any, Any, Any]]


def _exponential(eta: Array) -> tuple[Array, Array, Array]:
    mean = np.exp(eta)
    return mean, mean, mean


def _logistic(eta: Array) -> tuple[Array, Array, Array]:
    mean, rest = special.expit(eta), special.expit(-eta)
    return mean, mean * rest, mean * rest * (rest - mean)


def _normal(eta: Array) -> tuple[Array, Array, Array]:
    density = np.exp(-(eta**2) / 2) / math.sqrt(2 * math.pi)
    return special.ndtr(eta), density, -eta * density


LINKS = {
    "identity": Link(np.positive, lambda eta: (eta, 1.0, 0.0)),
    "log": Link(np.log, _exponential),
    "inverse": Link(np.reciprocal, lambda eta: (1 / eta, -1 / eta**2, 2 / eta**3)),
    "logit": Link(special.logit, _logistic),
    "probit": Link(special.ndtri, _normal),
}


class Response(NamedTuple):
    """An exponential family by its mean. The first of `links` is the default.

    `variance` gives V(μ) and its derivative. `loss` is the negative log-likelihood at dispersion 1,
    up to terms without μ. Both also get 1 - μ, which keeps its digits near μ = 1.
    """

    links: tuple[str, ...]
    canonical: str
    support: str
    is_valid: Callable[[Array], Any]
    variance: Callable[[Array, Any], tuple[Any, Any]]
    loss: Callable[[Array, Array, Any], Any]
    has_dispersion: bool


def _times_log(y: Array, mean: Array) -> Any:
    """y·ln μ: 0 at y = μ = 0, and NaN for a μ below 0."""
    return y * np.log(mean + 1e-300)


RESPONSES = {
    "gaussian": Response(
        ("identity", "log"),
        "identity",
        "finite",
        np.isfinite,
        lambda mean, rest: (1.0, 0.0),
        lambda y, mean, rest: (y - mean) ** 2 / 2,
        True,
    ),
    "binomial": Response(
        ("logit", "probit"),
        "logit",
        "from 0 to 1",
        lambda y: (y >= 0) & (y <= 1),
        lambda mean, rest: (mean * rest, rest - mean),
        lambda y, mean, rest: -_times_log(y, mean) - _times_log(1 - y, rest),
        False,
    ),
    "poisson": Response(
        ("log", "identity"),
        "log",
        "at least 0",
        lambda y: y >= 0,
        lambda mean, rest: (mean, 1.0),
        lambda y, mean, rest: mean - _times_log(y, mean),
        False,
    ),
    "gamma": Response(
        ("log", "inverse"),
        "",
        "above 0",
        lambda y: y > 0,
        lambda mean, rest: (mean**2, 2 * mean),
        lambda y, mean, rest: y / mean + np.log(mean),
        True,
    ),
}
