"""What ranking and selection want to know of a feature, from its table or a batch of tables.

Each function gives scores[field, feature], so that those of many batches can be put side by side.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from infotheory.counting.joint import examples_of, number_combinations
from infotheory.distributions.shared_gaps import Counted
from infotheory.distributions.table import Table
from infotheory.estimators import g_test, plugin
from infotheory.estimators.chance import ShuffledColumns
from infotheory.estimators.two_way import is_single
from infotheory.runtime.arrays import Array

# Among this many tables, whose free cells fit in this many bits, most are repeats. Then each
# distinct one is scored once.
_MANY_TABLES = 1 << 10
_FEW_BITS = 32


class Statistics(NamedTuple):
    """Of each feature against the target. The last two are parts of n."""

    g: Array
    mean_g: Array
    chi2: Array
    dof: Array
    pvalue: Array
    levels: Array
    singletons: Array
    missing: Array


class Wanted(NamedTuple):
    """The parts of `Information` that take time. Only p-values up to the `bar` are of interest."""

    chance: bool
    bar: float = 0.0


class Information(NamedTuple):
    """For each feature X: I(X;Y|Z), its chance level and p-value, H(X|Z) and H(X|Y,Z).

    What was not wanted has its value for no evidence.
    """

    mutual: Array
    chance: Array
    pvalue: Array
    left_given_z: Array
    left_given_both: Array


def statistics_of_table(table: Counted) -> Array:
    """Of a table of a feature against the target. A third axis has the clusters."""
    if not isinstance(table, Table):
        by_name = table.statistics()
        return np.array([[by_name[name]] for name in Statistics._fields])
    gaps = table.axes[0].gaps
    missing = 0.0 if gaps is None else table.counts[gaps].sum()
    two_way = table.two_way((0,), (1,), (), tuple(range(2, len(table.axes))))
    rows = two_way.rows
    singletons = rows.counts[is_single(rows.counts, rows.squares)].sum()
    mean_g, pvalue, _ = g_test.pooled_verdict(two_way)
    tests = two_way.g, [mean_g], two_way.chi_square, two_way.dof, [pvalue]
    parts_of_n = [singletons * two_way.scale], [missing * two_way.scale]
    return np.array([*tests, two_way.shape[0], *parts_of_n])


def statistics_of_batch(tables: list[Array], gap_codes: Array, scale: float) -> Array:
    """From counts[level, target level, feature] and perhaps squares."""
    counts, *squares = tables
    # The target's counts fix the first level's.
    free_cells = counts[1:].reshape(-1, len(gap_codes))
    bound = int(counts[..., 0].sum()) + 1
    if squares or len(gap_codes) < _MANY_TABLES or len(free_cells) * math.log2(bound) > _FEW_BITS:
        return _statistics_of_each(tables, gap_codes, scale)
    cells = [(cell.astype(np.int64), bound) for cell in free_cells]
    kinds, count = number_combinations([(gap_codes + 1, len(counts) + 1), *cells])
    examples = examples_of(kinds, count)
    distinct = _statistics_of_each([counts.take(examples, axis=2)], gap_codes[examples], scale)
    return distinct.take(kinds, axis=1)


def _statistics_of_each(tables: list[Array], gap_codes: Array, scale: float) -> Array:
    counts = tables[0]
    in_one_stratum = [table[:, None] for table in tables]
    x = [table.sum(axis=1) for table in tables]
    y = [table[..., 0].sum(axis=0) for table in tables]
    n = y[0].sum() * scale
    levels, classes = np.count_nonzero(x[0], axis=0), np.count_nonzero(y[0])
    dof = (levels - 1) * (classes - 1)
    g = 2 * n * information_of_batch(in_one_stratum[:1], Wanted(False), scale)[0] * (dof > 0)
    chi_square = plugin.chi_square_with_margins(counts, x[0], y[0]) * scale * (dof > 0)
    shuffled = ShuffledColumns([part[:, None] for part in x], [part[None] for part in y], scale)
    mean_g = 2 * n * shuffled.expected_information()
    pvalues = g_test.pvalues_of_columns(in_one_stratum, scale, g, mean_g, shuffled)
    singletons = (x[0] * is_single(*x)).sum(axis=0)
    missing = x[0][gap_codes, np.arange(len(gap_codes))] * (gap_codes >= 0)
    parts_of_n = singletons * scale, missing * scale
    return np.array([g, mean_g, chi_square, dof, pvalues, levels, *parts_of_n])


def information_of_table(table: Counted, wanted: Wanted) -> Array:
    """Z is all the axes after X and Y."""
    x, y, z = (0,), (1,), tuple(range(2, len(table.names)))
    mutual = table.information(x, y, z)
    if wanted.bar and isinstance(table, Table):  # The test finds the chance level on its way.
        mean_g, pvalue, _ = g_test.pooled_verdict(table.two_way(x, y, z))
        chance = mean_g / (2 * table.require_n(""))
    else:
        chance = table.chance(x, y, z) if wanted.chance else 0.0
        pvalue = table.pvalue(x, y, z) if wanted.bar and not isinstance(table, Table) else 1.0
    return np.array(
        [[mutual], [chance], [pvalue], [table.entropy(x, z)], [table.entropy(x, y + z)]]
    )


def information_of_batch(tables: list[Array], wanted: Wanted, scale: float) -> Array:
    """From counts[x, z, y, feature] and perhaps squares."""
    counts = tables[0]
    features = tables[0].shape[-1]
    x = [table.sum(axis=2) for table in tables]
    y = [table[..., 0].sum(axis=0) for table in tables]
    total = y[0].sum()
    h_xz = plugin.entropy_with_total(x[0].reshape(-1, features), total)
    h_xyz = plugin.entropy_with_total(counts.reshape(-1, features), total)
    h_z = plugin.entropy(y[0].sum(axis=1))
    h_yz = plugin.entropy(y[0].ravel())
    n = total * scale
    if n > plugin.LARGE_N:
        mutual = plugin.information_of_tables(counts.swapaxes(1, 2))
    else:
        mutual = plugin.information(h_xz, h_yz, h_xyz, h_z)
    chance, pvalues = np.zeros(features), np.ones(features)
    if wanted.chance or wanted.bar:
        shuffled = ShuffledColumns(x, y, scale)
        chance = shuffled.expected_information()
    if wanted.bar:
        g, mean_g = 2 * n * mutual, 2 * n * chance
        pvalues = g_test.pvalues_of_columns(tables, scale, g, mean_g, shuffled, wanted.bar)
    left = plugin.difference(h_xz, h_z), plugin.difference(h_xyz, h_yz)
    return np.array([mutual, chance, pvalues, *left])
