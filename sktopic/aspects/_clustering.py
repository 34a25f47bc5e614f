"""Finds the directions of the aspects in the subject space, without any random choice.

Ward's method groups the most complained-about terms into twice as many clusters as are needed.
A few steps of spherical k-means move those to the clauses, and Ward's method joins them again.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from sktopic._sparse import product
from sktopic._threads import Threads
from sktopic.aspects._corpus import Corpus
from sktopic.aspects._linalg import normalize_rows, to_kernel_format
from sktopic.aspects._subject_space import SubjectSpace

Array = np.ndarray

MAX_ASPECT_COUNT = 40
_CANDIDATES_PER_CLUSTER, _CLUSTERS_PER_ASPECT = 5, 2
_KMEANS_STEP_COUNT, _MAX_STOCK_COUNT = 6, 400
# The weight of a clause that does not complain.
_NON_COMPLAINT_WEIGHT = 0.2
# Directions with a larger cosine are one subject. Single clauses about one subject are less alike
# than means of many, and have a limit of their own.
MAX_SIMILARITY, _MAX_CLAUSE_SIMILARITY = 0.5, 0.18
# In weighted clauses. A smaller cluster is no aspect.
_MIN_CLUSTER_SIZE = 3.0
# Damped sizes keep a few frequent subjects from taking most of the clusters.
_SIZE_POWER = 0.7
# Stock phrases in this share of the documents are pinned, and need this much more similarity.
_MIN_PINNED_SHARE, _PINNED_MARGIN = 0.02, 0.15
_PINNED_COST = 1e12


@dataclass(frozen=True)
class Clusters:
    """The mean vector of each cluster, which is short if it is diffuse, and its weight."""

    means: Array
    sizes: Array
    # A pinned cluster keeps its direction, and is the last to be joined to a dissimilar one.
    is_pinned: Array

    @property
    def directions(self) -> Array:
        return normalize_rows(self.means)

    def select_rows(self, indices: Array) -> "Clusters":
        return Clusters(self.means[indices], self.sizes[indices], self.is_pinned[indices])


def cluster_clauses(
    subjects: sparse.csr_array,
    is_complaint: Array,
    corpus: Corpus,
    space: SubjectSpace,
    aspect_count: int | None,
    threads: Threads,
) -> Clusters:
    """Return the fine clusters. `subjects` has the normalised term weights of each clause."""
    cluster_count = _CLUSTERS_PER_ASPECT * max(aspect_count or 0, MAX_ASPECT_COUNT)
    weights = np.where(is_complaint, 1, _NON_COMPLAINT_WEIGHT) * (subjects * subjects).sum(axis=1)
    masses = ((weights / corpus.copy_counts) @ (subjects > 0)) * space.weights**2
    terms = _create_clusters(space.vectors, masses, _CANDIDATES_PER_CLUSTER * cluster_count)
    seeds = merge_clusters(terms, cluster_count)

    # Each stock phrase would be a cluster of its own, so wordings of one subject are joined first.
    rows = np.flatnonzero(corpus.is_stock)
    rows = rows[np.unique(corpus.counts.clause_hashes[rows], return_index=True)[1]]
    vectors = normalize_rows(subjects[rows] @ space.vectors)
    stock = _create_clusters(vectors, (weights * corpus.copy_counts)[rows], _MAX_STOCK_COUNT)
    stock = merge_clusters(stock, cluster_count, _MAX_CLAUSE_SIMILARITY)
    directions = np.vstack([seeds.directions, stock.directions])
    min_pinned_size = _MIN_PINNED_SHARE * (len(corpus.counts.indptr) - 1)
    is_pinned = np.r_[seeds.is_pinned, stock.sizes > min_pinned_size]

    for _ in range(_KMEANS_STEP_COUNT):
        labels = product(subjects, space.vectors @ directions.T, threads).argmax(axis=1)
        entries = weights, labels, np.arange(len(labels) + 1)
        members = sparse.csr_array(entries, shape=(len(labels), len(directions))).T
        sums = product(to_kernel_format(members @ subjects), space.vectors, threads)
        sizes = members.sum(axis=1)
        min_size = min(_MIN_CLUSTER_SIZE, sizes.max()) if aspect_count is None else 1e-9
        means = np.where(is_pinned[:, None], directions, sums / sizes.clip(1e-9)[:, None])
        clusters = Clusters(means, sizes, is_pinned).select_rows(sizes >= min_size)
        directions, is_pinned = clusters.directions, clusters.is_pinned
    return clusters


def _create_clusters(vectors: Array, sizes: Array, count: int) -> Clusters:
    """Return a cluster for each of the `count` largest items."""
    return _select_largest(Clusters(vectors, sizes, np.zeros(len(sizes), bool)), count)


def _select_largest(clusters: Clusters, count: int) -> Clusters:
    order = np.argsort(-clusters.sizes, kind="stable")[:count]
    return clusters.select_rows(order[clusters.sizes[order] > 0])


def merge_clusters(clusters: Clusters, count: int, max_similarity: float = np.inf) -> Clusters:
    """Join the pairs above `max_similarity`, and those of least Ward cost until `count` remain."""
    means, sizes = clusters.means.astype(np.float64), clusters.sizes.astype(np.float64)
    weights, is_active = sizes**_SIZE_POWER, np.ones(len(sizes), bool)
    gram, is_pinned = means @ means.T, clusters.is_pinned.copy()

    def compute_costs(index: int) -> Array:
        distances = (gram.diagonal() + gram[index, index] - 2 * gram[index]).clip(0)
        costs = weights * weights[index] / (weights + weights[index]) * distances
        cosines = gram[index] / np.sqrt(gram.diagonal() * gram[index, index]).clip(1e-12)
        has_pin = is_pinned | is_pinned[index]
        is_similar = cosines > max_similarity + _PINNED_MARGIN * has_pin
        # Similar pairs get negative costs, and so are joined first.
        costs = np.where(is_similar, -cosines, costs + _PINNED_COST * has_pin)
        costs[~is_active] = np.inf
        costs[index] = np.inf
        return costs

    costs = np.array([compute_costs(index) for index in range(len(sizes))])
    for active_count in range(len(sizes), 1, -1):
        kept, dropped = np.unravel_index(costs.argmin(), costs.shape)
        if active_count <= count and costs[kept, dropped] >= 0:
            break
        pair = [kept, dropped]
        means[kept] = weights[pair] @ means[pair] / weights[pair].sum()
        gram[kept] = gram[:, kept] = means @ means[kept]
        weights[kept], sizes[kept] = weights[pair].sum(), sizes[pair].sum()
        is_active[dropped], is_pinned[kept] = False, is_pinned[pair].all()
        costs[dropped] = costs[:, dropped] = np.inf
        costs[kept] = costs[:, kept] = compute_costs(int(kept))
    return _select_largest(Clusters(means.astype(np.float32), sizes * is_active, is_pinned), count)
