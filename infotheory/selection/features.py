"""Reads a whole raw table as codes, binning its quantities."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from infotheory.arguments import Request
from infotheory.columns.batches import Batch, read_batch
from infotheory.columns.binning import default_bins
from infotheory.columns.column import Column, Labels, Numbers, any_or_none
from infotheory.columns.sample import Sample
from infotheory.columns.weights import Weights
from infotheory.counting.candidates import SparseCodes
from infotheory.errors import InputError
from infotheory.runtime.arrays import Array
from infotheory.runtime.runs import ranges
from infotheory.runtime.threads import run, spans

_BATCH_VALUES = 1 << 17
_BATCH_ROWS = 1 << 11


@dataclass
class Features:
    """Each column's codes and number of levels. A gap is the code after those."""

    names: Sequence[Hashable]
    codes: Any
    levels: Array
    is_binned: Array
    has_gaps: Array

    @classmethod
    def blank(cls, names: Sequence[Hashable], codes: Any) -> Features:
        return cls(names, codes, np.zeros(len(names), np.intp), *np.zeros((2, len(names)), bool))

    @property
    def sizes(self) -> Array:
        sizes: Array = self.levels + self.has_gaps
        return sizes

    def column(self, position: int) -> Labels:
        levels, has_gaps = range(self.levels[position]), bool(self.has_gaps[position])
        return Labels(self.names[position], self.codes[position], levels, has_gaps)

    def treated_as(self) -> list[str]:
        pairs = zip(self.levels.tolist(), self.is_binned.tolist(), strict=True)
        return [f"{levels} bins" if is_binned else "labels" for levels, is_binned in pairs]

    def record(self, positions: Any, batch: Batch) -> None:
        self.levels[positions], self.is_binned[positions], self.has_gaps[positions] = batch[1:]


def read_features(sample: Sample, request: Request) -> Features:
    columns, rules, weights = sample.columns, request.rules, sample.weights
    rows, bins = len(columns[0]), default_bins(sample.size)
    features = Features.blank([column.name for column in columns], [None] * len(columns))
    is_default = rules.bins is None and rules.discrete is None and rules.missing != "raise"
    by_type: dict[Any, list[int]] = {}
    if is_default and rows <= _BATCH_ROWS:
        for position, column in enumerate(columns):
            if isinstance(column, Numbers) and (column.gaps is None or _is_float(column)):
                by_type.setdefault(column.values.dtype, []).append(position)

    def read_together(positions: list[int]) -> None:
        values = np.stack([_with_nans(columns[position]) for position in positions])
        mass, is_survey = (None, False) if weights is None else (weights.values, not weights.whole)
        batch = read_batch(values, mass, bins, is_survey)
        features.record(positions, batch)
        for position, codes in zip(positions, batch.codes, strict=True):
            features.codes[position] = codes

    def record(position: int, column: Column) -> None:
        labels = sample.labels(column, rules, bins)
        features.codes[position], features.levels[position] = labels.codes, len(labels.levels)
        features.is_binned[position] = labels is not column
        # The rows with gaps may all have been dropped since the column was read.
        features.has_gaps[position] = any_or_none(labels.gaps) is not None

    batches = [own[s] for own in by_type.values() for s in spans(len(own), _BATCH_VALUES // rows)]
    run(read_together, batches, request.n_jobs, 20 * rows * sum(map(len, batches)))
    rest = [position for position, codes in enumerate(features.codes) if codes is None]
    # Short columns are all Python overhead, which threads would only make worse.
    work = 4 * rows * sum(isinstance(columns[p], Numbers) for p in rest) * (rows > 1 << 15)
    if is_default:
        run(lambda p: record(p, rules.read_one(columns[p], weights)), rest, request.n_jobs, work)
    else:
        read = list(enumerate(rules.read(columns, weights)))
        run(lambda pair: record(*pair), read, request.n_jobs, work)
    return features


def _is_float(column: Numbers) -> bool:
    return bool(column.values.dtype.kind == "f")


def _with_nans(column: Any) -> Array:
    values: Array = column.values
    return values if column.gaps is None else np.where(column.gaps, np.nan, values)


def read_sparse_features(matrix: Any, weights: Weights | None, request: Request) -> Features:
    """The columns of a `canonical` CSC matrix. Its zeros are one more value, with their weight."""
    rules = request.rules
    if rules.discrete is not None or isinstance(rules.bins, Mapping) or np.ndim(rules.bins):
        raise InputError("For a sparse matrix, bins must be a number, and discrete does not apply.")
    (rows, width), starts = matrix.shape, matrix.indptr.astype(np.int64)
    values = matrix.data.astype(np.uint8) if matrix.dtype == bool else matrix.data
    if rules.missing in ("drop", "raise") and np.isnan(values).any():
        raise InputError(
            f"df has missing values, and missing={rules.missing!r} does not keep them."
        )
    mass = np.ones(rows) if weights is None else weights.values
    bins = rules.bins or default_bins(rows if weights is None else weights.size)
    codes = SparseCodes(
        np.empty(len(values), np.uint32), matrix.indices, starts, np.empty(width, np.intp), rows
    )
    features, lengths = Features.blank(range(width), codes), np.diff(starts)
    # Columns of about the same length are padded with zeros, the last of which has their weight.
    padded = 2 ** np.ceil(np.log2(lengths + 1)).astype(np.int64)
    for length in np.unique(padded).tolist():
        alike = np.flatnonzero(padded == length)
        for span in spans(len(alike), max(_BATCH_VALUES // length, 1)):
            positions = alike[span]
            stored = np.arange(length) < lengths[positions, None]
            entries = ranges(starts[positions], lengths[positions])
            block, masses = np.zeros(stored.shape, values.dtype), np.zeros(stored.shape)
            block[stored], masses[stored] = values[entries], mass[matrix.indices[entries]]
            is_full = lengths[positions] == rows
            masses[:, -1] = np.where(is_full, 0, mass.sum() - masses.sum(axis=1))
            block[is_full, rows:] = block[is_full, :1]  # These have no zeros to stand for.
            if weights is not None and not weights.whole:
                masses *= weights.size / mass.sum()
            batch = read_batch(block, masses, bins)
            features.record(positions, batch)
            codes.codes[entries], codes.usual[positions] = batch.codes[stored], batch.codes[:, -1]
    return features
