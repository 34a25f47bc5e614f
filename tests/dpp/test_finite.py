from collections import Counter
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import chisquare

from sktopic.dpp import FiniteDPP, gaussian_kernel

quick = settings(derandomize=True, database=None, deadline=None, max_examples=30)


def random_kernel(n_items, rank, seed=0):
    factor = np.random.default_rng(seed).normal(size=(n_items, rank))
    return factor @ factor.T


kernels = st.builds(random_kernel, st.integers(1, 6), st.integers(0, 7), st.integers(0, 1000))


def subsets(n_items):
    return [s for size in range(n_items + 1) for s in combinations(range(n_items), size)]


def minors(kernel, chosen):
    return np.array([np.linalg.det(kernel[np.ix_(s, s)]) if s else 1.0 for s in chosen])


@quick
@given(kernels)
def test_probabilities_are_normalised_minors_and_sum_to_one(kernel):
    dpp, every = FiniteDPP(kernel), subsets(len(kernel))
    probabilities = np.exp([dpp.log_probability(s) for s in every])
    assert_allclose(probabilities.sum(), 1)
    expected = minors(kernel, every) / np.linalg.det(kernel + np.eye(len(kernel)))
    assert_allclose(probabilities, expected, atol=1e-12)
    assert dpp.rank == np.linalg.matrix_rank(kernel)
    for size in range(dpp.rank + 1):
        logs = [dpp.log_probability(s, given_size=True) for s in every if len(s) == size]
        assert_allclose(np.exp(logs).sum(), 1)


@quick
@given(kernels)
def test_inclusion_is_the_sum_over_supersets(kernel):
    dpp, every = FiniteDPP(kernel), subsets(len(kernel))
    weights = minors(kernel, every)
    expected = [weights[[set(s) <= set(t) for t in every]].sum() / weights.sum() for s in every]
    assert_allclose([dpp.inclusion_probability(s) for s in every], expected, atol=1e-12)
    assert_allclose(dpp.inclusion_probabilities(), expected[1 : len(kernel) + 1], atol=1e-12)


@quick
@given(kernels)
def test_conversion_to_the_marginal_kernel_and_back(kernel):
    marginal = FiniteDPP(kernel).marginal_kernel()
    assert_allclose(marginal, kernel @ np.linalg.inv(kernel + np.eye(len(kernel))), atol=1e-12)
    assert_allclose(FiniteDPP.from_marginal_kernel(marginal).kernel, kernel, atol=1e-10)


@pytest.mark.parametrize(("rank", "size"), [(5, None), (3, None), (5, 1), (5, 3), (3, 3)])
def test_sample_frequencies_match_the_probabilities(rank, size):
    kernel = random_kernel(5, rank, seed=1)
    possible = [s for s in subsets(5) if len(s) <= rank and size in (None, len(s))]
    dpp, random, n_draws = FiniteDPP(kernel), np.random.RandomState(0), 6000
    seen = Counter(tuple(dpp.sample(size, random_state=random)) for _ in range(n_draws))
    assert set(seen) <= set(possible)
    weights = minors(kernel, possible)
    assert chisquare([seen[s] for s in possible], n_draws * weights / weights.sum()).pvalue > 0.001


def test_quality_may_span_many_orders_of_magnitude():
    quality = np.array([1e10, 1, 1e-2, 0, 1])
    similarity = gaussian_kernel(np.arange(5.0)[:, None], 0.2)
    dpp, every = FiniteDPP.from_quality_similarity(quality, similarity), subsets(5)
    weights = minors(similarity, every) * [np.prod(quality[list(s)] ** 2) for s in every]
    probabilities = np.exp([dpp.log_probability(s) for s in every])
    assert_allclose(probabilities, weights / weights.sum(), rtol=1e-5)
    assert_array_equal(dpp.sample(4), [0, 1, 2, 4])


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_samples_of_a_given_size_ignore_the_kernels_scale(scale):
    kernel = random_kernel(200, 150)
    items = FiniteDPP(kernel).sample(100, random_state=0)
    assert len(set(items)) == 100
    assert_array_equal(FiniteDPP(scale * kernel).sample(100, random_state=0), items)


def test_a_sample_never_holds_two_copies_of_an_item():
    dpp = FiniteDPP(gaussian_kernel(np.repeat(np.arange(10.0), 3)[:, None], 0.1))
    assert dpp.rank == 10
    for seed in range(50):
        assert_array_equal(dpp.sample(10, random_state=seed) // 3, np.arange(10))


def test_the_zero_kernel_gives_the_empty_set():
    dpp = FiniteDPP(np.zeros((3, 3)))
    assert dpp.sample().size == dpp.sample(0).size == 0
    assert dpp.log_probability(set()) == 0


def test_single_precision_rounding_is_no_error():
    factor = np.random.default_rng(0).random((300, 4), dtype=np.float32)
    assert len(FiniteDPP(factor @ factor.T).sample(4)) == 4


@pytest.mark.parametrize("build", [FiniteDPP, FiniteDPP.from_marginal_kernel])
@pytest.mark.parametrize(
    ("kernel", "message"),
    [
        ([[0.5, 0.1], [0.2, 0.5]], "not symmetric"),
        ([[0.1, 0.2], [0.2, 0.1]], "not positive semi-definite.* -0.1"),
        ([[0.0, 0.2], [0.2, 0.0]], "not positive semi-definite"),
        ([[-1e-30]], "not positive semi-definite"),
        ([[0.1, 0.2]], "square"),
        ([[np.nan]], "NaN"),
    ],
)
def test_bad_kernels_are_refused(build, kernel, message):
    with pytest.raises(ValueError, match=message):
        build(kernel)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda dpp: dpp.log_probability([0, 0]), "more than once"),
        (lambda dpp: dpp.log_probability([-1]), "from 0 to 2"),
        (lambda dpp: dpp.inclusion_probability([3]), "from 0 to 2"),
        (lambda dpp: dpp.log_probability([True, False]), "integers"),
        (lambda dpp: dpp.sample(3), "rank is only 2"),
        (lambda dpp: dpp.sample(-1), "size"),
        (lambda dpp: dpp.from_marginal_kernel(np.eye(2)), "below 1"),
        (lambda dpp: dpp.from_quality_similarity([1, -1], np.eye(2)), "Negative"),
        (lambda dpp: dpp.from_quality_similarity([1], np.eye(2)), "shape"),
    ],
)
def test_bad_arguments_are_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call(FiniteDPP(random_kernel(3, 2)))
