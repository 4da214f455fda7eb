"""The solvers. Each runs from zero weights until the `Monitor` says to stop."""

from __future__ import annotations

import math
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np

from infotheory.columns.column import Array
from infotheory.counting.threads import is_large
from infotheory.errors import InputError
from maxent.classifier.models import Linear
from maxent.classifier.objective import Loss, Objective
from maxent.classifier.scaling import iterative_scaling
from maxent.solvers import first_order
from maxent.solvers.newton import Point, newton

_LARGEST_WORKING_SET = 4000
_MOST_AUTO_PASSES = 300
_MOST_REVISITS = 6


class Monitor:
    """Records the objective, and stops once its distance from the minimum is small beside it."""

    def __init__(self, objective: Objective, tol: float, max_iter: int, tick: Callable[[], object]):
        self.objective, self.tol, self.max_iter, self._tick = objective, tol, max_iter, tick
        self.history: list[float] = []
        self.has_converged = False
        self._next_check = 1

    def stops(self, value: float, gap: float) -> bool:
        self.history.append(value)
        self._tick()
        # A perfect fit has no minimum, only a loss that falls toward 0.
        self.has_converged = gap <= self.tol * max(value, 1e-4 * self.objective.mass)
        return self.has_converged or len(self.history) >= self.max_iter

    def stops_at(self, point: Point) -> bool:
        """For solvers with no measure of their own. Now and then, it asks Newton's."""
        objective, gap = self.objective, math.inf
        value = objective.total(point)
        has_slowed = bool(self.history) and self.history[-1] - value <= self.tol * max(value, 1)
        if has_slowed and len(self.history) >= self._next_check:
            self._next_check = len(self.history) + max(len(self.history) // 10, 3)
            slopes = objective.slopes(point)
            if objective.strengths[1]:
                gap = 100 * float(slopes @ (slopes / (objective.diagonal(point.x) + 1e-12)))
            else:
                gap = float(slopes @ objective.inverse_hessian(point)(slopes))
        return self.stops(value, gap)


def by_newton(objective: Objective, monitor: Monitor, start: Array) -> Array:
    if objective.strengths[1]:
        return _by_proximal_newton(objective, monitor, start)
    loss = objective.loss
    is_small = objective.is_formed and loss is not None and objective.size * len(loss.y) < 100_000
    if is_small:  # The last digits cost it almost nothing.
        monitor.tol = min(monitor.tol, 1e-13)
    for iterate in newton(
        objective, start, reuse_below=0.4 * (objective.is_formed and not is_small)
    ):
        if monitor.stops(iterate.point.value, iterate.decrement**2 / 2):
            return iterate.point.x + iterate.step if monitor.has_converged else iterate.point.x
    monitor.has_converged = True  # No step lowers it any more, to rounding.
    return iterate.point.x


def _by_proximal_newton(objective: Objective, monitor: Monitor, start: Array) -> Array:
    """Newton steps with the L1 penalty, on the weights that are not 0 or most want not to be."""
    from maxent.classifier.kernels import lasso_sweeps

    point, l1 = objective.at(start), objective.l1
    while True:
        is_in = (point.x != 0) | (l1 == 0)
        wants = np.abs(objective.slopes(point)) * ~is_in
        waiting = np.flatnonzero(wants)
        joining = waiting[np.argsort(-wants[waiting])[: max(int(is_in.sum()), 100)]]
        chosen = np.union1d(np.flatnonzero(is_in), joining)
        if len(chosen) > _LARGEST_WORKING_SET:
            return by_lbfgs(objective, monitor, point.x)
        x, gradient, step = point.x[chosen], point.gradient[chosen], np.zeros(len(start))
        step[chosen] = lasso_sweeps(objective.hessian(point.x, chosen), gradient, x, l1[chosen]) - x
        gain = -float(step @ point.gradient + l1 @ (np.abs(point.x + step) - np.abs(point.x)))
        value = objective.total(point)
        if monitor.stops(value, gain if len(joining) == len(waiting) else math.inf):
            return point.x + step * monitor.has_converged
        for length in 0.5 ** np.arange(40):
            trial = objective.at(point.x + length * step)
            if objective.total(trial) <= value - 1e-4 * length * gain:
                break
        point = trial


def _typical_steps(objective: Objective) -> Array:
    diagonal = objective.diagonal(np.zeros(objective.size))
    steps: Array = 1 / np.sqrt(np.where(diagonal > 0, diagonal, 1))
    return steps


def by_lbfgs(objective: Objective, monitor: Monitor, start: Array) -> Array:
    x = first_order.lbfgs(
        objective.at, start, _typical_steps(objective), objective.l1, monitor.stops_at
    )
    monitor.has_converged |= len(monitor.history) < monitor.max_iter
    return x


def by_gradient(objective: Objective, monitor: Monitor, start: Array) -> Array:
    for point in first_order.gradient_descent(objective.at, start, _typical_steps(objective)):
        start = point.x
        if monitor.stops_at(point):
            return start
    monitor.has_converged = True
    return start


def _unpaired(objective: Objective) -> tuple[Objective, Loss, Callable[[Array], Array]]:
    """With a weight vector for each of two classes, which is one vector at twice the penalty."""
    loss = objective.loss
    assert loss is not None
    if not (isinstance(loss.model, Linear) and loss.model.paired):
        return objective, loss, np.asarray
    both = Loss(Linear(loss.model.design, 2, False), loss.y, loss.mass)
    return Objective.of(both, 2 * objective.strengths[0], 0), both, lambda x: x[1::2] - x[::2]


def by_scaling(objective: Objective, monitor: Monitor, improved: bool) -> Array:
    own, loss, to_weights = _unpaired(objective)
    for point in iterative_scaling(own, loss, improved):
        x = to_weights(point.x)
        gradient = point.gradient if own is objective else to_weights(point.gradient) / 2
        # Two vectors that are not each other's negative pay more penalty than their difference.
        if monitor.stops_at(Point(x, point.value, gradient, point.rounding)):
            break
    return x


def by_dual(objective: Objective, monitor: Monitor, most_passes: float = math.inf) -> Array:
    """Coordinate descent on the dual (Yu, Huang and Lin, 2011).

    The intercept has no penalty, so the dual has a constraint, which an augmented Lagrangian meets.
    """
    from maxent.classifier.kernels import LANES, dual_pass

    own, loss, to_weights = _unpaired(objective)
    assert isinstance(loss.model, Linear)
    design, classes, l2 = loss.model.design, loss.model.classes, own.strengths[0]
    matrix, costs, norms = design.to_sparse(with_ones=False), loss.mass / l2, design.squared_norms
    stiffness = 0.025 * float(norms.mean()) or 1.0
    shares = np.eye(classes)[loss.y]
    wanted = np.bincount(loss.y, costs, classes)
    shares += 1e-18
    logs, x = np.log(shares), np.zeros((matrix.shape[1] + 1, -(-classes // LANES) * LANES))
    stored = matrix.indptr, matrix.indices, np.ascontiguousarray(matrix.data)
    generator, values, rows = np.random.default_rng(0), list[Future[float]](), np.arange(len(costs))

    def visit(chosen: Array) -> float:
        order = generator.permutation(chosen)
        return dual_pass(*stored, order, costs, norms, stiffness, x[:-1], x[-1], shares, logs)

    with ThreadPoolExecutor(1) as pool:  # The other core works out the history.
        while len(values) < most_passes:
            # The rows that the model is unsure of hold it back, so they get more visits.
            unsure = np.flatnonzero((1 - shares[rows, loss.y]) * costs * norms > 0.7)
            for _ in range(min(len(rows) // max(len(unsure), 1) - 1, _MOST_REVISITS)):
                visit(unsure)
            gap = visit(rows)
            shortfall = stiffness * (wanted - np.einsum("i,ij->j", costs, shares))
            x[-1, :classes] += shortfall
            gap = 2 * l2 * (gap + 20 * float(shortfall @ shortfall) / stiffness)
            values.append(pool.submit(objective.value, to_weights(x[:, :classes].flatten())))
            if monitor.stops(values[max(len(values) - 2, 0)].result(), gap):
                break
    monitor.history[:] = [value.result() for value in values]
    return to_weights(x[:, :classes].flatten())


def _suits_dual(objective: Objective) -> bool:
    """It wins on sparse rows, unless C·‖x‖² is so small that Newton needs few steps, or large."""
    loss, (l2, l1) = objective.loss, objective.strengths
    if (
        loss is None
        or not isinstance(model := loss.model, Linear)
        or objective.is_formed
        or l1
        or not l2
    ):
        return False
    design = model.design
    if model.paired and design.rows > 2 * design.width:  # Newton's steps are then cheap and few.
        return False
    if design.dense.shape[1] or not is_large(100 * design.sparse.nnz * model.classes):
        return False
    return bool(0.5 < design.squared_norms @ loss.mass / design.rows / l2 < 1500)


def solve(objective: Objective, solver: str, monitor: Monitor) -> Array:
    (l2, l1), start = objective.strengths, np.zeros(objective.size)
    loss = objective.loss
    refusals = {
        "needs the rows in memory": loss is None and solver in ("gis", "iis", "dual"),
        "takes no L1 penalty": l1 > 0 and solver in ("gis", "iis", "gradient", "dual"),
        "needs a finite C": not l2 and solver == "dual",
        "takes no feature functions": solver == "dual"
        and not (loss and isinstance(loss.model, Linear)),
    }
    for reason in (reason for reason, applies in refusals.items() if applies):
        raise InputError(f'solver={solver!r} {reason}. Use solver="auto", which takes any problem.')
    if solver in ("gis", "iis"):
        return by_scaling(objective, monitor, improved=solver == "iis")
    if solver == "dual":
        return by_dual(objective, monitor)
    if solver == "auto" and _suits_dual(objective):
        start = by_dual(objective, monitor, _MOST_AUTO_PASSES)
        if monitor.has_converged or len(monitor.history) >= monitor.max_iter:
            return start
    descend = {"gradient": by_gradient, "lbfgs": by_lbfgs}.get(solver, by_newton)
    return descend(objective, monitor, start)
