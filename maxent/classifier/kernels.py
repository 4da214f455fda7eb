"""Compiled coordinate descent."""

from __future__ import annotations

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from infotheory.columns.column import Array
from infotheory.counting.compiler import kernel

# Classes are padded to a multiple of this, and go through the sparse loops as one vector.
LANES = 8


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


@kernel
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
    for row in order:
        for k in range(classes):
            scores[k] = intercept[k]
        for lane in range(0, classes, LANES):
            _gather(columns, values, starts[row], starts[row + 1], weights, lane, scores)
        top = -np.inf
        for k in range(classes):
            top = max(top, scores[k])
        total = divergence = 0.0
        for k in range(classes):
            scores[k] -= top
            total += np.exp(scores[k])
            divergence += shares[row, k] * (logs[row, k] - scores[k])
            before[k] = shares[row, k]
        divergence += np.log(total)
        gap += costs[row] * divergence
        if divergence < 1e-13:
            continue
        curvature = costs[row] * (norms[row] + stiffness)
        for _ in range(30):  # Newton's method on the logs, which keeps the shares above 0.
            level, spread = -1.0, 0.0
            for k in range(classes):
                share = shares[row, k]
                moves[k] = scores[k] - logs[row, k] - curvature * (share - before[k])
                level += share + share * moves[k] / (1 + curvature * share)
                spread += share / (1 + curvature * share)
            error = 0.0
            for k in range(classes):
                share = shares[row, k]
                step = (moves[k] - level / spread) / (1 + curvature * share)
                if step > 0.3 and (
                    curvature * share > 0.1 or logs[row, k] + step > -np.log(curvature) - 2
                ):
                    step = max(np.log1p(step), min(step, -np.log(curvature) - logs[row, k]))
                logs[row, k] = min(logs[row, k] + step, 0.0)
                shares[row, k] = np.exp(logs[row, k])
                error += max(share, shares[row, k]) * step * step
            if error * (1 + curvature) < 1e-3:
                break
        total = 0.0
        for k in range(classes):
            total += shares[row, k]
        shift = np.log(total)
        for k in range(classes):
            shares[row, k] /= total
            logs[row, k] -= shift
            moves[k] = costs[row] * (before[k] - shares[row, k])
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
