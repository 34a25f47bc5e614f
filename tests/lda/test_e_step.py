import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lda_reference import Steps, evidence_bound, infer_gamma, infer_tokens, second_moment_of_means
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.special import digamma, gammaln, softmax

from sktopic.lda._model.classification_loss import HingeLoss, SoftmaxLoss
from sktopic.lda._model.m_step import update_doc_topic_prior
from sktopic.lda._model.regression_loss import RegressionLoss


@given(
    n_topics=st.sampled_from([1, 2, 15, 16, 17, 32, 33, 50, 64, 70]),
    n_words=st.integers(1, 40),
    smallest_prior=st.sampled_from([0.01, 0.5, 30]),
    seed=st.integers(0, 1000),
)
@settings(max_examples=60, deadline=None, derandomize=True, database=None)
def test_a_step_equals_the_textbook_updates(n_topics, n_words, smallest_prior, seed):
    random = np.random.default_rng(seed)
    X = random.exponential(3, (11, n_words)) * (random.random((11, n_words)) < 0.6)
    topics = random.dirichlet(np.ones(n_words), n_topics)
    prior = smallest_prior * (1 + random.random(n_topics))
    weights = random.random(11) * 3
    steps = Steps(X, topics, prior, weights=weights)
    steps.run()
    gammas = prior + steps.topic_counts

    statistics = steps.run(learn_prior=True)

    word_counts, bound = np.zeros_like(topics), 0.0
    for document, counts in enumerate(X):
        for _ in range(2):
            phi = softmax(digamma(gammas[document])[:, None] + np.log(topics), axis=0)
            gammas[document] = prior + phi @ counts
        word_counts += weights[document] * phi * counts
        bound += weights[document] * evidence_bound(counts, topics, prior, gammas[document], phi)
    assert_allclose(prior + steps.topic_counts, gammas, rtol=1e-4)
    assert_allclose(statistics.word_counts[:, :n_topics].T, word_counts, rtol=1e-4, atol=1e-6)
    assert_allclose(statistics.topic_totals, word_counts.sum(axis=1), rtol=1e-4, atol=1e-6)
    assert_allclose(statistics.bound, bound, rtol=1e-4, atol=1e-5 * prior.sum() + 1e-2)
    log_theta = digamma(gammas) - digamma(gammas.sum(axis=1))[:, None]
    assert_allclose(statistics.sums["log_proportions"], weights @ log_theta, rtol=1e-4, atol=1e-6)


def corpus(length, n_documents=8):
    random = np.random.default_rng(0)
    topics = random.dirichlet(np.full(30, 0.3), 4) * 0.99 + 0.01 / 30
    proportions = random.dirichlet(np.ones(4), n_documents)
    X = random.multinomial(length, proportions @ topics)
    return X, topics, np.array([0.8, 1.0, 1.5, 2.0]), random


# The tilt uses the document's mean φ for each token's own, which matters less as N grows.
@pytest.mark.parametrize(("length", "tolerance"), [(8, 0.03), (150, 0.002)])
@pytest.mark.parametrize("bayesian", [False, True])
def test_regression_tilt_reaches_the_exact_fixed_point(length, tolerance, bayesian):
    X, topics, prior, random = corpus(length)
    y, mean = random.normal(size=len(X)).astype(np.float32), np.array([-2.0, -0.5, 1.0, 2.0])
    covariance = bayesian * (0.3 * np.eye(4) + np.outer(mean, mean)[::-1, ::-1] / 4)
    settings = {"C": 3.0, "epsilon": 0.2} if bayesian else {}
    target = RegressionLoss(
        coef=mean[None],
        covariance=covariance,
        noise=0.3,
        precision=1.0,
        bayesian=bayesian,
        **settings,
    )
    steps = Steps(X, topics, prior, y)
    statistics = steps.run(target, n_steps=300)

    second_moment = np.outer(mean, mean) + covariance
    multipliers = steps.multipliers[:, 1]
    phis = [
        infer_tokens(counts, value, topics, prior, mean, second_moment, 0.3, multiplier)
        for counts, value, multiplier in zip(X, y, multipliers, strict=True)
    ]
    means = np.array([phi.mean(axis=0) for phi in phis])
    assert_allclose(steps.topic_counts / length, means, atol=tolerance)
    untilted = np.array([infer_gamma(counts, topics, prior) - prior for counts in X]) / length
    assert np.abs(untilted - means).max() > 5 * tolerance

    moments = target._unpack_moments(statistics.loss)
    exact = sum(second_moment_of_means(phi) for phi in phis)
    assert_allclose(moments.zz, exact, atol=len(X) * max(tolerance, 0.3 / length))

    if bayesian:
        errors = y - steps.topic_counts / length @ mean
        outside, inside = np.abs(errors) > 0.201, np.abs(errors) < 0.199
        assert_allclose(multipliers[outside], 3 * np.sign(errors[outside]), rtol=1e-6)
        assert_allclose(multipliers[inside], 0)
        assert outside.any()
        assert not outside.all()


def test_target_weight_multiplies_the_tilt():
    X, topics, prior, random = corpus(40)
    y, results = random.normal(size=len(X)).astype(np.float32), []
    for weight, noise in [(5.0, 1.0), (1.0, 0.2)]:
        target = RegressionLoss.initialize(
            np.array([[-1.0, 1, 0, 0]]), precision=0.0, bayesian=False
        )
        steps = Steps(X, topics, prior, y)
        steps.run(RegressionLoss(**vars(target) | {"weight": weight, "noise": noise}))
        results.append(steps.topic_counts)
    assert_allclose(*results, rtol=1e-5)


@pytest.mark.parametrize("length", [8, 150])
@pytest.mark.parametrize("loss", ["softmax", "hinge"])
def test_classification_tilt_reaches_its_fixed_point(length, loss):
    X, topics, prior, random = corpus(length)
    y, coef = random.integers(3, size=len(X)), 2 * random.normal(size=(3, 4))
    own = np.eye(3)[y]
    if loss == "softmax":
        target = SoftmaxLoss(coef=coef, precision=1.0, weight=6.0)
    else:
        target = HingeLoss(coef=coef, precision=1.0, C=6.0, margin=0.5)
    steps = Steps(X, topics, prior, y)
    steps.run(target, n_steps=500)

    scores, multipliers = steps.topic_counts / length @ coef.T, steps.multipliers
    if loss == "softmax":
        assert_allclose(multipliers, 6 * (own - softmax(scores, axis=1)), atol=1e-3)
    else:
        mu, violations = 6 * own - multipliers, scores + 0.5 * (1 - own)
        assert mu.min() > -1e-5
        assert_allclose(mu.sum(axis=1), 6, rtol=1e-5)
        assert_allclose(mu * (violations.max(axis=1, keepdims=True) - violations), 0, atol=1e-3)
    for counts, tokens, tilt in zip(
        X, steps.topic_counts, multipliers @ coef / length, strict=True
    ):
        phi = softmax((digamma(prior + tokens) + tilt)[:, None] + np.log(topics), axis=0)
        assert_allclose(tokens, phi @ counts, rtol=1e-3, atol=1e-3)


def test_newton_steps_find_the_most_likely_prior():
    truth = np.array([0.05, 0.4, 1.0, 7.0])
    mean_logs = np.log(np.random.default_rng(0).dirichlet(truth, 5000)).mean(axis=0)

    def loss(logs):
        prior = np.exp(logs)
        return gammaln(prior).sum() - gammaln(prior.sum()) - prior @ mean_logs

    prior = np.full(4, 30.0)
    for _ in range(60):
        prior, before = update_doc_topic_prior(prior, mean_logs), prior
        assert loss(np.log(prior)) <= loss(np.log(before)) + 1e-12
    assert_allclose(prior, np.exp(minimize(loss, np.zeros(4)).x), rtol=1e-3)
