"""scikit-learn's batch variational LDA, alone and followed by a ridge regression."""

from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.decomposition import LatentDirichletAllocation
from sklearn.linear_model import RidgeCV

from benchmarks.peers._base import Peer
from benchmarks.protocol import N_THREADS, seconds


class SklearnLDA(Peer):
    def fit(self, X: Any, y: Any = None) -> Self:
        self.model_ = LatentDirichletAllocation(
            self.n_components,
            max_iter=self.max_iter,
            n_jobs=N_THREADS,
            random_state=self.random_state,
        )
        self.fit_seconds_ = seconds(self.model_.fit, X)
        topics = self.model_.components_
        self.components_ = topics / topics.sum(axis=1, keepdims=True)
        return self

    def transform(self, X: Any) -> np.ndarray:
        # Its worker processes would only slow a single document down.
        return self.model_.set_params(n_jobs=min(N_THREADS, X.shape[0])).transform(X)


class SklearnLDARegressor(RegressorMixin, SklearnLDA):
    def fit(self, X: Any, y: Any = None) -> Self:
        super().fit(X)
        self.head_ = RidgeCV().fit(self.transform(X), y)
        return self

    def predict(self, X: Any) -> np.ndarray:
        return self.head_.predict(self.transform(X))
