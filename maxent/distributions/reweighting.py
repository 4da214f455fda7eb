"""`reweight`: maximum entropy over the rows of a table."""

from __future__ import annotations

import math
import numbers
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from infotheory import InputError
from infotheory.internal import (
    Array,
    Column,
    ColumnReader,
    Numbers,
    Weights,
    as_html,
    combine,
    examples_of,
    is_frame,
    kish_size,
    refuse_dask,
    renumber,
    to_floats,
)
from maxent.distributions.diagnosis import explain, show_range
from maxent.distributions.features import Features
from maxent.distributions.inequalities import ActiveSet
from maxent.distributions.margins import Margin, common_total, read_margin
from maxent.distributions.rows import Rows
from maxent.distributions.solve import Solution, bound, solve

MOST_TARGETS = 10_000


@dataclass(frozen=True)
class Reweighting:
    """`weights` has mean 1, or sums to the margins' total. `effective_size` is Kish's."""

    weights: pd.Series
    effective_size: float
    _summary: pd.DataFrame

    def summary(self) -> pd.DataFrame:
        """Each mean and share: its target, its value before and after, and its multiplier."""
        return self._summary.copy()

    def __repr__(self) -> str:
        weights, size = self.weights, f"effective size {self.effective_size:,.1f}"
        spread = f"weights {weights.min():.3g} to {weights.max():.3g}"
        return f"<Reweighting of {len(weights):,} rows: {size}, {spread}>"

    def _repr_html_(self) -> str:
        return as_html(self, self._summary)


class _Mean(NamedTuple):
    name: Any
    values: Array
    low: float
    high: float

    def describe(self) -> str:
        target = (
            f"== {self.low:.15g}" if self.low == self.high else f"in [{self.low:g}, {self.high:g}]"
        )
        return f"the mean of {self.name!r} {target}"


def reweight(
    df: Any,
    means: Mapping[Any, Any] | None = None,
    margins: Mapping[Any, Any] | None = None,
    weights: Any = None,
    bounds: tuple[float, float] | None = None,
) -> Reweighting:
    """The row weights closest to `weights`, in KL divergence, that match some means and margins.

    This is raking (Deming and Stephan, 1940) and entropy balancing (Hainmueller, 2012). `means`
    maps a column to a target or a (low, high) pair. `margins` maps a column, or a tuple of them, to
    the shares or totals of its labels. Shares within 1% of summing to 1 are taken as rounded.
    `bounds` limits each weight's ratio to its base, when both are scaled to the same sum.

    >>> df = pd.DataFrame({"sex": ["F", "M", "M", "M"], "age": [30, 20, 40, 60]})
    >>> reweight(df, margins={"sex": {"F": 0.5, "M": 0.5}}).weights.round(3).tolist()
    [2.0, 0.667, 0.667, 0.667]
    """
    refuse_dask(df, "df")
    if not is_frame(df):
        raise InputError(f"df must be a pandas or Polars DataFrame, not a {type(df).__name__}.")
    table = ColumnReader(df)
    base = (
        np.broadcast_to(1.0, len(df))
        if weights is None
        else Weights.read(table.column(weights, "weights")).values
    )
    used = None if base.all() else np.flatnonzero(base)

    def columns(names: Any, argument: str) -> list[Column]:
        found = [c if used is None else c.take(used) for c in table.columns(names, argument)]
        for column in found:
            if column.gaps is not None and column.gaps.any():
                raise InputError(
                    f"{argument}: {column.name!r} is missing in {column.gaps.sum():,} rows. Drop "
                    "those rows, or fill them in."
                )
        return found

    stated_means = [
        _read_mean(columns([name], "means")[0], target) for name, target in _items(means, "means")
    ]
    stated = [
        read_margin(name, columns(name, "margins"), own) for name, own in _items(margins, "margins")
    ]
    total = common_total(stated) or len(df)
    problem = _Problem(
        stated_means, stated, base if used is None else base[used], _read_bounds(bounds)
    )
    shares, summary = problem.solve()
    size, result = kish_size(shares, np.square(shares)), np.multiply(shares, total, out=shares)
    if used is not None:
        result = np.bincount(used, result, len(df))
    series = pd.Series(result, getattr(df, "index", None), name="weight", copy=False)
    return Reweighting(series, size, summary)


def _items(setting: Any, argument: str) -> Any:
    if setting is not None and not isinstance(setting, Mapping | pd.Series):
        raise InputError(f"{argument} must be a dict by column, not a {type(setting).__name__}.")
    return [] if setting is None else setting.items()


def _read_mean(column: Column, target: Any) -> _Mean:
    ends = list(target) if isinstance(target, tuple | list) else [target, target]
    if len(ends) == 2:
        ends = [
            limit if end is None else end
            for end, limit in zip(ends, (-math.inf, math.inf), strict=True)
        ]
    is_range = len(ends) == 2 and all(isinstance(end, numbers.Real) for end in ends)
    if not is_range or not ends[0] <= ends[1] or not any(map(math.isfinite, ends)):
        raise InputError(
            f"means: the target of {column.name!r} must be a number or (low, high), not {target!r}."
        )
    if isinstance(column, Numbers):
        column.check_finite()
        if column.time_type is not None:
            raise InputError(f"means: {column.name!r} holds times. Convert it to numbers first.")
    return _Mean(column.name, to_floats(column, "Columns in means"), float(ends[0]), float(ends[1]))


def _read_bounds(bounds: Any) -> tuple[float, float] | None:
    if bounds is None:
        return None
    if np.shape(bounds) != (2,) or None in bounds or not 0 <= bounds[0] < 1 < bounds[1]:
        raise InputError(f"bounds must be (low, high), with 0 ≤ low < 1 < high, not {bounds!r}.")
    return float(bounds[0]), float(bounds[1])


class _Problem:
    """One constraint for each mean, and then one for each whole margin."""

    def __init__(
        self,
        means: list[_Mean],
        margins: list[Margin],
        base: Array,
        bounds: tuple[float, float] | None,
    ) -> None:
        self.means, self.margins, self.bounds = means, margins, bounds
        is_flat = base.min() == base.max()
        self.base = prior = (
            np.broadcast_to(1 / len(base), len(base)) if is_flat else base / base.sum()
        )
        levels = [(share, share, 0.0) for margin in margins for share in margin.shares]
        if len(levels) + len(means) > MOST_TARGETS:
            raise InputError(f"There are more than {MOST_TARGETS:,} targets. Merge rare labels.")
        self.rows = Rows.of([(mean.low, mean.high, 0.0) for mean in means] + levels)
        sizes = [1] * len(means) + [len(margin.shares) for margin in margins]
        self.constraint = np.repeat(np.arange(len(sizes)), sizes)[self.rows.owners]
        codes, self.cell = [margin.codes for margin in margins], None
        if margins and not means:  # Rows that agree in every margin are one state.
            self.cell, cells = renumber(combine([(m.codes, len(m.shares)) for m in margins])[0])
            examples = examples_of(self.cell, cells)
            codes, prior = [own[examples] for own in codes], np.bincount(self.cell, prior)
        columns = [means[owner].values for owner in self.rows.owners if owner < len(means)]
        indicators = _indicators(codes, sizes[len(means) :]) if margins else None
        self.prior, targets = prior, self.rows.targets
        log_prior = None if is_flat and bounds is None and self.cell is None else np.log(prior)
        self.features = Features(
            columns, targets, np.abs(targets), len(prior), log_prior, indicators
        )

    def solve(self) -> tuple[Array, pd.DataFrame]:
        count = len(self.means) + len(self.margins)
        solution = self._solve(list(range(count + 1)))
        if solution is None:
            texts = [mean.describe() for mean in self.means] + [m.describe() for m in self.margins]
            texts += [] if self.bounds is None else [f"bounds={self.bounds}"]
            raise explain(texts, lambda chosen: self._solve(chosen) is not None, self._reason)
        logs = solution.everywhere(self.features.states)
        shares = np.exp(logs, out=logs)
        names = [f"mean of {mean.name}" for mean in self.means]
        names += [f"{m.name} = {label}" for m in self.margins for label in m.labels]
        first = np.unique(self.rows.owners, return_index=True)[1]
        before, after = (
            (self.features.means(p) + self.rows.targets)[first]
            for p in (np.ascontiguousarray(self.prior), shares)
        )
        targets = self.rows.targets[first]
        for position, mean in enumerate(self.means):
            targets[position] = min(max(after[position], mean.low), mean.high)
        multipliers = self.rows.by_constraint(solution.multipliers, len(names))
        columns = {
            "target": targets,
            "before": before,
            "achieved": after,
            "multiplier": multipliers,
        }
        if self.cell is not None:
            shares = self.base * (shares / self.prior)[self.cell]
        return shares, pd.DataFrame(columns, pd.Index(names, name="constraint"))

    def _solve(self, chosen: list[int]) -> Solution | None:
        """The constraint after the last stands for the bounds."""
        own = np.flatnonzero(np.isin(self.constraint, chosen))
        bounds = self.bounds if len(self.means) + len(self.margins) in chosen else None

        def solver(features: Features, _: Array) -> Solution | None:
            free = solve(features)
            return free if free is None or bounds is None else bound(features, bounds, free)

        return ActiveSet(
            self.features.select(own), self.rows.sides[own], self.rows.noise[own], solver
        ).solve()

    def _reason(self, conflict: list[int]) -> str:
        if len(conflict) == 1 and conflict[0] < len(self.means):
            name, values, low, high = self.means[conflict[0]]
            least, most = float(values.min()), float(values.max())
            return f"{name!r} lies in {show_range(least, most, min(max(least, low), high))}"
        if len(self.means) + len(self.margins) in conflict:
            return "no weights within those bounds reach the targets. Widen the bounds"
        return "no weighting of these rows reaches them all. Merge labels, or drop a target"


def _indicators(codes: list[Array], sizes: list[int]) -> Any:
    from scipy import sparse

    columns = np.column_stack(codes).astype(np.int32) + np.cumsum([0, *sizes[:-1]], dtype=np.int32)
    starts = np.arange(0, columns.size + 1, len(codes))
    return sparse.csr_array(
        (np.ones(columns.size), columns.ravel(), starts), (len(columns), sum(sizes))
    )
