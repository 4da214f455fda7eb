"""Text is encoded from its own buffers just as Python would compare it."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from infotheory.columns import string_kernels, strings
from infotheory.columns.dtypes import to_column
from infotheory.runtime import threads

# Around each length at which the keys change, and alike in all but one place.
TEXTS = st.one_of(
    st.none(),
    st.text("ab\0é", max_size=4),
    st.builds(lambda size, at: "x" * at + "y" + "x" * size, st.integers(0, 25), st.integers(0, 25)),
)


def in_chunks(texts, kind):
    cut = len(texts) // 3
    return pa.chunked_array(
        [pa.array(["skipped", *texts[:cut]], kind)[1:], pa.array(texts[cut:], kind)]
    )


CONTAINERS = {
    "string": lambda texts: in_chunks(texts, pa.string()),
    "pandas": lambda texts: pd.Series(
        pd.StringDtype("pyarrow").__from_arrow__(in_chunks(texts, pa.large_string()))
    ),
    "Polars": lambda texts: pl.Series([None, "skipped", *texts], dtype=pl.String)[2:],
    "Categorical": lambda texts: pl.Series(["other", *texts], dtype=pl.Categorical)[1:],
}


@pytest.fixture
def small_runs(monkeypatch):
    monkeypatch.setattr(threads, "LARGE_WORK", 0)
    monkeypatch.setattr(strings, "_ROWS_A_RUN", 11)
    monkeypatch.setattr(strings, "_SHORT_CHUNK", 1)


def decoded(column):
    levels = [*column.levels, None]
    assert len(set(levels)) == len(levels)
    return [levels[code] for code in column.codes]


@pytest.mark.parametrize("container", CONTAINERS)
@settings(max_examples=100)
@given(
    st.lists(TEXTS, min_size=1, max_size=8).flatmap(
        lambda few: st.lists(st.sampled_from(few), min_size=1, max_size=40)
    )
)
def test_any_texts(small_runs, container, texts):
    assert decoded(to_column(CONTAINERS[container](texts), "x", n_jobs=2)) == texts


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize(("limit", "value"), [("_MOST_CODES", 3), ("_MOST_COPIED_WORDS", 9)])
def test_past_the_limits_of_the_kernel(small_runs, monkeypatch, container, limit, value):
    monkeypatch.setattr(string_kernels, limit, value)
    texts = [f"a long label, number {k % 9}" for k in range(30)]
    assert decoded(to_column(CONTAINERS[container](texts), "x")) == texts


@pytest.mark.parametrize("container", CONTAINERS)
def test_a_long_column_goes_through_the_kernel(monkeypatch, container):
    texts = np.array([None, "", "EWR", "N14228", "2013-01-01T10:00:00Z"])[
        np.arange(300_000) % 5
    ].tolist()
    finished, in_runs = [], strings._encode_in_runs
    monkeypatch.setattr(
        strings, "_encode_in_runs", lambda *run: finished.append(in_runs(*run)) or finished[-1]
    )
    assert decoded(to_column(CONTAINERS[container](texts), "x")) == texts
    assert finished[-1].size == 5


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("width", [1, 20, 40])
def test_so_many_labels_that_slots_collide(container, width):
    texts = [f"{k * 7919 % 30_011:0{width}}" for k in range(270_000)]
    assert decoded(to_column(CONTAINERS[container](texts), "x")) == texts


@pytest.mark.parametrize("length", [8, 9, 16, 23, 24, 25, 31, 32, 33, 50])
def test_a_shared_hash_is_noticed_wherever_two_strings_differ(length):
    def match(first, second):
        words = strings._words((first + second).encode(), 0)
        dictionary = string_kernels.Dictionary.empty()
        dictionary.keys[0], dictionary.copy_starts[0] = string_kernels._LONG, string_kernels._NULL
        starts, lengths = np.array([[0, len(first)], [len(first), len(second)]], np.uint64)
        codes = np.zeros(2, np.uint16)
        return string_kernels._match_copies(words, starts, lengths, dictionary, codes)

    text = "x" * length
    assert match(text, text)
    assert not match(text, text + "x")
    assert not any(match(text, text[:at] + "y" + text[at + 1 :]) for at in range(length))


def test_a_null_in_a_dictionary_is_missing():
    array = pa.array(["a", None, "b", "a"]).dictionary_encode(null_encoding="encode")
    assert decoded(to_column(array, "x")) == ["a", None, "b", "a"]
