"""Reads y, sample weights and clusters. As in scikit-learn, rows pair by position."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import column_or_1d

from infotheory import InputError
from infotheory.internal import (
    Array,
    Column,
    ColumnReader,
    Labels,
    Numbers,
    Passes,
    Weights,
    aliases,
    by_position,
    codes_in,
    concatenate_labels,
    has_dask,
    is_whole,
    listing,
    to_labels,
)


def read_target(y: Any) -> Column:
    if y is None:
        raise InputError("This estimator requires y to be passed, but the target y is None.")
    y = by_position(y)
    is_nested = isinstance(y, list) and len(y) > 0 and isinstance(y[0], list)
    is_complex = isinstance(y, np.ndarray) and np.iscomplexobj(y)
    if is_nested or is_complex or getattr(y, "ndim", 1) != 1:
        # scikit-learn's checks expect its own warning for a column, and its errors for the rest.
        y = column_or_1d(y, warn=True)
    column = ColumnReader().column(y, "y")
    _check_present(0 if column.gaps is None else int(column.gaps.sum()))
    if isinstance(column, Numbers):
        column.check_finite()
    return column


def _check_present(gaps: int) -> None:
    if gaps:
        raise InputError(f"y is missing (NaN) in {gaps:,} rows. Drop those rows.")


def read_classes(y: Any) -> tuple[Array, Callable[[Any], Array]]:
    """The sorted classes, and what gives each row's place among them, for y or a part of it."""
    if not has_dask(y):
        classes, codes = _classes_of(read_target(y))
        return classes, lambda whole: codes
    passes = Passes()
    (seen,) = passes.values("y", y, [0])
    _check_present(seen.gaps)
    classes = _classes_of(seen.column)[0]

    def codes_of(part: Any) -> Array:
        codes = _codes_in_classes(to_labels(read_target(part)), classes)
        if (codes < 0).any():
            raise passes.rows_changed("y")
        return codes

    return classes, passes.learned(codes_of)


def _classes_of(column: Column) -> tuple[Array, Array]:
    if isinstance(column, Numbers) and not is_whole(column.values):
        raise InputError("Unknown label type: y is continuous. Cut it into classes, or use GLM.")
    labels = replace(to_labels(column).compact(), ordered=False).sorted()
    if labels.size < 2:
        raise InputError("y has only one class, and a classifier needs two or more.")
    classes = pd.Index(labels.level_index().tolist(), tupleize_cols=False).to_numpy()
    if isinstance(column, Numbers) and column.time_type is None:
        classes = classes.astype(column.values.dtype)
    return classes, labels.codes.astype(np.intp)


def codes_among(y: aliases.Vector, classes: Array) -> Array:
    """Each row's place among the classes of an earlier fit."""
    labels = to_labels(read_target(y))
    codes = _codes_in_classes(labels, classes)
    if (codes < 0).any():
        raise InputError(
            f"y has {listing(labels.take(codes < 0).compact().levels)}, which fit never saw."
        )
    return codes


def _codes_in_classes(labels: Labels, classes: Array) -> Array:
    """Any other label gets -1."""
    return codes_in(labels, Labels(None, np.zeros(0, np.uint8), classes)).astype(np.intp)


def read_mass(
    sample_weight: aliases.Vector | None,
    rows: int,
    rows_of_y: int,
    weigh: Callable[[Column], Weights] = Weights.read,
) -> Array:
    """The weight of each row. It checks that X, y and the weights are equally long."""
    if rows != rows_of_y:
        raise InputError(f"X has {rows:,} rows but y has {rows_of_y:,}.")
    if sample_weight is None:
        return np.broadcast_to(1.0, rows)
    mass = weigh(ColumnReader().column(by_position(sample_weight), "sample_weight")).values
    if len(mass) != rows:
        raise InputError(f"sample_weight has {len(mass):,} rows but X has {rows:,}.")
    return mass


def cluster_codes(clusters: aliases.Vector) -> Array:
    """A code for each row's cluster."""
    labels = _read_clusters(clusters)
    _check_several(labels)
    return labels.codes


def cluster_coder(clusters: Any, passes: Passes) -> Callable[[Any], Array]:
    """One pass over a Dask Series, and then what gives `cluster_codes` for any partition."""
    known = passes.partitions({"clusters": clusters}).reduce(
        lambda part: _read_clusters(part[0]).each_code(),
        lambda first, second: concatenate_labels(first, second).each_code(),
    )
    if known is None:
        raise InputError("clusters is empty. Pass at least one row.")
    _check_several(known)
    known = known.take(np.arange(0))  # Only its levels need go to the workers.

    def codes_of(part: Any) -> Array:
        codes = codes_in(_read_clusters(part), known)
        if (codes < 0).any():
            raise passes.rows_changed("clusters")
        return codes

    return codes_of


def _read_clusters(clusters: aliases.Vector) -> Labels:
    labels = to_labels(ColumnReader().column(by_position(clusters), "clusters")).compact()
    if labels.gaps is not None and labels.gaps.any():
        raise InputError(
            "clusters has missing values. Drop those rows, or give each a label of its own."
        )
    return labels


def _check_several(clusters: Labels) -> None:
    if clusters.size < 2:
        raise InputError("clusters has only one label, and errors need two clusters or more.")
