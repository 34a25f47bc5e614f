"""Supervised topics as the input of another model, without leaking the labels into it."""

from typing import Any, Self

import numpy as np
from sklearn import get_config
from sklearn.base import MetaEstimatorMixin, TransformerMixin, clone, is_classifier
from sklearn.model_selection import check_cv
from sklearn.utils import get_tags, indexable
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing
from sklearn.utils.validation import check_is_fitted

from sktopic._base import Estimator, RowIndexMixin, fitting
from sktopic._sklearn import safe_indexing

Params = dict[str, Any]


class OutOfFoldTopics(RowIndexMixin, MetaEstimatorMixin, TransformerMixin, Estimator):
    """Give the next step of a pipeline topics that have not seen each document's own target.

    Supervised topics fit their training documents better than new ones. A model that is trained
    on them trusts them too much, and any other column too little. Here `fit_transform` takes each
    document's proportions from a fit that left the document out, and expresses them in the topics
    of the fit on everything, which `transform` uses. So, as with scikit-learn's ``TargetEncoder``,
    ``fit_transform(X, y)`` differs from ``fit(X, y).transform(X)``.

    Parameters
    ----------
    estimator : estimator or Pipeline
        A supervised topic model, or a pipeline that ends in one.
    cv : int, cross-validation generator or iterable, default=5
        The folds, as in ``cross_val_predict``. Each costs one more fit.

    Attributes
    ----------
    estimator_ : estimator or Pipeline
        The fit on all documents.

    Examples
    --------
    >>> from sklearn.linear_model import Ridge
    >>> from sklearn.pipeline import make_pipeline
    >>> from sktopic import SLDARegressor
    >>> from sktopic.datasets import make_topic_regression
    >>> X, y = make_topic_regression(200, n_words=100, n_topics=3, random_state=0)
    >>> model = make_pipeline(OutOfFoldTopics(SLDARegressor(4, random_state=0)), Ridge())
    >>> model.fit(X, y)[0].transform(X).shape
    (200, 4)
    """

    _parameter_constraints: dict[str, Any] = {
        "estimator": "no_validation",
        "cv": ["cv_object"],
    }

    def __init__(self, estimator: Any, *, cv: Any = 5) -> None:
        self.estimator = estimator
        self.cv = cv

    @fitting
    def fit(self, X: Any, y: Any, **params: Any) -> Self:
        """Fit the estimator on all documents.

        Parameters
        ----------
        X : texts or matrix of shape (n_documents, n_words)
            The documents, as the estimator takes them.
        y : array-like of shape (n_documents,) or (n_documents, n_targets)
            Their targets.
        **params : dict
            Passed to the estimator's ``fit``.

        Returns
        -------
        self
        """
        self.estimator_ = clone(self.estimator).fit(X, y, **self._route_params("fit", params)[0])
        return self

    @fitting
    def fit_transform(self, X: Any, y: Any, **params: Any) -> np.ndarray:
        """Fit the estimator, and return proportions that owe nothing to a document's own target.

        Parameters
        ----------
        X : texts or matrix of shape (n_documents, n_words)
            The documents, as the estimator takes them.
        y : array-like of shape (n_documents,) or (n_documents, n_targets)
            Their targets.
        **params : dict
            ``groups`` goes to the splitter and the rest to the estimator's ``fit``, or with
            metadata routing each goes where it is requested. Arrays with a value for each
            document, such as ``sample_weight``, are split with the documents.

        Returns
        -------
        ndarray of shape (n_documents, n_components)
            Rows that sum to 1.
        """
        X, y = indexable(X, y)
        fit_params, split_params = self._route_params("fit_transform", params)
        splitter = check_cv(self.cv, y, classifier=is_classifier(self.estimator))
        folds = list(splitter.split(X, y, **split_params))
        if not np.array_equal(np.sort(np.concatenate([test for _, test in folds])), range(len(y))):
            raise ValueError("cv must leave every document out exactly once.")
        self.estimator_ = clone(self.estimator).fit(X, y, **fit_params)
        in_sample = np.asarray(self.estimator_.transform(X))
        proportions = np.empty_like(in_sample)
        for train, test in folds:
            fold_params = _select_param_rows(fit_params, train, len(y))
            fold = clone(self.estimator)
            fold.fit(safe_indexing(X, train), safe_indexing(y, train), **fold_params)
            own = np.asarray(fold.transform(X))
            proportions[test] = own[test] @ _fit_topic_mapping(own[train], in_sample[train])
        proportions = proportions.clip(0)
        return proportions / proportions.sum(axis=1, keepdims=True)

    def transform(self, X: Any) -> Any:
        """Return the topic proportions of new documents.

        Parameters
        ----------
        X : texts or matrix of shape (n_documents, n_words)
            The documents, as the estimator takes them.

        Returns
        -------
        ndarray of shape (n_documents, n_components)
            Rows that sum to 1.
        """
        check_is_fitted(self)
        return self.estimator_.transform(X)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the estimator's names for its topics.

        Parameters
        ----------
        input_features : array-like of str, default=None
            Passed to the estimator.

        Returns
        -------
        ndarray of shape (n_components,)
            One name for each column of `transform`.
        """
        check_is_fitted(self)
        return self.estimator_.get_feature_names_out(input_features)

    def get_metadata_routing(self) -> MetadataRouter:
        """Route metadata to the estimator's ``fit`` and to the splitter's ``split``.

        Returns
        -------
        MetadataRouter
            The routing of `fit` and `fit_transform`.
        """
        to_fit, to_split = MethodMapping(), MethodMapping()
        for caller in ("fit", "fit_transform"):
            to_fit.add(caller=caller, callee="fit")
            to_split.add(caller=caller, callee="split")
        router = MetadataRouter(owner=type(self).__name__)
        router.add(estimator=self.estimator, method_mapping=to_fit)
        return router.add(splitter=self.cv, method_mapping=to_split)

    def _route_params(self, method: str, params: Params) -> tuple[Params, Params]:
        """Return the parameters of the estimator's ``fit`` and of the splitter's ``split``."""
        if get_config()["enable_metadata_routing"]:
            routed = process_routing(self, method, **params)
            return routed.estimator.fit, routed.splitter.split
        fit_params = dict(params)
        return fit_params, {"groups": fit_params.pop("groups", None)}

    @property
    def n_features_in_(self) -> int:
        """The number of columns seen in `fit`, if X had columns."""
        return self.estimator_.n_features_in_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags = get_tags(self.estimator).input_tags
        tags.target_tags.required = True
        return tags


def _select_param_rows(params: Params, rows: np.ndarray, n_documents: int) -> Params:
    """Index each parameter that has a value for each document. Routing may alias their names."""
    selected = dict(params)
    for name, value in params.items():
        shape = (len(value),) if isinstance(value, list | tuple) else getattr(value, "shape", ())
        if shape[:1] == (n_documents,) and not name.endswith("X_unlabeled"):
            selected[name] = safe_indexing(value, rows)
    return selected


def _fit_topic_mapping(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Return the matrix that best turns one fit's proportions into another's.

    Two fits split and merge topics differently, so matching them one to one would lose signal.
    """
    return np.linalg.lstsq(source.astype(np.float64), target, rcond=1e-5)[0]
