"""Proximal Newton steps for an L1 penalty, on the weights that are not 0 or most want not to be."""

from __future__ import annotations

import math
from collections.abc import Generator

import numpy as np

from infotheory.internal import Array
from maxent.classifier.loss import PairedLoss
from maxent.classifier.penalised_loss import PenalisedLoss
from maxent.solvers.first_order import least_subgradient
from maxent.solvers.linear import scaled_cholesky
from maxent.solvers.newton import Iterate, Point, line_search

# At each step, this many more weights may leave 0, or this share of those that have if it is more.
_FEWEST_JOINING, _JOINING_SHARE = 100, 0.25
# Sweeps end once one gains this share of what the first did, or after this many.
_SWEEP_ACCURACY, _MOST_SWEEPS = 1e-4, 100
# Sweeps over sparse columns cost far more, so they end sooner.
_COLUMN_ACCURACY = 0.02
# Rounds of sweeps and a solve end once one gains this share of all so far, or after this many.
_SOLVE_ACCURACY, _MOST_SOLVES = 1e-3, 3
# Sweeps over sparse columns converge in far fewer steps than this, unless some columns are alike.
_MOST_SPARSE_STEPS = 30
# After a step that had to be halved, this share of the curvature at 0, for each unit of mean loss,
# is added to the Hessian. That grows by this factor after each such step, and else shrinks by it.
_LEAST_DAMPING, _DAMPING_FACTOR = 1e-5, 4


def proximal_newton(
    objective: PenalisedLoss, start: Array, most_weights: int
) -> Generator[Iterate, None, Array | None]:
    """If it needs the Hessian of over `most_weights`, it ends, and gives the weights so far."""
    point: Point | None = objective.at(start)
    damping, steps = 0.0, 0
    while point is not None:
        is_in = (point.x != 0) | (objective.l1 == 0)
        wants = np.abs(least_subgradient(point, objective.l1)) * ~is_in
        count, waiting = int(is_in.sum()), np.flatnonzero(wants)
        is_full, steps = count >= most_weights, steps + 1
        if _has_sparse_columns(objective) and (is_full or steps <= _MOST_SPARSE_STEPS):
            step = _step_by_columns(objective, point, np.flatnonzero(is_in | (wants > 0)))
        elif is_full:
            return point.x
        else:
            room = min(max(int(_JOINING_SHARE * count), _FEWEST_JOINING), most_weights - count)
            is_in[waiting[np.argsort(-wants[waiting])[:room]]] = True
            step = _step_by_hessian(objective, point, np.flatnonzero(is_in), damping)
        penalty_change = float(objective.l1 @ (np.abs(point.x + step) - np.abs(point.x)))
        slope = float(step @ point.gradient) + penalty_change
        yield Iterate(point, step, math.sqrt(max(-slope, 0)))
        found = line_search(objective.at, point, step, penalty_change)
        if found is not None and np.abs(found.x - point.x).sum() > np.abs(step).sum() / 2:
            damping /= _DAMPING_FACTOR
        else:
            damping = max(_DAMPING_FACTOR * damping, _LEAST_DAMPING * point.value / objective.mass)
        point = found
    return None


def _has_sparse_columns(objective: PenalisedLoss) -> bool:
    """With two classes, and too many columns for a Hessian to be cheap."""
    if not isinstance(loss := objective.loss, PairedLoss) or objective.is_formed:
        return False
    return bool(loss.design.sparse.shape[1] > loss.design.dense.shape[1])


def _step_by_columns(objective: PenalisedLoss, point: Point, chosen: Array) -> Array:
    """Coordinate descent that never forms the Hessian (Yuan, Ho and Lin, 2012)."""
    from maxent.classifier.lasso_kernels import ColumnModel, column_curvatures, column_sweep

    loss = objective.loss
    assert isinstance(loss, PairedLoss)
    matrix, variances, chosen = loss.design.by_column, loss.variances(point.x) + 1e-300, chosen[:-1]
    model = ColumnModel(
        starts=matrix.indptr,
        rows=matrix.indices,
        values=matrix.data,
        variances=variances,
        total_variance=float(variances.sum()),
        x=point.x,
        gradient=point.gradient,
        l1=objective.l1,
        l2=objective.ridge.diagonal,
        sums=np.zeros(objective.size),
        curvatures=np.zeros(objective.size),
        step=np.zeros(objective.size),
        pulls=np.zeros(len(variances)),
    )
    model.step[-1] = -point.gradient[-1] / model.total_variance
    column_curvatures(model, chosen)
    generator = np.random.default_rng(0)  # In a fixed order, alike columns converge slowly.
    first = column_sweep(model, generator.permutation(chosen))
    for count in range(1, _MOST_SWEEPS):
        # Most of those that tried to leave 0 stay there, so they get only a few more tries.
        is_retry = count.bit_count() == 1
        columns = chosen if is_retry else chosen[point.x[chosen] + model.step[chosen] != 0]
        if column_sweep(model, generator.permutation(columns)) <= _COLUMN_ACCURACY * first:
            break
    return model.step


def _step_by_hessian(
    objective: PenalisedLoss, point: Point, chosen: Array, damping: float
) -> Array:
    hessian, x = objective.hessian(point, chosen).matrix, point.x[chosen]
    if damping:
        hessian = hessian + np.diag(damping / objective.typical_steps[chosen] ** 2)
    step = np.zeros(objective.size)
    with np.errstate(over="ignore"):
        step[chosen] = _model_minimum(hessian, point.gradient[chosen], x, objective.l1[chosen]) - x
    return step


def _model_minimum(hessian: Array, gradient: Array, start: Array, l1: Array) -> Array:
    """The x with the least gradient·d + ½ d'·hessian·d + Σ l1·|x|, where d = x - start.

    Coordinate descent finds which weights are not 0, but crawls where columns are alike. A solve
    on those weights does not, and is followed until one of them reaches 0.
    """
    from maxent.classifier.lasso_kernels import lasso_sweep

    x, slopes, total_gain = start.copy(), gradient.copy(), 0.0
    for _ in range(_MOST_SOLVES):
        gain = first = lasso_sweep(hessian, slopes, x, l1)
        for _ in range(_MOST_SWEEPS):
            gain += (last := lasso_sweep(hessian, slopes, x, l1))
            if last <= _SWEEP_ACCURACY * first:
                break
        free = np.flatnonzero((x != 0) | (l1 == 0))
        pulls = slopes[free] + l1[free] * np.sign(x[free])
        moved = _within_signs(hessian[np.ix_(free, free)], pulls, x[free], l1[free] > 0) - x[free]
        x[free] += moved
        slopes += moved @ hessian[free]
        gain -= float(moved @ pulls)
        total_gain += gain
        if gain <= _SOLVE_ACCURACY * total_gain or (np.abs(slopes) <= l1)[x == 0].all():
            break
    return x


def _within_signs(hessian: Array, slopes: Array, start: Array, is_bound: Array) -> Array:
    """Toward the least of a quadratic. A weight that `is_bound` stays at 0 once it gets there."""
    if not len(start):
        return start
    upper, scale = scaled_cholesky(hessian, ridge=1e-14)
    # Not by SciPy, whose own BLAS would wake a second set of threads to fight NumPy's.
    root = np.linalg.inv(upper) * scale[:, None]
    inverse = root @ root.T
    x, step = start.copy(), -inverse @ slopes
    # Holding a weight takes the outer product of one of these off the inverse.
    corrections, is_held = np.empty_like(inverse), np.zeros(len(x), dtype=bool)
    for count in range(len(x)):
        reach = np.divide(-x, step, out=np.full(len(x), np.inf), where=is_bound & (x * step < 0))
        first = int(reach.argmin())
        x += min(reach[first], 1) * step
        if reach[first] > 1:
            break
        x[first], is_held[first] = 0, True
        column = inverse[first] - corrections[:count, first] @ corrections[:count]
        if not column[first] > 0:
            break
        corrections[count] = column / math.sqrt(column[first])
        step = (1 - reach[first]) * (step - column * (step[first] / column[first]))
        step[is_held] = 0
    # Rounding can lead a nearly singular solve astray, so the whole move is checked.
    moved = x - start
    slope, curvature = float(moved @ slopes), float(moved @ hessian @ moved)
    if slope + curvature / 2 <= 0:
        return x
    shortened: Array = start + moved * max(-slope / curvature, 0) if curvature > 0 else start
    return shortened
