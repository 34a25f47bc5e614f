import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.decomposition import NMF
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeRegressor

from sktopic import LDATransformer
from sktopic.inspection import document_table, explain


@pytest.mark.parametrize("kind", ["regressor", "classifier", "binary_classifier"])
def test_rows_agree_with_predict_and_explain(kind, request, reviews):
    model, texts = request.getfixturevalue(kind), reviews.test[:12]
    table = pd.DataFrame(document_table(model, texts))
    assert table["prediction"].tolist() == pytest.approx(model.predict(texts).tolist(), abs=1e-4)
    for row, text in zip(table.itertuples(), texts, strict=True):
        explanation = explain(model, text)
        assert f"topic {row.topic} ({row.name})" in str(explanation).splitlines()[0]
        assert row.contribution == pytest.approx(explanation.contributions[row.topic], abs=1e-4)
        assert row.quote in text
    assert kind == "regressor" or table["confidence"].between(1 / 3, 1).all()


def test_the_quote_is_the_complaint_and_an_empty_text_has_no_reason(regressor):
    texts = ["We came on a Monday. Filthy shower, dirty carpet. We left.", ""]
    table = document_table(regressor, texts, ids=pd.Series(["x", "y"], index=[1, 0]))
    assert "Filthy shower, dirty carpet." in table["quote"][0]
    assert table["contribution"][0] < 0
    assert pl.DataFrame(table).drop("prediction").row(1) == ("y", -1, "", 0, "")
    with pytest.raises(ValueError, match="each of the 2 documents"):
        document_table(regressor, texts, ids=[1])


def test_confidence_is_the_probability_of_the_prediction(reviews):
    model = make_pipeline(CountVectorizer(), NMF(4, tol=0.01), LogisticRegression())
    table = document_table(model.fit(reviews.test, reviews.moods), reviews.test)
    assert_allclose(table["confidence"], model.predict_proba(reviews.test).max(axis=1))


def test_one_of_several_ratings(reviews):
    model = make_pipeline(CountVectorizer(), LDATransformer(4, random_state=0), Ridge())
    model.fit(reviews.test, np.column_stack([reviews.stars, -2 * reviews.stars]))
    first, second = (document_table(model, reviews.test, target=t) for t in (None, 1))
    assert_allclose(second["prediction"], model.predict(reviews.test)[:, 1], 1e-5)
    assert_allclose(second["contribution"], -2 * first["contribution"], atol=1e-4)
    explanation = explain(model, reviews.test[0], target=1)
    assert_allclose([explanation.score, explanation.prediction], second["prediction"][0], 1e-4)
    with pytest.raises(ValueError, match="numbered 0 to 1"):
        document_table(model, reviews.test, target=2)


@pytest.mark.parametrize(
    ("last", "own"), [("passthrough", []), (DecisionTreeRegressor(), ["prediction"])]
)
def test_without_a_linear_prediction_the_topic_is_the_largest(last, own, reviews):
    model = make_pipeline(CountVectorizer(), LDATransformer(4, random_state=0), last)
    table = document_table(model.fit(reviews.test, reviews.stars), reviews.test)
    assert list(table) == ["id", *own, "topic", "name", "quote"]
    assert_array_equal(table["topic"], model[:2].transform(reviews.test).argmax(axis=1))
