"""Reads the labels of documents: one each, or a list each."""

from __future__ import annotations

from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from infotheory.columns.column import Column, Labels
from infotheory.columns.containers import ColumnReader
from infotheory.columns.dtypes import is_polars, to_column
from infotheory.columns.encoding import to_labels
from infotheory.columns.texts import COLLECTIONS
from infotheory.errors import InputError
from infotheory.reading.rules import FEW, is_quantity
from infotheory.reading.summaries import ColumnSummary, describe
from infotheory.runtime import interrupts
from infotheory.runtime.arrays import Array


class LabelSets(NamedTuple):
    """Document `documents[k]` has the label `labels.codes[k]`.

    `is_labelled` is false where a document's label is missing. An empty list is not missing.
    """

    documents: Array
    labels: Labels
    is_labelled: Array


def read_label_sets(labels: Any, rows: ColumnReader, is_part: bool = False) -> LabelSets:
    """A partition may be too short to tell classes from a continuous column."""
    cells = _cells_if_nested(labels)
    if cells is None:
        column = _as_labels(rows.column(labels, "labels"), is_part)
        documents = np.flatnonzero(column.codes < len(column.levels))
        return LabelSets(documents, column.take(documents), column.codes < len(column.levels))
    rows.pair_up(labels, len(cells), "labels")
    is_labelled = np.array([isinstance(cell, COLLECTIONS) or not pd.isna(cell) for cell in cells])
    lists = [list(cell) if isinstance(cell, COLLECTIONS) else [cell] for cell in cells]
    column = _as_labels(to_column(list(chain.from_iterable(lists)), "labels"), is_part)
    owners = np.repeat(np.arange(len(cells)), list(map(len, lists)))
    is_present = column.codes < len(column.levels)
    keys = interrupts.unique((owners * column.size + column.codes)[is_present])
    documents, codes = np.divmod(keys, max(column.size, 1))
    return LabelSets(documents, column.with_codes(codes), is_labelled)


def _cells_if_nested(labels: Any) -> list[Any] | None:
    if is_polars(labels, "Series"):
        return list(labels.to_list()) if labels.dtype.is_nested() else None
    dtype = getattr(labels, "dtype", None)
    may_nest = dtype == np.dtype(object) or "list" in str(dtype) or isinstance(labels, list | tuple)
    if not may_nest or getattr(labels, "ndim", 1) != 1:
        return None
    cells = list(labels)
    return cells if any(issubclass(kind, COLLECTIONS) for kind in set(map(type, cells))) else None


def _as_labels(column: Column, is_part: bool) -> Labels:
    if is_part and len((labels := to_labels(column)).compact().levels) <= FEW:
        return labels
    if is_quantity(summary := ColumnSummary(column, None), "labels"):
        raise InputError(
            f"labels is continuous ({describe(summary)}). Cut it into classes first, as with "
            "pd.qcut."
        )
    return to_labels(column)


def check_classes(classes: Column) -> None:
    """Of the distinct labels of all partitions."""
    _as_labels(classes, is_part=True)
