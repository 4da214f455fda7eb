"""A Dask frame may give other rows on each pass. The same rows in another order are fine."""

import itertools

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import infotheory as it
import maxent as me
from tests.support import near

ROWS = 120
FEATURES = ["age", "city", "size"]


def patients():
    rng = np.random.default_rng(3)
    age = rng.normal(50, 10, ROWS)
    return pd.DataFrame(
        {
            "age": age,
            "city": pd.array(rng.choice(["Oslo", "Lima", "Pune"], ROWS), "string"),
            "size": pd.Categorical(rng.choice(["S", "L"], ROWS)),
            "ill": (age + rng.normal(0, 10, ROWS) > 50) * 1,
            "w": rng.random(ROWS),
        }
    )


def changing(change):
    """Each partition goes through `change`, with a new seed every time that it is read."""
    seeds, table = itertools.count(), dd.from_pandas(patients(), 3)

    def read(part):
        return change(part, np.random.default_rng(next(seeds)))

    return table.map_partitions(read, meta=table._meta)


CALLS = {
    "glm": lambda t: me.GLM("binomial").fit(t[FEATURES], t["ill"], t["w"], t["w"]).coef_,
    "classifier": lambda t: me.MaxEntClassifier(tol=1e-12).fit(t[FEATURES], t["ill"]).coef_,
    "ranking": lambda t: it.rank_features(t[FEATURES], t["ill"])["mi"].to_numpy(),
    "selection": lambda t: it.select_features(t, "ill", k=2, weights="w")["score"].to_numpy(),
    "matrix": lambda t: it.mi_matrix(t).to_numpy(),
    "bins": lambda t: it.mutual_information("age", "ill", data=t, bins=3),
    "test": lambda t: it.independence_test("age", "ill", data=t).pvalue,
}
CHANGES = {
    "a sample": lambda part, rng: part.sample(frac=0.8, random_state=rng),
    "noise": lambda part, rng: part.assign(age=part["age"] + rng.normal(0, 0.01, len(part))),
    # Each column keeps its values, and only their pairing changes.
    "a permuted target": lambda part, rng: part.assign(ill=rng.permutation(part["ill"])),
}


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("call", CALLS)
def test_other_rows_are_refused(call, change):
    with pytest.raises(it.InputError, match=r"changed between two passes.*\.persist\(\)"):
        CALLS[call](changing(CHANGES[change]))


@pytest.mark.parametrize("call", CALLS)
def test_another_order_changes_nothing(call):
    table = changing(lambda part, rng: part.sample(frac=1, random_state=rng))
    assert CALLS[call](table) == near(CALLS[call](patients()), 1e-6)


def test_another_rounding_is_no_change():
    table = changing(lambda part, rng: part.assign(age=part["age"] * (1 + 1e-15 * rng.random())))
    assert CALLS["glm"](table) == near(CALLS["glm"](patients()), 1e-6)


def test_persisting_is_the_way_out():
    held = changing(CHANGES["a sample"]).persist()
    assert CALLS["glm"](held) == near(CALLS["glm"](held.compute()), 1e-7)


def test_one_pass_takes_the_rows_as_they_come():
    assert it.Counts.from_data(changing(CHANGES["a sample"]), ["city"]).n == 0.8 * ROWS


@pytest.mark.parametrize(
    ("column", "call"), [("city", "matrix"), ("city", "glm"), ("ill", "classifier")]
)
@pytest.mark.parametrize("is_gap", [False, True])
def test_a_value_that_the_first_pass_never_saw(either_path, column, call, is_gap):
    reads = itertools.count()

    def change(part, rng):
        if next(reads) < (6 if call == "classifier" else 3):
            return part
        new = {"city": None if is_gap else "Rome", "ill": 7}[column]
        return part.assign(**{column: part[column].mask(part["age"] > 55, new)})

    with pytest.raises(it.InputError, match="changed between two passes"):
        CALLS[call](changing(change))


@pytest.mark.parametrize(
    "cell",
    [
        lambda number: f"word{number}",
        lambda number: [f"word{number}"],
        lambda number: {"count": float(number)},
    ],
)
def test_texts_tokens_and_dicts(cell):
    seeds = itertools.count()

    def read(number, is_random):
        draws = np.random.default_rng(next(seeds) if is_random else number).integers(3, size=60)
        cells = pd.Series([cell(draw) for draw in draws], dtype=object)
        return pd.DataFrame({"x": cells, "y": np.arange(60) % 2})

    def table(is_random):
        with dask.config.set({"dataframe.convert-string": False}):
            return dd.from_map(read, range(2), args=[is_random], meta=read(0, False).iloc[:0])

    steady, random = table(False), table(True)
    ours, expected = (me.MaxEntClassifier().fit(t["x"], t["y"]) for t in (steady, steady.compute()))
    assert ours.coef_ == near(expected.coef_, 1e-3)
    with pytest.raises(it.InputError, match="rows of X changed"):
        me.MaxEntClassifier().fit(random["x"], random["y"])


def test_weights_of_texts():
    table = changing(lambda part, rng: part.assign(w=rng.random(len(part))))
    with pytest.raises(it.InputError, match="rows of weights changed"):
        it.rank_terms(table["city"], table["ill"], weights=table["w"])


def test_arguments_that_were_sampled_apart():
    table = changing(CHANGES["a sample"])
    X, y = table[FEATURES].persist(), table["ill"].persist()
    with pytest.raises(it.InputError, match="X and y have different indexes"):
        me.GLM().fit(X, y)
    by_position = me.GLM().fit(X.reset_index(drop=True), y)
    assert by_position.coef_ == near(me.GLM().fit(X.compute(), y.compute()).coef_, 1e-9)
