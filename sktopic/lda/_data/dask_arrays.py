"""Dask arrays of SciPy blocks as input: loading them for a fit, predicting and scoring."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, is_regressor
from sklearn.utils.validation import check_is_fitted, validate_data

from sktopic._blas import single_threaded_blas
from sktopic._completion import split_documents
from sktopic._dask import (
    Box,
    assign_blocks_to_workers,
    find_unordered_shuffles,
    is_dask,
    shared,
    split_partitions,
    task,
)
from sktopic._threads import Threads
from sktopic._validation import check_counts
from sktopic.lda._data.checks import LabelCheck, check_documents
from sktopic.lda._data.dask_corpus import DaskCorpus
from sktopic.lda._data.documents import Documents

if TYPE_CHECKING:
    from dask.delayed import Delayed

Array = np.ndarray


def load_corpus(
    model: BaseEstimator, X: Any, y: Any, sample_weight: Any, X_unlabeled: Any, reset: bool
) -> DaskCorpus:
    """Check each block on its worker, and keep it there."""
    import dask

    if model.learning_method == "online":
        raise ValueError("A Dask array needs learning_method='batch'.")
    validate_data(model, _create_empty_document(X, "X"), reset=reset, skip_check_array=True)
    tasks = _create_load_tasks(model, "X", X, y, sample_weight)
    if X_unlabeled is not None:
        tasks += _create_load_tasks(model, "X_unlabeled", X_unlabeled, None, None)
    blocks = list(dask.persist(*tasks))
    return DaskCorpus(blocks, assign_blocks_to_workers(blocks))


def _create_empty_document(X: Any, name: str) -> sparse.csr_array:
    """Check what is known of X without computing it, and return a document of its width."""
    if not is_dask(X):
        return sparse.csr_array((1, check_counts(X).shape[1]))
    if not hasattr(X, "chunks") or X.ndim != 2:
        raise ValueError(f"A Dask {name} must be a two-dimensional array of word counts.")
    if len(X.chunks[1]) > 1:
        raise ValueError(f"The blocks of {name} must hold whole rows. Try rechunk({{1: -1}}).")
    if np.isnan(X.shape[1]):
        raise ValueError(f"The number of columns of {name} must be known. Pass it in chunks.")
    return sparse.csr_array((1, X.shape[1]))


def _create_load_tasks(
    model: BaseEstimator, name: str, X: Any, y: Any, sample_weight: Any
) -> list["Delayed"]:
    """Return a task for each block of X, which gives its checked `Documents`."""
    n_words = _create_empty_document(X, name).shape[1]
    if n_words != model.n_features_in_:
        raise ValueError(f"{name} has {n_words} columns instead of {model.n_features_in_}.")
    columns: list[list[Any]] = [_split_blocks(X)]
    for other, values in [("y", y), ("sample_weight", sample_weight)]:
        if values is not None and is_dask(values) != is_dask(X):
            raise TypeError(f"{other} must be a Dask array or Series if X is one, and only then.")
        if is_dask(values) and find_unordered_shuffles(values) != find_unordered_shuffles(X):
            raise ValueError(
                f"X and {other} come from separate Dask shuffles, so their rows are in different "
                "orders. Call frame = frame.persist() before selecting its columns."
            )
        columns.append([None] * len(columns[0]) if values is None else _split_blocks(values))
        if len(columns[-1]) != len(columns[0]):
            raise ValueError(
                f"{other} has {len(columns[-1])} blocks and X has {len(columns[0])}, but they "
                "must be partitioned alike."
            )
    check = None if y is None else type(model)._check_labels
    return [
        task("check", _load_block, f"block {i} of {name}", n_words, check, *row)
        for i, row in enumerate(zip(*columns, strict=True))
    ]


def _split_blocks(values: Any) -> list["Delayed"]:
    import dask

    return split_partitions(values) if is_dask(values) else [dask.delayed(values, traverse=False)]


@contextmanager
def _prefix_errors(block: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, TypeError) as error:
        raise ValueError(f"In {block}: {error}") from error


def _load_block(
    name: str, n_words: int, check_labels: LabelCheck | None, X: Any, y: Any, weights: Any
) -> Box:
    with _prefix_errors(name):
        n_rows = np.shape(X)[0]
        for other, values in [("y", y), ("sample_weight", weights)]:
            if values is not None and len(values) != n_rows:
                raise ValueError(f"X has {n_rows} rows, but {other} has {len(values)}.")
        if n_rows == 0:
            return Box([])
        counts = check_counts(X)
        if counts.shape[1] != n_words:
            raise ValueError(f"X has {counts.shape[1]} columns instead of {n_words}.")
        # Weights that are all zero are a fault of a corpus, but not of a block.
        weightless = weights is not None and not np.any(np.asarray(weights) != 0)
        documents = check_documents(counts, y, None if weightless else weights, check_labels)
    return Box([] if weightless else documents.split_parts())


def _freeze_model(model: BaseEstimator) -> BaseEstimator:
    """Return what predicts, in a copy that a later fit cannot change."""
    check_is_fitted(model)
    frozen = copy.copy(model)
    frozen.__dict__.update(_state={"vocabulary": model._state["vocabulary"]}, n_jobs=None)
    return frozen


def map_rows(model: BaseEstimator, method: str, X: Any) -> Any:
    """Return a lazy array of the model's `method` on each block."""
    frozen = _freeze_model(model)
    empty = getattr(frozen, method)(_create_empty_document(X, "X"))[:0]
    columns = empty[:, None] if empty.ndim == 1 else empty
    rows = X.map_blocks(
        _apply_method,
        shared((frozen, method, columns)),
        chunks=(X.chunks[0], columns.shape[1]),
        meta=columns,
    )
    return rows[:, 0] if empty.ndim == 1 else rows


def _apply_method(block: Any, call: Box, block_id: Any = None) -> np.ndarray:
    model, method, empty = call.value
    if block.shape[0] == 0:
        return empty
    with _prefix_errors(f"block {block_id[0]} of X"), single_threaded_blas():
        return getattr(model, method)(block).reshape(block.shape[0], -1)


def score_blocks(model: BaseEstimator, X: Any, y: Any = None, sample_weight: Any = None) -> float:
    """Return the model's `score` from a few numbers for each part."""
    frozen = _freeze_model(model)
    if y is None and type(model)._check_labels is not None:
        raise ValueError("score needs y.")
    parts = DaskCorpus(_create_load_tasks(model, "X", X, y, sample_weight)).map_sum(
        _score_part, frozen
    )
    if not parts:
        raise ValueError("X has no documents with weight and words to score.")
    if is_regressor(model):
        return compute_r2(parts)
    weights, values = np.array(parts).T
    return float(np.average(values, weights=weights))


def _score_part(part: Documents, threads: Threads, model: BaseEstimator) -> list[Array]:
    """Return the part's weight and mean score, or its `compute_error_moments`."""
    if part.y is None:
        n_scored = split_documents(part.counts)[1].data.sum(dtype=np.float64)
        return [np.array([n_scored, model.score(part.counts)])] if n_scored else []
    if is_regressor(model):
        return [compute_error_moments(part.y, model.predict(part.counts), part.weights)]
    return [np.array([part.weights.sum(), model.score(part.counts, part.y, part.weights)])]


def compute_error_moments(y: Array, predictions: Array, weights: Array) -> Array:
    """Return each rating's weight, mean, squared errors and squared deviations; NaN is missing."""
    y, predictions = y.reshape(len(y), -1), predictions.reshape(len(y), -1)
    if y.shape != predictions.shape:
        raise ValueError(f"y has {y.shape[1]} columns, but the model has {predictions.shape[1]}.")
    sizes, origin = weights @ ~np.isnan(y), np.nan_to_num(np.fmin.reduce(y))
    means = origin + weights @ np.nan_to_num(y - origin) / np.where(sizes, sizes, 1)
    errors, spreads = (weights @ np.nan_to_num(y - other) ** 2 for other in (predictions, means))
    return np.array([sizes, means, errors, spreads])


def compute_r2(parts: list[Array]) -> float:
    """Return the mean R² of the ratings that occur, from each part's `compute_error_moments`."""
    moments = np.array(parts)
    sizes, means, errors, spreads = moments[:, :, moments[:, 0].any(axis=0)].transpose(1, 0, 2)
    means = means - means[sizes.argmax(axis=0), np.arange(means.shape[1])]
    between = sizes * (means - np.average(means, axis=0, weights=sizes)) ** 2
    errors, spreads = errors.sum(axis=0), (spreads + between).sum(axis=0)
    return float(np.mean(1 - np.divide(errors, spreads, out=1.0 * (errors > 0), where=spreads > 0)))
