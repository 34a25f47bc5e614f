import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.compose import ColumnTransformer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import ShuffleSplit
from sklearn.pipeline import make_pipeline

from sktopic import DPPMedLDARegressor, MedLDAClassifier
from sktopic.datasets import make_reviews
from sktopic.inspection import top_words
from sktopic.model_selection import OutOfFoldTopics


def test_another_column_keeps_its_coefficient():
    rng = np.random.default_rng(0)
    texts, stars = make_reviews(800, random_state=0)
    # Many rare words, by which a model can tell its training documents apart.
    texts = [text + "".join(f" w{i}" for i in rng.integers(4000, size=60)) for text in texts]
    frame = pd.DataFrame({"text": texts, "price": rng.normal(size=800)})
    y = stars + 2 * frame.price + rng.normal(size=800)
    topics = make_pipeline(CountVectorizer(), DPPMedLDARegressor(6, random_state=0))
    columns = ColumnTransformer([("t", OutOfFoldTopics(topics), "text")], remainder="passthrough")
    model = make_pipeline(columns, LinearRegression()).fit(frame, y)
    assert model[-1].coef_[-1] == pytest.approx(2, rel=0.1)
    assert top_words(model) == top_words(topics.fit(texts, y))
    assert model[0].get_feature_names_out()[0] == "t__dppmedldaregressor0"


def test_out_of_fold_topics_are_those_of_the_whole_fit():
    texts, stars = make_reviews(500, random_state=0)
    X = CountVectorizer().fit_transform(texts)
    model = OutOfFoldTopics(MedLDAClassifier(4, random_state=0), cv=3)
    proportions = model.fit_transform(X, stars > 3, sample_weight=np.ones(500))
    assert proportions.min() >= 0
    assert_allclose(proportions.sum(axis=1), 1, 1e-5)
    scores = proportions @ model.estimator_.coef_[0]
    assert np.corrcoef(scores, model.estimator_.decision_function(X))[0, 1] > 0.9
    with pytest.raises(ValueError, match="exactly once"):
        model.set_params(cv=ShuffleSplit(2)).fit_transform(X, stars > 3)
