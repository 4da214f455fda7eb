"""Reads texts, and document-term matrices."""

from __future__ import annotations

import numbers
from collections.abc import Iterable, Iterator, Mapping, Set
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from infotheory.aliases import Vector
from infotheory.columns.containers import ColumnReader, as_frame, is_deferred, is_frame, is_sparse
from infotheory.columns.dtypes import is_polars, refuse_dask, unmasked
from infotheory.columns.sparse import canonical
from infotheory.columns.weights import Weights, is_whole
from infotheory.errors import InputError
from infotheory.runtime.arrays import Array

COLLECTIONS = (list, tuple, Set, np.ndarray)

_TEXTS_AT_ONCE = 1024


class Texts:
    """Texts, converted a few at a time so that an Arrow column is never copied whole."""

    def __init__(self, texts: Any) -> None:
        refuse_dask(texts, "texts")
        if isinstance(texts, str | bytes):
            texts = [texts]
        if isinstance(texts, Mapping | Set) or not isinstance(texts, Iterable):
            raise InputError(f"texts must be a sequence of strings, not a {type(texts).__name__}.")
        if is_matrix(texts):
            raise InputError("texts must be one column of strings, not a table.")
        if isinstance(texts, pd.Series | pd.Index):
            texts = texts.array
        elif type(texts).__module__.startswith("pyarrow"):
            texts = pd.arrays.ArrowExtensionArray(texts)
        elif not (hasattr(texts, "__array__") or isinstance(texts, list)):
            texts = list(texts)
        if len(texts) == 0:
            raise InputError("texts is empty. Pass at least one text.")
        self._texts = texts

    def __len__(self) -> int:
        return len(self._texts)

    def __iter__(self) -> Iterator[str | list[Any]]:
        """Each text as a string, or as a list if it came as tokens."""
        return chain.from_iterable(self.batches())

    def batches(self) -> Iterator[list[Any]]:
        """The same, in lists."""
        for start in range(0, len(self), _TEXTS_AT_ONCE):
            part = self._texts[start : start + _TEXTS_AT_ONCE]
            if is_polars(part, "Series"):
                part = part.to_list()
            cells = part if isinstance(part, list) else np.asarray(part, dtype=object).tolist()
            if not set(map(type, cells)) <= {str, list}:
                cells = [
                    list(cell) if isinstance(cell, COLLECTIONS) else as_text(cell) for cell in cells
                ]
            yield cells


def as_text(cell: object) -> str:
    """A missing text is empty, and a number is the text that a file reader took it from."""
    if isinstance(cell, str):
        return str(cell)
    if pd.isna(cell) is True:
        return ""
    if isinstance(cell, numbers.Real):
        return str(cell).removesuffix(".0")
    way_out = " Decode them first." if isinstance(cell, bytes) else ""
    raise InputError(f"texts must be strings, but one is of type {type(cell).__name__}.{way_out}")


def read_text_weights(
    texts: Vector, count: int, weights: Vector | None, weight_type: str | None
) -> Weights | None:
    """One weight for each of `count` texts."""
    reader = ColumnReader()
    reader.pair_up(texts, count, "texts")
    if weights is None:
        return None
    return Weights.read(reader.column(weights, "weights"), weight_type)


def is_matrix(texts: object) -> bool:
    return (
        is_sparse(texts) or is_frame(texts) or is_deferred(texts) or getattr(texts, "ndim", 1) == 2
    )


class TermRows(NamedTuple):
    """The terms of document d are `terms[codes[starts[d]:starts[d + 1]]]`. They may repeat.

    `repeats`, if given, says how many times each entry occurs. `terms` is an array or, for n-grams,
    an object that spells out the codes which it is indexed by.
    """

    codes: Array
    starts: Array
    terms: Any
    repeats: Array | None = None

    @property
    def documents(self) -> int:
        return len(self.starts) - 1


def read_matrix(matrix: Any, terms: Vector | None, with_counts: bool = False) -> TermRows:
    """A document-term matrix, without copying one that is canonical CSR already."""
    from scipy import sparse

    matrix = as_frame(matrix)
    if terms is None:
        terms = matrix.columns if is_frame(matrix) else np.arange(matrix.shape[-1])
    if isinstance(matrix, pd.DataFrame) and all(
        isinstance(dtype, pd.SparseDtype) for dtype in matrix.dtypes
    ):
        matrix = matrix.sparse.to_coo()
    if not is_sparse(matrix):
        matrix = sparse.csr_array(_dense_numbers(matrix))
    rows = canonical(matrix, "csr")
    lowest = rows.data.min(initial=1)
    if np.isnan(lowest):
        raise InputError("texts has NaN entries. If those terms are absent, replace them with 0.")
    if with_counts and (lowest < 0 or not is_whole(rows.data) or np.isinf(rows.data).any()):
        raise InputError(
            'event="token" needs a matrix of whole counts. For tf-idf, use event="document".'
        )
    repeats = rows.data.astype(np.float64, copy=False) if with_counts else None
    return TermRows(rows.indices, rows.indptr, _read_terms(terms, rows.shape[-1]), repeats)


def _dense_numbers(matrix: Any) -> Array:
    array = np.asarray(unmasked(matrix))
    if array.dtype.kind == "O" and not any(isinstance(cell, str) for cell in array.flat):
        array = np.where(pd.isna(array), np.nan, array).astype(np.float64)
    if array.dtype.kind not in "biuf":
        raise InputError(
            "texts must be one column of strings, or a numeric document-term matrix. Pass "
            "df[column] rather than a table of text."
        )
    return array


def _read_terms(terms: Vector, columns: int) -> Array:
    if isinstance(terms, Mapping):  # A vectorizer's vocabulary_, which is not in column order.
        if set(terms.values()) != set(range(len(terms))):
            raise InputError("terms, as a dict, must map each term to its own column number.")
        terms = sorted(terms, key=terms.__getitem__)
    if isinstance(terms, str | Set):
        raise InputError(f"terms must list the columns' names, not be a {type(terms).__name__}.")
    names = np.asarray(terms) if hasattr(terms, "__array__") else np.fromiter(terms, dtype=object)
    if len(names) != columns:
        raise InputError(f"terms has {len(names):,} names, but texts has {columns:,} columns.")
    return names
