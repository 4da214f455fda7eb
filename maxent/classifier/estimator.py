"""`MaxEntClassifier`."""

from __future__ import annotations

import math
import numbers
import warnings
from collections.abc import Mapping
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from infotheory import InputError
from infotheory.internal import (
    Array,
    OnePart,
    Parts,
    aliases,
    blas_threads,
    check_choice,
    check_count,
    listing,
    plugin,
    thread_count,
    unit,
)
from maxent.classifier.class_weights import class_factors
from maxent.classifier.loss import Loss, log_softmax, loss_of
from maxent.classifier.models import LinearModel, Model, all_but_intercept
from maxent.classifier.penalised_loss import PenalisedLoss
from maxent.classifier.solver_columns import SolverColumns, conditioned
from maxent.classifier.solvers import SCALING_SOLVERS, SOLVERS, check_solver, solve
from maxent.classifier.unbounded_weights import to_limit, unbounded_direction
from maxent.designs import feature_functions
from maxent.designs.encoders import Encoder
from maxent.designs.observations import Observations, read_designs, read_observations
from maxent.designs.outline import Outline, check_sizes
from maxent.designs.parameters import FeatureFunctions, Predictors, documented
from maxent.designs.ridge import Ridge
from maxent.designs.targets import codes_among, read_classes, read_mass
from maxent.errors import SeparationWarning
from maxent.solvers.minimize import Reason, Result

# A warning of separation names the features that move by over this share of the largest move.
_NAMED_SHARE = 1e-6


@documented
class MaxEntClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """The conditional maximum-entropy model, p(y|x) ∝ exp(Σ w·f(x, y)).

    The fit minimises -Σ ln p(y|x) + (l1_ratio·‖w‖₁ + (1 - l1_ratio)·‖w‖² / 2) / C. For the same `C`
    and `l1_ratio`, the optimum is that of scikit-learn's `LogisticRegression`.

    Parameters
    ----------
    C : float, default 1
        The inverse of the penalty. `np.inf` gives the pure model, in which each feature's
        expectation equals its empirical one.
    l1_ratio : float, default 0
        The share of the penalty that is L1, from 0 to 1.
    solver : {"auto", "newton", "lbfgs", "gradient", "dual", "gis", "iis"}
        All reach the same optimum. "auto" takes any problem.
    features : list or dict of functions, or one function, optional
        Functions f(x, y), or one that returns a dict of the active features. Then x is any object,
        each feature has one weight, and there is no intercept.
    class_weight : dict or "balanced", optional
        A factor for the rows of each class. "balanced" gives the classes equal totals.
    tol : float, default 1e-6
        A fit stops once it has checked that the objective is this near its least, relative to it.
        Otherwise it warns.
    max_iter : int, default 10,000
        The most iterations that the solver may take.
    {shared}

    Attributes
    ----------
    classes_ : array
        The labels, sorted.
    coef_ : array
        The weights by class and feature. With two classes or with `features`, it has one row.
    intercept_ : array
        One for each row of `coef_`.
    history_ : array
        The objective at each iteration.
    n_iter_ : int
        How many iterations the fit took.

    References
    ----------
    Berger, Della Pietra and Della Pietra (1996), A maximum entropy approach to natural language
    processing.

    Examples
    --------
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
        features: FeatureFunctions | None = None,
        *,
        class_weight: Mapping[Any, float] | Literal["balanced"] | None = None,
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

    @documented
    def fit(
        self, X: Predictors, y: aliases.Vector, sample_weight: aliases.Vector | None = None
    ) -> Self:
        """Find the weights. The arguments may be Dask collections, all from one DataFrame.

        Parameters
        ----------
        X : array, sparse matrix, DataFrame, list of dicts, or texts
            Numbers are used as they are, each label makes a feature, and a text is the set of its
            tokens. With `features`, it is any objects that they take.
        y : vector
            The class of each row.
        {shared}

        Returns
        -------
        MaxEntClassifier
            This model, fitted.
        """
        threads = thread_count(self.n_jobs)
        with blas_threads(threads):
            # L1, scaling and the dual all need a penalty on each weight alone.
            mixes_columns = self.solver not in (*SCALING_SOLVERS, "dual") and not self.l1_ratio
            objective, columns = self._objective(X, y, sample_weight, mixes_columns)
            x, result = solve(
                objective, self.solver, self.max_iter, threads=threads, progress=self.progress
            )
            direction = unbounded_direction(objective, x) if math.isinf(self.C) else None
            if direction is not None and result.has_converged:
                x = to_limit(objective, x, direction)
        self.history_ = np.array(result.history)
        self.n_iter_ = len(result.history)
        self._store(x, columns)
        if direction is not None:
            self._warn_of_separation(direction, columns, result.has_converged)
        if not result.has_converged:
            self._warn_of_stopping(result)
        return self

    def _objective(
        self,
        X: Predictors,
        y: aliases.Vector,
        sample_weight: aliases.Vector | None,
        mixes_columns: bool,
    ) -> tuple[PenalisedLoss, SolverColumns | None]:
        """What to minimise and, unless there are feature functions, the columns that it is in."""
        self._check_parameters()
        parts = self._read(X, y, sample_weight)
        l1 = self.l1_ratio / self.C
        l2 = (1 - self.l1_ratio) / self.C
        has_functions = self.features is not None
        check_solver(self.solver, l1, l2, isinstance(parts, OnePart), has_functions)
        classes = len(self.classes_)
        row_count, class_totals = parts.sum(
            lambda rows: (len(rows.y), np.bincount(rows.y, rows.mass, classes))
        )
        factors = class_factors(self.class_weight, self.classes_, class_totals)

        if has_functions:
            columns = None
            intercepts = 0
            is_penalised = np.ones(len(self.encoder_.names))
            ridge = Ridge(l2 * is_penalised)
        else:
            l2_for_unit_rows = l2 * row_count / class_totals.sum()
            parts, columns = self._conditioned(parts, l2_for_unit_rows, mixes_columns)
            intercepts = 1 if classes == 2 else classes
            is_penalised = all_but_intercept(len(columns.basis.kept), intercepts)
            ridge = Ridge.in_basis(l2, columns.basis, intercepts)

        def loss_of_rows(rows: Observations) -> Loss:
            if has_functions:
                model = Model(rows.design, classes)
            else:
                model = LinearModel(rows.design, classes, paired=classes == 2)
            return loss_of(model, rows.y, rows.mass * factors[rows.y])

        l1_by_weight = l1 * is_penalised if l1 else np.broadcast_to(0.0, len(is_penalised))
        mass = float(class_totals @ factors)
        losses = parts.map(loss_of_rows)
        return PenalisedLoss(losses, mass, ridge, l1_by_weight, intercepts, self.tol), columns

    def _check_parameters(self) -> None:
        check_choice("solver", self.solver, SOLVERS)
        check_count("max_iter", self.max_iter)
        if not (isinstance(self.C, numbers.Real) and float(self.C) > 0 and 0 <= self.l1_ratio <= 1):
            raise InputError(
                f"C must be above 0 and l1_ratio from 0 to 1, not {self.C!r} and {self.l1_ratio!r}."
            )

    def _read(
        self, X: Predictors, y: aliases.Vector, sample_weight: aliases.Vector | None
    ) -> Parts[Observations]:
        """It sets `classes_` and `encoder_`."""
        if self.features is None:
            self.encoder_, design_of = read_designs(self, X, drops_first=False, takes_texts=True)
            self.classes_, codes_of = read_classes(y)
        else:
            self.classes_, codes_of = read_classes(y)
            self.encoder_, design_of = feature_functions.read_functions(
                self.features, X, self.classes_.tolist()
            )
        arguments = {"X": X, "y": y, "sample_weight": sample_weight}
        return read_observations(arguments, design_of, codes_of, len(self.classes_)).kept()

    def _conditioned(
        self, parts: Parts[Observations], l2: float, mixes_columns: bool
    ) -> tuple[Parts[Observations], SolverColumns]:
        designs = parts.map(lambda rows: rows.design)
        outline = Outline.of(designs)
        check_sizes(designs, outline, self.encoder_, has_penalty=math.isfinite(self.C))
        if self.solver in SCALING_SOLVERS:
            return parts, SolverColumns.unchanged(len(self.encoder_.names) + 1)
        return conditioned(parts, outline, l2, mixes_columns)

    def _store(self, x: Array, columns: SolverColumns | None) -> None:
        if columns is None:
            self.coef_ = x[None]
            self.intercept_ = np.zeros(1)
            return
        weights = columns.to_weights(x)
        self.coef_ = np.empty(weights[:-1].T.shape)
        self.coef_[:, self.encoder_.order] = weights[:-1].T
        self.intercept_ = weights[-1].copy()
        if len(self.intercept_) > 1:
            self.intercept_ -= self.intercept_.mean()

    def _warn_of_separation(
        self, direction: Array, columns: SolverColumns | None, is_at_limit: bool
    ) -> None:
        sizes = np.abs(direction)
        if columns is not None:
            sizes = np.abs(columns.to_weights(direction)[:-1]).max(axis=1)
        order = np.argsort(-sizes)[: np.count_nonzero(sizes > _NAMED_SHARE * sizes.max(initial=0))]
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
        """The name of each column of `coef_`."""
        return pd.Index(self.encoder_.names, name="feature", tupleize_cols=False)

    def _model(self, X: Predictors, paired: bool) -> Model:
        check_is_fitted(self, "coef_")
        if self.features is None:
            return LinearModel(self.encoder_.transform(self, X), len(self.classes_), paired)
        matrix = feature_functions.evaluate(
            self.features, X, self.classes_.tolist(), self.encoder_
        )[1]
        return Model(matrix, len(self.classes_))

    def _scores(self, X: Predictors) -> Array:
        check_is_fitted(self, "coef_")
        weights = self.coef_.T[self.encoder_.order]
        if self.features is None:
            weights = np.vstack([weights, self.intercept_])
        return self._model(X, paired=len(self.classes_) == 2).scores(weights.ravel())

    @documented
    def decision_function(self, X: Predictors) -> Array:
        """The scores Σ w·f(x, y).

        Parameters
        ----------
        {shared}

        Returns
        -------
        array
            By row and class or, with two classes, the log-odds of the second for each row.
        """
        scores = self._scores(X)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    @documented
    def predict_log_proba(self, X: Predictors) -> Array:
        """The log of `predict_proba`, which stays finite where that underflows.

        Parameters
        ----------
        {shared}

        Returns
        -------
        array
            ln p(y|x), with a column for each of `classes_`.
        """
        return np.ascontiguousarray(log_softmax(self._scores(X)))

    @documented
    def predict_proba(self, X: Predictors) -> Array:
        """The probability of each class.

        Parameters
        ----------
        {shared}

        Returns
        -------
        array
            p(y|x), with a column for each of `classes_`.
        """
        probabilities: Array = np.exp(self.predict_log_proba(X))
        return probabilities

    @documented
    def predict(self, X: Predictors) -> Array:
        """The likeliest class of each row.

        Parameters
        ----------
        {shared}

        Returns
        -------
        array
            One of `classes_` for each row.
        """
        best = self._scores(X).argmax(axis=1)
        labels: Array = self.classes_[best]
        return labels

    def top_features(self, top: int = 10) -> pd.DataFrame:
        """The features with the largest weights for each label or, with `features`, in size.

        Parameters
        ----------
        top : int, default 10
            How many to give for each label or, with `features`, in all.

        Returns
        -------
        DataFrame
            `label`, `feature` and `weight`, largest first. With `features` there is no `label`.
        """
        check_is_fitted(self, "coef_")
        check_count("top", top)
        names = self.feature_names_
        if self.features is not None:
            best = plugin.best_first(np.abs(self.coef_[0]))[:top]
            return pd.DataFrame({"feature": names[best], "weight": self.coef_[0, best]})
        weights = np.vstack([-self.coef_, self.coef_]) if len(self.classes_) == 2 else self.coef_
        best = np.argsort(-weights, axis=1, kind="stable")[:, :top]
        columns = {
            "label": self.classes_.repeat(best.shape[1]),
            "feature": names[best.ravel()],
            "weight": np.take_along_axis(weights, best, axis=1).ravel(),
        }
        return pd.DataFrame(columns)

    @documented
    def expectations(
        self, X: Predictors, y: aliases.Vector, sample_weight: aliases.Vector | None = None
    ) -> pd.DataFrame:
        """Each feature's mean in the data and under the model. At `C=np.inf` they are equal.

        Parameters
        ----------
        y : vector
            The class of each row.
        {shared}

        Returns
        -------
        DataFrame
            `empirical` is the mean of f(x, y) over the rows, and `model` that of Σ p(y|x)·f(x, y).
            The index is the feature and the label or, with `features`, the feature alone.

        Examples
        --------
        >>> X, y = [[0], [1], [1], [1], [0]], ["a", "a", "b", "b", "b"]
        >>> MaxEntClassifier(np.inf).fit(X, y).expectations(X, y)["model"].round(3).tolist()
        [0.2, 0.4]
        """
        model = self._model(X, paired=False)
        p = self.predict_proba(X)
        codes = codes_among(y, self.classes_)
        mass = read_mass(sample_weight, len(p), len(codes))[:, None]

        def means(shares: Array) -> Array:
            totals = model.totals(shares * mass / mass.sum())
            if self.features is not None:
                return totals
            return totals.reshape(-1, model.classes)[np.argsort(self.encoder_.order)].ravel()

        index = self.feature_names_
        if self.features is None:
            index = pd.MultiIndex.from_product([index, self.classes_], names=["feature", "label"])
        observed = np.eye(model.classes)[codes]
        return pd.DataFrame({"empirical": means(observed), "model": means(p)}, index)

    @documented
    def conditional_entropy(self, X: Predictors, base: float | None = None) -> float:
        """The model's H(Y|X): the mean of -Σ p(y|x)·log p(y|x) over these rows.

        Parameters
        ----------
        {shared}
        base : float, optional
            Of the logarithm. The default gives nats, and 2 gives bits.

        Returns
        -------
        float
            From 0, if the model is sure of every row, to the log of the number of classes.
        """
        return float(plugin.entropy(self.predict_proba(X).T).mean()) / unit(base)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
