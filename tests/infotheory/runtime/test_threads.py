import threading
import time

import joblib
import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import infotheory as it
import maxent as me
from infotheory.runtime import cores
from infotheory.runtime.threads import LARGE_WORK, run, thread_count


def blas_counts():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


@pytest.fixture
def quota(monkeypatch):
    """A container with four cores, in which no library is limited to fewer."""
    quota = [4]
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.setattr(joblib, "cpu_count", lambda: quota[0])
    cores._cpu_count.cache_clear()
    with threadpool_limits(4):
        yield quota
    cores._cpu_count.cache_clear()


def test_the_default_is_the_least_of_the_limits(quota, monkeypatch):
    assert [thread_count(n_jobs) for n_jobs in (None, -1, -2, -9, 7)] == [4, 4, 3, 1, 7]
    for setting, expected in (("3", 3), ("2,1", 2), ("64", 4), ("", 4), ("0", 4), ("many", 4)):
        monkeypatch.setenv("OMP_NUM_THREADS", setting)
        assert thread_count(None) == expected
    quota[0] = 3
    cores._cpu_count.cache_clear()
    assert thread_count(None) == 3


@pytest.mark.skipif(not blas_counts(), reason="needs a BLAS that threadpoolctl can limit")
def test_threadpoolctl_limits_us_and_our_own_limit_on_blas_does_not(quota):
    with threadpool_limits(2):
        assert (thread_count(None), thread_count(3)) == (2, 3)
    first, second = cores.blas_threads(2), cores.blas_threads(1)
    first.__enter__()
    second.__enter__()
    assert (blas_counts(), thread_count(None)) == ({1}, 4)
    first.__exit__(None, None, None)
    assert blas_counts() == {1}
    second.__exit__(None, None, None)
    assert blas_counts() == {4}


@pytest.mark.parametrize("model", [me.GLM("poisson"), me.MaxEntClassifier(solver="dual")], ids=repr)
def test_n_jobs_limits_an_estimators_threads_and_changes_no_result(quota, monkeypatch, model):
    rng, started, start = np.random.default_rng(0), [], threading.Thread.start
    X, y = rng.random((110_000, 40)) < 0.1, rng.integers(2, size=110_000)
    # The main thread hands long calls to a stand-in and only waits, which uses no second core.
    monkeypatch.setattr(threading, "main_thread", lambda: None)
    monkeypatch.setattr(threading.Thread, "start", lambda self: (started.append(1), start(self)))
    alone = model.set_params(n_jobs=1).fit(X, y).coef_
    assert not started
    np.testing.assert_array_equal(model.set_params(n_jobs=None).fit(X, y).coef_, alone)
    assert started
    with pytest.raises(it.InputError, match="n_jobs must be"):
        model.set_params(n_jobs=0).fit(X, y)


def test_the_first_error_is_raised_and_later_tasks_are_dropped():
    done = []

    def task(number):
        time.sleep(0.01 if number == 2 else 0.001)
        done.append(number)
        if number in (2, 3):
            raise ValueError(number)

    with pytest.raises(ValueError, match=r"^2$"):
        run(task, range(5000), 2, LARGE_WORK)
    assert len(done) < 5000
