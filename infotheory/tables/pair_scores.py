"""Fills a matrix of mutual information, in nats, from the counts of its pairs."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from infotheory.distributions.shared_gaps import Counted, WithoutSharedGaps, shared_in_batch
from infotheory.distributions.table import Table
from infotheory.estimators import plugin
from infotheory.estimators.chance import Margins, Shuffled, expected_information_matrix
from infotheory.reading.gaps import can_share_gaps, minds_shared_gaps
from infotheory.runtime.arrays import Array
from infotheory.tables.pair_counts import Batch


class Entropies(NamedTuple):
    """Of one pair or several: H(X), H(Y), I(X;Y), and its chance level, or NaN without rows."""

    x: Array
    y: Array
    mutual: Array
    chance: Array


class Scores(NamedTuple):
    """`values[x, y]`, and their `chance` levels if those were asked for."""

    values: Array
    chance: Array | None


@dataclass(frozen=True)
class Scoring:
    """How the counts of a pair become its score, in a sample of size `n`.

    If it `keeps_chance`, each pair's chance level between two sides comes back too.
    """

    n: float
    missing: str
    drops_gaps: bool
    adjusts: bool
    normalize: str | None = None
    keeps_chance: bool = False

    @property
    def leaves_gaps_out(self) -> bool:
        return self.drops_gaps or minds_shared_gaps(self.missing)

    def both_ways(self, found: Entropies) -> tuple[Array, Array]:
        """The score of X and Y, and that of Y and X."""
        if self.normalize is not None:
            return (
                plugin.normalized(self.normalize, found.mutual, found.x, found.y, found.chance),
                plugin.normalized(self.normalize, found.mutual, found.y, found.x, found.chance),
            )
        score = plugin.adjusted(found.mutual, found.chance)
        return score, score

    def of_table(self, table: Counted, chance: float | None = None) -> Entropies:
        """`chance` is that of the whole table, if it is known."""
        x, y = (0,), (1,)
        kept = table.having((0, 1)) if self.drops_gaps else table
        if not kept.has_cells:
            return Entropies(*np.array([0.0, 0.0, 0.0, np.nan]))
        source = WithoutSharedGaps.of(kept, x, y, self.missing) or kept
        mutual = source.information(x, y)
        if chance is None or source is not table:
            chance = source.chance(x, y) if self.adjusts else 0.0
        h_x, h_y = (source.entropy(x), source.entropy(y)) if self.normalize else (0.0, 0.0)
        return Entropies(*np.array([h_x, h_y, mutual, chance]))


class PairScores:
    """`values[x, y]`. Each side has its variables' codes for a gap, and their `margins`.

    With the margins of one side only, both are the same.
    """

    def __init__(
        self, scoring: Scoring, gap_codes: list[Array], margins: list[Margins], n_jobs: int | None
    ) -> None:
        self._scoring = scoring
        self._is_square = len(margins) == 1
        if minds_shared_gaps(scoring.missing):
            gap_codes = list(map(_unless_checkbox, gap_codes, [margins[0], margins[-1]]))
        self._x_gaps, self._y_gaps = gap_codes
        # Each entry holds its pair's chance level until its score replaces it.
        if scoring.adjusts:
            of_y = None if self._is_square else margins[1]
            self.values = expected_information_matrix(margins[0], of_y, scoring.n, n_jobs)
        else:
            self.values = np.zeros((len(self._x_gaps), len(self._y_gaps)))
        self.chance = np.empty_like(self.values) if scoring.keeps_chance else None

    def enter(self, x: Array, y: Array, batch: Batch) -> None:
        """The pairs of the places x[k] and y[k]."""
        if isinstance(batch, list):
            tables: list[Table] = batch
            found = Entropies(
                *np.transpose(list(map(self._scoring.of_table, tables, self.values[x, y])))
            )
        else:
            found = self._of_batch(batch, self._x_gaps[x], self._y_gaps[y], self.values[x, y])
        self.values[x, y], mirrored = self._scoring.both_ways(found)
        if self._is_square:
            self.values[y, x] = mirrored
        if self.chance is not None:
            self.chance[x, y] = found.chance

    def _of_batch(self, tables: Array, x_gaps: Array, y_gaps: Array, chance: Array) -> Entropies:
        scoring = self._scoring
        if scoring.drops_gaps:
            self._drop_gaps(tables, x_gaps, y_gaps, chance)
        h_x, h_y, h_xy = plugin.entropies(
            tables, None if scoring.drops_gaps else tables[..., 0].sum()
        )
        if scoring.n > plugin.LARGE_N:
            mutual = plugin.information_of_tables(tables)
        else:
            mutual = plugin.information(h_x, h_y, h_xy)
        both = np.flatnonzero((x_gaps >= 0) & (y_gaps >= 0))
        if len(both) and minds_shared_gaps(scoring.missing):
            shared, chance[both] = shared_in_batch(
                tables[:, :, both], x_gaps[both], y_gaps[both], scoring.adjusts
            )
            for whole in (h_x, h_y, mutual):
                whole[both] = plugin.difference(whole[both], shared)
        return Entropies(h_x, h_y, mutual, chance)

    def _drop_gaps(self, tables: Array, x_gaps: Array, y_gaps: Array, chance: Array) -> None:
        """From the tables, whose chance levels change with them."""
        in_x, in_y = np.flatnonzero(x_gaps >= 0), np.flatnonzero(y_gaps >= 0)
        tables[x_gaps[in_x], :, in_x] = 0
        tables[:, y_gaps[in_y], in_y] = 0
        if not len(changed := np.union1d(in_x, in_y)):
            return
        x_counts, y_counts = (tables[:, :, changed].sum(axis=axis) for axis in (1, 0))
        totals = x_counts.sum(axis=0)
        if self._scoring.adjusts and totals.any():
            shuffled = Shuffled(Margins.of_batch(x_counts), Margins.of_batch(y_counts), totals)
            chance[changed] = shuffled.expected_information()
        chance[changed[totals == 0]] = np.nan


def _unless_checkbox(gap_codes: Array, margins: Margins) -> Array:
    if gap_codes.max() < 0:
        return gap_codes
    # Each variable's levels stand together, in the order of their codes.
    firsts = np.unique(margins.table, return_index=True)[1]
    has_gaps = (gap_codes >= 0) & (margins.counts[firsts + np.maximum(gap_codes, 0)] > 0)
    values = np.bincount(margins.table, margins.counts > 0) - has_gaps
    return np.where(can_share_gaps(has_gaps, values), gap_codes, -1)
