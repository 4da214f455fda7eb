"""Splits text into pieces, and counts terms."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from infotheory.columns.texts import TermRows
from infotheory.runtime import interrupts
from infotheory.runtime.arrays import Array
from infotheory.runtime.runs import ranges


class Pieces(NamedTuple):
    """A code for each piece, the pieces in each document, and the distinct pieces, one a line."""

    codes: Array
    lengths: Array
    distinct: bytes


def split_pieces(documents: Sequence[bytes], compiled: bool) -> Pieces:
    """Split at ASCII whitespace, and number the pieces in order of appearance."""
    if compiled:
        return _split_in_kernel(documents)
    split = [document.split() for document in documents]
    code_of: dict[bytes, int] = {}
    codes = [code_of.setdefault(piece, len(code_of)) for pieces in split for piece in pieces]
    lengths = np.array([len(pieces) for pieces in split], dtype=np.int64)
    return Pieces(np.array(codes, dtype=np.int32), lengths, b"\n".join([*code_of, b""]))


def _split_in_kernel(documents: Sequence[bytes]) -> Pieces:
    from infotheory.counting import text_kernels

    text = np.frombuffer(b" ".join([*documents, b""]), dtype=np.uint8)
    ends = np.cumsum([len(document) + 1 for document in documents])
    codes = np.empty(text_kernels.count_pieces(text), dtype=np.int32)
    lengths = np.zeros(len(ends), dtype=np.int64)
    distinct = np.empty_like(text)
    size = interrupts.interruptible(text_kernels.split_pieces)(text, ends, codes, lengths, distinct)
    return Pieces(codes, lengths, distinct[:size].tobytes())


def count_terms(
    rows: TermRows, documents: Array, weights: Array | None, by_token: bool, compiled: bool
) -> tuple[Array, Array]:
    """The terms of these documents, and the weight of the documents or tokens that have each."""
    if compiled:
        return _count_in_kernel(rows, documents, weights, by_token)
    lengths = rows.starts[documents + 1] - rows.starts[documents]
    entries = ranges(rows.starts[documents], lengths)
    owners = np.repeat(documents, lengths)
    if not by_token:
        _, firsts = np.unique(owners * len(rows.terms) + rows.codes[entries], return_index=True)
        entries, owners = entries[firsts], owners[firsts]
    amounts = np.ones(len(entries)) if weights is None else weights[owners]
    if rows.repeats is not None:
        amounts = amounts * rows.repeats[entries]
    terms, places = np.unique(rows.codes[entries], return_inverse=True)
    return terms, np.bincount(places, amounts, len(terms)).astype(np.float64)


def _count_in_kernel(
    rows: TermRows, documents: Array, weights: Array | None, by_token: bool
) -> tuple[Array, Array]:
    from infotheory.counting import text_kernels

    fits_int32 = weights is None and rows.repeats is None and len(rows.codes) < 2**31
    state = np.zeros((len(rows.terms), 2), dtype=np.int32 if fits_int32 else np.float64)
    occurring = np.empty(len(rows.terms) + 1, dtype=np.int64)
    count = text_kernels.count_terms(
        rows.codes, rows.starts, rows.repeats, documents, weights, by_token, state, occurring
    )
    terms = occurring[:count].copy()
    return terms, state[terms, 0].astype(np.float64)
