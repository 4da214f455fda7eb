"""What ranking and selection want to know of a feature, from its table or a batch of tables."""

from __future__ import annotations

import numpy as np

from infotheory.distributions.table import Table
from infotheory.estimators import plugin
from infotheory.estimators.chance import Margins, chance_by_level
from infotheory.estimators.two_way import TwoWay
from infotheory.runtime.arrays import Array

STATISTICS = "g", "mean_g", "chi2", "dof", "pvalue", "levels", "singletons", "last_level"


def statistics_of_table(table: Table) -> Array:
    """statistics[name, 0] of a table of a feature against the target."""
    return _statistics(table.two_way((0,), (1,), ()), table.margin((0,))[None])


def statistics_of_batch(tables: list[Array], scale: float) -> Array:
    """statistics[name, feature], from counts[level, target level, feature] and perhaps squares."""
    return _statistics(TwoWay.of_batch(tables[0], scale, *tables[1:]), tables[0].sum(axis=1).T)


def _statistics(two_way: TwoWay, margins: Array) -> Array:
    rows = two_way.rows
    is_single = rows.counts == 1
    if rows.squares is not None:  # A level is then a single row if its Kish size is 1.
        is_single = rows.counts**2 <= rows.squares * (1 + 1e-12)
    singles = np.bincount(rows.table, rows.counts * is_single, len(margins))
    last_level = margins.shape[1] - 1 - (margins[:, ::-1] > 0).argmax(axis=1)
    last = margins[np.arange(len(margins)), last_level]
    tests = two_way.g, two_way.mean_g, two_way.chi_square, two_way.dof, two_way.pvalues()[0]
    return np.array([*tests, two_way.shape[0], singles * two_way.scale, last * two_way.scale])


def information_of_table(table: Table, with_chance: bool) -> Array:
    """I(X;Y|Z), its chance level, H(X|Z) and H(X|Y,Z), as a column. Z is all axes after X and Y."""
    x, y, z = (0,), (1,), tuple(range(2, len(table.axes)))
    chance = table.chance(x, y, z) if with_chance else 0.0
    scores = table.information(x, y, z), chance, table.entropy(x, z), table.entropy(x, y + z)
    return np.array(scores)[:, None]


def information_of_batch(tables: list[Array], with_chance: bool, scale: float) -> Array:
    """The same for each feature, from counts[x, z, y, feature] and perhaps squares."""
    counts, *squares = tables
    x_z, y_z = counts.sum(axis=2), counts[..., 0].sum(axis=0)
    h_xz, h_xyz = (plugin.entropy(t.reshape(-1, t.shape[-1])) for t in (x_z, counts))
    h_z, h_yz = plugin.entropy(y_z.sum(axis=1)), plugin.entropy(y_z.ravel())
    chance = np.zeros(counts.shape[-1])
    if with_chance:
        strata = np.arange(len(y_z))[:, None]
        x_strata, y_strata = (np.broadcast_to(strata, own.shape).ravel() for own in (x_z, y_z))
        x = Margins(x_z.ravel(), x_strata, *(s.sum(axis=2).ravel() for s in squares))
        y = Margins(y_z.ravel(), y_strata, *(s[..., 0].sum(axis=0).ravel() for s in squares))
        terms = chance_by_level(x, y, y_z.sum(axis=1) * scale)
        chance = (terms.reshape(x_z.shape) * x_z).sum(axis=(0, 1)) / y_z.sum()
    if y_z.sum() * scale > plugin.LARGE_N:
        mutual = plugin.information_of_tables(counts.swapaxes(1, 2))
    else:
        mutual = plugin.information(h_xz, h_yz, h_xyz, h_z)
    return np.array([mutual, chance, plugin.difference(h_xz, h_z), plugin.difference(h_xyz, h_yz)])
