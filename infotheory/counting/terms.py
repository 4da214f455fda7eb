"""Splits text into pieces, and counts the documents that terms occur in."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from infotheory.columns.column import Array
from infotheory.columns.texts import TermRows


class Pieces(NamedTuple):
    """A code for each piece, the pieces in each document, and the distinct pieces, one a line."""

    codes: Array
    lengths: Array
    distinct: bytes


def split_pieces(documents: Sequence[bytes], compiled: bool) -> Pieces:
    """Split at ASCII whitespace, and number the pieces in order of appearance."""
    if compiled:
        from infotheory.counting import text_kernels

        text = np.frombuffer(b" ".join([*documents, b""]), dtype=np.uint8)
        ends = np.cumsum([len(document) + 1 for document in documents])
        codes, lengths, distinct = text_kernels.split_pieces(text, ends)
        return Pieces(codes, lengths, distinct.tobytes())
    split = [document.split() for document in documents]
    seen: dict[bytes, int] = {}
    numbers = [seen.setdefault(piece, len(seen)) for pieces in split for piece in pieces]
    lengths = np.array([len(pieces) for pieces in split], dtype=np.int64)
    return Pieces(np.array(numbers, dtype=np.int32), lengths, b"\n".join([*seen, b""]))


def ranges(starts: Array, lengths: Array) -> Array:
    """start, start + 1, ... for each start and length, end to end."""
    positions = np.repeat(starts - (np.cumsum(lengths) - lengths), lengths)
    positions += np.arange(len(positions))
    return positions


def count_documents(rows: TermRows, documents: Array, compiled: bool) -> Array:
    """In how many of these documents each term occurs."""
    size = len(rows.terms)
    if compiled:
        from infotheory.counting import text_kernels

        return text_kernels.count_documents(rows.codes, rows.starts, documents, size)
    lengths = rows.starts[documents + 1] - rows.starts[documents]
    codes = rows.codes[ranges(rows.starts[documents], lengths)]
    keys = np.sort(np.repeat(np.arange(len(documents)) * size, lengths) + codes)
    firsts = keys[np.diff(keys, prepend=-1) != 0]
    return np.bincount(firsts % size, minlength=size).astype(np.float64)
