"""Each topic has one word here, so no tilt can move the features and only the solvers work."""

from dataclasses import replace

import numpy as np
import pytest
from lda_reference import Steps
from numpy.testing import assert_allclose
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC, LinearSVR

from sktopic.lda._model.classification_loss import HingeLoss, SoftmaxLoss
from sktopic.lda._model.regression_loss import RegressionLoss

TOPICS, PRIOR = np.eye(5) + 1e-18, np.ones(5)
SIDES = np.array([[-1.0, -1, -1, 1, 1]])


@pytest.fixture
def features():
    random = np.random.default_rng(0)
    lengths = random.integers(5, 40, 80)
    X = random.multinomial(lengths, random.dirichlet(np.full(5, 0.5), 80))
    means = X / lengths[:, None]
    y = means @ np.linspace(-2, 2, 5) + 0.3 * random.normal(size=80)
    # E[AᵀA], with each token's φφᵀ replaced by its document's.
    variances = np.diag(1 / lengths @ means) - means.T / lengths @ means
    return X, means, y.astype(np.float32), means.T @ means + variances


def test_slda_step_is_least_squares_under_q(features):
    X, A, y, second = features
    target = RegressionLoss.initialize(SIDES, precision=0.0, bayesian=False, weight=3.0)
    target = target.update(Steps(X, TOPICS, PRIOR, y).run(target).loss)
    coef = np.linalg.solve(second, A.T @ y)
    assert_allclose(target.coef[0], coef, atol=1e-4)
    assert_allclose(target.noise, (y @ y - 2 * y @ A @ coef + coef @ second @ coef) / 80, rtol=1e-4)


@pytest.mark.parametrize(("C", "epsilon"), [(0.5, 0.1), (20.0, 0.0), (5.0, 0.4)])
def test_medlda_step_solves_the_support_vector_regression(features, C, epsilon):
    X, A, y, second = features
    target = RegressionLoss.initialize(SIDES, precision=1.0, bayesian=True, C=C, epsilon=epsilon)
    steps = Steps(X, TOPICS, PRIOR, y)
    for _ in range(1500):
        free = target.update(steps.run(target).loss)
        target = replace(free, noise=0.5)

    covariance = np.linalg.inv(np.eye(5) + second / 0.5)
    factor, centre = np.linalg.cholesky(covariance), covariance @ A.T @ y / 0.5
    svr = LinearSVR(C=C, epsilon=epsilon, fit_intercept=False, tol=1e-9, max_iter=10**6)
    mean = centre + factor @ svr.fit(A @ factor, y - A @ centre).coef_
    assert_allclose(target.covariance, covariance, rtol=1e-4, atol=1e-7)
    assert_allclose(target.coef[0], mean, atol=3e-3)
    assert_allclose(covariance @ A.T @ (steps.multipliers[:, 1] + y / 0.5), mean, atol=2e-2)
    fitted = np.trace(second @ (np.outer(mean, mean) + covariance))
    assert_allclose(free.noise, (y @ y - 2 * y @ A @ mean + fitted) / 80, rtol=1e-2)


def solve(X, y, target):
    steps = Steps(X, TOPICS, PRIOR, y)
    for _ in range(3000):
        target = target.update(steps.run(target).loss)
    return target.coef, steps.multipliers


@pytest.mark.parametrize(("C", "margin"), [(0.3, 1.0), (5.0, 1.0), (5.0, 4.0)])
def test_hinge_target_solves_the_crammer_singer_svm(features, C, margin):
    X, A, y, _ = features
    labels = np.digitize(y, [-0.7, 0, 0.7])
    target = HingeLoss.initialize(np.eye(4, 5), 1.5 * margin, precision=1.0, C=C, margin=margin)
    coef, multipliers = solve(X, labels, target)
    svm = LinearSVC(
        C=C / margin, multi_class="crammer_singer", fit_intercept=False, tol=1e-9, max_iter=10**6
    )
    assert_allclose(coef / margin, svm.fit(A, labels).coef_, atol=1e-2)
    assert_allclose(multipliers.T @ A, coef, atol=2e-2)


def test_softmax_target_solves_the_logistic_regression(features):
    X, A, y, _ = features
    labels = np.digitize(y, [-0.5, 0.5])
    coef, _ = solve(X, labels, SoftmaxLoss.initialize(np.eye(3, 5), 1.0, precision=2.0, weight=6.0))
    reference = LogisticRegression(C=3.0, fit_intercept=False, tol=1e-9).fit(A, labels)
    assert_allclose(coef, reference.coef_, atol=1e-3)
