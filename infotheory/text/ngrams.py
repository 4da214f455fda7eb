"""Runs of adjacent tokens as terms, and stop words."""

from __future__ import annotations

from collections.abc import Hashable, Iterable

import numpy as np
import pandas as pd

from infotheory.columns.texts import TermRows
from infotheory.counting.joint import examples_of, renumber
from infotheory.errors import InputError, check_count
from infotheory.runtime.arrays import Array
from infotheory.runtime.runs import starts_of
from infotheory.text.tokens import fold


class NGrams:
    """The names of n-grams, joined only for those that are asked for.

    N-gram k is the `lengths[k]` tokens from position `examples[k]` on.
    """

    def __init__(self, tokens: TermRows, examples: Array, lengths: Array) -> None:
        self._tokens = tokens
        self._examples = examples
        self._lengths = lengths

    def __len__(self) -> int:
        return len(self._examples)

    def __getitem__(self, codes: Array) -> Array:
        names = map(self._name, self._examples[codes].tolist(), self._lengths[codes].tolist())
        return np.fromiter(names, dtype=object)

    def _name(self, start: int, length: int) -> str:
        codes = self._tokens.codes[start : start + length]
        return " ".join(map(str, self._tokens.terms[codes]))


def check_range(ngram_range: object) -> tuple[int, int]:
    if not isinstance(ngram_range, tuple | list) or len(ngram_range) != 2:
        raise InputError(f"ngram_range must be a pair such as (1, 2), not {ngram_range!r}.")
    check_count("ngram_range[0]", ngram_range[0])
    check_count("ngram_range[1]", ngram_range[1], ngram_range[0])
    return int(ngram_range[0]), int(ngram_range[1])


def read_stop_words(stop_words: Iterable[Hashable] | None) -> list[Hashable]:
    """Each as it is written, and as the default tokenizer would fold it."""
    if stop_words is None:
        return []
    if isinstance(stop_words, str) or not isinstance(stop_words, Iterable):
        if not isinstance(stop_words, str) or stop_words != "english":
            raise InputError(
                f'stop_words must be a list of words or "english", not {stop_words!r}.'
            )
        from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

        stop_words = ENGLISH_STOP_WORDS
    words = list(stop_words)
    return words + [fold(word) for word in words if isinstance(word, str)]


def is_stop_word(terms: Array, stop_words: list[Hashable]) -> Array:
    if not stop_words:
        return np.zeros(len(terms), dtype=bool)
    matches: Array = pd.Index(terms, dtype=object, tupleize_cols=False).isin(stop_words)
    return matches


def room_after(tokens: TermRows) -> Array:
    """For each token, how many tokens its text has from it on."""
    ends = np.repeat(tokens.starts[1:], np.diff(tokens.starts))
    room: Array = ends - np.arange(len(tokens.codes))
    return room


def ngrams(tokens: TermRows, shortest: int, longest: int, is_stop: Array) -> TermRows:
    """The runs of `shortest` to `longest` tokens that neither start nor end with a stop word."""
    if longest == 1 and not is_stop.any():
        return tokens
    room = room_after(tokens)
    is_content = ~is_stop[tokens.codes]
    longest = max(min(longest, int(room.max(initial=0))), shortest)
    # The code of the n-gram that starts at each token, for each length, or -1 if there is none.
    by_start = np.full((len(tokens.codes), longest - shortest + 1), -1, dtype=np.int32)
    examples: list[Array] = []
    lengths: list[Array] = []
    # Where the runs of the current length start, a code for each, and how many codes there are.
    positions = np.arange(len(tokens.codes))
    runs = tokens.codes
    distinct = len(tokens.terms)
    for length in range(1, longest + 1):
        if length > 1:
            fits = room[positions] >= length
            positions = positions[fits]
            runs, distinct = renumber(
                runs[fits] * np.int64(len(tokens.terms)) + tokens.codes[positions + length - 1]
            )
        if length >= shortest:
            is_kept = is_content[positions] & is_content[positions + length - 1]
            first_code = sum(map(len, examples))  # After those of the shorter n-grams.
            by_start[positions[is_kept], length - shortest] = first_code + runs[is_kept]
            examples.append(positions[examples_of(runs, distinct)] if len(positions) else positions)
            lengths.append(np.full(len(examples[-1]), length, dtype=np.int32))
    if longest == 1:
        names = tokens.terms
    else:
        names = NGrams(tokens, np.concatenate(examples), np.concatenate(lengths))
    starts = starts_of((by_start >= 0).sum(axis=1))[tokens.starts]
    return TermRows(by_start[by_start >= 0], starts, names)
