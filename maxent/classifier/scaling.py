"""Generalised and improved iterative scaling.

Both raise each weight by the δ that solves Σ mass·p·f·exp(δ·f#) + l2·(w + δ) = Σ mass·f observed,
which lowers an upper bound on the objective. In IIS (Della Pietra, Della Pietra and Lafferty, 1997)
f# is the sum of a row's features, and in GIS (Darroch and Ratcliff, 1972) the largest such sum.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from infotheory import InputError
from infotheory.internal import Array, interrupts
from maxent.classifier.loss import Loss
from maxent.classifier.penalised_loss import PenalisedLoss
from maxent.solvers.linear import TINY
from maxent.solvers.newton import Point

# A feature that is never observed has no finite step, and takes this one, in units of 1/f#.
_LONGEST_STEP = 30.0
# Newton's method for δ rises by at most the first of these at a time, so that exp cannot overflow,
# and stops at a change under the second. Both are in the same units.
_LONGEST_RISE = 2
_ACCURACY = 0.01
_MOST_NEWTON_STEPS = 200


def iterative_scaling(objective: PenalisedLoss, loss: Loss, improved: bool) -> Iterator[Point]:
    """IIS if `improved`, and otherwise GIS, from weights of 0."""
    model = loss.model
    l2 = objective.ridge.diagonal
    matrix = model.matrix.tocoo()
    if matrix.data.min(initial=0) < 0:
        raise InputError(
            'Iterative scaling needs features that are not negative. Use solver="auto".'
        )
    row_sums = model.matrix.sum(axis=1)
    if not improved:
        row_sums = np.full(len(row_sums), row_sums.max())
    distinct_sums, sum_of_row = interrupts.unique(row_sums, return_inverse=True)
    # A term is a feature's expectation over the rows with one value of f#.
    keys, term_of_entry = interrupts.unique(
        matrix.col.astype(np.int64) * len(distinct_sums) + sum_of_row[matrix.row],
        return_inverse=True,
    )
    to_terms = sparse.csr_array(
        (matrix.data, (term_of_entry, matrix.row)), (len(keys), matrix.shape[0])
    )
    features, places = np.divmod(keys, len(distinct_sums))
    sums = distinct_sums[places]
    largest_sums = np.full(model.size, TINY)
    np.maximum.at(largest_sums, features, sums)
    observed = model.totals(np.eye(model.classes)[loss.y] * loss.mass[:, None])
    x = np.zeros(model.size)
    while True:
        terms = to_terms @ (loss.probabilities(x) * loss.mass[:, None]).ravel()
        x = x + _steps(terms, features, sums, largest_sums, observed - l2 * x, l2)
        yield objective.at(x)


def _steps(
    terms: Array, features: Array, sums: Array, largest_sums: Array, goal: Array, l2: Array
) -> Array:
    """Solve Σ terms·exp(δ·sums) + l2·δ = goal for each feature.

    `features` and `sums` give each term's feature and f#. The last three are by feature.
    """

    def by_feature(values: Array) -> Array:
        return np.bincount(features, values, len(goal))

    expected = by_feature(terms)
    is_active = expected > 0
    has_root = (goal > 0) | (l2 > 0)
    lowest = np.where(is_active, np.where(has_root, -np.inf, -_LONGEST_STEP / largest_sums), 0)
    highest = np.where(is_active, np.inf, 0)
    if not l2.any() and (sums == largest_sums[features]).all():
        with np.errstate(all="ignore"):
            closed_form = np.log(np.maximum(goal, 0) / expected) / largest_sums
        steps: Array = np.clip(np.where(is_active, closed_form, 0), lowest, highest)
        return steps
    # The left side is convex, so from above the root Newton's method comes down monotonically.
    steps = np.zeros(len(goal))
    slopes = by_feature(terms * sums)
    for _ in range(_MOST_NEWTON_STEPS):
        change = (goal - expected - l2 * steps) / np.maximum(slopes + l2, TINY)
        change = np.minimum(change, _LONGEST_RISE / largest_sums)
        change = np.clip(steps + change, lowest, highest) - steps
        steps += change
        if np.abs(change * largest_sums).max(initial=0) < _ACCURACY:
            break
        scaled = terms * np.exp(steps[features] * sums)
        expected = by_feature(scaled)
        slopes = by_feature(scaled * sums)
    return steps
