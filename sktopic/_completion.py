"""Held-out likelihood by document completion: infer on half a document, score the other half."""

import copy
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.utils import gen_batches
from sklearn.utils.validation import check_is_fitted

from sktopic._jit import kernel, subroutine
from sktopic._validation import check_counts

# A word that the model rules out costs 87 nats and leaves the score finite.
_SMALLEST_PROBABILITY = float(np.finfo(np.float32).tiny)
# Above this, a word's tokens are dealt in one draw from the normal approximation.
_MOST_TOKENS_DEALT_SINGLY = 64
_CHUNK_DOCUMENTS = 16_384

# From counts and their documents' topic proportions to the probability of each stored entry.
Probabilities = Callable[[sparse.csr_array, np.ndarray], np.ndarray]


def log_likelihood_per_word(model: Any, X: Any) -> float:
    """Return the mean log-probability of a token, given the other half of its document.

    `model` is a fitted topic model of this package, or scikit-learn's LDA, and X holds counts.
    A model whose words are not a plain mixture of its `components_` has `_word_probabilities`.
    """
    check_is_fitted(model)
    counts = check_counts(X, model)
    if hasattr(model, "feature_names_in_"):
        # The names are checked by now, and the halves, which have none, would draw a warning.
        model = copy.copy(model)
        del model.feature_names_in_
    if hasattr(model, "_word_probabilities"):
        probabilities = model._word_probabilities()
    else:
        probabilities = mixture_probabilities(model.components_)

    total = n_tokens = 0.0
    for rows in gen_batches(counts.shape[0], _CHUNK_DOCUMENTS):
        observed, held_out = split_documents(counts[rows])
        total += log_likelihood(probabilities, held_out, model.transform(observed))
        n_tokens += held_out.data.sum(dtype=np.float64)
    if n_tokens == 0:
        raise ValueError("X holds no word of the model's vocabulary, so there is nothing to score.")
    return float(total / n_tokens)


def log_likelihood(
    probabilities: Probabilities, counts: sparse.csr_array, proportions: ArrayLike
) -> float:
    """Return the log-probability of all the tokens in `counts`."""
    values = probabilities(counts, np.array(proportions, dtype=np.float64, order="C"))
    return float((counts.data * np.log(values.clip(_SMALLEST_PROBABILITY))).sum())


def mixture_probabilities(topics: np.ndarray, factors: np.ndarray | None = None) -> Probabilities:
    """Mix `topics`, multiply each word's probability by its factor, and normalise again.

    Factors that undo a word weighting turn a model of weighted counts into one of tokens.
    """
    word_topics = np.array(topics.T, dtype=np.float64, order="C")
    word_topics /= word_topics.sum(axis=0)
    if factors is not None:
        word_topics *= factors[:, None]
    masses = word_topics.sum(axis=0)

    def probabilities(counts: sparse.csr_array, proportions: np.ndarray) -> np.ndarray:
        if factors is not None:
            proportions = proportions / (proportions * masses).sum(axis=1, keepdims=True)
        return entry_products(counts.indptr, counts.indices, proportions, word_topics)

    return probabilities


def split_documents(counts: sparse.csr_array) -> tuple[sparse.csr_array, sparse.csr_array]:
    """Deal the tokens of canonical `counts` into an observed and a held-out half.

    A document's own contents seed its draws. The fractional part of a count is one light token,
    and the held-out half gets the odd token.
    """
    observed, held_out = counts.copy(), counts.copy()
    observed.data = _draw_half(counts.indptr, counts.indices, counts.data)
    held_out.data -= observed.data
    observed.eliminate_zeros()
    held_out.eliminate_zeros()
    return observed, held_out


@kernel
def entry_products(
    indptr: np.ndarray, words: np.ndarray, proportions: np.ndarray, word_topics: np.ndarray
) -> np.ndarray:
    """Return ``proportions @ word_topics.T`` at the stored entries of a CSR matrix."""
    probabilities = np.empty(len(words))
    for document in range(len(proportions)):
        for entry in range(indptr[document], indptr[document + 1]):
            total = 0.0
            for topic in range(proportions.shape[1]):
                total += proportions[document, topic] * word_topics[words[entry], topic]
            probabilities[entry] = total
    return probabilities


@subroutine
def _scramble(state: np.uint64) -> np.uint64:
    """One step of SplitMix64."""
    state += np.uint64(0x9E3779B97F4A7C15)
    state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return state ^ (state >> np.uint64(31))


@subroutine
def _uniform(state: np.uint64) -> float:
    """Map a state to [0, 1)."""
    return float(state >> np.uint64(11)) * 2.0**-53


@kernel
def _draw_half(indptr: np.ndarray, words: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Return the part of each count that is in a uniformly drawn half of its document."""
    drawn = np.empty_like(counts)
    for document in range(len(indptr) - 1):
        state, left = np.uint64(0), 0.0
        for entry in range(indptr[document], indptr[document + 1]):
            state = _scramble(state ^ np.uint64(words[entry]))
            state ^= np.uint64(counts[entry] * 1024.0)
            left += np.ceil(counts[entry])
        wanted = np.floor(left / 2)

        for entry in range(indptr[document], indptr[document + 1]):
            count, taken = np.float64(counts[entry]), 0.0
            tokens = np.ceil(count)
            if tokens <= _MOST_TOKENS_DEALT_SINGLY:
                for token in range(int(tokens)):
                    state = _scramble(state)
                    if _uniform(state) * left < wanted:
                        taken += min(1.0, count - token)
                        wanted -= 1
                    left -= 1
            else:
                radius = np.sqrt(-2 * np.log(1 - _uniform(_scramble(state))))
                state = _scramble(_scramble(state))
                normal = radius * np.cos(2 * np.pi * _uniform(state))
                share = wanted / left
                variance = tokens * share * (1 - share) * (left - tokens) / (left - 1)
                taken = np.rint(tokens * share + normal * np.sqrt(variance))
                left -= tokens
                taken = min(max(taken, wanted - left, 0.0), wanted, tokens)
                wanted -= taken
            drawn[entry] = min(taken, count)
    return drawn
