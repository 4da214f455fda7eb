"""Entropy: alone, joint and conditional, and the surprise of each label."""

from __future__ import annotations

from typing import Any, Unpack

import numpy as np
import pandas as pd

from infotheory.arguments import (
    ANY_DATA,
    COUNTING,
    Distribution,
    Reading,
    Request,
    Source,
    as_table,
    spread_out,
    unit,
)
from infotheory.columns.column import Labels
from infotheory.columns.containers import is_several
from infotheory.columns.sample import Axes, Sample, all_axes
from infotheory.distributions.partitioned import count_tables
from infotheory.distributions.table import Table
from infotheory.errors import InputError, listing
from infotheory.partitions.coding import read_codings, tally_for
from infotheory.partitions.sample import Partitioned


def entropy(
    x: Any,
    *,
    data: Any = None,
    base: float | None = None,
    estimator: str = "auto",
    **reading: Unpack[Reading],
) -> float | pd.Series:
    """H(X) = -Σ p(x) log p(x).

    `x` holds observations, or is a `Counts`, `Pmf` or `Gaussian`. Several columns give a Series
    with the entropy of each; `joint_entropy` takes them together.

    The default estimator is "plugin", which is biased low. For a small sample there are
    "miller_madow", "chao_shen", "shrinkage" and "nsb".

    >>> entropy(["a", "a", "b", "c"], base=2)
    1.5
    """
    request, nats = Request.of(reading, estimator, COUNTING, "labels"), unit(base)
    found, (axes,) = request.locate({"x": x}, data)
    if isinstance(x, Distribution) or not (len(axes) > 1 or is_several(x, data is not None)):
        return request.source(found).entropy(axes) / nats
    if isinstance(found, Sample):
        return _entropy_of_each(found, request) / nats
    if isinstance(found, Partitioned):
        values = [table.entropy((0,)) for table in _table_of_each(found, request)]
    elif isinstance(found, Table):
        values = [request.source(found.select((axis,))).entropy((0,)) for axis in axes]
    else:
        values = [found.entropy((axis,)) for axis in axes]
    return pd.Series(values, found.names, name="entropy") / nats


def _entropy_of_each(sample: Sample, request: Request) -> pd.Series:
    rules, values = request.rules, []
    for column in rules.read(sample.columns, sample.weights):
        own = Sample([column], sample.weights).without_dropped(rules)
        values.append(request.estimate_from(own).entropy((0,)))
    return pd.Series(values, [column.name for column in sample.columns], name="entropy")


def _table_of_each(sample: Partitioned, request: Request) -> list[Table]:
    rules = request.rules
    codings = read_codings(tally_for(sample, rules), rules)
    tables = count_tables(sample, codings, [(axis,) for axis in range(len(codings))])
    return [
        request.corrected(table.complete((0,) * coding.drops_gaps(rules)).tidy())
        for table, coding in zip(tables, codings, strict=True)
    ]


def joint_entropy(
    *xs: Any,
    data: Any = None,
    base: float | None = None,
    estimator: str = "auto",
    **reading: Unpack[Reading],
) -> float:
    """H(X1, ..., Xk): the entropy of the variables' combinations.

    >>> joint_entropy([0, 0, 1, 1], [0, 1, 0, 1], base=2)
    2.0
    """
    request = Request.of(reading, estimator, COUNTING, "labels")
    source, groups = request.resolve(numbered(xs), data)
    return source.entropy(all_axes(groups)) / unit(base)


def conditional_entropy(
    y: Any,
    given: Any = None,
    *,
    data: Any = None,
    base: float | None = None,
    estimator: str = "auto",
    **reading: Unpack[Reading],
) -> float:
    """H(Y|X) = H(X,Y) - H(X): what is left to know about `y` once `given` is known.

    For a continuous `y` it is the conditional differential entropy. A distribution of two variables
    may stand for both: its first is `y`.

    >>> conditional_entropy([0, 1, 2, 3], given=["a", "a", "b", "b"], base=2)
    1.0
    """
    variables, data = spread_out(("y", "given"), (y, given), data)
    if isinstance(given, list) and not given:
        del variables["given"]
    source, groups = Request.of(reading, estimator, ANY_DATA).resolve(variables, data)
    return source.entropy(*groups) / unit(base)


def differential_entropy(
    x: Any,
    *,
    data: Any = None,
    base: float | None = None,
    estimator: str = "auto",
    **reading: Unpack[Reading],
) -> float:
    """h(X) = -∫ f log f, of one or several continuous columns together.

    It depends on the units: scaling by a adds log|a|. Times are taken in seconds. It is -inf if
    there is no density, as for a point mass or for columns that determine each other.

    "knn" is the estimator of Kozachenko and Leonenko (1987) for each column, less the information
    that the columns share. "gaussian" is an upper bound, reached by a normal distribution.

    >>> sample = np.random.default_rng(0).uniform(0, 4, size=10_000)
    >>> round(differential_entropy(sample, base=2), 1)
    2.0
    """
    source, (axes,) = continuous_source({"x": x}, data, reading, estimator, "differential_entropy")
    return source.entropy(axes) / unit(base)


def continuous_request(reading: Reading, estimator: str, measure: str) -> Request:
    """For a measure that reads every number as a quantity."""
    if reading.get("bins") is not None or reading.get("discrete"):
        raise InputError(f"{measure} is for continuous columns, so bins and discrete do not apply.")
    request = Request.of(reading, estimator, ("auto", "knn", "gaussian"))
    request.rules.all_numbers = True
    return request


def continuous_source(
    variables: dict[str, Any], data: Any, reading: Reading, estimator: str, measure: str
) -> tuple[Source, list[Axes]]:
    request = continuous_request(reading, estimator, measure)
    found, groups = request.locate(variables, data)
    columns = found.columns if isinstance(found, Sample) else getattr(found, "axes", [])
    labels = [column.name for column in columns if isinstance(column, Labels)]
    if isinstance(found, Partitioned):
        labels = [field.name for field in found.fields if field.holds_labels]
    if labels:
        raise InputError(
            f"{measure} is for continuous columns, but {listing(labels)} holds labels. Use entropy "
            "or mutual_information, or convert it to numbers."
        )
    return request.source(found), groups


def self_information(
    x: Any, *, data: Any = None, base: float | None = None, **reading: Unpack[Reading]
) -> pd.Series:
    """-log p(x) of each label. It is inf for a label that a `Counts` or `Pmf` gives no weight.

    >>> self_information(["a", "a", "b", "c"], base=2).to_dict()
    {'a': 1.0, 'b': 2.0, 'c': 2.0}
    """
    counts = counts_by_label(x, data, reading, "self_information")
    with np.errstate(divide="ignore"):
        return (np.log(counts.sum() / counts) / unit(base)).rename("self_information")


def counts_by_label(x: Any, data: Any, reading: Reading, measure: str) -> pd.Series:
    """The count or probability of each label of one variable."""
    request = Request.of(reading, many_whole="labels")
    found, (axes,) = request.locate({"x": x}, data)
    return labelled_table(found, request, measure).series(axes)


def labelled_table(found: Any, request: Request, measure: str) -> Table:
    """A table to report by label: a distribution's own labels, or those observed, sorted."""
    table = as_table(request.source(found), measure)
    return table.tidy() if isinstance(found, Sample) or request.rules.missing == "drop" else table


def numbered(xs: tuple[Any, ...]) -> dict[str, Any]:
    if not xs:
        raise InputError("xs is empty. Pass at least one variable.")
    return {f"xs[{position}]": x for position, x in enumerate(xs)}
