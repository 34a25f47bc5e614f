import pytest

import sktopic.lda
from sktopic.datasets import make_topic_regression

FAMILY = [getattr(sktopic.lda, name) for name in sktopic.lda.__all__]


@pytest.fixture(params=FAMILY, ids=lambda estimator: estimator.__name__)
def estimator(request):
    return request.param


@pytest.fixture
def model(estimator):
    return estimator(4, random_state=0)


@pytest.fixture
def data():
    """Counts, and a target of 0, 1 and 2 that suits regressors and classifiers."""
    X, y = make_topic_regression(240, n_words=300, n_topics=4, document_length=50, random_state=0)
    return X, (y > -0.4).astype(int) + (y > 0.4)
