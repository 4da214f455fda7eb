"""Reads a whole raw table as labels, binning its quantities."""

from __future__ import annotations

from dataclasses import dataclass

from infotheory.arguments import Request
from infotheory.columns.binning import cut, default_bins
from infotheory.columns.column import Column, Labels, Numbers
from infotheory.columns.sample import Sample
from infotheory.counting.threads import run


@dataclass(slots=True)
class Feature:
    """A column ready to count, how it was read, and whether its missing rows are left out."""

    labels: Labels
    treated_as: str
    drops_gaps: bool


def read_features(sample: Sample, request: Request) -> list[Feature]:
    rules, usual_bins = request.rules, default_bins(sample.size)

    def encode(column: Column) -> Feature:
        if isinstance(column, Numbers):
            bins = rules.bins_for(column)
            labels = cut(column, usual_bins if bins is None else bins, sample.weights)
            treated_as = f"{len(labels.levels)} bins"
        else:
            labels, treated_as = column, "labels"
        return Feature(labels, treated_as, labels.has_gaps and rules.drops_gaps_of(column))

    columns = rules.read(sample.columns, sample.weights)
    work = 20 * sum(len(column) for column in columns if isinstance(column, Numbers))
    return run(encode, columns, request.n_jobs, work)
