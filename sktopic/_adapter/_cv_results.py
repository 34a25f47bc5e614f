"""Reading the ``cv_results_`` of a search."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator


def get_fold_scores(cv_results: Mapping[str, Any], metric: str | None) -> tuple[str, np.ndarray]:
    """Return a metric's name (None is the first) and its (n_folds, n_candidates) test scores."""
    scores: dict[str, list[Any]] = {}
    for key, values in cv_results.items():
        if match := re.fullmatch(r"split\d+_test_(.+)", key):
            scores.setdefault(match[1], []).append(values)
    if metric is None:
        metric = next(iter(scores), "score")
    if metric not in scores:
        raise ValueError(f"The search has no metric {metric!r}; it has {list(scores)}.")
    folds = np.array(scores[metric], dtype=np.float64)
    return metric, np.where(np.isfinite(folds), folds, np.nan)


def compute_standard_errors(folds: np.ndarray) -> np.ndarray:
    """Return the standard error of each candidate's mean score; 0 for a single fold."""
    return folds.std(axis=0) / np.sqrt(max(len(folds) - 1, 1))


def get_numeric_parameter(candidate: Mapping[str, Any], name: str, default: Any) -> Any:
    """Return a parameter that a candidate sets, or else that of an estimator which it swaps in."""
    for key, value in candidate.items():
        if key.rpartition("__")[2] == name and isinstance(value, int | float | np.number):
            return value
    for value in candidate.values():
        if isinstance(value, BaseEstimator):
            default = get_numeric_parameter(value.get_params(), name, default)
    return default
