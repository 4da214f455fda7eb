"""How often a GLM's tests reject a true null, and their power: `python -m benchmarks.glm_errors`.

Each case draws X, whose first column is tested, and a y that depends on it by `effect`.
"""

from __future__ import annotations

import argparse
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import special

import maxent as me

LEVEL = 0.05
# The most false alarms that the default may raise at that level.
TARGET = 0.07
TRIALS = 20

Rng = np.random.Generator
Draw = Callable[[Rng], dict[str, Any]]


class Case(NamedTuple):
    """`draw` gives the arguments of `fit`."""

    name: str
    family: str
    draw: Draw
    weight_type: str | None = None


def _columns(rng: Rng, rows: int, group: int | None) -> np.ndarray:
    """The first is normal, or marks a group of that many rows. The second has a real effect."""
    tested = rng.normal(size=rows) if group is None else np.arange(rows) < group
    return np.column_stack([tested, rng.normal(size=rows)])


def counts(
    rng: Rng, rows: int, group: int | None = None, noisy: str = "none", effect: float = 0.0
) -> dict[str, Any]:
    """With a mean near 4. Where they are `noisy` they are geometric, with 5 times the variance."""
    X = _columns(rng, rows, group)
    is_noisy = {"none": False, "everywhere": True, "in the group": X[:, 0] == 1}[noisy]
    factors = np.where(is_noisy, rng.exponential(size=rows), 1)
    return {"X": X, "y": rng.poisson(4 * np.exp(X @ [effect, 0.3]) * factors)}


def shares(
    rng: Rng, rows: int, group: int | None = None, noisy: str = "none", effect: float = 0.0
) -> dict[str, Any]:
    """Where they are `noisy` they are beta-binomial, with nearly 5 times the variance."""
    X = _columns(rng, rows, group)
    is_noisy = {"none": False, "everywhere": True, "in the group": X[:, 0] == 1}[noisy]
    mean = special.expit(X @ [effect, 0.3] - 0.5)
    chances = np.where(is_noisy, rng.beta(4 * mean, 4 * (1 - mean)), mean)
    y = rng.binomial(TRIALS, chances) / TRIALS
    return {"X": X, "y": y, "sample_weight": np.full(rows, TRIALS)}


def outcomes(rng: Rng, rows: int, group: int | None = None, effect: float = 0.0) -> dict[str, Any]:
    X = _columns(rng, rows, group)
    return {"X": X, "y": _response(rng, "binomial", X @ [effect, 0.3])}


def _response(rng: Rng, family: str, eta: np.ndarray, size: Any = 1) -> np.ndarray:
    """Each value is the mean of `size` observations."""
    size = np.broadcast_to(size, len(eta))
    if family == "binomial":
        return rng.binomial(size, special.expit(eta - 0.5)) / size
    if family == "poisson":
        return rng.poisson(size * 2 * np.exp(eta)) / size
    if family == "gamma":
        return rng.gamma(2 * size, np.exp(eta) / size)
    return rng.normal(eta, size**-0.5)


def weighted(rng: Rng, family: str, kind: str, rows: int, follows: bool) -> dict[str, Any]:
    """If the weights `follow` the tested column, they grow with it."""
    X = _columns(rng, rows, None)
    spread = np.exp(0.8 * X[:, 0] * follows + 0.5 * rng.normal(size=rows))
    sizes = np.ceil(4 * spread).astype(int)
    if kind == "counts":  # Observations that are alike are then tallied.
        X = X.repeat(sizes, axis=0)
        table = np.column_stack([X, _response(rng, family, 0.3 * X[:, 1])])
        table, tallies = np.unique(table, axis=0, return_counts=True)
        return {"X": table[:, :-1], "y": table[:, -1], "sample_weight": tallies}
    if kind == "survey":
        y = _response(rng, family, 0.3 * X[:, 1])
        return {"X": X, "y": y, "sample_weight": 1000 * spread}
    y = _response(rng, family, 0.3 * X[:, 1], sizes)
    return {"X": X, "y": y, "sample_weight": sizes if kind == "precision" else sizes / 7.3}


def clustered(
    rng: Rng, family: str, count: int, treated: int | None, unequal: bool, weighs: bool = False
) -> dict[str, Any]:
    """The tested column is normal, or marks the `treated` clusters. It is constant within each."""
    sizes = np.ceil(15 * np.exp(rng.normal(size=count) * unequal)).astype(int)
    labels = np.arange(count).repeat(sizes)
    X = np.column_stack([_columns(rng, count, treated)[labels, 0], rng.normal(size=len(labels))])
    y = _response(rng, family, 0.3 * X[:, 1] + rng.normal(0, 0.5, count)[labels])
    weights = 1000 * rng.lognormal(0, 0.7, count)[labels] if weighs else None
    return {"X": X, "y": y, "sample_weight": weights, "clusters": labels}


def null_cases() -> Iterator[Case]:
    for rows, group in [(50, None), (50, 5), (50, 10), (500, None), (500, 10)]:
        design = f"{rows} rows, " + ("a slope" if group is None else f"a group of {group}")
        for noisy in ("none", "everywhere", "in the group")[: 2 if group is None else 3]:
            options = {"rows": rows, "group": group, "noisy": noisy}
            name = f"{design}, overdispersion {noisy}".replace("overdispersion none", "model right")
            yield Case(name, "poisson", partial(counts, **options))
            yield Case(f"shares, {name}", "binomial", partial(shares, **options))
        yield Case(f"0 or 1, {design}", "binomial", partial(outcomes, rows=rows, group=group))
    for kind, families in {
        "counts": ("binomial", "poisson"),
        "survey": ("gaussian", "binomial", "poisson"),
        "precision": ("gaussian", "gamma"),
        "unstated": ("poisson",),
    }.items():
        weight_type = None if kind == "unstated" else kind
        for family in families:
            for rows, follows in [(50, False), (50, True), (500, True)]:
                name = f"{kind} weights{' that follow the column' * follows}, {rows} rows"
                draw = partial(weighted, family=family, kind=kind, rows=rows, follows=follows)
                yield Case(name, family, draw, weight_type)
    for family in ("gaussian", "binomial"):
        for count, treated, unequal in [
            *[(count, None, True) for count in (6, 20, 100)],
            *[(10, 5, False), (10, 5, True), (30, 3, True)],
        ]:
            name = f"{count} {'unequal' if unequal else 'equal'} clusters, "
            name += "a slope" if treated is None else f"{treated} treated"
            options = {"count": count, "treated": treated, "unequal": unequal}
            yield Case(name, family, partial(clustered, family=family, **options))
        draw = partial(clustered, family=family, count=20, treated=None, unequal=True, weighs=True)
        yield Case("20 unequal clusters, survey weights", family, draw, "survey")


def hard_cases() -> Iterator[Case]:
    """Few, very skewed values decide these, which no test of a mean can be sure to hold for."""

    def skewed(rng: Rng, group: int, shape: float) -> dict[str, Any]:
        X = _columns(rng, 50, group)
        factors = np.where(X[:, 0] == 1, rng.gamma(shape, 1 / shape, 50), 1)
        return {"X": X, "y": rng.poisson(20 * factors)}

    def single(rng: Rng) -> dict[str, Any]:
        return {"X": _columns(rng, 50, 1), "y": rng.gamma(2, size=50)}

    for group, shape in [(5, 1), (5, 0.3), (10, 0.3)]:
        name = f"50 rows, a group of {group} with {1 + 20 / shape:.0f} times the variance"
        yield Case(name, "poisson", partial(skewed, group=group, shape=shape))
    yield Case("50 rows, a level with one row", "gamma", single)


def power_cases() -> Iterator[Case]:
    """The model is right, and the effect is about 2.8 of its standard errors."""
    for rows, group in [(50, None), (50, 5), (50, 10), (500, None)]:
        design = f"{rows} rows, " + ("a slope" if group is None else f"a group of {group}")
        effect = 2.8 / np.sqrt(rows if group is None else group * (1 - group / rows))
        options = {"rows": rows, "group": group}
        yield Case(design, "poisson", partial(counts, **options, effect=effect / 2.1))
        yield Case(f"shares, {design}", "binomial", partial(shares, **options, effect=effect / 2.1))
        if group is None:  # A small group with such an effect is often separated.
            draw = partial(outcomes, **options, effect=effect * 2.1)
            yield Case(f"0 or 1, {design}", "binomial", draw)


def rejections(case: Case, draws: int, robust: bool | str) -> float:
    """A test that is NaN rejects nothing."""
    model = me.GLM(case.family, robust=robust, weight_type=case.weight_type)
    rejected = 0
    for seed in range(draws):
        with warnings.catch_warnings(action="ignore", category=me.SeparationWarning):
            model.fit(**case.draw(np.random.default_rng(seed)))
        rejected += model.summary()["pvalue"].iloc[1] < LEVEL
    return rejected / draws


def _print_table(
    title: str, cases: Iterator[Case], draws: int, settings: tuple[bool | str, ...] = ("auto",)
) -> list[float]:
    """It returns the rates."""
    header = ["family", title, *(f"`robust={robust!r}`" for robust in settings)]
    print("\n|", " | ".join(header), "|\n" + "|---" * len(header) + "|")
    found = []
    for case in cases:
        rates = [rejections(case, draws, robust) for robust in settings]
        cells = [case.family, case.name, *(f"{rate:.1%}" for rate in rates)]
        print("|", " | ".join(cells), "|", flush=True)
        found += rates
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=1000)
    draws = parser.parse_args().draws
    rates = _print_table("false alarms", null_cases(), draws)
    _print_table("false alarms under strong skew", hard_cases(), draws)
    _print_table("power", power_cases(), draws, (False, "auto"))
    misses = sum(rate > TARGET for rate in rates)
    print(f"\n{misses} of {len(rates)} cases in the first table are over {TARGET:.0%}.")
    print(f"The most is {max(rates):.1%}.")


if __name__ == "__main__":
    main()
