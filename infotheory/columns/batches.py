"""Reads many short columns of numbers at once, as the default rules would one at a time.

With tens of thousands of columns, the calls for each would cost far more than its values.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from infotheory.columns.binning import share_out
from infotheory.columns.column import code_type
from infotheory.columns.reading import FEW, most_labels
from infotheory.runtime.arrays import Array


class Batch(NamedTuple):
    """codes[column, row], and each column's number of levels. A gap is the code after those."""

    codes: Array
    levels: Array
    is_binned: Array
    has_gaps: Array


def read_batch(values: Array, mass: Array | None, bins: int, is_survey: bool = False) -> Batch:
    """Label or bin each `values[column]`. NaN is a gap, and `mass` holds the rows' weights."""
    low = values.min(axis=1, keepdims=True)
    if values.dtype.kind != "f":
        span = values.max(axis=1).astype(np.uint64) - low[:, 0].astype(np.uint64)
        if span.max() < FEW:
            codes = values.astype(np.uint8) - low.astype(np.uint8)
            return Batch(codes, span.astype(np.intp) + 1, *np.zeros((2, len(values)), dtype=bool))
    order = np.argsort(values, axis=1)
    order += np.arange(0, values.size, values.shape[1])[:, None]
    ordered = values.ravel()[order]
    present = ordered == ordered
    weights = (
        present if mass is None else np.broadcast_to(mass, values.shape).ravel()[order] * present
    )
    rank = np.zeros(values.shape, dtype=np.intp)
    np.cumsum((ordered[:, 1:] != ordered[:, :-1]) & present[:, 1:], axis=1, out=rank[:, 1:])
    levels = rank[:, -1] + present[:, 0]
    n = weights.sum(axis=1)
    if is_survey:
        n = n**2 / np.maximum(np.square(weights).sum(axis=1), np.finfo(np.float64).tiny)
    is_whole = values.dtype.kind != "f" or ((np.rint(ordered) == ordered) | ~present).all(axis=1)
    is_binned = levels > most_labels(is_whole, n)
    if len(binned := np.flatnonzero(is_binned)):
        width = int(levels[binned].max())
        cells = rank[binned] + np.arange(0, len(binned) * width, width)[:, None]
        masses = np.bincount(cells.ravel(), weights[binned].ravel(), len(binned) * width)
        bin_of = share_out(masses.reshape(-1, width), bins)
        rank[binned], levels[binned] = bin_of.ravel()[cells], bin_of.max(axis=1) + 1
    codes = np.empty(values.size, dtype=code_type(int(levels.max()) + 1))
    codes[order] = np.where(present, rank, levels[:, None])
    return Batch(codes.reshape(values.shape), levels, is_binned, ~present[:, -1])
