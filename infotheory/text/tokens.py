"""The default tokenizer."""

from __future__ import annotations

import operator
import unicodedata
from collections.abc import Callable, Hashable, Iterable
from functools import cache
from typing import TYPE_CHECKING, TypeAlias

from infotheory.columns.texts import as_text

if TYPE_CHECKING:
    import regex

Tokenizer: TypeAlias = Callable[[str], Iterable[Hashable]]

# Letters of the scripts that are written without spaces and cut into pairs.
CJK = r"[[\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}]&&[\p{L}\p{Nl}]]"

# The soft hyphen, the word joiner, the byte order mark, and the choice of a glyph.
_INVISIBLE = r"[\u00ad\u2060\ufeff\p{Variation_Selector}]"
_LETTER = rf"[[\p{{L}}\p{{N}}]--{CJK}]"
_WORD_PART = rf"[{_LETTER}\p{{M}}]"
_EMOJI = r"[\p{Extended_Pictographic}--[©®]]\p{Emoji_Modifier}?"
_TOKEN = rf"""
    [a-z]\#(?![a-z]|\d\d\d)                                 # c#, f#
  | {_LETTER}{_WORD_PART}*+
    (?: (?: [_'\u200c\u200d]++ | (?<=\d)[.,](?=\d) )        # don't, snake_case, 1,234.5
        {_WORD_PART}++ )*+
    (?: (?<=[a-z])\+\+(?![a-z+]) )?                         # c++
  | {CJK}++
  | \p{{Sc}}
  | {_EMOJI}(?:\u200d{_EMOJI})*+
  | \p{{Regional_Indicator}}{{2}}                           # a flag
  | \n
"""


@cache
def pattern(source: str) -> regex.Pattern[str]:
    """Compiled on first use, to keep it out of the import."""
    import regex

    return regex.compile(source, regex.V1 | regex.VERBOSE)


def tokenize(text: str) -> list[str]:
    """Split a text into case-folded terms.

    Composed and decomposed accents are alike. Words keep their combining marks and apostrophes,
    and numbers their separators. `c++`, `c#`, currency signs and emoji are terms. A run of Chinese
    or Japanese is cut into overlapping pairs of characters.

    Parameters
    ----------
    text : str
        A missing value is an empty text.

    Returns
    -------
    list of str
        The terms, in the order of the text.

    Examples
    --------
    >>> tokenize("Don't pay £1,000 for C++ in 北京市!")
    ["don't", 'pay', '£', '1,000', 'for', 'c++', 'in', '北京', '京市']
    """
    return tokenize_lines(as_text(text).replace("\n", " "))


def tokenize_lines(lines: str) -> list[str]:
    """The tokens of many lines in one pass, with each newline kept as a token."""
    folded = fold(lines)
    if not folded.isascii():
        folded = pattern(CJK + "++").sub(_as_pairs, folded)
    return pattern(_TOKEN).findall(folded)


def fold(text: str) -> str:
    """One spelling for the forms that a reader takes as the same."""
    if text.isascii():
        return text.lower()
    text = pattern(_INVISIBLE).sub("", text)
    # These go first: NFKC would make "™" letters of the word before it, and "´" a space.
    text = text.replace("™", " ").replace("’", "'").replace("´", "'")
    folded = unicodedata.normalize("NFKC", text).casefold()
    # The Turkish İ folds to an i with a second dot.
    folded = unicodedata.normalize("NFKC", folded.replace("i\u0307", "i"))
    # NFKC splits the Thai and Lao vowel "am" in two, which is not how anyone writes it.
    return folded.replace("\u0e4d\u0e32", "\u0e33").replace("\u0ecd\u0eb2", "\u0eb3")


def _as_pairs(match: regex.Match[str]) -> str:
    run = match[0]
    if len(run) == 1:
        return run
    return " ".join(map(operator.add, run, run[1:]))
