"""Features and a target, ready to be scored against each other."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from infotheory.arguments import Request
from infotheory.columns.column import Array, Column, Labels, code_type
from infotheory.columns.containers import (
    Rows,
    check_unique,
    is_frame,
    is_sparse,
    is_vector,
    position_of,
)
from infotheory.columns.encoding import concatenate, to_labels
from infotheory.columns.reading import complete_rows
from infotheory.columns.sample import Sample
from infotheory.columns.weights import Weights
from infotheory.counting.candidates import Candidates
from infotheory.counting.joint import combine, examples_of, renumber
from infotheory.distributions.table import Table
from infotheory.errors import InputError
from infotheory.estimators import plugin
from infotheory.estimators.chance import Margins, chance_by_level
from infotheory.estimators.two_way import TwoWay
from infotheory.selection.features import Features, binned, read_features, read_sparse_features


@dataclass
class Problem:
    features: Features
    candidates: Candidates
    index: pd.Index
    target: Labels
    target_treated_as: str
    weights: Weights | None

    @classmethod
    def read(cls, df: Any, target: Any, request: Request, keeps_columns: bool = False) -> Problem:
        """A column that is the target or the weights is no feature, unless `keeps_columns`."""
        rules = request.rules
        columns, y, weights = _gather(df, target, request.weights, keeps_columns)
        request.check_names([Sample([*columns, y])], df)
        kept = None if weights is None or weights.values.all() else np.flatnonzero(weights.values)
        sample = Sample([*columns, y], weights).take(kept)
        dropping = {"auto": sample.columns[-1:], "drop": sample.columns}.get(rules.missing, [])
        if rules.missing == "auto" and (gaps := sample.columns[-1].gaps) is not None and gaps.all():
            raise InputError(f"The target {y.name!r} is missing in every row.")
        if (complete := complete_rows(dropping)) is not None:
            sample, kept = (
                sample.take(complete),
                np.flatnonzero(complete) if kept is None else kept[complete],
            )
        *columns, y = sample.columns
        y = rules.read_one(y, sample.weights)
        labels = binned(y, sample, rules)
        if is_sparse(df):
            features = read_sparse_features(
                df if kept is None else df.tocsr()[kept], sample.weights, request
            )
        else:
            features = read_features(Sample(columns, sample.weights), request)
        treated_as = "labels" if labels is y else f"{len(labels.levels)} bins"
        index = pd.Index(features.names)
        index.name = None if index.nlevels > 1 else "feature"
        candidates = Candidates(features.codes, features.sizes, request.n_jobs)
        return cls(features, candidates, index, labels, treated_as, sample.weights)

    def __post_init__(self) -> None:
        weights, rows = self.weights, len(self.target)
        self.n = rows if weights is None else weights.size
        self._scale = 1.0 if weights is None else self.n / float(weights.values.sum())
        self._amounts: list[Array | None] = [None] if weights is None else weights.amounts

    def statistics(self) -> dict[str, Array]:
        """Everything about each feature's own table against the target."""

        def of_tables(tables: list[Array]) -> Array:
            two_way = TwoWay.of_batch(tables[0], self._scale, *tables[1:])
            return describe(two_way, tables[0].sum(axis=1).T)

        def of_column(column: Labels) -> Array:
            table = Table.from_rows([column, self.target], self.weights, n_jobs=1)
            return describe(table.two_way((0,), (1,), ()), table.margin((0,))[None])

        def describe(two_way: TwoWay, margins: Array) -> Array:
            rows = two_way.rows
            # Under survey weights, a level is a single row if its Kish size is 1.
            is_single = (
                rows.counts == 1
                if rows.squares is None
                else rows.counts**2 <= rows.squares * (1 + 1e-12)
            )
            singles = np.bincount(rows.table, rows.counts * is_single, len(margins))
            last = margins[
                np.arange(len(margins)),
                margins.shape[1] - 1 - (margins[:, ::-1] > 0).argmax(axis=1),
            ]
            parts = two_way.g, two_way.mean_g, two_way.chi_square, two_way.dof, two_way.pvalues()[0]
            return np.array([*parts, two_way.shape[0], singles * self._scale, last * self._scale])

        names = "g", "mean_g", "chi2", "dof", "pvalue", "levels", "singletons", "last_level"
        target = self.target
        scores = self.candidates.against(
            target.codes, target.size, self._amounts, of_tables, of_column
        )
        return dict(zip(names, scores, strict=True))

    def information(
        self, y: Labels, given: Labels | None, with_chance: bool, among: Candidates | None = None
    ) -> Array:
        """For each feature X: I(X;Y|Z), its chance level, H(X|Z) and H(X|Y,Z)."""
        z = given or Labels(None, np.zeros(len(y), dtype=np.uint8), range(1))
        keys, size = combine([(z.codes, z.size), (y.codes, y.size)])

        def of_tables(tables: list[Array]) -> Array:
            counts, *squares = (t.reshape(len(t), z.size, y.size, -1) for t in tables)
            x_z, y_z = counts.sum(axis=2), counts[..., 0].sum(axis=0)
            h_xz, h_xyz = (plugin.entropy(t.reshape(-1, t.shape[-1])) for t in (x_z, counts))
            h_z, h_yz = plugin.entropy(y_z.sum(axis=1)), plugin.entropy(y_z.ravel())
            chance = np.zeros(counts.shape[-1])
            if with_chance:
                stratum = np.broadcast_to(np.arange(z.size)[:, None], x_z.shape).ravel()
                x_margins = Margins(x_z.ravel(), stratum, *(s.sum(axis=2).ravel() for s in squares))
                y_margins = Margins(
                    y_z.ravel(),
                    np.repeat(np.arange(z.size), y.size),
                    *(s[..., 0].sum(axis=0).ravel() for s in squares),
                )
                terms = chance_by_level(x_margins, y_margins, y_z.sum(axis=1) * self._scale)
                chance = (terms.reshape(x_z.shape) * x_z).sum(axis=(0, 1)) / y_z.sum()
            mutual = plugin.information(h_xz, h_yz, h_xyz, h_z)
            return np.array(
                [mutual, chance, plugin.difference(h_xz, h_z), plugin.difference(h_xyz, h_yz)]
            )

        def of_column(column: Labels) -> Array:
            table, axes = (
                Table.from_rows([column, y, z], self.weights, n_jobs=1),
                ((0,), (1,), (2,)),
            )
            chance = table.chance(*axes) if with_chance else 0.0
            entropies = table.entropy((0,), (2,)), table.entropy((0,), (1, 2))
            return np.array([table.information(*axes), chance, *entropies])[:, None]

        target = keys.astype(code_type(size), copy=False)
        return (among or self.candidates).against(target, size, self._amounts, of_tables, of_column)

    def condition_on(self, columns: list[Labels]) -> Labels:
        """One column for the strata of several.

        A stratum in which the target is constant adds no information, so all those with the same
        target become one. That keeps tables small as the strata shrink to single rows.
        """
        strata, size = renumber(combine([(column.codes, column.size) for column in columns])[0])
        y = self.target.codes
        is_mixed = np.bincount(strata, y != y[examples_of(strata, size)][strata]) > 0
        codes, size = renumber(np.where(is_mixed[strata], strata + self.target.size, y))
        return Labels(None, codes.astype(code_type(size)), range(size))


def _gather(
    df: Any, target: Any, weights: Any, keeps_columns: bool
) -> tuple[list[Column], Column, Weights | None]:
    """The features of a dense table, the target and the weights, as they were passed."""
    if target is None:
        raise InputError("target is missing. Pass a column name, or a vector with a value a row.")
    rows = Rows(df if is_frame(df) else None)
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
        is_name = not (
            is_vector(variable) or is_frame(variable) or isinstance(variable, list | range)
        )
        if is_name and columns and (isinstance(variable, str | int | tuple) or is_frame(df)):
            roles.append(columns[position_of(variable, names, argument)])
        else:
            roles.append(
                rows.column(list(variable) if isinstance(variable, range) else variable, argument)
            )
    role_names = {role.name for role in roles}
    features = [
        c
        for c in columns
        if keeps_columns or c.name not in role_names or not any(_is_same(c, role) for role in roles)
    ]
    if not (df.shape[1] if is_sparse(df) else features):
        raise InputError("df has no columns besides the target.")
    return features, roles[0], None if weights is None else Weights.read(roles[1])


def _is_same(column: Column, role: Column) -> bool:
    """A target passed as `df["y"]` is no more a feature than one passed as "y"."""
    if column is role or column.name != role.name:
        return column is role
    ours, theirs = np.split(to_labels(concatenate(column, role)).codes, 2)
    return np.array_equal(ours, theirs)
