"""Work grows with the columns and the chunks, not with their squares. It is counted, not timed."""

import copy
import pickle
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest

import infotheory as it
from infotheory.distributions.table import Table
from infotheory.estimators import gaussian
from tests.support import brute_entropy, near


def answers(columns, rows=30):
    return pd.DataFrame(np.random.default_rng(columns).integers(3, size=(rows, columns)))


def count_work(monkeypatch, owner, name, work_of):
    function, work = getattr(owner, name), []

    def counted(*args):
        work.append(work_of(*args))
        return function(*args)

    monkeypatch.setattr(owner, name, counted)
    return work


@pytest.mark.parametrize("estimator", ["plugin", "miller_madow", "chao_shen", "shrinkage"])
def test_total_correlation_of_labels(monkeypatch, estimator):
    df = answers(128)
    expected = it.entropy(df, estimator=estimator).sum() - it.joint_entropy(df, estimator=estimator)
    columns_read = count_work(monkeypatch, Table, "margin", lambda table, axes: len(axes))
    assert it.total_correlation(df, estimator=estimator) == near(expected, 1e-10)
    assert sum(columns_read) <= 2 * 128 * np.log2(128)


def test_total_correlation_of_groups():
    df, groups = answers(7), [[0, 1], [2], [3, 4, 5], [6], [1]]
    expected = sum(brute_entropy(df, group) for group in groups) - brute_entropy(df, range(7))
    assert it.total_correlation(*groups, data=df) == near(expected)


def test_total_correlation_of_a_gaussian_costs_a_few_factorisations(monkeypatch):
    df = answers(64, rows=300)
    steps = count_work(monkeypatch, gaussian, "residual_variances", lambda _, axes: len(axes) ** 3)
    expected = -np.linalg.slogdet(df.corr())[1] / 2
    assert it.total_correlation(df, estimator="gaussian") == near(expected, 1e-10)
    assert sum(steps) < 2 * 64**3


class Name(str):
    """Counts how often it is looked at."""

    looks = 0

    def __eq__(self, other):
        Name.looks += 1
        return str.__eq__(self, other)

    def __hash__(self):
        Name.looks += 1
        return str.__hash__(self)


KINDS = {
    "pandas": lambda df: df,
    "Polars": lambda df: pl.DataFrame({str(name): df[name].to_numpy() for name in df}),
    "Dask": lambda df: dd.from_pandas(df, 2),
    "Counts": it.Counts.from_data,
}


@pytest.mark.parametrize("kind", KINDS)
def test_lists_of_names(kind):
    looks = []
    for columns in (40, 160):
        names = [Name(f"q{k}") for k in range(columns)]
        df = answers(columns).set_axis(pd.Index(names, dtype=object), axis=1)
        data, wanted = KINDS[kind](df), [Name(name) for name in reversed(names)]
        options = {} if kind == "Counts" else {"discrete": dict.fromkeys(wanted, True)}
        expected = [brute_entropy(df, [name]) for name in wanted]
        Name.looks = 0
        assert it.entropy(wanted, data=data, **options).tolist() == near(expected)
        assert it.joint_entropy(*wanted, data=data) == near(np.log(len(df)))
        looks.append(Name.looks)
    assert looks[1] < 4.5 * looks[0]


def test_matching_the_names_of_two_tables():
    df = answers(200).rename(columns=lambda k: Name(f"q{k}"))
    names = [Name(name) for name in df]
    first = it.Counts.from_data(df, names)
    second = it.Counts.from_data(df, [Name(name) for name in reversed(names)])
    Name.looks = 0
    total = first + second
    assert Name.looks < 30 * 200
    assert total.to_pandas().tolist() == [2] * len(df)


def visits(number):
    """Each chunk has new users, and its columns in an order of its own."""
    rng = np.random.default_rng(number)
    df = pd.DataFrame({"user": 10 * number + rng.integers(15, size=20), "page": list("abcd") * 5})
    return df[["page", "user"]] if number % 3 == 2 else df


def tallied(chunks):
    return Counter(pair for df in chunks for pair in zip(df["user"], df["page"], strict=True))


def test_a_sum_of_counts(monkeypatch):
    chunks = [visits(number) for number in range(256)]
    terms = [it.Counts.from_data(chunk) for chunk in chunks]
    cells = count_work(monkeypatch, Table, "plus", lambda a, b: len(a.counts) + len(b.counts))
    total = sum(terms).to_pandas()
    assert total.to_dict() == tallied(chunks)
    assert total.index.is_monotonic_increasing
    assert sum(cells) < 20 * 256 * np.log2(256) * 1.5


def test_a_sum_is_a_value_like_any_other():
    chunks = [visits(number) for number in range(23)]
    terms = [it.Counts.from_data(chunk) for chunk in chunks]
    base = sum(terms[:21])
    one, other = base + terms[21], base + terms[22]
    copies = [pickle.loads(pickle.dumps(one)), copy.copy(one), one]
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda counts: counts.to_pandas().to_dict(), [other] * 8))
    assert found == [tallied([*chunks[:21], chunks[22]])] * 8
    assert [counts.to_pandas().to_dict() for counts in copies] == [tallied(chunks[:22])] * 3
    assert base.to_pandas().to_dict() == tallied(chunks[:21])
    assert (base + one).n == 20 * (21 + 22)
    with pytest.raises(it.InputError, match="same variables"):
        sum(terms) + it.Counts({"a": 1})
