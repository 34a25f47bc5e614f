"""The boundary between users' input and kernels that check nothing."""

import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_array, validate_data

from sktopic._memory import memory_limit
from sktopic._sparse import csr_from

# Leaves float32 room to divide a count by a small probability and to sum the results.
MAX_COUNT = 1e12
# Smaller values would turn into slow subnormal numbers; they count as zero.
MIN_COUNT = 1e-15
_MAX_INDEX = np.iinfo(np.int32).max


def check_counts(
    X: Any, estimator: BaseEstimator | None = None, *, reset: bool = False
) -> sparse.csr_array:
    """Return X in the one form that kernels are compiled for.

    That is CSR with positive float32 values and int32 indices, sorted and without duplicates.
    The result may share memory with X, so it must not be written to. With an `estimator`, the
    number and names of the columns are recorded on it (`reset`) or checked against it.
    """
    X = decode_arrow(X)
    _refuse_text(X)
    if sparse.issparse(X):
        _check_structure(X)
    values = X
    if not (sparse.issparse(X) and X.ndim == 2 and X.dtype.kind in "fiu" and 0 not in X.shape):
        values = check_array(
            X, accept_sparse="csr", ensure_all_finite=False, estimator=estimator, input_name="X"
        )
    if estimator is not None:
        validate_data(
            estimator, X if hasattr(X, "shape") else values, reset=reset, skip_check_array=True
        )

    if not (sparse.issparse(values) and values.format == "csr"):
        values = sparse.csr_array(values, dtype=np.float32 if values.dtype == np.float16 else None)
    if max(values.nnz, *values.shape) > _MAX_INDEX:
        raise ValueError(
            f"X has more than {_MAX_INDEX:,} non-zeros, rows or columns. Pass it in parts."
        )
    data = values.data[: values.nnz]
    smallest = _check_values(data)
    counts = sparse.csr_array(
        (
            np.require(data, np.float32, ["C", "A", "W"]),
            np.require(values.indices[: values.nnz], np.int32, ["C", "A", "W"]),
            np.require(values.indptr, np.int32, ["C", "A", "W"]),
        ),
        shape=values.shape,
    )
    if smallest < MIN_COUNT or not counts.has_canonical_format:
        counts = counts.copy()
        counts.sum_duplicates()
        counts.data[counts.data < MIN_COUNT] = 0
        counts.eliminate_zeros()
    return counts


def compute_count_scale(n_entries: float, n_tokens: float) -> float:
    """Return the factor that raises the mean non-zero count to 1, or 0 if there is no count.

    Normalised rows would otherwise amount to one token each, which the priors outweigh.
    """
    return float(max(n_entries / n_tokens, 1) if n_tokens else 0)


def scale_counts(counts: sparse.csr_array, scale: float) -> sparse.csr_array:
    """Multiply checked counts by `scale`, up to `MAX_COUNT`."""
    if scale == 1:
        return counts
    data = np.minimum(counts.data * np.float32(scale), np.float32(MAX_COUNT))
    return csr_from(data, counts.indices, counts.indptr, counts.shape[1])


def decode_arrow(values: Any) -> Any:
    """Decode dictionary-encoded Arrow columns, and return any other value unchanged.

    PyArrow's conversion to NumPy replaces the nulls of such a column by its last category.
    """
    arrow = sys.modules.get("pyarrow")
    if arrow and isinstance(values, arrow.Table):
        return arrow.table(list(map(decode_arrow, values.columns)), names=values.column_names)
    if arrow and isinstance(values, arrow.ChunkedArray) and arrow.types.is_dictionary(values.type):
        return values.cast(values.type.value_type)
    return values


def check_memory(n_bytes: float, what: str) -> None:
    """Refuse at once a job that needs more memory than the machine or the container has."""
    limit = memory_limit()
    if n_bytes > limit:
        raise MemoryError(
            f"{what} would need about {n_bytes / 2**30:,.1f} GiB, and this process may use "
            f"{limit / 2**30:,.1f} GiB. Lower n_components or the number of features."
        )


def _refuse_text(X: Any) -> None:
    if sparse.issparse(X):
        return
    if isinstance(X, Iterator):
        raise ValueError(
            "X is an iterator, but a topic model takes a matrix of word counts. Put a "
            "PhraseVectorizer or CountVectorizer in front of it for texts, or pass each matrix to "
            "partial_fit."
        )
    first = X
    if hasattr(X, "shape") and hasattr(X, "__getitem__") and len(X.shape) > 0:
        row = np.asarray(X.head(1) if hasattr(X, "head") else X[:1]).ravel()
        first = (
            [value for value in row if isinstance(value, str | bytes)]
            if row.dtype.kind in "OSUT"
            else None
        )
    while isinstance(first, list | tuple) and first:
        first = first[0]
    if isinstance(first, str | bytes):
        raise ValueError(
            "X holds raw strings, but a topic model takes word counts. Put a PhraseVectorizer "
            "(from sktopic.text) or CountVectorizer in front of it: "
            "make_pipeline(PhraseVectorizer(), model)."
        )


def _check_structure(X: Any) -> None:
    """Check the indices before SciPy's own conversions, which trust them, can crash."""
    if X.ndim != 2:
        return
    if X.format == "coo":
        ranges = [(X.row, X.shape[0]), (X.col, X.shape[1])]
        sound = len(X.row) == len(X.col) == len(X.data)
    elif X.format in ("csr", "csc", "bsr"):
        shape = np.floor_divide(X.shape, X.blocksize) if X.format == "bsr" else X.shape
        n_lines, n_positions = shape[::-1] if X.format == "csc" else shape
        pointers = X.indptr
        sound = (
            len(pointers) == n_lines + 1
            and pointers[0] == 0
            and pointers[-1] <= min(len(X.indices), len(X.data))
            and bool((pointers[1:] >= pointers[:-1]).all())
        )
        ranges = [(X.indices[: pointers[-1]], n_positions)] if sound else []
    else:
        return
    if not sound or any(i.size and not 0 <= i.min() <= i.max() < size for i, size in ranges):
        raise ValueError(
            f"X is a corrupt sparse matrix: its indices do not fit its shape {X.shape} or its data."
        )


def _check_values(data: np.ndarray) -> float:
    """Refuse what cannot be a count, and return the smallest value."""
    smallest, largest = (float(data.min()), float(data.max())) if data.size else (1.0, 1.0)
    if np.isnan(smallest):
        raise ValueError("Input X contains NaN, but word counts must be finite.")
    if np.isinf(smallest) or np.isinf(largest):
        raise ValueError("Input X contains infinity, but word counts must be finite.")
    if smallest < 0:
        raise ValueError("Negative values in data passed as X, but word counts cannot be negative.")
    if largest > MAX_COUNT:
        raise ValueError(
            f"X contains {largest:.3g}, but counts above {MAX_COUNT:.0e} would overflow single "
            "precision. Scale X down."
        )
    return smallest
