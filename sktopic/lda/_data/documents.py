"""A part of a corpus."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from sktopic._sketch import row_hashes
from sktopic._sparse import csr_from, row_squares, row_view, scale_entries
from sktopic._threads import Threads
from sktopic._weighting import length_factors

Array = np.ndarray

# A part's rows of a table are read at random, so they should fit in the processor's cache.
DOCUMENTS_PER_PART = 2**15
N_FOLDS = 5
# The copies of a text ("No comment") count in the topics as at most this many usual texts.
_MAX_REPEATS = 10


@dataclass(frozen=True, eq=False)
class Documents:
    """Checked documents. Each stage of a fit returns new ones, and may fill in further fields."""

    counts: sparse.csr_array
    weights: Array
    y: Array | None = None
    # Each text's hash in [0, 1), which is the same for its copies in any part.
    hashes: Array | None = None
    # The weights under which the topics are learned, if they are not `weights`.
    capped_weights: Array | None = None
    # The teacher's scores, and each document's membership of each topic group.
    scores: Array | None = None
    memberships: Array | None = None
    # The scores of a model that was fitted without the document, or NaN.
    held_out_scores: Array | None = None

    def __len__(self) -> int:
        return len(self.weights)

    @property
    def topic_weights(self) -> Array:
        return self.weights if self.capped_weights is None else self.capped_weights

    @property
    def group_weights(self) -> Array:
        """A column of weights for each topic group, or one column for all."""
        return self.topic_weights[:, None] * (1.0 if self.memberships is None else self.memberships)

    @property
    def folds(self) -> Array:
        assert self.hashes is not None
        return (self.hashes * N_FOLDS).astype(np.intp)

    @cached_property
    def has_words(self) -> Array:
        return np.diff(self.counts.indptr) > 0

    @cached_property
    def by_word(self) -> sparse.csr_array:
        """The transposed counts: a sum along their rows has one order on any number of threads."""
        return self.counts.tocsc().T

    def sample_texts(self, fraction: float) -> Array:
        """Mask a `fraction` of the texts by their hashes' later digits; the first choose folds."""
        assert self.hashes is not None
        return self.hashes * 1000 % 1 < fraction

    def select_rows(self, rows: slice | Array) -> Self:
        counts = row_view(self.counts, rows) if isinstance(rows, slice) else self.counts[rows]
        arrays = {field.name: getattr(self, field.name) for field in fields(self)[1:]}
        selected = {name: array[rows] for name, array in arrays.items() if array is not None}
        return replace(self, counts=counts, **selected)

    def split_parts(self) -> list[Self]:
        """Return the documents that have weight, in parts of a size that suits the kernels."""
        kept = self if self.weights.all() else self.select_rows(np.flatnonzero(self.weights))
        n_parts = -(-len(kept) // DOCUMENTS_PER_PART)
        edges = np.arange(n_parts + 1) * len(kept) // max(n_parts, 1)
        return [kept.select_rows(rows) for rows in map(slice, edges[:-1], edges[1:])]

    def hash_texts(
        self, threads: Threads, cap_repeats: bool, past: tuple[float, float] = (0, 0)
    ) -> Self:
        """`past` is the number and the total weight of the texts of earlier calls."""
        hashes = (row_hashes(self.counts) >> np.uint64(11)) * 2.0**-53
        texts = np.unique(hashes, return_inverse=True)[1]
        totals = np.bincount(texts, self.weights)
        usual = past[1] / past[0] if past[0] > len(totals) else np.median(totals)
        limit = _MAX_REPEATS * usual if cap_repeats else np.inf
        # Empty texts get a negligible weight, however many they are.
        factors = np.where(self.has_words, np.minimum(limit / totals, 1)[texts], 1e-6)
        return replace(self, hashes=hashes, capped_weights=self.weights * factors)

    def replace_values(self, data: Array) -> Self:
        counts = self.counts
        return replace(self, counts=csr_from(data, counts.indices, counts.indptr, counts.shape[1]))

    def apply_word_weights(self, threads: Threads, word_weights: Array | None) -> Self:
        """Return damped documents as `weigh` would give them."""
        if word_weights is None:
            return self
        factors = length_factors(self.counts @ word_weights)
        weighted = replace(self, counts=scale_entries(self.counts, factors, word_weights))
        return weighted.cache_transpose(scale_entries(self.by_word, word_weights, factors))

    def cache_transpose(self, by_word: sparse.csr_array) -> Self:
        vars(self)["by_word"] = by_word
        return self

    def compute_inverse_norms(self, word_factors: Array) -> Array:
        """Return 1 over the Euclidean length of each scaled document, or 0 if it has none."""
        counts = self.counts
        squares = row_squares(counts.indptr, counts.indices, counts.data, word_factors)
        return np.divide(1, np.sqrt(squares), out=squares, where=squares > 0)
