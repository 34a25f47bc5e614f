"""The words that stand for each topic."""

from numbers import Real
from typing import Any

from sktopic._adapter import N_WORDS, RANK_BY, TopicModelAdapter, list_words, rank_words
from sktopic._sklearn import Interval, validate_params


@validate_params(
    {"n": N_WORDS, "rank_by": RANK_BY, "weight": [None, Interval(Real, 0, 1, closed="both")]},
    prefer_skip_nested_validation=True,
)
def top_words(
    model: Any,
    n: int = 10,
    *,
    rank_by: str = "relevance",
    weight: float | None = None,
    vocabulary: Any = None,
) -> list[list[str]]:
    """Return the words that best stand for each topic.

    Parameters
    ----------
    model : estimator, Pipeline, search or array-like of shape (n_topics, n_words)
        A fitted topic model, or its topics.
    n : int, default=10
        The number of words of each topic.
    rank_by : {"relevance", "probability", "frex"}, default="relevance"
        With p a word's probability in the topic, and lift that over its mean in all topics:

        - "relevance": ``weight * ln p + (1 - weight) * ln lift`` (Sievert and Shirley 2014),
          which moves down the words that every topic uses.
        - "probability": p itself.
        - "frex": the weighted harmonic mean of the word's ranks by p and by lift (Bischof and
          Airoldi 2012), which favours rarer, more telling words.

        "relevance" and "frex" list one term for those that overlap ("customer service" for
        "customer" and "service"), and put last the English function words and the terms that begin
        or end with one ("the room").
    weight : float, default=None
        The weight of probability against lift, from 0 to 1. None is 0.6 for relevance and 0.5
        for FREX.
    vocabulary : sequence, mapping or vectorizer, default=None
        The word of each column, in order, or a mapping between words and columns in either
        direction. Needed only if `model` has neither a vectorizer nor column names.

    Returns
    -------
    list of list of str
        One list for each topic, best word first. An aspect has only the words of its mentions.

    Examples
    --------
    >>> topics = [[0.5, 0.45, 0.05], [0.5, 0.05, 0.45]]
    >>> top_words(topics, n=1, vocabulary=["the", "cat", "dog"])
    [['cat'], ['dog']]
    """
    adapter = TopicModelAdapter(model, vocabulary)
    return list_words(adapter, rank_words(adapter, n, rank_by, weight))
