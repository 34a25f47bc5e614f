"""Stochastic gradient ascent on the evidence lower bound: epochs, schedules and stopping."""

from dataclasses import dataclass, field
from functools import partial
from math import ceil, isfinite, log
from typing import NamedTuple

import numpy as np

from sktopic._progress import Progress
from sktopic._threads import Threads
from sktopic.neural._batch import Batch, take
from sktopic.neural._coherence import Similarities, cohere, word_similarities
from sktopic.neural._corpus import Corpus
from sktopic.neural._decoder import Job, Priors, run
from sktopic.neural._diversity import repel
from sktopic.neural._encoder import encoder_inputs
from sktopic.neural._leading import Push, leading_words
from sktopic.neural._network import Draw, Network
from sktopic.neural._weights import Weights

_WARM_UP_STEPS = 50
# Adam's momentum spans ten steps, so a push on the leading words about that old is still good.
_STEPS_PER_PUSH = 16
# Progress is judged in rounds of whole epochs, so that a small corpus gets enough steps.
_STEPS_PER_ROUND = 80
# The full rate, which a stream needs, would shake apart the clusters of a whole corpus.
_FIT_PACE = 0.5
# In the last epochs the learning rate falls to zero, which averages away the batches' noise.
_COOLING_STEPS = 250
# A stream has no epochs to judge; its rate has halved after three times this many full batches.
_STREAM_STEPS = 300
_DOCUMENTS_FOR_COHERENCE = 1000
# Far beyond any useful weight, and far short of an overflow.
_LARGEST_WEIGHT = 1e4


class History(NamedTuple):
    """What a fit leaves: the weights, and the bounds per word in each epoch."""

    weights: dict[str, np.ndarray]
    training: list[float]
    validation: list[float]
    converged: bool


@dataclass
class Trainer:
    """Moves `weights`, which have had `n_steps` steps before. Documents must not be empty."""

    network: Network
    weights: Weights
    n_steps: int
    batch_size: int
    learning_rate: float
    diversity: float
    coherence: float
    word_vectors: np.ndarray | None
    word_weights: np.ndarray | None
    rng: np.random.Generator
    threads: Threads
    _push: Push | None = field(default=None, init=False)
    _similarities: Similarities | None = field(default=None, init=False)

    def fit(
        self,
        corpus: Corpus,
        held_out: Corpus | None,
        max_epochs: int,
        tol: float,
        progress: Progress,
    ) -> History:
        """Hold the learning rate until a round gains less than `tol`, then lower it and stop."""
        n_documents, n_words = corpus.counts.shape
        inputs = encoder_inputs(corpus.counts)
        epoch_steps = ceil(n_documents / self.batch_size)
        round_epochs = ceil(_STEPS_PER_ROUND / epoch_steps)
        cooling_epochs = ceil(_COOLING_STEPS / epoch_steps)
        # The paces of the epochs that are left, once the end is in sight.
        cooling: list[np.ndarray] | None = None
        training: list[float] = []
        validation: list[float] = []
        watched = training if held_out is None else validation
        best_weights, best_bound, last_round = None, -np.inf, -np.inf

        for epoch in range(1, max_epochs + 1):
            paces = np.full(epoch_steps, _FIT_PACE) if cooling is None else cooling.pop()
            likelihood, cost = self._epoch(corpus, inputs, n_documents, paces)
            # A fit starts at least as well as the unigram model, which beats the uniform -ln V.
            self._check(likelihood > -2 * log(n_words) - 10)
            training.append(likelihood - cost)
            if held_out is not None:
                words = self.network.decoder.probabilities(self.weights, None, self.threads.size)
                bound = self.network.bound_per_word(
                    self.weights, held_out, held_out.counts, words, 1
                )
                validation.append(bound)
                if bound > best_bound:
                    best_weights, best_bound = self.weights.copy_values(), bound
            progress.update(epoch, watched[-1])

            if cooling == []:
                break
            if cooling is None and epoch % round_epochs == 0:
                this_round = float(np.mean(watched[-round_epochs:]))
                if tol > 0 and this_round - last_round < tol:
                    falling = np.linspace(
                        _FIT_PACE, 0, cooling_epochs * epoch_steps, endpoint=False
                    )
                    cooling = np.split(falling, cooling_epochs)[::-1]
                last_round = this_round
        self._check(self.weights.largest() < _LARGEST_WEIGHT)
        return History(
            best_weights or self.weights.copy_values(), training, validation, cooling == []
        )

    def partial_fit(self, corpus: Corpus, n_documents_seen: int) -> History:
        """Make one pass over a part of a stream."""
        # Adam's steps keep their length however few documents point the way.
        fullness = min(1, corpus.size / min(self.batch_size, n_documents_seen))
        pace = (fullness / (1 + fullness * self.n_steps / _STREAM_STEPS)) ** 0.5
        if self.word_vectors is None:
            # A small part cannot tell which words meet.
            self.coherence *= min(1, corpus.size / _DOCUMENTS_FOR_COHERENCE) ** 2
        inputs = encoder_inputs(corpus.counts)
        paces = np.full(ceil(corpus.size / self.batch_size), pace)
        likelihood, cost = self._epoch(corpus, inputs, n_documents_seen, paces)
        self._check(self.weights.largest() < _LARGEST_WEIGHT)
        return History(self.weights.copy_values(), [likelihood - cost], [], False)

    def _epoch(
        self, corpus: Corpus, inputs: np.ndarray, corpus_size: int, paces: np.ndarray
    ) -> tuple[float, float]:
        """Take a step at each pace; return the log-likelihood per word, and the bound's costs."""
        # Even batches, because a small last one would take a full step on a noisy gradient.
        parts = np.array_split(self.rng.permutation(corpus.size), len(paces))
        phases = self.rng.random(len(parts))
        batches = (take(corpus, inputs, *pair) for pair in zip(parts, phases, strict=True))
        draw = self.network.draw(self.weights, next(batches), self.rng)
        upcoming, totals = next(batches, None), np.zeros(3)
        for pace in paces.tolist():
            size, tokens = len(draw.batch.lengths), float(draw.batch.lengths.sum())
            priors = self._priors(corpus, size / corpus_size, tokens)
            self.n_steps += 1
            # Per token, so that one huge document cannot swamp Adam's moments.
            self.weights.begin_step(self.learning_rate * pace, 1 / (tokens + size))
            likelihood, backward = self.network.decoder.forward(
                self.weights, draw.batch, draw.latent, self.threads
            )
            self._check(isfinite(likelihood))
            by_latent, decoder_jobs = backward(priors)
            # While one thread trains the encoder and encodes the next batch, others train the
            # decoder and gather the batch after that.
            encoder_job = partial(self._train_and_draw, draw, by_latent, upcoming)
            jobs: list[Job] = [encoder_job, *decoder_jobs, partial(next, batches, None)]
            (cost, draw), *_, upcoming = run(jobs, self.threads)
            self._check(isfinite(cost))
            totals += likelihood, cost, tokens
        return totals[0] / totals[2], totals[1] / totals[2]

    def _train_and_draw(
        self, draw: Draw, by_latent: np.ndarray, upcoming: Batch | None
    ) -> tuple[float, Draw | None]:
        cost = draw.train(by_latent, min(1.0, self.n_steps / _WARM_UP_STEPS))
        if upcoming is None:
            return cost, None
        return cost, self.network.draw(self.weights, upcoming, self.rng)

    def _priors(self, corpus: Corpus, share_of_corpus: float, tokens: float) -> Priors:
        decoder, is_due = self.network.decoder, self.n_steps % _STEPS_PER_PUSH == 0
        if (self.diversity or self.coherence) and (self._push is None or is_due):
            leaders = leading_words(decoder.topic_logits(self.weights))
            slopes = self.diversity * repel(leaders)[1]
            if self.coherence:
                if self._similarities is None:
                    self._similarities = word_similarities(
                        corpus.counts, self.word_vectors, self.word_weights
                    )
                slopes += self.coherence * cohere(leaders, self._similarities)[1]
            self._push = Push(leaders.words, slopes)
        return Priors(share_of_corpus, tokens / decoder.n_topics, self._push)

    def _check(self, is_sound: bool) -> None:
        if not is_sound:
            raise ValueError(
                f"The fit diverged after {self.n_steps} steps with "
                f"learning_rate_init={self.learning_rate:g}. Lower the learning rate."
            )
