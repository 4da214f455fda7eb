"""The classifier's methods, each as a run of iterates from zero weights, and the choice of one."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from infotheory import InputError
from infotheory.internal import Array, OnePart, is_large, track
from maxent.classifier.dual_descent import dual_descent
from maxent.classifier.hessian import LARGEST_FACTOR
from maxent.classifier.lasso import proximal_newton
from maxent.classifier.loss import Loss
from maxent.classifier.models import LinearModel
from maxent.classifier.penalised_loss import PenalisedLoss
from maxent.classifier.scaling import iterative_scaling
from maxent.designs.ridge import Ridge
from maxent.solvers import first_order
from maxent.solvers.minimize import Result, minimize
from maxent.solvers.newton import Iterate, Point, newton

SOLVERS = ("auto", "gis", "iis", "gradient", "newton", "lbfgs", "dual")
# These need the features as they are, none below 0.
SCALING_SOLVERS = ("gis", "iis")

# "auto" hands over to Newton's method if the dual has not converged in this many passes.
_MOST_AUTO_PASSES = 300
# The dual wins while C times a row's squared length lies between these.
_DUAL_RANGE = 0.5, 1500
# With two classes and over this many rows for each column, Newton's steps are cheap and few.
_MOST_PAIRED_ROWS_A_COLUMN = 2
# The dual must load its kernels, so its work is weighed as this many passes over the entries.
_TYPICAL_PASSES = 100
# With L1, this many weights have a cheap Hessian, and L-BFGS needs fewer steps than this on text.
_FEW_WEIGHTS = 1000
_MOST_LBFGS_STEPS = 500
# With fewer rows times weights than this, the last digits cost Newton's method almost nothing.
_SMALL = 100_000
# A Hessian is kept while each step cuts the decrement to this share.
_REUSE_BELOW = 0.4
# A row far out in a column takes one idle step for each factor of e that it is out by.
_PATIENCE = 100
# Between two checks, a slow method takes a further tenth of its steps so far, and at least three.
_CHECK_EVERY = 10
_FEWEST_STEPS_A_CHECK = 3


def solve(
    objective: PenalisedLoss,
    solver: str,
    max_iter: int,
    *,
    start: Array | None = None,
    threads: int = 1,
    progress: bool = False,
) -> tuple[Array, Result]:
    """The weights, and how the solver ended."""
    start = np.zeros(objective.size) if start is None else start
    iterates = _iterates(objective, solver, start, threads)
    result = minimize(
        track(iterates, progress, None, "iterations"),
        objective.is_optimal,
        max_iter,
        polishes=solver in ("auto", "newton") and _is_small(objective),
        patience=_PATIENCE,
    )
    point = result.iterate.point
    step = result.iterate.step
    # The step from the last point is at hand, and usually gains a few digits more.
    if result.has_converged and step.any():
        further = point.x + step
        if objective.value(further) <= point.value + point.rounding:
            return further, result
    return point.x, result


def check_solver(solver: str, l1: float, l2: float, in_memory: bool, has_functions: bool) -> None:
    if not in_memory and solver in (*SCALING_SOLVERS, "dual"):
        reason = "needs the rows in memory"
    elif l1 > 0 and solver in (*SCALING_SOLVERS, "gradient", "dual"):
        reason = "takes no L1 penalty"
    elif solver == "dual" and not l2:
        reason = "needs a finite C"
    elif solver == "dual" and has_functions:
        reason = "takes no feature functions"
    else:
        return
    raise InputError(f'solver={solver!r} {reason}. Use solver="auto", which takes any problem.')


def _iterates(
    objective: PenalisedLoss, solver: str, start: Array, threads: int
) -> Iterator[Iterate]:
    if solver in SCALING_SOLVERS:
        yield from _by_progress(_scaling(objective, improved=solver == "iis"), objective)
    elif solver == "gradient":
        points = first_order.gradient_descent(objective.at, start, objective.typical_steps)
        yield from _by_progress(points, objective)
    elif solver == "lbfgs":
        yield from _lbfgs(objective, start)
    elif solver == "dual":
        yield from dual_descent(objective, threads)
    elif objective.has_l1:
        yield from _with_l1(objective, start)
    else:
        if solver == "auto" and _suits_dual(objective):
            for iterate in itertools.islice(dual_descent(objective, threads), _MOST_AUTO_PASSES):
                start = iterate.point.x
                yield iterate
        reuses = objective.has_small_hessian and not _is_small(objective)
        yield from newton(objective, start, _REUSE_BELOW if reuses else 0.0)


def _with_l1(objective: PenalisedLoss, start: Array) -> Iterator[Iterate]:
    """Newton's method while few weights are in use, and then L-BFGS, whose steps cost far less.

    If that proves slow, as on badly scaled columns, Newton's method goes on for as long as it can.
    """
    for most_weights, most_steps in ((_FEW_WEIGHTS, _MOST_LBFGS_STEPS), (LARGEST_FACTOR, None)):
        reached = yield from proximal_newton(objective, start, most_weights)
        if reached is None:
            return
        for iterate in itertools.islice(_lbfgs(objective, reached), most_steps):
            start = iterate.point.x
            yield iterate


def _is_small(objective: PenalisedLoss) -> bool:
    loss = objective.loss
    return (
        objective.has_small_hessian and loss is not None and objective.size * len(loss.y) < _SMALL
    )


def _lbfgs(objective: PenalisedLoss, start: Array) -> Iterator[Iterate]:
    points = first_order.lbfgs(objective.at, start, objective.typical_steps, objective.l1)
    return _by_progress(points, objective)


def _by_progress(points: Iterator[Point], objective: PenalisedLoss) -> Iterator[Iterate]:
    """For methods with no estimate of their own, and for which a check costs many iterations.

    They ask for one once they have slowed, then at intervals, and when they end.
    """
    no_step = np.zeros(0)
    previous = math.inf
    next_check = 0
    for count, point in enumerate(points):
        has_slowed = previous - point.value <= objective.allowed_gap(point.value)
        previous = point.value
        is_due = has_slowed and count >= next_check
        if is_due:
            next_check = count + max(count // _CHECK_EVERY, _FEWEST_STEPS_A_CHECK)
        yield Iterate(point, no_step, 0.0 if is_due else math.inf)
    yield Iterate(point, no_step, 0.0)


def _scaling(objective: PenalisedLoss, improved: bool) -> Iterator[Point]:
    """Two classes get a weight vector each, which is one vector at twice the penalty."""
    loss = objective.loss
    assert loss is not None
    if not (isinstance(loss.model, LinearModel) and loss.model.paired):
        yield from iterative_scaling(objective, loss, improved)
        return
    both = Loss(LinearModel(loss.model.design, 2, paired=False), loss.y, loss.mass)
    ridge = Ridge(2 * objective.ridge.diagonal.repeat(2))
    doubled = PenalisedLoss(
        OnePart(both),
        objective.mass,
        ridge,
        objective.l1.repeat(2),
        intercepts=2,
        tol=objective.tol,
    )
    for point in iterative_scaling(doubled, both, improved):
        # The value is the one that falls at each step, and is at least that of the difference.
        x = point.x[1::2] - point.x[::2]
        gradient = (point.gradient[1::2] - point.gradient[::2]) / 2
        yield replace(point, x=x, gradient=gradient)


def _suits_dual(objective: PenalisedLoss) -> bool:
    """It wins on sparse rows, unless C·‖x‖² is so small that Newton needs few steps, or large."""
    loss = objective.loss
    if loss is None or not isinstance(loss.model, LinearModel) or objective.has_small_hessian:
        return False
    if not objective.is_penalised or objective.ridge.matrix is not None:
        return False
    model = loss.model
    design = model.design
    if model.paired and design.rows > _MOST_PAIRED_ROWS_A_COLUMN * design.width:
        return False
    if design.dense_width or not is_large(_TYPICAL_PASSES * design.sparse.nnz * model.classes):
        return False
    mean_squared_norm = design.squared_norms @ loss.mass / design.rows
    lowest, highest = _DUAL_RANGE
    return bool(lowest < mean_squared_norm / objective.ridge.diagonal[0] < highest)
