"""A model in the form that pyLDAvis draws."""

from typing import Any

import numpy as np
from scipy import sparse

from sktopic._adapter import Documents, TopicModelAdapter

# pyLDAvis takes logarithms, and divides by each topic's and each word's total.
_SMALLEST_PROBABILITY = 1e-12


def pyldavis_data(model: Any, X: Any, *, vocabulary: Any = None) -> dict[str, Any]:
    """Return the arguments of ``pyLDAvis.prepare``.

    Parameters
    ----------
    model : estimator, Pipeline or search
        A fitted topic model.
    X : texts or matrix of shape (n_documents, n_words)
        Documents, in the form that `model` was fitted on. They set the sizes of the topics.
    vocabulary : array-like of shape (n_words,), default=None
        The word of each column, if `model` does not know them.

    Returns
    -------
    dict
        For ``pyLDAvis.prepare(**data)``. The counts are those that the model sees, after any
        ``word_weighting``. Topics keep their order, but pyLDAvis numbers them from 1.

    Examples
    --------
    >>> from sklearn.decomposition import NMF
    >>> counts = [[5, 0], [3, 3], [0, 4]]
    >>> data = pyldavis_data(NMF(2).fit(counts), counts, vocabulary=["cat", "dog"])
    >>> data["doc_lengths"].tolist()
    [5.0, 6.0, 4.0]
    """
    adapter = TopicModelAdapter(model, vocabulary)
    words = adapter.vocabulary.tolist()
    documents = Documents(adapter, X)
    counts = documents.counts
    if hasattr(adapter.estimator, "weight_counts"):
        counts = sparse.csr_array(adapter.estimator.weight_counts(documents.features))
    counts = counts.astype(np.float64)
    return {
        "topic_term_dists": _floor_probabilities(adapter.topics),
        "doc_topic_dists": _floor_probabilities(documents.shares),
        "doc_lengths": counts.sum(axis=1),
        "vocab": words,
        "term_frequency": counts.sum(axis=0),
        "sort_topics": False,
    }


def _floor_probabilities(distributions: np.ndarray) -> np.ndarray:
    floored = distributions.clip(_SMALLEST_PROBABILITY)
    return floored / floored.sum(axis=1, keepdims=True)
