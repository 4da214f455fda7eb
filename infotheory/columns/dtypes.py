"""One vector of any container and dtype to `Labels` or `Numbers`, by its values alone."""

from __future__ import annotations

import datetime
import numbers
import sys
from collections.abc import Hashable, Sequence
from decimal import Decimal
from importlib.util import find_spec
from typing import Any

import numpy as np
import pandas as pd

from infotheory.columns.column import Column, Labels, Numbers, any_or_none
from infotheory.columns.strings import (
    encode_categorical,
    encode_chunks,
    encode_copies,
    is_worth_a_kernel,
    take_in_order,
)
from infotheory.errors import InputError
from infotheory.runtime.arrays import Array
from infotheory.runtime.interrupts import import_whole

# A float64 tells whole numbers apart up to this size.
_EXACT_IN_FLOAT = 2**53
_PANDAS_CONTAINERS = (pd.Series, pd.Index)


def is_polars(value: object, kind: str) -> bool:
    """Whether `value` is an instance of the named Polars class. It never imports Polars."""
    polars = sys.modules.get("polars")
    return polars is not None and isinstance(value, getattr(polars, kind))


def is_dask(value: object) -> bool:
    """Whether `value` is a Dask DataFrame or Series. It never imports Dask."""
    frames = sys.modules.get("dask.dataframe")
    return frames is not None and isinstance(value, frames.DataFrame | frames.Series)


def refuse_dask(value: object, argument: Hashable) -> None:
    """Reading it here would silently gather all of its rows."""
    if is_dask(value):
        raise InputError(
            f"{argument} is a Dask collection, which cannot be used here. Apply this to each part "
            "with map_partitions, or pass a sample, as from .sample(frac=0.01).compute()."
        )


def to_column(vector: Any, name: Hashable, n_jobs: int | None = 1) -> Column:
    """Read a one-dimensional list, array or Series. The result may share its memory."""
    if type(vector) is pd.Categorical:
        return _from_categorical(vector, name)
    if isinstance(vector, _PANDAS_CONTAINERS):
        plain = isinstance(vector.dtype, np.dtype)
        vector = vector.to_numpy() if plain else vector.array
    if isinstance(vector, np.ma.MaskedArray):
        return _with_gaps(_from_numpy(vector.data, name), np.ma.getmaskarray(vector))
    if isinstance(vector, np.ndarray):
        return _from_numpy(vector, name)
    if isinstance(vector, pd.api.extensions.ExtensionArray):
        return _from_extension(vector, name, n_jobs)
    if is_polars(vector, "Series"):
        return _from_polars(vector, name, n_jobs)
    if type(vector).__module__.startswith("pyarrow"):
        return _from_extension(pd.arrays.ArrowExtensionArray(vector), name, n_jobs)
    if hasattr(vector, "__array__"):
        refuse_dask(vector, name)
        return _from_numpy(np.asarray(vector), name)
    # Not np.asarray, which would make 1 and "1" one label.
    return _from_objects(np.fromiter(vector, dtype=object), name)


def _from_numpy(array: Array, name: Hashable) -> Column:
    if not array.dtype.isnative:
        array = array.astype(array.dtype.newbyteorder("="))
    kind = array.dtype.kind
    if kind in "iu":
        return Numbers(name, array)
    if kind == "f":
        floats = array if array.itemsize in (4, 8) else array.astype(np.float64)
        has_gaps = len(floats) > 0 and np.isnan(floats.min())
        return Numbers(name, floats, np.isnan(floats) if has_gaps else None)
    if kind == "b":
        return Labels(name, array.astype(np.uint8), [False, True])
    if kind in "mM":
        return _from_times(pd.Index(array), name)
    return _from_objects(array.astype(object, copy=False), name)


def _from_times(times: pd.Index, name: Hashable) -> Numbers:
    return Numbers(name, times.asi8, any_or_none(times.isna()), times.dtype)


def _from_categorical(array: pd.Categorical, name: Hashable) -> Labels:
    dtype = array.dtype
    return Labels.from_signed(name, array.codes, dtype.categories, bool(dtype.ordered))


def _from_extension(array: Any, name: Hashable, n_jobs: int | None) -> Column:
    dtype = array.dtype
    if isinstance(array, pd.Categorical):
        return _from_categorical(array, name)
    if isinstance(dtype, np.dtype | pd.SparseDtype) or isinstance(
        array, pd.arrays.NumpyExtensionArray
    ):
        return _from_numpy(np.asarray(array), name)
    if dtype.kind in "iuf":
        filled = array.to_numpy(dtype=dtype.numpy_dtype, na_value=0)
        return _with_gaps(_from_numpy(filled, name), array.isna())
    if isinstance(dtype, pd.DatetimeTZDtype):
        return _from_times(pd.Index(array), name)
    if isinstance(dtype, pd.ArrowDtype) and hasattr(dtype.pyarrow_dtype, "index_type"):
        return _from_dictionary(array.__arrow_array__(), name)
    if isinstance(dtype, pd.ArrowDtype) and dtype.kind in "mM":
        return to_column(array.__arrow_array__().to_pandas(date_as_object=False), name)
    if isinstance(array, pd.arrays.ArrowExtensionArray):
        chunks = array.__arrow_array__()
        if str(chunks.type) in ("string", "large_string"):
            return _from_arrow_strings(array, name, n_jobs)
    try:
        codes, distinct = array.factorize()
    except NotImplementedError:  # Arrow cannot hash nested cells.
        return _from_objects(np.fromiter(array, dtype=object), name)
    if isinstance(dtype, pd.StringDtype):
        return Labels.from_signed(name, codes, distinct)
    return _from_distinct(codes, np.asarray(distinct, dtype=object), name)


def _from_arrow_strings(array: Any, name: Hashable, n_jobs: int | None) -> Labels:
    def by_arrow(texts: Any) -> Labels:
        codes, distinct = texts.factorize()
        return Labels.from_signed(name, codes, distinct)

    def labels_at(rows: Array) -> Labels:
        return by_arrow(array.dtype.__from_arrow__(take_in_order(chunks, rows)))

    chunks = array.__arrow_array__()
    labels = encode_chunks(chunks, labels_at, n_jobs) if is_worth_a_kernel(len(array)) else None
    return by_arrow(array) if labels is None else labels


def _from_dictionary(chunks: Any, name: Hashable) -> Column:
    if any(chunk.dictionary.null_count for chunk in chunks.chunks):  # No category may be null.
        chunks = chunks.cast(chunks.type.value_type).dictionary_encode()
    return to_column(chunks.to_pandas(), name)


def unmasked(values: Any) -> Any:
    """A masked array with NaN for what is masked. Anything else is returned as it is."""
    if not isinstance(values, np.ma.MaskedArray):
        return values
    if not np.ma.is_masked(values):
        return values.data
    return np.ma.filled(
        values.astype(np.float64 if values.dtype.kind in "biuf" else object), np.nan
    )


def _from_polars_text(series: Any, name: Hashable, n_jobs: int | None) -> Labels:
    """Of a String or a Categorical, whose codes may be into the labels of other columns too."""
    polars = sys.modules["polars"]

    def by_polars(texts: Any) -> Labels:
        strings = texts.cast(polars.String)
        return _from_enum(
            strings.cast(polars.Enum(strings.drop_nulls().unique(maintain_order=True))), name
        )

    def labels_at(rows: Array) -> Labels:
        return by_polars(series.gather(rows))

    labels = None
    if is_worth_a_kernel(len(series)) and series.dtype != polars.String:
        codes = series.to_physical().cast(polars.UInt32)
        if codes.null_count():
            codes = codes.fill_null((codes.max() or 0) + 1)
        labels = encode_categorical(codes.to_numpy(), labels_at, n_jobs)
    elif is_worth_a_kernel(len(series)) and find_spec("pyarrow") is not None:
        labels = encode_chunks(import_whole("pyarrow").chunked_array(series), labels_at, n_jobs)
        if labels is None:
            labels = encode_copies(series, labels_at, n_jobs)
    return by_polars(series) if labels is None else labels


def _from_enum(series: Any, name: Hashable, ordered: bool = False) -> Labels:
    codes = series.to_physical().cast(sys.modules["polars"].Int32).fill_null(-1).to_numpy()
    return Labels.from_signed(name, codes, series.dtype.categories.to_list(), ordered)


def _from_polars(series: Any, name: Hashable, n_jobs: int | None) -> Column:
    polars = sys.modules["polars"]
    dtype = series.dtype
    if dtype == polars.Enum:
        return _from_enum(series, name, ordered=True)
    if dtype in (polars.String, polars.Categorical):
        return _from_polars_text(series, name, n_jobs)
    if dtype.is_float() or (dtype.is_integer() and "128" not in str(dtype)):
        filled = _from_numpy(series.fill_null(0).to_numpy(), name)
        return _with_gaps(filled, series.is_null().to_numpy()) if series.null_count() else filled
    if dtype == polars.Datetime and dtype.time_zone:
        instants = pd.DatetimeIndex(series.to_numpy(), tz="UTC")
        return _from_times(instants.tz_convert(dtype.time_zone), name)
    if dtype in (polars.Datetime, polars.Date, polars.Duration, polars.Boolean):
        return _from_numpy(series.to_numpy(), name)
    return to_column(series.to_list(), name)


def _with_gaps(column: Column, gaps: Array) -> Column:
    if isinstance(column, Labels):
        codes = np.where(gaps, -1, column.codes.astype(np.int64))
        codes[codes == len(column.levels)] = -1
        return Labels.from_signed(column.name, codes, column.levels)
    column.gaps = any_or_none(gaps if column.gaps is None else gaps | column.gaps)
    return column


def factorize(objects: Array) -> tuple[Array, Array]:
    """Codes and distinct values of an object array. A missing value gets the code -1."""
    # Given only strings, pandas hashes them as C strings, which end at the first NUL.
    codes, distinct = pd.factorize(np.append(objects, np.array([None])))
    return codes[:-1], distinct


def _from_objects(objects: Array, name: Hashable) -> Column:
    try:
        codes, distinct = factorize(objects)
    except TypeError as error:
        raise InputError(
            f"{name!r} has cells that cannot be labels ({error}). Convert each to a tuple or a "
            "string, or explode the column into one value per row."
        ) from None
    return _from_distinct(codes, distinct, name)


def _from_distinct(codes: Array, distinct: Array, name: Hashable) -> Column:
    """Numbers and times held as objects are still numbers and times."""
    typed = _as_numbers(distinct, name)
    if typed is None:
        return Labels.from_signed(name, codes, distinct)
    return Numbers(name, typed.values[codes], any_or_none(codes < 0), typed.time_type)


def _as_numbers(distinct: Array, name: Hashable) -> Numbers | None:
    types = set(map(type, distinct))

    def all_are(*kinds: type) -> bool:
        return all(issubclass(found, kinds) for found in types)

    if all_are(bool):
        return None
    try:
        if all_are(datetime.timedelta, np.timedelta64):
            return _from_times(pd.TimedeltaIndex(distinct), name)
        if all_are(datetime.date, np.datetime64):
            return _from_times(pd.DatetimeIndex(distinct), name)
        if all_are(numbers.Real, Decimal):
            return Numbers(name, _exact_array(distinct.tolist(), all_are(numbers.Integral)))
    except (OverflowError, TypeError, ValueError):
        pass  # No array type keeps them apart (mixed time zones, 30-digit numbers): labels.
    return None


def _exact_array(values: Sequence[Any], whole: bool) -> Array:
    if not whole:
        floats = np.array(values, dtype=np.float64)
        if np.abs(floats).max() < _EXACT_IN_FLOAT or all(map(_is_exact_as_float, values)):
            return floats
        if any(value != int(value) for value in values):
            raise OverflowError
    integers = [int(value) for value in values]
    return np.array(integers, dtype=np.uint64 if min(integers) >= 0 else np.int64)


def _is_exact_as_float(value: Any) -> bool:
    return abs(value) < _EXACT_IN_FLOAT or bool(float(value) == value)


def to_floats(column: Column, what: str) -> Array:
    """A column that must be numeric, as floats with NaN for missing values."""
    if isinstance(column, Labels):
        levels = np.asarray(column.levels, dtype=object)
        if not all(isinstance(level, numbers.Real | np.bool_) for level in levels):
            raise InputError(f"{what} must be numbers, but {column.name!r} holds labels.")
        floats: Array = np.append(levels.astype(np.float64), np.nan)[column.codes]
        return floats
    floats = column.values.astype(np.float64, copy=False)
    return floats if column.gaps is None else np.where(column.gaps, np.nan, floats)


def as_floats(values: Any, argument: str, finite: bool = True) -> Array:
    """A copy of a parameter of any shape, such as a covariance."""
    refuse_dask(values, argument)
    try:
        array = np.array(unmasked(values), dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{argument} must be numbers, with none missing ({error}).") from None
    if np.isnan(array).any() or (finite and np.isinf(array).any()):
        raise InputError(f"{argument} has missing or infinite values.")
    return array
