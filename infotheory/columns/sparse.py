"""Brings a SciPy sparse matrix into the one form that the rest of the library may rely on."""

from __future__ import annotations

from typing import Any, Literal

import numpy as np

from infotheory.errors import InputError
from infotheory.runtime import interrupts


@interrupts.interruptible
def canonical(matrix: Any, layout: Literal["csr", "csc"]) -> Any:
    """A `csr_array` or `csc_array` whose entries are contiguous, sorted, unique and not zero.

    It shares the caller's arrays if they are already so, and those may be read-only: never write
    to it. SciPy's own methods will not, since they find nothing left to sort or to sum.
    """
    from scipy import sparse

    if matrix.ndim != 2:
        raise InputError(
            f"A sparse matrix must be 2D, with a row for each observation, not {matrix.ndim}D. "
            "Reshape it."
        )
    converted = matrix.asformat(layout)
    stored = converted.data, converted.indices, converted.indptr
    contiguous = tuple(np.require(part, requirements=["CONTIGUOUS", "ALIGNED"]) for part in stored)
    # A new object, because the old one's record of being sorted may be out of date.
    array_type = sparse.csr_array if layout == "csr" else sparse.csc_array
    result = array_type(contiguous, converted.shape)
    if result.has_canonical_format and result.data.all():
        return result
    # A conversion from another layout may share arrays with the caller's too, so this copies.
    if max(result.shape) <= result.nnz:  # There and back sorts it, in a third of the time.
        result = result.asformat("csc" if layout == "csr" else "csr").asformat(layout)
    else:
        result = result.copy()
    result.sum_duplicates()
    result.eliminate_zeros()
    return result
