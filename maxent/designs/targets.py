"""Reads y and sample weights. As everywhere in scikit-learn, rows pair by position."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import column_or_1d

from infotheory.columns.column import Array, Column, Numbers
from infotheory.columns.containers import Rows, by_position
from infotheory.columns.encoding import to_labels
from infotheory.columns.weights import Weights, is_whole
from infotheory.errors import InputError, listing


def read_target(y: Any) -> Column:
    if y is None:
        raise InputError("This estimator requires y to be passed, but the target y is None.")
    y = by_position(y)
    is_nested = isinstance(y, list) and len(y) > 0 and isinstance(y[0], list)
    if is_nested or getattr(y, "ndim", 1) != 1 or np.iscomplexobj(getattr(y, "flat", [0])[0:1]):
        y = column_or_1d(y, warn=True)
    column = Rows().column(y, "y")
    if column.gaps is not None and column.gaps.any():
        raise InputError(f"y is missing (NaN) in {column.gaps.sum():,} rows. Drop those rows.")
    if isinstance(column, Numbers):
        column.check_finite()
    return column


def read_classes(y: Any) -> tuple[Array, Array]:
    """The sorted classes, and each row's place among them."""
    column = read_target(y)
    if isinstance(column, Numbers) and not is_whole(column.values):
        raise InputError("Unknown label type: y is continuous. Cut it into classes, or use GLM.")
    labels = to_labels(column).compact()
    labels.ordered = False
    labels = labels.sorted()
    if labels.size < 2:
        raise InputError("y has only one class, and a classifier needs two or more.")
    classes = pd.Index(labels.level_index().tolist(), tupleize_cols=False).to_numpy()
    if isinstance(column, Numbers) and column.time_type is None:
        classes = classes.astype(column.values.dtype)
    return classes, labels.codes.astype(np.intp)


def codes_among(y: Any, classes: Array) -> Array:
    labels = to_labels(read_target(y)).compact()
    codes: Array = pd.Index(classes, dtype=object).get_indexer(labels.level_index().astype(object))
    if (codes < 0).any():
        raise InputError(f"y has {listing(labels.level_index()[codes < 0])}, which fit never saw.")
    found: Array = codes[labels.codes]
    return found


def read_mass(sample_weight: Any, rows: int, targets: int) -> Array:
    if rows != targets:
        raise InputError(f"X has {rows:,} rows but y has {targets:,}.")
    if sample_weight is None:
        return np.broadcast_to(1.0, rows)
    mass = Weights.read(Rows().column(by_position(sample_weight), "sample_weight")).values
    if len(mass) != rows:
        raise InputError(f"sample_weight has {len(mass):,} rows but X has {rows:,}.")
    return mass
