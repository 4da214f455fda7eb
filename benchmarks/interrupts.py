"""How long Ctrl-C can take to stop each long call. Run `python -m benchmarks.interrupts`.

A timer signal asks for attention every 20 ms, as Ctrl-C would, and the longest that it waits is
recorded. A call that is still running after a while is then really interrupted.
"""

from __future__ import annotations

import argparse
import signal
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

import infotheory as it
import maxent as me

_TICK = 0.02
Call = tuple[str, Callable[[], Any]]


def measures(rng: np.random.Generator) -> Iterator[Call]:
    x = rng.normal(size=(4, 10_000_000))
    yield "`mutual_information`, 10M continuous rows", lambda: it.mutual_information(x[0], x[1])
    many = x.reshape(10, -1)[:, :1_000_000]
    yield "the same given 8, 1M rows", lambda: it.mutual_information(*many[:2], many[2:].T)
    rounded = x[0].round(2), x[1] > 0
    yield "the same, 10M tied rows and a label", lambda: it.mutual_information(*rounded)
    yield "`differential_entropy`, 10M tied rows", lambda: it.differential_entropy(rounded[0])
    yield "`kl_divergence`, 5M rows each", lambda: it.kl_divergence(*x[:2, :5_000_000])
    yield "`independence_test` given 1, 3M rows", lambda: it.independence_test(*x[:3, :3_000_000])
    codes = rng.integers(300, size=(2, 1_000_000)).astype(str)
    yield "a permutation test", lambda: it.independence_test(*codes, method="permutation")


def tables(rng: np.random.Generator) -> Iterator[Call]:
    df = pd.DataFrame(rng.normal(size=(20_000, 5000)))
    yield "`mi_matrix`, 20,000 × 5,000", lambda: it.mi_matrix(df)
    y = df[0] + df[1] > 0
    yield "`select_features`, the same", lambda: it.select_features(df, y, k=200, method="jmi")
    long = pd.DataFrame(df.to_numpy().reshape(-1, 5))
    yield "`rank_features`, 20M × 5", lambda: it.rank_features(long, 0)


def texts(rng: np.random.Generator) -> Iterator[Call]:
    words = np.array([f"w{number}" for number in range(100_000)], dtype=object)
    documents = [" ".join(row) for row in words[rng.zipf(1.2, (1_000_000, 20)) % len(words)]]
    labels = rng.integers(20, size=len(documents))
    yield (
        "`rank_terms`, 1M texts, pairs",
        lambda: it.rank_terms(documents, labels, ngram_range=(1, 2)),
    )
    yield "`collocations`, the same", lambda: it.collocations(documents)
    yield "`MaxEntClassifier`, the same", lambda: me.MaxEntClassifier().fit(documents, labels)
    letters = (0x4E00 + rng.zipf(1.2, (500_000, 40)) % 5000).astype(np.uint32).view("U40")
    lines = letters.ravel().tolist()
    yield "`discover_words`, 20M characters", lambda: it.discover_words(lines)


def models(rng: np.random.Generator) -> Iterator[Call]:
    X, y = rng.normal(size=(100_000, 2000)), rng.integers(8, size=100_000)
    yield "`GLM`, 100,000 × 2,000", lambda: me.GLM("poisson").fit(X, y)
    yield "`MaxEntClassifier`, the same", lambda: me.MaxEntClassifier().fit(X, y)
    yield "the same with L1", lambda: me.MaxEntClassifier(l1_ratio=1).fit(X, y)
    entries = rng.integers(3000, size=30_000_000), np.arange(0, 30_000_001, 300)
    words = sparse.csr_array((np.ones(30_000_000), *entries))
    yield "`GLM`, 30M sparse entries", lambda: me.GLM("poisson").fit(words, y)
    for name, options in [("L2", {}), ("L1", {"l1_ratio": 1}), ("no penalty", {"C": np.inf})]:
        model = me.MaxEntClassifier(**options)
        yield f"`MaxEntClassifier`, the same, {name}", lambda model=model: model.fit(words, y > 3)
    yield (
        "the same by IIS",
        lambda: me.MaxEntClassifier(solver="iis").fit(words[:20_000], y[:20_000]),
    )
    yield (
        "`induce_features`, 3M entries",
        lambda: me.induce_features(words[:10_000], y[:10_000], k=50),
    )


def distributions(rng: np.random.Generator) -> Iterator[Call]:
    a, b = me.Finite(range(5000)), me.Finite(range(5000))
    constraints = me.E(a) == 1000, me.E(a * b) == 3e6, me.P(a > b) <= 0.1
    yield "`fit` and `to_pmf`, 25M states", lambda: me.fit(*constraints).to_pmf()
    df = pd.DataFrame(rng.integers(1500, size=(2_000_000, 2)))
    margins = {column: dict.fromkeys(range(1500), 1 / 1500) for column in df}
    yield "`reweight`, 3,000 targets", lambda: me.reweight(df, margins=margins)


def watch(call: Callable[[], Any], seconds: float) -> tuple[str, float, str, float]:
    """How it ended, the longest wait and where, and how long its threads outlived it."""
    start = last = time.perf_counter()
    waits, threads = [(0.0, "")], threading.active_count()

    def attend(number: int, frame: Any) -> None:
        nonlocal last
        now, caller = time.perf_counter(), frame
        while caller.f_back and not caller.f_globals.get("__name__", "").startswith(
            ("infotheory", "maxent")
        ):
            caller = caller.f_back
        waits.append(
            (now - last, f"{Path(caller.f_code.co_filename).stem}.{caller.f_code.co_name}")
        )
        last = now
        if now - start > seconds:
            signal.setitimer(signal.ITIMER_REAL, 0)
            raise KeyboardInterrupt

    signal.signal(signal.SIGALRM, attend)
    signal.setitimer(signal.ITIMER_REAL, _TICK, _TICK)
    try:
        call()
        ending = f"done in {time.perf_counter() - start:.0f} s"
    except KeyboardInterrupt:
        waits.append((time.perf_counter() - last, "unwinding"))
        ending = "interrupted"
    signal.setitimer(signal.ITIMER_REAL, 0)
    ended = time.perf_counter()
    while threading.active_count() > threads:
        time.sleep(_TICK)
    return ending, *max(waits), time.perf_counter() - ended


def main() -> None:
    groups = {group.__name__: group for group in (measures, tables, texts, models, distributions)}
    parser = argparse.ArgumentParser(prog="python -m benchmarks.interrupts", description=__doc__)
    parser.add_argument("--only", choices=groups, action="append")
    parser.add_argument("--seconds", type=float, default=12)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    print("| call | ending | longest wait | in | threads end after |\n|---|---|---|---|---|")
    for group in arguments.only or groups:
        for name, call in groups[group](np.random.default_rng(0)):
            ending, wait, place, lingering = watch(call, arguments.seconds)
            print(
                f"| {name} | {ending} | {wait:.1f} s | `{place}` | {lingering:.1f} s |", flush=True
            )


if __name__ == "__main__":
    main()
