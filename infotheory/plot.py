"""Pictures of rankings, matrices and terms. Each draws on `ax`, or a new figure, and returns it."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from infotheory.errors import InputError, check_count
from infotheory.runtime.drawing import as_typed, axes_for, axes_for_bars, set_ticks, shortened

__all__ = ["matrix", "ranking", "terms"]

_MOST_TICKS = 70
_MOST_BARS = 48


def ranking(result: pd.DataFrame, ax: Any = None, *, top: int | None = 30) -> Any:
    """Bars for the first `top` rows of `rank_features` or `select_features`.

    A pale bar behind a feature's is the information that chance alone gives it.

    >>> from infotheory import rank_features
    >>> ranking(rank_features(pd.DataFrame({"sky": list("ssrr")}), [1, 1, 0, 0])).get_xlabel()
    'mutual information'
    """
    needed = {"score"} if "score" in getattr(result, "columns", ()) else {"mi", "adjusted_mi"}
    _check_result(result, "rank_features or select_features", needed)
    _check_top(top)
    shown = result.iloc[:top]
    ax, rows = axes_for_bars(ax, shown.index), np.arange(len(shown))
    if "score" in shown:
        ax.barh(rows, shown["score"], color="C0")
        ax.set_xlabel("score when picked")
    else:
        ax.barh(rows, shown["mi"], color="0.85", label="by chance")
        ax.barh(rows, shown["adjusted_mi"], color="C0", label="beyond chance")
        ax.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, frameon=False, borderaxespad=0)
        ax.set_xlabel("mutual information")
    if len(shown) < len(result):
        ax.set_title(f"First {len(shown):,} of {len(result):,}", loc="left", fontsize="medium")
    return ax


def matrix(result: pd.DataFrame, ax: Any = None) -> Any:
    """A heat map of `mi_matrix`. The diagonal, which would swamp the rest, and NaN are grey.

    Past 70 columns, only some are named.

    >>> from infotheory import mi_matrix
    >>> len(matrix(mi_matrix(pd.DataFrame({"a": [0, 1], "b": [1, 0]}))).get_xticklabels())
    2
    """
    if not (isinstance(result, pd.DataFrame) and result.index.equals(result.columns)):
        raise InputError("result must be a square table from mi_matrix, or a square part of one.")
    values = result.to_numpy(dtype=np.float64, na_value=np.nan, copy=True)
    np.fill_diagonal(values, np.nan)
    label_inches = 0.09 * max((len(shortened(name)) for name in result.index), default=0)
    side = 3 + 0.11 * min(len(values), _MOST_TICKS) + label_inches
    ax, highest = axes_for(ax, side + 1, side), values[np.isfinite(values)].max(initial=0) or 1
    image = ax.imshow(np.minimum(values, highest), "Blues", vmin=0, vmax=highest)
    image.set_cmap(image.get_cmap().with_extremes(bad="0.85"))
    end = "max" if np.isinf(values).any() else "neither"
    ax.figure.colorbar(image, ax=ax, label="mutual information", shrink=0.7, extend=end)
    size = "medium" if len(values) <= 20 else "x-small"
    set_ticks(ax.xaxis, result.columns, _MOST_TICKS, fontsize=size, rotation=90)
    set_ticks(ax.yaxis, result.index, _MOST_TICKS, fontsize=size)
    return ax


def terms(result: pd.DataFrame, ax: Any = None, *, top: int | None = 10) -> Any:
    """Bars for the first `top` terms of each label in `rank_terms`, in a colour for each label.

    A term that points away from its label goes left. Many labels get fewer terms each, so that
    there are about 48 bars, unless `top` is None.

    >>> from infotheory import rank_terms
    >>> ax = terms(rank_terms(["win $5", "see you"], ["spam", "ham"]), top=1)
    >>> [tick.get_text() for tick in ax.get_yticklabels()]
    ['see', '$']
    """
    _check_result(result, "rank_terms", {"label", "term", "mi", "sign"})
    _check_top(top)
    groups = [rows for _, rows in result.groupby("label", sort=False, observed=True)]
    if top is not None:
        groups = [rows.iloc[: min(top, max(_MOST_BARS // len(groups), 1))] for rows in groups]
    ax, start = axes_for_bars(ax, [term for rows in groups for term in rows["term"]]), 0
    for number, rows in enumerate(groups):
        places, label = start + np.arange(len(rows)), shortened(rows["label"].iloc[0])
        ax.barh(places, rows["mi"] * np.where(rows["sign"] < 0, -1, 1), color=f"C{number}")
        where = {"xycoords": ("axes fraction", "data"), "va": "center", "color": f"C{number}"}
        ax.annotate(label, (1.02, places.mean()), **where, **as_typed([label]))
        start += len(rows)
    ax.set_xlabel("mutual information with the label")
    return ax


def _check_result(result: Any, source: str, columns: set[str]) -> None:
    if not (isinstance(result, pd.DataFrame) and columns <= set(result.columns)):
        raise InputError(f"result must be a table from {source}, with its columns.")


def _check_top(top: int | None) -> None:
    if top is not None:
        check_count("top", top)
