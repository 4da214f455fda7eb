"""Scores terms against one class at a time, so nothing is ever as large as classes × terms."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from infotheory.estimators import plugin, significance
from infotheory.estimators.chance import Margins, Shuffled
from infotheory.estimators.two_way import TwoWay
from infotheory.runtime.arrays import Array
from infotheory.runtime.threads import run, spans
from infotheory.text.term_counts import Tally, TermCounts

_TABLES_AT_ONCE = 1 << 18
_CLASSES_AT_ONCE = 16
# Sums of whole weights are exact up to here. Other sums are off by up to this share of themselves.
_EXACT_WHOLE = 2.0**53
_ROUNDING_OF_SUMS = 1e-13
_STRENGTHS = {"positive": np.positive, "negative": np.negative, "both": np.abs}


class Ranked(NamedTuple):
    """Rows of the result. `tables` is [kind, term present or not, in the label or not, row]."""

    label: Array
    term: Array
    mi: Array
    chi2: Array
    sign: Array
    tables: Array


class Scorer:
    """Ties go to the earlier term in sorted order or, in a matrix, to the earlier column."""

    def __init__(self, counts: TermCounts, by: str, sign: str, min_count: int, n_jobs: int | None):
        self.counts, self.by, self.sign, self.n_jobs = counts, by, sign, n_jobs
        self.totals, self.total = counts.totals[0], float(counts.events[0])
        # From sums of weights to n.
        self.scale = self.total / float(counts.events[1]) if len(counts.events) > 1 else 1.0
        self.is_eligible = (
            self.totals * self.scale >= min_count if min_count > 1 else self.totals > 0
        )
        spread = np.sqrt(self.totals * np.maximum(self.total - self.totals, 0))
        self._inverse_spread = 1 / np.where(spread > 0, spread, np.inf)
        self._by_frequency = np.zeros(0, dtype=np.intp)
        if sign != "positive":
            eligible = np.flatnonzero(self.is_eligible)
            self._by_frequency = eligible[np.argsort(-self.totals[eligible])]

    def per_class(self, top: int | None) -> tuple[Ranked, Array]:
        """Each label's best terms, and their p-values."""
        labels = range(len(self.counts.labels))
        parts = run(lambda label: self._rank(label, top), labels, self.n_jobs, self.counts.work)
        ranked = Ranked(*(np.concatenate(field, axis=-1) for field in zip(*parts, strict=True)))
        return ranked, self._pvalues(ranked.tables)

    def overall(self, top: int | None) -> tuple[Ranked, Array]:
        """The best terms against the whole label, each with the label it is most tied to."""
        mi, chi2, sizes = self._against_whole_label()
        best = self._best_labels()
        kept = np.flatnonzero(best.term >= 0)
        kept = kept[self._best_first((mi if self.by == "mi" else chi2)[kept], kept, top)]
        ranked = Ranked(*(field[..., kept] for field in best._replace(mi=mi, chi2=chi2)))
        if sizes.shape[1] <= 2:  # The tables are 2×2, and a thin one needs the exact test.
            first = self.counts.of_part(self.counts.parts[0])
            inside = np.zeros_like(self.counts.totals)
            inside[:, first.terms] = first.counts
            every = Tally(np.arange(len(self.totals)), inside, first.events)
            return ranked, self._pvalues(self._tables(every, kept))
        return ranked, self._whole_label_pvalues(kept, ranked.mi, sizes)

    def _rank(self, label: int, top: int | None) -> Ranked:
        tally = self._with_absent(self.counts.of_class(label), top)
        # The correlation φ of term and class. Its sign is exact if the counts are whole.
        size = float(tally.events[0])
        phi, by_chance = tally.counts[0] * self.total, self.totals[tally.terms] * size
        phi -= by_chance
        if len(tally.events) > 1:
            phi[np.abs(phi) <= 1e-12 * by_chance] = 0
        class_spread = math.sqrt(max(size * (self.total - size), 0))
        phi *= self._inverse_spread[tally.terms] / (class_spread or math.inf)
        chosen = self._contenders(phi, tally, top)
        tables = self._tables(tally, chosen)
        mi, chi2 = (
            plugin.information_of_tables(tables[0]),
            plugin.chi_square(tables[0]) * self.scale,
        )
        terms, signs = tally.terms[chosen], np.sign(phi[chosen]).astype(np.int64)
        ranked = Ranked(np.full(len(terms), label), terms, mi, chi2, signs, tables)
        if top == 0:  # Every term, in no order.
            return ranked
        order = self._best_first(mi if self.by == "mi" else chi2, terms, top)
        return Ranked(*(field[..., order] for field in ranked))

    def _with_absent(self, tally: Tally, top: int | None) -> Tally:
        """With the terms that the class lacks and that could rank, which are the frequent ones."""
        absent = self._by_frequency
        if not len(absent):
            return tally
        if top and len(absent) > top + len(tally.terms):
            frequencies = self.totals[absent]
            least = frequencies[top + len(tally.terms)]
            absent = absent[: np.searchsorted(-frequencies, -least, side="right")]
        absent = absent[~np.isin(absent, tally.terms)]
        counts = np.pad(tally.counts, ((0, 0), (0, len(absent))))
        return Tally(np.append(tally.terms, absent), counts, tally.events)

    def _contenders(self, phi: Array, tally: Tally, top: int | None) -> Array:
        """The terms of the right sign that could be in the top: χ² = nφ², and I ≤ φ²."""
        strength = _STRENGTHS[self.sign](phi)
        has_sign = (strength > 0) | (self.sign == "both")
        chosen = np.flatnonzero(has_sign & self.is_eligible[tally.terms])
        if not top or len(chosen) <= top:
            return chosen
        strength = strength[chosen]
        floor = np.partition(strength, -top)[-top]
        if self.by == "mi":
            known = plugin.information_of_tables(self._tables(tally, chosen[strength >= floor])[0])
            floor = math.sqrt(np.partition(known, -top)[-top])
        return np.compress(strength >= floor * (1 - 1e-6), chosen)

    def _tables(self, tally: Tally, chosen: Array) -> Array:
        inside = tally.counts[:, chosen]
        size, events = tally.events[:, None], self.counts.events[:, None]
        outside = self._less(self.counts.totals[:, tally.terms[chosen]], inside)
        absent = [self._less(size, inside), self._less(events, size + outside)]
        return np.moveaxis(np.array([[inside, outside], absent]), 2, 0)

    def _less(self, whole: Any, part: Array) -> Array:
        """Subtracting sums that were rounded leaves a little where there should be nothing."""
        rest: Array = whole - part
        if len(self.counts.events) > 1 or self.total > _EXACT_WHOLE:
            rest[rest < _ROUNDING_OF_SUMS * whole] = 0
        return rest

    def _best_first(self, scores: Array, terms: Array, top: int | None) -> Array:
        scores, kept = plugin.comparable(scores), np.arange(len(scores))
        if top is not None and len(scores) > top:
            kept = np.flatnonzero(scores >= np.partition(scores, -top)[-top])
        keys = self.counts.names[terms[kept]].astype(str) if self.counts.is_text else terms[kept]
        kept = kept[np.argsort(keys)]
        best: Array = kept[plugin.best_first(scores[kept])][:top]
        return best

    def _pvalues(self, tables: Array) -> Array:
        pvalues = np.empty(tables.shape[-1])
        for span in spans(len(pvalues), _TABLES_AT_ONCE):
            counts, *squares = tables[..., span]
            pvalues[span] = TwoWay.of_batch(counts, self.scale, *squares).pvalues()[0]
        return pvalues

    def _best_labels(self) -> Ranked:
        """By term code. A term with no label of the right sign has the code -1."""
        size, labels = len(self.totals), range(len(self.counts.labels))
        label, term, sign = np.full((3, size), -1)
        mi, chi2 = np.full((2, size), -1.0)
        best = Ranked(label, term, mi, chi2, sign, np.zeros((len(self.counts.events), 2, 2, size)))
        for ranked in self._in_turn(lambda label: self._rank(label, 0), labels):
            score = plugin.comparable(getattr(ranked, self.by))
            record = plugin.comparable(getattr(best, self.by)[ranked.term])
            # With two labels, a term scores the same for both. It points to the positive one.
            wins = (score > record) | ((score == record) & (ranked.sign > best.sign[ranked.term]))
            for ours, theirs in zip(best, ranked, strict=True):
                ours[..., ranked.term[wins]] = theirs[..., wins]
        return best

    def _in_turn(self, function: Callable[[Any], Any], classes: Sequence[Any]) -> Iterator[Any]:
        """On threads, but with only a few results alive at once."""
        for span in spans(len(classes), _CLASSES_AT_ONCE):
            yield from run(function, classes[span], self.n_jobs, self.counts.work)

    def _against_whole_label(self) -> tuple[Array, Array, Array]:
        """I(T;Y) and χ² of every term, and the events[kind, part].

        The parts that lack a term count as one, which changes neither.
        """
        counts, totals, total = self.counts, self.totals, self.total
        shares = np.array([totals, self._less(total, totals)]) / total
        deviance, chi2 = np.zeros((2, len(totals)))
        of_all, covered = np.zeros((2, 1)), np.zeros((2, len(totals)))
        sizes = []

        def add(terms: Array | slice, column: Array, size: Array) -> None:
            expected = size * shares[:, terms]
            deviance[terms] += plugin.deviance_terms(column, expected).sum(axis=0)
            chi2[terms] += plugin.pearson_terms(column, expected).sum(axis=0)

        for terms, found, events in self._in_turn(counts.of_part, counts.parts):
            add(terms, np.array([found[0], self._less(events[0], found[0])]), events[0])
            size = plugin.coarse_and_fine(events[:1], total)
            of_all += size
            covered[:, terms] += size
            sizes.append(events)
        lacking = np.maximum((of_all - covered).sum(axis=0), 0)
        add(slice(None), np.array([np.zeros(len(totals)), lacking]), lacking)
        mi = plugin.information_from(deviance, total)
        return mi, chi2 * (mi > 0) * self.scale, np.transpose(sizes)

    def _whole_label_pvalues(self, terms: Array, mi: Array, sizes: Array) -> Array:
        """G's mean and variance depend only on how often a term occurs, which many terms share."""
        distinct, kind = np.unique(self.counts.totals[:, terms], axis=1, return_inverse=True)
        n, moments = self.total * self.scale, np.empty((2, distinct.shape[1]))
        for span in spans(distinct.shape[1], max(_TABLES_AT_ONCE // sizes.shape[1], 1)):
            present = distinct[:, span]
            x = np.stack([present, self._less(self.counts.events[:, None], present)], axis=1)
            y = np.repeat(sizes[:, :, None], present.shape[1], axis=2)
            shuffled = Shuffled(
                Margins.of_batch(*x), Margins.of_batch(*y), np.full(present.shape[1], n)
            )
            moments[:, span] = 2 * n * shuffled.mean(), shuffled.variance_of_g()
        mean, variance = moments[:, kind.ravel()]
        dof = np.full(len(mi), np.count_nonzero(sizes[0]) - 1.0)
        return significance.matched_pvalues(2 * n * mi, mean, variance, dof)
