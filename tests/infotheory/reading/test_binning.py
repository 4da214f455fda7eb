import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import infotheory as it
from tests.support import near

RNG = np.random.default_rng(1)


def shares(x, **options):
    return np.exp(-it.self_information(x, **options))


@pytest.mark.parametrize("bins", [1, 2, 5, 50, 500])
@pytest.mark.parametrize("dtype", ["f8", "f4", "u8", "M8[s]"])
def test_quantile_bins_are_equally_full(bins, dtype):
    x = RNG.permutation(np.arange(1000) ** 2).astype(dtype)
    assert shares(x, bins=bins).to_numpy() == near(np.full(bins, 1 / bins))


@pytest.mark.parametrize("rest", [np.arange(1, 91), np.arange(-45, 45) + 0.5])
def test_a_value_that_fills_a_bin_gets_its_own(rest):
    x = np.append(np.zeros(910), rest)
    assert sorted(shares(x, bins=10)) == near([0.01] * 9 + [0.91])


@given(st.lists(st.tuples(st.integers(0, 30), st.integers(1, 9)), min_size=1), st.integers(1, 8))
def test_whole_weights_bin_like_repeated_rows(rows, bins):
    x, weights = np.transpose(rows)
    weighted = shares(x / 7, bins=bins, weights=weights)
    pd.testing.assert_series_equal(weighted, shares(np.repeat(x / 7, weights), bins=bins))
    assert weighted.to_numpy() == near(shares(x / 7, bins=bins, weights=weights / 11).to_numpy())
    assert len(weighted) <= bins


def test_edges_are_those_of_a_histogram():
    x, edges = RNG.integers(0, 11, 200), [0, 2, 5, 10]
    assert shares(x, bins=edges).to_numpy() == near(np.histogram(x, edges)[0] / 200)
    assert shares(np.float32([0.1, 0.7, 0.7]), bins=[0.1, 0.7, 1]).tolist() == near([1 / 3, 2 / 3])
    assert it.entropy([-5, 5], bins=[-np.inf, 0, np.inf]) == near(math.log(2))
    with pytest.raises(it.InputError, match="outside the edges"):
        it.entropy(x, bins=[0, 5])


def test_edges_of_times():
    days = pd.date_range("2024-01-01", periods=60)
    edges = np.array(["2024-01-01", "2024-01-16", "2025"], dtype="M8[D]")
    assert shares(days, bins=edges).tolist() == near([0.25, 0.75])
    with pytest.raises(it.InputError, match="both be times"):
        it.entropy(days, bins=[0, 1])


def test_bins_for_the_call_spare_a_class_beside_a_quantity():
    x = np.arange(600) + 0.5
    y = np.arange(600) % 6
    assert it.joint_entropy(x, y, bins=2) == near(math.log(12))
    assert it.joint_entropy(x, y, bins=[0, 300, 600]) == near(math.log(12))
    assert it.joint_entropy(y, y % 2, bins=2) == near(it.entropy(it.Counts([2, 1, 1, 2])))
    df = pd.DataFrame({"x": x, "y": y})
    assert it.joint_entropy(df, bins={"x": 2, "y": 3}) == near(math.log(6))
    assert it.entropy("y", data=df, bins={"x": 2}) == near(math.log(6))
