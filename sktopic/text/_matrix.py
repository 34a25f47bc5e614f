"""Puts blocks of rows together."""

import copy
from collections.abc import Sequence
from functools import lru_cache
from typing import TypeAlias

import numpy as np
from scipy import sparse
from sklearn import get_config

from sktopic.text._vocabulary import Rows, Spans

Counts: TypeAlias = sparse.csr_matrix | sparse.csr_array


def joined_counts(blocks: Sequence[Rows], n_columns: int) -> Counts:
    """Return the matrix, of the class and dtype that ``CountVectorizer`` would give."""
    indptr = _joined_indptr([block.indptr for block in blocks])
    index_type = np.int32 if indptr[-1] < 2**31 else np.int64
    is_array = get_config().get("sparse_interface") == "sparray"
    counts = copy.copy(_blank(is_array, len(indptr) - 1, n_columns))
    counts.indptr = indptr.astype(index_type)
    counts.indices = _joined([block.indices for block in blocks], index_type)
    counts.data = _joined([block.data for block in blocks], np.int64)
    return counts


def joined_spans(blocks: Sequence[Spans]) -> Spans:
    return Spans(
        _joined_indptr([block.indptr for block in blocks]),
        _joined([block.column for block in blocks], np.int32),
        _joined([block.start for block in blocks], np.int32),
        _joined([block.stop for block in blocks], np.int32),
    )


@lru_cache(maxsize=4)
def _blank(is_array: bool, n_rows: int, n_columns: int) -> Counts:
    """Return a matrix to copy and fill. SciPy's constructor takes longer than a short text."""
    blank = (sparse.csr_array if is_array else sparse.csr_matrix)((n_rows, n_columns))
    blank.has_canonical_format = True
    del blank.indptr
    return blank


def _joined(parts: Sequence[np.ndarray], dtype: type) -> np.ndarray:
    if len(parts) == 1:
        return parts[0].astype(dtype, copy=False)
    return np.concatenate(parts, dtype=dtype) if parts else np.zeros(0, dtype)


def _joined_indptr(parts: Sequence[np.ndarray]) -> np.ndarray:
    if len(parts) == 1:
        return parts[0]
    return np.cumsum(np.concatenate([[0], *map(np.diff, parts)]))
