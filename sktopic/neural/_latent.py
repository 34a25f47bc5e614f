"""The latent layers, in which alone the models differ. Documents are columns."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from sktopic._jit import kernel
from sktopic._simd import LANES, load, store
from sktopic.neural._gaussian import draw_gaussian, gaussian_backward, standard_normal
from sktopic.neural._lstm import correct_sticks, initial_lstm, update_lstm
from sktopic.neural._special import LOG_TINY, pad, softplus
from sktopic.neural._sticks import Backward, Sticks, break_sticks
from sktopic.neural._weights import Arrays, Weights

_SMALLEST_SHAPE = 1e-3
# From a random start the mixing layer blurs every document into the same proportions.
_INITIAL_MIXING = 8.0
# Far enough out for a topic's own words to outrank the corpus's most frequent ones.
_GAUSSIAN_REACH = 12.0


class Latent(ABC):
    """A posterior over a document's topics, given the encoder's `n_outputs` outputs for it."""

    n_topics: int
    n_outputs: int
    # A latent vector of this length along one axis is a document of that topic alone.
    reach = 1.0

    def initial_weights(self, rng: np.random.Generator) -> dict[str, np.ndarray]:
        return {}

    def prior_mean(self) -> float:
        return 1 / self.n_topics

    @abstractmethod
    def centre(self, weights: Arrays, outputs: np.ndarray) -> np.ndarray:
        """Return the deterministic latent vectors."""

    @abstractmethod
    def draw(
        self, weights: Weights, outputs: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray, Backward]:
        """Return a draw, an unbiased KL divergence for each document, and the backward pass.

        That takes the gradients by the draw and by the divergences (one number), updates this
        layer's weights, and returns the gradient by the outputs.
        """

    @abstractmethod
    def divergence(self, outputs: np.ndarray) -> np.ndarray:
        """Return each document's exact KL divergence from the prior."""


class Gaussian(Latent):
    """A diagonal Gaussian; the outputs are its means, then its log-variances."""

    reach = _GAUSSIAN_REACH

    def __init__(self, n_topics: int, prior_variance: float = 1.0) -> None:
        self.n_topics, self.n_outputs = n_topics, 2 * n_topics
        self._prior_variance = float(prior_variance)

    def prior_mean(self) -> float:
        return 0.0

    def centre(self, weights: Arrays, outputs: np.ndarray) -> np.ndarray:
        return outputs[: self.n_topics]

    def draw(
        self, weights: Weights, outputs: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray, Backward]:
        n_documents, outputs = outputs.shape[1], pad(outputs)
        noise = standard_normal(self.n_topics, outputs.shape[1], rng)
        values, divergences = draw_gaussian(outputs, noise, self._prior_variance)

        def backward(by_draw: np.ndarray, by_divergence: float) -> np.ndarray:
            by_outputs = gaussian_backward(
                outputs, noise, self._prior_variance, pad(by_draw), by_divergence
            )
            return by_outputs[:, :n_documents]

        return values[:, :n_documents], divergences[:n_documents], backward

    def divergence(self, outputs: np.ndarray) -> np.ndarray:
        n_documents, outputs = outputs.shape[1], pad(outputs)
        no_noise = np.zeros_like(outputs[: self.n_topics])
        return draw_gaussian(outputs, no_noise, self._prior_variance)[1][:n_documents]


class LogisticNormal(Latent):
    """The softmax of a Gaussian, whose prior is the Laplace approximation of a Dirichlet."""

    def __init__(self, n_topics: int, prior: float) -> None:
        self.n_topics, self.n_outputs = n_topics, 2 * n_topics
        # One topic would have no variance, and no use for it either.
        self._gaussian = Gaussian(n_topics, (1 - 1 / max(n_topics, 2)) / prior)

    def centre(self, weights: Arrays, outputs: np.ndarray) -> np.ndarray:
        return softmax_columns(self._gaussian.centre(weights, outputs).astype(np.float64))[0]

    def draw(
        self, weights: Weights, outputs: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray, Backward]:
        logits, divergence, backward_to_outputs = self._gaussian.draw(weights, outputs, rng)
        proportions, backward_to_logits = softmax_columns(logits)

        def backward(by_proportions: np.ndarray, by_divergence: float) -> np.ndarray:
            return backward_to_outputs(backward_to_logits(by_proportions), by_divergence)

        return proportions, divergence, backward

    def divergence(self, outputs: np.ndarray) -> np.ndarray:
        return self._gaussian.divergence(outputs)


class StickBreaking(Latent):
    """Sticks, corrected by an LSTM if `recurrent`, broken, and mixed if `mixing`."""

    def __init__(self, sticks: Sticks, recurrent: bool, mixing: bool, corpus_size: int) -> None:
        self.n_topics = self.n_outputs = sticks.n_topics
        self._sticks, self._recurrent, self._mixing = sticks, recurrent, mixing
        self._corpus_size = corpus_size

    def initial_weights(self, rng: np.random.Generator) -> dict[str, np.ndarray]:
        weights = initial_lstm(rng) if self._recurrent else {}
        if self._mixing:
            weights["mixing"] = _INITIAL_MIXING * np.eye(self.n_topics)
        return weights

    def centre(self, weights: Arrays, outputs: np.ndarray) -> np.ndarray:
        logits = self._sticks.mean_logits(_shapes(outputs)[0].astype(np.float64))
        if self._recurrent:
            logits = correct_sticks(weights, logits)[0]
        pieces = break_sticks(logits)[0].astype(np.float64)
        if self._mixing:
            return softmax_columns(weights["mixing"].T @ pieces)[0]
        return pieces / pieces.sum(axis=0)

    def draw(
        self, weights: Weights, outputs: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray, Backward]:
        shapes, slopes = _shapes(outputs)
        logits, divergence, backward_to_shapes = self._sticks.draw(shapes, rng)
        if self._recurrent:
            logits, backward_through_lstm = correct_sticks(weights, logits)
        pieces, backward_to_logits = break_sticks(logits)
        proportions = pieces
        if self._mixing:
            proportions, backward_to_mixed = softmax_columns(weights["mixing"].T @ pieces)

        def backward(by_proportions: np.ndarray, by_divergence: float) -> np.ndarray:
            by_pieces = by_proportions
            if self._mixing:
                by_mixed = backward_to_mixed(by_proportions)
                by_pieces = weights["mixing"] @ by_mixed
                weights.ascend("mixing", pieces @ by_mixed.T)
            by_logits = backward_to_logits(by_pieces)
            if self._recurrent:
                by_logits, by_gates, by_readout = backward_through_lstm(by_logits)
                update_lstm(weights, by_gates, by_readout, self._corpus_size)
            return slopes * backward_to_shapes(by_logits, by_divergence)

        return proportions, divergence, backward

    def divergence(self, outputs: np.ndarray) -> np.ndarray:
        return self._sticks.divergence(_shapes(outputs)[0])


def _shapes(outputs: np.ndarray) -> np.ndarray:
    """Return the sticks' shape parameters and their slopes, stacked."""
    return _softplus(pad(outputs))[:, :, : outputs.shape[1]]


@kernel
def _softplus(outputs: np.ndarray) -> np.ndarray:
    results = np.empty((2, *outputs.shape), np.float32)
    for i in range(0, outputs.size, LANES):
        value, slope = softplus(load(outputs, i))
        store(results, i, value + _SMALLEST_SHAPE)
        store(results, outputs.size + i, slope)
    return results


def softmax_columns(logits: np.ndarray) -> tuple[np.ndarray, Callable[[np.ndarray], np.ndarray]]:
    proportions = np.exp(np.maximum(logits - logits.max(axis=0), LOG_TINY))
    proportions /= proportions.sum(axis=0)

    def backward(by_proportions: np.ndarray) -> np.ndarray:
        by_logs = by_proportions * proportions
        return by_logs - proportions * by_logs.sum(axis=0)

    return proportions, backward
