"""Feature induction: grow a model by the candidate that would help it most."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import count, islice
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from infotheory import InputError
from infotheory.internal import Array, OnePart, as_html, check_count, listing, refuse_dask, track
from maxent.classifier.estimator import MaxEntClassifier
from maxent.classifier.loss import Loss
from maxent.classifier.models import LinearModel, Model
from maxent.classifier.penalised_loss import PenalisedLoss
from maxent.classifier.solvers import solve
from maxent.designs.feature_functions import named_functions
from maxent.designs.ridge import Ridge

_HELD_OUT = 5  # One row in this many.
_PATIENCE = 10
_TOLERANCE, _MOST_STEPS = 1e-7, 200


@dataclass(frozen=True)
class Induction:
    """`steps` has each `feature`, its approximate `gain`, and the `held_out` log-likelihood after
    it, both in nats a row. `model` has those features alone, refitted on all the rows.
    """

    steps: pd.DataFrame
    model: MaxEntClassifier

    def __repr__(self) -> str:
        return f"<Induction of {len(self.steps):,} features: {listing(self.steps['feature'], 3)}>"

    def _repr_html_(self) -> str:
        return as_html(self, self.steps)


def induce_features(
    X: Any,
    y: Any,
    candidates: Any = None,
    k: int | None = None,
    *,
    C: float = 1.0,
    rng: Any = None,
    progress: bool = False,
) -> Induction:
    """Greedy feature selection (Berger, Della Pietra and Della Pietra, 1996).

    Each step finds every candidate's gain with the other weights fixed, adds the best, and refits.
    `candidates` is as the classifier's `features`, and by default every (column, class) pair. A
    fifth of each class is held out. It stops at `k` features or, without `k`, keeps those up to
    the best held-out likelihood once ten more steps have not raised it.

    >>> texts, labels = ["win cash now", "see you now"] * 10, ["spam", "ham"] * 10
    >>> induce_features(texts, labels, k=1).steps["feature"].tolist()
    [('cash', 'ham')]
    """
    classifier = MaxEntClassifier(C, features=candidates)
    refuse_dask(X, "X")
    everything, columns = classifier._objective(X, y, None, mixes_columns=False)
    whole = everything.loss
    assert whole is not None
    model, classes = whole.model, whole.model.classes
    if isinstance(model, LinearModel):
        model = LinearModel(model.design, classes, paired=False)
    matrix, chosen = model.matrix.tocsc(), np.flatnonzero(model.is_penalised == 0).tolist()
    fixed = len(chosen)
    if k is not None:
        check_count("k", k)
        if k > model.size - fixed:
            raise InputError(f"k={k} is more than the {model.size - fixed} candidates. Lower it.")

    def loss(rows: Array, features: list[int]) -> Loss:
        own = matrix[:, features].tocsr()[(rows[:, None] * classes + np.arange(classes)).ravel()]
        return Loss(
            Model(own, classes, model.is_penalised[features]), whole.y[rows], whole.mass[rows]
        )

    train, held_out = _split(whole.y, rng)
    gains = _Gains(loss(train, list(range(model.size))), 1 / C)
    weights, steps, best = np.zeros(fixed), [], 0
    current = loss(train, chosen)
    weights = _refit(current, C, weights)
    likelihoods = [-loss(held_out, chosen).value(weights) / len(held_out)]
    for _ in track(islice(count(), k or model.size - fixed), progress, k, "features"):
        gain, start = gains.at(current.probabilities(weights))
        gain[chosen] = -np.inf
        chosen.append(pick := int(np.argmax(gain >= gain.max() - 1e-12 * abs(gain.max()))))
        current = loss(train, chosen)
        weights = _refit(current, C, np.append(weights, start[pick]))
        likelihoods.append(-loss(held_out, chosen).value(weights) / len(held_out))
        steps.append((pick, gain[pick] / len(train), likelihoods[-1]))
        best = len(steps) if k or likelihoods[-1] > likelihoods[best] + 1e-6 else best
        if len(steps) >= best + _PATIENCE:
            break
    chosen, x = chosen[: fixed + best], np.zeros(model.size)
    x[chosen] = _refit(loss(np.arange(len(whole.y)), chosen), C, weights[: len(chosen)])
    names, labels = classifier.encoder_.names, classifier.classes_.tolist()
    table = pd.DataFrame(steps[:best], columns=["feature", "gain", "held_out"])
    if candidates is None:
        order = classifier.encoder_.order
        table["feature"] = [
            (names[order[j // classes]], labels[j % classes]) for j in chosen[fixed:]
        ]
        x = x[1::2] - x[::2] if classes == 2 else x
    else:
        table["feature"] = classifier.encoder_.names = [names[j] for j in chosen]
        if functions := named_functions(candidates):
            classifier.features = {name: functions[name] for name in classifier.encoder_.names}
        x = x[chosen]
    classifier._store(x, columns)
    classifier.history_, classifier.n_iter_ = np.zeros(0), 0
    return Induction(table, classifier)


def _split(y: Array, rng: Any) -> tuple[Array, Array]:
    order = np.random.default_rng(0 if rng is None else rng).permutation(len(y))
    order = order[np.argsort(y[order], kind="stable")]
    is_held = (np.arange(len(y)) - np.searchsorted(y[order], y[order])) % _HELD_OUT == _HELD_OUT - 1
    if not is_held.any():
        raise InputError(f"Holding rows out needs a class with {_HELD_OUT} rows or more.")
    return order[~is_held], order[is_held]


def _refit(loss: Loss, C: float, start: Array) -> Array:
    if not len(start):
        return start
    ridge = Ridge(loss.model.is_penalised / C)
    mass, no_l1 = float(loss.mass.sum()), np.zeros(len(start))
    objective = PenalisedLoss(OnePart(loss), mass, ridge, no_l1, intercepts=0, tol=_TOLERANCE)
    return solve(objective, "newton", _MOST_STEPS, start=start)[0]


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
        self.reach = np.full(model.size, 1e-300)
        np.maximum.at(self.reach, self.feature, np.abs(self.value))

    def at(self, p: Array) -> tuple[Array, Array]:
        """Each candidate's gain, and the weight that gives it."""
        shares, alpha = p.ravel()[self.row], np.zeros(len(self.observed))

        for remaining in reversed(range(9)):
            tilted = shares * np.exp(alpha[self.feature] * self.value)
            total = np.maximum(1 + self._by_group(tilted - shares), 1e-300)
            if not remaining:
                break
            tilted *= self.value
            mean, square = (self._by_group(own) / total for own in (tilted, tilted * self.value))
            slope = self.observed - self._by_candidate(mean) - self.l2 * alpha
            step = slope / np.maximum(self._by_candidate(square - mean**2) + self.l2, 1e-300)
            if np.abs(step * self.reach).max() < 1e-7:
                break
            limit = (1 + remaining / 4) / self.reach  # It shrinks, so that no candidate cycles.
            alpha += np.clip(step, -limit, limit)
        penalty = self.l2 * alpha**2 / 2
        return alpha * self.observed - self._by_candidate(np.log(total)) - penalty, alpha

    def _by_group(self, values: Array) -> Array:
        return values if len(self.groups) == len(values) else np.add.reduceat(values, self.groups)

    def _by_candidate(self, values: Array) -> Array:
        sums = np.zeros(len(self.observed))
        sums[self.owners] = np.add.reduceat(values, self.firsts)
        return sums
