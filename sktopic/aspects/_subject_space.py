"""A vector for each term that says what it is about, and a weight for how far it is about it."""

from dataclasses import dataclass
from hashlib import shake_128

import numpy as np
from scipy import sparse

from sktopic._sparse import product, row_view
from sktopic._threads import Threads
from sktopic.aspects._corpus import Corpus
from sktopic.aspects._linalg import (
    build_neighbor_matrix,
    normalize_rows,
    replace_values,
    to_kernel_format,
)

Array = np.ndarray

_AXIS_COUNT_WITH_ENCODER, _AXIS_COUNT_ALONE, _CONTEXT_COUNT = 64, 160, 2000
_POWER_ITERATION_COUNT = 4
# Co-occurrence is counted in the first so many clauses of the sample.
_MAX_CLAUSE_COUNT = 150_000
# A term in the next or previous clause counts this much, against 1 in the same clause.
_NEIGHBOR_WEIGHT = 0.5
# Levy, Goldberg and Dagan (2015): flatter context frequencies keep rare contexts from dominating.
_CONTEXT_SMOOTHING = 0.75
# In clauses. Below these counts, a term's weight is shrunk to 0 and its topicality to the mean.
_FREQUENCY_PSEUDOCOUNT, _TOPICALITY_PSEUDOCOUNT = 3, 20
_TOPICALITY_RANGE, _TOPICALITY_POWER = (0.2, 2.0), 0.7
# With very few subjects, the direction of sentiment is all that tells some of them apart.
_MAX_SENTIMENT_VARIANCE_SHARE = 0.25
# In distinct clauses: a rarer pair of words is no subject.
_MIN_PHRASE_FREQUENCY = 2.5
# A verdict's documents deviate in their other clauses: in standard deviations and standard errors.
_MIN_VERDICT_DEVIATION, _MIN_VERDICT_Z_SCORE = 0.25, 3.0
_MAX_VERDICT_TERMS, _MIN_VERDICT_SHARE = 7, 0.7
# A term with a lower idf among the clauses says less about each, and is scaled down.
_FULL_WEIGHT_IDF, _MIN_IDF_FACTOR = 3.5, 0.3
# The length of a co-occurrence vector beside the encoder's unit vector.
_COOCCURRENCE_WEIGHT = 0.75


@dataclass(frozen=True)
class SubjectSpace:
    """Unit `vectors` without their sentiment, and `weights` that average 1 over subject tokens."""

    vectors: Array
    weights: Array


def build_subject_space(
    corpus: Corpus, clause_sentiment: Array, seed: int, threads: Threads
) -> SubjectSpace:
    """Join the encoder's vectors, if any, to vectors of the terms' co-occurrence in clauses."""
    counts, priors = corpus.counts, corpus.priors
    rows = slice(_MAX_CLAUSE_COUNT)
    terms = row_view(counts.unsigned, rows)
    sentiment = clause_sentiment[rows] - clause_sentiment[rows].mean()
    neighbors = build_neighbor_matrix(counts.has_previous[rows])
    # The copies of a clause count once, or its words would seem to mean nothing else.
    transposed = to_kernel_format(terms.T)
    transposed.data = (1 / corpus.copy_counts[rows]).astype(np.float32)[transposed.indices]
    frequencies = transposed.sum(axis=1)
    contexts = np.sort(np.argsort(-frequencies, kind="stable")[:_CONTEXT_COUNT])
    axis_count = _AXIS_COUNT_ALONE if priors.embeddings is None else _AXIS_COUNT_WITH_ENCODER
    start = _draw_vectors([corpus.statistics.terms[term] for term in contexts], axis_count, seed)
    information = _compute_ppmi(terms, transposed, neighbors, contexts)
    vectors = _compute_svd_vectors(information, start, threads)
    # A term that is always alone, as in one-word answers, is a subject of its own.
    isolated = np.flatnonzero(~vectors.any(axis=1) & (frequencies > 0))
    isolated_terms = [corpus.statistics.terms[term] for term in isolated]
    vectors[isolated] = normalize_rows(_draw_vectors(isolated_terms, axis_count, seed))

    evidence = frequencies / (frequencies + _FREQUENCY_PSEUDOCOUNT)
    is_phrase = corpus.statistics.first_word != corpus.statistics.last_word
    # A term that several stock phrases share is their subject, however few the phrases are.
    is_shared = transposed @ corpus.is_stock[rows] > 1.5
    weights = priors.subject_weight * np.maximum(evidence, is_shared)
    weights *= ~_find_verdict_terms(corpus, clause_sentiment)
    weights *= ~is_phrase | (frequencies > _MIN_PHRASE_FREQUENCY)
    if not weights.any():
        raise ValueError("The vocabulary is empty of subjects: only general words recur.")
    idf = np.log((1 + terms.shape[0]) / frequencies.clip(1))
    clause_vectors = normalize_rows(product(terms, vectors * idf[:, None], threads))
    clause_vectors -= clause_vectors.mean(axis=0)
    _remove_direction(clause_vectors, sentiment.astype(np.float32) @ clause_vectors)
    neighbor_vectors = product(neighbors, clause_vectors, threads)
    weights *= _weight_by_topicality(transposed, neighbor_vectors, weights > 0, threads)
    weights *= (idf / _FULL_WEIGHT_IDF).clip(_MIN_IDF_FACTOR, 1)
    weights = (weights / np.average(weights, weights=weights * frequencies)).astype(np.float32)

    if priors.embeddings is not None:
        # The encoder knows more about a rare term than its few clauses do.
        vectors *= evidence[:, None]
        vectors = normalize_rows(np.hstack([priors.embeddings, _COOCCURRENCE_WEIGHT * vectors]))
    vectors -= np.average(vectors, axis=0, weights=weights * frequencies).astype(np.float32)
    direction = (weights * (transposed @ sentiment)).astype(np.float32) @ vectors
    _remove_direction(vectors, direction, weights * frequencies)
    return SubjectSpace(normalize_rows(vectors), weights)


def _find_verdict_terms(corpus: Corpus, sentiment: Array) -> Array:
    """Mark the terms that occur almost only in short stock phrases which sum up their documents.

    Such a phrase, like "two stars" in any language, has the sentiment of the clauses around it.
    """
    counts, terms = corpus.counts, corpus.counts.unsigned
    document = counts.spans.document
    other_counts = np.diff(counts.indptr)[document] - 1
    is_short = np.diff(terms.indptr) <= _MAX_VERDICT_TERMS
    rows = np.flatnonzero(corpus.is_stock & is_short & (other_counts > 0))
    # Where most clauses are stock phrases, they are the subjects too.
    if not len(rows) or corpus.is_stock.mean() > 0.5:
        return np.zeros(terms.shape[1], bool)
    others = (np.bincount(document, sentiment)[document] - sentiment) / other_counts.clip(1)
    weights = (other_counts > 0) / other_counts.clip(1)
    others = (others - np.average(others, weights=weights)) / (others[other_counts > 0].std() or 1)
    _, phrases, sizes = np.unique(
        counts.clause_hashes[rows], return_inverse=True, return_counts=True
    )
    deviations = np.abs(np.bincount(phrases, others[rows])) / sizes
    is_verdict = deviations > np.maximum(
        _MIN_VERDICT_DEVIATION, _MIN_VERDICT_Z_SCORE / np.sqrt(sizes)
    )
    limits, phrase_terms = _MIN_VERDICT_SHARE * terms.sum(axis=0), terms[rows]
    is_verdict = is_verdict[phrases]
    # "Three stars" has no sentiment, but shares its otherwise unused word with "two stars".
    is_shared = (is_verdict @ phrase_terms > 0) & (phrase_terms.sum(axis=0) > limits)
    is_verdict |= phrase_terms @ (is_shared & (corpus.priors.subject_weight > 0)) > 0
    return is_verdict @ phrase_terms > limits


def _compute_ppmi(
    terms: sparse.csr_array,
    transposed: sparse.csr_array,
    neighbors: sparse.csr_array,
    contexts: Array,
) -> sparse.csr_array:
    """Return the positive pointwise mutual information of each term and each of `contexts`."""
    nearby = terms[:, contexts]
    pairs = transposed @ (nearby + np.float32(_NEIGHBOR_WEIGHT) * (neighbors @ nearby))
    rows = np.repeat(np.arange(pairs.shape[0]), np.diff(pairs.indptr))
    pairs.data[rows == contexts[pairs.indices]] = 0
    context_shares = pairs.sum(axis=0) ** _CONTEXT_SMOOTHING
    context_shares /= context_shares.sum() or 1
    expected = pairs.sum(axis=1)[rows] * context_shares[pairs.indices]
    information = replace_values(pairs, np.log((pairs.data / expected.clip(1e-12)).clip(1)))
    information.eliminate_zeros()
    return to_kernel_format(information)


def _draw_vectors(terms: list[str], axis_count: int, seed: int) -> Array:
    """Return a random row for each term that does not depend on the other terms.

    A fit on slightly different texts then makes nearly the same error in its factorisation.
    """
    digests = [shake_128(f"{seed} {term}".encode()).digest(axis_count) for term in terms]
    start = np.frombuffer(b"".join(digests), np.int8).reshape(len(terms), axis_count)
    return start.astype(np.float32)


def _compute_svd_vectors(matrix: sparse.csr_array, start: Array, threads: Threads) -> Array:
    """Return the unit rows of ``U @ sqrt(S)`` of a truncated SVD, by subspace iteration."""
    transposed, basis = to_kernel_format(matrix.T), start
    for _ in range(_POWER_ITERATION_COUNT):
        basis = _scale_axes(product(transposed, product(matrix, basis, threads), threads), -1)
    return normalize_rows(_scale_axes(product(matrix, basis, threads), -0.5))


def _scale_axes(vectors: Array, power: float) -> Array:
    """Rotate to the principal axes, and multiply each by its singular value to this power."""
    precise = vectors.astype(np.float64)
    squares, axes = np.linalg.eigh(precise.T @ precise)
    is_kept = squares > 1e-12 * squares[-1]
    factors = is_kept * np.where(is_kept, squares, 1) ** (power / 2)
    return vectors @ (axes * factors).astype(np.float32)


def _weight_by_topicality(
    transposed: sparse.csr_array, neighbor_vectors: Array, is_subject: Array, threads: Threads
) -> Array:
    """Return a factor for each term, from how much the clauses next to its own have in common.

    The neighbours of "luggage" are about one thing. Those of a function word or a verdict, once
    sentiment is removed, are about anything, in every language.
    """
    squares = np.einsum("ij,ij->i", neighbor_vectors, neighbor_vectors)
    sums, counts = product(transposed, neighbor_vectors, threads), transposed @ (squares > 0)
    # The length of the mean vector, without the bias from each vector's product with itself.
    cross_products = np.einsum("ij,ij->i", sums, sums) - transposed.power(2) @ squares
    topicality = np.sqrt(cross_products.clip(0)) / (counts + 2)
    frequencies = transposed.sum(axis=1)
    mean = np.average(topicality, weights=frequencies * is_subject)
    shrinkage = _TOPICALITY_PSEUDOCOUNT / (frequencies + _TOPICALITY_PSEUDOCOUNT)
    relative = (1 - shrinkage) * (topicality / mean if mean else 1) + shrinkage
    return relative.clip(*_TOPICALITY_RANGE) ** _TOPICALITY_POWER


def _remove_direction(vectors: Array, direction: Array, weights: Array | None = None) -> None:
    """Project out `direction` in place, unless it holds so much variance that it is a subject."""
    direction = normalize_rows(direction)
    coordinates = vectors @ direction
    total = np.average(np.einsum("ij,ij->i", vectors, vectors), weights=weights)
    if np.average(coordinates**2, weights=weights) < _MAX_SENTIMENT_VARIANCE_SHARE * total:
        vectors -= np.outer(coordinates, direction)
