"""Every estimator on every mix of labels and quantities that it takes, with the true answer."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import integrate, special, stats

import infotheory as it

_RHO = 0.6
# A label says which of these three ranges a standard normal lies in.
_EDGES = np.array([-np.inf, -0.8, 0.3, np.inf])
_SHARES = np.diff(stats.norm.cdf(_EDGES))
_COUNTING = ("plugin", "miller_madow", "chao_shen", "shrinkage", "nsb")


class Case(NamedTuple):
    """`estimate` takes a generator and a number of rows."""

    measure: str
    estimator: str
    truth: float
    estimate: Callable[[np.random.Generator, int], float]


def _shares_given(other: float) -> np.ndarray:
    return np.diff(stats.norm.cdf(_EDGES, _RHO * other, math.sqrt(1 - _RHO**2)))


def _true_information(x: str, y: str) -> float:
    if x == "quantity":
        return -math.log1p(-(_RHO**2)) / 2
    if y == "quantity":
        left = integrate.quad(lambda v: stats.norm.pdf(v) * stats.entropy(_shares_given(v)), -9, 9)
        return stats.entropy(_SHARES) - left[0]
    joint = [
        integrate.quad_vec(lambda v: stats.norm.pdf(v) * _shares_given(v), low, high)[0]
        for low, high in itertools.pairwise(_EDGES)
    ]
    return 2 * stats.entropy(_SHARES) - special.entr(joint).sum()


def _observed(normal: np.ndarray, kind: str, z: np.ndarray) -> np.ndarray:
    """A column that depends on z, and that given z says as much as it would without."""
    if kind == "quantity":
        return normal + z
    return (np.searchsorted(_EDGES, normal) + (z > 0)) % 3


def _information(
    kinds: tuple[str, str, str], rho: float, estimator: str, rng: np.random.Generator, rows: int
) -> float:
    first, noise, z = rng.normal(size=(3, rows))
    second = rho * first + math.sqrt(1 - rho**2) * noise
    z = {"": np.zeros(rows), "label": (z > 0).astype(int), "quantity": z}[kinds[2]]
    x, y = _observed(first, kinds[0], z), _observed(second, kinds[1], z)
    return it.mutual_information(x, y, z if kinds[2] else None, estimator=estimator, n_jobs=1)


def _of_many(
    columns: int, rho: float, estimator: str, rng: np.random.Generator, rows: int
) -> float:
    """Skewed columns on each side, of which only the first two are related."""
    x, y = rng.normal(size=(2, rows, columns))
    y[:, 0] = rho * x[:, 0] + math.sqrt(1 - rho**2) * y[:, 0]
    return it.mutual_information(np.exp(x), y**3, estimator=estimator, n_jobs=1)


def _entropy(kind: str, given: str, estimator: str, rng: np.random.Generator, rows: int) -> float:
    normal, z = rng.normal(size=(2, rows))
    options: dict[str, Any] = {"estimator": estimator, "n_jobs": 1}
    if not given:
        measure = it.entropy if kind == "label" else it.differential_entropy
        return measure(_observed(normal, kind, np.zeros(rows)), **options)
    z = (z > 0).astype(int) if given == "label" else z
    return it.conditional_entropy(_observed(normal, kind, z), z, **options)


def _divergence(
    kinds: tuple[str, ...], estimator: str, rng: np.random.Generator, rows: int
) -> float:
    p, q = (
        [_observed(rng.normal(shift, size=rows), kind, np.zeros(rows)) for kind in kinds]
        for shift in (0, 0.5)
    )
    return it.kl_divergence(p, q, estimator=estimator, n_jobs=1)


def _estimators(
    kinds: tuple[str, ...], for_labels: tuple[str, ...], by_ranks: tuple[str, ...] = ("knn",)
) -> tuple[str, ...]:
    present = set(filter(None, kinds))
    if present == {"label"}:
        return for_labels
    return (*by_ranks, "gaussian") if present == {"quantity"} else by_ranks


def cases() -> Iterator[Case]:
    both, conditions = ("label", "quantity"), ("", "label", "quantity")
    for (x, y), z in itertools.product(
        itertools.combinations_with_replacement(both, 2), conditions
    ):
        measure = f"I({x}; {y}{f' given {z}' if z else ''})"
        # The copula holds where the columns are normal, or normal within each label of z.
        by_ranks = ("knn", "copula") if x == "quantity" else ("knn",)
        for estimator in _estimators((x, y, z), (*_COUNTING, "adjusted"), by_ranks):
            for rho, truth in ((0, 0.0), (_RHO, _true_information(x, y))):
                estimate = partial(_information, (x, y, z), rho, estimator)
                yield Case(measure, estimator, truth, estimate)
    for columns, estimator in ((2, "auto"), (10, "copula")):
        for rho, truth in ((0, 0.0), (_RHO, _true_information("quantity", "quantity"))):
            measure = f"I({columns} quantities; {columns} quantities)"
            yield Case(measure, estimator, truth, partial(_of_many, columns, rho, estimator))
    for x, z in itertools.product(both, conditions):
        truth = stats.entropy(_SHARES) if x == "label" else stats.norm.entropy()
        by_ranks = ("knn", "copula") if x == z == "quantity" else ("knn",)
        for estimator in _estimators((x, z), _COUNTING, by_ranks):
            measure = f"H({x}{f' given {z}' if z else ''})"
            yield Case(measure, estimator, truth, partial(_entropy, x, z, estimator))
    apart = {
        "label": stats.entropy(_SHARES, np.diff(stats.norm.cdf(_EDGES, 0.5))),
        "quantity": 1 / 8,
    }
    for kinds in [("label",), ("quantity",), both, ("quantity", "quantity")]:
        for estimator in _estimators(kinds, ("plugin", "shrinkage")):
            truth = sum(apart[kind] for kind in kinds)
            measure = f"KL({', '.join(kinds)})"
            yield Case(measure, estimator, truth, partial(_divergence, kinds, estimator))
