"""Time every public function on each kind of input, at 100 rows, a usual size and ten times it.

A second table has the calls that grow with the number of columns, or of chunks.
"""

from __future__ import annotations

import argparse
import time
from collections.abc import Callable
from typing import Any

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl

import infotheory as it
import maxent as me

SIZES = (100, 100_000, 1_000_000)
WIDTHS = (200, 2_000)


def orders(rows: int) -> pd.DataFrame:
    """Skewed labels, heavy tails, ties, gaps and text, unlike the inputs of the main targets."""
    rng = np.random.default_rng(7)
    shop = np.minimum(rng.zipf(1.5, rows), 40)
    price = np.round(rng.lognormal(np.log(shop), 1), 2) + 0.01
    words = (30_000 ** rng.random((rows, 8))).astype(int) + shop[:, None]
    han = (0x4E00 + 3000 ** rng.random((rows, 6))).astype(np.uint32)
    return pd.DataFrame(
        {
            "shop": pd.Series(shop).map("shop {}".format),
            "size": rng.binomial(5, 1 / (1 + 1 / price)),
            "tier": pd.Series(rng.choice(list("abc"), rows)).mask(rng.random(rows) < 0.1),
            "price": price,
            "wait": rng.gamma(2, 1 + np.log(shop)),
            "back": rng.random(rows) < 0.1 + 0.3 * (price > 3),
            "note": [" ".join(map(str, row)) for row in words.tolist()],
            "han": han.view("U6").ravel(),
        }
    )


KINDS: dict[str, Callable[[pd.DataFrame], Any]] = {
    "pandas": lambda df: df,
    "category": lambda df: df.astype({"shop": "category", "tier": "category"}),
    "object": lambda df: df.astype(object),
    "Arrow": lambda df: df.convert_dtypes(dtype_backend="pyarrow"),
    "Polars": pl.from_pandas,
    "NumPy": lambda df: {name: df[name].to_numpy() for name in df},
    "lists": lambda df: {name: df[name].tolist() for name in df},
}
FEATURES = ["shop", "size", "tier", "price", "wait"]


def grid(rows: int) -> Any:
    x = me.Finite(range(rows))
    return me.fit(me.E(x) == rows / 3, me.P(x % 7 == 0) >= 0.2, me.E(np.sqrt(x)).near(5, 1))


OF_COLUMNS: dict[str, Callable[[Any], Any]] = {
    "entropy": lambda t: it.entropy(t["shop"]),
    "entropy, nsb": lambda t: it.entropy(t["shop"], estimator="nsb"),
    "joint_entropy": lambda t: it.joint_entropy(t["shop"], t["size"], t["tier"]),
    "conditional_entropy": lambda t: it.conditional_entropy(t["back"], t["shop"]),
    "differential_entropy": lambda t: it.differential_entropy(t["wait"]),
    "self_information": lambda t: it.self_information(t["price"], bins=10),
    "mutual_information": lambda t: it.mutual_information(t["shop"], t["back"]),
    "mutual_information, knn given": lambda t: it.mutual_information(
        t["price"], t["back"], t["wait"]
    ),
    "pointwise_mutual_information": lambda t: it.pointwise_mutual_information(t["shop"], t["size"]),
    "total_correlation": lambda t: it.total_correlation(t["shop"], t["size"], t["back"]),
    "interaction_information": lambda t: it.interaction_information(
        t["shop"], t["size"], t["back"]
    ),
    "information_correlation": lambda t: it.information_correlation(t["price"], t["wait"]),
    "kl_divergence, knn": lambda t: it.kl_divergence(t["wait"], t["price"]),
    "cross_entropy": lambda t: it.cross_entropy(t["shop"], t["shop"]),
    "jensen_shannon_divergence": lambda t: it.jensen_shannon_divergence(
        t["wait"], t["price"], bins=9
    ),
    "huffman_code, encode, decode": lambda t: (c := it.huffman_code(t["shop"])).decode(
        c.encode(t["shop"])
    ),
    "independence_test": lambda t: it.independence_test(t["shop"], t["price"]),
    "independence_test, given a quantity": lambda t: it.independence_test(
        t["wait"], t["back"], t["price"]
    ),
    "independence_test, permutation": lambda t: it.independence_test(
        t["tier"], t["size"], method="permutation"
    ),
    "confidence_interval": lambda t: it.confidence_interval(
        it.mutual_information, t["shop"], t["back"]
    ),
    "confidence_interval, knn": lambda t: it.confidence_interval(
        it.differential_entropy, t["wait"]
    ),
    "rank_terms": lambda t: it.rank_terms(t["note"], t["shop"]),
    "rank_terms, 1-2-grams": lambda t: it.rank_terms(t["note"], t["back"], ngram_range=(1, 2)),
    "collocations": lambda t: it.collocations(t["note"]),
    "discover_words": lambda t: it.discover_words(t["han"]),
    "from_samples": lambda t: me.from_samples(t["wait"]),
    "Gamma.fit": lambda t: me.families.Gamma.fit(t["wait"]),
    "MaxEntClassifier, texts": lambda t: (
        me.MaxEntClassifier().fit(t["note"], t["back"]).predict(t["note"])
    ),
    "fit, a state a row": lambda t: grid(len(t["size"])),
}
OF_TABLES: dict[str, Callable[[Any], Any]] = {
    "Counts.from_data": lambda t: it.Counts.from_data(t, FEATURES[:3]).to_pandas(),
    "Gaussian.from_data": lambda t: it.Gaussian.from_data(t, FEATURES[3:]),
    "mi_matrix": lambda t: it.mi_matrix(t[FEATURES]),
    "rank_features": lambda t: it.rank_features(t[[*FEATURES, "note"]], t["back"]),
    "select_features": lambda t: it.select_features(t[[*FEATURES, "note"]], t["back"], 3),
    "InformationSelector": lambda t: it.InformationSelector(2).fit_transform(
        t[FEATURES[1::2]], t["back"]
    ),
    "reweight": lambda t: me.reweight(t, {"wait": 3.5}, {"back": {True: 0.3, False: 0.7}}),
    "GLM": lambda t: me.GLM("gamma").fit(t[FEATURES[:4]], t["wait"]).predict(t[FEATURES[:4]]),
    "MaxEntClassifier": lambda t: (
        me.MaxEntClassifier().fit(t[FEATURES], t["back"]).predict(t[FEATURES])
    ),
    "induce_features": lambda t: me.induce_features(t[FEATURES], t["back"], k=3),
}


def survey(columns: int, rows: int = 200) -> pd.DataFrame:
    answers = np.random.default_rng(7).integers(3, size=(rows, columns))
    return pd.DataFrame(answers).add_prefix("q")


def chunks(count: int) -> list[it.Counts]:
    """Each has 200 labels that no other has."""
    return [it.Counts.from_data(np.arange(200) + 200 * number) for number in range(count)]


def joint_entropy_by_name(table: Any) -> float:
    names = table.names if isinstance(table, it.Counts) else table.columns
    return it.joint_entropy(*names, data=table)


# What to build from a number of columns or chunks, and the call to time on it.
OF_WIDTHS: dict[str, tuple[Callable[[int], Any], Callable[[Any], Any]]] = {
    "total_correlation": (survey, it.total_correlation),
    "total_correlation, miller_madow": (
        survey,
        lambda t: it.total_correlation(t, estimator="miller_madow"),
    ),
    # A covariance has columns² entries and takes columns³ steps to factor, so it gets a tenth.
    "total_correlation, gaussian, a tenth of the columns": (
        lambda width: survey(width // 10, rows=1_000),
        lambda t: it.total_correlation(t, estimator="gaussian"),
    ),
    "names, pandas": (survey, joint_entropy_by_name),
    "names, pandas, integers": (
        lambda width: survey(width).set_axis(range(width), axis=1),
        joint_entropy_by_name,
    ),
    "names, Polars": (lambda width: pl.from_pandas(survey(width)), joint_entropy_by_name),
    "names, Dask": (lambda width: dd.from_pandas(survey(width), 2), joint_entropy_by_name),
    "names, Counts": (lambda width: it.Counts.from_data(survey(width)), joint_entropy_by_name),
    "sum of Counts": (chunks, lambda parts: sum(parts).n),
}


def milliseconds(call: Callable[[Any], Any], table: Any) -> float:
    """The best of two runs, or of up to five in a third of a second."""
    times: list[float] = []
    while len(times) < 2 or (len(times) < 5 and sum(times) < 0.3):
        start = time.perf_counter()
        call(table)
        times.append(time.perf_counter() - start)
    return 1e3 * min(times)


def by_rows(wanted: tuple[str, ...]) -> None:
    if not any(name.startswith(wanted) for name in OF_COLUMNS | OF_TABLES):
        return
    tables = [{kind: as_kind(df) for kind, as_kind in KINDS.items()} for df in map(orders, SIZES)]
    print("| call | 100 rows | 100,000 | 1,000,000 | growth | slowest kind, at 1,000,000 |")
    print("|---|---|---|---|---|---|")
    for name, call in (OF_COLUMNS | OF_TABLES).items():
        if not name.startswith(wanted):
            continue
        kinds = [kind for kind in KINDS if name in OF_COLUMNS or kind not in ("NumPy", "lists")]
        call(tables[1]["pandas"])
        times = {kind: [milliseconds(call, own[kind]) for own in tables] for kind in kinds}
        small, usual, large = times["pandas"]
        slowest = max(kinds, key=lambda kind: times[kind][-1])
        cells = f"{small:.2f} | {usual:,.1f} | {large:,.0f} | {large / usual:.0f}×"
        print(f"| {name} | {cells} | {slowest}: {times[slowest][-1]:,.0f} |", flush=True)


def by_width(wanted: tuple[str, ...]) -> None:
    print(f"\n| call | {WIDTHS[0]:,} columns or chunks | {WIDTHS[1]:,} | growth |")
    print("|---|---|---|---|")
    for name, (build, call) in OF_WIDTHS.items():
        if name.startswith(wanted):
            narrow, wide = (milliseconds(call, build(width)) for width in WIDTHS)
            print(f"| {name} | {narrow:,.1f} | {wide:,.0f} | {wide / narrow:.0f}× |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.scaling", description=__doc__)
    parser.add_argument("names", nargs="*", help="only the calls whose names start with these")
    wanted = tuple(parser.parse_args().names or [""])
    by_rows(wanted)
    by_width(wanted)


if __name__ == "__main__":
    main()
