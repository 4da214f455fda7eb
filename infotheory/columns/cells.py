"""Reads a ready-made table of counts or probabilities into labelled cells."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from infotheory.columns.ambiguity import is_value_counts
from infotheory.columns.column import Labels, code_type
from infotheory.columns.containers import check_unique
from infotheory.columns.dtypes import is_polars, to_column, unmasked
from infotheory.columns.encoding import to_labels
from infotheory.columns.weights import to_amounts
from infotheory.errors import InputError
from infotheory.runtime.arrays import Array


class ListedCells(NamedTuple):
    """The cells that are not zero. If it was a grid, its first `row_axes` axes were the rows."""

    axes: list[Labels]
    values: Array
    row_axes: int | None


def read_cells(table: Any, names: Sequence[Hashable] | None, what: str) -> ListedCells:
    """From a dict, a Series, a crosstab or an array. `what` names the values in messages."""
    if isinstance(table, Mapping):
        table = _series_of(table)
    if isinstance(table, pd.Series):
        cells = _from_rows(_index_axes(table.index), _amounts(table, what))
    elif isinstance(table, pd.DataFrame):
        cells = _from_grid(table, what)
    elif is_polars(table, "DataFrame") and is_value_counts(table):
        *keys, values = table.get_columns()
        cells = _from_rows([_axis(key, key.name) for key in keys], _amounts(values, what))
    else:
        cells = _from_array(table, what)
    if names is None:
        names = [i if axis.name is None else axis.name for i, axis in enumerate(cells.axes)]
    elif isinstance(names, str):
        names = [names]
    if len(names) != len(cells.axes):
        raise InputError(f"names has {len(names)} entries, but table has {len(cells.axes)} axes.")
    check_unique(names, "table")
    for axis, name in zip(cells.axes, names, strict=True):
        axis.name = name
    return cells


def _series_of(table: Mapping[Any, Any]) -> pd.Series:
    keys = list(table)
    values = np.fromiter(table.values(), dtype=object)
    lengths = {len(key) if isinstance(key, tuple) else 0 for key in keys}
    if len(lengths) == 1 and min(lengths) > 1:
        parts = (np.fromiter(part, dtype=object) for part in zip(*keys, strict=True))
        return pd.Series(values, pd.MultiIndex.from_arrays(list(parts)))
    return pd.Series(values, pd.Index(keys, dtype=object, tupleize_cols=False))


def _amounts(vector: Any, what: str) -> Array:
    if len(vector) == 0:
        raise InputError("table is empty.")
    return to_amounts(vector, what)


def _axis(labels: Any, name: Hashable) -> Labels:
    """An axis with its labels in the order given."""
    column = to_labels(to_column(labels, name))
    return column.select(pd.unique(column.codes))


def _index_axes(index: pd.Index) -> list[Labels]:
    return [_axis(index.get_level_values(i), name) for i, name in enumerate(index.names)]


def _from_rows(axes: list[Labels], values: Array) -> ListedCells:
    occupied = np.flatnonzero(values)
    return ListedCells([axis.take(occupied) for axis in axes], values[occupied], None)


def _from_grid(table: pd.DataFrame, what: str) -> ListedCells:
    grid = _amounts(table.to_numpy().ravel(), what).reshape(table.shape)
    if min(grid.shape) > 1 and _has_totals(table, grid):
        raise InputError("table ends with a row and a column of totals. Pass it without margins.")
    rows, columns = grid.nonzero()
    axes = [axis.take(rows) for axis in _index_axes(table.index)]
    axes += [axis.take(columns) for axis in _index_axes(table.columns)]
    return ListedCells(axes, grid[rows, columns], table.index.nlevels)


def _has_totals(table: pd.DataFrame, grid: Array) -> bool:
    row, column = (axis.get_level_values(0)[-1] for axis in table.axes)
    return (
        isinstance(row, str)
        and row == str(column)
        and max(grid.shape) > 2
        and np.allclose(grid[:-1].sum(axis=0), grid[-1], atol=0)
        and np.allclose(grid[:, :-1].sum(axis=1), grid[:, -1], atol=0)
    )


def _from_array(table: Any, what: str) -> ListedCells:
    if isinstance(table, np.ndarray) or not isinstance(table, Sequence):
        array = np.asarray(unmasked(table))
    else:
        array = np.array(table, dtype=object)
    if array.ndim == 0 or is_polars(table, "DataFrame"):
        raise InputError(
            "table must be a dict, a Series, a crosstab or an array, not a "
            f"{type(table).__name__}. For observations, use Counts.from_data."
        )
    values = _amounts(array.ravel(), what).reshape(array.shape)
    occupied = values.nonzero()
    axes = [
        Labels(None, codes.astype(code_type(size)), range(size))
        for codes, size in zip(occupied, array.shape, strict=True)
    ]
    return ListedCells(axes, values[occupied], 1 if array.ndim == 2 else None)
