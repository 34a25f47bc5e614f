"""The assignment step of k-means, for dense and sparse data."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.cluster import kmeans_plusplus

from sktopic._jit import kernel
from sktopic._threads import Threads
from sktopic.cluster._base import blocks, is_extreme, typical

# A block's distances to all centres should stay in the processor's cache.
_DISTANCES_PER_BLOCK = 2**16
# In typical squared lengths. The rounding of a longer row would outweigh the other rows' distances.
_LONGEST_SEED = 1e10


def nearest(X: Any, centers: np.ndarray, threads: Threads) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's nearest centre c, and its squared distance less its own squared length."""
    centers = centers.astype(X.dtype)
    lengths = np.einsum("ij,ij->i", centers, centers)
    labels, excess = np.empty(X.shape[0], np.int32), np.empty(X.shape[0], X.dtype)
    # SciPy would otherwise transpose the centres for every block.
    centers = np.asarray(centers, order="F" if sparse.issparse(X) else "C")

    def assign(rows: slice) -> None:
        products = np.ascontiguousarray(centers @ X[rows].T)
        _pick_nearest(products, lengths, labels[rows], excess[rows])

    threads.map(assign, blocks(X.shape[0], max(256, _DISTANCES_PER_BLOCK // len(centers))))
    return labels, excess


@kernel
def _pick_nearest(
    products: np.ndarray, lengths: np.ndarray, labels: np.ndarray, excess: np.ndarray
) -> None:
    """With the rows innermost the search vectorises, as an argmin over the centres would not."""
    for row in range(len(labels)):
        labels[row], excess[row] = 0, np.inf
    for center in range(len(lengths)):
        length, label = lengths[center], np.int32(center)
        for row in range(len(labels)):
            value, best = length - (products[center, row] + products[center, row]), excess[row]
            labels[row] = label if value < best else labels[row]
            excess[row] = value if value < best else best


def squared_lengths(X: Any) -> np.ndarray:
    """Return the squared length of each row, in double precision."""
    if sparse.issparse(X):
        return X.multiply(X).sum(axis=1)
    return np.einsum("ij,ij->i", X, X, dtype=np.float64)


def spread_out_rows(
    centred: Any, n: int, weights: np.ndarray | None, random: np.random.RandomState
) -> np.ndarray:
    """Choose `n` rows by k-means++."""
    lengths = squared_lengths(centred)
    longest = _LONGEST_SEED * typical(lengths)
    if lengths.max() > longest:
        centred = sparse.diags_array(np.sqrt(longest / np.maximum(lengths, longest))) @ centred
    return kmeans_plusplus(centred, n, sample_weight=weights, random_state=random)[1]


class Partition:
    """Weighted points, each with its nearest centre, and the clusters' sizes and sums."""

    def __init__(self, X: Any, weights: np.ndarray, threads: Threads) -> None:
        self.X, self.weights, self._threads = X, weights, threads
        self.lengths = squared_lengths(X)
        self.total_weight, self._total_length = weights.sum(), weights @ self.lengths
        self._is_extreme = is_extreme(self.lengths)
        self._extremes = np.flatnonzero(self._is_extreme)
        self.labels: Any = None

    @cached_property
    def variance(self) -> float:
        """The mean of the features' variances, without weights and without the extreme rows."""
        counted = ~self._is_extreme
        mean = counted.astype(self.X.dtype) @ self.X / counted.sum()
        return max(float(self.lengths[counted].mean() - mean @ mean), 0.0) / len(mean)

    def assign(self, centers: np.ndarray) -> None:
        """Move every point to its nearest centre."""
        labels, self._excess = nearest(self.X, centers, self._threads)
        # An extreme row that left a cluster would leave its rounding error in the sum.
        if self.labels is None or (labels[self._extremes] != self.labels[self._extremes]).any():
            self.sums = self._sum(slice(None), labels, len(centers))
        else:
            # After the first iterations few points move, and only they change the sums.
            moved = np.flatnonzero(labels != self.labels)
            self.sums += self._sum(moved, labels, len(centers), self.labels)
        self.labels = labels
        self.sizes = np.bincount(labels, self.weights, len(centers))
        self.sums[self.sizes == 0] = 0
        if len(self._extremes):
            self.inertia = float(self.weights @ self._distances(centers))
        else:
            excess = np.vdot(centers, self.sizes[:, None] * centers - 2 * self.sums)
            self.inertia = max(float(self._total_length + excess), 0.0)

    def _distances(self, centers: np.ndarray) -> np.ndarray:
        """Return each row's squared distance to its centre, which is 0 if it sits on it."""
        precision = 16 * np.finfo(self.X.dtype).eps
        distances, rounding = self.lengths + self._excess, precision * self.lengths
        # An extreme row's squared length is rounded by more than all other distances together.
        for part in blocks(len(self._extremes), 1 + _DISTANCES_PER_BLOCK // self.X.shape[1]):
            rows = self._extremes[part]
            distances[rows] = squared_lengths(_dense(self.X[rows]) - centers[self.labels[rows]])
            rounding[rows] *= precision
        return np.where(distances < rounding, 0, distances)

    def refill(self, centers: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, float]:
        """Propose to give each empty cluster one of the points farthest from their centres.

        Return the centres, sizes and sums after that, and the inertia that it saves.
        """
        empty = np.flatnonzero(self.sizes == 0)
        distances = np.where(self.weights > 0, self._distances(centers), 0)
        far = np.argpartition(distances, -len(empty))[: -len(empty) - 1 : -1]
        far = far[distances[far] > 0]
        labels, centers = self.labels.copy(), centers.copy()
        labels[far] = empty[: len(far)]
        centers[labels[far]] = _dense(self.X[far])
        sizes = np.bincount(labels, self.weights, len(centers))
        sums = self.sums + self._sum(far, labels, len(centers), self.labels)
        return centers, sizes, sums, float(self.weights[far] @ distances[far])

    def _sum(self, rows: Any, labels: np.ndarray, n_clusters: int, former: Any = None) -> Any:
        """Add up the weighted `rows` by their `labels`, and take them out of `former` clusters."""
        weights, clusters, per_row = self.weights[rows], labels[rows], 1
        if former is not None:
            weights = np.column_stack([weights, -weights]).ravel()
            clusters, per_row = np.column_stack([clusters, former[rows]]).ravel(), 2
        starts = np.arange(0, len(weights) + 1, per_row, dtype=np.int32)
        shape = (n_clusters, len(starts) - 1)
        return _dense(sparse.csc_array((weights, clusters, starts), shape=shape) @ self.X[rows])


def _dense(matrix: Any) -> np.ndarray:
    return matrix.toarray() if sparse.issparse(matrix) else matrix
