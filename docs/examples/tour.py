"""A tour of the three main jobs, on data that scikit-learn and SciPy ship.

If matplotlib is installed, it saves its plots in the folder given, or else in tour-plots/.
"""

import inspect
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import integrate, linalg, optimize, signal, stats
from sklearn.datasets import load_diabetes, load_wine

import infotheory as it
import maxent as me


def heading(title):
    print(f"\n{title}\n{'=' * len(title)}")


def save(name, plot, result):
    if find_spec("matplotlib") is None:
        print(f"\nWith matplotlib installed, the tour would save {name}.png here.")
        return
    folder = Path(sys.argv[1] if len(sys.argv) > 1 else "tour-plots")
    folder.mkdir(exist_ok=True)
    plot(result).figure.savefig(folder / f"{name}.png", dpi=100)
    print(f"\nSaved {folder / name}.png")


def measure_a_table():
    heading("1. Entropy and mutual information: 178 Italian wines")
    wine = load_wine(as_frame=True).frame.rename(columns={"target": "cultivar"})
    print(f"The cultivar has {it.entropy('cultivar', data=wine, base=2):.2f} bits of entropy.")

    matrix = it.mi_matrix(wine, base=2)
    best = matrix["cultivar"].drop("cultivar").nlargest(5)
    print("These columns tell the most about it, in bits beyond chance:\n")
    read_as = best.index.map(matrix.attrs["treated_as"])
    print(pd.DataFrame({"bits": best.round(2), "read as": read_as}))

    print("\nOnce flavanoids are known, some columns add more than others:\n")
    for column in ("color_intensity", "total_phenols"):
        bits = it.mutual_information(
            column, "cultivar", given="flavanoids", data=wine, bins=4, base=2, estimator="adjusted"
        )
        print(f"{column:<16} {bits:.2f} bits")
    save("matrix", it.plot.matrix, matrix)
    save("ranking", it.plot.ranking, it.rank_features(wine, "cultivar", base=2))


def rank_words():
    heading("2. Terms that point to a label: SciPy's own documentation")
    pages = [
        (package.__name__, function.__doc__)
        for package in (integrate, linalg, optimize, signal, stats)
        for _, function in inspect.getmembers(package, inspect.isfunction)
    ]
    packages, texts = zip(*pages, strict=True)
    print(f"The words that best mark each package, from {len(texts)} docstrings:\n")
    terms = it.rank_terms(texts, packages, top=7)
    for package, rows in terms.groupby("label"):
        print(f"{package:<16} {', '.join(rows['term'])}")
    save("terms", it.plot.terms, terms)

    classifier = me.MaxEntClassifier().fit(texts[::2], packages[::2])
    accuracy = classifier.score(texts[1::2], packages[1::2])
    print(f"\nA classifier fitted on half of them places {accuracy:.0%} of the other half.")
    save("convergence", me.plot.convergence, classifier)


def fit_a_distribution():
    heading("3. Maximum entropy: the ages of 442 diabetes patients")
    ages = load_diabetes(as_frame=True, scaled=False).frame["age"]
    age = me.Finite(range(int(ages.min()), int(ages.max()) + 1), name="age")
    model = me.fit(me.E(age**power) == (ages**power).mean() for power in (1, 2, 3, 4))
    print("The least committed distribution with the same first four moments:\n")
    print("ages     observed  model")
    for low in np.arange(20, 80, 10):
        observed = ages.between(low, low + 9).mean()
        fitted = model.prob((age >= low) & (age <= low + 9))
        print(f"{low} to {low + 9}  {observed:7.1%} {fitted:6.1%}  {'#' * round(100 * fitted)}")
    save("distribution", me.plot.distribution, model)

    print("\nAnd when no distribution fits, it says why:\n")
    try:
        me.fit(me.E(age) == 30, me.P(age >= 65) == 0.5)
    except me.InfeasibleError as error:
        print(error)


if __name__ == "__main__":
    measure_a_table()
    rank_words()
    fit_a_distribution()
