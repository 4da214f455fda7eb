"""Compiled dictionary encoding of strings, in order of appearance.

Each string gets a 64-bit key. That of a string of up to 7 bytes is those bytes, under its length.
A longer one has a hash, and is compared with a copy of the first string that had that hash.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from infotheory.runtime.arrays import Array
from infotheory.runtime.compiler import inlined, kernel

# Each step is a loop of its own over this many rows, so that it is tight and stays in the cache.
_BATCH = 1024
# 2^64 over the golden ratio, which spreads any keys evenly. The product's top bits are the best.
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_SLOT_BITS = 17
# With so few codes, most slots are empty, and a key is nearly always in the first that is tried.
_MOST_CODES = 1 << (_SLOT_BITS - 2)
_MOST_COPIED_WORDS = 1 << 19
# Top bytes that no short length has.
_LONG = np.uint64(0xFF << 56)
_NULL = np.uint64(0xFE << 56)
# Numba makes a float of an unsigned number plus a signed one.
_ONE = np.uint64(1)
_WORD = np.uint64(8)
_OUTLINE_WORDS = np.uint64(3)


class Strings(NamedTuple):
    """`words[k]` is the 8 bytes from the byte k on, and `valid` is Arrow's bitmap or empty.

    With no `stride`, the `bounds` are offsets. Otherwise they are lengths, and a row's string
    starts at row·stride + skip.
    """

    words: Array
    bounds: Array
    stride: int
    skip: int
    valid: Array
    first_bit: int


class Dictionary(NamedTuple):
    """Each of the `slots` holds a code plus 1, and `used` counts the codes and the copied words.

    By code, there is a key, the row where it first was, and where its copy starts in `copies`.
    """

    slots: Array
    keys: Array
    first_rows: Array
    copy_starts: Array
    copies: Array
    used: Array

    @classmethod
    def empty(cls, slots: int = 1 << _SLOT_BITS) -> Dictionary:
        return cls(
            slots=np.zeros(slots, np.uint16),
            keys=np.empty(_MOST_CODES, np.uint64),
            first_rows=np.empty(_MOST_CODES, np.int64),
            copy_starts=np.empty(_MOST_CODES, np.uint64),
            copies=np.empty(_MOST_COPIED_WORDS, np.uint64),
            used=np.zeros(2, np.uint64),
        )


@kernel
def encode(fields: tuple[Any, ...], dictionary: Dictionary, rows_before: int, codes: Array) -> bool:
    """Fill `codes`. False if the dictionary is full, or the strings do not suit it.

    It takes the `fields` of `Strings` as a plain tuple. Called from two threads at once, Numba 0.60
    now and then fails to unbox a named tuple whose types vary between calls.
    """
    strings = Strings(*fields)
    room = np.empty((3, _BATCH), np.uint64)
    for first in range(0, len(codes), _BATCH):
        batch = codes[first : first + _BATCH]
        starts, lengths, keys = room[0][: len(batch)], room[1][: len(batch)], room[2][: len(batch)]
        longest = _locate(strings, first, starts, lengths)
        if strings.stride and longest > strings.stride - strings.skip:
            return False
        _make_keys(strings.words, starts, lengths, keys)
        if len(strings.valid):
            _mark_nulls(strings.valid, strings.first_bit + first, keys)
        if not _look_up(keys, dictionary, rows_before + first, batch):
            return False
        if longest >= _WORD and not _match_copies(
            strings.words, starts, lengths, dictionary, batch
        ):
            return False
    return True


@kernel
def encode_codes(sparse_codes: Array, dictionary: Dictionary, codes: Array) -> None:
    """The same for a Categorical's codes, each its own slot. If it gives up, `used` stays 0."""
    slots = dictionary.slots
    count = 0
    for row in range(len(codes)):
        slot = sparse_codes[row]
        if not slots[slot]:
            if count == len(dictionary.first_rows):
                return
            dictionary.first_rows[count] = row
            count += 1
            slots[slot] = count
        codes[row] = slots[slot] - _ONE
    dictionary.used[0] = count


@kernel
def recode(codes: Array, new_codes: Array, out: Array) -> None:
    for row in range(len(codes)):
        out[row] = new_codes[codes[row]]


@kernel
def count_each(codes: Array, counts: Array) -> None:
    """Far-apart rows take turns, so that a run of one code does not wait on its own count."""
    quarter = len(codes) // 4
    for row in range(quarter):
        for part in range(4):
            counts[codes[np.uint64(row + part * quarter)]] += 1
    for row in range(4 * quarter, len(codes)):
        counts[codes[row]] += 1


@kernel
def _locate(strings: Strings, first: int, starts: Array, lengths: Array) -> np.uint64:
    """Fill `starts` and `lengths` from the row `first` on, and give the greatest length."""
    bounds = strings.bounds[first:]
    stride = strings.stride
    if stride:
        for row in range(len(starts)):
            starts[row] = (first + row) * stride + strings.skip
            lengths[row] = bounds[row]
    else:
        for row in range(len(starts)):
            starts[row] = bounds[row]
            lengths[row] = bounds[row + 1] - bounds[row]
    longest = np.uint64(0)
    for row in range(len(lengths)):
        longest = max(longest, lengths[row])
    return longest


@kernel
def _make_keys(words: Array, starts: Array, lengths: Array, keys: Array) -> None:
    last_word = np.uint64(len(words) - 1)
    for row in range(len(keys)):
        start, length = starts[row], lengths[row]
        if length < _WORD:
            word = words[min(start, last_word)]
            if start > last_word:  # A whole word from there on would pass the buffer's end.
                word >>= _WORD * min(start - last_word, _WORD - _ONE)
            keys[row] = word & ((_ONE << _WORD * length) - _ONE) | length << np.uint64(56)
        else:
            head, middle, tail = _outline(words, start, length)
            mixed = _mix(_mix(_mix(np.multiply(length, _MULTIPLIER), head), middle), tail)
            for word in range(_ONE, _end_of_inner_words(length)):
                mixed = _mix(mixed, words[start + word * _WORD])
            keys[row] = mixed | _LONG


@kernel
def _mark_nulls(valid: Array, first_bit: int, keys: Array) -> None:
    for row in range(len(keys)):
        bit = np.uint64(first_bit + row)
        if not valid[bit // _WORD] >> (bit % _WORD) & _ONE:
            keys[row] = _NULL


@kernel
def _look_up(keys: Array, dictionary: Dictionary, rows_before: int, codes: Array) -> bool:
    slots, known = dictionary.slots, dictionary.keys
    for row in range(len(keys)):
        key = keys[row]
        slot = np.multiply(key, _MULTIPLIER) >> np.uint64(64 - _SLOT_BITS)
        while slots[slot] and known[slots[slot] - _ONE] != key:
            slot = (slot + _ONE) % np.uint64(1 << _SLOT_BITS)
        if not slots[slot]:
            code = dictionary.used[0]
            if code == len(known):
                return False
            known[code] = key
            dictionary.first_rows[code] = rows_before + row
            dictionary.copy_starts[code] = _NULL
            dictionary.used[0] = code + _ONE
            slots[slot] = code + _ONE
        codes[row] = slots[slot] - _ONE
    return True


@kernel
def _match_copies(
    words: Array, starts: Array, lengths: Array, dictionary: Dictionary, codes: Array
) -> bool:
    """Whether each long string is the same as the first that had its code."""
    copies, copy_starts = dictionary.copies, dictionary.copy_starts
    differences = np.uint64(0)
    for row in range(len(codes)):
        code, start, length = codes[row], starts[row], lengths[row]
        if dictionary.keys[code] < _LONG:
            continue
        if copy_starts[code] == _NULL and not _copy(words, start, length, dictionary, code):
            return False
        at = copy_starts[code]
        if copies[at] != length:
            return False
        for place, part in enumerate(_outline(words, start, length)):
            differences |= copies[at + np.uint64(1 + place)] ^ part
        for word in range(_ONE, _end_of_inner_words(length)):
            differences |= copies[at + _OUTLINE_WORDS + word] ^ words[start + word * _WORD]
    return bool(differences == 0)


@kernel
def _copy(
    words: Array, start: np.uint64, length: np.uint64, dictionary: Dictionary, code: int
) -> bool:
    """Its length, its outline and its inner words, if there is room."""
    copies = dictionary.copies
    at = dictionary.used[1]
    dictionary.copy_starts[code] = at
    dictionary.used[1] += _OUTLINE_WORDS + _end_of_inner_words(length)
    if dictionary.used[1] > len(copies):
        return False
    copies[at] = length
    for place, part in enumerate(_outline(words, start, length)):
        copies[at + np.uint64(1 + place)] = part
    for word in range(_ONE, _end_of_inner_words(length)):
        copies[at + _OUTLINE_WORDS + word] = words[start + word * _WORD]
    return True


@inlined
def _outline(words: Array, start: np.uint64, length: np.uint64) -> tuple[np.uint64, ...]:
    """The first, middle and last 8 bytes. They are the whole of most labels, and need no loop."""
    last = length - _WORD
    return words[start], words[start + (last >> _ONE)], words[start + last]


@inlined
def _end_of_inner_words(length: np.uint64) -> np.uint64:
    """The words from the second up to this one hold whatever the outline lacks."""
    return length // _WORD if length > _OUTLINE_WORDS * _WORD else _ONE


@inlined
def _mix(mixed: np.uint64, word: np.uint64) -> np.uint64:
    product = np.multiply(mixed ^ word, _MULTIPLIER)
    return np.uint64(product ^ product >> np.uint64(32))
