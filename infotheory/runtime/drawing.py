"""What the plots share: their axes, and labels that show users' text as it is."""

from __future__ import annotations

import functools
import math
import unicodedata
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis

# In Latin letters. A Chinese character is as wide as two.
_WIDEST_LABEL = 36
# A figure of bars, in inches. The margin holds the axis and the title.
_BARS_WIDTH = 7.0
_BARS_MARGIN = 1.2
_INCHES_A_BAR = 0.22
_FEWEST_ROWS = 3


def axes_for(ax: Axes | None, width: float = 6.4, height: float = 4.0) -> Axes:
    """The caller's axes, or those of a new figure of this many inches."""
    if ax is not None:
        return ax
    try:
        from matplotlib import pyplot
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            "Plots need matplotlib. Install it with: pip install matplotlib", name=error.name
        ) from error
    new_axes: Axes = pyplot.subplots(figsize=(width, height), layout="constrained")[1]
    return new_axes


def axes_for_bars(ax: Axes | None, labels: Sequence[object]) -> Axes:
    """With a row for each label, from the top down."""
    ax = axes_for(ax, _BARS_WIDTH, _BARS_MARGIN + _INCHES_A_BAR * max(len(labels), _FEWEST_ROWS))
    set_ticks(ax.yaxis, labels)
    last_row = max(len(labels) - 1, 0)
    ax.set_ylim(last_row + 0.6, -0.6)  # A bar reaches 0.4 to each side of its row.
    ax.tick_params(axis="y", length=0)
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def set_ticks(axis: Axis, labels: Sequence[object], most: int | None = None, **style: Any) -> None:
    """A label at 0, 1, ..., or at `most` of those, evenly spaced."""
    step = 1
    if most is not None and len(labels) > most:
        step = math.ceil(len(labels) / most)
    places = range(0, len(labels), step)
    texts = [shortened(labels[place]) for place in places]
    axis.set_ticks(places, texts, **as_typed(texts), **style)


def shortened(label: object, widest: int = _WIDEST_LABEL) -> str:
    """On one line. A long label loses its middle, because similar ones differ at their ends."""
    text = " / ".join(map(str, label)) if isinstance(label, tuple) else str(label)
    text = "".join(" " if _is_control(character) else character for character in text)
    width = sum(2 if _is_wide(character) else 1 for character in text)
    if width <= widest:
        return text
    kept = len(text) * widest // width - 1  # The ellipsis takes one place.
    tail = kept // 3
    return f"{text[: kept - tail]}…{text[len(text) - tail :]}"


def _is_control(character: str) -> bool:
    """Or half of a surrogate pair, which cannot be drawn either."""
    return unicodedata.category(character) in ("Cc", "Cs")


def _is_wide(character: str) -> bool:
    return unicodedata.east_asian_width(character) in ("W", "F")


def as_typed(texts: Iterable[str]) -> dict[str, Any]:
    """Text properties under which `$` is a dollar, and installed fonts fill in other scripts."""
    from matplotlib import rcParams

    families = list(rcParams["font.family"])
    fallbacks = _fallbacks(frozenset("".join(texts)), tuple(families))
    return {"parse_math": False, "usetex": False, "fontfamily": families + fallbacks}


@functools.lru_cache(maxsize=64)
def _fallbacks(characters: frozenset[str], families: tuple[str, ...]) -> list[str]:
    """The installed fonts that have the characters which these families lack."""
    from matplotlib import font_manager

    def lacking(path: str, wanted: Iterable[str]) -> set[str]:
        try:
            font = font_manager.get_font(path)
        except (OSError, RuntimeError):  # Matplotlib's list is a cache, and outlives its files.
            return set(wanted)
        return {character for character in wanted if not font.get_char_index(ord(character))}

    usual = font_manager.findfont(font_manager.FontProperties(family=list(families)))
    missing = lacking(usual, characters)
    fallbacks = []
    # Last Resort has every character, but only as a placeholder.
    fonts = (font for font in font_manager.fontManager.ttflist if "Last Resort" not in font.name)
    for font in sorted(fonts, key=lambda font: ("Sans" not in font.name, font.name)):
        if not missing or font.style != "normal" or lacking(font.fname, missing) == missing:
            continue
        # Text is drawn by a font's name, which may lead to another file than this one.
        try:
            properties = font_manager.FontProperties(family=[font.name])
            drawn = font_manager.findfont(properties, fallback_to_default=False)
        except ValueError:
            continue
        still_missing = lacking(drawn, missing)
        if still_missing != missing:
            missing = still_missing
            fallbacks.append(font.name)
    return fallbacks
