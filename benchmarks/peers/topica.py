"""topica's LDA (collapsed variational inference) and supervised LDA (variational EM)."""

from functools import partial
from typing import Any, Self

import numpy as np
import topica
from sklearn.base import RegressorMixin

from benchmarks.peers._base import Peer, in_column_order, token_lists
from benchmarks.protocol import N_THREADS, seconds


class _Topica(Peer):
    def _train(self, X: Any, *targets: Any) -> Self:
        model = self.model_
        fit = partial(
            model.fit,
            iters=self.max_iter,
            num_threads=N_THREADS,
            keep_theta_draws=False,
            progress=False,
        )
        self.fit_seconds_ = seconds(fit, topica.Corpus.from_documents(token_lists(X)), *targets)
        self.components_ = in_column_order(model.topic_word, model.vocabulary, X.shape[1])
        return self


class TopicaLDA(_Topica):
    def fit(self, X: Any, y: Any = None) -> Self:
        self.model_ = topica.LDA(self.n_components, sampler="cvb0", seed=self.random_state)
        return self._train(X)


class TopicaSLDARegressor(RegressorMixin, _Topica):
    def fit(self, X: Any, y: np.ndarray) -> Self:
        self.model_ = topica.SupervisedLDA(self.n_components, seed=self.random_state)
        # Its corpus drops empty documents, and the targets must stay in step.
        has_words = np.asarray(X.sum(axis=1)).ravel() > 0
        return self._train(X[has_words], y[has_words].astype(float).tolist())

    def predict(self, X: Any) -> np.ndarray:
        return self.model_.predict(token_lists(X))
