"""Splits a table of any kind into blocks, and the columns that are better read one by one."""

from __future__ import annotations

import itertools
from collections.abc import Hashable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from infotheory.columns.blocks import Block, dense_blocks, sparse_blocks
from infotheory.columns.column import Column
from infotheory.columns.containers import (
    ColumnReader,
    as_frame,
    check_unique,
    is_frame,
    is_sparse,
    values_at,
)
from infotheory.columns.dtypes import is_polars, to_column
from infotheory.columns.sparse import canonical
from infotheory.errors import InputError
from infotheory.runtime.arrays import Array
from infotheory.runtime.runs import as_index
from infotheory.runtime.threads import run, spans

# In a longer column, the values cost more than the calls that each column needs.
_MOST_ROWS = 1 << 14
# A block's fixed cost is about that of this many columns.
_FEWEST_COLUMNS = 8
# A block of this many values stays in the cache while it is read.
_VALUES_A_BLOCK = 1 << 19


class StoredTable(Sequence[Column]):
    """A frame, an array, a sparse matrix, or anything else that makes a variable."""

    def __init__(self, table: Any, reader: ColumnReader) -> None:
        """The `reader` learns its rows, so that other arguments can be checked against them."""
        table = canonical(table, "csc") if is_sparse(table) else as_frame(table)
        if is_frame(table) or is_sparse(table) or (type(table) is np.ndarray and table.ndim == 2):
            if not table.shape[1]:
                raise InputError("df has no columns.")
            reader.pair_up(table, table.shape[0], "df")
            names = table.columns if is_frame(table) else range(table.shape[1])
        else:
            table = reader.columns(table, "df")
            names = [column.name for column in table]
        self._table = table
        self._n_jobs = reader.n_jobs
        self.names = names if isinstance(names, pd.Index) else pd.Index(names)
        if not self.names.is_unique:
            check_unique(self.names.tolist(), "df")

    def places_of(self, names: Sequence[Hashable]) -> list[int]:
        """Of those that it has."""
        if not (wanted := set(names)):
            return []
        return np.flatnonzero(list(map(wanted.__contains__, self.names.tolist()))).tolist()

    def __len__(self) -> int:
        return len(self.names)

    def __getitem__(self, place: Any) -> Any:
        return self.column(range(len(self))[place])

    def column(self, place: int) -> Column:
        return self.columns(np.array([place]))[0]

    def columns(self, places: Array) -> list[Column]:
        table = self._table
        if isinstance(table, list):
            return [table[place] for place in places]
        if len(places) and is_sparse(table):
            raise InputError("A sparse matrix cannot be used here. Pass .toarray() of it.")
        named = zip(places.tolist(), self.names[places].tolist(), strict=True)
        return [to_column(values_at(table, place), name, self._n_jobs) for place, name in named]

    def blocks(self, is_wanted: Array, alone: Sequence[Hashable]) -> list[tuple[Array, Block]]:
        """Of the wanted columns that suit one, each with its columns' places in the table.

        The columns named `alone` share no block. Every column of a sparse matrix is in one.
        """
        is_shared = is_wanted.copy()
        is_shared[self.places_of(alone)] = False
        pieces = self._sparse_pieces if is_sparse(self._table) else self._dense_pieces

        def encode(piece: tuple[Array, Array | None]) -> list[tuple[Array, Block]]:
            places, values = piece
            if values is None:
                blocks = sparse_blocks(self.names[places], self._table, places)
            else:
                blocks = dense_blocks(self.names[places], values)
            return [(places[members], block) for members, block in blocks]

        tasks = list(pieces(is_shared))
        encoded = run(encode, tasks, self._n_jobs, 4 * _VALUES_A_BLOCK * len(tasks))
        return [placed for blocks in encoded for placed in blocks]

    def _sparse_pieces(self, is_shared: Array) -> Iterator[tuple[Array, Array | None]]:
        yield from ((np.array([place]), None) for place in np.flatnonzero(~is_shared))
        # Columns of about the same length go together, since each is padded to the longest.
        powers = np.frexp(np.diff(self._table.indptr))[1]
        for power in np.unique(powers).tolist():
            places = np.flatnonzero((powers == power) & is_shared)
            yield from (
                (places[span], None) for span in spans(len(places), _VALUES_A_BLOCK >> power or 1)
            )

    def _dense_pieces(self, is_shared: Array) -> Iterator[tuple[Array, Array | None]]:
        rows = len(self._table)
        if len(self.names) < _FEWEST_COLUMNS or rows > _MOST_ROWS:
            return
        for places, values in _arrays_by_dtype(self._table):
            shared = as_index(np.flatnonzero(is_shared[places]))
            places, values = places[shared], values[shared]
            if len(places) >= _FEWEST_COLUMNS:
                for span in spans(len(places), _VALUES_A_BLOCK // rows):
                    yield places[span], values[span]


def _arrays_by_dtype(table: Any) -> Iterator[tuple[Array, Array]]:
    """The places of the columns of each plain dtype of numbers, and their values[column, row]."""
    if type(table) is np.ndarray and table.ndim == 2 and _is_plain(table.dtype):
        yield np.arange(table.shape[1]), table.T
    elif isinstance(table, pd.DataFrame):
        yield from _pandas_arrays(table)
    elif is_polars(table, "DataFrame"):
        by_dtype: dict[Any, list[int]] = {}
        for place, series in enumerate(table.iter_columns()):
            if series.dtype.is_float() or (series.dtype.is_integer() and not series.null_count()):
                by_dtype.setdefault(series.dtype, []).append(place)
        for dtype, columns in by_dtype.items():
            if "128" not in str(dtype) and _is_plain((array := table[:, columns].to_numpy()).dtype):
                yield np.array(columns), array.T


def _pandas_arrays(frame: pd.DataFrame) -> Iterator[tuple[Array, Array]]:
    """From pandas' own blocks. If each column has one, any public way is slower than counting."""
    manager = getattr(frame, "_mgr", None)
    if manager is None or not hasattr(manager, "blknos"):
        return
    arrays = [block.values for block in manager.blocks]
    dtypes = [array.dtype if type(array) is np.ndarray else None for array in arrays]
    codes, distinct = pd.factorize(np.fromiter(dtypes, object, len(dtypes)))
    as_stored = np.lexsort((manager.blklocs, manager.blknos))
    for code, dtype in enumerate(distinct):
        if _is_plain(dtype):
            alike = list(itertools.compress(arrays, (codes == code).tolist()))
            places = as_stored[codes[manager.blknos[as_stored]] == code]
            yield places, alike[0] if len(alike) == 1 else np.concatenate(alike)


def _is_plain(dtype: np.dtype[Any]) -> bool:
    return dtype.isnative and (dtype.kind in "iu" or dtype in (np.float32, np.float64))
