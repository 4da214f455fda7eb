"""Explains why no distribution fits."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from maxent.errors import ConvergenceError, InfeasibleError


def explain(
    texts: Sequence[str],
    is_feasible: Callable[[list[int]], bool],
    reason: Callable[[list[int]], str],
    suspects: list[int] | None = None,
) -> InfeasibleError:
    """The error for constraints with these texts. Both functions take some of their positions.

    `suspects` are known to conflict, and spare the search among the others.
    """

    def conflicts(chosen: list[int]) -> bool:
        try:
            return not is_feasible(sorted(chosen))
        except ConvergenceError:
            return False

    def shrink(kept: list[int], open_: list[int]) -> list[int]:
        """QuickXplain (Junker, 2004): a least part of `open_` that conflicts along with `kept`."""
        if len(open_) == 1:
            return open_
        early, late = open_[: len(open_) // 2], open_[len(open_) // 2 :]
        if conflicts(kept + early):
            return shrink(kept, early)
        late = shrink(kept + early, late)
        return late if conflicts(kept + late) else shrink(kept + late, early) + late

    conflict = shrink([], suspects or list(range(len(texts))))
    named = tuple(texts[position] for position in conflict)
    if len(named) == 1:
        problem = f"{named[0]} cannot hold"
    else:
        problem = f"{', '.join(named[:-1])} and {named[-1]} cannot hold together"
    why = reason(conflict)
    return InfeasibleError(f"{problem}{': ' * bool(why)}{why}.", named)


def show_range(low: float, high: float, target: float, exact: bool = True) -> str:
    """With enough digits to show that the target is outside."""
    noise = 0 if exact else 1e-12 * max(abs(low), abs(high), abs(target))
    ends = [end if abs(end) > noise else 0.0 for end in (low, high)]
    for digits in range(6, 18):
        shown = [f"{end:.{digits}g}" for end in ends]
        if target in ends or not float(shown[0]) <= target <= float(shown[1]):
            break
    return f"[{shown[0]}, {shown[1]}]"
