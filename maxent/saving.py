"""Saves fitted models as arrays and JSON. docs/saving.md describes the format."""

from __future__ import annotations

import datetime
import io
import json
import numbers
import os
import stat
import uuid
import zipfile
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from infotheory import InputError
from maxent.classifier.estimator import MaxEntClassifier
from maxent.designs.encoders import Encoder
from maxent.designs.functions import named_functions
from maxent.families.links import RESPONSES
from maxent.glm.estimator import GLM

FORMAT, VERSION = "maxent-model", 1

_MODELS = {"MaxEntClassifier": MaxEntClassifier, "GLM": GLM}
_NUMBER = (numbers.Real,)
_FLAG = (numbers.Real, type(None))
# The parameters and plain attributes that every file of this version has, and their types.
_REQUIRED: dict[str, dict[str, tuple[type, ...]]] = {
    "MaxEntClassifier": {
        **dict.fromkeys(["C", "l1_ratio", "tol", "max_iter", "n_iter_"], _NUMBER),
        "solver": (str,),
        "class_weight": (dict, str, type(None)),
        "progress": _FLAG,
    },
    "GLM": {
        **dict.fromkeys(["alpha", "tol", "max_iter", "n_iter_", "intercept_"], _NUMBER),
        **dict.fromkeys(["df_resid_", "deviance_", "dispersion_", "aic_"], _NUMBER),
        **dict.fromkeys(["family", "link_"], (str,)),
        "link": (str, type(None)),
        "robust": _FLAG,
    },
}


def save(model: MaxEntClassifier | GLM, path: str | os.PathLike[str]) -> None:
    """Write a fitted model to one file. If that fails, what was at `path` stays whole.

    A model that `load` would not give back as it is raises `InputError`, and nothing is written.
    Feature functions are code, and are not saved. Pass them to `load`.
    """
    if type(model) not in _MODELS.values():
        raise InputError(
            f"model must be a MaxEntClassifier or a GLM, not a {type(model).__name__}."
        )
    check_is_fitted(model, "coef_")
    fitted = {name: value for name, value in vars(model).items() if name.endswith("_")}
    arrays: dict[str, Any] = {
        n: v for n, v in fitted.items() if isinstance(v, np.ndarray) and not v.dtype.hasobject
    }
    header = {
        "format": FORMAT,
        "version": VERSION,
        "model": type(model).__name__,
        "parameters": {n: _to_json(v) for n, v in model.get_params().items() if n != "features"},
        "encoder": {name: _to_json(value) for name, value in vars(fitted.pop("encoder_")).items()},
        "attributes": {n: _to_json(v) for n, v in fitted.items() if n not in arrays},
        "arrays": _describe(arrays),
    }
    try:
        text = json.dumps(header).encode()
        _build(json.loads(text), arrays)
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"This model cannot be saved ({error}). If it was changed since its fit, or its last "
            "fit failed, fit it again."
        ) from None
    _write(Path(path).resolve(), {"header": np.frombuffer(text, np.uint8), **arrays})


def _write(target: Path, members: dict[str, Any]) -> None:
    """Into a new file, which nobody may read who could not read the old one."""
    old = target.stat() if target.exists() else None
    partial = target.with_name(f".{uuid.uuid4().hex}.partial")
    mode = 0o666 if old is None else old.st_mode & 0o600
    try:
        with open(partial, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            np.savez(file, **members)
            file.flush()
            os.fsync(file.fileno())
        if old is not None:
            _share_like(partial, old)
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def _share_like(path: Path, old: os.stat_result) -> None:
    mode = stat.S_IMODE(old.st_mode)
    if path.stat().st_gid != old.st_gid:
        try:
            os.chown(path, -1, old.st_gid)
        except OSError:  # The group's rights would go to another group.
            mode &= ~stat.S_IRWXG
    path.chmod(mode)


def load(path: str | os.PathLike[str], features: Any = None) -> Any:
    """Read a model that `save` wrote. It runs no code from the file."""
    content = Path(path).read_bytes()
    try:
        arrays = _read_members(content)
        header = json.loads(arrays.pop("header").tobytes())
        version = header["version"]
        _require(header["format"] == FORMAT, "its format")
        _require(type(version) is int and version >= 1, "its version")
        model = _build(header, arrays) if version == VERSION else None
    except Exception as error:  # The parsers of zip, npy, JSON and dates raise all kinds.
        raise InputError(f"{path} is not a saved maxent model, or is damaged ({error}).") from None
    if model is None:
        raise InputError(f"{path} has format version {version}, which is newer. Upgrade maxent.")
    if (model.encoder_.kind == "functions") != (features is not None):
        raise InputError("Pass features= to load exactly if the model was fitted with them.")
    if features is not None:
        functions, names = named_functions(features), model.encoder_.names
        if functions is not None and not set(names) <= set(functions):
            raise InputError(
                f"features must include those that the model was fitted with: {names}."
            )
        model.features = (
            features if functions is None else {name: functions[name] for name in names}
        )
    return model


def _read_members(content: bytes) -> dict[str, Any]:
    """Each is read whole first. `np.load` may stop before the end, where its checksum is tested."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {
            name.removesuffix(".npy"): np.lib.format.read_array(
                io.BytesIO(archive.read(name)), allow_pickle=False
            )
            for name in archive.namelist()
        }


def _describe(arrays: dict[str, Any]) -> dict[str, Any]:
    return {name: [array.dtype.str, list(array.shape)] for name, array in arrays.items()}


def _build(header: dict[str, Any], arrays: dict[str, Any]) -> Any:
    """The model, unless its parts do not fit together."""
    parts = ("parameters", "encoder", "attributes")
    parameters, encoder, attributes = (
        {n: _from_json(v) for n, v in header[p].items()} for p in parts
    )
    _require("arrays" not in header or header["arrays"] == _describe(arrays), "its list of arrays")
    for name, types in _REQUIRED[header["model"]].items():
        _require(isinstance((attributes if name.endswith("_") else parameters)[name], types), name)
    model = _MODELS[header["model"]](**parameters)
    vars(model).update({n: v for n, v in (attributes | arrays).items() if n.endswith("_")})
    _require(encoder.keys() >= {"columns", "levels"}, "its encoder")
    model.encoder_ = Encoder(**encoder)
    _check_columns(model)
    for name, shape in _shapes(model).items():
        array = vars(model)[name]
        is_floats = isinstance(array, np.ndarray) and array.dtype.char == "d"
        _require(is_floats and array.shape == shape, name)
    return model


def _require(holds: bool, subject: str) -> None:
    if not holds:
        raise ValueError(f"{subject} is not as a fit leaves it")


def _are_distinct(labels: Any) -> bool:
    return isinstance(labels, list) and len(set(labels)) == len(labels)


def _check_columns(model: Any) -> None:
    encoder = model.encoder_
    names, columns, levels = encoder.names, encoder.columns, encoder.levels
    _require(encoder.kind in ("matrix", "frame", "dicts", "texts", "functions"), "the kind of X")
    if encoder.kind == "frame":
        _require(_are_distinct(columns) and isinstance(levels, list), "the list of columns")
        are_labels = (labels is None or _are_distinct(labels) for labels in levels)
        _require(len(levels) == len(columns) and all(are_labels), "the list of levels")
        width = sum(1 if labels is None else len(labels) for labels in levels)
        # Two may be the same, as when a column is named "a=b", so the set only shows they hash.
        _require(isinstance(names, list) and len(set(names)) <= len(names) == width, "a name")
        _require(model.n_features_in_ == len(columns), "n_features_in_")
    else:
        _require(_are_distinct(names) and columns == levels == [], "the list of names")
        _require(encoder.kind != "matrix" or model.n_features_in_ == len(names), "n_features_in_")
    if encoder.kind in ("matrix", "frame") and "feature_names_in_" in vars(model):
        _require(model.feature_names_in_.tolist() == columns, "feature_names_in_")


def _shapes(model: Any) -> dict[str, tuple[int, ...]]:
    """Of the fitted arrays. It checks what they follow from."""
    width = len(model.encoder_.names)
    if isinstance(model, GLM):
        links = {link for response in RESPONSES.values() for link in response.links}
        _require(model.family in RESPONSES and model.link_ in links, "the family or its link")
        return {"coef_": (width,), "estimates_": (width + 1,), "std_errors_": (width + 1,)}
    classes = model.classes_
    _require(classes.ndim == 1 and len(classes) > 1 and _are_distinct(list(classes)), "classes_")
    rows = 1 if len(classes) == 2 or model.encoder_.kind == "functions" else len(classes)
    return {"coef_": (rows, width), "intercept_": (rows,), "history_": (len(model.history_),)}


class _Tag(NamedTuple):
    """A type that JSON lacks, how to write it, and how to read it."""

    kind: Any
    write: Callable[[Any], Any]
    read: Callable[[Any], Any]


def _write_zoned(time: datetime.datetime) -> list[str]:
    """An offset alone would not say what the clocks do. The name is zoneinfo's, or else pytz's."""
    zone: Any = time.tzinfo
    return [
        pd.Timestamp(time).tz_convert("UTC").isoformat(),
        getattr(zone, "key", None) or zone.zone,
    ]


def _read_interval(written: list[Any]) -> pd.Interval:
    left, right, closed = written
    if getattr(left, "tzinfo", None) is not None:  # Its ends must share a zone, not just offsets.
        right = right.tz_convert(left.tzinfo)
    return pd.Interval(left, right, closed)


def _write_ticks(time: Any) -> list[Any]:
    return [int(time.astype(np.int64)), time.dtype.name]


def _read_ticks(written: list[Any]) -> Any:
    return np.int64(written[0]).astype(written[1])


# A value gets the first tag under which it comes back the same.
_TAGS = {
    "tuple": _Tag(tuple, list, tuple),
    "dict": _Tag(dict, lambda value: [list(item) for item in value.items()], dict),
    "objects": _Tag(np.ndarray, list, lambda values: np.fromiter(values, dtype=object)),
    "interval": _Tag(pd.Interval, lambda v: [v.left, v.right, v.closed], _read_interval),
    "zoned": _Tag(datetime.datetime, _write_zoned, lambda v: pd.Timestamp(v[0]).tz_convert(v[1])),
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


def _to_json(value: Any) -> Any:
    """It raises unless `_from_json` gives the same value back."""
    if type(value) is str and value.isascii():  # Most of a vocabulary needs no test.
        return value
    if isinstance(value, list):
        return [_to_json(item) for item in value]
    is_numpy = isinstance(value, np.number | np.bool_ | np.str_)
    plain = value.item() if is_numpy and not isinstance(value, np.timedelta64) else value
    is_native = plain is None or isinstance(plain, bool | int | float | str)
    tags = [name for name, tag in _TAGS.items() if isinstance(plain, tag.kind)]
    for name in [None] if is_native else tags:
        try:
            written = plain if name is None else {name: _to_json(_TAGS[name].write(plain))}
            if _is_same(value, _from_json(json.loads(json.dumps(written)))):
                return written
        except InputError:
            raise
        except (AttributeError, LookupError, OverflowError, TypeError, ValueError):
            continue
    shown = f"of {value.bit_length():,} bits" if isinstance(value, int) else repr(value)
    raise InputError(
        f"The label or parameter {shown}, of type {type(value).__name__}, cannot be saved. Use "
        "text, numbers or times."
    )


def _is_same(value: Any, loaded: Any) -> bool:
    """Labels are found by hash and equality. A container's items have been tested already."""
    if isinstance(value, np.ndarray):
        return bool(value.ndim == 1)
    if isinstance(value, tuple | dict):
        return len(value) == len(loaded)
    if pd.isna(value):
        return bool(pd.isna(loaded))
    return bool(value == loaded) and hash(value) == hash(loaded)


def _from_json(value: Any) -> Any:
    if isinstance(value, dict):
        ((tag, written),) = value.items()
        return _TAGS[tag].read(_from_json(written))
    return [_from_json(item) for item in value] if isinstance(value, list) else value
