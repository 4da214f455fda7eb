"""How often terms occur in all and in each class: all that ranking them needs."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from infotheory.columns.containers import ColumnReader
from infotheory.columns.label_sets import LabelSets, read_label_sets
from infotheory.columns.texts import TermRows, Texts, is_matrix, read_matrix
from infotheory.columns.weights import Weights
from infotheory.counting.joint import renumber
from infotheory.counting.terms import count_terms
from infotheory.errors import InputError
from infotheory.runtime import interrupts
from infotheory.runtime.arrays import Array
from infotheory.runtime.runs import starts_of
from infotheory.runtime.threads import is_large, run, spans
from infotheory.text.corpus import tokenize_all
from infotheory.text.ngrams import is_stop_word, ngrams

_PARTS = 4
_STEPS_AN_ENTRY = 8


class Tally(NamedTuple):
    """The terms that occur in some documents, their counts[kind, term], and all events[kind].

    The first kind sums the weights. Under survey weights, a second sums their squares.
    """

    terms: Array
    counts: Array
    events: Array


@dataclass
class TermCounts:
    """`of_class` counts a label's documents, and `of_part` those of one of `parts`, which split the
    documents by their whole label. With one label a document, the parts are the classes.
    """

    names: Any
    is_text: bool
    labels: pd.Index
    totals: Array
    events: Array
    of_class: Callable[[int], Tally]
    parts: Sequence[Any]
    of_part: Callable[[Any], Tally]
    work: float


@dataclass
class TermOptions:
    event: str
    ngram_range: tuple[int, int]
    stop_words: list[Any]
    terms: Any
    tokenizer: Any

    def rows(self, texts: Any) -> TermRows:
        """The terms of each document."""
        if not is_matrix(texts):
            if self.terms is not None:
                raise InputError("terms names the columns of a matrix, but texts holds raw texts.")
            rows = tokenize_all(Texts(texts), self.tokenizer)
            return ngrams(rows, *self.ngram_range, is_stop_word(rows.terms, self.stop_words))
        if self.tokenizer is not None or self.ngram_range != (1, 1):
            raise InputError("tokenizer and ngram_range apply to raw texts, not to a matrix.")
        rows = read_matrix(texts, self.terms, with_counts=self.event == "token")
        is_stop = is_stop_word(rows.terms, self.stop_words)
        if not is_stop.any():
            return rows
        kept = ~is_stop[rows.codes]
        repeats = None if rows.repeats is None else rows.repeats[kept]
        return TermRows(rows.codes[kept], starts_of(kept)[rows.starts], rows.terms, repeats)


def count_in_memory(
    texts: Any, labels: Any, weights: Any, options: TermOptions, n_jobs: int | None
) -> TermCounts:
    rows, checked = options.rows(texts), ColumnReader()
    checked.pair_up(texts, rows.documents, "texts")
    sets = read_label_sets(labels, checked)
    read = None if weights is None else Weights.read(checked.column(weights, "weights"))
    return count_documents(rows, sets, read, options, not is_matrix(texts), n_jobs)


def count_documents(
    rows: TermRows,
    sets: LabelSets,
    weights: Weights | None,
    options: TermOptions,
    is_text: bool,
    n_jobs: int | None,
) -> TermCounts:
    amounts: list[Array | None] = [None] if weights is None else weights.amounts
    is_used = sets.is_labelled if weights is None else sets.is_labelled & (weights.values > 0)
    kept = is_used[sets.documents]
    sets = LabelSets(sets.documents[kept], sets.labels.take(kept).compact().sorted(), is_used)
    by_token, work = options.event == "token", _STEPS_AN_ENTRY * len(rows.codes)

    def tally(documents: Array) -> Tally:
        found = [count_terms(rows, documents, own, by_token, is_large(work)) for own in amounts]
        counts = np.array([own for _, own in found])
        sizes = [len(documents) if own is None else own[documents].sum() for own in amounts]
        events = counts.sum(axis=1) if by_token else np.array(sizes, float)
        return Tally(found[0][0], counts, events)

    used = np.flatnonzero(is_used)
    totals, events = np.zeros((len(amounts), len(rows.terms))), np.zeros(len(amounts))
    quarters = [used[span] for span in spans(len(used), len(used) // _PARTS + 1)]
    for part in run(tally, quarters, n_jobs, work):
        totals[:, part.terms] += part.counts
        events += part.events
    members = members_of(sets.documents, sets.labels.codes)
    is_single = np.array_equal(sets.documents, used)
    parts = members if is_single else members_of(used, _whole_labels(sets, used))
    return TermCounts(
        names=rows.terms,
        is_text=is_text,
        labels=sets.labels.level_index(),
        totals=totals,
        events=events,
        of_class=lambda label: tally(members[label]),
        parts=parts,
        of_part=tally,
        work=work,
    )


def members_of(items: Array, codes: Array, size: int = 0) -> list[Array]:
    """The items that have each code."""
    ends = np.cumsum(np.bincount(codes, minlength=size))
    return np.split(items[interrupts.argsort(codes, kind="stable")], ends[:-1])


def _whole_labels(sets: LabelSets, used: Array) -> Array:
    """A code for each document's set of labels."""
    whole = np.zeros(len(sets.is_labelled), dtype=np.int64)
    for code, members in enumerate(members_of(sets.documents, sets.labels.codes)):
        whole[members] = renumber(whole[members])[0] + (code + 1) * len(whole)
    return renumber(whole[used])[0]
