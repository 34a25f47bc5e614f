"""The coherence term of NTM-R (Ding, Nallapati and Xiang 2018), on each topic's leading words.

It is the mean similarity of those words. Weighted by the words' probabilities, as published, it
would be highest for a topic of one word, so every leading word counts about the same here.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numba import types
from scipy import sparse
from scipy.special import expit

from sktopic._jit import kernel
from sktopic._simd import intrinsic
from sktopic.neural._leading import Field

# From each topic's words to the matrix of their similarities.
Similarities = Callable[[np.ndarray], np.ndarray]

# The distance in logits over which a word passes into the lead.
_SOFTNESS = 0.25
# Beyond this a pair gains nothing. Else the best topics would be signatures and set phrases.
_AMPLE_NPMI = 0.3
# Words that have met only about this often may never meet again, which is an NPMI of -1.
# It is one in a thousand documents, within these bounds: in a small corpus, only function words
# would meet three times.
_DOUBTFUL_MEETINGS = 0.6, 3.0
# What a pair loses if the word weighting gives either word no weight. Pronouns meet each other
# and have like vectors, but make no topic.
_FUNCTION_WORD_COST = 0.3
_MOST_DOCUMENTS = 8192
_DOCUMENTS_PER_BLOCK = 64


def cohere(field: Field, similarities: Similarities) -> tuple[float, np.ndarray]:
    """Return the sum of the topics' coherences, and its gradient by the logits of `field`."""
    if field.n_leading < 2:
        return 0.0, np.zeros_like(field.logits)
    border = np.s_[:, -field.n_leading - 1 : -field.n_leading + 1]
    shares = expit((field.logits - field.logits[border].mean(axis=1, keepdims=True)) / _SOFTNESS)
    pairs = similarities(field.words)
    affinities = np.einsum("kij,kj->ki", pairs, shares) - shares * pairs.diagonal(0, 1, 2)
    others = shares.sum(axis=1, keepdims=True) - shares
    n_pairs = (shares * others).sum(axis=1, keepdims=True)
    coherences = (shares * affinities).sum(axis=1, keepdims=True) / n_pairs
    slopes = 2 * (affinities - coherences * others) / n_pairs * shares * (1 - shares) / _SOFTNESS
    slopes[border] -= slopes.sum(axis=1, keepdims=True) / 2
    return float(coherences.sum()), slopes


def word_similarities(
    counts: sparse.csr_array, unit_vectors: np.ndarray | None, word_weights: np.ndarray | None
) -> Similarities:
    """Judge words by their vectors if there are any, and else by the documents that they share."""
    plain = CoOccurrence(counts) if unit_vectors is None else partial(cosines, unit_vectors)
    if word_weights is None:
        return plain

    def similarities(words: np.ndarray) -> np.ndarray:
        content = word_weights[words].clip(max=1).astype(np.float32)
        return plain(words) - _FUNCTION_WORD_COST * (1 - content[:, :, None] * content[:, None])

    return similarities


def cosines(unit_vectors: np.ndarray, words: np.ndarray) -> np.ndarray:
    vectors = unit_vectors[words]
    return vectors @ vectors.transpose(0, 2, 1)


class CoOccurrence:
    """Similarities from a corpus: the NPMI of two words beyond what documents' lengths explain.

    Any two words meet in long documents, so plain NPMI would gather function words into topics.
    Here a meeting counts inversely to its document's length.
    """

    def __init__(self, counts: sparse.csr_array) -> None:
        sizes = np.diff(counts.indptr)
        rows = np.argsort(sizes, kind="stable")
        rows = rows[np.linspace(0, len(rows) - 1, min(len(rows), _MOST_DOCUMENTS), dtype=int)]
        # One bit a document. They are sorted by length, so that a block can share one weight.
        blocks = np.arange(len(rows)) // _DOCUMENTS_PER_BLOCK
        self._weights = sizes[rows].mean() * np.bincount(blocks) / np.bincount(blocks, sizes[rows])
        self._bits = np.zeros((counts.shape[1], len(self._weights)), np.uint64)
        shares = _mark(counts.indptr, counts.indices, rows, self._bits) / len(rows)
        self._shares = shares.astype(np.float32)
        self._n_documents = len(rows)
        self._doubtful = float(np.clip(len(rows) / 1000, *_DOUBTFUL_MEETINGS))

    def __call__(self, words: np.ndarray) -> np.ndarray:
        meetings, weighted = _count_meetings(self._bits, self._weights, words)
        shares = self._shares[words]
        by_chance = shares[:, :, None] * shares[:, None]
        with np.errstate(divide="ignore", invalid="ignore"):
            npmi = np.log(weighted / self._n_documents / by_chance)
            npmi /= -np.log(meetings / (self._n_documents + 1))
        npmi = np.where(meetings > 0, npmi, -1).clip(-1, _AMPLE_NPMI)
        return (npmi + 1) * -np.expm1(-meetings / self._doubtful) - 1


@kernel
def _mark(starts: np.ndarray, words: np.ndarray, rows: np.ndarray, bits: np.ndarray) -> np.ndarray:
    """Set each word's bits, and return its number of documents."""
    n_documents = np.zeros(len(bits))
    for position, row in enumerate(rows):
        block, bit = divmod(position, _DOCUMENTS_PER_BLOCK)
        for word in words[starts[row] : starts[row + 1]]:
            bits[word, block] |= np.uint64(1) << np.uint64(bit)
            n_documents[word] += 1
    return n_documents


@intrinsic
def _count_bits(typing: Any, bits: Any) -> Any:
    return types.int64(bits), lambda context, builder, signature, values: builder.ctpop(*values)


@kernel
def _count_meetings(bits: np.ndarray, weights: np.ndarray, words: np.ndarray) -> np.ndarray:
    """Return the documents that hold each pair of a topic's words, and their weight, stacked."""
    n_topics, n_words = words.shape
    results = np.empty((2, n_topics, n_words, n_words), np.float32)
    for topic in range(n_topics):
        for i in range(n_words):
            for j in range(i + 1):
                first, second, count, weight = words[topic, i], words[topic, j], 0, 0.0
                for block in range(len(weights)):
                    both = _count_bits(bits[first, block] & bits[second, block])
                    count += both
                    weight += both * weights[block]
                results[0, topic, i, j] = results[0, topic, j, i] = count
                results[1, topic, i, j] = results[1, topic, j, i] = weight
    return results
