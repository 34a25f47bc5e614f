"""The E-step (eq. 8, 15 and 27): from a part of the corpus to additive statistics."""

from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

import numpy as np
from scipy.special import digamma, gammaln

from sktopic._scratch import Scratch
from sktopic._simd import padded_copy
from sktopic._sparse import ENTRIES_PER_TASK, row_sums, scale_entries, task_slices
from sktopic._threads import Threads
from sktopic.lda._data.corpus import add_statistics
from sktopic.lda._data.documents import Documents
from sktopic.lda._data.labels import Labels
from sktopic.lda._model.kernels import (
    compute_document_bound,
    count_words,
    infer_topic_counts,
    initialize_topic_counts,
)
from sktopic.lda._model.loss import Loss, Targets

Array = np.ndarray

# Passes over a document in each iteration, and the untilted passes that precede them when it has
# no state yet: a tilt at uniform topic counts would overshoot.
_WARM_PASSES, _COLD_PASSES = 2, 3


class EStepInput(NamedTuple):
    """What an E-step is given."""

    table: Array
    prior: Array
    loss: Loss | None = None
    labels: Labels | None = None
    learn_prior: bool = False
    iteration: int = 0


class SufficientStatistics(NamedTuple):
    """What an E-step returns. Every field is a sum over documents."""

    word_counts: Array
    topic_totals: Array
    # "proportions", and while α is learned also "log_proportions" and the documents' "weight".
    sums: dict[str, Array]
    bound: float
    loss: dict[str, Array] | None


@dataclass
class _Task:
    """Consecutive documents that one thread takes, with their state between iterations."""

    rows: slice
    topic_counts: Array
    targets: Targets | None


class Block:
    """Weighted documents with their variational state.

    The state only saves passes. When it is missing or stale, as after the loss of a worker, the
    E-step starts the documents afresh.
    """

    def __init__(self, documents: Documents, threads: Threads) -> None:
        counts, self.weights = documents.counts, documents.topic_weights
        self.documents, self.by_word = documents, documents.by_word
        if (self.weights != 1).any():
            self.by_word = scale_entries(self.by_word, np.ones(counts.shape[1]), self.weights)
        self.lengths = row_sums(counts.indptr, counts.data)
        # At most eight tasks on a small corpus, where each one's fixed cost would tell.
        self.task_size = np.clip(counts.nnz / 4, ENTRIES_PER_TASK / 4, 4 * ENTRIES_PER_TASK)
        self.word_slices = task_slices(self.by_word.indptr, self.task_size)
        self.tasks: list[_Task] = []
        self.last_iteration: int | None = None
        self._normaliser = (0.0, 0.0)

    def restart(self, inputs: EStepInput) -> None:
        self.tasks = [
            _Task(
                rows,
                initialize_topic_counts(self.lengths[rows], len(inputs.prior)),
                self._create_targets(rows, inputs),
            )
            for rows in task_slices(self.documents.counts.indptr, self.task_size)
        ]

    def _create_targets(self, rows: slice, inputs: EStepInput) -> Targets | None:
        if inputs.loss is None or inputs.labels is None or self.documents.y is None:
            return None
        y, lengths = self.documents.y[rows], self.lengths[rows]
        multipliers = np.zeros((len(y), inputs.loss.n_multipliers), np.float32)
        return Targets(
            y=inputs.labels.encode_for_loss(y),
            # An empty document has no z̄ to predict from.
            importance=(inputs.labels.get_loss_weights(y) * (lengths > 0)).astype(np.float32),
            weights=self.weights[rows].astype(np.float32),
            lengths=np.maximum(lengths, 1e-12).astype(np.float32),
            multipliers=multipliers,
            moves=multipliers.copy(),
        )

    def compute_dirichlet_normalizer(self, prior: Array) -> float:
        """Return the bound's terms that depend on α and the lengths alone."""
        mass = prior.sum()
        if self._normaliser[0] != mass:
            self._normaliser = (mass, self.weights @ (gammaln(mass) - gammaln(mass + self.lengths)))
        return float(self._normaliser[1] - self.weights.sum() * gammaln(prior).sum())


def run_e_step(block: Block, threads: Threads, inputs: EStepInput) -> SufficientStatistics:
    """Update the block's documents, and return their statistics, valid until the next call."""
    table, n_topics, prior = inputs.table, len(inputs.prior), padded_copy(inputs.prior)
    counts, loss = block.documents.counts, inputs.loss
    is_cold = block.last_iteration != inputs.iteration - 1
    if is_cold:
        block.restart(inputs)
    n_free_passes = _COLD_PASSES * is_cold

    for_block, for_words, for_task = threads.kept.setdefault(
        "E-step", [Scratch() for _ in range(3)]
    )
    affinities = for_block.table(len(block.weights), table.shape[1])
    word_counts = for_words.table(*table.shape)

    def update_documents(task: _Task) -> SufficientStatistics:
        rows, topic_counts, own = task.rows, task.topic_counts, affinities[task.rows]
        pointers = counts.indptr[rows.start : rows.stop + 1]
        arrays = (pointers, counts.indices, counts.data, table, prior, topic_counts, own)
        loss_statistics = None
        if loss is None or task.targets is None:
            infer_topic_counts(*arrays, False, n_free_passes + _WARM_PASSES, 0.0)
        else:
            infer_topic_counts(*arrays, False, n_free_passes, 0.0)
            for _ in range(_WARM_PASSES):
                loss.compute_tilt(task.targets, topic_counts, own)
                infer_topic_counts(*arrays, True, 1, 0.0)
            loss_statistics = loss.compute_statistics(task.targets, topic_counts, for_task)
        weights = block.weights[rows]
        totals, masses = np.zeros((2, n_topics)), block.lengths[rows] + inputs.prior.sum()
        bound = compute_document_bound(topic_counts, own, prior, weights, masses, totals)
        sums = {"proportions": totals[1]}
        if inputs.learn_prior:
            gamma = topic_counts[:, :n_topics] + inputs.prior
            log_proportions = weights @ (digamma(gamma) - digamma(gamma.sum(1))[:, None])
            sums |= {"log_proportions": log_proportions, "weight": weights.sum()}
        return SufficientStatistics(np.empty(0), totals[0], sums, bound, loss_statistics)

    def sum_word_counts(words: slice) -> float:
        pointers = block.by_word.indptr[words.start : words.stop + 1]
        entries = (pointers, block.by_word.indices, block.by_word.data)
        return count_words(*entries, affinities, table[words], word_counts[words])

    statistics = reduce(add_statistics, threads.map(update_documents, block.tasks))
    bound = statistics.bound + sum(threads.map(sum_word_counts, block.word_slices))
    bound += block.compute_dirichlet_normalizer(inputs.prior)
    # Last, because Dask may copy a block while this runs.
    block.last_iteration = inputs.iteration
    return statistics._replace(word_counts=word_counts, bound=bound)
