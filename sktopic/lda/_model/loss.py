"""What the E-step and the drivers need from a loss on the labels.

The loss on document d has a multiplier u_d, minus its slope at the document's scores s_d = η z̄_d,
which tilts the document by t_d = ηᵀu_d / N_d (eq. 27). All losses find the multipliers and η
(eq. 25) by the alternating direction method of multipliers, whose halves fit the halves of EM:

- in the E-step each document moves its own multiplier, assuming that its scores will answer a
  change Δu by χ_d Δu;
- in the M-step η solves a K×K system whose terms are sums over the documents.

With the topic counts held fixed this is a convergent solver of the SVM or regression itself.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple, Self

import numpy as np

from sktopic._scratch import Scratch

Array = np.ndarray

# χ and the ADMM penalty, against their values in theory; with less of either, η oscillates.
_DAMPING, _PENALTY = 0.6, 2.0
_MIN_RESPONSE = 0.01


class Targets(NamedTuple):
    """The supervised side of a block of documents, in float32."""

    # A standardised value or the index of a class.
    y: Array
    # Multiplies the document's loss: its class weight, or 0 if it is empty.
    importance: Array
    # Multiplies the whole document.
    weights: Array
    lengths: Array
    # The multipliers, and how far their last update moved them.
    multipliers: Array
    moves: Array


@dataclass(frozen=True, kw_only=True)
class Loss(ABC):
    """A loss and the current values of its parameters. Updates return a new loss."""

    # η, of shape (n_scores, n_topics), and the precision of its Gaussian prior.
    coef: Array
    precision: float
    # The size of η at the start, which keeps the solver's steps in proportion.
    scale: float = 2.0

    FITTED: ClassVar[tuple[str, ...]] = ("coef",)

    @abstractmethod
    def compute_tilt(self, targets: Targets, topic_counts: Array, out: Array) -> None:
        """Move the multipliers of a block, and write its tilt to `out`."""

    @abstractmethod
    def compute_statistics(
        self, targets: Targets, topic_counts: Array, scratch: Scratch
    ) -> dict[str, Array]:
        """Return the block's additive statistics."""

    @abstractmethod
    def compute_objective(self, statistics: dict[str, Array]) -> float:
        """Return the loss's terms of the objective, which is maximised."""

    @abstractmethod
    def update(self, statistics: dict[str, Array]) -> Self:
        """Return the loss after an M-step."""

    @property
    def n_multipliers(self) -> int:
        """How many multipliers a document has."""
        return len(self.coef)

    def get_state(self) -> dict[str, Array]:
        """Return the fitted fields, which `dataclasses.replace` restores."""
        return {name: getattr(self, name) for name in self.FITTED}

    @cached_property
    def response(self) -> float:
        """Return χ_d N_d, from the most that η can vary within a document.

        One pass moves the scores by Var(η) Δu / N_d, and later passes add to that.
        """
        centred = self.coef - self.coef.mean(axis=1, keepdims=True)
        return max(_DAMPING * float((centred**2).sum(axis=0).max()), _MIN_RESPONSE * self.scale**2)

    def compute_penalty(self) -> float:
        """Return the ADMM penalty, for each token, on moving a document's scores in the M-step.

        1/χ would let η take up the whole error, which the topic counts are taking up as well.
        Nor may the penalty slacken as η grows, or η could run away.
        """
        return _PENALTY / min(self.response, self.scale**2)


def add_ridge(curvature: Array, precision: float) -> Array:
    """Add the prior's precision, or enough that coinciding topics leave the system solvable."""
    return curvature + max(precision, 1e-6 * curvature.diagonal().max()) * np.eye(len(curvature))
