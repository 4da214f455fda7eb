"""`select_features` as a scikit-learn transformer."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from infotheory.arguments import Reading, Request
from infotheory.columns.containers import by_position, check_same_columns, is_frame, is_sparse
from infotheory.columns.dtypes import refuse_dask
from infotheory.columns.sparse import canonical
from infotheory.errors import InputError
from infotheory.runtime.arrays import Array
from infotheory.selection.greedy import check_options, select
from infotheory.selection.in_memory import ProblemInMemory


class InformationSelector(SelectorMixin, BaseEstimator):  # type: ignore[misc]
    """Keeps the columns that `select_features` picks, from a DataFrame, array or sparse matrix.

    The columns keep their order and their values, and sparse input stays sparse. As everywhere in
    scikit-learn, rows are paired by position. After `fit`, `order_` has the positions of the picks
    in the order picked, and `scores_` their scores.

    >>> X = pd.DataFrame({"noise": list("uvvu") * 9, "sky": ["sun", "sun", "rain", None] * 9})
    >>> InformationSelector().fit(X, [1, 1, 0, 0] * 9).get_feature_names_out()
    array(['sky'], dtype=object)
    """

    def __init__(
        self,
        k: int | None = None,
        method: str = "jmi",
        *,
        estimator: str = "adjusted",
        significance: float = 0.05,
        bins: Any = None,
        discrete: Any = None,
        n_jobs: int | None = None,
        progress: bool = False,
    ) -> None:
        self.k = k
        self.method = method
        self.estimator = estimator
        self.significance = significance
        self.bins = bins
        self.discrete = discrete
        self.n_jobs = n_jobs
        self.progress = progress

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Pick the columns."""
        if y is None:
            raise InputError(
                "InformationSelector requires y to be passed, but the target y is None."
            )
        check_options(self.k, self.method, self.significance)
        refuse_dask(X, "X")
        if is_frame(X):
            validate_data(self, X, skip_check_array=True)
        else:
            X = canonical(X, "csc") if is_sparse(X) else X
            X = validate_data(self, X, accept_sparse=True, dtype=None, ensure_all_finite=False)
        reading: Reading = {"bins": self.bins, "discrete": self.discrete, "n_jobs": self.n_jobs}
        reading["weights"] = by_position(sample_weight)
        request = Request.of(reading, self.estimator, ("adjusted", "plugin"), many_whole="quantity")
        problem = ProblemInMemory(X, by_position(y), request, keeps_columns=True)
        options = self.k, self.method, self.estimator, self.significance, self.progress
        self._columns = list(X.columns) if is_frame(X) else []
        self.order_, self.scores_ = select(problem, *options)
        return self

    def transform(self, X: Any) -> Any:
        """The picked columns."""
        if is_sparse(X):
            rows = canonical(X, "csr")
            return super().transform(sparse.csr_matrix(rows) if sparse.isspmatrix(X) else rows)
        if not isinstance(X, pd.DataFrame):
            return super().transform(X)
        # Picking first spares the other columns a conversion to one dtype, which dates would fail.
        check_is_fitted(self)
        validate_data(self, X, skip_check_array=True, reset=False)
        check_same_columns(X, self._columns)
        return X.iloc[:, self.get_support()]

    def _get_support_mask(self) -> Array:
        check_is_fitted(self)
        return np.isin(np.arange(self.n_features_in_), self.order_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.input_tags.sparse = tags.input_tags.allow_nan = tags.input_tags.string = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
