"""From observations to the tables that a test of independence tries."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from infotheory.arguments import Request
from infotheory.columns.column import Numbers
from infotheory.columns.encoding import to_labels
from infotheory.columns.sample import Axes, Sample
from infotheory.distributions.shared_gaps import WithoutSharedGaps
from infotheory.distributions.table import Table
from infotheory.distributions.tabulation import count_tables, gathered
from infotheory.errors import InputError
from infotheory.estimators.two_way import TwoWay
from infotheory.measures.strata import stratified
from infotheory.partitions.sample import Observations
from infotheory.reading.binning import default_bins
from infotheory.reading.pipeline import read
from infotheory.reading.plan import Plan

# However many quantities a side has, each keeps this many bins for the tests of single columns.
_FEWEST_BINS = 4
# Together they may have as many combinations as one quantity has bins, to this power.
_JOINT_GROWTH = 1.5


class Roles(NamedTuple):
    """The axes of each argument. They follow each other in this order."""

    x: Axes
    y: Axes
    given: Axes = ()
    clusters: Axes = ()


class Trial(NamedTuple):
    """The test of all the columns together halves the axes that are `too_fine` for it."""

    table: Table
    roles: Roles
    too_fine: Axes = ()

    def two_way(self, missing: str) -> TwoWay:
        x, y, given, clusters = self.roles
        tested = WithoutSharedGaps.of(self.table, x, y, missing) or self.table
        return tested.two_way(x, y, given, clusters)


def trials_of(found: Observations, roles: Roles, request: Request) -> list[Trial]:
    """One for each reading of x and y. Continuous conditions become one axis of strata."""
    x, y, given, clusters = roles

    def bins(position: int, quantities: Sequence[int], n: float) -> int | None:
        """Fewer if its side has several quantities. Given one, they are cut within its strata."""
        if not set(quantities).isdisjoint(given):
            return None
        is_alone = len(set(quantities).intersection(x if position in x else y)) == 1
        return default_bins(n) if is_alone else min(default_bins(n), _FEWEST_BINS)

    request = request.with_purpose(
        many_whole="either", default_bins=bins, takes_continuous=True, roles=given
    )
    rows, plan = read(found, request.options, request.purpose)
    cut_here = {
        position: reading.bins
        for position, (reading, name) in enumerate(zip(plan.readings, rows.names, strict=False))
        if reading.bins is not None and request.options.bins_for(name) is None
    }
    for position, cut in cut_here.items():
        Numbers(rows.names[position], np.append(cut.lows, cut.highs)).check_finite()
    groups = [
        first + second + given + clusters
        for first in _readings_of(x, plan)
        for second in _readings_of(y, plan)
    ]
    conditions = [axis for axis in given if plan.readings[axis].is_continuous]
    if not conditions:
        tables = count_tables(rows, plan, groups, request.options.n_jobs)
        return [
            Trial(table, roles, _too_fine(table, roles, [axis in cut_here for axis in group]))
            for table, group in zip(map(gathered, tables), groups, strict=True)
        ]
    if not isinstance(rows, Sample):
        raise InputError(
            f"given: {rows.names[conditions[0]]!r} is continuous, and matching rows on it "
            "needs them all in memory. Pass bins= for it, or pass a sample, as from "
            ".sample(frac=0.01).compute()."
        )
    sample = plan.apply(rows)
    if sample.weights is not None and sample.weights.are_rows:
        sample = sample.repeated("A test given a continuous column")
    tested = len(x + y)
    in_strata = Roles(x, y, (tested,), (tested + 1,) if clusters else ())
    trials = []
    for group in groups:
        columns = stratified(sample.select(group[: tested + len(given)]), tested)
        columns += [to_labels(sample.columns[axis]) for axis in clusters]
        trials.append(Trial(Table.from_rows(columns, sample.weights), in_strata))
    return trials


def _readings_of(side: Axes, plan: Plan) -> list[Axes]:
    """Its variables as they are first read and, if any could be codes, with those as codes."""
    as_codes = {plan.readings[v].position: v for v in range(plan.firsts, len(plan.readings))}
    return list(dict.fromkeys([side, tuple(as_codes.get(axis, axis) for axis in side)]))


def _too_fine(table: Table, roles: Roles, is_cut_here: list[bool]) -> Axes:
    """The quantities of any side that has more combinations of bins than the rows can fill."""
    most = default_bins(table.require_n("A test")) ** _JOINT_GROWTH
    sides = ([axis for axis in side if is_cut_here[axis]] for side in (roles.x, roles.y))
    return tuple(
        axis
        for side in sides
        for axis in side
        if len(side) > 1 and math.log(most, _FEWEST_BINS) < len(side)
    )
