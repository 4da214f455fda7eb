"""Pictures of distributions and of a fit's progress. Each returns the axes that it draws on."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from infotheory import InputError
from infotheory.internal import Array, drawing
from maxent.distributions.result import Distribution, FiniteDistribution
from maxent.language.constraints import Constraint

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from maxent.classifier.estimator import MaxEntClassifier

__all__ = ["convergence", "distribution"]

# Beyond these, numbers get a curve in place of bars, and labels and constraints are left out.
_MOST_BARS = 100
_MOST_LABELS = 40
_MOST_MARKS = 6
# A bar's width, as a share of the least distance between two.
_BAR_WIDTH = 0.8
# The legend's widest entry, in characters, and the significant digits of a target there.
_WIDEST_ENTRY = 60
_TARGET_DIGITS = 6

# A curve has this many evenly spaced points, and as many quantiles.
_CURVE_POINTS = 600
# It leaves out this much of each tail, and what lies this many interquartile ranges beyond the
# quartiles. It is then widened at each end by this share.
_TAIL = 1e-3
_FENCE = 10
_MARGIN = 0.15
# A density is shown up to twice the tallest bar of a histogram with this many bins.
_HISTOGRAM_BINS = 60

# Dots for events stand this far to the right of the longest bar, and this far apart, as shares.
_DOTS_START = 1.02
_DOTS_SPACING = 0.04
_HEAT_MAP_INCHES = 6.4, 5.0
_MOST_TEXT_TICKS = 25
_MOST_NUMBER_TICKS = 10

# A gap to the least objective is drawn as at least this share of it, since 0 has no logarithm.
_LEAST_GAP = 1e-15
# Fewer iterations than this get a dot each, and more than this a logarithmic axis.
_FEW_ITERATIONS = 50
_MANY_ITERATIONS = 200


def distribution(result: Distribution, ax: Axes | None = None) -> Axes:
    """The density or probabilities of a fit, over the range that holds its mass.

    A constraint on the mean is marked by a line, and one on a probability by shading its event.
    Labels get bars, and two variables a heat map.

    Parameters
    ----------
    result : Distribution
        A result of `fit`, of one or two variables.
    ax : matplotlib Axes, optional
        Where to draw. The default is a new figure.

    Returns
    -------
    matplotlib Axes
        Those that it drew on.

    Examples
    --------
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
            return _draw_heat_map(result, ax)
        if result.variables[0].values.dtype.kind not in "iuf":
            return _draw_labels(result, ax)
    return _draw_numbers(result, drawing.axes_for(ax))


def convergence(
    result: MaxEntClassifier | Sequence[MaxEntClassifier] | Mapping[Any, MaxEntClassifier],
    ax: Axes | None = None,
) -> Axes:
    """How far a `MaxEntClassifier`'s objective was from the least seen, at each iteration.

    Parameters
    ----------
    result : MaxEntClassifier, or a list or dict of them
        Fitted classifiers. Several compare solvers on one problem. The legend shows a dict's keys,
        and otherwise each one's `solver`.
    ax : matplotlib Axes, optional
        Where to draw. The default is a new figure.

    Returns
    -------
    matplotlib Axes
        Those that it drew on.

    Examples
    --------
    >>> from maxent import MaxEntClassifier
    >>> convergence(MaxEntClassifier().fit([[0], [1], [2]], [0, 1, 1])).get_yscale()
    'log'
    """
    names, histories = _named_histories(result)
    axes: Axes = drawing.axes_for(ax)
    least = min(history.min() for history in histories)
    least_gap = _LEAST_GAP * (abs(least) or 1)
    legend = {}
    for name, history in zip(names, histories, strict=True):
        gaps = np.maximum(history - least, least_gap)
        marker = "." if len(gaps) < _FEW_ITERATIONS else ""
        (line,) = axes.plot(np.arange(1, len(gaps) + 1), gaps, marker=marker)
        legend[line] = name
    _add_legend(axes, legend)
    axes.set(xlabel="iteration", ylabel="objective above its least", yscale="log")
    if max(map(len, histories)) > _MANY_ITERATIONS:
        axes.set_xscale("log")
    else:
        axes.locator_params(axis="x", integer=True)
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def _named_histories(classifiers: object) -> tuple[list[object], list[Array]]:
    if isinstance(classifiers, Mapping):
        names, models = list(classifiers.keys()), list(classifiers.values())
    else:
        models = list(classifiers) if isinstance(classifiers, list | tuple) else [classifiers]
        names = [getattr(model, "solver", "") for model in models]
    histories = [np.asarray(getattr(model, "history_", ())) for model in models]
    if not histories or not all(map(len, histories)):
        raise InputError("result must be a MaxEntClassifier after fit, or a list or dict of those.")
    return names, histories


def _draw_numbers(fitted: Any, ax: Axes) -> Axes:
    """For a distribution with either `pdf` or `pmf`."""
    x = _points_to_draw(fitted)
    has_density = hasattr(fitted, "pdf")
    heights = fitted.pdf(x) if has_density else fitted.pmf(x)
    as_bars = not has_density and len(x) <= _MOST_BARS

    def shade(where: Array, color: str, alpha: float) -> object:
        if not as_bars:
            return ax.fill_between(x, heights, where=where, linewidth=0, color=color, alpha=alpha)
        spacing = np.diff(x).min() if len(x) > 1 else 1
        bar_heights = np.where(where, heights, 0)
        return ax.bar(x, bar_heights, _BAR_WIDTH * spacing, color=color, alpha=alpha)

    shade(np.ones(len(x), dtype=bool), "C0", alpha=1 if as_bars else 0.15)
    if not as_bars:
        ax.plot(x, heights, color="C0")
    legend = {}
    for number, constraint in enumerate(fitted.marked_constraints[:_MOST_MARKS], 1):
        if constraint.expectation.of_event:
            mark = shade(_is_in_event(x, constraint, fitted), f"C{number}", alpha=0.7)
        else:
            mark = ax.axvline(fitted.mean(), color=f"C{number}", linestyle="--")
        legend[mark] = constraint.describe({}, digits=_TARGET_DIGITS)
    _add_legend(ax, legend)

    ax.set_ylim(bottom=0)
    if has_density:  # One that is infinite at an end would flatten all the rest.
        edges, width = np.linspace(x[0], x[-1], _HISTOGRAM_BINS + 1, retstep=True)
        tallest = np.diff(fitted.cdf(edges)).max() / width
        ax.set_ylim(top=min(ax.get_ylim()[1], 2 * tallest))
    ax.locator_params(axis="x", nbins=6, integer=bool((x == np.rint(x)).all()))
    name = drawing.shortened(fitted.variables[0])
    ax.set_xlabel(name, **drawing.as_typed([name]))
    ax.set_ylabel("density" if has_density else "probability")
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def _points_to_draw(fitted: Any) -> Array:
    """Values of the variable, in increasing order."""
    if isinstance(fitted, FiniteDistribution):
        values = np.sort(fitted.variables[0].values)
        if len(values) <= _MOST_BARS:
            return values
        next_above = np.searchsorted(values, _points_over_the_mass(fitted))
        return np.unique(values[np.minimum(next_above, len(values) - 1)])
    x = _points_over_the_mass(fitted)
    if hasattr(fitted, "pdf"):
        is_drawable: Array = np.isfinite(fitted.pdf(x))
        return x[is_drawable]
    return np.unique(np.rint(x))


def _points_over_the_mass(fitted: Distribution) -> Array:
    """Evenly spaced, and at the quantiles too, so that no narrow peak falls between them."""

    def quantiles_at(shares: Sequence[float] | Array) -> Array:
        return np.asarray(fitted.ppf(shares), dtype=np.float64)

    low, first_quartile, third_quartile, high = quantiles_at([_TAIL, 0.25, 0.75, 1 - _TAIL])
    if first_quartile < third_quartile:  # A heavy tail must leave room for the body.
        reach = _FENCE * (third_quartile - first_quartile)
        low = max(low, first_quartile - reach)
        high = min(high, third_quartile + reach)
    margin = _MARGIN * (high - low)
    least, most = quantiles_at([0, 1])
    even = np.linspace(max(low - margin, least), min(high + margin, most), _CURVE_POINTS)
    quantiles = quantiles_at(np.linspace(_TAIL, 1 - _TAIL, _CURVE_POINTS))
    return np.union1d(even, quantiles[(low <= quantiles) & (quantiles <= high)])


def _draw_labels(fitted: FiniteDistribution, ax: Axes | None) -> Axes:
    """In the variable's order or, if there are many, the likeliest first."""
    (variable,) = fitted.variables
    labels = variable.values
    shares = np.asarray(fitted.pmf(labels))
    title = "probability"
    if len(labels) > _MOST_LABELS:
        likeliest = np.argsort(-shares, kind="stable")[:_MOST_LABELS]
        labels, shares = labels[likeliest], shares[likeliest]
        title += f", the likeliest {_MOST_LABELS} of {len(variable):,}"
    axes: Axes = drawing.axes_for_bars(ax, labels.tolist())
    rows = np.arange(len(labels))
    axes.barh(rows, shares, color="C0")

    # Events may overlap, so each gets a column of dots beside the bars.
    on_events = [c for c in fitted.marked_constraints if c.expectation.of_event]
    legend = {}
    for number, constraint in enumerate(on_events[:_MOST_MARKS], 1):
        event_rows = rows[_is_in_event(labels, constraint, fitted)]
        x = shares.max() * (_DOTS_START + _DOTS_SPACING * number)
        dots = axes.scatter(np.full(len(event_rows), x), event_rows, color=f"C{number}")
        legend[dots] = constraint.describe({}, digits=_TARGET_DIGITS)
    _add_legend(axes, legend, loc="lower left", bbox_to_anchor=(0, 1))
    axes.set_xlabel(title)
    return axes


def _draw_heat_map(fitted: FiniteDistribution, ax: Axes | None) -> Axes:
    axes: Axes = drawing.axes_for(ax, *_HEAT_MAP_INCHES)
    down, across = fitted.variables
    shares = fitted.pmf(down.values[:, None], across.values[None, :])
    image = axes.imshow(shares, "Blues", vmin=0, aspect="auto")
    axes.figure.colorbar(image, ax=axes, label="probability")
    for axis, variable, text_rotation in ((axes.yaxis, down, 0), (axes.xaxis, across, 90)):
        if variable.values.dtype.kind == "O":
            drawing.set_ticks(
                axis, variable.values.tolist(), _MOST_TEXT_TICKS, rotation=text_rotation
            )
        else:
            drawing.set_ticks(axis, variable.values.tolist(), _MOST_NUMBER_TICKS, rotation=0)
        name = drawing.shortened(variable)
        axis.set_label_text(name, **drawing.as_typed([name]))
    return axes


def _is_in_event(values: Array, constraint: Constraint, fitted: Distribution) -> Array:
    """For a constraint on the probability of an event."""
    event = constraint.expectation.expression.evaluate({fitted.variables[0].key: values})
    return np.broadcast_to(event, values.shape).astype(bool)


def _add_legend(ax: Axes, entries: Mapping[Any, object], **placing: Any) -> None:
    if not entries:
        return
    # The texts go in afterwards, since a legend would skip one that starts with an underscore.
    legend = ax.legend(list(entries), ["text"] * len(entries), frameon=False, **placing)
    for text, entry in zip(legend.get_texts(), entries.values(), strict=True):
        label = drawing.shortened(entry, _WIDEST_ENTRY)
        text.set(text=label, **drawing.as_typed([label]))
