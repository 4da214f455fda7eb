"""How many cores the process may use, and how many of them BLAS gets."""

from __future__ import annotations

import functools
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_lock = threading.Lock()
# The limits of the calls that are under way, and each library's threads before the first of them.
_blas_limits: list[int] = []
_usual_threads: dict[str, int] = {}


def allowed_cores() -> int:
    """The least of the CPU quota and affinity, OMP_NUM_THREADS, and threadpoolctl's limits."""
    affinity = frozenset(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else None
    limits = [_cpu_count(affinity)]
    libraries = _libraries()
    # threadpoolctl keeps no record of a limit, but sets it in each library that has threads.
    with _lock:
        limits += [_threads_of(library) for library in libraries]
    # It may list a number for each level of nesting.
    outermost = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
    if outermost.isdecimal():
        limits.append(int(outermost))
    return min(limit for limit in limits if limit != 0)  # 0 stands for no limit.


@contextmanager
def blas_threads(most: int) -> Iterator[None]:
    """Limit BLAS. Calls may overlap in time, and the last to end gives its threads back."""
    libraries = [library for library in _libraries() if library.user_api == "blas"]
    with _lock:
        _usual_threads.update({library.filepath: _threads_of(library) for library in libraries})
        _blas_limits.append(most)
    try:
        _apply_limits()
        yield
    finally:
        with _lock:
            _blas_limits.remove(most)
        _apply_limits()


def _apply_limits() -> None:
    libraries = _libraries()
    with _lock:
        for library in libraries:
            if usual := _usual_threads.get(library.filepath):
                library.set_num_threads(min([usual, *_blas_limits]))
        if not _blas_limits:
            _usual_threads.clear()


def _threads_of(library: Any) -> int:
    """As the user left it, or 0 if it does not say."""
    return int(_usual_threads.get(library.filepath) or library.get_num_threads() or 0)


@functools.lru_cache(maxsize=1)
def _cpu_count(affinity: object) -> int:
    """It reads a container's quota from files, so it is asked again only if the affinity moves."""
    from joblib import cpu_count

    return int(cpu_count())


def _libraries() -> list[Any]:
    """threadpoolctl's handles on the BLAS and OpenMP libraries that are loaded."""
    return _find_libraries(len(sys.modules))


@functools.lru_cache(maxsize=1)
def _find_libraries(imported_modules: int) -> list[Any]:
    """Looking takes milliseconds, and only an import can bring a new one. Hence the cache's key."""
    from threadpoolctl import ThreadpoolController

    return list(ThreadpoolController().lib_controllers)
