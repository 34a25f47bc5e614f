"""Decides which aspects each clause mentions."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from sktopic._sparse import product
from sktopic._threads import Threads
from sktopic.aspects._linalg import replace_values

Array = np.ndarray

# Added to a clause's squared term weights, so that one weak term does not make a subject.
_NORM_OFFSET = 0.1
# A clause mentions a component if it scores this share of what the component's own clauses do.
# The share rises by the second figure for a component of stock phrases, whose minor words would
# otherwise be enough.
_THRESHOLD_SHARE, _STOCK_THRESHOLD_SHARE = 0.33, 0.35
MIN_THRESHOLD = 0.15
# It must also score this share of what the clause does in any other component; likewise.
_RELATIVE_SHARE, _STOCK_RELATIVE_SHARE = 0.4, 0.4
_DECORRELATION_PENALTY = 2.0
_LOADING_SHRINKAGE = 0.1


@dataclass(frozen=True)
class Detector:
    """A linear score and a threshold for each component. An aspect has any number of those."""

    term_weights: Array
    loadings: Array
    thresholds: Array
    # A score times this is a threshold for the clause's other components, but not for categories.
    dominances: Array
    is_category: Array
    component_topics: Array


def weight_subjects(terms: sparse.csr_array, term_weights: Array) -> sparse.csr_array:
    """Return the weights of each clause's terms, scaled to a length below 1."""
    norms = np.sqrt(terms @ np.square(term_weights) + _NORM_OFFSET)
    values = term_weights[terms.indices] / np.repeat(norms, np.diff(terms.indptr))
    is_kept = values > 0
    subjects = replace_values(terms, values[is_kept])
    subjects.indices = terms.indices[is_kept]
    subjects.indptr = np.r_[0, np.cumsum(is_kept)].astype(np.int32)[terms.indptr]
    return subjects


def compute_loadings(vectors: Array, directions: Array) -> Array:
    """Regress each term on the directions, so that related aspects do not all claim it."""
    gram = directions @ directions.T + _DECORRELATION_PENALTY * np.eye(len(directions))
    dual = (1 + _DECORRELATION_PENALTY) * np.linalg.solve(gram, directions)
    return shrink_loadings(vectors @ dual.T.astype(np.float32))


def shrink_loadings(loadings: Array) -> Array:
    """Soft-threshold, so that many unrelated words do not add up to a mention."""
    return loadings - loadings.clip(-_LOADING_SHRINKAGE, _LOADING_SHRINKAGE)


def compute_thresholds(scores: Array, is_stock: Array) -> tuple[Array, Array]:
    """Return each column's threshold and dominance, from the rows that score highest in it."""
    if not scores.size:
        return np.zeros(0), np.zeros(0)
    labels, best = scores.argmax(axis=1), scores.max(axis=1).clip(0)
    totals, squares, stock_totals = (
        np.bincount(labels, best * factor, scores.shape[1]) for factor in (1, best, is_stock)
    )
    totals = totals.clip(1e-12)
    stock_shares = stock_totals / totals
    thresholds = (_THRESHOLD_SHARE + _STOCK_THRESHOLD_SHARE * stock_shares) * squares / totals
    return thresholds.clip(MIN_THRESHOLD), _RELATIVE_SHARE + _STOCK_RELATIVE_SHARE * stock_shares


def detect_mentions(detector: Detector, terms: sparse.csr_array) -> tuple[Array, Array, Array]:
    """Return the clause, the component and the score of each match, ordered by the first two."""
    scores = product(weight_subjects(terms, detector.term_weights), detector.loadings, Threads())
    clauses, components = np.nonzero(scores > detector.thresholds)
    floors = np.zeros(len(scores))
    np.maximum.at(floors, clauses, scores[clauses, components] * detector.dominances[components])
    is_kept = (scores[clauses, components] >= floors[clauses]) | detector.is_category[components]
    clauses, components = clauses[is_kept], components[is_kept]
    return clauses, components, scores[clauses, components].clip(0, 1).astype(np.float64)


def select_one_per_aspect(clauses: Array, topics: Array, ranks: Array) -> Array:
    """Return the index of the match of lowest rank for each clause and aspect, ordered by those."""
    order = np.lexsort([ranks, topics, clauses])
    is_new_clause = np.diff(clauses[order], prepend=-1) != 0
    return order[is_new_clause | (np.diff(topics[order], prepend=-1) != 0)]
