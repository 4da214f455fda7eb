"""The ways a fit can fail."""

from __future__ import annotations


class InfeasibleError(ValueError):
    """No distribution meets the constraints.

    Attributes
    ----------
    conflict : tuple of str
        Constraints that cannot hold together, though without any one of them the rest can.
    """

    def __init__(self, message: str, conflict: tuple[str, ...] = ()) -> None:
        super().__init__(message)
        self.conflict = conflict


class NoMaximumError(ValueError):
    """Distributions meet the constraints, but none of them has the most entropy.

    Attributes
    ----------
    supremum : float
        The entropy that they approach, which may be infinite. With a prior, it is the bound on
        minus the KL divergence.
    """

    def __init__(self, message: str, supremum: float = float("nan")) -> None:
        super().__init__(message)
        self.supremum = supremum


class ConvergenceError(RuntimeError):
    """The solver found neither a solution nor a proof that there is none."""


class SeparationWarning(UserWarning):
    """Some rows are predicted perfectly, so some coefficients have no finite best value."""


class CollinearityWarning(UserWarning):
    """Some columns repeat others, and were left out."""
