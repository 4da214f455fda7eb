"""Compiled coordinate descent."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from infotheory.columns.column import Array
from infotheory.counting.compiler import kernel, vectorised_kernel

# Classes are padded to a multiple of this, and go through the sparse loops that many at a time.
LANES = 4

_TAYLOR = tuple(1 / math.factorial(power) for power in range(11, -1, -1))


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
            a, b, c, d = scores[lane], scores[lane + 1], scores[lane + 2], scores[lane + 3]
            for at in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
                column, value = np.uint64(columns[at]), values[at]
                a += value * weights[column, lane]
                b += value * weights[column, lane + 1]
                c += value * weights[column, lane + 2]
                d += value * weights[column, lane + 3]
            scores[lane], scores[lane + 1], scores[lane + 2], scores[lane + 3] = a, b, c, d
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
            a, b, c, d = moves[lane], moves[lane + 1], moves[lane + 2], moves[lane + 3]
            for at in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
                column, value = np.uint64(columns[at]), values[at]
                weights[column, lane] += value * a
                weights[column, lane + 1] += value * b
                weights[column, lane + 2] += value * c
                weights[column, lane + 3] += value * d
    return gap


@kernel
def lasso_sweep(hessian: Array, slopes: Array, x: Array, l1: Array) -> float:
    """Move each x to the least of a quadratic plus Σ l1·|x|, and keep its slopes in step.

    It gives about twice what that gained.
    """
    gain = 0.0
    for j in range(len(x)):
        step = _lasso_step(x[j], slopes[j], hessian[j, j], l1[j])
        if step != 0:
            x[j] += step
            gain += hessian[j, j] * step * step
            for k in range(len(x)):
                slopes[k] += step * hessian[j, k]
    return gain


class ColumnModel(NamedTuple):
    """Newton's model for two classes at x, over the columns of a CSC matrix, and a step so far.

    The intercept comes last, and is always at its best, so each column acts as if centred.
    `pulls` is each row's variance times what the step, without the intercept, adds to its score.
    """

    starts: Array
    rows: Array
    values: Array
    variances: Array
    total_variance: float
    x: Array
    gradient: Array
    l1: Array
    l2: Array
    sums: Array
    curvatures: Array
    step: Array
    pulls: Array


@vectorised_kernel
def column_curvatures(model: ColumnModel, columns: Array) -> None:
    """Fill in Σ variance·value, and the curvature of the centred column."""
    for j in columns:
        total = squares = 0.0
        for at in range(np.uint64(model.starts[j]), np.uint64(model.starts[j + 1])):
            weighted = model.variances[np.uint64(model.rows[at])] * model.values[at]
            total += weighted
            squares += weighted * model.values[at]
        centred = max(squares - total * total / model.total_variance, 1e-12 * squares)
        model.sums[j], model.curvatures[j] = total, centred + model.l2[j]


@vectorised_kernel
def column_sweep(model: ColumnModel, columns: Array) -> float:
    """As `lasso_sweep`, for these columns."""
    gain, step = 0.0, model.step
    for j in columns:
        first, end = np.uint64(model.starts[j]), np.uint64(model.starts[j + 1])
        slope = model.gradient[j] + model.l2[j] * step[j] + model.sums[j] * step[-1]
        for at in range(first, end):
            slope += model.values[at] * model.pulls[np.uint64(model.rows[at])]
        weight = model.x[j] + step[j]
        move = _lasso_step(weight, slope, model.curvatures[j], model.l1[j])
        if move != 0:
            step[j] = -model.x[j] if move == -weight else step[j] + move
            step[-1] -= move * model.sums[j] / model.total_variance
            gain += model.curvatures[j] * move * move
            for at in range(first, end):
                row = np.uint64(model.rows[at])
                model.pulls[row] += move * model.values[at] * model.variances[row]
    return gain


@kernel
def _lasso_step(x: float, slope: float, curvature: float, l1: float) -> float:
    """The d with the least slope·d + ½·curvature·d² + l1·|x + d|."""
    pull = curvature * x - slope
    if abs(pull) <= l1:
        return -x
    return -(slope + math.copysign(l1, pull)) / curvature if curvature > 0 else 0.0
