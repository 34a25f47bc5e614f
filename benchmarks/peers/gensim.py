"""gensim's online variational LDA; ``max_iter`` counts passes."""

from typing import Any, Self

import numpy as np
from gensim.matutils import Sparse2Corpus
from gensim.models import LdaModel

from benchmarks.peers._base import Peer
from benchmarks.protocol import seconds


class GensimLDA(Peer):
    def fit(self, X: Any, y: Any = None) -> Self:
        corpus = list(Sparse2Corpus(X, documents_columns=False))
        model = _new_model(self, X.shape[1])
        self.fit_seconds_ = seconds(model.update, corpus)
        self.components_ = model.get_topics().astype(np.float64)
        return self


class GensimStream(Peer):
    """``fit_seconds_`` is the time of the last call."""

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        if not hasattr(self, "model_"):
            self.model_ = _new_model(self, X.shape[1])
        corpus = list(Sparse2Corpus(X, documents_columns=False))
        self.fit_seconds_ = seconds(self.model_.update, corpus)
        self.components_ = self.model_.get_topics().astype(np.float64)
        return self


def _new_model(peer: Peer, n_words: int) -> LdaModel:
    return LdaModel(
        num_topics=peer.n_components,
        id2word={column: str(column) for column in range(n_words)},
        passes=peer.max_iter,
        eval_every=None,  # The default spends time on a perplexity for its log.
        random_state=peer.random_state,
    )
