"""Texts to term codes.

No token spans whitespace, so texts are split there first, and the tokenizer sees each distinct
piece only once.
"""

from __future__ import annotations

import contextlib
import itertools
from array import array
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator

import numpy as np
import pandas as pd

from infotheory.columns.dtypes import factorize
from infotheory.columns.texts import TermRows, Texts
from infotheory.counting.terms import Pieces, split_pieces
from infotheory.errors import InputError
from infotheory.runtime.runs import ranges, starts_of
from infotheory.runtime.threads import is_large
from infotheory.text.tokens import Tokenizer, tokenize, tokenize_lines

# Texts are encoded and split in chunks, so that the corpus is never held twice.
_BYTES_AT_ONCE = 1 << 19
# What splitting costs, in the steps that decide whether a job is worth a kernel.
_STEPS_A_BYTE = 10


class _HasTokens(Exception):
    """A text came as a list of tokens."""


def tokenize_all(corpus: object, tokenizer: Tokenizer | None = None) -> TermRows:
    """The tokens of every text, in order. A list of tokens is taken as it is."""
    texts = Texts(corpus)
    if tokenizer is not None and not callable(tokenizer):
        raise InputError(f"tokenizer must be a function of one text, not {tokenizer!r}.")
    if tokenizer is None:
        with contextlib.suppress(_HasTokens):
            return _by_pieces(texts)
    return _by_texts(texts, tokenizer or tokenize)


def _by_texts(texts: Texts, tokenizer: Tokenizer) -> TermRows:
    """Tokenizes one text at a time."""
    # Looking up a new token gives it the next code.
    code_of: dict[Hashable, int] = defaultdict(itertools.count().__next__)
    codes = array("i")
    starts = [0]
    for text in texts:
        if isinstance(text, list):
            tokens: Iterable[Hashable] = text
        else:
            tokens = tokenizer(text) if text else []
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
    """Tokenizes each distinct piece once, and puts its tokens wherever it occurs."""
    chunks: list[Pieces] = []
    compiled = False
    for documents in _encoded_chunks(texts):
        compiled = compiled or is_large(_STEPS_A_BYTE * sum(map(len, documents)))
        chunks.append(split_pieces(documents, compiled))
    # Splitting the chunks' own lists of pieces gives each piece one code for the whole corpus.
    merged = split_pieces([chunk.distinct for chunk in chunks], compiled)
    tokenized = _tokenize_pieces(merged.distinct)
    tokens_a_piece = np.diff(tokenized.starts)
    codes, lengths = [], []
    for corpus_codes in np.split(merged.codes, np.cumsum(merged.lengths)[:-1]):
        chunk = chunks.pop(0)  # Frees each as its tokens take its place.
        pieces = corpus_codes[chunk.codes]
        sizes = tokens_a_piece[pieces]
        codes.append(tokenized.codes[ranges(tokenized.starts[pieces], sizes)])
        first_pieces = starts_of(chunk.lengths)
        lengths.append(np.diff(starts_of(sizes)[first_pieces]))
    return TermRows(np.concatenate(codes), starts_of(np.concatenate(lengths)), tokenized.terms)


def _encoded_chunks(texts: Texts) -> Iterator[list[bytes]]:
    documents: list[bytes] = []
    size = 0
    for batch in texts.batches():
        if list in map(type, batch):
            raise _HasTokens
        encoded = [text.encode("utf-8", "replace") for text in batch]
        documents += encoded
        size += sum(map(len, encoded)) + len(encoded)
        if size >= _BYTES_AT_ONCE:
            yield documents
            documents = []
            size = 0
    if documents:
        yield documents


def _tokenize_pieces(lines: bytes) -> TermRows:
    """The tokens of each line."""
    # With a newline in front, that token has the code 0, and one stands before every line.
    codes, terms = factorize(np.array(["\n", *tokenize_lines(lines.decode())], dtype=object))
    newlines = np.flatnonzero(codes == 0)
    starts = newlines - np.arange(len(newlines))
    return TermRows(codes[codes > 0].astype(np.int32) - 1, starts, terms[1:])
