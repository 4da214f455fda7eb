"""Scores terms against one label at a time, so nothing is ever as large as labels × terms."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from infotheory.estimators import plugin, significance
from infotheory.estimators.chance import Margins, Shuffled
from infotheory.runtime.arrays import Array
from infotheory.runtime.threads import Result, Task, run, spans
from infotheory.text.term_counts import GroupCounts, TermCounts
from infotheory.text.term_pvalues import term_pvalues
from infotheory.text.weighted_counts import reaches_min_count

Sign: TypeAlias = Literal["positive", "negative", "both"]

# These two bound the memory in use.
_TABLES_AT_ONCE = 1 << 18
_GROUPS_AT_ONCE = 16
# Sums of whole weights are exact up to here. Other sums are off by up to this share of themselves.
_EXACT_WHOLE = 2.0**53
_ROUNDING_OF_SUMS = 1e-13
# A count within this share of its expected count differs from it only by rounding.
_ROUNDING_OF_EXPECTED = 1e-12
# A term this close below the bound for the top is scored too, so that rounding drops no tie.
_MARGIN_OF_BOUND = 1e-6
# How strongly a correlation points in the direction that was asked for.
_STRENGTHS = {"positive": np.positive, "negative": np.negative, "both": np.abs}


class ScoredTerms(NamedTuple):
    """Rows of the result. `tables` is [kind, term present or not, in the label or not, row]."""

    label: Array
    term: Array
    mi: Array
    chi2: Array
    sign: Array
    tables: Array

    def take(self, rows: Array) -> ScoredTerms:
        return ScoredTerms(*(field[..., rows] for field in self))


class TermScorer:
    """Ties go to the earlier term in sorted order or, in a matrix, to the earlier column."""

    def __init__(
        self,
        counts: TermCounts,
        by: Literal["mi", "chi2"],
        sign: Sign,
        min_count: int,
        n_jobs: int | None,
    ) -> None:
        self.counts = counts
        self.by = by
        self.sign = sign
        self.n_jobs = n_jobs
        self.totals = counts.totals[0]
        self.total = float(counts.events[0])
        # From sums of weights to n, which is Kish's under survey weights.
        self.scale = self.total / float(counts.events[1]) if counts.kinds.is_survey else 1.0
        self.is_eligible = reaches_min_count(self.totals * self.scale, min_count)
        spread = np.sqrt(self.totals * np.maximum(self.total - self.totals, 0))
        self._inverse_spread = 1 / np.where(spread > 0, spread, np.inf)
        # The terms that could rank for a label that lacks them, the most frequent first.
        self._by_frequency = np.zeros(0, dtype=np.intp)
        if sign != "positive":
            eligible = np.flatnonzero(self.is_eligible)
            self._by_frequency = eligible[np.argsort(-self.totals[eligible])]

    def per_class(self, top: int | None) -> tuple[ScoredTerms, Array]:
        """Each label's best terms, and their p-values."""

        def rank(label: int) -> ScoredTerms:
            return self._best_first(self._score(label, top), top)

        by_label = run(rank, range(len(self.counts.labels)), self.n_jobs, self.counts.work)
        fields = zip(*by_label, strict=True)
        ranked = ScoredTerms(*(np.concatenate(field, axis=-1) for field in fields))
        return ranked, self._pvalues(ranked.tables)

    def overall(self, top: int | None) -> tuple[ScoredTerms, Array]:
        """The best terms against the whole label, each with the label it is most tied to."""
        counts = self.counts
        mi, chi2, sizes = self._against_whole_label()
        scored = self._best_labels()._replace(mi=mi, chi2=chi2)
        ranked = self._best_first(scored, top, among=np.flatnonzero(scored.term >= 0))
        if len(counts.combinations) > 2:
            if counts.kinds.width > 1:
                return ranked, self._pvalues_of_full_tables(ranked.term, sizes)
            return ranked, self._pvalues_by_frequency(ranked.term, ranked.mi, sizes[0])
        # The tables are 2×2, and a thin one needs the exact test.
        first = counts.of_combination(counts.combinations[0])
        inside = np.zeros_like(counts.totals)
        inside[:, first.terms] = first.counts
        every_term = GroupCounts(np.arange(len(self.totals)), inside, first.events)
        return ranked, self._pvalues(self._tables(every_term, ranked.term))

    def _score(self, label: int, top: int | None = None) -> ScoredTerms:
        """The terms of the right sign that could be among the label's `top`, in no order."""
        group = self._with_absent(self.counts.of_label(label), top)
        phi = self._correlations(group)
        chosen = self._contenders(phi, group, top)
        tables = self._tables(group, chosen)
        return ScoredTerms(
            label=np.full(len(chosen), label),
            term=group.terms[chosen],
            mi=plugin.information_of_tables(tables[0]),
            chi2=plugin.chi_square(tables[0]) * self.scale,
            sign=np.sign(phi[chosen]).astype(np.int64),
            tables=tables,
        )

    def _with_absent(self, group: GroupCounts, top: int | None) -> GroupCounts:
        """With the terms that the group lacks and that could rank, which are the frequent ones."""
        candidates = self._by_frequency
        if not len(candidates):
            return group
        if top is not None and len(candidates) > top + len(group.terms):
            frequencies = self.totals[candidates]
            least = frequencies[top + len(group.terms)]
            candidates = candidates[: np.searchsorted(-frequencies, -least, side="right")]
        absent = candidates[~np.isin(candidates, group.terms)]
        counts = np.pad(group.counts, ((0, 0), (0, len(absent))))
        return GroupCounts(np.append(group.terms, absent), counts, group.events)

    def _correlations(self, group: GroupCounts) -> Array:
        """The φ of each term with the group. Its sign is exact if the counts are whole."""
        size = float(group.events[0])
        # Both counts are times the total, which spares a division that would round.
        expected = self.totals[group.terms] * size
        phi: Array = group.counts[0] * self.total
        phi -= expected
        if not self.counts.kinds.are_whole:
            phi[np.abs(phi) <= _ROUNDING_OF_EXPECTED * expected] = 0
        group_spread = math.sqrt(max(size * (self.total - size), 0))
        if group_spread == 0:
            return np.zeros_like(phi)
        phi *= self._inverse_spread[group.terms] / group_spread
        return phi

    def _contenders(self, phi: Array, group: GroupCounts, top: int | None) -> Array:
        """The terms of the right sign that could be in the top: χ² = nφ², and I ≤ φ²."""
        strength = _STRENGTHS[self.sign](phi)
        is_wanted = self.is_eligible[group.terms]
        if self.sign != "both":
            is_wanted &= strength > 0
        chosen = np.flatnonzero(is_wanted)
        if top is None or len(chosen) <= top:
            return chosen
        strength = strength[chosen]
        bound = _kth_largest(strength, top)
        if self.by == "mi":
            strongest = self._tables(group, chosen[strength >= bound])
            bound = math.sqrt(_kth_largest(plugin.information_of_tables(strongest[0]), top))
        return np.compress(strength >= bound * (1 - _MARGIN_OF_BOUND), chosen)

    def _tables(self, group: GroupCounts, chosen: Array) -> Array:
        """For some of the group's terms, as in `ScoredTerms`."""
        size = group.events[:, None]
        inside = group.counts[:, chosen]
        outside = self._subtract(self.counts.totals[:, group.terms[chosen]], inside)
        absent_inside = self._subtract(size, inside)
        absent_outside = self._subtract(self.counts.events[:, None], size + outside)
        return np.moveaxis(np.array([[inside, outside], [absent_inside, absent_outside]]), 2, 0)

    def _subtract(self, whole: Array | float, part: Array) -> Array:
        """Subtracting sums that were rounded leaves a little where there should be nothing."""
        rest: Array = whole - part
        if not self.counts.kinds.are_whole or self.counts.events.max() > _EXACT_WHOLE:
            rest[rest < _ROUNDING_OF_SUMS * whole] = 0
        return rest

    def _scores(self, scored: ScoredTerms) -> Array:
        return scored.mi if self.by == "mi" else scored.chi2

    def _best_first(
        self, scored: ScoredTerms, top: int | None, among: Array | None = None
    ) -> ScoredTerms:
        """The `top` rows in order: of all the rows, or of those in `among`."""
        rows = np.arange(len(scored.term)) if among is None else among
        scores = plugin.comparable(self._scores(scored)[rows])
        if top is not None and len(rows) > top:
            is_in_top = scores >= _kth_largest(scores, top)
            rows, scores = rows[is_in_top], scores[is_in_top]
        terms = scored.term[rows]
        by_name = np.argsort(self.counts.names[terms].astype(str) if self.counts.is_text else terms)
        order = by_name[plugin.best_first(scores[by_name])]
        return scored.take(rows[order[:top]])

    def _pvalues(self, tables: Array) -> Array:
        pvalues = np.empty(tables.shape[-1])
        for span in spans(len(pvalues), _TABLES_AT_ONCE):
            pvalues[span] = term_pvalues(tables[..., span], self.counts.kinds)
        return pvalues

    def _best_labels(self) -> ScoredTerms:
        """A row for each term code. Its `term` is -1 if no label has the right sign."""
        size = len(self.totals)
        best = ScoredTerms(
            label=np.full(size, -1),
            term=np.full(size, -1),
            mi=np.full(size, -1.0),
            chi2=np.full(size, -1.0),
            sign=np.full(size, -1),
            tables=np.zeros((len(self.counts.events), 2, 2, size)),
        )
        for scored in self._in_turn(self._score, range(len(self.counts.labels))):
            score = plugin.comparable(self._scores(scored))
            record = plugin.comparable(self._scores(best)[scored.term])
            # With two labels, a term scores the same for both. It points to the positive one.
            wins = (score > record) | ((score == record) & (scored.sign > best.sign[scored.term]))
            for best_field, field in zip(best, scored, strict=True):
                best_field[..., scored.term[wins]] = field[..., wins]
        return best

    def _in_turn(
        self, function: Callable[[Task], Result], groups: Sequence[Task]
    ) -> Iterator[Result]:
        """On threads, but with only a few results alive at once."""
        for span in spans(len(groups), _GROUPS_AT_ONCE):
            yield from run(function, groups[span], self.n_jobs, self.counts.work)

    def _against_whole_label(self) -> tuple[Array, Array, Array]:
        """I(T;Y) and χ² of every term, and the events[kind, combination].

        A term's table has a column for each combination of labels. Those that lack the term count
        as one column, which changes neither score.
        """
        term_count = len(self.totals)
        shares = np.array([self.totals, self._subtract(self.total, self.totals)]) / self.total
        deviance = np.zeros(term_count)
        chi2 = np.zeros(term_count)

        def add_column(terms: Array | slice, present: Array, absent: Array, size: Array) -> None:
            observed = np.array([present, absent])
            expected = size * shares[:, terms]
            deviance[terms] += plugin.deviance_terms(observed, expected).sum(axis=0)
            chi2[terms] += plugin.pearson_terms(observed, expected).sum(axis=0)

        # The events of all combinations, and of those that have each term. Each is kept as a coarse
        # and a fine part, so that their difference loses no small combination.
        in_all = np.zeros((2, 1))
        in_those_with_term = np.zeros((2, term_count))
        sizes = []
        for group in self._in_turn(self.counts.of_combination, self.counts.combinations):
            present = group.counts[0]
            size = group.events[0]
            add_column(group.terms, present, self._subtract(size, present), size)
            split_size = plugin.coarse_and_fine(group.events[:1], self.total)
            in_all += split_size
            in_those_with_term[:, group.terms] += split_size
            sizes.append(group.events)
        lacking = np.maximum((in_all - in_those_with_term).sum(axis=0), 0)
        add_column(slice(None), np.zeros(term_count), lacking, lacking)
        mi = plugin.information_from(deviance, self.total)
        return mi, np.where(mi > 0, chi2 * self.scale, 0.0), np.transpose(sizes)

    def _pvalues_of_full_tables(self, terms: Array, sizes: Array) -> Array:
        """Against the whole label, from each term's sums in every combination."""
        place_of = np.full(len(self.totals), -1)
        place_of[terms] = np.arange(len(terms))
        by_group = []
        for group in self._in_turn(self.counts.of_combination, self.counts.combinations):
            places = place_of[group.terms]
            order = np.argsort(places)[np.count_nonzero(places < 0) :]
            by_group.append((places[order], group.counts[:, order]))
        pvalues = np.empty(len(terms))
        for span in spans(len(terms), max(_TABLES_AT_ONCE // sizes.shape[1], 1)):
            present = np.zeros((*sizes.shape, span.stop - span.start))
            for number, (places, sums) in enumerate(by_group):
                within = slice(*np.searchsorted(places, [span.start, span.stop]))
                present[:, number, places[within] - span.start] = sums[:, within]
            tables = np.stack([present, self._subtract(sizes[:, :, None], present)], axis=1)
            pvalues[span] = term_pvalues(tables, self.counts.kinds)
        return pvalues

    def _pvalues_by_frequency(self, terms: Array, mi: Array, sizes: Array) -> Array:
        """The same for plain counts, where G's mean and variance are those of a frequency."""
        frequencies, places = np.unique(self.totals[terms], return_inverse=True)
        n = self.total
        moments = np.empty((2, len(frequencies)))
        for span in spans(len(frequencies), max(_TABLES_AT_ONCE // len(sizes), 1)):
            present = frequencies[span]
            of_terms = Margins.of_batch(np.array([present, self._subtract(n, present)]))
            of_labels = Margins.of_batch(np.repeat(sizes[:, None], len(present), axis=1))
            shuffled = Shuffled(of_terms, of_labels, np.full(len(present), n))
            moments[:, span] = 2 * n * shuffled.expected_information(), shuffled.variance_of_g()
        mean, variance = moments[:, places]
        dof = np.full(len(mi), np.count_nonzero(sizes) - 1.0)
        return significance.matched_pvalues(2 * n * mi, mean, variance, dof)


def _kth_largest(values: Array, k: int) -> float:
    return float(np.partition(values, -k)[-k])
