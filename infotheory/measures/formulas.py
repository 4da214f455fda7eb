"""A call of a measure, restated as a sum of entropies, so that an interval can take it apart."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from infotheory.arguments import ANY_DATA, COUNTING, Request, Source, spread_out, with_given
from infotheory.columns.sample import Axes, all_axes
from infotheory.distributions.points import Points
from infotheory.measures.entropy import (
    conditional_entropy,
    continuous_request,
    differential_entropy,
    entropy,
    joint_entropy,
    numbered,
)
from infotheory.measures.information import (
    halves,
    information_correlation,
    information_request,
    interaction_information,
    interaction_request,
    locate_information,
    mutual_information,
    total_correlation,
)
from infotheory.partitions.sample import Observations
from infotheory.reading.options import Options


class Information(NamedTuple):
    """I(X;Y|Z), with a sign."""

    sign: int
    x: Axes
    y: Axes
    given: Axes = ()


@dataclass(frozen=True)
class Formula:
    """The joint `entropy` of some axes, if any, plus some informations."""

    entropy: Axes = ()
    informations: tuple[Information, ...] = ()

    @classmethod
    def of_entropy(cls, y: Axes, given: Axes = ()) -> Formula:
        """H(Y|X) = H(Y) - I(X;Y)."""
        return cls(y, (Information(-1, given, y),) if given else ())

    @property
    def is_difference(self) -> bool:
        """Whether it has informations of both signs, and so no bound at 0."""
        return len({term.sign for term in self.informations}) > 1

    def terms(self) -> dict[Axes, int]:
        """The factor of each joint entropy in it."""
        factors = Counter({tuple(sorted(self.entropy)): 1})
        for sign, x, y, z in self.informations:
            for axes, factor in ((x + z, 1), (y + z, 1), (x + y + z, -1), (z, -1)):
                factors[tuple(sorted(axes))] += sign * factor
        return {axes: factor for axes, factor in factors.items() if axes and factor}

    def ceilings(self) -> list[Formula]:
        """Entropies that it cannot exceed."""
        if len(self.informations) != 1:
            return []
        if self.entropy:
            return [Formula(self.entropy)]
        _, x, y, given = self.informations[0]
        return [Formula.of_entropy(x, given), Formula.of_entropy(y, given)]

    def value(self, source: Source) -> float:
        """Noise may take an information below 0 here, so that its spread shows."""
        total = source.entropy(self.entropy) if self.entropy else 0.0
        for sign, x, y, given in self.informations:
            if isinstance(source, Points):
                total += sign * source.information(x, y, given, floor=False)
            else:
                total += sign * source.information(x, y, given)
        return total


# The request of a call, its variables as they were passed, and what it asks of them.
Restated = tuple[Request, Observations | Source, Formula]


def for_interval(request: Request) -> Request:
    """Whatever the estimator, an interval depends on the sample size."""
    return replace(request, size_is_for="An interval")


def _entropy(call: Mapping[str, Any], options: Options) -> Restated:
    request = for_interval(Request.of(options, call["estimator"], COUNTING, "labels"))
    found, groups = request.locate(numbered(call.get("xs") or (call["x"],)), call["data"])
    return request, found, Formula(all_axes(groups))


def _differential_entropy(call: Mapping[str, Any], options: Options) -> Restated:
    request = for_interval(continuous_request(options, call["estimator"]))
    found, (axes,) = request.locate({"x": call["x"]}, call["data"])
    return request, found, Formula(axes)


def _conditional_entropy(call: Mapping[str, Any], options: Options) -> Restated:
    request = for_interval(Request.of(options, call["estimator"], ANY_DATA))
    named, data = spread_out(("y", "given"), (call["y"], call["given"]), call["data"])
    found, groups = request.locate(with_given({"y": named["y"]}, named["given"]), data)
    return request, found, Formula.of_entropy(*groups)


def _mutual_information(call: Mapping[str, Any], options: Options) -> Restated:
    variables = call["x"], call["y"], call["given"]
    request = for_interval(information_request(options, call["estimator"]))
    request, found, axes = locate_information(*variables, call["data"], request)
    return request, found, Formula(informations=(Information(1, *axes),))


def _information_correlation(call: Mapping[str, Any], options: Options) -> Restated:
    """The information that it is a function of."""
    request = for_interval(continuous_request(options, call["estimator"]))
    found, (x, y) = request.locate(*spread_out(("x", "y"), (call["x"], call["y"]), call["data"]))
    return request, found, Formula(informations=(Information(1, x, y),))


def _total_correlation(call: Mapping[str, Any], options: Options) -> Restated:
    request = for_interval(Request.of(options, call["estimator"], ANY_DATA))
    found, groups = request.locate(numbered(call["xs"]), call["data"])
    return request, found, Formula(informations=tuple(Information(1, *h) for h in halves(groups)))


def _interaction_information(call: Mapping[str, Any], options: Options) -> Restated:
    request = for_interval(interaction_request(options, call["estimator"]))
    variables = call["x"], call["y"], call["z"]
    found, (x, y, z) = request.locate(*spread_out(("x", "y", "z"), variables, call["data"]))
    terms = Information(1, x, y, z), Information(-1, x, y)
    return request, found, Formula(informations=terms)


RESTATE: dict[Callable[..., Any], Callable[[Mapping[str, Any], Options], Restated]] = {
    entropy: _entropy,
    joint_entropy: _entropy,
    conditional_entropy: _conditional_entropy,
    differential_entropy: _differential_entropy,
    mutual_information: _mutual_information,
    information_correlation: _information_correlation,
    total_correlation: _total_correlation,
    interaction_information: _interaction_information,
}
