"""Compiled coordinate descent."""

from __future__ import annotations

import numpy as np

from infotheory.columns.column import Array
from infotheory.counting.compiler import kernel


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
    scores, before, moves = np.empty(classes), np.empty(classes), np.empty(classes)
    for row in order:
        for k in range(classes):
            scores[k] = intercept[k]
        for at in range(starts[row], starts[row + 1]):
            column, value = np.uint64(columns[np.uint64(at)]), values[np.uint64(at)]
            for k in range(classes):
                scores[k] += value * weights[column, k]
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
        for at in range(starts[row], starts[row + 1]):
            column, value = np.uint64(columns[np.uint64(at)]), values[np.uint64(at)]
            for k in range(classes):
                weights[column, k] += value * moves[k]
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
