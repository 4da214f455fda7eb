"""`mi_matrix` of data in partitions: one pass to read the columns, and one to count their pairs."""

from __future__ import annotations

import itertools
from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import numpy as np

from infotheory.arguments import Request
from infotheory.columns.encoding import to_labels
from infotheory.columns.sample import Sample
from infotheory.columns.weights import size_from
from infotheory.distributions.gaussian import Moments
from infotheory.distributions.partitioned import MOST_CELLS, add_tables, count_tables
from infotheory.errors import InputError
from infotheory.estimators.chance import Margins
from infotheory.partitions.coding import Coding, check_gaps, no_neighbors, read_codings
from infotheory.partitions.fingerprints import rows_changed
from infotheory.partitions.parts import item_by_item
from infotheory.partitions.sample import Partitioned
from infotheory.partitions.tallies import Tally, tally
from infotheory.runtime.arrays import Array
from infotheory.selection.features import Features
from infotheory.selection.grid import Grid, enter_pair
from infotheory.selection.pairs import Counted, Pairs
from infotheory.selection.partitioned import table_codings

_USUAL_ROWS = 1 << 18


def matrix_of_partitions(
    sample: Partitioned, request: Request, normalize: str | None
) -> tuple[Array, dict[Hashable, str]]:
    """The matrix in nats, and how each column was read."""
    if request.estimator == "knn":
        raise no_neighbors('estimator="knn"')
    if request.estimator == "gaussian":
        return _gaussian(sample, request, normalize), dict.fromkeys(sample.names, "continuous")
    tallies = tally(sample)
    if request.estimator == "auto":
        read_codings(tallies, request.rules)  # It raises if a column would need its neighbours.
    codings = table_codings(tallies, request.rules)
    if request.estimator in ("plugin", "adjusted"):
        values = _in_batches(sample, tallies, codings, request, normalize)
    else:
        values = _pair_by_pair(sample, codings, request, normalize)
    return values, {name: own.treated_as() for name, own in zip(sample.names, codings, strict=True)}


def _in_batches(
    sample: Partitioned,
    tallies: list[Tally],
    codings: list[Coding],
    request: Request,
    normalize: str | None,
) -> Array:
    codings = [
        coding
        if coding.bins or coding.is_hashed
        else Coding(known=to_labels(own.column()).compact())
        for own, coding in zip(tallies, codings, strict=True)
    ]
    levels, missing = np.array([coding.size for coding in codings]), request.rules.missing
    is_binned = np.array([coding.bins is not None for coding in codings])
    layout = Features(
        sample.names, [], levels, is_binned, np.array([own.gaps > 0 for own in tallies])
    )
    _check_cells(layout, tallies[0].rows)

    def count(part: Sample) -> tuple[Array, Margins, list[tuple[Array, Array]], list[Counted]]:
        codes = [
            coding.apply(column).codes for coding, column in zip(codings, part.columns, strict=True)
        ]
        # The kernels trust the codes, and the pass compares its rows with the first only later.
        if any(int(column.max()) >= size for column, size in zip(codes, layout.sizes, strict=True)):
            raise rows_changed("df")
        pairs = Pairs(replace(layout, codes=codes), part.weights, missing, _USUAL_ROWS)
        tasks = list(pairs.tasks())
        return (
            pairs.dropped,
            pairs.margins(1),
            [task.positions() for task in tasks],
            list(map(pairs.count, tasks)),
        )

    def add(first: Any, second: Any) -> Any:
        return first[0], first[1].plus(second[1]), first[2], item_by_item(_add)(first[3], second[3])

    dropped, margins, positions, counts = sample.reduce(count, add)
    own = margins if request.estimator == "adjusted" else None
    grid = Grid(dropped, own, size_from(tallies[0].size_of_all), normalize, request.n_jobs)
    for (x, y), counted in zip(positions, counts, strict=True):
        grid.score(x, y, counted)
    return grid.values


def _add(first: Any, second: Any) -> Any:
    return item_by_item(add_tables)(first, second) if isinstance(first, list) else first + second


def _check_cells(layout: Features, rows: int) -> None:
    """Every pair's counts travel together."""
    sizes = layout.sizes
    cells = sum(np.minimum(size * sizes[:k], rows).sum() for k, size in enumerate(sizes))
    if cells > 10 * MOST_CELLS:
        widest = int(sizes.argmax())
        raise InputError(
            f"The pairs of df's columns could have {cells:,} cells in all, past the limit of "
            f"{10 * MOST_CELLS:,} for data in partitions. Pass fewer columns, or leave out those "
            f"with many labels, such as {layout.names[widest]!r} with {sizes[widest]:,}."
        )


def _pairs_of(sample: Partitioned) -> list[tuple[int, int]]:
    return list(itertools.combinations_with_replacement(range(len(sample.fields)), 2))


def _pair_by_pair(
    sample: Partitioned, codings: list[Coding], request: Request, normalize: str | None
) -> Array:
    values, pairs = np.full((len(codings), len(codings)), np.nan), _pairs_of(sample)
    for pair, table in zip(pairs, count_tables(sample, codings, pairs), strict=True):
        for axis, position in enumerate(pair):
            gaps = table.axes[axis].gaps if codings[position].drops_gaps(request.rules) else None
            table = table.take(None if gaps is None else ~gaps)
        if len(table.counts):
            enter_pair(values, pair, request.corrected(table.tidy()), request.estimator, normalize)
    return values


def _gaussian(sample: Partitioned, request: Request, normalize: str | None) -> Array:
    if request.rules.missing == "raise":
        check_gaps(tally(sample), request.rules)
    pairs = _pairs_of(sample)

    def moments(part: Sample) -> list[Moments | None]:
        own = (Sample([part.columns[p] for p in pair], part.weights) for pair in pairs)
        return [Moments.of(kept) if (kept := both.having(both.columns)) else None for both in own]

    values = np.full((len(sample.fields), len(sample.fields)), np.nan)
    for pair, found in zip(pairs, sample.reduce(moments, item_by_item(Moments.plus)), strict=True):
        if found is not None and size_from(found.size) >= 2:
            enter_pair(values, pair, found.covariance(), "gaussian", normalize)
    return values
