"""The columns and weights of one call, left in their partitions until a pass needs them."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from dataclasses import field as dataclass_field
from typing import Any, NamedTuple, TypeAlias, TypeVar

import pandas as pd

from infotheory.columns.ambiguity import is_value_counts
from infotheory.columns.column import Column, Labels
from infotheory.columns.containers import ColumnNames, ColumnReader, could_be_names
from infotheory.columns.dtypes import is_dask
from infotheory.columns.sample import Axes, Sample, no_rows_left
from infotheory.columns.weights import WeightScale, read_amounts
from infotheory.errors import InputError
from infotheory.partitions.fingerprints import Fingerprints
from infotheory.partitions.parts import DaskParts, Merge, check_side_by_side, partitions_of

Result = TypeVar("Result")


class Field(NamedTuple):
    """A column: the argument that brought it, its place there (None in a Series), and its name.

    Each partition's column goes through `to_labels`, if that is set.
    """

    argument: str
    key: Any
    name: Hashable
    holds_labels: bool = False
    to_labels: Callable[[Column], Labels] | None = None


def has_dask(*arguments: Any) -> bool:
    """Whether any is a Dask collection, or a list that starts with one."""
    return any(
        is_dask(argument[0] if type(argument) in (list, tuple) and argument else argument)
        for argument in arguments
    )


@dataclass(frozen=True)
class Partitioned:
    """A row that lacks one of the `required` fields is left out of every pass.

    `collections` holds Dask collections by argument.
    """

    collections: Mapping[str, Any]
    fields: list[Field]
    weights: tuple[Field, WeightScale] | None = None
    required: tuple[Field, ...] = ()
    seen: Fingerprints = dataclass_field(default_factory=Fingerprints)

    @classmethod
    def gather(
        cls, variables: Mapping[str, Any], data: Any, weights: Any, weight_type: str | None
    ) -> tuple[Partitioned, list[Axes]]:
        """As `Sample.gather`. Weights cost a pass over their own column."""
        if data is not None and not (is_dask(data) and data.ndim == 2):
            raise InputError(
                f"With Dask, data must be a Dask DataFrame, not a {type(data).__name__}. Take "
                "every variable and the weights from one."
            )
        collections = {} if data is None else {"data": data}
        fields: list[Field] = []
        groups = []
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
        scale = replace(sample, fields=weighing).scale(weight_type)
        return replace(sample, weights=(weighing[0], scale)), groups

    @property
    def names(self) -> list[Hashable]:
        return [field.name for field in self.fields]

    @property
    def width(self) -> int:
        return len(self.fields)

    @property
    def partitions(self) -> int:
        return int(next(iter(self.collections.values())).npartitions)

    def scale(self, weight_type: str | None) -> WeightScale:
        """Of a sample that is a column of weights."""
        if len(self.fields) > 1:
            raise InputError(f"weights must be one column, not {len(self.fields)}.")
        return self.reduce(
            lambda part: WeightScale.of(read_amounts(part.columns[0]), weight_type),
            WeightScale.plus,
        )

    @property
    def has_ambiguous_weights(self) -> bool:
        return self.weights is not None and self.weights[1].are_ambiguous

    def select(self, positions: Sequence[int]) -> Partitioned:
        """Some of the columns, with the same rows. Only what is selected is ever read."""
        return replace(self, fields=[self.fields[position] for position in positions])

    def converted(self, position: int, to_labels: Callable[[Column], Labels]) -> Partitioned:
        """With one column as labels."""
        fields = list(self.fields)
        fields[position] = fields[position]._replace(holds_labels=True, to_labels=to_labels)
        return replace(self, fields=fields)

    def complete(self, positions: Sequence[int]) -> Partitioned:
        """Without the rows that lack one of these columns."""
        return replace(self, required=(*self.required, *(self.fields[p] for p in positions)))

    def for_last_pass(self) -> Partitioned:
        return replace(self, seen=self.seen.for_last_pass())

    def reduce(self, function: Callable[[Sample], Result], merge: Merge[Result]) -> Result:
        """One pass: `function` of each partition that has rows, merged."""
        summary = self.samples().reduce(function, merge)
        if summary is None and self.required:
            raise no_rows_left([field.name for field in self.required])
        if summary is None:
            raise InputError(f"{self.fields[0].argument} is empty. Pass at least one row.")
        return summary

    def samples(self) -> DaskParts[Sample]:
        fields = [*self.fields, *self.required]
        count = len(self.fields)
        if self.weights is None:
            parts = _read(self.collections, fields, self.seen)
            return parts.map(lambda columns: _kept_rows(Sample(columns), count))
        field, scale = self.weights

        def weighted(columns: list[Column]) -> Sample | None:
            weights = scale.weights(read_amounts(columns[-1]))
            return _kept_rows(Sample(columns[:-1], weights), count)

        return _read(self.collections, [*fields, field], self.seen).map(weighted)


Observations: TypeAlias = Sample | Partitioned


def gather(
    variables: Mapping[str, Any],
    data: Any,
    weights: Any,
    weight_type: str | None,
    check_ambiguity: bool = False,
    n_jobs: int | None = None,
) -> tuple[Observations, list[Axes]]:
    """The variables' columns, wherever their rows are, and which belong to each variable."""
    if has_dask(data, *variables.values()):
        return Partitioned.gather(variables, data, weights, weight_type)
    return Sample.gather(variables, data, weights, weight_type, check_ambiguity, n_jobs)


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
        source = "data"
        schema = of_data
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
) -> DaskParts[list[Column]]:
    """Each partition's columns, with Dask told to read no others."""
    used: dict[str, set[Any]] = {}
    for field in fields:
        used.setdefault(field.argument, set()).add(field.key)
    needed = {argument: _project(collections[argument], names) for argument, names in used.items()}
    keys = {
        argument: [None] if collection.ndim == 1 else list(collection.columns)
        for argument, collection in needed.items()
    }

    def columns(partitions: tuple[Any, ...]) -> list[Column]:
        reader = ColumnReader()
        found = {}
        for argument, partition in zip(keys, partitions, strict=True):
            for key, column in zip(
                keys[argument], reader.columns(partition, argument), strict=True
            ):
                found[argument, key] = column
        named = [replace(found[field.argument, field.key], name=field.name) for field in fields]
        return [
            column if field.to_labels is None else field.to_labels(column)
            for field, column in zip(fields, named, strict=True)
        ]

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
