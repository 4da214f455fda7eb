"""Huffman codes."""

from __future__ import annotations

import heapq
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
import pandas as pd

from infotheory.aliases import (
    BinsLike,
    ColumnLike,
    Data,
    DiscreteLike,
    Missing,
    Variable,
    WeightType,
)
from infotheory.columns.containers import as_frame, is_frame
from infotheory.columns.dtypes import to_column
from infotheory.columns.encoding import to_labels
from infotheory.errors import InputError
from infotheory.glossary import documented
from infotheory.measures.entropy import counts_by_label
from infotheory.reading.options import Options
from infotheory.runtime.arrays import Array
from infotheory.runtime.display import as_html


class HuffmanCode:
    """A prefix code with the least mean length.

    Parameters
    ----------
    codes : dict
        The bits of each label, shortest first.
    mean_length : float
        In bits a label.
    """

    def __init__(self, codes: dict[Hashable, str], mean_length: float) -> None:
        self.codes = codes
        self.mean_length = mean_length

    def encode(self, labels: Iterable[Any]) -> str:
        """The bits of a sequence of labels.

        Parameters
        ----------
        labels : vector or table
            Rows of a table, or tuples, are joint labels.

        Returns
        -------
        str
            Of the characters 0 and 1.
        """
        rows = as_frame(labels)
        if is_frame(rows):
            rows = rows.itertuples(index=False) if isinstance(rows, pd.DataFrame) else rows.rows()
        elif isinstance(rows, np.ndarray) and rows.ndim == 2:
            rows = map(tuple, rows)
        column = to_labels(to_column(rows, "labels")).compact()
        codes = {_key(label): bits for label, bits in self.codes.items()}
        try:
            bits = np.array([codes[_key(label)] for label in column.index()], dtype=object)
        except KeyError as error:
            raise InputError(f"labels: {error} has no code, because it never occurred.") from None
        return "".join(bits[column.codes])

    def decode(self, bits: str) -> list[Hashable]:
        """The labels that some bits encode.

        Parameters
        ----------
        bits : str
            Of the characters 0 and 1.

        Returns
        -------
        list
        """
        if not isinstance(bits, str) or not set(bits) <= {"0", "1"}:
            raise InputError("bits must be a string of the characters 0 and 1.")
        label_of = {code: label for label, code in self.codes.items()}
        lengths = sorted({len(code) for code in label_of})
        labels = []
        start = 0
        while start < len(bits):
            for length in lengths:
                if (code := bits[start : start + length]) in label_of:
                    break
            else:
                raise InputError(f"bits: no code starts at {start:,}. It is cut short or foreign.")
            labels.append(label_of[code])
            start += length
        return labels

    def __repr__(self) -> str:
        return f"<HuffmanCode of {len(self.codes):,} labels, {self.mean_length:.4g} bits each>"

    def _repr_html_(self) -> str:
        labels = pd.Index(list(self.codes), name="label", tupleize_cols=False)
        return as_html(self, pd.DataFrame({"bits": list(self.codes.values())}, labels))


@documented
def huffman_code(
    x: Variable,
    *,
    data: Data | None = None,
    weights: ColumnLike | None = None,
    weight_type: WeightType | None = None,
    missing: Missing = "auto",
    bins: BinsLike | None = None,
    discrete: DiscreteLike | None = None,
    n_jobs: int | None = None,
) -> HuffmanCode:
    """The optimal prefix code for the labels of `x` (Huffman, 1952), in canonical form.

    Its mean length L satisfies H ≤ L < H + 1 in bits, except that a lone label takes one bit.

    Parameters
    ----------
    x : observations, column names or a distribution
        A label of probability 0 gets no code.
    {shared}

    Returns
    -------
    HuffmanCode

    Examples
    --------
    >>> code = huffman_code(list("aaaabbcd"))
    >>> code.codes
    {'a': '0', 'b': '10', 'c': '110', 'd': '111'}
    >>> code.decode(code.encode("bad"))
    ['b', 'a', 'd']
    """
    counts = counts_by_label(
        x, data, Options(weights, weight_type, missing, bins, discrete, n_jobs), "huffman_code"
    )
    counts = counts[counts > 0]
    lengths = _code_lengths(counts.to_numpy())
    order = np.argsort(lengths, kind="stable")
    codes = {}
    value, previous_length = -1, 0
    for label, length in zip(counts.index[order], lengths[order].tolist(), strict=True):
        value = (value + 1) << (length - previous_length)
        codes[label] = format(value, f"0{length}b")
        previous_length = length
    return HuffmanCode(codes, float(np.average(lengths, weights=counts)))


def _code_lengths(counts: Array) -> Array:
    """Merge the two rarest nodes until one is left. A label's length is its depth."""
    heap = [(count, node) for node, count in enumerate(counts.tolist())]
    heapq.heapify(heap)
    parent = [0] * (2 * len(counts) - 1)
    for node in range(len(counts), len(parent)):
        (first_count, first), (second_count, second) = heapq.heappop(heap), heapq.heappop(heap)
        parent[first] = parent[second] = node
        heapq.heappush(heap, (first_count + second_count, node))
    depth = [0] * len(parent)
    for node in reversed(range(len(parent) - 1)):
        depth[node] = depth[parent[node]] + 1
    lengths: Array = np.maximum(depth[: len(counts)], 1)
    return lengths


def _key(label: Any) -> Hashable:
    """Every kind of missing value as one that equals itself."""
    if isinstance(label, tuple):
        return tuple(map(_key, label))
    return None if pd.isna(label) is True else label
