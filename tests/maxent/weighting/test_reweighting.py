import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import optimize

import maxent as me
from tests.support import near

SEX, REGION = {"F": 0.52, "M": 0.48}, {1: 0.2, 2: 0.3, 3: 0.5}


def survey(rows=60):
    rng = np.random.default_rng(0)
    columns = {"sex": rng.choice(["F", "M"], rows), "region": rng.integers(1, 4, rows)}
    columns |= {"age": rng.uniform(18, 80, rows), "base": rng.uniform(0.5, 2, rows)}
    return pd.DataFrame(columns, index=rng.permutation(rows) + 100)


def test_raking_is_iterative_proportional_fitting():
    df = survey()
    expected = df["base"].copy()
    for _ in range(100):
        for name, shares in (("sex", SEX), ("region", REGION)):
            expected *= df[name].map(shares) / expected.groupby(df[name]).transform("sum")
    result = me.reweight(df, margins={"sex": SEX, "region": REGION}, weights="base")
    pd.testing.assert_series_equal(result.weights, expected * 60, check_names=False, rtol=1e-10)
    assert result.effective_size == near(1 / (expected**2).sum(), 1e-8)
    assert result.summary().loc["region = 3", ["target", "achieved"]].tolist() == near([0.5, 0.5])
    totals = {"sex": {"M": 480, "F": 520}, "region": pd.Series(REGION) * 1.005}
    again = me.reweight(pl.from_pandas(df), margins=totals, weights="base")
    assert again.weights.to_numpy() == near(expected.to_numpy() * 1000, 1e-8)


@pytest.mark.parametrize("bounds", [None, (0.45, 1.7), (0, 1.7)])
@pytest.mark.parametrize("age", [44, (30, 44), (None, 70)])
@pytest.mark.filterwarnings("ignore:Values in x were outside bounds")  # SLSQP in SciPy 1.13.
def test_against_a_general_optimiser(bounds, age):
    df = survey()
    base, women, ages = (
        (df["base"] / df["base"].sum()).to_numpy(),
        (df["sex"] == "F").to_numpy(),
        df["age"].to_numpy(),
    )
    low, high = (age, age) if np.isscalar(age) else (age[0] or 0, age[1])
    rows = np.array([base, base * women, base * ages])
    constraints = [
        optimize.LinearConstraint(rows[:2], [1, 0.52], [1, 0.52]),
        optimize.LinearConstraint(rows[2:], low, high),
    ]
    best = optimize.minimize(
        lambda r: 60 * base @ (r * np.log(r)),
        np.ones(60),
        jac=lambda r: 60 * base * (np.log(r) + 1),
        bounds=[(max((bounds or [0])[0], 1e-6), (bounds or [0, 9])[1])] * 60,
        constraints=constraints,
        method="SLSQP",
        tol=1e-13,
    )
    result = me.reweight(df, {"age": age}, {"sex": SEX}, "base", bounds)
    assert result.weights.to_numpy() / 60 / base == near(best.x, 1e-5)


def test_joint_margins_zero_targets_and_zero_weights():
    df = survey().assign(base=lambda d: (d["age"] > 25) * 1.0)
    table = pd.DataFrame(
        [[10, 0, 30], [20, 25, 15]],
        pd.Index(["F", "M"], name="sex"),
        pd.Index([1, 2, 3], name="region"),
    )
    for key, stated in [(("region", "sex"), table), (("sex", "region"), table.stack().to_dict())]:
        weights = me.reweight(df, margins={key: stated}, weights="base").weights
        assert weights.groupby([df["sex"], df["region"]]).sum().unstack().to_numpy() == near(
            table.to_numpy()
        )
        assert not weights[(df["base"] == 0) | (df["sex"] == "F") & (df["region"] == 2)].any()


def test_many_levels_need_no_dense_indicators():
    rng = np.random.default_rng(0)
    df = pd.DataFrame({"a": rng.integers(300, size=100_000), "b": rng.integers(9, size=100_000)})
    df["x"], truth = rng.normal(size=100_000), pd.Series(rng.lognormal(size=100_000))
    margins = {name: truth.groupby(df[name]).sum() for name in "ab"}
    tracemalloc.start()
    weights = me.reweight(df, {"x": 0.2}, margins).weights
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 40e6  # The indicators as floats would be 247 MB.
    assert weights.groupby(df["a"]).sum().to_numpy() == pytest.approx(
        margins["a"].to_numpy(), rel=1e-8
    )
    assert np.average(df["x"], weights=weights) == near(0.2, 1e-9)


def test_infeasible():
    df = pd.DataFrame({"one": ["a", "b"], "two": ["u", "v"], "x": [1, 3]})
    with pytest.raises(me.InfeasibleError, match="margin of 'one' and the margin of 'two' cannot"):
        me.reweight(df, {"x": (1, 3)}, {"one": {"a": 3, "b": 7}, "two": {"u": 6, "v": 4}})
    with pytest.raises(me.InfeasibleError, match=r"'x' lies in \[1, 3\]"):
        me.reweight(df, {"x": 4})
    with pytest.raises(me.InfeasibleError, match=r"'x' == 2.8 and bounds=\(0.5, 2.0\)"):
        me.reweight(df, {"x": 2.8}, bounds=(0.5, 2))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"margins": {"sex": {"F": 0.5, "M": 0.4, "X": 0.1}}}, "target for 'X', which no row has"),
        ({"margins": {"sex": {"F": 1}}}, "leaves out 'M'"),
        ({"margins": {"sex": {"F": 0.5, "M": 0.4}}}, "sum to 0.9"),
        ({"margins": {"gappy": {1: 1}}}, "'gappy' is missing in"),
        ({"means": {"gappy": 1}}, "'gappy' is missing in"),
        (
            {"margins": {"sex": {"F": 5, "M": 5}, "region": {1: 3, 2: 3, 3: 3}}},
            "'sex' sums to 10, 'region' sums to 9",
        ),
        ({"margins": {("sex", "region"): SEX}}, "tuples of 2 labels"),
        ({"means": {"sex": 0.5}}, "'sex' holds labels"),
        ({"means": {"age": np.nan}}, "must be a number"),
        ({"means": {"Age": 40}}, "Did you mean 'age'"),
        ({"bounds": (2, 5)}, "bounds must be"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(me.InputError, match=message):
        me.reweight(survey().assign(gappy=[1, None] * 30), **options)


@pytest.mark.parametrize("bounds", [("0.5", "2"), (0.5, None), (0.5, [2, 3])])
def test_bounds_that_are_not_two_numbers(bounds):
    with pytest.raises(me.InputError, match="bounds must be"):
        me.reweight(pd.DataFrame({"x": [1, 2, 3]}), {"x": 2}, bounds=bounds)
