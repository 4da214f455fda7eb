"""Keeps the power of a test that has many columns on a side.

Their joint table is then mostly empty, and shows little. So two simpler views are tested beside it:
each column against each, and all the linear trends at once. Bonferroni's bound pays for the three.
"""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from infotheory.columns.column import Labels
from infotheory.columns.sample import Axes
from infotheory.distributions.table import Table
from infotheory.estimators import g_test, trends
from infotheory.estimators.ranks import normal_scores
from infotheory.measures.trials import Roles, Trial
from infotheory.reading.binning import Intervals
from infotheory.runtime.arrays import Array

# A joint table of up to this many cells, like that of two binned quantities, needs no help.
_FEW_CELLS = 100
# Only this many pairs are tested in full, after a quick look at them all.
_MOST_PAIRS = 16
# That look, and the trends, see this many of a column's most frequent labels.
_MOST_INDICATORS = 10
_VIEWS = 3


def has_many_cells(trial: Trial) -> bool:
    x, y, *_ = trial.roles
    if len(x + y) == 2:
        return False
    levels = (np.count_nonzero(trial.table.margin((axis,))) for axis in x + y)
    return sum(map(math.log, levels)) > math.log(_FEW_CELLS + 0.5)


def coarsened(trial: Trial) -> Trial:
    """For the joint test."""
    if not trial.too_fine:
        return trial
    table = trial.table
    axes = list(table.axes)
    for axis in trial.too_fine:
        halves = np.append(_mid_shares(axes[axis], table.counts) > 0.5, 2).astype(np.uint8)
        axes[axis] = replace(axes[axis], codes=halves[axes[axis].codes], levels=range(2))
    return Trial(Table.from_cells(axes, table.counts, table.counted, table.squares), trial.roles)


def pooled_with_simpler_views(joint_pvalue: float, trial: Trial, missing: str) -> float:
    x, y, given, clusters = trial.roles
    table = trial.table
    of_pairs = min(
        g_test.pooled_verdict(_of_pair(trial, *pair).two_way(missing)).pvalue
        for pair in _likeliest_pairs(trial)
    )
    cells = trends.Cells(
        table.counts, table.squares, table.codes(given), table.codes(clusters) if clusters else None
    )
    of_trends = trends.pvalue(cells, *(_trend_features(table, side) for side in (x, y)))
    return min(_VIEWS * min(joint_pvalue, len(x) * len(y) * of_pairs, of_trends), 1.0)


def _of_pair(trial: Trial, x: int, y: int) -> Trial:
    _, _, given, clusters = trial.roles
    table = trial.table.select((x, y, *given, *clusters))
    others = tuple(range(2, len(table.axes)))
    return Trial(table, Roles((0,), (1,), others[: len(given)], others[len(given) :]))


def _likeliest_pairs(trial: Trial) -> list[tuple[int, int]]:
    """Those whose labels are most correlated within the strata."""
    x, y, given, _ = trial.roles
    table = trial.table
    strengths = np.zeros((len(x), len(y)))
    if strengths.size > _MOST_PAIRS:
        cells = trends.Cells(table.counts, table.squares, table.codes(given))
        sides = [[_indicators(table, axis) for axis in side] for side in (x, y)]
        strengths = trends.strengths(cells, *sides)
    best = np.argsort(-strengths, axis=None, kind="stable")[:_MOST_PAIRS]
    return [(x[i], y[j]) for i, j in zip(*np.unravel_index(best, strengths.shape), strict=True)]


def _trend_features(table: Table, side: Axes) -> list[trends.Feature]:
    """A score for each level of a column with an order, and else indicators of its labels."""
    features = []
    for axis in side:
        labels = table.axes[axis]
        if not _has_order(labels):
            features.append(_indicators(table, axis))
            continue
        shares = _mid_shares(labels, table.counts)
        scores = normal_scores(np.where((shares > 0) & (shares < 1), shares, 0.5))
        features.append(trends.Feature(labels.codes, np.append(scores, 0)[: labels.size, None]))
    return features


def _has_order(labels: Labels) -> bool:
    return _is_sorted(labels) or labels.level_index().dtype.kind in "iufmM"


def _is_sorted(labels: Labels) -> bool:
    return labels.ordered or isinstance(labels.levels, Intervals | range)


def _mid_shares(labels: Labels, counts: Array) -> Array:
    """For each level in order, the share of the values below it, and half of its own."""
    levels = len(labels.levels)
    totals = np.bincount(labels.codes, counts, levels)[:levels]
    order = np.arange(levels) if _is_sorted(labels) else labels.level_index().argsort()
    shares = np.empty(levels)
    shares[order] = (np.cumsum(totals[order]) - totals[order] / 2) / (totals.sum() or 1)
    return shares


def _indicators(table: Table, axis: int) -> trends.Feature:
    """Less their shares, and 0 for a gap, so that being missing together shows nothing."""
    labels = table.axes[axis]
    levels = len(labels.levels)
    totals = np.bincount(labels.codes, table.counts, levels)[:levels]
    # Ties are left out. Codes follow the order of the rows, which x and y would then share.
    too_few = np.sort(totals)[-_MOST_INDICATORS - 1] if levels > _MOST_INDICATORS else 0
    frequent = np.flatnonzero(totals > too_few)
    values = np.zeros((labels.size, max(len(frequent), 1)))
    values[frequent, np.arange(len(frequent))] = 1
    values[:levels, : len(frequent)] -= totals[frequent] / (totals.sum() or 1)
    return trends.Feature(labels.codes, values)
