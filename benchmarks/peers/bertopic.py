"""BERTopic with its default reduction and clustering, on embeddings that the caller shares."""

from typing import Any, Self

import numpy as np
from bertopic import BERTopic
from sentence_transformers import SentenceTransformer
from sklearn.metrics.pairwise import cosine_similarity

from benchmarks.protocol import N_THREADS

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"


def load_encoder() -> Any:
    return SentenceTransformer(ENCODER, device="cpu")


class NearestTopics:
    """BERTopic, whose `transform` is a text's cosine similarity to each topic but the outliers'.

    So every text has a topic, as when a saved BERTopic model predicts. It has no seed, because
    that would hold UMAP to one thread.
    """

    def __init__(self) -> None:
        self.model = BERTopic()
        self.model.umap_model.set_params(n_jobs=N_THREADS)

    def fit(self, texts: list[str], embeddings: np.ndarray) -> Self:
        self.model.fit(texts, embeddings)
        return self

    def reduce(self, texts: list[str], n_topics: int) -> Self:
        self.model.reduce_topics(texts, n_topics + self._n_outlier_topics)
        return self

    def transform(self, embeddings: np.ndarray) -> np.ndarray:
        return cosine_similarity(embeddings, self.model.topic_embeddings_[self._n_outlier_topics :])

    @property
    def _n_outlier_topics(self) -> int:
        return int(-1 in self.model.topic_sizes_)
