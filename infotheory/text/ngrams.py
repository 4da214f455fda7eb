"""Runs of adjacent tokens as terms, and stop words."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from infotheory.columns.texts import TermRows
from infotheory.counting.joint import examples_of, renumber
from infotheory.errors import InputError, check_choice, check_count
from infotheory.runtime.arrays import Array
from infotheory.runtime.runs import starts_of
from infotheory.text.tokens import fold


class NGrams:
    """The names of n-grams, joined only for those that are asked for."""

    def __init__(self, tokens: TermRows, examples: Array, lengths: Array) -> None:
        self._tokens, self._examples, self._lengths = tokens, examples, lengths

    def __len__(self) -> int:
        return len(self._examples)

    def __getitem__(self, codes: Array) -> Array:
        words, stream = self._tokens.terms, self._tokens.codes
        runs = zip(self._examples[codes].tolist(), self._lengths[codes].tolist(), strict=True)
        names = (" ".join(map(str, words[stream[at : at + length]])) for at, length in runs)
        return np.fromiter(names, dtype=object)


def check_range(ngram_range: Any) -> tuple[int, int]:
    if not isinstance(ngram_range, tuple | list) or len(ngram_range) != 2:
        raise InputError(f"ngram_range must be a pair such as (1, 2), not {ngram_range!r}.")
    check_count("ngram_range[0]", ngram_range[0])
    check_count("ngram_range[1]", ngram_range[1], ngram_range[0])
    return int(ngram_range[0]), int(ngram_range[1])


def read_stop_words(stop_words: Any) -> list[Any]:
    """Each as it is written, and as the default tokenizer would fold it."""
    if stop_words is None:
        return []
    if isinstance(stop_words, str) or not isinstance(stop_words, Iterable):
        check_choice("stop_words, unless it is a list of words,", stop_words, ("english",))
        from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

        stop_words = ENGLISH_STOP_WORDS
    words = list(stop_words)
    return words + [fold(word) for word in words if isinstance(word, str)]


def is_stop_word(terms: Array, stop_words: list[Any]) -> Array:
    if not stop_words:
        return np.zeros(len(terms), dtype=bool)
    matches: Array = pd.Index(terms, dtype=object, tupleize_cols=False).isin(stop_words)
    return matches


def room_after(tokens: TermRows) -> Array:
    """For each token, how many tokens its text has from it on."""
    ends = np.repeat(tokens.starts[1:], np.diff(tokens.starts))
    room: Array = ends - np.arange(len(tokens.codes))
    return room


def ngrams(tokens: TermRows, least: int, most: int, is_stop: Array) -> TermRows:
    """The runs of `least` to `most` tokens that neither start nor end with a stop word."""
    if most == 1 and not is_stop.any():
        return tokens
    stream, room = tokens.codes, room_after(tokens)
    is_content = ~is_stop[stream]
    most = max(min(most, int(room.max(initial=0))), least)
    by_start = np.full((len(stream), most - least + 1), -1, dtype=np.int32)
    at, run, count = np.arange(len(stream)), stream, len(tokens.terms)
    examples: list[Array] = []
    lengths: list[Array] = []
    for length in range(1, most + 1):
        if length > 1:
            fits = room[at] >= length
            at = at[fits]
            run, count = renumber(run[fits] * np.int64(len(tokens.terms)) + stream[at + length - 1])
        if length >= least:
            kept = is_content[at] & is_content[at + length - 1]
            by_start[at[kept], length - least] = run[kept] + sum(map(len, examples))
            examples.append(at[examples_of(run, count)] if len(at) else at)
            lengths.append(np.full(len(examples[-1]), length, dtype=np.int32))
    starts = starts_of((by_start >= 0).sum(axis=1))[tokens.starts]
    names = (
        tokens.terms
        if most == 1
        else NGrams(tokens, np.concatenate(examples), np.concatenate(lengths))
    )
    return TermRows(by_start[by_start >= 0], starts, names)
