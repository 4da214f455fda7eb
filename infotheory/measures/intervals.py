"""Confidence intervals for entropies and mutual information.

No rows are resampled. A bootstrap inherits the bias of the estimate, so it almost never covers 0,
and its duplicates break neighbour estimators.
"""

from __future__ import annotations

import dataclasses
import inspect
import math
import numbers
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from infotheory.aliases import (
    Variable,
)
from infotheory.arguments import (
    ANY_DATA,
    Request,
    Source,
    has_continuous,
    spread_out,
    unit,
    with_given,
)
from infotheory.columns.column import Labels, Numbers
from infotheory.columns.sample import Axes, Sample, all_axes
from infotheory.distributions.points import Points
from infotheory.distributions.shuffled import ShuffledTable
from infotheory.distributions.table import Table
from infotheory.distributions.tabulation import gathered
from infotheory.errors import InputError
from infotheory.estimators import plugin
from infotheory.estimators.ranks import canonical_order, dense_ranks, uniforms
from infotheory.estimators.small_sample import chao_shen
from infotheory.measures.entropy import (
    conditional_entropy,
    continuous_request,
    differential_entropy,
    entropy,
    joint_entropy,
    numbered,
)
from infotheory.measures.information import locate_information, mutual_information
from infotheory.partitions.sample import Partitioned
from infotheory.reading.options import Options
from infotheory.reading.pipeline import read
from infotheory.runtime import interrupts
from infotheory.runtime.arrays import Array

_MEASURES = (entropy, joint_entropy, conditional_entropy, differential_entropy, mutual_information)
# The rows are split into this many parts, in this many ways.
_PARTS = 8
_SPLITS = 8
# The splits take sequences of their own, apart from those that spread ties.
_FIRST_SEQUENCE = 99


@dataclass(frozen=True)
class Interval:
    """A confidence interval for the true value of a measure.

    Parameters
    ----------
    estimate : float
        The measure of the sample.
    low, high : float
        The ends of the interval.
    """

    estimate: float
    low: float
    high: float

    def __repr__(self) -> str:
        return f"Interval(estimate={self.estimate:.6g}, low={self.low:.6g}, high={self.high:.6g})"


def confidence_interval(
    measure: Callable[..., float | pd.Series],
    *args: Variable,
    level: float = 0.95,
    **options: object,
) -> Interval:
    """An interval for `measure(*args, **options)`.

    For labels it spans estimators whose biases point opposite ways, plus the jackknife's error.
    For continuous columns, the spread and drift of the estimate over disjoint parts of the rows
    give its error and its bias (Holmes and Nemenman, 2019).

    Parameters
    ----------
    measure : function
        `entropy`, `joint_entropy`, `conditional_entropy`, `differential_entropy` or
        `mutual_information`.
    *args : observations or column names
        The measure's variables.
    level : float, default 0.95
        How often the interval should hold the true value.
    **options : any
        The measure's options.

    Returns
    -------
    Interval
        It always holds the estimate.

    Examples
    --------
    >>> interval = confidence_interval(entropy, [0, 1, 1, 1] * 250, base=2)
    >>> print(f"{interval.low:.2f} < {interval.estimate:.2f} < {interval.high:.2f}")
    0.76 < 0.81 < 0.86
    """
    if not any(measure is known for known in _MEASURES):
        names = ", ".join(f"it.{known.__name__}" for known in _MEASURES)
        raise InputError(f"measure must be one of the functions {names}, not {measure!r}.")
    if not isinstance(level, numbers.Real) or not 0 < level < 1:
        raise InputError(f"level must lie between 0 and 1, such as 0.95, not {level!r}.")
    call = inspect.signature(measure).bind(*args, **options)
    call.apply_defaults()
    if call.arguments.get("normalize") is not None:
        raise InputError("normalize has no interval. Leave it out.")
    estimate = measure(*args, **options)
    if not isinstance(estimate, float):
        raise InputError("x must be one column. Use joint_entropy for several together.")
    request, found, quantity = _restate(measure, call.arguments)
    if isinstance(found, Partitioned) and request.estimator == "gaussian":
        raise InputError(
            "An interval for continuous columns needs the rows in memory. Pass bins= to count, or "
            "a sample, as from .sample(frac=0.01).compute()."
        )
    if isinstance(found, Sample):
        rows, plan = read(found, request.options, request.purpose)
        sample = plan.without_choices().apply(rows)
        if math.isinf(estimate):
            return Interval(estimate, estimate, estimate)
        if request.estimator == "gaussian" or has_continuous(sample):
            low, high = _from_parts(sample, request, quantity, float(level))
        else:
            low, high = _from_counts(request.estimate_from(sample), quantity, float(level))
    else:
        low, high = _from_counts(request.source(found), quantity, float(level))
    nats = unit(call.arguments["base"])
    return Interval(estimate, min(low / nats, estimate), max(high / nats, estimate))


@dataclass
class _Quantity:
    """I(X;Y|Z) or, without `x`, H(Y|Z)."""

    y: Axes
    given: Axes = ()
    x: Axes = ()

    def terms(self) -> list[tuple[int, Axes]]:
        """As a sum of entropies with signs."""
        x, y, z = self.x, self.y, self.given
        terms = [(1, y + z), (-1, z)] + ([(1, x + z), (-1, x + y + z)] if x else [])
        return [(sign, axes) for sign, axes in terms if axes]


def _restate(measure: Any, arguments: dict[str, Any]) -> tuple[Request, Any, _Quantity]:
    """The measure's request, its variables as they were passed, and what it asks of them."""
    shared = (field.name for field in dataclasses.fields(Options))
    options = Options(**{name: arguments[name] for name in shared if name in arguments})
    estimator, data = arguments["estimator"], arguments["data"]
    if measure is mutual_information:
        variables = arguments["x"], arguments["y"], arguments["given"]
        request, found, (x, y, given) = locate_information(*variables, data, options, estimator)
        return request, found, _Quantity(y, given, x)
    if measure is conditional_entropy:
        request = Request.of(options, estimator, ANY_DATA)
        named, data = spread_out(("y", "given"), (arguments["y"], arguments["given"]), data)
        found, groups = request.locate(with_given({"y": named["y"]}, named["given"]), data)
        return request, found, _Quantity(*groups)
    if measure is differential_entropy:
        request = continuous_request(options, estimator)
    else:
        request = Request.of(options, estimator, (estimator,), "labels")
    found, groups = request.locate(numbered(arguments.get("xs") or (arguments["x"],)), data)
    return request, found, _Quantity(all_axes(groups))


def _from_counts(source: Source, quantity: _Quantity, level: float) -> tuple[float, float]:
    from scipy.special import ndtri, xlog1py

    if not isinstance(source, Table | ShuffledTable):
        raise InputError("An interval needs a sample size, which this distribution lacks.")
    source = gathered(source)
    n = source.require_n("An interval")
    scale = n / float(source.counts.sum())
    table = Table(source.axes, source.counts, True, source.squares)
    counts = table.counts * scale
    # What each cell's rows add: n·H less (n - 1) times H without that row.
    pseudo_values = np.zeros(len(counts))
    counted = covered = 0.0
    for sign, axes in quantity.terms():
        margin = table.margin(axes) * scale
        counted += sign * float(plugin.entropy(margin))
        covered += sign * chao_shen(margin[margin > 0], 0)
        for direction, total in ((sign, np.array(n)), (-sign, table.totals(axes) * scale)):
            # t ln t - (t - 1) ln(t - 1), in a form that does not cancel when t is large.
            t = np.maximum(total, 1)
            pseudo_values += direction * (np.log(t) - xlog1py(t - 1, -1 / t))
    jackknife = float(counts @ pseudo_values) / n
    squares = counts if table.squares is None else table.squares * scale**2
    variance = float(squares @ (pseudo_values - jackknife) ** 2) / (n * max(n - 1, 1))
    # Where labels go unseen, the jackknife removes only part of the bias, so it is taken twice.
    candidates = [counted, 2 * jackknife - counted, covered]
    if quantity.x:
        candidates.append(counted - table.chance(quantity.x, quantity.y, quantity.given))
    elif quantity.given:
        candidates.append(counted + table.chance(quantity.given, quantity.y))
    # A label of probability about 1/n may well be absent, and then no variance shows it.
    z = float(ndtri((1 + level) / 2))
    unseen = z * z / 2 * math.log(n + 1) / n
    margin_of_error = math.sqrt(z * z * variance + unseen**2)
    return max(min(candidates) - margin_of_error, 0.0), max(candidates) + margin_of_error


def _from_parts(
    sample: Sample, request: Request, quantity: _Quantity, level: float
) -> tuple[float, float]:
    from scipy.special import stdtrit

    if sample.weights is not None and sample.weights.are_rows:
        sample = sample.repeated("An interval for continuous columns")
    rows = sample.rows
    needed = _PARTS * (request.fewest_rows(sample) + len(sample.columns))
    if rows < needed:
        raise InputError(f"An interval for these columns needs {needed} rows, not {rows}.")

    def estimate(part: Sample) -> float:
        source = request.estimate_from(part)
        if not quantity.x:
            return source.entropy(quantity.y, quantity.given)
        if isinstance(source, Points):
            return source.information(quantity.x, quantity.y, quantity.given, floor=False)
        return source.information(quantity.x, quantity.y, quantity.given)

    whole = estimate(sample)
    order = _canonical(sample)
    splits = (
        np.array_split(order[interrupts.argsort(uniforms(rows, _FIRST_SEQUENCE + split))], _PARTS)
        for split in range(_SPLITS)
    )
    parts = np.array([[estimate(sample.take(part)) for part in split] for split in splits])
    if not np.isfinite(parts).all():
        raise InputError("These rows are too few or too tied for an interval. Pass bins= to count.")
    error = math.sqrt(parts.var(axis=1, ddof=1).mean() / _PARTS)
    margin = float(stdtrit((_PARTS - 1) * _SPLITS, (1 + level) / 2)) * error
    # The estimate moved this far as the rows grew eightfold, and may have as far again to go.
    drift = whole - float(parts.mean())
    low, high = whole + min(drift, 0) - margin, whole + max(drift, 0) + margin
    if not quantity.x and has_continuous(sample.select(quantity.y)):
        return low, high  # A differential entropy may be below 0.
    return max(low, 0.0), max(high, margin)


def _canonical(sample: Sample) -> Array:
    ranks = [dense_ranks(c.filled()) for c in sample.columns if isinstance(c, Numbers)]
    labels = [column.codes for column in sample.columns if isinstance(column, Labels)]
    if sample.weights is not None:
        ranks.append(dense_ranks(sample.weights.values))
    return canonical_order(ranks or [np.zeros(len(labels[0]), dtype=np.int64)], labels)[0]
