"""tomotopy's Gibbs samplers, with its default priors; ``max_iter`` counts sweeps."""

import warnings
from typing import Any, Self

import numpy as np
import tomotopy
from sklearn.base import ClassifierMixin, RegressorMixin

from benchmarks.peers._base import Peer, in_column_order, token_lists
from benchmarks.protocol import N_THREADS, seconds


class _Sampler(Peer):
    def _train(self, n_words: int) -> Self:
        model = self.model_
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The training result may differ")
            self.fit_seconds_ = seconds(model.train, self.max_iter, N_THREADS)
        topics = [model.get_topic_word_dist(k) for k in range(model.k)]
        self.components_ = in_column_order(topics, model.used_vocabs, n_words)
        return self


class TomotopyLDA(_Sampler):
    def fit(self, X: Any, y: Any = None) -> Self:
        self.model_ = tomotopy.LDAModel(k=self.n_components, seed=self.random_state)
        for tokens in token_lists(X):
            self.model_.add_doc(tokens)
        return self._train(X.shape[1])


class _SupervisedSampler(_Sampler):
    def _fit_targets(self, X: Any, targets: np.ndarray, kind: str) -> Self:
        self.model_ = tomotopy.SLDAModel(
            k=self.n_components, vars=[kind] * targets.shape[1], seed=self.random_state
        )
        for tokens, row in zip(token_lists(X), targets.tolist(), strict=True):
            self.model_.add_doc(tokens, row)
        return self._train(X.shape[1])

    def _estimate(self, X: Any) -> np.ndarray:
        """Return each document's estimated targets, or zeros if it has no words."""
        documents = {i: self.model_.make_doc(t) for i, t in enumerate(token_lists(X)) if t}
        self.model_.infer(list(documents.values()), workers=N_THREADS)
        estimates = np.zeros((X.shape[0], self.model_.f))
        for i, document in documents.items():
            estimates[i] = self.model_.estimate(document)
        return estimates


class TomotopySLDARegressor(RegressorMixin, _SupervisedSampler):
    """One linear target, standardised because the sampler takes its variance to be 1."""

    def fit(self, X: Any, y: np.ndarray) -> Self:
        self.mean_, self.scale_ = y.mean(), y.std()
        return self._fit_targets(X, (y[:, None] - self.mean_) / self.scale_, "l")

    def predict(self, X: Any) -> np.ndarray:
        return self._estimate(X)[:, 0] * self.scale_ + self.mean_


class TomotopySLDAClassifier(ClassifierMixin, _SupervisedSampler):
    """One binary target for each class, as tomotopy has no multi-class model."""

    def fit(self, X: Any, y: np.ndarray) -> Self:
        self.classes_ = np.unique(y)
        return self._fit_targets(X, (y[:, None] == self.classes_).astype(float), "b")

    def predict(self, X: Any) -> np.ndarray:
        return self.classes_[self._estimate(X).argmax(axis=1)]
