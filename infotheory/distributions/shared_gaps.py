"""What X and Y tell about each other, apart from the fact that they are missing together.

With F and G for whether X and Y are missing, the chain rule gives
I(X;Y) = I(F;G) + I(X;G|F) + I(F;Y|G) + I(X;Y|F,G). Each of the last three is within rows that have
a value, and has its own chance level.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from infotheory.columns.sample import Axes
from infotheory.distributions.shuffled import ShuffledTable
from infotheory.distributions.small_sample import SmallSample
from infotheory.distributions.table import Table
from infotheory.estimators import plugin
from infotheory.estimators.chance import Margins, Shuffled
from infotheory.estimators.two_way import TwoWay
from infotheory.reading.gaps import minds_shared_gaps
from infotheory.runtime.arrays import Array

Counted: TypeAlias = Table | ShuffledTable


@dataclass
class WithoutSharedGaps:
    """A table with axes for F and G. It measures its X and Y, in either order."""

    table: Counted
    x: Axes
    y: Axes
    x_flags: Axes
    y_flags: Axes

    @classmethod
    def of(cls, table: Counted, x: Axes, y: Axes, missing: str) -> WithoutSharedGaps | None:
        """None if there is nothing to leave out."""
        if not minds_shared_gaps(missing) or not (
            x_gappy := tuple(filter(table.can_share_gaps, x))
        ):
            return None
        if not (y_gappy := tuple(filter(table.can_share_gaps, y))):
            return None
        flags = tuple(range(len(table.names), len(table.names) + len(x_gappy + y_gappy)))
        flagged = table.with_gap_flags(x_gappy + y_gappy)
        return cls(flagged, x, y, flags[: len(x_gappy)], flags[len(x_gappy) :])

    def corrected(self, correct: Callable[[Table], Table]) -> WithoutSharedGaps:
        return replace(self, table=correct(self.table)) if isinstance(self.table, Table) else self

    def shared(self, given: Axes = ()) -> float:
        """I(F;G|Z)."""
        return self.table.information(self.x_flags, self.y_flags, given)

    def entropy(self, y: Axes, given: Axes = ()) -> float:
        return self._less_shared(self.table.entropy(y, given), given)

    def information(self, x: Axes, y: Axes, given: Axes = ()) -> float:
        return self._less_shared(self.table.information(x, y, given), given)

    def chance(self, x: Axes, y: Axes, given: Axes = ()) -> float:
        if not isinstance(self.table, Table):
            return sum(self.table.chance(*term) for term in self._terms(given))
        n = self.table.require_n('estimator="adjusted"')  # The terms take less time all at once.
        return float(self.two_way(x, y, given).mean_g.sum()) / (2 * n)

    def two_way(self, x: Axes, y: Axes, given: Axes, clusters: Axes = ()) -> TwoWay:
        assert isinstance(self.table, Table)
        terms = [self.table.two_way(*term, clusters) for term in self._terms(given)]
        return TwoWay.side_by_side(terms)

    def _less_shared(self, whole: float, given: Axes) -> float:
        if isinstance(self.table, SmallSample):  # Its differences may be below 0.
            return whole - self.shared(given)
        return float(plugin.difference(whole, self.shared(given)))

    def _terms(self, given: Axes) -> list[tuple[Axes, Axes, Axes]]:
        x, y, f, g = self.x, self.y, self.x_flags, self.y_flags
        return [(x, g, given + f), (f, y, given + g), (x, y, given + f + g)]


def shared_in_batch(
    tables: Array, x_gaps: Array, y_gaps: Array, with_chance: bool
) -> tuple[Array, Array]:
    """I(F;G), and the chance level of the rest, of `tables[x, y, pair]` with these gap codes."""
    pairs = np.arange(tables.shape[2])
    inner = tables.astype(np.float64)
    neither = inner[x_gaps, y_gaps, pairs]
    inner[x_gaps, y_gaps, pairs] = 0
    x_alone, y_alone = inner[:, y_gaps, pairs], inner[x_gaps, :, pairs].T
    inner[:, y_gaps, pairs] = inner[x_gaps, :, pairs] = 0
    x_with_y, y_with_x = inner.sum(axis=1), inner.sum(axis=0)
    flags = np.array([[x_with_y.sum(axis=0), x_alone.sum(axis=0)], [y_alone.sum(axis=0), neither]])
    shared, chance = plugin.information_of_tables(flags), np.zeros(len(pairs))
    if not with_chance:
        return shared, chance
    terms = (x_with_y + x_alone, flags[0]), (y_with_x + y_alone, flags[:, 0]), (x_with_y, y_with_x)
    for first, second in terms:
        rows = second.sum(axis=0)
        if rows.any():
            shuffled = Shuffled(Margins.of_batch(first), Margins.of_batch(second), rows)
            chance += rows * shuffled.expected_information()
    return shared, chance / flags.sum(axis=(0, 1))
