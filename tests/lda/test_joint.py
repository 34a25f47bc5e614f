"""Joint training is the published model: only the loss carries the labels to the topics."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.optimize import linear_sum_assignment
from sklearn.base import clone, is_classifier
from sklearn.linear_model import LinearRegression
from thesis_reference import fit_dpp_medlda

import sktopic
from sktopic import DPPMedLDARegressor, SLDARegressor
from sktopic.datasets import make_topic_classification, make_topic_regression
from sktopic.lda import _fit

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

SUPERVISED = [getattr(sktopic, name) for name in sktopic.lda.__all__ if "Transformer" not in name]
supervised = pytest.mark.parametrize("estimator", SUPERVISED)
weightings = pytest.mark.parametrize("weighting", [None, "damped"])


def test_a_fit_reaches_the_solution_of_the_thesis():
    random = np.random.default_rng(0)
    planted = random.dirichlet(np.full(15, 0.3), 3) * 0.9 + 0.1 / 15
    proportions = random.dirichlet(np.full(3, 0.6), 40)
    X = random.multinomial(200, proportions @ planted)
    y = proportions @ [-2, 0, 2] + 0.6 * random.normal(size=40)
    y = (y - y.mean()) / y.std()
    settings = {"alpha": 0.8, "word_prior": 0.1, "C": 8.0, "epsilon": 0.1, "strength": 200.0}
    beta, eta, noise = fit_dpp_medlda(X, y, planted, **settings)

    def fit_and_compare(**changes):
        """Return the largest differences from the reference in β, E[η] and δ²."""
        model = DPPMedLDARegressor(3, word_weighting=None, refit_head=False, random_state=0)
        model.set_params(C=8.0, epsilon=0.1, coef_penalty=0, diversity=200, tol=0, max_iter=300)
        model.set_params(diversity_scale="absolute", doc_topic_prior=0.8, topic_word_prior=0.1)
        model.set_params(**changes).fit(X, y)
        order = linear_sum_assignment(-np.sqrt(beta) @ np.sqrt(model.components_).T)[1]
        return (
            np.abs(model.components_[order] - beta).max(),
            np.abs(model.coef_[order] + model.intercept_ - eta).max(),
            abs(model._state["training"]["loss"]["noise"] - noise),
        )

    # Replacing each token's φφᵀ by its document's mean overstates δ² by about 2 / N.
    tolerances = np.array([0.002, 0.03, 0.015])
    assert (fit_and_compare() < tolerances).all()
    # The comparison is sharp enough to notice either part missing.
    assert (fit_and_compare(C=0) > 3 * tolerances).any()
    assert (fit_and_compare(diversity=0) > 3 * tolerances).any()


def make_hidden_label_corpus(n_documents=1600):
    """Eight strong subjects are unrelated to the label, which a few words of each text express."""
    random = np.random.default_rng(0)
    subjects, _ = make_topic_regression(
        n_documents, n_words=400, n_topics=8, document_length=60, random_state=0
    )
    y = random.integers(2, size=n_documents)
    rates = np.where(np.arange(100) % 2 == y[:, None], 0.1, 0.02)
    return sparse.hstack([subjects, random.poisson(rates)]).tocsr(), y


@supervised
@weightings
@pytest.mark.parametrize("method", ["batch", "online"])
def test_the_topics_learn_the_label_from_the_loss_alone(estimator, weighting, method):
    X, y = make_hidden_label_corpus()
    model = estimator(5, supervision="joint", word_weighting=weighting, random_state=0)
    model.set_params(learning_method=method, max_iter=40)

    def compute_accuracy(model):
        predictions = model.fit(X[:1200], y[:1200]).predict(X[1200:])
        return np.mean((predictions > 0.5) == y[1200:])

    without_loss = {"C": 0} if hasattr(model, "C") else {"target_weight": 1e-6}
    assert compute_accuracy(model) > 0.72
    assert compute_accuracy(clone(model).set_params(**without_loss)) < 0.56


@supervised
@weightings
@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_no_word_level_model_is_fitted(model, data, weighting, method, monkeypatch):
    monkeypatch.delattr(_fit, "fit_ridge")
    X, y = data
    model.set_params(supervision="joint", word_weighting=weighting)
    classes = {"classes": [0, 1, 2]} if is_classifier(model) and method == "partial_fit" else {}
    fits = [getattr(clone(model), method)(X, labels, **classes) for labels in (y, y[::-1])]
    assert_array_equal(fits[0].word_weights_, fits[1].word_weights_)
    assert fits[0].score(X, y) > 0.6
    with pytest.raises(NameError, match="fit_ridge"):
        model.set_params(supervision="distilled").fit(X, y)


@supervised
@pytest.mark.parametrize(("weighting", "supervision"), [(None, "joint"), ("damped", "distilled")])
def test_auto_follows_the_word_weighting(model, data, weighting, supervision):
    expected = model.set_params(word_weighting=weighting).fit(*data).coef_
    assert_array_equal(model.set_params(supervision=supervision).fit(*data).coef_, expected)


@supervised
def test_distillation_runs_on_raw_counts(model, data):
    X, y = data
    model.set_params(supervision="distilled", word_weighting=None).fit(X[:180], y[:180])
    assert model.word_weights_ is None
    assert_array_equal(model.weight_counts(X).toarray(), X.toarray())
    assert model.score(X[180:], y[180:]) > 0.6


@supervised
def test_refit_head_changes_the_head_alone(model, data):
    X, y = data
    refitted = clone(model.set_params(supervision="joint")).fit(X, y)
    model.set_params(refit_head=False).fit(X, y)
    assert_array_equal(model.components_, refitted.components_)
    eta = model._state["training"]["loss"]["coef"]
    scores = model.transform(X) @ eta.T
    if is_classifier(model):
        assert_allclose(model.decision_function(X), scores - scores.mean(1)[:, None], atol=1e-6)
    else:
        assert_allclose(model.predict(X), y.mean() + y.std() * scores[:, 0], atol=1e-6)


def test_the_refitted_head_is_least_squares_on_label_free_proportions():
    X, y = make_topic_regression(3000, n_words=200, n_topics=5, random_state=0)
    model = SLDARegressor(5, word_weighting=None, random_state=0).fit(X, y)
    expected = LinearRegression().fit(model.transform(X), y).predict(model.transform(X))
    assert np.abs(model.predict(X) - expected).mean() < 0.03 * y.std()


@supervised
def test_shuffled_labels_promise_nothing(estimator):
    X, _ = make_topic_regression(2000, n_words=4000, topic_word_prior=0.5, random_state=0)
    y = np.random.default_rng(0).integers(2, size=2000)
    model = estimator(supervision="joint", random_state=0).fit(X[:1000], y[:1000])
    if is_classifier(model):
        assert np.abs(model.decision_function(X[1000:])).mean() < 0.3
    else:
        assert abs(model.score(X[1000:], y[1000:])) < 0.03


@supervised
@weightings
@pytest.mark.parametrize("size", [25, 500])
def test_a_stream_is_about_as_good_as_a_batch_fit(model, weighting, size):
    make = make_topic_classification if is_classifier(model) else make_topic_regression
    X, y = make(3000, n_words=300, n_topics=4, document_length=50, random_state=0)
    model.set_params(supervision="joint", word_weighting=weighting)
    expected = clone(model).fit(X[:2000], y[:2000]).score(X[2000:], y[2000:])
    for start in range(0, 2000, size):
        classes = {"classes": [0, 1]} if is_classifier(model) else {}
        model.partial_fit(X[start : start + size], y[start : start + size], **classes)
    assert model.score(X[2000:], y[2000:]) > expected - 0.06


@pytest.mark.parametrize("refit_head", [True, False])
def test_opposed_ratings_with_gaps_share_the_topics(refit_head):
    X, y = make_hidden_label_corpus()
    Y = np.c_[y, 5 - 3 * y].astype(float)
    observed = np.where(np.arange(1200)[:, None] % 3 == [0, 1], np.nan, Y[:1200])
    model = DPPMedLDARegressor(5, supervision="joint", refit_head=refit_head, random_state=0)
    predictions = model.fit(X[:1200], observed).predict(X[1200:])
    for column in range(2):
        assert np.corrcoef(predictions[:, column], Y[1200:, column])[0, 1] > 0.7


def test_unlabelled_documents_help():
    X, y = make_topic_regression(2500, n_words=3000, document_length=25, random_state=0)
    model = DPPMedLDARegressor(supervision="joint", random_state=0)
    alone = model.fit(X[:100], y[:100]).score(X[2000:], y[2000:])
    assert (
        model.fit(X[:100], y[:100], X_unlabeled=X[100:2000]).score(X[2000:], y[2000:])
        > alone + 0.05
    )


@pytest.mark.parametrize(("first", "second"), [("joint", "distilled"), ("distilled", "joint")])
def test_a_stream_cannot_change_its_supervision(data, first, second):
    model = SLDARegressor(4, supervision=first).fit(*data).set_params(supervision=second)
    before = pickle.dumps(model)
    with pytest.raises(ValueError, match=f"supervision='{first}'"):
        model.partial_fit(*data)
    assert pickle.dumps(model) == before
