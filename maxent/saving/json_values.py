"""Labels and parameters to JSON and back. A type that JSON lacks is written as {tag: value}."""

from __future__ import annotations

import datetime
import json
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction
from types import UnionType
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from infotheory import InputError

# How writing a value under a tag that does not suit it, or reading it back, can fail.
_UNSUITED = (AttributeError, LookupError, OverflowError, TypeError, ValueError)


class _Tag(NamedTuple):
    """A type that JSON lacks, how to write it, and how to read it."""

    kind: type | UnionType
    write: Callable[[Any], Any]
    read: Callable[[Any], Any]


def _write_zoned(time: datetime.datetime) -> list[str]:
    """An offset alone would not say what the clocks do. The name is zoneinfo's, or else pytz's."""
    zone: Any = time.tzinfo
    zone_name = getattr(zone, "key", None) or zone.zone
    return [pd.Timestamp(time).tz_convert("UTC").isoformat(), zone_name]


def _read_zoned(written: list[str]) -> pd.Timestamp:
    return pd.Timestamp(written[0]).tz_convert(written[1])


def _read_interval(written: list[Any]) -> pd.Interval:
    left, right, closed = written
    if getattr(left, "tzinfo", None) is not None:  # Its ends must share a zone, not just offsets.
        right = right.tz_convert(left.tzinfo)
    return pd.Interval(left, right, closed)


def _write_ticks(time: np.datetime64 | np.timedelta64) -> list[int | str]:
    return [int(time.astype(np.int64)), time.dtype.name]


def _read_ticks(written: list[Any]) -> object:
    ticks, dtype = written
    return np.int64(ticks).astype(dtype)


# A value gets the first tag under which it comes back the same.
_TAGS = {
    "tuple": _Tag(tuple, list, tuple),
    "dict": _Tag(dict, lambda value: [list(item) for item in value.items()], dict),
    "objects": _Tag(np.ndarray, list, lambda values: np.fromiter(values, dtype=object)),
    "interval": _Tag(pd.Interval, lambda v: [v.left, v.right, v.closed], _read_interval),
    "zoned": _Tag(datetime.datetime, _write_zoned, _read_zoned),
    "timestamp": _Tag(datetime.datetime, lambda value: value.isoformat(), pd.Timestamp),
    "date": _Tag(datetime.date, lambda value: value.isoformat(), datetime.date.fromisoformat),
    "time": _Tag(datetime.time, lambda value: value.isoformat(), datetime.time.fromisoformat),
    "timedelta": _Tag(datetime.timedelta, lambda v: pd.Timedelta(v).isoformat(), pd.Timedelta),
    "duration": _Tag(datetime.timedelta, lambda v: pd.Timedelta(v).to_timedelta64(), pd.Timedelta),
    "ticks": _Tag(np.datetime64 | np.timedelta64, _write_ticks, _read_ticks),
    "period": _Tag(pd.Period, lambda value: [str(value), value.freqstr], lambda v: pd.Period(*v)),
    "decimal": _Tag(Decimal, str, Decimal),
    "fraction": _Tag(Fraction, str, Fraction),
    "bytes": _Tag(bytes, bytes.hex, bytes.fromhex),
}


def to_json(value: object) -> Any:
    """It raises unless `from_json` gives the same value back."""
    if type(value) is str and value.isascii():  # Most of a vocabulary needs no test.
        return value
    if isinstance(value, list):
        return [to_json(item) for item in value]
    plain = value
    # NumPy counts a duration as a number, but `item` would lose its unit.
    if isinstance(value, np.number | np.bool_ | np.str_) and not isinstance(value, np.timedelta64):
        plain = value.item()
    if plain is None or isinstance(plain, bool | int | float | str):
        if _comes_back(value, plain):
            return plain
    else:
        for name, tag in _TAGS.items():
            if not isinstance(plain, tag.kind):
                continue
            try:
                content = tag.write(plain)
            except _UNSUITED:
                continue
            written = {name: to_json(content)}
            if _comes_back(value, written):
                return written
    # Python refuses to spell a very long integer.
    shown = f"of {value.bit_length():,} bits" if isinstance(value, int) else repr(value)
    raise InputError(
        f"The label or parameter {shown}, of type {type(value).__name__}, cannot be saved. Use "
        "text, numbers or times."
    )


def from_json(written: object) -> Any:
    if isinstance(written, dict):
        ((tag, content),) = written.items()
        return _TAGS[tag].read(from_json(content))
    if isinstance(written, list):
        return [from_json(item) for item in written]
    return written


def _comes_back(value: object, written: object) -> bool:
    try:
        return _is_same(value, from_json(json.loads(json.dumps(written))))
    except _UNSUITED:
        return False


def _is_same(value: object, loaded: Any) -> bool:
    """Labels are found by hash and equality. A container's items have been tested already."""
    if isinstance(value, np.ndarray):
        return bool(value.ndim == 1)
    if isinstance(value, tuple | dict):
        return len(value) == len(loaded)
    if pd.isna(value):
        return bool(pd.isna(loaded))
    return bool(value == loaded) and hash(value) == hash(loaded)
