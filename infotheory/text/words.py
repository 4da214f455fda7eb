"""Finds words in text that is written without spaces."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from infotheory.arguments import unit
from infotheory.columns.texts import Texts, as_text, read_text_weights
from infotheory.errors import InputError, check_count
from infotheory.estimators import plugin
from infotheory.runtime import interrupts
from infotheory.runtime.arrays import Array
from infotheory.runtime.threads import spans
from infotheory.text.characters import read_characters
from infotheory.text.tokens import fold

MOST_CHARACTERS = 2_000_000_000

_POSITIONS_AT_ONCE = 1 << 22


def discover_words(
    texts: Any,
    max_length: int = 4,
    min_count: int = 3,
    known: Iterable[str] | None = None,
    *,
    weights: Any = None,
    base: float | None = None,
) -> pd.DataFrame:
    """Words of 2 to `max_length` characters in Chinese, Japanese, Thai, Lao, Khmer or Burmese.

    A word's characters hold together, and what stands beside it varies (Jin and Tanaka-Ishii,
    2006). `cohesion` is the normalised PMI of its weakest split, and `left_entropy` and
    `right_entropy` are those of its neighbours. `score` is the cohesion times the smaller entropy,
    over the length. Words in `known` are left out.

    Anything else, such as punctuation, a Latin word or the end of a text, is a boundary. No word
    spans one, and each counts as a different neighbour.

    >>> discover_words(["我吃苹果", "苹果很甜", "买苹果吗"]).index.tolist()
    ['苹果']
    """
    check_count("max_length", max_length, 2)
    check_count("min_count", min_count)
    if isinstance(known, str):
        raise InputError(f"known must be a list of words, not the string {known!r}.")
    nats = unit(base)
    documents = Texts(texts)
    if sum(len(text) for text in documents) > MOST_CHARACTERS:
        raise InputError(
            f"texts is past the limit of {MOST_CHARACTERS:,} characters. Pass a sample."
        )
    codes, spellings, lengths = read_characters(documents)
    read = read_text_weights(texts, len(lengths), weights)
    mass = None
    if read is not None:
        mass = np.append(0, np.repeat(read.values * (read.size / read.values.sum()), lengths))
        codes = np.where(mass > 0, codes, 0)
    if not codes.any():
        raise InputError(
            "texts has no characters of a script that is written without spaces. For phrases in "
            "other scripts, use collocations."
        )
    counter = _Counter(codes, len(spellings), mass, min_count if min_count > 1 else 0)
    parts = [counter.longer(spellings) for _ in range(max_length - 1)]
    result = pd.concat(parts).rename_axis("word")
    if known is not None:
        result = result[~result.index.isin([fold(as_text(word)) for word in known])]
    result[["left_entropy", "right_entropy", "score"]] /= nats
    if read is None or read.whole:
        result["count"] = result["count"].round().astype(np.int64)
    result = result.sort_index()
    return result.iloc[plugin.best_first(result["score"].to_numpy())]


@dataclass
class _Level:
    """The frequent strings of one length: their counts, and their codes less the first or last."""

    counts: Array
    prefix: Array
    suffix: Array
    spelled: Array


class _Counter:
    """Counts strings one length at a time. Only a frequent string can grow into a frequent one."""

    def __init__(self, codes: Array, alphabet: int, mass: Array | None, min_count: float) -> None:
        self.codes, self.alphabet, self.mass, self.min_count = codes, alphabet, mass, min_count
        # Where the strings of the current length start, and which string is there.
        self.at = np.flatnonzero(codes).astype(np.int32)
        self.string = codes[self.at].astype(np.int32)
        counts = np.bincount(self.string, self._weights(), alphabet)
        self.total = float(counts.sum())
        self.levels = [_Level(counts, counts[:0], counts[:0], counts[:0])]
        self.keys = pd.Index(np.arange(alphabet))
        self._extensions = self._count_neighbors(1)

    def longer(self, spellings: Array) -> pd.DataFrame:
        """Move on to the strings of one more character, and score them."""
        length, shorter = len(self.levels) + 1, self.levels[-1]
        keys, counts = self._extensions
        is_frequent = (counts >= self.min_count * (1 - 1e-12)) & (keys % self.alphabet > 0)
        keys, counts = keys[is_frequent], counts[is_frequent]
        prefix, last = np.divmod(keys, self.alphabet)
        tail = last if length == 2 else shorter.suffix[prefix] * self.alphabet + last
        spelled = (spellings if length == 2 else shorter.spelled)[prefix] + spellings[last]
        self.levels.append(_Level(counts, prefix, self.keys.get_indexer(tail), spelled))
        self.keys = pd.Index(keys)
        for span in spans(len(self.at), _POSITIONS_AT_ONCE):
            self.string[span] = self.keys.get_indexer(self._keys(length - 1, span))
        self.at, self.string = self.at[self.string >= 0], self.string[self.string >= 0]
        left = self._entropy(*self._count_neighbors(-1), counts)
        self._extensions = self._count_neighbors(length)
        right = self._entropy(*self._extensions, counts)
        cohesion = self._cohesion()
        columns = {
            "count": counts,
            "cohesion": cohesion,
            "left_entropy": left,
            "right_entropy": right,
            "score": cohesion * np.minimum(left, right) / length,
        }
        return pd.DataFrame(columns, spelled)

    def _weights(self) -> Array | None:
        return None if self.mass is None else self.mass[self.at]

    def _keys(self, offset: int, span: slice) -> Array:
        neighbors = self.codes[self.at[span] + offset]
        keys: Array = self.string[span] * np.int64(self.alphabet) + neighbors
        return keys

    def _count_neighbors(self, offset: int) -> tuple[Array, Array]:
        """Each string with each character that occurs `offset` from its start, and how often."""
        keys = self._keys(offset, slice(None))
        if self.mass is None:
            return interrupts.unique(keys, return_counts=True)
        cell, distinct = interrupts.factorize(keys)
        return distinct, np.bincount(cell, self._weights(), len(distinct))

    def _entropy(self, keys: Array, counts: Array, totals: Array) -> Array:
        string, neighbor = np.divmod(keys, self.alphabet)
        # Each boundary is a neighbour of its own, seen once.
        each = np.where(neighbor == 0, np.minimum(counts, 1), counts)
        return np.bincount(string, counts * np.log(totals[string] / each), len(totals)) / totals

    def _cohesion(self) -> Array:
        *shorter, level = self.levels
        heads, tails = [level.prefix], [level.suffix]
        for own in shorter[:0:-1]:
            heads.append(own.prefix[heads[-1]])
            tails.append(own.suffix[tails[-1]])
        splits = zip(shorter, heads[::-1], shorter[::-1], tails, strict=True)
        parts = ((first.counts[head], last.counts[tail]) for first, head, last, tail in splits)
        npmi = [plugin.pointwise_information(level.counts, *own, self.total)[1] for own in parts]
        weakest: Array = np.min(npmi, axis=0)
        return weakest
