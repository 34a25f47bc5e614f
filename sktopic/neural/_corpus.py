"""The documents as the network reads them."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from sktopic._jit import kernel


class Corpus(NamedTuple):
    """Weighted counts, and perhaps an embedding of each document."""

    counts: sparse.csr_array
    embeddings: np.ndarray | None = None

    @property
    def size(self) -> int:
        return int(self.counts.shape[0])

    def select(self, rows: slice | np.ndarray) -> "Corpus":
        return Corpus(self.counts[rows], None if self.embeddings is None else self.embeddings[rows])

    def spread(self, size: int) -> "Corpus":
        """Return at most `size` documents, evenly spaced."""
        if self.size <= size:
            return self
        return self.select(np.linspace(0, self.size - 1, size, dtype=int))

    def is_blank(self) -> np.ndarray:
        """Whether each document has neither a word nor an embedding."""
        no_words = np.diff(self.counts.indptr) == 0
        return no_words if self.embeddings is None else no_words & ~self.embeddings.any(axis=1)

    def non_empty(self) -> "Corpus":
        counts, has_words = self.counts, np.diff(self.counts.indptr) > 0
        if counts.nnz == 0:
            raise ValueError("X holds no words: every document is empty.")
        # Dropping repeated row pointers drops the empty rows without copying the entries.
        starts = counts.indptr[np.append(True, has_words)]
        shape = len(starts) - 1, counts.shape[1]
        return Corpus(
            sparse.csr_array((counts.data, counts.indices, starts), shape),
            None if self.embeddings is None else self.embeddings[has_words],
        )


def as_tokens(counts: sparse.csr_array) -> sparse.csr_array:
    """Scale up each document whose words average less than one token, as tf-idf's do.

    A word that is present has occurred. Taken for a fraction of a token, it would weigh too
    little against the prior, and every document would get the same topics.
    """
    if counts.data.min(initial=1) >= 1:
        return counts
    data = counts.data.copy()
    _to_mean_of_one(counts.indptr, data)
    return sparse.csr_array((data, counts.indices, counts.indptr), counts.shape)


@kernel
def _to_mean_of_one(starts: np.ndarray, values: np.ndarray) -> None:
    for row in range(len(starts) - 1):
        total, size = 0.0, starts[row + 1] - starts[row]
        for entry in range(starts[row], starts[row + 1]):
            total += values[entry]
        if total < size:
            for entry in range(starts[row], starts[row + 1]):
                values[entry] *= size / total


def unit_rows(values: np.ndarray) -> np.ndarray:
    """Scale rows to length 1, in single precision; rows of zeros stay."""
    lengths = np.sqrt(np.einsum("ij,ij->i", values, values, dtype=np.float64))
    return (values / np.where(lengths > 0, lengths, 1)[:, None]).astype(np.float32)


def centre_of(units: np.ndarray) -> np.ndarray:
    """Return the mean of `unit_rows`, shrunk so that a stream's first row keeps a direction."""
    return units.sum(axis=0, dtype=np.float64) / (units.any(axis=1).sum() + 1)


def directions(units: np.ndarray, centre: np.ndarray) -> np.ndarray:
    """Return the directions of `unit_rows` from a centre; a row of zeros is a missing vector.

    An encoder's vectors all lean one way, which says nothing about any of them.
    """
    return unit_rows(np.where(units.any(axis=1, keepdims=True), units - centre, 0))
