"""Checks results on real data. Run `python -m benchmarks.real_data FOLDER`."""

from __future__ import annotations

import argparse
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.feature_selection import SelectKBest, mutual_info_classif
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

import infotheory as it
from benchmarks.harness import Data

_ADULT = (
    "age workclass fnlwgt education education-num marital-status occupation relationship race sex "
    "capital-gain capital-loss hours-per-week native-country income"
)


def adult(data: Data) -> pd.DataFrame:
    return data.read("adult.data.gz", names=_ADULT.split(), skipinitialspace=True, na_values="?")


def sms(data: Data) -> pd.DataFrame:
    return data.read("sms_spam.tsv", sep="\t", names=["label", "text"], quoting=3)


def selection(data: Data) -> None:
    X = data.read("madelon.csv.gz")
    y, rng = X.pop("y"), np.random.default_rng(0)
    print("Madelon picks:", len(it.select_features(X, y)))
    for selector in (
        it.InformationSelector(),
        SelectKBest(partial(mutual_info_classif, random_state=0), k=20),
    ):
        accuracy = cross_val_score(make_pipeline(selector, KNeighborsClassifier()), X, y).mean()
        print(f"  5-NN accuracy after {type(selector).__name__}: {accuracy:.1%}")
    nothing = sum(it.select_features(X, rng.permutation(y)).empty for _ in range(100))
    print(f"  nothing is picked for {nothing} of 100 shuffled targets")
    people = adult(data)
    for rows in (1000, 5000, len(people)):
        ranked = [
            it.rank_features(people.sample(rows, random_state=s), "income") for s in range(60)
        ]
        share = np.mean(["capital-gain" in own.index[:5] for own in ranked])
        score = np.mean([own.loc["capital-gain", "adjusted_mi"] for own in ranked])
        print(f"Adult, {rows:,} rows: capital-gain scores {score:.3f}, top five in {share:.0%}")


def intents(data: Data) -> None:
    queries = data.read("banking77_train.csv")
    options = {"per_class": False, "top": 8, "stop_words": "english"}
    print(it.rank_terms(queries["text"], queries["category"], **options)[["term", "label", "mi"]])


STUDIES = {study.__name__: study for study in (selection, intents)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.real_data", description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", choices=STUDIES, action="append")
    arguments = parser.parse_args()
    for name in arguments.only or STUDIES:
        STUDIES[name](Data(arguments.folder))
