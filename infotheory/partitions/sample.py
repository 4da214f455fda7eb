"""The columns and weights of one call, left in their partitions until a pass needs them."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from dataclasses import field as dataclass_field
from typing import Any, NamedTuple, TypeVar

import pandas as pd

from infotheory.columns.ambiguity import is_value_counts
from infotheory.columns.column import Column
from infotheory.columns.containers import ColumnNames, ColumnReader, check_unique, could_be_names
from infotheory.columns.dtypes import is_dask
from infotheory.columns.sample import Axes, Sample
from infotheory.columns.weights import Weights, is_whole, read_amounts
from infotheory.errors import InputError, listing
from infotheory.partitions.fingerprints import Fingerprints
from infotheory.partitions.parts import Merge, OnePart, Parts, check_side_by_side, partitions_of

Summary = TypeVar("Summary")


class Field(NamedTuple):
    """A column: the argument that brought it, its place there (None in a Series), and its name."""

    argument: str
    key: Any
    name: Hashable
    holds_labels: bool = False


class Scale(NamedTuple):
    """What a partition must know of all the weights to read its own."""

    most: float
    whole: bool

    @classmethod
    def of(cls, column: Column) -> Scale:
        values = read_amounts(column)
        return cls(float(values.max()), is_whole(values))

    def plus(self, other: Scale) -> Scale:
        return Scale(max(self.most, other.most), self.whole and other.whole)

    def weights(self, column: Column) -> Weights:
        """One partition's."""
        return Weights.of(read_amounts(column), self.most, self.whole)


def read_scale(weights: Any, argument: str, seen: Fingerprints) -> Scale:
    """One pass over a Dask Series of weights."""
    return Partitioned.of_argument(argument, weights, seen).scale()


def has_dask(*arguments: Any) -> bool:
    """Whether any is a Dask collection, or a list that starts with one."""
    return any(is_dask(a[0] if type(a) in (list, tuple) and a else a) for a in arguments)


@dataclass(frozen=True)
class Partitioned:
    """A row that lacks one of the `required` fields is left out of every pass.

    `collections` holds Dask collections by argument or, for a sample in memory, its columns.
    """

    collections: Mapping[str, Any] | Sample
    fields: list[Field]
    weights: tuple[Field, Scale] | None = None
    required: tuple[Field, ...] = ()
    seen: Fingerprints = dataclass_field(default_factory=Fingerprints)

    @classmethod
    def gather(
        cls, variables: Mapping[str, Any], data: Any, weights: Any
    ) -> tuple[Partitioned, list[Axes]]:
        """As `Sample.gather`. Weights cost a pass over their own column."""
        if data is not None and not (is_dask(data) and data.ndim == 2):
            raise InputError(
                f"With Dask, data must be a Dask DataFrame, not a {type(data).__name__}. Take "
                "every variable and the weights from one."
            )
        collections, fields, groups = {} if data is None else {"data": data}, list[Field](), []
        of_data = None if data is None else _Schema(data)
        for argument, variable in variables.items():
            found = _fields(variable, argument, collections, of_data)
            groups.append(tuple(range(len(fields), len(fields) + len(found))))
            fields += found
        weighing = [] if weights is None else _fields(weights, "weights", collections, of_data)
        check_side_by_side(collections)
        sample = cls(collections, fields)
        if not weighing:
            return sample, groups
        scale = replace(sample, fields=weighing).scale()
        return replace(sample, weights=(weighing[0], scale)), groups

    @classmethod
    def of_argument(cls, argument: str, collection: Any, seen: Fingerprints) -> Partitioned:
        """One collection of a call that makes other passes over it too."""
        return replace(cls.gather({argument: collection}, None, None)[0], seen=seen)

    @classmethod
    def of_table(cls, df: Any, columns: Any, weights: Any) -> Partitioned:
        """As `Sample.of_table`."""
        is_table = columns is not None or getattr(df, "ndim", 2) == 2
        variables = {"df": df} if columns is None else {"columns": columns}
        sample = cls.gather(variables, df if is_table else None, weights)[0]
        check_unique(sample.names, "df")
        if columns is None and not is_dask(weights):
            sample = sample.select([k for k, name in enumerate(sample.names) if name != weights])
        if not sample.fields:
            raise InputError("df has no columns besides the weights.")
        return sample

    @classmethod
    def of_sample(cls, sample: Sample) -> Partitioned:
        """A sample in memory, to be read by the same rules as one that is not."""
        return cls(sample, [Field("", k, column.name) for k, column in enumerate(sample.columns)])

    @property
    def names(self) -> list[Hashable]:
        return [field.name for field in self.fields]

    @property
    def partitions(self) -> int:
        if isinstance(self.collections, Sample):
            return 1
        return int(next(iter(self.collections.values())).npartitions)

    def scale(self) -> Scale:
        """Of a sample that is a column of weights."""
        if len(self.fields) > 1:
            raise InputError(f"weights must be one column, not {len(self.fields)}.")
        return self.reduce(lambda part: Scale.of(part.columns[0]), Scale.plus)

    def select(self, positions: Sequence[int]) -> Partitioned:
        """Some of the columns, with the same rows. Only what is selected is ever read."""
        return replace(self, fields=[self.fields[position] for position in positions])

    def complete(self, positions: Sequence[int]) -> Partitioned:
        """Without the rows that lack one of these columns."""
        return replace(self, required=(*self.required, *(self.fields[p] for p in positions)))

    def for_last_pass(self) -> Partitioned:
        return replace(self, seen=self.seen.for_last_pass())

    def reduce(self, function: Callable[[Sample], Summary], merge: Merge[Summary]) -> Summary:
        """One pass: `function` of each partition that has rows, merged."""
        summary = self.samples().reduce(function, merge)
        if summary is None and self.required:
            raise InputError(
                f"No rows are left once those that lack {listing(f.name for f in self.required)} "
                'are dropped. Pass missing="level" to count missing as a value.'
            )
        if summary is None:
            raise InputError(f"{self.fields[0].argument} is empty. Pass at least one row.")
        return summary

    def samples(self) -> Parts[Sample]:
        fields, count = [*self.fields, *self.required], len(self.fields)
        if isinstance(self.collections, Sample):
            whole = self.collections
            sample = Sample([whole.columns[field.key] for field in fields], whole.weights)
            return OnePart(_kept_rows(sample, count))
        if self.weights is None:
            parts = _read(self.collections, fields, self.seen)
            return parts.map(lambda columns: _kept_rows(Sample(columns), count))
        field, scale = self.weights
        return _read(self.collections, [*fields, field], self.seen).map(
            lambda columns: _kept_rows(Sample(columns[:-1], scale.weights(columns[-1])), count)
        )


class _Schema:
    """The names and dtypes of a Dask DataFrame, read once however many variables name it."""

    def __init__(self, frame: Any) -> None:
        self.names = ColumnNames(frame.columns)
        self._dtypes = list(frame.dtypes)

    def holds_labels(self, name: Any, argument: str) -> bool:
        return _holds_labels(self._dtypes[self.names.position(name, argument)])


def _fields(
    variable: Any, argument: str, collections: dict[str, Any], of_data: _Schema | None
) -> list[Field]:
    """The columns of a variable. One that is not in `data` joins the collections."""
    data = collections.get("data")
    if type(variable) in (list, tuple) and has_dask(variable):
        parts = ((f"{argument}[{k}]", part) for k, part in enumerate(variable))
        return [
            field for name, part in parts for field in _fields(part, name, collections, of_data)
        ]
    if of_data is not None and variable is not data and could_be_names(variable):
        source, schema = "data", of_data
        names = schema.names.names_in(variable)
    else:
        source = "data" if variable is data else argument
        collections[source] = variable
        if not is_dask(variable):
            return []  # The caller's check names it, and the collection that it cannot go with.
        if variable.ndim == 1:
            _check_not_counts(variable, argument)
            name = argument if variable.name is None else variable.name
            return [Field(argument, None, name, _holds_labels(variable.dtype))]
        schema = _Schema(variable)
        names = list(variable.columns)
    if not names:
        raise InputError(f"{argument} has no columns.")
    return [Field(source, name, name, schema.holds_labels(name, argument)) for name in names]


def _holds_labels(dtype: Any) -> bool:
    return isinstance(dtype, pd.CategoricalDtype | pd.StringDtype) or dtype.kind == "b"


def _check_not_counts(series: Any, argument: str) -> None:
    if series.index.name is not None and is_value_counts(series._meta):
        raise InputError(
            f"{argument} looks like the result of value_counts(). If it is, pass "
            f"it.Counts({argument}.compute()). If its values are observations, rename it."
        )


def _read(
    collections: Mapping[str, Any], fields: list[Field], seen: Fingerprints
) -> Parts[list[Column]]:
    """Each partition's columns, with Dask told to read no others."""
    used: dict[str, set[Any]] = {}
    for field in fields:
        used.setdefault(field.argument, set()).add(field.key)
    needed = {argument: _project(collections[argument], names) for argument, names in used.items()}
    keys = {
        argument: [None] if own.ndim == 1 else list(own.columns) for argument, own in needed.items()
    }

    def columns(partitions: tuple[Any, ...]) -> list[Column]:
        rows, found = ColumnReader(), {}
        for (argument, own), partition in zip(keys.items(), partitions, strict=True):
            read = rows.columns(partition, argument)
            found.update({(argument, key): c for key, c in zip(own, read, strict=True)})
        return [replace(found[field.argument, field.key], name=field.name) for field in fields]

    return partitions_of(needed, seen).map(columns)


def _project(collection: Any, keys: set[Any]) -> Any:
    """In the stored order, since pandas would copy every column to put them in another."""
    if collection.ndim == 1 or len(keys) == len(collection.columns):
        return collection
    return collection[[name for name in collection.columns if name in keys]]


def _kept_rows(sample: Sample, count: int) -> Sample | None:
    """The first `count` columns, in the rows that have weight and all the other columns."""
    if sample.weights is not None and not sample.weights.values.all():
        if not sample.weights.values.any():
            return None
        sample = sample.take(sample.weights.values > 0)
    return Sample(sample.columns[:count], sample.weights).having(sample.columns[count:])
