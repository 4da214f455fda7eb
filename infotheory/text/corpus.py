"""Texts to term codes.

No token spans whitespace, so texts are split there first, and the tokenizer sees each distinct
piece only once.
"""

from __future__ import annotations

import contextlib
import itertools
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from infotheory.columns.dtypes import factorize
from infotheory.columns.texts import TermRows, Texts
from infotheory.counting.terms import Pieces, split_pieces
from infotheory.errors import InputError
from infotheory.runtime.runs import ranges, starts_of
from infotheory.runtime.threads import is_large
from infotheory.text.tokens import tokenize, tokenize_lines

_BYTES_AT_ONCE = 1 << 19
_STEPS_A_BYTE = 10


class _HasTokens(Exception):
    """A text came as a list of tokens."""


def tokenize_all(texts: Texts, tokenizer: Callable[[str], Iterable[Any]] | None = None) -> TermRows:
    """The tokens of every text, in order. A list of tokens is taken as it is."""
    if tokenizer is not None and not callable(tokenizer):
        raise InputError(f"tokenizer must be a function of one text, not {tokenizer!r}.")
    if tokenizer is None:
        with contextlib.suppress(_HasTokens):
            return _by_pieces(texts)
    return _by_texts(texts, tokenizer or tokenize)


def _by_texts(texts: Texts, tokenizer: Callable[[str], Iterable[Any]]) -> TermRows:
    code_of: dict[Any, int] = defaultdict(itertools.count().__next__)
    codes, starts = array("i"), [0]
    for text in texts:
        tokens = text if isinstance(text, list) else tokenizer(text) if text else []
        if isinstance(tokens, str) or not isinstance(tokens, Iterable):
            raise InputError(f"tokenizer must return a list of tokens, not {tokens!r:.40}.")
        try:
            codes.extend(map(code_of.__getitem__, tokens))
        except TypeError as error:
            raise InputError(f"texts has tokens that cannot be terms ({error}).") from None
        starts.append(len(codes))
    terms = np.fromiter(code_of, dtype=object)
    if any(isinstance(term, bytes) for term in terms) or pd.isna(terms).any():
        raise InputError("texts has tokens that are bytes or missing. Decode or drop them.")
    return TermRows(np.array(codes, dtype=np.int32), np.array(starts), terms)


def _by_pieces(texts: Texts) -> TermRows:
    chunks: list[Pieces] = []
    compiled = False
    for documents in _encoded(texts):
        compiled = compiled or is_large(_STEPS_A_BYTE * sum(map(len, documents)))
        chunks.append(split_pieces(documents, compiled))
    # Splitting the chunks' own lists of pieces gives each piece one code for the whole corpus.
    merged = split_pieces([chunk.distinct for chunk in chunks], compiled)
    pieces = _tokenize_pieces(merged.distinct)
    sizes = np.diff(pieces.starts)
    codes, lengths = [], []
    for recode in np.split(merged.codes, np.cumsum(merged.lengths)[:-1]):
        chunk = chunks.pop(0)
        piece = recode[chunk.codes]
        tokens = sizes[piece]
        codes.append(pieces.codes[ranges(pieces.starts[piece], tokens)])
        lengths.append(np.diff(starts_of(tokens)[starts_of(chunk.lengths)]))
    return TermRows(np.concatenate(codes), starts_of(np.concatenate(lengths)), pieces.terms)


def _encoded(texts: Texts) -> Iterator[list[bytes]]:
    documents, size = list[bytes](), 0
    for batch in texts.batches():
        if list in map(type, batch):
            raise _HasTokens
        encoded = [text.encode("utf-8", "replace") for text in batch]
        documents += encoded
        size += sum(map(len, encoded)) + len(encoded)
        if size >= _BYTES_AT_ONCE:
            yield documents
            documents, size = [], 0
    if documents:
        yield documents


def _tokenize_pieces(lines: bytes) -> TermRows:
    """The tokens of each line."""
    codes, terms = factorize(np.array(["\n", *tokenize_lines(lines.decode())], dtype=object))
    breaks = np.flatnonzero(codes == 0)
    starts = breaks - np.arange(len(breaks))
    return TermRows(codes[codes > 0].astype(np.int32) - 1, starts, terms[1:])
