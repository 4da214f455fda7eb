"""Time `rank_features` on Parquet files, on a local cluster, beside reading those files.

It writes about 6 GB into the folder given, once, and prints two Markdown tables. The second
has the traffic of each function, from the workers' own transfer logs.
"""

from __future__ import annotations

import argparse
import resource
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any
from unittest import mock

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
from dask.distributed import Client, LocalCluster, wait

import infotheory as it
import maxent as me
from infotheory.partitions import parts

ROWS_A_FILE = 1_000_000
FILES = 100


def click_log(number: int) -> pd.DataFrame:
    """A target and 19 features: 7 floats, 2 many-valued integers, 6 small ones and 4 categories."""
    rng = np.random.default_rng(number)
    clicked = rng.random(ROWS_A_FILE) < 0.1
    columns: dict[str, Any] = {"clicked": clicked.astype(np.int64)}
    for k in range(7):
        columns[f"real{k}"] = rng.normal(clicked * k / 10)
    for k in range(2):
        columns[f"amount{k}"] = rng.lognormal(9 + clicked * k / 10, 1.5).astype(np.int64)
    for k, levels in enumerate([2, 4, 8, 24, 60, 200]):
        columns[f"code{k}"] = rng.integers(levels + clicked * (k % 2))
    for k, levels in enumerate([3, 10, 50, 1000]):
        names = [f"label {code}" for code in range(levels)]
        columns[f"category{k}"] = pd.Categorical.from_codes(rng.integers(levels - clicked), names)
    return pd.DataFrame(columns)


def write(path: Path) -> None:
    if not path.exists():
        click_log(int(path.stem)).to_parquet(path.with_suffix(".partial"))
        path.with_suffix(".partial").rename(path)


def cluster_of(workers: int) -> LocalCluster:
    options = {"threads_per_worker": 1, "memory_limit": "2GB", "dashboard_address": "127.0.0.1:0"}
    return LocalCluster(n_workers=workers, host="127.0.0.1", **options)


def seconds(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def time_ranking(paths: list[Path], workers: int, left_out: Sequence[str] = ()) -> None:
    """The best of three runs of each, in turn, on fresh workers."""
    with cluster_of(workers) as cluster, Client(cluster) as client:
        table = dd.read_parquet(paths)
        table = table[[name for name in table.columns if name not in left_out]]
        read = table.map_partitions(lambda part: part.iloc[:0], meta=table._meta).compute
        runs = [
            (seconds(read), seconds(lambda: it.rank_features(table, "clicked"))) for _ in range(3)
        ]
        reading, ranking = np.min(runs, axis=0)
        peak = max(client.run(peak_megabytes).values())
    size = f"{len(paths)}M × {len(table.columns)}"
    cells = f"{size} | {workers} | {reading:.2f} s | {ranking:.2f} s | {ranking / reading:.2f}"
    print(f"| {cells} | {peak:,.0f} | {peak_megabytes():,.0f} |", flush=True)


def reviews(part: pd.DataFrame) -> pd.Series:
    """50,000 texts of 20 words, from a vocabulary of 50,000 with Zipf's frequencies."""
    rng = np.random.default_rng(int(part["amount0"].sum()))
    words = (50_000 ** rng.random((len(part), 20))).astype(int).astype(str)
    return pd.Series([" ".join(row) for row in words], part.index, "string")


def take_bytes_sent(dask_worker: Any) -> int:
    """What a worker wrote to its sockets since the last call.

    The log's "total" is only Dask's estimate, which is blind to objects that it does not know.
    """
    log = dask_worker.transfer_outgoing_log
    sent = sum(transfer["compressed"] for transfer in log)
    log.clear()
    return sent


def traffic(paths: list[Path], client: Client) -> None:
    """The passes of each function, and the bytes that workers send to each other or the client."""
    table = dd.read_parquet(paths)
    X, y = table.drop(columns=["clicked", "category3"]), table["clicked"]
    odd = table["code0"] == 1  # Some levels rule out a click, so the models take another target.
    some = table.map_partitions(lambda part: part.iloc[:50_000])
    texts = some.assign(text=some.map_partitions(reviews, meta=("text", "string"))).persist()
    wait(texts)
    calls = {
        "`Counts.from_data`, 2 categories": lambda: it.Counts.from_data(
            X, ["category1", "category2"]
        ),
        "`mutual_information`, 2 integers": lambda: it.mutual_information("code4", y, data=table),
        "`independence_test`, 2 floats": lambda: it.independence_test("real1", "real2", data=table),
        "`Gaussian.from_data`, 7 floats": lambda: it.Gaussian.from_data(
            X[[f"real{k}" for k in range(7)]]
        ),
        "`rank_features`": lambda: it.rank_features(table, "clicked"),
        "`select_features`, k=5": lambda: it.select_features(table, "clicked", k=5),
        "`mi_matrix`": lambda: it.mi_matrix(table),
        "`rank_terms`": lambda: it.rank_terms(texts["text"], texts["clicked"]),
        "`collocations`": lambda: it.collocations(texts["text"]),
        "`GLM.fit`, 75 weights": lambda: me.GLM("binomial").fit(X.drop(columns="code0"), odd),
        "`MaxEntClassifier.fit`, 78 weights": lambda: me.MaxEntClassifier().fit(
            X.drop(columns="code0"), odd
        ),
    }
    merged, passes = parts.DaskParts.merged, []

    def counted(self: Any, merge: Any, **only: slice) -> Any:
        passes.append(not only)  # A look at some partitions is not a pass.
        return merged(self, merge, **only)

    print("\n| call | passes | kB sent by the workers | seconds |\n|---|---|---|---|")
    with mock.patch.object(parts.DaskParts, "merged", counted):
        for name, call in calls.items():
            passes.clear()
            client.run(take_bytes_sent)
            took = seconds(call)
            kilobytes = sum(client.run(take_bytes_sent).values()) / 1e3
            print(f"| {name} | {sum(passes)} | {kilobytes:,.0f} | {took:.1f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.partitions", description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--traffic", action="store_true", help="only the second table, from 0.6 GB")
    arguments = parser.parse_args()
    folder, files = arguments.folder, FILES // 10 if arguments.traffic else FILES
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"{number:03}.parquet" for number in range(files)]
    with cluster_of(2) as cluster, Client(cluster) as client:
        client.gather(client.map(write, paths))
    if not arguments.traffic:
        print("| rows | workers | read | `rank_features` | ratio | worker's MB | client's MB |")
        print("|---|---|---|---|---|---|---|")
        for files, workers in ((FILES // 10, 2), (FILES, 2), (FILES, 1)):
            time_ranking(paths[:files], workers)
        time_ranking(paths, 2, left_out=["amount0", "amount1"])
    unlimited_logs = dask.config.set({"distributed.admin.low-level-log-length": None})
    with unlimited_logs, cluster_of(2) as cluster, Client(cluster) as client:
        traffic(paths[: FILES // 10], client)


if __name__ == "__main__":
    main()
