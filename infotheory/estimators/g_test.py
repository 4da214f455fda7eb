"""Whether a table beats chance: the one p-value under tests, ranking, selection and term scores.

G is compared with a χ² that has its mean and variance under shuffling, and a thin 2×2 table gets
Fisher's exact test. Survey weights and clusters first shrink a table to what it is worth.
"""

from __future__ import annotations

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from infotheory.estimators import clusters, significance, survey
from infotheory.estimators.chance import Margins, Shuffled, ShuffledColumns
from infotheory.estimators.two_way import TwoWay
from infotheory.runtime.arrays import Array
from infotheory.runtime.runs import as_index
from infotheory.runtime.threads import spans

# An effective size that is this little above a whole number is that number.
_ROUNDING = 1e-6
# The mean of χ²(1), and as much as an exact test can gain on it.
_LEEWAY = 1 + 4
# With survey weights, the many arrays for this many cells stay in the cache.
_CELLS_AT_ONCE = 1 << 16


class Verdict(NamedTuple):
    """Of the sum of some tables' G: its mean under independence, and its p-value."""

    mean_g: float
    pvalue: float
    is_exact: bool


def pooled_verdict(tables: TwoWay, fitted: int = 0) -> Verdict:
    """Of one test, whose strata the tables are. Some degrees of freedom may have been `fitted`."""
    one_test = np.zeros(len(tables.sizes), dtype=np.intp)
    if tables.by_cluster is None:
        (pvalue,), (is_exact,) = _test(tables, one_test, fitted=fitted)
        return Verdict(float(tables.mean_g.sum()), float(pvalue), bool(is_exact))
    between = clusters.ClusterSums(tables)
    effect = between.design_effect
    mean_g = effect * replace(tables, scale=tables.scale / effect).mean_g.sum()
    # The first holds where few clusters have a rare cell, and the second in a sparse table.
    (of_shrunk,), _ = _test(tables, one_test, effect)
    return Verdict(float(mean_g), max(float(of_shrunk), between.pvalue()), False)


def pvalues(tables: TwoWay, tests: Array | None = None) -> Array:
    """One for each table, or else for each test, where `tests` says which a table belongs to."""
    return _test(tables, np.arange(len(tables.sizes)) if tests is None else tests)[0]


def pvalues_of_columns(
    tables: list[Array],
    scale: float,
    g: Array,
    mean_g: Array,
    shuffled: ShuffledColumns,
    bar: float = 1.0,
) -> Array:
    """The same, sooner, for counts[x, stratum, y, column] of many columns against one y.

    A p-value that is sure to be over the `bar` may be given as 1.
    """
    counts, *squares = tables
    if squares:
        batches = spans(len(g), _CELLS_AT_ONCE // counts[..., 0].size + 1)
        tested = (_as_two_way(counts[..., some], scale, squares[0][..., some]) for some in batches)
        return np.concatenate([pvalues(*batch) for batch in tested])
    found = np.ones(len(g))
    chosen = as_index(np.flatnonzero(g - mean_g >= _least_excess(bar)))
    counts = counts[..., chosen]
    if not counts.size:
        return found
    levels = np.count_nonzero(counts.any(axis=2), axis=0)
    classes = np.count_nonzero(counts[..., 0].any(axis=0), axis=1)
    dof = np.maximum(classes - 1, 0) @ np.maximum(levels - 1, 0)
    variance = shuffled.variance_of_g(chosen)
    of_chosen = significance.matched_pvalues(g[chosen], mean_g[chosen], variance, dof)
    if len(two_by_two := np.flatnonzero(dof == 1)):
        two_way, tests = _as_two_way(counts[..., two_by_two], scale, None)
        thin, exact = two_way.exact_pvalues(two_way.dof == 1)
        of_chosen[two_by_two[tests[thin]]] = exact
    found[chosen] = of_chosen
    return found


def _least_excess(bar: float) -> float:
    """How far G must be above its mean to pass. One degree of freedom needs the least."""
    from scipy.special import chdtri

    excess = float(chdtri(1, bar)) - _LEEWAY
    return excess if excess > 0 else -math.inf


def sums_of_strata(tables: TwoWay) -> Array:
    """What `pvalue_from` needs, which adds over sets of strata.

    It is for tables so sparse that their cells show no design effect.
    """
    if tables.squares is None:
        parts = tables.g, tables.mean_g, tables.variance_of_g, tables.dof
        return np.array([part.sum() for part in parts])
    between = survey.between_rows(tables, np.zeros_like(tables.dof))
    tables = survey.at_effective_sizes(tables)
    return np.append(np.sum([tables.g, *_rounded_moments(tables), tables.dof], axis=1), between)


def pvalue_from(sums: Array) -> float:
    """G, its mean, variance and degrees of freedom, and under survey weights `BetweenRows`."""
    g, mean, variance, dof, *between = sums[:, None]
    floor = survey.BetweenRows(*between).pvalues()[0] if between else 0.0
    return float(max(significance.matched_pvalues(g, mean, variance, dof)[0], floor))


def asymptotic_pvalue(tables: TwoWay, statistic: str, fitted: int = 0) -> float:
    """Of the sum of the tables' "chi2" or "g", against χ² with their degrees of freedom."""
    mean_effect = tail_effect = np.ones(1)
    if tables.squares is not None:
        tables = survey.at_effective_sizes(tables)
        mean_effect, tail_effect = survey.design_effects(tables, np.zeros_like(tables.dof))
    total = (tables.chi_square if statistic == "chi2" else tables.g).sum()
    dof = (tables.dof.sum() - fitted) * mean_effect / tail_effect
    return float(significance.chi_square_pvalues(total / tail_effect, dof)[0])


def _as_two_way(counts: Array, scale: float, squares: Array | None) -> tuple[TwoWay, Array]:
    """A table for each stratum of each column, and the column of each table."""
    strata = np.flatnonzero(counts[..., 0].any(axis=(0, 2)))

    def side_by_side(cells: Array) -> Array:
        return cells[:, strata].swapaxes(1, 2).reshape(len(cells), cells.shape[2], -1)

    of_cells = None if squares is None else side_by_side(squares)
    tables = TwoWay.of_batch(side_by_side(counts), scale, of_cells)
    return tables, np.tile(np.arange(counts.shape[-1]), len(strata))


def _test(
    tables: TwoWay, tests: Array, cluster_effect: float = 1.0, fitted: int = 0
) -> tuple[Array, Array]:
    """Each test's p-value, and whether it is the exact one."""
    is_shrunk = tables.squares is not None or cluster_effect > 1
    mean_effect = tail_effect = np.ones(tests.max() + 1)
    floor = np.zeros(len(mean_effect))
    if tables.squares is not None:
        floor = survey.between_rows(tables, tests).pvalues()
        tables = survey.at_effective_sizes(tables)
        mean_effect, tail_effect = survey.design_effects(tables, tests)
    if is_shrunk:
        counts = tables.counts * (tables.scale / cluster_effect / mean_effect[tests])[tables.table]
        tables = TwoWay(tables.row, tables.column, tables.table, counts)

    dof = np.bincount(tests, tables.dof) - fitted
    thin, exact = tables.exact_pvalues((tables.dof == 1) & (dof[tests] == 1))
    is_exact = np.zeros(len(dof), dtype=bool)
    is_exact[tests[thin]] = True
    found = np.ones(len(dof))
    if not is_exact.all():
        moments = _rounded_moments(tables) if is_shrunk else (tables.mean_g, tables.variance_of_g)
        # Unequal design effects leave fewer degrees of freedom (Satterthwaite, 1946).
        g, mean, variance = (
            np.bincount(tests, part) * (mean_effect / tail_effect) for part in (tables.g, *moments)
        )
        found = significance.matched_pvalues(g, mean - fitted, variance - 2 * fitted, dof)
    found[tests[thin]] = exact
    return np.maximum(found, floor), is_exact


def _rounded_moments(tables: TwoWay) -> tuple[Array, Array]:
    """G's mean and variance, with each level's size rounded up, which errs on the safe side."""
    rows, columns = (
        Margins(_whole_sizes(side.counts), side.table) for side in (tables.rows, tables.columns)
    )
    count = len(tables.sizes)
    n = np.maximum(*(np.bincount(side.table, side.counts, count) for side in (rows, columns)))
    shuffled = Shuffled(rows, columns, n)
    return 2 * n * shuffled.expected_information(), shuffled.variance_of_g()


def _whole_sizes(sizes: Array) -> Array:
    """Effective sizes, rounded up."""
    rounded: Array = np.maximum(np.ceil(sizes - _ROUNDING), sizes > 0)
    return rounded
