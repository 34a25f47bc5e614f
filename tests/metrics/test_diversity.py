import itertools

import numpy as np
import pytest
from scipy.stats import entropy
from sklearn.decomposition import LatentDirichletAllocation
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from sktopic import metrics
from sktopic.datasets import make_reviews


@pytest.mark.parametrize("n_topics", [2, 3, 7])
def test_cross_kl_is_the_mean_over_pairs(n_topics):
    topics = np.random.default_rng(0).gamma(0.5, size=(n_topics, 30))
    pairs = [entropy(a, b) + entropy(b, a) for a, b in itertools.combinations(topics, 2)]
    assert metrics.cross_kl_divergence(topics) == pytest.approx(np.mean(pairs))


def test_cross_kl_at_the_edges():
    assert metrics.cross_kl_divergence([[1, 2]]) == 0
    assert metrics.cross_kl_divergence([[1, 2], [2, 4]]) == 0
    assert 100 < metrics.cross_kl_divergence(np.eye(2)) < np.inf


def test_uniqueness_spans_its_range():
    assert metrics.topic_uniqueness(np.kron(np.eye(4), np.ones(10))) == 1
    assert metrics.topic_uniqueness(np.ones((4, 40))) == 0.25
    assert metrics.topic_uniqueness(np.ones((4, 3))) == 0.25


def test_scorers_in_a_search_on_texts():
    texts, _ = make_reviews(60, random_state=0)
    pipeline = make_pipeline(CountVectorizer(), LatentDirichletAllocation(3, max_iter=2))
    scoring = {
        "npmi": metrics.coherence_scorer,
        "uniqueness": metrics.uniqueness_scorer,
        "cdiv": metrics.cross_kl_scorer,
    }
    grid = {"latentdirichletallocation__random_state": [0]}
    everything = [(np.arange(60), np.arange(60))]
    search = GridSearchCV(pipeline, grid, scoring=scoring, refit="npmi", cv=everything).fit(texts)
    vectorizer, model = search.best_estimator_
    expected = {
        "npmi": metrics.coherence(model.components_, vectorizer.transform(texts)),
        "uniqueness": metrics.topic_uniqueness(model.components_),
        "cdiv": metrics.cross_kl_divergence(model.components_),
    }
    for name, value in expected.items():
        assert search.cv_results_[f"mean_test_{name}"][0] == pytest.approx(value)
