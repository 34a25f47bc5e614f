"""The arithmetic that differs between full, diagonal and spherical covariances.

Full ones are (K, d, d) arrays. Diagonal and spherical ones are both (K, d) arrays.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from sktopic.cluster._base import blocks, is_extreme

# A smaller responsibility cannot change a sum, even for a component that has died out.
_NEGLIGIBLE = 1e-30
_VALUES_IN_CACHE = 2**16
# scikit-learn's default, which suits features of unit variance.
REG_COVAR = 1e-6
# A variance is not known more exactly than this share of the mean square.
ROUNDING = 1e-14


def automatic_floor(centred: np.ndarray) -> np.ndarray:
    """Return what to add to each feature's variance, in that feature's own unit."""
    ordinary = centred[~is_extreme(np.einsum("ij,ij->i", centred, centred))]
    floor = np.zeros(centred.shape[1])
    for feature, column in enumerate(ordinary.T):
        values = np.sort(column)
        gaps = np.diff(values)
        gaps = gaps[gaps > 0]
        if len(gaps):
            # An outlier or a distant group inflates the deviation, but adds only one wide gap.
            spread = min(values.std(), np.quantile(gaps, 0.5, method="lower") * len(gaps))
            floor[feature] = max(REG_COVAR * spread**2, ROUNDING * np.quantile(values**2, 0.9))
    # A constant feature has no unit of its own, so it borrows one.
    return np.where(floor > 0, floor, floor.mean() or REG_COVAR)


class Diagonal:
    multiply: Any = np.multiply
    invert: Any = np.reciprocal

    def shape(self, n_features: int) -> tuple[int, ...]:
        """The shape of one component's covariance, as users see it."""
        return (n_features,)

    def public(self, covariances: np.ndarray) -> np.ndarray:
        return covariances

    def tie(self, values: np.ndarray) -> np.ndarray:
        """Project covariances, or a gradient by them, on those that are allowed."""
        return values

    def from_diagonal(self, values: np.ndarray) -> np.ndarray:
        return values

    def outer(self, vectors: np.ndarray) -> np.ndarray:
        return vectors**2

    def apply(self, matrices: np.ndarray, vectors: np.ndarray) -> np.ndarray:
        return matrices * vectors

    def whiteners(self, covariances: np.ndarray) -> np.ndarray:
        """Return each W with W Wᵀ = Σ⁻¹."""
        if not (covariances > 0).all():
            raise np.linalg.LinAlgError("A variance is not positive.")
        return covariances**-0.5

    def log_densities(
        self, means: np.ndarray, whiteners: np.ndarray
    ) -> Callable[[np.ndarray], np.ndarray]:
        """Return a function from n points to their (K, n) log-densities, less (d/2) ln 2π."""
        whiteners = whiteners.reshape(len(means), -1) * np.ones(means.shape[1])
        precisions = whiteners**2
        slopes = np.hstack([means * precisions, -precisions / 2])
        offsets = (np.log(whiteners) - (means * whiteners) ** 2 / 2).sum(axis=1, keepdims=True)

        def evaluate(X: np.ndarray) -> np.ndarray:
            logs = slopes @ np.hstack([X, X**2]).T
            logs += offsets
            return logs

        return evaluate

    def anchors(self, means: np.ndarray) -> np.ndarray:
        """The points around which `moments` sums. One matrix product needs one for all."""
        return np.zeros_like(means)

    def moments(
        self, X: np.ndarray, responsibilities: np.ndarray, anchors: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the weighted sums of x - anchor and of its squares, for each component."""
        return responsibilities @ X, responsibilities @ X**2

    def thicken(self, squares: np.ndarray) -> np.ndarray:
        """Keep components from being so flat that their kernel is lost to rounding."""
        return squares


class Spherical(Diagonal):
    def shape(self, n_features: int) -> tuple[int, ...]:
        return ()

    def public(self, covariances: np.ndarray) -> np.ndarray:
        return covariances[:, 0].copy()

    def tie(self, values: np.ndarray) -> np.ndarray:
        return values.mean(axis=1, keepdims=True).repeat(values.shape[1], axis=1)


class Full:
    multiply: Any = np.matmul

    def invert(self, matrices: np.ndarray) -> np.ndarray:
        return self.tie(np.linalg.inv(matrices))

    def shape(self, n_features: int) -> tuple[int, ...]:
        return (n_features, n_features)

    def public(self, covariances: np.ndarray) -> np.ndarray:
        return covariances

    def tie(self, values: np.ndarray) -> np.ndarray:
        return (values + values.transpose(0, 2, 1)) / 2

    def from_diagonal(self, values: np.ndarray) -> np.ndarray:
        return values[:, :, None] * np.eye(values.shape[1])

    def outer(self, vectors: np.ndarray) -> np.ndarray:
        return vectors[:, :, None] * vectors[:, None, :]

    def apply(self, matrices: np.ndarray, vectors: np.ndarray) -> np.ndarray:
        return (matrices @ vectors[:, :, None])[:, :, 0]

    def whiteners(self, covariances: np.ndarray) -> np.ndarray:
        return np.triu(np.linalg.inv(np.linalg.cholesky(covariances).transpose(0, 2, 1)))

    def log_densities(
        self, means: np.ndarray, whiteners: np.ndarray
    ) -> Callable[[np.ndarray], np.ndarray]:
        offsets = np.log(whiteners.diagonal(axis1=1, axis2=2)).sum(axis=1, keepdims=True)
        # A row of ones below the points lets one product subtract the mean and whiten.
        maps = np.concatenate([whiteners, -means[:, None, :] @ whiteners], axis=1)
        maps = np.ascontiguousarray(maps.transpose(0, 2, 1)) / np.sqrt(2)

        def evaluate(X: np.ndarray) -> np.ndarray:
            points = np.ones((X.shape[1] + 1, len(X)))
            points[:-1] = X.T
            halves = np.empty((len(means), len(X)))
            for group in blocks(len(means), max(1, _VALUES_IN_CACHE // X.size)):
                whitened = maps[group] @ points
                np.einsum("kij,kij->kj", whitened, whitened, out=halves[group])
            return np.subtract(offsets, halves, out=halves)

        return evaluate

    def anchors(self, means: np.ndarray) -> np.ndarray:
        # Around a distant point, rounding could leave a thin component not positive definite.
        return means

    def moments(
        self, X: np.ndarray, responsibilities: np.ndarray, anchors: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        sums, squares = np.zeros_like(anchors), np.zeros((*anchors.shape, X.shape[1]))
        for k, weights in enumerate(responsibilities):
            rows = np.flatnonzero(weights > _NEGLIGIBLE)
            if len(rows):
                roots, gaps = np.sqrt(weights[rows]), X.take(rows, axis=0)
                gaps -= anchors[k]
                gaps *= roots[:, None]
                sums[k], squares[k] = roots @ gaps, gaps.T @ gaps
        return sums, squares

    def thicken(self, squares: np.ndarray) -> np.ndarray:
        return squares * (1 + 1e-9 * np.eye(squares.shape[1]))


Form = Full | Diagonal
FORMS: dict[str, Form] = {"full": Full(), "diag": Diagonal(), "spherical": Spherical()}
