"""The decorator for compiled kernels. Importing this loads Numba, so only kernel files do."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar, cast

from infotheory.runtime.interrupts import import_whole, on_other_thread

numba = import_whole("numba")
# Numba imports the other half of itself when it first runs a kernel.
on_other_thread(numba.core.registry.cpu_target.target_context.refresh)

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function, **extra_options: Any) -> Function:
    """Compile on first use and release the GIL. Cache on disk, if any folder is writable.

    A kernel that Python calls returns no array, and fills one instead. Numba runs Python code to
    hand an array back, and Ctrl-C at that moment is a SystemError or a crash.
    """
    options = {"nogil": True, "error_model": "numpy", **extra_options}
    try:
        compiled = numba.njit(cache=True, **options)(function)
    except RuntimeError:  # There is no folder for the cache.
        compiled = numba.njit(**options)(function)
    if compiled is not function:  # It is, under NUMBA_DISABLE_JIT.
        # LLVM swallows a Ctrl-C, and then fails for lack of its result.
        compiled.compile = partial(on_other_thread, compiled.compile)
    return cast(Function, compiled)


def vectorised_kernel(function: Function) -> Function:
    """A kernel whose sums may be reordered, and that never sees NaN."""
    return kernel(function, fastmath={"reassoc", "contract", "nsz", "nnan"})


def inlined(function: Function) -> Function:
    """A step of a kernel in the same file, so short that a call would cost as much."""
    return kernel(function, inline="always")
