"""Decides exactly which rows of a model without a penalty can be fitted perfectly.

Moving along d lowers the loss of a row with a·d > 0 forever, and leaves one with a·d = 0 as it is.
If no row has a·d < 0, the likelihood has no maximum.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from infotheory.columns.column import Array
from infotheory.errors import InputError
from infotheory.partitions.parts import Parts

_ZERO = 1e-7
_MOST_MOVES = 5_000_000


class Sides(NamedTuple):
    """Of some rows: those a that may be separated, A'A of the others, and how many in all."""

    candidates: Any
    fixed_gram: Array
    rows: int


def find_separation(parts: Parts[Sides], hint: Array) -> Array | None:
    """A direction that moves each separated candidate by at least 1, and no other row at all.

    The `hint`, such as the diverging fit, is preferred if it works.
    """
    from scipy import sparse
    from scipy.optimize import linprog

    fixed_gram, squares, rows, candidates = parts.sum(
        lambda part: (
            part.fixed_gram,
            part.candidates.power(2).sum(axis=0),
            part.rows,
            part.candidates.shape[0],
        )
    )
    scale = np.sqrt((np.diag(fixed_gram) + squares) / rows) + 1e-150
    variances, axes = np.linalg.eigh(fixed_gram / scale / scale[:, None])
    free = axes[:, variances <= 1e-11 * variances.max(initial=0)]
    if not free.size or not candidates:
        return None
    basis = free / scale[:, None]
    moves = parts.reduce(lambda part: part.candidates @ basis, _distinct_moves)
    assert moves is not None
    moves[np.abs(moves) < _ZERO * np.abs(moves).max()] = 0
    # Directions that move no row at all, as with collinear columns, are left out.
    sizes, rotation = np.linalg.eigh(moves.T @ moves)
    is_moving = sizes > 1e-13 * max(sizes.max(), len(moves))
    if not is_moving.any():
        return None
    idle = free @ rotation[:, ~is_moving]
    free, moves = free @ rotation[:, is_moving], moves @ rotation[:, is_moving]
    direction = free.T @ (hint * scale)
    is_separated = moves @ direction > _ZERO * np.abs(moves @ direction).max()
    if not is_separated.all():
        distinct, kind = np.unique(moves.round(12), axis=0, return_inverse=True)
        count, size = distinct.shape
        matrix = sparse.hstack([sparse.csr_array(-distinct), sparse.eye(count)])
        bounds = [(None, None)] * size + [(0, 1)] * count
        costs = np.append(np.zeros(size), -np.ones(count))
        best = linprog(costs, matrix, np.zeros(count), bounds=bounds).x
        if best is None or not (is_separated := (best[size:] > 0.5)[kind.ravel()]).any():
            return None
        moved = moves @ direction
        if np.abs(moved[~is_separated]).max(initial=0) > _ZERO or (moved[is_separated] <= 0).any():
            direction = best[:size]
    direction = free @ direction / (moves[is_separated] @ direction).min()
    direction = _sparsest(direction, idle)
    cleaned: Array = direction * (np.abs(direction) > _ZERO * np.abs(direction).max()) / scale
    return cleaned


def _sparsest(direction: Array, idle: Array) -> Array:
    """The direction plus the idle ones that make Σ|d| least, so that it names only the cause."""
    from scipy import sparse
    from scipy.optimize import linprog

    if not idle.size:
        return direction
    size, count = idle.shape
    # The result is the difference of two parts that are not negative.
    matrix = sparse.hstack([sparse.eye(size), -sparse.eye(size), sparse.csr_array(-idle)])
    costs = np.append(np.ones(2 * size), np.zeros(count))
    bounds = [(0, None)] * (2 * size) + [(None, None)] * count
    length = np.abs(direction).max()
    best = linprog(costs, A_eq=matrix, b_eq=direction / length, bounds=bounds).x
    return direction if best is None else direction + length * idle @ best[2 * size :]


def _distinct_moves(first: Array, second: Array) -> Array:
    """The rows of a rare level all move alike, so a few stand for them."""
    moves: Array = np.unique(np.vstack([first, second]).round(12), axis=0)
    if moves.size > _MOST_MOVES:
        raise InputError(
            "A large part of the rows seems to be predicted perfectly, too many to check in "
            "partitions. Leave out the column that gives y away, or fit with a penalty."
        )
    return moves
