"""X, y and weights as parts that a fit sums over: one part in memory, or Dask's partitions."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from infotheory import InputError
from infotheory.internal import (
    Array,
    ColumnReader,
    OnePart,
    Parts,
    Passes,
    Weights,
    aliases,
    by_position,
    has_dask,
    to_floats,
)
from maxent.designs.design import Design
from maxent.designs.encoders import Encoder
from maxent.designs.targets import cluster_coder, cluster_codes, read_mass


@dataclass
class Observations:
    """Some rows, and the weight of each, which is called `mass` apart from a model's weights.

    `design` is a `Design` or, with feature functions, the matrix F[row·classes + class, feature].
    `clusters` are codes that mean the same in every part.
    """

    design: Any
    y: Array
    mass: Array
    offset: Array | None = None
    clusters: Array | None = None

    def take(self, rows: Array | slice) -> Observations:
        offset = None if self.offset is None else self.offset[rows]
        clusters = None if self.clusters is None else self.clusters[rows]
        return Observations(self.design.take(rows), self.y[rows], self.mass[rows], offset, clusters)

    def where(self, is_kept: Array) -> Observations | None:
        """None if no row is kept."""
        if is_kept.all():
            return self
        return self.take(np.flatnonzero(is_kept)) if is_kept.any() else None

    def less(self, origins: Array) -> Observations:
        return replace(self, design=self.design.less(origins))

    def predictor(self, x: Array) -> Array:
        """The linear predictor η."""
        eta: Array = self.design.dot(x)
        return eta if self.offset is None else eta + self.offset


def read_designs(
    estimator: BaseEstimator, X: Any, drops_first: bool, takes_texts: bool
) -> tuple[Encoder, Callable[[Any], Design]]:
    """An encoder fitted on X, and what gives the design of a part of X."""
    if has_dask(X):
        passes = Passes()
        encoder = Encoder.fit_partitions(estimator, X, drops_first, takes_texts, passes)
        return encoder, passes.learned(encoder.encode_partition)
    encoder, design = Encoder.fit(estimator, X, drops_first, takes_texts)
    return encoder, lambda whole: design


def read_observations(
    arguments: dict[str, Any],
    design_of: Callable[[Any], Any],
    target_of: Callable[[Any], Array],
    rows_each: int = 1,
) -> Parts[Observations]:
    """From X, y, sample_weight and perhaps offset and clusters.

    A matrix of feature functions has `rows_each` rows for each observation.
    """
    given = {name: value for name, value in arguments.items() if value is not None or name == "y"}
    names = list(given)
    weigh: Callable[..., Weights] = Weights.read
    parts: Parts[tuple[Any, ...]] = OnePart(tuple(given.values()))
    codes_of: Callable[[Any], Array] = cluster_codes
    if has_dask(*given.values()):
        passes = Passes.after(design_of, target_of)
        parts = passes.partitions(given).map(partial(_paired, names))
        if "sample_weight" in given:
            weigh = passes.weigher(given["sample_weight"], "sample_weight")
        if "clusters" in given:
            codes_of = cluster_coder(given["clusters"], passes)

    def read(part: tuple[Any, ...]) -> Observations:
        by_name = dict(zip(names, part, strict=True))
        design = design_of(by_name["X"])
        y = target_of(by_name["y"])
        rows = design.rows if isinstance(design, Design) else design.shape[0] // rows_each
        mass = read_mass(by_name.get("sample_weight"), rows, len(y), weigh)
        offset = read_offset(by_name.get("offset"), rows)
        clusters = codes_of(by_name["clusters"]) if "clusters" in by_name else None
        if clusters is not None and len(clusters) != rows:
            raise InputError(f"clusters has {len(clusters):,} rows but X has {rows:,}.")
        return Observations(design, y, mass, offset, clusters)

    return parts.map(read)


def _paired(names: list[str], partitions: tuple[Any, ...]) -> tuple[Any, ...]:
    """Rows pair by position, which is wrong if the arguments were sampled or shuffled apart."""
    indexed = [
        (name, partition.index)
        for name, partition in zip(names, partitions, strict=True)
        if not partition.index.equals(pd.RangeIndex(len(partition)))
    ]
    if not indexed:
        return partitions
    first_name, first_index = indexed[0]
    for name, index in indexed[1:]:
        if len(index) == len(first_index) and not index.equals(first_index):
            raise InputError(
                f"{first_name} and {name} have different indexes in a partition, so they are "
                "not the same rows. Take both from one Dask DataFrame, after any .persist(), or "
                "call .reset_index(drop=True) on them to pair by position."
            )
    return partitions


def read_offset(offset: aliases.Vector | None, rows: int) -> Array | None:
    if offset is None:
        return None
    values = to_floats(ColumnReader().column(by_position(offset), "offset"), "offset")
    if len(values) != rows or not np.isfinite(values).all():
        raise InputError(f"offset must have a finite value for each of the {rows:,} rows of X.")
    return values
