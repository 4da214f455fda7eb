"""Load real tables in the ways that people do, and check that each gives the same results."""

from __future__ import annotations

import argparse
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl

import infotheory as it
import maxent as me

ADULT = (
    "age workclass fnlwgt education education-num marital-status occupation relationship race sex "
    "capital-gain capital-loss hours-per-week native-country income"
)
# How to read each, and its target, a column of labels and a quantity with no gaps.
TABLES = {
    "titanic.csv": ({}, "Survived", "Embarked", "Fare"),
    "adult.data.gz": (
        {"names": ADULT.split(), "skipinitialspace": True, "na_values": "?"},
        "income",
        "workclass",
        "age",
    ),
    "flights.csv.gz": ({}, "origin", "carrier", "distance"),
}


def forms(path: Path, options: dict[str, Any], folder: Path) -> Iterator[tuple[str, Any]]:
    df = pd.read_csv(path, **options)
    text = [name for name in df if df[name].dtype.kind not in "iuf"]
    yield "default", df
    yield "python engine", pd.read_csv(path, **options, engine="python")
    yield "object text", pd.read_csv(path, **options, dtype=dict.fromkeys(text, object))
    yield "category text", pd.read_csv(path, **options, dtype=dict.fromkeys(text, "category"))
    for backend in ("numpy_nullable", "pyarrow"):
        yield f"{backend} backend", pd.read_csv(path, **options, dtype_backend=backend)
    yield "chunks joined", pd.concat(pd.read_csv(path, **options, chunksize=len(df) // 3))
    yield "convert_dtypes", df.convert_dtypes()
    yield "all objects", df.astype(object)
    yield "float32", df.astype({name: "float32" for name in df if name not in text})
    df.to_csv(plain := folder / "plain.csv", index=False)
    # Left to itself, it parses text as times, which are binned where text is counted.
    yield (
        "pyarrow engine",
        pd.read_csv(plain, engine="pyarrow", dtype=dict.fromkeys(text, "string")),
    )
    yield "Polars CSV", pl.read_csv(plain, infer_schema_length=None)
    df.to_parquet(parquet := folder / "table.parquet")
    yield "Parquet", pd.read_parquet(parquet)
    yield "Polars Parquet", pl.read_parquet(parquet)
    yield "Dask", dd.read_parquet(parquet).repartition(npartitions=3)
    yield "shuffled", df.sample(frac=1, random_state=0)
    yield "duplicate index", df.set_axis(np.arange(len(df)) % 7)
    yield "integer names", df.set_axis(np.arange(df.shape[1])[::-1], axis=1)
    pairs = pd.MultiIndex.from_arrays([[f"group {k % 2}" for k in range(df.shape[1])], df.columns])
    yield "MultiIndex names", df.set_axis(pairs, axis=1)


def jobs(df: Any, y: Any, label: Any, number: Any) -> dict[str, Callable[[], Any]]:
    """Each gives numbers in an order that does not depend on the names."""
    names, X = list(df.columns), df[[label, number]]

    def ranking() -> Any:
        found = it.rank_features(df, y).drop(columns="treated_as")
        return np.column_stack([[names.index(name) for name in found.index], found])

    return {
        "entropy": lambda: it.entropy(df[[label, y]]),
        "information": lambda: it.mutual_information(number, y, label, data=df, bins=5),
        "neighbours": lambda: it.mutual_information(df[number], df[y], estimator="knn"),
        "test": lambda: it.independence_test(df[label], df[y]).statistic,
        "matrix": lambda: it.mi_matrix(df),
        "ranking": ranking,
        "selection": lambda: [names.index(name) for name in it.select_features(df, y, 3).index],
        "terms": lambda: it.rank_terms(df[label], df[y])["mi"],
        "reweight": lambda: (
            me.reweight(df, means={number: 35 if len(df) < 1e5 else 999}).effective_size
        ),
        "classifier": lambda: np.sort(me.MaxEntClassifier(tol=1e-12).fit(X, df[y]).coef_.ravel()),
        "glm": lambda: me.GLM().fit(df[[label, y]], df[number]).aic_,
    }


def check(path: Path, folder: Path) -> bool:
    (options, *roles), expected, agrees = TABLES[path.name], {}, True
    header = pd.read_csv(path, **options, nrows=1).columns
    positions = header.get_indexer(roles)
    for form, df in forms(path, options, folder):
        notes = []
        for job, call in jobs(df, *(list(df.columns)[p] for p in positions)).items():
            try:
                found = np.asarray(call(), dtype=np.float64)
            except it.InputError as error:
                notes.append(f"{job} refused: {error}")
                continue
            first = expected.setdefault(job, found)
            if found.shape != first.shape or not np.allclose(found, first, 1e-5, 1e-7, True):
                notes.append(f"{job} DIFFERS")
                agrees = False
        print(f"| {path.name} | {form} | {' '.join(notes) or 'the same'} |", flush=True)
    return agrees


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.forms", description=__doc__)
    parser.add_argument("folder", type=Path, help="the folder of real data sets")
    data = parser.parse_args().folder
    warnings.simplefilter("error")
    with tempfile.TemporaryDirectory() as folder:
        outcomes = [check(data / name, Path(folder)) for name in TABLES]
    return 0 if all(outcomes) else 1


if __name__ == "__main__":
    sys.exit(main())
