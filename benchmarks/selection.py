"""Ranking and selecting features."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.feature_selection import mutual_info_classif

import infotheory as it
from benchmarks.harness import Comparison, Data, Measured, close, measure, row
from benchmarks.praznik import praznik
from benchmarks.tables import categories, twice


def _labelled(rows: int, columns: int, levels: int, classes: int = 2) -> list[np.ndarray]:
    """Features, the first fifty of which lean on the class, and then the class."""
    rng = np.random.default_rng(0)
    y = rng.integers(classes, size=rows)
    leans = np.append(rng.uniform(0.02, 0.2, min(50, columns)), np.zeros(columns))[:columns]
    return [
        np.where(rng.random(rows) < s, y % levels, rng.integers(levels, size=rows)) for s in leans
    ] + [y]


def _ranking(job: str, df: pd.DataFrame, target: float) -> Comparison:
    return Comparison(
        f"`rank_features`, {job}",
        "praznik",
        target,
        lambda: it.rank_features(df, df.columns[-1]),
        praznik("miScores(X, Y)", df),
        lambda ours, theirs: close(1e-12)(ours["mi"][df.columns[:-1]], theirs),
        twice(df) if target else math.inf,
    )


@row("5")
def ranking(data: Data) -> Iterator[Comparison]:
    codes = _labelled(500_000, 100, 8)
    yield _ranking("500,000 × 100 categories, 8 levels", categories(codes), 3)
    df = pd.DataFrame(dict(enumerate(codes)))
    yield Comparison(
        "`rank_features`, the same as integers",
        "`mutual_info_classif`",
        50,
        lambda: it.rank_features(df, 100),
        lambda: mutual_info_classif(df.iloc[:, :-1], df[100], discrete_features=True),
        lambda ours, theirs: close(1e-12)(ours["mi"].sort_index(), theirs),
        twice(df),
    )


def _picks(method: str, k: int, df: pd.DataFrame) -> Measured:
    return praznik(f"unlist({method.upper()}(X, Y, {k})[c('selection', 'score')])", df)


def _same_picks(df: pd.DataFrame) -> Any:
    def agree(ours: pd.DataFrame, theirs: np.ndarray) -> None:
        picks, scores = theirs.reshape(2, -1)
        close(1e-10)(ours["score"], scores)
        # Only an exact tie for the last pick may go another way: praznik leaves it to rounding.
        close(0)(df.columns.get_indexer(ours.index)[:-1] + 1, picks[:-1])
        if df.columns[int(picks[-1]) - 1] != ours.index[-1]:
            print(
                f"(a tie: ours ends with {ours.index[-1]}, praznik's with column {picks[-1]:.0f})"
            )

    return agree


@row("6")
def selection(data: Data) -> Iterator[Comparison]:
    df = categories(_labelled(10_000, 2000, 3))
    y = df.columns[-1]
    for method, target in [("mrmr", 5), ("jmi", 10), ("cmim", 1)]:
        job = f"`select_features`, {method}, 30 of 10,000 × 2,000"
        plain = measure(lambda m=method: it.select_features(df, y, 30, m, "plugin"))
        peer = _picks(method, 30, df)
        yield Comparison(
            f"{job}, plug-in", "praznik", target, plain, peer, _same_picks(df), twice(df)
        )
        yield Comparison(
            f"{job}, default",
            "our plug-in",
            0.5,
            lambda m=method: it.select_features(df, y, 30, m),
            plain,
            lambda ours, theirs: np.testing.assert_equal(ours.index[0], theirs.index[0]),
            twice(df),
        )


@row("17")
def wide_tables(data: Data) -> Iterator[Comparison]:
    df = pd.DataFrame(np.transpose(_labelled(100, 50_000, 3)))
    y, plain = df.columns[-1], _ranking("100 × 50,000 integers", df, 1)
    ours = measure(plain.ours)
    yield replace(plain, ours=ours)
    weights = np.random.default_rng(1).integers(1, 4, len(df))
    variants = {
        "bins=5": {"bins": 5},
        "weights": {"weights": weights, "weight_type": "counts"},
        "survey weights": {"weights": weights / 7},
    }
    for name, options in variants.items():
        yield Comparison(
            f"`rank_features`, the same with {name}",
            "ours, without",
            0.5,
            lambda options=options: it.rank_features(df, y, **options),
            ours,
            lambda found, _, o=options: close(1e-12)(
                found.at[0, "mi"], it.mutual_information(0, y, data=df, weights=o.get("weights"))
            ),
            twice(df),
        )
    colon = data.read("colon.csv.gz")
    colon = colon[[*colon.columns.drop("y"), "y"]]
    job, peer = "`select_features`, jmi, 10 from colon", _picks("jmi", 10, colon)
    plug_in = measure(lambda: it.select_features(colon, "y", 10, estimator="plugin"))
    yield Comparison(f"{job}, plug-in", "praznik", 1, plug_in, peer, _same_picks(colon), math.inf)
    yield Comparison(
        f"{job}, default",
        "praznik",
        1,
        lambda: it.select_features(colon, "y", 10),
        peer,
        lambda found, picks: close(0)(colon.columns.get_loc(found.index[0]) + 1, picks[0]),
        math.inf,
    )


@row("picks")
def picks_on_real_data(data: Data) -> Iterator[Comparison]:
    for name, y in [("dna.csv.gz", "Class"), ("colon.csv.gz", "y")]:
        df = data.read(name)
        df = df[[*df.columns.drop(y), y]].astype("category")
        for method in ("mim", "mrmr", "jmi", "jmim", "cmim", "cmi"):
            peer = _picks(method, 10, df)
            k = len(peer.answer) // 2  # It stops early once nothing is left to gain.
            yield Comparison(
                f"`select_features`, {method}, {k} from {name.split('.')[0]}",
                "praznik",
                0,
                lambda df=df, y=y, k=k, m=method: it.select_features(df, y, k, m, "plugin"),
                peer,
                _same_picks(df),
            )


@row("shapes")
def other_shapes(data: Data) -> Iterator[Comparison]:
    yield _ranking("10,000,000 × 10 categories", categories(_labelled(10_000_000, 10, 8)), 0)
    flights = data.read("flights.csv.gz")[["carrier", "tailnum", "dest", "time_hour", "origin"]]
    yield _ranking("the text columns of flights (praznik gets factors)", flights.fillna(""), 0)
