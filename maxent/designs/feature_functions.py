"""Feature functions f(x, y), evaluated for every row and class."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from infotheory import InputError
from infotheory.internal import Passes, as_frame, has_dask, is_frame, refuse_dask
from maxent.designs.encoders import Encoder, entries_of_dicts, unite_names
from maxent.designs.parameters import FeatureFunction, FeatureFunctions


def named_functions(features: FeatureFunctions) -> dict[Any, FeatureFunction] | None:
    """By name, or None for one function that returns the active features."""
    if callable(features):
        return None
    if isinstance(features, list | tuple):
        names = [getattr(function, "__name__", "<lambda>") for function in features]
        if "<lambda>" in names or len(set(names)) < len(names):
            names = [f"f{k}" for k in range(len(names))]
        features = dict(zip(names, features, strict=True))
    if not (isinstance(features, Mapping) and features and all(map(callable, features.values()))):
        raise InputError(
            "features must be a list or dict of functions f(x, y), or one function that returns a "
            "dict of the active features."
        )
    return dict(features)


def read_functions(
    features: FeatureFunctions, X: Any, classes: list[Any]
) -> tuple[Encoder, Callable[[Any], sparse.csr_array]]:
    """An encoder fitted on X, and what gives the matrix of a part of X."""
    if not has_dask(X):
        encoder, matrix = evaluate(features, X, classes, None)
        return encoder, lambda whole: matrix
    passes = Passes()
    functions = named_functions(features)
    if functions is None:
        names = passes.partitions({"X": X}).reduce(
            lambda part: set(evaluate(features, part[0], classes, None)[0].names), unite_names
        )
        encoder = Encoder("functions", sorted(names or [], key=str))
    else:
        encoder = Encoder("functions", list(functions))
    return encoder, passes.learned(lambda part: evaluate(features, part, classes, encoder)[1])


def evaluate(
    features: FeatureFunctions, X: Any, classes: list[Any], encoder: Encoder | None
) -> tuple[Encoder, sparse.csr_array]:
    """The matrix F[row·classes + class, feature]. Without an encoder, it learns one."""
    refuse_dask(X, "X")
    X = as_frame(X)
    if is_frame(X):
        X = X.to_dict("records") if isinstance(X, pd.DataFrame) else X.to_dicts()
    functions = named_functions(features)
    if functions is None:
        assert callable(features)
        entries = entries_of_dicts(features(x, y) for x in X for y in classes)
        encoder = encoder or Encoder("functions", sorted(entries.names.tolist(), key=str))
        return encoder, encoder.by_name(entries).sparse
    rows = [[f(x, y) for f in functions.values()] for x in X for y in classes]
    values = np.array(rows, dtype=float).reshape(-1, len(functions))
    if not np.isfinite(values).all():
        name = list(functions)[np.argmin(np.isfinite(values).all(axis=0))]
        raise InputError(f"The feature {name!r} must return a finite number, not None, NaN or inf.")
    return encoder or Encoder("functions", list(functions)), sparse.csr_array(values)
