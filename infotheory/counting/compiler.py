"""The decorator for compiled kernels. Importing this loads Numba, so only kernel files do."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function, reorders: bool = False) -> Function:
    """Compile on first use and release the GIL. Cache on disk, if any folder is writable."""
    flags = {"reassoc", "contract", "nsz", "nnan"} if reorders else False
    options = {"nogil": True, "error_model": "numpy", "fastmath": flags}
    try:
        return cast(Function, numba.njit(cache=True, **options)(function))
    except RuntimeError:
        return cast(Function, numba.njit(**options)(function))


def vectorised_kernel(function: Function) -> Function:
    """A kernel whose sums may be reordered, and that never sees NaN."""
    return kernel(function, reorders=True)
