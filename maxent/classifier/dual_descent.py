"""Coordinate descent on the dual (Yu, Huang and Lin, 2011).

Each row has a distribution over the classes, and the weights follow from those. The intercept has
no penalty, so the dual has a constraint, which an augmented Lagrangian meets.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np

from infotheory.internal import Array, spans
from maxent.classifier.loss import Loss, log_softmax
from maxent.classifier.models import LinearModel
from maxent.classifier.penalised_loss import PenalisedLoss
from maxent.solvers.linear import TINY
from maxent.solvers.newton import Iterate

# Of two classes, a row is passed over if its gap is under this share of the last pass's mean.
_NEGLIGIBLE = 0.05
# A kernel takes about this many products at a time, so that Ctrl-C is prompt. Solving for a row's
# shares costs about as many as the second number, for each class.
_PRODUCTS_A_CALL = 1 << 27
_PRODUCTS_A_ROW = 50
# The other classes start with this share of a row, so that their logs are finite.
_FIRST_SHARE = 1e-18


class _DualState:
    """`weights[column, class]` follows from each row's `shares` of the classes."""

    # These were the fastest on text. A row holds the fit back if its cost times its squared length
    # times the share of the wrong classes is above `_unsure`, and gets more visits. The intercept
    # acts as a column whose square is `_intercept_share` of a row's squared length.
    _unsure = 0.7
    _most_revisits = 6
    _intercept_share = 0.025

    def __init__(self, loss: Loss, l2: float, lanes: int) -> None:
        assert isinstance(loss.model, LinearModel)
        design = loss.model.design
        self.loss = loss
        self.l2 = l2
        self.classes = loss.model.classes
        self.costs = loss.mass / l2
        self.matrix = design.to_sparse(with_ones=False)
        self.norms = design.squared_norms
        self.mean_norm = float(self.norms.mean())
        # The square of the intercept's column, which must not be 0 even if X is.
        self.stiffness = self._intercept_share * self.mean_norm or 1.0
        self.shares = np.eye(self.classes)[loss.y] + _FIRST_SHARE
        self.logs = np.log(self.shares)
        self.weights = np.zeros((design.width, lanes))
        self.divergence = 0.0
        # The constraint: over the rows, each class's shares add up to its observed total.
        self._class_totals = np.bincount(loss.y, self.costs, self.classes)
        self._generator = np.random.default_rng(0)

    def x(self) -> Array:
        return self.weights[:, : self.classes].flatten()

    def sweep(self) -> float:
        """One pass over the rows. It gives the duality gap as they saw it."""
        rows = np.arange(len(self.costs))
        doubts = (1 - self.shares[rows, self.loss.y]) * self.costs * self.norms
        unsure = np.flatnonzero(doubts > self._unsure)
        # Together, the extra visits cost less than the pass itself.
        revisits = min(len(rows) // max(len(unsure), 1) - 1, self._most_revisits)
        for _ in range(revisits):
            self._visit(unsure)
        self.divergence = self._visit(rows)
        self._shortfall = self._class_totals - np.einsum("i,ij->j", self.costs, self.shares)
        self._push_intercept(self.stiffness * self._shortfall)
        return self._gap(self.divergence, self.mean_norm)

    def checked(self, x: Array) -> tuple[float, float]:
        """The loss at the current weights, and a bound on the objective's excess there."""
        logs = log_softmax(self.loss.model.scores(x))
        loss = -float(np.einsum("i,i", self.loss.mass, logs[np.arange(len(logs)), self.loss.y]))
        # With p - q added, each term of the KL divergence is small, and so is its rounding error.
        terms = np.exp(logs) - self.shares
        logs -= np.log(self.shares + TINY)
        terms -= self.shares * logs
        divergence = float(np.einsum("i,ij->", self.costs, terms))
        variances = np.einsum("i,ij,ij->j", self.costs, self.shares, 1 - self.shares) + TINY
        return loss, self._gap(max(divergence, 0), self.mean_norm + 1 / variances)

    def _gap(self, divergence: float, intercept_freedom: float | Array) -> float:
        """Twice the rows' part, and one more for the classes' totals, which are not met exactly."""
        return self.l2 * (2 * divergence + float(np.sum(intercept_freedom * self._shortfall**2)))

    def _visit(self, rows: Array) -> float:
        """In a random order. It gives their part of the divergence."""
        order = self._generator.permutation(rows)
        products = (self.matrix.nnz // len(self.costs) + _PRODUCTS_A_ROW) * self.weights.shape[1]
        divergence = 0.0
        for span in spans(len(order), max(_PRODUCTS_A_CALL // products, 1)):
            divergence += self._run_kernel(order[span])
        return divergence

    def _run_kernel(self, rows: Array) -> float:
        from maxent.classifier.dual_kernels import dual_pass

        return dual_pass(*self._kernel_arguments(rows), self.logs)

    def _kernel_arguments(
        self, rows: Array
    ) -> tuple[Array, Array, Array, Array, Array, Array, float, Array, Array, Array]:
        """Those that both kernels begin with."""
        return (
            self.matrix.indptr,
            self.matrix.indices,
            self.matrix.data,
            rows,
            self.costs,
            self.norms,
            self.stiffness,
            self.weights[:-1],
            self.weights[-1],
            self.shares,
        )

    def _push_intercept(self, amounts: Array) -> None:
        self.weights[-1, : self.classes] += amounts


class _PairedDualState(_DualState):
    """Two opposite weight vectors at twice the penalty, of which it holds the second."""

    _unsure = 0.4
    _most_revisits = 3
    _intercept_share = 0.05

    def __init__(self, loss: Loss, l2: float) -> None:
        super().__init__(loss, 2 * l2, lanes=1)
        self.log_odds = self.logs[:, 1] - self.logs[:, 0]

    def x(self) -> Array:
        return 2 * self.weights[:, 0]

    def _run_kernel(self, rows: Array) -> float:
        from maxent.classifier.dual_kernels import paired_pass

        negligible = _NEGLIGIBLE * self.divergence / len(self.costs)
        return paired_pass(*self._kernel_arguments(rows), self.log_odds, negligible)

    def _push_intercept(self, amounts: Array) -> None:
        self.weights[-1] += amounts[1]


def dual_descent(objective: PenalisedLoss, threads: int) -> Iterator[Iterate]:
    """An iterate for each pass. With two threads, its objective is worked out during the next."""
    from maxent.classifier.dual_kernels import LANES

    loss = objective.loss
    assert loss is not None
    l2 = float(objective.ridge.diagonal[0])
    classes = loss.model.classes
    if classes == 2:
        dual: _DualState = _PairedDualState(loss, l2)
    else:
        dual = _DualState(loss, l2, lanes=LANES * math.ceil(classes / LANES))
    nothing = np.zeros(0)  # The dual has neither a gradient nor a step to give.

    def unchecked(x: Array) -> Iterate:
        return Iterate(objective.point(x, objective.value(x), nothing), nothing, math.inf)

    pool = ThreadPoolExecutor(1)
    allowed = 0.0
    pending: Future[Iterate] | None = None
    try:
        while True:
            estimated_gap = dual.sweep()
            x = dual.x()
            if pending is not None:
                iterate = pending.result()
                pending = None
                yield iterate
                allowed = objective.allowed_gap(iterate.point.value)
            if estimated_gap <= allowed:
                value, gap = dual.checked(x)
                point = objective.point(x, value + objective.ridge.value(x), nothing)
                yield Iterate(point, nothing, math.sqrt(2 * gap), is_bound=True)
            elif threads > 1:
                pending = pool.submit(unchecked, x)
            else:  # It is given just as late, so that the threads change no result.
                pending = Future()
                pending.set_result(unchecked(x))
    finally:
        pool.shutdown(wait=False)
