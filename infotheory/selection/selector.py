"""`select_features` as a scikit-learn transformer."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from infotheory.aliases import (
    BinsLike,
    DiscreteLike,
    TableLike,
    Vector,
    WeightType,
)
from infotheory.columns.containers import (
    as_frame,
    by_position,
    check_same_columns,
    is_deferred,
    is_frame,
    is_sparse,
    names_of_columns,
)
from infotheory.columns.dtypes import refuse_dask, unmasked
from infotheory.columns.sparse import canonical
from infotheory.errors import InputError
from infotheory.glossary import documented
from infotheory.reading.options import Options
from infotheory.runtime.arrays import Array
from infotheory.selection.greedy import check_options, select
from infotheory.selection.ranking import read_problem


@documented
class InformationSelector(SelectorMixin, BaseEstimator):  # type: ignore[misc]
    """Keeps the columns that `select_features` picks, from a DataFrame, array or sparse matrix.

    As everywhere in scikit-learn, rows are paired by position.

    Parameters
    ----------
    k : int, optional
        How many to pick. By default it stops before the first column that adds nothing.
    method : str
        As in `select_features`.
    estimator : {"adjusted", "plugin"}
        As in `select_features`.
    significance : float, default 0.05
        About how often pure noise may pick a column.
    weight_type : {"counts", "survey"}, optional
        What `sample_weight` is. By default whole weights are counts, as scikit-learn expects, and
        any others are survey weights.
    {shared}

    Attributes
    ----------
    order_ : array
        The positions of the picks, in the order picked.
    scores_ : array
        Their scores.

    Examples
    --------
    >>> X = pd.DataFrame({"noise": list("uvvu") * 9, "sky": ["sun", "sun", "rain", None] * 9})
    >>> InformationSelector().fit(X, [1, 1, 0, 0] * 9).get_feature_names_out()
    array(['sky'], dtype=object)
    """

    weight_type: WeightType | None = None  # For pickles that lack it.

    def __init__(
        self,
        k: int | None = None,
        method: str = "jmi",
        *,
        estimator: str = "adjusted",
        significance: float = 0.05,
        weight_type: WeightType | None = None,
        bins: BinsLike | None = None,
        discrete: DiscreteLike | None = None,
        n_jobs: int | None = None,
        progress: bool = False,
    ) -> None:
        self.k = k
        self.method = method
        self.estimator = estimator
        self.significance = significance
        self.weight_type = weight_type
        self.bins = bins
        self.discrete = discrete
        self.n_jobs = n_jobs
        self.progress = progress

    def fit(self, X: TableLike, y: Vector, sample_weight: Vector | None = None) -> Self:
        """Pick the columns.

        Parameters
        ----------
        X : DataFrame, array or sparse matrix
            The features.
        y : vector
            The target.
        sample_weight : vector, optional
            One for each row.

        Returns
        -------
        self
        """
        if y is None:
            raise InputError(
                "InformationSelector requires y to be passed, but the target y is None."
            )
        check_options(self.k, self.method, self.estimator, self.significance)
        refuse_dask(X, "X")
        table = as_frame(X)
        if is_frame(table):
            validate_data(self, table, skip_check_array=True)
        else:
            table = canonical(table, "csc") if is_sparse(table) else unmasked(table)
            table = validate_data(
                self, table, accept_sparse=True, dtype=None, ensure_all_finite=False
            )
        options = Options(
            by_position(sample_weight),
            self.weight_type,
            "auto",
            self.bins,
            self.discrete,
            self.n_jobs,
        )
        problem = read_problem(
            table, by_position(y), options, self.estimator, size_is_for="", keeps_copies=True
        )
        self._columns = list(names_of_columns(table))
        self.order_, self.scores_ = select(
            problem, self.k, self.method, self.estimator, self.significance, self.progress
        )
        return self

    def transform(self, X: TableLike) -> TableLike:
        """The picked columns, in their order in `X` and with their values.

        Parameters
        ----------
        X : DataFrame, array or sparse matrix
            With the columns that it had at `fit`.

        Returns
        -------
        DataFrame, array or sparse matrix
            Of the kind of `X`.
        """
        table: Any = X
        if is_sparse(table):
            rows = canonical(table, "csr")
            table = super().transform(sparse.csr_matrix(rows) if sparse.isspmatrix(X) else rows)
        elif is_frame(table) or is_deferred(table):
            table = self._of_frame(table)
        else:
            table = super().transform(unmasked(table))
        picked: TableLike = table
        return picked

    def _of_frame(self, frame: Any) -> Any:
        """Picking first spares the columns a conversion to one dtype, which would change them."""
        check_is_fitted(self)
        names = names_of_columns(frame)
        header = pd.DataFrame(columns=frame.columns if isinstance(frame, pd.DataFrame) else names)
        validate_data(self, header, skip_check_array=True, reset=False)
        check_same_columns(header, self._columns)
        if isinstance(frame, pd.DataFrame):
            return frame.iloc[:, self.get_support()]
        return frame.select([names[position] for position in self.get_support(indices=True)])

    def _get_support_mask(self) -> Array:
        check_is_fitted(self)
        return np.isin(np.arange(self.n_features_in_), self.order_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.input_tags.sparse = tags.input_tags.allow_nan = tags.input_tags.string = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
