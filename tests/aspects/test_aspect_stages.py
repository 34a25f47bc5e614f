"""The numerical stages, against scikit-learn and SciPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.cluster.hierarchy import fcluster, linkage
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import LogisticRegression, Ridge

from sktopic._threads import Threads
from sktopic.aspects import _ridge, _scoring, _subject_space
from sktopic.aspects._clustering import Clusters, merge_clusters
from sktopic.aspects._corpus import build_corpus
from sktopic.aspects._linalg import normalize_rows, to_kernel_format
from sktopic.aspects._sampling import Sample
from sktopic.aspects._stems import get_stem


@pytest.mark.parametrize("seed", range(3))
def test_each_fold_of_the_ridge_equals_scikit_learn(seed, monkeypatch):
    monkeypatch.setattr(_ridge, "_TOLERANCE", 1e-5)
    rng = np.random.default_rng(seed)
    X = rng.random((200, 30)) * (rng.random((200, 30)) < 0.2)
    y, weights, folds = rng.normal(3, 1, 200), rng.random(200), rng.integers(16, size=200)
    fit = _ridge.fit_ridge(to_kernel_format(sparse.csr_array(X)), y, weights, folds, 2, Threads())
    for fold in 0, 7, _ridge.NO_FOLD:
        rows = (folds != fold) | (fold == _ridge.NO_FOLD)
        expected = Ridge(2).fit(X[rows], y[rows], weights[rows])
        assert_allclose(fit.coefficients[:, fold], expected.coef_, atol=1e-3)
        assert fit.intercepts[fold] == pytest.approx(expected.intercept_, abs=1e-3)


def test_clause_rows_add_up_to_tfidf(reviews):
    counts = build_corpus(Sample(reviews.texts[:200], None), None, Threads()).counts
    membership = np.eye(200)[counts.spans.document].T
    shares = _scoring._split_tfidf(counts, _scoring._compute_idf(counts))
    expected = TfidfTransformer(sublinear_tf=True).fit_transform(membership @ counts.signed)
    assert_allclose(membership @ shares, expected.toarray(), atol=1e-6)


def test_log_odds_equal_logistic_regression():
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(2000, 2))
    labels = (scores @ [1.0, 0.5] + 1 > rng.logistic(size=2000)).astype(float)
    expected = LogisticRegression(C=100).fit(scores, labels)
    fitted = _scoring._fit_log_odds(scores, labels, np.ones(2000))
    assert_allclose(fitted, np.r_[expected.intercept_, expected.coef_[0]], atol=0.01)


@pytest.mark.parametrize("seed", range(3))
def test_merges_equal_scipy_ward_linkage(seed):
    points = np.random.default_rng(seed).normal(size=(40, 5))
    merged = merge_clusters(Clusters(points, np.ones(40), np.zeros(40, bool)), 6)
    labels = fcluster(linkage(points, "ward"), 6, "maxclust")
    expected = [points[labels == label].mean(axis=0) for label in range(1, 7)]
    assert_allclose(np.sort(merged.means, axis=0), np.sort(expected, axis=0), atol=1e-5)


def test_factorisation_equals_the_exact_svd():
    rng = np.random.default_rng(0)
    matrix = rng.normal(size=(80, 6)) @ rng.normal(size=(6, 50)) + rng.normal(0, 0.05, (80, 50))
    start = rng.normal(size=(50, 6)).astype(np.float32)
    vectors = _subject_space._compute_svd_vectors(
        to_kernel_format(sparse.csr_array(matrix)), start, Threads()
    )
    left, values, _ = np.linalg.svd(matrix)
    expected = normalize_rows(left[:, :6] * np.sqrt(values[:6]))
    assert_allclose(vectors @ vectors.T, expected @ expected.T, atol=1e-3)


def test_stems():
    families = ["bag bags", "price prices priced pricing", "battery batteries", "pet pets"]
    families += ["cancel cancelled canceled", "prime", "petty", "car cars", "care", "card", "glass"]
    stems = [set(map(get_stem, family.split())) for family in families]
    assert all(len(own) == 1 for own in stems)
    assert len(set.union(*stems)) == len(families)
