"""Coordinate descent on the dual (Yu, Huang and Lin, 2011).

Each row has a distribution over the classes, and the weights follow from those. The intercept has
no penalty, so the dual has a constraint, which an augmented Lagrangian meets.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import numpy as np

from infotheory.internal import Array, spans
from maxent.classifier.loss import Loss, log_softmax
from maxent.classifier.models import LinearModel
from maxent.classifier.penalised_loss import PenalisedLoss
from maxent.solvers.newton import Iterate

# Of two classes, a row is passed over if its gap is under this share of the last pass's mean.
_NEGLIGIBLE = 0.05
# A kernel takes about this many products at a time, so that Ctrl-C is prompt. Solving for a row's
# shares costs about as many as the second number, for each class.
_PRODUCTS_A_CALL, _PRODUCTS_A_ROW = 1 << 27, 50


class _Dual:
    """`weights[column, class]` follows from each row's `shares` of the classes."""

    # These were the fastest on text. A row holds the fit back if its cost times its squared length
    # times the share of the wrong classes is above `_unsure`, and gets more visits. The intercept
    # acts as a column whose square is `_intercept_share` of a row's squared length.
    _unsure, _most_revisits, _intercept_share = 0.7, 6, 0.025

    def __init__(self, loss: Loss, l2: float, lanes: int) -> None:
        assert isinstance(loss.model, LinearModel)
        self.loss, self.l2, self.classes = loss, l2, loss.model.classes
        design, self.costs = loss.model.design, loss.mass / l2
        self.matrix, self.norms = design.to_sparse(with_ones=False), design.squared_norms
        self.mean_norm = float(self.norms.mean())
        self.stiffness = self._intercept_share * self.mean_norm or 1.0
        self.shares = np.eye(self.classes)[loss.y] + 1e-18
        self.logs = np.log(self.shares)
        self.weights = np.zeros((design.width, lanes))
        self.divergence = 0.0
        self._wanted = np.bincount(loss.y, self.costs, self.classes)
        self._generator = np.random.default_rng(0)

    def x(self) -> Array:
        return self.weights[:, : self.classes].flatten()

    def sweep(self) -> float:
        """One pass over the rows. It gives the duality gap as they saw it."""
        rows = np.arange(len(self.costs))
        doubts = (1 - self.shares[rows, self.loss.y]) * self.costs * self.norms
        unsure = np.flatnonzero(doubts > self._unsure)
        for _ in range(min(len(rows) // max(len(unsure), 1) - 1, self._most_revisits)):
            self._visit(unsure)
        self.divergence = self._visit(rows)
        self._shortfall = self._wanted - np.einsum("i,ij->j", self.costs, self.shares)
        self._push_intercept(self.stiffness * self._shortfall)
        return self._gap(self.divergence, self.mean_norm)

    def checked(self, x: Array) -> tuple[float, float]:
        """The loss at the current weights, and a bound on the objective's excess there."""
        logs = log_softmax(self.loss.model.scores(x))
        loss = -float(np.einsum("i,i", self.loss.mass, logs[np.arange(len(logs)), self.loss.y]))
        # With p - q added, each term of the KL divergence is small, and so is its rounding error.
        terms = np.exp(logs) - self.shares
        logs -= np.log(self.shares + 1e-300)
        terms -= self.shares * logs
        divergence = float(np.einsum("i,ij->", self.costs, terms))
        variances = np.einsum("i,ij,ij->j", self.costs, self.shares, 1 - self.shares) + 1e-300
        return loss, self._gap(max(divergence, 0), self.mean_norm + 1 / variances)

    def _gap(self, divergence: float, intercept_freedom: float | Array) -> float:
        """Twice the rows' part, and one more for the classes' totals, which are not met exactly."""
        return self.l2 * (2 * divergence + float(np.sum(intercept_freedom * self._shortfall**2)))

    def _visit(self, rows: Array) -> float:
        matrix, order, total = self.matrix, self._generator.permutation(rows), 0.0
        stored = matrix.indptr, matrix.indices, matrix.data
        state = self.stiffness, self.weights[:-1], self.weights[-1], self.shares
        products = (matrix.nnz // len(self.costs) + _PRODUCTS_A_ROW) * self.weights.shape[1]
        for span in spans(len(order), max(_PRODUCTS_A_CALL // products, 1)):
            total += self._pass(*stored, order[span], self.costs, self.norms, *state)
        return total

    def _pass(self, *arguments: Any) -> float:
        from maxent.classifier.dual_kernels import dual_pass

        return dual_pass(*arguments, self.logs)  # type: ignore[call-arg]

    def _push_intercept(self, amounts: Array) -> None:
        self.weights[-1, : self.classes] += amounts


class _PairedDual(_Dual):
    """Two opposite weight vectors at twice the penalty, of which it holds the second."""

    _unsure, _most_revisits, _intercept_share = 0.4, 3, 0.05

    def __init__(self, loss: Loss, l2: float) -> None:
        super().__init__(loss, 2 * l2, lanes=1)
        self.log_odds = self.logs[:, 1] - self.logs[:, 0]

    def x(self) -> Array:
        return 2 * self.weights[:, 0]

    def _pass(self, *arguments: Any) -> float:
        from maxent.classifier.dual_kernels import paired_pass

        negligible = _NEGLIGIBLE * self.divergence / len(self.costs)
        return paired_pass(*arguments, self.log_odds, negligible)  # type: ignore[call-arg]

    def _push_intercept(self, amounts: Array) -> None:
        self.weights[-1] += amounts[1]


def dual_descent(objective: PenalisedLoss, threads: int) -> Iterator[Iterate]:
    """An iterate for each pass. With two threads, its objective is worked out during the next."""
    from maxent.classifier.dual_kernels import LANES

    loss, l2, nothing = objective.loss, float(objective.ridge.diagonal[0]), np.zeros(0)
    assert loss is not None
    classes = loss.model.classes
    dual = _PairedDual(loss, l2) if classes == 2 else _Dual(loss, l2, -(-classes // LANES) * LANES)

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
                value, gap = dual.checked(x)
                point = objective.point(x, value + objective.ridge.value(x), nothing)
                yield Iterate(point, nothing, math.sqrt(2 * gap), is_bound=True)
            elif threads > 1:
                pending = pool.submit(unchecked, x)
            else:
                pending = Future()
                pending.set_result(unchecked(x))
    finally:
        pool.shutdown(wait=False)
