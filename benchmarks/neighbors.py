"""Conditional information from neighbours, beside tigramite's three k-d trees."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd

import infotheory as it
from benchmarks.harness import Comparison, Data, Measured, close, row


def _once(call: Callable[[], float]) -> Measured:
    start = time.perf_counter()
    return Measured(call(), time.perf_counter() - start)


def _given(rows: int, conditions: int, target: float) -> Comparison:
    from tigramite.independence_tests.cmiknn import CMIknn

    x, y, *z = np.random.default_rng(0).normal(size=(2 + conditions, rows))
    shared = np.sum(z, axis=0) / math.sqrt(conditions) / 2
    array = np.array([x + shared, x / 2 + y + shared, *z])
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


@row("million")
def given_in_a_million_rows(data: Data) -> Iterator[Comparison]:
    """Each side runs once, since the trees take minutes."""
    _given(20_000, 3, 0).ours()  # Loads the kernels.
    for conditions in (1, 3, 8):
        yield _given(1_000_000, conditions, 1)
