"""One of every public object, and the questions that its saved answers reply to.

`python -m tests.released.objects FOLDER` writes them with whichever release is installed. Do that
once for a release, into a new folder, and never write an old folder again.
"""

import json
import pickle
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse, stats

import infotheory as it
import maxent as me

_ROW = np.arange(60)
TABLE = pd.DataFrame(
    {
        "size": np.sin(_ROW) * 3 + 100,
        "kind": [["字", None, "b"][row % 3] for row in _ROW],
        "band": pd.cut(_ROW % 4, [-1, 1, 3]),
        "flag": _ROW % 5 < 2,
    }
)
MATRIX = np.column_stack([np.sin(_ROW), np.cos(3 * _ROW), _ROW % 7 == 0])
CLASSES = (_ROW * _ROW + _ROW // 7) % 3
AMOUNTS = 1 + _ROW * _ROW % 11
TEXTS = [
    f"{['Win cash', 'I’m late', '你好 café'][c]}, no. {row % 4}!" for row, c in enumerate(CLASSES)
]
DICTS = [{"length": row % 6, "shape": "ab"[row % 2]} for row in _ROW.tolist()]
WORDS = (_ROW % 4).tolist()


def matches(x, y):
    return x % 3 == y


def is_first(x, y):
    return y == 0


FEATURES = {"matches": matches, "is_first": is_first}
_DATES = pd.DataFrame({"day": pd.Categorical(pd.to_datetime(_ROW % 3, unit="D", utc=True))})
_RARE = TABLE.assign(kind=["rare" if row < 2 else "usual" for row in _ROW], twice=2 * TABLE["size"])

# Each estimator, and the arguments of its fit.
ESTIMATORS = {
    "classifier_frame": (lambda: me.MaxEntClassifier(class_weight={1: 2}), TABLE, CLASSES),
    "classifier_matrix": (lambda: me.MaxEntClassifier(3, 0.5), MATRIX, CLASSES == 1),
    "classifier_sparse": (
        lambda: me.MaxEntClassifier(solver="dual"),
        sparse.csr_array(MATRIX),
        CLASSES,
    ),
    "classifier_texts": (me.MaxEntClassifier, TEXTS, [["spam", "ham", "odd"][c] for c in CLASSES]),
    "classifier_dicts": (lambda: me.MaxEntClassifier(solver="lbfgs"), DICTS, CLASSES),
    "classifier_functions": (lambda: me.MaxEntClassifier(features=FEATURES), WORDS, CLASSES),
    "glm_frame": (lambda: me.GLM("poisson"), TABLE, AMOUNTS),
    "glm_robust": (lambda: me.GLM("gamma", robust=True), MATRIX, AMOUNTS),
    "glm_ridge": (lambda: me.GLM(alpha=0.1), DICTS, AMOUNTS),
    "glm_dates": (me.GLM, _DATES, AMOUNTS),
    "glm_separated": (lambda: me.GLM("binomial"), _RARE, (_ROW < 2) | (CLASSES == 1)),
    "selector": (lambda: it.InformationSelector(k=2), TABLE, CLASSES),
}


def fit_quietly(estimator, name):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", me.SeparationWarning)
        warnings.simplefilter("ignore", me.CollinearityWarning)
        return estimator.fit(*ESTIMATORS[name][1:])


def _distributions():
    die, coin = me.Finite(range(1, 7), name="die"), me.Finite(["heads", "tails"], name="coin")
    t, x, k = me.Real(0, np.inf, name="t"), me.Real(), me.Integers(0, np.inf, name="k")
    unit = me.Real(0, 1)
    return {
        "die": me.fit(me.E(die) == 4.5),
        "joint": me.fit(me.P(die.isin([1, 2]), given=coin == "heads") == 0.8, me.E(die) <= 3),
        "gamma": me.fit(me.E(t) == 2, me.E(np.log(t)) == 0.5, me.P(t > 6) <= 0.001),
        "normal": me.fit(me.E(x) == 1, me.Var(x) == 4),
        "tilted": me.fit(me.E(x).near(1, sd=0.5), prior=stats.norm()),
        "applied": me.fit(me.E(unit.apply(np.sqrt)) == 0.5),
        "confined": me.fit(me.P(unit < 0.25) == 0, me.E(unit) == 0.5),
        "geometric": me.fit(me.E(k) == 3),
        "even": me.fit(me.E(k) == 3, me.P(k % 2 == 0) == 0.7),
        "moments": me.from_moments([0.3, 0.12], unit),
    }


def _error(*constraints):
    try:
        me.fit(*constraints)
    except (me.InfeasibleError, me.NoMaximumError) as error:
        return error


def build():
    objects = {name: fit_quietly(entry[0](), name) for name, entry in ESTIMATORS.items()}
    objects |= {f"fit_{name}": fit for name, fit in _distributions().items()}
    for name, fit in _distributions().items():  # These have filled their caches.
        fit.marginal(fit.variables[0]).ppf([0.1, 0.9])
        fit.rvs(3, rng=0)
        objects[f"used_{name}"] = fit
    families, die, t = me.families, me.Finite(range(1, 7), name="die"), me.Real(0, np.inf)
    margins = {"flag": {True: 0.5, False: 0.5}}
    return objects | {
        "counts": it.Counts.from_data(TABLE[["kind", "band"]]),
        "counts_grid": it.Counts(pd.crosstab(CLASSES, TABLE["flag"])),
        "counts_survey": it.Counts.from_data(TABLE[["kind", "flag"]], weights=AMOUNTS / 7),
        "counts_sum": sum(it.Counts.from_data(TABLE[["kind", "flag"]][k::3]) for k in range(3)),
        "pmf": it.Pmf([[0.1, 0.2], [0.3, 0.4]], names=["x", "y"]),
        "gaussian": it.Gaussian([[1, 0.5], [0.5, 2]], [1, 2], names=["x", "y"]),
        "huffman": it.huffman_code(list("aaaabbcd")),
        "test": it.independence_test(CLASSES, TABLE["flag"]),
        "interval": it.confidence_interval(it.entropy, CLASSES),
        "reweighting": me.reweight(TABLE, means={"size": 100.5}, margins=margins),
        "induction": me.induce_features(TEXTS, CLASSES, k=2),
        "variables": [die, t, me.Integers(-2, 9)],
        "expression": np.log(die) * 2 + die.isin([1, 4]) - die.apply(np.sqrt),
        "expectation": me.E(die, given=die > 2),
        "constraints": [me.E(die).between(2, 3), me.P(die == 1).near(0.2, 0.1)],
        "infeasible": _error(me.E(die) == 7),
        "no_maximum": _error(me.E(t) == 1, me.Var(t) == 4),
        "family_bernoulli": families.Bernoulli(0.3),
        "family_multinomial": families.Multinomial(4, [0.2, 0.3, 0.5]),
        "family_poisson": families.Poisson(2.5),
        "family_exponential": families.Exponential(2.0),
        "family_gamma": families.Gamma(2.0, 3.0),
        "family_beta": families.Beta(2.0, 5.0),
        "family_dirichlet": families.Dirichlet([1.0, 2.0, 3.0]),
        "family_gaussian": families.Gaussian([1, 2], [[1, 0.5], [0.5, 2]]),
        "family_wishart": families.Wishart(4, [[1, 0.5], [0.5, 2]]),
    }


def _of_estimator(name, model):
    X = ESTIMATORS[name][1]
    if name == "selector":
        return [
            model.get_support(),
            np.asarray(model.get_feature_names_out()),
            model.transform(X).shape,
        ]
    if name.startswith("glm"):
        summary = model.summary()
        return [model.predict(X), summary, summary.index, model.deviance_, model.aic_]
    return [model.predict(X), model.predict_proba(X), model.top_features(2), model.history_]


def _of_distribution(fit):
    one = fit.marginal(variable := fit.variables[0])
    density = one.pdf if hasattr(one, "pdf") else one.pmf
    return [
        *(fit.entropy(), fit.summary(), fit.summary().index, len(fit.marked_constraints)),
        *(one.mean(), one.var(), fit.expect(variable**3), fit.prob(variable > 0.4)),
        *(density([0.5, 1, 2]), one.cdf([0.5, 2]), one.sf(0.7), one.ppf([0.05, 0.5, 0.99])),
        one.rvs(3, random_state=np.random.RandomState(0)),
    ]


def _of_table(table):
    first, second = table.names
    doubled = it.entropy(table + table) if isinstance(table, it.Counts) else None
    information = it.mutual_information(first, second, data=table)
    return [repr(table), table.to_pandas(), it.entropy(table), information, doubled]


_QUESTIONS = {
    "fit": _of_distribution,
    "used": _of_distribution,
    "counts": _of_table,
    "pmf": _of_table,
    "gaussian": _of_table,
    "family": lambda family: [repr(family), family.natural, family.moments, family.entropy()],
    "huffman": lambda code: [code.encode("bad"), code.decode("110010"), code.mean_length],
    "test": lambda test: [test.statistic, test.dof, test.pvalue, test.method],
    "interval": lambda interval: [interval.estimate, interval.low, interval.high],
    "reweighting": lambda result: [result.weights, result.effective_size, result.summary()],
    "induction": lambda found: [
        found.steps[["gain", "held_out"]],
        found.model.predict_proba(TEXTS),
    ],
    "variables": lambda variables: [me.fit(me.E(v) == 2.5).entropy() for v in variables],
    "expression": lambda expression: [repr(expression), me.fit(me.E(expression) == 1).mean()],
    "expectation": lambda expectation: [repr(expectation), me.fit(expectation == 5).mean()],
    "constraints": lambda constraints: [repr(constraints), me.fit(*constraints).mean()],
    "infeasible": lambda error: [str(error), error.conflict],
    "no": lambda error: [str(error), error.supremum],
}


def answers(name, thing):
    """As one flat list of numbers and text."""
    if name in ESTIMATORS:
        replies = _of_estimator(name, thing)
    else:
        replies = _QUESTIONS[name.split("_")[0]](thing)
    return [item for reply in replies for item in np.asarray(reply).ravel().tolist()]


def write(folder):
    folder.mkdir()
    objects = build()
    for name, thing in objects.items():
        (folder / f"{name}.pickle").write_bytes(pickle.dumps(thing))
        if isinstance(thing, me.MaxEntClassifier | me.GLM):
            me.save(thing, folder / f"{name}.npz")
    lines = (f"{json.dumps(name)}: {json.dumps(answers(name, objects[name]))}" for name in objects)
    (folder / "answers.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    from tests.released import objects  # So that pickles name this module, and not __main__.

    objects.write(Path(sys.argv[1]))
