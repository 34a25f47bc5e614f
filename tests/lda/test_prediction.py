import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.calibration import CalibratedClassifierCV
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.metrics import recall_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline

import sktopic
from sktopic.datasets import make_reviews, make_topic_classification, make_topic_regression
from sktopic.inspection import top_words
from sktopic.metrics import topic_uniqueness

pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")

REGRESSORS = [sktopic.SLDARegressor, sktopic.MedLDARegressor, sktopic.DPPMedLDARegressor]
CLASSIFIERS = [sktopic.SLDAClassifier, sktopic.MedLDAClassifier, sktopic.DPPMedLDAClassifier]
regressors = pytest.mark.parametrize("estimator", REGRESSORS)
classifiers = pytest.mark.parametrize("estimator", CLASSIFIERS)
supervised = pytest.mark.parametrize("estimator", REGRESSORS + CLASSIFIERS)


@regressors
def test_predictions_pass_through_the_topics(model, data):
    X, y = data
    assert_array_equal(
        model.fit(X, y).predict(X), model.transform(X) @ model.coef_ + model.intercept_
    )
    assert isinstance(model.set_output(transform="pandas").predict(X), np.ndarray)


@classifiers
@pytest.mark.parametrize("n_classes", [2, 3])
def test_scores_pass_through_the_topics(model, data, n_classes):
    X, y = data[0], np.array(["low", "high", "mid"])[data[1] % n_classes]
    model.fit(X, y)
    assert model.coef_.shape == (1 if n_classes == 2 else 3, 4)
    scores = (model.transform(X) @ model.coef_.T + model.intercept_).squeeze()
    assert_array_equal(model.decision_function(X), scores)
    best = scores.argmax(axis=1) if n_classes > 2 else (scores > 0).astype(int)
    assert_array_equal(model.predict(X), np.unique(y)[best])


@regressors
@pytest.mark.parametrize(("factor", "shift"), [(1000, 5), (1e-9, 0), (1, 1e9)])
def test_the_units_of_y_do_not_matter(model, data, factor, shift):
    X, y = data
    before = model.fit(X, y).predict(X)
    assert_allclose(
        (model.fit(X, factor * y + shift).predict(X) - shift) / factor, before, atol=1e-3
    )


@regressors
def test_a_constant_target_is_predicted(model, data):
    assert_allclose(model.fit(data[0], np.full(240, 0.1)).predict(data[0]), 0.1)


@supervised
def test_shuffled_labels_promise_nothing(estimator):
    X, _ = make_topic_regression(2000, n_words=4000, topic_word_prior=0.5, random_state=0)
    y = np.random.default_rng(0).integers(2, size=2000)
    model = estimator(random_state=0).fit(X[:1000], y[:1000])
    if estimator in REGRESSORS:
        assert abs(model.score(X[1000:], y[1000:])) < 0.03
    else:
        assert np.abs(model.decision_function(X[1000:])).mean() < 0.3


def test_the_label_seldom_mixes_the_themes_of_reviews():
    steps = [
        ("counts", CountVectorizer()),
        ("model", sktopic.DPPMedLDARegressor(12, random_state=0)),
    ]
    # There are five themes of praise, and low ratings get more of the topics than high ones.
    found = []
    for seed in range(8):
        texts, stars, truth = make_reviews(1500, random_state=seed, return_truth=True)
        topics = top_words(Pipeline(steps).fit(texts, stars), n=5)
        found += [any(set(words) <= set(theme) for words in topics) for theme in truth.words]
    assert np.mean(found) > 0.95


@regressors
def test_an_empty_document_is_predicted_near_the_mean(estimator):
    X, y = make_topic_regression(500, random_state=0)
    y = np.exp(y)
    prediction = estimator(random_state=0).fit(X, y).predict(np.zeros((1, X.shape[1])))
    assert abs(prediction[0] - y.mean()) < 0.25 * y.std()


@regressors
def test_a_small_vocabulary_survives_the_weighting(estimator):
    X, y = make_topic_regression(600, n_words=30, n_topics=3, document_length=40, random_state=0)
    assert estimator(3, random_state=0).fit(X[:400], y[:400]).score(X[400:], y[400:]) > 0.8


@classifiers
def test_a_common_word_that_tells_the_label_keeps_its_weight(estimator):
    X, _ = make_topic_regression(900, n_words=2000, document_length=30, random_state=0)
    y, idle = np.random.default_rng(0).integers(2, size=(2, 900))
    X = sparse.hstack([X, np.c_[idle, y, 1 - y]]).tocsr()
    model = estimator(random_state=0).fit(X[:600], y[:600])
    assert model.word_weights_[-3] < model.word_weights_[-2:].min() / 10
    assert model.score(X[600:], y[600:]) > 0.85


@classifiers
@pytest.mark.parametrize(("n_topics", "accuracy"), [(3, 0.4), (12, 0.8)])
def test_many_classes_with_few_or_many_topics(estimator, n_topics, accuracy):
    X, y = make_topic_classification(1500, n_classes=6, n_topics=6, random_state=0)
    model = estimator(n_topics, random_state=0).fit(X[:1000], y[:1000])
    assert model.score(X[1000:], y[1000:]) > accuracy
    assert len(set(model.predict(X[1000:]))) >= min(n_topics, 6)


@pytest.mark.parametrize(
    "model",
    [
        sktopic.SLDAClassifier(target_weight=2000),
        sktopic.MedLDAClassifier(C=1e4),
        sktopic.MedLDAClassifier(margin=16),
        sktopic.MedLDARegressor(C=1e4),
        sktopic.DPPMedLDARegressor(coef_penalty=0, diversity=5, word_weighting=None),
    ],
    ids=str,
)
def test_strong_supervision_does_not_collapse_the_topics(model):
    X, y = make_topic_classification(1000, noise=0.3, random_state=0)
    assert topic_uniqueness(model.set_params(random_state=0).fit(X, y)) > 0.6


def test_probabilities_are_calibrated_for_new_documents():
    X, y = make_topic_classification(
        6000, n_classes=3, n_words=8000, topic_word_prior=0.3, noise=0.3, random_state=0
    )
    model = sktopic.SLDAClassifier(random_state=0).fit(X[:2000], y[:2000])
    probabilities, accuracy = model.predict_proba(X[2000:]), model.score(X[2000:], y[2000:])
    assert_allclose(probabilities.sum(axis=1), 1)
    assert model.score(X[:2000], y[:2000]) > accuracy + 0.1
    assert abs(probabilities.max(axis=1).mean() - accuracy) < 0.05


def test_probabilities_follow_from_the_scores(data):
    model = sktopic.SLDAClassifier(4, random_state=0).fit(*data)
    scores = model.decision_function(data[0])
    odds = np.exp(-3 * np.arcsinh((scores.max(axis=1)[:, None] - scores) / 3))
    assert_allclose(model.predict_proba(data[0]), odds / odds.sum(axis=1)[:, None])


def test_a_rare_class_that_words_do_not_tell_keeps_its_frequency():
    X, _ = make_topic_regression(4000, random_state=0)
    model = sktopic.SLDAClassifier(random_state=0).fit(X[:3000], np.arange(3000) % 100 == 0)
    assert model.predict_proba(X[3000:])[:, 1].mean() == pytest.approx(0.01, abs=0.003)


@pytest.mark.parametrize("estimator", CLASSIFIERS[1:])
def test_max_margin_classifiers_can_be_calibrated(model, data):
    assert not hasattr(model, "predict_proba")
    assert CalibratedClassifierCV(model, cv=2).fit(*data).score(*data) > 0.8


@classifiers
def test_class_weights_find_a_rare_class(estimator):
    X, y = make_topic_regression(3000, noise=0.5, random_state=0)
    y = y > np.quantile(y, 0.95)
    plain, balanced = (
        recall_score(y[2000:], model.fit(X[:2000], y[:2000]).predict(X[2000:]))
        for model in (estimator(class_weight=w, random_state=0) for w in (None, "balanced"))
    )
    assert balanced > max(plain + 0.2, 0.6)


@classifiers
def test_odd_labels_get_the_usual_treatment(model, data):
    X, y = data
    with pytest.raises(ValueError, match="one class"):
        model.fit(X, np.zeros(240))
    with pytest.raises(ValueError, match="Unknown label type"):
        model.fit(X, y + 0.5)
    with pytest.raises(ValueError, match="class_weight"):
        model.set_params(class_weight={0: -1}).fit(X, y)
    y[0] = 7
    assert model.set_params(class_weight=None).fit(X, y).classes_.tolist() == [0, 1, 2, 7]
    assert model.score(X, y) > 0.8


@classifiers
@pytest.mark.parametrize("missing", [np.nan, None, pd.NA])
def test_a_missing_label_is_no_class(model, data, missing):
    with pytest.raises(ValueError, match="NaN or None"):
        model.fit(data[0][:4], ["good", "bad", missing, "good"])


@supervised
@pytest.mark.parametrize("n_texts", [2, 4, 30])
def test_texts_that_keep_recurring_are_predicted(estimator, n_texts):
    texts, y = np.eye(n_texts), np.arange(n_texts) % 2
    repeated = estimator(random_state=0).fit(np.tile(texts, (100, 1)), np.tile(y, 100))
    weighted = estimator(random_state=0).fit(texts, y, np.full(n_texts, 100))
    assert min(repeated.score(texts, y), weighted.score(texts, y)) > 0.9


@regressors
def test_a_rating_without_weight_may_be_anything(model, data):
    X, y = data
    expected = model.fit(X[1:], y[1:]).predict(X)
    model.fit(X, np.r_[1e60, y[1:]], sample_weight=np.arange(240) > 0)
    assert_allclose(model.predict(X), expected, atol=0.01)


@supervised
def test_no_unlabelled_documents_change_nothing(model, data):
    expected = model.fit(*data).components_
    assert_array_equal(model.fit(*data, X_unlabeled=data[0][:0]).components_, expected)


@regressors
def test_unlabelled_documents_do_not_outvote_the_labels(estimator):
    X, y = make_topic_regression(1200, random_state=0)
    alone = estimator(random_state=0).fit(X[:500], y[:500]).score(X[500:], y[500:])
    many, _ = make_topic_regression(7000, chunk=1, random_state=0)
    model = estimator(random_state=0).fit(X[:500], y[:500], X_unlabeled=many)
    assert model.score(X[500:], y[500:]) > alone - 0.01


@supervised
def test_unlabelled_documents_help(estimator):
    X, y, truth = make_topic_regression(
        2500, n_words=3000, document_length=25, random_state=0, return_truth=True
    )
    y = y if estimator in REGRESSORS else truth.proportions.argmax(axis=1)
    alone = estimator(random_state=0).fit(X[:100], y[:100])
    helped = estimator(random_state=0).fit(X[:100], y[:100], X_unlabeled=X[100:2000])
    assert helped.score(X[2000:], y[2000:]) > alone.score(X[2000:], y[2000:]) + 0.05


@pytest.mark.parametrize("estimator", [sktopic.DPPMedLDARegressor, sktopic.SLDAClassifier])
def test_unlabelled_texts_pass_through_a_search(estimator):
    texts, stars = make_reviews(600, random_state=0)
    with sklearn.config_context(enable_metadata_routing=True):
        model = estimator(random_state=0)
        steps = [("counts", CountVectorizer()), ("model", model)]
        pipeline = Pipeline(steps, transform_input=["X_unlabeled"])
        search = GridSearchCV(pipeline, {"model__n_components": [4, 10]}, cv=2, error_score="raise")
        search.fit(texts[:100], stars[:100] > 3, X_unlabeled=texts[100:])
    counts = search.best_estimator_[0]
    direct = estimator(search.best_params_["model__n_components"], random_state=0)
    direct.fit(
        counts.transform(texts[:100]), stars[:100] > 3, X_unlabeled=counts.transform(texts[100:])
    )
    assert_array_equal(search.best_estimator_[-1].components_, direct.components_)
