"""Ridge regression for all folds of a cross-validation at once."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from sktopic._simd import LANES
from sktopic._sparse import product
from sktopic._threads import Threads
from sktopic.aspects._linalg import to_kernel_format

Array = np.ndarray

# The folds' models and the full one fill one SIMD vector, so they cost as much as one model.
FOLD_COUNT = LANES - 1
# The fold of a document that no model holds out, and the column of the full model.
NO_FOLD = FOLD_COUNT
_MAX_ITERATIONS, _TOLERANCE = 50, 1e-2


class RidgeFit(NamedTuple):
    """Column f of `coefficients` was fitted without fold f."""

    coefficients: Array
    intercepts: Array


def fit_ridge(
    X: sparse.csr_array, y: Array, weights: Array, folds: Array, penalty: float, threads: Threads
) -> RidgeFit:
    """Minimise ``weights @ (y - X @ w - b) ** 2 + penalty * w @ w`` by conjugate gradients."""
    transposed = to_kernel_format(X.T)
    transposed.sum_duplicates()
    X = to_kernel_format(transposed.T)
    is_training = (folds[:, None] != np.arange(LANES)) | (folds[:, None] == NO_FOLD)
    fold_weights = (is_training * weights[:, None]).astype(np.float32)
    totals = fold_weights.sum(axis=0).clip(1e-12)

    def compute_means(values: Array) -> Array:
        return _multiply_columns(fold_weights, values) / totals

    def multiply_transposed(values: Array) -> Array:
        return product(transposed, fold_weights * (values - compute_means(values)), threads)

    targets = np.repeat(y[:, None].astype(np.float32), LANES, axis=1)
    residual = multiply_transposed(targets)
    coefficients, direction = np.zeros_like(residual), residual.copy()
    initial_squares = squares = _multiply_columns(residual, residual)
    for _ in range(_MAX_ITERATIONS):
        if (squares <= _TOLERANCE**2 * initial_squares).all():
            break
        image = multiply_transposed(product(X, direction, threads))
        image += np.float32(penalty) * direction
        step = squares / _multiply_columns(direction, image).clip(1e-30)
        coefficients += step * direction
        residual -= step * image
        previous_squares, squares = squares, _multiply_columns(residual, residual)
        direction *= squares / previous_squares.clip(1e-30)
        direction += residual
    return RidgeFit(coefficients, compute_means(targets - product(X, coefficients, threads)))


def _multiply_columns(first: Array, second: Array) -> Array:
    return np.einsum("ij,ij->j", first, second)
