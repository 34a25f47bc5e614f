"""Topic models that predict a class."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from scipy.special import softmax
from sklearn.base import ClassifierMixin

from sktopic._base import fitting
from sktopic._dask import is_dask
from sktopic._threads import Threads
from sktopic._validation import decode_arrow
from sktopic.lda._base import DPPPriorMixin, SupervisedLDA
from sktopic.lda._data import dask_arrays
from sktopic.lda._data.checks import check_classes
from sktopic.lda._data.corpus import Corpus
from sktopic.lda._data.documents import Documents
from sktopic.lda._data.labels import Classes, Labels
from sktopic.lda._fit import FitResult
from sktopic.lda._model.classification_loss import HingeLoss, SoftmaxLoss
from sktopic.lda._parameters import document_parameters
from sktopic.lda._stages.calibration import apply_link

Array = np.ndarray


def _find_labels(part: Documents, threads: Threads) -> list[Array] | None:
    return None if part.y is None else [np.unique(part.y)]


def _compute_precision(coef_penalty: float, n_classes: int, n_labels: float) -> float:
    # ‖η‖² grows with the classes, and must not come to outweigh the loss.
    return coef_penalty * n_labels * min(20 / n_classes, 1)


@dataclass(eq=False, repr=False)
class _Classifier(ClassifierMixin, SupervisedLDA):
    n_components: int | None = None  # type: ignore[assignment]
    _: KW_ONLY
    class_weight: dict[object, float] | str | None = None

    _check_labels = check_classes

    @fitting
    def partial_fit(
        self,
        X: Any,
        y: Any,
        classes: Any = None,
        sample_weight: Any = None,
        X_unlabeled: Any = None,
    ) -> Self:
        """Make one pass of online EM over more documents.

        The first call needs `classes`, every label that will occur. The other parameters are
        those of `fit`.
        """
        if classes is None and not self.__sklearn_is_fitted__():
            raise ValueError("classes must be passed on the first call to partial_fit.")
        classes = self.classes_ if classes is None else np.unique(classes)
        self._fit(
            X, self._require_target(y), sample_weight, X_unlabeled, streaming=True, classes=classes
        )
        return self

    def decision_function(self, X: Any) -> Any:
        """Return ``transform(X) @ coef_.T + intercept_``.

        Parameters
        ----------
        X : {array-like, sparse matrix, Dask array} of shape (n_documents, n_words)
            Word counts.

        Returns
        -------
        ndarray of shape (n_documents, n_classes) or (n_documents,)
            Each class's score; with two classes, the lead of the second over the first.
        """
        scores = self._compute_scores(X)
        return scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, X: Any) -> Any:
        """Return the class with the highest score.

        Parameters
        ----------
        X : {array-like, sparse matrix, Dask array} of shape (n_documents, n_words)
            Word counts.

        Returns
        -------
        ndarray of shape (n_documents,)
            Labels from `classes_`; a lazy Dask array for Dask input.
        """
        if is_dask(X):
            return dask_arrays.map_rows(self, "predict", X)
        best = self._compute_class_scores(X).argmax(axis=1)
        return self.classes_[best]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy. The parameters are those of `fit`, Dask arrays included."""
        if is_dask(X):
            return dask_arrays.score_blocks(self, X, y, sample_weight)
        return float(super().score(X, check_classes(decode_arrow(y)), sample_weight))

    def _compute_class_scores(self, X: Any) -> Array:
        scores = self._compute_scores(X)
        return np.c_[np.zeros(len(scores)), scores] if len(self.classes_) == 2 else scores

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True  # The common checks' data are not word counts.
        return tags

    def _create_labels(self, corpus: Corpus, classes: Array | None, resume: bool) -> Classes:
        if classes is None:
            classes = np.unique(np.concatenate(corpus.map_sum(_find_labels)))
        if len(classes) < 2:
            raise ValueError(
                f"A classifier needs at least 2 classes, but y has one class: {classes.tolist()}."
            )
        if resume and not np.array_equal(classes, self.classes_):
            raise ValueError(
                f"The classes {classes.tolist()} are not those of the fitted model, "
                f"{self.classes_.tolist()}."
            )
        return Classes(classes=classes, class_weight=self.class_weight)

    def _resolve_n_topics(self, labels: Labels | None) -> int:
        assert isinstance(labels, Classes)
        return int(self.n_components or max(10, 2 * len(labels.classes)))

    def _store_result(self, result: FitResult) -> None:
        super()._store_result(result)
        assert isinstance(result.labels, Classes)
        assert result.head is not None
        head, self.classes_ = result.head.coef, result.labels.classes
        coef = np.diff(head, axis=0) if len(head) == 2 else head - head.mean(axis=0)
        self.intercept_ = coef.mean(axis=1)
        self.coef_ = coef - self.intercept_[:, None]


@document_parameters
@dataclass(eq=False, repr=False, kw_only=True)
class SLDAClassifier(_Classifier):
    """Topics that predict a class: distilled from a ridge regression, or trained as sLDA.

    By default, a ridge regression of the class indicators on tf-idf is distilled into the topics.
    With ``supervision="joint"`` this is the supervised LDA of Wang, Blei and Li (2009), whose class
    is a softmax of weighted sums of the document's topics.

    {sections}

    Examples
    --------
    >>> from sktopic import SLDAClassifier
    >>> from sktopic.datasets import make_topic_classification
    >>> X, y = make_topic_classification(1000, n_classes=3, random_state=0)
    >>> SLDAClassifier(random_state=0).fit(X[:800], y[:800]).predict_proba(X[800:]).shape
    (200, 3)
    """

    target_weight: float = 100.0
    coef_penalty: float = 0.05

    def predict_proba(self, X: Any) -> Any:
        """Return the probability of each class, calibrated on documents that were left out.

        A class whose score is d below the best has log-odds of -3 asinh(d / 3) against it.

        Parameters
        ----------
        X : {array-like, sparse matrix, Dask array} of shape (n_documents, n_words)
            Word counts.

        Returns
        -------
        ndarray of shape (n_documents, n_classes)
            In the order of `classes_`; a lazy Dask array for Dask input.
        """
        if is_dask(X):
            return dask_arrays.map_rows(self, "predict_proba", X)
        return softmax(apply_link(self._compute_class_scores(X)), axis=1)

    def _create_loss(self, pattern: Array, n_labels: float) -> SoftmaxLoss:
        return SoftmaxLoss.initialize(
            pattern,
            scale=5.0,
            precision=1 + _compute_precision(self.coef_penalty, len(pattern), n_labels),
            weight=self.target_weight,
        )


@document_parameters
@dataclass(eq=False, repr=False, kw_only=True)
class MedLDAClassifier(_Classifier):
    """Topics that predict a class: distilled from a ridge regression, or trained as MedLDA.

    By default, a ridge regression of the class indicators on tf-idf is distilled into the topics.
    With ``supervision="joint"`` this is the MedLDA of Zhu, Ahmed and Xing (2012), with the
    Crammer-Singer loss.

    {sections}

    Examples
    --------
    >>> from sktopic import MedLDAClassifier
    >>> from sktopic.datasets import make_topic_classification
    >>> X, y = make_topic_classification(1000, random_state=0)
    >>> model = MedLDAClassifier(random_state=0).fit(X[:800], y[:800])
    >>> model.score(X[800:], y[800:]) > 0.8
    True
    """

    C: float = 300.0
    margin: float = 1.0
    coef_penalty: float = 1.5

    def _create_loss(self, pattern: Array, n_labels: float) -> HingeLoss:
        return HingeLoss.initialize(
            pattern,
            scale=1.5 * self.margin,
            precision=1
            + _compute_precision(self.coef_penalty, len(pattern), n_labels) / self.margin**2,
            C=self.C,
            margin=self.margin,
        )


@document_parameters
@dataclass(eq=False, repr=False, kw_only=True)
class DPPMedLDAClassifier(DPPPriorMixin, MedLDAClassifier):
    """Diverse topics that predict a class: distilled from a ridge regression, or DPP-MedLDA.

    By default, a ridge regression of the class indicators on tf-idf is distilled into the topics,
    and a determinantal prior keeps their words apart. With ``supervision="joint"`` this is MedLDA's
    classifier under that prior, with no word-level model.

    {sections}

    Examples
    --------
    >>> from sktopic import DPPMedLDAClassifier
    >>> from sktopic.datasets import make_topic_classification
    >>> X, y = make_topic_classification(1000, random_state=0)
    >>> model = DPPMedLDAClassifier(random_state=0).fit(X[:800], y[:800])
    >>> model.score(X[800:], y[800:]) > 0.8
    True
    """
