"""Brute-force references and data strategies that share no code with the library."""

import dataclasses
import math
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import strategies as st

import infotheory as it


def near(value, tolerance=1e-12):
    return pytest.approx(value, abs=tolerance, rel=0, nan_ok=True)


def outcome(call, *arguments):
    """The result, or else the message of the refusal."""
    try:
        result = call(*arguments)
    except it.InputError as error:
        return str(error)
    return pd.Series(dataclasses.asdict(result)) if dataclasses.is_dataclass(result) else result


def assert_same_outcome(ours, expected, tolerance=1e-12):
    if isinstance(ours, str) or isinstance(expected, str):
        assert ours == expected, f"{ours}\n{expected}"
    elif isinstance(expected, pd.DataFrame | pd.Series):
        loosely = {"check_index_type": False, "check_categorical": False, "check_dtype": False}
        if expected.ndim == 2:
            loosely["check_column_type"] = False
        check = getattr(pd.testing, f"assert_{'frame' if expected.ndim == 2 else 'series'}_equal")
        check(ours, expected, rtol=tolerance, atol=tolerance, **loosely)
        assert ours.attrs == expected.attrs
    else:
        assert ours == pytest.approx(expected, rel=tolerance, abs=tolerance)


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


def scaled(weights, scale):
    """Options for no weights, for these as counts (at a scale of 1), or for survey weights."""
    if scale is None:
        return {}
    return {"weights": scale * weights, "weight_type": "counts" if scale == 1 else "survey"}


WEIGHT_TYPES = st.sampled_from([None, "counts", "counts", "survey"])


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


ROWS = 400


def raw_table():
    rng = np.random.default_rng(0)
    base = rng.integers(4, size=ROWS)
    gaps = rng.random((3, ROWS)) < 0.2
    return pd.DataFrame(
        {
            "small": base,
            "flag": base + rng.normal(size=ROWS) > 2,
            "text": pd.Series(rng.choice(list("abcdefghijklmn"), ROWS)).mask(gaps[0]),
            "five": (base + rng.integers(2, size=ROWS)).astype(str),
            "real": pd.Series(base + rng.normal(size=ROWS)).mask(gaps[1]),
            "wide": pd.Series([f"w{k}" for k in rng.integers(300, size=ROWS)]).mask(gaps[2]),
            "id": [f"row {k}" for k in range(ROWS)],
            "constant": 1,
        }
    )


def split(df, cuts):
    """A Dask DataFrame cut at these rows. Each partition knows only its own categories."""
    import dask.dataframe as dd

    def partition(start, end):
        part = df.iloc[start:end].copy()
        for name in part.select_dtypes("category"):
            part[name] = part[name].cat.remove_unused_categories()
        return part

    ends = [0, *sorted(cuts), len(df)]
    meta = dd.utils.clear_known_categories(df.iloc[:0])
    return dd.from_map(partition, ends[:-1], ends[1:], meta=meta, enforce_metadata=False)


def cuts_of(df):
    """Any split into up to six partitions, some of which may be empty."""
    return st.lists(st.integers(0, len(df)), max_size=5)


def rejection_rate(pvalue, draws):
    """The share of seeded draws whose p-value is below 5%."""
    return np.mean([pvalue(np.random.default_rng(seed)) < 0.05 for seed in range(draws)])
