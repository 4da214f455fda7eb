"""`MaxEntClassifier`."""

from __future__ import annotations

import itertools
import math
import numbers
import warnings
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.validation import check_is_fitted

from infotheory.arguments import unit
from infotheory.columns.column import Array
from infotheory.errors import InputError, check_choice, check_count, listing
from infotheory.estimators import plugin
from infotheory.partitions.parts import Parts
from infotheory.progress import track
from maxent.classifier.models import Linear, Model, all_but_intercept
from maxent.classifier.objective import Loss, Objective, log_softmax
from maxent.classifier.separation import unbounded_direction
from maxent.classifier.solvers import Monitor, solve
from maxent.designs import functions
from maxent.designs.design import origins_of
from maxent.designs.encoders import Encoder
from maxent.designs.observations import Observations, read_designs, read_observations
from maxent.designs.targets import codes_among, read_classes, read_mass
from maxent.errors import SeparationWarning

SOLVERS = ("auto", "gis", "iis", "gradient", "newton", "lbfgs", "dual")


class MaxEntClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """p(y|x) ∝ exp(Σ w·f(x, y)) (Berger, Della Pietra and Della Pietra, 1996).

    X is an array, a sparse matrix, a DataFrame, a list of dicts, or texts, each taken as the set of
    its tokens. For the same `C` and `l1_ratio` the optimum is `LogisticRegression`'s. `C=np.inf` is
    the pure model, in which each feature's expectation equals its empirical one.

    With `features`, a list or dict of functions f(x, y) or one that returns a dict of the active
    features, x is any object, each feature has one weight, and there is no intercept.

    A fit stops within about `tol` of the least objective, relative to it. `history_` has the
    objective at each iteration, and `feature_names_` the names of the columns of `coef_`.

    >>> model = MaxEntClassifier().fit(["win cash", "win now", "see you"], ["spam", "spam", "ham"])
    >>> model.predict(["Cash to win!"]).tolist()
    ['spam']
    """

    classes_: Array
    encoder_: Encoder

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
    ) -> None:
        self.C = C
        self.l1_ratio = l1_ratio
        self.solver = solver
        self.features = features
        self.class_weight = class_weight
        self.tol = tol
        self.max_iter = max_iter
        self.progress = progress

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """X, y and the weights may also be Dask collections, all from one DataFrame."""
        objective, origins = self._objective(X, y, sample_weight)
        ticks = iter(track(itertools.count(), self.progress, None, "iterations"))
        monitor = Monitor(objective, self.tol, self.max_iter, lambda: next(ticks))
        x = solve(objective, self.solver, monitor)
        self.history_, self.n_iter_ = np.array(monitor.history), len(monitor.history)
        self._store(x, origins)
        is_separated = math.isinf(self.C) and self._warn_if_separated(objective, x)
        if not (is_separated or monitor.has_converged):
            message = (
                f'It did not converge in {self.n_iter_} iterations. Use solver="auto", or more.'
            )
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return self

    def _objective(self, X: Any, y: Any, sample_weight: Any) -> tuple[Objective, Array | None]:
        """It also learns the classes and the columns, and gives the origins it moved those to."""
        check_choice("solver", self.solver, SOLVERS)
        check_count("max_iter", self.max_iter)
        if not (isinstance(self.C, numbers.Real) and float(self.C) > 0 and 0 <= self.l1_ratio <= 1):
            raise InputError(
                f"C must be above 0 and l1_ratio from 0 to 1, not {self.C!r} and {self.l1_ratio!r}."
            )
        if self.features is None:
            self.encoder_, design_of = read_designs(self, X, drops_first=False, takes_texts=True)
        self.classes_, codes_of = read_classes(y)
        classes, origins = len(self.classes_), None
        if self.features is not None:
            self.encoder_, design_of = functions.read_functions(
                self.features, X, self.classes_.tolist()
            )
        arguments = {"X": X, "y": y, "sample_weight": sample_weight}
        parts = read_observations(arguments, design_of, codes_of, classes).kept()
        size = len(self.encoder_.names)
        if self.features is None and self.solver not in ("gis", "iis"):
            moved = origins = origins_of(parts.map(lambda rows: rows.design), size + 1)
            parts = parts.map(lambda rows: rows.less(moved))
        factors = self._class_factors(parts)
        kind: Any = Model if self.features is not None else partial(Linear, paired=classes == 2)
        losses = parts.map(
            lambda rows: Loss(kind(rows.design, classes), rows.y, rows.mass * factors[rows.y])
        )
        is_penalised = (
            np.ones(size)
            if self.features is not None
            else all_but_intercept(size + 1, classes, classes == 2)
        )
        strengths = (1 - self.l1_ratio) / self.C, self.l1_ratio / self.C
        return Objective(losses, is_penalised, *strengths), origins

    def _class_factors(self, parts: Parts[Observations]) -> Array:
        classes = len(self.classes_)
        if self.class_weight is None:
            return np.ones(classes)
        if self.class_weight != "balanced":
            return np.asarray(
                compute_class_weight(self.class_weight, classes=self.classes_, y=self.classes_)
            )
        totals = parts.sum(lambda rows: np.bincount(rows.y, rows.mass, classes))
        return np.asarray(totals.sum() / classes / np.maximum(totals, 1e-300))

    def _store(self, x: Array, origins: Array | None) -> None:
        if self.features is not None:
            self.coef_, self.intercept_ = x[None], np.zeros(1)
            return
        weights = x.reshape(len(self.encoder_.names) + 1, -1)
        self.coef_ = np.empty(weights[:-1].T.shape)
        self.coef_[:, self.encoder_.order] = weights[:-1].T
        self.intercept_ = weights[-1] - (0 if origins is None else origins @ weights[:-1])
        if len(self.intercept_) > 1:
            self.intercept_ -= self.intercept_.mean()

    def _warn_if_separated(self, objective: Objective, x: Array) -> bool:
        if (direction := unbounded_direction(objective, x)) is None:
            return False
        count = len(self.encoder_.names)
        sizes = np.abs(direction).reshape(count + (self.features is None), -1).max(axis=1)[:count]
        order = np.argsort(-sizes)[: np.count_nonzero(sizes > 1e-6 * sizes.max(initial=0))]
        names = listing(self.encoder_.names[column] for column in self.encoder_.order[order])
        message = (
            f"Some rows are predicted perfectly, so the weights of {names} have no finite best "
            "value. The predictions are at their limit. A finite C gives finite weights."
        )
        warnings.warn(message, SeparationWarning, stacklevel=3)
        return True

    @property
    def feature_names_(self) -> pd.Index:
        return pd.Index(self.encoder_.names, name="feature", tupleize_cols=False)

    def _model(self, X: Any, paired: bool) -> Model:
        check_is_fitted(self, "coef_")
        if self.features is None:
            return Linear(self.encoder_.transform(self, X), len(self.classes_), paired)
        matrix = functions.evaluate(self.features, X, self.classes_.tolist(), self.encoder_)[1]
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
