"""Results are short in a terminal, and keep users' text as text in a notebook."""

import pickle
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest

import infotheory as it
import maxent as me

TEXT = "<script>&$"
WIDE = pd.DataFrame(np.random.default_rng(0).integers(2, size=(500, 200))).rename(columns={0: TEXT})
WORD = me.Finite([TEXT, "b", "c"], name=TEXT)
LINE = me.Real(0, 1, name=TEXT)

RESULTS = {
    "Counts": lambda: it.Counts.from_data(WIDE),
    "Pmf": lambda: it.Pmf({TEXT: 0.5, None: 0.5}),
    "Gaussian": lambda: it.Gaussian.from_data(WIDE),
    "HuffmanCode": lambda: it.huffman_code([TEXT] * 9 + list(range(900))),
    "Distribution": lambda: me.fit(me.P(WORD == TEXT) == 0.5),
    "Distribution of": lambda: me.fit(me.E(LINE) == 0.3),
    "Reweighting": lambda: me.reweight(WIDE, means=dict.fromkeys(WIDE.columns[:50], 0.5)),
    "Induction": lambda: me.induce_features([[TEXT], ["b"]] * 9, [0, 1] * 9, k=4),
}


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data


@pytest.mark.parametrize("name", RESULTS)
def test_short_and_escaped(name):
    result = RESULTS[name]()
    assert repr(result).startswith(f"<{name}")
    assert len(repr(result).splitlines()) == 1
    assert len(repr(result)) < 120
    page = Page(html := result._repr_html_())
    assert page.tags <= {"div", "p", "code", "table", "thead", "tbody", "tr", "th", "td"}
    assert TEXT in page.text
    assert len(html) < 6000


def test_a_large_family_shows_shapes():
    shown = repr(me.families.Gaussian(np.zeros(5), np.eye(5)))
    assert shown == "Gaussian(mean=[0.0, 0.0, 0.0, 0.0, 0.0], cov=<array of shape (5, 5)>)"


def test_marks_do_not_stop_a_finite_fit_from_pickling():
    x = me.Finite(range(5))
    result = me.fit(me.P(x.apply(lambda v: v > 2)) == 0.5, me.P(x.isin([0])) == 0.1)
    assert repr(pickle.loads(pickle.dumps(result)).marked_constraints) == "(P(x in [0]) == 0.1,)"
