import numpy as np
import pandas as pd
import pytest

import infotheory as it
from tests.support import assert_same_outcome, rejection_rate, split


def pvalue_of(term, texts, labels, **options):
    ranked = it.rank_terms(texts, labels, sign="both", top=None, **options)
    return ranked.loc[ranked["term"] == term, "pvalue"].iloc[0]


@pytest.mark.parametrize(("classes", "per_class"), [(2, True), (4, False)])
def test_bursts_of_a_word_raise_no_false_alarms(classes, per_class):
    def pvalue(rng, more=0.0):
        labels = np.arange(200) % classes
        length = np.where(labels == 0, 4, 1)
        bursts = rng.poisson((0.3 + more * (labels == 1)) * length)
        matrix = np.column_stack([bursts * rng.geometric(0.2, 200), rng.poisson(150 * length)])
        return pvalue_of(0, matrix, labels, event="token", per_class=per_class)

    assert rejection_rate(pvalue, 150) < 0.08
    assert pvalue(np.random.default_rng(0), more=2) < 1e-4


@pytest.mark.parametrize("per_class", [True, False])
def test_saying_everything_three_times_is_no_more_evidence(per_class):
    rng = np.random.default_rng(0)
    labels = rng.integers(3, size=300)
    words = np.where(rng.random(300) < 0.3 + 0.1 * labels, "yes", "no")
    options = {"event": "token", "per_class": per_class}
    once = pvalue_of("yes", words, labels, per_class=per_class)
    assert pvalue_of("yes", words, labels, **options) == pytest.approx(once, rel=0.3)
    thrice = pvalue_of("yes", [f"{word} " * 3 for word in words], labels, **options)
    assert thrice == pytest.approx(pvalue_of("yes", words, labels, **options), rel=0.1)


@pytest.mark.parametrize("event", ["document", "token"])
@pytest.mark.parametrize("per_class", [True, False])
def test_a_row_of_a_click_log_is_one_observation_unless_told(event, per_class):
    rng = np.random.default_rng(0)
    texts = [" ".join(rng.choice(list("abcdef"), rng.integers(1, 6))) for _ in range(200)]
    df = pd.DataFrame(
        {"text": texts, "label": rng.integers(3, size=200), "w": rng.integers(1, 40, 200)}
    )

    def ranked(table, **options):
        options |= {"event": event, "per_class": per_class, "weights": table["w"], "sign": "both"}
        return it.rank_terms(table["text"], table["label"], **options)

    unstated, counts, survey = (ranked(df, weight_type=kind) for kind in (None, "counts", "survey"))
    assert_same_outcome(unstated.drop(columns="pvalue"), counts.drop(columns="pvalue"))
    assert_same_outcome(unstated["pvalue"], survey["pvalue"], 1e-9)
    assert counts["pvalue"].min() < 1e-6 < 0.005 < unstated["pvalue"].min()
    assert_same_outcome(ranked(df.loc[df.index.repeat(df["w"])].assign(w=1)), counts, 1e-9)
    assert_same_outcome(ranked(split(df, [30, 31, 150])), unstated, 1e-9)


def test_one_row_with_nearly_all_the_weight_makes_nothing_significant():
    rng = np.random.default_rng(0)
    texts, labels = rng.choice(["red", "blue"], 200), rng.integers(2, size=200)
    assert pvalue_of("red", texts, labels, weights=np.append(1e9, np.ones(199))) > 0.05
