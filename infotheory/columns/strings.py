"""Encodes a long column of text from its own Arrow buffers, a run of rows on each thread."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

import numpy as np

from infotheory.columns.column import Labels, code_type
from infotheory.runtime.arrays import Array
from infotheory.runtime.runs import starts_of
from infotheory.runtime.threads import is_large, run, spans, thread_count

# Encodes a few of the rows, given in order, in some other way.
LabelsAt: TypeAlias = Callable[[Array], Labels]

# Arrow and Polars take about this many steps to encode a row.
_STEPS_A_ROW = 16
# Each run finds the labels anew, so runs are long, but short enough to stop soon after Ctrl-C.
_ROWS_A_RUN = 1 << 22
# In chunks shorter than this, the calls cost more than the kernel saves.
_SHORT_CHUNK = 1 << 11
# The copy of this many strings stays in the cache.
_COPIED_AT_ONCE = 1 << 16
_NO_NULLS = np.frombuffer(b"", np.uint8)


def is_worth_a_kernel(rows: int) -> bool:
    return is_large(_STEPS_A_ROW * rows) and sys.byteorder == "little"


def encode_chunks(chunks: Any, labels_at: LabelsAt, n_jobs: int | None) -> Labels | None:
    """Of a ChunkedArray of strings or string views. None if they do not suit the kernel."""
    if chunks.num_chunks > 1 + len(chunks) // _SHORT_CHUNK:
        return None
    return _encode_in_runs(chunks, _encode_chunks, labels_at, n_jobs)


def encode_copies(series: Any, labels_at: LabelsAt, n_jobs: int | None) -> Labels | None:
    """Of a Polars String column, whose long strings are not in their views and must be copied."""
    return _encode_in_runs(series, _encode_copies, labels_at, n_jobs)


def encode_categorical(codes: Array, labels_at: LabelsAt, n_jobs: int | None) -> Labels | None:
    """Of unsigned codes into labels, most of which may belong to other columns."""
    return _encode_in_runs(codes, _encode_codes, labels_at, n_jobs)


def _encode_in_runs(
    values: Any, encode: Callable[[Any, Array], Array], labels_at: LabelsAt, n_jobs: int | None
) -> Labels | None:
    """`encode` fills a run's codes, and gives the first row with each, or none if it gave up."""
    from infotheory.columns.string_kernels import recode

    rows = len(values)
    runs = spans(rows, min(_ROWS_A_RUN, rows // thread_count(n_jobs) + 1))
    run_codes = np.empty(rows, np.uint16)
    work = _STEPS_A_ROW * rows
    first_rows = run(lambda span: encode(values[span], run_codes[span]), runs, n_jobs, work)
    if not all(map(len, first_rows)):
        return None
    examples = [span.start + firsts for span, firsts in zip(runs, first_rows, strict=True)]
    labels = labels_at(np.concatenate(examples))
    starts = starts_of(np.array(list(map(len, examples))))
    dtype = code_type(labels.size)
    codes = run_codes if dtype is np.uint16 else np.empty(rows, dtype)

    def join(number: int) -> None:
        new_codes = labels.codes[starts[number] : starts[number + 1]].astype(dtype)
        recode(run_codes[runs[number]], new_codes, codes[runs[number]])

    run(join, range(len(runs)), n_jobs, work)
    return labels.with_codes(codes)


def take_in_order(chunks: Any, rows: Array) -> Any:
    """Arrow's own `take` may join all the chunks first."""
    starts = starts_of(np.array(list(map(len, chunks.chunks))))
    firsts = np.searchsorted(rows, starts)
    return sys.modules["pyarrow"].chunked_array(
        [
            chunks.chunk(number).take(rows[firsts[number] : firsts[number + 1]] - starts[number])
            for number in np.flatnonzero(np.diff(firsts)).tolist()
        ]
    )


def _encode_codes(sparse_codes: Array, codes: Array) -> Array:
    from infotheory.columns.string_kernels import Dictionary, encode_codes

    dictionary = Dictionary.empty(slots=int(sparse_codes.max()) + 1)
    encode_codes(sparse_codes, dictionary, codes)
    return dictionary.first_rows[: dictionary.used[0]]


def _encode_chunks(chunks: Any, codes: Array) -> Array:
    return _encode_strings(chunks.chunks, str(chunks.type), codes)


def _encode_copies(series: Any, codes: Array) -> Array:
    copies = (series[span].to_arrow() for span in spans(len(series), _COPIED_AT_ONCE))
    return _encode_strings(copies, str(series[:0].to_arrow().type), codes)


def _encode_strings(chunks: Iterable[Any], kind: str, codes: Array) -> Array:
    from infotheory.columns.string_kernels import Dictionary, Strings, encode

    dictionary = Dictionary.empty()
    start = 0
    for chunk in filter(len, chunks):
        valid, fixed, *data = chunk.buffers()
        first = chunk.offset
        end = start + len(chunk)
        if kind == "string_view":  # Each is a length and then, if it fits in 12 bytes, the string.
            words = _words(fixed, 16 * first)
            stride = 16
            skip = 4
            bounds = _read_only(fixed, np.int32)[4 * first :: 4]
        else:
            words = _words(data[0] or b"", 0)
            stride = 0
            skip = 0
            bounds = _read_only(fixed, np.int64 if kind == "large_string" else np.int32)[first:]
        bitmap = _read_only(valid, np.uint8) if chunk.null_count else _NO_NULLS
        strings = Strings(words, bounds, stride, skip, bitmap, first)
        if not encode(tuple(strings), dictionary, start, codes[start:end]):
            return dictionary.first_rows[:0]
        start = end
    return dictionary.first_rows[: dictionary.used[0]]


def _read_only(buffer: Any, dtype: type[np.integer[Any]]) -> Array:
    count = len(buffer) // np.dtype(dtype).itemsize
    return np.frombuffer(memoryview(buffer).toreadonly(), dtype, count)


def _words(buffer: Any, first: int) -> Array:
    """The 8 bytes from each byte on, overlapping."""
    data = _read_only(buffer, np.uint8)[first:]
    if len(data) < 16:
        data = _read_only(data.tobytes().ljust(16, b"\0"), np.uint8)
    return np.ndarray((len(data) - 7,), np.uint64, data, strides=(1,))
