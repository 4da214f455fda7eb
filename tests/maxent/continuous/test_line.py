"""Real variables, and integers without an end."""

import math
import pickle
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate, special, stats

import maxent as me
from maxent import E, Integers, P, Real, Var, fit
from tests.support import near

INF = math.inf
X, T, U, K = Real(), Real(0, INF, "t"), Real(0, 1), Integers(0, INF)
TAIL = Real(1, INF)
LOG_BETA = special.digamma([0.1, 0.2]) - special.digamma(0.3)

NAMED = [
    ([E(X) == 1, Var(X) == 4], stats.norm(1, 2)),
    ([E(X**2) <= 1], stats.norm()),
    ([E(X**k) == m for k, m in zip((1, 2, 3, 4), (0, 1, 0, 3), strict=True)], stats.norm()),
    ([E(T) == 2], stats.expon(scale=2)),
    ([E(T) == 2, E(np.log(T)) == 0.5], stats.gamma(2.743964113979, scale=0.728872505953)),
    ([E(np.log(U)) == LOG_BETA[0], E(np.log1p(-U)) == LOG_BETA[1]], stats.beta(0.1, 0.2)),
    ([E(np.log(TAIL)) == 2], stats.pareto(0.5)),
    ([E(np.log(T)) == 14, Var(np.log(T)) == 0.25], stats.lognorm(0.5, scale=math.exp(14))),
    ([E(abs(X - 5)) == 1e-3], stats.laplace(5, 1e-3)),
    ([E(np.log(1 + X**2)) == math.log(4)], stats.cauchy()),
    ([P(X < 2) == 0, P(X > 5) <= 0], stats.uniform(2, 3)),
    ([E(K) == 3], stats.geom(1 / 4, loc=-1)),
    ([E(K) == 1e5], stats.geom(1 / (1e5 + 1), loc=-1)),
]


@pytest.mark.parametrize(("constraints", "truth"), NAMED)
def test_named_distributions(constraints, truth):
    result = pickle.loads(pickle.dumps(fit(constraints)))
    shares = np.array([0.001, 0.3, 0.6, 0.99])
    x, density = truth.ppf(shares), "pmf" if hasattr(result, "pmf") else "pdf"
    assert getattr(result, density)(x) == pytest.approx(getattr(truth, density)(x), rel=1e-8)
    assert result.entropy() == near(float(truth.entropy()), 1e-9)
    assert result.cdf(x) == near(truth.cdf(x), 1e-9)
    assert result.sf(x) == near(truth.sf(x), 1e-9)
    assert result.ppf(shares) == pytest.approx(x, rel=1e-8)
    assert result.mean() == pytest.approx(truth.mean(), rel=1e-9, abs=1e-12, nan_ok=True)


def test_known_entropies():
    assert fit(E(T) == 2).entropy() == near(1.693147180560)
    assert fit(E(K) == 3).entropy() == near(2.249340578475)
    assert fit(E(T) == 2, E(np.log(T)) == 0.5).entropy() == near(1.474465555393)
    assert fit(E(X) == 1e6, Var(X) == 1e-4).entropy() == near(-3.186231652783)
    two_modes = me.from_moments([0, 1, 0, 1.5])
    assert two_modes.entropy() == near(1.141711977012)
    assert two_modes.pdf(0) < two_modes.pdf(1)


@pytest.mark.parametrize(
    ("order", "entropy", "density"),
    [
        (8, -0.483867394556, 2.412071761231),
        (10, -0.484189414502, 2.473081297118),
        (12, -0.484337384900, 2.472188487191),
    ],
)
def test_many_moments(order, entropy, density):
    result = me.from_moments(np.cumprod((2 + np.arange(order)) / (7 + np.arange(order))), (0, 1))
    assert [result.entropy(), result.pdf(0.2)] == near([entropy, density], 1e-6)


@pytest.mark.parametrize(
    ("call", "supremum"),
    [
        (lambda: fit(E(T) == 1, Var(T) == 4), 1),
        (lambda: fit(E(T) == 1, E(T**2) >= 5), 1),
        (lambda: fit(E(K) == 3, Var(K) == 100), 2.249340578475),
        (lambda: me.from_moments([0, 1, 0.5]), 1.418938533205),
        (lambda: me.from_moments([0, 1, 0, 4]), 1.418938533205),
        (lambda: fit(E(np.log(TAIL)) == 0.5, E(TAIL) == 9), float(stats.pareto(2).entropy())),
        (lambda: fit(E(T) == 5, prior=stats.lognorm(1)), 0),
        (lambda: fit(E(X) == 1), INF),
        (lambda: fit(E(T) >= 1), INF),
        (lambda: fit(E(np.log(T)) == 1), INF),
        (lambda: fit(P(T > 10) == 1e-9), INF),
        (lambda: fit(over=K), INF),
    ],
)
def test_no_maximum(call, supremum):
    with pytest.raises(me.NoMaximumError, match="bounded support") as raised:
        call()
    assert pickle.loads(pickle.dumps(raised.value)).supremum == near(supremum, 1e-9)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: me.from_moments([0, 1, 1, 1.5]), "cannot hold together"),
        (lambda: me.from_moments([0, 1, 0, 1]), r"^E\[x\*\*2\] == 1 and E\[x\*\*4\] == 1 cannot"),
        (lambda: fit(E(T) == -1), r"E\[t\] lies in \[0, inf\]"),
        (lambda: fit(E(X) == 1, Var(X) == 0), "point mass"),
        (lambda: fit(E(X) == 1, E(2 * X) == 3, E(X**2) == 9), r"== 1 and E\[2 \* x\] == 3 cannot"),
        (lambda: fit(E(T) == 1, P(T > 10) == 0.2), "cannot hold together"),
        (lambda: fit(E(T) == 1, E(np.log(T)) == 0.1), "cannot hold together"),
        (lambda: fit(E(T) == 2, E(T, given=T > 5) == 4), r"lies in \[5, inf\]"),
        (lambda: fit(E(K) == 3.5, Var(K) == 0.2), r"lies in \[0.25, inf\]"),
        (lambda: fit(E(T) == 2, P(T == 1) == 0.5), r"lies in \[0, 0\]"),
    ],
)
def test_infeasible(call, message):
    with pytest.raises(me.InfeasibleError, match=message):
        call()


def test_what_cannot_be_proved_says_how_far_it_got():
    with pytest.raises(me.ConvergenceError, match="nothing proves that there is no solution"):
        fit(E(T) == 1, E(np.log(T)) == -1e9)


def test_integers_on_a_boundary():
    assert fit(E(K) == 0).pmf([0, 1]).tolist() == [1, 0]
    assert fit(E(K) == 3.5, Var(K) == 0.25).pmf([2, 3, 3.5, 4, 5]).tolist() == near(
        [0, 0.5, 0, 0.5, 0], 1e-15
    )


def test_integers_are_summed_and_not_just_integrated():
    positive = Integers(1, INF)
    zipf = fit(E(np.log(positive)) == 0.5699609930945329)  # -ζ'(2)/ζ(2)
    assert zipf.pmf([1, 10**6]) == pytest.approx(6 / math.pi**2 / np.array([1, 1e12]), rel=1e-9)
    k = np.arange(20_000)
    p = fit(E(K) == 100, P(K % 3 == 0) == 0.9, P(K.isin([7, 8])) == 0.02).pmf(k)
    assert [p.sum(), p @ k / 100, p[::3].sum(), p[7:9].sum()] == near([1, 1, 0.9, 0.02], 1e-10)


def test_a_small_mode_far_away_is_found():
    result = me.from_moments([0, 1, 0.1, 5])
    x = np.linspace(-20, 300, 200_001)
    moments = [integrate.trapezoid(result.pdf(x) * x**k, x) for k in range(5)]
    assert moments == near([1, 0, 1, 0.1, 5], 1e-8)


@settings(max_examples=20)
@given(st.integers(0, 10**6), st.sampled_from([(-INF, INF), (0, INF), (-1, 2)]), st.booleans())
def test_a_member_of_the_family_comes_back(seed, ends, whole):
    rng = np.random.default_rng(seed)
    functions = [lambda u: u, lambda u: u**2, lambda u: u > 0.55, lambda u: u**4]
    multipliers = np.append(rng.normal(size=3), -rng.uniform(0.2, 1))

    def unnormalised(u):
        return np.exp(sum(m * f(u) for m, f in zip(multipliers, functions, strict=True)))

    def total(f):
        low, high = np.clip(ends, -9, 9)
        if whole:
            u = np.arange(low * 10, high * 10 + 1) / 10
            return unnormalised(u) @ (f(u) * 1.0)
        pieces = pairwise([low, 0.55, high])
        return sum(
            integrate.quad(lambda u: unnormalised(u) * f(u), *p, epsabs=1e-12, epsrel=1e-12)[0]
            for p in pieces
        )

    normaliser = total(np.ones_like)
    targets = np.array([total(f) for f in functions]) / normaliser
    u = Integers(*np.multiply(ends, 10)) / 10 if whole else Real(*ends)
    result = fit(E(f(u)) == target for f, target in zip(functions, targets, strict=True))
    assert result.multipliers.to_numpy() == near(multipliers, 1e-6)
    assert result.entropy() == near(math.log(normaliser) - multipliers @ targets, 1e-9)
    assert result.summary()["achieved"].to_numpy() == near(targets, 1e-9)


@settings(max_examples=15)
@given(st.integers(-6, 6), st.sampled_from([0, 1e3, -1e6]))
def test_units_and_origin_change_nothing(exponent, shift):
    def fitted(scale, origin):
        x = Real(origin, INF)
        u = (x - origin) / scale
        return fit(E(u) == 2, E(np.log(u)) == 0.4, P(u > 3) == 0.1)

    plain, scale = fitted(1, 0), 10.0**exponent
    moved = fitted(scale, shift * scale)
    assert moved.entropy() == near(plain.entropy() + math.log(scale), 1e-9)
    assert moved.cdf((shift + 1) * scale) == near(plain.cdf(1), 1e-9)


def test_inequalities_conditions_and_noise():
    base = [E(T) == 2, E(np.log(T)) == 0.5]
    assert fit(base, P(T > 10) <= 0.001).multipliers.iloc[-1] == 0
    bound = fit(base, P(T > 4) <= 0.001)
    assert [bound.sf(4), bound.prob(T > 4)] == near([0.001] * 2, 1e-11)
    assert bound.entropy() < fit(base).entropy()
    assert fit(E(T).between(1, 3)).mean() == near(3, 1e-9)
    assert fit(E(T) == 2, E(T, given=T > 5) == 6).expect(T, given=T > 5) == near(6, 1e-9)
    assert fit(E(T).near(2, sd=1)).mean() == near(1 + math.sqrt(2), 1e-9)


def test_priors():
    assert fit(E(X) == 3, prior=stats.norm(0, 2)).pdf(1) == near(stats.norm(3, 2).pdf(1), 1e-10)
    assert fit(E(K) == 3, prior=stats.poisson(1)).pmf(5) == near(stats.poisson(3).pmf(5), 1e-10)
    assert fit(over=T, prior=stats.norm()).mean() == near(stats.halfnorm.mean(), 1e-10)
    assert fit(E(T) == 4, prior=fit(E(T) == 1)).sf(8) == near(math.exp(-2), 1e-10)


def test_from_samples():
    samples = np.random.default_rng(0).gamma(3, size=500) + 1e7
    result = me.from_samples([*samples, None])
    assert result.support() == (samples.min(), samples.max())
    (x,) = result.variables
    for k in (2, 3, 4):
        assert result.expect((x - samples.mean()) ** k) == pytest.approx(stats.moment(samples, k))


def test_draws_and_edges():
    result = fit(E(T) == 2)
    draws = result.rvs(20_000, random_state=0)
    assert stats.kstest(draws, stats.expon(scale=2).cdf).pvalue > 0.01
    assert np.array_equal(draws, result.rvs(20_000, rng=0))
    assert result.ppf([0, 1]).tolist() == [0, INF]
    assert result.cdf([-INF, -1, INF, np.nan]).tolist() == near([0, 0, 1, np.nan])
    assert result.pdf([[-1, 0, INF]]) == near(np.array([[0, 0.5, 0]]))
    assert result.sf(80) == pytest.approx(math.exp(-40), rel=1e-6, abs=0)
    assert fit(E(K) == 3).rvs(5, rng=0).dtype == np.int64


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Real(1, 1), "is empty"),
        (lambda: Real(0, np.nan), "is empty"),
        (lambda: Integers(0.2, 0.8), "is empty"),
        (lambda: fit(E(np.log(X)) == 0, E(X**2) == 1), r"log\(x\) is nan at x = -"),
        (lambda: fit(E(np.log(K)) == 0), "is -inf at x = 0"),
        (lambda: me.from_moments([0, np.nan]), "must be a finite number"),
        (lambda: fit(Var(X) == 1), "needs its mean fixed"),
        (lambda: fit(E(T) == 1, E(U) == 0.5), "use reweight"),
        (lambda: fit(over=[Integers(1, 10**4), Integers(1, 10**4)]), "use reweight"),
        (lambda: 0 <= E(X) <= 1, "between"),
        (lambda: E(X) < 1, "Use <= or >="),
        (lambda: E(X).between(2, 1), "low ≤ high"),
        (lambda: E(X).near(0, sd=0), "sd must be above 0"),
        (lambda: fit(over=X, prior=[1, 2]), "SciPy distribution"),
        (lambda: fit(over=X, prior=stats.poisson(1)), "prior is discrete"),
        (lambda: me.from_samples([1, 1]), "one value only"),
        (lambda: me.from_samples([np.nan, None]), "only missing values"),
        (lambda: fit(E(T) == 2).expect(np.log(T - 1)), "NaN on part of the support"),
        (lambda: fit(over=U).ppf(2), "between 0 and 1"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(me.InputError, match=message):
        call()


def test_integers_that_are_summed_one_by_one_far_out():
    """Each parity class is geometric in k // 2, and both have the same mean of it."""
    mean, even = 5000, 0.6
    fitted, half = fit(E(K) == mean, P(K % 2 == 0) == even), (mean - (1 - even)) / 2
    k = np.array([0, 1, 5000, 30_001])
    expected = np.where(k % 2, 1 - even, even) * stats.geom(1 / (1 + half), loc=-1).pmf(k // 2)
    np.testing.assert_allclose(fitted.pmf(k), expected, rtol=1e-9)
