import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.decomposition import NMF, LatentDirichletAllocation
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import make_pipeline

import sktopic
from sktopic import inspection
from sktopic._base import TopicModel
from sktopic.datasets import make_reviews
from sktopic.inspection import (
    top_documents,
    topic_effects,
    topic_prevalence,
    topic_stability,
    topic_table,
)
from sktopic.metrics import coherence

EXPORTS = [getattr(sktopic, name) for name in sktopic.__all__]
MODELS = [cls for cls in EXPORTS if isinstance(cls, type) and issubclass(cls, TopicModel)]


def test_the_table_agrees_with_the_separate_functions(regressor, reviews):
    table = topic_table(regressor, reviews.test, reviews.stars, names={1: "mine"})
    assert table["words"] == inspection.top_words(regressor)
    assert table["name"][1] == "mine"
    assert_allclose(table["share"], regressor.transform(reviews.test).mean(axis=0), 1e-5)
    assert_allclose(table["prevalence"], topic_prevalence(regressor, reviews.test)["prevalence"])
    assert_array_equal(table["low"], topic_effects(regressor, reviews.test, reviews.stars)["low"])
    npmi = coherence(regressor, reviews.test, rank_by="relevance", per_topic=True)
    assert_array_equal(table["coherence"], npmi)
    assert pd.DataFrame(table).shape == pl.DataFrame(table).shape == (10, 12)


def test_without_targets_the_effects_are_the_models_own(regressor, reviews):
    own = topic_effects(regressor, reviews.test, regressor.predict(reviews.test))["effect"]
    assert_allclose(topic_table(regressor, reviews.test)["effect"], own, atol=1e-4)
    table = topic_table(regressor)
    assert list(table) == ["topic", "name", "words", "share", "weight"]
    average = regressor.predict(reviews.train).mean()
    assert_allclose(
        table["weight"], regressor[-1].coef_ + regressor[-1].intercept_ - average, atol=0.05
    )


def test_planted_themes_get_effects_of_the_planted_sign(regressor, classifier, reviews):
    truth = make_reviews(1, return_truth=True)[2]
    table = topic_table(regressor, reviews.test, reviews.stars)
    assert table["words"][table["effect"].argmax()][0] in np.ravel(truth.words[:2])
    assert table["words"][table["effect"].argmin()][0] in np.ravel(truth.words[-2:])
    table = topic_table(classifier, reviews.test, reviews.moods)
    assert table["class"][classifier.transform([" ".join(truth.words[-1])]).argmax()] == "bad"


@pytest.mark.parametrize("names", [["too", "few"], "0123456789", {10: "beyond"}])
def test_bad_names(regressor, names):
    with pytest.raises(ValueError, match="names"):
        topic_table(regressor, names=names)


def test_top_documents(regressor, reviews):
    shares = regressor.transform(reviews.test)
    shuffled_index = pd.Series(reviews.test, index=np.arange(300)[::-1])
    for texts in reviews.test, shuffled_index, pl.Series(reviews.test), iter(reviews.test):
        table = top_documents(regressor, texts, n=2)
        assert (table["share"] > np.quantile(shares, 0.75, axis=0)[table["topic"]]).all()
        assert table["text"] == [reviews.test[row] for row in table["document"]]
        assert len(set(table["quote"])) == 20
        assert all(map(str.__contains__, table["text"], table["quote"]))
    assert set(top_documents(regressor, ["", "dirty shower", "qq"])["text"]) == {"dirty shower"}
    assert top_documents(regressor, [""])["text"] == []


def test_stability_finds_shuffled_topics_and_flags_the_rest():
    rng = np.random.default_rng(0)
    topics, strangers = rng.dirichlet(np.full(300, 0.1), (2, 6))
    # Most of every topic is common words, which must not make strangers look alike.
    common = 3 * rng.dirichlet(np.ones(300))
    others = [topics[[3, 2, 1, 0]], np.vstack([strangers[:2], topics[:5]])]
    table = topic_stability([topics + common, *(other + common for other in others)])
    assert table["matches"][:5] == [[3, 2], [2, 3], [1, 4], [0, 5], [-1, 6]]
    assert table["recurrence"].tolist() == [1, 1, 1, 1, 0.5, 0]
    assert table["stable"].tolist() == [True] * 4 + [False] * 2


def test_stability_aligns_vocabularies(regressor):
    vectorizer, model = regressor
    frame = pd.DataFrame(model.components_, columns=vectorizer.get_feature_names_out())
    other = NMF(10).fit(frame.iloc[:, ::-1])
    other.components_ = model.components_[:, ::-1]
    assert_allclose(topic_stability([regressor, other])["similarity"], 1)


def test_stability_refits_and_leaves_the_model_alone(regressor, reviews):
    before = regressor[-1].components_.copy()
    table = topic_stability(regressor, reviews.train, reviews.train_stars, n_refits=3)
    assert np.shape(table["matches"]) == (10, 3)
    assert table["stable"].sum() >= 7
    assert_array_equal(regressor[-1].components_, before)
    for arguments in [regressor], [[regressor]], [[regressor, regressor], reviews.train]:
        with pytest.raises(ValueError, match="Pass either"):
            topic_stability(*arguments)


def test_the_real_pyldavis_shows_the_same_topics(regressor, reviews):
    pyldavis = pytest.importorskip("pyLDAvis")
    data = inspection.pyldavis_data(regressor, [*reviews.test, ""])
    prepared = pyldavis.prepare(**data, n_jobs=1, lambda_step=0.5)
    words = inspection.top_words(regressor, 3, rank_by="probability")
    for topic in 0, 9:
        assert prepared.sorted_terms(topic + 1)["Term"].tolist()[:3] == words[topic]
    assert "NaN" not in prepared.to_json()


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("cls", [*MODELS, LatentDirichletAllocation, NMF])
def test_every_topic_model_under_pandas_output(cls, reviews, tmp_path):
    y = reviews.moods if "Classifier" in cls.__name__ else reviews.stars
    model = cls(3, max_iter=3, random_state=0).set_output(transform="pandas")
    pipeline = make_pipeline(CountVectorizer(), model).fit(reviews.test[:200], y[:200])
    texts, y = reviews.test[200:], y[200:]
    table = topic_table(pipeline, texts, y)
    assert table["share"].sum() == pytest.approx(1)
    assert (table["low"] < table["high"]).all()
    assert len(inspection.document_table(pipeline, texts)["quote"]) == 100
    assert len(topic_table(pipeline)["words"]) == 3
    assert len(top_documents(pipeline, texts)["text"]) > 0
    assert_allclose(inspection.pyldavis_data(pipeline, texts)["doc_topic_dists"].sum(axis=1), 1)
    page = inspection.write_report(pipeline, texts, y, path=tmp_path / "r.html").read_text("utf-8")
    assert page.count("<article") == 3
    if hasattr(model, "predict"):
        predicted = inspection.explain(pipeline, texts[0]).prediction
        assert predicted == pytest.approx(pipeline.predict(texts[:1]).tolist()[0], abs=1e-4)
