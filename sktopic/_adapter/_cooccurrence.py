"""The coherence of lists of words in a matrix of counts."""

import numpy as np
from scipy import sparse

from sktopic._jit import kernel

_UMASS_SMOOTHING = 1e-12


def compute_coherence(
    words: np.ndarray, counts: sparse.csr_array, measure: str = "npmi"
) -> np.ndarray:
    """Return the coherence of each row of column numbers; 0 for a single word."""
    n_topics, n = words.shape
    if n < 2:
        return np.zeros(n_topics)
    slots = np.argsort(words.ravel(), kind="stable")
    first_slot = np.searchsorted(words.ravel()[slots], np.arange(counts.shape[1] + 1))
    together = np.zeros((n_topics, n, n), dtype=np.int64)
    _count_pairs(counts.indptr, counts.indices, first_slot, slots // n, slots % n, together)

    higher, lower = np.triu_indices(n, 1)
    joint = (together[:, higher, lower] + together[:, lower, higher]) / counts.shape[0]
    single = together.diagonal(axis1=1, axis2=2) / counts.shape[0]
    if measure == "umass":
        given = np.where(single > 0, single, 1)[:, higher]
        return np.log((joint + _UMASS_SMOOTHING) / given).mean(axis=1)
    with np.errstate(divide="ignore", invalid="ignore"):
        npmi = np.log(single[:, higher] * single[:, lower]) / np.log(joint) - 1
    return np.select([joint == 0, joint == 1], [-1.0, 0.0], npmi).mean(axis=1)


@kernel
def _count_pairs(
    indptr: np.ndarray,
    words: np.ndarray,
    first_slot: np.ndarray,
    slot_topics: np.ndarray,
    slot_ranks: np.ndarray,
    together: np.ndarray,
) -> None:
    """Count the documents that hold each pair of a topic's words, in either order of the pair.

    A slot is one entry of one topic's list; word v has those from ``first_slot[v]`` on.
    """
    n_topics, n, _ = together.shape
    ranks_seen = np.zeros((n_topics, n), dtype=np.int64)
    n_seen = np.zeros(n_topics, dtype=np.int64)
    for document in range(len(indptr) - 1):
        for topic in range(n_topics):
            n_seen[topic] = 0
        for entry in range(indptr[document], indptr[document + 1]):
            for slot in range(first_slot[words[entry]], first_slot[words[entry] + 1]):
                topic, rank = slot_topics[slot], slot_ranks[slot]
                ranks_seen[topic, n_seen[topic]] = rank
                n_seen[topic] += 1
                for other in range(n_seen[topic]):
                    together[topic, rank, ranks_seen[topic, other]] += 1
