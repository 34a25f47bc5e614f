"""The first stage: count the documents and their words, and weight the words."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import sparse

from sktopic._sparse import occurring, only_words, row_sums
from sktopic._threads import Threads
from sktopic._validation import compute_count_scale, scale_counts
from sktopic._weighting import WordCounts, content_weights, count_words, damped
from sktopic.lda._data.corpus import Corpus
from sktopic.lda._data.documents import Documents

Array = np.ndarray

_MIN_TEXTS = 300
# Every seed word's weight. With more, its topic would hold only seeds and draw no other words.
_SEED_WEIGHT = 0.6
# Without word weights, the initialisation adds this many times the mean to each word's tokens, so
# that neither rare nor frequent words dominate its axes.
_TOKEN_SMOOTHING = 15


class CorpusSize(NamedTuple):
    """Additive sizes. The weights are those under which the topics are learned."""

    n_rows: float = 0
    n_texts: float = 0
    weight: float = 0.0
    labelled_weight: float = 0.0

    @property
    def text_weight(self) -> float:
        """The weight of an average text with all its copies: the unit of evidence.

        So the scale of the weights does not matter. With under `_MIN_TEXTS` distinct texts, like
        the choices of a form, the copies count as separate observations.
        """
        return self.weight / max(self.n_texts, min(self.weight, _MIN_TEXTS))


class Vocabulary(NamedTuple):
    """Every table of a fit has a row for each of `words`, so unused columns cost no time."""

    # The columns of X that have occurred, in ascending order.
    words: Array = np.empty(0, np.intp)
    word_counts: WordCounts | None = None
    # The factor on all counts; 0 until a word has occurred.
    count_scale: float = 0.0
    # Positive entries replace the learned word weights.
    fixed_weights: Array = np.empty(0)

    @property
    def mean_row_nnz(self) -> float:
        """The distinct words of an average document that has any."""
        assert self.word_counts is not None
        return max(self.word_counts["documents"].sum() / (self.word_counts["n_documents"] or 1), 1)


class WordFactors(NamedTuple):
    """Each word's factor in inference (None for raw counts), in tf-idf and in initialisation."""

    weights: Array | None
    idf: Array
    scales: Array


def count_corpus(
    corpus: Corpus, past: Vocabulary, past_size: CorpusSize, is_weighted: bool, has_labels: bool
) -> tuple[Corpus, Vocabulary, CorpusSize]:
    """Return the damped documents without unused columns, the vocabulary so far, and their size."""
    if is_weighted or has_labels:
        corpus = corpus.map(
            Documents.hash_texts, is_weighted, (past_size.n_texts, past_size.weight)
        )
    size, occurs, n_entries, n_tokens = corpus.map_sum(_summarize_part)
    occurs[past.words] |= past.word_counts is not None
    occurs[0] |= not occurs.any()
    words = np.flatnonzero(occurs)
    count_scale = past.count_scale or compute_count_scale(n_entries, n_tokens)
    corpus = corpus.map(_select_words, words, count_scale or 1.0)

    if word_counts := past.word_counts:
        word_counts = word_counts | {
            "documents": reindex_rows(word_counts["documents"], past.words, words),
            "tokens": reindex_rows(word_counts["tokens"], past.words, words),
            "frequent": np.searchsorted(words, past.words[word_counts["frequent"]]),
        }
    word_counts = count_words(partial(corpus.map_sum, _apply_to_counts), word_counts, is_weighted)
    fixed_weights = reindex_rows(past.fixed_weights, past.words, words)
    vocabulary = Vocabulary(words, word_counts, count_scale, fixed_weights)
    return corpus.map(_damp_counts) if is_weighted else corpus, vocabulary, size


def reindex_rows(table: Array, old_words: Array, new_words: Array) -> Array:
    """Return a row for each of the ascending `new_words`, with zeros for those that are new."""
    if np.array_equal(old_words, new_words):
        return table
    _, new, old = np.intersect1d(new_words, old_words, assume_unique=True, return_indices=True)
    rows = np.zeros((len(new_words), *table.shape[1:]), table.dtype)
    rows[new] = table[old]
    return rows


def compute_word_factors(
    vocabulary: Vocabulary, text_weight: float, is_seed: Array, power: float | None
) -> WordFactors:
    """Return the factors that depend on the counts alone. `power` is None for raw counts."""
    counts, fixed = vocabulary.word_counts, vocabulary.fixed_weights
    assert counts is not None
    idf = 1 + np.log((counts["n_documents"] + text_weight) / (counts["documents"] + text_weight))
    if power is None:
        relative_tokens = counts["tokens"] / (counts["tokens"].mean() or 1.0)
        return WordFactors(None, idf, 1 / np.sqrt(relative_tokens + _TOKEN_SMOOTHING))
    weights = np.where(
        fixed > 0, fixed, np.where(is_seed, _SEED_WEIGHT, content_weights(counts) ** power)
    )
    return WordFactors(weights, idf, weights * idf)


class _Summary(NamedTuple):
    size: CorpusSize
    occurs: Array
    n_entries: float
    n_tokens: float


def _summarize_part(part: Documents, threads: Threads) -> _Summary:
    counts, weight = part.counts, float(part.topic_weights.sum())
    n_texts = len(part) if part.hashes is None else len(np.unique(part.hashes))
    size = CorpusSize(len(part), n_texts, weight, 0.0 if part.y is None else weight)
    lengths = np.diff(counts.indptr), row_sums(counts.indptr, counts.data)
    return _Summary(size, occurring(counts), *(np.array(lengths) @ part.weights))


def _select_words(part: Documents, threads: Threads, words: Array, scale: float) -> Documents:
    counts = part.counts if len(words) == part.counts.shape[1] else only_words(part.counts, words)
    return replace(part, counts=scale_counts(counts, scale))


def _damp_counts(part: Documents, threads: Threads) -> Documents:
    return part.replace_values(damped(part.counts.data))


def _apply_to_counts(
    part: Documents, threads: Threads, function: Callable[[sparse.csr_array, Array], Array]
) -> Array:
    return function(part.counts, part.topic_weights)
