"""Texts as one array of the characters of scripts that are written without spaces."""

from __future__ import annotations

import sys
from collections.abc import Hashable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from infotheory.columns.column import code_type
from infotheory.columns.texts import Texts, as_text
from infotheory.runtime.arrays import Array
from infotheory.text.tokens import CJK, fold, pattern

if TYPE_CHECKING:
    import regex

_UNSPACED = rf"[{CJK}[[\p{{Thai}}\p{{Lao}}\p{{Khmer}}\p{{Myanmar}}]&&\p{{L}}]]"
# A letter with its marks is one character here. A code point of the private planes stands in.
_FIRST_STAND_IN = 0xF0000


class Characters(NamedTuple):
    """A code for each character, or 0 at a boundary. Every text starts and ends at one.

    `spellings` has the character of each code. `lengths` has the number of codes in each text, with
    the boundary after it. One more boundary stands before the first text.
    """

    codes: Array
    spellings: Array
    lengths: Array


def read_characters(texts: Texts) -> Characters:
    stand_ins: dict[str, str] = {}
    prepared = [_prepared(text, stand_ins) for text in texts]
    lengths = np.array([len(text) for text in prepared])
    points = np.frombuffer("".join([" ", *prepared]).encode("utf-32-le", "replace"), np.uint32)
    del prepared

    occurs = np.zeros(sys.maxunicode + 1, dtype=bool)
    occurs[points] = True
    characters = "".join(map(chr, np.flatnonzero(occurs[:_FIRST_STAND_IN])))
    letters = pattern(_UNSPACED).findall(characters)
    spellings = np.array(["", *letters, *stand_ins], dtype=object)
    letter_points = np.array([ord(letter) for letter in [*letters, *stand_ins.values()]], np.intp)
    code_of_point = np.zeros(len(occurs), dtype=code_type(len(spellings)))
    code_of_point[letter_points] = np.arange(1, len(spellings))
    return Characters(code_of_point[points], spellings, lengths)


def _prepared(text: str | list[Hashable], stand_ins: dict[str, str]) -> str:
    """Folded, with one code point for each character and a space after. It adds to `stand_ins`."""

    def stand_in(match: regex.Match[str]) -> str:
        return stand_ins.setdefault(match[0], chr(_FIRST_STAND_IN + len(stand_ins)))

    if isinstance(text, list):
        text = " ".join(map(as_text, text))
    text = fold(text)
    if pattern(r"[\p{M}\p{Co}]").search(text):
        text = pattern(r"\p{Co}").sub(" ", text)  # Private characters would pass for stand-ins.
        text = pattern(_UNSPACED + r"\p{M}++").sub(stand_in, text)
    return text + " "
