"""A set of documents as a fitted model sees them."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from sktopic._adapter._model import TopicModelAdapter, to_reiterable
from sktopic._adapter._route import FACTORIZATIONS
from sktopic._adapter._texts import Outputs, Source, count_vocabulary, find_source
from sktopic.text.clauses import batches


class Documents:
    """The user's X, vectorised once and inferred at most once.

    Attributes
    ----------
    X : texts, table or matrix
        What the user passed.
    features : matrix or list of str
        What the topic model receives.
    """

    def __init__(self, adapter: TopicModelAdapter, X: Any, allows_matrix: bool = False) -> None:
        if adapter.estimator is None and not allows_matrix:
            raise TypeError("This takes a fitted model; a topic matrix is not enough.")
        self.adapter = adapter
        self.X = self.features = to_reiterable(X)
        self.outputs: Outputs = {}
        for step in adapter.route.before:
            self.features = to_reiterable(step.transform(self.features))
            self.outputs[id(step)] = step, self.features
        if adapter.has_aspects:
            self.features = [text for batch in batches(self.features) for text in batch.strings]
        if not len(self):
            raise ValueError("X has no documents.")

    def __len__(self) -> int:
        return len(self.features) if self.adapter.has_aspects else self.counts.shape[0]

    @cached_property
    def counts(self) -> sparse.csr_array:
        """The counts of the model's vocabulary, in canonical form."""
        if self.adapter.has_aspects:
            return count_vocabulary(self.features, self.adapter.vocabulary)
        return self.adapter.check_counts(self.features)

    @cached_property
    def source(self) -> Source | None:
        """The texts and the vectorizer of a word-topic model, or None if X holds no texts."""
        return find_source(self.adapter, self.X, self.counts, self.outputs)

    @property
    def texts(self) -> list[str] | None:
        if self.adapter.has_aspects:
            return self.features
        return self.source.texts if self.source else None

    @cached_property
    def analysis(self) -> Any:
        """The clauses, mentions and features that an aspect model finds."""
        return self.adapter.estimator.analyze(self.features)

    @cached_property
    def output(self) -> Any:
        """What the topic model's ``transform`` returns, perhaps a data frame."""
        return self.adapter.estimator.transform(self.features)

    @cached_property
    def coordinates(self) -> np.ndarray:
        """The same as an array: proportions, but for NMF, NVDM and aspect models."""
        output = self.analysis.features if self.adapter.has_aspects else self.output
        return np.asarray(output, dtype=np.float64)

    @cached_property
    def shares(self) -> np.ndarray:
        """Each topic's part of each document; of its mentions, for an aspect model."""
        if self.adapter.has_aspects:
            mentions, counts = self.analysis.mentions, np.zeros((len(self), self.adapter.n_topics))
            np.add.at(counts, (mentions.document, mentions.topic), 1)
            return counts / counts.sum(axis=1, keepdims=True).clip(1)
        shares = self.coordinates.clip(0)
        if isinstance(self.adapter.estimator, FACTORIZATIONS):
            shares *= self.adapter.topic_masses
        shares[~shares.any(axis=1)] = 1
        shares /= shares.sum(axis=1, keepdims=True)
        return shares


def are_proportions(coordinates: np.ndarray) -> bool:
    return coordinates.min() >= 0 and np.allclose(coordinates.sum(axis=-1), 1, atol=1e-4)
