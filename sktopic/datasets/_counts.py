"""Word counts drawn from LDA, with a target that depends on the topics."""

from numbers import Integral, Real
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import Bunch, check_random_state, gen_batches

from sktopic._sklearn import Interval, validate_params

_BLOCK_TOKENS = 2**20
_COUNT = [Interval(Integral, 1, None, closed="left")]
_POSITIVE = [Interval(Real, 0, None, closed="neither")]
COMMON_CONSTRAINTS = {
    "n_documents": _COUNT,
    "noise": [Interval(Real, 0, None, closed="left")],
    "random_state": ["random_state"],
    "return_truth": ["boolean"],
}
_CONSTRAINTS = COMMON_CONSTRAINTS | {
    "n_words": _COUNT,
    "n_topics": _COUNT,
    "document_length": [Interval(Real, 1, None, closed="left")],
    "doc_topic_prior": _POSITIVE,
    "topic_word_prior": _POSITIVE,
    "chunk": [Interval(Integral, 0, None, closed="left")],
}


@validate_params(_CONSTRAINTS, prefer_skip_nested_validation=True)
def make_topic_regression(
    n_documents: int = 1000,
    *,
    n_words: int = 1000,
    n_topics: int = 10,
    document_length: float = 100,
    doc_topic_prior: float = 0.3,
    topic_word_prior: float = 0.05,
    noise: float = 0.1,
    chunk: int = 0,
    random_state: Any = None,
    return_truth: bool = False,
) -> tuple[Any, ...]:
    """Draw documents from LDA, with a target that is linear in their topic proportions.

    Parameters
    ----------
    n_documents : int, default=1000
        The number of rows.
    n_words : int, default=1000
        The size of the vocabulary.
    n_topics : int, default=10
        The number of planted topics.
    document_length : float, default=100
        The mean number of tokens: one, plus a Poisson draw.
    doc_topic_prior : float, default=0.3
        The Dirichlet parameter of the documents; the smaller, the fewer topics in each.
    topic_word_prior : float, default=0.05
        The Dirichlet parameter of the topics; the smaller, the less they overlap.
    noise : float, default=0.1
        The standard deviation of the Gaussian noise on the target.
    chunk : int, default=0
        Calls with the same integer `random_state` and different values of `chunk` draw
        different documents from the same topics and weights.
    random_state : int, RandomState or None, default=None
        The seed.
    return_truth : bool, default=False
        Also return what was planted.

    Returns
    -------
    X : csr_array of shape (n_documents, n_words)
        Word counts, as int32.
    y : ndarray of shape (n_documents,)
        ``proportions @ coef``, plus noise.
    truth : Bunch
        Only with `return_truth`: ``topics`` (n_topics, n_words), ``proportions`` (n_documents,
        n_topics), the share of each document's tokens drawn from each topic, and ``coef``
        (n_topics,), evenly spaced from -2 to 2.

    Examples
    --------
    >>> X, y, truth = make_topic_regression(50, n_topics=5, random_state=0, return_truth=True)
    >>> X.shape, truth.coef.tolist()
    ((50, 1000), [-2.0, -1.0, 0.0, 1.0, 2.0])
    """
    topics, rng = _plant(n_topics, n_words, topic_word_prior, chunk, random_state)
    X, proportions = _draw_documents(rng, topics, n_documents, document_length, doc_topic_prior)
    coef = np.linspace(-2, 2, n_topics)
    y = proportions @ coef + rng.normal(0, noise, n_documents)
    truth = Bunch(topics=topics, proportions=proportions, coef=coef)
    return (X, y, truth) if return_truth else (X, y)


@validate_params(
    _CONSTRAINTS | {"n_classes": [Interval(Integral, 2, None, closed="left")]},
    prefer_skip_nested_validation=True,
)
def make_topic_classification(
    n_documents: int = 1000,
    *,
    n_classes: int = 2,
    n_words: int = 1000,
    n_topics: int = 10,
    document_length: float = 100,
    doc_topic_prior: float = 0.3,
    topic_word_prior: float = 0.05,
    noise: float = 0.02,
    chunk: int = 0,
    random_state: Any = None,
    return_truth: bool = False,
) -> tuple[Any, ...]:
    """Draw documents from LDA, labelled by the class whose topics they use most.

    Topic k belongs to class ``k % n_classes``. A class scores the mean proportion of its topics,
    scaled so that the scores are 1 / n_classes on average, and the highest noisy score wins.

    Parameters
    ----------
    n_documents : int, default=1000
        The number of rows.
    n_classes : int, default=2
        The number of classes, at most `n_topics`.
    n_words, n_topics, document_length, doc_topic_prior, topic_word_prior
        As in `make_topic_regression`.
    noise : float, default=0.02
        The standard deviation of the Gaussian noise on each class's score.
    chunk, random_state, return_truth
        As in `make_topic_regression`.

    Returns
    -------
    X : csr_array of shape (n_documents, n_words)
        Word counts, as int32.
    y : ndarray of shape (n_documents,)
        Labels from 0 to ``n_classes - 1``.
    truth : Bunch
        Only with `return_truth`: ``topics``, ``proportions`` and ``coef`` (n_classes, n_topics).

    Examples
    --------
    >>> X, y = make_topic_classification(200, n_classes=3, random_state=0)
    >>> sorted(set(y.tolist()))
    [0, 1, 2]
    """
    if n_classes > n_topics:
        raise ValueError(f"n_classes={n_classes} needs as many topics, but n_topics={n_topics}.")
    topics, rng = _plant(n_topics, n_words, topic_word_prior, chunk, random_state)
    X, proportions = _draw_documents(rng, topics, n_documents, document_length, doc_topic_prior)
    owned = np.arange(n_topics) % n_classes == np.arange(n_classes)[:, None]
    coef = owned / owned.mean(axis=1, keepdims=True) / n_classes
    y = rng.normal(proportions @ coef.T, noise).argmax(axis=1)
    truth = Bunch(topics=topics, proportions=proportions, coef=coef)
    return (X, y, truth) if return_truth else (X, y)


def draw_seed(random_state: Any) -> int:
    """Turn scikit-learn's kinds of `random_state` into a seed for NumPy's faster generators."""
    return int(check_random_state(random_state).randint(np.iinfo(np.int32).max))


def _plant(
    n_topics: int, n_words: int, prior: float, chunk: int, random_state: Any
) -> tuple[np.ndarray, np.random.Generator]:
    """Return the topics, which all chunks share, and the generator of this chunk's documents."""
    if chunk and not isinstance(random_state, Integral):
        raise ValueError("Chunks share their topics only if random_state is an integer.")
    seed = draw_seed(random_state)
    topics = np.random.default_rng(seed).dirichlet(np.full(n_words, prior), n_topics)
    return topics, np.random.default_rng([seed, 1 + chunk])


def _draw_documents(
    rng: np.random.Generator, topics: np.ndarray, n_documents: int, length: float, prior: float
) -> tuple[sparse.csr_array, np.ndarray]:
    n_topics, n_words = topics.shape
    vocabulary = np.arange(n_words)
    proportions = np.empty((n_documents, n_topics))
    blocks = []
    # Every block visits each entry of the topics, so it should hold as many tokens.
    for rows in gen_batches(n_documents, max(1, int(max(_BLOCK_TOKENS, topics.size) / length))):
        size = rows.stop - rows.start
        lengths = 1 + rng.poisson(length - 1, size)
        tokens = rng.multinomial(lengths, rng.dirichlet(np.full(n_topics, prior), size))
        proportions[rows] = tokens / lengths[:, None]

        # A token is its position in the flattened block. Shuffling a topic's word totals among
        # its tokens is the same as drawing them one by one, and much faster.
        row_starts = np.arange(size + 1) * n_words
        positions = [
            np.repeat(row_starts[:-1], used)
            + rng.permutation(np.repeat(vocabulary, rng.multinomial(used.sum(), topic)))
            for topic, used in zip(topics, tokens.T, strict=True)
        ]
        entries, counts = np.unique(np.concatenate(positions), return_counts=True)
        parts = counts, entries % n_words, np.searchsorted(entries, row_starts)
        blocks.append(
            sparse.csr_array(tuple(part.astype(np.int32) for part in parts), (size, n_words))
        )
    return sparse.vstack(blocks, format="csr"), proportions
