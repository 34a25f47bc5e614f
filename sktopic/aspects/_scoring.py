"""The two linear scores of a clause: its sentiment, and its part in its document's prediction.

The *sentiment* model takes a document's target for the mean of its clauses' scores, which puts
clauses of short and long documents on one scale. The *document* model is ridge regression on
tf-idf, which predicts better; its terms are shared out among the clauses that hold them.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import expit

from sktopic._jit import kernel
from sktopic._sparse import csr_from
from sktopic._threads import Threads
from sktopic.aspects._corpus import Corpus
from sktopic.aspects._linalg import replace_values
from sktopic.aspects._ridge import NO_FOLD, RidgeFit, fit_ridge
from sktopic.text.clauses import ClauseCounts

Array = np.ndarray

# Relative to the mean squared norm of a document's features.
_SENTIMENT_PENALTY, _DOCUMENT_PENALTY = 1.8, 1.5
# The weight of the prior sentiment beyond what the target gives it, in standard deviations.
_PRIOR_WEIGHT = 0.5
# Terms with a lower idf among the clauses are scaled down, or they would act as intercepts.
_FULL_SCALE_IDF = 5.0
# Evidence in standard errors. Below it, a relation to the target is taken for chance.
_MIN_Z_SCORE = 3.0
# Without a target, a document with this mean prior sentiment counts as wholly positive.
_SATURATING_SENTIMENT = 0.1
# With less praise than this, relative to the complaints, a corpus holds only complaints.
_MIN_PRAISE_RATIO, _MIN_COMPLAINT_EVIDENCE = 0.05, 10.0


@dataclass(frozen=True)
class Scorer:
    """The weights of the terms, of shape (n_terms, n_folds + 1), and what goes with them."""

    sentiment_weights: Array
    document_weights: Array
    idf: Array
    # The log-odds of a high target are `intercept` and both scores times these `slopes`.
    slopes: Array
    intercept: float
    # The sorted hashes of the documents that a fold holds out.
    held_out_hashes: Array
    higher_is_better: bool
    has_praise: bool


def find_folds(held_out_hashes: Array, document_hashes: Array) -> Array:
    """Return for each document the column of a model that was not fitted on it."""
    hashes = _truncate_hashes(document_hashes)
    indices = np.searchsorted(held_out_hashes, hashes)
    is_held_out = np.append(held_out_hashes, 0)[indices] == hashes
    return np.where(is_held_out & (hashes > 0), hashes % NO_FOLD, NO_FOLD).astype(np.intp)


def score_clauses(scorer: Scorer, counts: ClauseCounts) -> tuple[Array, Array]:
    """Return each clause's sentiment, negative for a complaint, and its part of the log-odds."""
    folds = find_folds(scorer.held_out_hashes, counts.document_hashes)[counts.spans.document]
    sentiment = _apply_weights(_normalize_clauses(counts), scorer.sentiment_weights, folds)
    parts = _apply_weights(_split_tfidf(counts, scorer.idf), scorer.document_weights, folds)
    mean_parts = sentiment / np.diff(counts.indptr)[counts.spans.document]
    log_odds = scorer.slopes[0] * mean_parts + scorer.slopes[1] * parts
    return sentiment if scorer.higher_is_better else -sentiment, log_odds


def fit_scorer(
    corpus: Corpus,
    target: Array | None,
    higher_is_better: bool | None,
    threads: Threads,
) -> Scorer:
    """Fit both models. Without a target they learn from the documents' prior sentiment."""
    counts, priors = corpus.counts, corpus.priors
    clauses, document = _normalize_clauses(counts), counts.spans.document
    clause_counts = np.diff(counts.indptr).clip(1)
    weights, held_out_hashes = _assign_weights_and_folds(counts, corpus.is_stock_answer)
    folds = find_folds(held_out_hashes, counts.document_hashes)
    clause_prior = clauses @ priors.sentiment
    prior = np.bincount(document, clause_prior, len(folds)) / clause_counts
    if target is None:
        target, higher_is_better = prior.clip(-_SATURATING_SENTIMENT, _SATURATING_SENTIMENT), True
    fractions = (target - target.min()) / (np.ptp(target) or 1)
    y = (fractions - fractions.mean()) / (fractions.std() or 1)
    slope, z_score = _estimate_slope(y, prior, weights)
    if higher_is_better is None:
        higher_is_better = not (priors.knows_language and z_score < -_MIN_Z_SCORE)
    sign = 1 if higher_is_better else -1
    slope *= sign * z_score > _MIN_Z_SCORE

    def fit_model(features: sparse.csr_array, residuals: Array, penalty: float) -> RidgeFit:
        """Fit on the sums of each document's rows, and drop a model that predicts nothing."""
        indptr = features.indptr[counts.indptr]
        X = csr_from(features.data, features.indices, indptr, features.shape[1])
        penalty *= np.square(X.data, dtype=np.float64).sum() / len(folds)
        fit = fit_ridge(X, residuals, weights, folds, penalty, threads)
        predictions = _apply_weights(X, fit.coefficients, folds) + fit.intercepts[folds]
        is_informative = _estimate_slope(residuals, predictions, weights)[1] > _MIN_Z_SCORE
        return fit._replace(coefficients=fit.coefficients * is_informative)

    shares = np.repeat(1 / clause_counts[document], np.diff(clauses.indptr))
    frequencies = np.bincount(clauses.indices, minlength=clauses.shape[1]).clip(1)
    scales = (
        (np.log(clauses.shape[0] / frequencies) / _FULL_SCALE_IDF).clip(0, 1).astype(np.float32)
    )
    clause_means = replace_values(clauses, clauses.data * shares * scales[clauses.indices])
    learned = fit_model(clause_means, y - slope * prior, _SENTIMENT_PENALTY).coefficients
    learned *= scales[:, None]
    prior_weights = (slope + sign * _PRIOR_WEIGHT) * priors.sentiment
    sentiment_weights = learned + prior_weights[:, None].astype(np.float32)
    idf = _compute_idf(counts)
    tfidf = _split_tfidf(counts, idf)
    document_weights = fit_model(tfidf, y, _DOCUMENT_PENALTY).coefficients

    sentiment = _apply_weights(clauses, sentiment_weights, folds[document])
    parts = _apply_weights(tfidf, document_weights, folds[document])
    scores = [np.bincount(document, sentiment, len(folds)) / clause_counts]
    scores.append(np.bincount(document, parts, len(folds)))
    intercept, *slopes = _fit_log_odds(np.column_stack(scores), fractions, weights)
    is_praise = sign * sentiment > 0
    praise, complaints = clause_prior[is_praise].sum(), -clause_prior[~is_praise].sum()
    lacks_praise = complaints > _MIN_COMPLAINT_EVIDENCE and praise < _MIN_PRAISE_RATIO * complaints
    return Scorer(
        sentiment_weights,
        document_weights,
        idf,
        np.array(slopes),
        float(intercept),
        held_out_hashes,
        bool(higher_is_better),
        not (priors.knows_language and lacks_praise),
    )


def _truncate_hashes(document_hashes: Array) -> Array:
    return (document_hashes >> np.uint64(32)).astype(np.uint32)


def _assign_weights_and_folds(counts: ClauseCounts, is_stock: Array) -> tuple[Array, Array]:
    """Return row weights by which the copies of a text count once, and the hashes to hold out."""
    hashes, inverse, copy_counts = np.unique(
        _truncate_hashes(counts.document_hashes), return_inverse=True, return_counts=True
    )
    # A stock answer's own rating hardly moves its score, and its words may occur nowhere else.
    return np.where(is_stock, 1, 1 / copy_counts[inverse]), hashes[np.unique(inverse[~is_stock])]


def _estimate_slope(y: Array, x: Array, weights: Array) -> tuple[float, float]:
    """Return the slope of `y` on `x`, and its z-score with a robust standard error."""
    x, y = x - np.average(x, weights=weights), y - np.average(y, weights=weights)
    products = weights * x * y
    # The copies of a text share their error, and together have a weight of 1.
    error = np.sqrt(products @ (x * y))
    return products.sum() / ((weights * x) @ x or 1), products.sum() / (error or 1)


def _fit_log_odds(scores: Array, fractions: Array, weights: Array) -> Array:
    """Return the intercept and non-negative slopes of a logistic regression on `fractions`."""
    design = np.column_stack([np.ones(len(scores)), scores])
    # The penalty keeps separable classes finite; it scales with the variance of the target.
    penalty = np.r_[1e-6, np.full(scores.shape[1], 0.1 * fractions.var() + 1e-6)]

    def compute_loss(parameters: Array) -> tuple[float, Array]:
        log_odds = design @ parameters
        loss = weights @ (np.logaddexp(0, log_odds) - fractions * log_odds)
        gradient = (weights * (expit(log_odds) - fractions)) @ design
        return loss + penalty @ parameters**2 / 2, gradient + penalty * parameters

    bounds = [(None, None)] + [(0, None)] * scores.shape[1]
    return minimize(compute_loss, np.zeros(len(bounds)), jac=True, bounds=bounds).x


def _normalize_clauses(counts: ClauseCounts) -> sparse.csr_array:
    lengths = np.diff(counts.signed.indptr)
    return replace_values(counts.signed, np.repeat(lengths.clip(1) ** -0.5, lengths))


def _compute_idf(counts: ClauseCounts) -> Array:
    terms = counts.signed
    documents = csr_from(terms.data, terms.indices, terms.indptr[counts.indptr], terms.shape[1])
    by_term = documents.tocsc()
    by_term.sum_duplicates()
    return (np.log((1 + documents.shape[0]) / (1 + np.diff(by_term.indptr))) + 1).astype(np.float32)


def _split_tfidf(counts: ClauseCounts, idf: Array) -> sparse.csr_array:
    """Return clause rows that add up to their document's sublinear tf-idf of unit length."""
    terms = counts.signed
    return replace_values(terms, _weight_entries(terms.indptr[counts.indptr], terms.indices, idf))


def _apply_weights(features: sparse.csr_array, weights: Array, columns: Array) -> Array:
    """Multiply each row of `features` by its own column of `weights`."""
    # Numba would compile again for the read-only arrays of a memory-mapped model.
    weights = np.require(weights, requirements=["C", "W"])
    return _multiply_rows(features.indptr, features.indices, features.data, weights, columns)


@kernel
def _multiply_rows(
    indptr: Array, indices: Array, values: Array, weights: Array, columns: Array
) -> Array:
    sums = np.zeros(len(columns))
    for row, column in enumerate(columns):
        for entry in range(indptr[row], indptr[row + 1]):
            sums[row] += values[entry] * weights[indices[entry], column]
    return sums


@kernel
def _weight_entries(indptr: Array, indices: Array, idf: Array) -> Array:
    values, counts = np.empty(len(indices), np.float32), np.zeros(len(idf), np.int32)
    for document in range(len(indptr) - 1):
        entries = range(indptr[document], indptr[document + 1])
        for entry in entries:
            counts[indices[entry]] += 1
        squares = 0.0
        for entry in entries:
            count = counts[indices[entry]]
            value = idf[indices[entry]] * (1.0 if count == 1 else (1 + np.log(count)) / count)
            values[entry] = value
            squares += count * value * value
        for entry in entries:
            values[entry] /= np.sqrt(squares)
            counts[indices[entry]] = 0
    return values
