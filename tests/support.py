"""Brute-force references and data strategies that share no code with the library."""

import math
from collections import Counter

import pandas as pd
import pytest
from hypothesis import strategies as st


def near(value, tolerance=1e-12):
    return pytest.approx(value, abs=tolerance, rel=0, nan_ok=True)


def tally(df, names, weights=None):
    """The weight of each combination of values, with None for a missing one."""
    counts = Counter()
    rows = zip(*(df[name] for name in names), strict=True)
    for row, weight in zip(rows, [1] * len(df) if weights is None else weights, strict=True):
        counts[tuple(None if pd.isna(value) else value for value in row)] += weight
    return counts


def brute_entropy(df, names, weights=None):
    counts = tally(df, names, weights).values()
    return -math.fsum(c / sum(counts) * math.log(c / sum(counts)) for c in counts if c)


@st.composite
def weighted_frames(draw, max_rows=40):
    """Three label columns x, y and z, perhaps with gaps, and no, whole or survey weights."""
    rows = draw(st.integers(1, max_rows))

    def column(values):
        return draw(st.lists(values, min_size=rows, max_size=rows))

    gap = [None] if draw(st.booleans()) else []
    df = pd.DataFrame(
        {
            "x": column(st.sampled_from([*"abcd", *gap])),
            "y": column(st.sampled_from([-2, 0, 7, *gap])),
            "z": column(st.sampled_from([True, False, *gap])),
        }
    )
    kind = draw(st.sampled_from([None, st.integers(0, 5), st.floats(0.01, 100)]))
    weights = None if kind is None else column(kind)
    if weights is not None and not any(weights):
        weights[0] = 1
    return df, weights
