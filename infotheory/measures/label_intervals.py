"""Intervals for measures of labels, from their counts.

No variance shows a cell that has no rows, so each interval also reaches as far as the measure would
move if such cells held the most that a sample can overlook.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from infotheory.columns.sample import Axes
from infotheory.counting.joint import renumber
from infotheory.distributions.comparisons import TwoTables
from infotheory.distributions.table import Table
from infotheory.estimators import count_errors
from infotheory.estimators.count_errors import Corrected, Shares, Term
from infotheory.measures.formulas import Formula


class Bounds(NamedTuple):
    """In nats. For labels there is also the estimate `corrected` for its bias."""

    low: float
    high: float
    corrected: float | None = None

    def at_most(self, ceiling: float) -> Bounds:
        corrected = None if self.corrected is None else min(self.corrected, ceiling)
        return Bounds(min(self.low, ceiling), min(self.high, ceiling), corrected)


def of_table(table: Table, formula: Formula, level: float) -> Bounds:
    margins = _Margins(table)
    bounds = margins.bounds(formula, level)
    # What unseen cells may add is limited only by what the labels could share at most.
    for ceiling in formula.ceilings() if margins.has_lone_rows else ():
        bounds = bounds.at_most(margins.bounds(ceiling, level).high)
    return bounds


class _Margins:
    """A table, with what its margins say of the cells that it lacks."""

    def __init__(self, table: Table) -> None:
        self._table = table
        self._cells = Shares.of(table.counts, table.squares)
        by_axis = [self._cells.summed(renumber(axis.codes)[0]) for axis in table.axes]
        self._labels = [len(margin.values) for margin in by_axis]
        # A label that was seen once suggests others that were never seen.
        self._is_open = [margin.has_lone_rows for margin in by_axis]
        self.has_lone_rows = self._cells.has_lone_rows

    def bounds(self, formula: Formula, level: float) -> Bounds:
        terms = [
            Term(factor, renumber(self._table.codes(axes))[0], self._possible(axes))
            for axes, factor in formula.terms().items()
        ]
        corrected = count_errors.sum_of_entropies(self._cells, terms)
        share = count_errors.overlooked_share(self._cells.n, level)
        overlooked = self._overlooked(formula, share)
        is_all_alike = len(self._table.counts) == 1
        if is_all_alike:  # Every column may be a copy of one rare flag, which counts in each term.
            overlooked *= max(sum(term.sign for term in formula.informations), 1)
        if formula.is_difference:
            down, up = corrected.margins(level)
            value = corrected.value
            if not is_all_alike:
                overlooked = min(overlooked, abs(value) + share)
            return Bounds(value - max(down, overlooked), value + max(up, overlooked), value)
        # Overlooked rows only add to an entropy.
        down = 0.0 if formula.entropy else min(overlooked, _most_lost(corrected, share))
        return _from_zero(corrected, level, down, overlooked - share * corrected.value)

    def _overlooked(self, formula: Formula, share: float) -> float:
        """The nats that may be in a new label, or spread over the empty cells."""
        sides = [formula.entropy]
        if not formula.entropy:
            sides = [side for term in formula.informations for side in (term.x, term.y)]
        labels = min((self._occupied(side) for side in sides), default=1)
        if any(self._occupied(axes) < self._grid(axes) for axes in formula.terms()):
            return count_errors.overlooked_entropy(share, labels - 1)
        if formula.entropy or labels == 1:
            return count_errors.overlooked_entropy(share, 1)
        return 0.0  # In a full table, a new label of one column adds next to no information.

    def _occupied(self, axes: Axes) -> int:
        return int(np.count_nonzero(self._table.margin(axes)))

    def _grid(self, axes: Axes) -> float:
        return math.prod(float(self._labels[axis]) for axis in axes)

    def _possible(self, axes: Axes) -> float:
        return math.inf if any(self._is_open[axis] for axis in axes) else self._grid(axes)


def of_jensen_shannon(tables: TwoTables, level: float) -> Bounds:
    p, q = tables.sides()
    share = count_errors.overlooked_share(min(p.n, q.n), level)
    corrected = count_errors.jensen_shannon(p, q)
    # It falls if a label that seems to be on one side only is on both, and it rises by half a bit
    # for each part of a label that is new to both.
    down = min(count_errors.overlooked_entropy(share, 1) / 2, _most_lost(corrected, share))
    is_apart = bool(((p.values > 0) != (q.values > 0)).any())
    bounds = _from_zero(corrected, level, down * is_apart, share * math.log(2) / 2)
    return bounds.at_most(math.log(2))


def of_cross_entropy(tables: TwoTables, level: float, less_entropy: bool) -> Bounds:
    """With `less_entropy`, of KL(p‖q)."""
    p, q = tables.sides()
    log_q = tables.logs_of_q()
    lacks_a_label = bool((log_q[p.values > 0] == -math.inf).any())
    if lacks_a_label and q.is_exact:
        return Bounds(math.inf, math.inf)
    corrected = count_errors.cross_entropy(p, q, log_q, less_entropy)
    down = up = 0.0
    if (is_unseen := (p.values == 0) & (q.values > 0)).any() and not p.is_exact:
        share = count_errors.overlooked_share(p.n, level)
        # A label that is rarer in q than 1/n² is no longer one that p might just have missed.
        surprises = np.minimum(-np.log(q.values[is_unseen]), 2 * math.log(p.n))
        changes = share * (surprises + less_entropy * (math.log(share) - 1) - corrected.value)
        down, up = -float(changes.min()), float(changes.max())
    bounds = _from_zero(corrected, level, down, up)
    if lacks_a_label:
        return bounds._replace(high=math.inf)
    if less_entropy or q.is_exact:
        return bounds
    # It is least where q is p, so a q that chance took that way shows too little variance.
    return bounds._replace(high=bounds.high + count_errors.overlooked_share(q.n, level) / 2)


def _most_lost(corrected: Corrected, share: float) -> float:
    """What overlooked rows can take from an information.

    That is about half, as when a rare flag and its copy come to differ as often as they agree, and
    the bias of the empty cells, for which no correction was made.
    """
    return (corrected.value + share) / 2


def _from_zero(corrected: Corrected, level: float, least_down: float, least_up: float) -> Bounds:
    """Of a measure that cannot be below 0."""
    down, up = corrected.margins(level)
    value = max(corrected.value, 0.0)
    return Bounds(max(value - max(down, least_down), 0.0), value + max(up, least_up), value)
