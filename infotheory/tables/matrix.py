"""Mutual information between every two columns of a table."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import cast

import pandas as pd

from infotheory.aliases import (
    AlphabetSize,
    BinsLike,
    ColumnLike,
    DiscreteLike,
    Missing,
    Normalization,
    Stated,
    TableLike,
    WeightType,
)
from infotheory.arguments import Distribution, Request, unit
from infotheory.columns.containers import is_sparse
from infotheory.columns.sample import Sample
from infotheory.distributions.laws import as_distribution
from infotheory.distributions.tabulation import no_neighbors
from infotheory.errors import InputError, check_choice
from infotheory.estimators import plugin
from infotheory.glossary import documented
from infotheory.measures.information import INFORMATION_ESTIMATORS
from infotheory.reading.options import Options
from infotheory.reading.pipeline import plan_from, summarise
from infotheory.reading.purposes import Purpose
from infotheory.reading.raw_tables import gather_table
from infotheory.reading.tallies import Tally
from infotheory.runtime.arrays import Array
from infotheory.tables.batches import PairsInMemory, PairsInPartitions
from infotheory.tables.pair_by_pair import matrix_of_distribution, matrix_pair_by_pair
from infotheory.tables.pair_scores import Scoring
from infotheory.tables.rival_readings import choose_readings

# Their matrix takes 3 GB, and a few arrays of its size are needed.
MOST_COLUMNS = 20_000
# The pairs of a sparse matrix are counted from a byte for each of its cells.
MOST_SPARSE_CELLS = 2_000_000_000


@documented
def mi_matrix(
    df: TableLike | Stated,
    normalize: Normalization | None = None,
    estimator: str = "adjusted",
    *,
    base: float | None = None,
    weights: ColumnLike | None = None,
    weight_type: WeightType | None = None,
    missing: Missing = "auto",
    bins: BinsLike | None = None,
    discrete: DiscreteLike | None = None,
    n_jobs: int | None = None,
    neighbors: int = 3,
    alphabet_size: AlphabetSize | None = None,
) -> pd.DataFrame:
    """I(X;Y) for every two columns of a raw table, or every two variables of a distribution.

    Quantities are cut into ∛n quantile bins (at least 2, at most 10). Many whole numbers are tried
    as codes too, and text as the numbers or dates that it spells. Missing is a level, but two
    columns get nothing for being missing in the same rows.

    Parameters
    ----------
    df : DataFrame, array, sparse matrix or distribution
        The table.
    normalize : str, optional
        As in `mutual_information`. With "y", an entry is the share of its column's entropy that its
        row explains.
    estimator : str
        As in `mutual_information`. The default subtracts what chance alone gives, so an identifier
        scores 0. With "plugin" the diagonal holds the entropies. With "knn", "auto", "copula" or
        "gaussian", quantities are not binned, and their entries on the diagonal are inf.
    {shared}

    Returns
    -------
    DataFrame
        Square, and `attrs["treated_as"]` says how each column was read. Rows that are dropped are
        dropped pair by pair, and a pair with no rows left gets NaN.

    Examples
    --------
    >>> df = pd.DataFrame({"a": [0, 0, 1, 1], "b": list("uuvv"), "c": [0, 1, 0, 1]})
    >>> mi_matrix(df, estimator="plugin", base=2)
         a    b    c
    a  1.0  1.0  0.0
    b  1.0  1.0  0.0
    c  0.0  0.0  1.0
    """
    options = Options(
        weights, weight_type, missing, bins, discrete, n_jobs, neighbors, alphabet_size
    )
    request = Request.of(options, estimator, INFORMATION_ESTIMATORS, "quantity", "matrix")
    check_choice("normalize", normalize, plugin.NORMALIZATIONS)
    nats = unit(base)
    if isinstance(distribution := as_distribution(df), Distribution):
        values = matrix_of_distribution(distribution, request, normalize)
        names = pd.Index(distribution.names)
        treated_as = [type(distribution).__name__] * len(names)
    else:
        values, names, treated_as = _of_table(df, request, normalize)
    if normalize is None:
        values /= nats
    result = pd.DataFrame(values, names, names, copy=False)
    result.attrs["treated_as"] = dict(zip(names, treated_as, strict=True))
    return result


def _of_table(
    df: object, request: Request, normalize: str | None
) -> tuple[Array, pd.Index, list[str]]:
    options = request.options
    is_adjusted = request.estimator == "adjusted"
    if request.purpose.takes_continuous:
        purpose = replace(request.purpose, is_joint=False)
    else:
        purpose = Purpose.of_raw_table("matrix", is_adjusted)
    is_batched = is_adjusted or request.estimator == "plugin"
    _check_size(getattr(df, "shape", ()) if is_sparse(df) else (), MOST_SPARSE_CELLS, "cells")
    table = gather_table(df, options, stacks=is_batched)
    _check_size([len(table.names)], MOST_COLUMNS, "columns")
    rows = table.rows
    request.check_weights(rows)
    if request.estimator == "knn" and not isinstance(rows, Sample):
        raise no_neighbors('estimator="knn"')
    summaries = summarise([rows], options, purpose)
    plan = plan_from(summaries, options, purpose)
    if not is_batched:
        values = matrix_pair_by_pair(rows, plan, request, normalize)
        return values, table.names, plan.treated_as().tolist()
    pairs: PairsInMemory | PairsInPartitions
    if isinstance(rows, Sample):
        pairs = PairsInMemory(rows, plan, options.n_jobs)
    else:
        pairs = PairsInPartitions(rows, plan, cast(Sequence[Tally], summaries), options.n_jobs)
    scoring = Scoring(
        summaries[0].n_of_all, options.missing, plan.readings[0].drops_gaps, is_adjusted
    )
    variables = choose_readings(pairs, plan, summaries, table.places_of(plan), scoring)
    values = pairs.scores(variables, None, replace(scoring, normalize=normalize)).values
    return values, table.names, plan.treated_as()[variables].tolist()


def _check_size(shape: Sequence[int], most: int, what: str) -> None:
    if math.prod(shape) > most:
        raise InputError(
            f"df has {math.prod(shape):,} {what}, past the limit of {most:,} for all its pairs. "
            "Pass fewer columns."
        )
