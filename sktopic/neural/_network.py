"""The variational autoencoder: an encoder, a latent layer and a decoder."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse
from sklearn.utils import gen_batches

from sktopic._completion import Probabilities, log_likelihood
from sktopic._threads import Threads
from sktopic.neural._batch import Batch
from sktopic.neural._corpus import Corpus
from sktopic.neural._decoder import Decoder
from sktopic.neural._encoder import Encoder
from sktopic.neural._latent import Latent
from sktopic.neural._side import explain_embeddings, hide_some, initial_side_weights
from sktopic.neural._weights import Arrays, Weights

# The rest of an initial topic is the unigram model, so that it rules out no word.
_CLUSTER_SHARE = 0.9
_DOCUMENTS_PER_PASS = 512


class Draw(NamedTuple):
    """A batch's input to the decoder, and the pass that trains the encoder.

    That returns what the bound loses: the KL divergence, and the misfit of any embeddings.
    """

    batch: Batch
    latent: np.ndarray
    train: Callable[[np.ndarray, float], float]


class Network:
    """The shape of a model. Its weights are passed in."""

    def __init__(self, hidden_layer_sizes: Sequence[int], latent: Latent, decoder: Decoder) -> None:
        self.encoder = Encoder(decoder.n_words, hidden_layer_sizes, latent.n_outputs)
        self.latent, self.decoder = latent, decoder

    def initial_weights(
        self, corpus: Corpus, topics: np.ndarray | None, rng: np.random.Generator
    ) -> dict[str, np.ndarray]:
        """Start near the tokens in `topics`, one word a row, or else near the unigram model."""
        counts, n_topics = corpus.counts, self.latent.n_topics
        totals = np.bincount(counts.indices, counts.data, counts.shape[1])
        # Smoothed by one entry per word, since a stream may start with a single document.
        unigram = (counts.nnz * totals / totals.sum() + 1) / (counts.nnz + len(totals))
        weights = {
            **self.encoder.initial_weights(rng),
            **self.latent.initial_weights(rng),
            **self.decoder.initial_weights(unigram, rng),
        }
        if topics is not None:
            shares = topics / topics.sum(axis=0).clip(1e-30)
            lifts = (1 - _CLUSTER_SHARE + _CLUSTER_SHARE * shares / unigram[:, None]).astype(
                np.float32
            )
            self.decoder.lean(weights, np.log(lifts))
            self.encoder.lean(weights, lifts / lifts.sum(axis=1, keepdims=True) - 1 / n_topics, rng)
        if corpus.embeddings is not None:
            n_dimensions = corpus.embeddings.shape[1]
            weights |= initial_side_weights(n_dimensions, self.encoder.sizes[1], n_topics, rng)
        return weights

    def draw(self, weights: Weights, batch: Batch, rng: np.random.Generator) -> Draw:
        """The first half of a training pass, which does not read the decoder."""
        reach, embeddings = self.latent.reach, batch.embeddings
        shown = None if embeddings is None else hide_some(embeddings, rng)
        outputs, encoder_backward = self.encoder.forward(weights, batch, shown)
        values, divergences, latent_backward = self.latent.draw(weights, outputs, rng)
        latent = values / reach

        def train(by_latent: np.ndarray, kl_weight: float) -> float:
            cost = float(divergences.sum())
            if embeddings is not None:
                mean_length = float(batch.lengths.mean())
                misfit, slopes = explain_embeddings(weights, embeddings, latent, mean_length)
                cost, by_latent = cost + misfit, by_latent + slopes
            encoder_backward(latent_backward(by_latent / reach, -kl_weight))
            return cost

        return Draw(batch, latent, train)

    def transform(self, weights: Arrays, corpus: Corpus, threads: Threads) -> np.ndarray:
        result = np.empty((corpus.size, self.latent.n_topics))

        def fill(rows: slice) -> None:
            part = corpus if len(result) <= _DOCUMENTS_PER_PASS else corpus.select(rows)
            result[rows] = self.latent.centre(weights, self.encoder.encode(weights, part)).T

        threads.map(fill, list(gen_batches(len(result), _DOCUMENTS_PER_PASS)))
        result[corpus.is_blank()] = self.latent.prior_mean()
        return result

    def bound_per_word(
        self,
        weights: Weights,
        corpus: Corpus,
        scored: sparse.csr_array,
        probabilities: Probabilities,
        n_draws: int,
    ) -> float:
        """Estimate the evidence lower bound of the counts `scored`, always from the same noise.

        The encoder reads the same documents in `corpus`.
        """
        rng, bound = np.random.default_rng(0), 0.0
        for rows in gen_batches(corpus.size, _DOCUMENTS_PER_PASS):
            outputs, counts = self.encoder.encode(weights, corpus.select(rows)), scored[rows]
            bound -= float(self.latent.divergence(outputs).sum())
            for _ in range(n_draws):
                draw = self.latent.draw(weights, outputs, rng)[0]
                bound += log_likelihood(probabilities, counts, draw.T) / n_draws
        return bound / float(scored.data.sum(dtype=np.float64))
