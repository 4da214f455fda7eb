"""Measures calibration and bias on seeded draws. Run `python -m benchmarks.accuracy`."""

from __future__ import annotations

import argparse
import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from scipy import integrate, stats
from sklearn.feature_selection import mutual_info_classif, mutual_info_regression

import infotheory as it
from benchmarks import truths

Draw = Callable[[np.random.Generator], Any]


def repeat(draw: Draw, draws: int) -> np.ndarray:
    """One row for each seed."""

    def some(seeds: np.ndarray) -> list[Any]:
        return [draw(np.random.default_rng(seed)) for seed in seeds]

    batches = Parallel(-1)(delayed(some)(seeds) for seeds in np.array_split(np.arange(draws), 8))
    return np.array([result for batch in batches for result in batch], dtype=float)


def zipf(levels: int, skew: float) -> np.ndarray:
    shares = np.arange(1.0, levels + 1) ** -skew
    return shares / shares.sum()


def joint(rows: int, columns: int, skew: float = 0, copied: float = 0) -> np.ndarray:
    """Independent margins, except that y copies x with probability `copied`."""
    x, y = zipf(rows, skew), zipf(columns, skew)
    copies = np.arange(rows)[:, None] % columns == np.arange(columns)
    return x[:, None] * ((1 - copied) * y + copied * copies)


def table(rng: np.random.Generator, shares: np.ndarray, n: int) -> it.Counts:
    return it.Counts(rng.multinomial(n, shares.ravel()).reshape(shares.shape))


def normals(rng: np.random.Generator, n: int, rho: float) -> tuple[np.ndarray, np.ndarray]:
    x, noise = rng.normal(size=(2, n))
    return x, rho * x + math.sqrt(1 - rho**2) * noise


def gaussian_information(rho: float) -> float:
    return -math.log1p(-(rho**2)) / 2


def mixture(rng: np.random.Generator, n: int) -> tuple[np.ndarray, np.ndarray]:
    label = rng.integers(3, size=n)
    return label + rng.normal(size=n), label


def mixture_information() -> float:
    def density(x: float) -> float:
        return stats.norm.pdf(x - np.arange(3)).mean()

    spread = integrate.quad(lambda x: -density(x) * math.log(density(x)), -10, 12)[0]
    return spread - stats.norm.entropy()


def rounded_information(rho: float) -> float:
    """Of normals rounded to one decimal, by the midpoint rule on twenty slices a cell."""
    edges, x = np.arange(-7.05, 7.1, 0.1), np.arange(-7.0475, 7.05, 0.005)
    cells = np.diff(stats.norm.cdf(edges, rho * x[:, None], math.sqrt(1 - rho**2)))
    shares = (stats.norm.pdf(x)[:, None] * cells).reshape(-1, 20, cells.shape[1]).sum(axis=1)
    return it.mutual_information(it.Pmf(shares / shares.sum()))


def _through_z(rng: np.random.Generator, n: int, columns: int) -> tuple[np.ndarray, ...]:
    z = rng.normal(size=(n, columns))
    signal = z.sum(axis=1) / math.sqrt(columns)
    return signal + 0.5 * rng.normal(size=n), signal**2 + signal + rng.normal(size=n), z


def _labels_through_z(rng: np.random.Generator, n: int, columns: int) -> tuple[np.ndarray, ...]:
    x, y, z = _through_z(rng, n, columns)
    return x > 0, y > 1, z


def _mostly_zeros(rng: np.random.Generator, n: int) -> np.ndarray:
    return rng.exponential(size=n) * (rng.random(n) < 0.1)


def _pvalues(shares: np.ndarray, n: int, draws: int) -> np.ndarray:
    def draw(rng: np.random.Generator) -> list[float]:
        counts = table(rng, shares, n)
        return [it.independence_test(counts, method=m).pvalue for m in ("auto", "chi2", "g")]

    return repeat(draw, draws).T


def calibration(draws: int) -> Iterator[str]:
    yield _header("under independence", "auto at 5%", "auto at 1%", "chi2 at 5%", "g at 5%")
    shapes = [(2, 2, 20), (2, 2, 200), (3, 3, 20), (5, 5, 50), (10, 10, 100), (20, 2, 60)]
    for rows, columns, n in [*shapes, (50, 5, 500), (200, 10, 500)]:
        for skew in (0, 2 if rows < 10 else 1.5):
            auto, chi2, g = _pvalues(joint(rows, columns, skew), n, draws)
            rates = [auto <= 0.05, auto <= 0.01, chi2 <= 0.05, g <= 0.05]
            yield _line(
                f"{rows}×{columns}, {n} rows{', skewed' * bool(skew)}", *map(_percent, rates)
            )
    others: dict[str, Draw] = {
        "3×3 given 20 labels, 200 rows": lambda rng: [
            rng.integers(k, size=200).astype(str) for k in (3, 3, 20)
        ],
        "continuous, 30 rows": lambda rng: rng.normal(size=(2, 30)),
        "continuous, 1,000 rows": lambda rng: rng.lognormal(size=(2, 1000)),
        "90% zeros, 300 rows": lambda rng: [_mostly_zeros(rng, 300) for _ in "xy"],
        "continuous given one continuous, 500 rows": lambda rng: _through_z(rng, 500, 1),
        "continuous given three continuous, 2,000 rows": lambda rng: _through_z(rng, 2000, 3),
        "labels given one continuous, 500 rows": lambda rng: _labels_through_z(rng, 500, 1),
        "labels given three continuous, 2,000 rows": lambda rng: _labels_through_z(rng, 2000, 3),
    }
    for name, make in others.items():
        auto = repeat(lambda rng, make=make: it.independence_test(*make(rng)).pvalue, draws)
        yield _line(name, _percent(auto <= 0.05), _percent(auto <= 0.01), "", "")


def power(draws: int) -> Iterator[str]:
    yield _header("under dependence", "auto rejects at 5%", "chi2")
    for rows, columns, n, copied in [(2, 2, 200, 0.15), (3, 3, 300, 0.1), (10, 5, 2000, 0.05)]:
        pvalues = _pvalues(joint(rows, columns, 0, copied), n, draws)[:2]
        yield _line(f"{rows}×{columns}, {n} rows", *map(_percent, pvalues <= 0.05))


def bias(draws: int) -> Iterator[str]:
    theirs = "scikit-learn's"
    yield _header("10,000 rows", "truth", "mean error", theirs, "RMS error", theirs)
    forms = {"normal": np.asarray, "log-normal": np.exp, "rounded": lambda xy: np.round(xy, 1)}
    cases: list[tuple[str, float, Draw, Any]] = [
        (
            f"{name}, ρ = {rho}",
            (rounded_information if name == "rounded" else gaussian_information)(rho),
            lambda rng, form=form, rho=rho: form(normals(rng, 10_000, rho)),
            mutual_info_regression,
        )
        for name, form in forms.items()
        for rho in ((0, 0.3, 0.6) if name == "rounded" else (0, 0.6, 0.9))
    ]
    cases.append(
        (
            "label and mixture",
            mixture_information(),
            lambda rng: mixture(rng, 10_000),
            mutual_info_classif,
        )
    )
    for name, truth, make, peer in cases:

        def draw(rng: Any, make: Draw = make, peer: Any = peer) -> Any:
            x, y = make(rng)
            return it.mutual_information(x, y, n_jobs=1), peer(x[:, None], y, random_state=0)[0]

        errors = repeat(draw, draws) - truth
        figures = [*errors.mean(axis=0), *np.sqrt((errors**2).mean(axis=0))]
        yield _line(name, f"{truth + 0:.4f}", *(f"{figure:.4f}" for figure in figures))


def divergence(draws: int) -> Iterator[str]:
    yield _header("KL from N(0, 1), 2,000 rows against 3,000", "truth", "mean error", "RMS error")
    for mean, deviation in [(0, 1), (1, 1), (0, 2), (0, 0.7)]:

        def draw(rng: Any, mean: float = mean, deviation: float = deviation) -> float:
            return it.kl_divergence(rng.normal(size=2000), rng.normal(mean, deviation, 3000))

        truth = it.kl_divergence(it.Gaussian(1), it.Gaussian(deviation**2, mean=mean))
        errors = repeat(draw, draws) - truth
        figures = truth, errors.mean(), np.sqrt(np.mean(errors**2))
        yield _line(f"to N({mean}, {deviation}²)", *(f"{figure:.4f}" for figure in figures))


def sizes(draws: int) -> Iterator[str]:
    """The RMS error must not grow with the rows, nor independent columns score 0.002."""
    plan = {100: draws // 5, 10_000: draws // 25, 1_000_000: max(draws // 125, 2)}
    counts = (f"{rows:,} rows" for rows in plan)
    yield _header("measure", "estimator", "truth", *counts, "worst at 1,000,000", "holds")
    for case in truths.cases():
        errors = [
            repeat(partial(case.estimate, rows=rows), count) - case.truth
            for rows, count in plan.items()
        ]
        spreads, worst = [np.sqrt(np.mean(error**2)) for error in errors], np.abs(errors[-1]).max()
        holds = spreads == sorted(spreads, reverse=True) and (case.truth > 0 or worst < 0.002)
        figures = (f"{figure:.4f}" for figure in (case.truth, *spreads, worst))
        yield _line(case.measure, case.estimator, *figures, "yes" if holds else "no")


def _percent(hits: np.ndarray) -> str:
    return f"{hits.mean():.1%}"


def _header(*cells: str) -> str:
    return _line(*cells) + "\n" + "|---" * len(cells) + "|"


def _line(*cells: str) -> str:
    return f"| {' | '.join(cells)} |"


def main() -> None:
    every = calibration, power, bias, divergence, sizes
    studies = {study.__name__: study for study in every}
    parser = argparse.ArgumentParser(prog="python -m benchmarks.accuracy", description=__doc__)
    parser.add_argument("--only", choices=studies, action="append")
    parser.add_argument("--draws", type=int, default=2000)
    arguments = parser.parse_args()
    for name in arguments.only or studies:
        for line in studies[name](arguments.draws):
            print(line, flush=True)
        print()


if __name__ == "__main__":
    main()
