"""Choosing among the candidates of a search, and stacking on folds."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from sktopic._adapter import (
    Documents,
    TopicModelAdapter,
    compute_standard_errors,
    find_linear_head,
    get_fold_scores,
    get_numeric_parameter,
)
from sktopic._stacking import OutOfFoldTopics

__all__ = ["OutOfFoldTopics", "effective_topics", "explanation_scorer", "simplest_within_one_se"]

# About the loss of R² or accuracy that users do not notice.
_WORTH_OF_A_DOUBLING = 0.02


def effective_topics(model: Any, X: Any) -> float:
    """Return how many independent topics carry a model's predictions.

    With C the covariance of the topics' contributions on X, it is (tr C)² / tr C². Topics that
    hardly move the prediction count for little, and those that rise and fall together count once.

    Parameters
    ----------
    model : estimator, Pipeline or search
        A fitted model whose prediction is linear in its topics.
    X : texts or matrix of shape (n_documents, n_words)
        Documents that it was not fitted on.

    Returns
    -------
    float
        From 1 to the number of topics.
    """
    adapter = TopicModelAdapter(model)
    documents = Documents(adapter, X)
    head = find_linear_head(adapter, documents)
    if head is None:
        raise ValueError("The model must predict a rating or a label linearly from its topics.")
    average = documents.coordinates.mean(axis=0)
    # The general term of an aspect model is no topic.
    departures = (documents.coordinates - average)[:, : adapter.n_topics]
    weights = head.center_weights(average)[:, : adapter.n_topics]
    covariance = (departures.T @ departures) * (weights.T @ weights)
    return float(1 / ((covariance / covariance.trace()) ** 2).sum()) if covariance.any() else 1.0


def explanation_scorer(estimator: Any, X: Any, y: Any) -> float:
    """Score predictions and how well the topics explain them, for use as ``scoring=``.

    R² and accuracy hardly change with the number of topics, so a search by them alone settles on
    a few that mix every complaint. This adds 0.02 for each doubling of `effective_topics`.

    Parameters
    ----------
    estimator : estimator or Pipeline
        A fitted supervised model.
    X : texts or matrix of shape (n_documents, n_words)
        The validation documents.
    y : array-like of shape (n_documents,)
        Their ratings or labels.

    Returns
    -------
    float
        ``estimator.score(X, y) + 0.02 * log2(effective_topics(estimator, X))``.

    Examples
    --------
    >>> from sklearn.model_selection import GridSearchCV
    >>> from sktopic import DPPMedLDARegressor
    >>> from sktopic.datasets import make_topic_regression
    >>> X, y = make_topic_regression(600, random_state=0)
    >>> model, grid = DPPMedLDARegressor(random_state=0), {"n_components": [2, 10]}
    >>> GridSearchCV(model, grid, scoring=explanation_scorer, cv=2).fit(X, y).best_params_
    {'n_components': 10}
    """
    bonus = _WORTH_OF_A_DOUBLING * np.log2(effective_topics(estimator, X))
    return float(estimator.score(X, y) + bonus)


def simplest_within_one_se(cv_results: Mapping[str, Any], metric: str | None = None) -> int:
    """Choose the simplest candidate that scores about as well as the best: a ``refit=`` rule.

    Among the candidates within one standard error of the best mean score, it takes the fewest
    topics, then the largest ``diversity``, then the best score. The standard error is that of
    the best candidate's mean over the folds. Candidates that failed are passed over.

    With any callable ``refit``, scikit-learn sets no ``best_score_``: read
    ``search.cv_results_["mean_test_score"][search.best_index_]``. Halving searches never
    call one, so give this function their ``cv_results_`` yourself. With a rating or a label,
    search by `explanation_scorer`, or the fewest topics will nearly always win.

    Parameters
    ----------
    cv_results : dict
        The ``cv_results_`` of a search.
    metric : str, default=None
        Which of several metrics to use; None is the first in ``scoring``. Pass it through
        `functools.partial`.

    Returns
    -------
    int
        The index of the chosen candidate.

    Examples
    --------
    >>> results = {
    ...     "params": [{"n_components": 10}, {"n_components": 20}, {"n_components": 40}],
    ...     "split0_test_score": [0.40, 0.58, 0.58],
    ...     "split1_test_score": [0.44, 0.60, 0.62],
    ... }
    >>> simplest_within_one_se(results)
    1
    """
    _, folds = get_fold_scores(cv_results, metric)
    means = folds.mean(axis=0)
    usable = np.isfinite(means)
    if "iter" in cv_results:
        # Successive halving scores its early rounds on fewer documents.
        usable &= np.asarray(cv_results["iter"]) == np.max(cv_results["iter"])
    if not usable.any():
        raise ValueError("No candidate has a finite score, so there is nothing to choose from.")
    best = np.where(usable, means, -np.inf).argmax()
    error = compute_standard_errors(folds)[best]

    def measure_complexity(index: int) -> tuple[float, ...]:
        candidate = cv_results["params"][index]
        size = get_numeric_parameter(
            candidate, "n_components", get_numeric_parameter(candidate, "n_clusters", np.inf)
        )
        return size, -get_numeric_parameter(candidate, "diversity", 0), -means[index]

    near_best = np.flatnonzero(usable & (means >= means[best] - error))
    return min(near_best.tolist(), key=measure_complexity)
