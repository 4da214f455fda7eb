"""Fits random classifiers and GLMs, and lets SciPy try to beat each: `python -m benchmarks.optima`.

The objectives are written again here, and share no code with the library.
"""

from __future__ import annotations

import argparse
import collections
import sys
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import optimize, sparse, special
from sklearn.exceptions import ConvergenceWarning

import maxent as me

_GLMS = [
    ("gaussian", "identity"),
    ("gaussian", "log"),
    ("binomial", "logit"),
    ("binomial", "probit"),
    ("poisson", "log"),
    ("poisson", "identity"),
    ("gamma", "log"),
    ("gamma", "inverse"),
]
_MEANS = {
    "identity": lambda eta: (eta, np.ones_like(eta)),
    "log": lambda eta: (np.exp(eta), np.exp(eta)),
    "inverse": lambda eta: (1 / eta, -1 / eta**2),
}


@dataclass
class Problem:
    """`loss` takes η[row, output], and gives each row's loss, slopes and a rough curvature.

    Rows in `floors` must keep η at or above 0. No objective counts as less than `least`.
    """

    kind: str
    model: Any
    X: np.ndarray
    arguments: tuple[Any, ...]
    loss: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray, np.ndarray]]
    l1: float
    l2: float
    least: float
    floors: np.ndarray | None = None
    offset: np.ndarray | float = 0.0


def _columns(rng: np.random.Generator, rows: int, is_sparse: bool) -> tuple[np.ndarray, np.ndarray]:
    """Badly scaled columns, and well scaled ones that they are made from."""
    is_wide = rng.random() < 0.1
    width = int(rng.integers(100, 900)) if is_wide and rows < 500 else int(rng.integers(1, 15))
    plain = rng.normal(size=(rows, width))
    kinds = rng.choice(["normal", "skewed", "flag", "rare"], width)
    plain[:, kinds == "skewed"] = np.exp(1.5 * plain[:, kinds == "skewed"]) / 5
    plain[:, kinds == "flag"] = plain[:, kinds == "flag"] > 0
    plain[:, kinds == "rare"] = plain[:, kinds == "rare"] > 2
    if is_sparse:
        plain *= rng.random(plain.shape) < np.where(rng.random(width) < 0.2, 1, 0.2)
    X = plain.copy()
    for column in range(min(width, 15)):
        trouble = rng.choice(
            ["none", "far", "outlier", "close", "copy"], p=[0.7, 0.15, *[0.05] * 3]
        )
        if trouble == "far":
            X[:, column] += 10 ** rng.uniform(1, 6)
        elif trouble == "outlier":
            X[rng.integers(rows), column] = 10 ** rng.uniform(2, 9)
        elif trouble == "close" and column:
            X[:, column] = X[:, column - 1] + X[:, column] * 10 ** rng.uniform(-6, -2)
        elif trouble == "copy" and column:
            X[:, column] = X[:, column - 1]
    return X * 10 ** (rng.uniform(-6, 6, width) * rng.choice([0, 0.5, 1])), plain


def _in_form(X: np.ndarray, form: str) -> Any:
    if form == "duplicated":
        matrix = sparse.csr_array(X)
        halves = np.repeat(matrix.data / 2, 2), np.repeat(matrix.indices, 2), 2 * matrix.indptr
        return sparse.csr_array(halves, X.shape)
    forms = {"fortran": np.asfortranarray, "frame": pd.DataFrame, "array": np.asarray}
    return forms[form](X) if form in forms else sparse.coo_array(X).asformat(form)


def draw(seed: int) -> Problem:
    rng = np.random.default_rng(seed)
    rows = round(10 ** rng.uniform(1, 4))
    form = rng.choice(["array", "fortran", "frame", "csr", "csc", "coo", "duplicated"])
    X, plain = _columns(rng, rows, form not in ("array", "fortran", "frame"))
    mass = [np.ones(rows), rng.integers(1, 5, rows) * 1.0, rng.lognormal(0, 2, rows)][seed // 2 % 3]
    signals = plain @ rng.normal(size=(plain.shape[1], 7)) / np.sqrt(plain.shape[1])
    problem = (_classifier if seed % 2 else _glm)(rng, X, signals, mass)
    problem.arguments = _in_form(problem.X, form), *problem.arguments
    return problem


def _classifier(rng: Any, X: np.ndarray, signals: np.ndarray, mass: np.ndarray) -> Problem:
    scores = signals[:, : rng.choice([2, 2, 3, 7])] * rng.choice([0.3, 2, 10])
    y = np.argmax(scores + rng.gumbel(size=scores.shape), axis=1)
    y[:2] = 0, 1
    y = np.unique(y, return_inverse=True)[1]
    penalty = rng.choice(["none", "L2", "L1", "both"], p=[0.2, 0.4, 0.25, 0.15])
    C = np.inf if penalty == "none" else 10 ** rng.uniform(-3, 4)
    l1_ratio = {"L1": 1, "both": 0.5}.get(penalty, 0)
    others = ["lbfgs"] if l1_ratio else ["lbfgs", "gradient", "gis", "iis"]
    solver = rng.choice([*others, *["dual"] * (penalty == "L2")]) if rng.random() < 0.25 else "auto"
    X = np.abs(X) if solver in ("gis", "iis") else X

    def loss(eta: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        full = np.hstack([0 * eta, eta]) if eta.shape[1] == 1 else eta
        margins = full - full[np.arange(len(y)), y, None]
        losses = special.logsumexp(margins, axis=1)
        p = np.exp(margins - losses[:, None])
        slopes = (p - np.eye(p.shape[1])[y])[:, -eta.shape[1] :]
        return mass * losses, mass[:, None] * slopes, mass * (p * (1 - p)).mean(axis=1)

    model = me.MaxEntClassifier(C, l1_ratio, solver, max_iter=10_000 if solver == "auto" else 1000)
    least = mass.sum() * (1e-4 if penalty == "none" else 1e-7)
    kind = f"classifier, {solver}" + (f", {penalty}" if solver == "auto" else "")
    return Problem(kind, model, X, (y, mass), loss, l1_ratio / C, (1 - l1_ratio) / C, least)


def _glm(rng: Any, X: np.ndarray, signals: np.ndarray, mass: np.ndarray) -> Problem:
    family, link = _GLMS[rng.integers(len(_GLMS))]
    eta, unit = np.clip(signals[:, 0] * rng.choice([0.3, 1, 2]), -5, 5), 10 ** rng.uniform(-4, 4)
    mean = np.exp(eta) if link == "log" else np.maximum(eta + 1, 0.05)
    y = {
        "gaussian": unit * (mean + rng.normal(0, 0.3, len(X))),
        "binomial": 1.0 * (2 * eta > rng.logistic(size=len(X))),
        "poisson": 1.0 * rng.poisson(mean * rng.choice([0.3, 3, 300])),
        "gamma": unit * rng.gamma(rng.choice([0.5, 5]), mean),
    }[family]
    is_scaled = link in ("identity", "inverse")
    offset = 0.0 if is_scaled or rng.random() < 0.7 else rng.normal(0, 0.5, len(X))

    def loss(etas: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Half the deviance."""
        eta = etas[:, 0]
        if family == "binomial":
            margin = (2 * y - 1) * eta
            losses = -(special.log_expit if link == "logit" else special.log_ndtr)(margin)
            logs = -np.logaddexp(0, margin) if link == "logit" else losses - margin**2 / 2
            pull = np.exp(logs) / (1 if link == "logit" else np.sqrt(2 * np.pi))
            slopes, curvatures = (1 - 2 * y) * pull, np.minimum(pull, 1)
        else:
            mean, rate = _MEANS[link](eta)
            variance = mean ** {"gaussian": 0, "poisson": 1, "gamma": 2}[family]
            losses = {
                "gaussian": (y - mean) ** 2 / 2,
                "poisson": np.where(y > 0, special.kl_div(y, mean), mean),
                "gamma": y / mean - 1 - np.log(y / mean),
            }[family]
            is_linear = (y == 0) & (family == "poisson")
            slopes = np.where(is_linear, rate, (mean - y) * rate / variance)
            curvatures = rate**2 / np.maximum(variance, 1e-3 * y.mean() * (link == "identity"))
        return mass * losses, (mass * slopes)[:, None], mass * np.nan_to_num(curvatures)

    alpha = 0.0 if rng.random() < 0.6 else 10 ** rng.uniform(-6, 1)
    size = {"gaussian": np.mean(y**2), "poisson": y.mean() or 1.0}.get(family, 1.0)
    floors = y == 0 if (family, link) == ("poisson", "identity") else None
    arguments = y, mass, offset + np.zeros(len(X))
    model, least = me.GLM(family, link, alpha), 1e-3 * size * mass.sum()
    kind = f"GLM, {family}, {link}"
    return Problem(kind, model, X, arguments, loss, 0, alpha * mass.sum(), least, floors, offset)


class Rival:
    """SciPy's optimisers, on centred columns that are whitened afresh for each of a few runs."""

    def __init__(self, problem: Problem) -> None:
        self.problem, self.origins = problem, np.median(problem.X, axis=0)
        self.design = np.column_stack([problem.X - self.origins, np.ones(len(problem.X))])
        self.is_penalised = np.append(np.ones(len(self.origins)), 0)[:, None]

    def weights_of(self, model: Any) -> np.ndarray:
        coef = np.atleast_2d(model.coef_).T
        return np.vstack([coef, model.intercept_ + self.origins.astype(np.longdouble) @ coef])

    def value(self, weights: np.ndarray) -> float:
        """In long doubles, so that no gain comes from rounding. Off the domain it is inf."""
        eta = self.design @ weights.astype(np.longdouble) + np.reshape(self.problem.offset, (-1, 1))
        eta, penalised = eta.astype(float), (weights * self.is_penalised).astype(float)
        value = self.problem.loss(eta)[0].sum() + self.problem.l1 * np.abs(penalised).sum()
        value += self.problem.l2 * np.square(penalised).sum() / 2
        return float(np.nan_to_num(value, nan=np.inf, posinf=np.inf))

    def best_from(self, weights: np.ndarray) -> float:
        weights, best = weights.astype(float), self.value(weights)
        for search in [self._whitened, *[self._split] * bool(self.problem.l1)] * 3:
            found = search(weights)
            if (value := self.value(found)) < best:
                weights, best = found, value
        return best

    def _smooth(self, weights: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        problem, penalised = self.problem, weights * self.is_penalised
        eta = self.design @ weights + np.reshape(problem.offset, (-1, 1))
        losses, slopes, curvatures = problem.loss(eta)
        value = losses.sum() + problem.l2 * np.square(penalised).sum() / 2
        gradient = self.design.T @ slopes + problem.l2 * penalised
        if not (np.isfinite(value) and np.isfinite(gradient).all()):
            return 1e100, 0 * weights, np.ones(len(eta))
        return value, gradient, curvatures

    def _whitened(self, start: np.ndarray) -> np.ndarray:
        """With L1, over the columns that have a weight."""
        problem, (size, _, curvatures) = self.problem, self._smooth(start)
        used = np.flatnonzero(start.any(axis=1) | (problem.l1 * self.is_penalised[:, 0] == 0))
        ridge = np.sqrt(problem.l2) * np.diag(self.is_penalised[used, 0])
        rooted = np.vstack([self.design[:, used] * np.sqrt(curvatures + 1e-30)[:, None], ridge])
        lengths = np.linalg.norm(rooted, axis=0) + 1e-300
        _, spreads, axes = np.linalg.svd(rooted / lengths, full_matrices=False)
        size, is_real = max(min(size, 1e30), problem.least), spreads > 1e-9 * spreads[0]
        basis = np.zeros((len(start), is_real.sum()))
        basis[used] = axes[is_real].T / spreads[is_real] / lengths[:, None] * np.sqrt(size)

        def moved(z: np.ndarray) -> np.ndarray:
            return start + basis @ z.reshape(basis.shape[1], -1)

        def objective(z: np.ndarray) -> tuple[float, np.ndarray]:
            value, gradient, _ = self._smooth(weights := moved(z))
            costs = problem.l1 * self.is_penalised
            value, gradient = (
                value + np.sum(costs * np.abs(weights)),
                gradient + costs * np.sign(weights),
            )
            return value / size, (basis.T @ gradient).ravel() / size

        first = np.zeros(basis.shape[1] * start.shape[1])
        if problem.floors is None or not problem.floors.any():
            return moved(_lbfgs(objective, first, None))
        room = (self.design @ start)[:, 0] * np.where(problem.floors, 1, 0.99)
        limits = optimize.LinearConstraint(self.design @ basis, -room)
        options = {"ftol": 1e-15, "maxiter": 100}
        z = optimize.minimize(objective, first, jac=True, constraints=limits, options=options).x
        found = moved(z)
        found[-1] -= min((self.design @ found.astype(np.longdouble)).min(), 0)
        return found

    def _split(self, start: np.ndarray) -> np.ndarray:
        """Each weight as the difference of two that are not negative."""
        size, _, curvatures = self._smooth(start)
        diagonal = (curvatures + 1e-12) @ self.design**2 + self.problem.l2 + 1e-300
        size = max(size, self.problem.least)
        scale = np.sqrt(size / diagonal)[:, None]
        costs = self.problem.l1 * self.is_penalised * scale

        def objective(z: np.ndarray) -> tuple[float, np.ndarray]:
            up, down = z.reshape(2, *start.shape)
            value, gradient, _ = self._smooth((up - down) * scale)
            slopes = np.array([costs + gradient * scale, costs - gradient * scale])
            return (value + np.sum(costs * (up + down))) / size, slopes.ravel() / size

        first = np.maximum([start / scale, -start / scale], 0).ravel()
        up, down = _lbfgs(objective, first, optimize.Bounds(0)).reshape(2, *start.shape)
        return (up - down) * scale


def _lbfgs(objective: Any, start: np.ndarray, bounds: Any) -> np.ndarray:
    settings = {
        "jac": True,
        "bounds": bounds,
        "options": {"ftol": 0, "gtol": 1e-12, "maxiter": 100},
    }
    return optimize.minimize(objective, start, method="L-BFGS-B", **settings).x


def judge(problem: Problem) -> tuple[str, float]:
    """The outcome, and by how many times `tol` the rival's objective is lower."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        model = problem.model.fit(*problem.arguments)
    kinds = {warning.category for warning in caught} - {
        me.SeparationWarning,
        me.CollinearityWarning,
    }
    if kinds:
        return "warned" if kinds == {ConvergenceWarning} else "other warnings", 0.0
    with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
        rival = Rival(problem)
        ours = rival.weights_of(model)
        null = np.zeros(ours.shape)
        if getattr(model, "link_", None) in ("identity", "inverse"):
            null[-1] = (problem.arguments[1].mean() or 1) ** (-1 if model.link_ == "inverse" else 1)
        best = min(rival.best_from(ours), rival.best_from(null))
        excess = (rival.value(ours) - best) / max(best, problem.least) / model.tol
    return "within tol" if excess <= 1 else "WORSE", excess


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.optima", description=__doc__)
    parser.add_argument("--problems", type=int, default=1000)
    parser.add_argument("--first-seed", type=int, default=0)
    arguments = parser.parse_args()
    outcomes = collections.defaultdict(list)
    for seed in range(arguments.first_seed, arguments.first_seed + arguments.problems):
        problem = draw(seed)
        outcome, excess = judge(problem)
        outcomes[problem.kind].append((outcome, excess))
        if outcome not in ("within tol", "warned"):
            print(f"seed {seed}, {problem.kind}: {outcome}, {excess:.3g}", file=sys.stderr)
    print("| model | outcomes | largest gap, in units of `tol` |\n|---|---|---|")
    for kind, results in sorted(outcomes.items()):
        counts = collections.Counter(outcome for outcome, _ in results).most_common()
        shown = ", ".join(f"{count} {outcome}" for outcome, count in counts)
        print(f"| {kind} | {shown} | {max(0, *(excess for _, excess in results)):.2g} |")
    good = ("within tol", "warned")
    return int(any(outcome not in good for results in outcomes.values() for outcome, _ in results))


if __name__ == "__main__":
    sys.exit(main())
