"""However a table is split, the results are those of the whole table in memory."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import infotheory as it
from tests.support import (
    ROWS,
    WEIGHT_TYPES,
    assert_same_outcome,
    brute_entropy,
    cuts_of,
    near,
    outcome,
    raw_table,
    split,
    weighted_frames,
)

EDGES = [-np.inf, 0, 1.5, 2, np.inf]


def assert_same(call, df, cuts, may_refuse=False):
    ours, expected = (outcome(call, table) for table in (split(df, cuts), df))
    assert may_refuse or not isinstance(expected, str)
    assert_same_outcome(ours, expected)


ON_LABELS = {
    "counts": lambda t, o: it.Counts.from_data(t, ["x", "y"], o.get("weights")).to_pandas(),
    "entropy of each": lambda t, o: it.entropy(["x", "y", "z"], data=t, **o),
    "joint": lambda t, o: it.joint_entropy(t["x"], t[["y", "z"]], data=t, **o),
    "adjusted": lambda t, o: it.mutual_information(
        "x", "y", "z", data=t, estimator="adjusted", **o
    ),
    "nsb": lambda t, o: it.conditional_entropy("y", "x", data=t, estimator="nsb", **o),
    "pmi": lambda t, o: it.pointwise_mutual_information("x", "y", data=t, **o),
    "test": lambda t, o: it.independence_test("x", "y", "z", data=t, **o),
    "interval": lambda t, o: it.confidence_interval(it.entropy, "y", data=t, **o),
    "divergence": lambda t, o: it.jensen_shannon_divergence("y", "y2", data=t, **o),
    "matrix": lambda t, o: it.mi_matrix(t, **o),
    "matrix by pair": lambda t, o: it.mi_matrix(t, "y", "miller_madow", **o),
    "ranking": lambda t, o: it.rank_features(t, "z", **o).sort_index(),
    "selection": lambda t, o: it.select_features(t, "y", k=3, estimator="plugin", **o),
}


@pytest.mark.parametrize("name", ON_LABELS)
@settings(max_examples=20)
@given(weighted_frames(), st.sampled_from(["auto", "level", "drop"]), st.booleans(), st.data())
def test_labels_in_any_split(name, weighted, missing, as_category, data):
    (df, weights), options = weighted, {"missing": missing}
    df = df.assign(y2=df["y"].to_numpy()[::-1], z=df["z"].astype("boolean"))
    df["x"] = df["x"].astype("string").astype("category" if as_category else "string")
    if as_category:  # The order of a category's labels is that in which the partitions show them.
        df = df.assign(x=df["x"].cat.set_categories(list("abcd")))
    if weights is not None:
        df = df.assign(w=weights)
        options |= {"weights": "w", "weight_type": data.draw(WEIGHT_TYPES)}
    assert_same(lambda t: ON_LABELS[name](t, options), df, data.draw(cuts_of(df)), may_refuse=True)


@given(weighted_frames(), st.data())
@settings(max_examples=20)
def test_against_brute_force(weighted, data):
    df, weights = weighted
    table = split(df.assign(z=df["z"].astype("boolean"), w=weights or 1), data.draw(cuts_of(df)))
    found = it.joint_entropy("x", "y", "z", data=table, weights="w")
    assert found == near(brute_entropy(df, ["x", "y", "z"], weights))


def with_quantities():
    rng = np.random.default_rng(1)
    df = raw_table()
    return df.assign(
        other=(df["real"].fillna(0) + rng.normal(size=ROWS))
        .mask(df["small"] == 3)
        .sort_values()
        .to_numpy(),
        count=rng.integers(200, size=ROWS),
        when=pd.Timestamp("2020-01-01", tz="UTC") + pd.to_timedelta(np.arange(ROWS), "h"),
        w=rng.random(ROWS),
    )


ON_QUANTITIES = {
    "edges": lambda t: it.mutual_information("real", "text", data=t, bins=EDGES, weights="w"),
    "edges by label": lambda t: it.self_information(t["real"], bins=EDGES),
    "quantiles": lambda t: it.pointwise_mutual_information("real", "other", data=t, bins=4),
    "times": lambda t: it.self_information(t["when"], bins=3),
    "each": lambda t: it.entropy(t[["real", "other", "small"]], bins=5),
    "codes": lambda t: it.mutual_information("count", "small", data=t, discrete=True),
    "test": lambda t: it.independence_test(["real", "other"], "flag", "five", data=t),
    "permutation": lambda t: it.independence_test(t["real"], t["flag"], None, "permutation"),
    "divergence": lambda t: it.kl_divergence(
        t["real"], t[t["flag"]]["other"], bins=3, missing="level"
    ),
    "from memory": lambda t: it.cross_entropy(t["real"], [0.1, 0.2, 1.7, 5.5] * 9, bins=2),
    "from a table": lambda t: it.kl_divergence(t["small"], it.Pmf([0.1, 0.2, 0.3, 0.4])),
    "gaussian": lambda t: it.mutual_information(
        "real", ["other", "when"], data=t, estimator="gaussian"
    ),
    "gaussian kl": lambda t: it.kl_divergence(t["real"], t["other"], estimator="gaussian"),
    "covariance": lambda t: it.Gaussian.from_data(
        t[["real", "count", "w"]], weights="w"
    ).to_pandas(),
    "mean": lambda t: it.Gaussian.from_data(t, ["real", "other", "flag"]).mean,
    "gaussian matrix": lambda t: it.mi_matrix(t[["real", "other", "count"]], estimator="gaussian"),
    "matrix": lambda t: it.mi_matrix(t, "min"),
    "weighted matrix": lambda t: it.mi_matrix(t, weights="w"),
    "ranking": lambda t: it.rank_features(t, t["flag"], weights=t["w"]).sort_index(),
    "ranking at edges": lambda t: it.rank_features(t, "real", bins={"real": EDGES}).sort_index(),
    **{
        method: lambda t, method=method: it.select_features(t, "small", 3, method)
        for method in ("mim", "chi2", "mrmr", "jmi", "jmim", "cmim", "cmi")
    },
    "selection that stops": lambda t: it.select_features(t, "small"),
}


@pytest.mark.parametrize("name", ON_QUANTITIES)
@settings(max_examples=3)
@given(st.lists(st.integers(0, ROWS), min_size=2, max_size=5))
def test_quantities_in_any_split(name, cuts):
    assert_same(ON_QUANTITIES[name], with_quantities(), cuts)


def test_compiled_counting_in_partitions(either_path):
    for name in ("matrix", "ranking"):
        assert_same(ON_QUANTITIES[name], with_quantities(), [1, 300])


def test_a_column_with_no_values_is_labels():
    assert_same(it.mi_matrix, pd.DataFrame({"empty": np.nan, "x": [0, 1, 1]}), [1])


def test_a_covariance_far_from_zero_keeps_its_digits():
    df = pd.DataFrame({"x": 1e15 + np.tile([0.0, 2.0], 50), "constant": 0.1})
    assert it.Gaussian.from_data(split(df, [1, 30])).cov == near(np.diag([100 / 99, 0]))


@st.composite
def corpora(draw):
    words = st.lists(st.sampled_from(["the", "Cat", "dog", "北京市", "£5", "!"]), max_size=5)
    rows = draw(st.integers(1, 15))

    def column(values):
        return draw(st.lists(values, min_size=rows, max_size=rows))

    return pd.DataFrame(
        {
            "text": pd.array(column(st.one_of(st.none(), words.map(" ".join))), "string"),
            "label": pd.array(column(st.sampled_from([*"abc", None])), "string"),
            "w": column(draw(st.sampled_from([st.integers(0, 3), st.floats(0.1, 9)]))),
        }
    )


def as_lists(labels):
    def convert(part):
        return part.astype(object).map({"a": ["a"], "b": ["b", "a"], "c": []}.get)

    is_pandas = isinstance(labels, pd.Series)
    return convert(labels) if is_pandas else labels.map_partitions(convert, meta=("label", object))


ON_TEXT = {
    "terms": lambda t: it.rank_terms(t["text"], t["label"], sign="both", ngram_range=(1, 2)),
    "tokens": lambda t: it.rank_terms(
        t["text"], t["label"], event="token", weights=t["w"], stop_words=["the"]
    ),
    "label lists": lambda t: it.rank_terms(t["text"], as_lists(t["label"]), top=2),
    "whole label": lambda t: it.rank_terms(t["text"], as_lists(t["label"]), per_class=False),
    "matrix": lambda t: it.rank_terms(t[["w"]].assign(v=t["w"] > 1), t["label"], sign="both"),
    "collocations": lambda t: it.collocations(t["text"], min_count=1, weights=t["w"]),
}


@pytest.mark.parametrize("name", ON_TEXT)
@settings(max_examples=25)
@given(corpora(), st.data())
def test_texts_in_any_split(name, df, data):
    assert_same(ON_TEXT[name], df, data.draw(cuts_of(df)), may_refuse=True)
