"""Mutual information between every two columns of a table."""

from __future__ import annotations

import itertools
from collections.abc import Hashable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple, Unpack

import numpy as np
import pandas as pd

from infotheory.arguments import Distribution, Reading, Request, unit
from infotheory.columns.column import Array, Labels, Numbers
from infotheory.columns.encoding import to_labels
from infotheory.columns.sample import Sample
from infotheory.columns.weights import Weights
from infotheory.counting.joint import fits_densely
from infotheory.counting.pairs import Block, blocks_of, count_pairs, uses_bitsets
from infotheory.counting.threads import is_large, run, spans
from infotheory.distributions.table import Table
from infotheory.errors import InputError, check_choice
from infotheory.estimators import plugin
from infotheory.estimators.chance import (
    Margins,
    Shuffled,
    expected_information_matrix,
)
from infotheory.estimators.small_sample import ESTIMATORS
from infotheory.measures.information import INFORMATION_ESTIMATORS, estimate_information
from infotheory.selection.features import Features, binned, read_features

MOST_COLUMNS = 20_000

_ROWS_A_TASK = 1 << 26
_CELLS_A_TASK = 1 << 16


def mi_matrix(
    df: Any,
    normalize: str | None = None,
    estimator: str = "adjusted",
    *,
    base: float | None = None,
    **reading: Unpack[Reading],
) -> pd.DataFrame:
    """I(X;Y) for every two columns of a raw table, or every two variables of a distribution.

    Continuous and many-valued numeric columns are cut into ∛n quantile bins (at least 2, at most
    10), and `attrs["treated_as"]` says how each column was read. Rows that `missing=` leaves out
    are left out pair by pair, and a pair with no rows left gets NaN.

    The default estimator subtracts what chance alone gives, so an identifier scores 0. With
    "plugin" the diagonal holds the entropies. `normalize` is as in `mutual_information`; with
    "y", an entry is the share of its column's entropy that its row explains. With "knn", "auto"
    or "gaussian", quantities are not binned, and their entries on the diagonal are inf.

    >>> df = pd.DataFrame({"a": [0, 0, 1, 1], "b": list("uuvv"), "c": [0, 1, 0, 1]})
    >>> mi_matrix(df, estimator="plugin", base=2)
         a    b    c
    a  1.0  1.0  0.0
    b  1.0  1.0  0.0
    c  0.0  0.0  1.0
    """
    request = Request.of(reading, estimator, INFORMATION_ESTIMATORS, many_whole="quantity")
    check_choice("normalize", normalize, plugin.NORMALIZATIONS)
    nats = unit(base)
    if isinstance(df, Distribution):
        values = _of_distribution(df, request, normalize)
        treated_as = dict.fromkeys(df.names, type(df).__name__)
    else:
        sample = Sample.of_table(df, None, request.weights)
        if len(sample.columns) > MOST_COLUMNS:
            raise InputError(
                f"df has {len(sample.columns):,} columns, past the limit of {MOST_COLUMNS:,} for a "
                "square result. Pass fewer columns."
            )
        request.check_names([sample], df)
        if estimator in ("plugin", "adjusted"):
            features = read_features(sample, request)
            values = _Matrix(features, sample.weights, request, normalize).fill()
            treated_as = dict(zip(features.names, features.treated_as(), strict=True))
        else:
            values, treated_as = _pair_by_pair(sample, request, normalize)
    if normalize is None:
        values /= nats
    names = pd.Index(list(treated_as))
    if isinstance(df, pd.DataFrame) and df.shape[1] == len(names):
        names = df.columns
    result = pd.DataFrame(values, names, names, copy=False)
    result.attrs["treated_as"] = treated_as
    return result


def _of_distribution(df: Distribution, request: Request, normalize: str | None) -> Array:
    def between(x: Any, y: Any) -> float:
        source, groups = request.resolve({"x": [x], "y": [y]}, df)
        return estimate_information(source, request.estimator, normalize, *groups)

    return np.array([[between(x, y) for y in df.names] for x in df.names])


def _pair_by_pair(
    sample: Sample, request: Request, normalize: str | None
) -> tuple[Array, dict[Hashable, str]]:
    """For the estimators that have no form for a batch of tables."""
    rules = request.rules
    columns = rules.read(sample.columns, sample.weights)
    treated_as = {c.name: "labels" if isinstance(c, Labels) else "continuous" for c in columns}
    drops = [rules.drops_gaps_of(column) for column in columns]
    for position, column in enumerate(columns):
        needs_labels = rules.bins_for(column) is not None or request.estimator in ESTIMATORS
        if needs_labels and isinstance(column, Numbers):
            columns[position] = labels = binned(column, sample, rules)
            treated_as[column.name] = f"{len(labels.levels)} bins"
    values, alone = np.empty((len(columns), len(columns))), replace(request, n_jobs=1)

    def fill(pair: tuple[int, int]) -> None:
        gaps = [g for p in pair if drops[p] and (g := columns[p].gaps) is not None]
        kept = Sample([columns[p] for p in pair], sample.weights)
        kept = kept.take(~np.logical_or.reduce(gaps) if gaps else None)
        if kept.size < min(alone.fewest_rows(kept), sample.size):
            values[pair] = values[pair[::-1]] = np.nan
            return
        source = alone.estimate_from(kept)
        values[pair] = estimate_information(source, request.estimator, normalize, (0,), (1,))
        values[pair[::-1]] = (
            estimate_information(source, request.estimator, normalize, (1,), (0,))
            if normalize == "y"
            else values[pair]
        )

    pairs = list(itertools.combinations_with_replacement(range(len(columns)), 2))
    run(fill, pairs, request.n_jobs, 100 * len(pairs) * len(columns[0]))
    return values, treated_as


class _Task(NamedTuple):
    """Some pairs of one block's columns with another's. The positions are those in the table."""

    x_positions: Array
    x: Block
    y_positions: Array
    y: Block
    pairs: slice

    def members(self) -> tuple[Array, Array]:
        """For each pair, the place of its columns in their blocks."""
        if self.x is self.y:
            first, second = np.triu_indices(len(self.x_positions))
            return first[self.pairs], second[self.pairs]
        return np.divmod(np.arange(self.pairs.start, self.pairs.stop), len(self.y_positions))


class _Matrix:
    """Fills the matrix in nats, a batch of pairs at a time."""

    def __init__(
        self,
        features: Features,
        weights: Weights | None,
        request: Request,
        normalize: str | None,
    ) -> None:
        self.features = features
        self.weights = weights
        self.row_weights = None if weights is None else weights.values
        self.is_survey = weights is not None and not weights.whole
        self.n_jobs = request.n_jobs
        self.adjusts = request.estimator == "adjusted"
        self.normalize = normalize
        self.rows = len(features.codes[0])
        self.n = self.rows if weights is None else weights.size
        count, missing = len(features.names), request.rules.missing
        self.work = self.rows * count * (count + 1) // 2
        drops = features.has_gaps & ((missing == "drop") | (missing == "auto") & features.is_binned)
        self.dropped = np.where(drops, features.levels, -1)  # The code whose rows are left out.
        self.values = np.zeros((count, count))

    def fill(self) -> Array:
        blocks = blocks_of(self.features.codes, self.features.sizes)
        if self.adjusts:
            # Each entry holds its pair's chance level until its score replaces it.
            margins = self._margins(blocks)
            self.values = expected_information_matrix(margins, margins, self.n, self.n_jobs)
        run(self._score, list(self._tasks(blocks)), self.n_jobs, self.work)
        return self.values

    def _margins(self, blocks: list[tuple[Array, Block]]) -> Margins:
        """The counts of every column's levels. Each column's table is its position."""

        def totals(amounts: Array | None) -> Array:
            def count(block: Block) -> Array:
                if is_large(self.work) and uses_bitsets(block, block, amounts):
                    return block.bitsets[1].ravel()
                return np.ravel(
                    [np.bincount(codes, amounts, block.size) for codes in block.columns]
                )

            return np.concatenate(run(count, [b for _, b in blocks], self.n_jobs, self.work))

        table = np.concatenate([np.repeat(positions, block.size) for positions, block in blocks])
        weights = self.row_weights
        squares = totals(np.square(weights)) if weights is not None and self.is_survey else None
        return Margins(totals(weights), table, squares)

    def _tasks(self, blocks: list[tuple[Array, Block]]) -> Iterator[_Task]:
        for start, (x_positions, x) in enumerate(blocks):
            for y_positions, y in blocks[start:]:
                count = len(x_positions) * (len(y_positions) + (x is y)) // (1 + (x is y))
                step = min(_ROWS_A_TASK // self.rows, _CELLS_A_TASK // (x.size * y.size))
                for pairs in spans(count, max(step, 1)):
                    yield _Task(x_positions, x, y_positions, y, pairs)

    def _score(self, task: _Task) -> None:
        first, second = task.members()
        x, y = task.x_positions[first], task.y_positions[second]
        # Dropping rows changes Kish's n, which a batch of tables does not show.
        needs_rows = self.is_survey and (self.dropped[np.append(x, y)] >= 0).any()
        if fits_densely(task.x.size * task.y.size, self.rows) and not needs_rows:
            how = is_large(self.work), uses_bitsets(task.x, task.y, self.row_weights)
            tables = count_pairs(task.x, task.y, first, second, self.row_weights, *how)
            h_x, h_y, h_xy, chance = self._of_dense(tables, x, y)
        else:
            h_x, h_y, h_xy, chance = np.transpose(list(map(self._of_sparse, x, y)))
        mutual = plugin.information(h_x, h_y, h_xy)
        if self.normalize is None:
            self.values[x, y] = self.values[y, x] = plugin.adjusted(mutual, chance)
        else:
            self.values[x, y] = plugin.normalized(self.normalize, mutual, h_x, h_y, chance)
            self.values[y, x] = plugin.normalized(self.normalize, mutual, h_y, h_x, chance)

    def _of_dense(self, tables: Array, x: Array, y: Array) -> tuple[Array, ...]:
        """H(X), H(Y), H(X,Y) and the chance level of each pair. The last is NaN without rows."""
        chance = self.values[x, y]
        in_x, in_y = np.flatnonzero(self.dropped[x] >= 0), np.flatnonzero(self.dropped[y] >= 0)
        tables[self.dropped[x[in_x]], :, in_x] = 0
        tables[:, self.dropped[y[in_y]], in_y] = 0
        if len(partial := np.union1d(in_x, in_y)):
            kept = tables[:, :, partial]
            x_counts, y_counts = kept.sum(axis=1), kept.sum(axis=0)
            totals = x_counts.sum(axis=0)
            if self.adjusts:
                margins = Margins.of_batch(x_counts), Margins.of_batch(y_counts)
                chance[partial] = Shuffled(*margins, totals).mean()
            chance[partial[totals == 0]] = np.nan
        return (*plugin.entropies(tables), chance)

    def _of_sparse(self, x: int, y: int) -> tuple[float, ...]:
        sample = self._kept(x, y)
        if len(sample.columns[0]) == 0:
            return 0.0, 0.0, 0.0, np.nan
        table = Table.from_rows([to_labels(c) for c in sample.columns], sample.weights, n_jobs=1)
        has_all_rows = len(sample.columns[0]) == self.rows
        chance = (
            table.chance((0,), (1,)) if self.adjusts and not has_all_rows else self.values[x, y]
        )
        return table.entropy((0,)), table.entropy((1,)), table.entropy((0, 1)), chance

    def _kept(self, x: int, y: int) -> Sample:
        """The rows of a pair that are not left out."""
        sample = Sample([self.features.column(x), self.features.column(y)], self.weights)
        present = [
            self.features.codes[p] != self.dropped[p] for p in (x, y) if self.dropped[p] >= 0
        ]
        return sample.take(np.logical_and.reduce(present) if present else None)
