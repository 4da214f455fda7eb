"""Data as parts that are summarised one at a time. Data in memory is a single part."""

from __future__ import annotations

import functools
import operator
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeAlias, TypeVar

from infotheory.columns.dtypes import is_dask
from infotheory.errors import InputError

Part = TypeVar("Part")
Summary = TypeVar("Summary")
Merge: TypeAlias = Callable[[Summary, Summary], Summary]

_ALL = slice(None)
_FAN_IN = 4
# Dask would join more files the fewer columns it reads, and two collections would fall out of step.
_AS_STORED = {"optimization.tune.active": False}


class Parts(ABC, Generic[Part]):
    """A function may return None for a part that has nothing to add."""

    @abstractmethod
    def map(self, function: Callable[[Part], Summary | None]) -> Parts[Summary]:
        """The same parts in another form."""

    @abstractmethod
    def merged(self, merge: Merge[Part], only: slice = _ALL) -> Part | None:
        """All parts, or `only` some, merged in order. None if there is none."""

    def reduce(
        self, function: Callable[[Part], Summary | None], merge: Merge[Summary]
    ) -> Summary | None:
        """One pass over the data."""
        return self.map(function).merged(merge)

    def sum(self, function: Callable[[Part], Any]) -> Any:
        """As by `add`. It is 0 if there are no parts."""
        total = self.reduce(function, add)
        return 0 if total is None else total

    def max(self, function: Callable[[Part], Any]) -> Any:
        return self.reduce(function, max)

    def kept(self) -> Parts[Part]:
        """For many passes: held ready, if there is somewhere to hold them."""
        return self


@dataclass(frozen=True)
class OnePart(Parts[Part]):
    part: Part | None

    def map(self, function: Callable[[Part], Summary | None]) -> Parts[Summary]:
        return OnePart(None if self.part is None else function(self.part))

    def merged(self, merge: Merge[Part], only: slice = _ALL) -> Part | None:
        return next(iter([self.part][only]), None)


@dataclass(frozen=True)
class DaskParts(Parts[Part]):
    """The partitions of some collections, side by side, after each of `steps` in turn."""

    collections: Sequence[Any]
    steps: tuple[Callable[[Any], Any], ...]

    def map(self, function: Callable[[Part], Summary | None]) -> Parts[Summary]:
        return DaskParts(self.collections, (*self.steps, function))

    def merged(self, merge: Merge[Part], only: slice = _ALL) -> Part | None:
        import dask

        with dask.config.set(_AS_STORED):
            # Not `.partitions[only]`, which loses the tasks behind a join on a cluster.
            level, merge_all = self._mapped().to_delayed()[only], dask.delayed(_merge_all)
        while len(level) > 1:
            groups = (level[k : k + _FAN_IN] for k in range(0, len(level), _FAN_IN))
            level = [merge_all(merge, *group) for group in groups]
        result: Part | None = level[0].compute()
        return result

    def kept(self) -> Parts[Part]:
        import dask

        # Workers spill to disk what they cannot hold. A local scheduler would hold every row.
        if not _has_client():
            return self
        with dask.config.set(_AS_STORED):
            return DaskParts([self._mapped().persist()], (operator.itemgetter(0),))

    def _mapped(self) -> Any:
        import dask
        import dask.dataframe

        # As a task of its own, the function and its data go to each worker once.
        steps = dask.delayed(functools.partial(_apply, self.steps), pure=False)
        return dask.dataframe.map_partitions(
            _call, steps, *self.collections, meta=(None, object), enforce_metadata=False
        )


def partitions_of(arguments: Mapping[str, Any]) -> Parts[tuple[Any, ...]]:
    """The pandas partitions of Dask collections that have the same rows. Empty ones are skipped."""
    check_side_by_side(arguments)
    return DaskParts(list(arguments.values()), (_unless_empty,))


def check_side_by_side(arguments: Mapping[str, Any]) -> None:
    first, collection = next(item for item in arguments.items() if is_dask(item[1]))
    for argument, other in arguments.items():
        if not is_dask(other):
            raise InputError(
                f"{first} is a Dask collection and {argument} is a {type(other).__name__}, so "
                "their rows cannot be paired. Take both from one Dask DataFrame."
            )
        if other.npartitions != collection.npartitions:
            raise InputError(
                f"{first} has {collection.npartitions:,} partitions and {argument} has "
                f"{other.npartitions:,}. Take both from one Dask DataFrame."
            )


def _unless_empty(partitions: tuple[Any, ...]) -> tuple[Any, ...] | None:
    return partitions if any(map(len, partitions)) else None


def _has_client() -> bool:
    import dask.base

    distributed = sys.modules.get("distributed")
    owner = getattr(dask.base.get_scheduler(), "__self__", None)
    return distributed is not None and isinstance(owner, distributed.Client)


def _call(function: Callable[[tuple[Any, ...]], Any], *partitions: Any) -> Any:
    return function(partitions)


def _apply(steps: Sequence[Callable[[Any], Any]], part: Any) -> Any:
    for step in steps:
        part = None if part is None else step(part)
    return part


def _merge_all(merge: Merge[Any], *summaries: Any) -> Any:
    present = [summary for summary in summaries if summary is not None]
    return functools.reduce(merge, present) if present else None


def add(first: Any, second: Any) -> Any:
    """Numbers or arrays, or each item of a tuple of those."""
    return tuple(map(add, first, second)) if type(first) is tuple else first + second


def item_by_item(merge: Merge[Any]) -> Merge[list[Any]]:
    """Merges two lists of summaries, in which None has nothing to add."""
    return lambda first, second: [
        _merge_all(merge, *pair) for pair in zip(first, second, strict=True)
    ]
