"""Learns how to turn one kind of X into a design, and does it the same way at prediction."""

from __future__ import annotations

import numbers
import operator
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import assert_all_finite
from sklearn.utils.validation import validate_data

from infotheory import InputError
from infotheory.internal import (
    MOST_CELLS,
    MOST_LABELS,
    Array,
    Column,
    ColumnReader,
    Fingerprints,
    Labels,
    Numbers,
    Partitioned,
    Tally,
    Texts,
    canonical,
    check_same_columns,
    check_unique,
    codes_in,
    has_finite_norm,
    is_frame,
    is_matrix,
    partitions_of,
    refuse_dask,
    tally,
    to_floats,
    to_labels,
    tokenize_all,
)
from maxent.designs.design import Design

_DESCRIPTIONS = {"matrix": "a matrix", "frame": "a DataFrame", "dicts": "dicts", "texts": "texts"}
_MOST_SINGLETONS = 0.8


@dataclass
class Encoder:
    """`names` has a name for each of the model's columns, in the order that users see.

    For a DataFrame, `levels` has an entry for each of its `columns`: None for numbers, or the
    labels that get a column each.
    """

    kind: str
    names: list[Any]
    columns: list[Any] = field(default_factory=list)
    levels: list[list[Any] | None] = field(default_factory=list)

    @classmethod
    def fit(
        cls, estimator: Any, X: Any, drops_first: bool, takes_texts: bool
    ) -> tuple[Encoder, Design]:
        kind = _kind_of(X)
        _start_fit(estimator, X, kind, takes_texts)
        if kind == "matrix":
            design = _matrix(estimator, X, reset=True)
            return cls(kind, [f"x{column}" for column in range(design.width - 1)]), design
        if kind == "frame":
            encoder, columns = cls(kind, [], list(X.columns)), _columns(X)
            for column in columns:
                encoder._learn(column, None, drops_first)
            return encoder, encoder._frame(columns)
        entries = _entries(X, kind)
        encoder = cls.of_names(kind, entries[0].tolist())
        return encoder, encoder.by_name(*entries)

    @classmethod
    def fit_partitions(
        cls, estimator: Any, X: Any, drops_first: bool, takes_texts: bool, seen: Fingerprints
    ) -> Encoder:
        """From a Dask DataFrame, or a Series of texts or dicts. It reads no numeric column."""
        if X.ndim == 1:
            partitions = partitions_of({"X": X}, seen).map(operator.itemgetter(0))
            found = partitions.reduce(_names_by_kind, unite_names) or set()
            kinds = {kind for kind, _ in found}
            if len(kinds) != 1 or "matrix" in kinds:
                raise InputError(
                    "A Dask Series as X must hold texts, or dicts. For numbers, pass X.to_frame()."
                )
            _start_fit(estimator, X, kind := kinds.pop(), takes_texts)
            return cls.of_names(kind, [name for _, name in found])
        _start_fit(estimator, X._meta, "frame", takes_texts)
        sample = Partitioned.of_argument("X", X, seen)
        encoder = cls("frame", [], list(X.columns))
        dtypes = list(X.dtypes)
        unsure = [k for k, dtype in enumerate(dtypes) if dtype.kind not in "iufmM"]
        tallies = dict(zip(unsure, tally(sample.select(unsure)), strict=True))
        for position, name in enumerate(sample.names):
            if (own := tallies.get(position)) is None:
                encoder._learn(Numbers(name, np.zeros(0)), None, drops_first)
            elif own.values is None:
                raise InputError(
                    f"{name!r} has over {MOST_LABELS:,} values, so it is an identifier or "
                    "free text. Drop it."
                )
            else:
                is_category = isinstance(dtypes[position], pd.CategoricalDtype)
                encoder._learn(_as_seen(own, is_category), own.mass, drops_first)
        return encoder

    @classmethod
    def of_names(cls, kind: str, names: list[Any]) -> Encoder:
        if not names:
            raise InputError("X has no features: all of its texts or dicts are empty.")
        return cls(kind, sorted(names, key=str))

    def encode_partition(self, X: Any) -> Design:
        """Of the collection that it was fitted on."""
        return (
            self._frame(_columns(X))
            if self.kind == "frame"
            else self.by_name(*_entries(X, self.kind))
        )

    def transform(self, estimator: Any, X: Any) -> Design:
        refuse_dask(X, "X")
        kind = _kind_of(X)
        is_numeric = self.kind in ("matrix", "frame") and all(own is None for own in self.levels)
        if is_numeric and (kind == "matrix" or (kind == "frame" and self.kind == "matrix")):
            return _matrix(estimator, X, reset=False)
        if kind != self.kind and (self.kind != "texts" or is_matrix(X)):
            raise InputError(
                f"The model was fitted on {_DESCRIPTIONS[self.kind]}, so X must be too."
            )
        if kind == "frame":
            validate_data(estimator, X, skip_check_array=True, reset=False)
            check_same_columns(X, self.columns)
            return self._frame(_columns(X))
        return self.by_name(*_entries(X, self.kind))

    @property
    def order(self) -> Array:
        """For each of the design's columns, where its name is. Numbers come first in a design."""
        if not self.levels:
            return np.arange(len(self.names))
        sizes = [1 if own is None else len(own) for own in self.levels]
        return np.argsort(np.repeat([own is not None for own in self.levels], sizes), kind="stable")

    def _learn(self, column: Column, counts: Array | None, drops_first: bool) -> None:
        """`counts` says how often each label occurs, if `column` has each only once."""
        if isinstance(column, Numbers) or _is_flag(column):
            self.levels.append(None)
            self.names.append(column.name)
            return
        is_category = isinstance(column.levels, pd.Index)  # It has an order of its own.
        labels = column.compact() if is_category else column.compact().sorted()
        counts = np.bincount(labels.codes)[: len(labels.levels)] if counts is None else counts
        rows = int(counts.sum())
        if not is_category and rows >= 10 and (counts == 1).sum() > _MOST_SINGLETONS * rows:
            raise InputError(
                f"{column.name!r} has {len(counts):,} values in {rows:,} rows, so it is an "
                "identifier or free text. Drop it, pass it alone as texts, or make it a category."
            )
        levels = [*labels.level_index().tolist(), *[None] * labels.has_gaps][drops_first:]
        self.levels.append(levels)
        self.names += [f"{column.name}={'missing' if own is None else own}" for own in levels]

    def _frame(self, columns: list[Column]) -> Design:
        rows, numbers_, codes, width = len(columns[0]), [], [], 0
        for column, levels in zip(columns, self.levels, strict=True):
            if levels is None:
                numbers_.append(_finite(column))
                continue
            has_gaps = bool(levels) and levels[-1] is None
            known = np.fromiter(levels[: len(levels) - has_gaps], dtype=object)
            own = codes_in(to_labels(column), Labels(None, known[:0], known))
            codes.append(np.where((own >= 0) & (own < len(levels)), own + width, -1))
            width += len(levels)
        stacked = np.array(codes, dtype=np.int32).reshape(len(codes), rows).T
        is_known = stacked >= 0
        starts = np.append(0, np.cumsum(is_known.sum(axis=1)))
        indicators = sparse.csr_array(
            (np.ones(starts[-1]), stacked[is_known], starts), (rows, width)
        )
        return Design(np.array(numbers_).reshape(len(numbers_), rows).T, indicators)

    def by_name(self, names: Array, codes: Array, starts: Array, values: Array) -> Design:
        columns = pd.Index(self.names, dtype=object, tupleize_cols=False).get_indexer(names)[codes]
        is_known = columns >= 0
        starts = np.append(0, np.cumsum(is_known))[starts]
        matrix = sparse.csr_array(
            (values[is_known], columns[is_known], starts), (len(starts) - 1, len(self.names))
        )
        matrix.sum_duplicates()
        if self.kind == "texts":
            matrix.data[:] = 1
        return Design.of(matrix)


def _start_fit(estimator: Any, X: Any, kind: str, takes_texts: bool) -> None:
    if kind == "texts" and not takes_texts:
        raise InputError("X is one column of text. Pass it in a DataFrame, as a category.")
    vars(estimator).pop("feature_names_in_", None)
    vars(estimator).pop("n_features_in_", None)
    if kind == "frame":
        validate_data(estimator, X, skip_check_array=True)


def _as_seen(tally: Tally, is_category: bool) -> Column:
    """Each value once, as a column of all the rows would have it."""
    column = tally.column()
    if isinstance(column, Numbers):
        return column
    levels = column.level_index()
    codes = np.append(column.codes, np.full(min(tally.gaps, 1), len(levels)))
    return Labels(
        tally.name,
        codes,
        levels if is_category else levels.to_numpy(),
        tally.gaps > 0,
        column.ordered,
    )


def _names_by_kind(X: Any) -> set[tuple[str, Any]] | None:
    if X.isna().all():
        return None
    kind = _kind_of(X)
    return {(kind, name) for name in ([None] if kind == "matrix" else _entries(X, kind)[0])}


def unite_names(first: set[Any], second: set[Any]) -> set[Any]:
    if len(names := first | second) > MOST_CELLS:
        raise InputError(
            f"X has over {MOST_CELLS:,} features, which is past the limit. Drop the rare ones."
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


def _matrix(estimator: Any, X: Any, reset: bool) -> Design:
    options = {"accept_sparse": "csr", "dtype": np.float64, "ensure_all_finite": False}
    if sparse.issparse(X):  # First, because changing the dtype would sort the caller's arrays.
        X = canonical(X, "csr")
    X = validate_data(estimator, X, reset=reset, **options)
    if sparse.issparse(X) or not has_finite_norm(X.ravel(order="K")):
        assert_all_finite(X, input_name="X")
    return Design.of(X)


def _columns(X: Any) -> list[Column]:
    columns = ColumnReader().columns(X, "X")
    check_unique([column.name for column in columns], "X")
    return columns


def _is_flag(column: Labels) -> bool:
    return not column.has_gaps and all(isinstance(own, bool | np.bool_) for own in column.levels)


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


def _entries(X: Any, kind: str) -> tuple[Array, Array, Array, Array]:
    """The names that occur, and each row's codes among them, where it starts, and its values."""
    if kind == "texts":
        tokens = tokenize_all(Texts(X))
        return tokens.terms, tokens.codes, tokens.starts, np.ones(len(tokens.codes))
    return entries_of_dicts(X)


def entries_of_dicts(dicts: Any) -> tuple[Array, Array, Array, Array]:
    """A number is a value. Anything else is a label, and makes the feature "key=label"."""
    code_of: dict[Any, int] = {}
    codes, values, starts = [], [], [0]
    for row in dicts:
        if not isinstance(row, Mapping):
            raise InputError(f"Features must come as dicts, not as a {type(row).__name__}.")
        for key, value in row.items():
            is_number = type(value) in (int, bool, float) or isinstance(
                value, numbers.Real | np.bool_
            )
            codes.append(code_of.setdefault(key if is_number else f"{key}={value}", len(code_of)))
            values.append(value if is_number else 1)
        starts.append(len(codes))
    names, amounts = np.fromiter(code_of, dtype=object), np.array(values, dtype=np.float64)
    if not np.isfinite(amounts).all():
        raise InputError(
            f"The feature {names[codes[np.argmin(np.isfinite(amounts))]]!r} is NaN or infinite."
        )
    return names, np.array(codes, dtype=np.intp), np.array(starts), amounts
