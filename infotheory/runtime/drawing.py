"""What the plots share: their axes, and labels that show users' text as it is."""

from __future__ import annotations

import functools
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any

_WIDEST_LABEL = 36
_INCHES_A_BAR = 0.22


def axes_for(ax: Any, width: float = 6.4, height: float = 4.0) -> Any:
    """The caller's axes, or those of a new figure of this many inches."""
    if ax is not None:
        return ax
    try:
        from matplotlib import pyplot
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            "Plots need matplotlib. Install it with: pip install matplotlib", name=error.name
        ) from error
    return pyplot.subplots(figsize=(width, height), layout="constrained")[1]


def axes_for_bars(ax: Any, labels: Sequence[object]) -> Any:
    """With a row for each label, from the top down."""
    ax = axes_for(ax, 7.0, 1.2 + _INCHES_A_BAR * max(len(labels), 3))
    set_ticks(ax.yaxis, labels)
    ax.set_ylim(max(len(labels), 1) - 0.4, -0.6)
    ax.tick_params(axis="y", length=0)
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def set_ticks(axis: Any, labels: Sequence[object], most: int | None = None, **style: Any) -> None:
    """A label at 0, 1, ..., or at `most` of those, evenly spaced."""
    places = range(0, len(labels), -(-len(labels) // most) if most and len(labels) else 1)
    texts = [shortened(labels[place]) for place in places]
    axis.set_ticks(places, texts, **as_typed(texts), **style)


def shortened(label: object, widest: int = _WIDEST_LABEL) -> str:
    """On one line. A long label loses its middle, because similar ones differ at their ends."""
    text = " / ".join(map(str, label)) if isinstance(label, tuple) else str(label)
    is_control = (unicodedata.category(character) in ("Cc", "Cs") for character in text)
    text = "".join(" " if blank else own for own, blank in zip(text, is_control, strict=True))
    width = sum(1 + (unicodedata.east_asian_width(character) in "WF") for character in text)
    if width <= widest:
        return text
    kept = len(text) * widest // width - 1
    return f"{text[: kept - kept // 3]}…{text[len(text) - kept // 3 :]}"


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
    missing, found = lacking(usual, characters), list[str]()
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
        if (left := lacking(drawn, missing)) != missing:
            missing = left
            found.append(font.name)
    return found
