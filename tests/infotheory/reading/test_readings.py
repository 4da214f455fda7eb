"""Columns with more than one reading: whole numbers, and text that spells numbers or dates."""

import collections

import numpy as np
import pandas as pd
import pytest

import infotheory as it
from infotheory.columns.sample import Sample
from infotheory.reading import purposes
from infotheory.reading.options import Options
from infotheory.reading.pipeline import read
from infotheory.reading.purposes import Purpose
from infotheory.tables import rival_readings
from tests.support import near

ROWS = 4000


def shops():
    """Shop numbers whose order means nothing, incomes whose order does, and what each decides."""
    rng = np.random.default_rng(5)
    shop, income = rng.integers(150, size=ROWS), rng.integers(1000, 2500, ROWS)
    return pd.DataFrame(
        {
            "shop": 7000 + 3 * shop,
            "income": income,
            "is_open": (rng.random(150) < 0.5)[shop],
            "is_rich": income + rng.normal(0, 200, ROWS) > 1750,
        }
    )


def adjusted(x, y, **options):
    return it.mutual_information(x, y, estimator="adjusted", **options)


def test_whole_numbers_keep_the_reading_that_tells_more():
    df = shops()
    as_codes, as_bins = adjusted(df.shop, df.is_open), adjusted(df.income, df.is_rich, bins=10)
    by_open, by_rich = (it.rank_features(df, name) for name in ("is_open", "is_rich"))
    assert by_open.loc["shop", ["adjusted_mi", "treated_as"]].tolist() == [near(as_codes), "labels"]
    assert by_rich.loc["income", ["adjusted_mi", "treated_as"]].tolist() == [
        near(as_bins),
        "10 bins",
    ]
    matrix = it.mi_matrix(df)
    assert [matrix.at["shop", "is_open"], matrix.at["income", "is_rich"]] == near(
        [as_codes, as_bins]
    )
    assert it.select_features(df, "is_open")["treated_as"].to_dict() == {"shop": "labels"}


def test_so_does_a_target():
    df = shops()
    assert it.rank_features(df[["shop", "is_open"]], "shop").attrs["target_treated_as"] == "labels"
    assert it.rank_features(df, "income").attrs["target_treated_as"] == "10 bins"


@pytest.mark.parametrize("options", [{"bins": 10}, {"discrete": False}, {"estimator": "plugin"}])
def test_a_stated_reading_is_the_only_one(options):
    assert it.mi_matrix(shops(), **options).attrs["treated_as"]["shop"] == "10 bins"


def test_both_readings_are_paid_for():
    df = shops().assign(noise=np.random.default_rng(1).random(ROWS) < 0.5)
    each = [
        it.independence_test(df.shop, df.noise, **o).pvalue
        for o in ({"bins": 10}, {"discrete": True})
    ]
    both = min(2 * min(each), 1)
    assert it.independence_test(df.shop, df.noise).pvalue == near(both)
    assert it.rank_features(df, "noise").at["shop", "pvalue"] == near(both, 1e-9)
    assert it.independence_test(df.shop, df.is_open).pvalue < 1e-100


def test_noise_stays_at_chance_with_two_readings():
    rng = np.random.default_rng(0)
    ranked = it.rank_features(rng.integers(100, 160, (600, 2000)), rng.integers(2, size=600))
    assert np.mean(ranked["pvalue"] < 0.05) < 0.06
    assert abs(ranked["adjusted_mi"].mean()) < 5e-4


def test_mutual_information_reads_a_quantity_unless_it_looks_like_codes():
    df = shops()
    as_quantity = it.mutual_information(df.income, df.is_rich, discrete=False)
    assert it.mutual_information(df.income, df.is_rich) == as_quantity
    assert (
        it.confidence_interval(it.mutual_information, df.income, df.is_rich).estimate == as_quantity
    )
    refused = [
        lambda: it.mutual_information(df.shop, df.is_open),
        lambda: it.mutual_information((df.shop - 7000) // 3, df.is_rich),
        lambda: it.mutual_information((df.shop - 6997) // 3, df.is_rich),
        lambda: it.mutual_information(df.is_open, df.is_rich, given=df.income),
        lambda: it.independence_test(df.is_open, df.is_rich, given=df.income),
        lambda: it.conditional_entropy(df.is_rich, df.income),
    ]
    for call in refused:
        with pytest.raises(it.InputError, match="codes or a quantity"):
            call()


FORMATS = [
    "%Y-%m-%dT%H:%M:%S+02:00",
    "%d/%m/%Y",
    "%m/%d/%Y %I:%M %p",
    "%d.%m.%Y",
    "%B %d, %Y",
    "%d %b %Y",
    "%m/%d/%y",
    "%d-%b-%y",
    "%Y%m%d",
]


@pytest.mark.parametrize("spelling", FORMATS)
@pytest.mark.parametrize("dtype", [object, "string", "category"])
def test_dates_as_text_score_as_dates_do(spelling, dtype):
    rng = np.random.default_rng(2)
    when = pd.Series(
        pd.Timestamp("2001-05-01") + pd.to_timedelta(rng.integers(7000, size=900), "D")
    )
    when = when.mask(np.arange(900) % 50 == 0)
    text = when.dt.strftime(spelling).mask(np.arange(900) == 0, "  ").astype(dtype)
    ranked = it.rank_features(pd.DataFrame({"when": when, "text": text}), when.dt.year > 2012)
    assert ranked.at["text", "adjusted_mi"] == near(ranked.at["when", "adjusted_mi"])
    kind = "numbers" if spelling == "%Y%m%d" else "dates"
    assert ranked.at["text", "treated_as"] == f"10 bins of {kind}"


@pytest.mark.parametrize("spelling", ["%d/%m/%Y", "%m/%d/%Y"])
def test_the_target_settles_whether_the_day_comes_first(spelling):
    days = pd.date_range("2020", "2021", inclusive="left")
    days = days[days.day <= 12]
    ranked = it.rank_features(pd.DataFrame({"day": days.strftime(spelling)}), days.month > 6)
    assert ranked["adjusted_mi"].item() > 0.5


def test_text_stays_labels_if_that_tells_more_or_it_spells_nothing():
    df = shops()
    texts = pd.DataFrame({"shop": df.shop.astype(str), "income": df.income.astype(str)})
    texts["stray"] = texts["income"].mask(texts.index == 99, "unknown")
    texts["name"] = [f"shopper {k}" for k in range(ROWS)]
    assert it.rank_features(texts, df.is_open).at["shop", "treated_as"] == "labels"
    assert it.rank_features(texts, df.is_rich)["treated_as"].drop("shop").to_dict() == {
        "income": "10 bins of numbers",
        "stray": "labels",
        "name": "labels, nearly all different",
    }
    assert it.entropy(texts["income"]) == near(it.entropy(df.income))


def test_a_continuous_column_has_no_entropy_in_a_table():
    df = pd.DataFrame({"coin": [0, 1] * 20, "height": np.linspace(1.5, 2, 40)})
    entropies = it.entropy(df)
    assert entropies.tolist() == near([np.log(2), np.nan])
    assert entropies.attrs["treated_as"] == {"coin": "labels", "height": "continuous"}
    assert it.entropy(df, bins=4).tolist() == near(np.log([2, 4]))


def test_bins_for_a_ranking_go_to_its_quantities():
    df = pd.DataFrame({"grade": np.arange(600) % 6, "class": np.arange(600) % 5})
    df["mark"] = df["grade"] + np.arange(600) / 1000
    assert it.rank_features(df, "mark", bins=3).at["grade", "treated_as"] == "labels"
    ranked = it.rank_features(df[["grade", "class"]], "class", bins=3)
    assert [ranked["treated_as"].item(), ranked.attrs["target_treated_as"]] == ["3 bins", "labels"]


@pytest.mark.parametrize("option", ["bins", "discrete"])
def test_settings_in_any_mapping_are_checked(option):
    setting = collections.UserDict({"wage": {"bins": 3, "discrete": True}[option]})
    with pytest.raises(it.InputError, match=f"{option} names 'wage'"):
        it.mi_matrix(shops(), **{option: setting})


def test_a_plan_applies_to_new_rows():
    def sample(numbers):
        frame = pd.DataFrame({"size": numbers, "text": pd.Series(numbers).astype("string")})
        return Sample.gather({"df": frame}, None, None, None)[0]

    plan = read(sample(np.arange(27) + 0.5), Options(), Purpose.of_raw_table("matrix", True))[1]
    size, _, spelt = plan.apply(sample([-4, 9.4, 9.5, 100, np.nan])).columns
    assert size.codes.tolist() == spelt.codes.tolist() == [0, 0, 1, 2, 3]


def test_shared_gaps_are_no_reason_to_read_a_matrixs_columns_as_codes():
    rng = np.random.default_rng(0)
    df = pd.DataFrame(rng.integers(700, size=(4000, 3))).mask(
        np.tile(rng.random((4000, 1)) < 0.6, 3)
    )
    assert set(it.mi_matrix(df).attrs["treated_as"].values()) == {"10 bins"}


def test_a_matrix_with_too_many_pairs_to_try_still_tries_the_labels(monkeypatch):
    monkeypatch.setattr(rival_readings, "MOST_TRIED_CELLS", 1)
    rng = np.random.default_rng(0)
    df = pd.DataFrame(rng.integers(100, 300, size=(3000, 30)))
    df["region"] = np.where(df[7] % 2, "north", "south")
    treated_as = it.mi_matrix(df).attrs["treated_as"]
    assert [name for name, how in treated_as.items() if how == "labels"] == [7, "region"]


def test_a_trend_in_the_tail_does_not_make_amounts_codes():
    """Rare amounts are likelier to be clicked, so as codes they would score far above the truth."""
    rng = np.random.default_rng(0)
    clicked = rng.random(400_000) < 0.05
    amount = rng.lognormal(6 + 0.45 * clicked, 1.5).astype(np.int64)
    df = pd.DataFrame({"amount": amount, "clicked": clicked})
    truth = 0.05 * 0.95 * 0.3**2 / 2
    assert it.rank_features(df, "clicked", discrete=True)["adjusted_mi"].item() > 1.3 * truth
    for score in (
        it.rank_features(df, "clicked")["adjusted_mi"].item(),
        it.rank_features(df, "amount")["adjusted_mi"].item(),
        it.mi_matrix(df).at["amount", "clicked"],
    ):
        assert score == pytest.approx(truth, rel=0.15)


def test_a_matrix_tries_only_so_many_codes(monkeypatch):
    store = np.random.default_rng(0).integers(100, 300, size=3000)
    df = pd.DataFrame({"store": store, "region": store % 2})
    assert it.mi_matrix(df).attrs["treated_as"]["store"] == "labels"
    monkeypatch.setattr(purposes, "MOST_CODES_IN_A_MATRIX", 199)
    assert it.mi_matrix(df).attrs["treated_as"]["store"] == "10 bins"
