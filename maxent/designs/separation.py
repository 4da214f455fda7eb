"""Decides exactly which rows of a model without a penalty can be fitted perfectly.

Moving along d lowers the loss of a row with a·d > 0 forever, and leaves one with a·d = 0 as it is.
If no row has a·d < 0, the likelihood has no maximum. Only signs matter, so each column and row is
brought to a typical size first. Otherwise the rest would count as 0 beside an outlier.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from infotheory import InputError
from infotheory.internal import Array, Parts, interrupts, spans

# A row of length 1 that moves by less than this does not move.
_ZERO = 1e-7
_MOST_MOVES = 5_000_000
_VALUES_AT_ONCE = 1 << 21


class Sides(NamedTuple):
    """Of some rows a, as CSR matrices: those that may be separated, and the others."""

    candidates: Any
    fixed: Any


def find_separation(parts: Parts[Sides], hint: Array) -> Array | None:
    """A direction that moves each separated candidate by at least 1, and no other row at all.

    The `hint`, such as the diverging fit, is preferred if it works.
    """
    log_sizes, entries, candidates = parts.sum(_log_sizes)
    if not candidates:
        return None
    scale = np.exp(log_sizes / np.maximum(entries, 1))
    variances, axes = np.linalg.eigh(parts.sum(lambda part: _gram(_unit(part.fixed, scale)[0])))
    free = axes[:, variances <= 1e-11 * variances.max(initial=0)]
    if not free.size:
        return None
    found = parts.reduce(lambda part: _moves(part.candidates, scale, free), _distinct_moves)
    assert found is not None
    moves, lengths = found[:, :-1], found[:, -1]
    # Directions that move no row at all, as with collinear columns, are set aside.
    sizes, rotation = np.linalg.eigh(moves.T @ moves)
    is_moving = sizes > 1e-13 * max(sizes.max(), len(moves))
    if not is_moving.any():
        return None
    idle, moving = free @ rotation[:, ~is_moving], free @ rotation[:, is_moving]
    moves = moves @ rotation[:, is_moving]
    if (chosen := _separating(moves, moving.T @ (hint * scale))) is None:
        return None
    direction, is_separated = chosen
    direction /= (moves @ direction * lengths)[is_separated].min()
    direction = _sparsest(moving @ direction, idle)
    cleaned: Array = direction * (np.abs(direction) > _ZERO * np.abs(direction).max()) / scale
    return cleaned


def _log_sizes(part: Sides) -> tuple[Array, Array, int]:
    """For each column's geometric mean, which no outlier sways. Then the number of candidates."""
    logs, entries = np.zeros((2, part.fixed.shape[1]))
    for matrix in part:
        is_entry = matrix.data != 0
        columns = matrix.indices[is_entry]
        logs += np.bincount(columns, np.log(np.abs(matrix.data[is_entry])), len(logs))
        entries += np.bincount(columns, minlength=len(logs))
    return logs, entries, part.candidates.shape[0]


def _unit(matrix: Any, scale: Array) -> tuple[Any, Array]:
    """The rows over the scaled columns at length 1, and the lengths that they had."""
    scaled = sparse.csr_array(matrix @ sparse.diags_array(1 / scale))
    lengths = np.sqrt(scaled.power(2).sum(axis=1)) + 1e-300
    return sparse.csr_array(sparse.diags_array(1 / lengths) @ scaled), lengths


def _gram(matrix: Any) -> Array:
    gram = np.zeros((matrix.shape[1],) * 2)
    for span in spans(matrix.shape[0], max(_VALUES_AT_ONCE // len(gram), 1)):
        block = matrix[span]
        is_dense = block.nnz > 0.05 * block.shape[0] * len(gram)
        gram += (rows := block.toarray()).T @ rows if is_dense else (block.T @ block).toarray()
    return gram


def _moves(candidates: Any, scale: Array, free: Array) -> Array:
    """How each row of length 1 moves along each free direction, and last its real length."""
    rows, lengths = _unit(candidates, scale)
    moves = rows @ free
    return np.column_stack([moves * (np.abs(moves).max(axis=1) > _ZERO)[:, None], lengths])


def _distinct_moves(first: Array, second: Array) -> Array:
    """The rows of a rare level all move alike, so the shortest of a few stand for them."""
    found = np.vstack([first, second])
    found[:, :-1] *= found[:, -1:]
    found = found[np.argsort(found[:, -1], kind="stable")]
    found = found[interrupts.unique(found[:, :-1].round(10), axis=0, return_index=True)[1]]
    found[:, :-1] /= found[:, -1:]
    if found.size > _MOST_MOVES:
        raise InputError(
            "A large part of the rows seems to be predicted perfectly, too many to check in "
            "partitions. Leave out the column that gives y away, or fit with a penalty."
        )
    return found


def _separating(moves: Array, hint: Array) -> tuple[Array, Array] | None:
    """A direction that moves as many rows forward as can be, and none back, and those rows."""
    from scipy.optimize import linprog

    hinted = moves @ hint
    if (is_separated := hinted > _ZERO * np.abs(hinted).max()).all():
        return hint, is_separated
    sizes = np.abs(moves).max(axis=1, keepdims=True) + 1e-300
    distinct, kind = interrupts.unique((moves / sizes).round(12), axis=0, return_inverse=True)
    count, size = distinct.shape
    matrix = sparse.hstack([sparse.csr_array(-distinct), sparse.eye(count)])
    bounds = [(None, None)] * size + [(0, 1)] * count
    costs = np.append(np.zeros(size), -np.ones(count))
    best = linprog(costs, matrix, np.zeros(count), bounds=bounds).x
    if best is None or not (is_separated := (best[size:] > 0.5)[kind.ravel()]).any():
        return None
    keeps_others = np.abs(hinted[~is_separated]).max(initial=0) <= _ZERO
    return hint if keeps_others and (hinted[is_separated] > 0).all() else best[:size], is_separated


def _sparsest(direction: Array, idle: Array) -> Array:
    """The direction plus the idle ones that make Σ|d| least, so that it names only the cause."""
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
