"""Variational EM on the objective of eq. 39, over the whole corpus or in mini-batches."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from sktopic._progress import Progress
from sktopic._threads import Threads
from sktopic.lda._data.corpus import Corpus, LocalCorpus, add_statistics, blend_statistics
from sktopic.lda._data.documents import Documents
from sktopic.lda._data.labels import Labels
from sktopic.lda._model.convergence import History
from sktopic.lda._model.e_step import Block, EStepInput, SufficientStatistics, run_e_step
from sktopic.lda._model.loss import Loss
from sktopic.lda._model.m_step import Topics, sum_columns, update_doc_topic_prior

Array = np.ndarray

# α is not learned sooner: on topics that are still alike it would grow without bound.
_PRIOR_WARMUP_ITERATIONS = 10


class Schedule(NamedTuple):
    """Online EM takes a step of ``(offset + t) ** -decay`` for documents of `batch_weight`."""

    offset: float
    decay: float
    batch_weight: float
    # The rows of a mini-batch, the factor on the topics' step, and the seed of the row order.
    n_rows: int
    topic_step_factor: float
    seed: int


@dataclass
class EM:
    """A model's parameters, and the steps that improve them."""

    topics: Topics
    prior: Array
    loss: Loss | None
    labels: Labels | None
    # The expected counts of the whole corpus, and its size by weight.
    counts: Array
    n_documents: float
    n_tokens: float
    threads: Threads
    learn_prior: bool = False
    # Pseudo-counts for each word and topic, which a batch fit adds to the expected ones.
    pseudo_counts: Array | None = None
    # Maps the expected counts to those that the topics are fitted to.
    constrain: Callable[[Array], Array] | None = None
    # Online EM's step count, and its running sums of the statistics for α, η and the prevalence.
    n_batches: float = 0.0
    sums: dict[str, Array] = field(default_factory=dict)
    loss_sums: dict[str, Array] = field(default_factory=dict)
    # The fraction of the initial statistics that remains.
    retention: float = 1.0

    def run_batch(self, corpus: Corpus, history: History, max_iter: int, verbose: int) -> None:
        """Iterate on a corpus of weighted `Documents` until the objective converges."""
        blocks = corpus.map(Block)
        with Progress("EM", max_iter, verbose) as progress:
            while len(history) < max_iter and not history.converged:
                statistics = self._e_step(blocks, len(history))
                word_term = statistics.bound + self.topics.compute_objective()
                objective = word_term + self._compute_loss_term(statistics.loss)
                history.record(objective / self.n_tokens, word_term / self.n_tokens)
                progress.update(len(history), history.objectives[-1])

                self.counts = add_statistics(statistics.word_counts, self.pseudo_counts)
                totals = statistics.topic_totals if self.pseudo_counts is None else None
                self._m_step(totals, statistics.loss)
                if self.learn_prior and len(history) > _PRIOR_WARMUP_ITERATIONS:
                    means = statistics.sums["log_proportions"] / statistics.sums["weight"]
                    self.prior = update_doc_topic_prior(self.prior, means)
        # Remove the pseudo-counts' mass, and copy the counts out of the E-step's scratch memory.
        mass = sum_columns(self.counts, len(self.prior)).sum() + 1e-30
        self.counts, self.retention = self.counts * np.float32(self.n_tokens / mass), 0.0
        self.sums = {"proportions": statistics.sums["proportions"]}

    def run_online(
        self, corpus: LocalCorpus, schedule: Schedule, history: History, max_iter: int, verbose: int
    ) -> None:
        """Pass over the corpus in mini-batches until their mean objective converges."""
        with Progress("Online EM", max_iter, verbose) as progress:
            while len(history) < max_iter and not history.converged:
                random = np.random.default_rng([schedule.seed, int(1000 * self.n_batches)])
                batches = _split_mini_batches(corpus.parts, schedule.n_rows, random)
                objectives = [self._run_online_step(batch, schedule) for batch in batches]
                history.record(float(np.mean(objectives)) / self.n_tokens)
                progress.update(len(history), history.objectives[-1])

    def _run_online_step(self, batch: list[Documents], schedule: Schedule) -> float:
        """Learn from a mini-batch, and return its estimate of the objective."""
        weight = float(sum(part.topic_weights.sum() for part in batch))
        factor, n_batches = self.n_documents / weight, weight / schedule.batch_weight
        full_step = min((schedule.offset + self.n_batches) ** -schedule.decay, 0.99)
        step = 1 - (1 - full_step) ** n_batches
        self.n_batches, self.retention = self.n_batches + n_batches, self.retention * (1 - step)

        statistics = self._e_step(LocalCorpus(batch, self.threads).map(Block), 0)
        topic_step, counts = np.float32(step * schedule.topic_step_factor), statistics.word_counts
        self.counts = self.counts * (1 - topic_step)
        self.counts += np.multiply(counts, np.float32(topic_step * factor), out=counts)
        self.sums = blend_statistics(self.sums, 1 - step, statistics.sums, step * factor)
        objective = statistics.bound * factor + self.topics.compute_objective()
        loss_means = None
        if statistics.loss:
            batch_sums = blend_statistics({"mass": 1}, 1, statistics.loss, factor)
            objective += self._compute_loss_term(batch_sums)
            self.loss_sums = blend_statistics(self.loss_sums, 1 - step, batch_sums, step)
            # Skip the η update until `mass` exceeds `full_step / 3`: its variance is too high.
            if self.loss_sums["mass"] > full_step / 3:
                loss_means = blend_statistics(self.loss_sums, 1 / self.loss_sums["mass"], {}, 0)
        self._m_step(None, loss_means)
        if self.learn_prior and self.n_batches > _PRIOR_WARMUP_ITERATIONS:
            means = self.sums["log_proportions"] / self.sums["weight"]
            self.prior = update_doc_topic_prior(self.prior, means)
        return objective

    def _e_step(self, blocks: Corpus, iteration: int) -> SufficientStatistics:
        parameters = (self.topics.table, self.prior, self.loss, self.labels, self.learn_prior)
        return blocks.map_sum(run_e_step, EStepInput(*parameters, iteration))

    def _m_step(self, totals: Array | None, loss_statistics: dict[str, Array] | None) -> None:
        """Update the topics from `counts`, whose `totals` may be known, and the loss."""
        counts = self.counts if self.constrain is None else self.constrain(self.counts)
        if totals is None or self.constrain is not None:
            totals = sum_columns(counts, len(self.prior))
        self.topics = self.topics.update(counts, totals, self.threads)
        if self.loss is not None and loss_statistics:
            self.loss = self.loss.update(loss_statistics)

    def _compute_loss_term(self, statistics: dict[str, Array] | None) -> float:
        return self.loss.compute_objective(statistics) if self.loss and statistics else 0.0


def _split_mini_batches(
    parts: Sequence[Documents], batch_size: int, random: np.random.Generator
) -> Iterator[list[Documents]]:
    """Split the documents at random into mini-batches, each of which draws on every part."""
    n_batches = -(-sum(map(len, parts)) // batch_size)
    orders = [np.array_split(random.permutation(len(part)), n_batches) for part in parts]
    for draws in zip(*orders, strict=True):
        pairs = zip(parts, draws, strict=True)
        if batch := [part.select_rows(rows) for part, rows in pairs if len(rows)]:
            yield batch
