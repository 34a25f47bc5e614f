"""Each topic belongs to a *group*: low or high ratings, a class, or none of these.

The group sets the sign of the topic's initial η, and which seeded topics a category gets.
"""

from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import cut_tree, linkage

from sktopic._sparse import product
from sktopic._threads import Threads
from sktopic.lda._data.corpus import Corpus
from sktopic.lda._data.documents import Documents
from sktopic.lda._data.labels import Labels, Ratings

Array = np.ndarray


class TopicLayout(NamedTuple):
    """What the first call of a fit decides about each topic."""

    # Each topic's group, in ascending order, and its category in `seed_words` or -1.
    topic_groups: Array
    topic_seeds: Array
    # Each signal's part in each group.
    group_signals: Array

    @property
    def rating_signs(self) -> Array:
        """-1 for each rating that the first group, the low one, raises, and otherwise 1."""
        return np.where(self.group_signals[:, 0] > 0, -1.0, 1.0)


def assign_topics(
    corpus: Corpus,
    labels: Labels | None,
    idf: Array,
    categories: Array,
    n_topics: int,
    is_distilled: bool,
) -> TopicLayout:
    """Return the layout, given whether each word (rows) is a seed of each of the `categories`."""
    if labels is None:
        affinities = np.zeros((categories.shape[1], 1))
        return TopicLayout(*allocate_topics(n_topics, np.ones(1), affinities), np.zeros((0, 1)))
    covariances = corpus.map_sum(_sum_covariances, labels, idf) * idf[:, None]
    directions = covariances / (np.linalg.norm(covariances, axis=0) + 1e-300)
    if isinstance(labels, Ratings):
        signals, shares = _group_ratings(directions, n_topics, is_distilled and n_topics >= 8)
        affinities = categories.T @ covariances @ signals[:, :2]
    else:
        signals, shares = _group_classes(directions, n_topics, labels)
        affinities = categories.T @ covariances @ signals
    if not is_distilled and n_topics > max(len(shares), affinities.size * (len(shares) == 2)):
        # The loss is free to make use of the remaining topics, which start at η = 0.
        signals, shares = np.c_[signals, np.zeros(len(signals))], np.r_[0 * shares, 1]
    return TopicLayout(*allocate_topics(n_topics, shares, affinities), signals)


def allocate_topics(n_topics: int, group_shares: Array, affinities: Array) -> tuple[Array, Array]:
    """Return each topic's group, in ascending order, and its category or -1.

    With two groups a category gets a topic in each: its complaints and its praise. With more, it
    gets one in the group for which it has the highest of `affinities` (categories by groups).
    Groups past the columns of `affinities` get unseeded topics only.
    """
    n_categories, n_groups = affinities.shape
    seeded = np.zeros((n_categories, len(group_shares)), bool)
    seeded[:, :n_groups] = np.eye(n_groups, dtype=bool)[affinities.argmax(axis=1)] | (n_groups == 2)
    sizes = np.maximum(seeded.sum(axis=0), 1)
    if sizes.sum() > n_topics:
        raise ValueError(
            f"{n_categories} categories of seed words need {sizes.sum()} topics, but n_components "
            f"is {n_topics}. Raise it, with room for what no category covers."
        )
    for _ in range(n_topics - sizes.sum()):
        # Webster's rule of apportionment. A group without a share gets one unseeded topic.
        lacks_topic = (group_shares == 0) & (sizes == seeded.sum(axis=0))
        sizes[np.argmax(group_shares / (sizes + 0.5) + lacks_topic)] += 1
    categories = [
        np.r_[np.flatnonzero(own), np.full(size - own.sum(), -1)]
        for own, size in zip(seeded.T, sizes, strict=True)
    ]
    return np.repeat(np.arange(len(sizes)), sizes), np.concatenate(categories)


def _sum_covariances(part: Documents, threads: Threads, labels: Labels, idf: Array) -> Array | None:
    if part.y is None:
        return None
    weights = part.weights * labels.get_loss_weights(part.y) * part.compute_inverse_norms(idf)
    signals = np.nan_to_num(labels.encode_signals(part.y))
    return product(part.by_word, signals * weights[:, None], threads)


def _group_ratings(directions: Array, n_topics: int, with_contrast: bool) -> tuple[Array, Array]:
    """Return the signals of the low and the high group, and their shares of the topics."""
    n_columns = directions.shape[1]
    if n_topics == 1:
        return np.zeros((n_columns, 1)), np.ones(1)
    signals = np.outer(np.where(directions.T @ directions[:, 0] < 0, -1, 1), [-1, 1])
    if n_columns == 1 or not with_contrast:
        return signals / n_columns, np.full(2, 0.5)
    # The second principal component of the ratings, as location against the rest, adds two groups.
    values, vectors = np.linalg.eigh(directions.T @ directions)
    contrast = vectors[:, -2] * np.copysign(0.5 * np.sqrt(n_columns), (vectors[:, -2] ** 3).sum())
    share = np.clip(values[-2] / (values[-2:].sum() or 1.0), 0.1, 0.5)
    return np.c_[signals, -contrast, contrast] / n_columns, np.repeat([1 - share, share], 2) / 2


def _group_classes(directions: Array, n_topics: int, labels: Labels) -> tuple[Array, Array]:
    """Each class is a group. If the topics are too few, classes with similar words share one."""
    groups = np.arange(directions.shape[1])
    if n_topics < len(groups):
        groups = cut_tree(linkage(directions.T, "ward"), n_topics)[:, 0]
    members = np.eye(groups.max() + 1)[groups]
    shares = labels.mean @ members
    # A class that a stream has yet to bring is taken to be as large as the others.
    spreads = np.sqrt(shares * (1 - shares)) if labels.sums[1].all() else np.ones(len(shares))
    return members, (spreads + 1e-9) / (spreads + 1e-9).sum()
