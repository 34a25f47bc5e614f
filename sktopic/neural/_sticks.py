"""Stick-breaking: what the stick distributions share, and the step from sticks to proportions.

Arrays hold one topic a row and one document a column, so a vector spans 16 documents.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from math import lgamma

import numpy as np

from sktopic._jit import kernel
from sktopic._simd import LANES, broadcast, exp, load, maximum, store
from sktopic.neural._special import LOG_TINY, log_sigmoids, pad

Backward = Callable[..., np.ndarray]


class Sticks(ABC):
    """K - 1 independent sticks with shapes (a_i, Σ_{j>i} a_j), under a Dirichlet prior."""

    def __init__(self, n_topics: int, prior: float) -> None:
        self.n_topics, self.prior = n_topics, prior
        self.log_normaliser = n_topics * lgamma(prior) - lgamma(n_topics * prior)

    @abstractmethod
    def mean_logits(self, shapes: np.ndarray) -> np.ndarray:
        """Return the logit of each stick's mean."""

    @abstractmethod
    def draw(
        self, shapes: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray, Backward]:
        """Return the logits of a draw, each document's KL divergence, and the backward pass."""

    @abstractmethod
    def divergence(self, shapes: np.ndarray) -> np.ndarray:
        """Return each document's exact KL divergence from the prior."""


@kernel
def sums_after(values: np.ndarray) -> np.ndarray:
    """Return, for each row but the last, the sum of the rows after it."""
    sums = values[1:].copy()
    for row in range(len(sums) - 2, -1, -1):
        current, following = sums[row], sums[row + 1]
        for i in range(len(current)):
            current[i] += following[i]
    return sums


@kernel
def to_shapes(by_a: np.ndarray, by_b: np.ndarray) -> np.ndarray:
    """Gather padded gradients by the sticks' two parameters into that by the K shapes."""
    n_sticks, width = by_a.shape
    by_shapes = np.empty((n_sticks + 1, width), np.float32)
    for column in range(0, width, LANES):
        earlier = broadcast(0)
        for i in range(column, by_a.size, width):
            store(by_shapes, i, earlier + load(by_a, i))
            earlier += load(by_b, i)
        store(by_shapes, by_a.size + column, earlier)
    return by_shapes


def break_sticks(logits: np.ndarray) -> tuple[np.ndarray, Backward]:
    """Return λ_k = s_k Π_{j<k} (1 - s_j), the last topic taking the rest."""
    n_sticks, n_documents = logits.shape
    sticks = pad(logits).copy()
    pieces = np.empty((n_sticks + 1, sticks.shape[1]), np.float32)
    _break(sticks, pieces)

    def backward(by_pieces: np.ndarray) -> np.ndarray:
        by_logits = np.empty_like(sticks)
        _break_backward(pad(by_pieces), pieces, sticks, by_logits)
        return by_logits[:, :n_documents]

    return pieces[:, :n_documents], backward


@kernel
def _break(logits: np.ndarray, pieces: np.ndarray) -> None:
    """Fill `pieces`, and turn the logits into the sticks themselves."""
    n_sticks, width = logits.shape
    log_left = np.zeros(width, np.float32)
    for row in range(n_sticks):
        for i in range(0, width, LANES):
            at = row * width + i
            log_stick, log_rest = log_sigmoids(load(logits, at))
            store(pieces, at, exp(maximum(load(log_left, i) + log_stick, LOG_TINY)))
            store(logits, at, exp(maximum(log_stick, LOG_TINY)))
            store(log_left, i, load(log_left, i) + log_rest)
    for i in range(0, width, LANES):
        store(pieces, n_sticks * width + i, exp(maximum(load(log_left, i), LOG_TINY)))


@kernel
def _break_backward(
    by_pieces: np.ndarray, pieces: np.ndarray, sticks: np.ndarray, by_logits: np.ndarray
) -> None:
    size, width = sticks.size, sticks.shape[1]
    for column in range(0, width, LANES):
        by_log_left = load(by_pieces, size + column) * load(pieces, size + column)
        for i in range(size - width + column, -1, -width):
            by_log_piece = load(by_pieces, i) * load(pieces, i)
            by_log_left += by_log_piece
            store(by_logits, i, by_log_piece - load(sticks, i) * by_log_left)
