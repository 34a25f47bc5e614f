"""What the decoders have in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import softmax

from sktopic._completion import Probabilities
from sktopic._threads import Threads
from sktopic.neural._batch import Batch
from sktopic.neural._leading import Push
from sktopic.neural._weights import Arrays, Weights


class Priors(NamedTuple):
    """One batch's part of the priors on the topics."""

    share_of_corpus: float
    tokens_per_topic: float = 0.0
    push: Push | None = None

    def add_push(self, gradient: np.ndarray, batch: Batch, first_row: int) -> None:
        """Add the priors on the leading words to the gradient of a block of the vocabulary."""
        if self.push is not None:
            self.push.add_to(gradient, batch, first_row, self.tokens_per_topic)


Job = Callable[[], Any]
DecoderBackward = Callable[[Priors], tuple[np.ndarray, list[Job]]]


def run(jobs: Sequence[Job], threads: Threads) -> list[Any]:
    return threads.map(lambda job: job(), jobs)


class Decoder(ABC):
    """A map from latent vectors to word distributions.

    An instance keeps its working memory between batches, so it serves one caller at a time.
    """

    def __init__(self, n_topics: int, n_words: int) -> None:
        self.n_topics, self.n_words = n_topics, n_words

    @abstractmethod
    def initial_weights(
        self, unigram: np.ndarray, rng: np.random.Generator
    ) -> dict[str, np.ndarray]:
        """Return weights under which every topic is close to `unigram`."""

    def lean(self, weights: dict[str, np.ndarray], logits: np.ndarray) -> None:
        """Add to the initial topics' logits, which have one word a row."""
        weights["decoder"][:, : self.n_topics] += logits

    @abstractmethod
    def probabilities(
        self, weights: Arrays, factors: np.ndarray | None, n_jobs: int | None
    ) -> Probabilities:
        """Return the exact word model, with each word's odds multiplied by its factor."""

    @abstractmethod
    def topic_logits(self, weights: Arrays) -> np.ndarray:
        """Return, one word a row, the logits of a document that has one topic alone."""

    def topics(self, weights: Arrays) -> np.ndarray:
        """Return the topics' word probabilities, one topic a row."""
        return softmax(self.topic_logits(weights).T.astype(np.float64, order="C"), axis=1)

    @abstractmethod
    def forward(
        self, weights: Weights, batch: Batch, latent: np.ndarray, threads: Threads
    ) -> tuple[float, DecoderBackward]:
        """Return the batch's log-likelihood and the backward pass.

        That returns the gradient by `latent`, one document a column, and the jobs that update the
        weights, which may run at once and in any order.
        """
