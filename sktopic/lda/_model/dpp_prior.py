"""The M-step under the DPP prior, which raises Σ n ln β + Λ ln det S(β) over the simplex.

This is eq. 40. Here n includes the word prior, and S holds the cosines between the topics raised
to the power ρ (eq. 36).
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from sktopic._jit import kernel
from sktopic._simd import (
    LANES,
    absolute,
    broadcast,
    load,
    log,
    maximum,
    padded_copy,
    padded_empty,
    sqrt,
    store,
    total,
    where_positive,
)
from sktopic._threads import Threads
from sktopic.dpp import gram_log_det, topic_log_det
from sktopic.dpp._cross_kl import bounded_cross_kl
from sktopic.lda._model.kernels import MIN_PROBABILITY
from sktopic.lda._model.m_step import (
    MAX_HALVINGS,
    Topics,
    normalize_table,
    split_word_rows,
    to_components,
)

Array = np.ndarray

_CONJUGATE_STEPS = 4
# The relative error of a float32 sum; a loss that it can explain is not a step too far.
_ROUNDING = 3e-7


class DPPPrior(NamedTuple):
    """Λ, ρ and the measure of diversity."""

    strength: float = 0.0
    power: float = 0.5
    measure: str = "determinant"

    def compute_diversity(self, topics: Array) -> tuple[float, Array]:
        """Return the measure, and its gradient by the topics' logits."""
        if self.measure == "cross_kl":
            return bounded_cross_kl(topics)
        return topic_log_det(topics, self.power)

    def apply_to(self, topics: Topics) -> Topics:
        """Return the same topics under this prior."""
        if self.strength == 0:
            return topics
        features = topics.table[:, : topics.n_topics]
        if self.power == 0.5 and self.measure == "determinant":
            roots = np.sqrt(features, dtype=np.float64)
            log_det, by_gram = _compute_log_det(roots.T @ roots)
            return ClosedFormDPPTopics(
                **vars(topics), dpp_prior=self, log_det=log_det, by_gram=by_gram
            )
        log_det, _ = self.compute_diversity(to_components(topics.table, topics.n_topics))
        return DPPTopics(**vars(topics), dpp_prior=self, log_det=log_det)


@dataclass(frozen=True, kw_only=True)
class DPPTopics(Topics):
    """Topics under the DPP prior for any ρ and measure, updated by conjugate gradients."""

    dpp_prior: DPPPrior
    log_det: float

    def compute_objective(self) -> float:
        return super().compute_objective() + self.dpp_prior.strength * self.log_det

    def update(self, counts: Array, totals: Array, threads: Threads) -> Self:
        pseudo_counts = np.array(counts[:, : self.n_topics].T, np.float64, order="C") + self.prior
        topics, log_det = run_conjugate_gradients(
            to_components(self.table, self.n_topics),
            pseudo_counts,
            self.dpp_prior,
            _CONJUGATE_STEPS,
        )
        plain = Topics.from_weights(topics.T, self.prior, threads)
        return replace(self, **vars(plain), log_det=log_det)


def run_conjugate_gradients(
    topics: Array, counts: Array, dpp_prior: DPPPrior, n_steps: int
) -> tuple[Array, float]:
    """Take Polak-Ribière steps (eq. 41, 42) in the logits; return the topics and ln det S."""
    strength = dpp_prior.strength
    totals = counts.sum(axis=1, keepdims=True)

    def evaluate_objective(topics: Array) -> tuple[float, Array, float]:
        log_det, prior_gradient = dpp_prior.compute_diversity(topics)
        value = np.vdot(counts, np.log(topics)) + strength * log_det
        return value, counts - totals * topics + strength * prior_gradient, log_det

    value, gradient, log_det = evaluate_objective(topics)
    direction, last_gradient, last_slope, step = np.zeros_like(topics), gradient, np.inf, 1.0
    for _ in range(n_steps):
        # Scaling by the curvature lets rare and frequent words move at the same rate.
        curvature = counts + totals * topics
        scaled = 2 * gradient / (curvature + np.abs(gradient - counts + totals * topics))
        slope = np.vdot(scaled, gradient)
        if slope == 0:
            break
        direction = (
            scaled + max((slope - np.vdot(scaled, last_gradient)) / last_slope, 0) * direction
        )
        if np.vdot(direction, gradient) <= 0:
            direction = scaled
        last_gradient, last_slope = gradient, slope
        expected_gain = np.vdot(direction, gradient)
        for _ in range(MAX_HALVINGS):
            trial = topics * np.exp(np.clip(step * direction, -20, 20))
            trial = np.maximum(trial / trial.sum(axis=1, keepdims=True), MIN_PROBABILITY)
            result = evaluate_objective(trial)
            if result[0] >= value + 0.1 * step * expected_gain:
                topics, (value, gradient, log_det), step = trial, result, min(2 * step, 1.0)
                break
            step /= 2
        else:
            break
    return topics, log_det


@kernel
def _update_roots(
    counts: Array, prior: float, scales: Array, roots: Array, pulls: Array, step: float
) -> float:
    """Move U = √β towards the positive root of U² - 2 pull U - n scale = 0.

    Overwrites `roots`, leaves their squares in `pulls`, and returns the rise of Σ n ln U².
    """
    width = counts.shape[1]
    gain = 0.0
    for word in range(len(counts)):
        gains = broadcast(0.0)
        for k in range(0, width, LANES):
            at, scale = word * width + k, load(scales, k)
            tokens, pull, old = load(counts, at) + prior, load(pulls, at), load(roots, at)
            constant = maximum(tokens * scale, 1e-30)
            # The two forms of the root that are free of cancellation.
            larger = sqrt(pull * pull + constant) + absolute(pull)
            root = where_positive(pull, larger, constant / larger)
            new = maximum((1 - step) * old + step * root, MIN_PROBABILITY**0.5)
            gains += where_positive(scale, tokens * log(new / old), 0.0)
            new = where_positive(scale, new, 0.0)
            store(roots, at, new)
            store(pulls, at, new * new)
        gain += total(gains)
    return 2 * gain


@dataclass(frozen=True, kw_only=True)
class ClosedFormDPPTopics(DPPTopics):
    """Topics under the DPP prior for ρ = ½, updated in closed form.

    With U = √β and M = S⁻¹U, each entry of a stationary point solves the quadratic
    (n_k + Λ) U² - Λ M U - n = 0. A step solves it with M held fixed.
    """

    # The gradient of ln det S by UUᵀ, which is S⁻¹ - I but for the ridge.
    by_gram: Array

    def update(self, counts: Array, totals: Array, threads: Threads) -> Self:
        strength, n_topics = self.dpp_prior.strength, self.n_topics
        totals = totals + self.prior * len(counts)
        scales = padded_copy(1 / (totals + strength))
        mixing = padded_copy(
            (self.by_gram + np.eye(n_topics)) * (strength / (totals + strength) / 2)
        )
        rounding = _ROUNDING * (totals.sum() + strength * (self.by_gram.trace() + n_topics))
        squares = padded_empty(*counts.shape)

        def update_rows(words: slice) -> tuple[float, Array]:
            roots = np.sqrt(self.table[words])
            np.matmul(roots[:, :n_topics], mixing, out=squares[words])
            gain = _update_roots(counts[words], self.prior, scales, roots, squares[words], step)
            return gain, _compute_gram(roots, n_topics)

        for halvings in range(MAX_HALVINGS):
            step = 0.5**halvings
            gains, grams = zip(*threads.map(update_rows, split_word_rows(counts)), strict=True)
            gram = np.array(grams, dtype=np.float64).sum(axis=0)
            log_det, by_gram = _compute_log_det(gram)
            sums = gram.diagonal()
            gain = sum(gains) - totals @ np.log(sums) + strength * (log_det - self.log_det)
            if gain >= -rounding:
                table, log_sum = normalize_table(squares, 0.0, sums, threads)
                by_gram *= np.sqrt(np.outer(sums, sums))
                return replace(self, table=table, log_sum=log_sum, log_det=log_det, by_gram=by_gram)
        return self


def _compute_log_det(gram: Array) -> tuple[float, Array]:
    # Rounding moves the eigenvalues of a float32 Gram matrix in proportion to its size.
    return gram_log_det(gram, ridge=max(1e-5, 2e-6 * len(gram)))


def _compute_gram(roots: Array, n_topics: int) -> Array:
    # With operands of different shapes NumPy calls GEMM, which is faster here than SYRK.
    return (roots[:, :n_topics].T @ roots)[:, :n_topics]
