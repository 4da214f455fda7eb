"""P-values from the tables that have the same margins: all of them, or random ones."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from infotheory.columns.sample import MOST_REPEATED_ROWS
from infotheory.columns.weights import is_whole
from infotheory.counting.joint import fits_densely, renumber
from infotheory.errors import InputError
from infotheory.estimators import plugin
from infotheory.estimators.two_way import TwoWay
from infotheory.runtime.arrays import Array
from infotheory.runtime.threads import spans

_VALUES_AT_ONCE = 1 << 20
# Shuffles are compared by their entropies, to 13 digits.
_SAME_ENTROPY = 1e-13
# Past these, that blurs G by over 0.002, and SciPy's product of two margins overflows.
_MOST_OBSERVATIONS = {"permutation": 10**10, "exact": 10**9}


def fisher_pvalue(tables: TwoWay) -> float:
    """The chance of a 2×2 table no likelier than the one observed (Fisher, 1935)."""
    from scipy.stats import fisher_exact

    _check_rows(tables, "exact")
    if tables.dof.sum() > 1:
        raise InputError(
            'method="exact" is for one 2×2 table, and these columns have more labels, missing '
            'values or conditions. Use "permutation" or "auto".'
        )
    if not tables.dof.any():
        return 1.0
    table = tables.two_by_two(np.flatnonzero(tables.dof))[..., 0]
    return float(fisher_exact(table.astype(np.int64)).pvalue)


def permutation_pvalue(
    tables: TwoWay, permutations: int, rng: np.random.Generator | int | None
) -> float:
    """(1 + the shuffles with as large a G) / (1 + the shuffles)."""
    _check_rows(tables, "permutation")
    generator = np.random.default_rng(0 if rng is None else rng)
    # The margins are fixed, so G rises exactly as the joint entropy falls.
    n = tables.counts.sum()
    observed = 0.0
    shuffled = np.zeros(permutations)
    strata = np.split(np.argsort(tables.table), np.cumsum(np.bincount(tables.table))[:-1])
    margins = []
    for cells in (strata[stratum] for stratum in np.flatnonzero(tables.dof)):
        counts = tables.counts[cells]
        observed += counts.sum() / n * plugin.entropy(counts)
        sides = (
            np.bincount(renumber(side[cells])[0], counts) for side in (tables.row, tables.column)
        )
        margins.append(sorted(np.sort(side).astype(int).tolist() for side in sides))
    # Sorted margins make the draws independent of the order of rows, labels and arguments.
    for first, second in sorted(margins):
        drawn = np.concatenate(list(_shuffled_entropies(first, second, permutations, generator)))
        shuffled += sum(first) / n * drawn
    return (1 + int((shuffled <= observed * (1 + _SAME_ENTROPY)).sum())) / (1 + permutations)


def _check_rows(tables: TwoWay, method: str) -> None:
    if tables.squares is not None or not is_whole(tables.counts):
        raise InputError(
            f'method="{method}" cannot honour survey weights or fractions. Use "auto".'
        )
    if tables.counts.sum() > (most := _MOST_OBSERVATIONS[method]):
        raise InputError(f'method="{method}" is limited to {most:,} observations. Use "auto".')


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
