import math

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import jensenshannon

import infotheory as it
from tests.support import near

LN2 = math.log(2)
HORSES = it.Pmf([1 / 2, 1 / 4, 1 / 8, 1 / 16] + [1 / 64] * 4)


def test_the_horse_race():
    assert it.entropy(HORSES, base=2) == near(2)
    assert it.entropy(it.Pmf([1 / 8] * 8), base=2) == near(3)
    code = it.huffman_code(HORSES)
    assert [len(bits) for bits in code.codes.values()] == [1, 2, 3, 4, 6, 6, 6, 6]
    assert code.mean_length == 2
    assert it.self_information(HORSES, base=2).tolist() == near([1, 2, 3, 4, 6, 6, 6, 6])


def test_cover_and_thomas():
    table = it.Counts([[4, 2, 1, 1], [2, 4, 1, 1], [2, 2, 2, 2], [8, 0, 0, 0]], names=["Y", "X"])
    assert it.entropy(["X", "Y"], data=table, base=2).to_dict() == near({"X": 1.75, "Y": 2})
    assert it.entropy(table, base=2) == it.joint_entropy(table, base=2) == near(3.375)
    assert it.conditional_entropy("X", "Y", data=table, base=2) == near(1.375)
    assert it.mutual_information(table, base=2) == near(0.375)
    assert it.total_correlation(table, base=2) == near(0.375)
    bounds = {"min": 1.75, "max": 2, "arithmetic": 1.875, "geometric": 3.5**0.5, "joint": 3.375}
    for kind, bound in (bounds | {"y": 1.75}).items():
        assert it.mutual_information(table, normalize=kind, base=2) == near(0.375 / bound)


def test_manning_raghavan_and_schuetze():
    table = it.Counts([[49, 27652], [141, 774106]])
    assert it.mutual_information(table, base=2) == near(0.000110535586101, 1e-15)


def test_plug_in_entropy_with_empty_cells():
    assert it.entropy(it.Counts([4, 2, 3, 0, 2, 4, 0, 0, 2, 1, 1])) == near(1.96838240873, 1e-11)


def test_xor():
    x, y, z = np.array([[0, 0, 1, 1], [0, 1, 0, 1], [0, 1, 1, 0]])
    assert it.mutual_information(x, z) == 0
    assert it.mutual_information(x, z, given=y) == near(LN2)
    assert it.mutual_information([x, y], z) == near(LN2)
    assert it.interaction_information(x, y, z) == near(LN2)
    assert it.interaction_information(x, x, x) == near(-LN2)


def test_few_whole_numbers():
    x, y = [0, 1, 2, 3] * 6, [0, 0, 1, 1] * 4 + [1, 1, 0, 0] * 2
    assert it.mutual_information(x, y) == near(0.05663301227, 1e-11)


@pytest.mark.parametrize("estimator", ["plugin", "adjusted"])
@pytest.mark.parametrize("normalize", ["min", "max", "arithmetic", "geometric", "joint", "y"])
def test_a_constant_side_shares_nothing(normalize, estimator):
    for y in ([5, 5, 5], [1, 2, 2]):
        options = {"normalize": normalize, "estimator": estimator, "weights": [0.1, 0.7, 0.2]}
        assert it.mutual_information([1, 1, 1], y, **options) == 0


def test_many_columns_do_not_overflow_the_joint_code():
    assert it.joint_entropy(np.eye(200, dtype=int)) == near(math.log(200))


def test_divergence():
    p, q = it.Pmf([1 / 2, 1 / 2]), it.Pmf([3 / 4, 1 / 4])
    assert it.kl_divergence(p, q, base=2) == near(0.207518749639)
    assert it.kl_divergence(q, p, base=2) == near(0.188721875541)
    assert it.jensen_shannon_divergence(p, q) == near(jensenshannon([2, 2], [3, 1]) ** 2)


def test_divergence_aligns_by_label():
    expected = near(0.5493061443, 1e-10)
    assert it.kl_divergence(list("aaab"), list("bbba")) == expected
    assert it.kl_divergence(list("aaab"), it.Pmf({"b": 0.75, "a": 0.25})) == expected
    assert (
        it.kl_divergence("p", "q", data=pd.DataFrame({"p": [*"aaab"], "q": [*"bbba"]})) == expected
    )
    assert it.kl_divergence(list("ab"), list("aa")) == it.cross_entropy([1], [2]) == math.inf
    df = pd.DataFrame({"u": list("aab"), "v": [1, 2, 2]})
    assert it.kl_divergence(df, df[["v", "u"]]) == 0
    with pytest.raises(it.InputError, match="same variables"):
        it.kl_divergence(df, df["u"])


def test_divergence_cuts_both_samples_at_the_same_edges():
    p, q = [0.1, 0.2, 0.3, 9.1, np.nan], [0.4, 9.2, 9.3, 9.4]
    assert it.kl_divergence(p, q, bins=2, missing="drop") == near(0.5493061443, 1e-10)
    assert it.kl_divergence(p, q, bins={"q": 2}, missing="drop") == near(0.5493061443, 1e-10)
    with pytest.raises(it.InputError, match="q has no rows left"):
        it.kl_divergence(["a"], [None], missing="drop")


def test_pointwise_information():
    x, y = list("aabbb"), ["u", None, "u", "u", "v"]
    pmi = it.pointwise_mutual_information(x, y)
    expected = [[math.log(5 / 6), -math.inf, math.log(5 / 2)], [math.log(10 / 9), math.log(5 / 3)]]
    assert pmi.loc["a"].tolist() == near(expected[0])
    assert pmi.loc["b", ["u", "v"]].tolist() == near(expected[1])
    npmi = it.pointwise_mutual_information([0, 0, 1], [0, 0, 1], normalize="joint")
    assert npmi.to_numpy() == near(np.array([[1, -1], [-1, 1]]))
    assert it.pointwise_mutual_information([1], [1], normalize="joint").iloc[0, 0] == 0
    assert it.pointwise_mutual_information(it.Counts([[1, 2], [0, 0]])).loc[1].isna().all()
    with pytest.raises(it.InputError, match="past the limit"):
        it.pointwise_mutual_information(range(20_000), range(20_000), discrete=True)


def test_huffman_refuses_what_it_cannot_code():
    code = it.huffman_code(list("aabc"))
    assert code.encode([]) == ""
    with pytest.raises(it.InputError, match="'z' has no code"):
        code.encode("az")
    with pytest.raises(it.InputError, match="cut short"):
        code.decode("01")
    with pytest.raises(it.InputError, match="0 and 1"):
        code.decode("0x")
