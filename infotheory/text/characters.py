"""Texts as one array of the characters of scripts that are written without spaces."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from infotheory.columns.column import code_type
from infotheory.columns.texts import Texts, as_text
from infotheory.runtime.arrays import Array
from infotheory.text.tokens import CJK, fold, pattern

if TYPE_CHECKING:
    import regex

_UNSPACED = rf"[{CJK}[[\p{{Thai}}\p{{Lao}}\p{{Khmer}}\p{{Myanmar}}]&&\p{{L}}]]"
# A letter with its marks is one character here. Each gets a code point from the private planes.
_FIRST_CLUSTER = 0xF0000


class Characters(NamedTuple):
    """A code for each character, or 0 at a boundary. Every text starts and ends at one."""

    codes: Array
    spellings: Array
    lengths: Array


def read_characters(texts: Texts) -> Characters:
    clusters: dict[str, str] = {}

    def as_one(match: regex.Match[str]) -> str:
        return clusters.setdefault(match[0], chr(_FIRST_CLUSTER + len(clusters)))

    def prepared(cell: object) -> str:
        text = " ".join(map(as_text, cell)) if isinstance(cell, list) else as_text(cell)
        text = fold(text)
        if pattern(r"[\p{M}\p{Co}]").search(text):
            text = pattern(_UNSPACED + r"\p{M}++").sub(as_one, pattern(r"\p{Co}").sub(" ", text))
        return text + " "

    parts = [" ", *map(prepared, texts)]
    lengths = np.array([len(part) for part in parts[1:]])
    points = np.frombuffer("".join(parts).encode("utf-32-le", "replace"), dtype=np.uint32)
    del parts
    occurs = np.zeros(0x110000, dtype=bool)
    occurs[points] = True
    used = "".join(map(chr, np.flatnonzero(occurs[:_FIRST_CLUSTER])))
    letters = pattern(_UNSPACED).findall(used)
    recode = np.zeros(len(occurs), dtype=code_type(len(letters) + len(clusters) + 1))
    kept = np.array([ord(letter) for letter in [*letters, *clusters.values()]], dtype=np.intp)
    recode[kept] = np.arange(1, len(kept) + 1)
    return Characters(recode[points], np.array(["", *letters, *clusters], dtype=object), lengths)
