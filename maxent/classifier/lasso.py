"""Proximal Newton steps for an L1 penalty, on the weights that are not 0 or most want not to be."""

from __future__ import annotations

import math
from collections.abc import Generator

import numpy as np

from infotheory.internal import Array
from maxent.classifier.loss import PairedLoss
from maxent.classifier.penalised_loss import PenalisedLoss
from maxent.solvers.first_order import least_subgradient
from maxent.solvers.linear import TINY, scaled_cholesky
from maxent.solvers.newton import Iterate, Point, line_search

# At each step, this many more weights may leave 0, or this share of those that have if it is more.
_FEWEST_JOINING = 100
_JOINING_SHARE = 0.25
# Sweeps end once one gains this share of what the first did, or after this many.
_SWEEP_ACCURACY = 1e-4
_MOST_SWEEPS = 100
# Sweeps over sparse columns cost far more, so they end sooner.
_COLUMN_ACCURACY = 0.02
# Rounds of sweeps and a solve end once one gains this share of all so far, or after this many.
_SOLVE_ACCURACY = 1e-3
_MOST_SOLVES = 3
# Sweeps over sparse columns converge in far fewer steps than this, unless some columns are alike.
_MOST_SPARSE_STEPS = 30
# After a step that had to be halved, this share of the curvature at 0, for each unit of mean loss,
# is added to the Hessian. That grows by this factor after each such step, and else shrinks by it.
_LEAST_DAMPING = 1e-5
_DAMPING_FACTOR = 4
# It lets the Cholesky factor exist where the weights in use repeat each other.
_TRACE_OF_RIDGE = 1e-14


def proximal_newton(
    objective: PenalisedLoss, start: Array, most_weights: int
) -> Generator[Iterate, None, Array | None]:
    """If it needs the Hessian of over `most_weights`, it ends, and gives the weights so far."""
    point: Point | None = objective.at(start)
    damping = 0.0
    steps = 0
    while point is not None:
        steps += 1
        is_active = (point.x != 0) | (objective.l1 == 0)
        active_count = int(is_active.sum())
        is_full = active_count >= most_weights
        # How far the slope of each weight at 0 exceeds its penalty.
        violations = np.where(is_active, 0, np.abs(least_subgradient(point, objective.l1)))
        if _has_sparse_columns(objective) and (is_full or steps <= _MOST_SPARSE_STEPS):
            step = _step_by_columns(objective, point, np.flatnonzero(is_active | (violations > 0)))
        elif is_full:
            return point.x
        else:
            joining_count = max(int(_JOINING_SHARE * active_count), _FEWEST_JOINING)
            joining_count = min(joining_count, most_weights - active_count)
            waiting = np.flatnonzero(violations)
            is_active[waiting[np.argsort(-violations[waiting])[:joining_count]]] = True
            step = _step_by_hessian(objective, point, np.flatnonzero(is_active), damping)
        penalty_change = float(objective.l1 @ (np.abs(point.x + step) - np.abs(point.x)))
        slope = float(step @ point.gradient) + penalty_change
        yield Iterate(point, step, math.sqrt(max(-slope, 0)))
        accepted = line_search(objective.at, point, step, penalty_change)
        if accepted is not None and np.abs(accepted.x - point.x).sum() > np.abs(step).sum() / 2:
            damping /= _DAMPING_FACTOR
        else:
            damping = max(_DAMPING_FACTOR * damping, _LEAST_DAMPING * point.value / objective.mass)
        point = accepted
    return None


def _has_sparse_columns(objective: PenalisedLoss) -> bool:
    """With two classes, and too many columns for a Hessian to be cheap."""
    loss = objective.loss
    if not isinstance(loss, PairedLoss) or objective.has_small_hessian:
        return False
    return bool(loss.design.sparse.shape[1] > loss.design.dense_width)


def _step_by_columns(objective: PenalisedLoss, point: Point, chosen: Array) -> Array:
    """Coordinate descent that never forms the Hessian (Yuan, Ho and Lin, 2012)."""
    from maxent.classifier.lasso_kernels import ColumnModel, column_curvatures, column_sweep

    loss = objective.loss
    assert isinstance(loss, PairedLoss)
    matrix = loss.design.by_column
    variances = loss.variances(point.x) + TINY
    chosen = chosen[:-1]  # The kernels keep the intercept at its best.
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
    first_gain = column_sweep(model, generator.permutation(chosen))
    for count in range(1, _MOST_SWEEPS):
        # Most of those that tried to leave 0 stay there, so they get only sweeps 1, 2, 4, ...
        is_retry = count.bit_count() == 1
        columns = chosen if is_retry else chosen[point.x[chosen] + model.step[chosen] != 0]
        if column_sweep(model, generator.permutation(columns)) <= _COLUMN_ACCURACY * first_gain:
            break
    return model.step


def _step_by_hessian(
    objective: PenalisedLoss, point: Point, chosen: Array, damping: float
) -> Array:
    hessian = objective.hessian(point, chosen).matrix
    x = point.x[chosen]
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

    x = start.copy()
    slopes = gradient.copy()
    total_gain = 0.0
    for _ in range(_MOST_SOLVES):
        gain = first_gain = lasso_sweep(hessian, slopes, x, l1)
        for _ in range(_MOST_SWEEPS):
            last_gain = lasso_sweep(hessian, slopes, x, l1)
            gain += last_gain
            if last_gain <= _SWEEP_ACCURACY * first_gain:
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
    upper, scale = scaled_cholesky(hessian, _TRACE_OF_RIDGE)
    # Not by SciPy, whose own BLAS would wake a second set of threads to fight NumPy's.
    root = np.linalg.inv(upper) * scale[:, None]
    inverse = root @ root.T
    x = start.copy()
    step = -inverse @ slopes
    # Holding a weight takes the outer product of one of these off the inverse.
    corrections = np.empty_like(inverse)
    is_held = np.zeros(len(x), dtype=bool)
    for count in range(len(x)):
        # The share of the step at which each weight would reach 0.
        reach = np.divide(-x, step, out=np.full(len(x), np.inf), where=is_bound & (x * step < 0))
        first = int(reach.argmin())
        x += min(reach[first], 1) * step
        if reach[first] > 1:
            break
        x[first] = 0
        is_held[first] = True
        column = inverse[first] - corrections[:count, first] @ corrections[:count]
        if not column[first] > 0:
            break
        corrections[count] = column / math.sqrt(column[first])
        step = (1 - reach[first]) * (step - column * (step[first] / column[first]))
        step[is_held] = 0
    # Rounding can lead a nearly singular solve astray, so the whole move is checked.
    moved = x - start
    slope = float(moved @ slopes)
    curvature = float(moved @ hessian @ moved)
    if slope + curvature / 2 <= 0:
        return x
    shortened: Array = start + moved * max(-slope / curvature, 0) if curvature > 0 else start
    return shortened
