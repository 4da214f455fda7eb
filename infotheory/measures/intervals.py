"""Confidence intervals for entropies, information and divergences.

No rows are resampled. A bootstrap inherits the bias of the estimate, so it almost never covers 0.
"""

from __future__ import annotations

import dataclasses
import inspect
import math
import numbers
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from infotheory.aliases import Variable
from infotheory.arguments import Request, Source, has_continuous, unit
from infotheory.columns.sample import Sample
from infotheory.distributions.comparisons import TwoTables
from infotheory.distributions.shuffled import ShuffledTable
from infotheory.distributions.table import Table
from infotheory.distributions.tabulation import gathered
from infotheory.errors import InputError
from infotheory.measures import continuous_intervals, label_intervals
from infotheory.measures.alignment import compare_sides, locate_sides
from infotheory.measures.divergence import (
    cross_entropy,
    divergence_request,
    jensen_shannon_divergence,
    kl_divergence,
    shannon_request,
)
from infotheory.measures.formulas import RESTATE, for_interval
from infotheory.measures.information import as_correlation, information_correlation
from infotheory.measures.label_intervals import Bounds
from infotheory.partitions.sample import Observations, Partitioned
from infotheory.reading.options import Options
from infotheory.reading.pipeline import read

_DIVERGENCES = (kl_divergence, cross_entropy, jensen_shannon_divergence)
_MEASURES = (*RESTATE, *_DIVERGENCES)


@dataclass(frozen=True)
class Interval:
    """A confidence interval for the true value of a measure.

    Parameters
    ----------
    estimate : float
        The measure of the sample. Where the bias of plain counting puts that outside the interval,
        it is the measure less its bias.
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

    For labels, it lies around the measure less its bias, and its width comes from the variance of
    the pointwise values. For continuous columns, the spread and drift of the estimate over disjoint
    parts of the rows give its error and its bias (Holmes and Nemenman, 2019).

    Parameters
    ----------
    measure : function
        `entropy`, `joint_entropy`, `conditional_entropy`, `differential_entropy`,
        `mutual_information`, `information_correlation`, `total_correlation`,
        `interaction_information`, `kl_divergence`, `cross_entropy` or `jensen_shannon_divergence`.
    *args : observations or column names
        The measure's variables.
    level : float, default 0.95
        How often the interval should hold the true value.
    **options : any
        The measure's options.

    Returns
    -------
    Interval
        It always holds its `estimate`.

    Examples
    --------
    >>> from infotheory import entropy
    >>> interval = confidence_interval(entropy, [0, 1, 1, 1] * 250, base=2)
    >>> print(f"{interval.low:.2f} < {interval.estimate:.2f} < {interval.high:.2f}")
    0.77 < 0.81 < 0.85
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
    estimate = float(estimate)  # Not NumPy's.
    shared = (field.name for field in dataclasses.fields(Options))
    settings = Options(**{name: call.arguments[name] for name in shared if name in call.arguments})
    find = _of_divergence if measure in _DIVERGENCES else _of_entropies
    if measure is information_correlation:
        nats = -math.log1p(-(estimate**2)) / 2 if estimate < 1 else math.inf
        bounds = find(measure, call.arguments, settings, nats, float(level))
        low, high = as_correlation(bounds.low), as_correlation(bounds.high)
    else:
        nats_a_unit = unit(call.arguments["base"])
        bounds = find(measure, call.arguments, settings, estimate * nats_a_unit, float(level))
        low, high = bounds.low / nats_a_unit, bounds.high / nats_a_unit
        is_plain = call.arguments["estimator"] in ("auto", "plugin")
        if is_plain and bounds.corrected is not None and not _holds(low, high, estimate):
            estimate = bounds.corrected / nats_a_unit
    return Interval(estimate, min(low, estimate), max(high, estimate))


def _holds(low: float, high: float, estimate: float) -> bool:
    return low <= estimate <= high or math.isclose(estimate, low) or math.isclose(estimate, high)


def _of_entropies(
    measure: Any, call: Mapping[str, Any], options: Options, nats: float, level: float
) -> Bounds:
    request, found, formula = RESTATE[measure](call, options)
    _check_in_memory([found], request)
    if isinstance(found, Sample):
        rows, plan = read(found, request.options, request.purpose)
        sample = plan.without_choices().apply(rows)
        if math.isinf(nats):
            return Bounds(nats, nats)
        if request.estimator == "gaussian" or has_continuous(sample):
            return Bounds(*continuous_intervals.of_formula(sample, request, formula, nats, level))
        source = request.estimate_from(sample)
    else:
        source = request.source(found)
    if not isinstance(source, Table | ShuffledTable):
        raise _no_sample_size()
    table = gathered(source)
    table.require_n("An interval")
    return label_intervals.of_table(table, formula, level)


def _of_divergence(
    measure: Any, call: Mapping[str, Any], options: Options, nats: float, level: float
) -> Bounds:
    estimator = call["estimator"]
    build = shannon_request if measure is jensen_shannon_divergence else divergence_request
    request = for_interval(build(options, estimator))
    sides = locate_sides(call["p"], call["q"], call["data"], request)
    _check_in_memory(sides, request)
    if estimator == "shrinkage":  # The interval needs the counts as they are.
        request = dataclasses.replace(request, estimator="plugin")
    comparison = compare_sides(sides[0], sides[1], request)
    less_entropy = measure is kl_divergence
    if isinstance(comparison, TwoTables):
        if all(side.is_exact for side in comparison.sides()):
            raise _no_sample_size()
        if measure is jensen_shannon_divergence:
            return label_intervals.of_jensen_shannon(comparison, level)
        return label_intervals.of_cross_entropy(comparison, level, less_entropy)
    if not any(isinstance(side, Sample) for side in sides):
        raise _no_sample_size()
    if math.isinf(nats):
        return Bounds(nats, nats)
    ends = continuous_intervals.of_divergence(comparison, sides, request, level, less_entropy)
    return Bounds(*ends)


def _check_in_memory(found: Sequence[Observations | Source], request: Request) -> None:
    if request.estimator == "gaussian" and any(isinstance(rows, Partitioned) for rows in found):
        raise InputError(
            "An interval for continuous columns needs the rows in memory. Pass bins= to count, or "
            "a sample, as from .sample(frac=0.01).compute()."
        )


def _no_sample_size() -> InputError:
    return InputError(
        "An interval needs a sample size, which a stated distribution lacks. Pass observations or "
        "whole counts."
    )
