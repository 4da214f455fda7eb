import numpy as np
from scipy import stats

from infotheory.estimators.significance import chi_square_pvalues


def test_pvalues_keep_their_digits_in_the_bulk_and_in_the_tail():
    dof, excess = np.meshgrid(np.geomspace(1e-6, 1e6, 37), [-1e6, -0.5, 0, 2.99, 3.01, 40, 900])
    expected = stats.chi2.sf(dof + excess, dof)
    np.testing.assert_allclose(chi_square_pvalues(dof + excess, dof), expected, rtol=1e-11)


def test_no_degree_of_freedom_is_no_evidence():
    assert chi_square_pvalues(np.array([0.0, 50.0]), np.zeros(2)).tolist() == [1, 1]
