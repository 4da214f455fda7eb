"""Texts to term codes.

No token spans whitespace, so texts are split there first, and the tokenizer sees each distinct
piece only once.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from infotheory.columns.column import Array
from infotheory.columns.dtypes import factorize
from infotheory.columns.texts import TermRows, Texts
from infotheory.counting.terms import Pieces, ranges, split_pieces
from infotheory.counting.threads import is_large
from infotheory.text.tokens import tokenize_lines

_BYTES_AT_ONCE = 1 << 19
_STEPS_A_BYTE = 10


def tokenize_all(texts: Texts) -> TermRows:
    """The tokens of every text, in order."""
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


def starts_of(lengths: Array) -> Array:
    """Where each of some runs starts, and then where the last ends."""
    return np.concatenate([[0], np.cumsum(lengths)])


def _encoded(texts: Texts) -> Iterator[list[bytes]]:
    documents, size = [], 0
    for text in texts:
        documents.append(text.encode(errors="replace"))
        size += len(documents[-1]) + 1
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
