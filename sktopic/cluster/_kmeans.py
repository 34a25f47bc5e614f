"""k-means whose centres repel each other."""

import warnings
from numbers import Real
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.utils import check_array, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from sktopic._base import RowIndexMixin, fitting
from sktopic._blas import single_threaded_blas
from sktopic._progress import Progress
from sktopic._sklearn import Interval, StrOptions, check_sample_weight
from sktopic._validation import _check_structure, check_memory
from sktopic.cluster._base import DiverseClustering, Prior, check_magnitude, middle
from sktopic.cluster._lloyd import Clustering, lloyd
from sktopic.cluster._partition import Partition, nearest, spread_out_rows

# The smallest σ², as a share of the data's variance: the inertia is not known more exactly.
_SMALLEST_VARIANCE = 1e-12
# Starts that reach the same clusters differ by rounding, and the first of them is kept.
_SAME_OBJECTIVE = 1e-9


class DPPKMeans(
    RowIndexMixin,
    ClassNamePrefixFeaturesOutMixin,
    TransformerMixin,
    ClusterMixin,
    DiverseClustering,
):
    """k-means with a determinantal prior that keeps the centres apart.

    It minimises ``inertia / 2σ² - Λ ln det R``, where ``R[i, j] = exp(-ρ |μ_i - μ_j|² / 4σ²)``.
    With ``diversity=0`` it equals :class:`sklearn.cluster.KMeans`.

    Parameters
    ----------
    n_clusters : int, default=8
        The number of centres.
    diversity : float, default=0.1
        The strength of the prior.
    diversity_scale : {"relative", "absolute"}, default="relative"
        Λ is `diversity` times the samples (or their weight) per cluster, or `diversity` itself.
    kernel_power : float, default=0.5
        The power ρ of the kernel. A lower one makes distant centres repel too.
    kernel_scale : "auto" or float, default="auto"
        The length σ. "auto" is the smallest root mean square, over the iterations, of the
        coordinates' distances from their centres. It follows the units of the data.
    init : {"k-means++", "random"}, callable or array-like, default="k-means++"
        How to choose the first centres, or those centres, of shape (n_clusters, n_features). A
        callable takes ``(X, n_clusters, random_state)``.
    n_init : "auto" or int, default="auto"
        The number of starts, of which the best is kept. "auto" is 10 for a random or callable
        `init` and 1 otherwise. Given centres are used once.
    max_iter : int, default=300
        The most iterations of one start.
    tol : float, default=1e-4
        Stop when the squares of the centres' moves sum to this share of the features' mean
        variance, which unlike in KMeans leaves out extreme rows.
    verbose : int, default=0
        Show a progress bar.
    random_state : int, RandomState instance or None, default=None
        Seeds the starts.
    copy_x : bool, default=True
        Accepted as by KMeans, with no effect: X is never written to.
    algorithm : {"lloyd", "elkan"}, default="lloyd"
        Accepted as by KMeans, with no effect: both name ways to the same result.
    n_jobs : int, default=None
        The number of threads, which does not change the result. None is as many as KMeans uses.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
        The centres. Under the prior they are not the means of their clusters.
    labels_ : ndarray of shape (n_samples,)
        Each training sample's nearest centre.
    inertia_ : float
        The weighted sum of squared distances to those centres.
    diversity_ : float
        The Λ that was used.
    kernel_scale_ : float
        The σ that was used.
    objective_history_ : ndarray of shape (n_iter_,)
        The penalised log-likelihood per sample after each iteration; it never falls.
    n_iter_ : int
        The number of iterations of the best start.
    converged_ : bool
        Whether that start met `tol`.
    n_features_in_ : int
        The number of features.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if X had any.

    Examples
    --------
    >>> X = [[-3], [-1], [1], [3]]
    >>> DPPKMeans(2, diversity=0, init=[[-1], [1]]).fit(X).cluster_centers_.tolist()
    [[-2.0], [2.0]]
    >>> DPPKMeans(2, diversity=10, init=[[-1], [1]]).fit(X).cluster_centers_.round(1).tolist()
    [[-2.2], [2.2]]
    """

    _parameter_constraints = {
        **KMeans._parameter_constraints,
        **DiverseClustering._parameter_constraints,
        "kernel_scale": [StrOptions({"auto"}), Interval(Real, 1e-100, 1e100, closed="both")],
    }

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        diversity: float = 0.1,
        diversity_scale: str = "relative",
        kernel_power: float = 0.5,
        kernel_scale: float | str = "auto",
        init: Any = "k-means++",
        n_init: int | str = "auto",
        max_iter: int = 300,
        tol: float = 1e-4,
        verbose: int = 0,
        random_state: Any = None,
        copy_x: bool = True,
        algorithm: str = "lloyd",
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.diversity = diversity
        self.diversity_scale = diversity_scale
        self.kernel_power = kernel_power
        self.kernel_scale = kernel_scale
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.verbose = verbose
        self.random_state = random_state
        self.copy_x = copy_x
        self.algorithm = algorithm
        self.n_jobs = n_jobs

    @fitting
    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Find the centres.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The points.
        y : None
            Ignored.
        sample_weight : array-like of shape (n_samples,), default=None
            How many times each point counts.

        Returns
        -------
        self
        """
        X = self._check_points(X, reset=True)
        weights = _check_weights(sample_weight, X)
        (n_samples, n_features), k = X.shape, self.n_clusters
        if n_samples < k:
            raise ValueError(f"n_samples={n_samples} should be >= n_clusters={k}.")
        prior = self._make_prior(weights.sum() / k)
        check_memory(8 * k * (8 * n_features + (6 * k if prior.strength else 0)), f"{k:,} centres")

        centred, origin = _centre(X, X)
        random = check_random_state(self.random_state)
        best = None
        with self._threads() as threads:
            partition = Partition(centred, weights, threads)
            for _ in range(self._n_starts()):
                start = self._first_centers(centred, origin, weights, random)
                result = self._iterate(partition, start, prior)
                if best is None or result.history[-1] > best.history[-1] + _SAME_OBJECTIVE:
                    best = result
        assert best is not None

        n_used = np.count_nonzero(np.bincount(best.labels))
        if n_used < k:
            warnings.warn(
                f"Number of distinct clusters ({n_used}) found smaller than n_clusters ({k}). "
                "X may have too few distinct points, or diversity may be too high.",
                ConvergenceWarning,
                stacklevel=3,
            )
        self.cluster_centers_ = (best.centers + origin).astype(X.dtype)
        self.labels_, self.inertia_ = best.labels, best.inertia
        self.diversity_, self.kernel_scale_ = prior.strength, float(np.sqrt(best.variance))
        self.objective_history_ = np.array(best.history)
        self.n_iter_, self.converged_ = len(best.history), best.converged
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Return the number of each point's nearest centre.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The points.

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        centred, centers = self._around_centers(self._check_points(X))
        with self._threads() as threads:
            return nearest(centred, centers, threads)[0]

    def transform(self, X: Any) -> np.ndarray:
        """Return each point's distance to each centre.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The points.

        Returns
        -------
        ndarray of shape (n_samples, n_clusters)
        """
        X = self._check_points(X)
        with single_threaded_blas():
            return euclidean_distances(*self._around_centers(X)).astype(X.dtype, copy=False)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Return minus the inertia of X. The prior has no part in it.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The points.
        y : None
            Ignored.
        sample_weight : array-like of shape (n_samples,), default=None
            How many times each point counts.

        Returns
        -------
        float
        """
        centred, centers = self._around_centers(self._check_points(X))
        with self._threads() as threads:
            partition = Partition(centred, _check_weights(sample_weight, centred), threads)
            partition.assign(centers)
        return -partition.inertia

    def _check_points(self, X: Any, reset: bool = False) -> Any:
        if not reset:
            check_is_fitted(self)
        if sparse.issparse(X):
            _check_structure(X)
        X = validate_data(self, X, reset=reset, accept_sparse="csr", dtype=[np.float64, np.float32])
        check_magnitude(X.data if sparse.issparse(X) else X, fitting=reset)
        return X

    def _around_centers(self, X: Any) -> tuple[Any, np.ndarray]:
        centred, origin = _centre(X, self.cluster_centers_)
        return centred, self.cluster_centers_.astype(np.float64) - origin

    def _n_starts(self) -> int:
        if not (isinstance(self.init, str) or callable(self.init)):
            return 1
        if self.n_init == "auto":
            return 1 if self.init == "k-means++" else 10
        return int(self.n_init)

    def _first_centers(
        self, centred: Any, origin: np.ndarray, weights: np.ndarray, random: np.random.RandomState
    ) -> np.ndarray:
        """Choose as KMeans does, so that the same seed gives the same start."""
        k = self.n_clusters
        if callable(self.init):
            centers = self.init(centred, k, random_state=random)
        elif not isinstance(self.init, str):
            centers = self.init
        elif self.init == "random":
            centers = centred[random.choice(len(weights), k, False, weights / weights.sum())]
        else:
            centers = centred[spread_out_rows(centred, k, weights, random)]
        centers = check_array(centers, accept_sparse="csr", dtype=np.float64, input_name="init")
        if centers.shape != (k, len(origin)):
            raise ValueError(
                f"The initial centers have the shape {centers.shape}, but n_clusters and X call "
                f"for {(k, len(origin))}."
            )
        centers = centers.toarray() if sparse.issparse(centers) else centers
        return centers if isinstance(self.init, str) or callable(self.init) else centers - origin

    def _iterate(self, partition: Partition, start: np.ndarray, prior: Prior) -> Clustering:
        if self.kernel_scale == "auto":
            variance_range = (_SMALLEST_VARIANCE * partition.variance or 1.0, np.inf)
        else:
            variance_range = (float(self.kernel_scale) ** 2,) * 2
        tolerance = self.tol * partition.variance
        with Progress(type(self).__name__, self.max_iter, self.verbose) as progress:
            return lloyd(
                partition, start, prior, variance_range, self.max_iter, tolerance, progress.update
            )

    @property
    def _n_features_out(self) -> int:
        return len(self.cluster_centers_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _centre(X: Any, around: Any) -> tuple[Any, np.ndarray]:
    """Return a copy of X whose distances round little, and the origin that it is measured from."""
    if sparse.issparse(X):
        # Shifting would fill it, so it gets more precision instead.
        X = sparse.csr_array(X, dtype=np.float64, copy=True)
        X.sum_duplicates()
        if max(X.nnz, *X.shape) < 2**31:  # scikit-learn's distances may refuse wider indices.
            X.indices, X.indptr = X.indices.astype(np.int32), X.indptr.astype(np.int32)
        return X, np.zeros(X.shape[1])
    origin = middle(around).astype(X.dtype)
    return np.subtract(X, origin, order="C"), origin


def _check_weights(sample_weight: Any, X: Any) -> np.ndarray:
    weights = check_sample_weight(sample_weight, X, dtype=np.float64, ensure_non_negative=True)
    if not weights.any():
        raise ValueError("Sample weights must not all be zero.")
    return weights
