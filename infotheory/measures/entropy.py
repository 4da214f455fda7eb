"""Entropy: alone, joint and conditional, and the surprise of each label."""

from __future__ import annotations

from typing import Any, Unpack

import numpy as np
import pandas as pd

from infotheory.arguments import Distribution, Reading, Request, as_table, spread_out, unit
from infotheory.columns.containers import is_several
from infotheory.columns.sample import Sample
from infotheory.distributions.table import Table
from infotheory.errors import InputError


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

    >>> entropy(["a", "a", "b", "c"], base=2)
    1.5
    """
    request, nats = Request.of(reading, estimator, many_whole="labels"), unit(base)
    found, (axes,) = request.locate({"x": x}, data)
    if isinstance(x, Distribution) or not (len(axes) > 1 or is_several(x, data is not None)):
        return request.source(found).entropy(axes) / nats
    if isinstance(found, Sample):
        return _entropy_of_each(found, request) / nats
    if isinstance(found, Table):
        values = [request.source(found.select((axis,))).entropy((0,)) for axis in axes]
    else:
        values = [found.entropy((axis,)) for axis in axes]
    return pd.Series(values, found.names, name="entropy") / nats


def _entropy_of_each(sample: Sample, request: Request) -> pd.Series:
    rules, values = request.rules, []
    for column in rules.read(sample.columns, sample.weights):
        own = Sample([column], sample.weights).without_dropped(rules)
        values.append(Table.from_rows(own.binned(rules), own.weights, request.n_jobs).entropy((0,)))
    return pd.Series(values, [column.name for column in sample.columns], name="entropy")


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
    request = Request.of(reading, estimator, many_whole="labels")
    source, groups = request.resolve(numbered(xs), data)
    return source.entropy(sum(groups, ())) / unit(base)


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

    A distribution of two variables may stand for both: its first is `y`.

    >>> conditional_entropy([0, 1, 2, 3], given=["a", "a", "b", "b"], base=2)
    1.0
    """
    variables, data = spread_out(("y", "given"), (y, given), data)
    if isinstance(given, list) and not given:
        del variables["given"]
    source, groups = Request.of(reading, estimator).resolve(variables, data)
    return source.entropy(*groups) / unit(base)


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
