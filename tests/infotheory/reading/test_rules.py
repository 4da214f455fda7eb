import math

import numpy as np
import pandas as pd
import polars as pl
import pytest

import infotheory as it
from tests.support import near

LN2 = math.log(2)
RNG = np.random.default_rng(0)
DF = pd.DataFrame({"x": list("aabb"), "y": [0, 0, 1, 1]})


def test_numbers_are_observations():
    assert it.entropy([1, 1, 2, 2]) == near(LN2)
    assert it.mutual_information([0.1, 0.1, 0.2, 0.2], [0, 0, 1, 1]) == near(LN2)


@pytest.mark.parametrize(
    "x", [[0.5, 0.25, 0.25], np.full(3, 0.33), pd.Series([0.9, 0.1]), np.full((2, 2), 0.25)]
)
def test_fractions_that_sum_to_one_are_ambiguous(x):
    with pytest.raises(it.InputError, match=r"it\.Pmf.*observations"):
        it.joint_entropy(x)


def test_the_ways_out_of_ambiguous_fractions():
    assert it.entropy([0.5, 0.25, 0.25], discrete=True) == near(it.entropy([1, 2, 2]))
    assert it.entropy("p", data=pd.DataFrame({"p": [0.25] * 4})) == 0


@pytest.mark.parametrize(
    "counts",
    [
        DF["x"].value_counts(),
        DF.value_counts(),
        DF["y"].value_counts().sort_index(),
        pd.Series([0, 0, 1]).value_counts(),
        pl.Series("x", list("aab")).value_counts(),
    ],
)
def test_value_counts_are_ambiguous(counts):
    with pytest.raises(it.InputError, match=r"it\.Counts.*observations"):
        it.entropy(counts)
    assert it.entropy(it.Counts(counts)) > 0.6


def test_a_column_that_is_merely_called_count():
    assert it.entropy(pd.Series([1, 2, 1, 2], name="count")) == near(LN2)


def test_different_indexes_are_ambiguous():
    with pytest.raises(it.InputError, match="by position or by label"):
        it.mutual_information(DF["x"], DF["y"][::-1])
    with pytest.raises(it.InputError, match="data and weights have different indexes"):
        it.entropy("x", data=DF, weights=pd.Series([1, 2, 3, 4], [3, 2, 1, 0]))
    twice = pd.concat([DF, DF])
    assert it.mutual_information(twice["x"], twice["y"]) == near(LN2)


@pytest.mark.parametrize("dtype", ["int64", "float64", "object", "M8[s]"])
def test_many_whole_numbers_are_codes_or_a_quantity(dtype):
    x, y = RNG.permutation(10**6)[:1000].astype(dtype), RNG.integers(2, size=1000)
    with pytest.raises(it.InputError, match="codes or a quantity"):
        it.total_correlation(x, y)
    assert it.mutual_information(x, y) == it.mutual_information(x, y, discrete={"x": False})
    assert it.entropy(x) == near(math.log(1000))
    assert it.mutual_information(x, y, discrete=True) == near(it.entropy(y))
    assert it.mutual_information(x, y, estimator="plugin") == near(it.entropy(y))
    assert it.mutual_information(x, y, bins=4) < 0.01
    assert it.mutual_information(x, y, discrete={"x": False}) < 0.03
    assert it.mutual_information(x, y, discrete=False) < 0.03


@pytest.mark.parametrize(("rows", "most"), [(50, 10), (400, 20), (40_000, 200)])
def test_the_limit_for_whole_numbers(rows, most):
    x = np.arange(rows)
    assert it.mutual_information(x % most * 1000, x % 2) == near(LN2)
    with pytest.raises(it.InputError, match="codes or a quantity"):
        it.mutual_information(x % (most + 1), x % 2)


def test_continuous_columns_have_no_plain_entropy():
    with pytest.raises(
        it.InputError, match=r"'fare' is continuous \(11 values in 110 rows\).*bins"
    ):
        it.entropy(pd.Series(np.arange(110) % 11 + 0.5, name="fare"))
    with pytest.raises(it.InputError, match="continuous"):
        it.entropy([0.5, 1.5, 2.5, 2.5])
    assert it.entropy(np.arange(100) % 10 + 0.5) == near(math.log(10))


def test_missing_values():
    x, y = [1, 1, np.nan, np.nan], [0, 0, 1, 1]
    assert it.mutual_information(x, y) == near(LN2)
    assert it.mutual_information(x, y, missing="drop") == 0
    with pytest.raises(it.InputError, match="'x' is missing in 2 of 4 rows"):
        it.mutual_information(x, y, missing="raise")
    with pytest.raises(it.InputError, match="No rows are left"):
        it.mutual_information(x, [None, None, 1, 2], missing="drop")
    assert it.entropy([None, None]) == it.entropy([np.nan, np.nan]) == 0


def test_a_row_that_lacks_a_quantity_is_dropped_before_binning():
    df = pd.DataFrame(RNG.normal(size=(300, 2)), columns=["x", "y"]).mask(
        RNG.random((300, 2)) < 0.2
    )
    expected = it.mutual_information("x", "y", data=df.dropna(), bins=4)
    assert it.mutual_information("x", "y", data=df, bins=4) == near(expected)
    assert len(it.self_information("x", data=df, bins=4, missing="level")) == 5


def test_a_row_of_weight_zero_is_not_there():
    assert it.entropy([1, 2, None], weights=[1, 1, 0], missing="raise") == near(LN2)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_variables_by_name(frame):
    df = frame({"a": [0, 0, 1, 1], "b": [0, 1, 0, 1], "c": [0, 1, 1, 0], "w": [1, 1, 1, 1]})
    assert it.mutual_information(["a", "b"], "c", data=df, weights="w") == near(LN2)
    assert it.mutual_information(("a", "b"), df["c"], data=df) == near(LN2)
    assert it.mutual_information([df["a"], df["b"]], df["c"]) == near(LN2)
    assert it.mutual_information(df[["a", "b"]].to_numpy(), df["c"]) == near(LN2)
    assert it.entropy(df).to_dict() == near({"a": LN2, "b": LN2, "c": LN2, "w": 0})
    assert it.entropy(["a"], data=df).to_dict() == near({"a": LN2})


@pytest.mark.parametrize("names", [[5, 0], pd.MultiIndex.from_tuples([("a", 1), ("a", 2)])])
def test_names_that_are_not_strings(names):
    df = DF.set_axis(names, axis=1)
    assert it.mutual_information(*df.columns, data=df) == near(LN2)
    assert it.mi_matrix(df).index.equals(df.columns)


@pytest.mark.parametrize(
    ("x", "options", "message"),
    [
        ([], {}, "x is empty"),
        ("x", {"data": DF[:0]}, "data is empty"),
        ([], {"data": DF}, "x has no columns"),
        ([1, 2], {"weights": [1, 2, 3]}, "weights has 3 rows but x has 2"),
        ("X", {"data": DF}, "x: there is no column 'X'. Did you mean 'x'"),
        ("x", {"data": DF, "weights": "nope"}, "weights: there is no column 'nope'"),
        ("x", {"data": DF.set_axis(["x", "x"], axis=1)}, "x: 2 columns are named 'x'"),
        ("x", {}, "pass data= too"),
        ("x", {"data": {"x": [1]}}, "data must be"),
        ({"a": 1}, {}, "x is a dict"),
        ({1, 2}, {}, "not a set"),
        (3, {}, "not a int"),
        (np.ones((2, 2, 2)), {}, "x has 3 dimensions"),
        ([[1], [2]], {}, "x holds lists"),
        (pd.Series([[1], [2]], name="tags"), {}, "'tags' has cells that cannot be labels"),
        (pl.Series("tags", [[1], [2]]), {}, "'tags' has cells that cannot be labels"),
        ([1, {}], {}, "unhashable"),
        ([1, 2], {"weights": [1, -1]}, "weights .* negative"),
        ([1, 2], {"weights": [1, np.nan]}, "weights .* missing"),
        ([1, 2], {"weights": [1, None]}, "weights .* missing"),
        ([1, 2], {"weights": [1, np.inf]}, "weights .* infinite"),
        ([1, 2], {"weights": [0, 0]}, "weights are all zero"),
        ([1, 2], {"weights": ["1", "2"]}, "weights must be numbers"),
        ([1, 2], {"base": 1}, "base must be"),
        ([1, 2], {"missing": "skip"}, "missing='skip' is not one of"),
        ([1, 2], {"estimator": "adjusted"}, "estimator='adjusted' is not one of"),
        ([1, 2], {"bins": 0}, "bins must be"),
        ([1, 2], {"bins": 2.5}, "bins must be"),
        ([1, 2], {"bins": [3, 0]}, "increasing"),
        ([1, 2], {"bins": {"z": 2}}, "bins names 'z'"),
        ([1, 2], {"bins": 2, "discrete": True}, "Pass only one"),
        (["a"], {"bins": 2}, "holds labels"),
        (["a"], {"discrete": False}, "holds labels"),
        ([1, 2], {"discrete": "yes"}, "discrete must be"),
        ([1, 2], {"n_jobs": 0}, "n_jobs must be"),
        (it.Counts([1, 2]), {"weights": [1, 2]}, "weights applies to observations"),
    ],
)
def test_bad_input(x, options, message):
    with pytest.raises(it.InputError, match=message):
        it.entropy(x, **options)


def test_unequal_lengths():
    with pytest.raises(it.InputError, match="y has 3 rows but x has 2"):
        it.mutual_information([1, 2], [1, 2, 3])


def test_a_misspelt_option():
    with pytest.raises(TypeError, match="'weight'"):
        it.entropy([1, 2], weight=[1, 2])
