"""The orders in which a topic's words can be listed."""

from itertools import islice
from numbers import Integral

import numpy as np

from sktopic._adapter._model import TopicModelAdapter
from sktopic._adapter._terms import iter_distinct_terms
from sktopic._sklearn import Interval, StrOptions

N_WORDS = [Interval(Integral, 1, None, closed="left")]
RANK_BY = [StrOptions({"probability", "relevance", "frex"})]
# The weight of a word's probability in the topic, against its exclusivity to the topic.
_DEFAULT_WEIGHTS = {"probability": 1.0, "relevance": 0.6, "frex": 0.5}
_MIN_CANDIDATE_COUNT = 80


def rank_words(
    adapter: TopicModelAdapter, n: int, rank_by: str, weight: float | None = None
) -> np.ndarray:
    """Return the columns of each topic's best `n` words; ties go to the first column.

    But for "probability", a known vocabulary is tidied by `iter_distinct_terms`.
    """
    if (key := (n, rank_by, weight)) not in adapter.cache:
        adapter.cache[key] = _rank_terms(adapter, *key)
    return adapter.cache[key]


def list_words(adapter: TopicModelAdapter, ranked: np.ndarray) -> list[list[str]]:
    """Return the words of ranked columns. An aspect has none that its mentions lack."""
    if not adapter.has_aspects:
        return adapter.vocabulary[ranked].tolist()
    is_used = np.take_along_axis(adapter.topics, ranked, 1) * adapter.topic_masses[:, None] > 0
    return [
        adapter.vocabulary[row[used]].tolist() for row, used in zip(ranked, is_used, strict=True)
    ]


def _rank_terms(
    adapter: TopicModelAdapter, n: int, rank_by: str, weight: float | None
) -> np.ndarray:
    words = None if rank_by == "probability" else adapter.known_vocabulary
    if words is None:
        return _rank_columns(adapter, n, rank_by, weight)
    ranked = _rank_columns(adapter, max(_MIN_CANDIDATE_COUNT, 4 * n), rank_by, weight)
    for columns, topic in zip(ranked, adapter.topics, strict=True):
        by_word = dict(zip(words[columns[::-1]], columns[::-1].tolist(), strict=True))
        uses = {word: topic[by_word[word]] for word in words[columns]}
        first = [by_word[term] for term in islice(iter_distinct_terms(uses), n)]
        columns[:] = list(dict.fromkeys([*first, *columns.tolist()]))
    return ranked[:, :n]


def _rank_columns(
    adapter: TopicModelAdapter, n: int, rank_by: str, weight: float | None
) -> np.ndarray:
    if weight is None:
        weight = _DEFAULT_WEIGHTS[rank_by]
    n = min(n, adapter.n_words)
    overall = adapter.word_probabilities.clip(np.finfo(np.float64).tiny)
    # Relevance is the logarithm of topic * discount, which orders the words in the same way.
    discount = overall ** (weight - 1)
    ranked = np.empty((adapter.n_topics, n), dtype=np.intp)
    for best, topic in zip(ranked, adapter.topics, strict=True):
        if rank_by == "frex":
            best[:] = _rank_by_frex(topic, topic / overall, weight, n)
        else:
            best[:] = select_largest(topic * discount if rank_by == "relevance" else topic, n)
    return ranked


def _rank_by_frex(topic: np.ndarray, lift: np.ndarray, weight: float, n: int) -> np.ndarray:
    """Return the `n` words with the best harmonic mean of two ranks, ranking only a few."""
    values, weights = (topic, lift), (weight, 1 - weight)
    ordered = [np.sort(side) for side in values]

    def compute_costs(words: np.ndarray) -> np.ndarray:
        total = np.zeros(len(words))
        for side, order, part in zip(values, ordered, weights, strict=True):
            own = side[words]
            # Ties share their mean rank.
            total += 2 * part / (1 + order.searchsorted(own) + order.searchsorted(own, "right"))
        return total

    # Any n words set a bound, which another word misses if either of its ranks is too low.
    probable = np.flatnonzero(topic >= ordered[0][-min(3 * n, len(topic))])
    bound = np.sort(compute_costs(probable))[n - 1]
    is_candidate = np.ones(len(topic), dtype=bool)
    for side, order, part in zip(values, ordered, weights, strict=True):
        min_rank = part / max(bound - (1 - part) / len(side), part / len(side), 1e-300)
        is_candidate &= side >= order[max(int(min_rank) - 2, 0)]
    candidates = np.flatnonzero(is_candidate)
    return candidates[select_largest(-compute_costs(candidates), n)]


def select_largest(scores: np.ndarray, n: int) -> np.ndarray:
    """Return the positions of the `n` highest scores, highest first, ties in their order."""
    n = min(n, len(scores))
    candidates = np.flatnonzero(scores >= np.partition(scores, -n)[-n])
    return candidates[np.argsort(-scores[candidates], kind="stable")[:n]]
