"""The normalised product kernel between Gaussians, and its log-determinant's gradient.

With δ = μ₁ - μ₂ and C = Σ₁ + Σ₂,

    ln R = ¼ ln det Σ₁ + ¼ ln det Σ₂ - ½ ln det(C / 2) - ½ ρ δᵀ C⁻¹ δ.

Covariances are (n, d, d) matrices, (n, d) diagonals, or one variance shared by all. Nothing here
checks its input.
"""

from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from sktopic.dpp._logdet import unchecked_log_det

# Smaller similarities change no determinant, and their products would be slow subnormal numbers.
_SMALLEST_LOG = -50.0
# A pair with a smaller weight adds nothing to the gradient, which spares inverting its C.
_SMALLEST_WEIGHT = 1e-16
# Beyond this squared length, |a|² - 2 a·b + |b|² rounds away the gap between close means.
_LARGEST_EXPANDED = 1e5


def covariance_log_dets(covariances: np.ndarray) -> np.ndarray:
    """Return ln det of each covariance; raise LinAlgError unless all are positive definite."""
    if covariances.ndim == 3:
        return 2 * np.log(np.linalg.cholesky(covariances).diagonal(axis1=1, axis2=2)).sum(axis=1)
    if not (covariances > 0).all():
        raise np.linalg.LinAlgError("A variance is not positive.")
    return np.log(covariances).sum(axis=1)


def log_similarities(means: np.ndarray, covariances: Any, kernel_power: float) -> np.ndarray:
    """Return ln R for all pairs."""
    if np.ndim(covariances) == 0:
        scaled = _centred(means) * np.sqrt(kernel_power / (2 * covariances))
        logs = scaled @ scaled.T
        halves = logs.diagonal() / 2
        if halves.max() > _LARGEST_EXPANDED:
            return -cdist(scaled, scaled, "sqeuclidean") / 2
        logs -= halves
        logs -= halves[:, None]
        return np.minimum(logs, 0, out=logs)
    own = (covariance_log_dets(covariances) + means.shape[1] * np.log(2)) / 4
    logs = np.zeros((len(means), len(means)))
    for i in range(1, len(means)):
        pooled, distances = _pool(covariances[i] + covariances[:i], means[i] - means[:i])
        logs[i, :i] = own[i] + own[:i] - (pooled + kernel_power * distances) / 2
    return logs + logs.T


def _centred(means: np.ndarray) -> np.ndarray:
    # One distant mean would drag the average so far that the others' gaps were lost to rounding.
    return means - np.median(means[:: 1 + len(means) // 16], axis=0)


def _pool(sums: np.ndarray, gaps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return ln det C and δᵀ C⁻¹ δ for each pair."""
    if sums.ndim == 2:
        return np.log(sums).sum(axis=1), (gaps**2 / sums).sum(axis=1)
    # NumPy cannot solve a stack of triangular systems, but the last row of the Cholesky factor of
    # C bordered by δ is that solution. The corner only has to keep the whole positive definite.
    n_pairs, d = gaps.shape
    bordered = np.empty((n_pairs, d + 1, d + 1))
    bordered[:, :d, :d] = sums
    bordered[:, d, :d] = bordered[:, :d, d] = gaps
    bordered[:, d, d] = np.finfo(np.float64).max
    factors = np.linalg.cholesky(bordered)
    roots = factors.diagonal(axis1=1, axis2=2)[:, :d]
    return 2 * np.log(roots).sum(axis=1), (factors[:, d, :d] ** 2).sum(axis=1)


def log_det_and_gradients(
    means: np.ndarray, covariances: Any, kernel_power: float, ridge: float
) -> tuple[float, np.ndarray, Any]:
    """Return ``ln det(R + ridge I)`` and its derivatives by the means and by the covariances."""
    logs = log_similarities(means, covariances, kernel_power)
    similarities = np.exp(logs, out=np.zeros_like(logs), where=logs > _SMALLEST_LOG)
    value, weights = unchecked_log_det(similarities, ridge)
    # Half the derivative by a pair's ln R, which stands twice in the matrix.
    weights *= similarities
    np.fill_diagonal(weights, 0)
    totals = weights.sum(axis=1)

    if np.ndim(covariances) == 0:
        centred = _centred(means)
        by_means = kernel_power / covariances * (weights @ centred - totals[:, None] * centred)
        return value, by_means, -np.vdot(weights, logs) / covariances

    full = covariances.ndim == 3
    invert = np.linalg.inv if full else np.reciprocal
    each = (slice(None),) + (None,) * (covariances.ndim - 1)
    by_means = np.zeros_like(means)
    by_covariances = totals[each] / 2 * invert(covariances)
    for i in range(1, len(means)):
        near = np.flatnonzero(np.abs(weights[i, :i]) > _SMALLEST_WEIGHT)
        inverses, gaps = invert(covariances[i] + covariances[near]), means[i] - means[near]
        solved = (inverses @ gaps[:, :, None])[:, :, 0] if full else inverses * gaps
        squares = solved[:, :, None] * solved[:, None, :] if full else solved**2
        pulls = 2 * kernel_power * weights[i, near, None] * solved
        by_means[i] -= pulls.sum(axis=0)
        by_means[near] += pulls
        stretches = weights[i, near][each] * (kernel_power * squares - inverses)
        by_covariances[i] += stretches.sum(axis=0)
        by_covariances[near] += stretches
    return value, by_means, by_covariances
