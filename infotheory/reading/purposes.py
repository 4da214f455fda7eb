"""What a function needs of its columns."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

from infotheory.columns.sample import Axes
from infotheory.reading.binning import default_bins
from infotheory.reading.gaps import Kind, Task, drops_gaps
from infotheory.reading.options import Options

# How many bins the quantity at a position gets, of those without `bins=`, in a sample of size n.
DefaultBins: TypeAlias = Callable[[int, Sequence[int], float], int | None]
ManyWhole: TypeAlias = Literal["labels", "quantity", "either", "raise"]

# Each reading is counted against every other column, and more codes would outweigh all the rest.
MOST_CODES_IN_A_MATRIX = 1 << 14


@dataclass(frozen=True, slots=True)
class Purpose:
    """`many_whole` is how to read many distinct whole numbers, which may be codes or a quantity.

    With `all_numbers`, even a few distinct numbers are a quantity. One that gets no bins stays
    continuous if the function `takes_continuous` ones. `roles` are the positions of its target or
    its conditions. Unless it `is_joint`, each column or pair has rows of its own.
    """

    task: Task = "measure"
    many_whole: ManyWhole = "raise"
    all_numbers: bool = False
    default_bins: DefaultBins | None = None
    takes_continuous: bool = False
    roles: Axes = ()
    is_joint: bool = True

    @classmethod
    def of_raw_table(cls, task: Task, is_adjusted: bool, target: Axes = ()) -> Purpose:
        """Quantities are binned. Only scores that allow for chance can choose between readings."""
        many_whole: ManyWhole = "either" if is_adjusted else "quantity"
        return cls(task, many_whole, default_bins=_usual_bins, roles=target, is_joint=bool(target))

    @property
    def is_of_raw_table(self) -> bool:
        return self.default_bins is _usual_bins

    @property
    def most_codes(self) -> float:
        """Whole numbers with more values than this are not tried as codes."""
        return MOST_CODES_IN_A_MATRIX if self.task == "matrix" else math.inf

    def many_whole_at(self, position: int) -> ManyWhole:
        """Codes that are read as a quantity leave most of what they explain to the variables."""
        is_condition = self.task != "ranking" and position in self.roles
        return "raise" if is_condition and self.many_whole == "either" else self.many_whole

    def drops_gaps(self, options: Options, position: int, kind: Kind) -> bool:
        return drops_gaps(options.missing, self.task, kind, position in self.roles)


def _usual_bins(position: int, quantities: Sequence[int], n: float) -> int:
    return default_bins(n)
