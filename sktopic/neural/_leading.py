"""Each topic's leading words, on which the DPP prior and the coherence term act."""

from typing import NamedTuple

import numpy as np

from sktopic._jit import kernel
from sktopic.neural._batch import Batch

_LEADING_WORDS = 10
# The candidates for the lead, in multiples of its size.
_FIELD = 3


class Field(NamedTuple):
    """The most probable words of each topic and their logits, one topic a row, best last."""

    words: np.ndarray
    logits: np.ndarray
    n_leading: int
    n_words: int


def leading_words(logits: np.ndarray) -> Field:
    """Rank logits that have one word a row. The lead shrinks until each topic can have its own."""
    n_words, n_topics = logits.shape
    n_leading = max(1, min(_LEADING_WORDS, n_words // n_topics))
    words, values = _largest(logits, min(_FIELD * n_leading, n_words))
    return Field(words, values, n_leading, n_words)


class Push(NamedTuple):
    """The non-zero entries of a gradient by the topics' logits, one topic a row."""

    words: np.ndarray
    slopes: np.ndarray

    def add_to(self, gradient: np.ndarray, batch: Batch, first_row: int, weight: float) -> None:
        """Add `weight` times this to a block of the batch's vocabulary, one topic a column."""
        rows = batch.row_of_word.take(self.words) - first_row
        _scatter(rows, self.slopes, batch.multiples[first_row:], gradient, weight)


@kernel
def _largest(logits: np.ndarray, n_kept: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows and the values of each column's largest entries, in rising order."""
    n_words, n_topics = logits.shape
    words, values = np.zeros((n_topics, n_kept), np.int64), np.full((n_topics, n_kept), -np.inf)
    smallest = np.full(n_topics, -np.inf, np.float32)
    for word in range(n_words):
        for topic in range(n_topics):
            logit = logits[word, topic]
            if logit > smallest[topic]:
                place = 0
                while place + 1 < n_kept and values[topic, place + 1] < logit:
                    values[topic, place] = values[topic, place + 1]
                    words[topic, place] = words[topic, place + 1]
                    place += 1
                values[topic, place], words[topic, place] = logit, word
                smallest[topic] = values[topic, 0]
    return words, values


@kernel
def _scatter(
    rows: np.ndarray, slopes: np.ndarray, multiples: np.ndarray, gradient: np.ndarray, weight: float
) -> None:
    for topic in range(len(rows)):
        for rank, row in enumerate(rows[topic]):
            if 0 <= row < len(gradient):
                gradient[row, topic] += weight * multiples[row] * slopes[topic, rank]
