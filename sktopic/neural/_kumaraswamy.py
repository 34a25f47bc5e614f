"""Kumaraswamy sticks, drawn through their quantile function."""

import numpy as np
from scipy.special import betaln

from sktopic._jit import kernel, subroutine
from sktopic._simd import LANES, broadcast, exp, load, log, maximum, minimum, store
from sktopic.neural._special import LOG_TINY, Vector, log1mexp, log_gamma, pad
from sktopic.neural._sticks import Backward, Sticks, sums_after, to_shapes

# The trapezoidal rule in ln e, for expectations over e ~ Exponential(1).
_STEP = 0.25
_NODES = np.exp(np.arange(-14, 3.5, _STEP))
_WEIGHTS = _STEP * _NODES * np.exp(-_NODES)


class KumaraswamySticks(Sticks):
    """Sticks s_i ~ Kumaraswamy(a_i, Σ_{j>i} a_j).

    The KL divergence has one term without a closed form, E[ln(1 - s)]. Training takes it from the
    draw, which is unbiased, and `divergence` from quadrature.
    """

    def mean_logits(self, shapes: np.ndarray) -> np.ndarray:
        a, b = shapes[:-1], sums_after(shapes)
        log_mean = np.log(b) + betaln(1 + 1 / a, b)
        return log_mean - np.log(np.maximum(-np.expm1(log_mean), np.finfo(float).eps))

    def draw(
        self, shapes: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray, Backward]:
        a = pad(shapes, 1)
        b, n_documents = sums_after(a), shapes.shape[1]
        results = np.empty((6, *b.shape), np.float32)
        _draw(rng.random(b.shape, np.float32), a, b, self.prior, results)
        logits, divergences = results[:2, :, :n_documents]

        def backward(by_logits: np.ndarray, by_divergence: float) -> np.ndarray:
            by_a, by_b = pad(by_logits) * results[2:4] + by_divergence * results[4:]
            return to_shapes(by_a, by_b)[:, :n_documents]

        return logits, divergences.sum(axis=0) + self.log_normaliser, backward

    def divergence(self, shapes: np.ndarray) -> np.ndarray:
        a = pad(shapes, 1)
        b = sums_after(a)
        divergences = np.empty_like(b)
        _integrate(a, b, self.prior, divergences)
        return divergences[:, : shapes.shape[1]].sum(axis=0) + self.log_normaliser


@kernel
def _draw(
    uniforms: np.ndarray, first: np.ndarray, second: np.ndarray, prior: float, out: np.ndarray
) -> None:
    """Stack the logits, the divergences, and the derivatives of each of them by a and by b."""
    size, (n_sticks, width) = uniforms.size, uniforms.shape
    for row in range(n_sticks):
        rest_power = prior * (n_sticks - row) - 1
        for i in range(row * width, (row + 1) * width, LANES):
            a, b = load(first, i), load(second, i)
            log_stick, log_rest, by_a, by_b = _quantile(0 - log(1 - load(uniforms, i)), a, b)
            closed, closed_by_a, closed_by_b = _closed_terms(a, b, prior)
            by_logit = rest_power * exp(maximum(log_stick, LOG_TINY))
            store(out, i, log_stick - log_rest)
            store(out, size + i, closed - rest_power * log_rest)
            store(out, 2 * size + i, by_a)
            store(out, 3 * size + i, by_b)
            store(out, 4 * size + i, closed_by_a + by_logit * by_a)
            store(out, 5 * size + i, closed_by_b + by_logit * by_b)


@kernel
def _integrate(first: np.ndarray, second: np.ndarray, prior: float, out: np.ndarray) -> None:
    n_sticks, width = out.shape
    for row in range(n_sticks):
        rest_power = prior * (n_sticks - row) - 1
        for i in range(row * width, (row + 1) * width, LANES):
            a, b, mean_log_rest = load(first, i), load(second, i), broadcast(0)
            for node in range(len(_NODES)):
                mean_log_rest += _WEIGHTS[node] * _quantile(broadcast(_NODES[node]), a, b)[1]
            store(out, i, _closed_terms(a, b, prior)[0] - rest_power * mean_log_rest)


@subroutine
def _quantile(noise: Vector, a: Vector, b: Vector) -> tuple[Vector, Vector, Vector, Vector]:
    """Map exponential noise to s = (1 - exp(-noise / b))^(1/a).

    Returns ln s, ln(1 - s), and the derivatives of logit s by a and by b.
    """
    over_a, over_b = 1 / a, 1 / b
    t = maximum(noise, 1e-8) * over_b
    # Beyond t = 30, 1 - s is proportional to exp(-t), which would soon underflow.
    capped = minimum(t, -LOG_TINY)
    log_power = log1mexp(capped)
    log_stick = log_power * over_a
    log_rest = log1mexp(0 - log_stick)
    slope = (0 - over_a) * exp(0 - log_rest)
    by_b = slope * exp(0 - capped - log_power) * t * over_b
    return log_stick, log_rest - (t - capped), slope * log_stick, by_b


@subroutine
def _closed_terms(a: Vector, b: Vector, prior: float) -> tuple[Vector, Vector, Vector]:
    """E[ln q(s) - (α - 1) ln s], and its derivatives by a and by b."""
    _, digamma, trigamma = log_gamma(b + 1)
    harmonic, over_a, over_b = digamma + np.euler_gamma, 1 / a, 1 / b
    excess = prior * over_a - 1
    return (
        excess * harmonic + log(a * b) + over_b - 1,
        over_a * (1 - prior * over_a * harmonic),
        excess * trigamma + over_b * (1 - over_b),
    )
