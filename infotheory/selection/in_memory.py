"""A selection problem whose columns are in memory, as codes."""

from __future__ import annotations

from typing import Any

import numpy as np

from infotheory.arguments import Request
from infotheory.columns.binning import default_bins
from infotheory.columns.column import Column, Labels, code_type
from infotheory.columns.containers import (
    ColumnReader,
    check_unique,
    is_frame,
    is_sparse,
    is_vector,
    position_of,
)
from infotheory.columns.reading import complete_rows
from infotheory.columns.sample import Sample
from infotheory.columns.sparse import canonical
from infotheory.columns.weights import Weights
from infotheory.counting.candidates import Candidates
from infotheory.counting.joint import combine, examples_of, renumber
from infotheory.distributions.table import Table
from infotheory.errors import InputError
from infotheory.runtime.arrays import Array
from infotheory.selection import scores
from infotheory.selection.features import read_features, read_sparse_features
from infotheory.selection.problem import Problem, check_has_features, check_target, have_same_values


class ProblemInMemory(Problem[Labels]):
    def __init__(self, df: Any, target: Any, request: Request, keeps_columns: bool = False) -> None:
        """A column that is the target or the weights is no feature, unless `keeps_columns`."""
        rules = request.rules
        df = canonical(df, "csc") if is_sparse(df) else df
        columns, y, weights = _gather(df, target, request.weights, keeps_columns)
        request.check_names([Sample([*columns, y])], df)
        kept = None if weights is None or weights.values.all() else np.flatnonzero(weights.values)
        sample = Sample([*columns, y], weights).take(kept)
        dropping = {"auto": sample.columns[-1:], "drop": sample.columns}.get(rules.missing, [])
        if rules.missing == "auto" and (gaps := sample.columns[-1].gaps) is not None and gaps.all():
            raise InputError(f"The target {y.name!r} is missing in every row.")
        if (complete := complete_rows(dropping)) is not None:
            sample = sample.take(complete)
            kept = np.flatnonzero(complete) if kept is None else kept[complete]
        *columns, y = sample.columns
        y = rules.read_one(y, sample.weights)
        self.target = sample.labels(y, rules, default_bins(sample.size))
        self._weights = sample.weights
        if is_sparse(df):
            rows = df if kept is None else df.tocsr()[kept].tocsc()
            features = read_sparse_features(rows, sample.weights, request)
        else:
            features = read_features(Sample(columns, sample.weights), request)
        of_target = "labels" if self.target is y else f"{len(self.target.levels)} bins"
        super().__init__(features.names, features.treated_as(), of_target, sample.size)
        self._has_gaps = features.has_gaps
        self._candidates = Candidates(features.codes, features.sizes, request.n_jobs)
        weights = sample.weights
        self._scale = 1.0 if weights is None else self.n / float(weights.values.sum())
        self._amounts: list[Array | None] = [None] if weights is None else weights.amounts

    def column(self, position: int) -> Labels:
        return self._candidates.column(position)

    def subset(self, positions: Array) -> Candidates:
        return self._candidates.subset(positions)

    def expect_passes(self, passes: int) -> None:
        self._candidates.expect_passes(passes)

    def statistics(self) -> dict[str, Array]:
        found = self._candidates.against(
            self.target.codes,
            self.target.size,
            self._amounts,
            lambda tables: scores.statistics_of_batch(tables, self._scale),
            lambda column: scores.statistics_of_table(self._table(column, self.target)),
        )
        named = dict(zip(scores.STATISTICS, found, strict=True))
        return named | {"missing": named["last_level"] * self._has_gaps}

    def information(
        self, y: Labels, given: Labels | None, with_chance: bool, among: Candidates | None = None
    ) -> Array:
        z = given or Labels(None, np.zeros(len(y), dtype=np.uint8), range(1))
        keys, size = combine([(z.codes, z.size), (y.codes, y.size)])

        def of_batch(tables: list[Array]) -> Array:
            by_stratum = [own.reshape(len(own), z.size, y.size, -1) for own in tables]
            return scores.information_of_batch(by_stratum, with_chance, self._scale)

        return (among or self._candidates).against(
            keys.astype(code_type(size), copy=False),
            size,
            self._amounts,
            of_batch,
            lambda column: scores.information_of_table(self._table(column, y, z), with_chance),
        )

    def _table(self, *columns: Labels) -> Table:
        return Table.from_rows(columns, self._weights, n_jobs=1)

    def together(self, variables: list[Labels]) -> Labels:
        """One column for the strata of several.

        A stratum in which the target is constant adds no information, so all those with the same
        target become one. That keeps tables small as the strata shrink to single rows.
        """
        strata, size = renumber(combine([(column.codes, column.size) for column in variables])[0])
        y = self.target.codes
        is_mixed = np.bincount(strata, y != y[examples_of(strata, size)][strata]) > 0
        codes, size = renumber(np.where(is_mixed[strata], strata + self.target.size, y))
        return Labels(None, codes.astype(code_type(size)), range(size))


def _gather(
    df: Any, target: Any, weights: Any, keeps_columns: bool
) -> tuple[list[Column], Column, Weights | None]:
    """The features of a dense table, the target and the weights, as they were passed."""
    check_target(target)
    rows = ColumnReader(df if is_frame(df) else None)
    columns: list[Column] = []
    if is_sparse(df):
        rows.pair_up(df, df.shape[0], "df")
    else:
        columns = rows.columns(df, "df")
    names = [column.name for column in columns]
    check_unique(names, "df")
    roles: list[Column] = []
    for argument, variable in {"target": target, "weights": weights}.items():
        if variable is None:
            continue
        is_vector_like = (
            is_vector(variable) or is_frame(variable) or isinstance(variable, list | range)
        )
        if (
            not is_vector_like
            and columns
            and (isinstance(variable, str | int | tuple) or is_frame(df))
        ):
            roles.append(columns[position_of(variable, names, argument)])
        else:
            vector = list(variable) if isinstance(variable, range) else variable
            roles.append(rows.column(vector, argument))
    role_names = {role.name for role in roles}
    features = [
        c
        for c in columns
        if keeps_columns or c.name not in role_names or not any(_is_same(c, role) for role in roles)
    ]
    check_has_features(df.shape[1] if is_sparse(df) else len(features))
    return features, roles[0], None if weights is None else Weights.read(roles[1])


def _is_same(column: Column, role: Column) -> bool:
    return column is role or (column.name == role.name and have_same_values(column, role))
