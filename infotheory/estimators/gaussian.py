"""Entropy, information and divergence of a normal distribution, from its covariance."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from infotheory.runtime.arrays import Array

# A variable with less than this share of its variance left is a linear function of the others.
DETERMINED = 1e-13

_STANDARD_ENTROPY = 0.5 * math.log(2 * math.pi * math.e)


def rescaled(cov: Array, exponents: Array) -> Array:
    """The covariance once each variable is multiplied by 2^exponent, which rounds nothing."""
    scaled: Array = np.ldexp(cov, exponents + exponents[:, None])
    return scaled


def standardised(cov: Array) -> tuple[Array, Array]:
    """The covariance with each variable in units of 2^exponent, near its sd, and the exponents."""
    exponents = np.frexp(cov.diagonal())[1] // 2
    return rescaled(cov, -exponents), exponents


def residual_variances(cov: Array, order: Sequence[int], least: float = DETERMINED) -> Array:
    """The variance of each variable given those before it; 0 where they determine it."""
    # Gaussian elimination, which leaves the covariance of the rest given those before.
    residual = cov[np.ix_(order, order)]
    floor = least * np.diag(residual)
    variances = np.zeros(len(order))
    for k in range(len(order)):
        if residual[k, k] > floor[k]:
            variances[k] = residual[k, k]
            slopes = residual[k + 1 :, k] / residual[k, k]
            residual[k + 1 :, k + 1 :] -= np.outer(slopes, residual[k, k + 1 :])
    return variances


def entropy(cov: Array, y: Sequence[int], given: Sequence[int] = ()) -> float:
    """h(Y|Z) = ½ Σ ln(2πe·σ²), over the residual variances of Y. It is -inf if one is 0."""
    variances = residual_variances(cov, [*given, *y])[len(given) :]
    if not variances.all():
        return -math.inf
    return float(0.5 * np.log(variances).sum() + len(y) * _STANDARD_ENTROPY)


def information(cov: Array, x: Sequence[int], y: Sequence[int], given: Sequence[int] = ()) -> float:
    """I(X;Y|Z) = h(Y|Z) - h(Y|X,Z), over the part of Y that neither Z nor the rest of Y fixes."""
    variances = residual_variances(cov, [*given, *y])[len(given) :]
    free = [axis for axis, variance in zip(y, variances, strict=True) if variance > 0]
    return max(entropy(cov, free, given) - entropy(cov, free, [*given, *x]), 0.0)


def kl_divergence(p_mean: Array, p_cov: Array, q_mean: Array, q_cov: Array) -> float:
    """KL(p‖q). It is inf unless both lie on the same flat, and otherwise is taken within it.

    KL = ½ (tr(Σq⁻¹ M) - d) + h(q) - h(p), where M is p's second moment about q's mean.
    """
    p_cov, p_exponents = standardised(p_cov)
    q_cov, q_exponents = standardised(q_cov)
    change_of_units = p_exponents - q_exponents
    with np.errstate(over="ignore", invalid="ignore"):
        shift = np.ldexp(p_mean - q_mean, -q_exponents)
        moment = rescaled(p_cov, change_of_units) + np.outer(shift, shift)
    # If p's spread overflows in q's units, so does the divergence.
    if not np.isfinite(moment).all() or shift[np.diag(q_cov) == 0].any():
        return math.inf
    # Both lie on the same flat if p, q and a mixture of them leave the same variables free.
    axes = _free_axes(q_cov)
    mixture = q_cov + moment / max(_largest_ratio(moment, q_cov), 1)
    if _free_axes(p_cov) != axes or _free_axes(mixture) != axes:
        return math.inf
    within = np.ix_(axes, axes)
    trace = float(np.trace(np.linalg.solve(q_cov[within], moment[within])))
    log_units = math.log(2) * int(change_of_units[axes].sum())
    entropy_difference = entropy(q_cov, axes) - entropy(p_cov, axes) - log_units
    return max((trace - len(axes)) / 2 + entropy_difference, 0.0)


def _free_axes(cov: Array) -> list[int]:
    """The variables that those before them do not determine."""
    variances = residual_variances(cov, range(len(cov)))
    return [axis for axis, variance in enumerate(variances) if variance > 0]


def _largest_ratio(cov: Array, reference: Array) -> float:
    """Of a variable's variance to that in the reference."""
    varies = np.diag(reference) > 0
    return float(np.max(np.diag(cov)[varies] / np.diag(reference)[varies], initial=0))
