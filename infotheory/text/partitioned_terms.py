"""Term counts of a corpus in partitions. The vocabulary travels, and the texts do not."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from infotheory.columns.column import Labels, code_type
from infotheory.columns.containers import ColumnReader
from infotheory.columns.dtypes import to_column
from infotheory.columns.encoding import concatenate_labels
from infotheory.columns.label_sets import check_classes, read_label_sets
from infotheory.columns.weights import Weights
from infotheory.distributions.partitioned import add_tables
from infotheory.distributions.table import Table
from infotheory.partitions.fingerprints import Fingerprints
from infotheory.partitions.parts import Parts, check_side_by_side, partitions_of
from infotheory.partitions.sample import read_scale
from infotheory.runtime.arrays import Array
from infotheory.text.term_counts import Tally, TermCounts, TermOptions, count_documents, members_of


def weighted_partitions(arguments: dict[str, Any], weights: Any) -> Parts[tuple[Any, ...]]:
    """The arguments' partitions, and last their `Weights` or None, for one pass."""
    seen = Fingerprints()
    if weights is None:
        return partitions_of(arguments, seen.for_last_pass()).map(lambda parts: (*parts, None))
    check_side_by_side(arguments | {"weights": weights})
    scale = read_scale(weights, "weights", seen)
    partitions = partitions_of(arguments | {"weights": weights}, seen.for_last_pass())

    def read(parts: tuple[Any, ...]) -> tuple[Any, ...]:
        rows = ColumnReader()
        rows.pair_up(parts[0], len(parts[0]), next(iter(arguments)))
        return *parts[:-1], scale.weights(rows.column(parts[-1], "weights"))

    return partitions.map(read)


class _Counted(NamedTuple):
    """Tables of terms by set of labels, and of the events in each set. `labels` has their order."""

    terms: Table
    events: Table
    labels: Labels

    def plus(self, other: _Counted) -> _Counted:
        labels = concatenate_labels(self.labels, other.labels)
        return _Counted(add_tables(self.terms, other.terms), self.events.plus(other.events), labels)


def count_in_partitions(
    texts: Any, labels: Any, weights: Any, options: TermOptions
) -> TermCounts | None:
    """None if no document has a label."""
    parts = weighted_partitions({"texts": texts, "labels": labels}, weights)
    counted = parts.reduce(lambda part: _count(options, *part), _Counted.plus)
    return None if counted is None else _as_term_counts(counted, is_text=texts.ndim == 1)


def _count(
    options: TermOptions, texts: Any, labels: Any, weights: Weights | None
) -> _Counted | None:
    rows, checked = options.rows(texts), ColumnReader()
    checked.pair_up(texts, rows.documents, "texts")
    sets = read_label_sets(labels, checked, is_part=True)
    if not (sets.is_labelled if weights is None else sets.is_labelled & (weights.values > 0)).any():
        return None
    counts = count_documents(rows, sets, weights, options, True, 1)
    names, tallies = sets.labels.level_index().tolist(), list(map(counts.of_part, counts.parts))
    firsts = (documents[0] for documents in counts.parts)
    ranges = (np.searchsorted(sets.documents, [first, first + 1]) for first in firsts)
    whole = _objects(frozenset(names[code] for code in sets.labels.codes[a:b]) for a, b in ranges)
    part = np.repeat(np.arange(len(whole)), [len(tally.terms) for tally in tallies])
    axes = [
        Labels(
            "terms",
            np.concatenate([t.terms for t in tallies]),
            rows.terms[np.arange(len(rows.terms))],
        ),
        Labels("labels", part.astype(code_type(len(whole))), whole),
    ]
    amounts, *squares = np.hstack([tally.counts for tally in tallies])
    events, *event_squares = np.transpose([tally.events for tally in tallies])
    each = Labels("labels", np.arange(len(whole)), whole)
    return _Counted(
        Table(axes, amounts, True, *squares),
        # A set of labels with no tokens must stay a cell.
        Table([each], events + np.finfo(np.float64).tiny, True, *event_squares),
        sets.labels.with_codes(
            np.unique(sets.labels.codes[np.isin(sets.documents, np.concatenate(counts.parts))])
        ),
    )


def _as_term_counts(counted: _Counted, is_text: bool) -> TermCounts:
    (term, set_), (each,) = counted.terms.axes, counted.events.axes
    labels = counted.labels.compact().sorted().level_index()
    if not counted.labels.ordered:
        check_classes(to_column(labels, "labels"))
    amounts, size = _amounts(counted.terms), len(term.levels)
    events = np.zeros((len(amounts), len(each.levels)))
    events[:, each.codes] = _amounts(counted.events) * (counted.events.counts > 1e-300)
    cells = members_of(np.arange(len(set_)), set_.codes, len(each.levels))
    code_of = {label: code for code, label in enumerate(labels.tolist())}
    sets_with: list[list[int]] = [[] for _ in labels]
    for code, own in enumerate(each.levels):
        for label in own:
            sets_with[code_of[label]].append(code)

    def tally(sets: list[int]) -> Tally:
        chosen = np.concatenate([cells[code] for code in sets])
        terms, place = np.unique(term.codes[chosen], return_inverse=True)
        counts = np.array(
            [np.bincount(place, own[chosen], len(terms)) for own in amounts], dtype=np.float64
        )
        return Tally(terms.astype(np.intp), counts, events[:, sets].sum(axis=1))

    return TermCounts(
        names=term.level_index().to_numpy(dtype=object if is_text else None),
        is_text=is_text,
        labels=labels,
        totals=np.array([np.bincount(term.codes, own, size) for own in amounts], dtype=np.float64),
        events=events.sum(axis=1),
        of_class=lambda label: tally(sets_with[label]),
        parts=[[code] for code in range(len(each.levels))],
        of_part=tally,
        work=len(term),
    )


def _amounts(table: Table) -> Array:
    return np.array([table.counts] if table.squares is None else [table.counts, table.squares])


def _objects(items: Iterable[Any]) -> pd.Index:
    return pd.Index(np.fromiter(items, dtype=object), dtype=object)
