"""Label-free inference (eq. 8): what `transform` returns and what the head is fitted on."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from sktopic._simd import padded_copy, padded_empty
from sktopic._sparse import ENTRIES_PER_TASK, occurring, only_words, row_sums, task_slices
from sktopic._threads import Threads
from sktopic._weighting import weigh_rows
from sktopic.lda._model.kernels import MIN_PROBABILITY, infer_topic_counts, initialize_topic_counts

Array = np.ndarray


class Inference(NamedTuple):
    """The settings of inference."""

    prior: Array
    mean_change_tol: float
    max_passes: int

    def infer_proportions(
        self,
        counts: sparse.csr_array,
        table: Array,
        threads: Threads,
        word_weights: Array | None = None,
    ) -> Array:
        n_topics, prior = len(self.prior), padded_copy(self.prior)
        stopping = (int(self.max_passes), float(self.mean_change_tol * n_topics))
        proportions = np.empty((counts.shape[0], n_topics))
        data = counts.data if word_weights is None else np.empty_like(counts.data)

        def infer_block(rows: slice) -> None:
            pointers = counts.indptr[rows.start : rows.stop + 1]
            if word_weights is not None:
                weigh_rows(pointers, counts.indices, counts.data, word_weights, data)
            lengths = row_sums(pointers, data)
            topic_counts = initialize_topic_counts(lengths, n_topics)
            entries = (pointers, counts.indices, data)
            affinities = padded_empty(len(lengths), n_topics)
            infer_topic_counts(*entries, table, prior, topic_counts, affinities, False, *stopping)
            gamma = topic_counts[:, :n_topics] + self.prior
            proportions[rows] = gamma / gamma.sum(axis=1, keepdims=True)

        # Small tasks, because a document takes dozens of passes here.
        threads.map(infer_block, task_slices(counts.indptr, ENTRIES_PER_TASK / 4))
        return proportions


def transform(
    counts: sparse.csr_array,
    components: Array,
    word_weights: Array | None,
    inference: Inference,
    threads: Threads,
) -> Array:
    """Infer from a fitted model's public attributes."""
    words: Array | slice = slice(None)
    if counts.nnz < counts.shape[1]:
        # A few documents should not pay for the whole vocabulary.
        words = np.flatnonzero(occurring(counts))
        counts = only_words(counts, words)
    # A copy, since a memory-mapped model is read-only, which Numba would compile for anew.
    word_weights = None if word_weights is None else np.array(word_weights[words], np.float64)
    table = padded_copy(components[:, words].T)
    np.maximum(table, MIN_PROBABILITY, out=table)
    return inference.infer_proportions(counts, table, threads, word_weights)
