"""Measures on tables, and the time to a first answer."""

from __future__ import annotations

import subprocess
import sys
import time
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from sklearn.feature_selection import mutual_info_classif, mutual_info_regression
from sklearn.metrics import mutual_info_score

import infotheory as it
from benchmarks.harness import Comparison, Data, Measured, close, row
from benchmarks.praznik import praznik


def related_codes(rows: int, columns: int, levels: int, seed: int = 0) -> list[np.ndarray]:
    """Columns that each copy the one before in a fifth of their rows."""
    rng = np.random.default_rng(seed)
    codes = [rng.integers(levels, size=rows)]
    for _ in range(columns - 1):
        codes.append(np.where(rng.random(rows) < 0.2, codes[-1], rng.integers(levels, size=rows)))
    return codes


def categories(codes: list[np.ndarray]) -> pd.DataFrame:
    return pd.DataFrame({f"x{i}": pd.Categorical(column) for i, column in enumerate(codes)})


def twice(table: pd.DataFrame) -> float:
    return 2.0 * table.memory_usage(deep=True).sum()


def _one_pair(rows: int, target: float, bounded: bool) -> Comparison:
    df = pd.DataFrame(dict(zip("xy", related_codes(rows, 2, 10), strict=True)))
    return Comparison(
        f"`mutual_information`, two integer columns, {rows:,} rows",
        "scikit-learn",
        target,
        lambda: it.mutual_information("x", "y", data=df),
        lambda: mutual_info_score(df["x"], df["y"]),
        close(1e-12),
        twice(df) if bounded else None,
    )


@row("1")
def long_pair(data: Data) -> Iterator[Comparison]:
    yield _one_pair(10_000_000, 30, bounded=True)


@row("2")
def short_pair(data: Data) -> Iterator[Comparison]:
    yield _one_pair(100, 10, bounded=False)


def _matrix(levels: int, target: float) -> Comparison:
    df = categories(related_codes(100_000, 200, levels))
    return Comparison(
        f"`mi_matrix`, 100,000 × 200, {levels} levels",
        "praznik",
        target,
        lambda: it.mi_matrix(df),
        praznik("miMatrix(all, zeroDiag = FALSE)", df),
        lambda _, theirs: close(1e-12)(it.mi_matrix(df, estimator="plugin").stack(), theirs),
        twice(df),
    )


@row("3")
def matrix_of_few_levels(data: Data) -> Iterator[Comparison]:
    yield _matrix(2, 20)
    yield _matrix(4, 20)


@row("4")
def matrix_of_many_levels(data: Data) -> Iterator[Comparison]:
    yield _matrix(16, 2)


def _neighbors(job: str, x: np.ndarray, y: np.ndarray, peer: Any) -> Comparison:
    df = pd.DataFrame({"x": x, "y": y})
    return Comparison(
        f"`mutual_information`, {job}, {len(df):,} rows",
        f"`{peer.__name__}`",
        5,
        lambda: it.mutual_information("x", "y", data=df),
        lambda: peer(df[["x"]], df["y"], random_state=0)[0],
        close(0.01),  # Both are estimates, on different scales of the columns.
    )


@row("7")
def continuous_pairs(data: Data) -> Iterator[Comparison]:
    x, noise = np.random.default_rng(0).normal(size=(2, 100_000))
    yield _neighbors("two continuous columns", x, x + noise, mutual_info_regression)
    label = np.digitize(x + noise, [-1, 0, 1])
    yield _neighbors("a label and a continuous column", x, label, mutual_info_classif)


@row("ties")
def long_and_tied_pairs(data: Data) -> Iterator[Comparison]:
    x, noise = np.random.default_rng(0).normal(size=(2, 1_000_000))
    yield _neighbors("two continuous columns", x, x + noise, mutual_info_regression)
    mostly_zero = np.maximum(x - 1.5, 0)
    yield _neighbors(
        "93% zeros against rounded", mostly_zero, (x + noise).round(1), mutual_info_regression
    )


@row("14")
def first_answer(data: Data) -> Iterator[Comparison]:
    programs = [
        "import infotheory as it; print(it.mutual_information([0, 0, 1, 1], list('aabb')))",
        "import pandas, math; print(math.log(2))",
    ]
    runs: list[list[Measured]] = [[], []]
    for _ in range(15):
        for program, own in zip(programs, runs, strict=True):
            start = time.perf_counter()
            printed = subprocess.check_output([sys.executable, "-c", program])
            own.append(Measured(float(printed), time.perf_counter() - start))
    ours, theirs = (min(own, key=lambda run: run.seconds) for own in runs)
    yield Comparison(
        "`import infotheory` and a first call",
        "`import pandas`",
        1 / 1.5,
        ours,
        theirs,
        close(1e-12),
    )
