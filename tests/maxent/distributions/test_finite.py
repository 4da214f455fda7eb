import math
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linprog
from scipy.special import softmax

import infotheory as it
from maxent import E, Finite, InfeasibleError, P, fit
from tests.support import near

FACE = Finite(range(1, 7), name="face")
DIE = [0.05435316783, 0.07877154563, 0.11415997723, 0.16544680311, 0.23977444043, 0.34749406577]
SEEDS = st.integers(0, 2**32 - 1)


def constraints_of(state, features, targets):
    pairs = zip(features, targets, strict=True)
    return [E(state.apply(values.take)) == target for values, target in pairs]


def test_the_die():
    die = fit(E(FACE) == 4.5)
    assert die.pmf(range(1, 7)) == near(DIE, 1e-11)
    assert die.multipliers["E[face]"] == near(0.371048938081)
    assert die.entropy() == near(1.613581098154)
    assert die.summary().loc["E[face]", ["target", "achieved"]].tolist() == near([4.5, 4.5])
    assert die.var() == near(np.dot(DIE, (np.arange(1, 7) - 4.5) ** 2), 1e-9)
    assert die.pmf([0, 6.0, 2.5]) == near([0, DIE[5], 0], 1e-11)


def test_translations():
    word = Finite(["in", "dentro", "di", "<0>", "a"])
    first = P(word.isin(["dentro", "di"])) == 0.3
    assert fit(first).pmf(word.values) == near([7 / 30, 3 / 20, 3 / 20, 7 / 30, 7 / 30])
    assert fit(first).entropy() == near(1.587837058291)
    both = fit(first, P(word.isin(["in", "di"])) == 0.5)
    assert both.pmf("di") == near((9 - math.sqrt(51)) / 10)
    assert both.pmf(["in", "dentro", "a"]) == near([0.314142842854, 0.114142842854, 0.192928578573])
    assert both.entropy() == near(1.559132167274)


def test_tags_and_roles():
    tag = Finite(["noun", "verb"], name="tag")
    role = Finite(["subject", "predicate", "object", "attribute"], name="role")
    joint = fit(P(role == "attribute") == 0.05, P(role == "predicate", given=tag == "noun") == 0.95)
    joint = pickle.loads(pickle.dumps(joint))
    assert joint.entropy() == near(1.577380237074)
    assert joint.prob(tag == "noun") == near(0.282833406401)
    assert joint.marginal(tag).pmf("noun") == near(0.282833406401)
    assert joint.pmf("noun", "predicate") == near(0.95 * 0.282833406401)
    assert joint.prob(role == "predicate", given=tag == "noun") == near(0.95)
    assert joint.summary()["achieved"].tolist() == near([0.05, 0.95])
    assert it.entropy("tag", data=joint.to_pmf()) == near(joint.marginal(tag).entropy())


@pytest.mark.parametrize(
    ("constraints", "expected"),
    [
        ([E(FACE) == 6], [0, 0, 0, 0, 0, 1]),
        ([E(FACE / 10 + 0.2) == 0.3], [1, 0, 0, 0, 0, 0]),
        ([P(FACE > 2) == 0], [0.5, 0.5, 0, 0, 0, 0]),
        ([P(FACE == 1) == 0.1, P(FACE == 2) == 0.2, P(FACE == 3) == 0.7], [0.1, 0.2, 0.7, 0, 0, 0]),
        ([E(FACE) == 3.5, E(FACE**2) == 12.5], [0, 0, 0.5, 0.5, 0, 0]),
        ([P(FACE == 1, given=FACE < 3) == 1], [0.2, 0, 0.2, 0.2, 0.2, 0.2]),
    ],
)
def test_impossible_states_get_exactly_zero(constraints, expected):
    result = fit(constraints)
    assert result.pmf(FACE.values) == near(expected)
    assert (result.pmf(FACE.values) == 0).tolist() == [p == 0 for p in expected]
    assert np.isinf(result.multipliers).any()


@pytest.mark.parametrize("rare", [1e-6, 1e-12])
def test_a_rare_event_is_not_an_impossible_one(rare):
    assert fit(P(FACE == 1) == rare, E(FACE) == 4).pmf(1) == pytest.approx(rare, rel=1e-6, abs=0)


@pytest.mark.parametrize(
    ("constraints", "message"),
    [
        (
            [E(FACE) == 7],
            r"^E\[face\] == 7 cannot hold: on this support E\[face\] lies in \[1, 6\]",
        ),
        ([E(FACE) == 6 + 1e-10], r"6.0000000001 cannot hold"),
        ([P(FACE > 6) == 0.1], r"lies in \[0, 0\]"),
        ([E(FACE) == 3, P(FACE > 2) == 0.6, E(FACE**2) == 8], r"E\[face\*\*2\] lies in \[9, 15\]"),
        ([E(FACE) == 3, E(2 * FACE) == 6.0001], "cannot hold together"),
        ([E(FACE, given=FACE > 3) == 2], r"lies in \[4, 6\]"),
        ([P(FACE == 1, given=FACE > 6) == 0.5], "never true"),
        ([P(FACE < 3) == 0, P(FACE == 1, given=FACE < 3) == 0.5], "face < 3 no probability"),
    ],
)
def test_infeasible(constraints, message):
    with pytest.raises(InfeasibleError, match=message):
        fit(constraints)


@given(SEEDS)
def test_outcomes_and_zeros_against_a_linear_programme(seed):
    """Small whole features with targets on a lattice land on faces and outside the hull often."""
    rng = np.random.default_rng(seed)
    features = rng.integers(-2, 3, size=(rng.integers(1, 5), rng.integers(2, 9)))
    size, state = features.shape[1], Finite(range(features.shape[1]))
    targets = features[:, rng.integers(size, size=3)].mean(axis=1)
    targets[0] += rng.choice([0, 0, 1 / 3])
    constraints = [
        E(state.apply(f.take) + k) == t + k
        for k, (f, t) in enumerate(zip(features, targets, strict=True))
    ]

    def most_mass(on, rows):
        equations = np.vstack([features[rows], np.ones(size)]), np.append(targets[rows], 1)
        return linprog(-np.eye(size)[on], None, None, *equations).fun

    everything = list(range(len(features)))
    if most_mass(0, everything) is not None:
        p = fit(constraints).pmf(state.values)
        assert features @ p == near(targets, 1e-9)
        assert (p > 0).tolist() == [most_mass(s, everything) < -1e-9 for s in range(size)]
        return
    with pytest.raises(InfeasibleError) as raised:
        fit(constraints)
    named = [k for k in everything if repr(constraints[k]) in raised.value.conflict]
    assert most_mass(0, named) is None
    assert all(most_mass(0, [k for k in named if k != gone]) is not None for gone in named)


@given(SEEDS)
def test_no_distribution_that_meets_the_constraints_has_more_entropy(seed):
    rng = np.random.default_rng(seed)
    features = rng.normal(size=(rng.integers(1, 6), rng.integers(2, 30)))
    state, rival = Finite(range(features.shape[1])), rng.dirichlet(np.full(features.shape[1], 0.5))
    result = fit(constraints_of(state, features, features @ rival))
    assert features @ result.pmf(state.values) == near(features @ rival, 1e-9)
    assert result.entropy() >= -rival @ np.log(rival) - 1e-9


@pytest.mark.parametrize("states", [50, 200_000])
def test_a_member_of_the_family_comes_back(states):
    rng = np.random.default_rng(0)
    features, multipliers = rng.normal(size=(5, states)), rng.normal(scale=0.5, size=5)
    truth, state = softmax(multipliers @ features), Finite(range(states))
    result = fit(constraints_of(state, features, features @ truth))
    assert result.multipliers.to_numpy() == near(multipliers, 1e-8)
    assert result.pmf(state.values) == pytest.approx(truth, rel=1e-7)


def test_rare_and_redundant_events_among_many_states():
    x = Finite(range(200_000))
    result = fit(P(x == 7) == 0.3, P(x != 7) == 0.7, E(x) == 50_000)
    assert [result.pmf(7), result.mean() / 50_000] == near([0.3, 1], 1e-9)


@pytest.mark.parametrize(
    ("scale", "origin", "tolerance"), [(1e-9, 0, 1e-11), (10**9, 0, 1e-11), (1, 2000, 1e-5)]
)
def test_units_and_origin_do_not_matter(scale, origin, tolerance):
    values, shares = np.arange(21), np.random.default_rng(0).dirichlet(np.ones(21))

    def fitted(support):
        x = Finite(support)
        return fit(E(x**k) == shares @ support.astype(float) ** k for k in range(1, 5)).pmf(support)

    assert fitted(values * scale + origin) == near(fitted(values), tolerance)


def test_redundant_constraints_are_harmless():
    result = fit(E(FACE) == 4.5, E(2 * FACE + 1) == 10, E(FACE) == 4.5, P(FACE > 0) == 1)
    assert result.pmf(FACE.values) == near(DIE, 1e-11)


def test_a_narrow_fit_on_a_wide_support():
    x = Finite(range(20_000))
    result = fit(E(x) == 300, E(x**2) == 300**2 + 4)
    assert result.entropy() == near(math.log(2 * math.pi * math.e * 4) / 2, 1e-8)
    assert math.isfinite(result.logpmf(19_999))


def test_over_adds_variables():
    coin = Finite([False, True])
    assert fit(over=coin).pmf(True) == near(0.5)
    assert fit(E(FACE) == 4.5, over=[coin]).entropy() == near(1.613581098154 + math.log(2))


def test_expressions():
    tenth, pair = Finite(np.arange(0, 1, 0.1)), Finite([(0, 1), (1, 0)])
    day = Finite(pd.date_range("2024-01-01", periods=4))
    uniform = fit(over=[FACE, tenth, pair, day])
    assert uniform.expect((FACE > 1) + (FACE > 2)) == near(9 / 6)
    assert uniform.expect(np.float64(2) * np.log(FACE)) == near(math.log(720) / 3)
    assert uniform.expect(FACE**-1) == near(2.45 / 6)
    assert uniform.expect((FACE - 1).apply(np.arange(6.0).take)) == near(2.5)
    assert uniform.prob(~(FACE % 2 == 0) | (FACE == 6)) == near(4 / 6)
    assert uniform.prob(tenth <= 0.3) == uniform.prob(tenth.isin([0, 0.3, 0.6, 0.7])) == near(0.4)
    assert uniform.marginal(tenth).pmf(0.3) == near(0.1)
    assert [uniform.prob(pair == (0, 1)), uniform.marginal(pair).pmf((0, 1))] == near([0.5, 0.5])
    assert uniform.prob(day > pd.Timestamp("2024-01-03")) == near(0.25)


WORD = Finite(["in", "di"], name="word")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Finite([]), "values is empty"),
        (lambda: Finite([1, 2, 1]), "values repeats 1"),
        (lambda: Finite([1, np.nan]), "missing value"),
        (lambda: Finite("abc"), "flat list"),
        (lambda: Finite(range(10**12)), "past the limit"),
        (lambda: fit(over=[Finite(range(1000)) for _ in range(3)]), "past the limit"),
        (lambda: fit(), "needs a constraint"),
        (lambda: fit(E(FACE)), "not a constraint"),
        (lambda: fit(FACE == 3), "not a constraint"),
        (lambda: E(FACE) == np.nan, "must be a finite number"),
        (lambda: E(lambda x: x), "must be built from a variable"),
        (lambda: bool(E(FACE) == 1), "not true or false"),
        (lambda: 1 < FACE < 3, "Combine events"),
        (lambda: WORD == "dii", "'dii' is not a value of word"),
        (lambda: WORD.isin(["in", "dii"]), "'dii' is not a value of word"),
        (lambda: FACE * [1, 2], "single values"),
        (lambda: fit(E(WORD) == 1), "not a number"),
        (lambda: fit(E(WORD * 2) == 1), "text, not numbers"),
        (lambda: fit(P(FACE) == 1), "not an event"),
        (lambda: fit(E(np.log(FACE - 1)) == 1), "is -inf at face = 1"),
        (lambda: fit(E(FACE.apply(math.log)) == 1), "np.vectorize"),
        (lambda: fit(E(WORD.apply(len)) == 1), "one value for each"),
        (lambda: fit(E(FACE) == 2, E(Finite([1, 2], "face")) == 2), "Two different variables"),
        (lambda: fit(E(FACE) == 2).prob(WORD == "in"), "not one of the fitted variables"),
        (lambda: fit(E(FACE) == 6).expect(FACE, given=FACE < 6), "probability 0"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(it.InputError, match=message):
        call()


def test_a_second_event_is_not_taken_for_a_condition():
    x = Finite(range(4))
    fitted = fit(over=x)
    for probability in (P, fitted.prob):
        with pytest.raises(TypeError):
            probability(x > 0, x < 3)
    assert fitted.prob(x > 0, given=x < 3) == pytest.approx(2 / 3)
    assert fitted.expect(x, x < 3) == pytest.approx(1)


def test_a_masked_value_is_a_missing_one():
    x, letter = Finite([1, 2, 3, 4]), Finite(["a", "b"])
    fitted, masked = fit(over=x), np.ma.masked_equal([1, 2], 2)
    np.testing.assert_array_equal(fitted.cdf(masked), [0.25, np.nan])
    np.testing.assert_array_equal(fitted.sf(masked), [0.75, np.nan])
    assert fitted.pmf(masked) == near([0.25, 0])
    letters = np.ma.array([["a"], ["b"]], mask=[[False], [True]])
    assert fit(over=[x, letter]).pmf(masked, letters).ravel() == near([0.125, 0, 0, 0])
    with pytest.raises(it.InputError, match="q must lie"):
        fitted.ppf(np.ma.masked_equal([0.1, 0.2], 0.2))
    with pytest.raises(it.InputError, match="missing"):
        fit(over=x, prior=np.ma.masked_equal([1, 2, 3, 4], 4))
