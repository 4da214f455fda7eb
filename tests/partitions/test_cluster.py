"""Two worker processes on loopback, and the default scheduler of threads."""

import time
from concurrent.futures import ThreadPoolExecutor

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from dask.distributed import Client, LocalCluster

import infotheory as it
import maxent as me
from tests.support import near, raw_table


def test_the_default_scheduler_needs_no_set_up(tmp_path):
    df = raw_table()
    dd.from_pandas(df, 5).to_parquet(tmp_path)
    with dask.config.set(scheduler=None):
        ours = it.mi_matrix(dd.read_parquet(tmp_path))
    assert ours.to_numpy() == near(it.mi_matrix(df).to_numpy())


def test_series_from_files_of_different_widths_pair_up(tmp_path):
    """Dask joins files into one partition when it reads few of their columns."""
    df = raw_table()
    dd.from_pandas(df, 8).to_parquet(tmp_path / "wide")
    dd.from_pandas(df[["flag"]], 8).to_parquet(tmp_path / "narrow")
    wide, narrow = (dd.read_parquet(tmp_path / name) for name in ("wide", "narrow"))
    expected = it.mutual_information("small", "flag", data=df)
    assert it.mutual_information(wide["small"], narrow["flag"]) == near(expected)


@pytest.fixture
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "silence_logs": 50}
    with (
        dask.config.set(scheduler=None),
        # With no address, the scheduler would still want port 8787, which may be taken.
        LocalCluster(dashboard_address="127.0.0.1:0", **options) as cluster,
        Client(cluster) as client,
    ):
        yield client


def test_a_table_that_is_joined_on_the_cluster(client):
    df = raw_table().reset_index(names="key")
    left, right = df[["key", "small", "five"]], df[["key", "flag"]].iloc[::-1]
    joined = dd.from_pandas(left, 9, sort=False).merge(dd.from_pandas(right, 8, sort=False))
    ours, expected = (it.rank_features(t[["small", "five"]], t["flag"]) for t in (joined, df))
    pd.testing.assert_frame_equal(ours.sort_index(), expected.sort_index(), atol=1e-12)


# A killed worker leaves sockets for the collector to close.
@pytest.mark.filterwarnings(
    "ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning"
)
def test_a_worker_that_restarts_changes_nothing(client, tmp_path):
    df = raw_table()
    marks, go = tmp_path / "marks", tmp_path / "go"
    marks.mkdir()

    def read(start):
        """The later partitions wait until a worker that holds earlier counts has been restarted."""
        (marks / str(start)).touch()
        while len(list(marks.iterdir())) > 4 and not go.exists():
            time.sleep(0.02)
        return df.iloc[start : start + 40]

    with ThreadPoolExecutor(1) as pool:
        table = dd.from_map(read, range(0, len(df), 40), meta=df.iloc[:0])
        ranking = pool.submit(it.rank_features, table, "flag")
        try:
            while len(list(marks.iterdir())) < 5 and not ranking.done():
                time.sleep(0.02)
            before = set(client.nthreads())
            client.restart_workers([min(before)])
            assert not ranking.done()
        finally:
            go.touch()
        pd.testing.assert_frame_equal(
            ranking.result().sort_index(), it.rank_features(df, "flag").sort_index(), atol=1e-12
        )
        assert len(set(client.nthreads()) - before) == 1
        models = (me.GLM("poisson").fit(own[["five"]], own["small"] + 1) for own in (table, df))
        np.testing.assert_allclose(*(model.coef_ for model in models), atol=1e-9)
