"""The loss of sLDA (eq. 14) and MedLDA regression (eq. 23 and 24).

With ȳ_d = ηᵀz̄_d, its terms of the objective are

    w Σ_d E[ln N(y_d | ȳ_d, δ²)] - C Σ_d max(|y_d - E[ȳ_d]| - ε, 0) - KL(q(η) ‖ p(η))

sLDA has C = 0 and a point estimate of η. In E[z̄z̄ᵀ] (eq. 19) each token's φφᵀ is replaced by the
document's z̄z̄ᵀ. That can only overstate the variance of ȳ, so the objective stays a lower bound,
and it makes the tilt independent of the word.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from sktopic._jit import kernel, subroutine
from sktopic._scratch import Scratch
from sktopic._simd import LANES, broadcast, load, padded, padded_copy, store, total
from sktopic.lda._model.loss import Loss, Targets, add_ridge

Array = np.ndarray

# In units of the variance of y; a target that the topics fit exactly would send δ² to zero.
_MIN_NOISE = 1e-4


@subroutine
def _compute_dot(first: Array, first_at: int, second: Array, second_at: int, width: int) -> float:
    products = broadcast(0.0)
    for k in range(0, width, LANES):
        products += load(first, first_at + k) * load(second, second_at + k)
    return total(products)


@kernel
def _compute_tilt(
    topic_counts: Array,
    y: Array,
    importance: Array,
    weights: Array,
    lengths: Array,
    multipliers: Array,
    moves: Array,
    coef: Array,
    squares: Array,
    covariance: Array,
    settings: tuple[float, float, float, float],
    out: Array,
) -> None:
    """Eq. 15 and 27. `multipliers` holds the Gaussian's, w (y - ȳ)/δ², and the SVR's, μ - μ*."""
    noise_precision, bound, epsilon, per_token_response = settings
    width = topic_counts.shape[1]
    for document in range(len(y)):
        at, per_token = document * width, 1 / lengths[document]
        gaussian, limit = noise_precision * importance[document], bound * importance[document]
        score = _compute_dot(topic_counts, at, coef, 0, width) * per_token

        # Both multipliers solve their conditions at the score that they will bring about.
        response = per_token_response * per_token
        old = multipliers[document, 1]
        untilted = y[document] - score + response * (multipliers[document, 0] + old)
        slack = 1 / (1 + gaussian * response)
        excess = max(abs(untilted) * slack - epsilon, 0.0)
        new = np.copysign(min(excess / (response * slack), limit), untilted)
        multipliers[document, 0] = gaussian * (untilted - response * new) * slack
        multipliers[document, 1] = new
        moves[document, 1] = new - old

        # The rest is the slope of the variance of ȳ under q(z) and q(η).
        spread = gaussian * per_token * min(per_token, 1.0)
        slope = (multipliers[document, 0] + new) * per_token + spread * score
        covariance_weight = (spread - gaussian * per_token) * per_token
        for k in range(0, width, LANES):
            mixed = broadcast(0.0)
            for j in range(len(covariance)):
                mixed += topic_counts[document, j] * load(covariance, j * width + k)
            tilt = slope * load(coef, k) - spread / 2 * load(squares, k) + covariance_weight * mixed
            store(out, at + k, tilt)


@kernel
def _compute_moment_factors(
    topic_counts: Array,
    y: Array,
    importance: Array,
    weights: Array,
    lengths: Array,
    multipliers: Array,
    moves: Array,
    coef: Array,
    settings: tuple[float, float, float, float],
    per_token_penalty: float,
    out: Array,
) -> tuple[float, float, float]:
    """Return the scalar `_Moments`; the others are ``out.T @ topic_counts``."""
    _, bound, epsilon, _ = settings
    width = topic_counts.shape[1]
    n = yy = excess = 0.0
    for document in range(len(y)):
        at, per_token = document * width, 1 / lengths[document]
        score = _compute_dot(topic_counts, at, coef, 0, width) * per_token
        weight = weights[document] * importance[document]
        n += weight
        yy += weight * y[document] ** 2
        excess += weight * max(abs(y[document] - score) - epsilon, 0.0)

        sampling = min(per_token, 1.0)
        penalty = lengths[document] * per_token_penalty if bound > 0 else 0.0
        linear_term = multipliers[document, 1] + moves[document, 1] + penalty * score
        weight *= per_token
        for k in range(0, width, LANES):
            means = load(topic_counts, at + k) * per_token
            store(out, document * out.shape[1] + k, means * (weight * (1 - sampling)))
            store(out, document * out.shape[1] + width + k, means * (weight * penalty))
        out[document, -3] = weight * sampling
        out[document, -2] = weight * y[document]
        out[document, -1] = weight * linear_term
    return n, yy, excess


class _Moments(NamedTuple):
    """Weighted sums over documents."""

    n: float
    yy: float
    # Of errors beyond ε.
    excess: float
    # E[AᵀA] and E[A]ᵀy.
    zz: Array
    zy: Array
    # The ε-insensitive loss's terms in the system for η.
    penalty: Array
    linear_term: Array

    def compute_squared_error(self, coef: Array, covariance: Array) -> float:
        fitted = coef @ self.zz @ coef + np.vdot(self.zz, covariance)
        return float(self.yy - 2 * self.zy @ coef + fitted)


@dataclass(frozen=True, kw_only=True)
class RegressionLoss(Loss):
    """`covariance` is that of q(η), and stays zero unless `bayesian`; `noise` is δ²."""

    covariance: Array
    noise: float
    bayesian: bool
    weight: float = 1.0
    C: float = 0.0
    epsilon: float = 0.0

    FITTED = ("coef", "covariance", "noise")
    n_multipliers = 2

    @classmethod
    def initialize(cls, pattern: Array, *, precision: float, **settings: Any) -> Self:
        """Start each η_k at ±`scale` or 0, by the sign of `pattern`."""
        coef = cls.scale * np.sign(pattern[:1])
        covariance = np.eye(coef.size) * (1e-6 / precision if settings["bayesian"] else 0.0)
        return cls(coef=coef, covariance=covariance, noise=0.5, precision=precision, **settings)

    @cached_property
    def _kernel_arguments(self) -> tuple[Array, Array, Array, tuple[float, ...]]:
        return (
            padded_copy(self.coef),
            padded_copy(self.coef**2 + self.covariance.diagonal()),
            padded_copy(self.covariance if self.bayesian else self.covariance[:0]),
            (self.weight / self.noise, float(self.C), float(self.epsilon), self.response),
        )

    def compute_tilt(self, targets: Targets, topic_counts: Array, out: Array) -> None:
        _compute_tilt(topic_counts, *targets, *self._kernel_arguments, out)

    def compute_statistics(
        self, targets: Targets, topic_counts: Array, scratch: Scratch
    ) -> dict[str, Array]:
        # One kernel and one product: a dozen NumPy calls would queue the threads on the GIL.
        coef, _, _, settings = self._kernel_arguments
        factors = scratch.table(len(topic_counts), 2 * coef.size + 3)
        sums = _compute_moment_factors(
            topic_counts, *targets, coef, settings, self.compute_penalty(), factors
        )
        return {"sums": np.array(sums), "products": (factors.T @ topic_counts).astype(np.float64)}

    def _unpack_moments(self, statistics: dict[str, Array]) -> _Moments:
        n_topics = self.coef.shape[1]
        products, width = statistics["products"][:, :n_topics], padded(n_topics)
        variances, zy, linear_term = products[2 * width :]
        zz = products[:n_topics] + np.diag(variances)
        n, yy, excess = statistics["sums"]
        return _Moments(n, yy, excess, zz, zy, products[width : width + n_topics], linear_term)

    def compute_objective(self, statistics: dict[str, Array]) -> float:
        moments = self._unpack_moments(statistics)
        misfit = moments.compute_squared_error(self.coef[0], self.covariance) / self.noise
        gaussian = -(moments.n * np.log(2 * np.pi * self.noise) + misfit) / 2
        divergence = self.precision * (self.coef**2).sum() / 2
        if self.bayesian:
            relative = self.precision * self.covariance
            divergence += (relative.trace() - len(relative) - np.linalg.slogdet(relative)[1]) / 2
        return float(self.weight * gaussian - self.C * moments.excess - divergence)

    def update(self, statistics: dict[str, Array]) -> Self:
        """Update η (eq. 16) or q(η) (eq. 28), and then δ² (eq. 17 and 26)."""
        moments = self._unpack_moments(statistics)
        if moments.n == 0:
            return self
        noise_precision = self.weight / self.noise
        curvature = add_ridge(noise_precision * moments.zz, self.precision)
        coef = np.linalg.solve(
            curvature + moments.penalty, noise_precision * moments.zy + moments.linear_term
        )
        covariance = np.linalg.inv(curvature) if self.bayesian else self.covariance
        noise = max(moments.compute_squared_error(coef, covariance) / moments.n, _MIN_NOISE)
        return replace(self, coef=coef[None], covariance=covariance, noise=noise)
