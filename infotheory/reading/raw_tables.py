"""Gathers a whole table, without the columns that are its target or its weights."""

from __future__ import annotations

import operator
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from infotheory.columns.column import Column
from infotheory.columns.containers import (
    ColumnNames,
    ColumnReader,
    check_unique,
    is_deferred,
    is_frame,
    is_name,
)
from infotheory.columns.encoding import concatenate, to_labels
from infotheory.columns.sample import Sample
from infotheory.columns.stacking import StoredTable
from infotheory.errors import InputError
from infotheory.partitions.sample import Field, Observations, Partitioned, gather, has_dask
from infotheory.reading.gaps import as_clusters
from infotheory.reading.options import Options
from infotheory.reading.plan import Plan
from infotheory.reading.rules import FEW
from infotheory.runtime.arrays import Array


class RawTable(NamedTuple):
    """`places` says where each column of `rows` is among `names`, with its blocks taken apart.

    A target is at the position `target` of `rows`, and its place is the one after the last name.
    That of any clusters is the next.
    """

    rows: Observations
    names: pd.Index
    places: Array
    target: int | None

    def places_of(self, plan: Plan) -> Array:
        """For each of its variables."""
        places: Array = self.places[
            plan.columns(self.rows if isinstance(self.rows, Sample) else None)
        ]
        return places


def gather_table(
    df: Any,
    options: Options,
    target: Any = None,
    *,
    clusters: Any = None,
    stacks: bool = True,
    keeps_copies: bool = False,
) -> RawTable:
    """A target passed as `df["y"]` is left out just as "y" is, unless it `keeps_copies`."""
    if has_dask(df, target):
        return _in_partitions(df, options, target, clusters)
    drops_copies = target is not None and not keeps_copies
    return _in_memory(df, options, target, clusters, stacks, drops_copies)


def gather_columns(df: Any, columns: Any, weights: Any, weight_type: str | None) -> Observations:
    """Some columns of a table, by default all but the one that `weights` names."""
    if columns is None:
        return gather_table(df, Options(weights, weight_type), stacks=False).rows
    if not (is_frame(df) or is_deferred(df) or has_dask(df)):
        raise InputError(f"columns needs a DataFrame, not a {type(df).__name__}.")
    rows = gather({"columns": columns}, df, weights, weight_type)[0]
    check_unique(rows.names, "df")
    return rows


def _in_memory(
    df: Any, options: Options, target: Any, clusters: Any, stacks: bool, drops_copies: bool
) -> RawTable:
    reader = ColumnReader(n_jobs=options.n_jobs)
    table = StoredTable(df, reader)
    is_wanted = np.ones(len(table.names), dtype=bool)

    def role(variable: Any, argument: str) -> Column:
        if is_name(variable):
            place = ColumnNames(table.names).position(variable, argument)
            is_wanted[place] = False
            return table.column(place)
        column = reader.column(variable, argument)
        for place in table.places_of([column.name]) if drops_copies else ():
            is_wanted[place] = not _have_same_values(Sample([table.column(place), column]))
        return column

    targets = [] if target is None else [role(target, "target")]
    groupings = (
        [] if clusters is None else [as_clusters(role(clusters, "clusters"), options.missing)]
    )
    weights = None if options.weights is None else role(options.weights, "weights")
    _check_some_left(int(is_wanted.sum()), target)
    if options.named_columns:
        options.check_names([*table.names, *(column.name for column in targets)])
    # No rule has a choice to make about a few labels.
    blocks = table.blocks(is_wanted, options.named_columns, FEW) if stacks else []
    is_single = is_wanted.copy()
    for places, _ in blocks:
        is_single[places] = False
    singles = np.flatnonzero(is_single)
    columns = [*table.columns(singles), *targets, *groupings]
    sample = Sample(columns, None, [block for _, block in blocks])
    wanted_before = np.cumsum(is_wanted) - is_wanted
    of_roles = is_wanted.sum() + np.arange(len(targets + groupings))
    places_of_columns = [wanted_before[singles], of_roles]
    places_in_blocks = [wanted_before[places] for places, _ in blocks]
    return RawTable(
        sample if weights is None else sample.weighted(weights, options.weight_type),
        table.names[is_wanted],
        np.concatenate(places_of_columns + places_in_blocks),
        len(singles) if targets else None,
    )


def _in_partitions(df: Any, options: Options, target: Any, clusters: Any) -> RawTable:
    named = {"target": target, "clusters": clusters}
    named = {argument: variable for argument, variable in named.items() if variable is not None}
    data = df if getattr(df, "ndim", 2) == 2 else None
    rows, (columns, *of_named) = Partitioned.gather(
        {"df": df, **named}, data, options.weights, options.weight_type
    )
    for argument, axes in zip(named, of_named, strict=True):
        if len(axes) > 1:
            raise InputError(f"{argument} must be one column, not {len(axes)}.")
    check_unique(rows.names[: len(columns)], "df")
    options.check_names(rows.names)
    roles = rows.fields[len(columns) :] + ([] if rows.weights is None else [rows.weights[0]])

    def are_copies(field: Field, role: Field) -> bool:
        pair = replace(rows, fields=[field, role], weights=None)
        return bool(pair.reduce(_have_same_values, operator.and_))

    def is_role(position: int) -> bool:
        field = rows.fields[position]
        namesakes = [role for role in roles if named and role.name == field.name]
        return field in roles or any(are_copies(field, role) for role in namesakes)

    wanted = [position for position in columns if not is_role(position)]
    _check_some_left(len(wanted), target)
    names = df.columns[wanted] if data is not None else pd.Index(rows.names[:1])
    if clusters is not None:
        rows = rows.converted(rows.width - 1, partial(as_clusters, missing=options.missing))
    rows = rows.select([*wanted, *range(len(columns), rows.width)])
    return RawTable(rows, names, np.arange(rows.width), None if target is None else len(wanted))


def _check_some_left(count: int, target: Any) -> None:
    if not count:
        raise InputError(
            f"df has no columns besides the {'weights' if target is None else 'target'}."
        )


def _have_same_values(pair: Sample) -> bool:
    ours, theirs = np.split(to_labels(concatenate(*pair.columns)).codes, 2)
    return np.array_equal(ours, theirs)
