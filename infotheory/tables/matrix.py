"""Mutual information between every two columns of a table."""

from __future__ import annotations

import itertools
from collections.abc import Hashable
from dataclasses import replace
from typing import Any, Unpack

import numpy as np
import pandas as pd

from infotheory.arguments import Distribution, Reading, Request, unit
from infotheory.columns.binning import default_bins
from infotheory.columns.column import Labels, Numbers
from infotheory.columns.sample import Sample
from infotheory.distributions.discrete import Pmf
from infotheory.distributions.gaussian import Gaussian
from infotheory.distributions.table import Table
from infotheory.errors import InputError, check_choice
from infotheory.estimators import plugin
from infotheory.estimators.small_sample import ESTIMATORS
from infotheory.measures.information import INFORMATION_ESTIMATORS, estimate_information
from infotheory.partitions.sample import Partitioned, has_dask
from infotheory.runtime.arrays import Array
from infotheory.runtime.threads import run
from infotheory.selection.features import read_features
from infotheory.selection.grid import Grid, enter_pair
from infotheory.selection.pairs import Pairs
from infotheory.selection.partitioned_matrix import matrix_of_partitions

MOST_COLUMNS = 20_000


def mi_matrix(
    df: Any,
    normalize: str | None = None,
    estimator: str = "adjusted",
    *,
    base: float | None = None,
    **reading: Unpack[Reading],
) -> pd.DataFrame:
    """I(X;Y) for every two columns of a raw table, or every two variables of a distribution.

    Continuous and many-valued numeric columns are cut into ∛n quantile bins (at least 2, at most
    10), and `attrs["treated_as"]` says how each column was read. Rows that `missing=` leaves out
    are left out pair by pair, and a pair with no rows left gets NaN.

    The default estimator subtracts what chance alone gives, so an identifier scores 0. With
    "plugin" the diagonal holds the entropies. `normalize` is as in `mutual_information`; with
    "y", an entry is the share of its column's entropy that its row explains. With "knn", "auto"
    or "gaussian", quantities are not binned, and their entries on the diagonal are inf.

    >>> df = pd.DataFrame({"a": [0, 0, 1, 1], "b": list("uuvv"), "c": [0, 1, 0, 1]})
    >>> mi_matrix(df, estimator="plugin", base=2)
         a    b    c
    a  1.0  1.0  0.0
    b  1.0  1.0  0.0
    c  0.0  0.0  1.0
    """
    request = Request.of(reading, estimator, INFORMATION_ESTIMATORS, many_whole="quantity")
    check_choice("normalize", normalize, plugin.NORMALIZATIONS)
    nats = unit(base)
    if isinstance(df, Distribution):
        values = _of_distribution(df, request, normalize)
        treated_as = dict.fromkeys(df.names, type(df).__name__)
    else:
        sample = (Partitioned if has_dask(df) else Sample).of_table(df, None, request.weights)
        if len(sample.names) > MOST_COLUMNS:
            raise InputError(
                f"df has {len(sample.names):,} columns, past the limit of {MOST_COLUMNS:,} for a "
                "square result. Pass fewer columns."
            )
        request.check_names([sample], df)
        if isinstance(sample, Partitioned):
            values, treated_as = matrix_of_partitions(sample, request, normalize)
        elif estimator in ("plugin", "adjusted"):
            values, treated_as = _in_batches(sample, request, normalize)
        else:
            values, treated_as = _pair_by_pair(sample, request, normalize)
    if normalize is None:
        values /= nats
    names = pd.Index(list(treated_as))
    if isinstance(getattr(df, "columns", None), pd.Index) and len(df.columns) == len(names):
        names = df.columns
    result = pd.DataFrame(values, names, names, copy=False)
    result.attrs["treated_as"] = treated_as
    return result


def _of_distribution(df: Distribution, request: Request, normalize: str | None) -> Array:
    if request.estimator == "adjusted" and isinstance(df, Pmf | Gaussian):
        request = replace(request, estimator="auto")  # It is exact, so chance has no part in it.

    whole, (axes,) = request.locate({"df": df}, None)

    def between(x: int, y: int) -> float:
        if isinstance(whole, Table):
            pair = request.source(whole.select((x, y)))
            return estimate_information(pair, request.estimator, normalize, (0,), (1,))
        return estimate_information(request.source(whole), request.estimator, normalize, (x,), (y,))

    return np.array([[between(x, y) for y in axes] for x in axes])


def _in_batches(
    sample: Sample, request: Request, normalize: str | None
) -> tuple[Array, dict[Hashable, str]]:
    features = read_features(sample, request)
    pairs = Pairs(features, sample.weights, request.rules.missing, len(sample.columns[0]))
    margins = pairs.margins(request.n_jobs) if request.estimator == "adjusted" else None
    grid = Grid(pairs.dropped, margins, sample.size, normalize, request.n_jobs)
    tasks = list(pairs.tasks())
    run(
        lambda task: grid.score(*task.positions(), pairs.count(task)),
        tasks,
        request.n_jobs,
        pairs.work,
    )
    return grid.values, dict(zip(features.names, features.treated_as(), strict=True))


def _pair_by_pair(
    sample: Sample, request: Request, normalize: str | None
) -> tuple[Array, dict[Hashable, str]]:
    """For the estimators that have no form for a batch of tables."""
    rules = request.rules
    columns = rules.read(sample.columns, sample.weights)
    treated_as = {c.name: "labels" if isinstance(c, Labels) else "continuous" for c in columns}
    drops = [rules.drops_gaps_of(column) for column in columns]
    for position, column in enumerate(columns):
        needs_labels = rules.bins_for(column) is not None or request.estimator in ESTIMATORS
        if needs_labels and isinstance(column, Numbers):
            columns[position] = labels = sample.labels(column, rules, default_bins(sample.size))
            treated_as[column.name] = f"{len(labels.levels)} bins"
    values, alone = np.empty((len(columns), len(columns))), replace(request, n_jobs=1)

    def fill(pair: tuple[int, int]) -> None:
        both = Sample([columns[p] for p in pair], sample.weights)
        kept = both.having([columns[p] for p in pair if drops[p]])
        if kept is None or kept.size < min(alone.fewest_rows(kept), sample.size):
            values[pair] = values[pair[::-1]] = np.nan
            return
        enter_pair(values, pair, alone.estimate_from(kept), request.estimator, normalize)

    pairs = list(itertools.combinations_with_replacement(range(len(columns)), 2))
    run(fill, pairs, request.n_jobs, 100 * len(pairs) * len(columns[0]))
    return values, treated_as
