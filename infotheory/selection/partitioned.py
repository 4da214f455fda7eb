"""A selection problem whose rows are in partitions. Each score is one pass over them."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from infotheory.arguments import Request
from infotheory.columns.containers import check_unique
from infotheory.columns.reading import Rules
from infotheory.columns.sample import Axes, all_axes
from infotheory.distributions.partitioned import count_tables
from infotheory.distributions.table import Table
from infotheory.errors import InputError
from infotheory.partitions.coding import Coding, read_codings, usual_bins
from infotheory.partitions.sample import Partitioned
from infotheory.partitions.tallies import Tally, tally
from infotheory.runtime.arrays import Array
from infotheory.selection import scores
from infotheory.selection.guesses import count_with_guesses
from infotheory.selection.problem import (
    Problem,
    check_has_features,
    check_target,
    have_same_values,
)


class PartitionedProblem(Problem[Axes]):
    """The sample's last column is the target, and a variable is the positions of its columns."""

    def __init__(self, df: Any, target: Any, request: Request) -> None:
        self._sample, rules = _gather(df, target, request), request.rules
        count = len(self._sample.fields) - 1
        self.target = (count,)
        codings, tables = count_with_guesses(self._sample, rules)
        if unsettled := [k for k, coding in enumerate(codings) if coding is None]:
            found = table_codings(tally(self._sample.select(unsettled)), rules)
            for position, coding in zip(unsettled, found, strict=True):
                codings[position] = coding
        self._codings = [coding for coding in codings if coding is not None]
        uncounted = [k for k in range(count) if k not in tables]
        self._tables = tables | dict(
            zip(uncounted, self._count(uncounted, self.target), strict=True)
        )
        *treated_as, of_target = (coding.treated_as() for coding in self._codings)
        super().__init__(
            self._sample.names[:-1], treated_as, of_target, self._tables[0].require_n("")
        )

    def column(self, position: int) -> Axes:
        return (position,)

    def together(self, variables: list[Axes]) -> Axes:
        return all_axes(variables)

    def subset(self, positions: Array) -> list[int]:
        return [int(position) for position in positions]

    def statistics(self) -> dict[str, Array]:
        tables = [self._tables[position] for position in range(len(self.index))]
        found = np.hstack([scores.statistics_of_table(table) for table in tables])
        named = dict(zip(scores.STATISTICS, found, strict=True))
        gaps = (table.axes[0].gaps for table in tables)
        named["missing"] = named["last_level"] * [own is not None and own.any() for own in gaps]
        named["singletons"][[coding.is_hashed for coding in self._codings[:-1]]] = np.nan
        return named

    def information(
        self, y: Axes, given: Axes | None, with_chance: bool, among: Any = None
    ) -> Array:
        positions = range(len(self.index)) if among is None else among
        if y == self.target and given is None:
            tables = [self._tables[position] for position in positions]
        else:
            tables = self._count(positions, y + (given or ()))
        return np.hstack([scores.information_of_table(table, with_chance) for table in tables])

    def _count(self, positions: Any, others: Axes) -> list[Table]:
        groups = [(position, *others) for position in positions]
        return count_tables(self._sample, self._codings, groups) if groups else []


def table_codings(tallies: list[Tally], rules: Rules) -> list[Coding]:
    """For the columns of a raw table: quantities are binned, and too many labels are hashed."""
    codings = read_codings(tallies, rules, usual_bins)
    return [
        Coding(is_hashed=True) if coding.bins is None and not own.is_complete else coding
        for own, coding in zip(tallies, codings, strict=True)
    ]


def _gather(df: Any, target: Any, request: Request) -> Partitioned:
    """The features and then the target, in the rows that count."""
    check_target(target)
    data = df if getattr(df, "ndim", 2) == 2 else None
    sample, (columns, roles) = Partitioned.gather(
        {"df": df, "target": target}, data, request.weights
    )
    if len(roles) > 1:
        raise InputError(f"target must be one column, not {len(roles)}.")
    check_unique(sample.names[:-1], "df")
    request.check_names([sample], df)
    fields = [sample.fields[-1]] + ([] if sample.weights is None else [sample.weights[0]])

    def is_role(position: int) -> bool:
        own = sample.fields[position]
        pairs = (
            Partitioned(sample.collections, [own, role], seen=sample.seen)
            for role in fields
            if role.name == own.name
        )
        return own in fields or any(
            pair.reduce(lambda part: have_same_values(*part.columns), operator.and_)
            for pair in pairs
        )

    features = [position for position in columns if not is_role(position)]
    check_has_features(len(features))
    sample = sample.select([*features, *roles])
    dropping = {"auto": [len(features)], "drop": range(len(features) + 1)}
    return sample.complete(dropping.get(request.rules.missing, []))
