"""Texts in a Dask bag, series or array. Dask is imported only when one arrives."""

import copy
from collections.abc import Callable
from functools import reduce
from typing import TYPE_CHECKING, Any

import numpy as np

from sktopic._dask import Box, reduced, shared, split_partitions
from sktopic._threads import Threads
from sktopic.text._input import batches
from sktopic.text._tally import Tally, tally_of

if TYPE_CHECKING:
    from sktopic.text._vectorizer import PhraseVectorizer


def tally(X: Any) -> Tally:
    """Tally each partition on its worker, and add the tallies up in a tree."""
    import dask

    sums = [dask.delayed(_tally)(partition) for partition in split_text_partitions(X)]
    return reduced(_add, sums).compute()


def transform(vectorizer: "PhraseVectorizer", X: Any) -> Any:
    """Return a lazy array with a block of counts for each partition."""
    # A later fit must not change what is computed, and Dask already runs a task on each core.
    frozen = copy.copy(vectorizer)
    frozen.n_jobs = None
    frozen.__dict__.pop("_seen", None)
    return map_text_partitions(frozen.transform, X)


def map_text_partitions(function: Callable[[Any], Any], X: Any) -> Any:
    """Return a lazy array of the rows that `function` makes of each partition's texts."""
    import dask
    import dask.array

    partitions, meta, box = split_text_partitions(X), function([]), shared(function)
    sizes = X.chunks[0] if hasattr(X, "chunks") else [np.nan] * len(partitions)
    return dask.array.concatenate(
        [
            dask.array.from_delayed(
                dask.delayed(_apply)(box, partition), (size, *meta.shape[1:]), meta=meta
            )
            for partition, size in zip(partitions, sizes, strict=True)
        ]
    )


def split_text_partitions(X: Any) -> list[Any]:
    """Return a task for each partition of one column of texts."""
    if getattr(X, "ndim", 1) != 1:
        raise ValueError("Expected one column of texts, but this Dask collection is a table.")
    return split_partitions(X)


def _tally(texts: Any) -> Tally:
    return tally_of(batches(texts), Threads())


def _add(*tallies: Tally) -> Tally:
    return reduce(Tally.plus, tallies)


def _apply(function: Box, texts: Any) -> Any:
    return function.value(texts)
