"""Coordinate descent on the dual (Yu, Huang and Lin, 2011).

Each row has a distribution over the classes, and the weights follow from those. The intercept has
no penalty, so the dual has a constraint, which an augmented Lagrangian meets.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np

from infotheory.columns.column import Array
from infotheory.counting.threads import spans
from maxent.classifier.loss import Loss, log_softmax
from maxent.classifier.models import Linear
from maxent.classifier.objective import Objective
from maxent.solvers.newton import Iterate

# These three were the fastest on text. A row holds the fit back if its cost times its squared
# length times the probability of the wrong classes is above `_UNSURE`, and gets more visits.
_UNSURE, _MOST_REVISITS = 0.7, 6
# The intercept acts as a column whose square is this share of a row's squared length.
_STIFFNESS = 0.025
# A kernel takes about this many products at a time, so that Ctrl-C is prompt.
_PRODUCTS_A_CALL = 1 << 27


class _Dual:
    """With a weight vector for each class. For two, that is one vector at twice the penalty."""

    def __init__(self, loss: Loss, l2: float) -> None:
        from maxent.classifier.kernels import LANES

        assert isinstance(loss.model, Linear)
        self.loss, self.is_paired, design = loss, loss.model.paired, loss.model.design
        self.l2, self.classes = l2 * (2 if self.is_paired else 1), loss.model.classes
        self.matrix, self.norms = design.to_sparse(with_ones=False), design.squared_norms
        self.costs = loss.mass / self.l2
        self.stiffness: float = _STIFFNESS * float(self.norms.mean()) or 1.0
        self.shares = np.eye(self.classes)[loss.y] + 1e-18
        self.logs = np.log(self.shares)
        self.weights = np.zeros((design.width, -(-self.classes // LANES) * LANES))
        self._wanted = np.bincount(loss.y, self.costs, self.classes)
        self._generator = np.random.default_rng(0)

    def x(self) -> Array:
        if self.is_paired:
            return self.weights[:, 1] - self.weights[:, 0]
        return self.weights[:, : self.classes].flatten()

    def sweep(self) -> float:
        """One pass over the rows. It gives the duality gap as they saw it."""
        rows = np.arange(len(self.costs))
        doubts = (1 - self.shares[rows, self.loss.y]) * self.costs * self.norms
        unsure = np.flatnonzero(doubts > _UNSURE)
        for _ in range(min(len(rows) // max(len(unsure), 1) - 1, _MOST_REVISITS)):
            self._visit(unsure)
        divergence = self._visit(rows)
        self._shortfall = self._wanted - np.einsum("i,ij->j", self.costs, self.shares)
        self.weights[-1, : self.classes] += self.stiffness * self._shortfall
        return self._gap(divergence, float(self.norms.mean()))

    def checked(self, x: Array) -> tuple[float, float]:
        """The loss at the current weights, and a bound on the objective's excess there."""
        logs, costs = log_softmax(self.loss.model.scores(x)), self.costs
        loss = -float(np.einsum("i,i", self.loss.mass, logs[np.arange(len(logs)), self.loss.y]))
        # Σ q·(ln(q/p) - 1) + p is the KL divergence, in a form that rounding hardly affects.
        logs -= self.logs
        terms = np.where(logs < 1, self.shares * (np.expm1(np.minimum(logs, 1)) - logs), 0)
        far = logs >= 1
        terms[far] = np.exp(logs[far] + self.logs[far]) - self.shares[far] * (1 + logs[far])
        variances = np.einsum("i,ij,ij->j", costs, self.shares, 1 - self.shares) + 1e-300
        divergence = float(np.einsum("i,ij->", costs, terms))
        return loss, self._gap(divergence, float(self.norms.mean()) + 1 / variances)

    def _gap(self, divergence: float, intercept_freedom: float | Array) -> float:
        """Twice each part, since the classes' totals are not met exactly."""
        return (
            2 * self.l2 * (divergence + float(np.sum(intercept_freedom * self._shortfall**2)) / 2)
        )

    def _visit(self, rows: Array) -> float:
        from maxent.classifier.kernels import dual_pass

        matrix, order = self.matrix, self._generator.permutation(rows)
        stored = matrix.indptr, matrix.indices, matrix.data
        state = self.stiffness, self.weights[:-1], self.weights[-1], self.shares, self.logs
        products = (matrix.nnz // len(self.costs) + 50) * self.weights.shape[1]
        return sum(
            dual_pass(*stored, order[span], self.costs, self.norms, *state)
            for span in spans(len(order), max(_PRODUCTS_A_CALL // products, 1))
        )


def dual_descent(objective: Objective, threads: int) -> Iterator[Iterate]:
    """An iterate for each pass. With two threads, its objective is worked out during the next."""
    assert objective.loss is not None
    dual, nothing = _Dual(objective.loss, float(objective.ridge.diagonal[0])), np.zeros(0)

    def unchecked(x: Array) -> Iterate:
        return Iterate(objective.point(x, objective.value(x), nothing), nothing, math.inf)

    pool, allowed = ThreadPoolExecutor(1), 0.0
    pending: Future[Iterate] | None = None
    try:
        while True:
            estimate, x = dual.sweep(), dual.x()
            if pending is not None:
                iterate, pending = pending.result(), None
                yield iterate
                allowed = objective.allowed_gap(iterate.point.value)
            if estimate <= allowed:
                loss, gap = dual.checked(x)
                point = objective.point(x, loss + objective.ridge.value(x), nothing)
                yield Iterate(point, nothing, math.sqrt(2 * gap), is_bound=True)
            elif threads > 1:
                pending = pool.submit(unchecked, x)
            else:
                pending = Future()
                pending.set_result(unchecked(x))
    finally:
        pool.shutdown(wait=False)
