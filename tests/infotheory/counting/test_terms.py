"""The text kernels, and their plain forms, against brute force."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from infotheory.columns.texts import TermRows
from infotheory.counting.terms import count_terms, split_pieces


@pytest.mark.parametrize("compiled", [False, True])
@given(st.lists(st.text("ab\0é \n\t\x0b\x1c", max_size=60).map(str.encode), min_size=1, max_size=9))
def test_splitting(compiled, documents):
    codes, lengths, distinct = split_pieces(documents, compiled)
    pieces = [piece for document in documents for piece in document.split()]
    assert distinct.split(b"\n")[:-1] == list(dict.fromkeys(pieces))
    assert [distinct.split(b"\n")[code] for code in codes] == pieces
    assert lengths.tolist() == [len(document.split()) for document in documents]


@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize("size", [6, 10_000])
@pytest.mark.parametrize("by_token", [False, True])
@given(st.lists(st.tuples(st.lists(st.integers(0, 5)), st.integers(0, 3)), min_size=1))
def test_term_counts(compiled, by_token, size, documents):
    codes = np.array([term for terms, _ in documents for term in terms], dtype=np.int32)
    starts = np.cumsum([0] + [len(terms) for terms, _ in documents])
    weights, expected = np.array([weight for _, weight in documents], dtype=float), Counter()
    for terms, weight in documents:
        expected.update((terms if by_token else list(set(terms))) * weight)
    rows = TermRows(codes, starts, np.arange(size))
    terms, counts = count_terms(rows, np.flatnonzero(weights), weights, by_token, compiled)
    assert sorted(zip(terms, counts, strict=True)) == sorted(expected.items())
