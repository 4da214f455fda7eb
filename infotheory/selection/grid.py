"""Fills a matrix of mutual information, in nats, from the counts of its pairs."""

from __future__ import annotations

import numpy as np

from infotheory.arguments import Source
from infotheory.distributions.table import Table
from infotheory.estimators import plugin
from infotheory.estimators.chance import Margins, Shuffled, expected_information_matrix
from infotheory.measures.information import estimate_information
from infotheory.runtime.arrays import Array
from infotheory.selection.pairs import Counted


class Grid:
    """`dropped` is each column's code to leave out, or -1. `margins` give the chance level."""

    def __init__(
        self,
        dropped: Array,
        margins: Margins | None,
        n: float,
        normalize: str | None,
        n_jobs: int | None,
    ) -> None:
        self._dropped, self._adjusts, self._normalize = dropped, margins is not None, normalize
        self._n = n
        # Each entry holds its pair's chance level until its score replaces it.
        if margins is None:
            self.values = np.zeros((len(dropped), len(dropped)))
        else:
            self.values = expected_information_matrix(margins, n, n_jobs)

    def score(self, x: Array, y: Array, counted: Counted) -> None:
        """The pairs of the columns x[k] and y[k]."""
        if isinstance(counted, list):
            h_x, h_y, mutual, chance = np.transpose(list(map(self._of_table, counted, x, y)))
        else:
            h_x, h_y, mutual, chance = self._of_batch(counted, x, y)
        if self._normalize is None:
            self.values[x, y] = self.values[y, x] = plugin.adjusted(mutual, chance)
        else:
            self.values[x, y] = plugin.normalized(self._normalize, mutual, h_x, h_y, chance)
            self.values[y, x] = plugin.normalized(self._normalize, mutual, h_y, h_x, chance)

    def _of_batch(self, tables: Array, x: Array, y: Array) -> tuple[Array, ...]:
        """H(X), H(Y), I(X;Y) and the chance level of each pair. The last is NaN without rows."""
        chance, dropped = self.values[x, y], self._dropped
        in_x, in_y = np.flatnonzero(dropped[x] >= 0), np.flatnonzero(dropped[y] >= 0)
        tables[dropped[x[in_x]], :, in_x] = 0
        tables[:, dropped[y[in_y]], in_y] = 0
        if len(partial := np.union1d(in_x, in_y)):
            kept = tables[:, :, partial]
            x_counts, y_counts = kept.sum(axis=1), kept.sum(axis=0)
            totals = x_counts.sum(axis=0)
            if self._adjusts:
                margins = Margins.of_batch(x_counts), Margins.of_batch(y_counts)
                chance[partial] = Shuffled(*margins, totals).mean()
            chance[partial[totals == 0]] = np.nan
        h_x, h_y, h_xy = plugin.entropies(tables)
        if self._n > plugin.LARGE_N:
            return h_x, h_y, plugin.information_of_tables(tables), chance
        return h_x, h_y, plugin.information(h_x, h_y, h_xy), chance

    def _of_table(self, table: Table, x: int, y: int) -> tuple[float, ...]:
        first, second = (axis.codes.astype(np.intp) for axis in table.axes)
        is_kept, chance = (
            (first != self._dropped[x]) & (second != self._dropped[y]),
            self.values[x, y],
        )
        if not is_kept.any():
            return 0.0, 0.0, 0.0, np.nan
        if not is_kept.all():
            table = table.take(is_kept)
            chance = table.chance((0,), (1,)) if self._adjusts else 0.0
        h_x, h_y = table.entropy((0,)), table.entropy((1,))
        if self._n > plugin.LARGE_N:
            return h_x, h_y, table.information((0,), (1,)), chance
        return h_x, h_y, plugin.information(h_x, h_y, table.entropy((0, 1))), chance


def enter_pair(
    values: Array, pair: tuple[int, int], source: Source, estimator: str, normalize: str | None
) -> None:
    """For the estimators that have no form for a batch of tables."""
    values[pair] = values[pair[::-1]] = estimate_information(
        source, estimator, normalize, (0,), (1,)
    )
    if normalize == "y":
        values[pair[::-1]] = estimate_information(source, estimator, normalize, (1,), (0,))
