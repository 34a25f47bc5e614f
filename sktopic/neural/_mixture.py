"""The mixture decoder, θᵀsoftmax(B), which scores only the words that are present."""

from functools import partial

import numpy as np

from sktopic._completion import Probabilities, mixture_probabilities
from sktopic._jit import kernel
from sktopic._simd import LANES, load, padded_empty, padded_zeros, store
from sktopic._threads import Threads
from sktopic.neural._batch import Batch, blocks, gather_rows, sampled_dot, sparse_dot
from sktopic.neural._decoder import Decoder, DecoderBackward, Job, Priors
from sktopic.neural._special import column_maxima, exponentiate
from sktopic.neural._weights import Arrays, Weights

# Logits span tens of units where the encoder's weights span tenths.
_SPEED = 16.0
# The Dirichlet prior of the topics: a word's pseudo-counts in all of them, and the most in one.
_PSEUDO_COUNTS = 4.0
_LARGEST_PSEUDO_COUNT = 0.1
# The peaks only keep exp in range, and a batch's first words, its frequent ones, do for that.
_SCALE_WORDS = 256
# Keeps a count divided by a probability within single precision.
_SMALLEST_PROBABILITY = 1e-20


class MixtureDecoder(Decoder):
    """The weights hold the topics' logits, one word a row."""

    _initial_spread = 0.02
    _buffers: tuple[np.ndarray, np.ndarray] | None = None

    @property
    def pseudo_count(self) -> float:
        return min(_LARGEST_PSEUDO_COUNT, _PSEUDO_COUNTS / self.n_topics)

    def initial_weights(
        self, unigram: np.ndarray, rng: np.random.Generator
    ) -> dict[str, np.ndarray]:
        noise = rng.standard_normal((self.n_words, self.n_topics), np.float32)
        return {"decoder": np.log(unigram)[:, None] + self._initial_spread * noise}

    def probabilities(
        self, weights: Arrays, factors: np.ndarray | None, n_jobs: int | None
    ) -> Probabilities:
        return mixture_probabilities(self.topics(weights), factors)

    def topic_logits(self, weights: Arrays) -> np.ndarray:
        return weights["decoder"]

    def _write_logits(self, weights: Weights, words: np.ndarray, out: np.ndarray) -> None:
        gather_rows(weights.padded["decoder"], words, out)

    def _ascend(self, weights: Weights, words: np.ndarray, gradient: np.ndarray) -> None:
        weights.ascend("decoder", gradient, words, _SPEED)

    def _blocks(self, n_rows: int, width: int) -> list[slice]:
        return blocks(n_rows, width)

    def forward(
        self, weights: Weights, batch: Batch, latent: np.ndarray, threads: Threads
    ) -> tuple[float, DecoderBackward]:
        n_topics, words = self.n_topics, batch.vocabulary
        if self._buffers is None:
            shape = self.n_words, n_topics
            self._buffers = padded_zeros(*shape), padded_zeros(*shape)
        powers, gradient = (buffer[: len(words)] for buffer in self._buffers)
        self._write_logits(weights, words, powers)
        powers[batch.n_present :] += np.log(batch.multiples[-1])
        sums = exponentiate(powers, column_maxima(powers[:_SCALE_WORDS]), powers)

        # Dividing the proportions by the topics' sums spares a pass over the topics.
        shares = padded_zeros(len(batch.lengths), n_topics)
        np.divide(latent.T, sums[:n_topics], out=shares[:, :n_topics])
        probabilities = sampled_dot(batch.starts, batch.rows, shares, powers)
        np.maximum(probabilities, _SMALLEST_PROBABILITY, out=probabilities)

        def backward(priors: Priors) -> tuple[np.ndarray, list[Job]]:
            ratios, by_shares = batch.counts / probabilities, padded_empty(*shares.shape)
            sparse_dot(batch.starts, batch.rows, ratios, powers, by_shares)
            ratios = ratios.take(batch.by_word)
            pseudo_counts = self.pseudo_count * priors.share_of_corpus * batch.multiples
            by_sums = (np.einsum("dk,dk->k", shares, by_shares) + pseudo_counts.sum()) / sums

            def update(part: slice) -> None:
                starts = batch.word_starts[part.start : part.stop + 1]
                sparse_dot(starts, batch.documents, ratios, shares, gradient[part])
                _through_softmax(gradient[part], powers[part], by_sums, pseudo_counts[part])
                priors.add_push(gradient[part], batch, part.start)
                self._ascend(weights, words[part], gradient[part])

            by_latent = np.divide(by_shares.T[:n_topics], sums[:n_topics, None], order="C")
            return by_latent, [partial(update, part) for part in self._blocks(*powers.shape)]

        return float(batch.counts @ np.log(probabilities)), backward


@kernel
def _through_softmax(
    gradient: np.ndarray, powers: np.ndarray, by_sums: np.ndarray, pseudo_counts: np.ndarray
) -> None:
    n_rows, width = gradient.shape
    for row in range(n_rows):
        for i in range(0, width, LANES):
            at = row * width + i
            by_power = load(gradient, at) - load(by_sums, i)
            store(gradient, at, load(powers, at) * by_power + pseudo_counts[row])
