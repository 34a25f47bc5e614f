"""A mini-batch, indexed by document and by word, and its products with dense matrices."""

from math import ceil
from typing import NamedTuple

import numpy as np

from sktopic._jit import kernel
from sktopic._simd import LANES, broadcast, load, store, total
from sktopic.neural._corpus import Corpus

# About this many of the words that a batch lacks stand in for them all.
_STAND_INS = 1000
# A word is frequent in a batch if it is in this share of the documents.
_FREQUENT = 1 / 16


class Batch(NamedTuple):
    """The non-zero counts of some documents. Entries are in the order of the documents.

    A step reads and trains only the batch's `vocabulary`: its frequent words, its other words,
    and every s-th absent word, which counts s times. So a step's cost hardly grows with V.
    """

    starts: np.ndarray  # Each document's first entry.
    words: np.ndarray
    rows: np.ndarray  # Each entry's word, as a position in `vocabulary`.
    counts: np.ndarray
    inputs: np.ndarray  # What the encoder sees in place of the counts.
    lengths: np.ndarray  # Each document's tokens.
    vocabulary: np.ndarray
    n_frequent: int
    n_present: int
    multiples: np.ndarray  # How many words each word of `vocabulary` counts for.
    row_of_word: np.ndarray  # The inverse of `vocabulary`, and -1 outside it.
    by_word: np.ndarray  # The entries in the order of `vocabulary`.
    word_starts: np.ndarray  # The first place in `by_word` of each word of `vocabulary`.
    documents: np.ndarray  # The document at each place in `by_word`.
    embeddings: np.ndarray | None


def take(corpus: Corpus, inputs: np.ndarray, documents: np.ndarray, phase: float) -> Batch:
    """Gather `documents`, with the `inputs` that run parallel to their counts.

    `phase`, from 0 to 1, chooses the stand-ins.
    """
    counts = corpus.counts
    starts, words, values, inputs, lengths, n_entries = _gather(
        counts.indptr, counts.indices, counts.data, inputs, documents, counts.shape[1]
    )
    sample = _sample_words(n_entries, ceil(_FREQUENT * len(documents)), _STAND_INS, phase)
    rows, *by_word = _sort_by_word(starts, words, n_entries, sample[0], sample[-1])
    entries = starts, words, rows, values, inputs, lengths
    embeddings = None if corpus.embeddings is None else corpus.embeddings[documents]
    return Batch._make((*entries, *sample, *by_word, embeddings))


@kernel
def _gather(
    indptr: np.ndarray,
    all_words: np.ndarray,
    all_counts: np.ndarray,
    all_inputs: np.ndarray,
    documents: np.ndarray,
    n_words: int,
) -> tuple[np.ndarray, ...]:
    starts = np.zeros(len(documents) + 1, np.int32)
    for document, row in enumerate(documents):
        starts[document + 1] = starts[document] + indptr[row + 1] - indptr[row]
    size = starts[-1]
    words, n_entries = np.empty(size, np.int32), np.zeros(n_words, np.int32)
    counts, inputs = np.empty(size, np.float32), np.empty(size, np.float32)
    lengths = np.empty(len(documents), np.float32)
    # Unsigned indices spare Numba's test for negative ones.
    for document, row in enumerate(documents):
        entry, length = np.uint32(starts[document]), 0.0
        for source in range(np.uint32(indptr[row]), np.uint32(indptr[row + 1])):
            words[entry], counts[entry] = all_words[source], all_counts[source]
            inputs[entry] = all_inputs[source]
            n_entries[np.uint32(all_words[source])] += 1
            length += all_counts[source]
            entry += np.uint32(1)
        lengths[document] = length
    return starts, words, counts, inputs, lengths, n_entries


@kernel
def _sample_words(
    n_entries: np.ndarray, frequent: int, n_stand_ins: int, phase: float
) -> tuple[np.ndarray, int, int, np.ndarray, np.ndarray]:
    n_words, n_frequent, n_present = len(n_entries), 0, 0
    vocabulary, absent = np.empty(n_words, np.int64), np.empty(n_words, np.int64)
    for word in range(n_words):
        vocabulary[np.uint32(n_present)] = absent[np.uint32(word - n_present)] = word
        if n_entries[word] >= frequent:
            vocabulary[n_present], vocabulary[n_frequent] = vocabulary[n_frequent], word
            n_frequent += 1
        n_present += n_entries[word] > 0
    stride = max(1, (n_words - n_present) // n_stand_ins)
    size = n_present
    for position in range(int(phase * stride), n_words - n_present, stride):
        vocabulary[size] = absent[position]
        size += 1
    multiples, row_of_word = np.empty(size, np.float32), np.full(n_words, -1, np.int32)
    for row in range(size):
        multiples[row] = 1 if row < n_present else stride
        row_of_word[np.uint32(vocabulary[row])] = row
    return vocabulary[:size], n_frequent, n_present, multiples, row_of_word


@kernel
def _sort_by_word(
    starts: np.ndarray,
    words: np.ndarray,
    n_entries: np.ndarray,
    vocabulary: np.ndarray,
    row_of_word: np.ndarray,
) -> tuple[np.ndarray, ...]:
    rows, by_word, documents = np.empty_like(words), np.empty_like(words), np.empty_like(words)
    word_starts, end = np.empty(len(vocabulary) + 1, np.int32), 0
    for position, word in enumerate(vocabulary):
        end += n_entries[np.uint32(word)]
        word_starts[position] = end
    word_starts[-1] = end
    for document in range(len(starts) - 2, -1, -1):
        for entry in range(np.uint32(starts[document]), np.uint32(starts[document + 1])):
            row = np.uint32(row_of_word[np.uint32(words[entry])])
            place = np.uint32(word_starts[row] - 1)
            word_starts[row], by_word[place], documents[place] = place, entry, document
            rows[entry] = row
    return rows, by_word, word_starts, documents


@kernel
def gather_rows(matrix: np.ndarray, rows: np.ndarray, out: np.ndarray) -> None:
    """Copy `rows` of a padded matrix."""
    width = matrix.shape[1]
    for position, row in enumerate(rows):
        for i in range(0, width, LANES):
            store(out, position * width + i, load(matrix, row * width + i))


@kernel
def sparse_dot(
    starts: np.ndarray, columns: np.ndarray, values: np.ndarray, dense: np.ndarray, out: np.ndarray
) -> None:
    """Write the product of a CSR matrix and a padded dense one to `out`."""
    width = dense.shape[1]
    for row in range(len(starts) - 1):
        for first in range(0, width, 4 * LANES):
            # Four sums hide the latency of an addition. Past the end they repeat the last vector.
            second = min(first + LANES, width - LANES)
            third = min(first + 2 * LANES, width - LANES)
            fourth = min(first + 3 * LANES, width - LANES)
            a = b = c = d = broadcast(0)
            for entry in range(np.uint32(starts[row]), np.uint32(starts[row + 1])):
                value, at = values[entry], columns[entry] * width
                a += value * load(dense, at + first)
                b += value * load(dense, at + second)
                c += value * load(dense, at + third)
                d += value * load(dense, at + fourth)
            store(out, row * width + first, a)
            store(out, row * width + second, b)
            store(out, row * width + third, c)
            store(out, row * width + fourth, d)


@kernel
def sampled_dot(
    starts: np.ndarray, columns: np.ndarray, left: np.ndarray, right: np.ndarray
) -> np.ndarray:
    """Return ``left @ right.T`` at the entries of a CSR matrix alone."""
    width = left.shape[1]
    products = np.empty(len(columns), np.float32)
    for row in range(len(starts) - 1):
        for entry in range(np.uint32(starts[row]), np.uint32(starts[row + 1])):
            sums, at = broadcast(0), columns[entry] * width
            for i in range(0, width, LANES):
                sums += load(left, row * width + i) * load(right, at + i)
            products[entry] = total(sums)
    return products


def blocks(n_rows: int, width: int) -> list[slice]:
    """Cut rows into even blocks that fit a core's cache and are worth a thread's start."""
    n_blocks = max(1, min(n_rows, round(n_rows * width / 2**18)))
    return [slice(i * n_rows // n_blocks, (i + 1) * n_rows // n_blocks) for i in range(n_blocks)]
