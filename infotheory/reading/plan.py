"""How each column is to be read. A plan is plain data, and applies to any rows of those columns."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from infotheory.columns.blocks import Block
from infotheory.columns.column import Column, Labels, code_type
from infotheory.columns.encoding import codes_in, recoded, to_labels
from infotheory.columns.sample import Sample
from infotheory.reading.binning import Bins
from infotheory.reading.spelling import Spelling
from infotheory.reading.summaries import LONG_ROWS, STEPS_A_NUMBER
from infotheory.runtime.arrays import Array
from infotheory.runtime.runs import starts_of
from infotheory.runtime.threads import run


class Reading(NamedTuple):
    """One way to read the column or block at a `position`, or some `members` of the block.

    By default, each value is a label. A quantity is cut by `bins`, or else stays continuous. Text
    becomes one by its `spelling`. With `known` labels, a code means the same in any rows.
    """

    position: int
    members: Array | None = None
    is_quantity: bool = False
    bins: Bins | None = None
    spelling: Spelling | None = None
    known: Labels | None = None
    drops_gaps: bool = False
    is_identifier: bool = False

    @property
    def is_continuous(self) -> bool:
        return self.is_quantity and self.bins is None

    @property
    def width(self) -> int:
        return 1 if self.members is None else len(self.members)

    def apply(self, column: Column) -> Column:
        if self.bins is not None and self.spelling is not None:
            labels = to_labels(column)
            by_code = self.bins.apply(self.spelling.apply(labels.each_code()))
            return by_code.with_codes(recoded(labels.codes, by_code.codes))
        if self.bins is not None:
            return self.bins.apply(column)
        if self.is_quantity:
            return column
        if self.known is None:
            return to_labels(column)
        # There is room for a gap, and for a label that is not known.
        dtype = code_type(len(self.known.levels) + 2)
        codes = codes_in(to_labels(column), self.known).astype(dtype)
        return Labels(column.name, codes, range(len(self.known.levels)), column.gaps is not None)

    def apply_to_block(self, block: Block) -> Block:
        assert self.members is not None
        chosen = block.select(self.members)
        return chosen if self.bins is None else self.bins.apply_to_block(chosen)

    def treated_as(self, count_of_bins: int) -> str:
        if self.bins is not None:
            of_what = "" if self.spelling is None else f" of {self.spelling.kind}"
            return f"{count_of_bins} bins{of_what}"
        kind = "continuous" if self.is_quantity else "labels"
        return f"{kind}, nearly all different" if self.is_identifier else kind


@dataclass(frozen=True)
class Plan:
    """Each column that a reading gives is a variable, and they are numbered in order.

    The first `firsts` readings cover each column once. So without blocks, the variable k is the
    column k. Any after those are other ways to read some columns, for the scores to choose from.
    """

    readings: list[Reading]
    firsts: int

    @classmethod
    def of(cls, readings: list[Reading]) -> Plan:
        return cls(readings, len(readings))

    def without_choices(self) -> Plan:
        return Plan.of(self.readings[: self.firsts])

    @property
    def has_choices(self) -> bool:
        return len(self.readings) > self.firsts

    def apply(self, sample: Sample) -> Sample:
        """Of a sample without blocks, a column for each variable."""
        columns = [reading.apply(sample.columns[reading.position]) for reading in self.readings]
        return Sample(columns, sample.weights)

    def encode(self, sample: Sample, n_jobs: int | None) -> Encoded:
        """Of a plan that leaves nothing continuous."""

        def encode(reading: Reading) -> Labels | Block:
            if reading.members is None:
                return to_labels(reading.apply(sample.columns[reading.position]))
            return reading.apply_to_block(sample.blocks[reading.position - len(sample.columns)])

        return Encoded(run(encode, self.readings, n_jobs, _work_of(sample)))

    def treated_as(self) -> pd.Index:
        """A text for each variable. A block's columns share a few, which are made only once."""
        texts: list[str] = []
        choices: list[Any] = []
        for reading in self.readings:
            counts = [0] if reading.bins is None else np.unique(reading.bins.levels).tolist()
            if reading.members is None:
                choices.append(len(texts))
            elif reading.bins is None:
                choices.append(np.full(reading.width, len(texts)))
            else:
                choices.append(len(texts) + np.searchsorted(counts, reading.bins.levels))
            texts += map(reading.treated_as, counts)
        return pd.Index(texts)[_end_to_end(choices)]

    def by_variable(self, values: Sequence[object] | Array) -> Array:
        """From a value for each reading."""
        return np.repeat(np.array(values), [reading.width for reading in self.readings])

    def columns(self, sample: Sample | None) -> Array:
        """The column that each variable reads, counting those of the sample's blocks."""
        singles = [reading.position for reading in self.readings]
        if sample is None or not sample.blocks:
            return np.array(singles)
        widths = [1] * len(sample.columns) + [len(block.levels) for block in sample.blocks]
        starts = starts_of(np.array(widths))
        members = [[0] if reading.members is None else reading.members for reading in self.readings]
        columns: Array = self.by_variable(starts[singles]) + np.concatenate(members)
        return columns


class Encoded:
    """Every variable's codes, in `pieces` of one column or a block."""

    def __init__(self, pieces: Sequence[Labels | Block]) -> None:
        self.pieces = pieces
        self.is_single = np.array([isinstance(piece, Labels) for piece in pieces])
        widths = [1 if isinstance(piece, Labels) else len(piece.levels) for piece in pieces]
        self.starts = starts_of(np.array(widths))
        self.piece_of = np.repeat(np.arange(len(pieces)), widths)
        levels: list[Any] = [len(p.levels) if isinstance(p, Labels) else p.levels for p in pieces]
        self.levels = _end_to_end(levels)
        self.has_gaps = _end_to_end([piece.has_gaps for piece in pieces])
        self.sizes = self.levels + self.has_gaps
        self.gap_codes = np.where(self.has_gaps, self.levels, -1)

    @cached_property
    def rows(self) -> int:
        first = self.pieces[0]
        return len(first) if isinstance(first, Labels) else first.rows

    def column(self, variable: int) -> Labels:
        number = int(self.piece_of[variable])
        piece = self.pieces[number]
        if isinstance(piece, Block):
            return piece.column(variable - self.starts[number])
        return piece


def _end_to_end(parts: list[Any]) -> Array:
    """Of numbers and arrays."""
    has_arrays = np.ndarray in set(map(type, parts))
    return np.hstack(parts) if has_arrays else np.array(parts)


def _work_of(sample: Sample) -> float:
    """About how many steps it takes to read its numbers, as far as threads would help."""
    work = sum(block.codes.size for block in sample.blocks)
    if sample.rows > LONG_ROWS:
        work += sample.rows * sum(not isinstance(column, Labels) for column in sample.columns)
    return STEPS_A_NUMBER * work
