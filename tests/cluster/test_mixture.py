import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import approx_fprime
from scipy.special import softmax
from scipy.stats import multivariate_normal
from sklearn.datasets import make_blobs
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture

from sktopic.cluster import DPPGaussianMixture
from sktopic.dpp import gaussian_kernel

X = make_blobs(1200, n_features=2, centers=3, cluster_std=[1, 2, 1], random_state=0)[0]
X = X @ [[1, 0.5], [0, 1]]
PRECISIONS = {"full": [[[2, 1], [1, 1]]] * 4, "diag": [[2, 1]] * 4, "spherical": [1, 2, 3, 4]}
forms = pytest.mark.parametrize("form", PRECISIONS)


def assert_same_fit(ours, theirs):
    assert (ours.n_iter_, ours.converged_) == (theirs.n_iter_, theirs.converged_)
    for name in ("weights_", "means_", "covariances_", "precisions_", "precisions_cholesky_"):
        assert getattr(ours, name).shape == getattr(theirs, name).shape
        assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-9)
    assert_allclose(ours.lower_bound_, theirs.lower_bound_)
    assert_array_equal(ours.predict(X), theirs.predict(X))
    for method in ("predict_proba", "score_samples", "score", "aic", "bic"):
        assert_allclose(getattr(ours, method)(X), getattr(theirs, method)(X), atol=1e-9)


@forms
@pytest.mark.parametrize(
    "parameters",
    [
        {},
        {"init_params": "k-means++", "n_init": 3},
        {"init_params": "random", "reg_covar": 0.1},
        {"init_params": "random_from_data"},
        {"means_init": X[:4]},
        {"max_iter": 0},
    ],
)
def test_without_diversity_it_is_a_gaussian_mixture(form, parameters):
    parameters = {"covariance_type": form, "random_state": 0, **parameters}
    ours = DPPGaussianMixture(4, diversity=0, **parameters).fit(X)
    theirs = GaussianMixture(4, **parameters).fit(X)
    assert_same_fit(ours, theirs)
    assert_allclose(ours.sample(20)[0], theirs.sample(20)[0])


@forms
def test_given_and_warm_starts_are_those_of_a_gaussian_mixture(form):
    parameters = {
        "covariance_type": form,
        "weights_init": [0.1, 0.2, 0.3, 0.4],
        "means_init": X[:4],
        "precisions_init": PRECISIONS[form],
        "warm_start": True,
        "max_iter": 2,
    }
    models = DPPGaussianMixture(4, diversity=0, **parameters), GaussianMixture(4, **parameters)
    for model in 2 * models:
        with pytest.warns(ConvergenceWarning):
            model.fit(X)
    assert_same_fit(*models)


@forms
def test_the_fit_is_a_stationary_point_of_the_stated_objective(form):
    model = DPPGaussianMixture(
        3, diversity=0.5, kernel_power=0.7, covariance_type=form, reg_covar=0, tol=1e-13
    )
    model.set_params(max_iter=2000, random_state=0).fit(X[:300])

    def objective(flat):
        weights, means = softmax(flat[:3]), flat[3:9].reshape(3, 2)
        covariances = flat[9:].reshape(model.covariances_.shape)
        if form == "full":
            covariances = (covariances + covariances.transpose(0, 2, 1)) / 2
        gaussians = map(multivariate_normal, means, covariances)
        density = weights @ [gaussian.pdf(X[:300]) for gaussian in gaussians]
        kernel = gaussian_kernel(means, covariances, 0.7) + 1e-5 * np.eye(3)
        return np.log(density).mean() + 0.5 / 3 * np.linalg.slogdet(kernel)[1]

    found = np.concatenate([np.log(model.weights_), model.means_, model.covariances_], axis=None)
    assert_allclose(model.lower_bound_, objective(found))
    assert_allclose(approx_fprime(found, objective), 0, atol=1e-5)


@pytest.mark.parametrize("seed", range(3))
def test_spare_components_stop_overlapping_and_lose_weight(seed):
    points, groups = make_blobs(600, centers=[[0, 0], [8, 0], [0, 8]], random_state=0)
    plain, diverse = (
        DPPGaussianMixture(6, diversity=d, tol=1e-5, max_iter=500, random_state=seed).fit(points)
        for d in (0, 10)
    )
    overlaps = [np.triu(gaussian_kernel(m.means_, m.covariances_), 1) for m in (plain, diverse)]
    assert overlaps[1].max() < overlaps[0].max() / 3
    assert np.sort(diverse.weights_)[:3].sum() < np.sort(plain.weights_)[:3].sum()
    agreements = [adjusted_rand_score(groups, m.predict(points)) for m in (plain, diverse)]
    assert agreements[1] > agreements[0]


@pytest.mark.parametrize("form", ["full", "diag"])
def test_each_feature_may_have_its_own_unit(form):
    units = np.array([1e-6, 1e6])
    model = DPPGaussianMixture(4, covariance_type=form, init_params="random_from_data")
    expected = model.set_params(random_state=0).fit(X).means_
    assert_allclose(model.fit(X * units).means_ / units, expected, atol=1e-6)


@forms
@pytest.mark.parametrize("n_distant", [1, 300])
def test_distant_points_do_not_widen_the_other_components(form, n_distant):
    points, _ = make_blobs(600, centers=[[0, 0], [10, 0]], random_state=0)
    points = np.vstack([points, np.full((n_distant, 2), 999_999)])
    start = {"means_init": [[0, 0], [10, 0], points[-1]], "weights_init": [0.4, 0.4, 0.2]}
    precisions = [PRECISIONS[form][0]] * 3
    ours, theirs = (
        model(3, covariance_type=form, precisions_init=precisions, reg_covar=floor, **start)
        for model, floor in [(DPPGaussianMixture, "auto"), (GaussianMixture, 1e-2)]
    )
    assert_allclose(
        ours.fit(points).covariances_[:2], theirs.fit(points).covariances_[:2], atol=0.02
    )


@pytest.mark.parametrize("seed", range(20))
def test_points_that_differ_only_by_rounding_still_fit(seed):
    rng = np.random.default_rng(seed)
    points = rng.normal(size=(3, 5))[rng.integers(3, size=300)] + rng.normal(0, 1e-15, (300, 5))
    model = DPPGaussianMixture(2, diversity=10, random_state=seed).fit(points)
    assert np.linalg.eigvalsh(model.covariances_).min() > 0


@forms
def test_identical_components_part(form):
    start = {"weights_init": [0.25] * 4, "means_init": np.zeros((4, 2))}
    precisions = [PRECISIONS[form][0]] * 4
    model = DPPGaussianMixture(4, covariance_type=form, precisions_init=precisions, **start)
    model.set_params(random_state=0).fit(X)
    assert np.linalg.det(gaussian_kernel(model.means_, model.covariances_)) > 0.1


def test_a_large_reg_covar_does_not_lower_the_objective():
    model = DPPGaussianMixture(5, reg_covar=3, tol=0, max_iter=500, random_state=0).fit(X)
    assert np.diff(model.objective_history_).min(initial=0) >= 0


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"n_components": 2000}, "n_samples >= n_components"),
        ({"covariance_type": "tied"}, "covariance_type"),
        ({"weights_init": [0.5]}, "sum to 1"),
        ({"means_init": [[0, 0, 0]]}, "means_init has the shape"),
        ({"means_init": [[0, np.nan]]}, "NaN"),
        ({"precisions_init": [[[1, 2], [2, 1]]]}, "not positive definite"),
    ],
)
def test_bad_parameters_are_refused(parameters, message):
    with pytest.raises(ValueError, match=message):
        DPPGaussianMixture(**parameters).fit(X)


@forms
@pytest.mark.parametrize("diversity", [0, 1])
def test_collapse_without_regularisation_is_explained(form, diversity):
    model = DPPGaussianMixture(covariance_type=form, diversity=diversity, reg_covar=0)
    with pytest.raises(ValueError, match="Raise reg_covar"):
        model.fit(np.ones((5, 2)))
