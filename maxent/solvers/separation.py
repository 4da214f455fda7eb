"""Decides exactly which rows of a model without a penalty can be fitted perfectly.

Moving along d lowers the loss of a row with a·d > 0 forever, and leaves one with a·d = 0 as it is.
If no row has a·d < 0, the likelihood has no maximum.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from infotheory.columns.column import Array

_ZERO = 1e-7


class Separation(NamedTuple):
    """Which candidates are separated, and a direction that moves each of them by at least 1."""

    rows: Array
    direction: Array


def find_separation(
    candidates: Any, fixed_gram: Array, scale: Array, hint: Array
) -> Separation | None:
    """`candidates` are the rows a that may be separated, and `fixed_gram` is A'A of the others.

    `scale` is each column's size. The `hint`, such as the diverging fit, is preferred if it works.
    """
    from scipy import sparse
    from scipy.optimize import linprog

    variances, axes = np.linalg.eigh(fixed_gram / scale / scale[:, None])
    free = axes[:, variances <= 1e-11 * variances.max(initial=0)]
    if not free.size or not candidates.shape[0]:
        return None
    moves = candidates @ (free / scale[:, None])
    moves[np.abs(moves) < _ZERO * np.abs(moves).max()] = 0
    # Directions that move no row at all, as with collinear columns, are left out.
    sizes, rotation = np.linalg.eigh(moves.T @ moves)
    rotation = rotation[:, sizes > 1e-13 * max(sizes.max(), candidates.shape[0])]
    if not rotation.size:
        return None
    free, moves = free @ rotation, moves @ rotation
    direction = free.T @ (hint * scale)
    is_separated = moves @ direction > _ZERO * np.abs(moves @ direction).max()
    if not is_separated.all():
        distinct, kind = np.unique(moves.round(12), axis=0, return_inverse=True)
        count, size = distinct.shape
        matrix = sparse.hstack([sparse.csr_array(-distinct), sparse.eye(count)])
        bounds = [(None, None)] * size + [(0, 1)] * count
        result = linprog(
            np.append(np.zeros(size), -np.ones(count)), matrix, np.zeros(count), bounds=bounds
        )
        if result.x is None or not (is_separated := (result.x[size:] > 0.5)[kind.ravel()]).any():
            return None
        if (
            np.abs(moves[~is_separated] @ direction).max(initial=0) > _ZERO
            or (moves[is_separated] @ direction <= 0).any()
        ):
            direction = result.x[:size]
    direction = free @ direction / (moves[is_separated] @ direction).min()
    return Separation(
        is_separated, direction * (np.abs(direction) > _ZERO * np.abs(direction).max()) / scale
    )
