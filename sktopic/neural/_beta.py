"""Beta sticks, with implicit reparameterisation gradients (Figurnov et al. 2018)."""

import numpy as np

from sktopic._jit import kernel, subroutine
from sktopic._simd import (
    LANES,
    absolute,
    broadcast,
    exp,
    largest,
    load,
    maximum,
    store,
    where_positive,
)
from sktopic.neural._special import LOG_TINY, Vector, digamma_step, log_gamma, log_sigmoids, pad
from sktopic.neural._sticks import Backward, Sticks, sums_after, to_shapes

# The continued fraction needs about √max(a, b) terms at worst.
_MAX_TERMS = 300
_TOLERANCE = 1e-4
# A draw in single precision can be zero.
_SMALLEST_GAMMA = 1e-10


class BetaSticks(Sticks):
    """Sticks s_i ~ Beta(a_i, Σ_{j>i} a_j), which break into a Dirichlet(a) vector."""

    def mean_logits(self, shapes: np.ndarray) -> np.ndarray:
        return np.log(shapes[:-1] / sums_after(shapes))

    def draw(
        self, shapes: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray, Backward]:
        a, n_documents = pad(shapes, 1), shapes.shape[1]
        logits = sample_logits(a, rng)
        slopes = implicit_gradients(logits, a, sums_after(a))
        divergences, divergence_by_shapes = _dirichlet_divergence(a, self.prior)

        def backward(by_logits: np.ndarray, by_divergence: float) -> np.ndarray:
            by_a, by_b = pad(by_logits) * slopes
            return (to_shapes(by_a, by_b) + by_divergence * divergence_by_shapes)[:, :n_documents]

        return logits[:, :n_documents], divergences[:n_documents] + self.log_normaliser, backward

    def divergence(self, shapes: np.ndarray) -> np.ndarray:
        divergences = _dirichlet_divergence(pad(shapes, 1), self.prior)[0]
        return divergences[: shapes.shape[1]] + self.log_normaliser


@kernel
def _dirichlet_divergence(shapes: np.ndarray, prior: float) -> tuple[np.ndarray, np.ndarray]:
    """The sum of the sticks' divergences, but for the prior's normaliser, and its gradient."""
    n_topics, width = shapes.shape
    divergences, gradient = np.empty(width, np.float32), np.empty(shapes.shape, np.float32)
    for column in range(0, width, LANES):
        total = broadcast(0)
        for i in range(column, shapes.size, width):
            total += load(shapes, i)
        value, digamma, trigamma = log_gamma(total)
        excess = total - n_topics * prior
        divergence, by_total = value - excess * digamma, excess * trigamma
        for i in range(column, shapes.size, width):
            value, digamma, trigamma = log_gamma(load(shapes, i))
            excess = load(shapes, i) - prior
            divergence += excess * digamma - value
            store(gradient, i, excess * trigamma - by_total)
        store(divergences, column, divergence)
    return divergences, gradient


def sample_logits(shapes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Draw the sticks' logits as ln(g_i / Σ_{j>i} g_j), with g_j ~ Gamma(a_j); rows are padded."""
    # Gamma(a) is Gamma(a + 1) U^(1/a), whose logarithm stays finite however small a is.
    gammas = rng.standard_gamma(shapes + 1, dtype=np.float32)
    logs = np.log(np.maximum(gammas, _SMALLEST_GAMMA))
    logs += np.log(1 - rng.random(shapes.shape, np.float32)) / shapes
    _against_the_rest(logs)
    return logs[:-1]


@kernel
def _against_the_rest(logs: np.ndarray) -> None:
    """Subtract from each row the log-sum-exp of the rows after it."""
    n_rows, width = logs.shape
    rest = logs[-1].copy()
    for row in range(n_rows - 2, -1, -1):
        for i in range(0, width, LANES):
            own, after = load(logs, row * width + i), load(rest, i)
            store(logs, row * width + i, own - after)
            store(rest, i, maximum(own, after) - log_sigmoids(absolute(own - after))[0])


@kernel
def implicit_gradients(logits: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return the derivatives of a Beta(a, b) quantile's logit by a and by b, stacked.

    Each is that of the distribution function, x^a (1 - x)^b F / (a B(a, b)), over minus the
    logit's density, which is the same without F / a. Rows are padded.
    """
    results = np.empty((2, *logits.shape), np.float32)
    for i in range(0, logits.size, LANES):
        log_x, log_rest = log_sigmoids(load(logits, i))
        a, b = load(first, i), load(second, i)
        # The fraction converges quickly in the lower tail; the upper one is its mirror image.
        upper = exp(maximum(log_x, LOG_TINY)) * (a + b + 2) - (a + 1)
        a, b = _swap(upper, a, b)
        log_x, log_rest = _swap(upper, log_x, log_rest)
        fraction, log_by_a, log_by_b = _continued_fraction(exp(maximum(log_x, LOG_TINY)), a, b)
        scale = where_positive(upper, fraction, 0 - fraction) / a
        by_a = scale * (log_x + digamma_step(a + 1, b) - 1 / (a + b) + log_by_a)
        by_b = scale * (log_rest + digamma_step(b, a) + log_by_b)
        by_a, by_b = _swap(upper, by_a, by_b)
        store(results, i, by_a)
        store(results, logits.size + i, by_b)
    return results


@subroutine
def _swap(test: Vector, x: Vector, y: Vector) -> tuple[Vector, Vector]:
    return where_positive(test, y, x), where_positive(test, x, y)


@subroutine
def _continued_fraction(x: Vector, a: Vector, b: Vector) -> tuple[Vector, Vector, Vector]:
    """F = 1/(1 + d₁/(1 + d₂/(1 + …))) of the incomplete beta function, and ∂ ln F by a and b."""
    # Lentz's method keeps two ratios, c and d. Each is a value and its log-derivatives.
    zero, one = broadcast(0), broadcast(1)
    r = 1 / (a + 1)
    c = (one, zero, zero)
    d = _lentz(c, 0 - (a + b) * x * r, (b - 1) * x * r * r, 0 - x * r)
    value, by_a, by_b = 1 / d[0], 0 - d[1], 0 - d[2]
    for m in range(1, _MAX_TERMS):
        p, q, r = r, 1 / (a + 2 * m), 1 / (a + (2 * m + 1))
        unit = m * x * p * q
        even = (b - m) * unit
        even_terms = (even, 0 - even * (p + q), unit)
        unit = 0 - x * q * r
        odd = (a + m) * (a + b + m) * unit
        odd_terms = (odd, (2 * (a + m) + b) * unit - odd * (q + r), (a + m) * unit)
        change = zero
        for term, term_by_a, term_by_b in (even_terms, odd_terms):
            c, d = _lentz(c, term, term_by_a, term_by_b), _lentz(d, term, term_by_a, term_by_b)
            value *= c[0] / d[0]
            by_a += c[1] - d[1]
            by_b += c[2] - d[2]
            change = absolute(c[0] - d[0]) - _TOLERANCE * absolute(d[0])
            change = maximum(change, absolute(c[2] - d[2]) - _TOLERANCE * absolute(by_b))
        if not largest(change) > 0:
            break
    return value, by_a, by_b


@subroutine
def _lentz(
    ratio: tuple[Vector, Vector, Vector], term: Vector, term_by_a: Vector, term_by_b: Vector
) -> tuple[Vector, Vector, Vector]:
    """Advance a ratio to 1 + term / ratio."""
    value, by_a, by_b = ratio
    r = 1 / (value + term)
    return 1 + term / value, (term_by_a - term * by_a) * r, (term_by_b - term * by_b) * r
