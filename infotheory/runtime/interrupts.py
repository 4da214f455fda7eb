"""Lets Ctrl-C through during library calls that run for seconds on large arrays.

Python attends to a signal only between calls, and only on its main thread. So such a call runs on
another thread while this one waits. If abandoned, it ends by itself and its result is dropped.
"""

from __future__ import annotations

import contextvars
import functools
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from types import ModuleType
from typing import Any, TypeVar, cast

import numpy as np
import pandas as pd

Function = TypeVar("Function", bound=Callable[..., Any])

# Sorting this many values takes a third of a second, and multiplying square matrices of them too.
LONG_CALL = 1 << 22


def interruptible(function: Function) -> Function:
    """For a function that releases the GIL, and writes to nothing that outlives the call.

    It goes by the `size` of its arguments, which for a sparse matrix is its number of entries.
    """

    @functools.wraps(function)
    def call(*arguments: Any, **options: Any) -> Any:
        if any(getattr(argument, "size", 0) >= LONG_CALL for argument in arguments):
            return on_other_thread(function, *arguments, **options)
        return function(*arguments, **options)

    return cast(Function, call)


def on_other_thread(function: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
    """Call it, and wait for its result in a way that Ctrl-C can end."""
    if threading.current_thread() is not threading.main_thread():
        return function(*arguments, **options)
    pool = ThreadPoolExecutor(1)
    try:  # The context holds NumPy's settings for errors.
        return pool.submit(contextvars.copy_context().run, function, *arguments, **options).result()
    finally:
        pool.shutdown(wait=False)


def import_whole(name: str) -> ModuleType:
    """A large package whose import is cut short stays broken, so Ctrl-C must not reach into it."""
    if name in sys.modules:
        return import_module(name)
    module: ModuleType = on_other_thread(import_module, name)
    return module


argsort = interruptible(np.argsort)
factorize = interruptible(pd.factorize)
matmul = interruptible(np.matmul)
searchsorted = interruptible(np.searchsorted)
unique = interruptible(np.unique)
