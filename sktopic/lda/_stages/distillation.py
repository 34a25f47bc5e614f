"""Distillation: a ridge regression on tf-idf, the *teacher*, divides the words among the groups.

The teacher decides how much of each word goes to each topic group, and EM only decides to which of
that group's topics. So the groups together predict as the teacher does, and a word of pure
sentiment goes to whichever subject its document is about.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sktopic._simd import padded_copy
from sktopic._threads import Threads
from sktopic._weighting import rarities
from sktopic.lda._data.documents import Documents
from sktopic.lda._data.labels import Labels, Ratings
from sktopic.lda._stages.ridge import RidgeModel
from sktopic.lda._stages.seeds import compute_group_shares
from sktopic.lda._stages.topic_groups import TopicLayout
from sktopic.lda._stages.vocabulary import Vocabulary, WordFactors

Array = np.ndarray

# The mean weight of a token. With more, the counts would outweigh α and predictions be noisier.
_MEAN_WEIGHT = 0.6


class Teacher(NamedTuple):
    """The ridge regression, and the division of the words that follows from it."""

    ridge: RidgeModel
    group_signals: Array
    # Whether each topic (rows) is in each group, padded like the topics' tables.
    members: Array
    # Each group's use of each word in the training documents.
    word_rates: Array
    # Each word's share of all tokens in each group: as inference sees it, and in `components_`.
    token_shares: Array
    topic_shares: Array

    def score_documents(self, part: Documents, threads: Threads, labels: Labels) -> Documents:
        """Add the scores, and the group memberships: by the labels, or else by the scores."""
        scores, held_out_scores = self.ridge.predict(part, threads)
        signals = scores if part.y is None else np.nan_to_num(labels.encode_signals(part.y))
        # A group without documents starts from all of them.
        memberships = np.maximum(signals @ self.group_signals, 0) + 1e-6
        scored = replace(
            part, scores=scores, held_out_scores=held_out_scores, memberships=memberships
        )
        return scored.cache_transpose(part.by_word)

    def split_counts(self, counts: Array, tokens: Array) -> Array:
        """Rescale a table of positive counts so that each word has `tokens` in each group."""
        rescaled = (tokens / (counts @ self.members)) @ self.members.T
        rescaled *= counts
        return rescaled


def build_teacher(
    ridge: RidgeModel,
    labels: Labels,
    layout: TopicLayout,
    factors: WordFactors,
    vocabulary: Vocabulary,
    is_seed: Array,
) -> tuple[Teacher, WordFactors]:
    """Divide each word by its coefficients, and add their size to its weight."""
    signals, sums, is_rated = layout.group_signals, ridge.state["xz"], isinstance(labels, Ratings)
    slopes = (sums[:, 1:] - is_rated * sums[:, :1] * labels.mean) / labels.deviation
    rates = np.maximum(is_rated * sums[:, :1] + slopes @ signals, 0)

    assert vocabulary.word_counts is not None
    tokens = vocabulary.word_counts["tokens"] + 1e-30
    content = np.ones(len(tokens)) if factors.weights is None else factors.weights + 1e-30
    strengths = np.maximum(ridge.coef[:, : len(signals)] @ signals, 0)
    strengths /= np.average(strengths.sum(axis=1), weights=tokens * content) or 1.0
    masses = strengths + content[:, None] * compute_group_shares(rates, is_seed, is_rated)
    weights = masses.sum(axis=1)
    seen = shown = masses * (tokens / weights)[:, None]
    # Words with large coefficients count for more in the initialisation, but only a little: else
    # its axes would be single words of sentiment, and no subjects.
    scales = factors.scales * (weights / content) ** 0.25 / np.sqrt(factors.idf)
    factors = factors._replace(scales=scales)
    if factors.weights is not None:
        # The topics show words by their content and not their strength, or "not" would lead them.
        shown = shown * np.where(is_seed, 1, content**3 / rarities(tokens) ** 2)[:, None]
        seen = masses * tokens[:, None]
        factors = factors._replace(
            weights=weights * _MEAN_WEIGHT / np.average(weights, weights=tokens)
        )
    members = padded_copy(np.eye(signals.shape[1])[layout.topic_groups].T).T
    shares = ((table / table.sum()).astype(np.float32) for table in (seen, shown))
    return Teacher(ridge, signals, members, rates, *shares), factors
