"""Checks on what goes with the counts: labels and weights."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import assert_all_finite, check_array, column_or_1d

from sktopic._sklearn import check_sample_weight
from sktopic._validation import MAX_COUNT, decode_arrow
from sktopic.lda._data.documents import Documents

LabelCheck = Callable[[Any], np.ndarray]

_MAX_RATING = 1e100


def check_ratings(y: Any) -> np.ndarray:
    """Return one rating for each document, or a row of several, of which some may be missing."""
    several = np.asarray(y).ndim == 2 and np.asarray(y).shape[1] > 1
    y = check_array(
        y if several else column_or_1d(y, warn=True),
        ensure_2d=False,
        dtype=np.float64,
        ensure_all_finite="allow-nan" if several else True,
        input_name="y",
    )
    if (np.abs(y) > _MAX_RATING).any():
        raise ValueError(f"y has values beyond ±{_MAX_RATING:.0e}, whose variance could overflow.")
    return y


def check_classes(y: Any) -> np.ndarray:
    labels = column_or_1d(y, warn=True)
    if labels.dtype.kind in "OU":
        # In a list of strings, NumPy would have turned NaN into the class "nan".
        others = {label for label in np.asarray(y, object).flat if not isinstance(label, str)}
        if {"None", "nan", "<NA>"} & set(map(str, others)):
            raise ValueError("Input y contains NaN or None. Pass such documents as X_unlabeled.")
    assert_all_finite(labels, input_name="y")
    check_classification_targets(labels)
    return labels


def check_documents(
    counts: sparse.csr_array, y: Any, sample_weight: Any, check_labels: LabelCheck | None
) -> Documents:
    """Join checked `counts` with their labels, which are ignored without `check_labels`."""
    labels = check_labels(decode_arrow(y)) if check_labels else None
    if labels is not None and len(labels) != counts.shape[0]:
        raise ValueError(
            f"X and y have inconsistent numbers of samples: {counts.shape[0]} and {len(labels)}."
        )
    if sample_weight is None:
        return Documents(counts, np.ones(counts.shape[0]), labels)
    weights = check_sample_weight(decode_arrow(sample_weight), counts, dtype=np.float64, copy=True)
    if weights.min() < 0:
        raise ValueError("Negative values in data passed as sample_weight.")
    if weights.max() * counts.data.max(initial=1.0) > MAX_COUNT:
        raise ValueError(
            f"sample_weight times a count exceeds {MAX_COUNT:.0e}, which would overflow single "
            "precision. Scale sample_weight down."
        )
    return Documents(counts, weights, labels)
