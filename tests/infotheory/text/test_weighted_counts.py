"""Counts that are sums of weights, in each of the text functions."""

import pytest

import infotheory as it

CHINESE = ["我吃苹果", "苹果很甜", "买苹果吗"]


@pytest.mark.parametrize("weight", [0.1, 0.3, 0.37, 0.7, 1.1, 2.3])
def test_equal_survey_weights_keep_a_count_of_exactly_min_count(weight):
    texts = ["a b"] * 3 + ["c d"] * 4
    pairs = it.collocations(texts, min_count=3, weights=[weight] * 7)
    assert sorted(pairs["first"]) == ["a", "c"]
    terms = it.rank_terms(texts, [0] * 3 + [1] * 4, min_count=3, weights=[weight] * 7)
    assert terms["term"].tolist() == ["a", "b", "c", "d"]
    words = it.discover_words(CHINESE, min_count=3, weights=[weight] * 3)
    assert words.index.tolist() == ["苹果"]


def test_a_word_count_past_the_largest_integer_is_a_float():
    words = it.discover_words(CHINESE, weights=[1e19] * 3)
    assert words.loc["苹果", "count"] == 3e19
