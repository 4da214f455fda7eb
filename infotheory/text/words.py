"""Finds words in text that is written without spaces."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from infotheory.aliases import Vector, WeightType
from infotheory.arguments import unit
from infotheory.columns.texts import Texts, as_text, read_text_weights
from infotheory.errors import InputError, check_count
from infotheory.estimators import plugin
from infotheory.glossary import documented
from infotheory.runtime import interrupts
from infotheory.runtime.arrays import Array
from infotheory.runtime.threads import spans
from infotheory.text.characters import read_characters
from infotheory.text.tokens import fold
from infotheory.text.weighted_counts import as_reported, reaches_min_count

# Positions are 32-bit integers.
MOST_CHARACTERS = 2_000_000_000

_POSITIONS_AT_ONCE = 1 << 22


@documented
def discover_words(
    texts: Vector,
    max_length: int = 4,
    min_count: int = 3,
    known: Iterable[str] | None = None,
    *,
    weights: Vector | None = None,
    weight_type: WeightType | None = None,
    base: float | None = None,
) -> pd.DataFrame:
    """Words of 2 to `max_length` characters in Chinese, Japanese, Thai, Lao, Khmer or Burmese.

    A word's characters hold together, and what stands beside it varies. So its score is
    cohesion · min(left entropy, right entropy) / length. The cohesion is the normalised PMI of its
    weakest split, and the entropies are those of its neighbours.

    Anything else, such as punctuation, a Latin word or the end of a text, is a boundary. No word
    spans one, and each counts as a different neighbour.

    Parameters
    ----------
    texts : vector
        Strings, or lists of tokens with a boundary between each two.
    max_length : int, default 4
        The most characters in a word. A letter with its marks is one character.
    min_count : int, default 3
        Rarer strings are left out.
    known : list of str, optional
        Words to leave out, such as a dictionary's.
    weights : vector, optional
        One for each text.
    weight_type : {"counts", "survey"}, optional
        By default whole weights are counts, and any others are survey weights, whose scale does not
        matter.
    {shared}

    Returns
    -------
    DataFrame
        By word, best first: `count`, `cohesion`, `left_entropy`, `right_entropy` and `score`.

    References
    ----------
    Jin and Tanaka-Ishii (2006), for the entropy of the neighbours.

    Examples
    --------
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
    text_weights = read_text_weights(texts, len(lengths), weights, weight_type)
    character_weights = None
    if text_weights is not None:
        scaled = text_weights.values * (text_weights.size / text_weights.values.sum())
        character_weights = np.append(0, np.repeat(scaled, lengths))
        codes = np.where(character_weights > 0, codes, 0)
    if not codes.any():
        raise InputError(
            "texts has no characters of a script that is written without spaces. For phrases in "
            "other scripts, use collocations."
        )

    counter = _StringCounter(codes, spellings, character_weights, min_count)
    words = pd.concat([counter.score_longer() for _ in range(max_length - 1)]).rename_axis("word")
    if known is not None:
        words = words[~words.index.isin([fold(as_text(word)) for word in known])]
    words[["left_entropy", "right_entropy", "score"]] /= nats
    are_whole = text_weights is None or text_weights.are_rows
    words["count"] = as_reported(words["count"].to_numpy(), are_whole, counter.total)
    words = words.sort_index()
    return words.iloc[plugin.best_first(words["score"].to_numpy())]


@dataclass
class _Strings:
    """The frequent strings of one length. A string's code is its place in these arrays.

    `prefixes` and `suffixes` have the code of each without its last or its first character. Its key
    is its prefix times the size of the alphabet, plus its last character.
    """

    keys: pd.Index
    spellings: Array
    counts: Array
    prefixes: Array
    suffixes: Array


class _StringCounter:
    """Counts strings one length at a time. Only a frequent string can grow into a frequent one."""

    def __init__(
        self, characters: Array, spellings: Array, weights: Array | None, min_count: int
    ) -> None:
        self.characters = characters
        self.alphabet_size = len(spellings)
        self.weights = weights
        self.min_count = min_count
        # Where the strings of the current length start, and the code of the string that is there.
        self.starts = np.flatnonzero(characters).astype(np.int32)
        self.codes = characters[self.starts].astype(np.int32)
        counts = np.bincount(self.codes, self._weights_at_starts(), self.alphabet_size)
        self.total = float(counts.sum())
        # A single character's prefix and suffix are the empty string, whose code is 0.
        empty = np.zeros(self.alphabet_size, dtype=np.int64)
        keys = pd.Index(np.arange(self.alphabet_size))
        self.by_length = {1: _Strings(keys, spellings, counts, empty, empty)}
        self._right_neighbors = self._count_neighbors(offset=1)

    def score_longer(self) -> pd.DataFrame:
        """Move on to the strings of one more character, and score them."""
        length = len(self.by_length) + 1
        strings = self._extend(self.by_length[length - 1])
        self.by_length[length] = strings
        for span in spans(len(self.starts), _POSITIONS_AT_ONCE):
            self.codes[span] = strings.keys.get_indexer(self._keys(length - 1, span))
        is_frequent = self.codes >= 0
        self.starts = self.starts[is_frequent]
        self.codes = self.codes[is_frequent]

        left = self._entropy(*self._count_neighbors(offset=-1), strings.counts)
        self._right_neighbors = self._count_neighbors(offset=length)
        right = self._entropy(*self._right_neighbors, strings.counts)
        cohesion = self._cohesion(length)
        columns = {
            "count": strings.counts,
            "cohesion": cohesion,
            "left_entropy": left,
            "right_entropy": right,
            "score": cohesion * np.minimum(left, right) / length,
        }
        return pd.DataFrame(columns, strings.spellings)

    def _extend(self, shorter: _Strings) -> _Strings:
        """The frequent strings among those that are one of these and its right neighbour."""
        keys, counts = self._right_neighbors
        is_boundary = keys % self.alphabet_size == 0
        is_kept = reaches_min_count(counts, self.min_count) & ~is_boundary
        keys, counts = keys[is_kept], counts[is_kept]
        prefixes, lasts = np.divmod(keys, self.alphabet_size)
        suffixes = shorter.keys.get_indexer(shorter.suffixes[prefixes] * self.alphabet_size + lasts)
        spellings = shorter.spellings[prefixes] + self.by_length[1].spellings[lasts]
        return _Strings(pd.Index(keys), spellings, counts, prefixes, suffixes)

    def _weights_at_starts(self) -> Array | None:
        return None if self.weights is None else self.weights[self.starts]

    def _keys(self, offset: int, span: slice) -> Array:
        """Of the string at each start, with the character that is `offset` from there."""
        neighbors = self.characters[self.starts[span] + offset]
        keys: Array = self.codes[span] * np.int64(self.alphabet_size) + neighbors
        return keys

    def _count_neighbors(self, offset: int) -> tuple[Array, Array]:
        """The distinct `_keys`, and their counts."""
        keys = self._keys(offset, slice(None))
        if self.weights is None:
            return interrupts.unique(keys, return_counts=True)
        places, distinct = interrupts.factorize(keys)
        return distinct, np.bincount(places, self._weights_at_starts(), len(distinct))

    def _entropy(self, keys: Array, counts: Array, totals: Array) -> Array:
        """Of the neighbours of each string."""
        strings, neighbors = np.divmod(keys, self.alphabet_size)
        # Each boundary is a neighbour of its own, seen once.
        times_seen = np.where(neighbors == 0, np.minimum(counts, 1), counts)
        surprises = np.log(totals[strings] / times_seen)
        return np.bincount(strings, counts * surprises, len(totals)) / totals

    def _cohesion(self, length: int) -> Array:
        """For each string, the least normalised PMI between a head and the tail that follows."""
        strings = self.by_length[length]
        # The codes of the heads and the tails of each length.
        heads = {length - 1: strings.prefixes}
        tails = {length - 1: strings.suffixes}
        for size in range(length - 1, 1, -1):
            heads[size - 1] = self.by_length[size].prefixes[heads[size]]
            tails[size - 1] = self.by_length[size].suffixes[tails[size]]
        weakest: Array = np.full(len(strings.counts), np.inf)
        for size in range(1, length):
            of_head = self.by_length[size].counts[heads[size]]
            of_tail = self.by_length[length - size].counts[tails[length - size]]
            _, npmi = plugin.pointwise_information(strings.counts, of_head, of_tail, self.total)
            weakest = np.minimum(weakest, npmi)
        return weakest
