"""A sample of fingerprints by which a model recognises its training documents.

The sketch is the smallest `SIZE` distinct 32-bit hashes of the rows of counts: a random sample
that does not depend on order or on how the rows were split, and from which no text can be read.
"""

import numpy as np
from scipy import sparse

SIZE = 4096
_UNUSED = np.iinfo(np.uint32).max
# Different people write the same few words by chance, so shorter texts prove nothing.
_LEAST_WORDS = 5
# In a large corpus few documents are sampled, and one of them may be a form letter.
_LEAST_MATCHES = 3


def sketch(counts: sparse.csr_array, width: int | None = None) -> np.ndarray:
    """Return the sketch of the first `width` columns: `SIZE` sorted unsigned integers."""
    return _smallest(_fingerprints(_truncate_columns(counts, width))[0])


def merge_sketches(*sketches: np.ndarray | None) -> np.ndarray:
    """Return the sketch of all the sketches' documents together; None stands for no document."""
    parts = [part for part in sketches if part is not None]
    return _smallest(np.concatenate([np.empty(0, np.uint32), *parts]))


def seen_share(
    training_sketch: np.ndarray, counts: sparse.csr_array, width: int | None = None
) -> float:
    """Estimate what part of `counts`, by words, repeats the sketched documents.

    A text counts once however often it occurs, so that stock answers add next to nothing. `width`
    is the number of columns that were sketched; the vocabulary may have grown since.
    """
    counts = _truncate_columns(counts, width)
    prints, lengths = _fingerprints(counts)
    prints, first = np.unique(prints, return_index=True)
    lengths = lengths[first]
    sampled = prints <= training_sketch[-1]
    matches = np.isin(prints, training_sketch)
    if matches.sum() < _LEAST_MATCHES:
        return 0.0
    return float(lengths[matches].sum() / lengths[sampled].sum() * lengths.sum() / counts.nnz)


def row_hashes(counts: sparse.csr_array) -> np.ndarray:
    """Return a 64-bit hash of each row."""
    # Whole counts times 36-bit keys add up exactly in double precision, on any machine.
    keys = _mix(np.arange(1, counts.shape[1] + 1, dtype=np.uint64)) >> np.uint64(28)
    return _mix((counts @ keys.astype(np.float64)).view(np.uint64))


def _truncate_columns(counts: sparse.csr_array, width: int | None) -> sparse.csr_array:
    return counts if width is None or width >= counts.shape[1] else counts[:, :width]


def _fingerprints(counts: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
    """Return the hash and the number of distinct words of each row that is long enough."""
    lengths = np.diff(counts.indptr)
    long = lengths >= _LEAST_WORDS
    return (row_hashes(counts)[long] >> np.uint64(32)).astype(np.uint32), lengths[long]


def _mix(values: np.ndarray) -> np.ndarray:
    """Scramble 64-bit integers with the output function of SplitMix64."""
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB):
        values = (values ^ (values >> np.uint64(shift))) * np.uint64(factor)
    return values ^ (values >> np.uint64(31))


def _smallest(prints: np.ndarray) -> np.ndarray:
    ordered = np.sort(prints)
    is_new = np.ones(len(ordered), dtype=bool)
    is_new[1:] = ordered[1:] != ordered[:-1]
    kept = ordered[is_new][:SIZE]
    return np.concatenate([kept, np.full(SIZE - len(kept), _UNUSED, np.uint32)])
