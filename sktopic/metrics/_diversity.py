"""How much the topics differ from one another."""

from typing import Any

import numpy as np

from sktopic._adapter import N_WORDS, RANK_BY, TopicModelAdapter, rank_words
from sktopic._sklearn import validate_params


@validate_params({"n": N_WORDS, "rank_by": RANK_BY}, prefer_skip_nested_validation=True)
def topic_uniqueness(model: Any, *, n: int = 10, rank_by: str = "probability") -> float:
    """Return the share of distinct words among the top words of all topics.

    Parameters
    ----------
    model : estimator, Pipeline, search or array-like of shape (n_topics, n_words)
        A fitted topic model, or its topics.
    n : int, default=10
        The number of top words of each topic.
    rank_by : {"probability", "relevance", "frex"}, default="probability"
        How they are chosen; see `sktopic.inspection.top_words`.

    Returns
    -------
    float
        From ``1 / n_topics``, when all topics list the same words, to 1.

    Examples
    --------
    >>> topic_uniqueness([[0.5, 0.4, 0.1], [0.1, 0.4, 0.5]], n=2)
    0.75
    """
    words = rank_words(TopicModelAdapter(model), n, rank_by)
    return len(np.unique(words)) / words.size


def cross_kl_divergence(model: Any) -> float:
    """Return CDiv, the mean over pairs of topics of ``KL(a, b) + KL(b, a)``.

    Parameters
    ----------
    model : estimator, Pipeline, search or array-like of shape (n_topics, n_words)
        A fitted topic model, or its topics.

    Returns
    -------
    float
        In nats; 0 for a single topic. A probability of zero counts as 1e-38, so the result is
        finite. Rare words weigh heavily: compare only models with the same word prior.

    Examples
    --------
    >>> round(cross_kl_divergence([[0.9, 0.1], [0.1, 0.9]]), 3)
    3.516
    """
    topics = TopicModelAdapter(model).topics
    if len(topics) == 1:
        return 0.0
    # The sum over pairs of (a - b)·(ln a - ln b) is K times the sum of (a - mean)·ln a.
    mean, floor = topics.mean(axis=0), np.finfo(np.float32).tiny
    total = sum(((topic - mean) * np.log(topic.clip(floor))).sum() for topic in topics)
    return max(0.0, float(2 * total / (len(topics) - 1)))
