from types import SimpleNamespace

import numpy as np
import pytest
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import make_pipeline

import sktopic
from sktopic._base import TopicModel
from sktopic.datasets import make_reviews


class KnownTopics(TopicModel):
    """Topics with ten words each that no other has, so that what a document raises is known."""

    def __init__(self, n_components=10):
        self.n_components = n_components

    def fit(self, X=None, y=None):
        self.components_ = np.eye(self.n_components).repeat(10, axis=1) / 10
        return self

    def transform(self, X):
        counts = X @ self.components_.T + 1e-9
        return counts / counts.sum(axis=1, keepdims=True)

    def write(self, raised):
        """Return documents that raise the given topics, which should be at most four at once."""
        raised = np.pad(raised, [(0, 0), (0, self.n_components - raised.shape[1])])
        return sparse.csr_array(raised.repeat(10, axis=1), dtype=float)


@pytest.fixture(scope="session")
def known():
    return KnownTopics(30).fit()


@pytest.fixture(scope="session")
def reviews():
    texts, stars = make_reviews(900, random_state=0)
    moods = np.array(["bad", "bad", "fair", "good", "good"])[stars.astype(int) - 1]
    return SimpleNamespace(
        train=texts[:600],
        test=texts[600:],
        train_stars=stars[:600],
        stars=stars[600:],
        train_moods=moods[:600],
        moods=moods[600:],
    )


@pytest.fixture(scope="session")
def regressor(reviews):
    model = make_pipeline(CountVectorizer(), sktopic.DPPMedLDARegressor(random_state=0))
    return model.fit(reviews.train, reviews.train_stars)


@pytest.fixture(scope="session")
def classifier(reviews):
    model = make_pipeline(CountVectorizer(), sktopic.MedLDAClassifier(random_state=0))
    return model.fit(reviews.train, reviews.train_moods)


@pytest.fixture(scope="session")
def binary_classifier(reviews):
    model = make_pipeline(CountVectorizer(), sktopic.MedLDAClassifier(random_state=0))
    return model.fit(reviews.train, reviews.train_stars > 3)
