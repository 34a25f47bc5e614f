"""The model, its words, its texts and its weights are found in any wrapper, or refused."""

import io

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import BaseEstimator
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor
from sklearn.decomposition import NMF, LatentDirichletAllocation
from sklearn.feature_extraction.text import CountVectorizer, HashingVectorizer, TfidfTransformer
from sklearn.feature_selection import SelectKBest, chi2
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, PoissonRegressor, Ridge
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GridSearchCV,
    TunedThresholdClassifierCV,
)
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, StandardScaler
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeRegressor

from sktopic import LDATransformer, inspection, metrics
from sktopic._adapter import (
    Documents,
    TopicModelAdapter,
    find_linear_head,
    predict,
    predict_probabilities,
    resolve_names,
)
from sktopic.inspection import top_documents, top_words


@pytest.fixture(scope="module")
def frame(reviews):
    prices = np.random.default_rng(0).normal(size=len(reviews.test))
    columns = {"title": "My stay", "price": prices, "text": reviews.test}
    return pd.DataFrame(columns, index=np.arange(len(prices))[::-1])


def read_documents(model, X):
    return Documents(TopicModelAdapter(model), X)


def on_text(step, key="text", **options):
    return ColumnTransformer([("t", step, key)], **options)


def beside_price(step):
    return ColumnTransformer([("p", StandardScaler(), ["price"]), ("t", step, "text")])


def list_quotes(model, X):
    table = top_documents(model, X, 2)
    return list(zip(table["topic"], table["document"], table["quote"], strict=True))


REGRESSORS = {
    "words by name": lambda v, m: make_pipeline(on_text(v), m),
    "words by position": lambda v, m: make_pipeline(on_text(v, 2), m),
    "words in a union": lambda v, m: make_pipeline(on_text(make_union(v)), m),
    "a function picks": lambda v, m: make_pipeline(FunctionTransformer(lambda X: X["text"]), v, m),
    "a scaled target": lambda v, m: TransformedTargetRegressor(
        make_pipeline(on_text(v), m), func=np.positive, inverse_func=np.positive
    ),
    "a search": lambda v, m: GridSearchCV(make_pipeline(on_text(v), m), {}, cv=2),
}


@pytest.mark.parametrize("wrap", REGRESSORS.values(), ids=list(REGRESSORS))
def test_a_wrapper_changes_no_word_and_no_quote(wrap, regressor, reviews, frame):
    model = wrap(*map(FrozenEstimator, regressor)).fit(frame, reviews.stars)
    assert top_words(model) == top_words(regressor)
    for table in frame, frame.iloc[:, ::-1]:
        assert list_quotes(model, table) == list_quotes(regressor, reviews.test)
    assert_allclose(predict(read_documents(model, frame)), model.predict(frame), atol=1e-5)
    assert_allclose(
        find_linear_head(TopicModelAdapter(model)).coef[0], regressor[-1].coef_, atol=1e-5
    )


def test_polars_tables_and_missing_columns(regressor, reviews, frame):
    table = pl.DataFrame(frame.to_dict("list"))
    model = make_pipeline(on_text(FrozenEstimator(regressor)), Ridge()).fit(table, reviews.stars)
    assert read_documents(model, table).texts == list(reviews.test)
    with pytest.raises(ValueError, match=r"lacks the columns \['text'\]"):
        read_documents(model, table.drop("text"))
    with pytest.raises(ValueError, match="fitted on a table"):
        read_documents(model, reviews.test)


@pytest.mark.parametrize(
    "wrap",
    [
        CalibratedClassifierCV,
        lambda m: FixedThresholdClassifier(m, threshold=1.0, response_method="decision_function"),
        lambda m: TunedThresholdClassifierCV(m, scoring="recall", cv=2),
    ],
)
def test_predictions_are_those_of_the_outermost_wrapper(wrap, binary_classifier, reviews):
    vectorizer, topics = map(FrozenEstimator, binary_classifier)
    for model in wrap(FrozenEstimator(binary_classifier)), make_pipeline(vectorizer, wrap(topics)):
        documents = read_documents(model.fit(reviews.test, reviews.stars > 3), reviews.test)
        assert top_words(model) == top_words(binary_classifier)
        assert_array_equal(predict(documents), model.predict(reviews.test))
        if hasattr(model, "predict_proba"):
            assert_allclose(predict_probabilities(documents), model.predict_proba(reviews.test))
        assert_array_equal(find_linear_head(documents.adapter).coef, topics.coef_)


def test_several_topic_models_are_refused(reviews):
    words = CountVectorizer()
    two = make_pipeline(words, make_union(NMF(2, tol=1), NMF(3, tol=1))).fit(reviews.test)
    folds = make_pipeline(words, NMF(2, tol=1), LogisticRegression())
    folds = CalibratedClassifierCV(folds, cv=2).fit(reviews.test, reviews.moods)
    for model in two, folds:
        with pytest.raises(TypeError, match=r"2 topic models.*ensemble=False"):
            top_words(model)


@pytest.mark.parametrize("output", ["default", "pandas"])
def test_topics_beside_other_columns(output, reviews, frame):
    topics = LDATransformer(4, random_state=0).set_output(transform=output)
    model = make_pipeline(beside_price(make_pipeline(CountVectorizer(), topics)), Ridge())
    model.fit(frame, reviews.stars + frame.price)
    assert top_words(model) == top_words(model[0].named_transformers_["t"])
    assert {topic for topic, _, _ in list_quotes(model, frame)} == {0, 1, 2, 3}
    assert find_linear_head(TopicModelAdapter(model)) is None
    assert_allclose(predict(read_documents(model, frame)), model.predict(frame))
    one = read_documents(model, frame[:1])
    head = find_linear_head(one.adapter, one)
    assert_allclose(head.coef[0], model[-1].coef_[1:], atol=1e-6)
    assert_allclose(head.predict(one.coordinates), model.predict(frame[:1]))
    model.steps[-1] = "tree", DecisionTreeRegressor(random_state=0)
    documents = read_documents(model.fit(frame, reviews.stars), frame)
    assert find_linear_head(documents.adapter, documents) is None


def test_two_text_columns_are_quoted_from_the_longer(reviews, frame):
    words = [(name, CountVectorizer(), name) for name in ("title", "text")]
    model = make_pipeline(ColumnTransformer(words), SelectKBest(chi2, k=60), NMF(3, tol=0.1))
    model.fit(frame, reviews.moods)
    plain = [name.partition("__")[2] for name in model[:-1].get_feature_names_out()]
    assert TopicModelAdapter(model).vocabulary.tolist() == plain
    assert read_documents(model, frame).texts == list(reviews.test)
    assert all(quote in reviews.test[row] for _, row, quote in list_quotes(model, frame))
    assert list_quotes(model, frame)


class Named(BaseEstimator):
    def __init__(self, pipeline):
        self.vectorizer_, self.estimator_ = pipeline
        self.topic_names_ = list("abcdefghij")


def test_a_model_that_holds_its_vectorizer_and_names(regressor, reviews):
    model = Named(regressor)
    assert top_words(model) == top_words(regressor)
    assert list_quotes(model, reviews.test) == list_quotes(regressor, reviews.test)
    assert resolve_names(TopicModelAdapter(make_pipeline(model)), {1: "mine"})[:3] == [
        "a",
        "mine",
        "c",
    ]


def test_words_are_followed_through_steps_that_do_not_name_them(reviews):
    def fitted(function):
        steps = CountVectorizer(), FunctionTransformer(function), TfidfTransformer(), NMF(2, tol=1)
        return TopicModelAdapter(make_pipeline(*steps).fit(reviews.test))

    words = CountVectorizer().fit(reviews.test).get_feature_names_out()
    assert_array_equal(fitted(lambda X: X[:, ::-1].log1p()).vocabulary, words[::-1])
    assert_array_equal(fitted(lambda X: X.toarray()[:, 5:9]).vocabulary, words[5:9])
    assert fitted(lambda X: X + X[:, ::-1]).known_vocabulary is None


def test_numbered_columns_are_not_words():
    counts = np.random.default_rng(0).poisson(2, (20, 6))
    model = make_pipeline(SelectKBest(chi2, k=4), NMF(2, tol=1))
    assert TopicModelAdapter(model.fit(counts, np.arange(20) % 2)).known_vocabulary is None
    model.fit(pd.DataFrame(counts, columns=list("abcdef")), np.arange(20) % 2)
    assert_array_equal(TopicModelAdapter(model).vocabulary, model[0].get_feature_names_out())


@pytest.mark.parametrize(
    "vocabulary",
    [
        ("cat", "ant", "bee"),
        np.array([b"cat", b"ant", b"bee"]),
        {"ant": 1, "bee": 2, "cat": 0},
        {2: "bee", 0: "cat", 1: "ant"},
        pd.Series({"ant": 1, "bee": 2, "cat": 0}),
        pd.Series(["cat", "ant", "bee"], index=[9, 4, 7]),
        pd.Index(["cat", "ant", "bee"]),
        pl.Series(["cat", "ant", "bee"]),
        CountVectorizer(vocabulary=["cat", "ant", "bee"]),
    ],
)
def test_forms_of_vocabulary(vocabulary):
    assert top_words(np.eye(3), 1, vocabulary=vocabulary) == [["cat"], ["ant"], ["bee"]]


@pytest.mark.parametrize(
    "vocabulary",
    [
        "abc",
        {"cat", "ant", "bee"},
        {"ant": 1, "bee": 2, "cat": 0}.keys(),
        {"ant": 10, "bee": 2, "cat": 5},
        {1: "ant", 2: "bee", 3: "cat"},
        pd.Series(["cat", "ant", "bee"], index=[2, 0, 1]),
        np.array([["cat"], ["ant"], ["bee"]]),
    ],
)
def test_a_vocabulary_of_uncertain_order_is_refused(vocabulary):
    with pytest.raises((TypeError, ValueError), match="vocabulary"):
        top_words(np.eye(3), 1, vocabulary=vocabulary)


@pytest.mark.parametrize(
    ("steps", "is_linear"),
    [
        ([MinMaxScaler(), Ridge()], True),
        ([TransformedTargetRegressor(Ridge(), transformer=StandardScaler())], True),
        ([TransformedTargetRegressor(Ridge(), func=np.log, inverse_func=np.exp)], False),
        ([FunctionTransformer(np.log), Ridge()], False),
        ([PoissonRegressor(alpha=1e-4)], False),
        ([StandardScaler(), LinearSVC()], True),
        ([SVC(kernel="linear")], False),
        ([SVC(kernel="linear", decision_function_shape="ovo")], False),
    ],
)
def test_later_steps_have_weights_only_if_they_are_linear(steps, is_linear, regressor, reviews):
    has_classes = "SVC" in str(steps)
    model = make_pipeline(FrozenEstimator(regressor), *steps)
    model.fit(reviews.test, reviews.moods if has_classes else reviews.stars)
    head = find_linear_head(TopicModelAdapter(model))
    assert (head is not None) == is_linear
    if is_linear:
        scores = (model.decision_function if has_classes else model.predict)(reviews.train)
        assert_allclose(
            head.compute_scores(regressor.transform(reviews.train)).squeeze(), scores, atol=1e-4
        )


def test_scikit_learns_lda_does_not_tell_its_average_document():
    model = LatentDirichletAllocation(2, max_iter=1).fit(np.eye(3))
    assert TopicModelAdapter(model).average_coordinates is None


def test_only_the_documents_own_text_is_quoted(reviews, tmp_path):
    texts = list(reviews.test[:30])
    paths = [str(tmp_path / f"{number}.txt") for number in range(30)]
    by_path = dict(zip(paths, texts, strict=True))
    for path, text in by_path.items():
        with open(path, "w") as file:
            file.write(text)

    def found(X, *steps):
        return read_documents(make_pipeline(*steps, NMF(2, tol=1)).fit(X()), X()).texts

    assert found(lambda: paths, CountVectorizer(input="filename")) is None
    assert found(lambda: map(io.StringIO, texts), CountVectorizer(input="file")) is None
    assert found(lambda: paths, CountVectorizer(preprocessor=by_path.get)) is None
    assert found(lambda: [text.split() for text in texts], CountVectorizer(analyzer=list)) is None
    assert found(lambda: [text.encode() for text in texts], CountVectorizer()) == texts
    assert found(lambda: texts, HashingVectorizer(n_features=64, alternate_sign=False)) == texts
    look_up = FunctionTransformer(lambda X: [by_path[path] for path in X])
    assert found(lambda: paths, look_up, CountVectorizer()) == texts
    shout = FunctionTransformer(lambda X: X.str.upper())
    assert found(lambda: pd.Series(texts), shout, CountVectorizer()) == texts


def test_dask_input_is_refused_before_anything_is_computed(regressor):
    array = pytest.importorskip("dask.array")
    model = regressor[-1]
    X = array.ones((4, model.n_features_in_)).map_blocks(pytest.fail, meta=np.empty((0, 0)))
    for call in metrics.perplexity, metrics.coherence, inspection.top_documents:
        with pytest.raises(TypeError, match="Dask"):
            call(model, X)
    with pytest.raises(TypeError, match="Dask"):
        inspection.topic_stability(model, X, np.ones(4))
