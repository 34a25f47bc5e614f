"""The product decoder, softmax(c + θᵀB), a block of words at a time.

Training samples the softmax. A document's normaliser takes its own words and the frequent ones as
they are, and a quarter of the others four times over. Each quarter of a batch's documents has its
own quarter of the words, so every word still learns in every step.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import softmax
from sklearn.utils import gen_batches

from sktopic._blas import single_threaded_blas
from sktopic._completion import Probabilities, entry_products
from sktopic._jit import kernel
from sktopic._simd import (
    LANES,
    broadcast,
    exp,
    load,
    maximum,
    minimum,
    padded,
    padded_empty,
    padded_zeros,
    store,
    total,
)
from sktopic._threads import Threads
from sktopic.neural._batch import Batch, blocks, gather_rows, sparse_dot
from sktopic.neural._decoder import Decoder, DecoderBackward, Job, Priors, run
from sktopic.neural._special import LOG_TINY, column_maxima, exponentiate, pad
from sktopic.neural._weights import Arrays, Weights

_INITIAL_SPREAD = 0.1
# Logits span tens of units where the encoder's weights span tenths.
_SPEED = 10.0
# Divides LANES, so that padded documents make equal groups.
_GROUPS = 4
_EXACT_WORDS = 128
_SCORED_DOCUMENTS, _SCORED_WORDS = 128, 512
# The background is the weight of a constant input, which is about as large as a topic's share.
BACKGROUND_INPUT = 0.1
# The priors: a Gaussian on B, and Gamma(1, V) on each exp(c), which is one pseudo-count a word.
# The Gaussian's variance is 1, and grows beyond this many topics, which have fewer tokens each.
_TOPICS_AT_UNIT_VARIANCE = 50


class ProductDecoder(Decoder):
    """The weights hold one word a row: its B for each topic and then that of its background."""

    _buffers: list[np.ndarray] | None = None

    def __init__(self, n_topics: int, n_words: int, reach: float = 1.0) -> None:
        """Training passes latent vectors already divided by `reach`; the other callers do not."""
        super().__init__(n_topics, n_words)
        self._reach = reach

    def initial_weights(
        self, unigram: np.ndarray, rng: np.random.Generator
    ) -> dict[str, np.ndarray]:
        weights = rng.standard_normal((self.n_words, self.n_topics + 1), np.float32)
        weights *= _INITIAL_SPREAD
        weights[:, -1] = np.log(unigram) / BACKGROUND_INPUT
        return {"decoder": weights}

    def probabilities(
        self, weights: Arrays, factors: np.ndarray | None, n_jobs: int | None
    ) -> Probabilities:
        exact = np.array(weights["decoder"], np.float64, order="C")
        exact[:, :-1] /= self._reach
        if factors is not None:
            exact[:, -1] += np.log(factors) / BACKGROUND_INPUT
        normalise = partial(_log_normalisers, exact.astype(np.float32))

        def probabilities(counts: sparse.csr_array, latent: np.ndarray) -> np.ndarray:
            inputs = np.column_stack([latent, np.full(len(latent), BACKGROUND_INPUT)])
            parts = [inputs[rows] for rows in gen_batches(len(inputs), _SCORED_DOCUMENTS)]
            with single_threaded_blas(), Threads(n_jobs) as threads:
                log_normalisers = np.concatenate(threads.map(normalise, parts))
            logits = entry_products(counts.indptr, counts.indices, inputs, exact)
            return np.exp(logits - log_normalisers.repeat(np.diff(counts.indptr)))

        return probabilities

    def topic_logits(self, weights: Arrays) -> np.ndarray:
        return weights["decoder"][:, :-1] + _background(weights)[:, None]

    def word_distribution(self, weights: Arrays, latent: np.ndarray) -> np.ndarray:
        """Decode one document a row."""
        logits = latent / self._reach @ weights["decoder"].T[:-1] + _background(weights)
        return softmax(logits, axis=1)

    def forward(
        self, weights: Weights, batch: Batch, latent: np.ndarray, threads: Threads
    ) -> tuple[float, DecoderBackward]:
        words, n_documents, n_inputs = batch.vocabulary, len(batch.lengths), self.n_topics + 1
        if self._buffers is None or self._buffers[0].shape[1] != padded(n_documents):
            widths = n_documents, n_inputs, n_inputs, n_inputs
            self._buffers = [padded_zeros(self.n_words, width) for width in widths]
        powers, values, expected_rows, gradient = self._buffers
        parts, width = _split(batch), powers.shape[1]
        inputs = padded_zeros(width, n_inputs)
        inputs[:n_documents, : self.n_topics] = latent.T
        inputs[:, self.n_topics] = BACKGROUND_INPUT
        # The sum of the matrix's rows over each document's tokens.
        observed = padded_zeros(width, n_inputs)
        # For each block, and then for the documents' own words: the largest logits, and the sums
        # of powers and of rows times powers.
        peaks, sums = np.empty((2, len(parts) + 1, width), np.float32)
        expected = np.empty((len(parts) + 1, width, n_inputs), np.float32)
        own_powers, matrix = np.zeros_like(batch.counts), weights.padded["decoder"]

        def observe() -> None:
            sparse_dot(batch.starts, batch.words, batch.counts, matrix, observed)

        def score_own_words() -> None:
            n_exact = max(part.rows.stop for part in parts if part.n_groups == 1)
            entries = batch.starts, batch.words, batch.rows
            _own_words(*entries, n_exact, inputs, matrix, own_powers, peaks, sums, expected[-1])

        def score(index: int) -> None:
            part = parts[index]
            gather_rows(matrix, words[part.rows], values[part.rows])
            multiples = part.n_groups * batch.multiples[part.rows]
            values[part.rows, self.n_topics] += np.log(multiples) / BACKGROUND_INPUT
            matrices, block = part.of_words(values, n_inputs), part.of_pairs(powers)
            logits = part.grouped(block)
            np.matmul(matrices, part.of_documents(inputs, n_inputs).swapaxes(1, 2), out=logits)
            peaks[index] = column_maxima(block)
            sums[index] = exponentiate(block, peaks[index], block)
            np.matmul(
                logits.swapaxes(1, 2), matrices, out=part.of_documents(expected[index], n_inputs)
            )

        scores = [partial(score, index) for index in reversed(range(len(parts)))]
        run([*scores, score_own_words, observe], threads)
        likelihood, to_counts = _join_blocks(peaks, sums, expected, batch.lengths, inputs, observed)

        def backward(priors: Priors) -> tuple[np.ndarray, list[Job]]:
            entries = batch.by_word, batch.documents, batch.counts
            counts, share = _unexpected(*entries, own_powers, to_counts[-1]), priors.share_of_corpus

            def update(part: _Block, factors: np.ndarray) -> None:
                rows = part.rows
                np.matmul(
                    part.grouped(part.of_pairs(powers)),
                    part.of_documents(inputs * factors[:, None], n_inputs),
                    out=part.of_words(expected_rows, n_inputs),
                )
                starts = batch.word_starts[rows.start : rows.stop + 1]
                sparse_dot(starts, batch.documents, counts, inputs, gradient[rows])
                _finish_gradient(
                    gradient[rows],
                    expected_rows[rows],
                    values[rows],
                    self.n_topics,
                    share * batch.multiples[rows],
                    share * self.n_words / part.n_groups,
                )
                priors.add_push(gradient[rows], batch, rows.start)
                weights.ascend("decoder", gradient[rows], words[rows], _SPEED)

            jobs: list[Job] = [
                partial(update, *pair) for pair in zip(parts, to_counts[:-1], strict=True)
            ]
            return observed[:n_documents, : self.n_topics].T.copy(), jobs[::-1]

        return likelihood, backward


class _Block(NamedTuple):
    """Rows of a batch's vocabulary, dealt in turn to `n_groups` equal runs of the documents."""

    rows: slice
    n_groups: int

    def grouped(self, matrix: np.ndarray) -> np.ndarray:
        """Cut every row into one piece a group, and put the groups first."""
        return matrix.reshape(len(matrix), self.n_groups, -1).swapaxes(0, 1)

    def of_pairs(self, buffer: np.ndarray) -> np.ndarray:
        """Return room for a value for each document, a column, and each word that it reads."""
        return buffer[self.rows][: (self.rows.stop - self.rows.start) // self.n_groups]

    def of_words(self, matrix: np.ndarray, n_columns: int) -> np.ndarray:
        rows = matrix[self.rows].reshape(-1, self.n_groups, matrix.shape[1])
        return rows.swapaxes(0, 1)[:, :, :n_columns]

    def of_documents(self, matrix: np.ndarray, n_columns: int) -> np.ndarray:
        return matrix.reshape(self.n_groups, -1, matrix.shape[1])[:, :, :n_columns]


def _split(batch: Batch) -> list[_Block]:
    """Every document reads the frequent words, and its group's part of the others."""
    n_rows, n_documents = len(batch.vocabulary), len(batch.lengths)
    n_turns = max(n_rows - max(batch.n_frequent, _EXACT_WORDS), 0) // _GROUPS
    if n_documents < _GROUPS * LANES:
        n_turns = 0
    first = n_rows - _GROUPS * n_turns
    parts = [_Block(rows, 1) for rows in blocks(first, n_documents)]
    for turns in blocks(n_turns, 2 * n_documents) if n_turns else []:
        rows = slice(first + _GROUPS * turns.start, first + _GROUPS * turns.stop)
        parts.append(_Block(rows, _GROUPS))
    return parts


def _log_normalisers(matrix: np.ndarray, inputs: np.ndarray) -> np.ndarray:
    """Return ln Σ exp(`matrix` x) for each row x of `inputs`, without leaving the cache."""
    columns = pad(inputs.T)
    logits = padded_empty(min(len(matrix), _SCORED_WORDS), len(inputs))
    logs = []
    for rows in gen_batches(len(matrix), _SCORED_WORDS):
        block = np.matmul(matrix[rows], columns, out=logits[: rows.stop - rows.start])
        peaks = column_maxima(block)
        logs.append(peaks + np.log(exponentiate(block, peaks, block), dtype=np.float64))
    return np.logaddexp.reduce(logs)[: len(inputs)]


@kernel
def _own_words(
    starts: np.ndarray,
    words: np.ndarray,
    rows: np.ndarray,
    n_exact: int,
    inputs: np.ndarray,
    matrix: np.ndarray,
    powers: np.ndarray,
    peaks: np.ndarray,
    sums: np.ndarray,
    expected: np.ndarray,
) -> None:
    """Fill the last block with what makes each of a document's own words count exactly once.

    Left out of the normaliser, a word could raise its probability without bound.
    """
    group_size, width = len(inputs) // _GROUPS, inputs.shape[1]
    longest = 0
    for document in range(len(starts) - 1):
        longest = max(longest, starts[document + 1] - starts[document])
    sampled, values = np.empty(longest + 1, np.uint32), np.zeros(longest + LANES, np.float32)
    row_sum = np.empty(width, np.float32)
    for document in range(len(starts) - 1):
        size, peak, power_sum = 0, np.float32(-1e30), np.float32(0)
        for entry in range(np.uint32(starts[document]), np.uint32(starts[document + 1])):
            sampled[np.uint32(size)] = entry
            size += rows[entry] >= n_exact
        for i in range(size):
            logit, at = broadcast(0), words[sampled[i]] * width
            for j in range(0, width, LANES):
                logit += load(inputs, document * width + j) * load(matrix, at + j)
            values[i] = total(logit)
            peak = max(peak, values[i])
        for i in range(0, size, LANES):
            store(values, i, exp(minimum(maximum(load(values, i) - peak, LOG_TINY), 0)))
        for i in range(size):
            is_read = (rows[sampled[i]] - n_exact) % _GROUPS == document // group_size
            values[i] *= np.float32(1 - _GROUPS * is_read)
            powers[sampled[i]] = values[i]
            power_sum += values[i]
        for j in range(0, width, LANES):
            lanes = broadcast(0)
            for i in range(size):
                lanes += values[i] * load(matrix, words[sampled[i]] * width + j)
            store(row_sum, j, lanes)
        for j in range(expected.shape[1]):
            expected[document, j] = row_sum[j]
        peaks[-1, document], sums[-1, document] = peak, power_sum


@kernel
def _unexpected(
    by_word: np.ndarray,
    documents: np.ndarray,
    counts: np.ndarray,
    powers: np.ndarray,
    factors: np.ndarray,
) -> np.ndarray:
    """Return the counts in the order of the words, less what `_own_words` adds to the expected."""
    rest = np.empty_like(counts)
    for place in range(len(rest)):
        entry = np.uint32(by_word[place])
        rest[place] = counts[entry] - powers[entry] * factors[np.uint32(documents[place])]
    return rest


@kernel
def _join_blocks(
    peaks: np.ndarray,
    sums: np.ndarray,
    expected: np.ndarray,
    lengths: np.ndarray,
    inputs: np.ndarray,
    observed: np.ndarray,
) -> tuple[float, np.ndarray]:
    """Return the log-likelihood, and the factors that turn each block's powers into counts.

    `observed` loses the expected sum of rows, and so becomes the gradient by the inputs.
    """
    n_blocks, _, n_inputs = expected.shape
    likelihood, factors = 0.0, np.zeros_like(peaks)
    for document, length in enumerate(lengths):
        highest, normaliser = peaks[:, document].max(), 0.0
        for block in range(n_blocks):
            factors[block, document] = np.exp(max(peaks[block, document] - highest, LOG_TINY))
            normaliser += factors[block, document] * sums[block, document]
        likelihood -= length * (highest + np.log(normaliser))
        for i in range(n_inputs):
            likelihood += observed[document, i] * inputs[document, i]
        for block in range(n_blocks):
            factor = np.float32(factors[block, document] * length / normaliser)
            factors[block, document] = factor
            for i in range(n_inputs):
                observed[document, i] -= factor * expected[block, document, i]
    return likelihood, factors


def _background(weights: Arrays) -> np.ndarray:
    return BACKGROUND_INPUT * weights["decoder"][:, -1]


@kernel
def _finish_gradient(
    gradient: np.ndarray,
    expected: np.ndarray,
    values: np.ndarray,
    n_topics: int,
    shares: np.ndarray,
    background_rate: float,
) -> None:
    """Take the expected part from the observed, and add the priors.

    A stand-in's multiple is in its share, and in `values` as a part of its background.
    """
    n_rows, width = gradient.shape
    decays, is_background = np.zeros(width, np.float32), np.zeros(width, np.float32)
    for topic in range(n_topics):
        decays[topic] = min(1.0, _TOPICS_AT_UNIT_VARIANCE / n_topics)
    is_background[n_topics] = 1
    smoothing = BACKGROUND_INPUT * load(is_background, width - LANES)
    for row in range(n_rows):
        for i in range(0, width, LANES):
            at = row * width + i
            decay = shares[row] * load(decays, i)
            store(gradient, at, load(gradient, at) - load(expected, at) - decay * load(values, at))
        at = (row + 1) * width - LANES
        rate = exp(minimum(BACKGROUND_INPUT * load(values, at), -LOG_TINY))
        store(gradient, at, load(gradient, at) + smoothing * (shares[row] - background_rate * rate))
