"""`MaxEntClassifier`."""

from __future__ import annotations

import math
import numbers
import warnings
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from infotheory import InputError
from infotheory.internal import (
    Array,
    OnePart,
    Parts,
    blas_threads,
    check_choice,
    check_count,
    listing,
    plugin,
    thread_count,
    unit,
)
from maxent.classifier.loss import log_softmax, loss_of
from maxent.classifier.models import LinearModel, Model, all_but_intercept
from maxent.classifier.penalised_loss import PenalisedLoss
from maxent.classifier.solvers import SOLVERS, check_solver, solve
from maxent.classifier.unbounded_weights import to_limit, unbounded_direction
from maxent.designs import feature_functions
from maxent.designs.conditioning import ColumnBasis, find_basis
from maxent.designs.encoders import Encoder
from maxent.designs.observations import Observations, read_designs, read_observations
from maxent.designs.outline import Outline, check_sizes
from maxent.designs.ridge import Ridge
from maxent.designs.targets import codes_among, read_classes, read_mass
from maxent.errors import SeparationWarning
from maxent.solvers.minimize import Reason, Result

# Past this many quantities, looking for those that nearly repeat others costs more than the fit.
_MOST_MIXED_COLUMNS = 500


class _Columns(NamedTuple):
    """How the columns that the solver saw were made from X's: less `origins`, then in `basis`."""

    origins: Array
    basis: ColumnBasis

    def to_weights(self, x: Array) -> Array:
        """weights[column, output] of X's own columns, and last the intercept's."""
        weights = self.basis.expand(x.reshape(len(self.basis.kept), -1))
        weights[-1] -= self.origins @ weights[:-1]
        return weights


class MaxEntClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """p(y|x) ∝ exp(Σ w·f(x, y)) (Berger, Della Pietra and Della Pietra, 1996).

    X is an array, a sparse matrix, a DataFrame, a list of dicts, or texts, each taken as the set of
    its tokens. For the same `C` and `l1_ratio` the optimum is `LogisticRegression`'s. `C=np.inf` is
    the pure model, in which each feature's expectation equals its empirical one.

    With `features`, a list or dict of functions f(x, y) or one that returns a dict of the active
    features, x is any object, each feature has one weight, and there is no intercept.

    A fit stops once it has checked that the objective is within `tol` of its least, relative to it,
    and otherwise warns. `history_` has the objective at each iteration, and `feature_names_` the
    names of the columns of `coef_`. `n_jobs` limits the threads, by default to every allowed core.

    >>> model = MaxEntClassifier().fit(["win cash", "win now", "see you"], ["spam", "spam", "ham"])
    >>> model.predict(["Cash to win!"]).tolist()
    ['spam']
    """

    classes_: Array
    encoder_: Encoder
    n_jobs: int | None = None  # For pickles that lack it.

    def __init__(
        self,
        C: float = 1.0,
        l1_ratio: float = 0.0,
        solver: str = "auto",
        features: Any = None,
        *,
        class_weight: Any = None,
        tol: float = 1e-6,
        max_iter: int = 10_000,
        progress: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        self.C = C
        self.l1_ratio = l1_ratio
        self.solver = solver
        self.features = features
        self.class_weight = class_weight
        self.tol = tol
        self.max_iter = max_iter
        self.progress = progress
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """X, y and the weights may also be Dask collections, all from one DataFrame."""
        threads = thread_count(self.n_jobs)
        with blas_threads(threads):
            mixes_columns = self.solver not in ("gis", "iis", "dual") and not self.l1_ratio
            objective, columns = self._objective(X, y, sample_weight, mixes_columns)
            x, result = solve(
                objective, self.solver, self.max_iter, threads=threads, progress=self.progress
            )
            direction = unbounded_direction(objective, x) if math.isinf(self.C) else None
            if direction is not None and result.has_converged:
                x = to_limit(objective, x, direction)
        self.history_, self.n_iter_ = np.array(result.history), len(result.history)
        self._store(x, columns)
        if direction is not None:
            self._warn_of_separation(direction, columns, result.has_converged)
        if not result.has_converged:
            self._warn_of_stopping(result)
        return self

    def _objective(
        self, X: Any, y: Any, sample_weight: Any, mixes_columns: bool
    ) -> tuple[PenalisedLoss, _Columns | None]:
        """It also learns the classes and the columns."""
        check_choice("solver", self.solver, SOLVERS)
        check_count("max_iter", self.max_iter)
        if not (isinstance(self.C, numbers.Real) and float(self.C) > 0 and 0 <= self.l1_ratio <= 1):
            raise InputError(
                f"C must be above 0 and l1_ratio from 0 to 1, not {self.C!r} and {self.l1_ratio!r}."
            )
        if self.features is None:
            self.encoder_, design_of = read_designs(self, X, drops_first=False, takes_texts=True)
        self.classes_, codes_of = read_classes(y)
        classes = len(self.classes_)
        if self.features is not None:
            self.encoder_, design_of = feature_functions.read_functions(
                self.features, X, self.classes_.tolist()
            )
        arguments = {"X": X, "y": y, "sample_weight": sample_weight}
        parts = read_observations(arguments, design_of, codes_of, classes).kept()
        l1, l2 = self.l1_ratio / self.C, (1 - self.l1_ratio) / self.C
        check_solver(self.solver, l1, l2, isinstance(parts, OnePart), self.features is not None)
        count, totals = parts.sum(
            lambda rows: (len(rows.y), np.bincount(rows.y, rows.mass, classes))
        )
        factors, size = self._class_factors(totals), len(self.encoder_.names)
        kind: Any = Model
        if self.features is not None:
            columns, intercepts = None, 0
            is_penalised, ridge = np.ones(size), Ridge(np.full(size, l2))
        else:
            parts, columns = self._conditioned(parts, l2 * count / totals.sum(), mixes_columns)
            kind, intercepts = (
                partial(LinearModel, paired=classes == 2),
                1 if classes == 2 else classes,
            )
            is_penalised = all_but_intercept(len(columns.basis.kept), classes, classes == 2)
            ridge = Ridge.in_basis(l2, columns.basis, intercepts)
        losses = parts.map(
            lambda rows: loss_of(kind(rows.design, classes), rows.y, rows.mass * factors[rows.y])
        )
        l1_by_weight = l1 * is_penalised if l1 else np.broadcast_to(0.0, len(is_penalised))
        mass = float(totals @ factors)
        return PenalisedLoss(losses, mass, ridge, l1_by_weight, intercepts, self.tol), columns

    def _conditioned(
        self, parts: Parts[Observations], ridge: float, mixes_columns: bool
    ) -> tuple[Parts[Observations], _Columns]:
        """`ridge` is the L2 penalty, for rows of weight 1."""
        width = len(self.encoder_.names) + 1
        outline = Outline.of(designs := parts.map(lambda rows: rows.design))
        check_sizes(designs, outline, self.encoder_, has_penalty=math.isfinite(self.C))
        basis = ColumnBasis.plain(width)
        if self.solver in ("gis", "iis"):  # They need the features as they are, none below 0.
            return parts, _Columns(np.zeros(width - 1), basis)
        origins, quantities = outline.origins, np.flatnonzero(outline.is_quantity)
        parts = parts.map(lambda rows: rows.less(origins))
        if mixes_columns and 1 < len(quantities) <= _MOST_MIXED_COLUMNS:
            designs = parts.map(lambda rows: rows.design.select(quantities))
            found = find_basis(designs, origins[quantities], ridge)
            basis = found.within(np.append(quantities, width - 1), width)
            parts = parts.map(lambda rows: replace(rows, design=basis.apply(rows.design)))
        return parts, _Columns(origins, basis)

    def _class_factors(self, totals: Array) -> Array:
        """From the weight of each class's rows."""
        classes = len(self.classes_)
        if self.class_weight is None:
            return np.ones(classes)
        if self.class_weight != "balanced":
            return _stated_factors(self.class_weight, self.classes_)
        return np.asarray(totals.sum() / classes / np.maximum(totals, 1e-300))

    def _store(self, x: Array, columns: _Columns | None) -> None:
        if columns is None:
            self.coef_, self.intercept_ = x[None], np.zeros(1)
            return
        weights = columns.to_weights(x)
        self.coef_, self.intercept_ = np.empty(weights[:-1].T.shape), weights[-1].copy()
        self.coef_[:, self.encoder_.order] = weights[:-1].T
        if len(self.intercept_) > 1:
            self.intercept_ -= self.intercept_.mean()

    def _warn_of_separation(
        self, direction: Array, columns: _Columns | None, is_at_limit: bool
    ) -> None:
        sizes = np.abs(direction)
        if columns is not None:
            sizes = np.abs(columns.to_weights(direction)[:-1]).max(axis=1)
        order = np.argsort(-sizes)[: np.count_nonzero(sizes > 1e-6 * sizes.max(initial=0))]
        names = listing(self.encoder_.names[column] for column in self.encoder_.order[order])
        limit = "The predictions are at their limit. " if is_at_limit else ""
        message = (
            f"Some rows are predicted perfectly, so the weights of {names} have no finite best "
            f"value. {limit}A finite C gives finite weights."
        )
        warnings.warn(message, SeparationWarning, stacklevel=3)

    def _warn_of_stopping(self, result: Result) -> None:
        if self.solver not in ("auto", "newton"):
            advice = 'Use solver="auto".'
        elif result.reason is Reason.ITERATIONS:
            advice = "Raise max_iter."
        else:
            advice = "Scale the columns, drop any that nearly repeat others, or lower C."
        message = (
            f"It did not converge in {self.n_iter_} iterations: {result.reason.value}. {advice}"
        )
        warnings.warn(message, ConvergenceWarning, stacklevel=3)

    @property
    def feature_names_(self) -> pd.Index:
        return pd.Index(self.encoder_.names, name="feature", tupleize_cols=False)

    def _model(self, X: Any, paired: bool) -> Model:
        check_is_fitted(self, "coef_")
        if self.features is None:
            return LinearModel(self.encoder_.transform(self, X), len(self.classes_), paired)
        matrix = feature_functions.evaluate(
            self.features, X, self.classes_.tolist(), self.encoder_
        )[1]
        return Model(matrix, len(self.classes_))

    def _scores(self, X: Any) -> Array:
        check_is_fitted(self, "coef_")
        weights = self.coef_.T[self.encoder_.order]
        weights = weights if self.features is not None else np.vstack([weights, self.intercept_])
        return self._model(X, len(self.classes_) == 2).scores(weights.ravel())

    def decision_function(self, X: Any) -> Array:
        """The score of each class or, with two, the log-odds of the second."""
        scores = self._scores(X)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def predict_log_proba(self, X: Any) -> Array:
        """The log of `predict_proba`, which stays finite where that underflows."""
        return np.ascontiguousarray(log_softmax(self._scores(X)))

    def predict_proba(self, X: Any) -> Array:
        """p(y|x), with a column for each of `classes_`."""
        probabilities: Array = np.exp(self.predict_log_proba(X))
        return probabilities

    def predict(self, X: Any) -> Array:
        """The likeliest class of each row."""
        best = self._scores(X).argmax(axis=1)
        labels: Array = self.classes_[best]
        return labels

    def top_features(self, top: int = 10) -> pd.DataFrame:
        """The features with the largest weights for each label or, with `features`, in size."""
        check_is_fitted(self, "coef_")
        check_count("top", top)
        names = self.feature_names_
        if self.features is not None:
            best = plugin.best_first(np.abs(self.coef_[0]))[:top]
            return pd.DataFrame({"feature": names[best], "weight": self.coef_[0, best]})
        weights = np.vstack([-self.coef_, self.coef_]) if len(self.classes_) == 2 else self.coef_
        best = np.argsort(-weights, axis=1, kind="stable")[:, :top]
        columns = {"label": self.classes_.repeat(best.shape[1]), "feature": names[best.ravel()]}
        return pd.DataFrame(columns | {"weight": np.take_along_axis(weights, best, 1).ravel()})

    def expectations(self, X: Any, y: Any, sample_weight: Any = None) -> pd.DataFrame:
        """Each feature's mean in the data and under the model. At `C=np.inf` they are equal."""
        model, p = self._model(X, paired=False), self.predict_proba(X)
        codes = codes_among(y, self.classes_)
        mass = read_mass(sample_weight, len(p), len(codes))[:, None]
        columns = {"empirical": np.eye(model.classes)[codes], "model": p}
        means = {name: model.totals(own * mass / mass.sum()) for name, own in columns.items()}
        if self.features is not None:
            return pd.DataFrame(means, self.feature_names_)
        places = np.argsort(self.encoder_.order)
        means = {
            name: own.reshape(-1, model.classes)[places].ravel() for name, own in means.items()
        }
        pairs = pd.MultiIndex.from_product([self.feature_names_, self.classes_])
        return pd.DataFrame(means, pairs.set_names(["feature", "label"]))

    def conditional_entropy(self, X: Any, base: float | None = None) -> float:
        """The model's H(Y|X), over these rows."""
        return float(plugin.entropy(self.predict_proba(X).T).mean()) / unit(base)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def _stated_factors(class_weight: Any, classes: Array) -> Array:
    """As in scikit-learn, a label that y lacks is an error only if a class has no weight."""
    if not isinstance(class_weight, Mapping):
        raise InputError(f'class_weight must be None, "balanced" or a dict, not {class_weight!r}.')
    labels = pd.Index(classes, tupleize_cols=False).tolist()
    unweighted = [label for label in labels if label not in class_weight]
    if unweighted and len(labels) - len(unweighted) < len(class_weight):
        raise InputError(
            f"class_weight has labels that y lacks, and none for {listing(unweighted)}."
        )
    factors = np.array([class_weight.get(label, 1) for label in labels], dtype=np.float64)
    if not (np.isfinite(factors).all() and factors.min() >= 0 and factors.any()):
        raise InputError("The weights in class_weight must be finite, at least 0, and not all 0.")
    return factors
