"""Where a fit starts: at clusters of whole documents.

From random weights, the encoder and the topics each wait for the other to say something, which
can take thousands of steps. They also spend topics on stock phrases, such as signatures.
"""

from math import ceil

import numpy as np
from scipy import sparse
from sklearn.cluster import kmeans_plusplus

from sktopic._jit import kernel
from sktopic._simd import LANES, padded, padded_empty
from sktopic._threads import Threads
from sktopic.neural._batch import blocks, sparse_dot
from sktopic.neural._corpus import Corpus, unit_rows
from sktopic.neural._encoder import to_unit_length

_MOST_DOCUMENTS = 32_768
# Added to each word's tokens, in multiples of the mean, before words are scaled to equal variance.
_SMOOTHING = 0.2
_AXES_PER_TOPIC = 1.5
_POWER_STEPS = 4
_SEED_DOCUMENTS_PER_TOPIC = 30
_K_MEANS_PASSES = 10
_FULL_PASSES = 4


def rough_topics(
    corpus: Corpus, n_topics: int, rng: np.random.Generator, threads: Threads
) -> np.ndarray | None:
    """Return each cluster's tokens, one word a row, or None if there is nothing to cluster."""
    if not 1 < n_topics <= corpus.size:
        return None
    counts, embeddings = corpus.spread(max(_MOST_DOCUMENTS, n_topics))
    tokens = np.bincount(counts.indices, counts.data, counts.shape[1])
    scales = (tokens / tokens.mean() + _SMOOTHING) ** -0.5
    documents = _Documents(counts, scales.astype(np.float32), threads)
    points = documents.coordinates(padded(ceil(_AXES_PER_TOPIC * n_topics)), rng)
    if embeddings is not None:
        points = unit_rows(np.hstack([points, embeddings]))
    labels = _k_means(points, n_topics, rng)
    for _ in range(_FULL_PASSES):
        labels = documents.nearest(labels, n_topics)
    sums = _add_up(counts.indptr, counts.indices, counts.data, labels, counts.shape[1], n_topics)
    return sums[:, :n_topics]


class _Documents:
    """Documents as vectors of length 1 over scaled words."""

    def __init__(self, counts: sparse.csr_array, scales: np.ndarray, threads: Threads) -> None:
        data = counts.data * scales.take(counts.indices)
        to_unit_length(counts.indptr, data)
        self._rows = sparse.csr_array((data, counts.indices, counts.indptr), counts.shape)
        self._threads = threads

    def coordinates(self, n_axes: int, rng: np.random.Generator) -> np.ndarray:
        """Return their directions within about the leading singular axes."""
        columns = self._rows.T.tocsr()
        points = rng.random((self._rows.shape[0], n_axes), np.float32) - np.float32(0.5)
        for _ in range(_POWER_STEPS):
            axes = self._times(columns, points)
            values, vectors = np.linalg.eigh((axes.T @ axes).astype(np.float64))
            # A corpus of low rank has fewer axes; the rest are rounding.
            vectors *= (values > 1e-6 * values[-1]) / np.sqrt(values.clip(1e-30))
            points = self._times(self._rows, axes @ vectors.astype(np.float32))
        return unit_rows(points)

    def nearest(self, labels: np.ndarray, n_clusters: int) -> np.ndarray:
        """Return the cluster whose other documents are most like each one, by all their words."""
        rows = self._rows
        sums = _add_up(rows.indptr, rows.indices, rows.data, labels, rows.shape[1], n_clusters)
        squares = np.einsum("vk,vk->k", sums, sums)[:n_clusters]
        products, own = self._times(rows, sums)[:, :n_clusters], (np.arange(len(labels)), labels)
        cosines = products / np.sqrt(squares + 1e-6)
        others = (squares[labels] - 2 * products[own] + 1).clip(1e-3)
        cosines[own] = (products[own] - 1) / np.sqrt(others)
        return cosines.argmax(axis=1)

    def _times(self, matrix: sparse.csr_array, dense: np.ndarray) -> np.ndarray:
        out = padded_empty(matrix.shape[0], dense.shape[1])

        def multiply(rows: slice) -> None:
            starts = matrix.indptr[rows.start : rows.stop + 1]
            sparse_dot(starts, matrix.indices, matrix.data, dense, out[rows])

        self._threads.map(multiply, blocks(*out.shape))
        return out


def _k_means(points: np.ndarray, n_clusters: int, rng: np.random.Generator) -> np.ndarray:
    """Cluster points of length 1 by their cosines."""
    sample = points[rng.permutation(len(points))[: _SEED_DOCUMENTS_PER_TOPIC * n_clusters]]
    centres = kmeans_plusplus(
        sample.astype(np.float64), n_clusters, random_state=rng.integers(2**31)
    )[0]
    for _ in range(_K_MEANS_PASSES):
        labels = (points @ unit_rows(centres).T).argmax(axis=1)
        members = np.ones(len(labels), np.float32), labels, np.arange(len(labels) + 1)
        centres = sparse.csc_array(members, (n_clusters, len(labels))) @ points
    return labels


@kernel
def _add_up(
    starts: np.ndarray,
    words: np.ndarray,
    values: np.ndarray,
    labels: np.ndarray,
    n_words: int,
    n_clusters: int,
) -> np.ndarray:
    """Return the sum of each cluster's documents, as a column of a padded matrix."""
    sums = np.zeros((n_words, -(-n_clusters // LANES) * LANES), np.float32)
    for document, label in enumerate(labels):
        for entry in range(np.uint32(starts[document]), np.uint32(starts[document + 1])):
            sums[np.uint32(words[entry]), np.uint32(label)] += values[entry]
    return sums
