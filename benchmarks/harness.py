"""Times two ways to do one job, checks that they agree, and reports the ratio."""

from __future__ import annotations

import gc
import math
import time
import tracemalloc
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

_SECONDS_A_SIDE = 1.5
_FEWEST_RUNS = 3


class Unavailable(Exception):
    """A peer or a data file is not here."""


@dataclass
class Measured:
    answer: Any
    seconds: float
    peak_bytes: float = math.nan


@dataclass
class Comparison:
    """One job. `target` is the least ratio of the peer's time to ours, or 0 for none.

    `peer` is a call to time, or one that was measured elsewhere. `agree` takes our answer and the
    peer's, and raises if they differ. We may use `memory_limit` bytes or, without it, as many as
    the peer.
    """

    job: str
    peer_name: str
    target: float
    ours: Callable[[], Any] | Measured
    peer: Callable[[], Any] | Measured
    agree: Callable[[Any, Any], None] = field(repr=False)
    memory_limit: float | None = None


Row = Callable[["Data"], Iterator[Comparison]]
ROWS: dict[str, Row] = {}


def row(name: str) -> Callable[[Row], Row]:
    """Register a function that yields comparisons."""
    return lambda function: ROWS.setdefault(name, function)


@dataclass
class Data:
    """The folder of real data sets."""

    folder: Path | None

    def read(self, name: str, **options: Any) -> pd.DataFrame:
        if self.folder is None or not (self.folder / name).exists():
            raise Unavailable(f"{name} is not in the folder given by --data")
        return pd.read_csv(self.folder / name, **options)


def measure(call: Callable[[], Any] | Measured) -> Measured:
    """The best warm time, and the peak of what Python, NumPy and Numba allocate in another run."""
    if isinstance(call, Measured):
        return call
    answer, times = call(), []
    gc.collect()
    deadline = time.perf_counter() + _SECONDS_A_SIDE
    while len(times) < _FEWEST_RUNS or time.perf_counter() < deadline:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return Measured(answer, min(times), peak)


def close(tolerance: float) -> Callable[[Any, Any], None]:
    return lambda ours, theirs: np.testing.assert_allclose(ours, theirs, rtol=0, atol=tolerance)


HEADER = (
    "| row | job | peer | ours | peer's | ratio | target | peak MB | MB allowed | met |\n"
    "|---|---|---|---|---|---|---|---|---|---|"
)


def report(name: str, comparison: Comparison) -> tuple[str, bool]:
    """A line of the table, and whether the targets are met."""
    ours, peer = measure(comparison.ours), measure(comparison.peer)
    comparison.agree(ours.answer, peer.answer)
    ratio = peer.seconds / ours.seconds
    limit = peer.peak_bytes if comparison.memory_limit is None else comparison.memory_limit
    missed = {"time": ratio < comparison.target, "memory": ours.peak_bytes > limit}
    misses = [what for what, is_missed in missed.items() if is_missed]
    cells = [
        name,
        comparison.job,
        comparison.peer_name,
        _duration(ours.seconds),
        _duration(peer.seconds),
        f"{_figure(ratio)}×",
        f"{_figure(comparison.target)}×" if comparison.target else "none",
        *(_figure(size / 1e6) if math.isfinite(size) else "" for size in (ours.peak_bytes, limit)),
        f"no: {' and '.join(misses)}" if misses else "yes",
    ]
    return f"| {' | '.join(cells)} |", not misses


def _figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 10 else f"{value:.2g}"


def _duration(seconds: float) -> str:
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")
    return f"{_figure(seconds * scale)} {unit}"
