import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse, stats
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer

import infotheory as it
from tests.support import near

TEXTS = ["win cash now", "win a prize now now", "see you now", "see you soon", "a b", "cash b"]
LABELS = ["spam", "spam", "ham", "ham", "other", "ham"]


def everything(texts, labels=LABELS, **options):
    ranked = it.rank_terms(texts, labels, top=None, sign="both", **options)
    return ranked.sort_values(["label", "term"], ignore_index=True)


@pytest.mark.parametrize(
    ("present", "bits", "sign"),
    [
        ([1, 0, 1, 0], 0, 0),
        ([1, 1, 0, 0], 1, 1),
        ([1, 0, 0, 0], 0.311278124459, 1),
        ([0, 0, 1, 0], 0.311278124459, -1),
    ],
)
def test_four_documents(present, bits, sign):
    texts = ["I like C++" if has_term else "I like" for has_term in present]
    ranked = it.rank_terms(texts, list("CCDD"), sign="both", base=2).set_index(["label", "term"])
    assert ranked.loc[("C", "c++"), ["mi", "sign"]].tolist() == near([bits, sign])


@pytest.mark.parametrize(
    ("table", "chi2"),
    [
        ([[49, 27652], [141, 774106]], 284.286318303),
        ([[110, 2442], [111, 29114]], 525.021104819),
        ([[10, 6], [0, 4]], 5),
        ([[3, 1], [1, 3]], 2),
    ],
)
def test_published_chi_squares(table, chi2):
    present, inside = (
        np.repeat(values, np.ravel(table)) for values in ([1, 1, 0, 0], [1, 0, 1, 0])
    )
    ranked = it.rank_terms(sparse.csr_array(present[:, None]), inside)
    assert ranked["chi2"].tolist() == near([chi2], 1e-8)


def test_every_score_is_that_of_the_terms_own_table(either_path):
    ranked = everything(TEXTS)
    assert len(ranked) == 3 * 9
    for row in ranked.itertuples():
        present = np.array([row.term in text.split() for text in TEXTS])
        inside = np.array(LABELS) == row.label
        assert row.mi == near(it.mutual_information(present, inside))
        assert row.chi2 == near(stats.chi2_contingency(pd.crosstab(present, inside), False)[0])
        assert (row.count_in, row.count_out) == (present[inside].sum(), present[~inside].sum())
        assert row.sign == np.sign(round(present[inside].mean() - present[~inside].mean(), 9))


@given(
    st.integers(0, 10**6),
    st.sampled_from(["mi", "chi2"]),
    st.sampled_from(["positive", "negative", "both"]),
    st.integers(1, 9),
)
def test_the_top_is_the_head_of_the_whole_ranking(seed, by, sign, top):
    rng = np.random.default_rng(seed)
    matrix, labels = rng.random((40, 60)) < rng.random(60) ** 2, rng.geometric(0.5, 40)
    whole = it.rank_terms(matrix, labels, by, None, sign)
    assert (whole.groupby("label")[by].diff().dropna() <= 1e-9).all()
    assert set(whole["sign"]) <= {"positive": {1}, "negative": {-1}, "both": {-1, 0, 1}}[sign]
    head = whole.groupby("label").head(top).reset_index(drop=True)
    pd.testing.assert_frame_equal(it.rank_terms(matrix, labels, by, top, sign), head)


@pytest.mark.parametrize(
    "convert",
    [sparse.csr_matrix, sparse.csc_array, sparse.coo_array, lambda m: -m, lambda m: m.toarray()],
)
@pytest.mark.parametrize("kind", [CountVectorizer, TfidfVectorizer])
def test_a_matrix_scores_like_its_texts(convert, kind):
    vectorizer = kind(analyzer=it.tokenize)
    matrix = convert(vectorizer.fit_transform(TEXTS))
    for terms in (vectorizer.get_feature_names_out(), vectorizer.vocabulary_):
        pd.testing.assert_frame_equal(everything(matrix, terms=terms), everything(TEXTS))


def test_stored_zeros_are_absent_and_repeats_count_once(either_path):
    matrix = sparse.csr_matrix(([1, 0, 1, 1], [0, 1, 1, 1], [0, 2, 4]), shape=(2, 2))
    assert everything(matrix, [0, 1])["count_in"].tolist() == [1, 0, 0, 1]
    assert matrix.nnz == 4


@pytest.mark.parametrize(
    "make",
    [tuple, iter, np.array, pd.Series, pd.Categorical, pl.Series, lambda t: pd.array(t, "string")],
)
def test_containers_of_texts(make):
    expected = everything([*TEXTS, ""], [*LABELS, "ham"])
    texts = make([*TEXTS, None, "no label"])
    pd.testing.assert_frame_equal(everything(texts, [*LABELS, "ham", None]), expected)


def test_row_order_does_not_break_ties():
    backward = it.rank_terms(TEXTS[::-1], LABELS[::-1], top=2)
    pd.testing.assert_frame_equal(it.rank_terms(TEXTS, LABELS, top=2), backward)


def test_one_class_has_no_terms_that_point_to_it():
    assert it.rank_terms(TEXTS, [1] * 6).empty
    assert everything(TEXTS, [1] * 6)[
        ["mi", "chi2", "pvalue"]
    ].drop_duplicates().values.tolist() == [[0, 0, 1]]


@pytest.mark.parametrize(
    ("texts", "labels", "options", "message"),
    [
        ([], [], {}, "texts is empty"),
        (["a"], [1, 2], {}, "labels has 2 rows but texts has 1"),
        ([b"a"], [1], {}, "bytes. Decode"),
        (["", "?"], [1, 2], {}, "texts has no terms"),
        (["a", "b"], [None, None], {}, "labels is missing in every row"),
        (["a", "b", "c"], [0.5, 1.5, 2.5], {}, "labels is continuous"),
        (pd.Series(["a", "b"]), pd.Series([1, 2], [1, 0]), {}, "different indexes"),
        (pd.DataFrame({"text": ["a"]}), [1], {}, "one column of strings"),
        (np.array([[np.nan]]), [1], {}, "NaN entries"),
        (np.eye(2), [1, 2], {"terms": ["a"]}, "terms has 1 names"),
        (["a"], [1], {"terms": ["a"]}, "terms names the columns of a matrix"),
        (["a"], [1], {"by": "g"}, "by='g'"),
        (["a"], [1], {"top": 0}, "top must be"),
        (b"a b", [1], {}, "bytes. Decode"),
        ([[b"a"]], [1], {}, "bytes or missing"),
        (["the"], [1], {"stop_words": "english"}, "texts has no terms"),
        (["a"], [1], {"stop_words": "the"}, "stop_words"),
        (["a"], [1], {"min_count": 2}, "reach min_count=2"),
        (["a"], [1], {"ngram_range": (2, 1)}, r"ngram_range\[1\]"),
        (["a"], [1], {"ngram_range": (2, 3)}, "texts has no terms"),
        (["a"], [1], {"tokenizer": str.lower}, "must return a list"),
        (["a"], [1], {"weights": [-1]}, "negative"),
        (np.eye(2), [1, 2], {"ngram_range": (1, 2)}, "not to a matrix"),
        (np.eye(2) / 2, [1, 2], {"event": "token"}, "whole counts"),
    ],
)
def test_bad_input(texts, labels, options, message):
    with pytest.raises(it.InputError, match=message):
        it.rank_terms(texts, labels, **options)
