"""The keywords of a word-topic model, from which its mentions are found."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from sktopic._adapter._model import TopicModelAdapter
from sktopic._adapter._ranking import select_largest
from sktopic._adapter._terms import contains_verdict, is_uninformative

# The exponents and thresholds were chosen on training splits; doc/interpreting.md has the rule.
_MAX_KEYWORD_COUNT = 200
_MIN_RELATIVE_WEIGHT = 0.05
_THRESHOLD = 0.82
# Long texts hold more keywords by chance, so the threshold grows beyond this many distinct words.
_SHORT_LENGTH, _LENGTH_EXPONENT = 30, 2 / 3
# The length is that of the training texts, so that a footer or padding cannot remove a mention.
# Only a text that is this many times shorter goes by its own.
_MIN_LENGTH_RATIO = 4
# A topic whose keyword mass is at least this much verdict words names no subject.
_MIN_VERDICT_SHARE = 0.75


class Keywords(NamedTuple):
    """`weights` has shape (n_topics, n_words); only `is_verdict` topics weight verdict words."""

    weights: sparse.csr_array
    is_verdict: np.ndarray


def compute_strengths(
    adapter: TopicModelAdapter, keywords: Keywords, counts: sparse.csr_array
) -> sparse.csr_array:
    """Return each row's sums of keyword weights over its threshold: above 1 is a mention."""
    lengths = np.minimum(adapter.mean_training_length, _MIN_LENGTH_RATIO * np.diff(counts.indptr))
    thresholds = _THRESHOLD * np.maximum(lengths / _SHORT_LENGTH, 1) ** _LENGTH_EXPONENT
    sums = sparse.csr_array(counts.astype(bool).astype(np.float32) @ keywords.weights.T)
    sums.data /= np.repeat(thresholds, np.diff(sums.indptr))
    return sums


def find_keywords(adapter: TopicModelAdapter) -> Keywords:
    if "keywords" not in adapter.cache:
        adapter.cache["keywords"] = _weight_keywords(adapter)
    return adapter.cache["keywords"]


def _weight_keywords(adapter: TopicModelAdapter) -> Keywords:
    """Weight the words that are both frequent in a topic and exclusive to it."""
    vocabulary = adapter.known_vocabulary
    candidate_count = min(_MAX_KEYWORD_COUNT, adapter.n_words)
    columns = np.empty((adapter.n_topics, candidate_count), np.int32)
    weights = np.zeros(columns.shape, np.float32)
    is_verdict_topic = np.zeros(adapter.n_topics, bool)
    for topic, probabilities in enumerate(adapter.topics):
        # A word shared evenly with one other topic weighs an eighth.
        keyness = adapter.claims[topic].astype(np.float64) ** 3 * np.sqrt(probabilities)
        columns[topic] = select_largest(keyness, candidate_count)
        keyness, probabilities = keyness[columns[topic]], probabilities[columns[topic]]
        if vocabulary is not None:
            terms = vocabulary[columns[topic]]
            keyness[list(map(is_uninformative, terms))] = 0
            verdicts = np.array([contains_verdict(term, adapter.verdicts) for term in terms])
            masses = keyness * probabilities
            is_verdict_topic[topic] = masses @ verdicts > _MIN_VERDICT_SHARE * masses.sum()
            keyness[verdicts] *= is_verdict_topic[topic]
        if keyness.any():
            keyness /= keyness.max()
            keyness[keyness < _MIN_RELATIVE_WEIGHT] = 0
            # Without this, a topic that is phrased in many ways would hardly ever be mentioned.
            weights[topic] = keyness / (keyness @ probabilities) ** 0.25
    indptr = np.arange(adapter.n_topics + 1) * candidate_count
    matrix = sparse.csr_array((weights.ravel(), columns.ravel(), indptr), adapter.topics.shape)
    matrix.eliminate_zeros()
    return Keywords(matrix, is_verdict_topic)
