"""The classifier, beside the fastest scikit-learn solver that gets as near the best objective."""

from __future__ import annotations

import math
import time
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

import infotheory as it
import maxent as me
from benchmarks.harness import Comparison, Data, Measured, close, measure, row
from benchmarks.real_data import adult, sms

_GAP = 1e-6
_PATIENCE_SECONDS = 2  # Without a test set, a peer that is slower than this stops short.
_R8 = ["acq", "crude", "earn", "grain", "interest", "money-fx", "ship", "trade"]


def _compare(
    job: str, target: float, X: Any, y: Any, solvers: list[str], test: Any = None, **options: Any
) -> Comparison:
    C, l1_ratio = options.get("C", 1), options.get("l1_ratio", 0)

    def objective(model: Any) -> float:
        penalty = (1 - l1_ratio) * np.sum(model.coef_**2) / 2 + l1_ratio * np.abs(model.coef_).sum()
        return log_loss(y, model.predict_proba(X), normalize=False) + penalty / C

    def theirs(solver: str, tol: float) -> Any:
        # Only with a large intercept_scaling does liblinear leave the intercept nearly unpenalised.
        settings = {"max_iter": 3000, "intercept_scaling": 1e4, "random_state": 0, **options}
        with warnings.catch_warnings(action="ignore"):
            return LogisticRegression(solver=solver, tol=tol, **settings).fit(X, y)

    good_enough = objective(me.MaxEntClassifier(tol=1e-10, **options).fit(X, y)) * (1 + _GAP)
    tries = []  # Whether it fell short, its seconds, and its settings.
    for solver in solvers:
        for tol in 10 ** -np.arange(3, 11, 0.5):
            start = time.perf_counter()
            model = theirs(solver, tol)
            seconds, falls_short = time.perf_counter() - start, objective(model) > good_enough
            if not falls_short or seconds > min(
                [math.inf if test else _PATIENCE_SECONDS, *(own[1] for own in tries if not own[0])]
            ):
                break
        tries.append((falls_short, seconds, solver, tol))
    falls_short, _, solver, tol = min(tries)

    def agree(ours: Any, peer: Any) -> None:
        assert objective(ours) <= good_enough
        if test is not None:
            close(1.5 / len(test[1]))(ours.score(*test), peer.score(*test))

    return Comparison(
        f"`MaxEntClassifier`, {job}",
        f"`LogisticRegression`, {solver}{', stopped short' * bool(falls_short)}",
        target,
        lambda: me.MaxEntClassifier(**options).fit(X, y),
        lambda: theirs(solver, tol),
        agree,
        None if test is not None else math.inf,
    )


@row("12")
def text_classifiers(data: Data) -> Iterator[Comparison]:
    banking = [
        data.read(f"banking77_{part}.csv").set_axis(["text", "y"], axis=1)
        for part in ("train", "test")
    ]
    news = data.read("reuters_modapte.csv.gz", keep_default_na=False).pipe(
        lambda df: df[df["topics"].isin(_R8)]
    )
    news = news.assign(text=news["title"] + " " + news["body"], y=news["topics"])
    r8 = [news[news["split"] == part] for part in ("train", "test")]
    for job, (train, test), vectorizer in [
        (
            "Banking77, binary 1-2-grams",
            banking,
            CountVectorizer(binary=True, ngram_range=(1, 2), dtype=float),
        ),
        ("R8, binary", r8, CountVectorizer(binary=True, dtype=float)),
        ("R8, tf-idf", r8, TfidfVectorizer()),
    ]:
        X = vectorizer.fit_transform(train["text"])
        held_out = vectorizer.transform(test["text"]), test["y"]
        yield _compare(job, 2, X, train["y"].to_numpy(), ["newton-cg"], held_out)


@row("21")
def two_classes_of_texts(data: Data) -> Iterator[Comparison]:
    news, messages = data.read("reuters_modapte.csv.gz", keep_default_na=False), sms(data)
    vectorizer = CountVectorizer(binary=True, dtype=float)
    X = vectorizer.fit_transform(news["title"] + " " + news["body"])
    is_earn = np.array(["earn" in topics.split() for topics in news["topics"]])
    yield _compare('Reuters, "earn", L1', 1, X, is_earn, ["liblinear"], l1_ratio=1)
    X, is_spam = vectorizer.fit_transform(messages["text"]), messages["label"] == "spam"
    yield _compare("SMS, L2", 2, X, is_spam.to_numpy(), ["liblinear", "newton-cg", "lbfgs"])


@row("wide")
def wide_unscaled_tables(data: Data) -> Iterator[Comparison]:
    """Columns that differ in size by up to 10^8, and are alike in groups."""
    rng = np.random.default_rng(0)
    for rows, columns, classes in [(168, 751, 2), (168, 751, 9), (500, 10_000, 2)]:
        factors = rng.normal(size=(rows, 20))
        scaled = factors @ rng.normal(size=(20, columns)) / 5 + rng.normal(0, 0.5, (rows, columns))
        X = (scaled + 2) * 10 ** rng.uniform(-3, 5, columns)
        y = np.argmax(factors[:, :classes] + rng.gumbel(size=(rows, classes)), axis=1)
        yield Comparison(
            f"`MaxEntClassifier`, unscaled {rows} × {columns:,}, {classes} classes",
            "ours, on scaled columns",
            0,
            lambda X=X, y=y: me.MaxEntClassifier().fit(X, y).score(X, y),
            lambda X=scaled, y=y: me.MaxEntClassifier().fit(X, y).score(X, y),
            close(0),
            math.inf,
        )


@row("classifier")
def other_problems(data: Data) -> Iterator[Comparison]:
    people, dna, messages = adult(data), data.read("dna.csv.gz"), sms(data)
    words = sparse.csr_matrix(
        CountVectorizer(binary=True, dtype=float).fit_transform(messages["text"])
    )
    smooth = ["newton-cholesky", "newton-cg", "lbfgs"]
    for name, y, X, solvers in [
        (
            "dense unscaled Adult",
            people.pop("income"),
            pd.get_dummies(people).to_numpy(float),
            smooth[:2],
        ),
        ("DNA", dna.pop("Class"), dna.to_numpy(float), smooth),
        ("SMS", messages["label"], words, ["liblinear", *smooth[1:]]),
    ]:
        y = pd.factorize(y)[0]
        for C in (0.01, 1, 100):
            yield _compare(f"{name}, C = {C}", 1, X, y, solvers, C=C)
        with_l1 = ["saga"] if name == "DNA" else ["liblinear"]
        yield _compare(f"{name}, L1", 1, X, y, with_l1, l1_ratio=1)


@row("iis")
def improved_iterative_scaling(data: Data) -> Iterator[Comparison]:
    from nltk.classify import maxent as nltk

    messages, iterations = sms(data), 50
    rows = [dict.fromkeys(it.tokenize(text), True) for text in messages["text"]]
    pairs = list(zip(rows, messages["label"], strict=True))
    seen = {(word, label) for words, label in pairs for word in words}
    model = me.MaxEntClassifier(
        np.inf, solver="iis", features=lambda x, y: {(w, y): 1 for w in x if (w, y) in seen}
    )

    def ours(count: int) -> Any:
        with warnings.catch_warnings(action="ignore"):
            return model.set_params(max_iter=count).fit(rows, messages["label"]).coef_[0].copy()

    def per_iteration(fit: Any, count: int) -> Measured:
        """The time that `count` more iterations add."""
        first, later = measure(lambda: fit(1)), measure(lambda: fit(1 + count))
        return Measured(later.answer, (later.seconds - first.seconds) / count)

    def agree(_: Any, peer: Any) -> None:
        close(1e-3)(np.sort(ours(2))[-100:], np.sort(peer.weights() * np.log(2))[-100:])

    yield Comparison(
        "an iteration of IIS, SMS",
        "NLTK",
        50,
        per_iteration(ours, iterations),
        per_iteration(
            lambda count: nltk.train_maxent_classifier_with_iis(pairs, 0, max_iter=count + 1), 1
        ),
        agree,
    )
