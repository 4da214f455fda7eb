"""How far a measure of counted labels may lie from the truth.

The measure is corrected for its bias, and its variance is that of the pointwise values. The
variance changes along the interval: near independence it grows with the information as a noncentral
χ²'s does, and for a rare label as a Poisson count's. So each end is z deviations away on the scale
that makes the variance constant, which for those two is the square root.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from infotheory.runtime.arrays import Array

# Where nearly every label is seen once, the entropy may lack this many more nats for each such row,
# and half as many where their mean count is the second number. Both were fitted to Zipf's law with
# exponents from 1 to 2, and to sparse tables of near copies.
_MOST_DOUBT = 2.6
_HALF_DOUBT_AT = 0.6
# That mean count is taken as if chance had raised the cells with two rows by this many deviations.
_DOUBLES_DEVIATIONS = 1.5
# The jackknife counts the noise in the numbers of rare cells about twice in its variance. This part
# of its values matches the true spread on tables with 0.5 to 5 rows a cell.
_RARE_PART = 0.6
# Where most rows are alone in their cells, the variance is itself a rough guess. The deviation
# grows by this many times the square of their share, as fitted to tables of 20 to 100 rows.
_ROUGHNESS = 1.5
# Where no cell has two rows, the mean number of such cells may still be this many.
_UNSEEN_DOUBLES = 3
# A slope from a few rows is rough, so an end keeps at least this part of the estimate's deviation.
_LEAST_AT_AN_END = 0.5
# So is a variance that rests on m heavy rows. It grows by this over m, about as Student's t would.
_HEAVY_ROWS = 6
# A label is overlooked if a sample would lack it this many times as often as the interval may miss.
_OVERLOOKED = 1.5
# The largest relative change of a share, in the step that finds the slope of the variance.
_STEP = 1e-4


class Shares(NamedTuple):
    """Each cell's Σw and Σw², with weights that sum to 1. Exact probabilities have squares of 0."""

    values: Array
    squares: Array

    @classmethod
    def of(cls, counts: Array, squares: Array | None) -> Shares:
        """Without `squares`, each count is of that many rows."""
        total = float(counts.sum())
        return cls(counts / total, (counts if squares is None else squares) / total / total)

    @property
    def is_exact(self) -> bool:
        return not self.squares.any()

    @property
    def n(self) -> float:
        return math.inf if self.is_exact else float(self.values.sum() ** 2 / self.squares.sum())

    @property
    def row_shares(self) -> Array:
        """The share that one row of each cell has, or 0 in an empty cell."""
        return self.squares / np.where(self.values > 0, self.values, np.inf)

    @property
    def rows(self) -> Array:
        """Each cell's Kish size. It is inf where no row has a part in the cell."""
        of_a_row = self.row_shares
        rows = np.full(len(of_a_row), np.inf)
        np.divide(self.values, of_a_row, rows, where=of_a_row > 0)
        return rows

    @property
    def has_lone_rows(self) -> bool:
        """Whether some cell has only one."""
        return bool((np.rint(self.rows) == 1).any())

    def summed(self, codes: Array) -> Shares:
        return Shares(np.bincount(codes, self.values), np.bincount(codes, self.squares))


@dataclass(frozen=True)
class Corrected:
    """A measure less its bias, and the parts of its error.

    `variance` is that of the pointwise values, and `slope` is how it grows with the measure.
    `chance_variance` is what remains where they are all alike, as under independence. Cells with
    one row may leave the truth a further bias `below` or `above`, and `alone` is their share.
    """

    value: float
    variance: float = 0.0
    slope: float = 0.0
    chance_variance: float = 0.0
    below: float = 0.0
    above: float = 0.0
    alone: float = 0.0

    def plus(self, other: Corrected, factor: float) -> Corrected:
        """With `factor` times another entropy. The pointwise variance is found for the sum."""
        below, above = (other.below, other.above) if factor > 0 else (other.above, other.below)
        return Corrected(
            self.value + factor * other.value,
            chance_variance=self.chance_variance + factor * other.chance_variance,
            below=self.below + abs(factor) * below,
            above=self.above + abs(factor) * above,
            alone=max(self.alone, other.alone),
        )

    def margins(self, level: float) -> tuple[float, float]:
        """How far down and up the interval reaches."""
        from scipy.special import ndtri

        z = float(ndtri((1 + level) / 2))
        by_chance = abs(self.chance_variance)
        # Noise in the pointwise values makes their variance count the part by chance twice.
        deviation = math.sqrt(max(self.variance - by_chance, by_chance))
        deviation *= 1 + _ROUGHNESS * self.alone**2
        at_low = max(deviation - z * self.slope / 2, _LEAST_AT_AN_END * deviation)
        at_high = max(deviation + z * self.slope / 2, _LEAST_AT_AN_END * deviation)
        down, up = z * (deviation + at_low) / 2, z * (deviation + at_high) / 2
        return math.hypot(down, self.below), math.hypot(up, self.above)


class Term(NamedTuple):
    """A factor times the entropy of a margin, in which each cell has a code.

    `possible` is how many cells the margin can have, as far as the sample shows.
    """

    factor: float
    codes: Array
    possible: float


def sum_of_entropies(cells: Shares, terms: Sequence[Term]) -> Corrected:
    total = Corrected(0.0)
    extras = np.zeros(len(cells.values))
    for factor, codes, possible in terms:
        entropy, extra = _entropy(cells.summed(codes), possible)
        total = total.plus(entropy, factor)
        extras += factor * extra[codes]

    def pointwise(shares: Array) -> Array:
        values = extras.copy()
        for factor, codes, _ in terms:
            values -= factor * np.log(np.bincount(codes, shares)[codes])
        return _centred(values, shares)

    total = _with_variance(total, cells, pointwise)
    # This is 0 for equal weights, and about one over the number of heavy rows if some prevail.
    heaviness = float(cells.squares @ cells.row_shares**2) * cells.n**2 - 1 / cells.n
    return replace(total, variance=total.variance * (1 + _HEAVY_ROWS * heaviness))


def jensen_shannon(p: Shares, q: Shares) -> Corrected:
    """H(M) - (H(P) + H(Q)) / 2, of two independent samples of the same cells."""
    middle = Shares((p.values + q.values) / 2, (p.squares + q.squares) / 4)
    (of_middle, extra), (of_p, p_extra), (of_q, q_extra) = map(_entropy, (middle, p, q))

    def pointwise(ours: Array, theirs: Array) -> tuple[Array, Array]:
        surprise = extra - _log(ours + theirs)
        return (surprise + _log(ours) - p_extra) / 2, (surprise + _log(theirs) - q_extra) / 2

    return _with_variance_of_sides(of_middle.plus(of_p, -0.5).plus(of_q, -0.5), p, q, pointwise)


def cross_entropy(p: Shares, q: Shares, log_q: Array, less_entropy: bool) -> Corrected:
    """-Σ p ln q, or with `less_entropy` KL(p‖q). An exact q must have every label of p."""
    from scipy.special import digamma

    if q.is_exact:
        log_q = np.where(p.values > 0, log_q, 0.0)
    else:
        # ψ(count + 1) estimates the logarithm of a mean count, even from a count of 0.
        is_lacking = q.values == 0
        rows = np.where(is_lacking, 0, q.rows)
        row_shares = np.where(is_lacking, 1 / q.n, q.row_shares)
        log_q = np.log(row_shares) + digamma(rows + 1) - (digamma(q.n + 1) - math.log(q.n))
        # For the variance, a label of p that q lacks is as if q had it once.
        added = (is_lacking & (p.values > 0)) / q.n
        q = Shares(q.values + added, q.squares + added**2)
    # Where the pointwise values are all alike it is a χ² statistic, from noise in its logarithms.
    noise = q.row_shares + less_entropy * p.row_shares
    total = Corrected(-float(p.values @ log_q))
    if less_entropy:
        entropy, extra = _entropy(p)
        total = total.plus(entropy, -1)
    total = replace(total, chance_variance=_variance_by_chance(noise[p.values > 0]))

    def pointwise(ours: Array, theirs: Array) -> tuple[Array, Array]:
        surprise = -log_q if q.is_exact else -_log(theirs)
        if less_entropy:
            surprise = surprise + _log(ours) - extra
        return surprise, -np.divide(ours, theirs, np.zeros(len(ours)), where=q.squares > 0)

    return _with_variance_of_sides(total, p, q, pointwise)


def overlooked_share(n: float, level: float) -> float:
    """The most that labels may hold together, and still be absent from n rows by chance."""
    chance = min(_OVERLOOKED * (1 - level), 1 - level / 2)  # It must stay below 1.
    return -math.expm1(math.log(chance) / n)


def overlooked_entropy(share: float, labels: float) -> float:
    """What that share adds, if it is spread over this many labels. This is Fano's inequality."""
    from scipy.special import entr

    share = min(share, 0.5)
    return float(entr(share) + entr(1 - share)) + share * math.log(max(labels, 1))


def _entropy(cells: Shares, possible: float = math.inf) -> tuple[Corrected, Array]:
    """The entropy, and what the correction adds to each cell's pointwise value.

    It is ψ(n) - Σ p ψ(count), plus what the rarest cells say of the unseen ones.
    """
    from scipy.special import digamma, entr

    value = float(entr(cells.values).sum())
    extra = np.zeros(len(cells.values))
    if cells.is_exact:
        return Corrected(value), extra
    is_sampled = cells.squares > 0
    shares, rows = cells.values[is_sampled], cells.rows[is_sampled]
    corrections = np.log(rows) - digamma(rows)
    value += float(shares @ corrections + digamma(cells.n) - math.log(cells.n))
    # Under survey weights a cell's rows are a Kish size, so they are rounded.
    unseen, rare_extra = _unseen(shares, np.rint(rows), possible - len(rows))
    extra[is_sampled] = _RARE_PART * (corrections + rare_extra)
    by_chance = _variance_by_chance(cells.row_shares[is_sampled])
    return Corrected(value, chance_variance=by_chance).plus(unseen, 1), extra


def _unseen(shares: Array, rows: Array, empty_cells: float) -> tuple[Corrected, Array]:
    """The entropy that is lacking, and the part that a row of each cell has in it.

    With counts that are Poisson of mean λ, each row that is alone in its cell stands for e^λ E₁(λ)
    nats. The numbers of cells with one and two rows give λ.
    """
    is_single, is_double, is_triple = rows == 1, rows == 2, rows == 3
    if not (singles := int(is_single.sum())):
        return Corrected(0.0), np.zeros(len(rows))
    doubles = int(is_double.sum()) + 1  # One more keeps λ above 0.
    mean_count = 2 * doubles / singles
    lacking = _lacking(mean_count)
    least_mean = 2 * max(doubles - _DOUBLES_DEVIATIONS * math.sqrt(doubles), 0) / singles
    doubt = _MOST_DOUBT / (1 + (least_mean / _HALF_DOUBT_AT) ** 2)
    if empty_cells < math.inf:  # They are rarest if they are spread over all the empty cells.
        doubt = min(doubt, max(_lacking(singles / max(empty_cells, 1)) - lacking, 0))
    # The nats that one more cell of each kind would add. Leaving a row out changes its cell's kind.
    of_single = lacking + 1 - mean_count * lacking
    of_double = 2 * (lacking - 1 / mean_count)
    parts = is_single * (1 + of_single) + is_double * (of_double - of_single)
    alone = float(shares[is_single].sum())
    # No row shows the noise in a number of cells that is nearly 0.
    excess = lacking - _lacking(2 * (doubles + _UNSEEN_DOUBLES) / singles)
    unseen = Corrected(alone * lacking, below=alone * excess, above=alone * doubt, alone=alone)
    return unseen, parts - is_triple * of_double


def _lacking(mean_count: float) -> float:
    """e^λ E₁(λ), in a form that does not overflow."""
    from scipy.special import hyperu

    return float(hyperu(1, 1, mean_count))


def _variance_by_chance(row_shares: Array) -> float:
    """That of χ²/2n, which has a degree of freedom for each cell but one."""
    squares = np.square(row_shares)
    return float(squares.sum() - squares.mean()) / 2


def _log(shares: Array) -> Array:
    """It is 0 for an empty cell, which has no rows to take a mean over."""
    logs: Array = np.log(np.where(shares > 0, shares, 1))
    return logs


def _centred(values: Array, shares: Array) -> Array:
    centred: Array = values - np.average(values, weights=shares)
    return centred


def _with_variance(
    total: Corrected, cells: Shares, pointwise: Callable[[Array], Array]
) -> Corrected:
    """`pointwise` gives, from any shares, how the measure changes with each. Their mean is 0."""
    values = pointwise(cells.values)
    variance = float(cells.squares @ values**2)
    # The relative change of the shares that is the likeliest to have moved the measure.
    tilt = cells.row_shares * values
    if not tilt.any():
        return total
    tilt *= _STEP / np.abs(tilt).max()
    moved = pointwise(cells.values * (1 + tilt))
    change = float((cells.values * tilt) @ (values + moved)) / 2
    growth = float((cells.squares * (1 + tilt)) @ moved**2) - variance
    return replace(total, variance=variance, slope=growth / change if change else 0.0)


def _with_variance_of_sides(
    total: Corrected,
    p: Shares,
    q: Shares,
    pointwise: Callable[[Array, Array], tuple[Array, Array]],
) -> Corrected:
    """Each side has its own number of rows, and so its own mean."""

    def of_both(shares: Array) -> Array:
        sides = np.split(shares, 2)
        return np.concatenate(list(map(_centred, pointwise(*sides), sides)))

    both = Shares(np.append(p.values, q.values), np.append(p.squares, q.squares))
    return _with_variance(total, both, of_both)
