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

# "auto" hands over to Newton's method if the dual has not converged in this many passes.
_MOST_AUTO_PASSES = 300
# The dual wins while C times a row's squared length lies between these.
_DUAL_RANGE = 0.5, 1500
# With L1, this many weights have a cheap Hessian, and L-BFGS needs fewer steps than this on text.
_FEW_WEIGHTS, _MOST_LBFGS_STEPS = 1000, 500
# With fewer rows times weights than this, the last digits cost Newton's method almost nothing.
_SMALL = 100_000
# A Hessian is kept while each step cuts the decrement to this share.
_REUSE_BELOW = 0.4
# A row far out in a column takes one idle step for each factor of e that it is out by.
_PATIENCE = 100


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
    point, step = result.iterate.point, result.iterate.step
    # The step from the last point is at hand, and usually gains a few digits more.
    if result.has_converged and step.any():
        further = point.x + step
        if objective.value(further) <= point.value + point.rounding:
            return further, result
    return point.x, result


def check_solver(solver: str, l1: float, l2: float, in_memory: bool, has_functions: bool) -> None:
    refusals = {
        "needs the rows in memory": not in_memory and solver in ("gis", "iis", "dual"),
        "takes no L1 penalty": l1 > 0 and solver in ("gis", "iis", "gradient", "dual"),
        "needs a finite C": not l2 and solver == "dual",
        "takes no feature functions": has_functions and solver == "dual",
    }
    for reason, applies in refusals.items():
        if applies:
            raise InputError(
                f'solver={solver!r} {reason}. Use solver="auto", which takes any problem.'
            )


def _iterates(
    objective: PenalisedLoss, solver: str, start: Array, threads: int
) -> Iterator[Iterate]:
    if solver in ("gis", "iis"):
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
        reuses = objective.is_formed and not _is_small(objective)
        yield from newton(objective, start, _REUSE_BELOW if reuses else 0.0)


def _with_l1(objective: PenalisedLoss, start: Array) -> Iterator[Iterate]:
    """Newton's method while few weights are in use, and then L-BFGS, whose steps cost far less.

    If that proves slow, as on badly scaled columns, Newton's method goes on for as long as it can.
    """
    for most_weights, most_steps in ((_FEW_WEIGHTS, _MOST_LBFGS_STEPS), (LARGEST_FACTOR, None)):
        if (reached := (yield from proximal_newton(objective, start, most_weights))) is None:
            return
        for iterate in itertools.islice(_lbfgs(objective, reached), most_steps):
            start = iterate.point.x
            yield iterate


def _is_small(objective: PenalisedLoss) -> bool:
    loss = objective.loss
    return objective.is_formed and loss is not None and objective.size * len(loss.y) < _SMALL


def _lbfgs(objective: PenalisedLoss, start: Array) -> Iterator[Iterate]:
    points = first_order.lbfgs(objective.at, start, objective.typical_steps, objective.l1)
    return _by_progress(points, objective)


def _by_progress(points: Iterator[Point], objective: PenalisedLoss) -> Iterator[Iterate]:
    """For methods with no estimate of their own, and for which a check costs many iterations.

    They ask for one once they have slowed, then after each further tenth, and when they end.
    """
    previous, next_check, no_step = math.inf, 0, np.zeros(0)
    for count, point in enumerate(points):
        has_slowed = previous - point.value <= objective.allowed_gap(point.value)
        is_due, previous = has_slowed and count >= next_check, point.value
        if is_due:
            next_check = count + max(count // 10, 3)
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
        OnePart(both), objective.mass, ridge, objective.l1.repeat(2), 2, objective.tol
    )
    for point in iterative_scaling(doubled, both, improved):
        # The value is the one that falls at each step, and is at least that of the difference.
        x, gradient = np.diff(point.x)[::2], np.diff(point.gradient)[::2] / 2
        yield replace(point, x=x, gradient=gradient)


def _suits_dual(objective: PenalisedLoss) -> bool:
    """It wins on sparse rows, unless C·‖x‖² is so small that Newton needs few steps, or large."""
    loss, ridge = objective.loss, objective.ridge
    if loss is None or not isinstance(model := loss.model, LinearModel) or objective.is_formed:
        return False
    if not objective.is_penalised or ridge.matrix is not None:
        return False
    design = model.design
    if model.paired and design.rows > 2 * design.width:  # Newton's steps are then cheap and few.
        return False
    if design.dense.shape[1] or not is_large(100 * design.sparse.nnz * model.classes):
        return False
    lowest, highest = _DUAL_RANGE
    return bool(
        lowest < design.squared_norms @ loss.mass / design.rows / ridge.diagonal[0] < highest
    )
