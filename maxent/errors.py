"""The ways a fit can fail."""

from __future__ import annotations


class InfeasibleError(ValueError):
    """No distribution meets the constraints.

    `conflict` holds the text of constraints that cannot hold together, none of which can be
    dropped.
    """

    def __init__(self, message: str, conflict: tuple[str, ...] = ()) -> None:
        super().__init__(message)
        self.conflict = conflict


class NoMaximumError(ValueError):
    """Distributions meet the constraints, but none of them has the most entropy.

    `supremum` is the bound that they approach, which may be infinite. With a prior, it is the
    bound on minus the KL divergence.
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
