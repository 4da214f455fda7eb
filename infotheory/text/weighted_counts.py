"""The rules that the text functions share for counts which are sums of weights."""

from __future__ import annotations

import numpy as np

from infotheory.runtime.arrays import Array

# Survey weights that are scaled to sum to n can leave a count short by this share of itself.
_ROUNDING = 1e-12


def reaches_min_count(counts: Array, min_count: int) -> Array:
    """Of counts on the scale of n. At 1, all that occurs is kept, however little it weighs."""
    if min_count == 1:
        return counts > 0
    return counts >= min_count * (1 - _ROUNDING)


def as_reported(counts: Array, are_whole: bool, total: float) -> Array:
    """Integers, unless the weights have fractions or the total would overflow them."""
    if are_whole and total < 2.0**63:
        return np.rint(counts).astype(np.int64)
    return counts
