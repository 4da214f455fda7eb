"""Try each stated limit from both sides, in a process of its own with capped memory and time."""

from __future__ import annotations

import multiprocessing
import resource
import sys
import time
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any

import numpy as np
import pandas as pd

import infotheory as it
import maxent as me
from maxent.continuous.listing import MOST_LISTED

GIGABYTES, SECONDS = 16, 90


def labels(count: int, rows: int) -> pd.Categorical:
    return pd.Categorical(np.random.default_rng(count).permutation(rows) % count)


def mean_of(states: int, constraints: int) -> Any:
    x = me.Finite(range(states))
    return me.fit(
        me.P(x < states * (k + 1) / (constraints + 1)) == (k + 0.5) / constraints
        for k in range(constraints)
    )


def even_count(reach: int) -> Any:
    """The only cuts are the two ends and the middle, so each arm holds `reach` integers."""
    k = me.Integers(0, 4 * reach - 1)
    return me.fit(me.P(k % 2 == 0) == 0.6)


def rake(targets: int) -> Any:
    df = pd.DataFrame({"a": labels(targets - 2, 200_000), "b": labels(2, 200_000)})
    return me.reweight(
        df,
        margins={"a": dict.fromkeys(range(targets - 2), 1 / (targets - 2)), "b": {0: 0.4, 1: 0.6}},
    )


def terms(rows: int) -> Any:
    texts = [[f"t{k}"] for k in range(rows // 1000)]
    return it.rank_terms(texts, np.arange(len(texts)) % 1000, top=None, sign="both")


def neighbours(rows: int) -> Any:
    x, y = np.random.default_rng(0).normal(size=(2, 100_000))
    return it.mutual_information(
        x, y, weights=np.full(len(x), rows // len(x)), weight_type="counts"
    )


# The limit, and a call of about that size.
LIMITS: dict[str, tuple[int, Callable[[int], Any]]] = {
    "mi_matrix columns": (
        20_000,
        lambda n: it.mi_matrix(np.random.default_rng(0).integers(2, size=(100, n))),
    ),
    "PMI cells": (
        200_000_000,
        lambda n: it.pointwise_mutual_information(
            labels(n // 10_000, 10**6), labels(10_000, 10**6)
        ),
    ),
    "repeated rows": (50_000_000, neighbours),
    "rank_terms rows": (100_000_000, terms),
    "characters": (
        2_000_000_000,
        lambda n: it.discover_words(["我吃苹果很甜买了吗。" * 1000] * (n // 10_000)),
    ),
    "states": (50_000_000, lambda n: mean_of(n, 1)),
    "states times constraints": (2_000_000_000, lambda n: mean_of(n // 100, 100)),
    "integers summed one by one": (MOST_LISTED, even_count),
    "reweight targets": (10_000, rake),
    "GLM columns": (
        10_000,
        lambda n: me.GLM().fit(pd.DataFrame({"a": labels(n, 10**5)}), np.arange(10**5) % 7),
    ),
}


def attempt(name: str, size: int, report: Connection) -> None:
    resource.setrlimit(resource.RLIMIT_DATA, (GIGABYTES << 30,) * 2)
    start, outcome = time.perf_counter(), "done"
    try:
        LIMITS[name][1](size)
    except it.InputError:
        outcome = "refused"
    except me.ConvergenceError as error:
        outcome = "refused" if "limit" in str(error) else "not solved"
    except MemoryError:
        outcome = "out of memory"
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    report.send(f"{outcome} in {time.perf_counter() - start:.1f} s, {peak:.1f} GB")


def capped(name: str, size: int) -> str:
    ours, theirs = multiprocessing.Pipe()
    process = multiprocessing.Process(target=attempt, args=(name, size, theirs))
    process.start()
    outcome = ours.recv() if ours.poll(SECONDS) else f"not done in {SECONDS} s"
    process.kill()
    process.join()
    return str(outcome)


if __name__ == "__main__":
    print("| limit | at a tenth of it | at it | 1% past it |\n|---|---|---|---|")
    for name in sys.argv[1:] or LIMITS:
        limit = LIMITS[name][0]
        outcomes = (capped(name, size) for size in (limit // 10, limit, limit + limit // 100))
        print(f"| {name}: {limit:,} | {' | '.join(outcomes)} |", flush=True)
