"""The encoder: counts, softplus layers, a linear head, batch normalisation."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np
from scipy import sparse
from scipy.linalg import polar

from sktopic._jit import kernel
from sktopic._simd import LANES, load, padded_empty, padded_zeros, store
from sktopic.neural._batch import Batch, sparse_dot
from sktopic.neural._corpus import Corpus
from sktopic.neural._special import pad, softplus
from sktopic.neural._weights import Arrays, Weights

_INITIAL_SPREAD = 0.1
_NOISE_BESIDE_VOTES = 0.3
_VARIANCE_FLOOR = 1e-6
_STATISTICS_MEMORY = 20
# A batch of n has no output beyond √n deviations; a document unlike them all could have.
_MOST_DEVIATIONS = 15
# A smaller batch is normalised partly by the running statistics, since its own say little.
_FULL_BATCH = 16
# Outputs that may not stop varying between documents cannot collapse to the prior.
_SMALLEST_GAIN = 0.25
# The outputs' gains and biases may have to grow to a document's length.
_OUTPUT_SPEED = 10.0


def encoder_inputs(counts: sparse.csr_array) -> np.ndarray:
    """Return ln(1 + count) for each entry, scaled to unit length within its document."""
    inputs = np.log1p(counts.data)
    to_unit_length(counts.indptr, inputs)
    return inputs


@kernel
def to_unit_length(starts: np.ndarray, values: np.ndarray) -> None:
    for row in range(len(starts) - 1):
        entries = values[starts[row] : starts[row + 1]]
        squares = 0.0
        for i in range(len(entries)):
            squares += np.float64(entries[i]) ** 2
        for i in range(len(entries)):
            entries[i] /= np.sqrt(squares)


class Encoder:
    """A map from documents to the latent layer's parameters, one document a column."""

    def __init__(self, n_words: int, hidden_layer_sizes: Sequence[int], n_outputs: int) -> None:
        self.sizes = (n_words, *hidden_layer_sizes, n_outputs)
        self._depth = len(hidden_layer_sizes)

    def initial_weights(self, rng: np.random.Generator) -> dict[str, np.ndarray]:
        weights = {}
        for layer, shape in enumerate(pairwise(self.sizes)):
            weights[f"encoder_{layer}"] = _INITIAL_SPREAD * rng.standard_normal(shape, np.float32)
            weights[f"bias_{layer}"] = np.zeros((1, shape[1]))
        weights["gain"] = np.ones((1, self.sizes[-1]))
        weights["running_statistics"] = np.repeat([[0.0], [_INITIAL_SPREAD**2]], self.sizes[-1], 1)
        return weights

    def lean(
        self, weights: dict[str, np.ndarray], votes: np.ndarray, rng: np.random.Generator
    ) -> None:
        """Make the first outputs about the sum of the words' `votes`, one word a row."""
        n_topics, first = votes.shape[1], weights["encoder_0"]
        # Each layer carries the votes along orthonormal directions of its own.
        bases = [polar(rng.standard_normal((n_topics, size)))[0] for size in self.sizes[1:-1]]
        bases.append(np.eye(n_topics, self.sizes[-1]))
        signal = votes @ bases[0].astype(np.float32)
        first *= _NOISE_BESIDE_VOTES
        first += signal * (_INITIAL_SPREAD / (signal.std() or 1))
        for layer, (before, after) in enumerate(pairwise(bases), 1):
            weights[f"encoder_{layer}"] *= _NOISE_BESIDE_VOTES
            weights[f"encoder_{layer}"] += before.T @ after

    def encode(self, weights: Arrays, corpus: Corpus) -> np.ndarray:
        """The deterministic pass."""
        counts = corpus.counts
        inputs = (encoder_inputs(counts), counts.indices, counts.indptr)
        values = sparse.csr_array(inputs, counts.shape) @ weights["encoder_0"]
        if corpus.embeddings is not None:
            values += corpus.embeddings.astype(np.float64) @ weights["embedding_encoder"]
        for layer in range(self._depth):
            # BLAS rounds a row by its position; double precision puts that out of sight.
            hidden = _activate(pad(values), pad(weights[f"bias_{layer}"]))[0, :, : values.shape[1]]
            values = hidden.astype(np.float64) @ weights[f"encoder_{layer + 1}"]
        mean, variance = weights["running_statistics"]
        values = (values - mean) / np.sqrt(variance + _VARIANCE_FLOOR)
        values = values.clip(-_MOST_DEVIATIONS, _MOST_DEVIATIONS) * weights["gain"]
        return (values + weights[f"bias_{self._depth}"]).T.astype(np.float32, order="C")

    def forward(
        self, weights: Weights, batch: Batch, embeddings: np.ndarray | None
    ) -> tuple[np.ndarray, Callable[[np.ndarray], None]]:
        """The training pass, and the backward pass that updates the weights."""
        values = padded_empty(len(batch.lengths), self.sizes[1])
        sparse_dot(batch.starts, batch.words, batch.inputs, weights.padded["encoder_0"], values)
        if embeddings is not None:
            values += embeddings @ weights.padded["embedding_encoder"]
        layers = []
        for layer in range(self._depth):
            hidden, slopes = _activate(pad(values), weights.padded[f"bias_{layer}"])
            hidden = hidden[:, : self.sizes[layer + 1]]
            values = hidden @ weights[f"encoder_{layer + 1}"]
            layers.append((layer, hidden, slopes))
        values = values[:, : self.sizes[-1]]
        outputs, backward_to_values = _normalise(weights, f"bias_{self._depth}", values)

        def backward(by_outputs: np.ndarray) -> None:
            by_values = backward_to_values(by_outputs)
            for layer, hidden, slopes in reversed(layers):
                name, by_values = f"encoder_{layer + 1}", by_values[:, : self.sizes[layer + 2]]
                by_hidden = padded_zeros(*hidden.shape)
                np.matmul(by_values, weights[name].T, out=by_hidden[:, : hidden.shape[1]])
                weights.ascend(name, hidden.T @ by_values)
                weights.ascend(f"bias_{layer}", _activate_backward(by_hidden, slopes))
                by_values = by_hidden
            starts, words = batch.word_starts, batch.vocabulary[: batch.n_present]
            inputs = batch.inputs.take(batch.by_word)
            weights.ascend_words(words, starts, batch.documents, inputs, pad(by_values))
            if embeddings is not None:
                weights.ascend("embedding_encoder", embeddings.T @ by_values)

        return outputs, backward


@kernel
def _activate(values: np.ndarray, bias: np.ndarray) -> np.ndarray:
    """Return the hidden units and their slopes, stacked."""
    n_documents, width = values.shape
    results = np.empty((2, n_documents, width), np.float32)
    for row in range(n_documents):
        for i in range(0, width, LANES):
            hidden, slope = softplus(load(values, row * width + i) + load(bias, i))
            # Without a common offset, a step of the next layer hardly moves its outputs' mean.
            store(results, row * width + i, hidden - np.log(2))
            store(results, values.size + row * width + i, slope)
    return results


@kernel
def _activate_backward(gradients: np.ndarray, slopes: np.ndarray) -> np.ndarray:
    """Multiply the gradients by the slopes, and return the gradient by the bias."""
    n_documents, width = gradients.shape
    by_bias = np.zeros((1, width), np.float32)
    for row in range(n_documents):
        for i in range(0, width, LANES):
            gradient = load(gradients, row * width + i) * load(slopes, row * width + i)
            store(gradients, row * width + i, gradient)
            store(by_bias, i, load(by_bias, i) + gradient)
    return by_bias


def _normalise(
    weights: Weights, bias: str, values: np.ndarray
) -> tuple[np.ndarray, Callable[[np.ndarray], np.ndarray]]:
    """Batch normalisation, from one document a row to one a column."""
    share = min(1.0, len(values) / _FULL_BATCH)
    running = weights["running_statistics"]
    statistics, standardised = running.copy(), values.T.copy()
    _standardise(standardised, statistics, share)
    running += (statistics - running) / min(weights.step + 1, _STATISTICS_MEMORY)

    def backward(by_outputs: np.ndarray) -> np.ndarray:
        by_values = by_outputs * weights["gain"].T
        weights.ascend(bias, by_outputs.sum(axis=1)[None], speed=_OUTPUT_SPEED)
        weights.ascend(
            "gain", np.einsum("ud,ud->u", by_outputs, standardised)[None], speed=_OUTPUT_SPEED
        )
        np.maximum(weights["gain"], _SMALLEST_GAIN, out=weights["gain"])
        _standardise_backward(by_values, standardised, statistics, share)
        return by_values.T

    return standardised * weights["gain"].T + weights[bias].T, backward


@kernel
def _standardise(values: np.ndarray, statistics: np.ndarray, share: float) -> None:
    """Give each row's own mean and variance a `share` in `statistics`, and standardise it."""
    size = values.shape[1]
    for unit in range(len(values)):
        row, total, squares = values[unit], np.float32(0), np.float32(0)
        for i in range(size):
            total += row[i]
        mean = np.float32(share * total / size + (1 - share) * statistics[0, unit])
        for i in range(size):
            squares += (row[i] - mean) * (row[i] - mean)
        variance = share * squares / size + (1 - share) * statistics[1, unit]
        scale = np.float32(1 / np.sqrt(variance + _VARIANCE_FLOOR))
        for i in range(size):
            row[i] = (row[i] - mean) * scale
        statistics[0, unit], statistics[1, unit] = mean, variance


@kernel
def _standardise_backward(
    gradients: np.ndarray, standardised: np.ndarray, statistics: np.ndarray, share: float
) -> None:
    size = gradients.shape[1]
    for unit in range(len(gradients)):
        row, outputs = gradients[unit], standardised[unit]
        along, total = np.float32(0), np.float32(0)
        for i in range(size):
            along += row[i] * outputs[i]
        along *= np.float32(share / size)
        for i in range(size):
            row[i] -= along * outputs[i]
            total += row[i]
        total *= np.float32(share / size)
        scale = np.float32(1 / np.sqrt(statistics[1, unit] + _VARIANCE_FLOOR))
        for i in range(size):
            row[i] = (row[i] - total) * scale
