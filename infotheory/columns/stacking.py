"""Splits a table of any kind into blocks, and the columns that are better read one by one."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from infotheory.columns.blocks import Block, category_blocks, dense_blocks, sparse_blocks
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
# With fewer long columns than this, the threads share each one's rows instead.
_COLUMNS_FOR_THREADS = 16
# A block of this many values stays in the cache while it is read.
_VALUES_A_BLOCK = 1 << 19
_STEPS_A_BLOCK = 4 * _VALUES_A_BLOCK
# A category's code is a byte, and a number is usually eight.
_CODES_A_VALUE = 8

# A block, after the places of its columns.
Placed: TypeAlias = tuple[Array, Block]


class _Piece(NamedTuple):
    """The places of some columns, and what makes blocks of them, given their names."""

    places: Array
    make_blocks: Callable[[pd.Index], Iterator[Placed]]


class _Stack(NamedTuple):
    """The `values[column, row]` of one dtype, which may be the codes of categories."""

    places: Array
    values: Array
    are_codes: bool = False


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
        vectors = [(values_at(table, place), name) for place, name in named]
        if len(places) < _COLUMNS_FOR_THREADS or len(table) <= _MOST_ROWS:
            return [to_column(vector, name, self._n_jobs) for vector, name in vectors]
        return run(lambda pair: to_column(*pair), vectors, self._n_jobs, len(table) * len(places))

    def blocks(self, is_wanted: Array, alone: Sequence[Hashable], most_labels: int) -> list[Placed]:
        """Of the wanted columns that suit one: numbers, and categories with up to `most_labels`.

        The columns named `alone` share no block. Every column of a sparse matrix is in one.
        """
        is_shared = is_wanted.copy()
        is_shared[self.places_of(alone)] = False
        if is_sparse(self._table):
            pieces = list(self._sparse_pieces(is_shared))
        else:
            pieces = list(self._dense_pieces(is_shared, most_labels))

        def encode(piece: _Piece) -> list[Placed]:
            blocks = piece.make_blocks(self.names[piece.places])
            return [(piece.places[members], block) for members, block in blocks]

        encoded = run(encode, pieces, self._n_jobs, _STEPS_A_BLOCK * len(pieces))
        return [placed for blocks in encoded for placed in blocks]

    def _sparse_pieces(self, is_shared: Array) -> Iterator[_Piece]:
        together = [np.array([place]) for place in np.flatnonzero(~is_shared)]
        # Columns of about the same length go together, since each is padded to the longest.
        powers = np.frexp(np.diff(self._table.indptr))[1]
        for power in np.unique(powers).tolist():
            alike = np.flatnonzero((powers == power) & is_shared)
            together += [alike[span] for span in spans(len(alike), _VALUES_A_BLOCK >> power or 1)]
        for places in together:
            yield _Piece(places, partial(sparse_blocks, matrix=self._table, columns=places))

    def _dense_pieces(self, is_shared: Array, most_labels: int) -> Iterator[_Piece]:
        rows = len(self._table)
        if len(self.names) < _FEWEST_COLUMNS or rows > _MOST_ROWS:
            return
        for places, values, are_codes in _arrays_by_dtype(self._table):
            shared = as_index(np.flatnonzero(is_shared[places]))
            places, values = places[shared], values[shared]
            if len(places) < _FEWEST_COLUMNS:
                continue
            for span in spans(
                len(places), _VALUES_A_BLOCK * (_CODES_A_VALUE if are_codes else 1) // rows
            ):
                if are_codes:
                    make_blocks = partial(category_blocks, codes=values[span], most=most_labels)
                else:
                    make_blocks = partial(dense_blocks, values=values[span])
                yield _Piece(places[span], make_blocks)


def _arrays_by_dtype(table: Any) -> Iterator[_Stack]:
    if type(table) is np.ndarray and table.ndim == 2 and _is_plain(table.dtype):
        yield _Stack(np.arange(table.shape[1]), table.T)
    elif isinstance(table, pd.DataFrame):
        yield from _pandas_arrays(table)
    elif is_polars(table, "DataFrame"):
        by_dtype: dict[Any, list[int]] = {}
        for place, series in enumerate(table.iter_columns()):
            if series.dtype.is_float() or (series.dtype.is_integer() and not series.null_count()):
                by_dtype.setdefault(series.dtype, []).append(place)
        for dtype, columns in by_dtype.items():
            if "128" not in str(dtype) and _is_plain((array := table[:, columns].to_numpy()).dtype):
                yield _Stack(np.array(columns), array.T)


def _pandas_arrays(frame: pd.DataFrame) -> Iterator[_Stack]:
    """From pandas' own blocks. If each column has one, any public way is slower than counting."""
    manager = getattr(frame, "_mgr", None)
    if manager is None or not hasattr(manager, "blknos"):
        return
    arrays = [block.values for block in manager.blocks]
    as_stored = np.lexsort((manager.blklocs, manager.blknos))

    def places_in(blocks: Sequence[int] | Array) -> Array:
        is_chosen = np.zeros(len(arrays), dtype=bool)
        is_chosen[blocks] = True
        places: Array = as_stored[is_chosen[manager.blknos[as_stored]]]
        return places

    dtypes = [array.dtype if type(array) is np.ndarray else None for array in arrays]
    kinds, distinct = pd.factorize(np.fromiter(dtypes, object, len(dtypes)))
    for kind, dtype in enumerate(distinct):
        if _is_plain(dtype):
            blocks = np.flatnonzero(kinds == kind)
            alike = [arrays[block] for block in blocks.tolist()]
            yield _Stack(places_in(blocks), alike[0] if len(alike) == 1 else np.concatenate(alike))
    others = np.flatnonzero(kinds < 0).tolist()
    codes = {k: arrays[k].codes for k in others if type(arrays[k]) is pd.Categorical}
    if narrow := [block for block in codes if codes[block].itemsize == 1]:
        stacked = np.concatenate([codes[block] for block in narrow]).reshape(len(narrow), -1)
        yield _Stack(places_in(narrow), stacked, are_codes=True)


def _is_plain(dtype: np.dtype[Any]) -> bool:
    return dtype.isnative and (dtype.kind in "iu" or dtype in (np.float32, np.float64))
