"""Draws the bounded sample that a model is fitted on.

The sample and its order depend on the texts and targets alone, not on the order of the rows.
Removing some rows leaves the others in it.
"""

from collections.abc import Callable, Iterable, Iterator
from hashlib import blake2b
from typing import Any, NamedTuple

import numpy as np

from sktopic._dask import is_dask, split_partitions
from sktopic.text.clauses import batches, split_text_partitions

Array = np.ndarray

MAX_DOCUMENT_COUNT, MAX_CHARACTER_COUNT = 100_000, 2**25
# A fit reads this many characters of one text.
MAX_TEXT_LENGTH = 100_000
_GOLDEN_RATIO_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


class Sample(NamedTuple):
    """Some texts with their targets."""

    texts: list[str]
    target: Array | None


def draw_sample(X: Any, y: Any, encode_target: Callable[[Any], Array] | None) -> Sample:
    """Sample a collection in memory or on Dask. `encode_target` turns all of y into numbers."""
    if is_dask(X):
        import dask

        partitions = split_text_partitions(X)
        # A shuffle orders its rows anew in each computation, so X and y are computed together.
        targets = split_partitions(y) if is_dask(y) else []
        hashed, targets = dask.compute(list(map(dask.delayed(_hash_texts), partitions)), targets)
        hashes, lengths = np.concatenate(hashed, axis=1)
        y = np.concatenate(targets) if targets else y
    else:
        X = list(X) if isinstance(X, Iterator) else X
        hashes, lengths = _hash_texts(X)
    if not len(hashes):
        raise ValueError("X has no texts.")
    target = None if encode_target is None else encode_target(y.compute() if is_dask(y) else y)
    if target is not None and len(target) != len(hashes):
        raise ValueError(f"There are {len(hashes):,} texts but {len(target):,} targets.")

    rows = _select_rows(hashes, lengths, target)
    if is_dask(X):
        selected = dask.delayed(np.unique(hashes[rows]))
        found = dask.compute(*(dask.delayed(_collect_texts)(part, selected) for part in partitions))
        by_hash = {key: text for texts in found for key, text in texts.items()}
    else:
        by_hash = _collect_texts(X, hashes[rows], hashes)
    texts = [by_hash[key] for key in hashes[rows].tolist()]
    return Sample(texts, None if target is None else target[rows])


def _hash_texts(X: Iterable[str | None]) -> Array:
    """Return two rows: the 64-bit hash of each text, and the length that a fit would read."""
    digests, lengths = bytearray(), [np.empty(0, np.int64)]
    for batch in batches(X):
        for text in batch.strings:
            digests += blake2b(text.encode(errors="surrogatepass"), digest_size=8).digest()
        lengths.append(batch.lengths.clip(max=MAX_TEXT_LENGTH))
    return np.stack([np.frombuffer(digests, "<u8"), np.concatenate(lengths).astype(np.uint64)])


def _select_rows(hashes: Array, lengths: Array, target: Array | None) -> Array:
    order = np.lexsort([hashes] if target is None else [target, hashes])
    # Each copy of a text gets its own key, or all copies would be drawn together.
    copy_indices = np.arange(len(order)) - np.searchsorted(hashes[order], hashes[order])
    keys = hashes[order] + copy_indices.astype(np.uint64) * _GOLDEN_RATIO_MULTIPLIER
    rows = order[np.argsort(keys, kind="stable")[:MAX_DOCUMENT_COUNT]]
    return rows[np.cumsum(lengths[rows]) <= MAX_CHARACTER_COUNT]


def _collect_texts(
    X: Iterable[str | None], selected: Array, hashes: Array | None = None
) -> dict[int, str]:
    """Return the texts whose hashes are in `selected`, by hash."""
    hashes = _hash_texts(X)[0] if hashes is None else hashes
    is_selected, offset = np.isin(hashes, selected), 0
    texts: dict[int, str] = {}
    for batch in batches(X):
        for index in np.flatnonzero(is_selected[offset : offset + len(batch.strings)]).tolist():
            texts[int(hashes[offset + index])] = batch.strings[index][:MAX_TEXT_LENGTH]
        offset += len(batch.strings)
    return texts
