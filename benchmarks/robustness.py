"""Fits seeded random feasible problems, and checks each result by independent integration.

Run `python -m benchmarks.robustness`.
"""

from __future__ import annotations

import argparse
import time
from collections import Counter
from itertools import pairwise
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from scipy.special import softmax

import maxent as me

KINDS = ["finite", "integers", "all integers", "interval", "half-line", "line"]
_POINTS, _WEIGHTS = np.polynomial.legendre.leggauss(20)


class _Power(int):
    def __call__(self, u: Any) -> Any:
        return u ** int(self)


def _rule(kind: str, cuts: list[float], width: float) -> tuple[np.ndarray, np.ndarray]:
    """Nodes and weights in standard units: every integer, or a fixed Gauss-Legendre grid."""
    if kind in KINDS[:3]:
        low, high = {"finite": (0, 4), "integers": (0, 150), "all integers": (-150, 150)}[kind]
        nodes = np.arange(int(low * width), int(high * width) + 1) / width
        return nodes, np.ones(len(nodes))
    low, high = {"interval": (0, 4), "half-line": (0, 150), "line": (-150, 150)}[kind]
    edges = np.concatenate([np.linspace(low, high, 3001), 2.0 ** -np.arange(150), cuts])
    start, end = np.array(list(pairwise(np.unique(edges)))).T[:, :, None]
    return (start + (end - start) * (_POINTS + 1) / 2).ravel(), (
        (end - start) * _WEIGHTS / 2
    ).ravel()


def attempt(seed: int) -> tuple[str, str, float]:
    """A random member of an exponential family gives the targets, so a maximum exists."""
    rng = np.random.default_rng(seed)
    kind = KINDS[seed % len(KINDS)]
    is_discrete, is_two_sided = kind in KINDS[:3], kind in ("all integers", "line")
    width = float(np.round(10 ** rng.uniform(0.7, 3)))
    scale = width if "integers" in kind else 10 ** rng.uniform(-6, 6)
    a, b, kink = np.sort(rng.uniform(0.2, 2.5, 3)).tolist()
    top = int(rng.choice([2, 4, 6] if is_two_sided else [1, 2, 3, 4]))
    pool = [(_Power(k), rng.normal() / k) for k in range(1, top)] + [
        (lambda u: u > a, rng.normal()),
        (lambda u: (u > a) & (u < b + 0.3), rng.normal()),
        (lambda u: np.log(1 + u**2), rng.normal()),
    ]
    pool += [(lambda u: abs(u - kink), rng.normal() / 2)] * (top > 1)
    pool += [(np.log, rng.uniform(-0.6, 3))] * (kind in ("interval", "half-line"))
    chosen = [pool[k] for k in rng.permutation(len(pool))[: rng.integers(8)]]
    functions, multipliers = zip((_Power(top), -rng.uniform(0.5, 2) / top), *chosen, strict=True)
    nodes, weights = _rule(kind, [a, b + 0.3, kink], width)
    values = np.array([f(nodes) for f in functions], dtype=float)
    targets = values @ softmax(np.array(multipliers) @ values + np.log(weights))
    x: Any = {
        "finite": lambda: me.Finite(nodes * scale),
        "integers": lambda: me.Integers(0, np.inf),
        "all integers": me.Integers,
        "interval": lambda: me.Real(0, 4 * scale),
        "half-line": lambda: me.Real(0, np.inf),
        "line": me.Real,
    }[kind]()
    # Powers are stated in the variable's own units, as a user would.
    constraints = [
        me.E(f(x)) == target * f(scale) if isinstance(f, _Power) else me.E(f(x / scale)) == target
        for f, target in zip(functions, targets, strict=True)
    ]
    start = time.perf_counter()
    try:
        result = me.fit(constraints)
    except (me.InfeasibleError, me.NoMaximumError, me.ConvergenceError) as error:
        return kind, type(error).__name__, time.perf_counter() - start
    seconds = time.perf_counter() - start
    points = np.rint(nodes * scale) if "integers" in kind else nodes * scale
    mass = result.pmf(points) if is_discrete else result.pdf(points) * weights * scale
    spread = np.sqrt((values - targets[:, None]) ** 2 @ mass)
    holds = np.abs(values @ mass - targets) <= 1e-8 * spread + 1e-13 * np.abs(targets)
    return kind, "solved" if holds.all() and abs(mass.sum() - 1) < 1e-9 else "MISSED", seconds


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.robustness", description=__doc__)
    parser.add_argument("--problems", type=int, default=1000)
    results = Parallel(-1)(delayed(attempt)(seed) for seed in range(parser.parse_args().problems))
    print("| support | outcomes | median ms | slowest ms |\n|---|---|---|---|")
    for kind in KINDS:
        outcomes, seconds = zip(*(own for name, *own in results if name == kind), strict=True)
        shown = ", ".join(f"{count} {outcome}" for outcome, count in Counter(outcomes).items())
        print(f"| {kind} | {shown} | {np.median(seconds) * 1e3:.0f} | {max(seconds) * 1e3:.0f} |")
    print("Unsolved seeds:", [seed for seed, own in enumerate(results) if own[1] != "solved"])


if __name__ == "__main__":
    main()
