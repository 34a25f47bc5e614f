import numpy as np
import pytest

from sktopic import LDATransformer, SLDARegressor
from sktopic.datasets import make_topic_regression
from sktopic.inspection import topic_stability


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("cls", [LDATransformer, SLDARegressor])
@pytest.mark.parametrize(("n_words", "length"), [(500, 60), (500, 8), (30, 100)])
def test_noise_has_no_stable_topics(cls, n_words, length):
    rng = np.random.default_rng(0)
    zipf = 1 / np.arange(1, n_words + 1)
    X = rng.multinomial(rng.geometric(1 / length, 600), zipf / zipf.sum())
    y = rng.normal(size=len(X))
    model = cls(6, max_iter=50, random_state=0).fit(X, y)
    assert not topic_stability(model, X, y)["stable"].any()


def test_planted_topics_are_stable():
    X, _ = make_topic_regression(600, n_words=200, n_topics=4, random_state=0)
    assert topic_stability(LDATransformer(4, random_state=0).fit(X), X)["stable"].all()
