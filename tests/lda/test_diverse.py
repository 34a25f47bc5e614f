from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import approx_fprime
from scipy.special import softmax
from scipy.stats import entropy

import sktopic
from sktopic._simd import padded_copy
from sktopic._threads import Threads
from sktopic.dpp import topic_log_det
from sktopic.dpp._cross_kl import bounded_cross_kl
from sktopic.lda._model.dpp_prior import DPPPrior, run_conjugate_gradients
from sktopic.lda._model.m_step import Topics, to_components
from sktopic.metrics import cross_kl_divergence


def log_det(topics, power):
    features = topics**power / np.linalg.norm(topics**power, axis=1, keepdims=True)
    return np.linalg.slogdet(features @ features.T + 1e-5 * np.eye(len(topics)))[1]


def m_steps(counts, dpp_prior, n_steps, prior=0.1):
    n_topics = len(counts)
    topics = dpp_prior.apply_to(Topics.from_weights(counts.T + prior, prior, Threads()))
    for _ in range(n_steps):
        topics = topics.update(padded_copy(counts.T), counts.sum(axis=1), Threads())
        yield to_components(topics.table, n_topics), topics


@pytest.mark.parametrize("power", [0.25, 0.5, 2.0])
def test_gradient_matches_finite_differences(power):
    logits = np.random.default_rng(0).normal(size=(3, 7))
    value, gradient = topic_log_det(softmax(logits, axis=1), power)
    numerical = approx_fprime(logits.ravel(), lambda x: log_det(softmax(x.reshape(3, 7), 1), power))
    assert value == pytest.approx(log_det(softmax(logits, axis=1), power))
    assert_allclose(gradient.ravel(), numerical, atol=1e-5)


def test_plain_step_normalises_the_counts():
    counts = np.random.default_rng(0).exponential(size=(3, 20))
    topics = Topics.from_weights(np.ones((20, 3)), 0.1, Threads())
    topics = topics.update(padded_copy(counts.T), counts.sum(axis=1), Threads())
    expected = (counts + 0.1) / (counts + 0.1).sum(axis=1, keepdims=True)
    assert_allclose(topics.table[:, :3].T, expected, rtol=1e-6)
    assert topics.compute_objective() == pytest.approx(0.1 * np.log(expected).sum(), rel=1e-6)


@pytest.mark.parametrize("strength", [10.0, 300.0, 3000.0])
def test_closed_form_agrees_with_conjugate_gradients(strength):
    counts = np.random.default_rng(0).exponential(10, size=(4, 30))
    *_, (closed, _) = m_steps(counts, DPPPrior(strength, 0.5), 300)
    start = counts / counts.sum(axis=1, keepdims=True)
    searched, _ = run_conjugate_gradients(start, counts + 0.1, DPPPrior(strength, 0.5), 500)
    assert_allclose(closed, searched, atol=5e-4)
    assert np.abs(closed - start).max() > 1e-3


@given(
    shape=st.tuples(st.integers(1, 20), st.integers(1, 30)),
    strength=st.sampled_from([1e-3, 1.0, 1e3, 1e6, 1e10]),
    power=st.sampled_from([0.5, 0.5, 0.3, 1.0]),
    coincide=st.booleans(),
    seed=st.integers(0, 100),
)
@settings(max_examples=80, deadline=None, derandomize=True, database=None)
def test_every_step_ascends(shape, strength, power, coincide, seed):
    counts = np.random.default_rng(seed).gamma(0.3, 30, size=shape)
    if coincide:
        counts[-1] = counts[0]
    values = [
        np.vdot(counts + 0.1, np.log(components)) + strength * log_det(components, power)
        for components, _ in m_steps(counts, DPPPrior(strength, power), 6)
    ]
    assert np.isfinite(values).all()
    # Singular kernels magnify float32 rounding by the reciprocal of their ridge.
    rounding = 0.05 if coincide or shape[0] >= shape[1] else 1e-4
    assert np.diff(values).min() > -1e-6 * counts.sum() - rounding * strength * shape[0]


@pytest.mark.parametrize("power", [0.5, 1.0])
def test_divergence_rises_with_the_prior(data, power):
    divergences = [
        cross_kl_divergence(
            sktopic.DPPMedLDARegressor(
                6, diversity=diversity, kernel_power=power, word_weighting=None, random_state=0
            ).fit(*data)
        )
        for diversity in (0, 0.1, 1, 10)
    ]
    assert (np.diff(divergences) > 0).all()


@pytest.mark.parametrize("strength", [1e-10, 1e5, 1e10])
@pytest.mark.parametrize("power", [0.5, 1.0])
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_any_strength_gives_finite_topics(data, strength, power):
    model = sktopic.DPPMedLDARegressor(
        diversity=strength, diversity_scale="absolute", kernel_power=power, max_iter=30
    ).fit(*data)
    assert model.diversity_ == strength
    assert model.components_.min() > 0
    assert_allclose(model.components_.sum(axis=1), 1)
    assert np.isfinite(model.predict(data[0])).all()


def test_relative_strength_counts_tokens_per_topic(data):
    model = sktopic.DPPLDATransformer(4, diversity=0.3, random_state=0).fit(data[0])
    assert model.diversity_ == pytest.approx(0.3 * model.weight_counts(data[0]).sum() / 4)


@pytest.mark.parametrize("name", ["LDATransformer", "MedLDARegressor", "MedLDAClassifier"])
def test_no_diversity_is_the_plain_twin(data, name):
    plain = getattr(sktopic, name)(4, word_weighting="damped", random_state=0).fit(*data)
    diverse = getattr(sktopic, f"DPP{name}")(4, diversity=0, random_state=0).fit(*data)
    assert_array_equal(plain.components_, diverse.components_)
    assert_array_equal(getattr(plain, "coef_", 0), getattr(diverse, "coef_", 0))


def test_bounded_cross_kl_has_a_bound_and_its_gradient():
    logits = np.random.default_rng(0).normal(size=(3, 7))

    def reference(logits):
        topics = softmax(logits.reshape(3, 7), axis=1)
        pairs = [entropy(p, q) + entropy(q, p) for p, q in combinations(topics, 2)]
        return np.log(1 - np.exp(-np.array(pairs) / 4)).sum()

    value, gradient = bounded_cross_kl(softmax(logits, axis=1))
    assert value == pytest.approx(reference(logits), abs=1e-3)
    assert_allclose(gradient.ravel(), approx_fprime(logits.ravel(), reference), atol=1e-3)
    assert -1e-3 < bounded_cross_kl(np.eye(3, 7) + 1e-20)[0] <= 0


def test_the_cross_kl_prior_parts_the_topics(data):
    model = sktopic.DPPLDATransformer(6, diversity_measure="cross_kl", random_state=0)
    plain, diverse = (
        cross_kl_divergence(model.set_params(diversity=d).fit(data[0])) for d in (0, 1)
    )
    assert plain < diverse
    assert np.diff(model.objective_history_).min() > -2e-6
