"""The DPP prior on the topics' leading words.

The probability product kernel does not serve here: gradient ascent satisfies it by piling each
topic's mass on one word of its own, and leaves the other leading words repeated. These features
level off, so that every leading word counts about the same.
"""

import numpy as np

from sktopic._jit import kernel
from sktopic.dpp import gram_log_det
from sktopic.neural._leading import Field

# A feature starts this far below the mean logit of the runners-up. Were it to start at that mean,
# topics could share words for nothing by making them tie.
_MARGIN = 0.25
# Bounds the force between topics that are still alike.
_RIDGE = 0.01


def repel(field: Field) -> tuple[float, np.ndarray]:
    """Return the log-determinant, and its gradient by the logits of `field`.

    A topic's features are its leading words and as many runners-up, each by the tanh of its
    logit's height above the runners-up.
    """
    n_leading, ranks = field.n_leading, np.s_[:, -2 * field.n_leading :]
    words, kept = np.ascontiguousarray(field.words[ranks]), field.logits[ranks]
    heights = np.maximum(kept - kept[:, :n_leading].mean(axis=1, keepdims=True) + _MARGIN, 0)
    values = np.tanh(heights)

    shared = _shared_words(words, field.n_words)
    log_det, by_gram = gram_log_det(_gram(values, shared), _RIDGE)
    slopes = _gram_backward(values, shared, by_gram) * (heights > 0) * (1 - values**2)
    slopes[:, :n_leading] -= slopes.sum(axis=1, keepdims=True) / n_leading
    gradient = np.zeros_like(field.logits)
    gradient[ranks] = slopes
    return log_det, gradient


@kernel
def _shared_words(words: np.ndarray, n_words: int) -> np.ndarray:
    """Link each flat entry to the last one before it with the same word, or to -1."""
    latest, previous = np.full(n_words, -1), np.empty(words.size, np.int64)
    for entry, word in enumerate(words.ravel()):
        previous[entry], latest[word] = latest[word], entry
    return previous


@kernel
def _gram(values: np.ndarray, previous: np.ndarray) -> np.ndarray:
    (n_topics, n_kept), flat = values.shape, values.ravel()
    gram = np.zeros((n_topics, n_topics))
    for entry in range(len(flat)):
        topic, other = entry // n_kept, previous[entry]
        gram[topic, topic] += flat[entry] ** 2
        while other >= 0:
            gram[topic, other // n_kept] += flat[entry] * flat[other]
            gram[other // n_kept, topic] += flat[entry] * flat[other]
            other = previous[other]
    return gram


@kernel
def _gram_backward(values: np.ndarray, previous: np.ndarray, by_gram: np.ndarray) -> np.ndarray:
    n_kept, flat = values.shape[1], values.ravel()
    by_values = np.zeros(len(flat))
    for entry in range(len(flat)):
        topic, other = entry // n_kept, previous[entry]
        by_values[entry] += 2 * by_gram[topic, topic] * flat[entry]
        while other >= 0:
            by_values[entry] += 2 * by_gram[topic, other // n_kept] * flat[other]
            by_values[other] += 2 * by_gram[topic, other // n_kept] * flat[entry]
            other = previous[other]
    return by_values.reshape(values.shape)
