import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import load_wine
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import infotheory as it
from tests.support import ROWS, raw_table


@pytest.mark.filterwarnings("ignore:No features were selected")
@parametrize_with_checks([it.InformationSelector(), it.InformationSelector(k=1)])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_a_grid_search_on_two_processes():
    pipeline = make_pipeline(it.InformationSelector(), GaussianNB())
    search = GridSearchCV(pipeline, {"informationselector__k": [1, 5]}, n_jobs=2)
    search.fit(*load_wine(return_X_y=True, as_frame=True))
    assert search.best_params_ == {"informationselector__k": 5}
    assert search.best_score_ > 0.93


def test_a_raw_table_keeps_its_values():
    df = raw_table().assign(when=pd.date_range("2020", periods=ROWS)).sample(frac=1, random_state=0)
    y = df.pop("flag").reset_index(drop=True)
    selector = it.InformationSelector(k=3).set_output(transform="pandas")
    pd.testing.assert_frame_equal(selector.fit_transform(df, y), df[["small", "five", "real"]])
    assert selector.get_feature_names_out().tolist() == ["small", "five", "real"]
    assert df.columns[selector.order_].equals(it.select_features(df, y.to_numpy(), 3).index)


def test_sparse_input_stays_sparse():
    rng = np.random.default_rng(0)
    rows, columns = np.arange(200_000) % 20_000, rng.integers(20_000, size=200_000)
    y = rng.random(20_000) < 0.5
    columns[:20_000] = np.where(y, 7, columns[:20_000])
    matrix = sparse.csr_array((rng.random(200_000), (rows, columns)))
    it.InformationSelector(k=1).fit(matrix[:50], y[:50])
    tracemalloc.start()
    picked = it.InformationSelector(k=3).fit(matrix, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert picked.order_[0] == 7
    assert sparse.issparse(picked.transform(matrix))
    assert peak < 100e6  # One byte a cell would be 400 MB.
