import numpy as np
import pytest
from lda_reference import infer_gamma
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.optimize import linear_sum_assignment
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV
from sklearn.utils import estimator_checks as checks

from sktopic import (
    DPPLDATransformer,
    DPPMedLDARegressor,
    LDATransformer,
    SLDAClassifier,
    SLDARegressor,
)
from sktopic.datasets import make_topic_regression

may_not_converge = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

FLOAT32 = "Sums are in float32; test_weights_equal_repeats checks this at that precision."
NEGATIVE = "It passes negative values, despite the positive_only tag."
EXPECTED_FAILURES = {
    "check_sample_weight_equivalence_on_dense_data": FLOAT32,
    "check_sample_weight_equivalence_on_sparse_data": FLOAT32,
    "check_class_weight_classifiers": NEGATIVE,
    "check_decision_proba_consistency": NEGATIVE,
}


@may_not_converge
def test_common_checks(estimator):
    model = estimator(3, max_iter=5)
    checks.check_estimator(model, expected_failed_checks=EXPECTED_FAILURES, on_skip=None)
    for check in [
        checks.check_dataframe_column_names_consistency,
        checks.check_get_feature_names_out_error,
        checks.check_param_validation,
        checks.check_set_output_transform,
        checks.check_set_output_transform_pandas,
        checks.check_global_output_transform_pandas,
        checks.check_transformer_get_feature_names_out,
        checks.check_transformer_get_feature_names_out_pandas,
    ]:
        check(estimator.__name__, model)


def test_every_parameter_is_documented(estimator):
    for name, default in estimator().get_params().items():
        assert any(
            line.startswith(f"{name} : ") and line.endswith(f"default={default!r}")
            for line in estimator.__doc__.splitlines()
        )


@pytest.mark.parametrize("weighting", [None, "damped"])
def test_transform_is_inference_from_public_attributes(model, data, weighting):
    X, y = data
    model.set_params(word_weighting=weighting, doc_topic_prior=[0.7, 1, 2, 3]).fit(X, y)
    counts = X[:30].toarray() * np.where(np.arange(30) % 2, 1, 0.4)[:, None]
    seen = counts
    if weighting:
        seen = np.where(counts > 1, 1 + np.log(np.maximum(counts, 1)), counts) * model.word_weights_
        seen *= 10 / np.sqrt(seen.sum(axis=1, keepdims=True))
    assert_allclose(model.weight_counts(counts).toarray(), seen, rtol=1e-5)

    gamma = np.array([infer_gamma(row, model.components_, model.doc_topic_prior_) for row in seen])
    assert_allclose(model.transform(counts), gamma / gamma.sum(axis=1, keepdims=True), atol=1e-3)
    assert_allclose(model.transform(counts).sum(axis=1), 1)
    assert_allclose(model.inverse_transform(np.eye(4)), model.components_)


def test_fit_transform_never_sees_the_labels(model, data):
    assert_array_equal(model.fit_transform(*data), model.transform(data[0]))
    assert_allclose(model.topic_prevalence_, model.transform(data[0]).mean(axis=0), atol=2e-3)


@may_not_converge
@pytest.mark.parametrize(
    "model",
    [
        LDATransformer(),
        LDATransformer(learn_doc_topic_prior=True),
        DPPLDATransformer(diversity=1.0),
        DPPLDATransformer(diversity=1.0, kernel_power=1.0),
        SLDARegressor(target_weight=1.0, word_weighting=None),
    ],
    ids=str,
)
def test_objective_rises_at_every_step(model, data):
    history = model.set_params(tol=0, max_iter=40, random_state=0).fit(*data).objective_history_
    assert len(history) == model.n_iter_ == 40
    assert np.diff(history).min() > -2e-6
    assert history[-1] > history[0] + 1e-4


def test_stopping_rule(model, data):
    model.set_params(n_components=8).fit(*data)
    assert model.converged_
    assert model.n_iter_ == len(model.objective_history_) < model.max_iter
    assert clone(model).set_params(tol=1e-6).fit(*data).n_iter_ > model.n_iter_
    with pytest.warns(ConvergenceWarning, match="max_iter=2") as caught:
        model.set_params(max_iter=2).fit(*data)
    assert not model.converged_
    assert caught[0].filename == __file__


@pytest.mark.parametrize("estimator", [LDATransformer, SLDARegressor, DPPMedLDARegressor])
def test_planted_topics_and_weights_are_recovered(estimator):
    X, y, truth = make_topic_regression(1500, n_topics=6, random_state=1, return_truth=True)
    model = estimator(6, word_weighting=None, doc_topic_prior=0.5, random_state=0).fit(X, y)
    distances = np.abs(truth.topics[:, None] - model.components_).sum(axis=2) / 2
    planted, found = linear_sum_assignment(distances)
    assert distances[planted, found].max() < 0.1
    if hasattr(model, "coef_"):
        assert_allclose(model.coef_[found] + model.intercept_, truth.coef, atol=0.2)


def test_an_asymmetric_prior_is_learned():
    random = np.random.default_rng(0)
    topics, prior = random.dirichlet(np.full(300, 0.05), 3), np.array([0.2, 0.6, 1.8])
    X = random.multinomial(150, random.dirichlet(prior, 1000) @ topics)
    model = LDATransformer(3, learn_doc_topic_prior=True, tol=1e-6, random_state=0).fit(X)
    assert_allclose(np.sort(model.doc_topic_prior_), prior, rtol=0.25)


def test_held_out_score_finds_the_planted_number_of_topics():
    X, _ = make_topic_regression(600, n_topics=8, random_state=0)
    search = GridSearchCV(LDATransformer(random_state=0), {"n_components": [2, 4, 8, 16, 32]}, cv=2)
    assert search.fit(X).best_params_ == {"n_components": 8}


@may_not_converge
def test_weights_equal_repeats(model, data):
    X, y = data
    random = np.random.default_rng(0)
    weights = random.integers(0, 4, len(y))
    rows = random.permutation(np.repeat(np.arange(len(y)), weights))
    model.set_params(max_iter=15, tol=0)
    weighted, repeated = clone(model).fit(X, y, weights), model.fit(X[rows], y[rows])
    assert_allclose(weighted.components_, repeated.components_, atol=1e-5)
    assert_allclose(weighted.objective_history_, repeated.objective_history_, rtol=1e-4)
    assert_allclose(
        getattr(weighted, "coef_", 0), getattr(repeated, "coef_", 0), rtol=5e-3, atol=5e-3
    )


@may_not_converge
@pytest.mark.parametrize("weighting", [None, "damped"])
def test_warm_start_continues(model, data, weighting):
    model.set_params(n_components=8, word_weighting=weighting, max_iter=10, tol=0, warm_start=True)
    first = model.fit(*data).components_
    second = model.set_params(max_iter=2, random_state=1).fit(*data).components_
    cold = clone(model).fit(*data)
    # Topics with sides are held to their start, so they move on when that is renewed.
    times_nearer = 2 if weighting and hasattr(model, "predict") else 3
    assert np.abs(second - first).sum() < np.abs(cold.components_ - first).sum() / times_nearer
    assert_array_equal(linear_sum_assignment(-np.sqrt(first) @ np.sqrt(second).T)[1], np.arange(8))
    with pytest.raises(ValueError, match="n_components=5"):
        model.set_params(n_components=5).fit(*data)
    with pytest.raises(ValueError, match="features"):
        model.set_params(n_components=8).fit(data[0][:, :50], data[1])


@pytest.mark.parametrize("estimator", [DPPMedLDARegressor, SLDAClassifier])
def test_a_warm_start_on_other_labels_calibrates_afresh(estimator):
    X, y = make_topic_regression(2000, n_words=4000, topic_word_prior=0.2, random_state=0)
    y = y if estimator is DPPMedLDARegressor else y > 0
    shuffled = np.random.default_rng(0).permutation(y[:1000])
    cold = estimator(random_state=0).fit(X[:1000], y[:1000]).score(X[1000:], y[1000:])
    warm = estimator(random_state=0, warm_start=True)
    for labels in (shuffled, y[:1000], y[:1000], shuffled):
        warm.fit(X[:1000], labels)
        if labels is shuffled:
            assert (warm.transform(X[1000:]) @ warm.coef_.T).std() < 0.2
        else:
            assert warm.score(X[1000:], y[1000:]) > cold - 0.03


def test_more_starts_keep_the_best(data):
    objectives = [
        LDATransformer(6, n_init=n_init, random_state=0).fit(data[0]).objective_history_[-1]
        for n_init in (1, 3, 20)
    ]
    assert objectives[0] <= objectives[1] <= objectives[2]
    assert objectives[0] < objectives[2]


def test_progress_is_shown_only_when_verbose(model, data, capsys):
    model.fit(*data)
    assert capsys.readouterr() == ("", "")
    model.set_params(verbose=1).fit(*data)
    assert f"{model.n_iter_}/{model.max_iter}" in capsys.readouterr().err


def test_a_corpus_in_several_parts_gives_the_same_model(model, data, monkeypatch):
    whole = clone(model).fit(*data)
    monkeypatch.setattr("sktopic.lda._data.documents.DOCUMENTS_PER_PART", 70)
    assert_allclose(model.fit(*data).components_, whole.components_, atol=1e-4)


def test_unused_words_change_nothing(model, data):
    X, y = data
    wide = sparse.hstack([sparse.csr_array((len(y), 50_000)), X]).tocsr()
    padded = clone(model).fit(wide, y)
    assert 0 < padded.components_[:, :50_000].sum(axis=1).max() < 0.051
    assert_allclose(padded.components_.sum(axis=1), 1)
    # Only the choice of held-out documents differs, as it hashes the words' columns.
    tolerance = 0.1 if hasattr(model, "predict") else 1e-4
    assert np.abs(padded.transform(wide) - model.fit_transform(X, y)).mean() < tolerance / 5
