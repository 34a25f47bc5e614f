"""The topics that carry a prediction, and the kinds of data that must not spoil them."""

from dataclasses import dataclass

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import normalize

from sktopic import (
    DPPLDATransformer,
    DPPMedLDAClassifier,
    DPPMedLDARegressor,
    LDATransformer,
    SLDAClassifier,
)
from sktopic.datasets import make_reviews, make_topic_classification, make_topic_regression
from sktopic.inspection import top_words
from sktopic.lda._model.loss import Loss
from sktopic.lda._parameters import document_parameters
from sktopic.lda._regressors import _Regressor


@pytest.fixture(scope="module")
def reviews():
    texts, stars = make_reviews(3000, random_state=0)
    vectorizer = CountVectorizer()
    X = vectorizer.fit_transform(texts)
    return X[:2000], stars[:2000], X[2000:], stars[2000:], vectorizer.get_feature_names_out()


@pytest.fixture
def regressor():
    return DPPMedLDARegressor(12, random_state=0)


def on_tfidf(model):
    return make_pipeline(TfidfTransformer(sublinear_tf=True), model)


def test_many_readable_topics_predict_as_well_as_a_linear_model(regressor, reviews):
    X, y, X_test, y_test, words = reviews
    linear = on_tfidf(Ridge(2)).fit(X, y).score(X_test, y_test)
    assert regressor.fit(X, y).score(X_test, y_test) > linear - 0.01
    usual = regressor.topic_prevalence_
    parts = (regressor.transform(X_test) - usual) * (regressor.coef_ - usual @ regressor.coef_)
    carried = np.cov(parts.T).sum(axis=1)
    assert np.sort(carried)[-2:].sum() < 0.45 * carried.sum()
    assert not {"the", "and", "was"} & set(np.ravel(top_words(regressor, vocabulary=words)))


def test_topics_without_labels_need_no_stop_list_and_still_score_tokens(reviews):
    X, _, X_test, _, words = reviews
    model = DPPLDATransformer(random_state=0).fit(X)
    assert not {"the", "and", "was"} & set(np.ravel(top_words(model, vocabulary=words)))
    assert model.score(X_test) > LDATransformer(1).fit(X).score(X_test)


@pytest.mark.parametrize(
    ("supervision", "change"),
    [("joint", {"C": 0}), ("joint", {"diversity": 0}), ("distilled", {"diversity": 0})],
)
def test_the_margin_and_the_prior_each_shape_the_topics(regressor, reviews, supervision, change):
    X, y, X_test, y_test, _ = reviews
    regressor.set_params(supervision=supervision)
    without = clone(regressor).set_params(**change).fit(X, y)
    assert np.abs(regressor.fit(X, y).components_ - without.components_).sum(axis=1).max() > 0.02
    assert without.score(X_test, y_test) > regressor.score(X_test, y_test) - 0.03


def test_ratings_without_text_are_predicted_and_spoil_nothing(regressor, reviews):
    X, y, X_test, y_test, _ = reviews
    expected = regressor.fit(X, y).score(X_test, y_test)
    empty = sparse.csr_array((8000, X.shape[1]))
    regressor.fit(sparse.vstack([X, empty]), np.r_[y, np.tile([4, 5], 4000)])
    assert regressor.score(X_test, y_test) > expected - 0.04
    assert regressor.predict(empty[:1])[0] == pytest.approx(4.5, abs=0.15)


def test_a_wild_rating_costs_nothing(regressor, reviews):
    X, y, X_test, y_test, _ = reviews
    expected = regressor.fit(X, y).score(X_test, y_test)
    assert regressor.fit(X, np.r_[999, y[1:]]).score(X_test, y_test) > expected - 0.01


def test_a_stock_answer_takes_no_topic(regressor, reviews):
    X, y, *_ = reviews
    stock = sparse.csr_array(np.tile([1, 1], (900, 1)))
    regressor.fit(sparse.block_diag([X, stock]).tocsr(), np.r_[y, y[:900]])
    assert regressor.components_[:, -2:].sum(axis=1).max() < 0.1


def test_a_rare_class_is_ranked_as_by_a_linear_model():
    X, y = make_topic_regression(9000, n_words=4000, noise=0.7, random_state=0)
    y = y > np.quantile(y, 0.99)
    ours, linear = (
        roc_auc_score(y[5000:], model.fit(X[:5000], y[:5000]).decision_function(X[5000:]))
        for model in (DPPMedLDAClassifier(random_state=0), on_tfidf(LogisticRegression()))
    )
    assert ours > linear - 0.03


def test_copies_are_calibrated_like_weights():
    X, y = make_topic_classification(1400, n_words=3000, noise=0.2, random_state=0)
    model = SLDAClassifier(random_state=0)
    weighted = model.fit(X[:400], y[:400], np.full(400, 4)).predict_proba(X[400:])
    repeated = model.fit(sparse.vstack([X[:400]] * 4), np.tile(y[:400], 4)).predict_proba(X[400:])
    assert log_loss(y[400:], repeated) == pytest.approx(log_loss(y[400:], weighted), abs=0.002)


@pytest.mark.parametrize("n_topics", [3, None])
def test_the_names_of_classes_play_no_part(n_topics):
    X, y = make_topic_classification(1200, n_classes=12, n_topics=12, random_state=0)
    names = np.random.default_rng(0).permutation(12)
    model = DPPMedLDAClassifier(n_topics, random_state=0)
    expected = model.fit(X[:900], y[:900]).predict(X[900:])
    assert np.mean(model.fit(X[:900], names[y[:900]]).predict(X[900:]) == names[expected]) > 0.97
    assert len(model.components_) == (n_topics or 24)


def test_several_ratings_with_gaps_share_the_topics(regressor):
    X, _, truth = make_topic_regression(3000, n_topics=6, random_state=0, return_truth=True)
    random = np.random.default_rng(0)
    Y = truth.proportions @ (random.normal(size=(6, 1)) + 0.5 * random.normal(size=(6, 3)))
    Y += 0.1 * random.normal(size=Y.shape)
    seen = np.where(random.random((2000, 3)) < 1 / 3, np.nan, Y[:2000])
    predictions = regressor.fit(X[:2000], seen).predict(X[2000:])
    assert_allclose(
        predictions, regressor.transform(X[2000:]) @ regressor.coef_.T + regressor.intercept_
    )
    for own, truths, predicted in zip(seen.T, Y[2000:].T, predictions.T, strict=True):
        rows = np.flatnonzero(~np.isnan(own))
        linear = on_tfidf(Ridge(2)).fit(X[rows], own[rows]).score(X[2000:], truths)
        assert 1 - np.mean((truths - predicted) ** 2) / truths.var() > linear - 0.03


@dataclass(frozen=True, kw_only=True)
class HuberLoss(Loss):
    """A ninth estimator's loss: quadratic near the target, linear beyond `delta`."""

    weight: float
    delta: float

    def _means(self, targets, topic_counts):
        return topic_counts[:, : self.coef.shape[1]] / targets.lengths[:, None]

    def compute_tilt(self, targets, topic_counts, out):
        errors = targets.y - self._means(targets, topic_counts) @ self.coef[0]
        slopes = self.weight * targets.importance * errors.clip(-self.delta, self.delta)
        out[:] = 0
        out[:, : self.coef.shape[1]] = np.outer(slopes / targets.lengths, self.coef[0])

    def compute_statistics(self, targets, topic_counts, scratch):
        means = self._means(targets, topic_counts)
        errors = abs(targets.y - means @ self.coef[0]) + 1e-9
        inner, weights = np.minimum(errors, self.delta), self.weight * targets.weights
        weighted = means.T * (weights * inner / errors)
        loss = weights @ (inner * (errors - inner / 2))
        return {"loss": loss, "zz": weighted @ means, "zy": weighted @ targets.y}

    def compute_objective(self, statistics):
        return -statistics["loss"] - self.precision * (self.coef**2).sum() / 2

    def update(self, statistics):
        system = statistics["zz"] + self.precision * np.eye(self.coef.shape[1])
        return HuberLoss(**vars(self) | {"coef": np.linalg.solve(system, statistics["zy"])[None]})


@document_parameters
@dataclass(eq=False, repr=False, kw_only=True)
class HuberRegressor(_Regressor):
    """Supervised LDA with Huber's loss.

    {sections}
    """

    target_weight: float = 20.0

    def _create_loss(self, pattern, n_labels):
        return HuberLoss(coef=np.sign(pattern), precision=1.0, weight=self.target_weight, delta=1.0)


def test_a_ninth_estimator_needs_only_its_loss(reviews):
    X, y, X_test, y_test, _ = reviews
    model = HuberRegressor(12, random_state=0)
    assert clone(model).fit(X, y).score(X_test, y_test) > 0.75
    assert clone(model).partial_fit(X, y).score(X_test, y_test) > 0.75
    idle = clone(model).set_params(target_weight=1e-6).fit(X, y)
    assert np.abs(model.fit(X, y).components_ - idle.components_).max() > 1e-4
    assert_array_equal(clone(model).set_params(n_jobs=2).fit(X, y).coef_, model.coef_)


@pytest.mark.parametrize("supervision", ["distilled", "joint"])
@pytest.mark.parametrize(("n_rows", "n_wild"), [(1, 1), (15, 1), (15, 4)])
@pytest.mark.parametrize("code", [99, -999])
def test_a_wild_rating_in_a_small_update_costs_nothing(
    regressor, reviews, supervision, n_rows, n_wild, code
):
    X, y, X_test, y_test, _ = reviews
    expected = regressor.set_params(supervision=supervision).fit(X, y).score(X_test, y_test)
    regressor.partial_fit(X_test[:n_rows], np.r_[[code] * n_wild, y_test[n_wild:n_rows]])
    assert regressor.score(X_test, y_test) > expected - 0.03


def test_oversampled_low_ratings_do_not_raise_the_predictions(regressor):
    X, y = make_topic_regression(6000, n_words=2000, noise=0.5, random_state=0)
    y = np.where(y < np.quantile(y, 0.1), 1.0, 5.0)
    low = np.flatnonzero(y[:2000] == 1)
    # Copies carry their rare words past `min_df`, so each has columns of its own.
    private = sparse.kron(sparse.eye_array(6000).tocsc()[:, low], np.ones((1, 20)))
    wide, rows = sparse.hstack([X, private]).tocsr(), np.r_[:2000, np.repeat(low, 9)]
    plain = regressor.fit(X[:2000], y[:2000]).predict(X[2000:])
    assert regressor.fit(wide[rows], y[rows]).predict(wide[2000:]).mean() < plain.mean()
    assert regressor.score(wide[2000:], y[2000:]) > 0


@pytest.mark.parametrize("estimator", [LDATransformer, DPPLDATransformer, DPPMedLDARegressor])
@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_normalised_rows_give_the_topics_of_the_counts(estimator, method):
    X, y = make_topic_regression(1500, n_topics=5, random_state=0)
    frequencies = normalize(X.astype(float), "l1")
    counted, model, tiny = (
        getattr(estimator(5, random_state=0), method)(rows, y)
        for rows in (X, frequencies, frequencies * 1e-6)
    )
    overlaps = np.sqrt(counted.components_) @ np.sqrt(model.components_).T
    assert overlaps.max(axis=1).min() > 0.9
    assert counted.count_scale_ == 1
    assert model.count_scale_ == pytest.approx(X.nnz / 1500)
    assert np.abs(tiny.transform(frequencies * 1e-6) - model.transform(frequencies)).mean() < 0.01


@pytest.mark.parametrize("supervision", ["distilled", "joint"])
def test_an_update_of_one_repeated_text_spoils_nothing(regressor, reviews, supervision):
    X, y, X_test, y_test, _ = reviews
    expected = regressor.set_params(supervision=supervision).fit(X, y).score(X_test, y_test)
    rows = np.full(1000, y_test.argmin())
    assert regressor.partial_fit(X_test[rows], y_test[rows]).score(X_test, y_test) > expected - 0.03
