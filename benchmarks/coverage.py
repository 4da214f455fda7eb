"""Measures the coverage and width of intervals. Run `python -m benchmarks.coverage`.

"Range" is the mean width over the central 95% range of the measure itself, in the same draws.
"""

from __future__ import annotations

import argparse
import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from joblib import Parallel, delayed
from scipy import integrate, stats

import infotheory as it
from benchmarks.accuracy import joint, mixture, mixture_information, zipf

# It gives the arguments of a measure, and its options.
Draw = Callable[[np.random.Generator], tuple[tuple[Any, ...], dict[str, Any]]]

H, JOINT, GIVEN = it.entropy, it.joint_entropy, it.conditional_entropy
MI, TOTAL, INTERACTION = it.mutual_information, it.total_correlation, it.interaction_information
KL, CROSS, JS = it.kl_divergence, it.cross_entropy, it.jensen_shannon_divergence
_SYMBOLS = {
    H: "H",
    JOINT: "H(X,Y)",
    GIVEN: "H(Y given X)",
    MI: "I",
    TOTAL: "total correlation",
    INTERACTION: "interaction",
    KL: "KL",
    CROSS: "cross-entropy",
    JS: "JS",
    it.differential_entropy: "h",
    it.information_correlation: "correlation",
}
# An end that equals the truth but for rounding holds it.
_ROUNDING = 1e-12


class Case(NamedTuple):
    measure: Any
    name: str
    rows: int
    truth: float
    draw: Draw


def _variables(measure: Any, shares: np.ndarray) -> tuple[int, ...]:
    return (1, 0) if measure is GIVEN else tuple(range(shares.ndim))


def _of_table(measure: Any, name: str, shares: np.ndarray, rows: int) -> Case:
    variables = _variables(measure, shares)

    def draw(rng: np.random.Generator) -> Any:
        counts = rng.multinomial(rows, shares.ravel()).reshape(shares.shape)
        return variables, {"data": it.Counts(counts)}

    return Case(measure, name, rows, measure(*variables, data=it.Pmf(shares)), draw)


def _surveyed(measure: Any, name: str, shares: np.ndarray, rows: int, tilt: float) -> Case:
    """The first label of x is sampled `tilt` times too often, and weights also vary at random."""
    variables = _variables(measure, shares)
    sampled = shares.copy()
    sampled[0] *= tilt

    def draw(rng: np.random.Generator) -> Any:
        cells = rng.choice(shares.size, rows, p=sampled.ravel() / sampled.sum())
        columns = np.unravel_index(cells, shares.shape)
        weights = rng.lognormal(0, 0.5, rows) / np.where(columns[0] == 0, tilt, 1)
        return tuple(columns[axis] for axis in variables), {"weights": weights, "discrete": True}

    return Case(measure, name, rows, measure(*variables, data=it.Pmf(shares)), draw)


def _flags(share: float, both: float) -> np.ndarray:
    """Two flags with one share, which is `both` for the two together."""
    return np.array([[1 - 2 * share + both, share - both], [share - both, both]])


def _chain(labels: int, copied: float) -> np.ndarray:
    """x and y each copy z, so they are independent given it."""
    pair = joint(labels, labels, 0.5, copied)
    return np.einsum("zx,zy,z->xyz", pair, pair, 1 / pair.sum(axis=1))


def _sum_of_two(labels: int, exact: float) -> np.ndarray:
    x, y, z = np.indices((labels,) * 3)
    return ((1 - exact) / labels + exact * ((x + y) % labels == z)) / labels**2


def _random(seed: int, shape: tuple[int, ...], evenness: float) -> np.ndarray:
    return np.random.default_rng(seed).dirichlet([evenness] * math.prod(shape)).reshape(shape)


def filled_tables() -> Iterator[Case]:
    """At least five rows a cell, on average."""
    for name, shares, rows in [
        ("2 labels, one of 20%", zipf(2, 2), 20),
        ("2 labels, one of 6%", zipf(2, 4), 20),
        ("a flag of 1.5%", zipf(2, 6), 300),
        ("4 Zipf labels", zipf(4, 1), 20),
        ("10 steep labels", zipf(10, 2), 50),
        ("10 Zipf labels", zipf(10, 1), 1000),
        ("100 Zipf labels", zipf(100, 1), 500),
        ("2 even labels", zipf(2, 0), 100),
    ]:
        yield _of_table(H, name, shares, rows)
    for name, shares, rows in [
        ("2×2, independent", joint(2, 2), 20),
        ("2×2, independent", joint(2, 2), 1000),
        ("2×2, half copied", joint(2, 2, 0, 0.5), 20),
        ("2×2, weak", joint(2, 2, 0, 0.3), 100),
        ("2×2, nearly a copy", joint(2, 2, 0, 0.9), 20),
        ("2×2, nearly a copy", joint(2, 2, 0, 0.96), 100),
        ("2×2, nearly a copy", joint(2, 2, 0, 0.996), 1000),
        ("flags of 1%, independent", _flags(0.01, 1e-4), 1000),
        ("flags of 1%, related", _flags(0.01, 0.002), 1000),
        ("flags of 0.5%, copies", _flags(0.005, 0.005), 400),
        ("5×5, weak", joint(5, 5, 0, 0.1), 1000),
        ("5×5, skewed, strong", joint(5, 5, 1, 0.6), 125),
        ("10×10", joint(10, 10, 0, 0.3), 500),
        ("10×10, nearly a copy", joint(10, 10, 0, 0.95), 500),
        ("30×30, skewed", joint(30, 30, 1, 0.2), 4500),
    ]:
        yield _of_table(MI, name, shares, rows)
    yield _of_table(JOINT, "10×10, skewed", joint(10, 10, 1, 0.3), 500)
    yield _of_table(GIVEN, "10×10, skewed", joint(10, 10, 1, 0.3), 500)
    yield _of_table(GIVEN, "2×2, nearly a copy", joint(2, 2, 0, 0.96), 100)
    yield _of_table(GIVEN, "2×2, weak", joint(2, 2, 0, 0.3), 100)
    for name, shares, rows in [
        ("3×3×3, common cause", _chain(3, 0.6), 135),
        ("3×3×3, a noisy sum", _sum_of_two(3, 0.5), 135),
        ("4×4×4, independent", _sum_of_two(4, 0), 1000),
    ]:
        for measure in (MI, TOTAL, INTERACTION):
            yield _of_table(measure, name, shares, rows)


def sparse_tables() -> Iterator[Case]:
    for labels, skew, rows in [
        (100, 0, 20),
        (100, 1, 20),
        (100, 0, 100),
        (100, 1, 100),
        (1000, 1, 100),
        (1000, 1, 1000),
        (10_000, 1.5, 5000),
    ]:
        yield _of_table(H, f"{labels:,} labels, exponent {skew}", zipf(labels, skew), rows)
    for name, shares, rows in [
        ("5×5, half copied", joint(5, 5, 0, 0.5), 20),
        ("10×10, independent", joint(10, 10), 20),
        ("10×10, independent", joint(10, 10), 200),
        ("10×10, nearly a copy", joint(10, 10, 0, 0.99), 200),
        ("50×50, skewed, half copied", joint(50, 50, 1, 0.5), 100),
        ("200×10, skewed, independent", joint(200, 10, 1), 500),
        ("200×10, strong", joint(200, 10, 0, 0.6), 500),
        ("500×2, strong", joint(500, 2, 0, 0.9), 100),
    ]:
        yield _of_table(MI, name, shares, rows)
        yield _of_table(GIVEN, name, shares, rows)
    for name, shares, rows in [
        ("3×3×3, common cause", _chain(3, 0.6), 20),
        ("8×8×8, common cause", _chain(8, 0.5), 300),
        ("6×6×6, a noisy sum", _sum_of_two(6, 0.5), 200),
    ]:
        for measure in (MI, TOTAL, INTERACTION):
            yield _of_table(measure, name, shares, rows)


def random_tables() -> Iterator[Case]:
    """Dirichlet tables, as a check on constants that were fitted to the others."""
    shapes = [(3,), (25,), (2, 3), (4, 6), (12, 7), (2, 2, 2), (3, 4, 2), (5, 3, 6)]
    measures = {1: [H], 2: [MI, GIVEN], 3: [MI, TOTAL, INTERACTION]}
    for seed, shape in enumerate(shapes):
        for evenness, rows_a_cell in ((0.3, 1), (1, 6), (0.3, 30)):
            shares = _random(seed, shape, evenness)
            name = f"{'×'.join(map(str, shape))}, Dirichlet({evenness})"
            for measure in measures[len(shape)]:
                yield _of_table(measure, name, shares, max(rows_a_cell * shares.size, 20))


def surveys() -> Iterator[Case]:
    for tilt, design in ((1, "random weights"), (8, "x oversampled"), (0.2, "x undersampled")):
        for measure, name, shares, rows in [
            (H, "6 Zipf labels", zipf(6, 1), 200),
            (MI, "4×4, independent", joint(4, 4, 1), 400),
            (MI, "4×4", joint(4, 4, 1, 0.4), 400),
            (MI, "20×10, sparse", joint(20, 10, 1, 0.3), 300),
            (GIVEN, "2×2, nearly a copy", joint(2, 2, 0, 0.9), 200),
        ]:
            yield _surveyed(measure, f"{name}, {design}", shares, rows, tilt)


def _of_sides(measure: Any, name: str, p: np.ndarray, q: np.ndarray, rows: tuple[int, int]) -> Case:
    """A q of no rows is a Pmf."""

    def draw(rng: np.random.Generator) -> Any:
        first = it.Counts(rng.multinomial(rows[0], p))
        return (first, it.Counts(rng.multinomial(rows[1], q)) if rows[1] else it.Pmf(q)), {}

    against = f"{rows[1]:,} rows" if rows[1] else "a Pmf"
    return Case(measure, f"{name}, against {against}", rows[0], measure(it.Pmf(p), it.Pmf(q)), draw)


def label_divergences() -> Iterator[Case]:
    for name, p, q, sizes in [
        ("2 labels", zipf(2, 2), zipf(2, 0), [(20, 20), (20, 0)]),
        ("5 labels, equal", zipf(5, 1), zipf(5, 1), [(100, 400), (100, 0)]),
        ("5 labels, reversed", zipf(5, 1), zipf(5, 1)[::-1], [(20, 20), (300, 100), (100, 0)]),
        ("a flag of 2% or 0.5%", np.array([0.98, 0.02]), np.array([0.995, 0.005]), [(200, 1000)]),
        ("a flag of 1% or 0.1%", np.array([0.99, 0.01]), np.array([0.999, 0.001]), [(200, 0)]),
        ("6 labels, far apart", zipf(6, 3), zipf(6, 3)[::-1], [(50, 50), (50, 0)]),
        ("100 labels, equal", zipf(100, 1), zipf(100, 1), [(50, 500), (50, 0)]),
        ("100 labels", zipf(100, 1.2), zipf(100, 0.3), [(100, 100), (60, 0), (3000, 2000)]),
    ]:
        for rows in sizes:
            for measure in (KL, CROSS, JS):
                yield _of_sides(measure, name, p, q, rows)
    p, q = stats.poisson(4), stats.poisson(3)
    for measure in (KL, CROSS, JS):
        draw = partial(_with_law, p, q, 100, {})
        yield Case(measure, "Poisson(4), against the law Poisson(3)", 100, measure(p, q), draw)


def _with_law(p: Any, q: Any, rows: int, options: dict[str, Any], rng: np.random.Generator) -> Any:
    return (p.rvs(rows, random_state=rng), q), options


def _paired(columns: int, rho: float, related: int | None = None) -> np.ndarray:
    """The covariance of two sides, whose first columns are related in pairs."""
    between = np.diag(rho * (np.arange(columns) < (related or columns)))
    return np.block([[np.eye(columns), between], [between, np.eye(columns)]])


def _even(columns: int, rho: float) -> np.ndarray:
    return rho + (1 - rho) * np.eye(columns)


def _of_normals(
    measure: Any, name: str, cov: np.ndarray, groups: list[Any], rows: int, estimator: str = "auto"
) -> Case:
    def draw(rng: np.random.Generator) -> Any:
        values = rng.multivariate_normal(np.zeros(len(cov)), cov, rows)
        return tuple(values[:, group] for group in groups), {"estimator": estimator, "n_jobs": 1}

    name += "" if estimator == "auto" else f", {estimator}"
    return Case(measure, name, rows, measure(*groups, data=it.Gaussian(cov)), draw)


def _folded(columns: int, rho: float, rows: int) -> Case:
    """Each y is cut up and shuffled, which keeps the information and hides it from the copula."""

    def draw(rng: np.random.Generator) -> Any:
        x, noise = rng.normal(size=(2, rows, columns))
        shares = stats.norm.cdf(rho * x + math.sqrt(1 - rho**2) * noise)
        return (x, (shares + 0.21) % 1), {"n_jobs": 1}

    name = f"{columns} against {columns}, not monotone, ρ = {rho}"
    return Case(MI, name, rows, -columns * math.log1p(-(rho**2)) / 2, draw)


def _shifted_flag(share: float, columns: int, rows: int, estimator: str = "auto") -> Case:
    """The flag shifts the first column by two deviations."""

    def density(x: float) -> float:
        return (1 - share) * stats.norm.pdf(x) + share * stats.norm.pdf(x - 2)

    def draw(rng: np.random.Generator) -> Any:
        flag, values = rng.random(rows) < share, rng.normal(size=(rows, columns))
        values[:, 0] += 2 * flag
        return (flag, values), {"estimator": estimator, "n_jobs": 1}

    spread = integrate.quad(lambda x: -density(x) * math.log(density(x)), -10, 12)[0]
    name = f"a flag of {share:.0%} against {columns}, {estimator}"
    return Case(MI, name, rows, spread - stats.norm.entropy(), draw)


def continuous() -> Iterator[Case]:
    for rho, rows in ((0, 100), (0.6, 20), (0.6, 500), (0.99, 20)):
        yield _of_normals(MI, f"1 against 1, ρ = {rho}", _paired(1, rho), [0, 1], rows)
    for rho, rows in ((0.6, 20), (0.95, 200)):
        yield _of_normals(MI, f"2 against 2, ρ = {rho}", _paired(2, rho), [[0, 1], [2, 3]], rows)
    yield _folded(2, 0.9, 60)
    yield _of_normals(MI, "1 against 1 given 2", _even(4, 0.8), [0, 1, [2, 3]], 200)
    yield _of_normals(GIVEN, "1 given 2", _even(3, 0.7), [0, [1, 2]], 100)
    yield _of_normals(TOTAL, "3 columns", _even(3, 0.7), [0, 1, 2], 60)
    yield _of_normals(INTERACTION, "3 columns", _even(3, 0.7), [0, 1, 2], 60)
    yield _of_normals(it.information_correlation, "ρ = 0.6", _paired(1, 0.6), [0, 1], 60)
    yield Case(
        it.differential_entropy, "exponential", 20, 1, lambda r: ((r.exponential(size=20),), {})
    )
    yield Case(MI, "3 labels against 1", 60, mixture_information(), lambda r: (mixture(r, 60), {}))
    yield _shifted_flag(0.02, 1, 200)


def closed_forms() -> Iterator[Case]:
    for estimator in ("gaussian", "copula"):
        yield _of_normals(MI, "1 against 1, ρ = 0.6", _paired(1, 0.6), [0, 1], 20, estimator)
    groups = [list(range(10)), list(range(10, 20))]
    name = "10 against 10, 2 with ρ = 0.8"
    yield _of_normals(MI, name, _paired(10, 0.8, 2), groups, 500, "copula")
    groups = [[0, 1, 2], [3, 4, 5], [6, 7, 8]]
    yield _of_normals(MI, "3 against 3 given 3", _even(9, 0.5), groups, 200, "copula")
    yield _of_normals(GIVEN, "1 given 5", _even(6, 0.5), [0, [1, 2, 3, 4, 5]], 200, "copula")
    yield _shifted_flag(0.3, 8, 300, "copula")


def continuous_divergences() -> Iterator[Case]:
    def two_samples(q: Any, shape: tuple[int, int], estimator: str, rng: Any) -> Any:
        sides = rng.normal(size=shape), q.rvs(shape, random_state=rng)
        return sides, {"estimator": estimator, "n_jobs": 1}

    p = stats.norm()
    for measure, mean, deviation, columns, rows, estimator in [
        (KL, 0.5, 1.5, 1, 20, "auto"),
        (KL, 1, 1, 1, 300, "auto"),
        (CROSS, 0, 0.7, 1, 300, "auto"),
        (KL, 0.5, 1.5, 2, 200, "auto"),
        (KL, 1, 1, 1, 20, "gaussian"),
    ]:
        q = stats.norm(mean, deviation)
        name = f"{columns} of N(0, 1) against N({mean}, {deviation}²), {estimator}"
        draw = partial(two_samples, q, (rows, columns), estimator)
        yield Case(measure, name, rows, columns * measure(p, q), draw)
    q = stats.norm(0.5, 1.5)
    for measure in (KL, CROSS):
        name = "N(0, 1) against the law N(0.5, 1.5²)"
        yield Case(measure, name, 100, measure(p, q), partial(_with_law, p, q, 100, {}))


def _line(case: Case, draws: int) -> str:
    results = []
    for seed in range(draws):
        arguments, options = case.draw(np.random.default_rng(seed))
        try:
            interval = it.confidence_interval(case.measure, *arguments, **options)
        except it.InputError:
            continue
        results.append((interval.low, interval.high, case.measure(*arguments, **options)))
    low, high, estimates = np.array(results).T
    covered = np.mean((low <= case.truth + _ROUNDING) & (case.truth - _ROUNDING <= high))
    width = ratio = "inf"
    if np.isfinite(high).all():
        own_range = np.ptp(np.quantile(estimates, [0.025, 0.975]))
        width = f"{np.mean(high - low):.3f}"
        ratio = f"{np.mean(high - low) / own_range:.2f}" if own_range else ""
    refused = f" ({draws - len(results)} refused)" if len(results) < draws else ""
    cells = _SYMBOLS[case.measure], case.name, f"{case.rows:,}", f"{case.truth + 0:.3f}"
    return f"| {' | '.join(cells)} | {covered:.1%}{refused} | {width} | {ratio} |"


def main() -> None:
    labels = filled_tables, sparse_tables, random_tables, surveys, label_divergences
    every = *labels, continuous, closed_forms, continuous_divergences
    studies = {study.__name__: study for study in every}
    parser = argparse.ArgumentParser(prog="python -m benchmarks.coverage", description=__doc__)
    parser.add_argument("--only", choices=studies, action="append")
    parser.add_argument("--draws", type=int, default=1000)
    parser.add_argument("--jobs", type=int, default=-1)
    arguments = parser.parse_args()
    for name in arguments.only or studies:
        title = name.replace("_", " ")
        print(f"| measure | {title} | rows | truth | coverage | width | range |\n{'|---' * 7}|")
        lines = (delayed(_line)(case, arguments.draws) for case in studies[name]())
        for line in Parallel(arguments.jobs, return_as="generator")(lines):
            print(line, flush=True)
        print()


if __name__ == "__main__":
    main()
