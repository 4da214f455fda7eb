"""Decides exactly which rows of a model without a penalty can be fitted perfectly.

Moving along d lowers the loss of a row with a·d > 0 forever, and leaves one with a·d = 0 as it is.
If no row has a·d < 0, the likelihood has no maximum. Only signs matter, so each column and row is
brought to a typical size first. Otherwise the rest would count as 0 beside an outlier.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy import sparse

from infotheory import InputError
from infotheory.internal import Array, Parts, interrupts, spans
from maxent.designs.design import sparse_gram
from maxent.solvers.linear import TINY

# At a score this far out, a probability is 0 or 1 to rounding.
LIMITING_SCORE = 40
# A row of length 1 that moves by less than this does not move.
_ZERO = 1e-7
# An eigenvalue under this share of the largest is 0: of the fixed rows, and of the candidates.
_FIXED_RANK_TOL = 1e-11
_CANDIDATE_RANK_TOL = 1e-13
# Rows that agree to this many decimals count as one: across partitions, and in the programme.
_MERGED_DECIMALS = 10
_PROGRAMME_DECIMALS = 12
# These bound the memory: of the moves that partitions send, and of a block that is made dense.
_MOST_MOVES = 5_000_000
_VALUES_AT_ONCE = 1 << 21


class Sides(NamedTuple):
    """Of some rows a: those that may be separated, and the others."""

    candidates: sparse.csr_array
    fixed: sparse.csr_array


def find_separation(parts: Parts[Sides], hint: Array) -> Array | None:
    """A direction that moves each separated candidate by at least 1, and no other row at all.

    The `hint`, such as the diverging fit, is preferred if it works.
    """
    log_sizes, entries, candidates = parts.sum(_log_sizes)
    if not candidates:
        return None
    scale = np.exp(log_sizes / np.maximum(entries, 1))
    # The free directions are those that move no fixed row.
    squares, axes = np.linalg.eigh(parts.sum(lambda part: _gram(_unit_rows(part.fixed, scale)[0])))
    free = axes[:, squares <= _FIXED_RANK_TOL * squares.max(initial=0)]
    if not free.size:
        return None
    table = parts.reduce(lambda part: _moves(part.candidates, scale, free), _distinct_moves)
    assert table is not None
    moves, lengths = table[:, :-1], table[:, -1]
    # Directions that move no row at all, as with collinear columns, are set aside.
    squares, rotation = np.linalg.eigh(moves.T @ moves)
    is_moving = squares > _CANDIDATE_RANK_TOL * max(squares.max(), len(moves))
    if not is_moving.any():
        return None
    idle = free @ rotation[:, ~is_moving]
    moving = free @ rotation[:, is_moving]
    moves = moves @ rotation[:, is_moving]
    separation = _separating(moves, moving.T @ (hint * scale))
    if separation is None:
        return None
    direction, is_separated = separation
    direction /= (moves @ direction * lengths)[is_separated].min()
    direction = _sparsest(moving @ direction, idle)
    direction[np.abs(direction) <= _ZERO * np.abs(direction).max()] = 0
    unscaled: Array = direction / scale
    return unscaled


def _log_sizes(part: Sides) -> tuple[Array, Array, int]:
    """For each column's geometric mean, which no outlier sways. Then the number of candidates."""
    logs, entries = np.zeros((2, part.fixed.shape[1]))
    for matrix in part:
        is_entry = matrix.data != 0
        columns = matrix.indices[is_entry]
        logs += np.bincount(columns, np.log(np.abs(matrix.data[is_entry])), len(logs))
        entries += np.bincount(columns, minlength=len(logs))
    return logs, entries, part.candidates.shape[0]


def _unit_rows(matrix: sparse.csr_array, scale: Array) -> tuple[sparse.csr_array, Array]:
    """The rows over the scaled columns at length 1, and the lengths that they had."""
    scaled = sparse.csr_array(matrix @ sparse.diags_array(1 / scale))
    lengths = np.sqrt(scaled.power(2).sum(axis=1)) + TINY
    return sparse.csr_array(sparse.diags_array(1 / lengths) @ scaled), lengths


def _gram(matrix: sparse.csr_array) -> Array:
    """X'X, in blocks that are small enough to be made dense."""
    gram = np.zeros((matrix.shape[1], matrix.shape[1]))
    for span in spans(matrix.shape[0], max(_VALUES_AT_ONCE // len(gram), 1)):
        block = matrix[span]
        gram += sparse_gram(block, np.ones(block.shape[0]))
    return gram


def _moves(candidates: sparse.csr_array, scale: Array, free: Array) -> Array:
    """How each row of length 1 moves along each free direction, and last its real length."""
    rows, lengths = _unit_rows(candidates, scale)
    moves = rows @ free
    moves[np.abs(moves).max(axis=1) <= _ZERO] = 0
    return np.column_stack([moves, lengths])


def _distinct_moves(first: Array, second: Array) -> Array:
    """The rows of a rare level all move alike, so the shortest of a few stand for them."""
    table = np.vstack([first, second])
    table[:, :-1] *= table[:, -1:]  # They are compared at their real lengths.
    table = table[np.argsort(table[:, -1], kind="stable")]
    _, shortest = interrupts.unique(
        table[:, :-1].round(_MERGED_DECIMALS), axis=0, return_index=True
    )
    table = table[shortest]
    table[:, :-1] /= table[:, -1:]
    if table.size > _MOST_MOVES:
        raise InputError(
            "A large part of the rows seems to be predicted perfectly, too many to check in "
            "partitions. Leave out the column that gives y away, or fit with a penalty."
        )
    return table


def _separating(moves: Array, hint: Array) -> tuple[Array, Array] | None:
    """A direction that moves as many rows forward as can be, and none back, and those rows."""
    from scipy.optimize import linprog

    hinted = moves @ hint
    is_separated = hinted > _ZERO * np.abs(hinted).max()
    if is_separated.all():
        return hint, is_separated
    sizes = np.abs(moves).max(axis=1, keepdims=True) + TINY
    distinct, places = interrupts.unique(
        (moves / sizes).round(_PROGRAMME_DECIMALS), axis=0, return_inverse=True
    )
    # Maximise Σ t over the direction d and 0 ≤ t ≤ 1, with each row's t at most its move.
    # As d may be any length, each t ends at 0 or 1.
    rows, width = distinct.shape
    matrix = sparse.hstack([sparse.csr_array(-distinct), sparse.eye(rows)])
    bounds = [(None, None)] * width + [(0, 1)] * rows
    costs = np.append(np.zeros(width), -np.ones(rows))
    solution = linprog(costs, matrix, np.zeros(rows), bounds=bounds).x
    if solution is None:
        return None
    is_separated = (solution[width:] > 0.5)[places.ravel()]
    if not is_separated.any():
        return None
    hint_keeps_others = np.abs(hinted[~is_separated]).max(initial=0) <= _ZERO
    if hint_keeps_others and (hinted[is_separated] > 0).all():
        return hint, is_separated
    return solution[:width], is_separated


def _sparsest(direction: Array, idle: Array) -> Array:
    """The direction plus the idle ones that make Σ|d| least, so that it names only the cause."""
    from scipy.optimize import linprog

    if not idle.size:
        return direction
    width, count = idle.shape
    # The new direction is the difference of two parts that are not negative.
    matrix = sparse.hstack([sparse.eye(width), -sparse.eye(width), sparse.csr_array(-idle)])
    costs = np.append(np.ones(2 * width), np.zeros(count))
    bounds = [(0, None)] * (2 * width) + [(None, None)] * count
    length = np.abs(direction).max()
    solution = linprog(costs, A_eq=matrix, b_eq=direction / length, bounds=bounds).x
    return direction if solution is None else direction + length * idle @ solution[2 * width :]
