"""Tests of independence, also conditional."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np

from infotheory.arguments import Reading, Request, spread_out, with_given
from infotheory.columns.sample import MOST_REPEATED_ROWS, Sample, all_axes
from infotheory.counting.joint import fits_densely, renumber
from infotheory.distributions.table import Table
from infotheory.errors import InputError, check_choice, check_count
from infotheory.estimators import plugin, significance
from infotheory.estimators.two_way import TwoWay
from infotheory.measures.strata import partitions_to_table, to_table
from infotheory.partitions.sample import Partitioned
from infotheory.runtime.arrays import Array
from infotheory.runtime.threads import spans

_VALUES_AT_ONCE = 1 << 20
# Shuffles are compared by their entropies, to 13 digits. Past this n, that blurs G by over 0.002.
_MOST_TO_SHUFFLE = 10**10


@dataclass(frozen=True)
class IndependenceResult:
    """`statistic` is Pearson's χ² if `method` is "chi2", and otherwise G = 2n·I.

    `dof` is Σ (r - 1)(c - 1) over the values of `given`, counting the labels that occur.
    """

    statistic: float
    dof: int
    pvalue: float
    method: str

    def __repr__(self) -> str:
        numbers = f"statistic={self.statistic:.6g}, dof={self.dof}, pvalue={self.pvalue:.3g}"
        return f"IndependenceResult({numbers}, method={self.method!r})"


def independence_test(
    x: Any,
    y: Any = None,
    given: Any = None,
    method: str = "auto",
    *,
    data: Any = None,
    permutations: int = 9999,
    rng: Any = None,
    **reading: Unpack[Reading],
) -> IndependenceResult:
    """Test whether `x` and `y` are independent, or independent given `given`.

    "chi2" (without Yates's correction) and "g" compare their statistic with χ², which fails on
    sparse tables. "permutation" shuffles `x` within the values of `given`, from a fixed seed unless
    `rng` is passed. "auto" is fast and stays calibrated: it is Fisher's "exact" test for a thin 2×2
    table, and otherwise "g_matched", which gives χ² the mean and variance that G has under
    shuffling. "auto" and "permutation" cut continuous columns for you.

    >>> independence_test([1] * 16 + [0] * 4, [1] * 10 + [0] * 10, method="chi2")
    IndependenceResult(statistic=5, dof=1, pvalue=0.0253, method='chi2')
    """
    check_choice("method", method, ("auto", "chi2", "g", "permutation"))
    check_count("permutations", permutations)
    request = Request.of(reading)
    variables, data = spread_out(("x", "y"), (x, y), data)
    found, (x_axes, y_axes, *others) = request.locate(with_given(variables, given), data)
    if isinstance(found, Sample) and method in ("auto", "permutation"):
        sample = found.read(request.rules).with_bins(request.rules)
        source: Any = to_table(sample, x_axes, y_axes, all_axes(others), request.n_jobs)
    elif isinstance(found, Partitioned) and method in ("auto", "permutation"):
        source = partitions_to_table(found, x_axes, y_axes, request.rules)
    else:
        source = request.source(found)
    if not isinstance(source, Table):
        raise InputError("A test needs a sample size, which a Gaussian lacks. Pass observations.")
    rest = tuple(range(len(x_axes + y_axes), len(source.axes)))
    tables = source.two_way(x_axes, y_axes, rest)
    statistic = float((tables.chi_square if method == "chi2" else tables.g).sum())
    dof = int(tables.dof.sum())
    if method == "auto":
        pvalue, is_exact = tables.pooled_pvalue()
        method = "exact" if is_exact else "g_matched"
    elif method == "permutation":
        pvalue = _permutation_pvalue(tables, permutations, rng)
    else:
        pvalue = float(significance.chi_square_pvalues(np.array(statistic), np.array(dof)))
    return IndependenceResult(statistic, dof, pvalue, method)


def _permutation_pvalue(tables: TwoWay, permutations: int, rng: Any) -> float:
    """(1 + the shuffles with as large a G) / (1 + the shuffles)."""
    if tables.squares is not None:
        raise InputError('method="permutation" cannot honour survey weights. Use "auto".')
    if tables.counts.sum() > _MOST_TO_SHUFFLE:
        raise InputError(
            f'method="permutation" is limited to {_MOST_TO_SHUFFLE:,} observations. Use "auto".'
        )
    generator = np.random.default_rng(0 if rng is None else rng)
    # The margins are fixed, so G rises exactly as the joint entropy falls.
    n, observed, shuffled = tables.counts.sum(), 0.0, np.zeros(permutations)
    strata = np.split(np.argsort(tables.table), np.cumsum(np.bincount(tables.table))[:-1])
    margins = []
    for cells in (strata[stratum] for stratum in np.flatnonzero(tables.dof)):
        counts = tables.counts[cells]
        observed += counts.sum() / n * plugin.entropy(counts)
        sides = (
            np.bincount(renumber(own[cells])[0], counts) for own in (tables.row, tables.column)
        )
        margins.append(sorted(np.sort(side).astype(int).tolist() for side in sides))
    # Sorted margins make the draws independent of the order of rows, labels and arguments.
    for first, second in sorted(margins):
        drawn = np.concatenate(list(_shuffled_entropies(first, second, permutations, generator)))
        shuffled += sum(first) / n * drawn
    return (1 + int((shuffled <= observed * (1 + 1e-13)).sum())) / (1 + permutations)


def _shuffled_entropies(
    rows: list[int], columns: list[int], count: int, generator: np.random.Generator
) -> Iterator[Array]:
    """The joint entropies of random tables with these margins, in batches."""
    from scipy.stats import random_table

    cells, n = len(rows) * len(columns), sum(rows)
    if fits_densely(cells, n):
        for span in spans(count, _VALUES_AT_ONCE // cells):
            tables = random_table.rvs(
                rows, columns, size=span.stop - span.start, random_state=generator
            )
            yield plugin.entropy(tables.reshape(-1, cells).T)
        return
    if n > MOST_REPEATED_ROWS:
        raise InputError(f'Shuffling is limited to {MOST_REPEATED_ROWS:,} rows. Use method="auto".')
    x, y = (np.repeat(np.arange(len(margin)), margin) for margin in (rows, columns))
    for span in spans(count, _VALUES_AT_ONCE // n):
        shuffled = generator.permuted(np.tile(y, (span.stop - span.start, 1)), axis=1)
        keys = x * len(columns) + shuffled
        keys.sort(axis=1)
        cell = np.cumsum(np.diff(keys, axis=1, prepend=keys[:, :1]) > 0, axis=1)
        cell += np.arange(len(keys))[:, None] * n
        yield plugin.entropy(np.bincount(cell.ravel(), minlength=cell.size).reshape(-1, n).T)
