"""Weibull topic weights under a Gamma prior (Zhang, Chen, Guo and Zhou 2018)."""

from math import lgamma

import numpy as np

from sktopic._jit import kernel
from sktopic._simd import LANES, exp, load, log, maximum, store
from sktopic.neural._latent import Latent, softmax_columns
from sktopic.neural._special import log_gamma, pad, softplus
from sktopic.neural._sticks import Backward
from sktopic.neural._weights import Arrays, Weights

# The published floor: below it, draws span too many orders of magnitude to learn from.
_SMALLEST_SHAPE = 0.1


class Weibull(Latent):
    """Independent Weibull weights, scaled to sum to 1. Gamma(α, 1) priors make that Dirichlet(α).

    The outputs are the logarithms of the weights' means, then their shapes before a softplus.
    """

    def __init__(self, n_topics: int, prior: float) -> None:
        self.n_topics, self.n_outputs, self._prior = n_topics, 2 * n_topics, prior

    def centre(self, weights: Arrays, outputs: np.ndarray) -> np.ndarray:
        return softmax_columns(outputs[: self.n_topics].astype(np.float64))[0]

    def draw(
        self, weights: Weights, outputs: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray, Backward]:
        uniforms = rng.random((self.n_topics, outputs.shape[1]), np.float32)
        logs, divergences, log_by_shape, *divergence_by = self._terms(outputs, uniforms)
        proportions, backward_to_logs = softmax_columns(logs)

        def backward(by_proportions: np.ndarray, by_divergence: float) -> np.ndarray:
            by_logs = backward_to_logs(by_proportions)
            by_outputs = np.vstack([by_logs, by_logs * log_by_shape])
            return by_outputs + by_divergence * np.vstack(divergence_by)

        return proportions, divergences.sum(axis=0), backward

    def divergence(self, outputs: np.ndarray) -> np.ndarray:
        return self._terms(outputs, np.zeros_like(outputs[: self.n_topics]))[1].sum(axis=0)

    def _terms(self, outputs: np.ndarray, uniforms: np.ndarray) -> np.ndarray:
        offset = lgamma(self._prior) - np.euler_gamma - 1
        return _draw(pad(outputs), pad(uniforms), self._prior, offset)[:, :, : outputs.shape[1]]


@kernel
def _draw(outputs: np.ndarray, uniforms: np.ndarray, prior: float, offset: float) -> np.ndarray:
    """Stack a draw's logarithm, the KL divergence, and their derivatives by the outputs.

    These are the draw's by the shape output, then the divergence's by the mean and shape outputs.
    """
    size, results = uniforms.size, np.empty((5, *uniforms.shape), np.float32)
    for i in range(0, size, LANES):
        log_mean = load(outputs, i)
        shape, slope = softplus(load(outputs, size + i))
        power, mean = 1 / (shape + _SMALLEST_SHAPE), exp(log_mean)
        power_by_output = 0 - power * power * slope
        log_moment, digamma, _ = log_gamma(1 + power)
        log_scale = log_mean - log_moment
        log_noise = log(maximum(0 - log(1 - load(uniforms, i)), 1e-8))
        divergence = prior * (np.euler_gamma * power - log_scale) - log(power) + mean + offset
        by_power = prior * (np.euler_gamma + digamma) - 1 / power
        store(results, i, log_scale + power * log_noise)
        store(results, size + i, divergence)
        store(results, 2 * size + i, (log_noise - digamma) * power_by_output)
        store(results, 3 * size + i, mean - prior)
        store(results, 4 * size + i, by_power * power_by_output)
    return results
