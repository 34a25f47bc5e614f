"""Codes for missing values take a component of their own and change nothing else."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score

from sktopic import DPPGaussianMixture, DPPKMeans

POINTS, GROUPS = make_blobs(1000, centers=5, n_features=4, random_state=0)
places = pytest.mark.parametrize("place", [np.s_[0], np.s_[0, 1], np.s_[:10]])


def spoiled(points, place, code):
    points = points.copy()
    points[place] = code
    return points


@places
@pytest.mark.parametrize("code", [999_999_999, -1e12, 9.97e36])
@pytest.mark.parametrize("form", ["full", "diag", "spherical"])
def test_the_mixture_keeps_its_clusters(form, place, code):
    # A flag and a constant have no spread of their own to set against the code.
    points = np.column_stack([POINTS, GROUPS % 2, np.ones(len(POINTS))])
    model = DPPGaussianMixture(6, covariance_type=form, random_state=0)
    model.fit(spoiled(points, place, code))
    assert adjusted_rand_score(GROUPS, model.predict(points)) > 0.99
    assert model.covariances_[model.weights_ > 0.1].max() < 1.5


@places
@pytest.mark.parametrize("code", [99_999, 999_999_999, -1e14])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_k_means_keeps_its_centres_and_its_scale(dtype, place, code):
    points = spoiled(POINTS, place, code).astype(dtype)
    start = np.array([POINTS[group == GROUPS][-1] for group in range(5)])
    model = DPPKMeans(6, init=np.vstack([points[:1], start])).fit(points)
    ordinary = points[model.labels_ > 0]
    clean = DPPKMeans(5, init=start).fit(ordinary)
    assert_allclose(model.cluster_centers_[1:], clean.cluster_centers_, atol=0.05)
    assert_allclose(model.inertia_, clean.inertia_, rtol=0.01)
    assert_allclose(model.kernel_scale_, clean.kernel_scale_, rtol=0.01)
    assert_allclose(model.score(points), -model.inertia_, rtol=1e-4)


def test_the_prior_still_acts_beside_a_centre_far_beyond_the_precision_of_the_others():
    start = POINTS[:8]
    clean = DPPKMeans(8, diversity=500, diversity_scale="absolute", kernel_scale=1, init=start)
    beside = clone(clean).set_params(n_clusters=9, init=np.vstack([start, [1e30] * 4]))
    beside.fit(np.vstack([POINTS, [1e30] * 4]))
    assert_allclose(beside.cluster_centers_[:8], clean.fit(POINTS).cluster_centers_, atol=0.01)
