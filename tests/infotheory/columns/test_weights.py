"""Whole weights may be counts or survey weights, and a result that depends on which must ask."""

import inspect

import numpy as np
import pandas as pd
import pytest

import infotheory as it
from tests.support import assert_same_outcome, near, outcome, split

RNG = np.random.default_rng(0)
CENSUS = pd.DataFrame(RNG.integers(4, size=(600, 3)), columns=list("xyz")).assign(
    w=RNG.integers(20, 300, 600)
)
EVEN = it.Pmf([0.25] * 4)

NEED_THE_SIZE = {
    "test": lambda t, o: it.independence_test("x", "y", "z", data=t, **o),
    "fit": lambda t, o: it.goodness_of_fit("x", EVEN, data=t, **o),
    "adjusted": lambda t, o: it.mutual_information("x", "y", data=t, estimator="adjusted", **o),
    "small sample": lambda t, o: it.entropy(["x", "y"], data=t, estimator="miller_madow", **o),
    "shrinkage": lambda t, o: it.kl_divergence("x", "y", data=t, estimator="shrinkage", **o),
    "matrix": lambda t, o: it.mi_matrix(t, **o),
    "ranking": lambda t, o: it.rank_features(t, "y", **o),
    "selection": lambda t, o: it.select_features(t, "y", k=2, **o),
    "when to stop": lambda t, o: it.select_features(t, "y", estimator="plugin", **o),
    "sum of counts": lambda t, o: it.independence_test(
        it.Counts.from_data(t, ["x", "y"], **o) + it.Counts.from_data(t, ["x", "y"], **o)
    ),
}
NEED_NOTHING = {
    "entropy": lambda t, o: it.entropy(["x", "y"], data=t, **o),
    "information": lambda t, o: it.mutual_information("x", "y", "z", data=t, **o),
    "divergence": lambda t, o: it.jensen_shannon_divergence("x", "y", data=t, **o),
    "gaussian": lambda t, o: it.mutual_information("x", "y", data=t, estimator="gaussian", **o),
    "matrix": lambda t, o: it.mi_matrix(t, estimator="plugin", **o),
    "selection": lambda t, o: it.select_features(t, "y", k=2, estimator="plugin", **o),
    "counts": lambda t, o: it.mutual_information(it.Counts.from_data(t, ["x", "y"], **o)),
}


def weighted(call, table, weight_type=None):
    return outcome(call, table, {"weights": "w", "weight_type": weight_type})


@pytest.mark.parametrize("name", NEED_THE_SIZE)
def test_what_depends_on_the_sample_size_asks(name):
    call = NEED_THE_SIZE[name]
    for table in (CENSUS, split(CENSUS, [100, 100])):
        assert 'weight_type="counts"' in weighted(call, table)
    fractional = weighted(call, CENSUS.assign(w=CENSUS["w"] / 7000))
    assert not isinstance(fractional, str)
    assert_same_outcome(weighted(call, CENSUS, "survey"), fractional, 1e-9)
    repeated = CENSUS.loc[CENSUS.index.repeat(CENSUS["w"])].assign(w=1)
    assert_same_outcome(weighted(call, CENSUS, "counts"), weighted(call, repeated), 1e-9)


@pytest.mark.parametrize("name", NEED_NOTHING)
def test_the_rest_is_the_same_for_both(name):
    unstated = weighted(NEED_NOTHING[name], CENSUS)
    assert not isinstance(unstated, str)
    for weight_type in ("counts", "survey"):
        assert_same_outcome(weighted(NEED_NOTHING[name], CENSUS, weight_type), unstated, 1e-9)


def test_census_weights_do_not_make_noise_significant():
    options = {"weights": "w", "weight_type": "survey"}
    assert it.rank_features(CENSUS, "y", **options)["pvalue"].min() > 0.05
    assert it.select_features(CENSUS, "y", **options).empty


def test_neighbours_ask_too():
    x, y = RNG.normal(size=(2, 600))
    with pytest.raises(it.InputError, match="weight_type"):
        it.mutual_information(x, y, weights=CENSUS["w"])


@pytest.mark.parametrize("weight_type", [None, "survey"])
def test_weights_of_zero_and_one_choose_rows(weight_type):
    kept = CENSUS["z"] > 0
    options = {"method": "permutation", "permutations": 99}
    chosen = it.independence_test(
        *"xy", data=CENSUS, weights=kept, weight_type=weight_type, **options
    )
    assert chosen == it.independence_test(*"xy", data=CENSUS[kept], **options)


def test_counts_may_be_fractions():
    options = {"data": CENSUS, "weights": np.full(600, 2.5), "weight_type": "counts"}
    g = it.independence_test("x", "y", data=CENSUS).statistic
    assert it.independence_test("x", "y", **options).statistic == near(2.5 * g, 1e-9)
    with pytest.raises(it.InputError, match="fractions"):
        it.independence_test("x", "y", method="permutation", **options)


def test_the_selector_takes_whole_weights_as_counts_unless_told():
    X, y, w = CENSUS[["x", "z"]], CENSUS["y"], CENSUS["w"]
    assert it.InformationSelector().fit(X, y, w).get_support().all()
    assert not it.InformationSelector(weight_type="survey").fit(X, y, w).get_support().any()


def test_whatever_takes_weights_takes_their_type():
    functions = [getattr(it, name) for name in it.__all__ if name.islower() and name != "plot"]
    for function in [*functions, it.Counts.from_data, it.Gaussian.from_data]:
        parameters = inspect.signature(function).parameters
        assert ("weights" in parameters) == ("weight_type" in parameters), function


@pytest.mark.parametrize(
    "call",
    [
        lambda **o: it.entropy([1, 2], **o),
        lambda **o: it.Counts.from_data([1, 2], **o),
        lambda **o: it.rank_terms(["a", "b"], [1, 2], **o),
    ],
)
def test_an_unknown_type(call):
    with pytest.raises(it.InputError, match="weight_type='precision' is not one of"):
        call(weights=[1, 2], weight_type="precision")
