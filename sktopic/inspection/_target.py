"""The ratings or labels of some documents, checked against the model."""

from typing import Any, NamedTuple

import numpy as np
from sklearn.base import is_classifier
from sklearn.utils.validation import check_array

from sktopic._adapter import Documents, get_predictor, predict
from sktopic.inspection._columns import is_missing, list_column_names, to_array


class Target(NamedTuple):
    """Labels and their `classes`, one rating, or several ratings (with NaN) and their `names`."""

    values: np.ndarray
    classes: np.ndarray | None = None
    names: np.ndarray | None = None

    @property
    def output_labels(self) -> dict[str, np.ndarray]:
        """The column that tells the outputs apart in a public table; of two classes, the second."""
        if self.classes is not None:
            return {"class": self.classes[1:] if len(self.classes) == 2 else self.classes}
        return {} if self.names is None else {"target": self.names}

    @property
    def outputs(self) -> np.ndarray:
        """The numbers on which effects are measured, of shape (n_documents, n_outputs)."""
        if self.classes is not None:
            return (self.values[:, None] == self.output_labels["class"]).astype(np.float64)
        return self.values.reshape(len(self.values), -1).astype(np.float64)

    @property
    def ordinal(self) -> np.ndarray | None:
        """The output that polarity refers to, which more than two classes lack."""
        return None if self.classes is not None and len(self.classes) > 2 else self.outputs[:, 0]

    def take_rows(self, rows: np.ndarray) -> "Target":
        return self._replace(values=self.values[rows])


def check_target(documents: Documents, y: Any) -> Target:
    if y is None:
        raise ValueError("Effects are estimated from held-out documents: pass their targets too.")
    values = to_array(y)
    if values.ndim not in (1, 2):
        raise ValueError(f"y must be one column or several, but has the shape {values.shape}.")
    if len(values) != len(documents):
        raise ValueError(f"There are {len(documents):,} documents but {len(values):,} targets.")
    last, missing = get_predictor(documents.adapter), is_missing(values)
    if values.ndim == 2 and values.shape[1] != 1:
        if last is not None and is_classifier(last):
            raise ValueError("y has several columns, but a classifier takes one of labels.")
        ratings = np.where(missing, np.nan, values)
        ratings = check_array(ratings, dtype=float, ensure_all_finite="allow-nan", input_name="y")
        return Target(ratings, names=np.array(list_column_names(y) or range(len(values.T))))
    if missing.any():
        raise ValueError("Input y contains NaN or None, but every document needs a target.")
    values = np.array(values.ravel().tolist()) if values.dtype == object else values.ravel()
    if last is None and values.dtype.kind not in "fiu":
        return Target(values, np.unique(values))
    if last is None or not is_classifier(last):
        return Target(check_array(values, dtype=np.float64, ensure_2d=False, input_name="y"))
    known = last.classes_.tolist()
    if set(values.tolist()).isdisjoint(known):
        raise ValueError(f"y holds none of the model's classes, which are {known}.")
    return Target(values, last.classes_)


def predict_target(documents: Documents) -> Target | None:
    """Return the model's own predictions, if it makes any."""
    last = get_predictor(documents.adapter)
    if last is None:
        return None
    values = predict(documents).reshape(len(documents), -1)
    if values.shape[1] > 1:
        return Target(values, names=np.arange(values.shape[1]))
    return Target(values[:, 0], last.classes_ if is_classifier(last) else None)
