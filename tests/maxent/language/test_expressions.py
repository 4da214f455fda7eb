"""Variables and expressions, before any fit."""

import numpy as np
import pytest

from maxent import Finite, InputError, Real, fit


@pytest.mark.parametrize("values", [[1, np.inf, np.inf], [-np.inf, 1, -np.inf]])
def test_a_repeated_infinity_is_refused_like_any_repeat(values):
    with pytest.raises(InputError, match=r"values repeats -?inf"):
        Finite(values)


@pytest.mark.parametrize("values", [[1e308, -1e308], [1, np.inf, -np.inf]])
def test_extreme_values_in_any_order(values):
    assert Finite(values).values.tolist() == values


def test_a_negative_base_is_shown_in_brackets():
    x = Real()
    assert [repr(power) for power in ((-2) ** x, -(2**x), x**-2)] == ["(-2)**x", "-(2**x)", "x**-2"]


def test_exclusive_or_takes_a_plain_value_on_either_side():
    die = Finite(range(1, 7))
    fair = fit(over=die)
    assert fair.prob(True ^ (die > 2)) == pytest.approx(1 / 3)
    assert fair.prob((die > 2) ^ True) == pytest.approx(1 / 3)
