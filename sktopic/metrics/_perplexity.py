"""How well a model predicts the words of new documents."""

from typing import Any

import numpy as np

from sktopic._adapter import FACTORIZATIONS, Documents, TopicModelAdapter
from sktopic._completion import log_likelihood_per_word


def perplexity(model: Any, X: Any) -> float:
    """Return the perplexity of held-out documents by document completion. Lower is better.

    The tokens of each document are dealt at random into halves. The model infers proportions
    from one half and is scored on the other, so extra topics are not rewarded for fitting the
    very words that are scored. A document is always split in the same way, whatever comes with it.

    Parameters
    ----------
    model : estimator, Pipeline or search
        A fitted topic model of this package, or scikit-learn's LDA.
    X : texts or matrix of shape (n_documents, n_words)
        Held-out documents, in the form that `model` was fitted on.

    Returns
    -------
    float
        ``exp(-log-likelihood per token)``. Guessing uniformly gives the size of the vocabulary.

    Examples
    --------
    >>> from sklearn.decomposition import LatentDirichletAllocation
    >>> from sktopic.datasets import make_topic_regression
    >>> X, _ = make_topic_regression(120, n_words=100, n_topics=3, random_state=0)
    >>> model = LatentDirichletAllocation(3, max_iter=5, random_state=0).fit(X[:100])
    >>> perplexity(model, X[100:]) < 100
    True
    """
    adapter = TopicModelAdapter(model)
    if (
        adapter.estimator is None
        or adapter.has_aspects
        or isinstance(adapter.estimator, FACTORIZATIONS)
    ):
        raise TypeError(
            "perplexity needs a fitted probabilistic model of words; NMF, an aspect model or a "
            "topic matrix is not one."
        )
    return float(
        np.exp(-log_likelihood_per_word(adapter.estimator, Documents(adapter, X).features))
    )
