"""Variables and `data=` to something that measures can be taken of."""

from __future__ import annotations

import math
import numbers
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias, TypedDict

from infotheory.columns.column import Numbers
from infotheory.columns.containers import ColumnNames, is_frame
from infotheory.columns.dtypes import is_dask
from infotheory.columns.reading import ManyWhole, Rules
from infotheory.columns.sample import Axes, Sample
from infotheory.distributions.discrete import Discrete
from infotheory.distributions.gaussian import Covariance, Gaussian, Moments
from infotheory.distributions.partitioned import count_table
from infotheory.distributions.points import Points
from infotheory.distributions.small_sample import SmallSample
from infotheory.distributions.table import Table
from infotheory.errors import InputError, check_choice, check_count, listing
from infotheory.estimators.small_sample import ESTIMATORS, USE_ALPHABET
from infotheory.partitions.coding import check_gaps, no_neighbors, read_together
from infotheory.partitions.sample import Partitioned, has_dask
from infotheory.partitions.tallies import tally
from infotheory.runtime.threads import thread_count

Distribution: TypeAlias = Discrete | Gaussian
Source: TypeAlias = Table | Covariance | Points
Observations: TypeAlias = Sample | Partitioned

COUNTING = ("auto", "plugin", *ESTIMATORS)
ANY_DATA = (*COUNTING, "knn", "gaussian")


_MANY_WHOLE: dict[str, ManyWhole] = {"auto": "raise", "knn": "quantity"}


class Reading(TypedDict, total=False):
    """The options that the measures share. One that an estimator cannot honour raises.

    weights: a vector, or a column of `data`. Whole weights are repeat counts, and any others are
        survey weights, whose scale does not matter.
    missing: "level" counts a missing value as one more label, "drop" leaves out its row, and
        "raise" refuses it. The default, "auto", is a level for labels and a drop for a quantity.
    bins: a number of quantile bins, edges, or a dict of either by column.
    discrete: True to count each number as a label, False for a quantity, or a dict by column.
    n_jobs: how many threads a large call may use. The default is every core that is allowed.
    neighbors: the k of `estimator="knn"`, 3 by default.
    alphabet_size: for "shrinkage" and "nsb", how many labels are possible, or a dict by column.
    """

    weights: Any
    missing: Literal["auto", "level", "drop", "raise"]
    bins: Any
    discrete: bool | Mapping[Any, bool] | None
    n_jobs: int | None
    neighbors: int
    alphabet_size: int | Mapping[Any, int]


@dataclass(slots=True)
class Request:
    """The checked options of one call."""

    rules: Rules
    weights: Any
    n_jobs: int | None
    estimator: str
    neighbors: int = 3
    alphabet_size: Any = None
    counts_only: bool = False

    @classmethod
    def of(
        cls,
        reading: Reading,
        estimator: str = "auto",
        estimators: Sequence[str] = ("auto", "plugin"),
        many_whole: ManyWhole | None = None,
    ) -> Request:
        """By default, naming an estimator says how to read many whole numbers."""
        if not reading.keys() <= Reading.__optional_keys__:
            unknown = listing(reading.keys() - Reading.__optional_keys__)
            raise TypeError(f"Unexpected keyword argument {unknown}.")
        check_choice("estimator", estimator, estimators)
        if (n_jobs := reading.get("n_jobs")) is not None:
            thread_count(n_jobs)
        if many_whole is None:
            many_whole = _MANY_WHOLE.get(estimator, "labels")
        rules = Rules(
            reading.get("missing", "auto"), reading.get("bins"), reading.get("discrete"), many_whole
        )
        request = cls(rules, reading.get("weights"), n_jobs, estimator)
        request.counts_only = "knn" not in estimators or estimator not in ("auto", "knn")
        if estimator != "auto" or reading:
            request._suit_estimator(reading)
        return request

    def _suit_estimator(self, reading: Reading) -> None:
        estimator, rules = self.estimator, self.rules
        honoured = {
            "neighbors": not self.counts_only,
            "alphabet_size": estimator in USE_ALPHABET,
            "bins": estimator != "gaussian"
            and (estimator != "knn" or isinstance(rules.bins, Mapping)),
            "discrete": estimator != "gaussian" or not rules.discrete,
        }
        for option, is_honoured in honoured.items():
            if not is_honoured and reading.get(option) is not None:
                raise InputError(
                    f"{option} does not apply to estimator={estimator!r}. Leave it out."
                )
        self.neighbors, self.alphabet_size = (
            reading.get("neighbors", 3),
            reading.get("alphabet_size"),
        )
        check_count("neighbors", self.neighbors)
        if estimator == "gaussian":
            if rules.missing == "level":
                raise InputError(
                    'estimator="gaussian" has no level for missing. Pass missing="drop".'
                )
            rules.missing = "drop" if rules.missing == "auto" else rules.missing
            rules.all_numbers = True

    def resolve(self, variables: Mapping[str, Any], data: Any) -> tuple[Source, list[Axes]]:
        """The joint distribution of the variables, and the axes that each has in it."""
        found, groups = self.locate(variables, data)
        return self.source(found), groups

    def locate(
        self, variables: Mapping[str, Any], data: Any, check_names: bool = True
    ) -> tuple[Observations | Source, list[Axes]]:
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
        sample: Observations
        if has_dask(data, *variables.values()):
            sample, groups = Partitioned.gather(variables, data, self.weights)
        else:
            sample, groups = Sample.gather(variables, data, self.weights, not says_observations)
        if says_observations and check_names:
            self.check_names([sample], data)
        return sample, groups

    def check_names(self, samples: Sequence[Observations], data: Any) -> None:
        """Settings may name any column of the data, so that one dict can serve many calls."""
        names = [name for sample in samples for name in sample.names]
        is_table = is_frame(data) or (is_dask(data) and data.ndim == 2)
        self.rules.check_names(names + (list(data.columns) if is_table else []))

    def source(self, found: Observations | Source) -> Source:
        """Read and count what `locate` found."""
        if isinstance(found, Sample):
            return self.estimate_from(found.read(self.rules))
        if isinstance(found, Partitioned):
            return self._of_partitions(found)
        if not isinstance(found, Table):
            return found
        self.rules.read(found.axes, None)
        if self.rules.missing == "drop":
            found = found.complete(tuple(range(len(found.axes))))
        return self.corrected(found)

    def _of_partitions(self, sample: Partitioned) -> Source:
        if self.estimator == "gaussian":
            if self.rules.missing == "raise":
                check_gaps(tally(sample), self.rules)
            return Moments.of_partitions(sample.complete(range(len(sample.fields)))).covariance()
        if self.estimator == "knn" or self.rules.all_numbers:
            raise no_neighbors(
                "The default estimator" if self.estimator == "auto" else 'estimator="knn"'
            )
        (sample,), codings = read_together([sample], self.rules)
        return self.corrected(count_table(sample, codings).tidy())

    def estimate_from(self, sample: Sample) -> Source:
        """What the estimator works on, from columns that have been read."""
        if self.estimator == "gaussian":
            return Moments.of(sample).covariance()
        if self.uses_neighbors(sample):
            return Points(sample.with_bins(self.rules), self.neighbors, self.n_jobs)
        labels = [sample.labels(column, self.rules) for column in sample.columns]
        table = Table.from_rows(labels, sample.weights, self.n_jobs)
        return self.corrected(table.tidy()) if self.estimator in ESTIMATORS else table

    def uses_neighbors(self, sample: Sample) -> bool:
        return not self.counts_only and any(
            isinstance(column, Numbers) and self.rules.bins_for(column) is None
            for column in sample.columns
        )

    def fewest_rows(self, sample: Sample) -> int:
        """How many rows the estimator needs."""
        if self.uses_neighbors(sample):
            return self.neighbors + 1
        return 2 if self.estimator == "gaussian" else 1

    def corrected(self, table: Table) -> Table:
        """As a small-sample estimator sees it."""
        if self.estimator in ESTIMATORS:
            return SmallSample(table, self.estimator, self.alphabet_size)
        return table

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
        known = ColumnNames(data.names)
        for argument, variable in variables.items():
            names = known.names_in(variable)
            if not names:
                raise InputError(f"{argument} has no columns.")
            groups.append(tuple(range(len(axes), len(axes) + len(names))))
            axes += [known.position(name, argument) for name in names]
        if isinstance(data, Discrete):
            check_choice(f"for a {kind}, estimator", self.estimator, (*COUNTING, "adjusted"))
            return data.table.select(tuple(axes)), groups
        check_choice("for a Gaussian, estimator", self.estimator, ("auto", "gaussian"))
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
        raise InputError(f"{measure} is defined for labels. Cut continuous columns with bins=.")
    return source


def unit(base: float | None) -> float:
    """How many nats make one unit of the given base."""
    if base is None:
        return 1.0
    if not isinstance(base, numbers.Real) or not 1 < base < math.inf:
        raise InputError(f"base must be a number above 1, such as 2 for bits, not {base!r}.")
    return math.log(base)
