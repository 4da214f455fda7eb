import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import infotheory as it
from infotheory.estimators import clusters
from tests.support import assert_same_outcome, near, outcome, rejection_rate, split


def visits(rng, users=60, levels=(3, 3)):
    """Each column keeps to its user's own label most of the time, and all are independent."""
    user = np.repeat(np.arange(users), rng.geometric(0.1, users))
    columns = {
        name: np.where(
            rng.random(len(user)) < 0.8,
            rng.integers(count, size=users)[user],
            rng.integers(count, size=len(user)),
        ).astype(str)
        for name, count in zip("xyz", levels, strict=False)
    }
    return pd.DataFrame(columns).assign(user=user)


@pytest.mark.parametrize("longest", [2, 40])
def test_the_sum_of_squared_products(monkeypatch, longest):
    monkeypatch.setattr(clusters, "_PRODUCTS_AT_ONCE", 100)
    rng = np.random.default_rng(0)
    counts = rng.random((30, 40)) * (
        rng.random((30, 40)) * 40 < rng.integers(longest, size=(30, 1))
    )
    signs = rng.choice([-1, 1], 40)
    found = clusters._sum_of_squared_products(sparse.csr_array(counts), signs)
    assert found == pytest.approx(np.square(counts * signs @ counts.T).sum())


def test_against_flipping_the_sign_of_each_cluster():
    rng = np.random.default_rng(7)
    df = visits(rng, users=150)
    x, y = (pd.get_dummies(df[name]).to_numpy(float) for name in "xy")
    x, y = ((side - side.mean(axis=0)) / np.sqrt(side.mean(axis=0)) for side in (x, y))
    by_user = pd.DataFrame((x[:, :, None] * y[:, None]).reshape(-1, 9)).groupby(df["user"]).sum()
    flipped = np.square(rng.choice([-1, 1], (20_000, 150)) @ by_user.to_numpy()).sum(axis=1)
    expected = np.mean(flipped >= np.square(by_user.sum()).sum())
    assert it.independence_test("x", "y", data=df, clusters="user").pvalue == near(expected, 0.05)


@pytest.mark.parametrize("copies", [1, 7])
def test_copies_of_a_row_count_once(copies):
    rng = np.random.default_rng(0)
    df = pd.DataFrame(rng.integers(3, size=(900, 2)), columns=["x", "y"])
    df["y"] = df["y"].mask(rng.random(900) < 0.08, df["x"])
    once = it.rank_features(df, "y").loc["x"]
    repeated = df.loc[df.index.repeat(copies)].reset_index()
    ranked = it.rank_features(repeated, "y", clusters="index")
    assert ranked.index.tolist() == ["x"]
    assert ranked.at["x", "adjusted_mi"] == near(once["adjusted_mi"], 1e-9)
    assert once["pvalue"] * (1 - 1e-9) <= ranked.at["x", "pvalue"] < 1.5 * once["pvalue"] < 0.05


@pytest.mark.parametrize(("levels", "given"), [((2, 2), None), ((30, 3), None), ((3, 3, 9), "z")])
def test_repeated_rows_raise_no_false_alarms(levels, given):
    def rate(**options):
        return rejection_rate(
            lambda rng: (
                it.independence_test(
                    "x", "y", given, data=visits(rng, 60, levels), **options
                ).pvalue
            ),
            120,
        )

    assert rate(clusters="user") < 0.08 < 0.4 < rate()


def test_given_a_continuous_column_and_with_many_columns():
    def of_a_draw(rng, columns, shared=0.0):
        user = np.arange(800) // 8
        x, y = rng.normal(size=(2, 100, columns))[:, user] + rng.normal(size=(2, 800, columns)) / 3
        z = rng.normal(size=(800, 1))
        return it.independence_test(x + z, y + z + shared * x, z, clusters=user).pvalue

    for columns in (1, 4):
        assert rejection_rate(lambda rng, k=columns: of_a_draw(rng, k), 25) < 0.1
        assert of_a_draw(np.random.default_rng(0), columns, shared=1.5) < 1e-3


def test_a_users_own_trait_is_not_ranked_above_a_real_feature():
    rng = np.random.default_rng(0)
    user = np.repeat(np.arange(200), 20)
    chance = np.clip(
        rng.uniform(-0.3, 1.1, 200)[user] + 0.2 * (page := rng.integers(2, size=4000)), 0, 1
    )
    df = pd.DataFrame(
        {"email": user.astype(str), "page": page, "bought": rng.random(4000) < chance}
    )
    assert it.rank_features(df, "bought").index[0] == "email"
    ranked = it.rank_features(df, "bought", clusters=user)
    assert ranked.at["page", "pvalue"] < 1e-6 < 0.1 < ranked.at["email", "pvalue"]
    assert ranked.index[0] == "page"


@pytest.mark.parametrize("weights", [None, "w"])
def test_ranking_agrees_with_the_test_in_any_form(weights):
    rng = np.random.default_rng(0)
    df = visits(rng, levels=(3, 4, 2))
    df = df.assign(real=rng.normal(size=len(df)), w=rng.lognormal(size=len(df)))
    df["x"] = df["x"].astype("string").mask(df["user"] % 7 == 0)
    options = {"clusters": "user", "weights": weights}
    ranked = it.rank_features(df, "y", **options)
    for name, row in ranked.iterrows():
        test = it.independence_test(name, "y", data=df, **options)
        assert row["pvalue"] == pytest.approx(test.pvalue)
    in_parts = split(df.assign(user=df["user"] + 0.5), [7, 7, 300])
    assert_same_outcome(it.rank_features(in_parts, "y", **options), ranked, 1e-9)
    assert it.independence_test(name, "y", data=in_parts, **options).pvalue == near(
        test.pvalue, 1e-9
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"clusters": "gappy"}, "'gappy' has missing values"),
        ({"clusters": ["user", "z"]}, "clusters must be one column"),
        ({"clusters": "user", "given": "user"}, "nothing to compare"),
        ({"clusters": "user", "method": "chi2"}, "takes the rows to be independent"),
    ],
)
def test_bad_input(options, message):
    df = visits(np.random.default_rng(0), levels=(3, 3, 2))
    df = df.assign(user=df["user"].astype(str), gappy=df["user"].mask(df["user"] == 3))
    for table in (df, split(df, [200])):
        assert message in outcome(
            lambda t: it.independence_test("x", "y", data=t, **options), table
        )
