"""The M-step of LDA (eq. 9): the topics β and the Dirichlet prior α."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import digamma, gammaln, polygamma

from sktopic._jit import kernel
from sktopic._simd import (
    LANES,
    broadcast,
    load,
    log,
    maximum,
    padded_copy,
    padded_empty,
    store,
    total,
    where_positive,
)
from sktopic._sparse import ENTRIES_PER_TASK, task_slices
from sktopic._threads import Threads
from sktopic.lda._model.kernels import MIN_PROBABILITY

Array = np.ndarray

# The range of α that float32 kernels handle.
MIN_PRIOR, MAX_PRIOR = 1e-6, 1e6
MAX_HALVINGS = 20


@kernel
def _normalize_rows(counts: Array, prior: float, scales: Array, out: Array) -> float:
    width = counts.shape[1]
    log_sum = 0.0
    for word in range(len(counts)):
        logs = broadcast(0.0)
        for k in range(0, width, LANES):
            scale = load(scales, k)
            topics = maximum((load(counts, word * width + k) + prior) * scale, MIN_PROBABILITY)
            store(out, word * width + k, where_positive(scale, topics, 0.0))
            logs += where_positive(scale, log(topics), 0.0)
        log_sum += total(logs)
    return log_sum


def split_word_rows(table: Array) -> list[slice]:
    """Cut a table's rows into tasks for threads."""
    return task_slices(np.arange(len(table) + 1) * table.shape[1], 8 * ENTRIES_PER_TASK)


def sum_columns(table: Array, n_topics: int) -> Array:
    return np.einsum("vk->k", table, dtype=np.float64)[:n_topics]


def to_components(table: Array, n_topics: int) -> Array:
    """Return β in float64, with a row for each topic."""
    components = np.array(table[:, :n_topics].T, dtype=np.float64, order="C")
    components /= components.sum(axis=1, keepdims=True)
    return components


def normalize_table(
    counts: Array, prior: float, totals: Array, threads: Threads
) -> tuple[Array, float]:
    """Return the table of ``(counts + prior) / totals``, and the sum of its logarithms."""
    table, scales = padded_empty(*counts.shape), padded_copy(1 / totals)
    log_sums = threads.map(
        lambda words: _normalize_rows(counts[words], prior, scales, table[words]),
        split_word_rows(table),
    )
    return table, sum(log_sums)


@dataclass(frozen=True, kw_only=True)
class Topics:
    """The topics β as a padded table with a row for each word. Updates return new topics."""

    table: Array
    n_topics: int
    # The pseudo-count of every word in every topic, and Σ ln β, which it multiplies.
    prior: float
    log_sum: float

    @classmethod
    def from_weights(cls, weights: Array, prior: float, threads: Threads) -> Self:
        """Start from non-negative `weights` of shape (n_words, n_topics)."""
        totals = sum_columns(weights, weights.shape[1])
        table, log_sum = normalize_table(padded_copy(weights), 0.0, totals, threads)
        return cls(table=table, n_topics=len(totals), prior=prior, log_sum=log_sum)

    def compute_objective(self) -> float:
        """Return the logarithm of the topics' prior, up to a constant."""
        return self.prior * self.log_sum

    def update(self, counts: Array, totals: Array, threads: Threads) -> Self:
        """Return the topics after an M-step, given expected `counts` and their sums by topic."""
        table, log_sum = normalize_table(
            counts, self.prior, totals + self.prior * len(counts), threads
        )
        return replace(self, table=table, log_sum=log_sum)


def update_doc_topic_prior(prior: Array, mean_logs: Array) -> Array:
    """Take a Newton step towards the α most likely to give E[ln θ] = `mean_logs`."""

    def compute_likelihood(alpha: Array) -> float:
        return gammaln(alpha.sum()) - gammaln(alpha).sum() + alpha @ mean_logs

    if len(prior) == 1:
        return prior
    gradient = digamma(prior.sum()) - digamma(prior) + mean_logs
    # The Hessian is a diagonal plus a constant, so it inverts in O(K).
    diagonal = polygamma(1, prior)
    shared = (gradient / diagonal).sum() / (1 / polygamma(1, prior.sum()) - (1 / diagonal).sum())
    step = (gradient + shared) / diagonal
    for halvings in range(MAX_HALVINGS):
        trial = np.clip(prior + step / 2**halvings, MIN_PRIOR, MAX_PRIOR)
        if compute_likelihood(trial) >= compute_likelihood(prior):
            return trial
    return prior
