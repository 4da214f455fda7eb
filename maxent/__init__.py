"""Maximum-entropy distributions: state what you know, and assume nothing else."""

from maxent.distributions.fitting import fit
from maxent.errors import ConvergenceError, InfeasibleError
from maxent.language.constraints import E, P
from maxent.language.variables import Finite

__all__ = ["ConvergenceError", "E", "Finite", "InfeasibleError", "P", "fit"]
