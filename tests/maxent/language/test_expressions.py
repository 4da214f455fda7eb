"""Variables and expressions, before any fit."""

import numpy as np
import pytest

from maxent import Finite, InputError


@pytest.mark.parametrize("values", [[1, np.inf, np.inf], [-np.inf, 1, -np.inf]])
def test_a_repeated_infinity_is_refused_like_any_repeat(values):
    with pytest.raises(InputError, match=r"values repeats -?inf"):
        Finite(values)


@pytest.mark.parametrize("values", [[1e308, -1e308], [1, np.inf, -np.inf]])
def test_extreme_values_in_any_order(values):
    assert Finite(values).values.tolist() == values
