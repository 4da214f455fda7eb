"""Turns continuous columns into a table on which a test of independence stays calibrated.

Quantile bins are enough for x and y. Wide bins of a continuous z would leave x and y dependent
through it, so z is cut into many small strata, after its smooth effect on them has been taken out.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Mapping

import numpy as np

from infotheory.columns.binning import cut, default_bins
from infotheory.columns.column import Column, Labels, Numbers, code_type
from infotheory.columns.reading import Rules
from infotheory.columns.sample import Axes, Sample
from infotheory.counting.joint import joint_codes, renumber
from infotheory.distributions.partitioned import count_table
from infotheory.distributions.table import Table
from infotheory.errors import InputError
from infotheory.estimators.ranks import dense_ranks, normal_scores
from infotheory.partitions.coding import read_together
from infotheory.partitions.sample import Partitioned
from infotheory.runtime import interrupts
from infotheory.runtime.arrays import Array

_MOST_INDICATORS = 4
_LARGEST_TIE = 0.2
_MOST_TERMS = 120


def to_table(sample: Sample, x: Axes, y: Axes, given: Axes, n_jobs: int | None) -> Table:
    """A table with an axis for each of x and y's columns, and then those of the strata."""
    if any(isinstance(sample.columns[axis], Numbers) for axis in given):
        return _stratified(sample.repeated("A test given a continuous column"), x, y, given)
    continuous = [axis for axis, c in enumerate(sample.columns) if isinstance(c, Numbers)]
    bins = _bins_to_test(dict.fromkeys(continuous, sample.size), x, y)
    columns = [
        column if isinstance(column, Labels) else _binned(column, bins[axis], sample)
        for axis, column in enumerate(sample.columns)
    ]
    return Table.from_rows(columns, sample.weights, n_jobs)


def partitions_to_table(sample: Partitioned, x: Axes, y: Axes, rules: Rules) -> Table:
    """`to_table` for data that is not in memory, where the strata can only be labels or bins."""

    def bins(sizes: Mapping[int, float]) -> dict[int, int]:
        if conditions := sizes.keys() - {*x, *y}:
            raise InputError(
                f"given: {sample.names[min(conditions)]!r} is continuous, and matching rows on it "
                "needs them all in memory. Pass bins= for it, or pass a sample, as from "
                ".sample(frac=0.01).compute()."
            )
        return _bins_to_test(sizes, x, y)

    (kept,), codings = read_together([sample], rules, bins)
    return count_table(kept, codings)


def _bins_to_test(sizes: Mapping[int, float], x: Axes, y: Axes) -> dict[int, int]:
    """From the n of each continuous column: fewer, the more such columns its side has."""
    bins = {}
    for side in (x, y):
        continuous = [axis for axis in side if axis in sizes]
        for axis in continuous:
            bins[axis] = max(round(default_bins(sizes[axis]) ** (1.5 / (len(continuous) + 0.5))), 2)
    return bins


def _binned(column: Column, bins: int, sample: Sample) -> Labels:
    if isinstance(column, Labels):
        return column
    column.check_finite()
    return cut(column, bins, sample.weights)


def _stratified(sample: Sample, x: Axes, y: Axes, given: Axes) -> Table:
    rows, conditions = int(sample.size), [sample.columns[axis] for axis in given]
    scores = [_scores(column) for column in conditions if isinstance(column, Numbers)]
    exact = [labels for column in conditions if (labels := _exact_part(column)) is not None]
    groups = renumber(joint_codes(exact)[0])[0] if exact else np.zeros(rows, dtype=np.intp)
    smoother = _Smoother(scores, groups)
    responses: list[Labels | Array] = []
    propensities: list[Array] = []
    for column in (sample.columns[axis] for axis in x + y):
        if isinstance(column, Numbers) and _is_smooth(column):
            own = _scores(column)
            responses.append(np.round(own - smoother.fit(own), 9))
        else:
            # There is no taking z out of a label, but rows can be matched on their chance of it.
            labels = _binned(column, 3, sample)
            responses.append(labels)
            propensities += [smoother.fit(own) for own in _indicators(labels)]
    only_labels = all(isinstance(response, Labels) for response in responses)
    guides = propensities if only_labels and len(scores) > 1 and propensities else scores
    size = max(math.sqrt(rows) / (2 if propensities else 1), 8)
    strata = _split([np.round(guide, 9) for guide in guides], groups, size)
    bins = 3 if size >= 20 and len(x + y) == 2 else 2
    columns = [r if isinstance(r, Labels) else _bins_within(r, strata, bins) for r in responses]
    count = int(strata.max()) + 1
    return Table.from_rows(
        [*columns, Labels("z", strata.astype(code_type(count)), range(count))], None
    )


def _exact_part(column: Column) -> Labels | None:
    """What rows must share exactly: a label, or whether a number is missing or a point mass."""
    if isinstance(column, Labels):
        return column
    ranks = dense_ranks(column.filled())
    if column.gaps is not None:
        return Labels(None, column.gaps.view(np.uint8), range(2))
    counts = np.bincount(ranks)
    if counts.max() > _LARGEST_TIE * len(ranks):
        return Labels(None, (ranks == counts.argmax()).view(np.uint8), range(2))
    return None


def _is_smooth(column: Numbers) -> bool:
    return _exact_part(column) is None


def _scores(column: Numbers) -> Array:
    """Normal scores of the mid-ranks."""
    column.check_finite()
    ranks = dense_ranks(column.filled())
    counts = np.bincount(ranks)
    scores: Array = normal_scores((np.cumsum(counts) - counts / 2) / len(ranks))[ranks]
    return scores


def _indicators(labels: Labels) -> list[Array]:
    """For the most frequent labels. The last one of all follows from the others."""
    counts = np.bincount(labels.codes)
    frequent = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts) - 1]
    return [(labels.codes == code).astype(np.float64) for code in frequent[:_MOST_INDICATORS]]


class _Smoother:
    """Least squares on a spline in each of z's scores, their products, and the groups."""

    def __init__(self, scores: list[Array], groups: Array) -> None:
        self._groups, self._sizes = groups, np.bincount(groups)
        most = int(min(max(len(groups) / 8, 1), _MOST_TERMS))
        knots = min(round(len(groups) ** (1 / 3)), most // (2 * len(scores)))
        terms = list(scores)
        for own in scores:
            terms += [np.maximum(own - knot, 0) for knot in np.linspace(-2, 2, knots)]
        pairs = itertools.combinations_with_replacement(scores, 2)
        terms += [one * other for one, other in itertools.islice(pairs, max(most - len(terms), 0))]
        self._design = np.empty((len(groups), len(terms)), order="F")
        for column, term in enumerate(terms):
            self._design[:, column] = term - self._means(term)
        gram = interrupts.matmul(self._design.T, self._design)
        self._inverse = np.linalg.pinv(gram, 1e-11, hermitian=True)

    def _means(self, values: Array) -> Array:
        means: Array = (np.bincount(self._groups, values) / self._sizes)[self._groups]
        return means

    def fit(self, values: Array) -> Array:
        fitted: Array = self._design @ (self._inverse @ (values @ self._design))
        return fitted + self._means(values)


def _split(guides: list[Array], strata: Array, size: float) -> Array:
    """Halve the strata along each guide in turn, until they have about `size` rows."""
    idle = 0
    for guide in itertools.cycle(guides):
        is_large = np.bincount(strata)[strata] > 1.4 * size
        before = int(strata.max())
        strata = renumber(2 * strata + is_large * _bins_within(guide, strata, 2).codes)[0]
        idle = idle + 1 if strata.max() == before else 0
        if idle == len(guides):
            break
    return strata


def _bins_within(values: Array, strata: Array, bins: int) -> Labels:
    """Quantile bins within each stratum. Equal values share a bin."""
    ranks = dense_ranks(strata * np.int64(len(values)) + dense_ranks(values))
    counts, sizes = np.bincount(ranks), np.bincount(strata)
    middles = (np.cumsum(counts) - counts / 2)[ranks] - (np.cumsum(sizes) - sizes)[strata]
    return Labels(None, (bins * middles / sizes[strata]).astype(np.uint8), range(bins))
