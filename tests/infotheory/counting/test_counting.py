"""Every kernel, and its NumPy form, against brute force."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from infotheory.columns.column import Labels, code_type
from infotheory.counting.joint import tabulate
from infotheory.counting.pairs import CodeGroup, count_by_words, count_pairs
from tests.support import near

SEEDS = st.integers(0, 2**32 - 1)


@pytest.mark.parametrize("compiled", [False, True])
@given(
    SEEDS,
    st.sampled_from([1, 63, 256, 257, 320, 700]),
    st.sampled_from([1, 2, 3, 11, 12, 300]),
    st.sampled_from([1, 2, 5, 11, 16]),
    st.booleans(),
)
def test_pairs(compiled, seed, rows, height, width, weighted):
    rng = np.random.default_rng(seed)
    xs, ys = (rng.integers(k, size=(3, rows)).astype(code_type(k)) for k in (height, width))
    first, second = rng.integers(3, size=(2, 5))
    weights = rng.random(rows) if weighted else None
    expected = np.zeros((height, width, 5))
    for pair in range(5):
        np.add.at(expected, (xs[first[pair]], ys[second[pair]], pair), weights if weighted else 1)
    blocks = CodeGroup(list(xs), height), CodeGroup(list(ys), width)
    for by_bits in {False, not weighted}:
        counted = count_pairs(*blocks, first, second, weights, compiled, by_bits)
        np.testing.assert_allclose(counted, expected)


@given(
    SEEDS, st.lists(st.sampled_from([1, 2, 7, 300, 10**9]), min_size=1, max_size=5), st.booleans()
)
def test_joint_tables(either_path, seed, sizes, weighted):
    rng = np.random.default_rng(seed)
    codes = [rng.choice([0, k // 2, k - 1], 50).astype(code_type(k)) for k in sizes]
    weights = rng.random(50) if weighted else None
    expected = Counter()
    for row, key in enumerate(zip(*codes, strict=True)):
        expected[key] += weights[row] if weighted else 1
    columns = [Labels(None, column, range(k)) for column, k in zip(codes, sizes, strict=True)]
    cells, counts = tabulate(columns, weights)
    keys = zip(*(cell.codes for cell in cells), strict=True)
    assert dict(zip(keys, counts, strict=True)) == near(expected)
    assert len(counts) == len(expected)


@given(st.integers(0, 99), st.integers(1, 200), st.integers(1, 6), st.integers(1, 6))
def test_short_columns_by_their_bits(seed, rows, height, width):
    rng = np.random.default_rng(seed)
    xs, y = rng.integers(height, size=(5, rows)), rng.integers(width, size=rows)
    members = np.array([4, 0, 1])
    counts = count_by_words(CodeGroup(xs, height), members, CodeGroup([y], width))
    for table, x in zip(counts.transpose(2, 0, 1), xs[members], strict=True):
        cells = {cell: count for cell, count in np.ndenumerate(table) if count}
        assert cells == Counter(zip(x, y, strict=True))
