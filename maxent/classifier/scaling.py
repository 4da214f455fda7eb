"""Generalised and improved iterative scaling.

Both raise each weight by the δ that solves Σ mass·p·f·exp(δ·f#) + l2·(w + δ) = Σ mass·f observed,
which lowers an upper bound on the objective. In IIS (Della Pietra, Della Pietra and Lafferty, 1997)
f# is the sum of a row's features, and in GIS (Darroch and Ratcliff, 1972) the largest such sum.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from infotheory import InputError
from infotheory.internal import Array, interrupts
from maxent.classifier.loss import Loss
from maxent.classifier.penalised_loss import PenalisedLoss
from maxent.solvers.newton import Point

# A feature that is never observed has no finite step, and takes this one, in units of 1/f#.
_LONGEST_STEP = 30.0


def iterative_scaling(objective: PenalisedLoss, loss: Loss, improved: bool) -> Iterator[Point]:
    from scipy import sparse

    model, l2 = loss.model, objective.ridge.diagonal
    matrix = model.matrix.tocoo()
    if matrix.data.min(initial=0) < 0:
        raise InputError(
            'Iterative scaling needs features that are not negative. Use solver="auto".'
        )
    sums = model.matrix.sum(axis=1)
    distinct, kind = interrupts.unique(
        sums if improved else np.full(len(sums), sums.max()), return_inverse=True
    )
    # A term is a feature's expectation over the rows with one value of f#.
    keys, term = interrupts.unique(
        matrix.col.astype(np.int64) * len(distinct) + kind[matrix.row], return_inverse=True
    )
    to_terms = sparse.csr_array((matrix.data, (term, matrix.row)), (len(keys), matrix.shape[0]))
    feature, counts = keys // len(distinct), distinct[keys % len(distinct)]
    largest = np.full(model.size, 1e-300)
    np.maximum.at(largest, feature, counts)
    observed = model.totals(np.eye(model.classes)[loss.y] * loss.mass[:, None])
    x = np.zeros(model.size)
    while True:
        terms = to_terms @ (loss.probabilities(x) * loss.mass[:, None]).ravel()
        x = x + _steps(terms, feature, counts, largest, observed - l2 * x, l2)
        yield objective.at(x)


def _steps(
    terms: Array, feature: Array, counts: Array, largest: Array, goal: Array, l2: Array
) -> Array:
    """Solve Σ terms·exp(δ·counts) + l2·δ = goal for each feature."""
    expected = np.bincount(feature, terms, len(goal))
    has_root = (goal > 0) | (l2 > 0)
    lowest = np.where(expected > 0, np.where(has_root, -np.inf, -_LONGEST_STEP / largest), 0)
    highest = np.where(expected > 0, np.inf, 0)
    with np.errstate(all="ignore"):
        closed = np.where(expected > 0, np.log(np.maximum(goal, 0) / expected) / largest, 0)
    if not l2.any() and (counts == largest[feature]).all():
        steps: Array = np.clip(closed, lowest, highest)
        return steps
    # The left side is convex, so from above the root Newton's method comes down monotonically.
    steps, slopes = np.zeros(len(goal)), np.bincount(feature, terms * counts, len(goal))
    for _ in range(200):
        change = (goal - expected - l2 * steps) / np.maximum(slopes + l2, 1e-300)
        change = np.clip(steps + np.minimum(change, 2 / largest), lowest, highest) - steps
        steps += change
        if np.abs(change * largest).max(initial=0) < 0.01:
            break
        scaled = terms * np.exp(steps[feature] * counts)
        expected, slopes = (
            np.bincount(feature, own, len(goal)) for own in (scaled, scaled * counts)
        )
    return steps
