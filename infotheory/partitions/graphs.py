"""The task graph of one pass, built so that Dask brings the work to the rows.

Left to itself, a cluster moves a partition to whichever worker is less busy, on every pass.
"""

from __future__ import annotations

import functools
import sys
import uuid
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import dask
import dask.base
import dask.dataframe
import pandas as pd
from dask.delayed import Delayed
from dask.highlevelgraph import HighLevelGraph, MaterializedLayer
from dask.task_spec import Alias, DataNode, GraphNode, Task, TaskRef

# How many results one task merges.
_FAN_IN = 4
# Dask would join more files the fewer columns it reads, and two collections would fall out of step.
_AS_STORED = {"optimization.tune.active": False}
# Idle workers steal any task, with its rows, unless its name is among Dask's own
# `default-task-durations`, as this is. A strict `workers=` would stop them too, but the task would
# then wait for ever if its worker left.
_NEVER_STOLEN = "split-stage"


def active_client() -> Any:
    """The `distributed` client that computations go to, or None."""
    distributed = sys.modules.get("distributed")
    owner = getattr(dask.base.get_scheduler(), "__self__", None)  # A client's is its method `get`.
    if distributed is not None and isinstance(owner, distributed.Client):
        return owner
    return None


@dataclass(frozen=True)
class Graph:
    """Tasks, the key of each partition's result, and the workers that some tasks should run on."""

    tasks: dict[Hashable, Any]
    keys: list[Hashable]
    workers: dict[Hashable, list[str]]

    @classmethod
    def of_collections(cls, collections: Sequence[Any]) -> Graph:
        """Each result is a tuple of partitions. What the collections share is computed once."""
        with dask.config.set(_AS_STORED):
            together = dask.dataframe.map_partitions(
                _as_tuple, *collections, meta=(None, object), enforce_metadata=False
            ).optimize()
            return cls(dict(together.__dask_graph__()), together.__dask_keys__(), {})

    @classmethod
    def of_futures(cls, futures: Sequence[Any]) -> Graph:
        tasks = {future.key: future for future in futures}
        return cls(tasks, list(tasks), {})

    def map(self, function: Callable[[Any], Any], only: slice = slice(None)) -> Graph:
        """One task for each partition, which reads it, or runs where it is, and applies this."""
        token = uuid.uuid4().hex
        shared = f"steps-{token}"  # As a task, the function and its data go to each worker once.
        tasks = {**self.tasks, shared: DataNode(shared, function)}
        uses = Counter(key for task in tasks.values() for key in getattr(task, "dependencies", ()))
        readers = [self._reader(key, uses) for key in self.keys[only]]
        # An input that many partitions use, such as the small side of a join, is not their rows.
        rows = [[key for key in reader.dependencies if uses[key] <= 1] for reader in readers]
        holders = self._holders(rows)
        keys: list[Hashable] = []
        workers: dict[Hashable, list[str]] = {}
        for number, reader in enumerate(readers):
            name = _NEVER_STOLEN if rows[number] else "summarise"
            key = (f"{name}-{token}", number)
            if holders[number]:
                workers[key] = holders[number]
            if rows[number] and not holders[number]:
                # With no other input to draw it away, it runs where its rows turn out to be.
                tasks[key] = Task(key, _call, function, reader)
            else:
                tasks[key] = Task(key, _call, TaskRef(shared), reader)
            keys.append(key)
        return Graph(tasks, keys, workers)

    def merged(self, merge: Callable[[Any, Any], Any]) -> Any:
        """Computes the results, and merges them in order, as a tree."""
        tasks = dict(self.tasks)
        level = self.keys
        while len(level) > 1:
            name = f"merge-{uuid.uuid4().hex}"
            groups = [level[start : start + _FAN_IN] for start in range(0, len(level), _FAN_IN)]
            level = [(name, number) for number in range(len(groups))]
            for key, group in zip(level, groups, strict=True):
                tasks[key] = Task(key, _reduce, merge, *map(TaskRef, group))
        graph = self._annotated(tasks)
        return Delayed(level[0], graph, layer=next(iter(graph.layers))).compute()

    def shuffled(self) -> Any:
        """From results that are {number: bytes}, a frame in which equal numbers share a partition.

        Dask's own shuffle does that between the workers, or on disk.
        """
        graph = self._annotated(self.tasks)
        results = [Delayed(key, graph, layer=next(iter(graph.layers))) for key in self.keys]
        with dask.config.set({"dataframe.convert-string": False}):
            frames = list(map(dask.delayed(_as_frame), results))
            frame = dask.dataframe.from_delayed(frames, _as_frame({}), verify_meta=False)
            return frame.shuffle("number", ignore_index=True)

    def futures(self, client: Any) -> list[Any]:
        """Starts the tasks. The workers hold the results for as long as these are kept."""
        return list(client.get(self._annotated(self.tasks), self.keys, sync=False))

    def _annotated(self, tasks: dict[Hashable, Any]) -> HighLevelGraph:
        """If a task's workers have left, any other may run it."""
        annotations = None
        if self.workers:
            annotations = {"workers": self.workers.get, "allow_other_workers": True}
        name = f"pass-{uuid.uuid4().hex}"
        return HighLevelGraph({name: MaterializedLayer(tasks, annotations)}, {name: set()})

    def _reader(self, key: Hashable, uses: Counter[Hashable]) -> Any:
        """What gives a partition, as one task, since rows could move between any two."""
        task = self.tasks[key]
        if not isinstance(task, GraphNode):
            return Alias(key)
        chains = [step for first in task.dependencies for step in self._chain(first, uses)]
        return Task.fuse(*chains, task, key=key) if chains else task

    def _chain(self, key: Hashable, uses: Counter[Hashable]) -> list[Any]:
        """The tasks that lead to this key and nowhere else, in a line from storage or a future."""
        chain = []
        while isinstance(task := self.tasks.get(key), GraphNode):
            if uses[key] > 1 or len(task.dependencies) > 1:
                return []
            chain.append(task)
            if not task.dependencies:
                break
            (key,) = task.dependencies
        return chain

    def _holders(self, rows: list[list[Hashable]]) -> list[list[str]]:
        """For each partition, the workers that hold the largest of its futures, if it has any."""
        inputs = (self.tasks.get(key) for keys in rows for key in keys)
        futures = [task for task in inputs if isinstance(task, TaskRef)]
        client = active_client() if futures else None
        if client is None:
            return [[] for _ in rows]
        for future in futures:
            if not future.done():
                future.exception()  # Waits, and fetches nothing. The pass itself raises any error.
        held = {key: workers for key, workers in client.who_has(futures).items() if workers}
        sizes = client.nbytes(list(held), summary=False)
        largest = (max(keys, key=lambda key: sizes.get(key, 0), default=None) for keys in rows)
        return [list(held.get(key, ())) for key in largest]


def _as_tuple(*partitions: Any) -> tuple[Any, ...]:
    return partitions


def _as_frame(pieces: dict[int, bytes]) -> pd.DataFrame:
    numbers = pd.Series(list(pieces), dtype="int64")
    return pd.DataFrame(
        {"number": numbers, "piece": pd.Series(list(pieces.values()), dtype=object)}
    )


def _call(function: Callable[[Any], Any], part: Any) -> Any:
    return function(part)


def _reduce(merge: Callable[[Any, Any], Any], *results: Any) -> Any:
    return functools.reduce(merge, results)
