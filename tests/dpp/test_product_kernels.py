import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import softmax
from scipy.stats import multivariate_normal

from sktopic.dpp import (
    discrete_kernel,
    gaussian_kernel,
    gaussian_log_det,
    gram_log_det,
    log_det,
    topic_log_det,
)

quick = settings(derandomize=True, database=None, deadline=None, max_examples=15)
seeds, powers = st.integers(0, 1000), st.floats(0.2, 2)
forms = pytest.mark.parametrize("form", ["shared", "spherical", "diag", "full"])


def gaussians(form, n_items, d, rng):
    """Return means, covariances in the given form, and the same as matrices."""
    means = rng.normal(size=(n_items, d))
    if form == "full":
        factors = rng.normal(size=(n_items, d, d)) / 2
        matrices = factors @ factors.transpose(0, 2, 1) + np.eye(d) / 2
        return means, matrices, matrices
    shape = {"shared": None, "spherical": (n_items,), "diag": (n_items, d)}[form]
    variances = rng.uniform(0.5, 2, shape)
    diagonals = np.broadcast_to(np.transpose(variances), (d, n_items)).T
    return means, variances, diagonals[:, :, None] * np.eye(d)


def normalised(kernel):
    return kernel / np.sqrt(np.outer(kernel.diagonal(), kernel.diagonal()))


def slope(function, point, direction, step=1e-6):
    return (function(point + step * direction) - function(point - step * direction)) / (2 * step)


@forms
@pytest.mark.parametrize("power", [0.3, 0.5, 2])
def test_gaussian_kernel_agrees_with_numerical_integration(form, power):
    means, covariances, matrices = gaussians(form, 3, 2, np.random.default_rng(0))
    axis, spacing = np.linspace(-15, 15, 201, retstep=True)
    grid = np.stack(np.meshgrid(axis, axis), axis=-1).reshape(-1, 2)
    densities = [multivariate_normal(*pair).pdf(grid) for pair in zip(means, matrices, strict=True)]
    powered = np.array(densities) ** power
    integrals = powered @ powered.T * spacing**2
    assert_allclose(gaussian_kernel(means, covariances, power, normalize=False), integrals)
    assert_allclose(gaussian_kernel(means, covariances, power), normalised(integrals))


@forms
@quick
@given(seeds, powers, st.integers(1, 5), st.integers(1, 4))
def test_gaussian_gradients_agree_with_finite_differences(form, seed, power, n_items, d):
    rng = np.random.default_rng(seed)
    means, covariances, _ = gaussians(form, n_items, d, rng)
    move, stretch, _ = gaussians(form, n_items, d, rng)

    def value(means, covariances):
        kernel = gaussian_kernel(means, covariances, power)
        return np.linalg.slogdet(kernel + 0.01 * np.eye(n_items))[1]

    result, by_means, by_covariances = gaussian_log_det(means, covariances, power, ridge=0.01)
    assert np.shape(by_covariances) == np.shape(covariances)
    assert_allclose(result, value(means, covariances), atol=1e-12)
    along_means = slope(lambda m: value(m, covariances), means, move)
    along_covariances = slope(lambda c: value(means, c), covariances, stretch)
    assert_allclose(np.vdot(by_means, move), along_means, atol=1e-6)
    assert_allclose(np.vdot(by_covariances, stretch), along_covariances, atol=1e-6)


@forms
def test_gaussian_kernel_ignores_units_and_origin(form):
    means, covariances, _ = gaussians(form, 4, 3, np.random.default_rng(0))
    moved = gaussian_kernel(1e-40 * (means + 1e6), 1e-80 * covariances)
    assert_allclose(moved, gaussian_kernel(means, covariances))


@quick
@given(seeds, powers)
def test_discrete_kernel_is_the_sum_over_outcomes(seed, power):
    rows = np.random.default_rng(seed).dirichlet(np.ones(6), 4)
    sums = np.array([[((p * q) ** power).sum() for p in rows] for q in rows])
    assert_allclose(discrete_kernel(7 * rows, power, normalize=False), sums)
    assert_allclose(discrete_kernel(rows, power), normalised(sums))


@quick
@given(seeds, powers, st.integers(1, 8))
def test_topic_gradient_agrees_with_finite_differences(seed, power, n_topics):
    logits, direction = np.random.default_rng(seed).normal(size=(2, n_topics, 6))

    def value(logits):
        kernel = discrete_kernel(softmax(logits, axis=1), power)
        return np.linalg.slogdet(kernel + 0.01 * np.eye(n_topics))[1]

    result, gradient = topic_log_det(softmax(logits, axis=1), power, ridge=0.01)
    assert_allclose(result, value(logits), atol=1e-12)
    assert_allclose(np.vdot(gradient, direction), slope(value, logits, direction), atol=1e-6)


def test_log_det_agrees_with_numpy_and_leaves_its_input_alone():
    factor = np.random.default_rng(0).normal(size=(4, 6))
    kernel = np.asfortranarray(factor @ factor.T)
    value, gradient = log_det(kernel, ridge=0.5)
    assert_allclose(kernel, factor @ factor.T)
    assert_allclose(value, np.linalg.slogdet(kernel + np.eye(4) / 2)[1])
    assert_allclose(gradient, np.linalg.inv(kernel + np.eye(4) / 2))


def test_coinciding_items_have_a_finite_log_det():
    expected = np.log((3 + 1e-5) * 1e-10)
    assert_allclose(gram_log_det(np.ones((3, 3)))[0], expected)
    assert_allclose(gaussian_log_det(np.ones((3, 2)), [np.eye(2)] * 3)[0], expected)


@pytest.mark.parametrize(
    ("function", "arguments", "message"),
    [
        (log_det, ([[1, 0.5], [0, 1]],), "not symmetric"),
        (log_det, ([[1, 2], [2, 1]],), "not positive definite"),
        (discrete_kernel, ([[1, -1]],), "Negative"),
        (discrete_kernel, ([[0, 0]],), "row of zeros"),
        (discrete_kernel, ([[1, 1]], 0), "kernel_power"),
        (gaussian_kernel, ([[0, 0]], 0), "covariances"),
        (gaussian_kernel, ([[0, 0]], [[1, 0]]), "must be positive"),
        (gaussian_kernel, ([[0, 0]], [1, 1]), "must have the shape"),
        (gaussian_kernel, ([[0, 0]], [[[1, 0.5], [0, 1]]]), "not symmetric"),
        (gaussian_log_det, ([[0, 0]], [[[1, 2], [2, 1]]]), "not positive definite"),
    ],
)
def test_bad_input_is_refused(function, arguments, message):
    with pytest.raises(ValueError, match=message):
        function(*arguments)
