"""How often terms occur in all and in each class: all that ranking them needs."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from infotheory.aliases import TableLike, Vector
from infotheory.columns.containers import ColumnReader
from infotheory.columns.texts import TermRows, is_matrix, read_matrix
from infotheory.columns.weights import Weights
from infotheory.counting.joint import renumber
from infotheory.counting.terms import count_terms
from infotheory.errors import InputError
from infotheory.reading.label_sets import LabelSets, read_label_sets
from infotheory.runtime import interrupts
from infotheory.runtime.arrays import Array
from infotheory.runtime.runs import starts_of
from infotheory.runtime.threads import is_large, run, spans
from infotheory.text.corpus import tokenize_all
from infotheory.text.ngrams import NGrams, is_stop_word, ngrams
from infotheory.text.tokens import Tokenizer

# The totals are summed in this many tasks whatever the threads, so they always round alike.
_TASKS_FOR_TOTALS = 4
# What counting a term costs, in the steps that decide whether a job is worth a kernel.
_STEPS_AN_ENTRY = 8


class Kinds(NamedTuple):
    """The sums that are kept of each term, and how to read them.

    The first is of the events' weights w. Unless those are known to be counts, it `has_squares` of
    them next. `by_token`, two more show how it comes in bursts: the last of those sums is taken
    with k² and then with k·L, for a document of L tokens that has it k times.
    """

    by_token: bool
    has_squares: bool = False
    is_survey: bool = False
    are_whole: bool = True

    @classmethod
    def of(cls, weights: Weights | None, by_token: bool) -> Kinds:
        if weights is None:
            return cls(by_token)
        is_survey = not weights.are_counts
        return cls(by_token, is_survey or weights.are_ambiguous, is_survey, weights.are_rows)

    @property
    def width(self) -> int:
        return 1 + self.has_squares + 2 * self.by_token


class GroupCounts(NamedTuple):
    """The terms that occur in a group of documents, their counts[kind, term], and events[kind].

    An event is a document or, under `event="token"`, a token.
    """

    terms: Array
    counts: Array
    events: Array


@dataclass
class TermCounts:
    """A corpus's totals[kind, term] and events[kind], and ways to count one group at a time.

    `of_label` takes a position in `labels`. `of_combination` takes one of `combinations`, each of
    which stands for the documents with the same set of labels. With one label a document, the two
    give the same groups. `is_text` is false if the terms are the columns of a matrix.
    """

    names: Array | NGrams
    is_text: bool
    labels: pd.Index
    totals: Array
    events: Array
    of_label: Callable[[int], GroupCounts]
    combinations: Sequence[Any]
    of_combination: Callable[[Any], GroupCounts]
    kinds: Kinds
    work: float


@dataclass
class TermOptions:
    """The arguments of `rank_terms` that say what a term is, and what is counted."""

    event: Literal["document", "token"]
    ngram_range: tuple[int, int]
    stop_words: list[Hashable]
    terms: Vector | None
    tokenizer: Tokenizer | None

    def rows(self, texts: Vector | TableLike) -> TermRows:
        """The terms of each document."""
        return self._rows_of_matrix(texts) if is_matrix(texts) else self._rows_of_texts(texts)

    def _rows_of_texts(self, texts: Vector | TableLike) -> TermRows:
        if self.terms is not None:
            raise InputError("terms names the columns of a matrix, but texts holds raw texts.")
        tokens = tokenize_all(texts, self.tokenizer)
        return ngrams(tokens, *self.ngram_range, is_stop_word(tokens.terms, self.stop_words))

    def _rows_of_matrix(self, matrix: Vector | TableLike) -> TermRows:
        if self.tokenizer is not None or self.ngram_range != (1, 1):
            raise InputError("tokenizer and ngram_range apply to raw texts, not to a matrix.")
        rows = read_matrix(matrix, self.terms, with_counts=self.event == "token")
        is_stop = is_stop_word(rows.terms, self.stop_words)
        if not is_stop.any():
            return rows
        is_kept = ~is_stop[rows.codes]
        repeats = None if rows.repeats is None else rows.repeats[is_kept]
        return TermRows(rows.codes[is_kept], starts_of(is_kept)[rows.starts], rows.terms, repeats)


def count_in_memory(
    texts: Vector | TableLike,
    labels: Vector,
    weights: Vector | None,
    weight_type: str | None,
    options: TermOptions,
    n_jobs: int | None,
) -> TermCounts:
    rows = options.rows(texts)
    reader = ColumnReader()
    reader.pair_up(texts, rows.documents, "texts")
    sets = read_label_sets(labels, reader)
    text_weights = None
    if weights is not None:
        text_weights = Weights.read(reader.column(weights, "weights"), weight_type)
    return count_documents(rows, sets, text_weights, options, not is_matrix(texts), n_jobs)


def is_counted(sets: LabelSets, weights: Weights | None) -> Array:
    """Which documents have both a label and some weight."""
    if weights is None:
        return sets.is_labelled
    has_both: Array = sets.is_labelled & (weights.values > 0)
    return has_both


def count_documents(
    rows: TermRows,
    sets: LabelSets,
    weights: Weights | None,
    options: TermOptions,
    is_text: bool,
    n_jobs: int | None,
) -> TermCounts:
    """Each of the result's `combinations` is an array of documents."""
    by_token = options.event == "token"
    kinds = Kinds.of(weights, by_token)
    summands = _summands(rows, weights, kinds)
    work = _STEPS_AN_ENTRY * len(rows.codes)

    def count_group(documents: Array) -> GroupCounts:
        counts, events = [], []
        for entries, amounts in summands:
            terms, sums = count_terms(entries, documents, amounts, by_token, is_large(work))
            counts.append(sums)
            if by_token:
                events.append(sums.sum())
            else:
                events.append(len(documents) if amounts is None else amounts[documents].sum())
        return GroupCounts(terms, np.array(counts), np.array(events, dtype=np.float64))

    is_used = is_counted(sets, weights)
    used = np.flatnonzero(is_used)
    is_kept = is_used[sets.documents]
    sets = LabelSets(sets.documents[is_kept], sets.labels.take(is_kept).compact().sorted(), is_used)

    totals = np.zeros((kinds.width, len(rows.terms)))
    events = np.zeros(kinds.width)
    tasks = [used[span] for span in spans(len(used), len(used) // _TASKS_FOR_TOTALS + 1)]
    for group in run(count_group, tasks, n_jobs, work):
        totals[:, group.terms] += group.counts
        events += group.events

    members = members_of(sets.documents, sets.labels.codes)
    if np.array_equal(sets.documents, used):  # Each document has one label.
        combinations = members
    else:
        combinations = members_of(used, _combination_codes(members, used, rows.documents))
    return TermCounts(
        names=rows.terms,
        is_text=is_text,
        labels=sets.labels.level_index(),
        totals=totals,
        events=events,
        of_label=lambda label: count_group(members[label]),
        combinations=combinations,
        of_combination=count_group,
        kinds=kinds,
        work=work,
    )


def _summands(
    rows: TermRows, weights: Weights | None, kinds: Kinds
) -> list[tuple[TermRows, Array | None]]:
    """For each kind of sum, the documents' entries and what each document's count for."""
    amounts: list[Array | None] = [None]
    if weights is not None:
        amounts = [weights.values]
        if kinds.has_squares:
            amounts.append(np.square(weights.values))
    if not kinds.by_token:
        return [(rows, of_documents) for of_documents in amounts]
    from scipy import sparse

    repeats = np.ones(len(rows.codes)) if rows.repeats is None else rows.repeats
    shape = rows.documents, len(rows.terms)
    matrix = sparse.csr_array((repeats, rows.codes, rows.starts), shape, np.float64, copy=True)
    matrix.sum_duplicates()
    merged = TermRows(matrix.indices, matrix.indptr, rows.terms, matrix.data)
    lengths = matrix.sum(axis=1)
    return [
        *((merged, of_documents) for of_documents in amounts),
        (merged._replace(repeats=np.square(matrix.data)), amounts[-1]),
        (merged, lengths if amounts[-1] is None else amounts[-1] * lengths),
    ]


def members_of(items: Array, codes: Array, size: int = 0) -> list[Array]:
    """The items that have each code."""
    ends = np.cumsum(np.bincount(codes, minlength=size))
    return np.split(items[interrupts.argsort(codes, kind="stable")], ends[:-1])


def _combination_codes(members: list[Array], used: Array, documents: int) -> Array:
    """A code for the set of labels of each used document, from the members of each label."""
    keys = np.zeros(documents, dtype=np.int64)
    for label, with_label in enumerate(members):
        # Its members move to a new range of keys, in which those that differed still do.
        keys[with_label] = (label + 1) * documents + renumber(keys[with_label])[0]
    return renumber(keys[used])[0]
