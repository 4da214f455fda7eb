"""The matrix for the estimators that have no form for a batch of tables, and for a distribution."""

from __future__ import annotations

import itertools
from dataclasses import replace

import numpy as np

from infotheory.arguments import Distribution, Request, Source
from infotheory.columns.sample import Axes, Sample
from infotheory.columns.weights import size_from
from infotheory.distributions.discrete import Counts
from infotheory.distributions.gaussian import Moments
from infotheory.distributions.shared_gaps import WithoutSharedGaps
from infotheory.distributions.table import Table
from infotheory.distributions.tabulation import count_tables, gathered
from infotheory.measures.information import estimate_information
from infotheory.partitions.parts import item_by_item
from infotheory.partitions.sample import Observations
from infotheory.reading.plan import Plan
from infotheory.runtime.arrays import Array
from infotheory.runtime.threads import run

# A neighbour estimate takes about this many steps a row.
_STEPS_A_ROW = 100


class _Matrix:
    """A pair that is never entered keeps NaN."""

    def __init__(self, size: int, request: Request, normalize: str | None) -> None:
        self.values = np.full((size, size), np.nan)
        self.pairs = list(itertools.combinations_with_replacement(range(size), 2))
        self._request = request
        self._normalize = normalize

    def enter(self, pair: Axes, source: Source, x: Axes = (0,), y: Axes = (1,)) -> None:
        request = self._request
        measured: Source | WithoutSharedGaps = source
        if isinstance(source, Table):
            apart = WithoutSharedGaps.of(source, x, y, request.options.missing)
            measured = source if apart is None else apart.corrected(request.corrected)
        score = estimate_information(measured, request.estimator, self._normalize, x, y)
        self.values[pair] = self.values[pair[::-1]] = score
        if self._normalize == "y":
            self.values[pair[::-1]] = estimate_information(measured, request.estimator, "y", y, x)


def matrix_of_distribution(
    distribution: Distribution, request: Request, normalize: str | None
) -> Array:
    if request.estimator == "adjusted" and not isinstance(distribution, Counts):
        request = replace(request, estimator="auto")  # It is exact, so chance has no part in it.
    whole, (axes,) = request.locate({"df": distribution}, None)
    matrix = _Matrix(len(axes), request, normalize)
    for x, y in matrix.pairs:
        if isinstance(whole, Table):
            matrix.enter((x, y), request.source(whole.select((x, y))))
        else:
            matrix.enter((x, y), request.source(whole), (x,), (y,))
    return matrix.values


def matrix_pair_by_pair(
    rows: Observations, plan: Plan, request: Request, normalize: str | None
) -> Array:
    matrix = _Matrix(rows.width, request, normalize)
    pairs = matrix.pairs
    n_jobs = request.options.n_jobs
    on_one_thread = replace(request, options=replace(request.options, n_jobs=1))

    def dropping(pair: Axes) -> list[int]:
        return [axis for axis in (0, 1) if plan.readings[pair[axis]].drops_gaps]

    def kept_rows(sample: Sample, pair: Axes) -> Sample | None:
        both = sample.select(pair)
        return both.having(both.select(dropping(pair)).columns)

    def moments(part: Sample) -> list[Moments | None]:
        return [Moments.of(kept) if (kept := kept_rows(part, pair)) else None for pair in pairs]

    def estimate(pair: Axes) -> None:
        kept = kept_rows(sample, pair)
        if kept is not None and kept.size >= min(request.fewest_rows(kept), sample.size):
            matrix.enter(pair, on_one_thread.estimate_from(kept))

    if request.estimator == "gaussian":
        totals = rows.reduce(moments, item_by_item(Moments.plus))
        for pair, total in zip(pairs, totals, strict=True):
            if total is not None and size_from(total.size) >= 2:
                matrix.enter(pair, total.covariance())
    elif isinstance(rows, Sample):
        sample = plan.apply(rows)
        run(estimate, pairs, n_jobs, _STEPS_A_ROW * len(pairs) * rows.rows)
    else:
        for pair, table in zip(pairs, count_tables(rows, plan, pairs), strict=True):
            if (kept_cells := gathered(table).having(dropping(pair))).has_cells:
                matrix.enter(pair, request.corrected(kept_cells))
    return matrix.values
