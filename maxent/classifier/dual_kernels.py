"""Compiled coordinate descent on the dual."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from infotheory.internal import Array, compiler

# Classes are padded to a multiple of this, and go through the sparse loops as one vector.
LANES = 8
# Newton's method on one row stops after this many steps, or once the square of its last move,
# weighted by the shares and the curvature, is under the second number.
_MOST_ROW_STEPS = 30
_ROW_ACCURACY = 2e-3
# Of two classes, the smaller share counts as at least this much in that test.
_LEAST_SHARE = 1e-3
# A row whose divergence is under this is at its best, to rounding.
_SETTLED = 1e-13
# A rise of a log-share by more than this is shortened, if it ends within the margin of the knee.
_LONG_RISE = 0.3
_KNEE_MARGIN = 2
# Of two classes, a move of the log-odds by more than this may give way to bisection.
_WILD_MOVE = 2

# `_exp` takes Taylor's series at x / 2^_SQUARINGS, and then squares it that many times.
_LOWEST_EXPONENT = -45.0
_SQUARINGS = 7
_SHRINKAGE = 2**_SQUARINGS
_TAYLOR = tuple(1 / math.factorial(power) for power in range(11, -1, -1))


def _gather(
    columns: Array, values: Array, start: int, end: int, weights: Array, lane: int, buffer: Array
) -> None:
    """Add value·weights[column] of one row's entries to the buffer, for LANES classes."""
    for at in range(start, end):
        buffer[lane : lane + LANES] += values[at] * weights[columns[at], lane : lane + LANES]


def _scatter(
    columns: Array, values: Array, start: int, end: int, weights: Array, lane: int, buffer: Array
) -> None:
    """Add value·buffer to weights[column] for one row's entries, for LANES classes."""
    for at in range(start, end):
        weights[columns[at], lane : lane + LANES] += values[at] * buffer[lane : lane + LANES]


def _vectorise(loop: Callable[..., None]) -> None:
    """Compile `_gather` or `_scatter` to vector instructions, if its arrays are contiguous.

    Numba does not vectorise a loop this short. With plain loops, a fit on eight classes of text
    takes 1.6 times as long.
    """
    from llvmlite import ir
    from numba import types
    from numba.core import cgutils
    from numba.extending import intrinsic, overload

    gathers = loop is _gather

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        columns, values, weights, buffer = (
            context.make_array(signature.args[k])(context, builder, arguments[k])
            for k in (0, 1, 4, 6)
        )
        start, end, lane = (
            context.cast(builder, arguments[k], signature.args[k], types.intp) for k in (2, 3, 5)
        )
        vector = ir.VectorType(ir.DoubleType(), LANES)
        first = ir.IntType(32)(0)

        def lanes_at(array: Any, offset: Any) -> Any:
            return builder.bitcast(builder.gep(array.data, [offset]), vector.as_pointer())

        # The buffer's lanes are held in a local, and written back after the loop.
        held = cgutils.alloca_once_value(builder, builder.load(lanes_at(buffer, lane), align=8))
        with cgutils.for_range(builder, end, start) as entry:
            column, value = (
                builder.load(builder.gep(array.data, [entry.index])) for array in (columns, values)
            )
            column = context.cast(builder, column, signature.args[0].dtype, types.intp)
            row = lanes_at(
                weights,
                builder.add(builder.mul(column, builder.extract_value(weights.shape, 1)), lane),
            )
            # These two copy the value into every lane.
            value = builder.insert_element(vector(None), value, first)
            value = builder.shuffle_vector(value, value, ir.VectorType(first.type, LANES)(None))
            source, target = (row, held) if gathers else (held, row)
            term = builder.fmul(value, builder.load(source, align=8))
            builder.store(builder.fadd(builder.load(target, align=8), term), target, align=8)
        builder.store(builder.load(held), lanes_at(buffer, lane), align=8)
        return context.get_dummy_value()

    def define(context, columns, values, start, end, weights, lane, buffer):  # type: ignore[no-untyped-def]
        return types.void(columns, values, start, end, weights, lane, buffer), generate

    in_vectors = intrinsic(define)

    def choose(*arguments: Any) -> Callable[..., None]:
        # The instructions go through raw pointers, which know nothing of strides.
        if any(getattr(argument, "layout", "C") != "C" for argument in arguments):
            return loop
        return lambda *arguments: in_vectors(*arguments)

    overload(loop, strict=False)(choose)


_vectorise(_gather)
_vectorise(_scatter)


@compiler.vectorised_kernel
def _exp(x: float) -> float:
    """exp(x) to 1e-12 for -45 ≤ x ≤ 0, in arithmetic alone, so that loops over it vectorise."""
    small = max(x, _LOWEST_EXPONENT) / _SHRINKAGE
    power = 0.0
    for coefficient in _TAYLOR:
        power = power * small + coefficient
    for _ in range(_SQUARINGS):
        power *= power
    return power


@compiler.vectorised_kernel
def dual_pass(
    starts: Array,
    columns: Array,
    values: Array,
    order: Array,
    costs: Array,
    norms: Array,
    stiffness: float,
    weights: Array,
    intercept: Array,
    shares: Array,
    logs: Array,
) -> float:
    """Visit each row, and move its dual distribution `shares[row]` to its best.

    It keeps weights = Σ cost·x·(e_y - shares)', and the intercept in step with `stiffness` for its
    x². It gives the duality gap as the rows saw it: Σ cost·KL(shares ‖ the model's p).
    """
    classes = shares.shape[1]
    gap = 0.0
    scores = np.zeros(len(intercept))  # These two are padded to whole lanes.
    moves = np.zeros(len(intercept))
    before = np.empty(classes)
    damping = np.empty(classes)
    for row in order:
        for k in range(classes):
            scores[k] = intercept[k]
        for lane in range(0, classes, LANES):
            _gather(columns, values, starts[row], starts[row + 1], weights, lane, scores)
        top = scores[0]
        for k in range(classes):
            top = max(top, scores[k])
        row_shares, row_logs = shares[row], logs[row]
        total = divergence = 0.0
        for k in range(classes):
            scores[k] -= top
            total += _exp(scores[k])
            divergence += row_shares[k] * (row_logs[k] - scores[k])
            before[k] = row_shares[k]
        divergence += np.log(total)
        gap += costs[row] * divergence
        if divergence < _SETTLED:
            continue
        curvature = costs[row] * (norms[row] + stiffness)
        # Newton's method on the logs, which keeps the shares above 0.
        for _ in range(_MOST_ROW_STEPS):
            level = -1.0  # It becomes the multiplier that keeps their sum at 1.
            spread = 0.0
            long_steps = 0
            for k in range(classes):
                damping[k] = 1 / (1 + curvature * row_shares[k])
                moves[k] = scores[k] - row_logs[k] - curvature * (row_shares[k] - before[k])
                level += row_shares[k] * (1 + moves[k] * damping[k])
                spread += row_shares[k] * damping[k]
            level /= spread
            for k in range(classes):
                moves[k] = (moves[k] - level) * damping[k]
                long_steps += moves[k] > _LONG_RISE
            if long_steps:  # Past the knee of log + curvature·exp, a straight line overshoots.
                knee = -np.log(curvature)
                for k in range(classes):
                    if moves[k] > _LONG_RISE and row_logs[k] + moves[k] > knee - _KNEE_MARGIN:
                        moves[k] = max(np.log1p(moves[k]), min(moves[k], knee - row_logs[k]))
            error = total = 0.0
            for k in range(classes):
                row_logs[k] = min(row_logs[k] + moves[k], 0.0)
                share = _exp(row_logs[k])
                error += (share + row_shares[k]) * moves[k] * moves[k]
                row_shares[k] = share
                total += share
            if error * (1 + curvature) < _ROW_ACCURACY:
                break
        shift = np.log(total)
        normaliser = 1 / total
        for k in range(classes):
            row_shares[k] *= normaliser
            row_logs[k] -= shift
            moves[k] = costs[row] * (before[k] - row_shares[k])
            intercept[k] += stiffness * moves[k]
        for lane in range(0, classes, LANES):
            _scatter(columns, values, starts[row], starts[row + 1], weights, lane, moves)
    return gap


@compiler.vectorised_kernel
def paired_pass(
    starts: Array,
    columns: Array,
    values: Array,
    order: Array,
    costs: Array,
    norms: Array,
    stiffness: float,
    weights: Array,
    intercept: Array,
    shares: Array,
    log_odds: Array,
    negligible: float,
) -> float:
    """The same for two classes, with the second one's weights alone. The first's are opposite.

    A row whose part of the gap is `negligible` is left as it is.
    """
    gap = 0.0
    for row in order:
        # Unsigned indices spare Numba's test for a negative one.
        first, end = np.uint64(starts[row]), np.uint64(starts[row + 1])
        score = 0.0
        for at in range(first, end):
            score += values[at] * weights[np.uint64(columns[at]), 0]
        # The row's log-odds must come to equal the model's, which fall as its share rises.
        odds = log_odds[row]
        share, rest = shares[row, 1], shares[row, 0]
        target = 2 * (score + intercept[0])
        curvature = 2 * costs[row] * (norms[row] + stiffness)
        distance = abs(target - odds)
        divergence = costs[row] * min(share * rest * distance * distance / 2, distance)
        gap += divergence
        if divergence < negligible and distance < 1:
            continue
        low, high = min(odds, target), max(odds, target)
        before = share
        for _ in range(_MOST_ROW_STEPS):
            excess = odds - target + curvature * (share - before)
            low, high = (low, odds) if excess > 0 else (odds, high)
            move = -excess / (1 + curvature * share * rest)
            # Where the shares level off, Newton's steps can jump to and fro. Halving cannot.
            is_wild = abs(move) > _WILD_MOVE and abs(move) > (high - low) / 2
            odds = (low + high) / 2 if is_wild else min(max(odds + move, low), high)
            ratio = math.exp(-abs(odds))
            larger = 1 / (1 + ratio)
            share, rest = (larger, ratio * larger) if odds > 0 else (ratio * larger, larger)
            if move * move * (1 + curvature) * max(ratio, _LEAST_SHARE) < _ROW_ACCURACY:
                break
        log_odds[row] = odds
        shares[row, 0], shares[row, 1] = rest, share
        change = costs[row] * (before - share)
        intercept[0] += stiffness * change
        for at in range(first, end):
            weights[np.uint64(columns[at]), 0] += change * values[at]
    return gap
