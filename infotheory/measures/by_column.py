"""The entropy of each of several columns."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from infotheory.arguments import Request, Source
from infotheory.columns.ambiguity import check_not_a_distribution
from infotheory.columns.blocks import Block
from infotheory.columns.column import Labels
from infotheory.columns.containers import ColumnReader, is_frame, is_sparse
from infotheory.columns.sample import Sample, no_rows_left
from infotheory.columns.stacking import StoredTable
from infotheory.distributions.shared_gaps import Counted
from infotheory.distributions.table import Table
from infotheory.distributions.tabulation import count_tables, gathered
from infotheory.estimators import plugin
from infotheory.estimators.small_sample import ESTIMATORS
from infotheory.partitions.sample import Observations
from infotheory.reading.pipeline import read
from infotheory.reading.plan import Plan, Reading
from infotheory.reading.raw_tables import gather_table
from infotheory.runtime.arrays import Array

# From this many columns on, a table is read in blocks.
_WIDE = 64


def is_wide(x: Any) -> bool:
    if is_frame(x):
        return bool(x.shape[1] >= _WIDE and len(set(x.columns)) == x.shape[1])
    return is_sparse(x) or (type(x) is np.ndarray and x.ndim == 2 and x.shape[1] >= _WIDE)


def entropy_by_column(found: Observations | Source, request: Request, nats: float) -> pd.Series:
    axes = range(len(found.names))
    if isinstance(found, Observations):
        rows, plan = _read(found, request)
        counted = [axis for axis in axes if not plan.readings[axis].is_continuous]
        tables = count_tables(rows, plan, [(axis,) for axis in counted], request.options.n_jobs)
        entropies = np.full(len(axes), np.nan)
        for axis, table in zip(counted, tables, strict=True):
            entropies[axis] = _of_table(table, plan.readings[axis], request)
        return _labelled(entropies / nats, found.names, plan.treated_as())
    if isinstance(found, Table):
        values = [request.source(found.select((axis,))).entropy((0,)) for axis in axes]
    else:
        values = [found.entropy((axis,)) for axis in axes]
    return pd.Series(values, found.names, name="entropy") / nats


def entropy_of_wide_table(x: Any, request: Request, nats: float) -> pd.Series:
    if not is_sparse(x) and not request.options.says_how_to_read:
        check_not_a_distribution(x, StoredTable(x, ColumnReader()), "x")
    # The small-sample estimators count unused categories, of which a block knows nothing.
    table = gather_table(
        x, request.options, stacks=is_sparse(x) or request.estimator not in ESTIMATORS
    )
    request.check_weights(table.rows)
    rows, plan = _read(table.rows, request)
    assert isinstance(rows, Sample)
    entropies = np.concatenate([_of_reading(rows, reading, request) for reading in plan.readings])
    order = np.argsort(table.places_of(plan))
    return _labelled(entropies[order] / nats, table.names.tolist(), plan.treated_as()[order])


def _read(rows: Observations, request: Request) -> tuple[Observations, Plan]:
    purpose = request.with_purpose(is_joint=False, takes_continuous=True).purpose
    return read(rows, request.options, purpose)


def _of_reading(sample: Sample, reading: Reading, request: Request) -> Array:
    if reading.is_continuous:
        return np.full(reading.width, np.nan)
    (piece,) = Plan.of([reading]).encode(sample, n_jobs=1).pieces
    if isinstance(piece, Block) and request.estimator not in ESTIMATORS:
        counts = piece.totals(None if sample.weights is None else sample.weights.values)
        if reading.drops_gaps:
            counts[np.arange(len(counts)), piece.levels] = 0
        if len(emptied := np.flatnonzero(~counts.any(axis=1))):
            raise no_rows_left([piece.names[emptied[0]]])
        entropies: Array = plugin.entropy(counts.T)
        return entropies
    if isinstance(piece, Labels):
        columns: Iterable[Labels] = [piece]
    else:
        columns = (replace(piece.column(k), name=name) for k, name in enumerate(piece.names))
    tables = (
        Table.from_rows([column], sample.weights, request.options.n_jobs) for column in columns
    )
    return np.array([_of_table(table, reading, request) for table in tables])


def _of_table(table: Counted, reading: Reading, request: Request) -> float:
    if reading.drops_gaps:
        table = table.having((0,))
    if not table.has_cells:
        raise no_rows_left(table.names)
    if request.estimator in ESTIMATORS:
        table = request.corrected(gathered(table))
    return table.entropy((0,))


def _labelled(entropies: Array, names: Sequence[Any], treated_as: pd.Index) -> pd.Series:
    result = pd.Series(entropies, names, name="entropy")
    result.attrs["treated_as"] = dict(zip(names, treated_as.tolist(), strict=True))
    return result
