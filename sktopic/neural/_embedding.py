"""The decoder of the embedded topic model (Dieng, Ruiz and Blei 2020)."""

import numpy as np

from sktopic.neural._corpus import unit_rows
from sktopic.neural._mixture import MixtureDecoder
from sktopic.neural._weights import Arrays, Weights

LEARNED_DIMENSIONS = 64
# A step of a topic's vector moves all its words at once, so it is slower than a logit's.
_TOPIC_SPEED = 3.0


class EmbeddingDecoder(MixtureDecoder):
    """A mixture whose logits are a word's background plus its vector times the topic's vector.

    Given `word_vectors` stay as they are; without them, vectors are learned with the topics.
    """

    def __init__(self, n_topics: int, n_words: int, word_vectors: np.ndarray | None) -> None:
        super().__init__(n_topics, n_words)
        self._given = word_vectors

    def initial_weights(
        self, unigram: np.ndarray, rng: np.random.Generator
    ) -> dict[str, np.ndarray]:
        weights = {"background": np.log(unigram)[:, None]}
        if self._given is None:
            shape = self.n_words, LEARNED_DIMENSIONS
            weights["word_vectors"] = unit_rows(rng.standard_normal(shape, np.float32))
        shape = self._vectors(weights).shape[1], self.n_topics
        return weights | {"topic_vectors": self._initial_spread * rng.standard_normal(shape)}

    def lean(self, weights: dict[str, np.ndarray], logits: np.ndarray) -> None:
        """Factor the logits if the words' vectors are free, and else fit them by least squares."""
        centres = logits.mean(axis=1, keepdims=True)
        weights["background"] += centres
        logits = logits - centres
        if self._given is None:
            axes = np.linalg.eigh(logits.T @ logits)[1][:, ::-1][:, :LEARNED_DIMENSIONS]
            spread = np.sqrt(logits.var() * self.n_topics) or 1
            weights["word_vectors"][:, : axes.shape[1]] = logits @ axes / spread
            weights["topic_vectors"][: axes.shape[1]] += spread * axes.T
        else:
            gram = self._given.T @ self._given + np.eye(self._given.shape[1])
            weights["topic_vectors"] += np.linalg.solve(gram, self._given.T @ logits)

    def topic_logits(self, weights: Arrays) -> np.ndarray:
        return self._vectors(weights) @ weights["topic_vectors"] + weights["background"]

    def _vectors(self, weights: Arrays) -> np.ndarray:
        return weights["word_vectors"] if self._given is None else self._given

    def _write_logits(self, weights: Weights, words: np.ndarray, out: np.ndarray) -> None:
        np.matmul(self._vectors(weights)[words], weights.padded["topic_vectors"], out=out)
        out += weights["background"][words]

    def _ascend(self, weights: Weights, words: np.ndarray, gradient: np.ndarray) -> None:
        gradient = gradient[:, : self.n_topics]
        by_topics = self._vectors(weights)[words].T @ gradient
        if self._given is None:
            weights.ascend("word_vectors", gradient @ weights["topic_vectors"].T, words)
        weights.ascend("topic_vectors", by_topics, speed=_TOPIC_SPEED)
        weights.ascend("background", gradient.sum(axis=1, keepdims=True), words)

    def _blocks(self, n_rows: int, width: int) -> list[slice]:
        """Every word moves the topics' vectors, so the update is one job."""
        return [slice(0, n_rows)]
