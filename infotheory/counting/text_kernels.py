"""Compiled splitting of text and counting of terms."""

from __future__ import annotations

import numpy as np

from infotheory.runtime.arrays import Array
from infotheory.runtime.compiler import kernel

_TAB, _NEWLINE, _RETURN, _SPACE = b"\t\n\r "
# A piece's hash: for each byte, times 2^64 over the golden ratio, with the high bits folded down.
_HASH_FACTOR = np.uint64(0x9E3779B97F4A7C15)
_HASH_SHIFT = np.uint64(29)
# Reading a term's state at random costs about as much as reading this many in order.
_COST_OF_RANDOM_READ = 8


@kernel
def _is_space(byte: int) -> bool:
    """The bytes at which `bytes.split` splits."""
    return (byte == _SPACE) | ((byte >= _TAB) & (byte <= _RETURN))


@kernel
def count_pieces(text: Array) -> int:
    """Of a text that ends in a space."""
    pieces = 0
    for at in range(len(text) - 1):
        pieces += _is_space(text[at + 1]) > _is_space(text[at])  # A piece ends here.
    return pieces


@kernel
def split_pieces(text: Array, ends: Array, codes: Array, lengths: Array, distinct: Array) -> int:
    """Split documents, each of which ends in a space, at whitespace.

    It fills in a code for each piece, the number of pieces in each document, and the distinct
    pieces in order of appearance, each followed by a newline. It gives how many bytes those take.
    """
    pieces = len(codes)
    bits = 4
    while 1 << bits < 3 * pieces // 2:  # At least a third of the slots stay free.
        bits += 1
    slots = np.zeros(1 << bits, dtype=np.int32)  # Open addressing: a code plus 1, or 0 if free.
    offsets = np.zeros(pieces + 1, dtype=np.int64)
    distinct_count = piece = at = 0
    for document in range(len(ends)):
        while at < ends[document]:
            start = at
            digest = np.uint64(0)
            while not _is_space(text[at]):
                digest = (digest ^ np.uint64(text[at])) * _HASH_FACTOR
                digest ^= digest >> _HASH_SHIFT
                at += 1
            length = at - start
            at += 1
            if length == 0:
                continue
            slot = np.int64(digest >> np.uint64(64 - bits))
            while slots[slot] and not _is_at(
                distinct, offsets[slots[slot] - 1], text, start, length
            ):
                slot = (slot + 1) & (len(slots) - 1)
            if slots[slot] == 0:
                for k in range(length):
                    distinct[offsets[distinct_count] + k] = text[start + k]
                distinct[offsets[distinct_count] + length] = _NEWLINE
                offsets[distinct_count + 1] = offsets[distinct_count] + length + 1
                distinct_count += 1
                slots[slot] = distinct_count
            codes[piece] = slots[slot] - 1
            piece += 1
            lengths[document] += 1
    return int(offsets[distinct_count])


@kernel
def _is_at(distinct: Array, offset: int, text: Array, start: int, length: int) -> bool:
    """Whether the distinct piece at `offset` is the one at `start` in the text."""
    for k in range(length):
        if distinct[offset + k] != text[start + k]:
            return False
    return bool(distinct[offset + length] == _NEWLINE)


@kernel
def count_terms(
    codes: Array,
    starts: Array,
    repeats: Array | None,
    documents: Array,
    weights: Array | None,
    by_token: bool,
    state: Array,
    occurring: Array,
) -> int:
    """Add the weight of the documents or tokens that have each term, and say how many terms occur.

    It lists them in `occurring`, which needs one place more than that. `state[term]` starts at
    zero. It has the count beside the last document that the term was seen in, so that one cache
    line holds both. The loops multiply by or add a condition, where a branch would mispredict.
    """
    entries = 0
    for document in documents:
        weight = 1 if weights is None else weights[document]
        entries += starts[document + 1] - starts[document]
        for at in range(starts[document], starts[document + 1]):
            term = np.uint64(codes[np.uint64(at)])
            is_new = by_token | (state[term, 1] != document + 1)
            state[term, 0] += weight * is_new * (1 if repeats is None else repeats[at])
            state[term, 1] = document + 1
    # List the terms by a scan of all of them, or else by going through the documents again.
    count = 0
    if _COST_OF_RANDOM_READ * entries > len(state):
        for code in range(len(state)):
            occurring[count] = code
            count += state[code, 1] != 0
        return count
    for document in documents:
        for code in codes[starts[document] : starts[document + 1]]:
            occurring[count] = code
            count += state[code, 1] != 0
            state[code, 1] = 0
    return count
