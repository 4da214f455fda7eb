"""Pictures of distributions and of a fit's progress. Each returns the axes that it draws on."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from infotheory import InputError
from infotheory.internal import Array, as_typed, axes_for, axes_for_bars, set_ticks, shortened
from maxent.distributions.result import Distribution, FiniteDistribution
from maxent.language.constraints import Constraint

__all__ = ["convergence", "distribution"]

_POINTS = 600
_MOST_BARS = 100
_MOST_LABELS = 40
_MOST_MARKS = 6
_TAIL = 1e-3


def distribution(result: Distribution, ax: Any = None) -> Any:
    """The density or probabilities of a fit, over the range that holds its mass.

    A constraint on the mean is marked by a line, and one on a probability by shading its event.
    Labels get bars, and two variables a heat map.

    >>> from maxent import E, Real, fit
    >>> t = Real(0, np.inf, name="t")
    >>> [text.get_text() for text in distribution(fit(E(t) == 2)).get_legend().get_texts()]
    ['E[t] == 2']
    """
    if not isinstance(result, Distribution):
        raise InputError(f"result must be a distribution from fit, not a {type(result).__name__}.")
    if len(result.variables) > 2:
        raise InputError("result has more than two variables. Plot a .marginal(variable).")
    if isinstance(result, FiniteDistribution):
        if len(result.variables) == 2:
            return _heat_map(result, ax)
        if result.variables[0].values.dtype.kind not in "iuf":
            return _labels(result, ax)
    return _numbers(result, axes_for(ax))


def _numbers(result: Any, ax: Any) -> Any:
    x, has_density = _points(result), hasattr(result, "pdf")
    height = result.pdf(x) if has_density else result.pmf(x)
    are_bars = not has_density and len(x) <= _MOST_BARS
    width = 0.8 * np.diff(x).min() if len(x) > 1 else 0.8

    def fill(where: Array, **style: Any) -> Any:
        if are_bars:
            return ax.bar(x, height * where, width, **style)
        return ax.fill_between(x, height, where=where, linewidth=0, **style)

    fill(np.ones(len(x), dtype=bool), color="C0", alpha=1 if are_bars else 0.15)
    if not are_bars:
        ax.plot(x, height, color="C0")
    marks = {}
    for number, constraint in enumerate(result.marked_constraints[:_MOST_MARKS], 1):
        if constraint.expectation.of_event:
            mark = fill(_holds(constraint, result, x), color=f"C{number}", alpha=0.7)
        else:
            mark = ax.axvline(result.mean(), color=f"C{number}", linestyle="--")
        marks[mark] = constraint.describe({}, digits=6)
    _add_legend(ax, marks)
    ax.set_ylim(bottom=0)
    if has_density:  # One that is infinite at an end would flatten all the rest.
        edges, step = np.linspace(x[0], x[-1], 61, retstep=True)
        ax.set_ylim(top=min(ax.get_ylim()[1], 2 * np.diff(result.cdf(edges)).max() / step))
    ax.locator_params(axis="x", nbins=6, integer=bool((x == np.rint(x)).all()))
    ax.set_xlabel(name := shortened(result.variables[0]), **as_typed([name]))
    ax.set_ylabel("density" if has_density else "probability")
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def _points(result: Any) -> Array:
    """Evenly spaced, and at the quantiles too, so that no narrow peak falls between them."""
    values = np.sort(result.variables[0].values) if isinstance(result, FiniteDistribution) else None
    if values is not None and len(values) <= _MOST_BARS:
        return values
    low, first, third, high = map(float, result.ppf([_TAIL, 0.25, 0.75, 1 - _TAIL]))
    reach = 10 * (third - first) or high - low  # A heavy tail must leave room for the body.
    low, high = max(low, first - reach), min(high, third + reach)
    margin = 0.15 * (high - low)
    least, most = map(float, result.ppf([0, 1]))
    even = np.linspace(max(low - margin, least), min(high + margin, most), _POINTS)
    quantiles = result.ppf(np.linspace(_TAIL, 1 - _TAIL, _POINTS))
    x = np.union1d(even, quantiles[(low <= quantiles) & (quantiles <= high)])
    if values is not None:
        return np.unique(values[np.minimum(np.searchsorted(values, x), len(values) - 1)])
    return x[np.isfinite(result.pdf(x))] if hasattr(result, "pdf") else np.unique(np.rint(x))


def _labels(result: FiniteDistribution, ax: Any) -> Any:
    """In the variable's order or, if there are many, the likeliest first."""
    (variable,) = result.variables
    values, shares = variable.values, result.pmf(variable.values)
    if len(values) > _MOST_LABELS:
        likeliest = np.argsort(-shares, kind="stable")[:_MOST_LABELS]
        values, shares = values[likeliest], shares[likeliest]
    ax, rows = axes_for_bars(ax, values.tolist()), np.arange(len(values))
    ax.barh(rows, shares, color="C0")
    # Events may overlap, so each gets a column of dots beside the bars.
    events, marks = [c for c in result.marked_constraints if c.expectation.of_event], {}
    for number, constraint in enumerate(events[:_MOST_MARKS], 1):
        inside = rows[_holds(constraint, result, values)]
        beside = np.full(len(inside), shares.max() * (1.02 + 0.04 * number))
        marks[ax.scatter(beside, inside, color=f"C{number}")] = constraint.describe({}, digits=6)
    _add_legend(ax, marks, loc="lower left", bbox_to_anchor=(0, 1))
    shown = f", the likeliest {len(values)} of {len(variable):,}" * (len(values) < len(variable))
    ax.set_xlabel(f"probability{shown}")
    return ax


def _heat_map(result: FiniteDistribution, ax: Any) -> Any:
    ax, (first, second) = axes_for(ax, 6.4, 5.0), result.variables
    shares = result.pmf(first.values[:, None], second.values[None, :])
    ax.figure.colorbar(
        ax.imshow(shares, "Blues", vmin=0, aspect="auto"), ax=ax, label="probability"
    )
    for axis, variable, turn in ((ax.yaxis, first, 0), (ax.xaxis, second, 90)):
        is_text = variable.values.dtype.kind == "O"
        set_ticks(axis, variable.values.tolist(), 25 if is_text else 10, rotation=turn * is_text)
        axis.set_label_text(name := shortened(variable), **as_typed([name]))
    return ax


def _holds(constraint: Constraint, result: Distribution, values: Array) -> Array:
    event = constraint.expectation.expression.evaluate({result.variables[0].key: values})
    return np.broadcast_to(event, values.shape).astype(bool)


def _add_legend(ax: Any, entries: Mapping[Any, object], **placing: Any) -> None:
    if not entries:
        return
    # The texts go in afterwards, since a legend would skip one that starts with an underscore.
    legend = ax.legend(list(entries), ["text"] * len(entries), frameon=False, **placing)
    for text, label in zip(legend.get_texts(), entries.values(), strict=True):
        text.set(text=(own := shortened(label, 60)), **as_typed([own]))


def convergence(result: Any, ax: Any = None) -> Any:
    """How far a `MaxEntClassifier`'s objective was from the least seen, at each iteration.

    `result` is a fitted classifier or, to compare solvers on one problem, a list or dict of them.

    >>> from maxent import MaxEntClassifier
    >>> convergence(MaxEntClassifier().fit([[0], [1], [2]], [0, 1, 1])).get_yscale()
    'log'
    """
    models = result if isinstance(result, Mapping | list | tuple) else [result]
    named = (
        models.items()
        if isinstance(models, Mapping)
        else ((getattr(m, "solver", ""), m) for m in models)
    )
    histories = [(name, np.asarray(getattr(model, "history_", ()))) for name, model in named]
    if not histories or not all(len(history) for _, history in histories):
        raise InputError("result must be a MaxEntClassifier after fit, or a list or dict of those.")
    ax, least = axes_for(ax), min(history.min() for _, history in histories)
    rounding, lines = 1e-15 * (abs(least) or 1), {}
    for name, history in histories:
        gaps = np.maximum(history - least, rounding)
        (line,) = ax.plot(np.arange(1, len(gaps) + 1), gaps, marker="." if len(gaps) < 50 else "")
        lines[line] = name
    _add_legend(ax, lines)
    is_long = max(len(history) for _, history in histories) > 200
    ax.set(xlabel="iteration", ylabel="objective above its least", yscale="log")
    if is_long:
        ax.set_xscale("log")
    else:
        ax.locator_params(axis="x", integer=True)
    ax.spines[["top", "right"]].set_visible(False)
    return ax
