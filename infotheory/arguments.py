"""Variables and `data=` to something that measures can be taken of."""

from __future__ import annotations

import math
import numbers
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

from infotheory.columns.column import Labels
from infotheory.columns.containers import ColumnNames, names_of_columns
from infotheory.columns.sample import Axes, Sample
from infotheory.columns.weights import ambiguous_weights
from infotheory.distributions.discrete import Discrete
from infotheory.distributions.gaussian import Covariance, Gaussian, Moments
from infotheory.distributions.laws import Law, as_distribution
from infotheory.distributions.points import Points
from infotheory.distributions.shuffled import ShuffledTable
from infotheory.distributions.small_sample import SmallSample
from infotheory.distributions.table import Table
from infotheory.distributions.tabulation import count_table, gathered, no_neighbors
from infotheory.errors import InputError, check_choice
from infotheory.estimators.small_sample import ESTIMATORS, USE_ALPHABET
from infotheory.partitions.sample import Observations, Partitioned, gather
from infotheory.reading.gaps import Task
from infotheory.reading.options import USUAL_NEIGHBORS, Options
from infotheory.reading.pipeline import as_plain_labels, read
from infotheory.reading.plan import Plan
from infotheory.reading.purposes import ManyWhole, Purpose

Distribution: TypeAlias = Discrete | Gaussian | Law
Source: TypeAlias = Table | ShuffledTable | Covariance | Points | Law

COUNTING = ("auto", "plugin", *ESTIMATORS)
# These take labels and continuous columns alike, by their ranks.
_BY_RANKS = ("knn", "copula")
CONTINUOUS = ("auto", *_BY_RANKS, "gaussian")
ANY_DATA = (*COUNTING, *_BY_RANKS, "gaussian")
_NEED_SIZE = frozenset(["adjusted", "copula", *ESTIMATORS])


@dataclass(slots=True)
class Request:
    """The checked options of one call, and what it needs of its columns.

    If its result depends on the sample size, `size_is_for` says what does, to start a message.
    Unless it `tries_copula`, the estimator "auto" keeps to neighbours.
    """

    options: Options
    purpose: Purpose
    estimator: str
    size_is_for: str = ""
    tries_copula: bool = True

    @classmethod
    def of(
        cls,
        options: Options,
        estimator: str = "auto",
        estimators: Sequence[str] = ("auto", "plugin"),
        many_whole: ManyWhole = "raise",
        task: Task = "measure",
    ) -> Request:
        """`many_whole` is for the estimator "auto". Naming another says how to read those."""
        check_choice("estimator", estimator, estimators)
        uses_neighbors = "knn" in estimators and estimator in ("auto", "knn")
        _check_honoured(options, estimator, uses_neighbors)
        is_gaussian = estimator == "gaussian"
        if estimator != "auto":
            many_whole = "quantity" if estimator in _BY_RANKS else "labels"
        if is_gaussian and options.missing == "auto":
            options = replace(options, missing="drop")
        purpose = Purpose(
            task,
            many_whole,
            all_numbers=is_gaussian,
            takes_continuous=uses_neighbors or is_gaussian or estimator == "copula",
        )
        if task == "test":
            return cls(options, purpose, estimator, "A test")
        if estimator in _NEED_SIZE:
            return cls(options, purpose, estimator, f'estimator="{estimator}"')
        return cls(options, purpose, estimator)

    def with_purpose(self, **changes: Any) -> Request:
        purpose = replace(self.purpose, **changes)
        return Request(self.options, purpose, self.estimator, self.size_is_for, self.tries_copula)

    def check_weights(self, found: Observations | Discrete) -> None:
        if self.size_is_for and found.has_ambiguous_weights:
            where = " to Counts.from_data" if isinstance(found, Discrete) else ""
            raise ambiguous_weights(self.size_is_for, where)

    def resolve(self, variables: Mapping[str, Any], data: Any) -> tuple[Source, list[Axes]]:
        """The joint distribution of the variables, and the axes that each has in it."""
        found, groups = self.locate(variables, data)
        return self.source(found), groups

    def locate(
        self, variables: Mapping[str, Any], data: Any, check_names: bool = True
    ) -> tuple[Observations | Source, list[Axes]]:
        """The variables' columns as they were passed, or their part of a distribution."""
        for argument, variable in variables.items():
            if isinstance(distribution := as_distribution(variable), Distribution):
                if len(variables) > 1 or data is not None:
                    raise InputError(
                        f"{argument} is a {type(variable).__name__}, which cannot be paired with "
                        "other variables. Pass their joint distribution as data=, and name them."
                    )
                return self._part_of(distribution, {argument: distribution.names})
        if isinstance(distribution := as_distribution(data), Distribution):
            return self._part_of(distribution, variables)
        options = self.options
        rows, groups = gather(
            variables,
            data,
            options.weights,
            options.weight_type,
            not options.says_how_to_read,
            options.n_jobs,
        )
        self.check_weights(rows)
        if check_names:
            self.check_names([rows], data)
        return rows, groups

    def check_names(self, samples: Sequence[Observations], data: Any) -> None:
        """Settings may name any column of the data, so that one dict can serve many calls."""
        if self.options.says_how_to_read and self.options.named_columns:
            names = [name for sample in samples for name in sample.names]
            self.options.check_names([*names, *names_of_columns(data)])

    def source(
        self,
        found: Observations | Source,
        check_choices: Callable[[Sample, Plan], None] | None = None,
    ) -> Source:
        """Read and count what `locate` found.

        Each column gets its first reading. `check_choices` sees a plan that has others too.
        """
        if isinstance(found, Table):
            return self._of_stated(found)
        if not isinstance(found, Observations):
            return found
        if isinstance(found, Partitioned):
            return self._of_partitions(found)
        if (labels := as_plain_labels(found, self.options, self.purpose)) is not None:
            return self.corrected(Table.from_rows(labels, found.weights, self.options.n_jobs))
        rows, plan = read(found, self.options, self.purpose)
        if plan.has_choices and check_choices is not None:
            check_choices(rows, plan)
        return self.estimate_from(plan.without_choices().apply(rows))

    def _of_stated(self, table: Table) -> Table:
        """Its cells are read as rows are, but it keeps the labels that do not occur."""
        cells = Sample(list(table.axes))
        plan = read(cells, self.options, self.purpose)[1]
        dropping = tuple(reading.position for reading in plan.readings if reading.drops_gaps)
        table = table.complete(dropping) if dropping else table
        if self.estimator not in ESTIMATORS:
            return table
        return SmallSample(table, self.estimator, self.options.alphabet_size)

    def _of_partitions(self, found: Partitioned) -> Source:
        needs_ranks = self.estimator in _BY_RANKS or self.purpose.all_numbers
        if needs_ranks and self.estimator != "gaussian":
            raise no_neighbors(f'estimator="{self.estimator}"')
        rows, plan = read(found, self.options, self.purpose)
        if self.estimator == "gaussian":
            return Moments.of_parts(rows).covariance()
        table = count_table(rows, plan)
        return self.corrected(gathered(table)) if self.estimator in ESTIMATORS else table

    def estimate_from(self, sample: Sample) -> Source:
        """What the estimator works on, from columns that have been read."""
        if self.estimator == "gaussian":
            return Moments.of(sample).covariance()
        labels = [column for column in sample.columns if isinstance(column, Labels)]
        if len(labels) < len(sample.columns):
            is_knn = self.estimator == "auto" and not self.tries_copula
            estimator = "knn" if is_knn else self.estimator
            return Points(sample, self.options.neighbors, self.options.n_jobs, estimator)
        return self.corrected(Table.from_rows(labels, sample.weights, self.options.n_jobs))

    def fewest_rows(self, sample: Sample) -> int:
        """How many rows the estimator needs."""
        if self.estimator == "gaussian":
            return 2
        return self.options.neighbors + 1 if has_continuous(sample) else 1

    def corrected(self, table: Table) -> Table:
        """A table of observations, as a small-sample estimator sees it."""
        if self.estimator not in ESTIMATORS:
            return table
        return SmallSample(table.tidy(), self.estimator, self.options.alphabet_size)

    def _part_of(
        self, data: Distribution, variables: Mapping[str, Any]
    ) -> tuple[Source, list[Axes]]:
        kind = type(data.stated if isinstance(data, Law) else data).__name__
        for argument in ("weights", "bins", "discrete"):
            if getattr(self.options, argument) is not None:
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
        subject = f"for a {kind}, estimator"
        if isinstance(data, Discrete):
            check_choice(subject, self.estimator, (*COUNTING, "adjusted"))
            self.check_weights(data)
            return data.table.select(tuple(axes)), groups
        if isinstance(data, Law):
            check_choice(subject, self.estimator, ("auto", "plugin", "adjusted"))
            return data, groups
        check_choice(subject, self.estimator, ("auto", "gaussian"))
        return Covariance(data.mean, data.cov, data.names, tuple(axes)), groups


def _check_honoured(options: Options, estimator: str, uses_neighbors: bool) -> None:
    is_gaussian = estimator == "gaussian"
    takes_bins = not is_gaussian and (
        estimator not in _BY_RANKS or isinstance(options.bins, Mapping)
    )
    is_ignored = {
        "neighbors": options.neighbors != USUAL_NEIGHBORS and not uses_neighbors,
        "alphabet_size": options.alphabet_size is not None and estimator not in USE_ALPHABET,
        "bins": options.bins is not None and not takes_bins,
        "discrete": is_gaussian and bool(options.discrete),
    }
    for option, applies in is_ignored.items():
        if applies:
            raise InputError(f"{option} does not apply to estimator={estimator!r}. Leave it out.")
    if is_gaussian and options.missing == "level":
        raise InputError('estimator="gaussian" has no level for missing. Pass missing="drop".')


def has_continuous(sample: Sample) -> bool:
    """Of columns that have been read."""
    return not all(isinstance(column, Labels) for column in sample.columns)


def spread_out(
    arguments: Sequence[str], variables: Sequence[Any], data: Any
) -> tuple[dict[str, Any], Any]:
    """The variables by argument, and the data. One distribution may stand for all of them."""
    first, *others = variables
    if data is None and all(other is None for other in others):
        distribution = as_distribution(first)
        if isinstance(distribution, Distribution):
            if len(distribution.names) != len(arguments):
                raise InputError(
                    f"This {type(first).__name__} has {len(distribution.names)} variables, and the "
                    f"measure takes {len(arguments)}. Pass it as data=, and name the variables."
                )
            names = ([name] for name in distribution.names)
            return dict(zip(arguments, names, strict=True)), distribution
    for argument, variable in zip(arguments, variables, strict=True):
        if variable is None:
            raise InputError(
                f"{argument} is missing. If {arguments[0]} is a table of counts or probabilities, "
                "wrap it in it.Counts or it.Pmf."
            )
    return dict(zip(arguments, variables, strict=True)), data


def with_given(variables: dict[str, Any], given: Any) -> dict[str, Any]:
    """The variables and, if there is one, the condition. An empty list is no condition."""
    is_absent = given is None or (isinstance(given, list | tuple) and len(given) == 0)
    return variables if is_absent else {**variables, "given": given}


def as_table(source: Source, measure: str) -> Table:
    if isinstance(source, Law) and source.is_discrete:
        return source.table()
    if not isinstance(source, Table | ShuffledTable):
        raise defined_for_labels(measure)
    return gathered(source)


def defined_for_labels(measure: str) -> InputError:
    return InputError(
        f"{measure} is defined for labels. Cut a quantity with bins=, or pass discrete=True to "
        "count each value."
    )


def unit(base: float | None) -> float:
    """How many nats make one unit of the given base."""
    if base is None:
        return 1.0
    if not isinstance(base, numbers.Real) or not 1 < base < math.inf:
        raise InputError(f"base must be a number above 1, such as 2 for bits, not {base!r}.")
    return math.log(base)
