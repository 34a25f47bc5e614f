"""The errors of a model on held-out documents, beside those of a constant prediction."""

from collections import Counter
from typing import NamedTuple

import numpy as np
from scipy import stats

from sktopic.inspection.summary._corpus import Z_95

Array = np.ndarray

_MAX_LEVEL_COUNT = 11
_BIN_COUNT = 5


class RatingEvaluation(NamedTuple):
    """Mean absolute errors, and for each level of the rating the spread of its predictions.

    A row of `levels` is the least and greatest actual rating, and then the 10%, 50% and 90%
    quantiles of the predictions. `limits` are the actual ratings that an axis should include.
    """

    row_count: int
    deviation: float
    error: float
    baseline_name: str
    baseline_error: float
    is_better: bool
    levels: Array
    limits: Array


class LabelEvaluation(NamedTuple):
    """Accuracies, and how often each pair of an actual and a predicted class occurs."""

    row_count: int
    accuracy: float
    baseline_accuracy: float
    is_better: bool
    class_sizes: Counter
    confusion: Counter


def evaluate_ratings(actual: Array, predicted: Array) -> RatingEvaluation:
    """Compare with the mean by squared error, or failing that with the median by absolute error.

    Each constant is the best one for its loss. On a skewed target, any constant near the median has
    a smaller absolute error than the mean, so beating the mean by that loss would prove nothing.
    """
    errors, baseline_name = np.abs(predicted - actual), "average"
    baseline_errors = np.abs(actual.mean() - actual)
    if not (is_better := _is_clear_gain(baseline_errors**2 - errors**2)):
        baseline_name, baseline_errors = "median", np.abs(np.median(actual) - actual)
        is_better = _is_clear_gain(baseline_errors - errors)
    values, codes = np.unique(actual, return_inverse=True)
    limits = values[[0, -1]]
    if len(values) > _MAX_LEVEL_COUNT:
        codes = _BIN_COUNT * (stats.rankdata(actual, "min") - 1) // len(actual)
        limits = np.quantile(actual, [0.1, 0.9])
    levels = [
        [actual[own].min(), actual[own].max(), *np.quantile(predicted[own], [0.1, 0.5, 0.9])]
        for own in codes == np.unique(codes)[::-1, None]
    ]
    figures = actual.std(), errors.mean(), baseline_name, baseline_errors.mean(), is_better
    return RatingEvaluation(len(actual), *figures, np.array(levels), limits)


def evaluate_labels(actual: Array, predicted: Array) -> LabelEvaluation:
    """Compare with always predicting the commonest class."""
    confusion = Counter(sorted(zip(actual.tolist(), predicted.tolist(), strict=True)))
    sizes = Counter(sorted(actual.tolist()))
    is_right, is_commonest = actual == predicted, actual == sizes.most_common(1)[0][0]
    is_better = _is_clear_gain(is_right.astype(float) - is_commonest)
    accuracies = is_right.mean(), is_commonest.mean()
    return LabelEvaluation(len(actual), *accuracies, is_better, sizes, confusion)


def _is_clear_gain(gains: Array) -> bool:
    return bool(gains.mean() > Z_95 * gains.std() / np.sqrt(len(gains)))
