"""Notices when a Dask collection gives other rows on one pass than it gave on another.

A fingerprint is a sum of hashes of rows. So it adds over partitions, and does not depend on the
order of the rows, which a shuffle changes on every pass.
"""

from __future__ import annotations

import zlib
from collections.abc import Hashable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from infotheory.columns.column import Numbers
from infotheory.columns.containers import values_at
from infotheory.columns.dtypes import to_column
from infotheory.errors import InputError
from infotheory.runtime.arrays import Array

# Dask's expressions that only hand over stored rows, in the same order every time.
_STORED = {"FromPandas", "FromGraph", "ReadParquetFSSpec", "ReadParquetPyarrowFS"}
_CHOOSE_COLUMNS = {"Projection", "Drop"}
# Stored rows change only if a file is rewritten or a lost partition is computed again. A few show
# that, and hashing all of them would cost a good part of what counting them does.
_ROWS_OF_STORED = 256
# A sum that Dask takes in another order differs in its last digits, so floats keep about seven.
_IGNORED_BITS = 28
# Any odd number with well-mixed bits serves. This is 2^64 over the golden ratio.
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


class Subject(NamedTuple):
    """What a fingerprint is of: some columns of these arguments. With none, it counts the rows."""

    arguments: tuple[str, ...]
    columns: tuple[Hashable, ...] = ()
    is_sampled: bool = False


class HashedColumn(NamedTuple):
    """Which of a pass's arguments a column is in, and where in that."""

    argument: int
    position: int
    subject: Subject


@dataclass
class Fingerprints:
    """What the passes of one call have seen so far."""

    values: dict[Subject, int] = field(default_factory=dict)
    expects_more: bool = True

    def for_last_pass(self) -> Fingerprints:
        """A column that no pass has read, and that none will read again, needs no hashing."""
        return Fingerprints(self.values, expects_more=False)

    def plan(self, collections: Mapping[str, Any]) -> Hasher:
        """For a pass over these collections."""
        is_sampled = all(map(_is_stored, collections.values()))
        columns = []
        for place, (argument, collection) in enumerate(collections.items()):
            names = [None] if collection.ndim == 1 else collection.columns
            for position, name in enumerate(names):
                subject = Subject((argument,), (name,), is_sampled)
                if self.expects_more or subject in self.values:
                    columns.append(HashedColumn(place, position, subject))
        return Hasher(list(collections), columns, is_sampled)

    def check(self, subjects: Sequence[Subject], totals: Array) -> None:
        """Record the totals of a whole pass, and raise if an earlier pass had others."""
        for subject, value in zip(subjects, totals.tolist(), strict=True):
            if self.values.setdefault(subject, value) != value:
                raise rows_changed(" and ".join(dict.fromkeys(subject.arguments)))


def rows_changed(arguments: str) -> InputError:
    return InputError(
        f"The rows of {arguments} changed between two passes over the partitions, as they do after "
        "an unseeded sample or with a random column. Seed it, or call .persist() on the Dask "
        "DataFrame and take every argument from the result."
    )


@dataclass(frozen=True)
class Hasher:
    """Takes the fingerprints of one pass, a partition at a time."""

    arguments: list[str]
    columns: list[HashedColumn]
    is_sampled: bool

    @property
    def subjects(self) -> list[Subject]:
        """Each argument's length, each column, and last the whole rows, which shows pairing."""
        lengths = [Subject((argument,)) for argument in self.arguments]
        columns = [column.subject for column in self.columns]
        whole_rows = Subject(
            tuple(subject.arguments[0] for subject in columns),
            tuple(subject.columns for subject in columns),
            self.is_sampled,
        )
        return [*lengths, *columns, whole_rows]

    def fingerprints(self, partitions: tuple[Any, ...]) -> Array:
        """One for each of `subjects`."""
        lengths = [len(partition) for partition in partitions]
        # The pass itself refuses partitions of unequal lengths.
        if not self.columns or min(lengths) == 0 or min(lengths) < max(lengths):
            return np.array(lengths + [0] * (len(self.columns) + 1), dtype=np.uint64)
        stride = lengths[0] // _ROWS_OF_STORED + 1 if self.is_sampled else 1
        sums = []
        row_hashes = np.zeros(len(range(0, lengths[0], stride)), dtype=np.uint64)
        for column in self.columns:
            partition = partitions[column.argument]
            values = (
                partition.array if partition.ndim == 1 else values_at(partition, column.position)
            )
            hashes = _mixed(_as_integers(values[::stride]))
            sums.append(int(hashes.sum()))
            row_hashes *= _MULTIPLIER
            row_hashes += hashes
        return np.array([*lengths, *sums, int(_mixed(row_hashes).sum())], dtype=np.uint64)


def _is_stored(collection: Any) -> bool:
    return {type(step).__name__ for step in collection.expr.walk()} <= _STORED | _CHOOSE_COLUMNS


def _mixed(values: Array) -> Array:
    """In place, so that no sum of a few values is likely to equal that of others."""
    for _ in range(2):
        values *= _MULTIPLIER
        values ^= values >> 32
    return values


def _as_integers(values: Any) -> Array:
    """A new array, with the same integer for the same value in any partition and process."""
    try:
        column = to_column(values, None)
    except InputError:  # Dicts and lists are no labels, but they are features and tokens.
        return _checksums(values.tolist())
    if not isinstance(column, Numbers):
        if len(column) < column.size:  # Spares hashing labels that do not occur.
            column = column.compact()
        # The code after the last label's is that of a missing value.
        by_code: Array = np.append(_checksums(column.level_index().tolist()), np.uint64(0))
        return by_code.take(column.codes)
    if column.values.dtype.kind == "f":
        bits = column.values.astype(np.float64).view(np.uint64)
        bits += np.uint64(1 << (_IGNORED_BITS - 1))  # To the nearest: round numbers are common.
        bits >>= _IGNORED_BITS
    else:
        bits = column.values.astype(np.uint64)
    if column.gaps is not None:
        bits[column.gaps] = _MULTIPLIER
    return bits


def _checksums(cells: list[Any]) -> Array:
    texts = (_as_text(cell).encode(errors="surrogatepass") for cell in cells)
    return np.fromiter(map(zlib.crc32, texts), np.uint64, len(cells))


def _as_text(cell: object) -> str:
    """Only what is sure to be the same on each pass: no address, and no order of a set."""
    if isinstance(cell, str):
        return cell
    if isinstance(cell, float | np.floating):
        return f"{cell:.7g}"
    if isinstance(cell, Mapping):
        cell = cell.items()
    if isinstance(cell, list | tuple | Set) or (isinstance(cell, np.ndarray) and cell.ndim):
        return " ".join(sorted(map(_as_text, cell)))
    return str(cell) if pd.api.types.is_scalar(cell) else type(cell).__name__
