"""Topic models that predict a number."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score

from sktopic._base import fitting
from sktopic._dask import is_dask
from sktopic._validation import check_counts, decode_arrow
from sktopic.lda._base import DPPPriorMixin, SupervisedLDA
from sktopic.lda._data import dask_arrays
from sktopic.lda._data.checks import check_documents, check_ratings
from sktopic.lda._data.corpus import Corpus
from sktopic.lda._data.labels import Ratings
from sktopic.lda._fit import FitResult
from sktopic.lda._model.regression_loss import RegressionLoss
from sktopic.lda._parameters import document_parameters

Array = np.ndarray


class _Regressor(RegressorMixin, SupervisedLDA):
    _check_labels = check_ratings

    @fitting
    def partial_fit(
        self, X: Any, y: Any, sample_weight: Any = None, X_unlabeled: Any = None
    ) -> Self:
        """Make one pass of online EM over more documents. The parameters are those of `fit`."""
        self._fit(X, self._require_target(y), sample_weight, X_unlabeled, streaming=True)
        return self

    def predict(self, X: Any) -> Any:
        """Return ``transform(X) @ coef_ + intercept_``; with several targets, ``coef_.T``.

        Parameters
        ----------
        X : {array-like, sparse matrix, Dask array} of shape (n_documents, n_words)
            Word counts.

        Returns
        -------
        ndarray of shape (n_documents,) or (n_documents, n_targets)
            In the target's units; a lazy Dask array for Dask input.
        """
        return self._compute_scores(X)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return R², or its mean over several targets. The parameters are those of `fit`."""
        if is_dask(X):
            return dask_arrays.score_blocks(self, X, y, sample_weight)
        predictions = self.predict(X)
        if predictions.ndim == 1:
            return float(r2_score(decode_arrow(y), predictions, sample_weight=sample_weight))
        part = check_documents(check_counts(X), y, sample_weight, check_ratings)
        assert part.y is not None
        return dask_arrays.compute_r2(
            [dask_arrays.compute_error_moments(part.y, predictions, part.weights)]
        )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.regressor_tags.poor_score = True  # The common checks' data are not word counts.
        return tags

    def _create_labels(self, corpus: Corpus, classes: Array | None, resume: bool) -> Ratings:
        return Ratings()

    def _store_result(self, result: FitResult) -> None:
        super()._store_result(result)
        ratings = result.labels
        assert isinstance(ratings, Ratings)
        assert result.head is not None
        level = result.head.coef.mean(axis=1)
        coef = ratings.deviation[:, None] * (result.head.coef - level[:, None])
        intercept = ratings.origin + ratings.mean + ratings.deviation * level
        self.coef_ = coef if len(coef) > 1 else coef[0]
        self.intercept_: Array | float = intercept if len(coef) > 1 else float(intercept[0])


@document_parameters
@dataclass(eq=False, repr=False, kw_only=True)
class SLDARegressor(_Regressor):
    """Topics that predict a rating: distilled from a ridge regression, or trained as sLDA.

    By default, a ridge regression on tf-idf is distilled into the topics. With
    ``supervision="joint"`` this is the supervised LDA of Blei and McAuliffe (2007), whose target is
    Gaussian around a weighted sum of the document's topics.

    {sections}

    Examples
    --------
    >>> from sktopic import SLDARegressor
    >>> from sktopic.datasets import make_topic_regression
    >>> X, y = make_topic_regression(1000, n_topics=4, random_state=0)
    >>> model = SLDARegressor(random_state=0).fit(X[:800], y[:800])
    >>> model.score(X[800:], y[800:]) > 0.7
    True
    """

    target_weight: float = 8.0

    def _create_loss(self, pattern: Array, n_labels: float) -> RegressionLoss:
        return RegressionLoss.initialize(
            pattern,
            precision=0.0,
            bayesian=False,
            weight=self.target_weight,
        )


@document_parameters
@dataclass(eq=False, repr=False, kw_only=True)
class MedLDARegressor(_Regressor):
    """Topics that predict a rating: distilled from a ridge regression, or trained as MedLDA.

    By default, a ridge regression on tf-idf is distilled into the topics. With
    ``supervision="joint"`` this is the MedLDA of Zhu, Ahmed and Xing (2012): sLDA with an
    ε-insensitive loss and a posterior over the topics' weights.

    {sections}

    Examples
    --------
    >>> from sktopic import MedLDARegressor
    >>> from sktopic.datasets import make_topic_regression
    >>> X, y = make_topic_regression(1000, n_topics=4, random_state=0)
    >>> model = MedLDARegressor(random_state=0).fit(X[:800], y[:800])
    >>> model.score(X[800:], y[800:]) > 0.7
    True
    """

    C: float = 22.0
    epsilon: float = 0.03
    coef_penalty: float = 0.6

    def _create_loss(self, pattern: Array, n_labels: float) -> RegressionLoss:
        return RegressionLoss.initialize(
            pattern,
            precision=1 + self.coef_penalty * n_labels,
            bayesian=True,
            C=self.C,
            epsilon=self.epsilon,
        )


@document_parameters
@dataclass(eq=False, repr=False, kw_only=True)
class DPPMedLDARegressor(DPPPriorMixin, MedLDARegressor):
    """Diverse topics that predict a rating: distilled from a ridge regression, or DPP-MedLDA.

    By default, a ridge regression on tf-idf is distilled into the topics, and a determinantal prior
    keeps their words apart. With ``supervision="joint"`` this is the DPP-MedLDA of Liu (2014):
    max-margin supervised LDA under that prior, with no word-level model.

    {sections}

    Examples
    --------
    >>> from sklearn.feature_extraction.text import CountVectorizer
    >>> from sklearn.pipeline import make_pipeline
    >>> from sktopic import DPPMedLDARegressor
    >>> from sktopic.datasets import make_reviews
    >>> texts, stars = make_reviews(1000, random_state=0)
    >>> pipeline = make_pipeline(CountVectorizer(), DPPMedLDARegressor(random_state=0))
    >>> pipeline.fit(texts[:800], stars[:800]).score(texts[800:], stars[800:]) > 0.7
    True
    """
