"""Checks results on real data. Run `python -m benchmarks.real_data FOLDER`."""

from __future__ import annotations

import argparse
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.feature_selection import SelectKBest, mutual_info_classif
from sklearn.model_selection import cross_val_score, train_test_split
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

import infotheory as it
import maxent as me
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


def classifiers(data: Data) -> None:
    train, test = (data.read(f"banking77_{part}.csv") for part in ("train", "test"))
    model = me.MaxEntClassifier().fit(train["text"], train["category"])
    print(f"Banking77 from raw texts: {model.score(test['text'], test['category']):.1%}")
    train, test = train_test_split(sms(data), random_state=0)
    full = me.MaxEntClassifier().fit(train["text"], train["label"])
    induced = me.induce_features(train["text"], train["label"], k=100).model
    scores = (own.score(test["text"], test["label"]) for own in (full, induced))
    print("SMS: {:.1%} with every feature, {:.1%} with 100 induced".format(*scores))


def glms(data: Data) -> None:
    import statsmodels.api as sm

    titanic = data.read("titanic.csv")[["Survived", "Pclass", "Sex", "Age", "Fare", "Embarked"]]
    for df, target, family, theirs in [
        (data.read("randhie.csv"), "mdvis", "poisson", sm.families.Poisson()),
        (data.read("cps1988.csv.gz"), "wage", "gamma", sm.families.Gamma(sm.families.links.Log())),
        (titanic.dropna(), "Survived", "binomial", sm.families.Binomial()),
    ]:
        X, y = df.drop(columns=target), df[target]
        ours = me.GLM(family, robust=False).fit(X, y).summary()
        dummies = pd.get_dummies(X, prefix_sep="=", drop_first=True, dtype=float).assign(
            intercept=1
        )
        peer = sm.GLM(y, dummies[ours.index], theirs).fit(tol=1e-13, tol_criterion="params")
        gap = np.abs(ours[["coef", "std_err"]].to_numpy() - np.c_[peer.params, peer.bse]).max()
        print(f"{family} model of {target}: within {gap:.0e} of statsmodels")
    people = adult(data)
    me.GLM("binomial").fit(people.drop(columns="income"), people["income"] == ">50K")


STUDIES = {study.__name__: study for study in (selection, intents, classifiers, glms)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.real_data", description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", choices=STUDIES, action="append")
    arguments = parser.parse_args()
    for name in arguments.only or STUDIES:
        STUDIES[name](Data(arguments.folder))
