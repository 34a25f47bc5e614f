"""Seed words, which give each of the user's categories its own topics."""

from collections.abc import Sequence

import numpy as np

from sktopic.lda._model.m_step import sum_columns
from sktopic.lda._stages.topic_groups import TopicLayout

Array = np.ndarray

# The fraction of its expected count of a seed word that a topic of another category keeps.
_LEAK_FRACTION = 1e-4
# The length of a seeded topic's initial axis relative to an unseeded one: in general, and for low
# and high ratings. Most praise is of no one category, and a topic that drew it would lower the
# rating of every text that does not mention its category.
_STRENGTH, _RATING_STRENGTHS = 3.0, (30.0, 0.05)
# A seed adds this many times its weight to the low group, unless high ratings use it more by the
# second fraction. Otherwise a category's praise would cancel its complaints.
_COMPLAINT_BIAS, _PRAISE_THRESHOLD = 4.0, 0.2
# The seeds' smallest share of their topic. A larger topic would be about another subject.
_MIN_SEED_SHARE = 0.04


def mask_seed_words(
    seed_words: Sequence[Sequence[int]] | None, words: Array, n_columns: int
) -> Array:
    """Return whether each of `words` (rows) is a seed of each category."""
    categories = [] if seed_words is None else [np.asarray(seeds) for seeds in seed_words]
    for number, seeds in enumerate(categories):
        if (
            seeds.ndim != 1
            or seeds.dtype.kind not in "iu"
            or not np.isin(seeds, range(n_columns)).all()
        ):
            raise ValueError(
                f"seed_words[{number}] must list columns of X, from 0 to {n_columns - 1}. To give "
                "words, use sktopic.text.GuidedTopics."
            )
    return np.array([np.isin(words, seeds) for seeds in categories], bool).reshape(-1, len(words)).T


def compute_seed_strengths(categories: Array, layout: TopicLayout, is_rated: bool) -> Array:
    """Return each seeded topic's strength at its seed words, of shape (n_words, n_topics)."""
    strengths = np.take(
        _RATING_STRENGTHS if is_rated else _STRENGTH, layout.topic_groups, mode="clip"
    )
    return categories @ np.equal.outer(range(categories.shape[1]), layout.topic_seeds) * strengths


def compute_group_shares(rates: Array, is_seed: Array, is_rated: bool) -> Array:
    """Return each group's share of each word's weight, given the `rates` at which it uses them.

    Only seeds are shared unevenly, or "dirty" would also lead a small topic of praise.
    """
    uses = rates[is_seed] / (rates.sum(axis=0) + 1e-300) + 1e-12
    shares = uses / uses.sum(axis=1, keepdims=True)
    if is_rated and rates.shape[1] > 1:
        praise = (uses[:, 1] - uses[:, 0]) / (uses[:, 1] + uses[:, 0])
        shares[:, 0] += _COMPLAINT_BIAS * np.clip(1 - praise / _PRAISE_THRESHOLD, 0, 1)
    table = np.full(rates.shape, 1 / rates.shape[1])
    table[is_seed] = shares
    return table


def reset_seed_probabilities(table: Array, counts: Array, seeds: Array) -> Array:
    """Set the seeds' probabilities by `counts`, since the DPP prior moves them to small topics."""
    table, counts = table[:, : seeds.shape[1]], counts[:, : seeds.shape[1]] + 1e-12
    return np.where(seeds.any(axis=1, keepdims=True), counts / counts.sum(axis=0), table)


def constrain_seed_counts(counts: Array, seeds: Array, limit_size: bool) -> Array:
    """Move each seed word's counts to its own topics, which `seeds` marks (words by topics).

    With `limit_size`, shrink the other words of a topic whose seeds are too small a part of it.
    """
    rows, n_topics = np.flatnonzero(seeds.any(axis=1)), seeds.shape[1]
    if len(rows) == 0:
        return counts
    counts, old, is_own = counts.copy(), counts[rows, :n_topics] + 1e-12, seeds[rows] > 0
    totals = old.sum(axis=1, keepdims=True)
    new = np.where(is_own, old + totals / n_topics, _LEAK_FRACTION * old)
    new *= totals / new.sum(axis=1, keepdims=True)
    if limit_size:
        limits = np.where(is_own.any(axis=0), (new * is_own).sum(axis=0) / _MIN_SEED_SHARE, np.inf)
        counts[:, :n_topics] *= np.minimum(limits / (sum_columns(counts, n_topics) + 1e-30), 1)
    counts[rows, :n_topics] = new
    return counts
