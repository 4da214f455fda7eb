"""Conditional information from neighbours, beside tigramite's k-d trees."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd
from scipy.spatial import cKDTree
from scipy.special import digamma

import infotheory as it
from benchmarks.harness import Comparison, Data, Measured, close, row


def _once(call: Callable[[], float]) -> Measured:
    start = time.perf_counter()
    return Measured(call(), time.perf_counter() - start)


def _chain(rows: int, conditions: int) -> np.ndarray:
    """x, y and then the conditions, which both depend on."""
    x, y, *z = np.random.default_rng(0).normal(size=(2 + conditions, rows))
    shared = np.sum(z, axis=0) / math.sqrt(conditions) / 2
    return np.array([x + shared, x / 2 + y + shared, *z])


def _given(rows: int, conditions: int, target: float) -> Comparison:
    from tigramite.independence_tests.cmiknn import CMIknn

    array = _chain(rows, conditions)
    df, roles = pd.DataFrame(array.T), np.minimum(np.arange(len(array)), 2)
    peer = CMIknn(knn=3, transform="standardize", seed=0)
    calls = [
        lambda: it.mutual_information(0, 1, given=list(df.columns[2:]), data=df),
        lambda: peer.get_dependence_measure(array, roles),
    ]
    ours, theirs = map(_once, calls) if rows >= 1_000_000 else calls
    job = f"`mutual_information` given {conditions} continuous, {rows:,} rows"
    return Comparison(job, "tigramite `CMIknn`", target, ours, theirs, close(0.003))


@row("18")
def given_continuous_columns(data: Data) -> Iterator[Comparison]:
    yield _given(50_000, 1, 5)
    yield _given(20_000, 3, 6)
    yield _given(10_000, 8, 20)


def _trees_scaled_up(array: np.ndarray, queries: int) -> Measured:
    """tigramite's four searches for some of the rows, with the time of the queries scaled up."""
    points, asked = array.T / array.std(axis=1), slice(queries)
    z = list(range(2, len(array)))
    spaces = [points[:, columns] for columns in ([0, 1, *z], z, [0, *z], [1, *z])]
    start = time.perf_counter()
    joint, *parts = trees = [cKDTree(space) for space in spaces]
    built = time.perf_counter()
    radii = joint.query(joint.data[asked], [4], p=np.inf, workers=-1)[0][:, 0] * (1 - 1e-9)
    options = {"p": np.inf, "workers": -1, "return_length": True}
    logs = [digamma(tree.query_ball_point(tree.data[asked], radii, **options)) for tree in parts]
    seconds = built - start + (time.perf_counter() - built) * trees[0].n / queries
    return Measured(digamma(3) + np.mean(logs[0] - logs[1] - logs[2]), seconds)


@row("million")
def given_in_a_million_rows(data: Data) -> Iterator[Comparison]:
    """Each side runs once."""
    _given(20_000, 3, 0).ours()  # Loads the kernels.
    yield _given(1_000_000, 1, 1)
    yield _given(1_000_000, 3, 1)
    array = _chain(1_000_000, 8)
    yield Comparison(
        "`mutual_information` given 8 continuous, 1,000,000 rows",
        "SciPy's k-d trees, scaled up from 10,000 queries",
        1,
        _once(lambda: it.mutual_information(array[0], array[1], given=array[2:].T)),
        _trees_scaled_up(array, 10_000),
        close(0.02),  # Three standard errors of so few queries.
    )
