"""Turns columns with continuous conditions into labels on which a test stays calibrated.

Wide bins of a continuous z would leave x and y dependent through it. So its smooth effect on them
is taken out, and the rows are then cut into many small strata, along what z predicts of them.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from infotheory.columns.column import Column, Labels, Numbers, code_type
from infotheory.columns.sample import Sample
from infotheory.counting.joint import joint_codes, renumber
from infotheory.estimators.polynomial import Polynomials
from infotheory.estimators.ranks import dense_ranks, normal_scores, scramble
from infotheory.estimators.smoother import Smoother
from infotheory.reading.binning import cut
from infotheory.runtime.arrays import Array

# Rows are matched on their chance of at most this many of a column's labels.
_MOST_INDICATORS = 4
# A value with more than this share of the rows is a point mass, which no spline follows.
_LARGEST_TIE = 0.2
# A stratum has at least this many rows. With the second number, it has room for three bins a side.
_LEAST_STRATUM = 8
_ROOMY_STRATUM = 20
# Halving a stratum of over √2 times the wanted size brings it closer to that.
_TOO_LARGE = 1.4
# Fitted values are rounded to this many digits, so that ties do not depend on the order of rows.
_DIGITS = 9
# The noise reaches this many standard deviations, and costs 3% of the information in the residuals.
_BLUR = 0.2
_BLUR_STEP = 1e-5
# A fit through a polynomial has fewer terms, so it is kept unless it leaves a ninth more.
_FAVOUR = 0.9
# A guide of this size decides only where the others are flat. No noise is taken to be smaller.
_FAINT = 1e-3


class _Fit(NamedTuple):
    """Of a column: what the conditions predict, as a multiple of what is left, and what is left."""

    guide: Array
    residuals: Array


class _Conditions:
    """The continuous ones, and the `groups` of rows that share all the others."""

    def __init__(self, numbers: list[Numbers], groups: Array, weights: Array | None) -> None:
        self._numbers = numbers
        self._groups = groups
        self._weights = weights
        self.scores = list(map(_scores, numbers))
        self._smoother = Smoother(self.scores, groups, weights)
        self._polynomials = None
        if len(numbers) > 1:
            self._polynomials = Polynomials(np.array(list(map(_standardised, numbers))))

    def on(self, rows: Array) -> _Conditions:
        weights = None if self._weights is None else self._weights[rows]
        numbers = [column.take(rows) for column in self._numbers]
        return _Conditions(numbers, self._groups[rows], weights)

    def fit(self, values: Array, original: Array | None = None) -> _Fit:
        """If `values` are the scores of an `original`, products may be simplest in its units."""
        fitted = self._smoother.fit(values)
        if self._polynomials is not None and original is not None:
            index = Numbers(None, np.round(self._polynomials.fit(original), _DIGITS))
            by_index = Smoother([_scores(index)], self._groups, self._weights).fit(values)
            by_index += self._smoother.fit(values - by_index)
            if _FAVOUR * np.var(values - by_index) < np.var(values - fitted):
                fitted = by_index
        residuals = values - fitted
        return _Fit(fitted / max(residuals.std(), _FAINT), np.round(residuals, _DIGITS))


def stratified(sample: Sample, tested: int) -> list[Labels]:
    """The first few columns, and then strata for the others, which are the conditions."""
    given = sample.columns[tested:]
    exact = [labels for column in given if (labels := _exact_part(column)) is not None]
    groups = renumber(joint_codes(exact)[0])[0] if exact else np.zeros(sample.rows, dtype=np.intp)
    numbers = [column for column in given if isinstance(column, Numbers)]
    weights = None if sample.weights is None else sample.weights.values
    conditions = _Conditions(numbers, groups, weights)
    responses: list[Column] = []
    guides = [_FAINT * scores for scores in conditions.scores]
    for column in sample.columns[:tested]:
        response, its_guides = _given_conditions(column, conditions)
        responses.append(response)
        guides += its_guides
    has_labels = any(isinstance(r, Labels) or r.gaps is not None for r in responses)
    size = max(math.sqrt(sample.rows) / (2 if has_labels else 1), _LEAST_STRATUM)
    # One condition is its own best guide.
    strata = _split(
        np.round(conditions.scores if len(numbers) == 1 else guides, _DIGITS), groups, size
    )
    bins = 3 if size >= _ROOMY_STRATUM and tested == 2 else 2
    columns = [r if isinstance(r, Labels) else _cut_within(r, strata, bins) for r in responses]
    count = int(strata.max()) + 1
    return [*columns, Labels("z", strata.astype(code_type(count)), range(count))]


def _given_conditions(column: Column, conditions: _Conditions) -> tuple[Column, list[Array]]:
    """What is left of it to test, and the guides along which rows are to be matched."""
    if isinstance(column, Numbers) and _is_smooth(column):
        return _residuals(column, conditions)
    if isinstance(column, Numbers):
        column.check_finite()
        column = cut(column, 3, None)
    # There is no taking z out of a label, but rows can be matched on their chance of it.
    return column, _chances(_indicators(column), conditions)


def _chances(indicators: list[Array], conditions: _Conditions) -> list[Array]:
    if len(conditions.scores) == 1:
        return []
    return [conditions.fit(indicator * 1.0, indicator).guide for indicator in indicators]


def _residuals(column: Numbers, conditions: _Conditions) -> tuple[Numbers, list[Array]]:
    """Its scores less their smooth part, with guides for their mean, their spread and its gaps."""
    gaps = column.gaps
    present = np.ones(len(column), dtype=bool) if gaps is None else ~gaps
    observed = column if gaps is None else Numbers(column.name, column.values[present])
    on_present = conditions if gaps is None else conditions.on(present)
    of_mean = on_present.fit(_scores(observed), _standardised(observed))
    residuals = np.zeros(len(column))
    residuals[present] = _blurred(of_mean.residuals)
    guides = np.zeros((2, len(column)))
    if len(conditions.scores) > 1:
        of_spread = on_present.fit(_scores(Numbers(None, np.abs(of_mean.residuals))))
        guides[:, present] = of_mean.guide, of_spread.guide
    of_gaps = _chances([] if gaps is None else [gaps], conditions)
    return Numbers(column.name, residuals, gaps), [*guides, *of_gaps]


def _blurred(residuals: Array) -> Array:
    """With a little noise, which is a fixed function of each.

    Where z all but determines x and y, both residuals are the error of the fit. This drowns that.
    """
    steps = np.rint(residuals / _BLUR_STEP).astype(np.int64)
    blurred: Array = residuals + _BLUR * residuals.std() * (scramble(steps) / 2.0**63 - 1)
    return np.round(blurred, _DIGITS)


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


def _standardised(column: Numbers) -> Array:
    """About its median, in standard deviations."""
    values = Numbers(None, column.filled(), time_type=column.time_type).floats()
    values = values / (np.abs(values).max() or 1)
    standardised: Array = (values - np.median(values)) / (values.std() or 1)
    return standardised


def _indicators(labels: Labels) -> list[Array]:
    """For the most frequent labels. The last one of all follows from the others."""
    counts = np.bincount(labels.codes)
    frequent = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts) - 1]
    return [labels.codes == code for code in frequent[:_MOST_INDICATORS]]


def _split(guides: Array, strata: Array, size: float) -> Array:
    """Halve each stratum along the guide that varies most in it, until it has about `size` rows."""
    while (sizes := np.bincount(strata)).max() > _TOO_LARGE * size:
        spreads = [
            np.bincount(strata, np.square(guide - (np.bincount(strata, guide) / sizes)[strata]))
            for guide in guides
        ]
        widest = guides[np.argmax(spreads, axis=0)[strata], np.arange(len(strata))]
        is_large = sizes[strata] > _TOO_LARGE * size
        strata, count = renumber(2 * strata + is_large * _bins_within(widest, strata, 2))
        if count == len(sizes):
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
