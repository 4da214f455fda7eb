"""A model as a JSON header and some arrays, and back again if those fit together."""

from __future__ import annotations

import numbers
from types import NoneType
from typing import Any, TypeAlias

import numpy as np

from infotheory.internal import Array
from maxent.classifier.estimator import MaxEntClassifier
from maxent.designs.encoders import Encoder
from maxent.glm.estimator import ERRORS, GLM, NEED_WEIGHT_TYPE, upgrade
from maxent.glm.responses import RESPONSES
from maxent.saving.json_values import from_json, to_json

Estimator: TypeAlias = MaxEntClassifier | GLM
Header: TypeAlias = dict[str, Any]

FORMAT = "maxent-model"
VERSION = 1
ESTIMATORS = {"MaxEntClassifier": MaxEntClassifier, "GLM": GLM}

_NUMBER = (numbers.Real,)
_FLAG = (numbers.Real, NoneType)
# The parameters and plain attributes that every file of this version has, and their types.
_REQUIRED: dict[str, dict[str, tuple[type, ...]]] = {
    "MaxEntClassifier": {
        **dict.fromkeys(["C", "l1_ratio", "tol", "max_iter", "n_iter_"], _NUMBER),
        "solver": (str,),
        "class_weight": (dict, str, NoneType),
        "progress": _FLAG,
    },
    "GLM": {
        **dict.fromkeys(["alpha", "tol", "max_iter", "n_iter_", "intercept_"], _NUMBER),
        "deviance_": _NUMBER,
        **dict.fromkeys(["family", "link_"], (str,)),
        "link": (str, NoneType),
        "robust": (*_FLAG, str),
    },
}


def take_apart(model: Estimator) -> tuple[Header, dict[str, Array]]:
    """As in scikit-learn, the names of the fitted attributes end in an underscore."""
    arrays = {}
    attributes = {}
    for name, value in vars(model).items():
        if not name.endswith("_") or name == "encoder_":
            continue
        if isinstance(value, np.ndarray) and not value.dtype.hasobject:
            arrays[name] = value
        else:
            attributes[name] = value
    parameters = {name: value for name, value in model.get_params().items() if name != "features"}
    header = {
        "format": FORMAT,
        "version": VERSION,
        "model": type(model).__name__,
        "parameters": _write_section(parameters),
        "encoder": _write_section(vars(model.encoder_)),
        "attributes": _write_section(attributes),
        "arrays": _describe(arrays),
    }
    return header, arrays


def version_of(header: Header) -> int:
    """It raises unless the header is of this format."""
    version: int = header["version"]
    _require(header["format"] == FORMAT, "its format")
    _require(type(version) is int and version >= 1, "its version")
    return version


def put_together(header: Header, arrays: dict[str, Array]) -> Estimator:
    """It raises unless the parts are as a fit leaves them."""
    parameters = _read_section(header["parameters"])
    encoder = _read_section(header["encoder"])
    attributes = _read_section(header["attributes"])
    if "arrays" in header:
        _require(header["arrays"] == _describe(arrays), "its list of arrays")
    for name, types in _REQUIRED[header["model"]].items():
        section = attributes if name.endswith("_") else parameters
        _require(isinstance(section[name], types), name)

    model: Estimator = ESTIMATORS[header["model"]](**parameters)
    fitted = {name: value for name, value in (attributes | arrays).items() if name.endswith("_")}
    model.__dict__.update(fitted)
    _require("columns" in encoder and "levels" in encoder, "its encoder")
    model.encoder_ = Encoder(**encoder)
    _check_columns(model)
    if isinstance(model, GLM):
        is_old = "weight_type" not in parameters
        if is_old:
            upgrade(model)
        _check_glm(model, is_old)
    else:
        _check_classifier(model)
    return model


def _write_section(values: dict[str, Any]) -> dict[str, Any]:
    return {name: to_json(value) for name, value in values.items()}


def _read_section(section: dict[str, Any]) -> dict[str, Any]:
    return {name: from_json(written) for name, written in section.items()}


def _describe(arrays: dict[str, Array]) -> dict[str, list[object]]:
    return {name: [array.dtype.str, list(array.shape)] for name, array in arrays.items()}


def _require(holds: bool, subject: str) -> None:
    if not holds:
        raise ValueError(f"{subject} is not as a fit leaves it")


def _are_distinct(labels: object) -> bool:
    return isinstance(labels, list) and len(set(labels)) == len(labels)


def _check_columns(model: Estimator) -> None:
    encoder = model.encoder_
    _require(encoder.kind in ("matrix", "frame", "dicts", "texts", "functions"), "the kind of X")
    if encoder.kind == "frame":
        _check_frame_encoder(encoder)
        _require(model.n_features_in_ == len(encoder.columns), "n_features_in_")
    else:
        has_no_columns = encoder.columns == [] and encoder.levels == []
        _require(_are_distinct(encoder.names) and has_no_columns, "the list of names")
    if encoder.kind == "matrix":
        _require(model.n_features_in_ == len(encoder.names), "n_features_in_")
    if encoder.kind in ("matrix", "frame") and "feature_names_in_" in vars(model):
        _require(model.feature_names_in_.tolist() == encoder.columns, "feature_names_in_")


def _check_frame_encoder(encoder: Encoder) -> None:
    names, columns, levels = encoder.names, encoder.columns, encoder.levels
    _require(_are_distinct(columns) and isinstance(levels, list), "the list of columns")
    are_labels = all(labels is None or _are_distinct(labels) for labels in levels)
    _require(len(levels) == len(columns) and are_labels, "the list of levels")
    width = sum(1 if labels is None else len(labels) for labels in levels)
    _require(isinstance(names, list) and len(names) == width, "a name")
    # Two names may be the same, as when a column is named "a=b", but each must hash.
    hash(tuple(names))


def _check_glm(model: GLM, is_old: bool) -> None:
    """Unless it `is_old`, it may lack the results that depend on the type of its weights."""
    links = {link for response in RESPONSES.values() for link in response.links}
    _require(model.family in RESPONSES and model.link_ in links, "the family or its link")
    width = len(model.encoder_.names)
    _check_floats(model, "coef_", (width,))
    _check_floats(model, "estimates_", (width + 1,))
    fitted = vars(model)
    is_complete = is_old or not fitted.keys().isdisjoint(NEED_WEIGHT_TYPE)
    if is_complete:
        for name in NEED_WEIGHT_TYPE:
            _require(isinstance(fitted[name], numbers.Real), name)
    if is_complete or not fitted.keys().isdisjoint(ERRORS):
        _check_floats(model, "std_errors_", (width + 1,))
        _check_floats(model, "df_tests_", (width + 1,))
        types = fitted["error_types_"]
        _require(types.dtype.kind == "U" and types.shape == (width + 1,), "error_types_")


def _check_classifier(model: MaxEntClassifier) -> None:
    classes = model.classes_
    _require(classes.ndim == 1 and len(classes) > 1 and _are_distinct(list(classes)), "classes_")
    has_one_row = len(classes) == 2 or model.encoder_.kind == "functions"
    rows = 1 if has_one_row else len(classes)
    _check_floats(model, "coef_", (rows, len(model.encoder_.names)))
    _check_floats(model, "intercept_", (rows,))
    _check_floats(model, "history_", (len(model.history_),))


def _check_floats(model: Estimator, name: str, shape: tuple[int, ...]) -> None:
    array = vars(model)[name]
    is_floats = isinstance(array, np.ndarray) and array.dtype.type is np.float64
    _require(is_floats and array.shape == shape, name)
