"""The losses of sLDA and MedLDA classification, with scores s_dc = η_cᵀE[z̄_d].

sLDA      w Σ_d ln softmax(s_d)[y_d]                        - ‖η‖² precision / 2
MedLDA   -C Σ_d max_c (ℓ [c ≠ y_d] + s_dc - s_dy_d)         - ‖η‖² precision / 2

The first is a plug-in form of Wang, Blei and Li (2009), and the second is the Crammer-Singer loss
of Zhu, Ahmed and Xing (2012). The thesis covers regression only.
"""

from abc import abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from sktopic._jit import kernel
from sktopic._scratch import Scratch
from sktopic._simd import padded_copy
from sktopic.lda._model.loss import Loss, Targets, add_ridge

Array = np.ndarray


@dataclass(frozen=True, kw_only=True)
class _ClassLoss(Loss):
    @classmethod
    def initialize(cls, pattern: Array, scale: float, **settings: Any) -> Self:
        """Start each topic in favour of the classes that `pattern` marks as its group."""
        return cls(coef=scale * (pattern - pattern.mean(axis=0)), scale=scale, **settings)

    @abstractmethod
    def _update_multipliers(self, targets: Targets, scores: Array, responses: Array) -> None:
        """Update the multipliers, given how the scores will answer them."""

    @abstractmethod
    def _compute_losses(self, scores: Array, y: Array) -> Array:
        """Return each document's loss."""

    @cached_property
    def _padded_coef(self) -> Array:
        return padded_copy(self.coef)

    def _compute_scores(self, targets: Targets, topic_counts: Array) -> Array:
        return topic_counts @ self._padded_coef.T / targets.lengths[:, None]

    def compute_tilt(self, targets: Targets, topic_counts: Array, out: Array) -> None:
        self._update_multipliers(
            targets, self._compute_scores(targets, topic_counts), self.response / targets.lengths
        )
        np.matmul(targets.multipliers / targets.lengths[:, None], self._padded_coef, out=out)

    def compute_statistics(
        self, targets: Targets, topic_counts: Array, scratch: Scratch
    ) -> dict[str, Array]:
        counts = topic_counts[:, : self.coef.shape[1]]
        weights = targets.weights * (targets.importance > 0) / targets.lengths
        weighted = np.multiply(counts, weights[:, None], out=scratch.table(*counts.shape))
        penalty = (counts.T @ weighted).astype(np.float64) * self.compute_penalty()
        linear_term = (targets.multipliers + targets.moves).T @ weighted
        losses = self._compute_losses(self._compute_scores(targets, topic_counts), targets.y)
        return {
            "loss": np.array((targets.weights * targets.importance) @ losses, np.float64),
            "penalty": penalty,
            "linear_term": linear_term + self.coef @ penalty,
        }

    def compute_objective(self, statistics: dict[str, Array]) -> float:
        return float(-statistics["loss"] - self.precision * (self.coef**2).sum() / 2)

    def update(self, statistics: dict[str, Array]) -> Self:
        system = add_ridge(statistics["penalty"], self.precision)
        return replace(self, coef=np.linalg.solve(system, statistics["linear_term"].T).T)


@dataclass(frozen=True, kw_only=True)
class SoftmaxLoss(_ClassLoss):
    """The multipliers are w ([c = y_d] - p_dc)."""

    weight: float

    def _update_multipliers(self, targets: Targets, scores: Array, responses: Array) -> None:
        weights = self.weight * targets.importance
        proposal = weights[:, None] * compute_cross_entropy(scores, targets.y)[1]
        # A Newton step. The softmax's curvature is at most ½, and at most twice the residual.
        # A multiplier that is too large falls along the secant, for the loss is flat out there.
        needed = np.maximum(-np.minimum(proposal, 0).sum(axis=1), 1e-20)
        held = targets.multipliers[np.arange(len(scores)), targets.y]
        ratios = np.maximum(held / needed, 1.001)
        curvature = np.minimum(weights / 2, 2 * needed * (ratios - 1) / np.log(ratios))
        targets.moves[:] = (proposal - targets.multipliers) / (1 + responses * curvature)[:, None]
        targets.multipliers[:] += targets.moves

    def _compute_losses(self, scores: Array, y: Array) -> Array:
        return self.weight * compute_cross_entropy(scores, y)[0]


def compute_cross_entropy(scores: Array, y: Array) -> tuple[Array, Array]:
    """Return each row's softmax loss, and its indicator less its probabilities."""
    # With classes in rows, NumPy reduces over them at full speed however few they are.
    shifted = np.array(scores.T, order="C")
    shifted -= shifted.max(axis=0)
    own = (y, np.arange(len(y)))
    residuals = np.exp(np.maximum(shifted, -60))
    normalisers = residuals.sum(axis=0)
    residuals /= -normalisers
    residuals[own] += 1
    return np.log(normalisers) - shifted[own], residuals.T


@dataclass(frozen=True, kw_only=True)
class HingeLoss(_ClassLoss):
    """The multipliers are C [c = y_d] - μ_dc, where μ_d ≥ 0 sums to C over all classes."""

    C: float
    margin: float

    def _update_multipliers(self, targets: Targets, scores: Array, responses: Array) -> None:
        limits = np.float32(self.C) * targets.importance
        _project_multipliers(
            scores,
            targets.y,
            responses,
            limits,
            float(self.margin),
            targets.multipliers,
            targets.moves,
        )

    def _compute_losses(self, scores: Array, y: Array) -> Array:
        own = (y, np.arange(len(y)))
        violations = np.add(scores.T, self.margin, order="C")
        violations[own] -= self.margin
        return self.C * (violations.max(axis=0) - violations[own])


@kernel
def _project_multipliers(
    scores: Array,
    y: Array,
    responses: Array,
    limits: Array,
    margin: float,
    multipliers: Array,
    moves: Array,
) -> None:
    """Take an ascent step in each μ_d and project it back on its simplex (Michelot's method)."""
    n_classes = scores.shape[1]
    proposal = np.empty(n_classes)
    for document in range(len(y)):
        own, limit, step = y[document], limits[document], 1 / responses[document]
        for c in range(n_classes):
            proposal[c] = (scores[document, c] + margin) * step - multipliers[document, c]
        proposal[own] += limit - margin * step

        threshold, n_above = proposal.max() - limit, n_classes + 1
        while True:
            mass, count = 0.0, 0
            for c in range(n_classes):
                if proposal[c] > threshold:
                    mass += proposal[c]
                    count += 1
            if not 0 < count < n_above:
                break
            threshold, n_above = (mass - limit) / count, count

        for c in range(n_classes):
            new = (limit if c == own else 0.0) - max(proposal[c] - threshold, 0.0)
            moves[document, c] = new - multipliers[document, c]
            multipliers[document, c] = new
