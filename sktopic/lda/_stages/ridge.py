"""A ridge regression of the labels on tf-idf: the teacher of distillation.

It is solved by conjugate gradients for all documents and, in further columns of the same tables,
for the documents outside each fold. Those columns give held-out predictions at little extra cost.
"""

from typing import NamedTuple

import numpy as np

from sktopic._simd import LANES, padded_copy, padded_zeros
from sktopic._sparse import csr_from, product
from sktopic._threads import Threads
from sktopic.lda._data.corpus import Corpus, add_statistics
from sktopic.lda._data.documents import N_FOLDS, Documents
from sktopic.lda._data.labels import Labels

Array = np.ndarray

# On rows of unit length, the best penalty is between 0.5 and 4 for nearly any corpus.
_PENALTY = 2.0
_MAX_STEPS = 30
_TOLERANCE = 0.03
# The prior of the coefficients gains the covariance of up to this many unlabelled documents.
_MAX_UNLABELLED = 1000


# What continues a fit. "coef" is in the labels' own units, of shape (n_words, 1 + n_folds,
# n_signals). With x a document's row and z its labels after a 1, "zz", "xz" and "xx" are the
# weighted sums of z zᵀ, x zᵀ and x².
RidgeState = dict[str, Array]


class _Rows(NamedTuple):
    """A part's labelled documents, as a regression sees them."""

    documents: Documents
    # What scales each row of the counts to unit length.
    factors: Array
    # The weight of each document in each column.
    weights: Array


class RidgeModel(NamedTuple):
    """Predicts the signals as ``rows @ coef - offsets``, in a column for each model and signal."""

    coef: Array
    offsets: Array
    idf: Array
    state: RidgeState

    def predict(self, part: Documents, threads: Threads) -> tuple[Array, Array]:
        """Return the scores of the whole model, and of the one without the row's fold or NaN."""
        scores = product(part.counts, self.coef, threads)
        scores = scores * part.compute_inverse_norms(self.idf)[:, None] - self.offsets
        scores, models = scores.reshape(len(part), *self.state["coef"].shape[1:]), 1 + part.folds
        held_out_scores = scores[np.arange(len(part)), np.minimum(models, scores.shape[1] - 1)]
        held_out_scores[models >= scores.shape[1]] = np.nan
        return scores[:, 0].copy(), held_out_scores


def fit_ridge(
    corpus: Corpus, labels: Labels, idf: Array, unit: float, weight: float, past: RidgeState
) -> RidgeModel:
    """Fit `Documents` after those of `past`. All labels weigh `weight`, and a text `unit`."""
    n_words, n_signals = len(idf), len(labels.mean)
    # Each fold is left out if that is cheap, and else enough of them for a thousand documents.
    n_folds = max(LANES // n_signals - 1, int(np.ceil(N_FOLDS * 1000 / max(weight / unit, 1))))
    n_models = past["coef"].shape[1] if past else 1 + min(n_folds, N_FOLDS)
    n_columns = n_models * n_signals
    rows = corpus.map(_prepare_rows, labels, idf, n_models)
    sums = add_statistics(past, rows.map_sum(_sum_moments, labels))
    mean_row = (sums["xz"][:, 0] / (sums["zz"][0, 0] or 1.0)).astype(np.float32)

    coef = padded_zeros(n_words, n_columns)
    # As in logistic regression, a document tells less about a rare class.
    diagonal = _PENALTY * labels.imbalance * unit / np.where(idf > 0, idf, 1) ** 2
    # The exact curvature of the earlier documents' loss along their mean and their labels.
    directions, past_gradient = np.zeros((n_words, 0), np.float32), padded_zeros(1, n_columns)
    if past and past["zz"][0, 0] > 0:
        coef[:, :n_columns] = (past["coef"] / labels.deviation).reshape(n_words, -1)
        # The earlier documents are represented by the diagonal of their Gram matrix.
        diagonal = diagonal + past["xx"]
        directions, past_gradient = _compute_past_terms(past, labels, mean_row, coef)

    def compute_gradient(table: Array, with_labels: bool) -> Array:
        result = rows.map_sum(
            _sum_gradient, table, mean_row @ table, labels if with_labels else None
        )
        return result["words"] - np.outer(mean_row, result["sum"])

    penalties = diagonal.astype(np.float32)[:, None]
    n_unlabelled = corpus.map_sum(_sum_unlabelled_weight)

    def multiply_prior_covariance(table: Array) -> Array:
        """Words that unlabelled documents use together get correlated coefficients."""
        if not n_unlabelled:
            return table / penalties
        roots = (idf[:, None] / np.sqrt(penalties)).astype(np.float32)
        result = corpus.map_sum(_multiply_unlabelled, table * roots, idf) * roots
        return table / penalties + result * np.float32(
            min(1 / unit, _MAX_UNLABELLED / n_unlabelled)
        )

    # `penalised` is the prior's precision times `direction`, which the steps keep up to date.
    penalised = past_gradient - compute_gradient(coef, True)
    residual, direction = penalised.copy(), multiply_prior_covariance(penalised)
    size = first_size = np.einsum("vc,vc->c", residual, direction)
    for _ in range(_MAX_STEPS):
        if (size <= _TOLERANCE**2 * first_size).all():
            break
        curved = compute_gradient(direction, False) + penalised
        if directions.size:
            curved += directions @ (directions.T @ direction)
        step = size / (np.einsum("vc,vc->c", direction, curved) + np.float32(1e-30))
        coef += step * direction
        residual -= step * curved
        preconditioned = multiply_prior_covariance(residual)
        size, last_size = np.einsum("vc,vc->c", residual, preconditioned), size
        momentum = size / (last_size + np.float32(1e-30))
        direction, penalised = (
            preconditioned + momentum * direction,
            residual + momentum * penalised,
        )

    coef = coef[:, :n_columns]
    raw = coef.reshape(n_words, n_models, n_signals) * labels.deviation
    return RidgeModel(coef, mean_row @ coef, idf, sums | {"coef": raw})


def _compute_past_terms(
    past: RidgeState, labels: Labels, mean_row: Array, coef: Array
) -> tuple[Array, Array]:
    """Return factors of the curvature, and the gradient that the new means bring about."""
    n = past["zz"][0, 0]
    means = past["zz"][0, 1:] / n
    with_words, with_labels = (
        sums[:, 1:] - np.outer(sums[:, 0], means) for sums in (past["xz"], past["zz"][1:])
    )
    values, vectors = np.linalg.eigh(with_labels / np.outer(labels.deviation, labels.deviation))
    real = values > 1e-6 * n
    between = with_words / labels.deviation @ (vectors[:, real] / np.sqrt(values[real]))
    shift = past["xz"][:, 0] / n - mean_row
    signal = (means - labels.mean) / labels.deviation
    errors = padded_copy(np.tile(signal, past["coef"].shape[1]))[0] - shift @ coef
    directions = np.c_[np.sqrt(n) * shift, between]
    return directions.astype(np.float32), np.outer(n * shift, errors).astype(np.float32)


def _sum_unlabelled_weight(part: Documents, threads: Threads) -> float:
    return float(part.topic_weights.sum()) if part.y is None else 0.0


def _multiply_unlabelled(
    part: Documents, threads: Threads, table: Array, idf: Array
) -> Array | None:
    if part.y is not None:
        return None
    weights = (part.topic_weights * part.compute_inverse_norms(idf) ** 2).astype(np.float32)
    return product(part.by_word, product(part.counts, table, threads) * weights[:, None], threads)


def _prepare_rows(
    part: Documents, threads: Threads, labels: Labels, idf: Array, n_models: int
) -> _Rows | None:
    if part.y is None:
        return None
    weights = part.weights * labels.get_loss_weights(part.y) * part.has_words
    observed = weights[:, None] * ~np.isnan(labels.encode_values(part.y))
    included = 1 + part.folds[:, None] != np.arange(n_models)
    by_column = (included[:, :, None] * observed[:, None, :]).reshape(len(part), -1)
    factors = part.compute_inverse_norms(idf).astype(np.float32)[:, None]
    return _Rows(part, factors, padded_copy(by_column))


def _sum_moments(rows: _Rows | None, threads: Threads, labels: Labels) -> dict[str, Array] | None:
    if rows is None or rows.documents.y is None:
        return None
    by_word, weights = rows.documents.by_word, rows.weights.max(axis=1, keepdims=True)
    units = np.r_[1, labels.deviation]
    values = np.nan_to_num(labels.encode_signals(rows.documents.y)) + labels.mean / labels.deviation
    z = np.c_[np.ones(len(weights)), values]
    squares = csr_from(by_word.data**2, by_word.indices, by_word.indptr, len(z))
    return {
        "zz": (z * weights).T @ z * np.outer(units, units),
        "xz": product(by_word, z * weights * rows.factors, threads) * units,
        "xx": (squares @ (weights * rows.factors**2)[:, 0]).astype(np.float64),
    }


def _sum_gradient(
    rows: _Rows | None, threads: Threads, coef: Array, offsets: Array, labels: Labels | None
) -> dict[str, Array] | None:
    """Return the weighted errors' sum, and their product with the rows."""
    if rows is None or rows.documents.y is None:
        return None
    errors = product(rows.documents.counts, coef, threads)
    errors *= rows.factors
    errors -= offsets
    if labels is not None:
        signals = np.nan_to_num(labels.encode_signals(rows.documents.y))
        errors -= signals[:, np.arange(errors.shape[1]) % signals.shape[1]]
    errors *= rows.weights
    total = np.ones(len(errors), np.float32) @ errors
    errors *= rows.factors
    return {"sum": total, "words": product(rows.documents.by_word, errors, threads)}
