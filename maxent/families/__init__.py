"""Exponential families: the maximum-entropy distributions that have names."""

from maxent.families.counts import Bernoulli, Multinomial, Poisson
from maxent.families.family import Family
from maxent.families.matrices import Gaussian, Wishart
from maxent.families.positive import Beta, Dirichlet, Exponential, Gamma

__all__ = [
    "Bernoulli",
    "Beta",
    "Dirichlet",
    "Exponential",
    "Family",
    "Gamma",
    "Gaussian",
    "Multinomial",
    "Poisson",
    "Wishart",
]
