"""Which topics come back when the model is fitted again to other documents."""

from collections.abc import Iterator, Sequence
from numbers import Real
from typing import Any

import numpy as np
from scipy import sparse
from scipy.optimize import linear_sum_assignment
from sklearn.base import clone, is_classifier
from sklearn.preprocessing import normalize
from sklearn.utils import check_consistent_length, check_random_state

from sktopic._adapter import N_WORDS, Documents, TopicModelAdapter, resolve_names
from sktopic._sklearn import Interval, validate_params

# In standard errors.
_MIN_COHESION = 2.0


@validate_params(
    {
        "n_refits": N_WORDS,
        "threshold": [Interval(Real, 0, 1, closed="both")],
        "random_state": ["random_state"],
    },
    prefer_skip_nested_validation=True,
)
def topic_stability(
    model: Any,
    X: Any = None,
    y: Any = None,
    *,
    n_refits: int = 4,
    threshold: float = 0.6,
    random_state: Any = 0,
    names: Any = None,
    vocabulary: Any = None,
) -> dict[str, Any]:
    """Match a model's topics with those of fits on resamples, and say which recur.

    Each new fit has another seed and a random half of the documents. It has a topic if one of its
    own is similar enough, and if that one's words meet more often than by chance in the other half.

    Each other fit is matched one to one, for the largest total similarity. The similarity of two
    topics is the cosine between their square-root probabilities, once the mean topic of each
    fit is subtracted: 1 for equal topics, and near 0 for those that share only common words.

    Parameters
    ----------
    model : estimator, Pipeline or search, or a list of them
        A fitted topic model, to be fitted again on X and y. Or a list of fitted models or topic
        matrices, whose first is compared with the others; their vocabularies and numbers of
        topics may differ, and similarity alone decides.
    X : texts or matrix of shape (n_documents, n_words), default=None
        The training documents; None with a list of models.
    y : array-like of shape (n_documents,), default=None
        Their targets, for a supervised model.
    n_refits : int, default=4
        The number of new fits. Only the topic model is fitted again, not the vectorizer or search.
    threshold : float, default=0.6
        The similarity from which a match counts as the same topic.
    random_state : int, RandomState or None, default=0
        Draws the documents and the seeds of the new fits.
    names : sequence or mapping, default=None
        Names for the topics, by number.
    vocabulary : array-like of shape (n_words,), default=None
        The word of each column, if `model` does not know them.

    Returns
    -------
    dict of columns
        For each ``topic`` and its ``name``: the mean ``similarity`` of its matches, its
        ``recurrence`` (the share of the other fits that have it), whether it is ``stable`` (in
        more than half of them), and its ``matches`` (a number in each fit; -1 if none was left).

    Examples
    --------
    >>> first = [[0.9, 0.1, 0, 0], [0, 0, 0.5, 0.5], [0, 1, 0, 0]]
    >>> second = [[0, 1, 0, 0], [0.8, 0.2, 0, 0], [0, 0, 0.4, 0.6]]
    >>> table = topic_stability([first, second])
    >>> table["matches"], table["stable"].tolist()
    ([[1], [2], [0]], [True, True, True])
    """
    is_list = isinstance(model, Sequence)
    if is_list != (X is None) or (is_list and len(model) < 2):
        raise ValueError(
            "Pass either a fitted model with its training documents, to fit it again, or a list "
            "of two or more fitted models and no documents."
        )
    adapter = TopicModelAdapter(model[0] if is_list else model, vocabulary)
    labels = resolve_names(adapter, names)
    if is_list:
        others: Iterator[tuple[TopicModelAdapter, Any]] = (
            (TopicModelAdapter(other), True) for other in model[1:]
        )
    else:
        others = _iter_refits(adapter, X, y, n_refits, random_state)

    directions = _compute_directions(adapter)
    fits = []
    for other, is_cohesive in others:
        partners, cosines = _match_topics(adapter, directions, other)
        is_real = np.broadcast_to(is_cohesive, other.n_topics)[partners]
        fits.append((partners, cosines, (partners >= 0) & (cosines >= threshold) & is_real))
    matches, similarities, recurs = map(np.column_stack, zip(*fits, strict=True))
    recurrence = recurs.mean(axis=1)
    return {
        "topic": np.arange(adapter.n_topics),
        "name": labels,
        "similarity": similarities.mean(axis=1),
        "recurrence": recurrence,
        "stable": recurrence > 0.5,
        "matches": matches.tolist(),
    }


def _iter_refits(
    adapter: TopicModelAdapter, X: Any, y: Any, n_refits: int, random_state: Any
) -> Iterator[tuple[TopicModelAdapter, Any]]:
    """Yield fits on halves of the documents, and which of their topics the other half bears out.

    A half differs from the whole as much as the whole does from an endless corpus. Unlike a
    bootstrap sample, it holds no copies of a document, whose words would seem to go together.
    """
    if adapter.estimator is None:
        raise TypeError("A topic matrix cannot be fitted again: pass a list of matrices.")
    documents = Documents(adapter, X)
    counts = documents.counts
    inputs = np.array(documents.features, dtype=object) if adapter.has_aspects else counts
    strata = np.zeros(counts.shape[0])
    if y is not None:
        check_consistent_length(counts, y)
        y = np.asarray(y)
        for transformer in adapter.route.target_transformers:
            y = np.reshape(transformer.transform(y.reshape(len(y), -1)), y.shape)
        if is_classifier(adapter.estimator):
            strata = np.unique(y, return_inverse=True)[1].ravel()
    if len(strata) < 2:
        raise ValueError("topic_stability splits the documents in two, so it needs at least two.")
    random = check_random_state(random_state)
    for refit in range(n_refits):
        if refit % 2 == 0:
            order = np.lexsort([random.permutation(len(strata)), strata])
        kept, out = np.sort(order[refit % 2 :: 2]), order[1 - refit % 2 :: 2]
        model = clone(adapter.estimator).set_params(random_state=random.randint(2**31 - 1))
        other = TopicModelAdapter(model.fit(inputs[kept], None if y is None else y[kept]))
        # An aspect model learns a vocabulary of its own in each fit.
        unseen = Documents(other, inputs[out]).counts
        yield other, _score_cohesion(other, unseen) > _MIN_COHESION


def _score_cohesion(adapter: TopicModelAdapter, counts: sparse.csr_array) -> np.ndarray:
    """Return by how many standard errors each topic's words meet more often than by chance.

    In noise, frequent words take a topic each, and do so in every sample; but they do not meet.
    """
    counts = counts.astype(np.float64)
    frequencies = counts.sum(axis=0) / (counts.sum() or 1)
    claims = adapter.claims.T - adapter.claims @ frequencies
    squares = counts.power(2)
    n_pairs = (counts.sum(axis=1) ** 2 - squares.sum(axis=1))[:, None]
    # Sums over the pairs of different words in each document, and their mean by chance.
    products = (counts @ claims) ** 2 - squares @ claims**2
    by_chance = -(frequencies**2 @ claims**2) / max(1 - frequencies @ frequencies, 1e-12)
    excess = (products - n_pairs * by_chance) / np.sqrt(n_pairs.clip(1e-6))
    return excess.sum(axis=0) / np.linalg.norm(excess, axis=0).clip(1e-6)


def _compute_directions(adapter: TopicModelAdapter) -> np.ndarray:
    roots = np.sqrt(adapter.topics)
    return normalize(roots - roots.mean(axis=0) if adapter.n_topics > 1 else roots)


def _match_topics(
    adapter: TopicModelAdapter, directions: np.ndarray, other: TopicModelAdapter
) -> tuple[np.ndarray, np.ndarray]:
    """Return each topic's partner in the other fit, and their similarity."""
    own_columns: Any = slice(None)
    other_columns: Any = slice(None)
    if adapter.known_vocabulary is not None and other.known_vocabulary is not None:
        _, own_columns, other_columns = np.intersect1d(
            adapter.vocabulary, other.vocabulary, return_indices=True
        )
    elif adapter.n_words != other.n_words:
        raise ValueError(
            f"The models have {adapter.n_words:,} and {other.n_words:,} words. Pass pipelines, "
            "whose vocabularies can be aligned."
        )
    cosines = (directions[:, own_columns] @ _compute_directions(other)[:, other_columns].T).clip(
        -1, 1
    )
    topics, partners = linear_sum_assignment(cosines, maximize=True)
    matches, similarities = np.full(adapter.n_topics, -1), np.zeros(adapter.n_topics)
    matches[topics], similarities[topics] = partners, cosines[topics, partners]
    return matches, similarities
