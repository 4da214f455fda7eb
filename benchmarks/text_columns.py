"""Measures and ranking on long columns of text, beside two query engines."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

import infotheory as it
from benchmarks.harness import Comparison, Data, Measured, close, measure, row
from benchmarks.tables import twice

_FEATURES, _TARGET = ["carrier", "tailnum", "dest", "time_hour"], "origin"


def _entropy(counts: np.ndarray) -> float:
    shares = counts / counts.sum()
    return float(-shares @ np.log(shares))


def _information(x: Any, y: Any, counts: np.ndarray) -> float:
    """From the rows of a grouped count."""
    margins = (np.bincount(pd.factorize(side, use_na_sentinel=False)[0], counts) for side in (x, y))
    return sum(map(_entropy, margins)) - _entropy(counts)


def _by_duckdb(df: pd.DataFrame) -> tuple[Measured, Measured]:
    """From a table of its own."""
    import duckdb

    connection = duckdb.connect()
    connection.from_df(df).create("flights")

    def information() -> float:
        query = "SELECT dest, carrier, count(*) FROM flights GROUP BY ALL"
        return _information(*connection.sql(query).fetchnumpy().values())

    def entropy() -> float:
        query = "SELECT count(*) FROM flights GROUP BY dest"
        return _entropy(*connection.sql(query).fetchnumpy().values())

    return measure(entropy), measure(information)


def _by_polars(frame: Any) -> list[float]:
    import polars as pl

    tables = pl.collect_all(frame.lazy().group_by(name, _TARGET).len() for name in _FEATURES)
    return [_information(*(column.to_numpy() for column in table)) for table in tables]


@row("15")
def text_columns(data: Data) -> Iterator[Comparison]:
    import polars as pl

    flights = data.read("flights.csv.gz")[[*_FEATURES, _TARGET]]
    df = pd.concat([flights] * 10, ignore_index=True)
    strings = pl.from_pandas(df)
    entropy, information = _by_duckdb(df)
    ranking = measure(lambda: _by_polars(strings))
    forms = [("pandas", df, 2), ("Polars String", strings, 1)]
    for form, table, target in [*forms, ("Polars Categorical", strings.cast(pl.Categorical), 2)]:
        jobs = {
            "entropy": (lambda t=table: it.entropy("dest", data=t), "DuckDB", entropy),
            "mutual_information": (
                lambda t=table: it.mutual_information("dest", "carrier", data=t),
                "DuckDB",
                information,
            ),
            "rank_features": (
                lambda t=table: it.rank_features(t, _TARGET)["mi"][_FEATURES],
                "Polars `group_by`",
                ranking,
            ),
        }
        for name, (ours, peer_name, peer) in jobs.items():
            job = f"`{name}`, text of flights × 10, {form}"
            yield Comparison(job, peer_name, target, ours, peer, close(1e-12), twice(df))
