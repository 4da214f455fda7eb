"""Intervals for measures of continuous columns, from disjoint parts of the rows.

The estimate's spread over the parts gives its error, and its drift as the rows grow gives its bias
(Holmes and Nemenman, 2019). A bootstrap would repeat rows, which breaks neighbour estimators.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from infotheory.arguments import Request, Source, has_continuous
from infotheory.columns.column import Labels, Numbers
from infotheory.columns.sample import Axes, Sample
from infotheory.distributions.comparisons import Comparison, SampleAndLaw, TwoSamples
from infotheory.distributions.points import Points
from infotheory.errors import InputError
from infotheory.estimators import count_errors
from infotheory.estimators.ranks import canonical_order, dense_ranks, uniforms
from infotheory.measures.alignment import compare_sides
from infotheory.measures.formulas import Formula
from infotheory.partitions.sample import Observations
from infotheory.reading.pipeline import pooled
from infotheory.runtime import interrupts
from infotheory.runtime.arrays import Array

# Past this many continuous columns on a side, neighbours miss more than their drift shows.
_MOST_COLUMNS = 2
# With fewer rows than this they cannot bound the information among three columns at all.
_ROWS_FOR_SEVERAL = 56
# The rows are split into up to this many parts, so that each has these many rows, and more for each
# column. In smaller parts the variance does not yet fall as 1/n.
_MOST_PARTS = 8
_ROWS_A_PART = 20
_ROWS_A_COLUMN = 4
# They are split in enough ways to give the variance this many degrees of freedom, within a limit.
_FREEDOM = 28
_MOST_SPLITS = 10
# Two estimates this close differ only by rounding.
_SAME_NATS = 1e-6
# The splits take sequences of their own, apart from those that spread ties.
_FIRST_SEQUENCE = 99
# The bias is taken to fall no slower than the rows to a power. That of the closed forms falls as
# 1/n, or a little slower on normal scores. That of neighbours falls slower the more columns there
# are, so their power is the second number over the columns, counting at least three.
_DECAY_OF_CLOSED_FORMS = 0.6
_DECAY_OF_NEIGHBORS = 0.9
# A small part understates the spread of neighbours in the whole by up to this factor. Between two
# samples, whose tails it hardly sees, that is the second.
_SPREAD_OF_NEIGHBORS = 1.1
_SPREAD_BETWEEN_SAMPLES = 1.35

Ends = tuple[float, float]
# From some rows of each sample.
Estimator = Callable[[Sequence[Sample]], float]


class _Spread(NamedTuple):
    """An estimate, its margin of error, and how far it may yet drift as the rows grow."""

    estimate: float
    margin: float
    drift: float

    @property
    def ends(self) -> Ends:
        low, high = sorted([self.estimate, self.estimate + self.drift])
        return low - self.margin, high + self.margin


def of_formula(
    sample: Sample, request: Request, formula: Formula, estimate: float, level: float
) -> Ends:
    """`estimate` is the measure of the whole sample."""
    by_neighbors = request.estimator in ("auto", "knn")
    sides = _quantities(sample, formula)
    if by_neighbors and (most := max(map(max, sides))) > _MOST_COLUMNS:
        raise InputError(
            f"With {most} continuous columns on a side, neighbours miss an unknown part of the "
            'information, so no interval holds. Pass estimator="copula" if the dependence is '
            f"monotone, or at most {_MOST_COLUMNS} such columns a side."
        )
    plain = replace(request, tries_copula=False)
    spread = _from_parts(
        [sample], lambda parts: formula.value(plain.estimate_from(parts[0])), request, level
    )
    low, high = spread.ends
    if not formula.is_difference and abs(estimate - spread.estimate) > _SAME_NATS:
        # The measure found more information, by the copula or by stopping at 0. So less entropy.
        nearer = min if formula.entropy else max
        low, high = nearer(low, estimate - spread.margin), nearer(high, estimate + spread.margin)
    has_several = any(x + y > _MOST_COLUMNS for x, y, _ in sides)
    if by_neighbors and has_several and sample.size < _ROWS_FOR_SEVERAL:
        low = -math.inf if formula.entropy or formula.is_difference else low
        high = high if formula.entropy else math.inf
    if formula.is_difference or has_continuous(sample.select(formula.entropy)):
        return low, high
    return max(low, 0.0), max(high, _overlooked(sample, level))


def _overlooked(sample: Sample, level: float) -> float:
    """What a label may tell that is too rare to have neighbours."""
    labels = [column.codes for column in sample.columns if isinstance(column, Labels)]
    if not labels:
        return 0.0
    return count_errors.overlooked_entropy(count_errors.overlooked_share(sample.size, level), 1)


def _quantities(sample: Sample, formula: Formula) -> list[tuple[int, ...]]:
    """For each information, how many continuous columns are in X, in Y and in Z."""

    def count(axes: Axes) -> int:
        return sum(isinstance(sample.columns[axis], Numbers) for axis in axes)

    joint = count(formula.entropy)  # It takes the information between its two halves.
    sides = [tuple(map(count, groups)) for _, *groups in formula.informations]
    return [(joint // 2, joint - joint // 2, 0), *sides]


def of_divergence(
    comparison: Comparison,
    sides: Sequence[Observations | Source],
    request: Request,
    level: float,
    less_entropy: bool,
) -> Ends:
    """Of the cross-entropy of `sides`, or with `less_entropy` of KL(p‖q)."""
    if isinstance(comparison, TwoSamples):
        samples, estimate = _two_samples(comparison.pooled, less_entropy)
    elif isinstance(comparison, SampleAndLaw):
        samples, estimate = _sample_and_law(comparison, less_entropy)
    else:
        samples, estimate = _gaussians(sides, request, less_entropy)
    spread = _from_parts(samples, estimate, request, level)
    low, high = spread.ends
    # Noise may put the whole interval below 0, which is no proof that the divergence is 0.
    return (max(low, 0.0), max(high, spread.margin)) if less_entropy else (low, high)


def _two_samples(both: Points, less_entropy: bool) -> tuple[list[Sample], Estimator]:
    if len(both.numbers) > _MOST_COLUMNS:
        raise InputError(
            f"With {len(both.numbers)} continuous columns, neighbours miss an unknown part of a "
            'divergence, so no interval holds. Pass estimator="gaussian" if both samples are about '
            f"normal, or at most {_MOST_COLUMNS} such columns."
        )

    def estimate(parts: Sequence[Sample]) -> float:
        points = Points(pooled(parts), both.k, both.n_jobs, both.estimator)
        divergence = points.kl_divergence(is_raw=True)
        return divergence if less_entropy else divergence + TwoSamples(points).entropy()

    side = both.labels[len(both.columns) - 1].codes
    return [Sample(both.columns).take(side == code) for code in (0, 1)], estimate


def _sample_and_law(whole: SampleAndLaw, less_entropy: bool) -> tuple[list[Sample], Estimator]:
    def estimate(parts: Sequence[Sample]) -> float:
        part = SampleAndLaw(Points(parts[0], whole.p.k, whole.p.n_jobs, "knn"), whole.q)
        return part.cross_entropy() - (part.entropy() if less_entropy else 0.0)

    return [Sample(whole.p.columns)], estimate


def _gaussians(
    sides: Sequence[Observations | Source], request: Request, less_entropy: bool
) -> tuple[list[Sample], Estimator]:
    """One side may be a stated Gaussian."""

    def estimate(parts: Sequence[Sample]) -> float:
        some = iter(parts)
        p, q = (next(some) if isinstance(side, Sample) else side for side in sides)
        fitted = compare_sides(p, q, request)
        return fitted.kl_divergence() if less_entropy else fitted.cross_entropy()

    samples = [side.complete(range(side.width)) for side in sides if isinstance(side, Sample)]
    return samples, estimate


def _from_parts(
    samples: Sequence[Sample],
    estimate: Estimator,
    request: Request,
    level: float,
) -> _Spread:
    from scipy.special import stdtrit

    samples = [_as_rows(sample) for sample in samples]
    rows = min(sample.rows for sample in samples)
    columns = samples[0].width
    needed = 2 * (request.fewest_rows(samples[0]) + columns)
    if rows < needed:
        raise InputError(f"An interval for these columns needs {needed} rows, not {rows}.")
    most = int(np.clip(rows // (_ROWS_A_PART + _ROWS_A_COLUMN * columns), 2, _MOST_PARTS))
    estimates = _of_parts(samples, estimate, most)
    splits, parts = estimates.shape
    whole = estimate(samples)
    error = math.sqrt(estimates.var(axis=1, ddof=1).mean() / parts)
    freedom = min((parts - 1) * splits, rows / 2)
    quantile = float(stdtrit(freedom, (1 + level) / 2))
    decay = _DECAY_OF_CLOSED_FORMS
    if request.estimator in ("auto", "knn"):
        quantities = sum(isinstance(column, Numbers) for column in samples[0].columns)
        decay = _DECAY_OF_NEIGHBORS / max(quantities, 3)
        error *= _SPREAD_OF_NEIGHBORS if len(samples) == 1 else _SPREAD_BETWEEN_SAMPLES
    # An information's variance grows with it, by 2/n for each nat, which widens a small sample's.
    margin = quantile * error + quantile**2 / (2 * rows)
    return _Spread(whole, margin, (whole - float(estimates.mean())) / (parts**decay - 1))


def _of_parts(samples: Sequence[Sample], estimate: Estimator, most: int) -> Array:
    """The estimates[split, part]. Near copies look exact in small parts, so get larger ones."""
    orders = [_canonical(sample) for sample in samples]

    def of_split(split: int, parts: int) -> list[float]:
        dealt = [_deal(order, parts, _FIRST_SEQUENCE + split) for order in orders]
        by_part = zip(*dealt, strict=True)
        return [estimate(list(map(Sample.take, samples, rows))) for rows in by_part]

    parts = most
    while True:
        splits = min(math.ceil(_FREEDOM / (parts - 1)), _MOST_SPLITS)
        estimates = np.array([of_split(split, parts) for split in range(splits)])
        if np.isfinite(estimates).all():
            return estimates
        if parts == 2:
            raise InputError(
                "These rows are too few, too tied or too nearly copies for an interval. Pass bins= "
                "to count."
            )
        parts = max(parts // 2, 2)


def _as_rows(sample: Sample) -> Sample:
    if sample.weights is not None and sample.weights.are_counts:
        return sample.repeated("An interval for continuous columns")
    return sample


def _deal(order: Array, parts: int, sequence: int) -> list[Array]:
    return np.array_split(order[interrupts.argsort(uniforms(len(order), sequence))], parts)


def _canonical(sample: Sample) -> Array:
    ranks = [dense_ranks(c.filled()) for c in sample.columns if isinstance(c, Numbers)]
    labels = [column.codes for column in sample.columns if isinstance(column, Labels)]
    if sample.weights is not None:
        ranks.append(dense_ranks(sample.weights.values))
    return canonical_order(ranks or [np.zeros(len(labels[0]), dtype=np.int64)], labels)[0]
