"""What each plot draws, read back from its axes, and that it renders without a warning."""

import io
import sys
from dataclasses import replace

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from matplotlib import font_manager
from matplotlib.figure import Figure
from scipy import stats

import infotheory as it
import maxent as me
from infotheory.runtime import drawing
from tests.support import near, raw_table

# As mathematics, the first would lose its dollars and the second would not parse.
ODD = ["$5 or $6", r"$\nonsense{$", "_private", "two\nlines", "⌚ in another font"]


@pytest.fixture
def ax():
    return Figure(figsize=(9, 7), layout="constrained").subplots()


def drawn(ax):
    """The picture as SVG, with its text kept as text."""
    with mpl.rc_context({"svg.fonttype": "none"}), io.StringIO() as file:
        ax.figure.savefig(file, format="svg")
        return file.getvalue()


def texts(artists):
    return [artist.get_text() for artist in artists]


@pytest.mark.parametrize("fault", ["gone", "empty", "garbage", "folder"])
def test_a_font_list_that_names_bad_files(ax, tmp_path, monkeypatch, fault):
    manager, path = font_manager.fontManager, tmp_path / "font.ttf"
    if fault == "folder":
        path.mkdir()
    elif fault != "gone":
        path.write_bytes(b"not a font" * (fault == "garbage"))
    good = next(font for font in manager.ttflist if font.fname.endswith("STIXGeneral.ttf"))
    stale = [replace(good, fname=str(path), name=f"A Sans {fault}")]
    if fault in ("empty", "garbage"):  # A good file, whose name leads to the bad one first.
        stale.append(replace(good, name=stale[0].name))
    monkeypatch.setattr(manager, "ttflist", stale + manager.ttflist)
    drawing._fallbacks.cache_clear()
    it.plot.ranking(it.rank_features(pd.DataFrame({"⌚": [0, 1]}), [0, 1]), ax)
    ax.figure.savefig(io.BytesIO(), format="png")  # A glyph that no font has would warn.
    assert stale[0].name not in ax.get_yticklabels()[0].get_fontfamily()


def test_ranking_draws_both_scores_in_order(ax):
    result = it.rank_features(raw_table(), "flag")
    assert it.plot.ranking(result, ax, top=3) is ax
    assert texts(ax.get_yticklabels()) == result.index[:3].tolist()
    widths = [bar.get_width() for bar in ax.patches]
    assert widths == near([*result["mi"][:3], *result["adjusted_mi"][:3]])
    assert "First 3 of 7" in drawn(ax)


def test_a_selection_may_be_empty(ax):
    noise = it.select_features(raw_table()[["id", "constant"]], raw_table()["flag"])
    assert len(it.plot.ranking(noise, ax).patches) == len(noise) == 0
    assert "score when picked" in drawn(ax)


@pytest.mark.parametrize("plot", ["ranking", "matrix", "terms", "labels", "heat map", "legend"])
def test_labels_stay_text(plot, ax):
    df = pd.DataFrame(np.eye(len(ODD), dtype=int), columns=ODD)
    word = me.Finite(ODD, name=ODD[1])
    model = me.MaxEntClassifier().fit(df, [0, 0, 1, 1, 1])
    draw = {
        "ranking": lambda: it.plot.ranking(it.rank_features(df, [0, 0, 1, 1, 1]), ax),
        "matrix": lambda: it.plot.matrix(it.mi_matrix(df), ax),
        "terms": lambda: it.plot.terms(it.rank_terms(df, ODD), ax),
        "labels": lambda: me.plot.distribution(me.fit(me.P(word == ODD[0]) == 0.5), ax),
        "heat map": lambda: me.plot.distribution(me.fit(over=[word, me.Finite([1, 2])]), ax),
        "legend": lambda: me.plot.convergence(dict.fromkeys(ODD, model), ax),
    }
    picture = drawn(draw[plot]())
    for label in ODD:
        assert f">{label.replace(chr(10), ' ')}</text>" in picture


def test_a_long_label_keeps_both_ends(ax):
    df = pd.DataFrame({"how " * 30 + f"Q{k}": [0, 1] for k in (1, 2)})
    labels = texts(it.plot.matrix(it.mi_matrix(df), ax).get_yticklabels())
    assert [(len(label), label[:3], label[-2:]) for label in labels] == [
        (36, "how", "Q1"),
        (36, "how", "Q2"),
    ]


def test_a_wide_matrix_names_some_columns_at_their_own_places(ax):
    result = it.mi_matrix(np.random.default_rng(0).integers(3, size=(50, 200)))
    before = result.copy()
    it.plot.matrix(result, ax)
    assert texts(ax.get_xticklabels()) == [str(place) for place in ax.get_xticks()]
    assert 20 < len(ax.get_xticks()) <= 70
    assert ax.images[0].get_array()[3, 7] == result.iloc[3, 7]
    assert result.equals(before)


def test_terms_that_point_away_go_left(ax):
    result = it.rank_terms(["a b", "a", "c", "c"], [0, 0, 1, 1], sign="both")
    widths = [bar.get_width() for bar in it.plot.terms(result, ax).patches]
    assert widths == near((result["mi"] * result["sign"]).tolist())


def test_a_narrow_density_fills_the_picture(ax):
    x = me.Real()
    curve, mean = me.plot.distribution(me.fit(me.E(x) == 1e6, me.Var(x) == 1e-6), ax).lines
    assert np.ptp(curve.get_xdata()) < 0.01
    assert curve.get_ydata() == near(stats.norm.pdf(curve.get_xdata(), 1e6, 1e-3), 1e-3)
    assert mean.get_xdata()[0] == near(1e6, 1e-9)


def test_an_event_is_marked_on_its_values(ax):
    face = me.Finite(range(1, 7))
    me.plot.distribution(me.fit(me.P(face > 4) == 0.5), ax)
    assert [bar.get_height() for bar in ax.patches] == near(
        [0.125] * 4 + [0.25] * 2 + [0] * 4 + [0.25] * 2
    )
    assert texts(ax.get_legend().get_texts()) == ["P(x > 4) == 0.5"]


@pytest.mark.parametrize("count", [me.Integers(0, np.inf), me.Finite(range(0, 100_000, 2))])
def test_many_integers_are_a_curve_through_their_probabilities(count, ax):
    result = me.fit(me.E(count) == 500)
    x, y = me.plot.distribution(result, ax).lines[0].get_data()
    assert (y > 0).all()
    assert y == near(result.pmf(x))


def test_convergence_is_the_distance_from_the_best(ax):
    X, y = raw_table()[["five", "small"]], raw_table()["flag"]
    models = [me.MaxEntClassifier(solver=solver).fit(X, y) for solver in ("newton", "lbfgs")]
    lines = me.plot.convergence(models, ax).lines
    assert lines[1].get_ydata() == near(models[1].history_ - models[0].history_[-1], 1e-9)
    assert texts(ax.get_legend().get_texts()) == ["newton", "lbfgs"]


@pytest.mark.parametrize(
    "plot",
    [it.plot.ranking, it.plot.matrix, it.plot.terms, me.plot.distribution, me.plot.convergence],
)
def test_anything_else_is_refused(plot):
    with pytest.raises(it.InputError, match="result must be"):
        plot(raw_table())


def test_without_matplotlib_the_error_gives_the_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(ImportError, match="pip install matplotlib"):
        me.plot.distribution(me.fit(over=me.Finite([0, 1])))
