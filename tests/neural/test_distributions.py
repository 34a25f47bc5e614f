"""The latent distributions against SciPy's functions and quadrature, at shapes from 1e-3 to 1e3."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import integrate, special, stats

from sktopic.neural._beta import BetaSticks, implicit_gradients
from sktopic.neural._gaussian import standard_normal
from sktopic.neural._kumaraswamy import KumaraswamySticks
from sktopic.neural._latent import LogisticNormal
from sktopic.neural._special import pad
from sktopic.neural._sticks import break_sticks

SHAPES = np.geomspace(1e-3, 1e3, 7)
PAIRS = np.array(list(product(SHAPES, SHAPES)), np.float32).T.copy()


def beta_logit_quantile(a, b, level):
    """Beyond the range of a float, the distribution function is x^a / (a B(a, b))."""
    logs = []
    for first, second, tail in (a, b, level), (b, a, 1 - level):
        far = (np.log(tail * first) + special.betaln(first, second)) / first
        near = np.log(special.betaincinv(first, second, tail).clip(1e-300))
        logs.append(np.where(far < -300, far, near))
    return logs[0] - logs[1]


def test_implicit_gradients_are_those_of_the_quantile_function():
    shapes = np.geomspace(1e-3, 1e3, 13)
    levels = [0.001, 0.02, 0.2, 0.5, 0.8, 0.98, 0.999]
    a, b, level = (grid.reshape(1, -1) for grid in np.meshgrid(shapes, shapes, levels))
    up, down = 1 + 1e-5, 1 - 1e-5
    by_a = beta_logit_quantile(a * up, b, level) - beta_logit_quantile(a * down, b, level)
    by_b = beta_logit_quantile(a, b * up, level) - beta_logit_quantile(a, b * down, level)
    actual = implicit_gradients(pad(beta_logit_quantile(a, b, level)), pad(a, 1), pad(b, 1))
    assert_allclose(actual[:, :, : a.size], [by_a / (2e-5 * a), by_b / (2e-5 * b)], rtol=2e-3)


def beta_divergence(a, b, prior):
    """Integrate over asinh of the logit, which has room for both narrow peaks and long tails."""
    grid, step = np.linspace(-12, 12, 40_001, retstep=True)
    log_x, log_rest = special.log_expit(np.sinh(grid)), special.log_expit(-np.sinh(grid))
    log_q = a * log_x + b * log_rest - special.betaln(a, b)
    log_p = prior * (log_x + log_rest) - special.betaln(prior, prior)
    return step * np.sum(np.exp(log_q) * (log_q - log_p) * np.cosh(grid))


def kumaraswamy_divergence(a, b, prior):
    """Integrate over ln e, where e = -b ln(1 - s^a) is exponential."""
    grid, step = np.linspace(-40, 4, 20_001, retstep=True)
    noise = np.exp(grid)
    t = np.minimum(noise / b, 500)
    log_x = np.where(t < 1, np.log(-np.expm1(-t)), np.log1p(-np.exp(-t.clip(1)))) / a
    log_rest = np.log(-np.expm1(log_x)) - (noise / b - t)
    log_q = np.log(a * b) + (a - 1) * log_x - (b - 1) * noise / b
    log_p = (prior - 1) * (log_x + log_rest) - special.betaln(prior, prior)
    return step * np.sum(noise * np.exp(-noise) * (log_q - log_p))


@pytest.mark.parametrize("prior", [1e-3, 0.3, 5.0, 1e3])
@pytest.mark.parametrize(
    ("kind", "reference"),
    [(BetaSticks, beta_divergence), (KumaraswamySticks, kumaraswamy_divergence)],
)
def test_stick_divergences_match_quadrature(kind, reference, prior):
    expected = [reference(a, b, prior) for a, b in PAIRS.T.astype(float)]
    assert_allclose(kind(2, prior).divergence(PAIRS), expected, rtol=1e-4, atol=2e-3)


@pytest.mark.parametrize("variance", SHAPES)
def test_gaussian_divergence_matches_quadrature(variance):
    q, p = stats.norm(0.7, variance**0.5), stats.norm(0, (0.5 / 0.3) ** 0.5)
    x = np.linspace(*q.interval(1 - 1e-12), 2001)
    expected = 2 * integrate.trapezoid(q.pdf(x) * (q.logpdf(x) - p.logpdf(x)), x)
    outputs = np.array([[0.7], [0.7], [np.log(variance)], [np.log(variance)]], np.float32)
    assert_allclose(LogisticNormal(2, 0.3).divergence(outputs), expected, rtol=1e-5)


def test_gaussian_noise_is_normal_and_independent():
    noise = standard_normal(3, 16_000, np.random.default_rng(0))
    assert min(stats.kstest(row, "norm").pvalue for row in noise) > 0.01
    assert_allclose(np.corrcoef([*noise, *noise**2]), np.eye(6), atol=0.04)


def test_the_drawn_kumaraswamy_divergence_is_unbiased():
    sticks, shapes = KumaraswamySticks(3, 0.8), np.array([[2.0], [0.1], [0.2]], np.float32)
    drawn = sticks.draw(shapes.repeat(40_000, axis=1), np.random.default_rng(0))[1]
    assert abs(drawn.mean() - sticks.divergence(shapes)[0]) < 4 * stats.sem(drawn)


def test_beta_sticks_break_into_a_dirichlet_with_unbiased_gradients():
    shapes = np.array([0.05, 2.0, 0.6, 9.0], np.float32)
    columns = shapes[:, None].repeat(40_000, axis=1)
    logits, _, backward = BetaSticks(4, 1.0).draw(columns, np.random.default_rng(0))
    pieces, backward_to_logits = break_sticks(logits)
    for piece, shape in zip(pieces[1:], shapes[1:], strict=True):
        assert stats.kstest(piece, stats.beta(shape, shapes.sum() - shape).cdf).pvalue > 0.01

    values = np.array([3.0, -1.0, 2.0, 0.5], np.float32)
    gradients = backward(backward_to_logits(values[:, None] + 0 * pieces), 0.0)
    expected = (values - values @ shapes / shapes.sum()) / shapes.sum()
    assert (abs(gradients.mean(axis=1) - expected) < 4 * stats.sem(gradients, axis=1)).all()


@pytest.mark.parametrize(("a", "b"), [(0.3, 0.4), (2.0, 30.0), (1e3, 1e3)])
def test_kumaraswamy_draws_follow_their_distribution(a, b):
    shapes = np.array([[a], [b]], np.float32).repeat(5000, axis=1)
    logits = KumaraswamySticks(2, 1.0).draw(shapes, np.random.default_rng(0))[0][0]
    levels = 1 - (-np.expm1(a * special.log_expit(logits.astype(float)))) ** b
    assert stats.kstest(levels, "uniform").pvalue > 0.01


@pytest.mark.parametrize("kind", [BetaSticks, KumaraswamySticks])
@settings(derandomize=True, database=None, deadline=None)
@given(exponents=st.lists(st.floats(-3, 3), min_size=1, max_size=40))
def test_any_shapes_give_proportions_and_finite_gradients(kind, exponents):
    shapes = (10 ** np.array(exponents, np.float32))[:, None].repeat(21, axis=1)
    sticks = kind(len(shapes), 0.3)
    logits, divergences, backward = sticks.draw(shapes, np.random.default_rng(0))
    pieces, backward_to_logits = break_sticks(logits)
    assert_allclose(pieces.sum(axis=0), 1, rtol=1e-5)
    assert_allclose(break_sticks(sticks.mean_logits(shapes.astype(float)))[0].sum(0), 1, rtol=1e-5)
    assert np.isfinite(divergences).all()
    assert np.isfinite(backward(backward_to_logits(1 / pieces), -1.0)).all()
    assert (sticks.divergence(shapes) > -0.01).all()
