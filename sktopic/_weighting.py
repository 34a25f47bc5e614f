"""Word weighting, which damps repeated words, function words and long documents.

A function word is frequent, and it keeps the same company as every other word. Both show in the
counts of any language, so no stop list is needed.
"""

from collections.abc import Callable
from functools import partial
from typing import TypedDict

import numpy as np
from scipy import sparse
from scipy.special import kl_div

from sktopic._jit import kernel, subroutine
from sktopic._sparse import csr_from

Array = np.ndarray
# Applies a function of (counts, document weights) to each part of a corpus, and adds the results.
Total = Callable[[Callable[[sparse.csr_array, Array], Array]], Array]

# A document's length N becomes √(100 N), the geometric mean of N and this. Otherwise long
# documents would decide the topics alone, and short ones would barely move their prediction.
NEUTRAL_LENGTH = 100.0
# A word with this share of all tokens keeps half of its weight (Arora, Liang and Ma 2017).
_HALVING_FREQUENCY = 0.01
# Function words are sought among this many of the most frequent, of which they are about half.
_N_FREQUENT = 300
_CONTENT_QUANTILE = 0.55
_MIN_WEIGHT = 0.02
_MOST_LIFT = 5.0
# What chance adds to a word's divergence for each other word: a little under half a χ² of 1.
_CHANCE = 0.4


class WordCounts(TypedDict):
    """What word weights are learned from."""

    n_documents: float
    # For each word, the documents that contain it and its tokens after `damp`.
    documents: Array
    tokens: Array
    # The most frequent words, in ascending order, and how often each two share a document.
    frequent: Array
    pairs: Array


@subroutine
def damp(count: float) -> float:
    """Return 1 + ln c, continued below 1 by its tangent so that it stays positive."""
    return count if count <= 1 else 1 + np.log(count)


@kernel
def _word_totals(pointers: Array, words: Array, counts: Array, weights: Array, out: Array) -> None:
    for document in range(len(weights)):
        for entry in range(np.uintp(pointers[document]), np.uintp(pointers[document + 1])):
            out[np.uintp(words[entry]), 0] += weights[document]
            out[np.uintp(words[entry]), 1] += weights[document] * damp(counts[entry])


def word_totals(counts: sparse.csr_array, weights: Array) -> Array:
    """Return each word's documents and damped tokens, as two rows."""
    totals = np.zeros((counts.shape[1], 2))
    _word_totals(counts.indptr, counts.indices, counts.data, weights, totals)
    return totals.T


@kernel
def _count_pairs(pointers: Array, words: Array, weights: Array, places: Array, out: Array) -> None:
    found = np.empty(len(out) + 1, np.uintp)
    for document in range(len(weights)):
        start, stop = pointers[document], pointers[document + 1]
        n_found = 0
        for entry in range(np.uintp(start), np.uintp(stop)):
            place = places[np.uintp(words[entry])]
            found[n_found] = place
            n_found += place >= 0
        # Every word of a document gets one document's worth of company, however long that is.
        weight = np.float32(weights[document] / (stop - start + 1))
        for i in range(n_found):
            row = out[found[i]]
            for j in range(i):
                row[found[j]] += weight


def _pairs(frequent: Array, counts: sparse.csr_array, weights: Array) -> Array:
    places = np.full(counts.shape[1], -1, np.int32)
    places[frequent] = np.arange(len(frequent))
    pairs = np.zeros((len(frequent), len(frequent)), np.float32)
    _count_pairs(counts.indptr, counts.indices, weights, places, pairs)
    return pairs + pairs.T


def _n_documents(counts: sparse.csr_array, weights: Array) -> Array:
    return weights @ (np.diff(counts.indptr) > 0)


def count_words(total: Total, past: WordCounts | None = None, pairs_too: bool = True) -> WordCounts:
    """Count the words of a corpus of checked counts, on top of an earlier one's."""
    n_documents, (documents, tokens) = float(total(_n_documents)), total(word_totals)
    if past is not None:
        n_documents += past["n_documents"]
        documents, tokens = documents + past["documents"], tokens + past["tokens"]
    # Rounded, so that the order of the documents cannot break a tie.
    ranked = np.argsort(-documents.astype(np.float32), kind="stable")
    frequent = np.sort(ranked[: min(_N_FREQUENT * pairs_too, np.count_nonzero(documents))])
    pairs = total(partial(_pairs, frequent))
    if past is not None:
        _, now, then = np.intersect1d(frequent, past["frequent"], return_indices=True)
        pairs[np.ix_(now, now)] += past["pairs"][np.ix_(then, then)]
    return WordCounts(
        n_documents=n_documents, documents=documents, tokens=tokens, frequent=frequent, pairs=pairs
    )


def rarities(tokens: Array) -> Array:
    """Return the factor of `content_weights` that depends on frequency alone."""
    return 1 / (1 + tokens / tokens.sum() / _HALVING_FREQUENCY)


def content_weights(counts: WordCounts) -> Array:
    """Return each word's weight: about 1 for a word with content, 0 for one that never occurred."""
    tokens, frequent = counts["tokens"], counts["frequent"]
    if not tokens.any():
        return np.zeros(len(tokens))
    weights = (tokens > 0) * rarities(tokens)
    # Back to numbers of documents, by which chance is judged.
    pairs = counts["pairs"].astype(np.float64) * counts["documents"].sum() / counts["n_documents"]
    absent = 1 - counts["documents"][frequent] / counts["n_documents"]
    weights[frequent] *= np.maximum(_specificity(pairs) * absent, _MIN_WEIGHT)
    return weights / np.average(weights, weights=tokens * weights)


def _specificity(pairs: Array) -> Array:
    """Return, from 0 to 1, how far each word's company differs from that of all words."""
    others = 1 - np.eye(len(pairs))
    expected = others * pairs.sum(axis=0) / (pairs.sum(axis=1) @ others + 1e-300) + 1e-12
    for _ in range(2):
        expected *= (pairs.sum(axis=1) / expected.sum(axis=1) + 1e-12)[:, None]
        # One set phrase, such as "have been", does not give a word a subject.
        pairs = np.minimum(pairs, _MOST_LIFT * expected + 2 * np.sqrt(expected) + 1)
    excess = (kl_div(pairs, expected) - _CHANCE * np.minimum(expected, 1)).sum(axis=1)
    divergences = np.maximum(excess, 0) / expected.sum(axis=1) + 1e-9
    return np.minimum(divergences / np.quantile(divergences, _CONTENT_QUANTILE), 1) ** 2


def length_factors(lengths: Array) -> Array:
    """Return what `weigh` multiplies documents by, given their lengths in weighted tokens."""
    return np.sqrt(
        np.divide(NEUTRAL_LENGTH, lengths, out=np.zeros(len(lengths)), where=lengths > 0)
    )


@kernel
def weigh_rows(
    pointers: Array, words: Array, counts: Array, word_weights: Array, out: Array
) -> None:
    """Write the weighted counts of some rows to their places in `out`."""
    for document in range(len(pointers) - 1):
        entries = range(np.uintp(pointers[document]), np.uintp(pointers[document + 1]))
        length = 0.0
        for entry in entries:
            out[entry] = damp(counts[entry]) * word_weights[np.uintp(words[entry])]
            length += out[entry]
        factor = np.sqrt(NEUTRAL_LENGTH / length) if length > 0 else 0.0
        for entry in entries:
            out[entry] *= factor


def weigh(counts: sparse.csr_array, word_weights: Array | None) -> sparse.csr_array:
    """Return the counts that inference sees; they share their indices with `counts`."""
    if word_weights is None:
        return counts
    data = np.empty_like(counts.data)
    # A memory-mapped model is read-only, which Numba would compile for anew.
    word_weights = np.require(word_weights, np.float64, ["C", "W"])
    weigh_rows(counts.indptr, counts.indices, counts.data, word_weights, data)
    return csr_from(data, counts.indices, counts.indptr, counts.shape[1])


@kernel
def damped(counts: Array) -> Array:
    out = np.empty_like(counts)
    for entry in range(len(counts)):
        out[entry] = damp(counts[entry])
    return out
