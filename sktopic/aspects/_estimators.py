"""The aspect estimators for ratings, for two classes and for texts without a target."""

from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any, Self

import numpy as np
from scipy.special import expit
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d

from sktopic._base import fitting
from sktopic._docstrings import fill_docstring
from sktopic._validation import decode_arrow
from sktopic.aspects._base import BaseAspectModel

Array = np.ndarray

_PARAMETERS = {
    "n_components": """int
        The number of aspects, with the categories. There are fewer if the texts have fewer
        subjects. None keeps all that are distinct, up to 40.""",
    "encoder": """str, path or object
        None learns word vectors from the texts and downloads nothing. A name or directory, such
        as "minishlab/potion-base-8M", is loaded by model2vec. An object with ``encode``, such as
        a ``SentenceTransformer``, is used as it is. Only `fit` uses the encoder.""",
    "categories": """dict or list of str
        Your own aspects: each name with any number of words, phrases or example sentences. They
        come first, and the other aspects are discovered around them.""",
    "higher_is_better": """bool or "auto"
        Whether complaints lower the target; of two classes, whether the second is the good one.
        "auto" is True unless words such as "terrible" clearly go with a high target.""",
    "n_jobs": """int
        The number of threads; -1 is one for each core. It does not change the result.""",
    "random_state": """int or RandomState
        Seeds the factorisation of word co-occurrence.""",
}
_ATTRIBUTES = [
    """topic_names_ : list of str
    The distinct name of each aspect.""",
    """unsupported_categories_ : list of str
    The categories that the training texts do not support. They have no mentions.""",
    """components_ : ndarray of shape (n_aspects, n_terms)
    The distribution of the subject terms in each aspect's mentions.""",
    """vocabulary_ : ndarray of shape (n_terms,)
    The words and phrases, each of which at least two different texts used.""",
    """coef_ : ndarray of shape (n_aspects + 1,)
    Ones, since `transform` returns contributions.""",
    """intercept_ : float
    The output for an empty text.""",
    """higher_is_better_ : bool
    Whether complaints lower the target.""",
    """n_samples_seen_ : int
    The size of the sample that the model was fitted on.""",
]


class AspectRegressor(RegressorMixin, BaseAspectModel):
    """Find what texts complain about and praise, clause by clause, and predict their rating.

    The prediction is ``transform(X) @ coef_ + intercept_``, a sum over the aspects and one general
    term, and stays within the range of the training ratings. A training text is always scored by
    a fold's model that did not see it, so scores and effects on the training texts are honest.

    {sections}

    Examples
    --------
    >>> from sktopic.datasets import make_reviews
    >>> model = AspectRegressor(random_state=0).fit(*make_reviews(1000, random_state=0))
    >>> model.analyze(["A stunning earthrise, but a filthy shower."]).mentions.polarity.tolist()
    [1, -1]
    """

    @fitting
    def fit(self, X: Any, y: Any) -> Self:
        """Learn the aspects and the polarity from a sample of at most 100,000 texts.

        Parameters
        ----------
        X : iterable of str, column or Dask collection
            The texts. Missing values are empty texts.
        y : array-like or Dask collection of shape (n_texts,)
            The ratings.

        Returns
        -------
        self
        """
        return self._fit(X, y, _check_ratings, predicts_log_odds=False)

    def predict(self, X: Any) -> Any:
        """Predict the rating of each text.

        Parameters
        ----------
        X : iterable of str, column or Dask collection
            The texts.

        Returns
        -------
        ndarray of shape (n_texts,)
            For a Dask collection, a lazy Dask array.
        """
        check_is_fitted(self)
        return self._map_features(partial(_sum_features, self.intercept_), X)


class AspectClassifier(ClassifierMixin, BaseAspectModel):
    """Find what texts complain about and praise, clause by clause, and predict one of two classes.

    The log-odds of the second class are ``transform(X) @ coef_ + intercept_``, a sum over the
    aspects and one general term. A training text is always scored by a fold's model that did not
    see it. For more classes, use :class:`DPPMedLDAClassifier`.

    {sections}
    classes_ : ndarray of shape (2,)
        The labels, sorted.

    Examples
    --------
    >>> from sktopic.datasets import make_reviews
    >>> texts, stars = make_reviews(1000, random_state=0)
    >>> model = AspectClassifier(random_state=0).fit(texts, stars < 3)
    >>> model.predict(["A filthy shower."]).tolist(), model.higher_is_better_
    ([True], False)
    """

    @fitting
    def fit(self, X: Any, y: Any) -> Self:
        """Learn the aspects and the polarity from a sample of at most 100,000 texts.

        Parameters
        ----------
        X : iterable of str, column or Dask collection
            The texts. Missing values are empty texts.
        y : array-like or Dask collection of shape (n_texts,)
            Their labels, of two kinds.

        Returns
        -------
        self
        """
        return self._fit(X, y, self._encode_labels, predicts_log_odds=True)

    def decision_function(self, X: Any) -> Any:
        """Return the log-odds of the second class.

        Parameters
        ----------
        X : iterable of str, column or Dask collection
            The texts.

        Returns
        -------
        ndarray of shape (n_texts,)
            For a Dask collection, a lazy Dask array.
        """
        check_is_fitted(self)
        return self._map_features(partial(_sum_features, self.intercept_), X)

    def predict_proba(self, X: Any) -> Any:
        """Return the probability of each class, calibrated on held-out folds.

        Parameters
        ----------
        X : iterable of str, column or Dask collection
            The texts.

        Returns
        -------
        ndarray of shape (n_texts, 2)
            For a Dask collection, a lazy Dask array.
        """
        check_is_fitted(self)
        return self._map_features(partial(_compute_probabilities, self.intercept_), X)

    def predict(self, X: Any) -> Any:
        """Predict the more probable class of each text.

        Parameters
        ----------
        X : iterable of str, column or Dask collection
            The texts.

        Returns
        -------
        ndarray of shape (n_texts,)
            For a Dask collection, a lazy Dask array.
        """
        check_is_fitted(self)
        return self._map_features(partial(_select_labels, self.intercept_, self.classes_), X)

    def _encode_labels(self, y: Any) -> Array:
        labels = column_or_1d(decode_arrow(y), warn=True)
        check_classification_targets(labels)
        self.classes_, codes = np.unique(labels, return_inverse=True)
        if len(self.classes_) != 2:
            raise ValueError(
                f"Only binary classification is supported, but y has {len(self.classes_)} classes. "
                "Use AspectRegressor for ordered ratings, or DPPMedLDAClassifier."
            )
        return codes.astype(np.float64)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags


class AspectTransformer(BaseAspectModel):
    """Find what texts complain about and praise, clause by clause, without a target.

    Polarity starts from words such as "terrible", and spreads to the words that occur with them.
    ``transform(X).sum(axis=1) + intercept_`` is a text's sentiment, from -1 to 1. In a language
    that neither the word lists nor the `encoder` cover, all mentions are neutral.

    {sections}

    Examples
    --------
    >>> from sktopic.datasets import make_reviews
    >>> model = AspectTransformer(random_state=0).fit(make_reviews(1000, random_state=0)[0])
    >>> model.analyze(["A filthy shower."]).mentions.polarity.tolist()
    [-1]
    """

    _parameter_constraints = dict(BaseAspectModel._parameter_constraints)
    del _parameter_constraints["higher_is_better"]

    def __init__(
        self,
        n_components: int | None = None,
        *,
        encoder: Any = None,
        categories: Mapping[str, Iterable[str]] | list[str] | None = None,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.n_components = n_components
        self.encoder = encoder
        self.categories = categories
        self.n_jobs = n_jobs
        self.random_state = random_state

    @fitting
    def fit(self, X: Any, y: object = None) -> Self:
        """Learn the aspects and the polarity from a sample of at most 100,000 texts.

        Parameters
        ----------
        X : iterable of str, column or Dask collection
            The texts. Missing values are empty texts.
        y : ignored
            Present for pipelines.

        Returns
        -------
        self
        """
        return self._fit(X, None, None, predicts_log_odds=False)


def _check_ratings(y: Any) -> Array:
    ratings = check_array(decode_arrow(y), dtype=np.float64, ensure_2d=False, input_name="y")
    return column_or_1d(ratings, warn=True)


def _sum_features(intercept: float, features: Array) -> Array:
    return features.sum(axis=1) + intercept


def _compute_probabilities(intercept: float, features: Array) -> Array:
    return expit(np.outer(_sum_features(intercept, features), [-1, 1]))


def _select_labels(intercept: float, classes: Array, features: Array) -> Array:
    return classes[(_sum_features(intercept, features) > 0).astype(np.intp)]


for _estimator in AspectRegressor, AspectClassifier, AspectTransformer:
    fill_docstring(_estimator, _PARAMETERS, _ATTRIBUTES)
