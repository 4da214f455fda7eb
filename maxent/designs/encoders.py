"""Learns how to turn one kind of X into a design, and does it the same way at prediction."""

from __future__ import annotations

import numbers
import operator
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils.validation import validate_data

from infotheory import InputError
from infotheory.internal import (
    Array,
    Column,
    ColumnReader,
    Labels,
    Numbers,
    Passes,
    as_frame,
    canonical,
    check_same_columns,
    codes_in,
    has_finite_norm,
    is_frame,
    is_matrix,
    refuse_dask,
    to_floats,
    to_labels,
    tokenize_all,
    unmasked,
)
from maxent.designs.design import Design

_DESCRIPTIONS = {"matrix": "a matrix", "frame": "a DataFrame", "dicts": "dicts", "texts": "texts"}
# A text column is an identifier if over this share of the rows have a value that no other has.
# With fewer rows than the second number, that says nothing.
_MOST_SINGLETONS = 0.8
_FEWEST_ROWS_TO_JUDGE = 10
# The names of the features travel between partitions.
_MOST_FEATURES = 10_000_000


class NamedEntries(NamedTuple):
    """Sparse rows over named columns, laid out as in a CSR matrix. `codes` index `names`."""

    names: Array
    codes: Array
    row_starts: Array
    values: Array


@dataclass
class Encoder:
    """`names` has a name for each of the model's columns, in the order that users see.

    `kind` is "matrix", "frame", "dicts", "texts" or "functions".
    For a DataFrame, `levels` has an entry for each of its `columns`: None for numbers, or the
    labels that get a column each. Among those, a last None stands for the missing values.
    """

    kind: str
    names: list[Any]
    columns: list[Any] = field(default_factory=list)
    levels: list[list[Any] | None] = field(default_factory=list)

    @classmethod
    def fit(
        cls, estimator: BaseEstimator, X: Any, drops_first: bool, takes_texts: bool
    ) -> tuple[Encoder, Design]:
        X = as_frame(X)
        kind = _kind_of(X)
        _start_fit(estimator, X, kind, takes_texts)
        if kind == "matrix":
            design = _matrix(estimator, X, reset=True)
            return cls(kind, [f"x{column}" for column in range(design.width - 1)]), design
        if kind == "frame":
            encoder = cls(kind, [], list(X.columns))
            columns = _columns(X)
            for column in columns:
                encoder._learn(column, None, drops_first)
            return encoder, encoder._frame(columns)
        entries = _entries(X, kind)
        encoder = cls.of_names(kind, entries.names.tolist())
        return encoder, encoder.by_name(entries)

    @classmethod
    def fit_partitions(
        cls,
        estimator: BaseEstimator,
        X: Any,
        drops_first: bool,
        takes_texts: bool,
        passes: Passes,
    ) -> Encoder:
        """From a Dask DataFrame, or a Series of texts or dicts. It reads no numeric column."""
        if X.ndim == 1:
            partitions = passes.partitions({"X": X}).map(operator.itemgetter(0))
            kinds_and_names = partitions.reduce(_names_by_kind, unite_names) or set()
            kinds = {kind for kind, _ in kinds_and_names}
            if len(kinds) != 1 or "matrix" in kinds:
                raise InputError(
                    "A Dask Series as X must hold texts, or dicts. For numbers, pass X.to_frame()."
                )
            (kind,) = kinds
            _start_fit(estimator, X, kind, takes_texts)
            return cls.of_names(kind, [name for _, name in kinds_and_names])
        _start_fit(estimator, X._meta, "frame", takes_texts)
        encoder = cls("frame", [], list(X.columns))
        # Numbers and times are known by their dtype. The others must be counted.
        to_count = [k for k, dtype in enumerate(X.dtypes) if dtype.kind not in "iufmM"]
        seen = dict(zip(to_count, passes.values("X", X, to_count), strict=True))
        for position, name in enumerate(X.columns):
            if position in seen:
                encoder._learn(seen[position].column, seen[position].counts, drops_first)
            else:
                encoder._learn(Numbers(name, np.zeros(0)), None, drops_first)
        return encoder

    @classmethod
    def of_names(cls, kind: str, names: list[Any]) -> Encoder:
        if not names:
            raise InputError("X has no features: all of its texts or dicts are empty.")
        return cls(kind, sorted(names, key=str))

    def encode_partition(self, X: Any) -> Design:
        """Of the collection that it was fitted on."""
        if self.kind == "frame":
            return self._frame(_columns(X))
        return self.by_name(_entries(X, self.kind))

    def transform(self, estimator: BaseEstimator, X: Any) -> Design:
        refuse_dask(X, "X")
        X = as_frame(X)
        kind = _kind_of(X)
        is_numeric = self.kind in ("matrix", "frame") and all(
            levels is None for levels in self.levels
        )
        # For plain numbers, a matrix and a DataFrame may stand in for each other.
        if is_numeric and (kind == "matrix" or (kind == "frame" and self.kind == "matrix")):
            return _matrix(estimator, X, reset=False)
        # Texts that are all missing or empty do not look like texts.
        may_be_texts = self.kind == "texts" and not is_matrix(X)
        if kind != self.kind and not may_be_texts:
            raise InputError(
                f"The model was fitted on {_DESCRIPTIONS[self.kind]}, so X must be too."
            )
        if kind == "frame":
            validate_data(estimator, X, skip_check_array=True, reset=False)
            check_same_columns(X, self.columns)
            return self._frame(_columns(X))
        return self.by_name(_entries(X, self.kind))

    @property
    def order(self) -> Array:
        """For each of the design's columns, where its name is. Numbers come first in a design."""
        if not self.levels:
            return np.arange(len(self.names))
        widths = [1 if levels is None else len(levels) for levels in self.levels]
        is_indicator = np.repeat([levels is not None for levels in self.levels], widths)
        return np.argsort(is_indicator, kind="stable")

    def _learn(self, column: Column, counts: Array | None, drops_first: bool) -> None:
        """`counts` says how often each label occurs, if `column` has each only once."""
        if isinstance(column, Numbers) or _is_flag(column):
            self.levels.append(None)
            self.names.append(column.name)
            return
        is_category = isinstance(column.levels, pd.Index)  # It has an order of its own.
        labels = column.compact() if is_category else column.compact().sorted()
        if counts is None:
            counts = np.bincount(labels.codes)[: len(labels.levels)]
        rows = int(counts.sum())
        is_mostly_unique = (counts == 1).sum() > _MOST_SINGLETONS * rows
        if not is_category and rows >= _FEWEST_ROWS_TO_JUDGE and is_mostly_unique:
            raise InputError(
                f"{column.name!r} has {len(counts):,} values in {rows:,} rows, so it is an "
                "identifier or free text. Drop it, pass it alone as texts, or make it a category."
            )
        levels = labels.level_index().tolist()
        if labels.has_gaps:
            levels.append(None)
        if drops_first:
            levels = levels[1:]
        self.levels.append(levels)
        self.names += [f"{column.name}={'missing' if level is None else level}" for level in levels]

    def _frame(self, columns: list[Column]) -> Design:
        rows = len(columns[0])
        quantities = []
        # For each column of labels, which indicator each row has, or -1.
        positions = []
        width = 0
        for column, levels in zip(columns, self.levels, strict=True):
            if levels is None:
                quantities.append(_finite(column))
            else:
                codes = _codes_among(column, levels)
                positions.append(np.where((codes >= 0) & (codes < len(levels)), codes + width, -1))
                width += len(levels)
        by_row = np.array(positions, dtype=np.int32).reshape(len(positions), rows).T
        is_known = by_row >= 0
        starts = np.append(0, np.cumsum(is_known.sum(axis=1)))
        indicators = sparse.csr_array(
            (np.ones(starts[-1]), by_row[is_known], starts), (rows, width)
        )
        return Design(np.array(quantities).reshape(len(quantities), rows).T, indicators)

    def by_name(self, entries: NamedEntries) -> Design:
        """Names that the fit never saw are dropped."""
        known_names = pd.Index(self.names, dtype=object, tupleize_cols=False)
        columns = known_names.get_indexer(entries.names)[entries.codes]
        is_known = columns >= 0
        starts = np.append(0, np.cumsum(is_known))[entries.row_starts]
        shape = len(starts) - 1, len(self.names)
        matrix = sparse.csr_array((entries.values[is_known], columns[is_known], starts), shape)
        matrix.sum_duplicates()
        if self.kind == "texts":
            matrix.data[:] = 1
        return Design.of(matrix)


def _codes_among(column: Column, levels: list[Any]) -> Array:
    """A missing value gets the code after the last real level, and an unknown label -1."""
    if levels and levels[-1] is None:
        levels = levels[:-1]
    known = np.fromiter(levels, dtype=object)
    return codes_in(to_labels(column), Labels(None, known[:0], known))


def _start_fit(estimator: BaseEstimator, X: Any, kind: str, takes_texts: bool) -> None:
    """Replaces what scikit-learn noted of the last fit's columns."""
    if kind == "texts" and not takes_texts:
        raise InputError("X is one column of text. Pass it in a DataFrame, as a category.")
    vars(estimator).pop("feature_names_in_", None)
    vars(estimator).pop("n_features_in_", None)
    if kind == "frame":
        validate_data(estimator, X, skip_check_array=True)


def _names_by_kind(X: Any) -> set[tuple[str, Any]] | None:
    if X.isna().all():
        return None
    kind = _kind_of(X)
    if kind == "matrix":
        return {(kind, None)}
    return {(kind, name) for name in _entries(X, kind).names}


def unite_names(first: set[Any], second: set[Any]) -> set[Any]:
    names = first | second
    if len(names) > _MOST_FEATURES:
        raise InputError(
            f"X has over {_MOST_FEATURES:,} features, which is past the limit. Drop the rare ones."
        )
    return names


def _kind_of(X: Any) -> str:
    if is_frame(X):
        return "frame"
    if isinstance(X, list | tuple) or (getattr(X, "ndim", 1) == 1 and hasattr(X, "dtype")):
        first = next((cell for cell in X if cell is not None and pd.isna(cell) is not True), None)
        if isinstance(first, Mapping):
            return "dicts"
        is_tokens = isinstance(first, list) and first and isinstance(first[0], str)
        if isinstance(first, str | bytes) or is_tokens:
            return "texts"
    return "matrix"


def _matrix(estimator: BaseEstimator, X: Any, reset: bool) -> Design:
    options = {"accept_sparse": "csr", "dtype": np.float64, "ensure_all_finite": False}
    if sparse.issparse(X):  # First, because changing the dtype would sort the caller's arrays.
        X = canonical(X, "csr")
    X = validate_data(estimator, unmasked(X), reset=reset, **options)
    values = X.data if sparse.issparse(X) else X.ravel(order="K")
    if not has_finite_norm(values) and not np.isfinite(values).all():
        raise InputError(
            "X has missing (NaN) or infinite values. Drop those rows, or fill them in."
        )
    return Design.of(X)


def _columns(X: Any) -> list[Column]:
    return ColumnReader().distinct_columns(X, "X")


def _is_flag(column: Labels) -> bool:
    return not column.has_gaps and all(
        isinstance(level, bool | np.bool_) for level in column.levels
    )


def _finite(column: Column) -> Array:
    if getattr(column, "time_type", None) is not None:
        raise InputError(f"{column.name!r} holds times. Turn it into numbers, or into a category.")
    values = to_floats(column, "A column that was numbers at fit")
    if not np.isfinite(values).all():
        raise InputError(
            f"{column.name!r} is NaN or infinite in {(~np.isfinite(values)).sum():,} rows. Drop "
            "those rows, or fill them in."
        )
    return values


def _entries(X: Any, kind: str) -> NamedEntries:
    if kind == "texts":
        tokens = tokenize_all(X)
        return NamedEntries(tokens.terms, tokens.codes, tokens.starts, np.ones(len(tokens.codes)))
    return entries_of_dicts(X)


def entries_of_dicts(dicts: Iterable[object]) -> NamedEntries:
    """A number is a value. Anything else is a label, and makes the feature "key=label"."""
    code_of: dict[Any, int] = {}
    codes = []
    values = []
    starts = [0]
    for row in dicts:
        if not isinstance(row, Mapping):
            raise InputError(f"Features must come as dicts, not as a {type(row).__name__}.")
        for key, value in row.items():
            # The first test is only a quicker way to the usual answer.
            is_number = type(value) in (int, bool, float) or isinstance(
                value, numbers.Real | np.bool_
            )
            codes.append(code_of.setdefault(key if is_number else f"{key}={value}", len(code_of)))
            values.append(value if is_number else 1)
        starts.append(len(codes))
    names = np.fromiter(code_of, dtype=object)
    amounts = np.array(values, dtype=np.float64)
    if not np.isfinite(amounts).all():
        name = names[codes[np.argmin(np.isfinite(amounts))]]
        raise InputError(f"The feature {name!r} is NaN or infinite.")
    return NamedEntries(names, np.array(codes, dtype=np.intp), np.array(starts), amounts)
