"""Probability product kernels, ∫ f(x)^ρ g(x)^ρ dx, between distributions."""

from numbers import Real
from typing import Any

import numpy as np
from sklearn.utils import check_array

from sktopic._sklearn import Interval, validate_params
from sktopic.dpp._checks import check_covariances
from sktopic.dpp._gaussian import covariance_log_dets, log_det_and_gradients, log_similarities
from sktopic.dpp._logdet import RIDGE

_POSITIVE = Interval(Real, 0, None, closed="neither")
_GAUSSIANS = {
    "means": ["array-like"],
    "covariances": ["array-like", _POSITIVE],
    "kernel_power": [_POSITIVE],
}


@validate_params(
    {"distributions": ["array-like"], "kernel_power": [_POSITIVE], "normalize": ["boolean"]},
    prefer_skip_nested_validation=True,
)
def discrete_kernel(
    distributions: Any, kernel_power: float = 0.5, *, normalize: bool = True
) -> np.ndarray:
    """Return the probability product kernel between discrete distributions, such as topics.

    Parameters
    ----------
    distributions : array-like of shape (n_items, n_outcomes)
        Non-negative rows; each is divided by its sum.
    kernel_power : float, default=0.5
        The power ρ in ``sum((p * q) ** ρ)``. At 0.5 that is the Bhattacharyya coefficient.
    normalize : bool, default=True
        Scale the kernel to have ones on its diagonal.

    Returns
    -------
    ndarray of shape (n_items, n_items)

    Examples
    --------
    >>> discrete_kernel([[0.5, 0.5, 0], [0, 0.5, 0.5]]).round(3).tolist()
    [[1.0, 0.5], [0.5, 1.0]]
    """
    rows = check_array(
        distributions, dtype=np.float64, ensure_non_negative=True, input_name="distributions"
    )
    if not rows.any(axis=1).all():
        raise ValueError("distributions has a row of zeros.")
    # Scaled first, so that a high power cannot underflow a whole row.
    rows = rows / rows.max(axis=1, keepdims=True)
    features = rows**kernel_power
    scales = np.linalg.norm(features, axis=1) if normalize else rows.sum(axis=1) ** kernel_power
    features /= scales[:, None]
    return features @ features.T


@validate_params(_GAUSSIANS | {"normalize": ["boolean"]}, prefer_skip_nested_validation=True)
def gaussian_kernel(
    means: Any, covariances: Any, kernel_power: float = 0.5, *, normalize: bool = True
) -> np.ndarray:
    """Return the probability product kernel between Gaussian distributions.

    Parameters
    ----------
    means : array-like of shape (n_items, n_features)
        The means.
    covariances : float or array-like
        One variance σ² for all, which gives ``exp(-ρ |μ₁ - μ₂|² / 4σ²)`` once normalised, or an
        array of shape (n_items,), (n_items, n_features) or (n_items, n_features, n_features)
        for spherical, diagonal or full covariances, as in a Gaussian mixture.
    kernel_power : float, default=0.5
        The power ρ in ``∫ (f g) ** ρ``. At 0.5 that is the Bhattacharyya coefficient.
    normalize : bool, default=True
        Scale the kernel to have ones on its diagonal.

    Returns
    -------
    ndarray of shape (n_items, n_items)

    Examples
    --------
    >>> gaussian_kernel([[0], [2]], 1.0).round(3).tolist()
    [[1.0, 0.607], [0.607, 1.0]]
    """
    means, covariances = _check_gaussians(means, covariances)
    logs = log_similarities(means, covariances, kernel_power)
    if not normalize:
        d = means.shape[1]
        spreads = covariances if np.ndim(covariances) else np.full(means.shape, covariances)
        log_volumes = covariance_log_dets(spreads) + d * np.log(2 * np.pi)
        diagonal = (0.5 - kernel_power) * log_volumes - d / 2 * np.log(2 * kernel_power)
        logs += (diagonal + diagonal[:, None]) / 2
    return np.exp(logs)


@validate_params(
    _GAUSSIANS | {"ridge": [Interval(Real, 0, None, closed="left")]},
    prefer_skip_nested_validation=True,
)
def gaussian_log_det(
    means: Any, covariances: Any, kernel_power: float = 0.5, ridge: float = RIDGE
) -> tuple[float, np.ndarray, Any]:
    """Return the DPP prior's log-determinant for a set of Gaussians, and its gradient.

    Parameters
    ----------
    means : array-like of shape (n_items, n_features)
        The means.
    covariances : float or array-like
        In any form that `gaussian_kernel` takes.
    kernel_power : float, default=0.5
        The power ρ of the probability product kernel.
    ridge : float, default=1e-5
        Added to the diagonal of the normalised kernel.

    Returns
    -------
    value : float
        The log-determinant: about 0 if no two Gaussians overlap, and lower the more they do.
    by_means : ndarray of shape (n_items, n_features)
        Its derivative by `means`.
    by_covariances : float or ndarray
        Its derivative by `covariances`, in their shape.

    Examples
    --------
    >>> value, by_means, _ = gaussian_log_det([[0], [2]], 1.0)
    >>> round(value, 3), by_means.round(3).tolist()
    (-0.459, [[-0.582], [0.582]])
    """
    value, by_means, by_covariances = log_det_and_gradients(
        *_check_gaussians(means, covariances), kernel_power, ridge
    )
    spherical = np.ndim(covariances) == 1
    return value, by_means, by_covariances.sum(axis=1) if spherical else by_covariances


def _check_gaussians(means: Any, covariances: Any) -> tuple[np.ndarray, Any]:
    means = check_array(means, dtype=np.float64, input_name="means")
    if isinstance(covariances, Real):
        return means, float(covariances)
    return means, check_covariances(covariances, len(means), means.shape[1], "covariances")
