"""Term counts of a corpus in partitions. The vocabulary travels, and the texts do not."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from infotheory.aliases import Vector
from infotheory.columns.column import Labels, code_type
from infotheory.columns.containers import ColumnReader
from infotheory.columns.dtypes import to_column
from infotheory.columns.encoding import concatenate_labels
from infotheory.columns.weights import Weights
from infotheory.distributions.shuffled import add_tables
from infotheory.distributions.table import Table
from infotheory.partitions.fingerprints import Fingerprints
from infotheory.partitions.parts import Parts, check_side_by_side, partitions_of
from infotheory.reading.label_sets import LabelSets, check_classes, read_label_sets
from infotheory.reading.passes import Passes
from infotheory.runtime.arrays import Array
from infotheory.text.term_counts import (
    GroupCounts,
    Kinds,
    TermCounts,
    TermOptions,
    count_documents,
    is_counted,
    members_of,
)

# A table drops its empty cells, but a combination of labels whose texts have no tokens must stay.
# So each gets a trace of an event, and a sum that is still next to nothing is read as 0.
_TRACE = np.finfo(np.float64).tiny
_NEXT_TO_NOTHING = 1e-300


def weighted_partitions(
    arguments: dict[str, Any], weights: Vector | None, weight_type: str | None
) -> Parts[tuple[Any, ...]]:
    """The arguments' partitions, and last their `Weights` or None, for one pass."""
    seen = Fingerprints()
    if weights is None:
        return partitions_of(arguments, seen.for_last_pass()).map(lambda parts: (*parts, None))
    check_side_by_side(arguments | {"weights": weights})
    weigh = Passes(seen).weigher(weights, "weights", weight_type)
    partitions = partitions_of(arguments | {"weights": weights}, seen.for_last_pass())
    first_argument = next(iter(arguments))

    def read_weights(parts: tuple[Any, ...]) -> tuple[Any, ...]:
        reader = ColumnReader()
        reader.pair_up(parts[0], len(parts[0]), first_argument)
        return *parts[:-1], weigh(reader.column(parts[-1], "weights"))

    return partitions.map(read_weights)


class _TermTables(NamedTuple):
    """Tables of terms by combination of labels, and of the events in each combination.

    The last axis of each is the kind of sum. A combination is a frozenset. `labels` has the single
    labels, which keeps their type and order.
    """

    terms: Table
    events: Table
    labels: Labels
    kinds: Kinds

    def plus(self, other: _TermTables) -> _TermTables:
        labels = concatenate_labels(self.labels, other.labels)
        terms = add_tables(self.terms, other.terms, self.kinds.width)
        return _TermTables(terms, self.events.plus(other.events), labels, self.kinds)


def count_in_partitions(
    texts: Any,
    labels: Vector,
    weights: Vector | None,
    weight_type: str | None,
    options: TermOptions,
) -> TermCounts | None:
    """None if no document has a label."""
    parts = weighted_partitions({"texts": texts, "labels": labels}, weights, weight_type)
    tables = parts.reduce(lambda part: _count_partition(options, *part), _TermTables.plus)
    return None if tables is None else _as_term_counts(tables, is_text=texts.ndim == 1)


def _count_partition(
    options: TermOptions,
    texts: pd.Series | pd.DataFrame,
    labels: pd.Series,
    weights: Weights | None,
) -> _TermTables | None:
    rows = options.rows(texts)
    reader = ColumnReader()
    reader.pair_up(texts, rows.documents, "texts")
    sets = read_label_sets(labels, reader, is_part=True)
    is_used = is_counted(sets, weights)
    if not is_used.any():
        return None
    counts = count_documents(rows, sets, weights, options, is_text=True, n_jobs=1)
    groups = [counts.of_combination(documents) for documents in counts.combinations]
    combinations = _labels_of(sets, (documents[0] for documents in counts.combinations))
    codes = np.arange(len(combinations), dtype=code_type(len(combinations)))

    names = rows.terms[np.arange(len(rows.terms))]  # This spells out n-grams.
    axes = [
        Labels("terms", np.concatenate([group.terms for group in groups]), names),
        Labels("labels", np.repeat(codes, [len(group.terms) for group in groups]), combinations),
    ]
    events = np.transpose([group.events for group in groups])
    return _TermTables(
        _by_kind(axes, np.hstack([group.counts for group in groups])),
        _by_kind([Labels("labels", codes, combinations)], events + _TRACE),
        sets.labels.with_codes(np.unique(sets.labels.codes[is_used[sets.documents]])),
        counts.kinds,
    )


def _by_kind(axes: list[Labels], sums: Array) -> Table:
    """From sums[kind, cell]."""
    kinds, cells = sums.shape
    kind = Labels(None, np.repeat(np.arange(kinds, dtype=np.uint8), cells), range(kinds))
    repeated = [axis.with_codes(np.tile(axis.codes, kinds)) for axis in axes]
    return Table([*repeated, kind], sums.ravel())


def _labels_of(sets: LabelSets, documents: Iterable[int]) -> pd.Index:
    """A frozenset for each of these documents."""
    names = sets.labels.level_index().tolist()

    def labels_of(document: int) -> frozenset[Hashable]:
        start, end = np.searchsorted(sets.documents, [document, document + 1])
        return frozenset(names[code] for code in sets.labels.codes[start:end])

    return pd.Index(np.fromiter(map(labels_of, documents), dtype=object), dtype=object)


def _as_term_counts(tables: _TermTables, is_text: bool) -> TermCounts:
    """Each of the result's `combinations` is a list with one combination's code."""
    labels = tables.labels.compact().sorted().level_index()
    if not tables.labels.ordered:
        check_classes(to_column(labels, "labels"))
    term_axis, combination_axis, kind_axis = tables.terms.axes
    event_axis, event_kinds = tables.events.axes
    combinations = event_axis.levels
    events = np.zeros((tables.kinds.width, len(combinations)))
    sums = tables.events.counts
    events[event_kinds.codes, event_axis.codes] = np.where(sums > _NEXT_TO_NOTHING, sums, 0)

    def by_kind(cells: Array | slice, places: Array, size: int) -> Array:
        keys = kind_axis.codes[cells] * np.int64(size) + places
        totals = np.bincount(keys, tables.terms.counts[cells], len(events) * size)
        return totals.astype(np.float64).reshape(len(events), size)

    cells_of = members_of(np.arange(len(term_axis)), combination_axis.codes, len(combinations))
    position_of = {label: position for position, label in enumerate(labels.tolist())}
    combinations_with: list[list[int]] = [[] for _ in labels]
    for code, combination in enumerate(combinations):
        for label in combination:
            combinations_with[position_of[label]].append(code)

    def count_group(codes: list[int]) -> GroupCounts:
        cells = np.concatenate([cells_of[code] for code in codes])
        terms, places = np.unique(term_axis.codes[cells], return_inverse=True)
        counts = by_kind(cells, places, len(terms))
        return GroupCounts(terms.astype(np.intp), counts, events[:, codes].sum(axis=1))

    return TermCounts(
        names=term_axis.level_index().to_numpy(dtype=object if is_text else None),
        is_text=is_text,
        labels=labels,
        totals=by_kind(slice(None), term_axis.codes, len(term_axis.levels)),
        events=events.sum(axis=1),
        of_label=lambda label: count_group(combinations_with[label]),
        combinations=[[code] for code in range(len(combinations))],
        of_combination=count_group,
        kinds=tables.kinds,
        work=len(term_axis),
    )
