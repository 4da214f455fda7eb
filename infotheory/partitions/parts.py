"""Data as parts that are summarised one at a time. Data in memory is a single part."""

from __future__ import annotations

import functools
import pickle
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Generic, TypeAlias, TypeVar

from infotheory.columns.dtypes import is_dask
from infotheory.errors import InputError
from infotheory.partitions.fingerprints import Fingerprints, Hasher

if TYPE_CHECKING:  # It imports Dask.
    from infotheory.partitions.graphs import Graph

Part = TypeVar("Part")
Piece = TypeVar("Piece")
Result = TypeVar("Result")
Merge: TypeAlias = Callable[[Result, Result], Result]
Steps: TypeAlias = Sequence[Callable[[Any], Any]]

_ALL = slice(None)


class Parts(ABC, Generic[Part]):
    """A function may return None for a part that has nothing to add."""

    @abstractmethod
    def map(self, function: Callable[[Part], Result | None]) -> Parts[Result]:
        """The same parts in another form."""

    @abstractmethod
    def merged(self, merge: Merge[Part], only: slice = _ALL) -> Part | None:
        """All parts, or `only` some, merged in order. None if there is none."""

    def reduce(
        self, function: Callable[[Part], Result | None], merge: Merge[Result]
    ) -> Result | None:
        """One pass over the data."""
        return self.map(function).merged(merge)

    def sum(self, function: Callable[[Part], Any]) -> Any:
        """As by `add`. It is 0 if there are no parts."""
        total = self.reduce(function, self.add)
        return 0 if total is None else total

    @staticmethod
    def add(first: Any, second: Any) -> Any:
        """Numbers or arrays, or each item of a tuple of those."""
        return tuple(map(Parts.add, first, second)) if type(first) is tuple else first + second

    def max(self, function: Callable[[Part], Any]) -> Any:
        return self.reduce(function, max)

    def kept(self) -> Parts[Part]:
        """For many passes: held ready, if there is somewhere to hold them."""
        return self


@dataclass(frozen=True)
class OnePart(Parts[Part]):
    part: Part | None

    def map(self, function: Callable[[Part], Result | None]) -> Parts[Result]:
        return OnePart(None if self.part is None else function(self.part))

    def merged(self, merge: Merge[Part], only: slice = _ALL) -> Part | None:
        return self.part if 0 in range(1)[only] else None


@dataclass(frozen=True)
class DaskParts(Parts[Part]):
    """The partitions of some collections, side by side, after each of `steps` in turn.

    Every whole pass is checked against what the earlier ones have `seen`. `held` has a future of
    each part, if the workers keep them, and `steps` then start from those.
    """

    collections: Sequence[Any]
    seen: Fingerprints
    hasher: Hasher
    steps: tuple[Callable[[Any], Any], ...]
    held: Sequence[Any] = ()
    is_shuffled: bool = False

    @property
    def count(self) -> int:
        return int(self.collections[0].npartitions)

    def map(self, function: Callable[[Part], Result | None]) -> DaskParts[Result]:
        steps = (*self.steps, function)
        return DaskParts(
            self.collections, self.seen, self.hasher, steps, self.held, self.is_shuffled
        )

    def merged(self, merge: Merge[Part], only: slice = _ALL) -> Part | None:
        graph = self._graph().map(functools.partial(_apply, self._mark, self.steps), only)
        total = graph.merged(functools.partial(_merge_marked, merge))
        if only == _ALL:
            self.seen.check(self.hasher.subjects, total.fingerprints)
        result: Part | None = total.part
        return result

    def regrouped(
        self, split: Callable[[Part], Sequence[Piece | None]], join: Callable[[list[Piece]], Result]
    ) -> Parts[Result]:
        """A shuffle. The k-th pieces of all the parts come together, and are joined."""
        graph = self._graph().map(functools.partial(_scatter, self._mark, (*self.steps, split)))
        return DaskParts([graph.shuffled()], self.seen, self.hasher, (join,), is_shuffled=True)

    def kept(self) -> Parts[Part]:
        from infotheory.partitions.graphs import active_client

        # Workers spill to disk what they cannot hold. A local scheduler would hold every row.
        if (client := active_client()) is None:
            return self
        graph = self._graph().map(functools.partial(_hold, self._mark, self.steps))
        return replace(self, steps=(), held=graph.futures(client))

    @property
    def _mark(self) -> Callable[[Any], _Marked]:
        """A part that is held or shuffled has its fingerprints with it."""
        if self.held:
            return _as_it_is
        return _gathered if self.is_shuffled else functools.partial(_hashed, self.hasher)

    def _graph(self) -> Graph:
        from infotheory.partitions.graphs import Graph

        return Graph.of_futures(self.held) if self.held else Graph.of_collections(self.collections)


@dataclass(frozen=True)
class _Marked:
    """A part or its summary, with the fingerprints of the rows behind it."""

    fingerprints: Any
    part: Any
    size: int = 0

    def __sizeof__(self) -> int:
        """Dask goes by this when it decides what to spill, and cannot see into the part."""
        return self.size


def partitions_of(arguments: Mapping[str, Any], seen: Fingerprints) -> DaskParts[tuple[Any, ...]]:
    """The pandas partitions of Dask collections that have the same rows. Empty ones are skipped.

    A pass raises if it gets other rows than those that earlier ones have `seen`.
    """
    check_side_by_side(arguments)
    return DaskParts(list(arguments.values()), seen, seen.plan(arguments), (_unless_empty,))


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


def _hashed(hasher: Hasher, partitions: tuple[Any, ...]) -> _Marked:
    return _Marked(hasher.fingerprints(partitions), partitions)


def _as_it_is(marked: _Marked) -> _Marked:
    return marked


def _scatter(mark: Callable[[Any], _Marked], steps: Steps, source: Any) -> dict[int, bytes]:
    """The pieces, by the number of the part that each goes to. The first takes the fingerprints."""
    marked = _apply(mark, steps, source)
    return {
        number: pickle.dumps(_Marked(0 if number else marked.fingerprints, piece))
        for number, piece in enumerate(marked.part or [None])
    }


def _gathered(partitions: tuple[Any, ...]) -> _Marked:
    arrived = [pickle.loads(piece) for piece in partitions[0]["piece"]]
    pieces = [marked.part for marked in arrived if marked.part is not None]
    return _Marked(sum(marked.fingerprints for marked in arrived), pieces or None)


def _apply(mark: Callable[[Any], _Marked], steps: Steps, source: Any) -> _Marked:
    marked = mark(source)
    part = marked.part
    for step in steps:
        part = None if part is None else step(part)
    return _Marked(marked.fingerprints, part)


def _hold(mark: Callable[[Any], _Marked], steps: Steps, source: Any) -> _Marked:
    import cloudpickle  # type: ignore[import-untyped]

    marked = _apply(mark, steps, source)
    # Pickling finds the arrays of any object, and hands them over without copying them.
    arrays: list[pickle.PickleBuffer] = []
    rest = cloudpickle.dumps(marked.part, protocol=5, buffer_callback=arrays.append)
    return replace(marked, size=len(rest) + sum(memoryview(array).nbytes for array in arrays))


def _merge_marked(merge: Merge[Any], first: _Marked, second: _Marked) -> _Marked:
    fingerprints = first.fingerprints + second.fingerprints
    return _Marked(fingerprints, _merge_all(merge, first.part, second.part))


def _merge_all(merge: Merge[Any], *summaries: Any) -> Any:
    present = [summary for summary in summaries if summary is not None]
    return functools.reduce(merge, present) if present else None


def item_by_item(merge: Merge[Any]) -> Merge[list[Any]]:
    """Merges two lists of summaries, in which None has nothing to add."""
    return lambda first, second: [
        _merge_all(merge, *pair) for pair in zip(first, second, strict=True)
    ]
