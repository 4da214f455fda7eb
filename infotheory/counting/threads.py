"""Runs work on a thread pool made for the call, which is safe under fork and from other threads."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np

from infotheory.errors import InputError

Task = TypeVar("Task")
Result = TypeVar("Result")

# Below this many steps, NumPy is done long before Numba has loaded.
LARGE_WORK = 1 << 22


def is_large(work: float) -> bool:
    """Whether a job of this many steps is worth compiled kernels and threads."""
    return work >= LARGE_WORK


def thread_count(n_jobs: int | None) -> int:
    """None and -1 mean every core, -2 all but one, and so on."""
    if n_jobs is not None and (not isinstance(n_jobs, int | np.integer) or n_jobs == 0):
        raise InputError(f"n_jobs must be None or a whole number other than 0, not {n_jobs!r}.")
    if n_jobs is not None and n_jobs > 0:
        return int(n_jobs)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return max((cores or 1) + 1 + int(n_jobs or -1), 1)


def run(
    function: Callable[[Task], Result], tasks: Sequence[Task], n_jobs: int | None, work: float
) -> list[Result]:
    """`function` of each task, in order. Tasks must not depend on the number of threads."""
    threads = min(thread_count(n_jobs), len(tasks)) if is_large(work) else 1
    if threads <= 1:
        return [function(task) for task in tasks]
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(function, tasks))


def spans(length: int, step: int) -> list[slice]:
    """Consecutive slices that cover a length."""
    return [slice(start, min(start + step, length)) for start in range(0, length, max(step, 1))]
