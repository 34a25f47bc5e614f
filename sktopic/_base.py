"""What every estimator shares: the saved format, all-or-nothing fits, the topic model's API."""

import sys
import warnings
from collections.abc import Callable
from functools import wraps
from numbers import Integral, Real
from typing import Any, TypeVar, cast

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_array, check_is_fitted

from sktopic._sklearn import Interval

# Raise this, and add a migration to `_compat`, whenever the fitted state of any estimator changes.
FORMAT_VERSION = 3
_FORMAT_KEY = "_sktopic_format"

Method = TypeVar("Method", bound=Callable[..., Any])


def fitting(method: Method) -> Method:
    """Validate the parameters, run a fit, and put the estimator back as it was if that fails.

    The snapshot is shallow, so the method must replace fitted arrays rather than write to them.
    """

    @wraps(method)
    def all_or_nothing(self: Any, *args: Any, **kwargs: Any) -> Any:
        self._validate_params()
        before = dict(vars(self))
        try:
            return method(self, *args, **kwargs)
        except BaseException:
            self.__dict__ = before
            raise

    return cast(Method, all_or_nothing)


class Estimator(BaseEstimator):
    """An estimator that is saved with a format version."""

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), _FORMAT_KEY: FORMAT_VERSION}

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = dict(state)
        version = state.pop(_FORMAT_KEY)
        if version > FORMAT_VERSION:
            raise ValueError(
                f"This {type(self).__name__} was saved in format {version} by a newer sktopic; "
                f"this release reads formats up to {FORMAT_VERSION}. Upgrade sktopic to open it."
            )
        super().__setstate__(self._upgraded(state, version) if version < FORMAT_VERSION else state)

    def _upgraded(self, state: dict[str, Any], version: int) -> dict[str, Any]:
        """Return the state that an earlier format saved, in the present one."""
        return state


class RowIndexMixin:
    """Carries the pandas index of X to the output of `transform`, also through sparse counts.

    Under pandas output a ``ColumnTransformer`` joins its columns by index, so an output with a
    default index would be paired with other rows. This class must precede ``TransformerMixin``.
    """

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        for name in {"transform", "fit_transform"} & vars(cls).keys():
            setattr(cls, name, _propagate_row_index(vars(cls)[name]))


def _propagate_row_index(method: Method) -> Method:
    @wraps(method)
    def wrapper(self: Any, X: Any, *args: Any, **kwargs: Any) -> Any:
        output, pandas = method(self, X, *args, **kwargs), sys.modules.get("pandas")
        if pandas is None:
            return output
        is_pandas = isinstance(X, (pandas.Series, pandas.DataFrame))
        index = X.index if is_pandas else vars(X).get("_row_index") if sparse.issparse(X) else None
        if index is not None and len(index) == output.shape[0]:
            if isinstance(output, pandas.DataFrame):
                output.index = index
            elif sparse.issparse(output):
                output._row_index = index
        return output

    return cast(Method, wrapper)


class TopicModel(RowIndexMixin, ClassNamePrefixFeaturesOutMixin, TransformerMixin, Estimator):
    """A transformer from word counts to topic proportions."""

    components_: np.ndarray
    converged_: bool

    _parameter_constraints: dict[str, list[Any]] = {
        "n_components": [Interval(Integral, 1, None, closed="left")],
        "max_iter": [Interval(Integral, 1, None, closed="left")],
        "tol": [Interval(Real, 0, None, closed="left")],
        "n_jobs": [
            None,
            Interval(Integral, 1, None, closed="left"),
            Interval(Integral, None, -1, closed="right"),
        ],
        "random_state": ["random_state"],
        "verbose": ["verbose"],
        "warm_start": ["boolean"],
    }

    def inverse_transform(self, X: Any) -> np.ndarray:
        """Return the model's word distribution for each row of topic proportions.

        Parameters
        ----------
        X : array-like of shape (n_documents, n_components)
            The output of `transform`.

        Returns
        -------
        ndarray of shape (n_documents, n_words)
            Rows that sum to 1.
        """
        check_is_fitted(self)
        proportions = check_array(X, dtype=np.float64, input_name="X")
        if proportions.shape[1] != self._n_features_out:
            raise ValueError(
                f"X has {proportions.shape[1]} columns, but the model has "
                f"{self._n_features_out} topics."
            )
        return self._word_distribution(proportions)

    def _warn_unless_converged(self, stacklevel: int) -> None:
        if not self.converged_:
            warnings.warn(
                f"{type(self).__name__} did not converge in max_iter={self.max_iter} passes. "
                "Raise max_iter or tol.",
                ConvergenceWarning,
                stacklevel=stacklevel + 1,
            )

    def _word_distribution(self, proportions: np.ndarray) -> np.ndarray:
        return proportions @ self.components_

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.positive_only = True
        return tags
