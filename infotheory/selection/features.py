"""Reads a whole raw table as labels, binning its quantities."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from infotheory.arguments import Request
from infotheory.columns.binning import cut, default_bins
from infotheory.columns.column import Array, Column, Labels, Numbers
from infotheory.columns.reading import Rules
from infotheory.columns.sample import Sample
from infotheory.columns.weights import Weights
from infotheory.counting.pairs import Block, uses_bitsets
from infotheory.counting.threads import is_large, run
from infotheory.estimators.chance import Margins


@dataclass(slots=True)
class Feature:
    """A column ready to count, how it was read, and whether its missing rows are left out."""

    labels: Labels
    treated_as: str
    drops_gaps: bool


def read_features(sample: Sample, request: Request) -> list[Feature]:
    columns = request.rules.read(sample.columns, sample.weights)
    work = 20 * sum(len(column) for column in columns if isinstance(column, Numbers))
    return run(lambda c: to_feature(c, sample, request.rules), columns, request.n_jobs, work)


def to_feature(column: Column, sample: Sample, rules: Rules) -> Feature:
    """From a column of `sample` that has been read."""
    if isinstance(column, Numbers):
        bins = rules.bins_for(column)
        labels = cut(column, default_bins(sample.size) if bins is None else bins, sample.weights)
        treated_as = f"{len(labels.levels)} bins"
    else:
        labels, treated_as = column, "labels"
    return Feature(labels, treated_as, labels.has_gaps and rules.drops_gaps_of(column))


def margins_of(
    blocks: list[tuple[Array, Block]], weights: Weights | None, n_jobs: int | None, work: float
) -> Margins:
    """The counts of every column's levels. Each column's table is its position."""

    def totals(amounts: Array | None) -> Array:
        def count(block: Block) -> Array:
            if is_large(work) and uses_bitsets(block, block, amounts):
                return block.bitsets[1].ravel()
            return np.ravel([np.bincount(codes, amounts, block.size) for codes in block.columns])

        return np.concatenate(run(count, [block for _, block in blocks], n_jobs, work))

    table = np.concatenate([np.repeat(positions, block.size) for positions, block in blocks])
    if weights is None:
        return Margins(totals(None), table)
    squares = None if weights.whole else totals(np.square(weights.values))
    return Margins(totals(weights.values), table, squares)
