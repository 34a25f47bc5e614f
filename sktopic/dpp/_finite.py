"""A determinantal point process on a finite set: probabilities and exact samples."""

from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.utils import check_array, check_random_state, check_scalar

from sktopic.dpp._checks import ROUNDING, check_symmetric

_EPSILON = np.finfo(np.float64).eps


class FiniteDPP:
    """A distribution over the subsets of n items that favours dissimilar ones.

    The probability of the subset A is ``det(L[A, A]) / det(I + L)``. The kernel L is decomposed
    once, in O(n³) time; a sample of k items then takes O(n k²).

    Parameters
    ----------
    kernel : array-like of shape (n_items, n_items)
        The L-ensemble: any symmetric, positive semi-definite matrix.

    Attributes
    ----------
    kernel : ndarray of shape (n_items, n_items)
        A read-only copy of L.
    rank : int
        The rank of L, which is the size of the largest possible sample.

    Examples
    --------
    The first two items are identical, so no sample holds both.

    >>> dpp = FiniteDPP([[1, 1, 0], [1, 1, 0], [0, 0, 1]])
    >>> dpp.inclusion_probabilities().round(3).tolist()
    [0.333, 0.333, 0.5]
    >>> dpp.log_probability([0, 1])
    -inf
    >>> dpp.sample(2, random_state=0).tolist()
    [1, 2]
    """

    def __init__(self, kernel: Any) -> None:
        self.kernel = check_symmetric(kernel, "kernel")
        self.kernel.flags.writeable = False
        self._factor = _square_root(self.kernel, "kernel")
        self._eigenvectors, self._eigenvalues = _spectrum(self._factor)
        self.rank = len(self._eigenvalues)
        self._marginal_eigenvalues = self._eigenvalues / (1 + self._eigenvalues)

    @classmethod
    def from_marginal_kernel(cls, marginal_kernel: Any) -> Self:
        """Build the process that includes a subset A with probability ``det(K[A, A])``.

        Parameters
        ----------
        marginal_kernel : array-like of shape (n_items, n_items)
            The symmetric matrix K, with eigenvalues in [0, 1).

        Returns
        -------
        FiniteDPP
            Its `kernel` is ``K (I - K)⁻¹``.

        Examples
        --------
        >>> FiniteDPP.from_marginal_kernel([[0.75]]).kernel.round(3).tolist()
        [[3.0]]
        """
        matrix = check_symmetric(marginal_kernel, "marginal_kernel")
        vectors, values = _spectrum(_square_root(matrix, "marginal_kernel"))
        if values.max(initial=0) > 1 - _noise(len(matrix)):
            raise ValueError(
                f"marginal_kernel has the eigenvalue {values.max():.6g}, but an L-ensemble exists "
                "only if all are below 1. To sample from a projection K, whose eigenvalues are "
                "0 and 1, call dpp.sample(dpp.rank) on dpp = FiniteDPP(K)."
            )
        return cls(vectors * (values / (1 - values)) @ vectors.T)

    @classmethod
    def from_quality_similarity(cls, quality: Any, similarity: Any) -> Self:
        """Build the process with the kernel ``diag(quality) similarity diag(quality)``.

        Parameters
        ----------
        quality : array-like of shape (n_items,)
            Non-negative. A subset's probability is proportional to the product of its items'
            squared qualities, times the determinant of their similarities.
        similarity : array-like of shape (n_items, n_items)
            Symmetric and positive semi-definite, usually with ones on the diagonal.

        Returns
        -------
        FiniteDPP

        Examples
        --------
        >>> FiniteDPP.from_quality_similarity([1, 2], [[1, 0.5], [0.5, 1]]).kernel.tolist()
        [[1.0, 1.0], [1.0, 4.0]]
        """
        similarity = check_symmetric(similarity, "similarity")
        if np.shape(quality) != similarity.shape[:1]:
            raise ValueError(
                f"quality must have the shape {similarity.shape[:1]}; got {np.shape(quality)}."
            )
        quality = check_array(
            quality, dtype=float, ensure_2d=False, ensure_non_negative=True, input_name="quality"
        )
        return cls(similarity * np.outer(quality, quality))

    def marginal_kernel(self) -> np.ndarray:
        """Return ``K = L (L + I)⁻¹``, whose principal minors are inclusion probabilities.

        Returns
        -------
        ndarray of shape (n_items, n_items)
        """
        factor = self._marginal_factor(slice(None))
        return factor @ factor.T

    def inclusion_probabilities(self) -> np.ndarray:
        """Return each item's probability of being in a sample of any size.

        Returns
        -------
        ndarray of shape (n_items,)
            The diagonal of the marginal kernel. Its sum is the expected size of a sample.
        """
        return self._eigenvectors**2 @ self._marginal_eigenvalues

    def inclusion_probability(self, subset: Any) -> float:
        """Return the probability that a sample of any size holds all of `subset`.

        Parameters
        ----------
        subset : collection of int
            Distinct items, numbered from 0.

        Returns
        -------
        float
        """
        return float(np.exp(_log_volume(self._marginal_factor(self._check_subset(subset)))))

    def log_probability(self, subset: Any, *, given_size: bool = False) -> float:
        """Return the logarithm of the probability that a sample is exactly `subset`.

        Parameters
        ----------
        subset : collection of int
            Distinct items, numbered from 0.
        given_size : bool, default=False
            Condition on the size of the sample, as ``sample(len(subset))`` does.

        Returns
        -------
        float
            Minus infinity for an impossible subset.
        """
        items = self._check_subset(subset)
        log_minor = _log_volume(self._factor[items])
        if log_minor == -np.inf:
            return log_minor
        if given_size:
            return float(log_minor - self._log_polynomials(len(items))[-1, -1])
        return float(log_minor - np.log1p(self._eigenvalues).sum())

    def sample(self, size: int | None = None, *, random_state: Any = None) -> np.ndarray:
        """Draw one subset, exactly.

        Parameters
        ----------
        size : int, default=None
            Condition on this number of items (a k-DPP). By default the size is random.
        random_state : int, RandomState instance or None, default=None
            Pass one instance to many calls for a reproducible series of different samples.

        Returns
        -------
        ndarray of shape (size,)
            The items, in increasing order.
        """
        random = check_random_state(random_state)
        if size is None:
            chosen = np.flatnonzero(random.random(self.rank) < self._marginal_eigenvalues)
        else:
            check_scalar(size, "size", Integral, min_val=0)
            if size > self.rank:
                raise ValueError(f"size is {size}, but the kernel's rank is only {self.rank}.")
            chosen = self._choose_eigenvectors(size, random)
        return _sample_projection(self._eigenvectors[:, chosen], random)

    def _marginal_factor(self, items: np.ndarray | slice) -> np.ndarray:
        return self._eigenvectors[items] * np.sqrt(self._marginal_eigenvalues)

    def _log_polynomials(self, size: int) -> np.ndarray:
        """Entry [k, n] is ln of the sum of all products of k of the first n eigenvalues."""
        logs = np.log(self._eigenvalues)
        table = np.full((size + 1, self.rank + 1), -np.inf)
        table[0] = 0
        for k in range(1, size + 1):
            table[k, 1:] = np.logaddexp.accumulate(table[k - 1, :-1] + logs)
        return table

    def _choose_eigenvectors(self, size: int, random: np.random.RandomState) -> np.ndarray:
        """Draw `size` of them, with probability proportional to the product of the eigenvalues."""
        chosen, n_left = np.empty(size, dtype=np.intp), self.rank
        table = self._log_polynomials(size)
        for k in range(size, 0, -1):
            # Row k is, up to a factor, the distribution function of the last of k choices.
            level = table[k, n_left] + np.log1p(-random.random())
            chosen[k - 1] = n_left = int(np.searchsorted(table[k, :n_left], level)) - 1
        return chosen

    def _check_subset(self, subset: Any) -> np.ndarray:
        items = np.array(list(subset))
        if items.ndim != 1 or (items.size and items.dtype.kind not in "iu"):
            raise ValueError("subset must be a flat collection of integers that number the items.")
        if items.size and not 0 <= items.min() <= items.max() < len(self.kernel):
            raise ValueError(f"subset must hold items from 0 to {len(self.kernel) - 1}.")
        if len(np.unique(items)) < len(items):
            raise ValueError("subset holds an item more than once.")
        return items.astype(np.intp)


def _noise(n_items: int) -> float:
    """The relative size below which a computed eigenvalue cannot be told from zero."""
    return 4 * n_items * float(_EPSILON)


def _square_root(matrix: np.ndarray, name: str) -> np.ndarray:
    """Return F with independent columns and ``F @ F.T == matrix``, or refuse the matrix."""
    largest = np.abs(matrix).max()
    if largest == 0:
        return matrix[:, :0]
    # With a unit diagonal, items of low quality are not lost in the rounding of the best ones.
    lengths = np.sqrt((matrix.diagonal() / largest).clip(_EPSILON))
    values, vectors = np.linalg.eigh(matrix / largest / np.outer(lengths, lengths))
    vectors *= lengths[:, None]
    if (vectors**2 @ values.clip(max=0)).min() < -ROUNDING:
        raise ValueError(
            f"{name} is not positive semi-definite: its smallest eigenvalue is "
            f"{np.linalg.eigvalsh(matrix)[0]:.6g}."
        )
    kept = values > _noise(len(matrix)) * values[-1]
    factor = vectors[:, kept] * np.sqrt(values[kept] * largest)
    factor[matrix.diagonal() <= 0] = 0
    return factor


def _spectrum(factor: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the eigenvectors and the non-zero eigenvalues of ``factor @ factor.T``."""
    vectors, roots, _ = np.linalg.svd(factor, full_matrices=False)
    kept = roots**2 > 0
    return vectors[:, kept], roots[kept] ** 2


def _log_volume(rows: np.ndarray) -> float:
    """Return ``ln det(rows @ rows.T)``; minus infinity if the rows are linearly dependent."""
    if len(rows) == 0:
        return 0.0
    lengths = np.linalg.norm(rows, axis=1)
    if len(rows) > rows.shape[1] or not lengths.all():
        return -np.inf
    roots = np.linalg.svd(rows / lengths[:, None], compute_uv=False)
    if roots[-1] ** 2 < _noise(len(rows)):
        return -np.inf
    return float(2 * (np.log(roots).sum() + np.log(lengths).sum()))


def _sample_projection(basis: np.ndarray, random: np.random.RandomState) -> np.ndarray:
    """Draw one row for each orthonormal column, by its distance from the rows drawn so far."""
    size = basis.shape[1]
    items = np.empty(size, dtype=np.intp)
    directions = np.zeros((size, size))
    residuals = np.einsum("ij,ij->i", basis, basis)
    for step in range(size):
        cumulative = residuals.cumsum()
        items[step] = item = cumulative.searchsorted(random.random() * cumulative[-1], "right")
        direction = basis[item] - directions[:step] @ basis[item] @ directions[:step]
        directions[step] = direction / np.linalg.norm(direction)
        residuals = np.maximum(residuals - (basis @ directions[step]) ** 2, 0)
        residuals[item] = 0
    return np.sort(items)
