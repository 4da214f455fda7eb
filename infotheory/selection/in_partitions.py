"""A selection problem whose rows are in partitions. Each score is one pass over them."""

from __future__ import annotations

import numpy as np

from infotheory.columns.sample import Axes, all_axes
from infotheory.distributions.shared_gaps import Counted
from infotheory.distributions.table import Table
from infotheory.distributions.tabulation import count_tables, gathered
from infotheory.partitions.sample import Partitioned
from infotheory.reading.options import Options
from infotheory.reading.pipeline import without_required
from infotheory.reading.purposes import Purpose
from infotheory.reading.raw_tables import RawTable
from infotheory.runtime.arrays import Array
from infotheory.selection import scores
from infotheory.selection.guesses import read_and_count
from infotheory.selection.problem import Problem
from infotheory.selection.scores import Information, Statistics, Wanted


class ProblemInPartitions(Problem[Axes]):
    """A handle is some variables of the plan."""

    def __init__(self, table: RawTable, options: Options, purpose: Purpose) -> None:
        assert isinstance(table.rows, Partitioned)
        self._rows = without_required(table.rows, options, purpose)
        self._plan, self._tables = read_and_count(self._rows, options, purpose)
        self.n = next(iter(self._tables.values())).require_n("")
        super().__init__(table, self._plan)

    def together(self, handles: list[Axes]) -> Axes:
        return all_axes(handles)

    def subset(self, positions: Array) -> Array:
        variables: Array = self.variables[positions]
        return variables

    def information(
        self, y: Axes, given: Axes | None, wanted: Wanted, among: Array | None = None
    ) -> Information:
        tables = self._against(y + (given or ()), self.variables if among is None else among)
        return Information(*np.hstack([scores.information_of_table(t, wanted) for t in tables]))

    def _handle_of(self, variable: int) -> Axes:
        return (variable,)

    def _statistics_of(self, variables: Array, target: int) -> Statistics:
        tables = self._against((target, *self._clusters), variables)
        if self._clusters:  # One that did not fit beside the others may fit alone.
            tables = [
                table if isinstance(table, Table) else gathered(self._alone(variable, target))
                for variable, table in zip(variables.tolist(), tables, strict=True)
            ]
        return Statistics(*np.hstack(list(map(scores.statistics_of_table, tables))))

    def _alone(self, variable: int, target: int) -> Counted:
        return count_tables(self._rows, self._plan, [(variable, target, *self._clusters)])[0]

    def _against(self, others: Axes, variables: Array) -> list[Counted]:
        """Those against the target alone were counted with the plan."""
        groups = [(variable, *others) for variable in variables.tolist()]
        if all(group in self._tables for group in groups):
            return [self._tables[group] for group in groups]
        return count_tables(self._rows, self._plan, groups)
