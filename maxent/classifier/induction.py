"""Feature induction: grow a model by the candidate that would help it most."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import count, islice
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from infotheory import InputError
from infotheory.internal import (
    Array,
    OnePart,
    aliases,
    as_html,
    check_count,
    listing,
    refuse_dask,
    track,
)
from maxent.classifier.estimator import MaxEntClassifier
from maxent.classifier.loss import Loss
from maxent.classifier.models import LinearModel, Model
from maxent.classifier.penalised_loss import PenalisedLoss
from maxent.classifier.solvers import solve
from maxent.designs.feature_functions import named_functions
from maxent.designs.parameters import FeatureFunctions, Predictors, documented
from maxent.designs.ridge import Ridge
from maxent.solvers.linear import TINY

_HELD_OUT = 5  # One row in this many.
# Without `k`, it stops once this many steps have not raised the held-out likelihood by this much.
_PATIENCE = 10
_LEAST_RISE = 1e-6
# Gains that differ by under this share are tied, and the first candidate wins.
_TIED = 1e-12
# The `tol` and `max_iter` of each refit.
_REFIT_TOL = 1e-7
_REFIT_STEPS = 200
# Newton's method for the gains takes at most this many steps, and stops if none moves a score by
# the second number.
_GAIN_STEPS = 8
_GAIN_ACCURACY = 1e-7


@dataclass(frozen=True)
class Induction:
    """What `induce_features` gives.

    Attributes
    ----------
    steps : DataFrame
        Each `feature` in turn, its approximate `gain`, and the `held_out` log-likelihood after it.
        Both are in nats a row.
    model : MaxEntClassifier
        With those features alone, refitted on all the rows.
    """

    steps: pd.DataFrame
    model: MaxEntClassifier

    def __repr__(self) -> str:
        return f"<Induction of {len(self.steps):,} features: {listing(self.steps['feature'], 3)}>"

    def _repr_html_(self) -> str:
        return as_html(self, self.steps)


class _Step(NamedTuple):
    candidate: int
    gain: float
    held_out: float


@documented
def induce_features(
    X: Predictors,
    y: aliases.Vector,
    candidates: FeatureFunctions | None = None,
    k: int | None = None,
    *,
    C: float = 1.0,
    rng: int | np.random.Generator | None = None,
    progress: bool = False,
) -> Induction:
    """Grow a classifier one feature at a time.

    Each step finds every candidate's gain with the other weights fixed, adds the best, and refits.
    The gain of f is the most that Σ (α·f(x, y) - ln E[exp(α·f) | x]) - α² / 2C can be, over its
    weight α. A fifth of each class is held out.

    Parameters
    ----------
    X : array, sparse matrix, DataFrame, list of dicts, or texts
        As for `MaxEntClassifier.fit`, but in memory.
    y : vector
        The class of each row.
    candidates : list or dict of functions, or one function, optional
        As the classifier's `features`. The default is every (column, class) pair.
    k : int, optional
        How many features to add. By default it keeps those up to the best held-out likelihood, once
        ten more steps have not raised it.
    C : float, default 1
        The inverse of the L2 penalty.
    rng : int or Generator, optional
        Chooses the rows to hold out. The default is a fixed seed.
    {shared}

    Returns
    -------
    Induction
        The `steps` that were kept, and the `model` with those features.

    References
    ----------
    Berger, Della Pietra and Della Pietra (1996), A maximum entropy approach to natural language
    processing.

    Examples
    --------
    >>> texts, labels = ["win cash now", "see you now"] * 10, ["spam", "ham"] * 10
    >>> induce_features(texts, labels, k=1).steps["feature"].tolist()
    [('cash', 'ham')]
    """
    classifier = MaxEntClassifier(C, features=candidates)
    refuse_dask(X, "X")
    objective, columns = classifier._objective(X, y, None, mixes_columns=False)
    assert objective.loss is not None
    pool = _CandidatePool(objective.loss)
    if k is not None:
        check_count("k", k)
        if k > pool.count:
            raise InputError(f"k={k} is more than the {pool.count} candidates. Lower it.")

    train, held_out = _split(pool.y, rng)
    steps, weights = _grow(pool, train, held_out, k, C, progress)
    added = [step.candidate for step in steps]
    chosen = pool.intercepts + added
    x = np.zeros(pool.model.size)
    x[chosen] = _refit(pool.loss(np.arange(len(pool.y)), chosen), C, weights)

    encoder = classifier.encoder_
    if candidates is None:
        labels = classifier.classes_.tolist()
        order = encoder.order
        pairs = [divmod(candidate, len(labels)) for candidate in added]
        names = [(encoder.names[order[column]], labels[label]) for column, label in pairs]
        if len(labels) == 2:  # The classifier keeps only the difference of their weights.
            x = x[1::2] - x[::2]
    else:
        names = encoder.names = [encoder.names[candidate] for candidate in added]
        functions = named_functions(candidates)
        if functions is not None and not names:
            classifier.features = _no_features  # An empty dict would be refused.
        elif functions is not None:
            classifier.features = {name: functions[name] for name in names}
        x = x[added]
    classifier._store(x, columns)
    classifier.history_ = np.zeros(0)
    classifier.n_iter_ = 0
    table = pd.DataFrame(steps, columns=["feature", "gain", "held_out"])
    table["feature"] = names
    return Induction(table, classifier)


def _no_features(x: object, y: object) -> dict[str, float]:
    return {}


class _CandidatePool:
    """Every feature that a model could have, by its position. The intercepts are always in it."""

    def __init__(self, whole: Loss) -> None:
        self.y = whole.y
        self.mass = whole.mass
        self.model = whole.model
        if isinstance(self.model, LinearModel):
            self.model = LinearModel(self.model.design, self.model.classes, paired=False)
        self.intercepts: list[int] = np.flatnonzero(self.model.is_penalised == 0).tolist()
        self.count = self.model.size - len(self.intercepts)
        self._by_feature = self.model.matrix.tocsc()

    def loss(self, rows: Array, features: list[int]) -> Loss:
        classes = self.model.classes
        matrix_rows = (rows[:, None] * classes + np.arange(classes)).ravel()
        matrix = self._by_feature[:, features].tocsr()[matrix_rows]
        model = Model(matrix, classes, self.model.is_penalised[features])
        return Loss(model, self.y[rows], self.mass[rows])


def _grow(
    pool: _CandidatePool, train: Array, held_out: Array, k: int | None, C: float, progress: bool
) -> tuple[list[_Step], Array]:
    """The steps to keep, and the latest weights of the intercepts and of their features."""
    gains_of = _Gains(pool.loss(train, list(range(pool.model.size))), l2=1 / C)
    chosen = list(pool.intercepts)
    current = pool.loss(train, chosen)
    weights = _refit(current, C, np.zeros(len(chosen)))
    best_likelihood = -pool.loss(held_out, chosen).value(weights) / len(held_out)
    steps: list[_Step] = []
    kept = 0
    # Unlike a range, this has no length, which a progress bar would take for the total.
    for _ in track(islice(count(), k or pool.count), progress, k, "features"):
        gains, starts = gains_of.at(current.probabilities(weights))
        gains[chosen] = -np.inf
        pick = int(np.argmax(gains >= gains.max() - _TIED * abs(gains.max())))
        chosen.append(pick)
        current = pool.loss(train, chosen)
        weights = _refit(current, C, np.append(weights, starts[pick]))
        likelihood = -pool.loss(held_out, chosen).value(weights) / len(held_out)
        steps.append(_Step(pick, gains[pick] / len(train), likelihood))
        if k is not None or likelihood > best_likelihood + _LEAST_RISE:
            kept = len(steps)
            best_likelihood = likelihood
        if len(steps) >= kept + _PATIENCE:
            break
    return steps[:kept], weights[: len(pool.intercepts) + kept]


def _split(y: Array, rng: int | np.random.Generator | None) -> tuple[Array, Array]:
    """The rows to train on, and those to hold out."""
    order = np.random.default_rng(0 if rng is None else rng).permutation(len(y))
    order = order[np.argsort(y[order], kind="stable")]
    rank_in_class = np.arange(len(y)) - np.searchsorted(y[order], y[order])
    is_held = rank_in_class % _HELD_OUT == _HELD_OUT - 1
    if not is_held.any():
        raise InputError(f"Holding rows out needs a class with {_HELD_OUT} rows or more.")
    return order[~is_held], order[is_held]


def _refit(loss: Loss, C: float, start: Array) -> Array:
    if not len(start):
        return start
    ridge = Ridge(loss.model.is_penalised / C)
    mass = float(loss.mass.sum())
    no_l1 = np.zeros(len(start))
    objective = PenalisedLoss(OnePart(loss), mass, ridge, no_l1, intercepts=0, tol=_REFIT_TOL)
    return solve(objective, "newton", _REFIT_STEPS, start=start)[0]


class _Gains:
    """G(α) = α·Σ f observed - Σ ln E[exp(α·f) | x] - l2·α²/2, maximised for each candidate."""

    def __init__(self, loss: Loss, l2: float) -> None:
        model = loss.model
        entries = sparse.coo_array(model.matrix.tocsc().sorted_indices())
        self.row, self.feature, self.value = entries.row, entries.col, entries.data
        # A group is one candidate in one row, across the classes. Both come in runs.
        keys = self.feature.astype(np.int64) * len(loss.y) + self.row // model.classes
        self.groups = np.flatnonzero(np.diff(keys, prepend=-1))
        self.owners, self.firsts = np.unique(self.feature[self.groups], return_index=True)
        self.l2 = l2 * model.is_penalised
        self.observed = model.totals(np.eye(model.classes)[loss.y])
        # The most that a unit of each weight moves a score.
        self.reach = np.full(model.size, TINY)
        np.maximum.at(self.reach, self.feature, np.abs(self.value))

    def at(self, p: Array) -> tuple[Array, Array]:
        """Each candidate's gain, and the weight that gives it."""
        shares = p.ravel()[self.row]
        alpha = np.zeros(len(self.observed))
        for remaining in reversed(range(_GAIN_STEPS + 1)):
            tilted = shares * np.exp(alpha[self.feature] * self.value)
            # E[exp(α·f) | x] for each group. Classes without the feature keep their shares.
            total = np.maximum(1 + self._by_group(tilted - shares), TINY)
            if not remaining:
                break
            tilted *= self.value
            mean = self._by_group(tilted) / total
            square = self._by_group(tilted * self.value) / total
            slope = self.observed - self._by_candidate(mean) - self.l2 * alpha
            step = slope / np.maximum(self._by_candidate(square - mean**2) + self.l2, TINY)
            if np.abs(step * self.reach).max() < _GAIN_ACCURACY:
                break
            # A score may move by 3 at first, and then by less, so that no candidate cycles.
            limit = (1 + remaining / 4) / self.reach
            alpha += np.clip(step, -limit, limit)
        penalty = self.l2 * alpha**2 / 2
        return alpha * self.observed - self._by_candidate(np.log(total)) - penalty, alpha

    def _by_group(self, values: Array) -> Array:
        return values if len(self.groups) == len(values) else np.add.reduceat(values, self.groups)

    def _by_candidate(self, values: Array) -> Array:
        sums = np.zeros(len(self.observed))
        sums[self.owners] = np.add.reduceat(values, self.firsts)
        return sums
