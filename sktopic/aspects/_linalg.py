"""The array operations that the stages of a fit share."""

import numpy as np
from scipy import sparse

from sktopic._sparse import csr_from

Array = np.ndarray


def normalize_rows(vectors: Array) -> Array:
    """Scale each row to unit length; a row of zeros stays."""
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-12)


def replace_values(matrix: sparse.csr_array, values: Array) -> sparse.csr_array:
    """Return a matrix with the sparsity pattern of `matrix` and these stored values."""
    return csr_from(values.astype(np.float32), matrix.indices, matrix.indptr, matrix.shape[1])


def to_kernel_format(matrix: sparse.sparray) -> sparse.csr_array:
    """Convert to CSR with the float32 values and int32 indices that kernels are compiled for."""
    matrix = matrix.tocsr()
    indices, indptr = (a.astype(np.int32, copy=False) for a in (matrix.indices, matrix.indptr))
    return csr_from(matrix.data.astype(np.float32, copy=False), indices, indptr, matrix.shape[1])


def build_neighbor_matrix(has_previous: Array) -> sparse.csr_array:
    """Return the symmetric matrix with a 1 for each clause and the one that it follows."""
    later = np.flatnonzero(has_previous)
    entries = np.ones(2 * len(later)), (np.r_[later, later - 1], np.r_[later - 1, later])
    return to_kernel_format(sparse.coo_array(entries, shape=(len(has_previous),) * 2))
