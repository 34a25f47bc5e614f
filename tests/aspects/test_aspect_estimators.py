"""The contract of the three estimators: sums, invariances, input, Dask and saving."""

import copy
import pickle

import dask.bag
import dask.dataframe
import numpy as np
import pandas as pd
import polars
import pytest
import skops.io
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from sktopic import AspectClassifier, AspectRegressor, AspectTransformer
from sktopic.aspects import _sampling
from sktopic.datasets import make_reviews

TEXTS, STARS = make_reviews(600, random_state=0)
ESTIMATORS = {AspectRegressor: STARS, AspectClassifier: STARS > 3, AspectTransformer: None}


def assert_same_model(first, second):
    assert first.topic_names_ == second.topic_names_
    assert_array_equal(first.transform(TEXTS), second.transform(TEXTS))


def test_prediction_is_the_sum_over_aspects_and_over_clauses(model, new_reviews):
    analysis, predictions = model.analyze(new_reviews.texts), model.predict(new_reviews.texts)
    clauses, mentions = analysis.clauses, analysis.mentions
    assert_allclose(analysis.features @ model.coef_ + model.intercept_, predictions)
    totals = np.bincount(clauses.document, clauses.contribution)
    assert_allclose(totals + model.intercept_, predictions)
    by_aspect = np.zeros_like(analysis.features)
    np.add.at(by_aspect, (mentions.document, mentions.topic), mentions.contribution)
    assert_allclose(by_aspect[:, :-1], model.transform(new_reviews.texts)[:, :-1])
    assert model.predict([""]) == pytest.approx(model.intercept_)
    assert model.score(new_reviews.texts, new_reviews.ratings) > 0.8


def test_predictions_stay_within_the_training_range(model, reviews):
    extremes = model.predict(["A stale, rude, torn, dented meal. " * 99, "Tasty polite roomy."])
    assert reviews.ratings.min() <= extremes[0] < extremes[1] <= reviews.ratings.max()


@pytest.mark.parametrize("labels", [("bad", "good"), ("unhappy", "content"), (1, 0)])
def test_classifier_finds_the_complaints_whatever_the_class_order(labels):
    y = np.where(STARS > 3, labels[1], labels[0])
    classifier = AspectClassifier(random_state=0).fit(TEXTS, y)
    assert classifier.analyze(["A filthy shower. A glorious view."]).mentions.polarity.tolist() == [
        -1,
        1,
    ]
    probabilities = classifier.predict_proba(TEXTS)
    assert_array_equal(classifier.classes_[probabilities.argmax(axis=1)], classifier.predict(TEXTS))
    log_odds = classifier.transform(TEXTS) @ classifier.coef_ + classifier.intercept_
    assert_allclose(np.log(probabilities[:, 1] / probabilities[:, 0]), log_odds, atol=1e-9)
    assert probabilities[:, 1].mean() == pytest.approx(
        np.mean(y == classifier.classes_[1]), abs=0.01
    )
    assert classifier.score(TEXTS, y) > 0.85


def test_training_texts_are_scored_out_of_fold():
    rng = np.random.default_rng(0)
    words = ["".join(letters) for letters in rng.choice(list("bcdfghklmnprtvz"), (2000, 5))]
    signs = rng.normal(size=len(words))
    indices = rng.integers(len(words), size=(1600, 20))
    texts = [" ".join(words[index] for index in row) for row in indices]
    y = signs[indices].sum(axis=1) + rng.normal(0, 3, len(texts))
    regressor = AspectRegressor(random_state=0).fit(texts[:800], y[:800])
    held_out = regressor.score(texts[800:], y[800:])
    assert held_out > 0.1
    assert regressor.score(texts[:800], y[:800]) == pytest.approx(held_out, abs=0.08)
    # A copy in another case, or with a number, is the same text.
    copies = [f"17. {text.upper()}" for text in texts[:800]]
    assert regressor.score(copies, y[:800]) == pytest.approx(held_out, abs=0.08)


@pytest.mark.parametrize(("kind", "y"), ESTIMATORS.items())
def test_result_ignores_row_order_and_n_jobs(kind, y):
    order = np.random.default_rng(0).permutation(len(TEXTS))
    shuffled = kind(n_jobs=2, random_state=0).fit(
        np.array(TEXTS)[order], y if y is None else y[order]
    )
    assert_same_model(kind(random_state=0).fit(TEXTS, y), shuffled)


def test_sample_is_bounded_and_representative(monkeypatch):
    monkeypatch.setattr(_sampling, "MAX_DOCUMENT_COUNT", 500)
    texts, y = ["Fine"] * 3000 + TEXTS, np.r_[np.resize([2.0, 4.0], 3000), STARS]
    sample = _sampling.draw_sample(texts, y, np.asarray)
    is_copy = np.array(sample.texts) == "Fine"
    assert len(is_copy) == 500
    assert is_copy.mean() == pytest.approx(3000 / 3600, abs=0.05)
    assert sample.target[is_copy].mean() == pytest.approx(3, abs=0.15)
    reverse = _sampling.draw_sample(texts[::-1], y[::-1], np.asarray)
    assert (reverse.texts, reverse.target.tolist()) == (sample.texts, sample.target.tolist())


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.lists(
        st.lists(
            st.sampled_from(
                [*["meal", "stale", "not", "but", "7", "😡", "房间", ".", ",", "<b>"], "\n"]
            )
        )
    )
)
def test_each_text_is_analysed_on_its_own(model, token_lists):
    texts = list(map(" ".join, token_lists))
    analysis = model.analyze(texts)
    assert analysis.features.shape == (len(texts), len(model.topic_names_) + 1)
    for index, text in enumerate(texts):
        assert_array_equal(analysis.features[index], model.transform([text])[0])
        assert (analysis.mentions.end[analysis.mentions.document == index] <= len(text)).all()


@pytest.mark.parametrize("container", [iter, tuple, np.array, pd.Series, polars.Series])
def test_containers(container):
    expected = AspectRegressor(random_state=0).fit(TEXTS, STARS)
    assert_same_model(AspectRegressor(random_state=0).fit(container(TEXTS), list(STARS)), expected)


def test_empty_huge_and_unpunctuated_texts(reviews):
    huge = "the soup was stale and the seat was torn " * 30_000
    texts = [*reviews.texts[:300], None, "", "?!", huge]
    regressor = AspectRegressor(random_state=0).fit(texts, reviews.ratings[:304])
    analysis = regressor.analyze(texts[300:])
    assert set(analysis.mentions.document) == {3}
    assert (analysis.mentions.end - analysis.mentions.start).max() < 200
    assert np.isfinite(analysis.features).all()


@pytest.mark.parametrize("count", [3, 8, 50])
@pytest.mark.parametrize(("kind", "y"), ESTIMATORS.items())
def test_few_documents(kind, y, count):
    estimator = kind(random_state=0).fit(
        TEXTS[:count], y if y is None else np.resize([0, 1], count)
    )
    assert len(set(estimator.topic_names_)) == len(estimator.topic_names_) > 0
    assert np.isfinite(estimator.transform(TEXTS)).all()


def test_unsupported_categories_alone():
    transformer = AspectTransformer(1, categories=["submarine"], random_state=0).fit(TEXTS)
    assert transformer.unsupported_categories_ == transformer.topic_names_ == ["submarine"]
    assert not transformer.transform(TEXTS)[:, 0].any()


def test_constant_target():
    assert_allclose(
        AspectRegressor(random_state=0).fit(TEXTS, np.full(600, 4)).predict(TEXTS[:3]), 4
    )


@pytest.mark.parametrize(
    ("estimator", "X", "y", "message"),
    [
        (AspectRegressor(), TEXTS, STARS[:5], "600 texts but 5 targets"),
        (AspectRegressor(), TEXTS, STARS * np.nan, "NaN"),
        (AspectRegressor(), TEXTS, None, "requires y"),
        (AspectRegressor(), np.ones((600, 3)), STARS, "one column of texts"),
        (AspectRegressor(), [], [], "no texts"),
        (AspectClassifier(), TEXTS, STARS, "5 classes"),
        (AspectTransformer(), ["", "?"], None, "vocabulary is empty"),
        (AspectTransformer(), ["one text"], None, "vocabulary is empty"),
        (AspectTransformer(), ["very good", "so very good"], None, "vocabulary is empty"),
        (AspectTransformer(1, categories=["a", "b"]), TEXTS, None, "less than the 2 categories"),
        (AspectTransformer(categories=["a", "a"]), TEXTS, None, "Two topics"),
        (AspectTransformer(categories={"a": [1]}), TEXTS, None, "list of words"),
    ],
)
def test_bad_input_is_refused_and_fits_nothing(estimator, X, y, message):
    with pytest.raises(ValueError, match=message):
        estimator.fit(X, y)
    with pytest.raises(NotFittedError):
        estimator.transform(TEXTS)


def test_pipeline_search_and_pandas_output():
    pipeline = make_pipeline(AspectTransformer(random_state=0), Ridge())
    search = GridSearchCV(pipeline, {"aspecttransformer__n_components": [2, 10]}, cv=2)
    assert search.fit(TEXTS, STARS).best_params_ == {"aspecttransformer__n_components": 10}
    transformer = clone(search.best_estimator_[0]).set_output(transform="pandas")
    column = pd.Series(TEXTS, index=range(600, 0, -1))
    features = transformer.fit_transform(column)
    assert list(features) == [*transformer.topic_names_, "(general)"]
    assert features.shape == (600, 11)
    assert features.index.equals(column.index)


def test_dask_fit_equals_the_fit_in_memory_and_prediction_is_lazy():
    frame = pd.DataFrame({"text": TEXTS, "stars": STARS, "key": np.arange(600) % 7})
    shuffled = dask.dataframe.from_pandas(frame, 4).shuffle("key")
    expected = AspectRegressor(random_state=0).fit(TEXTS, STARS)
    assert_same_model(clone(expected).fit(shuffled["text"], shuffled["stars"]), expected)

    reads = []
    bag = dask.bag.from_sequence(TEXTS, npartitions=3).map(lambda text: reads.append(1) or text)
    predictions, features = expected.predict(bag), expected.transform(bag)
    assert not reads
    assert_array_equal(predictions.compute(scheduler="threads"), expected.predict(TEXTS))
    assert_array_equal(features.compute(scheduler="threads"), expected.transform(TEXTS))


@pytest.mark.parametrize(("kind", "y"), ESTIMATORS.items())
def test_saved_model_predicts_identically_and_keeps_no_private_word(kind, y):
    texts = [*TEXTS[:-2], "Ask Zebulon Quixote, 5550123.", "ASK ZEBULON QUIXOTE 5550123"]
    estimator = kind(categories={"dirt": ["filthy"]}, random_state=0).fit(texts, y)
    saved = pickle.dumps(estimator)
    assert not any(word in saved.lower() for word in (b"zebulon", b"quixote", b"5550123"))
    assert_same_model(pickle.loads(saved), estimator)
    assert_same_model(skops.io.loads(skops.io.dumps(estimator), trusted=[kind]), estimator)


def test_merge_is_the_union_of_mentions(model, new_reviews):
    def collect_mentions(estimator, topics):
        mentions = estimator.analyze(new_reviews.texts).mentions
        rows = np.c_[mentions.document, mentions.start, mentions.polarity]
        return sorted(map(tuple, rows[np.isin(mentions.topic, topics)]))

    merged = copy.copy(model).merge([model.topic_names_[3], 1], name="cabin")
    assert merged.topic_names_ == [model.topic_names_[0], "cabin", model.topic_names_[2]]
    assert collect_mentions(merged, [1]) == sorted(set(collect_mentions(model, [1, 3])))
    assert collect_mentions(merged, [2]) == collect_mentions(model, [2])
    assert_allclose(merged.predict(new_reviews.texts), model.predict(new_reviews.texts))
    assert_allclose(merged.components_.sum(axis=1), 1, rtol=1e-5)


def test_rename_and_merge_refuse_a_duplicate_name_and_change_nothing(model):
    renamed = copy.copy(model).rename({0: "first"})
    for change in lambda: renamed.rename({1: "first"}), lambda: renamed.merge([1, 2], "first"):
        with pytest.raises(ValueError, match="Two topics"):
            change()
    assert renamed.topic_names_ == ["first", *model.topic_names_[1:]]
