"""Diverse clustering beside scikit-learn's twins, on generated points and on its digits."""

import warnings
from collections.abc import Iterator

import numpy as np
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture

from benchmarks.protocol import Row, Run, seconds
from sktopic.cluster import DPPGaussianMixture, DPPKMeans

SIZES = (30, 300)


def points(dtype: type = np.float64) -> np.ndarray:
    """Twenty overlapping groups, so that components are redundant and the prior has work to do."""
    X, _ = make_blobs(100_000, 36, centers=20, center_box=(-1, 1), random_state=0)
    return X.astype(dtype)


def compare(ours, theirs, X: np.ndarray, repeats: int) -> Row:
    """Time whole fits from one given start, taking turns, and divide by their iterations."""
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        for model in (ours, theirs):
            model.fit(X[:300])  # Compile, and start the threads.
        times = [[seconds(m.fit, X) / m.n_iter_ for m in (ours, theirs)] for _ in range(repeats)]
    mine, twin = 1000 * np.median(times, axis=0)
    return {"sktopic, ms": mine, "scikit-learn, ms": twin, "ratio": mine / twin}


def kmeans(run: Run) -> Iterator[Row]:
    """DPPKMeans on 100,000 × 36 points: time per iteration, over 20 iterations."""
    for dtype, diversity in [(np.float64, 0.1), (np.float64, 10), (np.float32, 0.1)]:
        X = points(dtype)
        for k in SIZES:
            settings = {"init": X[:k], "max_iter": 20, "tol": 0}
            models = DPPKMeans(k, diversity=diversity, **settings), KMeans(k, **settings)
            figures = compare(*models, X, repeats=3)
            yield {"data": X.dtype.name, "diversity": f"{diversity:g}", "K": k, **figures}


def time_mixture(form: str, k: int, max_iter: int) -> Row:
    X = points()
    unit = {"full": np.eye(36), "diag": np.ones(36), "spherical": 1.0}[form]
    settings = {
        "covariance_type": form,
        "weights_init": np.full(k, 1 / k),
        "means_init": X[:k],
        "precisions_init": np.array([unit] * k),
        "max_iter": max_iter,
        "tol": 0,
    }
    models = DPPGaussianMixture(k, **settings), GaussianMixture(k, **settings)
    return {"covariance": form, "K": k, "iterations": max_iter, **compare(*models, X, repeats=1)}


def mixture(run: Run) -> Iterator[Row]:
    """DPPGaussianMixture on 100,000 × 36 points: time per iteration."""
    for form in ("spherical", "diag"):
        for k in SIZES:
            yield time_mixture(form, k, max_iter=10)
    yield time_mixture("full", 30, max_iter=10)


def large_mixture(run: Run) -> Iterator[Row]:
    """The same with 300 full covariances."""
    if run.slow_peers:
        yield time_mixture("full", 300, max_iter=3)


PARTS = [kmeans, mixture, large_mixture]
