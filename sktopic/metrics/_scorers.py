"""The metrics in the form that ``scoring=`` takes."""

from typing import Any

from sktopic.metrics._coherence import coherence
from sktopic.metrics._diversity import cross_kl_divergence, topic_uniqueness


def coherence_scorer(estimator: Any, X: Any, y: Any = None) -> float:
    """Score a model by its NPMI `coherence` on X, for use as ``scoring=``.

    Parameters
    ----------
    estimator : estimator or Pipeline
        A fitted topic model.
    X : texts or matrix of shape (n_documents, n_words)
        The validation documents.
    y : ignored
        Present for the scorers' signature.

    Returns
    -------
    float
        Higher is better.

    Examples
    --------
    >>> from sklearn.decomposition import LatentDirichletAllocation
    >>> from sklearn.model_selection import cross_validate
    >>> from sktopic.datasets import make_topic_regression
    >>> X, _ = make_topic_regression(60, n_words=100, n_topics=3, random_state=0)
    >>> scoring = {"npmi": coherence_scorer, "uniqueness": uniqueness_scorer}
    >>> model = LatentDirichletAllocation(3, max_iter=2)
    >>> cross_validate(model, X, scoring=scoring, cv=2)["test_npmi"].shape
    (2,)
    """
    return coherence(estimator, X)


def uniqueness_scorer(estimator: Any, X: Any = None, y: Any = None) -> float:
    """Score a model by its `topic_uniqueness`, for use as ``scoring=``.

    Parameters
    ----------
    estimator : estimator or Pipeline
        A fitted topic model.
    X, y : ignored
        Present for the scorers' signature.

    Returns
    -------
    float
        Higher is more diverse. See `coherence_scorer` for an example.
    """
    return topic_uniqueness(estimator)


def cross_kl_scorer(estimator: Any, X: Any = None, y: Any = None) -> float:
    """Score a model by its `cross_kl_divergence`, for use as ``scoring=``.

    Parameters
    ----------
    estimator : estimator or Pipeline
        A fitted topic model.
    X, y : ignored
        Present for the scorers' signature.

    Returns
    -------
    float
        Higher is more diverse. See `coherence_scorer` for an example.
    """
    return cross_kl_divergence(estimator)
