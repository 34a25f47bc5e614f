"""A view of whatever the user fitted: its topic model, its words and the steps around it."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_array, check_is_fitted

from sktopic._adapter._route import Route, find_route
from sktopic._adapter._terms import find_verdicts
from sktopic._adapter._vocabulary import Layout, as_words, check_vocabulary, find_layout
from sktopic._validation import check_counts
from sktopic.aspects import BaseAspectModel


class TopicModelAdapter:
    """A view of an estimator, of any wrapper around one, or of a bare topic matrix.

    Attributes
    ----------
    model : object
        What the user passed.
    estimator : estimator or None
        The topic model; None for a bare matrix.
    has_aspects : bool
        Whether that is an aspect model, which takes texts and finds its own mentions.
    route : Route
        The steps that lead from the user's input to counts, and from proportions onwards.
    """

    def __init__(self, model: Any, vocabulary: Any = None) -> None:
        self.model = model
        if isinstance(model, BaseEstimator):
            self.route = find_route(model)
            check_is_fitted(self.route.estimator)
            self._weights = self.route.estimator.components_
        else:
            self.route = Route([], None, [], [])
            self._weights = _check_topic_matrix(model)
        self.estimator = self.route.estimator
        self.has_aspects = isinstance(self.estimator, BaseAspectModel)
        # The results of `rank_words` and `find_keywords`.
        self.cache: dict[object, Any] = {}
        self._given_vocabulary = (
            None if vocabulary is None else check_vocabulary(vocabulary, self.n_words)
        )

    @property
    def own_names(self) -> list[str] | None:
        """The names that the model keeps for its topics, if any."""
        for holder in (*self.route.wrappers, self.estimator):
            if hasattr(holder, "topic_names_"):
                return [str(name) for name in holder.topic_names_]
        return None

    @property
    def higher_is_better(self) -> bool:
        """Whether praise raises the target. Word-topic models do not know, and take it to."""
        return bool(getattr(self.estimator, "higher_is_better_", True))

    @property
    def mean_training_length(self) -> float:
        """The distinct words of an average training document; 0 if the model does not record it."""
        if hasattr(self.estimator, "get_document_frequencies"):
            return float(self.estimator.get_document_frequencies().sum())
        return 0.0

    @property
    def unmerged(self) -> tuple["TopicModelAdapter", list[list[int]]]:
        """The word-topic model before any ``merge``, and its topics that make up each topic."""
        for wrapper in self.route.wrappers:
            if any(len(group) > 1 for group in getattr(wrapper, "_groups", [])):
                return TopicModelAdapter(wrapper._learner, self.known_vocabulary), wrapper._groups
        return self, [[topic] for topic in range(self.n_topics)]

    @property
    def n_coordinates(self) -> int:
        """The number of columns of ``transform``; aspect models add one for the general term."""
        return self.n_topics + self.has_aspects

    @property
    def average_coordinates(self) -> np.ndarray | None:
        """The ``transform`` against which contributions are measured, if the model has one."""
        if self.has_aspects:
            return np.zeros(self.n_coordinates)
        average = getattr(self.estimator, "topic_prevalence_", None)
        return None if average is None else np.array(average, dtype=np.float64)

    @property
    def n_topics(self) -> int:
        return self._weights.shape[0]

    @property
    def n_words(self) -> int:
        return self._weights.shape[1]

    @cached_property
    def topic_masses(self) -> np.ndarray:
        """The sum of each row of ``components_``, which scikit-learn does not normalise."""
        return self._weights.sum(axis=1, dtype=np.float64)

    @cached_property
    def topics(self) -> np.ndarray:
        """The (n_topics, n_words) probabilities; uniform for a factor that NMF left empty."""
        empty = self.topic_masses == 0
        topics = self._weights / np.where(empty, 1, self.topic_masses)[:, None]
        topics[empty] = 1 / self.n_words
        return topics

    @cached_property
    def topic_sizes(self) -> np.ndarray:
        """Each topic's part of the corpus, as far as the model tells it."""
        sizes = np.asarray(getattr(self.estimator, "topic_prevalence_", self.topic_masses))
        return sizes / sizes.sum() if sizes.min() >= 0 < sizes.sum() else sizes * 0 + 1 / len(sizes)

    @cached_property
    def claims(self) -> np.ndarray:
        """The (n_topics, n_words) part of each word's tokens that each topic explains."""
        tokens = np.multiply(self.topic_sizes[:, None], self.topics, dtype=np.float32)
        return tokens / tokens.sum(axis=0).clip(np.finfo(np.float32).tiny)

    @cached_property
    def word_probabilities(self) -> np.ndarray:
        """The probability of each word under all topics together."""
        return self._weights.sum(axis=0, dtype=np.float64) / (self.topic_masses.sum() or 1)

    @cached_property
    def layout(self) -> Layout | None:
        """The words of the columns and their vectorizers, if the steps make them certain."""
        layout = find_layout(self.route.before)
        return layout if layout and len(layout.words) == self.n_words else None

    @cached_property
    def known_vocabulary(self) -> np.ndarray | None:
        """The word of each column, or None if neither the model nor the caller names them."""
        if self.has_aspects:
            return as_words(self.estimator.vocabulary_)
        if self._given_vocabulary is not None:
            return self._given_vocabulary
        if self.layout is not None:
            return as_words(self.layout.words)
        names = getattr(self.estimator, "feature_names_in_", None)
        return None if names is None else as_words(names)

    @cached_property
    def verdicts(self) -> frozenset[str]:
        return find_verdicts(self.vocabulary, self.word_probabilities)

    @property
    def vocabulary(self) -> np.ndarray:
        if self.known_vocabulary is None:
            raise ValueError(
                "The model has no vocabulary: it knows its words by column number alone. Pass "
                "the pipeline that starts with the vectorizer, or pass "
                "vocabulary=vectorizer.get_feature_names_out()."
            )
        return self.known_vocabulary

    def check_counts(self, features: Any) -> sparse.csr_array:
        """Return the input of a word-topic model, checked and in canonical form."""
        counts = check_counts(features, self.estimator)
        if counts.shape[1] != self.n_words:
            raise ValueError(
                f"X has {counts.shape[1]:,} columns, but the topics have {self.n_words:,} words."
            )
        return counts


def to_reiterable(X: Any) -> Any:
    """Return X in a form that can be read more than once."""
    if hasattr(X, "__dask_graph__"):
        raise TypeError(
            "Metrics and inspection take documents in memory, but X is a Dask collection. Pass "
            "X.compute(), or a sample that fits, such as X.partitions[0].compute()."
        )
    return list(X) if isinstance(X, Iterator) else X


def _check_topic_matrix(topics: Any) -> np.ndarray:
    if np.ndim(topics) != 2:
        raise TypeError(
            "model must be a fitted topic model, pipeline or search, or a matrix of shape "
            f"(n_topics, n_words); got {type(topics).__name__}."
        )
    return check_array(topics, ensure_non_negative=True, input_name="the topic matrix")
