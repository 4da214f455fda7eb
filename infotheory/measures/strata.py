"""Turns continuous columns into tables on which a test of independence stays calibrated.

Quantile bins are enough for x and y. Wide bins of a continuous z would leave x and y dependent
through it, so z is cut into many small strata, after its smooth effect on them has been taken out.
"""

from __future__ import annotations

import itertools
import math

import numpy as np

from infotheory.columns.column import Column, Labels, Numbers, code_type
from infotheory.columns.sample import Sample
from infotheory.counting.joint import joint_codes, renumber
from infotheory.estimators.ranks import dense_ranks, normal_scores
from infotheory.reading.binning import cut
from infotheory.runtime import interrupts
from infotheory.runtime.arrays import Array

# Rows are matched on their chance of at most this many of a column's labels.
_MOST_INDICATORS = 4
# A value with more than this share of the rows is a point mass, which no spline follows.
_LARGEST_TIE = 0.2
# The spline has at most this many terms, with this many rows for each, and knots this far out.
_MOST_TERMS = 120
_ROWS_A_TERM = 8
_OUTER_KNOT = 2.0
# A stratum has at least this many rows. With the second number, it has room for three bins a side.
_LEAST_STRATUM = 8
_ROOMY_STRATUM = 20
# Halving a stratum of over √2 times the wanted size brings it closer to that.
_TOO_LARGE = 1.4
# Fitted values are rounded to this many digits, so that ties do not depend on the order of rows.
_DIGITS = 9


def stratified(sample: Sample, tested: int) -> list[Labels]:
    """The first few columns are tested, and the others are the conditions."""
    conditions = sample.columns[tested:]
    scores = [_scores(column) for column in conditions if isinstance(column, Numbers)]
    exact = [labels for column in conditions if (labels := _exact_part(column)) is not None]
    groups = renumber(joint_codes(exact)[0])[0] if exact else np.zeros(sample.rows, dtype=np.intp)
    smoother = _Smoother(scores, groups)
    responses: list[Column] = []
    propensities: list[Array] = []
    for column in sample.columns[:tested]:
        if isinstance(column, Numbers) and _is_smooth(column):
            responses.append(_residuals(column, smoother))
            continue
        # There is no taking z out of a label, but rows can be matched on their chance of it.
        if isinstance(column, Numbers):
            column.check_finite()
            column = cut(column, 3, None)
        responses.append(column)
        propensities += [smoother.fit(indicator) for indicator in _indicators(column)]
    only_labels = all(isinstance(response, Labels) for response in responses)
    guides = propensities if only_labels and len(scores) > 1 and propensities else scores
    has_labels = bool(propensities) or any(response.gaps is not None for response in responses)
    size = max(math.sqrt(sample.rows) / (2 if has_labels else 1), _LEAST_STRATUM)
    strata = _split([np.round(guide, _DIGITS) for guide in guides], groups, size)
    bins = 3 if size >= _ROOMY_STRATUM and tested == 2 else 2
    columns = [r if isinstance(r, Labels) else _cut_within(r, strata, bins) for r in responses]
    count = int(strata.max()) + 1
    return [*columns, Labels("z", strata.astype(code_type(count)), range(count))]


def _exact_part(column: Column) -> Labels | None:
    """What rows must share exactly: a label, or whether a number is missing or a point mass."""
    if isinstance(column, Labels):
        return column
    if column.gaps is not None:
        return Labels(None, column.gaps.view(np.uint8), range(2))
    ranks = dense_ranks(column.values)
    counts = np.bincount(ranks)
    if counts.max() > _LARGEST_TIE * len(ranks):
        return Labels(None, (ranks == counts.argmax()).view(np.uint8), range(2))
    return None


def _is_smooth(column: Numbers) -> bool:
    observed = column.observed()
    return len(observed) > 0 and _exact_part(Numbers(None, observed)) is None


def _scores(column: Numbers) -> Array:
    """Normal scores of the mid-ranks."""
    column.check_finite()
    ranks = dense_ranks(column.filled())
    counts = np.bincount(ranks)
    scores: Array = normal_scores((np.cumsum(counts) - counts / 2) / len(ranks))[ranks]
    return scores


def _residuals(column: Numbers, smoother: _Smoother) -> Numbers:
    """Its scores less their smooth part, in the rows that have a value."""
    present = slice(None) if column.gaps is None else ~column.gaps
    scores = _scores(Numbers(column.name, column.values[present]))
    residuals = np.zeros(len(column))
    residuals[present] = scores - (smoother if column.gaps is None else smoother.on(present)).fit(
        scores
    )
    return Numbers(column.name, np.round(residuals, _DIGITS), column.gaps)


def _indicators(labels: Labels) -> list[Array]:
    """For the most frequent labels. The last one of all follows from the others."""
    counts = np.bincount(labels.codes)
    frequent = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts) - 1]
    return [(labels.codes == code).astype(np.float64) for code in frequent[:_MOST_INDICATORS]]


class _Smoother:
    """Least squares on a spline in each of z's scores, their products, and the groups."""

    def __init__(self, scores: list[Array], groups: Array) -> None:
        self._scores = scores
        self._groups = groups
        self._sizes = np.maximum(np.bincount(groups), 1)
        most = int(min(max(len(groups) / _ROWS_A_TERM, 1), _MOST_TERMS))
        knot_count = min(round(len(groups) ** (1 / 3)), most // (2 * len(scores)))
        knots = np.linspace(-_OUTER_KNOT, _OUTER_KNOT, knot_count)
        terms = [*scores, *(np.maximum(score - knot, 0) for score in scores for knot in knots)]
        pairs = itertools.combinations_with_replacement(scores, 2)
        terms += [one * other for one, other in itertools.islice(pairs, max(most - len(terms), 0))]
        self._design = np.empty((len(groups), len(terms)), order="F")
        for column, term in enumerate(terms):
            self._design[:, column] = term - self._means(term)
        gram = interrupts.matmul(self._design.T, self._design)
        self._inverse = np.linalg.pinv(gram, 1e-11, hermitian=True)

    def on(self, rows: Array | slice) -> _Smoother:
        return _Smoother([score[rows] for score in self._scores], self._groups[rows])

    def fit(self, values: Array) -> Array:
        fitted: Array = self._design @ (self._inverse @ (values @ self._design))
        return fitted + self._means(values)

    def _means(self, values: Array) -> Array:
        means: Array = (np.bincount(self._groups, values) / self._sizes)[self._groups]
        return means


def _split(guides: list[Array], strata: Array, size: float) -> Array:
    """Halve the strata along each guide in turn, until they have about `size` rows."""
    idle = 0
    for guide in itertools.cycle(guides):
        is_large = np.bincount(strata)[strata] > _TOO_LARGE * size
        before = int(strata.max())
        strata = renumber(2 * strata + is_large * _bins_within(guide, strata, 2))[0]
        idle = idle + 1 if strata.max() == before else 0
        if idle == len(guides):
            break
    return strata


def _cut_within(column: Numbers, strata: Array, bins: int) -> Labels:
    its_strata = strata if column.gaps is None else strata[~column.gaps]
    return column.with_labels(_bins_within(column.observed(), its_strata, bins), range(bins))


def _bins_within(values: Array, strata: Array, bins: int) -> Array:
    """Quantile bins within each stratum. Equal values share a bin."""
    ranks = dense_ranks(strata * np.int64(len(values)) + dense_ranks(values))
    counts, sizes = np.bincount(ranks), np.bincount(strata)
    middles = (np.cumsum(counts) - counts / 2)[ranks] - (np.cumsum(sizes) - sizes)[strata]
    codes: Array = (bins * middles / sizes[strata]).astype(np.uint8)
    return codes
