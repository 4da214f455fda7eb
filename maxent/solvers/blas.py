"""Keeps BLAS from competing with our own threads."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController


@cache
def _libraries() -> Any:
    return ThreadpoolController().select(user_api="blas").lib_controllers


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Once woken, BLAS's threads spin for milliseconds, on cores that blocks of rows could use.

    Only counts above 1 are put back, so fits that overlap in time cannot leave BLAS at 1.
    """
    counts = [(library, library.get_num_threads() or 1) for library in _libraries()]
    threaded = [(library, count) for library, count in counts if count > 1]
    for library, _ in threaded:
        library.set_num_threads(1)
    try:
        yield
    finally:
        for library, count in threaded:
            library.set_num_threads(count)
