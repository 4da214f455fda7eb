"""Runs work on a thread pool made for the call, which is safe under fork and from other threads."""

from __future__ import annotations

import collections
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np

from infotheory.errors import InputError
from infotheory.runtime.cores import allowed_cores

Task = TypeVar("Task")
Result = TypeVar("Result")

# Below this many steps, NumPy is done long before Numba has loaded.
LARGE_WORK = 1 << 22


def is_large(work: float) -> bool:
    """Whether a job of this many steps is worth compiled kernels and threads."""
    return work >= LARGE_WORK


def check_n_jobs(n_jobs: object) -> None:
    if n_jobs is not None and (not isinstance(n_jobs, int | np.integer) or n_jobs == 0):
        raise InputError(f"n_jobs must be None or a whole number other than 0, not {n_jobs!r}.")


def thread_count(n_jobs: int | None) -> int:
    """None and -1 mean every core that the process may use, -2 all but one, and so on."""
    check_n_jobs(n_jobs)
    if n_jobs is None:
        return allowed_cores()
    if n_jobs > 0:
        return int(n_jobs)
    return max(allowed_cores() + 1 + int(n_jobs), 1)


def run(
    function: Callable[[Task], Result], tasks: Sequence[Task], n_jobs: int | None, work: float
) -> list[Result]:
    """`function` of each task, in order. Tasks must not depend on the number of threads.

    `work` is about how many steps they take in all. A small job stays on this thread.

    After Ctrl-C no new task starts. Those under way end by themselves, and are not waited for.
    """
    check_n_jobs(n_jobs)
    threads = min(thread_count(n_jobs), len(tasks)) if is_large(work) and len(tasks) > 1 else 1
    if threads == 1:
        return [function(task) for task in tasks]
    waiting = collections.deque(range(len(tasks)))
    results: dict[int, Result] = {}
    errors: dict[int, Exception] = {}

    def take_tasks() -> None:
        while True:
            try:
                number = waiting.popleft()
            except IndexError:
                return
            try:
                results[number] = function(tasks[number])
            except Exception as error:
                errors[number] = error
                waiting.clear()

    pool = ThreadPoolExecutor(threads)
    try:
        for worker in [pool.submit(take_tasks) for _ in range(threads)]:
            worker.result()
        pool.shutdown()
    finally:
        waiting.clear()
        pool.shutdown(wait=False)
    if errors:  # The first task's error is the one that a single thread would have met.
        raise errors[min(errors)]
    return [results[number] for number in range(len(tasks))]


def spans(length: int, step: int) -> list[slice]:
    """Consecutive slices that cover a length."""
    return [slice(start, min(start + step, length)) for start in range(0, length, max(step, 1))]
