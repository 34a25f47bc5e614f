"""Flattens arrays with axes for variables, groups and outputs into a dict of columns."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np


def flatten_arrays(
    axes: Sequence[Mapping[str, np.ndarray]], values: Mapping[str, np.ndarray]
) -> dict[str, Any]:
    """Give each cell of `values`, which broadcast together, a row with the labels of its `axes`."""
    shape = np.broadcast_shapes(*(array.shape for array in values.values()))
    table: dict[str, Any] = {}
    for axis, indices in zip(axes, np.indices(shape).reshape(len(shape), -1), strict=True):
        table |= take_rows(axis, indices)
    return table | {key: np.broadcast_to(array, shape).flatten() for key, array in values.items()}


def take_rows(table: Mapping[str, Any], rows: np.ndarray) -> dict[str, Any]:
    """Select rows by index or by a mask. The column "name" is a list, and the others arrays."""
    selected: dict[str, Any] = {key: np.asarray(table[key])[rows] for key in table}
    return selected | ({"name": selected["name"].tolist()} if "name" in selected else {})


def encode_variables(table: Mapping[str, Any]) -> np.ndarray:
    """Number the distinct pairs of ``topic`` and ``polarity`` in a table's rows, in order."""
    keys = 3 * np.asarray(table["topic"]) + np.asarray(table.get("polarity", 0))
    return np.unique(keys, return_inverse=True)[1]
