"""Collocations and new words."""

import math
from collections import Counter
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import infotheory as it
from tests.support import near


def test_a_pair_of_one_word():
    row = it.collocations("ha ha ha no ha ha").iloc[0]
    assert row[["first", "second", "count"]].tolist() == ["ha", "ha", 3]
    assert row[["chi2", "g"]].tolist() == near([0.3125, 0.5053430784], 1e-10)


@given(
    st.lists(
        st.tuples(st.lists(st.sampled_from("abc"), min_size=2), st.integers(1, 4)), min_size=1
    ),
    st.sampled_from([1, 0.37]),
)
def test_every_pair_is_scored_on_its_own_table(documents, scale):
    pairs = [(*pair, w * scale) for tokens, w in documents for pair in pairwise(tokens)]
    df = pd.DataFrame(pairs, columns=["first", "second", "weight"])
    texts, weights = (
        [" ".join(tokens) for tokens, _ in documents],
        [w * scale for _, w in documents],
    )
    found = it.collocations(texts, min_count=1, weights=weights, base=2)
    assert len(found) == len(df.groupby(["first", "second"]))
    options = {"data": df, "weights": "weight", "weight_type": "counts" if scale == 1 else "survey"}
    pmi = it.pointwise_mutual_information("first", "second", base=2, **options)
    npmi = it.pointwise_mutual_information("first", "second", "joint", **options)
    for row in found.itertuples():
        sides = df["first"] == row.first, df["second"] == row.second
        expected = [
            it.independence_test(*sides, None, m, **options).statistic for m in ("chi2", "g")
        ]
        expected += [table.loc[row.first, row.second] for table in (pmi, npmi)]
        assert [row.chi2, row.g, row.pmi, row.npmi] == near(expected, 1e-9)
    assert ((found["g"] * np.sign(found["pmi"])).diff().dropna() <= 1e-8).all()


def test_pairs_with_stop_words_and_rare_pairs_are_left_out():
    texts = ["of the sperm whale", None, "the sperm whale of the sea", "", "sperm", "whale"]
    found = it.collocations(texts, min_count=2, stop_words="english")
    assert found[["first", "second", "count"]].to_numpy().tolist() == [["sperm", "whale", 2]]


def test_nothing_spans_punctuation_or_two_texts():
    assert set(it.discover_words(["苹果、香蕉"] * 9).index) == {"苹果", "香蕉"}
    assert set(it.discover_words("苹果iPhone香蕉15" * 9).index) == {"苹果", "香蕉"}


@given(st.lists(st.tuples(st.text("一二三,x", max_size=30), st.integers(0, 3))), st.integers(1, 4))
def test_words_against_brute_force(documents, min_count):
    documents.append(("一", 1))
    runs = [r for text, w in documents for r in text.replace("x", ",").split(",") * w]
    spots = [(r, i, j) for r in runs for j in range(len(r) + 1) for i in range(max(j - 4, 0), j)]
    counts, n = Counter(r[i:j] for r, i, j in spots), sum(map(len, runs))

    def entropy(neighbors):
        seen = Counter(neighbor or object() for neighbor in neighbors)
        return -sum(c / len(neighbors) * math.log(c / len(neighbors)) for c in seen.values())

    texts, weights = zip(*documents, strict=True)
    found = it.discover_words(texts, min_count=min_count, weights=weights)
    assert set(found.index) == {w for w, c in counts.items() if len(w) > 1 and c >= min_count}
    for word, row in found.iterrows():
        places, count = [(r, i, j) for r, i, j in spots if r[i:j] == word], counts[word]
        apart = max(counts[word[:k]] * counts[word[k:]] for k in range(1, len(word)))
        cohesion = math.log(count * n / apart) / math.log(n / count)
        sides = (
            entropy([r[:i][-1:] for r, i, _ in places]),
            entropy([r[j:][:1] for r, _, j in places]),
        )
        assert row.tolist() == near([count, cohesion, *sides, cohesion * min(sides) / len(word)])
    assert (found["score"].diff().dropna() <= 1e-9).all()


def test_other_scripts_and_known_words():
    texts = ["コーヒーと", "のｺｰﾋｰ", "コーヒー。", "กินน้ำ", "น้ำตก", "มีน้ำ", "น้ำ"]
    assert it.discover_words(texts).index[:2].tolist() == ["น้ำ", "コーヒー"]
    assert "コーヒー" not in it.discover_words(texts, known=["ｺｰﾋｰ"]).index


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: it.collocations(["one", "word"]), "no text has two tokens"),
        (lambda: it.collocations([b"a b"]), "Decode"),
        (lambda: it.collocations("a b", by="t"), "by='t'"),
        (lambda: it.collocations("a b", weights=[1, 2]), "weights has 2 rows"),
        (lambda: it.discover_words("only Latin"), "written without spaces"),
        (lambda: it.discover_words([]), "texts is empty"),
        (lambda: it.discover_words("苹果".encode()), "Decode"),
        (lambda: it.discover_words("苹果", max_length=1), "max_length"),
        (lambda: it.discover_words("苹果", known="苹果"), "list of words"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(it.InputError, match=message):
        call()


def test_stop_words_may_be_a_generator():
    found = it.collocations(["of new york of"], min_count=1, stop_words=iter(["of"]))
    assert found[["first", "second"]].to_numpy().tolist() == [["new", "york"]]
