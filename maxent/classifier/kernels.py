"""Compiled coordinate descent."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from infotheory.columns.column import Array
from infotheory.counting.compiler import kernel, vectorised_kernel

# Classes are padded to a multiple of this, and go through the sparse loops as one vector.
LANES = 8

_TAYLOR = tuple(1 / math.factorial(power) for power in range(11, -1, -1))


def _sparse_loop(gathers: bool) -> Any:
    """f(columns, values, start, end, weights, lane, buffer), over one row's entries.

    It adds value·weights[column] to the buffer, or value·buffer to weights[column], for LANES
    classes from `lane` on. Numba does not vectorise a loop this short by itself.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        columns, values, weights, buffer = (
            context.make_array(signature.args[k])(context, builder, arguments[k])
            for k in (0, 1, 4, 6)
        )
        start, end, lane = (
            context.cast(builder, arguments[k], signature.args[k], types.intp) for k in (2, 3, 5)
        )
        vector, first = ir.VectorType(ir.DoubleType(), LANES), ir.IntType(32)(0)

        def lanes_at(array: Any, offset: Any) -> Any:
            return builder.bitcast(builder.gep(array.data, [offset]), vector.as_pointer())

        held = cgutils.alloca_once_value(builder, builder.load(lanes_at(buffer, lane), align=8))
        with cgutils.for_range(builder, end, start) as loop:
            column, value = (
                builder.load(builder.gep(a.data, [loop.index])) for a in (columns, values)
            )
            column = context.cast(builder, column, signature.args[0].dtype, types.intp)
            row = lanes_at(
                weights,
                builder.add(builder.mul(column, builder.extract_value(weights.shape, 1)), lane),
            )
            value = builder.insert_element(vector(None), value, first)
            value = builder.shuffle_vector(value, value, ir.VectorType(first.type, LANES)(None))
            source, target = (row, held) if gathers else (held, row)
            term = builder.fmul(value, builder.load(source, align=8))
            builder.store(builder.fadd(builder.load(target, align=8), term), target, align=8)
        builder.store(builder.load(held), lanes_at(buffer, lane), align=8)
        return context.get_dummy_value()

    def define(
        context: Any,
        columns: Any,
        values: Any,
        start: Any,
        end: Any,
        weights: Any,
        lane: Any,
        buffer: Any,
    ) -> Any:
        return types.void(columns, values, start, end, weights, lane, buffer), generate

    return intrinsic(define)


_gather, _scatter = _sparse_loop(gathers=True), _sparse_loop(gathers=False)


@vectorised_kernel
def _exp(x: float) -> float:
    """exp(x) to 1e-12 for -45 ≤ x ≤ 0, in arithmetic alone, so that loops over it vectorise."""
    small, result = max(x, -45.0) / 128, 0.0
    for coefficient in _TAYLOR:
        result = result * small + coefficient
    for _ in range(7):
        result *= result
    return result


@vectorised_kernel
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
    classes, gap = shares.shape[1], 0.0
    scores, before, moves = np.zeros(len(intercept)), np.empty(classes), np.zeros(len(intercept))
    damping = np.empty(classes)
    for row in order:
        for k in range(classes):
            scores[k] = intercept[k]
        for lane in range(0, classes, LANES):
            _gather(columns, values, starts[row], starts[row + 1], weights, lane, scores)
        top = scores[0]
        for k in range(classes):
            top = max(top, scores[k])
        own, own_logs, total, divergence = shares[row], logs[row], 0.0, 0.0
        for k in range(classes):
            scores[k] -= top
            total += _exp(scores[k])
            divergence += own[k] * (own_logs[k] - scores[k])
            before[k] = own[k]
        divergence += np.log(total)
        gap += costs[row] * divergence
        if divergence < 1e-13:
            continue
        curvature = costs[row] * (norms[row] + stiffness)
        for _ in range(30):  # Newton's method on the logs, which keeps the shares above 0.
            level, spread, long_steps = -1.0, 0.0, 0
            for k in range(classes):
                damping[k] = 1 / (1 + curvature * own[k])
                moves[k] = scores[k] - own_logs[k] - curvature * (own[k] - before[k])
                level += own[k] * (1 + moves[k] * damping[k])
                spread += own[k] * damping[k]
            level /= spread
            for k in range(classes):
                moves[k] = (moves[k] - level) * damping[k]
                long_steps += moves[k] > 0.3
            if long_steps:  # Past the knee of log + curvature·exp, a straight line overshoots.
                knee = -np.log(curvature)
                for k in range(classes):
                    if moves[k] > 0.3 and own_logs[k] + moves[k] > knee - 2:
                        moves[k] = max(np.log1p(moves[k]), min(moves[k], knee - own_logs[k]))
            error = total = 0.0
            for k in range(classes):
                own_logs[k] = min(own_logs[k] + moves[k], 0.0)
                share = _exp(own_logs[k])
                error += (share + own[k]) * moves[k] * moves[k]
                own[k] = share
                total += share
            if error * (1 + curvature) < 2e-3:
                break
        shift, total = np.log(total), 1 / total
        for k in range(classes):
            own[k] *= total
            own_logs[k] -= shift
            moves[k] = costs[row] * (before[k] - own[k])
            intercept[k] += stiffness * moves[k]
        for lane in range(0, classes, LANES):
            _scatter(columns, values, starts[row], starts[row + 1], weights, lane, moves)
    return gap


@kernel
def lasso_sweeps(hessian: Array, gradient: Array, start: Array, l1: Array) -> Array:
    """Minimise gradient·d + ½ d'·hessian·d + Σ l1·|start + d|, one coordinate at a time."""
    x, slopes, first = start.copy(), gradient.copy(), 0.0
    for _ in range(2000):
        gain = 0.0
        for j in range(len(x)):
            curvature = hessian[j, j] + 1e-12
            free = x[j] - slopes[j] / curvature
            step = np.sign(free) * max(abs(free) - l1[j] / curvature, 0.0) - x[j]
            if step != 0:
                x[j] += step
                gain += curvature * step * step
                for k in range(len(x)):
                    slopes[k] += step * hessian[j, k]
        first = max(first, gain)
        if gain <= 1e-7 * first:
            break
    return x
