"""Finds the columns of a variable, in `data=` or in the container it was passed as."""

from __future__ import annotations

import difflib
import sys
from collections.abc import Hashable, Iterable, Mapping, Sequence, Set
from typing import Any

import numpy as np
import pandas as pd

from infotheory.columns.column import Column, named_index
from infotheory.columns.dtypes import is_dask, is_polars, refuse_dask, to_column
from infotheory.errors import InputError, listing

_PANDAS_VECTORS = (pd.Series, pd.Index, pd.api.extensions.ExtensionArray)


def is_frame(value: object) -> bool:
    return isinstance(value, pd.DataFrame) or is_polars(value, "DataFrame")


def is_deferred(value: object) -> bool:
    """Whether it is a table that `as_frame` must first turn into a frame."""
    arrow = sys.modules.get("pyarrow")
    is_arrow = arrow is not None and isinstance(value, arrow.Table | arrow.RecordBatch)
    return is_arrow or is_polars(value, "LazyFrame")


def names_of_columns(table: Any) -> Sequence[Hashable]:
    """Without reading any. What is no table has none."""
    if is_deferred(table):
        return list(
            table.collect_schema().names() if is_polars(table, "LazyFrame") else table.column_names
        )
    is_table = is_frame(table) or (is_dask(table) and table.ndim == 2)
    return list(table.columns) if is_table else []


def as_frame(table: Any, variables: Mapping[str, Any] | None = None) -> Any:
    """An Arrow table or a LazyFrame as a frame, with only the columns that the `variables` name.

    Anything else is returned as it is.
    """
    if not is_deferred(table):
        return table
    if variables is not None:
        every = names_of_columns(table)
        known = ColumnNames(every)
        used = {
            known.position(name, argument)
            for argument, variable in variables.items()
            if could_be_names(variable) and not (argument == "weights" and not is_name(variable))
            for name in known.names_in(variable)
        }
        table = table.select([every[position] for position in sorted(used or {0})])
    if is_polars(table, "LazyFrame"):
        return table.collect()
    return table.to_pandas(types_mapper=pd.ArrowDtype)


def is_sparse(value: object) -> bool:
    """Whether `value` is a SciPy sparse matrix. It never imports SciPy."""
    sparse = sys.modules.get("scipy.sparse")
    return sparse is not None and hasattr(type(value), "tocsr") and bool(sparse.issparse(value))


def is_vector(value: object) -> bool:
    if isinstance(value, (np.ndarray, *_PANDAS_VECTORS)) or is_polars(value, "Series"):
        return True
    arrow = sys.modules.get("pyarrow")
    return arrow is not None and isinstance(value, arrow.Array | arrow.ChunkedArray)


def is_several(variable: Any, by_name: bool) -> bool:
    """Whether a variable has the form of several columns, even if there is just one."""
    is_table = (
        is_frame(variable) or is_deferred(variable) or (is_dask(variable) and variable.ndim == 2)
    )
    return is_table or (by_name and isinstance(variable, list | pd.Index))


def is_name(variable: Any) -> bool:
    """Whether what must be one column is the name of one."""
    return isinstance(variable, str | tuple) or not (
        hasattr(variable, "__iter__") or is_deferred(variable)
    )


def could_be_names(variable: Any) -> bool:
    """Whether a variable, passed with `data=`, names columns rather than holding observations."""
    if isinstance(variable, str | pd.Index):
        return True
    holds_rows = (
        is_vector(variable) or is_frame(variable) or is_dask(variable) or is_deferred(variable)
    )
    return not (holds_rows or _is_list_of_vectors(variable))


def by_position(vector: Any) -> Any:
    """A vector without its index, so that it pairs with any rows of the same length."""
    refuse_dask(vector, "This argument")
    if isinstance(vector, pd.DataFrame) and vector.shape[1] == 1:
        vector = vector.iloc[:, 0]
    if isinstance(vector, pd.Series):
        return vector.array
    if vector is None or is_vector(vector) or isinstance(vector, list):
        return vector
    return list(vector) if isinstance(vector, tuple) else np.asarray(vector)


def position_of(name: Any, names: Sequence[Hashable], argument: str) -> int:
    """Where `name` is among `names`, in which it must occur once."""
    if not isinstance(name, Hashable):
        raise InputError(f"{argument} must hold column names, not a {type(name).__name__}.")
    found = [position for position, other in enumerate(names) if other == name]
    if len(found) > 1:
        raise InputError(f"{argument}: {len(found)} columns are named {name!r}. Rename them.")
    if not found:
        by_text = {str(other).casefold(): other for other in names}
        close = difflib.get_close_matches(str(name).casefold(), by_text, n=1)
        hint = f"Did you mean {by_text[close[0]]!r}?" if close else f"There are {listing(names)}."
        raise InputError(f"{argument}: there is no column {name!r}. {hint}")
    return found[0]


class ColumnNames:
    """The names of a table's columns, for finding many of them without a search for each."""

    def __init__(self, names: Any) -> None:
        self._names = names
        self._positions: dict[Hashable, int | None] | None = None

    def names_in(self, variable: Any) -> list[Any]:
        """A name, or a list of names, as a list. A tuple is one name if there is such a column."""
        if isinstance(variable, tuple):
            is_name = pd.api.types.is_hashable(variable) and variable in self._by_name()
            return [variable] if is_name else list(variable)
        return list(variable) if isinstance(variable, list | range | pd.Index) else [variable]

    def position(self, name: Any, argument: str) -> int:
        """As `position_of`."""
        names = self._names
        found = None
        if isinstance(names, pd.Index) and _suits(names, name) and names.is_unique:
            found = names.get_loc(name) if name in names else None  # pandas keeps this lookup.
        if not isinstance(found, int) and pd.api.types.is_hashable(name):
            found = self._by_name().get(name)
        return found if isinstance(found, int) else position_of(name, list(names), argument)

    def _by_name(self) -> dict[Hashable, int | None]:
        """A name that several columns share has no position."""
        if self._positions is None:
            self._positions = {}
            for position, name in enumerate(self._names):
                self._positions[name] = None if name in self._positions else position
        return self._positions


def _suits(names: pd.Index, name: Any) -> bool:
    """Whether the index would find just what `==` does, and not, say, a date by its text."""
    if names.dtype.kind == "i":
        return isinstance(name, int | np.integer) and not isinstance(name, bool)
    return type(name) is str and names.nlevels == 1 and pd.api.types.is_string_dtype(names.dtype)


def check_same_columns(frame: Any, fitted: Sequence[Hashable]) -> None:
    """scikit-learn checks this only for names that are strings."""
    if not fitted or list(frame.columns) == list(fitted):
        return
    # Unlike a list, an index takes one NaN to be the same as another.
    if not named_index(list(frame.columns), None, object).equals(named_index(fitted, None, object)):
        raise InputError(
            f"X must have the columns that it had at fit, in order: {listing(fitted)}."
        )


def check_unique(names: Sequence[Hashable], argument: str) -> None:
    """Raise if two columns share a name."""
    if len(set(names)) < len(names):
        repeated = pd.Index(names, tupleize_cols=False)
        position_of(repeated[repeated.duplicated()][0], names, argument)


class ColumnReader:
    """Collects the columns of one call, and checks that their rows pair up."""

    def __init__(self, data: Any = None, n_jobs: int | None = 1) -> None:
        if data is not None and not is_frame(data):
            refuse_dask(data, "data")
            raise InputError(
                "data must be a pandas, Polars, Arrow or Dask table, or a Counts, Pmf or Gaussian, "
                f"not a {type(data).__name__}. Convert it, as with pd.DataFrame."
            )
        self._data = data
        self.n_jobs = n_jobs
        self._names = ColumnNames(() if data is None else data.columns)
        self._length: tuple[str, int] | None = None
        self._index: tuple[str, pd.Index] | None = None
        if data is not None:
            self.pair_up(data, len(data), "data")

    def is_names(self, variable: Any) -> bool:
        """Whether `variable` refers to columns of `data`, rather than holding observations."""
        return self._data is not None and could_be_names(variable)

    def columns(self, variable: Any, argument: str) -> list[Column]:
        """The columns of a variable. Those without a name are called after the argument."""
        if self.is_names(variable):
            found = [self._named(name, argument) for name in self._names.names_in(variable)]
        elif isinstance(variable := as_frame(variable), pd.DataFrame):
            found = [
                to_column(values_at(variable, k), name, self.n_jobs)
                for k, name in enumerate(variable)
            ]
            self.pair_up(variable, len(variable), argument)
        else:
            found = [self.vector(part, argument, name) for name, part in _split(variable, argument)]
        if not found:
            raise InputError(f"{argument} has no columns.")
        return found

    def distinct_columns(self, variable: Any, argument: str) -> list[Column]:
        """The same, where no two may share a name."""
        columns = self.columns(variable, argument)
        check_unique([column.name for column in columns], argument)
        return columns

    def column(self, variable: Any, argument: str) -> Column:
        """A variable that must be one column. A list is its observations."""
        if isinstance(variable, list) and variable and not _is_nested(variable):
            return self.vector(variable, argument, argument)
        found = self.columns(variable, argument)
        if len(found) > 1:
            raise InputError(f"{argument} must be one column, not {len(found)}.")
        return found[0]

    def vector(self, vector: Any, argument: str, name: Hashable) -> Column:
        column = to_column(vector, name, self.n_jobs)
        self.pair_up(vector, len(column), argument)
        return column

    def pair_up(self, container: Any, length: int, argument: str) -> None:
        """Check that a container has the same rows as those seen before it."""
        if length == 0:
            raise InputError(f"{argument} is empty. Pass at least one row.")
        if self._length is None:
            self._length = argument, length
        elif length != self._length[1]:
            raise InputError(
                f"{argument} has {length:,} rows but {self._length[0]} has {self._length[1]:,}. "
                "They must be observations of the same rows."
            )
        if not isinstance(container, pd.Series | pd.DataFrame):
            return
        if self._index is None:
            self._index = argument, container.index
        elif not container.index.equals(self._index[1]):
            raise InputError(
                f"{self._index[0]} and {argument} have different indexes, so rows could be paired "
                "by position or by label. Pass .to_numpy() to pair by position, or .align() them "
                "to pair by label."
            )

    def _named(self, name: Any, argument: str) -> Column:
        position = self._names.position(name, argument)
        return to_column(values_at(self._data, position), name, self.n_jobs)


def values_at(table: Any, position: int) -> Any:
    """A column of a frame or a 2-D array."""
    if isinstance(table, pd.DataFrame):
        # Building a Series would cost more than counting a short column, but is the public way.
        get_array = getattr(table, "_get_column_array", None)
        return table.iloc[:, position] if get_array is None else get_array(position)
    return table[:, position] if isinstance(table, np.ndarray) else table.to_series(position)


def _is_list_of_vectors(variable: Any) -> bool:
    return isinstance(variable, list | tuple) and len(variable) > 0 and is_vector(variable[0])


def _is_nested(variable: Sequence[Any]) -> bool:
    return isinstance(variable[0], list) or is_vector(variable[0])


def _split(variable: Any, argument: str) -> Iterable[tuple[Hashable, Any]]:
    """The named vectors in a container."""
    if isinstance(variable, pd.Series):
        return [(argument if variable.name is None else variable.name, variable)]
    if isinstance(variable, np.ndarray) and variable.ndim != 1:
        if variable.ndim != 2:
            raise InputError(
                f"{argument} has {variable.ndim} dimensions, but observations have one or two. "
                "If it is a table of counts or probabilities, wrap it in it.Counts or it.Pmf."
            )
        array = np.asarray(variable) if isinstance(variable, np.matrix) else variable
        return list(enumerate(array.T))
    if is_polars(variable, "DataFrame"):
        return [(series.name, series) for series in variable.get_columns()]
    if is_polars(variable, "Series"):
        return [(variable.name or argument, variable)]
    if _is_list_of_vectors(variable):
        return [
            named for i, part in enumerate(variable) for named in _split(part, f"{argument}[{i}]")
        ]
    _check_is_observations(variable, argument)
    return [(argument, variable)]


def _check_is_observations(variable: Any, argument: str) -> None:
    refuse_dask(variable, argument)
    if isinstance(variable, str):
        raise InputError(
            f"{argument} is the string {variable[:40]!r}. For a column name, pass data= too; for "
            "the characters of a text, pass list(text)."
        )
    if isinstance(variable, Mapping):
        raise InputError(
            f"{argument} is a dict. Wrap it in it.Counts or it.Pmf if it maps labels to counts or "
            "probabilities, or in pd.DataFrame if it holds columns."
        )
    if isinstance(variable, Set) or is_sparse(variable) or not isinstance(variable, Iterable):
        raise InputError(
            f"{argument} must be a Series, array or list of observations, or a column name with "
            f"data=, not a {type(variable).__name__}."
        )
    if isinstance(variable, list | tuple) and variable and isinstance(variable[0], list):
        raise InputError(
            f"{argument} holds lists, which cannot be labels. Pass np.array(...) if they are rows, "
            "np.column_stack(...) if they are columns, it.Counts(...) if they are a table of "
            "counts, or tuples if each is one label."
        )
