"""Variables and `data=` to something that measures can be taken of."""

from __future__ import annotations

import math
import numbers
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias, TypedDict

from infotheory.columns.containers import is_frame, names_in, position_of
from infotheory.columns.reading import ManyWhole, Rules, complete_rows
from infotheory.columns.sample import Axes, Sample
from infotheory.counting.threads import thread_count
from infotheory.distributions.discrete import Discrete
from infotheory.distributions.gaussian import Covariance, Gaussian
from infotheory.distributions.table import Table
from infotheory.errors import InputError, check_choice, listing

Distribution: TypeAlias = Discrete | Gaussian
Source: TypeAlias = Table | Covariance


class Reading(TypedDict, total=False):
    """The options that say how observations are read. Every measure takes them.

    weights: a vector, or a column of `data`. Whole weights are repeat counts, and any others are
        survey weights, whose scale does not matter.
    missing: "level" counts a missing value as one more label, "drop" leaves out its row, and
        "raise" refuses it. The default, "auto", is a level for labels and a drop for a quantity.
    bins: a number of quantile bins, edges, or a dict of either by column.
    discrete: True to count each number as a label, False for a quantity, or a dict by column.
    n_jobs: how many threads a large call may use. The default is every core.
    """

    weights: Any
    missing: Literal["auto", "level", "drop", "raise"]
    bins: Any
    discrete: bool | Mapping[Any, bool] | None
    n_jobs: int | None


@dataclass(slots=True)
class Request:
    """The checked options of one call."""

    rules: Rules
    weights: Any
    n_jobs: int | None
    estimator: str

    @classmethod
    def of(
        cls,
        reading: Reading,
        estimator: str = "auto",
        estimators: Sequence[str] = ("auto", "plugin"),
        many_whole: ManyWhole | None = None,
    ) -> Request:
        """By default, naming an estimator says that many whole numbers are labels."""
        if not reading.keys() <= Reading.__optional_keys__:
            unknown = listing(reading.keys() - Reading.__optional_keys__)
            raise TypeError(f"Unexpected keyword argument {unknown}.")
        check_choice("estimator", estimator, estimators)
        if (n_jobs := reading.get("n_jobs")) is not None:
            thread_count(n_jobs)
        rules = Rules(
            reading.get("missing", "auto"),
            reading.get("bins"),
            reading.get("discrete"),
            many_whole or ("raise" if estimator == "auto" else "labels"),
        )
        return cls(rules, reading.get("weights"), n_jobs, estimator)

    def resolve(self, variables: Mapping[str, Any], data: Any) -> tuple[Source, list[Axes]]:
        """The joint distribution of the variables, and the axes that each has in it."""
        found, groups = self.locate(variables, data)
        return self.source(found), groups

    def locate(
        self, variables: Mapping[str, Any], data: Any, check_names: bool = True
    ) -> tuple[Sample | Source, list[Axes]]:
        """The variables' columns as they were passed, or their part of a distribution."""
        for argument, variable in variables.items():
            if isinstance(variable, Distribution):
                if len(variables) > 1 or data is not None:
                    raise InputError(
                        f"{argument} is a {type(variable).__name__}, which cannot be paired with "
                        "other variables. Pass their joint distribution as data=, and name them."
                    )
                return self.locate({argument: variable.names}, variable)
        if isinstance(data, Distribution):
            return self._part_of(data, variables)
        says_observations = self.rules.bins is not None or self.rules.discrete is not None
        sample, groups = Sample.gather(variables, data, self.weights, not says_observations)
        if says_observations and check_names:
            self.check_names([sample], data)
        return sample, groups

    def check_names(self, samples: Sequence[Sample], data: Any) -> None:
        """Settings may name any column of the data, so that one dict can serve many calls."""
        names = [column.name for sample in samples for column in sample.columns]
        self.rules.check_names(names + (list(data.columns) if is_frame(data) else []))

    def source(self, found: Sample | Source) -> Source:
        """Read and count what `locate` found."""
        if isinstance(found, Sample):
            sample = found.read(self.rules)
            return Table.from_rows(sample.binned(self.rules), sample.weights, self.n_jobs)
        if isinstance(found, Table):
            self.rules.read(found.axes, None)
            return found.take(complete_rows(found.axes) if self.rules.missing == "drop" else None)
        return found

    def _part_of(
        self, data: Distribution, variables: Mapping[str, Any]
    ) -> tuple[Source, list[Axes]]:
        kind = type(data).__name__
        unusable = {"weights": self.weights, "bins": self.rules.bins}
        unusable["discrete"] = self.rules.discrete
        for argument, value in unusable.items():
            if value is not None:
                raise InputError(f"{argument} applies to observations, not to a {kind}.")
        axes: list[int] = []
        groups = []
        for argument, variable in variables.items():
            names = names_in(variable, data.names)
            if not names:
                raise InputError(f"{argument} has no columns.")
            groups.append(tuple(range(len(axes), len(axes) + len(names))))
            axes += [position_of(name, data.names, argument) for name in names]
        if isinstance(data, Discrete):
            return data.table.select(tuple(axes)), groups
        check_choice("for a Gaussian, estimator", self.estimator, ("auto",))
        return Covariance(data.mean, data.cov, data.names, tuple(axes)), groups


def spread_out(arguments: Sequence[str], variables: Sequence[Any], data: Any) -> tuple[Any, Any]:
    """The variables by argument, and the data. One distribution may stand for all of them."""
    first, *others = variables
    if isinstance(first, Distribution) and data is None and all(v is None for v in others):
        if len(first.names) != len(arguments):
            raise InputError(
                f"This {type(first).__name__} has {len(first.names)} variables, and the measure "
                f"takes {len(arguments)}. Pass it as data=, and name the variables."
            )
        return {a: [name] for a, name in zip(arguments, first.names, strict=True)}, first
    for argument, variable in zip(arguments, variables, strict=True):
        if variable is None:
            raise InputError(
                f"{argument} is missing. If {arguments[0]} is a table of counts or probabilities, "
                "wrap it in it.Counts or it.Pmf."
            )
    return dict(zip(arguments, variables, strict=True)), data


def with_given(variables: dict[str, Any], given: Any) -> dict[str, Any]:
    """The variables and, if there is one, the condition. An empty list is no condition."""
    absent = given is None or (isinstance(given, list | tuple) and len(given) == 0)
    return variables if absent else {**variables, "given": given}


def as_table(source: Source, measure: str) -> Table:
    if not isinstance(source, Table):
        raise InputError(f"{measure} is defined for labels, not for a Gaussian.")
    return source


def unit(base: float | None) -> float:
    """How many nats make one unit of the given base."""
    if base is None:
        return 1.0
    if not isinstance(base, numbers.Real) or not 1 < base < math.inf:
        raise InputError(f"base must be a number above 1, such as 2 for bits, not {base!r}.")
    return math.log(base)
