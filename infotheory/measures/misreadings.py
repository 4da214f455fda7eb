"""Refuses an answer that the counts show to rest on one of two readings, or on chance alone."""

from __future__ import annotations

import numpy as np

from infotheory.columns.column import Labels
from infotheory.columns.sample import Axes, Sample
from infotheory.counting.joint import joint_codes
from infotheory.distributions.shared_gaps import Counted, WithoutSharedGaps
from infotheory.distributions.table import Table
from infotheory.errors import InputError, listing
from infotheory.estimators.choice import assured_information
from infotheory.reading.binning import cut, default_bins
from infotheory.reading.plan import Plan
from infotheory.reading.rules import NEARLY_ALL, codes_or_quantity
from infotheory.reading.spelling import might_spell, spellings_of
from infotheory.reading.summaries import ColumnSummary

# Ten bins lose up to about this much of what a quantity tells, so codes must tell this many times
# as much, and some more nats.
_CLEARLY_MORE = 1.5
_SOME_NATS = 0.01
# Shared gaps matter if they are at least these nats, and their G has a p-value under 0.001.
_LEAST_SHARED = 1e-3
_SIGNIFICANT_G = 10.83
# Two samples of several columns are too sparse if chance gives this share of the most that could
# tell them apart. Fewer rows than this are taken at their word.
_MOST_BY_CHANCE = 0.15
_FEWEST_ROWS = 100


def refuse_codes(x: Axes, y: Axes, given: Axes, rows: Sample, plan: Plan) -> None:
    """If many whole numbers beat chance by clearly more as codes than as a quantity."""
    bins = default_bins(rows.size)
    read = plan.apply(rows).columns
    labels = [
        column if isinstance(column, Labels) else cut(column, bins, rows.weights) for column in read
    ]

    def scores(columns: list[Labels]) -> tuple[float, float]:
        table = Table.from_rows(columns, rows.weights)
        chance = table.chance(x, y, given)
        return table.information(x, y, given) - chance, chance

    as_quantities = max(scores(labels[: plan.firsts])[0], 0)
    for reading, codes in zip(plan.readings[plan.firsts :], labels[plan.firsts :], strict=True):
        columns = labels[: plan.firsts]
        columns[reading.position] = codes
        adjusted, chance = np.array(scores(columns))
        as_codes = assured_information(adjusted, chance, rows.size)
        if as_codes > _CLEARLY_MORE * as_quantities + _SOME_NATS:
            raise codes_or_quantity(ColumnSummary(rows.columns[reading.position], rows.weights))


def refuse_shared_gaps(table: Counted, x: Axes, y: Axes, given: Axes, missing: str) -> None:
    """If most of I(X;Y|Z) is that they are missing together, and they are not copies."""
    if (apart := WithoutSharedGaps.of(table, x, y, missing)) is None or (n := table.n) is None:
        return
    counted = apart.table
    shared = apart.shared(given)
    excess = shared - counted.chance(apart.x_flags, apart.y_flags, given)
    if excess < max(_LEAST_SHARED, _SIGNIFICANT_G / (2 * n)):
        return
    chance = apart.chance(x, y, given)
    are_copies = counted.entropy(x, y + given) == counted.entropy(y, x + given) == 0
    if shared > apart.information(x, y, given) - chance and not are_copies:
        raise InputError(
            f"{listing(table.names[axis] for axis in x + y)} are missing in the same rows, which "
            'would be most of the answer. Pass missing="drop" for what their values tell about '
            'each other, or missing="level" to count missing as a value.'
        )


def refuse_other_spellings(p: Table, q: Table) -> None:
    """If one side has as text what the other has as numbers or times."""
    for ours, theirs in zip(p.axes, q.axes_for(p.names), strict=True):
        for text, other in ((ours, theirs), (theirs, ours)):
            is_typed = other.level_index().infer_objects().dtype.kind in "iufmM"
            if is_typed and might_spell(text) and spellings_of(text):
                raise InputError(
                    f"{ours.name!r} is text on one side and numbers or times on the other, so no "
                    "labels match. Convert the text, as with pd.to_numeric or pd.to_datetime."
                )


def refuse_sparse_samples(p: Table, q: Table) -> None:
    """If so few rows repeat that two halves of one sample would seem to differ as much."""
    sizes = np.array([p.require_n(""), q.require_n("")])
    if sizes.min() < _FEWEST_ROWS or len(p.counts) + len(q.counts) < _MOST_BY_CHANCE * sizes.min():
        return
    axes = p.stacked(q)
    if len(axes) == 1:
        is_too_sparse = len(np.unique(joint_codes(axes)[0])) > NEARLY_ALL * sizes.sum()
    else:
        side = np.repeat(np.arange(2, dtype=np.uint8), [len(p.counts), len(q.counts)])
        counts = [
            table.counts * (n / table.counts.sum()) for table, n in zip((p, q), sizes, strict=True)
        ]
        both = Table([Labels(None, side, range(2)), *axes], np.concatenate(counts))
        chance = both.chance((0,), tuple(range(1, len(axes) + 1)))
        is_too_sparse = chance > _MOST_BY_CHANCE * both.entropy((0,))
    if is_too_sparse:
        raise InputError(
            f"Too few values of {listing(p.names)} repeat, so p and q would seem to differ even if "
            "they came from one distribution. Compare fewer columns at a time, or pass "
            'estimator="plugin" or "shrinkage" to count them anyway.'
        )
