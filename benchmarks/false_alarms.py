"""How often tests reject, on seeded draws. Run `python -m benchmarks.false_alarms`."""

from __future__ import annotations

import argparse
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

import infotheory as it
from benchmarks.accuracy import Draw, repeat, zipf

Rng = np.random.Generator
OfLabels = Callable[[np.ndarray, np.ndarray], np.ndarray]

WEIGHTS: dict[str, OfLabels] = {
    "unrelated to the columns": lambda x, y: np.ones(len(x)),
    "ten times as large for some x": lambda x, y: 1 + 9 * (x % 2),
    "ten times as large for one y": lambda x, y: 1 + 9 * (y == 0),
    "from x and y together": lambda x, y: 1 + 4 * ((x + y) % 2),
}


def survey_sample(rng: Rng, shape: tuple[int, int], n: int, weight_of: OfLabels) -> list[Any]:
    """Whole weights that undo each row's chance of being drawn from an independent population."""
    x, y = np.indices(shape).reshape(2, -1)
    of_cells = weight_of(x, y)
    cell = rng.choice(len(x), n, p=(1 / of_cells) / (1 / of_cells).sum())
    return [x[cell], y[cell], np.ceil(100 * of_cells[cell] * rng.lognormal(0, 0.4, n))]


def _of_survey(rng: Rng, *design: Any) -> float:
    x, y, weights = survey_sample(rng, *design)
    return it.independence_test(x, y, discrete=True, weights=weights, weight_type="survey").pvalue


def _of_counts(rng: Rng) -> float:
    x, y = np.indices((5, 4)).reshape(2, -1)
    counts = rng.multinomial(100_000, np.outer(zipf(5, 2), zipf(4, 1)).ravel())
    return it.independence_test(x, y, weights=counts, weight_type="counts").pvalue


def _selected_from_noise(rng: Rng) -> float:
    """0 if anything is picked."""
    X, y, weights = rng.integers(4, size=(1000, 20)), *survey_sample(rng, (2, 2), 1000, _by_y)[1:]
    return float(it.select_features(X, y, weights=weights, weight_type="survey").empty)


def _by_y(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return 1 + 9 * y


def weights() -> Iterator[tuple[str, Draw]]:
    yield "counts, 5×4", _of_counts
    for shape, n in [((2, 2), 200), ((5, 5), 2000), ((150, 3), 500)]:
        for name, weight_of in WEIGHTS.items():
            size = f"{shape[0]}×{shape[1]}, {n:,} rows"
            yield (
                f"survey, {name}, {size}",
                lambda rng, d=(shape, n, weight_of): _of_survey(rng, *d),
            )
    yield "survey, `select_features` picks any of 20 columns", _selected_from_noise


def _of_clusters(rng: Rng, count: int, spread: float, shape: tuple[int, int], kept: float) -> float:
    """Each row has its cluster's own label with the chance `kept`."""
    cluster = np.repeat(np.arange(count), np.ceil(10 * rng.lognormal(0, spread, count)).astype(int))
    x, y = (
        np.where(
            rng.random(len(cluster)) < kept,
            rng.integers(levels, size=count)[cluster],
            rng.integers(levels, size=len(cluster)),
        )
        for levels in shape
    )
    return it.independence_test(x, y, discrete=True, clusters=cluster).pvalue


def clusters() -> Iterator[tuple[str, Draw]]:
    for count, spread in [(10, 0), (30, 1), (200, 0), (200, 1.5)]:
        for shape, kept in [((2, 2), 0.6), ((5, 4), 0.8), ((40, 2), 1)]:
            sizes = "unequal" if spread else "equal"
            draw = partial(_of_clusters, count=count, spread=spread, shape=shape, kept=kept)
            yield f"{count} {sizes} clusters, {shape[0]}×{shape[1]}", draw


def _of_bursts(rng: Rng, documents: int, share: float, longer: int, is_heavy: bool) -> float:
    labels = np.arange(documents) < share * documents
    length = np.where(labels, longer, 1)
    sizes = np.minimum(rng.zipf(2, documents), 100) if is_heavy else 10
    matrix = np.column_stack([rng.poisson(0.3 * length) * sizes, rng.poisson(200 * length)])
    ranked = it.rank_terms(matrix, labels, event="token", sign="both", top=None)
    return float(ranked.loc[ranked["term"] == 0, "pvalue"].iloc[0])


def _of_clicks(rng: Rng) -> float:
    queries, clicks = rng.choice(["red", "blue"], 500), np.minimum(rng.zipf(2, 500), 1000)
    ranked = it.rank_terms(queries, rng.integers(2, size=500), sign="both", weights=clicks)
    return float(ranked["pvalue"].iloc[0])


def terms() -> Iterator[tuple[str, Draw]]:
    for documents, share, longer in [(100, 0.5, 1), (1000, 0.1, 5)]:
        for is_heavy in (False, True):
            name = f"bursts of {'1 to 100' if is_heavy else '10'} tokens, {documents:,} texts"
            name += ", a tenth of them long and in the label" * (longer > 1)
            yield name, lambda rng, d=(documents, share, longer, is_heavy): _of_bursts(rng, *d)
    yield "a click log of 500 rows", _of_clicks


def _product(z: np.ndarray) -> np.ndarray:
    return z[:, :3].prod(axis=1)


def _waves(z: np.ndarray) -> np.ndarray:
    return 2 * np.sin(2 * z[:, 0] + z[:, 1] * z[:, 2])


def _given(rng: Rng, width: int, cause: Any, form: str = "", shared: float = 0) -> float:
    """2,000 rows, in which x and y are the same function of z plus noise of 0.5."""
    z = rng.lognormal(size=(2000, width)) if form == "skewed" else rng.normal(size=(2000, width))
    noise = rng.normal(0, 0.5, (2, 2000))
    noise[1] += shared * noise[0]
    x, y = cause(z) * noise if form == "spread" else cause(z) + noise
    return it.independence_test(*((x > 0, y > 0) if form == "labels" else (x, y)), z).pvalue


def conditions() -> Iterator[tuple[str, Draw]]:
    cases = {
        "a product of two": (2, _product),
        "a product of three": (3, _product),
        "a product of two log-normals": (2, _product, "skewed"),
        "a product of three among six": (6, _product),
        "a product of two sets the spread": (2, _product, "spread"),
        "labels, from a product of two": (2, _product, "labels"),
        "labels, from a product of three": (3, _product, "labels"),
        "2 sin(2a + bc)": (3, _waves),
        "labels, from 2 sin(2a + bc)": (3, _waves, "labels"),
    }
    for name, case in cases.items():
        yield name, lambda rng, case=case: _given(rng, *case)


def _of_a_fit(rng: Rng, shares: np.ndarray, n: int) -> float:
    return it.goodness_of_fit(it.Counts(rng.multinomial(n, shares)), it.Pmf(shares)).pvalue


def fits() -> Iterator[tuple[str, Draw]]:
    for labels, skew, n in [(2, 4, 50), (6, 0, 30), (100, 0, 100), (1000, 0, 50), (1000, 2, 100)]:
        name = f"{labels:,} {'skewed' if skew else 'even'} labels, {n} rows"
        yield name, partial(_of_a_fit, shares=zipf(labels, skew), n=n)


def _of_ten_columns(rng: Rng, rho: float, form: Any = np.asarray) -> float:
    x, y = rng.normal(size=(2, 1000, 10))
    y[:, :2] = rho * x[:, :2] + np.sqrt(1 - rho**2) * y[:, :2]
    return it.independence_test(form(x), form(y)).pvalue


def power() -> Iterator[tuple[str, Draw]]:
    for rho in (0, 0.15, 0.8):
        yield f"ten normals against ten, two pairs at ρ = {rho}", partial(_of_ten_columns, rho=rho)
    yield "the last, exponentiated", partial(_of_ten_columns, rho=0.8, form=np.exp)
    shared = partial(_given, width=3, cause=_product, shared=0.25)
    yield "given a product of three, with noise at ρ = 0.24", shared


def main() -> None:
    studies = {s.__name__: s for s in (weights, clusters, terms, conditions, fits, power)}
    parser = argparse.ArgumentParser(prog="python -m benchmarks.false_alarms", description=__doc__)
    parser.add_argument("--only", choices=studies, action="append")
    parser.add_argument("--draws", type=int, default=1000)
    arguments = parser.parse_args()
    for study in arguments.only or studies:
        print(f"| {study} | at 5% | at 1% |\n|---|---|---|")
        for name, draw in studies[study]():
            pvalues = repeat(draw, arguments.draws)
            rates = " | ".join(f"{np.mean(pvalues <= level):.1%}" for level in (0.05, 0.01))
            print(f"| {name} | {rates} |", flush=True)
        print()


if __name__ == "__main__":
    main()
