"""What the adapters share."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator


class Peer(BaseEstimator):
    """A topic model that runs for a fixed number of sweeps or passes."""

    def __init__(self, n_components: int, max_iter: int, random_state: int = 0) -> None:
        self.n_components = n_components
        self.max_iter = max_iter
        self.random_state = random_state


def token_lists(X: Any) -> list[list[str]]:
    """Spell out counts as tokens, each word being named by its column."""
    X = sparse.csr_array(X, dtype=np.int64)
    names = np.arange(X.shape[1]).astype(str).astype(object)
    rows = map(slice, X.indptr[:-1], X.indptr[1:])
    return [names[np.repeat(X.indices[row], X.data[row])].tolist() for row in rows]


def in_column_order(topics: Any, vocabulary: Iterable[str], n_words: int) -> np.ndarray:
    """Rearrange topics over a library's own order of the tokens from `token_lists`."""
    components = np.zeros((len(topics), n_words))
    components[:, [int(word) for word in vocabulary]] = topics
    return components
