"""A Gaussian mixture whose components repel each other."""

import math
import warnings
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture
from sklearn.utils import check_array, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from sktopic._base import fitting
from sktopic._progress import Progress
from sktopic._sklearn import StrOptions
from sktopic._validation import check_memory
from sktopic.cluster._base import DiverseClustering, blocks, check_magnitude, middle
from sktopic.cluster._covariances import FORMS, REG_COVAR, ROUNDING, automatic_floor
from sktopic.cluster._em import BLOCK_SIZE, EM, Fit, Mixture, posterior
from sktopic.cluster._kmeans import DPPKMeans
from sktopic.cluster._partition import spread_out_rows
from sktopic.dpp._checks import check_covariances


class DPPGaussianMixture(DiverseClustering, GaussianMixture):
    """A Gaussian mixture with a determinantal prior against overlapping components.

    It maximises the log-likelihood plus ``Λ ln det R``, where R is
    :func:`sktopic.dpp.gaussian_kernel` of the components. With ``diversity=0`` it equals
    :class:`sklearn.mixture.GaussianMixture`, whose methods it has. The prior has no part in
    `score`, `aic` and `bic`.

    Parameters
    ----------
    n_components : int, default=1
        The number of Gaussians.
    diversity : float, default=0.1
        The strength of the prior.
    diversity_scale : {"relative", "absolute"}, default="relative"
        Λ is `diversity` times the samples per component, or `diversity` itself.
    kernel_power : float, default=0.5
        The power ρ of the kernel. A lower one makes distant components repel too.
    covariance_type : {"full", "diag", "spherical"}, default="full"
        Each component has a covariance matrix, a variance for each feature, or one variance.
    tol : float, default=1e-3
        Stop when the objective per sample changes by less than this.
    reg_covar : "auto" or float, default="auto"
        Added to the variances that the data give each component. "auto" is 1e-6 of each feature's
        variance, wide gaps between its values aside, so that neither units nor outliers matter.
        With ``diversity=0`` it is GaussianMixture's plain 1e-6.
    max_iter : int, default=100
        The most EM iterations of one start.
    n_init : int, default=1
        The number of starts, of which the best is kept.
    init_params : {"kmeans", "k-means++", "random", "random_from_data"}, default="kmeans"
        How to choose the first responsibilities, as in GaussianMixture.
    weights_init : array-like of shape (n_components,), default=None
        The first weights, in place of those from `init_params`.
    means_init : array-like of shape (n_components, n_features), default=None
        The first means.
    precisions_init : array-like, default=None
        The first inverse covariances, in the shape of `covariances_`.
    random_state : int, RandomState instance or None, default=None
        Seeds the starts and `sample`.
    warm_start : bool, default=False
        Start from the last fit.
    verbose : int, default=0
        Show a progress bar.
    verbose_interval : int, default=10
        Accepted as by GaussianMixture, with no effect: the bar is redrawn by time.
    n_jobs : int, default=None
        The number of threads, which does not change the result. None is as many as
        scikit-learn's KMeans uses.

    Attributes
    ----------
    weights_ : ndarray of shape (n_components,)
        The weights. The prior can drive those of redundant components to nearly zero.
    means_ : ndarray of shape (n_components, n_features)
        The means.
    covariances_ : ndarray
        Of shape (n_components, n_features, n_features) if "full", (n_components, n_features) if
        "diag", and (n_components,) if "spherical".
    precisions_ : ndarray
        Their inverses.
    precisions_cholesky_ : ndarray
        The upper triangular W with ``W @ W.T`` equal to each precision.
    diversity_ : float
        The Λ that was used.
    objective_history_ : ndarray of shape (n_iter_,)
        The penalised log-likelihood per sample at each E-step.
    lower_bounds_ : list of float
        The same values, under GaussianMixture's name.
    lower_bound_ : float
        The last of them.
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
    One Gaussian is enough for these points, and the prior leaves the other little weight.

    >>> X = np.random.RandomState(0).normal(size=(500, 2))
    >>> mixture = DPPGaussianMixture(2, diversity=1, tol=1e-4, max_iter=500, random_state=0).fit(X)
    >>> bool(mixture.weights_.min() < 0.1)
    True
    """

    _parameter_constraints = {
        **GaussianMixture._parameter_constraints,
        **DiverseClustering._parameter_constraints,
        "covariance_type": [StrOptions(set(FORMS))],
        "reg_covar": [StrOptions({"auto"}), *GaussianMixture._parameter_constraints["reg_covar"]],
    }

    def __init__(
        self,
        n_components: int = 1,
        *,
        diversity: float = 0.1,
        diversity_scale: str = "relative",
        kernel_power: float = 0.5,
        covariance_type: str = "full",
        tol: float = 1e-3,
        reg_covar: float | str = "auto",
        max_iter: int = 100,
        n_init: int = 1,
        init_params: str = "kmeans",
        weights_init: Any = None,
        means_init: Any = None,
        precisions_init: Any = None,
        random_state: Any = None,
        warm_start: bool = False,
        verbose: int = 0,
        verbose_interval: int = 10,
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(
            n_components,
            covariance_type=covariance_type,
            tol=tol,
            reg_covar=reg_covar,
            max_iter=max_iter,
            n_init=n_init,
            init_params=init_params,
            weights_init=weights_init,
            means_init=means_init,
            precisions_init=precisions_init,
            random_state=random_state,
            warm_start=warm_start,
            verbose=verbose,
            verbose_interval=verbose_interval,
        )
        self.diversity = diversity
        self.diversity_scale = diversity_scale
        self.kernel_power = kernel_power
        self.n_jobs = n_jobs

    @fitting
    def fit(self, X: Any, y: Any = None) -> Self:
        """Estimate the mixture by EM.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The points.
        y : None
            Ignored.

        Returns
        -------
        self
        """
        warm = self.warm_start and hasattr(self, "converged_")
        X = validate_data(self, X, reset=not warm, dtype=np.float64, ensure_min_samples=2)
        check_magnitude(X, fitting=True)
        (n_samples, d), k, form = X.shape, self.n_components, FORMS[self.covariance_type]
        if n_samples < k:
            raise ValueError(
                f"Expected n_samples >= n_components, but got n_components={k} and "
                f"n_samples={n_samples}."
            )
        prior = self._make_prior(n_samples / k)
        n_values = 16 * k * (d + math.prod(form.shape(d))) + (6 * k * k if prior.strength else 0)
        check_memory(8 * n_values, f"{k:,} components with {d:,} features")

        origin = middle(X)
        centred = np.subtract(X, origin, order="C")
        given = self._given_start(origin, warm)
        random = check_random_state(self.random_state)
        try:
            with self._threads() as threads:
                em = EM(centred, form, *self._variance_floor(centred), prior, threads)
                # The last fit's objective says nothing about convergence under another prior.
                last = self.lower_bound_ if warm and not prior.strength else -np.inf
                fits = (
                    self._iterate(em, self._start(em, X, given, random), last)
                    for _ in range(1 if warm else self.n_init)
                )
                best = max(fits, key=lambda fit: fit.history[-1:])
                whiteners = form.whiteners(best.mixture.covariances)
                precisions = form.invert(best.mixture.covariances)
        except np.linalg.LinAlgError as error:
            raise ValueError(
                "A component's covariance is ill-defined, as happens when it collapses on a few "
                "points. Raise reg_covar or lower n_components."
            ) from error

        if self.max_iter and not best.converged:
            warnings.warn(
                f"The best start did not converge in {self.max_iter} iterations. Raise max_iter "
                "or tol.",
                ConvergenceWarning,
                stacklevel=3,
            )
        self.weights_, self.means_ = best.mixture.weights, best.mixture.means + origin
        self.covariances_ = form.public(best.mixture.covariances).copy()
        self.precisions_ = form.public(precisions)
        self.precisions_cholesky_ = form.public(whiteners)
        self.diversity_ = prior.strength
        self.objective_history_, self.lower_bounds_ = np.array(best.history), best.history
        self.lower_bound_: float = best.history[-1] if best.history else -np.inf
        self.n_iter_, self.converged_ = len(best.history), best.converged
        return self

    def fit_predict(self, X: Any, y: Any = None) -> np.ndarray:
        """Estimate the mixture and return each point's most probable component.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The points.
        y : None
            Ignored.

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        return self.fit(X).predict(X)

    def predict(self, X: Any) -> np.ndarray:
        """Return each point's most probable component.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The points.

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        return self._infer(X, lambda responsibilities, _: responsibilities.argmax(axis=0))

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the probability that each point came from each component.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The points.

        Returns
        -------
        ndarray of shape (n_samples, n_components)
        """
        return self._infer(X, lambda responsibilities, _: responsibilities.T)

    def score_samples(self, X: Any) -> np.ndarray:
        """Return the mixture's log-density at each point.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The points.

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        return self._infer(X, lambda _, log_likelihoods: log_likelihoods)

    def _infer(self, X: Any, keep: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> np.ndarray:
        check_is_fitted(self)
        X = validate_data(self, X, reset=False, dtype=np.float64)
        check_magnitude(X, fitting=False)
        origin, form = self.means_[self.weights_.argmax()], FORMS[self.covariance_type]
        with self._threads() as threads:
            means = self.means_ - origin
            infer = posterior(X - origin, form, self.weights_, means, self.precisions_cholesky_)
            parts = threads.map(lambda rows: keep(*infer(rows)), blocks(len(X), BLOCK_SIZE))
        return np.concatenate(parts)

    def _variance_floor(self, centred: np.ndarray) -> tuple[np.ndarray, float]:
        if self.reg_covar != "auto":
            return np.full(centred.shape[1], float(self.reg_covar)), 0.0
        if self.diversity == 0:
            return np.full(centred.shape[1], REG_COVAR), 0.0
        return automatic_floor(centred), ROUNDING

    def _given_start(self, origin: np.ndarray, warm: bool) -> dict[str, np.ndarray]:
        """Return the fields of the first mixture that the user or the last fit has set."""
        k, d, form = self.n_components, len(origin), FORMS[self.covariance_type]
        given = {}
        for field, shape in [("weights", ()), ("means", (d,)), ("precisions", form.shape(d))]:
            name = f"{field}_" if warm else f"{field}_init"
            values = getattr(self, name)
            if values is None:
                continue
            if np.shape(values) != (k, *shape):
                raise ValueError(
                    f"{name} has the shape {np.shape(values)}, but n_components, covariance_type "
                    f"and X call for {(k, *shape)}."
                )
            if field == "precisions":
                given["covariances"] = form.invert(check_covariances(values, k, d, name))
            else:
                given[field] = check_array(
                    values, dtype=np.float64, ensure_2d=False, copy=True, input_name=name
                )
        if "means" in given:
            given["means"] -= origin
        weights = given.get("weights", np.ones(1))
        if weights.min() < 0 or abs(weights.sum() - 1) > 1e-6:
            raise ValueError("weights_init must be non-negative and sum to 1.")
        return given

    def _start(
        self, em: EM, X: np.ndarray, given: dict[str, np.ndarray], random: np.random.RandomState
    ) -> Mixture:
        if len(given) == len(Mixture._fields):
            start = Mixture(**given)
        else:
            start = em.start(self._first_responsibilities(X, random))._replace(**given)
        return em.separate(start, random) if em.prior.strength else start

    def _first_responsibilities(
        self, X: np.ndarray, random: np.random.RandomState
    ) -> Callable[[slice], np.ndarray]:
        """Choose as GaussianMixture does, so that the same seed gives the same start."""
        k = self.n_components
        if self.init_params == "random":
            shares = random.uniform(size=(len(X), k))
            return lambda rows: shares[rows].T / shares[rows].sum(axis=1)
        labels = np.full(len(X), -1)
        if self.init_params == "kmeans":
            labels = DPPKMeans(k, diversity=0, random_state=random, n_jobs=self.n_jobs).fit_predict(
                X
            )
        elif self.init_params == "k-means++":
            labels[spread_out_rows(X - middle(X), k, None, random)] = np.arange(k)
        else:
            labels[random.choice(len(X), size=k, replace=False)] = np.arange(k)
        return lambda rows: (labels[rows] == np.arange(k)[:, None]).astype(np.float64)

    def _iterate(self, em: EM, start: Mixture, objective: float) -> Fit:
        with Progress(type(self).__name__, self.max_iter, self.verbose) as progress:
            return em.run(start, objective, self.max_iter, self.tol, progress.update)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.array_api_support = False
        return tags
