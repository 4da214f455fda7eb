"""The passes of one call over Dask collections, for code that reads the rows in its own way."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
import pandas as pd

from infotheory.columns.column import Column, Labels
from infotheory.columns.weights import Weights, read_amounts
from infotheory.errors import InputError
from infotheory.partitions.fingerprints import Fingerprints, rows_changed
from infotheory.partitions.parts import Parts, partitions_of
from infotheory.partitions.sample import Partitioned
from infotheory.reading import tallies
from infotheory.runtime.arrays import Array

Result = TypeVar("Result")


class Seen(NamedTuple):
    """A column's values, each once and then any gap, and how often each value occurs."""

    column: Column
    counts: Array
    gaps: int


@dataclass
class Passes:
    """Each raises if it gets other rows than the earlier ones did."""

    seen: Fingerprints = field(default_factory=Fingerprints)

    @classmethod
    def after(cls, *functions: object) -> Passes:
        """Following on from the passes that any of these functions were `learned` from."""
        passes = cls()
        for function in functions:
            if isinstance(function, _Learned):
                passes.seen.values.update(function.seen.values)
        return passes

    def learned(self, function: Callable[[Any], Result]) -> Callable[[Any], Result]:
        """A function that holds only for the rows that these passes saw."""
        return _Learned(function, self.seen)

    def partitions(self, arguments: Mapping[str, Any]) -> Parts[tuple[Any, ...]]:
        """The pandas partitions of some collections, side by side."""
        return partitions_of(arguments, self.seen)

    def weigher(
        self, weights: Any, argument: str, weight_type: str | None = None
    ) -> Callable[[Column], Weights]:
        """One pass over a Series of weights, and then what reads those of any partition."""
        scale = self._rows(argument, weights).scale(weight_type)
        return lambda column: scale.weights(read_amounts(column))

    def values(self, argument: str, collection: Any, positions: Sequence[int]) -> list[Seen]:
        """Of some of its columns. Continuous ones are only sketched."""
        rows = self._rows(argument, collection).select(positions)
        dtypes = [collection.dtype] if collection.ndim == 1 else list(collection.dtypes)
        return [
            _seen(tally, isinstance(dtypes[position], pd.CategoricalDtype))
            for position, tally in zip(positions, tallies.tally(rows), strict=True)
        ]

    @staticmethod
    def rows_changed(argument: str) -> InputError:
        return rows_changed(argument)

    def _rows(self, argument: str, collection: Any) -> Partitioned:
        rows = Partitioned.gather({argument: collection}, None, None, None)[0]
        return replace(rows, seen=self.seen)


@dataclass(frozen=True)
class _Learned(Generic[Result]):
    function: Callable[[Any], Result]
    seen: Fingerprints

    def __call__(self, part: Any) -> Result:
        return self.function(part)


def _seen(tally: tallies.Tally, is_category: bool) -> Seen:
    column = tally.values
    if tally.is_whole and not tally.is_complete:
        raise InputError(
            f"{tally.name!r} has about {tally.distinct:,} values, so it is an identifier or free "
            "text. Drop it."
        )
    if isinstance(column, Labels):  # Only a category's levels are an Index, as in memory.
        levels = column.level_index()
        codes = np.append(column.codes, np.full(min(tally.gaps, 1), len(levels)))
        levels = levels if is_category else levels.to_numpy()
        column = Labels(tally.name, codes, levels, tally.gaps > 0, column.ordered)
    return Seen(column, tally.mass, tally.gaps)
