"""The laws of information theory, with and without weights and missing values."""

import math
from functools import partial

import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

import infotheory as it
from tests.support import brute_entropy, near, tally, weighted_frames

SLACK = 1e-12


def measures(case):
    df, weights = case
    functions = it.joint_entropy, it.conditional_entropy, it.mutual_information
    return [partial(function, data=df, weights=weights) for function in functions]


@given(weighted_frames(), st.sampled_from(["x", "y", "xy", "xyz"]))
def test_entropy_is_its_definition_and_at_most_log_k(either_path, case, names):
    value = measures(case)[0](*names)
    assert value == near(brute_entropy(case[0], names, case[1]))
    assert 0 <= value <= math.log(len(tally(case[0], names))) + SLACK


@given(weighted_frames())
def test_entropy_identities(case):
    joint, conditional, mutual = measures(case)
    assert conditional("y", "x") == near(joint("x", "y") - joint("x"))
    assert mutual("x", "y") == near(joint("x") + joint("y") - joint("x", "y"))
    assert mutual("x", "y") == near(mutual("y", "x"))
    assert mutual("x", "x") == near(joint("x"))
    total = it.total_correlation("x", "y", "z", data=case[0], weights=case[1])
    assert total == near(joint("x") + joint("y") + joint("z") - joint("x", "y", "z"))


@given(weighted_frames())
def test_chain_rules(case):
    joint, conditional, mutual = measures(case)
    assert joint(*"xyz") == near(joint("x") + conditional("y", "x") + conditional("z", ["x", "y"]))
    assert mutual(["x", "z"], "y") == near(mutual("z", "y") + mutual("x", "y", "z"))
    interaction = partial(it.interaction_information, data=case[0], weights=case[1])
    assert interaction(*"xyz") == near(interaction(*"zxy"))


@given(weighted_frames())
def test_inequalities(case):
    joint, conditional, mutual = measures(case)
    assert 0 <= mutual("x", "y") <= min(joint("x"), joint("y")) + SLACK
    assert 0 <= conditional("y", ["x", "z"]) <= conditional("y", "x") + SLACK
    assert conditional("y", "x") <= joint("y") + SLACK
    assert mutual(case[0]["x"].isin(["a", "c"]), "y") <= mutual("x", "y") + SLACK
    for normalize in ("min", "max", "arithmetic", "geometric", "joint", "y"):
        assert 0 <= mutual("x", "y", normalize=normalize) <= 1


@given(weighted_frames())
def test_information_is_the_divergence_from_independence(case):
    df, weights = case
    joint, xs, ys = (tally(df, names, weights) for names in ("xy", "x", "y"))
    n = sum(joint.values())
    product = it.Pmf({x + y: xs[x] * ys[y] / n**2 for x in xs for y in ys})
    assert it.kl_divergence(it.Counts(joint), product) == near(measures(case)[2]("x", "y"))


@given(weighted_frames(), weighted_frames())
def test_divergences(first, second):
    p, q, weights = first[0]["x"], second[0]["x"], (first[1], second[1])
    divergence = it.kl_divergence(p, q, weights=weights)
    assert divergence >= 0
    entropy = it.entropy(p, weights=first[1])
    assert it.cross_entropy(p, q, weights=weights) == near(entropy + divergence)
    symmetric = it.jensen_shannon_divergence(p, q, weights=weights, base=2)
    assert symmetric == near(it.jensen_shannon_divergence(q, p, weights=weights[::-1], base=2))
    assert 0 <= symmetric <= 1 + SLACK


@given(weighted_frames())
def test_huffman_is_within_a_bit_of_entropy(case):
    df, weights = case
    code = it.huffman_code(["x", "y"], data=df, weights=weights)
    entropy = it.joint_entropy("x", "y", data=df, weights=weights, base=2)
    if len(code.codes) == 1:
        assert code.mean_length == 1
    else:
        assert entropy - SLACK <= code.mean_length < entropy + 1
    used = df[["x", "y"]] if weights is None else df.loc[np.array(weights) > 0, ["x", "y"]]
    decoded = pd.DataFrame(code.decode(code.encode(used)), columns=["x", "y"])
    assert [tally(decoded[i : i + 1], "xy") for i in range(len(used))] == [
        tally(used[i : i + 1], "xy") for i in range(len(used))
    ]


@given(
    weighted_frames(),
    st.randoms(),
    st.sampled_from(["plugin", "adjusted"]),
    st.sampled_from(["counts", "survey"]),
)
def test_labels_order_and_dtype_do_not_matter(case, random, estimator, weight_type):
    df, weights = case
    order = random.sample(range(len(df)), len(df))
    changed = pd.DataFrame(
        {
            "x": df["x"].map({"a": 9, "b": -1, "c": 4, "d": 0}).astype("Int8"),
            "y": df["y"].astype("category"),
            "z": df["z"].map({True: "no", False: "yes"}),
        }
    ).iloc[order]
    options = {"estimator": estimator, "weight_type": weight_type}
    reordered = None if weights is None else np.array(weights)[order]
    after = it.mutual_information(*"xyz", data=changed, weights=reordered, **options)
    assert after == near(measures(case)[2](*"xyz", **options))


@given(weighted_frames(), st.data(), st.sampled_from(["plugin", "adjusted"]))
def test_counts_are_repeated_rows(case, data, estimator):
    df = case[0]
    weights = [1, *data.draw(st.lists(st.integers(0, 4), min_size=len(df), max_size=len(df)))[1:]]
    mutual = partial(it.mutual_information, "x", "y", "z", estimator=estimator, missing="level")
    expected = near(mutual(data=df.loc[df.index.repeat(weights)]))
    assert mutual(data=df, weights=weights, weight_type="counts") == expected
    assert mutual(data=it.Counts.from_data(df, weights=weights, weight_type="counts")) == expected


@given(weighted_frames())
def test_dropping_is_dropna(case):
    df = pd.concat([case[0], pd.DataFrame({"x": ["a"], "y": [0], "z": [True]})])[["x", "y"]]
    expected = near(it.mutual_information("x", "y", data=df.dropna(), estimator="adjusted"))
    for data in (df, it.Counts.from_data(df)):
        assert (
            it.mutual_information(*"xy", data=data, missing="drop", estimator="adjusted")
            == expected
        )
