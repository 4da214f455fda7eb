"""Functions whose formulas lose their digits somewhere are not taken to be infinite or rough."""

import math

import numpy as np
import pytest
from scipy import integrate, special, stats

import maxent as me

X, T, U = me.Real(), me.Real(0, np.inf), me.Real(0, 1)
DENSITIES = {
    "normal": (lambda: me.fit(me.E(X) == 1, me.Var(X) == 4), X, stats.norm(1, 2), (-25, 0, 27)),
    "exponential": (lambda: me.fit(me.E(T) == 2), T, stats.expon(scale=2), (0, 1, 90)),
    "uniform": (lambda: me.fit(over=U), U, stats.uniform(), (0, 0.5, 1)),
}
# Each as it is commonly written, and in a form that keeps its digits.
FORMULAS = [
    ("normal", lambda x: np.log(1 - 1 / (1 + np.exp(-x))), lambda x: special.log_expit(-x)),
    ("normal", lambda x: np.log(1 - special.expit(x)), lambda x: special.log_expit(-x)),
    ("normal", lambda x: x / (np.exp(x) - 1), lambda x: x / np.expm1(x)),
    ("normal", lambda x: np.sin(x) / x, lambda x: np.sin(x) / x),
    ("normal", lambda x: abs(x) * np.log(abs(x)), lambda x: special.xlogy(abs(x), abs(x))),
    ("exponential", lambda t: t**3 / (np.exp(t) - 1), lambda t: t**3 / np.expm1(t)),
    ("exponential", lambda t: np.log(1 - np.exp(-t)), lambda t: np.log(-np.expm1(-t))),
    ("exponential", lambda t: np.exp(t) / (1 + np.exp(t)), special.expit),
    ("uniform", lambda u: u / np.log(1 + u), lambda u: u / np.log1p(u)),
    ("uniform", lambda u: np.log(1 + u) / u, lambda u: np.log1p(u) / u),
    ("uniform", lambda u: (1 - np.exp(-u)) / u, lambda u: -np.expm1(-u) / u),
    ("uniform", lambda u: u / (1 - (1 + u) ** -30), lambda u: -u / np.expm1(-30 * np.log1p(u))),
]


@pytest.mark.parametrize(("density", "written", "exact"), FORMULAS)
@pytest.mark.parametrize("is_applied", [False, True])
def test_against_quadrature_of_a_stable_form(density, written, exact, is_applied):
    fit, variable, truth, (low, middle, high) = DENSITIES[density]
    halves = (low, middle), (middle, high)
    expected = sum(integrate.quad(lambda x: exact(x) * truth.pdf(x), *ends)[0] for ends in halves)
    expression = variable.apply(written) if is_applied else written(variable)
    assert fit().expect(expression) == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("is_applied", [False, True])
def test_digits_lost_where_the_mass_lies_are_an_error(is_applied):
    def log_loss(x):
        return np.log(1 - 1 / (1 + np.exp(-x)))

    for mean, variance in ((40, 25), (0, 400), (100, 1)):
        fitted = me.fit(me.E(X) == mean, me.Var(X) == variance)
        with pytest.raises(me.ConvergenceError, match=r"np\.expm1"):
            fitted.expect(X.apply(log_loss) if is_applied else log_loss(X))


def test_a_true_infinity_is_still_one():
    normal = DENSITIES["normal"][0]()
    assert normal.expect(np.log(np.maximum(X, 0))) == -math.inf
    assert normal.expect(1 / X**2 - np.exp(X)) == math.inf


def test_a_constraint_on_an_annuity():
    rate = me.Real(0, 0.2)
    fitted = me.fit(me.E(rate.apply(lambda r: (1 - (1 + r) ** -30) / r)) == 15)
    found = integrate.quad(lambda r: -np.expm1(-30 * np.log1p(r)) / r * fitted.pdf(r), 0, 0.2)
    assert found[0] == pytest.approx(15, rel=1e-8)


def test_a_constraint_that_loses_its_digits_is_not_said_to_have_no_maximum():
    with pytest.raises(me.ConvergenceError, match=r"loses its digits.*np\.expm1"):
        me.fit(me.E(U / (np.exp(U) - 1)) == 0.8)
    fitted = me.fit(me.E(U / np.expm1(U)) == 0.8)
    assert integrate.quad(lambda u: u / np.expm1(u) * fitted.pdf(u), 0, 1)[0] == pytest.approx(0.8)
