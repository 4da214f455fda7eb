"""Two worker processes on loopback, and the default scheduler of threads."""

import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from dask.distributed import Client, LocalCluster

import infotheory as it
import maxent as me
from infotheory.partitions.fingerprints import Fingerprints
from infotheory.partitions.parts import partitions_of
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
kills_a_worker = pytest.mark.filterwarnings(
    "ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning"
)


@kills_a_worker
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
        models = (me.GLM("poisson").fit(rows[["five"]], rows["small"] + 1) for rows in (table, df))
        np.testing.assert_allclose(*(model.coef_ for model in models), atol=1e-9)


PARTITIONS, ROWS_EACH, COLUMNS = 8, 50_000, list("abcde")


def readings(number):
    rng = np.random.default_rng(number)
    df = pd.DataFrame(rng.normal(size=(ROWS_EACH, len(COLUMNS))).round(1), columns=COLUMNS)
    return df.assign(alarm=df["a"] + rng.logistic(size=ROWS_EACH) > 0)


def take_bytes_sent(dask_worker):
    """The log's "total" is an estimate. This is what was written to the socket."""
    sent = sum(transfer["compressed"] for transfer in dask_worker.transfer_outgoing_log)
    dask_worker.transfer_outgoing_log.clear()
    return sent


def test_the_rows_stay_where_they_are(client):
    whole, meta = pd.concat(map(readings, range(PARTITIONS))), readings(0).iloc[:0]
    lazy, busy = dd.from_map(readings, range(PARTITIONS), meta=meta), min(client.nthreads())
    tables = {
        "lazy": lazy,
        "delayed": dd.from_delayed([dask.delayed(readings)(k) for k in range(PARTITIONS)], meta),
        # The other worker is idle, and would steal whatever it could.
        "on one worker": client.persist(lazy, workers=[busy]),
    }
    calls = {
        "glm": lambda t: me.GLM("binomial").fit(t[COLUMNS], t["alarm"]).coef_,
        "classifier": lambda t: me.MaxEntClassifier(tol=1e-12).fit(t[COLUMNS], t["alarm"]).coef_,
        "selection": lambda t: it.select_features(t, "alarm", k=2)["score"].to_numpy(),
    }
    for name, call in calls.items():
        expected = call(whole)
        for form, table in tables.items():
            client.run(take_bytes_sent)
            assert call(table) == near(expected, 1e-6), (name, form)
            sent = sum(client.run(take_bytes_sent).values())
            assert 0 < sent < readings(0).memory_usage().sum() / 4, (name, form)


def test_workers_know_the_size_of_what_they_keep(client):
    """Or they would not spill it."""
    table = dd.from_map(readings, range(2), meta=readings(0).iloc[:0])
    parts = partitions_of({"X": table}, Fingerprints())
    kept = parts.map(lambda part: SimpleNamespace(values=part[0][COLUMNS].to_numpy())).kept()
    assert kept.sum(lambda part: len(part.values)) == 2 * ROWS_EACH
    sizes = client.nbytes([future.key for future in kept.held], summary=False)
    assert list(sizes.values()) == pytest.approx([8 * ROWS_EACH * len(COLUMNS)] * 2, rel=0.01)


@kills_a_worker
def test_random_rows_are_drawn_once_or_refused(client):
    def draw(number):
        x = np.random.default_rng().normal(size=50)
        return pd.DataFrame({"x": x, "y": 1 + 3 * x, "side": x > 0})

    table = dd.from_map(draw, range(4), meta=draw(0).iloc[:0])
    assert me.GLM().fit(table[["x"]], table["y"]).coef_ == near([3], 1e-9)
    with pytest.raises(it.InputError, match="changed between two passes"):
        me.GLM().fit(table[["x"]], table["y"], table["x"].abs())
    held = table.persist()
    assert me.GLM().fit(held[["x"]], held["y"], held["x"].abs()).coef_ == near([3], 1e-9)

    # What a lost worker held is drawn again.
    kept = partitions_of({"X": table}, Fingerprints()).kept()
    assert kept.sum(lambda part: len(part[0])) == 200
    client.restart_workers([min(map(min, client.who_has(kept.held).values()))])
    with pytest.raises(it.InputError, match="changed between two passes"):
        kept.sum(lambda part: len(part[0]))
