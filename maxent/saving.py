"""Saves fitted models as arrays and JSON. docs/saving.md describes the format."""

from __future__ import annotations

import datetime
import json
import os
import uuid
import zipfile
from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from infotheory.errors import InputError
from maxent.classifier.estimator import MaxEntClassifier
from maxent.designs.encoders import Encoder
from maxent.designs.functions import named_functions
from maxent.glm.estimator import GLM

FORMAT, VERSION = "maxent-model", 1

_MODELS = {"MaxEntClassifier": MaxEntClassifier, "GLM": GLM}
# Labels that JSON lacks: the type, how to write it, and how to read it.
_TAGS: dict[str, tuple[Any, Any, Any]] = {
    "tuple": (tuple, list, tuple),
    "dict": (dict, lambda value: [list(item) for item in value.items()], dict),
    "interval": (pd.Interval, lambda v: [v.left, v.right, v.closed], lambda v: pd.Interval(*v)),
    "timestamp": (datetime.datetime, lambda value: value.isoformat(), pd.Timestamp),
    "date": (datetime.date, lambda value: value.isoformat(), datetime.date.fromisoformat),
    "timedelta": (datetime.timedelta, lambda v: pd.Timedelta(v).isoformat(), pd.Timedelta),
    "period": (pd.Period, lambda value: [str(value), value.freqstr], lambda v: pd.Period(*v)),
    "decimal": (Decimal, str, Decimal),
    "objects": (np.ndarray, list, lambda values: np.fromiter(values, dtype=object)),
}


def save(model: MaxEntClassifier | GLM, path: str | os.PathLike[str]) -> None:
    """Write a fitted model to one file. If that fails, what was at `path` stays whole.

    Feature functions are code, and are not saved. Pass them to `load`.
    """
    if type(model) not in _MODELS.values():
        raise InputError(
            f"model must be a MaxEntClassifier or a GLM, not a {type(model).__name__}."
        )
    check_is_fitted(model, "coef_")
    fitted = {name: value for name, value in vars(model).items() if name.endswith("_")}
    arrays: dict[str, Any] = {
        n: v for n, v in fitted.items() if isinstance(v, np.ndarray) and v.dtype != object
    }
    header = {
        "format": FORMAT,
        "version": VERSION,
        "model": type(model).__name__,
        "parameters": {n: _to_json(v) for n, v in model.get_params().items() if n != "features"},
        "encoder": {name: _to_json(value) for name, value in vars(fitted.pop("encoder_")).items()},
        "attributes": {n: _to_json(v) for n, v in fitted.items() if n not in arrays},
    }
    target = Path(path).resolve()
    partial = target.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with partial.open("xb") as file:
            np.savez(file, header=np.frombuffer(json.dumps(header).encode(), np.uint8), **arrays)
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            partial.chmod(target.stat().st_mode)
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def load(path: str | os.PathLike[str], features: Any = None) -> Any:
    """Read a model that `save` wrote. It runs no code from the file."""
    with open(path, "rb") as file:
        try:
            with np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
                arrays = dict(archive)
            header = json.loads(arrays.pop("header").tobytes())
            version = {FORMAT: header["version"]}[header["format"]]
            model = _build(header, arrays) if version == VERSION else None
        except (
            zipfile.BadZipFile,
            AttributeError,
            EOFError,
            KeyError,
            TypeError,
            ValueError,
        ) as error:
            raise InputError(
                f"{path} is not a saved maxent model, or is damaged ({error})."
            ) from None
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


def _build(header: dict[str, Any], arrays: dict[str, Any]) -> Any:
    parts = ("parameters", "encoder", "attributes")
    parameters, encoder, attributes = (
        {n: _from_json(v) for n, v in header[p].items()} for p in parts
    )
    model = _MODELS[header["model"]](**parameters)
    vars(model).update({n: v for n, v in (attributes | arrays).items() if n.endswith("_")})
    model.encoder_ = Encoder(**encoder)
    if model.coef_.shape[-1] != len(model.encoder_.names):
        raise ValueError("its weights do not match its columns")
    return model


def _to_json(value: Any) -> Any:
    value = value.item() if isinstance(value, np.number | np.bool_ | np.str_) else value
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, list):
        return [_to_json(item) for item in value]
    for tag, (kind, write, _) in _TAGS.items():
        if isinstance(value, kind):
            return {tag: _to_json(write(value))}
    raise InputError(f"The label {value!r} cannot be saved. Use text, numbers or times as labels.")


def _from_json(value: Any) -> Any:
    if isinstance(value, dict):
        ((tag, written),) = value.items()
        return _TAGS[tag][2](_from_json(written))
    return [_from_json(item) for item in value] if isinstance(value, list) else value
