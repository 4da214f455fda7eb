"""Pictures of rankings, matrices and terms. Each draws on `ax`, or a new figure, and returns it."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from infotheory.errors import InputError, check_count
from infotheory.glossary import documented
from infotheory.runtime.drawing import as_typed, axes_for, axes_for_bars, set_ticks, shortened

if TYPE_CHECKING:
    from matplotlib.axes import Axes

__all__ = ["matrix", "ranking", "terms"]

_GREY = "0.85"
_MOST_BARS = 48
# A heat map names at most this many columns, and past the second number it does so in small type.
_MOST_TICKS = 70
_MOST_TICKS_IN_FULL_SIZE = 20
# Its side grows from the least with its ticks and its longest name. All are in inches.
_LEAST_SIDE = 3
_INCHES_A_TICK = 0.11
_INCHES_A_LETTER = 0.09
_COLORBAR_WIDTH = 1


@documented
def ranking(result: pd.DataFrame, ax: Axes | None = None, *, top: int | None = 30) -> Axes:
    """Bars for the first `top` rows of `rank_features` or `select_features`.

    A pale bar behind a feature's is the information that chance alone gives it.

    Parameters
    ----------
    result : DataFrame
        From `rank_features` or `select_features`.
    top : int or None, default 30
        How many features to show. None shows all.
    {shared}

    Returns
    -------
    matplotlib Axes
        Those that were drawn on.

    Examples
    --------
    >>> from infotheory import rank_features
    >>> ranking(rank_features(pd.DataFrame({"sky": list("ssrr")}), [1, 1, 0, 0])).get_xlabel()
    'mutual information'
    """
    is_selection = "score" in getattr(result, "columns", ())
    needed = {"score"} if is_selection else {"mi", "adjusted_mi"}
    _check_result(result, "rank_features or select_features", needed)
    _check_top(top)
    shown = result.iloc[:top]
    ax = axes_for_bars(ax, shown.index)
    rows = np.arange(len(shown))
    if is_selection:
        ax.barh(rows, shown["score"], color="C0")
        ax.set_xlabel("score when picked")
    else:
        ax.barh(rows, shown["mi"], color=_GREY, label="by chance")
        ax.barh(rows, shown["adjusted_mi"], color="C0", label="beyond chance")
        ax.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, frameon=False, borderaxespad=0)
        ax.set_xlabel("mutual information")
    if len(shown) < len(result):
        ax.set_title(f"First {len(shown):,} of {len(result):,}", loc="left", fontsize="medium")
    return ax


@documented
def matrix(result: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """A heat map of `mi_matrix`. The diagonal, which would swamp the rest, and NaN are grey.

    Past 70 columns, only some are named.

    Parameters
    ----------
    result : DataFrame
        From `mi_matrix`, or a part of one with the same rows as columns.
    {shared}

    Returns
    -------
    matplotlib Axes
        Those that were drawn on.

    Examples
    --------
    >>> from infotheory import mi_matrix
    >>> len(matrix(mi_matrix(pd.DataFrame({"a": [0, 1], "b": [1, 0]}))).get_xticklabels())
    2
    """
    if not (isinstance(result, pd.DataFrame) and result.index.equals(result.columns)):
        raise InputError("result must be a square table from mi_matrix, or a square part of one.")
    values = result.to_numpy(dtype=np.float64, na_value=np.nan, copy=True)
    np.fill_diagonal(values, np.nan)
    longest_name = max((len(shortened(name)) for name in result.index), default=0)
    ticks = min(len(values), _MOST_TICKS)
    side = _LEAST_SIDE + _INCHES_A_TICK * ticks + _INCHES_A_LETTER * longest_name
    ax = axes_for(ax, side + _COLORBAR_WIDTH, side)
    highest = values[np.isfinite(values)].max(initial=0)
    if highest == 0:  # A scale of colours needs some range.
        highest = 1
    image = ax.imshow(np.minimum(values, highest), "Blues", vmin=0, vmax=highest)
    image.set_cmap(image.get_cmap().with_extremes(bad=_GREY))
    end = "max" if np.isinf(values).any() else "neither"
    ax.figure.colorbar(image, ax=ax, label="mutual information", shrink=0.7, extend=end)
    size = "medium" if ticks <= _MOST_TICKS_IN_FULL_SIZE else "x-small"
    set_ticks(ax.xaxis, result.columns, _MOST_TICKS, fontsize=size, rotation=90)
    set_ticks(ax.yaxis, result.index, _MOST_TICKS, fontsize=size)
    return ax


@documented
def terms(result: pd.DataFrame, ax: Axes | None = None, *, top: int | None = 10) -> Axes:
    """Bars for the first `top` terms of each label in `rank_terms`, in a colour for each label.

    A term that points away from its label goes left.

    Parameters
    ----------
    result : DataFrame
        From `rank_terms`.
    top : int or None, default 10
        How many terms each label gets. Many labels get fewer each, so that there are about 48 bars.
        None shows all.
    {shared}

    Returns
    -------
    matplotlib Axes
        Those that were drawn on.

    Examples
    --------
    >>> from infotheory import rank_terms
    >>> ax = terms(rank_terms(["win $5", "see you"], ["spam", "ham"]), top=1)
    >>> [tick.get_text() for tick in ax.get_yticklabels()]
    ['see', '$']
    """
    _check_result(result, "rank_terms", {"label", "term", "mi", "sign"})
    _check_top(top)
    groups = [rows for _, rows in result.groupby("label", sort=False, observed=True)]
    if top is not None and groups:
        bars_each = min(top, max(_MOST_BARS // len(groups), 1))
        groups = [rows.iloc[:bars_each] for rows in groups]
    ax = axes_for_bars(ax, [term for rows in groups for term in rows["term"]])
    start = 0
    for number, rows in enumerate(groups):
        color = f"C{number}"
        places = start + np.arange(len(rows))
        ax.barh(places, np.where(rows["sign"] < 0, -rows["mi"], rows["mi"]), color=color)
        label = shortened(rows["label"].iloc[0])
        ax.annotate(
            label,
            (1.02, places.mean()),  # Just right of the axes, beside its bars.
            xycoords=("axes fraction", "data"),
            va="center",
            color=color,
            **as_typed([label]),
        )
        start += len(rows)
    ax.set_xlabel("mutual information with the label")
    return ax


def _check_result(result: object, source: str, columns: set[str]) -> None:
    if not (isinstance(result, pd.DataFrame) and columns <= set(result.columns)):
        raise InputError(f"result must be a table from {source}, with its columns.")


def _check_top(top: int | None) -> None:
    if top is not None:
        check_count("top", top)
