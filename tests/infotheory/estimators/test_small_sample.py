import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import infotheory as it
from tests.support import near

COUNTS = [4, 2, 3, 0, 2, 4, 0, 0, 2, 1, 1]
KNOWN = {
    "miller_madow": 2.15259293504,
    "chao_shen": 2.20113710128,
    "shrinkage": 2.37960289531,
    "nsb": 2.18777446309,
}


@pytest.mark.parametrize("estimator", KNOWN)
def test_known_values(estimator):
    assert it.entropy(it.Counts(COUNTS), estimator=estimator) == near(KNOWN[estimator], 1e-10)
    options = {"alphabet_size": 11} if estimator in ("shrinkage", "nsb") else {}
    observed = np.repeat(np.arange(11), COUNTS)
    assert it.entropy(observed, estimator=estimator, **options) == near(KNOWN[estimator], 1e-10)


@pytest.mark.parametrize("estimator", KNOWN)
@given(st.lists(st.tuples(*[st.sampled_from([0, 3, 9])] * 3), min_size=1, max_size=30))
def test_every_measure_is_a_sum_of_corrected_entropies(estimator, rows):
    options = {"data": pd.DataFrame(rows, columns=list("xyz")), "estimator": estimator}
    h = {names: it.joint_entropy(*names, **options) for names in ("x", "y", "z", "xz", "yz", "xyz")}
    assert it.conditional_entropy("x", "z", **options) == near(h["xz"] - h["z"])
    assert it.mutual_information(*"xyz", **options) == near(h["xz"] + h["yz"] - h["xyz"] - h["z"])
    assert it.total_correlation(*"xyz", **options) == near(h["x"] + h["y"] + h["z"] - h["xyz"])
    options["data"] = options["data"].astype(str)
    assert it.joint_entropy(*"xz", **options) == near(h["xz"])


@pytest.mark.parametrize("estimator", KNOWN)
@pytest.mark.parametrize("counts", [[1, 2, 5], [1, 1, 1], [7]])
def test_corrections_vanish_in_a_large_sample(estimator, counts):
    large = it.Counts(np.array(counts) * 10**9)
    assert it.entropy(large, estimator=estimator) == near(it.entropy(large), 1e-7)


def test_nsb_of_one_observation_is_the_mean_of_its_flat_prior():
    for size in (2, 10**6):
        assert it.entropy(["a"], estimator="nsb", alphabet_size=size) == near(
            math.log(size) / 2, 1e-8
        )


def test_alphabets_by_column():
    df = pd.DataFrame({"x": list("aabc"), "y": list("uuvv")})
    options = {"data": df, "estimator": "nsb"}
    by_column = it.joint_entropy("x", "y", alphabet_size={"x": 5, "y": 3}, **options)
    assert by_column == near(it.joint_entropy("x", "y", alphabet_size=15, **options))
    with pytest.raises(it.InputError, match="Pass a dict"):
        it.mutual_information("x", "y", alphabet_size=15, **options)


def test_shrinkage_keeps_a_divergence_finite():
    p, q = it.Counts({"a": 8, "b": 2}), it.Counts({"a": 9, "c": 1})
    shares = []
    for observed in (np.array([0.8, 0.2, 0, 0, 0]), np.array([0.9, 0, 0.1, 0, 0])):
        pull = (1 - observed @ observed) / (9 * ((observed - 0.2) ** 2).sum())
        shares.append(pull * 0.2 + (1 - pull) * observed)
    options = {"estimator": "shrinkage", "alphabet_size": 5}
    assert it.kl_divergence(p, q, **options) == near(shares[0] @ np.log(shares[0] / shares[1]))
    assert it.cross_entropy(p, q, **options) == near(-shares[0] @ np.log(shares[1]))


@pytest.mark.parametrize(
    ("x", "options", "message"),
    [
        (it.Pmf([0.5, 0.5]), {"estimator": "nsb"}, "needs a sample size"),
        ([1, 2, 3], {"estimator": "nsb", "alphabet_size": 2}, "at least 3"),
        ([1, 2], {"alphabet_size": 5}, "alphabet_size does not apply"),
        ([1, 2], {"estimator": "chao_shen", "weights": [0.5, 1]}, "survey weights"),
    ],
)
def test_options_that_cannot_be_honoured(x, options, message):
    with pytest.raises(it.InputError, match=message):
        it.entropy(x, **options)
