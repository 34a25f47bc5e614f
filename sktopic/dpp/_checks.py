"""Checks on the matrices that users pass."""

from typing import Any

import numpy as np
from sklearn.utils.validation import check_array

# A relative error that rounding can explain, even in a matrix computed in single precision.
ROUNDING = 1e-5


def check_symmetric(matrix: Any, name: str) -> np.ndarray:
    """Return a finite, square and exactly symmetric float64 copy."""
    matrix = check_array(matrix, dtype=np.float64, input_name=name)
    if matrix.shape[0] != matrix.shape[1]:
        raise ValueError(f"{name} must be a square matrix; got shape {matrix.shape}.")
    gaps = np.abs(matrix - matrix.T)
    if gaps.max() > ROUNDING * np.abs(matrix).max():
        i, j = np.unravel_index(gaps.argmax(), gaps.shape)
        raise ValueError(
            f"{name} is not symmetric: entry [{i}, {j}] is {matrix[i, j]:.6g}, "
            f"but entry [{j}, {i}] is {matrix[j, i]:.6g}."
        )
    return (matrix + matrix.T) / 2


def check_covariances(values: Any, n_items: int, n_features: int, name: str) -> np.ndarray:
    """Return positive definite matrices, or their diagonals as an (n_items, n_features) array."""
    shapes = [(n_items,), (n_items, n_features), (n_items, n_features, n_features)]
    if np.shape(values) not in shapes:
        raise ValueError(
            f"{name} must have the shape {shapes[0]} (spherical), {shapes[1]} (diagonal) or "
            f"{shapes[2]} (full); got {np.shape(values)}."
        )
    values = check_array(values, dtype=np.float64, ensure_2d=False, allow_nd=True, input_name=name)
    if values.ndim < 3:
        if values.min() <= 0:
            raise ValueError(f"{name} must be positive; got {values.min():.6g}.")
        return values.reshape(n_items, -1) * np.ones(n_features)
    values = np.array([check_symmetric(matrix, f"{name}[{i}]") for i, matrix in enumerate(values)])
    try:
        np.linalg.cholesky(values)
    except np.linalg.LinAlgError:
        raise ValueError(f"{name} holds a matrix that is not positive definite.") from None
    return values
