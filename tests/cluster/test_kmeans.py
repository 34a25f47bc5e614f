import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.optimize import approx_fprime
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.datasets import load_iris, make_blobs
from sklearn.exceptions import ConvergenceWarning

from sktopic.cluster import DPPKMeans

X = make_blobs(400, n_features=3, centers=4, cluster_std=2, random_state=0)[0]
WEIGHTS = np.random.default_rng(0).uniform(0.1, 3, len(X))


def first_rows(X, n_clusters, random_state):
    return X[random_state.permutation(X.shape[0])[:n_clusters]]


@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["unweighted", "weighted"])
@pytest.mark.parametrize("container", [np.array, sparse.csr_array, np.float32])
@pytest.mark.parametrize(
    "parameters",
    [
        {},
        {"init": "random"},
        {"n_init": 4, "tol": 0},
        {"init": X[:6], "max_iter": 2},
        {"init": np.vstack([X[:4], X[0], [1e3] * 3])},
    ],
)
def test_without_diversity_it_is_kmeans(parameters, container, weights):
    points = container(X)
    ours = DPPKMeans(6, diversity=0, random_state=0, **parameters)
    theirs = KMeans(6, random_state=0, **parameters)
    for model in (ours, theirs):
        model.fit(points, sample_weight=weights)
    tolerance = 1e-3 if container is np.float32 else 1e-9
    assert ours.n_iter_ == theirs.n_iter_
    assert ours.cluster_centers_.dtype == theirs.cluster_centers_.dtype
    assert_array_equal(ours.labels_, theirs.labels_)
    assert_array_equal(ours.predict(points), theirs.labels_)
    assert_allclose(ours.cluster_centers_, theirs.cluster_centers_, atol=tolerance)
    assert_allclose(ours.transform(points), theirs.transform(points), atol=tolerance)
    assert_allclose(ours.inertia_, theirs.inertia_, rtol=tolerance)
    assert_allclose(ours.score(points[:50]), theirs.score(points[:50]), rtol=tolerance)


def test_a_callable_start_is_used_as_by_kmeans():
    ours = DPPKMeans(5, diversity=0, init=first_rows, random_state=0).fit(X)
    assert_array_equal(ours.labels_, KMeans(5, init=first_rows, random_state=0).fit(X).labels_)


@pytest.mark.parametrize("kernel_scale", ["auto", 1.5])
@pytest.mark.parametrize("power", [0.5, 1])
def test_the_fit_is_a_stationary_point_of_the_stated_objective(power, kernel_scale):
    model = DPPKMeans(
        6, diversity=2, kernel_power=power, kernel_scale=kernel_scale, tol=0, random_state=0
    ).fit(X, sample_weight=WEIGHTS)
    variance = model.kernel_scale_**2
    assert model.converged_
    assert model.diversity_ == pytest.approx(2 * WEIGHTS.sum() / 6)

    def objective(flat):
        centers = flat.reshape(6, 3)
        kernel = np.exp(-power * cdist(centers, centers, "sqeuclidean") / (4 * variance))
        inertia = WEIGHTS @ cdist(X, centers, "sqeuclidean").min(axis=1)
        prior = model.diversity_ * np.linalg.slogdet(kernel + 1e-5 * np.eye(6))[1]
        per_sample = (prior - inertia / (2 * variance)) / WEIGHTS.sum()
        return per_sample - 1.5 * np.log(2 * np.pi * variance)

    assert_allclose(model.objective_history_[-1], objective(model.cluster_centers_))
    assert_allclose(approx_fprime(model.cluster_centers_.ravel(), objective), 0, atol=1e-6)


def test_whole_weights_are_repeated_points():
    counts = np.random.default_rng(0).integers(0, 4, len(X))
    model = DPPKMeans(6, diversity=1, init=X[:6], tol=1e-12)
    repeated = model.fit(X.repeat(counts, axis=0)).cluster_centers_
    assert_allclose(model.fit(X, sample_weight=counts).cluster_centers_, repeated, atol=1e-5)


@pytest.mark.parametrize("index_type", [np.int32, np.int64])
@pytest.mark.parametrize("layout", ["csr", "csc", "coo", "bsr", "lil", "dok"])
def test_sparse_points_give_the_same_centres(layout, index_type):
    dense = load_iris().data * (np.random.default_rng(0).random((150, 4)) < 0.6)
    points = sparse.csr_matrix(dense)
    points.indices, points.indptr = (a.astype(index_type) for a in (points.indices, points.indptr))
    model = DPPKMeans(4, diversity=1, random_state=0)
    expected = model.fit(dense).cluster_centers_
    assert_allclose(model.fit(points.asformat(layout)).cluster_centers_, expected, atol=1e-8)


def test_repeated_sparse_entries_are_summed_and_left_alone():
    points = sparse.csr_array(([1.0, 1, 4], [0, 0, 0], [0, 2, 3]), shape=(2, 1))
    assert DPPKMeans(1).fit(points).inertia_ == pytest.approx(2)
    assert points.nnz == 3


def test_close_clusters_are_found_beside_a_distant_one():
    centers = [[0, 0], [10, 0], [1e6, 0]]
    points, labels = make_blobs(300, centers=centers, random_state=0)
    model = DPPKMeans(3, init=centers).fit(points)
    means = [points[labels == k].mean(axis=0) for k in range(3)]
    assert_allclose(model.cluster_centers_, means, atol=1e-3)


def test_too_few_distinct_points_give_a_warning():
    points = np.repeat([[0.0], [1.0]], 5, axis=0)
    with pytest.warns(ConvergenceWarning, match=r"distinct clusters \(2\)"):
        model = DPPKMeans(4, random_state=0).fit(points)
    assert model.inertia_ == pytest.approx(0, abs=1e-9)


def test_bad_input_is_refused():
    corrupt = sparse.csr_array(X)
    corrupt.indices[0] = 99
    for model, arguments, message in [
        (DPPKMeans(5), (X[:4],), "n_samples=4"),
        (DPPKMeans(5, init=X[:4]), (X,), r"shape \(4, 3\)"),
        (DPPKMeans(kernel_scale=0), (X,), "kernel_scale"),
        (DPPKMeans(), (X, None, -WEIGHTS), "Negative"),
        (DPPKMeans(), (np.float32(1e20 * X),), "Rescale X"),
        (DPPKMeans(), (corrupt,), "corrupt"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.fit(*arguments)
