"""A selection problem whose columns are in memory, as codes."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from infotheory.columns.column import Labels, code_type
from infotheory.columns.sample import Sample
from infotheory.counting.candidates import Candidates
from infotheory.counting.joint import combine, examples_of, number_combinations, renumber
from infotheory.counting.pairs import CodeGroup
from infotheory.distributions.table import Table
from infotheory.reading.options import Options
from infotheory.reading.pipeline import read
from infotheory.reading.purposes import Purpose
from infotheory.reading.raw_tables import RawTable
from infotheory.runtime.arrays import Array
from infotheory.runtime.threads import run
from infotheory.selection import scores
from infotheory.selection.problem import Problem
from infotheory.selection.scores import Information, Statistics, Wanted

# A table with an axis for the clusters has to be sorted.
_STEPS_A_CLUSTERED_ROW = 30


class ProblemInMemory(Problem[Labels]):
    def __init__(self, table: RawTable, options: Options, purpose: Purpose) -> None:
        assert isinstance(table.rows, Sample)
        sample, plan = read(table.rows, options, purpose)
        self.n = sample.size
        self._encoded = plan.encode(sample, options.n_jobs)
        self._n_jobs = options.n_jobs
        self._weights = weights = sample.weights
        self._scale = 1.0 if weights is None else self.n / float(weights.values.sum())
        self._amounts: list[Array | None] = [None] if weights is None else weights.amounts
        super().__init__(table, plan)

    @cached_property
    def _candidates(self) -> Candidates:
        return Candidates(self._encoded, self.variables, self._n_jobs)

    def subset(self, positions: Array) -> Candidates:
        return self._candidates.subset(positions)

    def expect_passes(self, passes: int) -> None:
        self._candidates.expect_passes(passes)

    def information(
        self, y: Labels, given: Labels | None, wanted: Wanted, among: Candidates | None = None
    ) -> Information:
        z = Labels(None, np.zeros(len(y), dtype=np.uint8), range(1)) if given is None else given
        keys, size = combine([(z.codes, z.size), (y.codes, y.size)])

        def of_batch(tables: list[Array], positions: Array) -> Array:
            by_stratum = [counts.reshape(len(counts), z.size, y.size, -1) for counts in tables]
            return scores.information_of_batch(by_stratum, wanted, self._scale)

        def of_column(column: Labels) -> Array:
            return scores.information_of_table(self._table(column, y, z), wanted)

        both = CodeGroup([keys.astype(code_type(size), copy=False)], size)
        return Information(
            *(among or self._candidates).against(both, self._amounts, of_batch, of_column)
        )

    def together(self, handles: list[Labels]) -> Labels:
        """One column for the strata of several.

        A stratum in which the target is constant adds no information, so all those with the same
        target become one. That keeps tables small as the strata shrink to single rows.
        """
        strata, size = number_combinations([(column.codes, column.size) for column in handles])
        y = self.target.codes
        is_mixed = np.bincount(strata, y != y[examples_of(strata, size)][strata]) > 0
        codes, size = renumber(np.where(is_mixed[strata], strata + self.target.size, y))
        return Labels(None, codes.astype(code_type(size)), range(size))

    def _handle_of(self, variable: int) -> Labels:
        return self._encoded.column(variable)

    def _statistics_of(self, variables: Array, target: int) -> Statistics:
        y, gap_codes = self._encoded.column(target), self._encoded.gap_codes[variables]

        def of_batch(tables: list[Array], positions: Array) -> Array:
            return scores.statistics_of_batch(tables, gap_codes[positions], self._scale)

        def of_column(column: Labels) -> Array:
            return scores.statistics_of_table(self._table(column, y, *clusters))

        clusters = list(map(self._encoded.column, self._clusters))
        if clusters:
            work = _STEPS_A_CLUSTERED_ROW * len(y) * len(variables)
            by_feature = run(
                lambda variable: of_column(self._encoded.column(variable)),
                variables.tolist(),
                self._n_jobs,
                work,
            )
            return Statistics(*np.hstack(by_feature))
        candidates = Candidates(self._encoded, variables, self._n_jobs)
        return Statistics(
            *candidates.against(CodeGroup([y.codes], y.size), self._amounts, of_batch, of_column)
        )

    def _table(self, *columns: Labels) -> Table:
        return Table.from_rows(columns, self._weights, n_jobs=1)
