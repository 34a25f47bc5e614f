from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.compose import make_column_transformer
from sklearn.decomposition import NMF
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import PoissonRegressor, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor

from sktopic import LDATransformer, MedLDARegressor
from sktopic.inspection import explain

TEXT = "The filthy shower and the dirty, dirty carpet, alas."


def total(explanation):
    assert explanation.baseline + explanation.contributions.sum() == pytest.approx(
        explanation.score, abs=1e-12
    )
    return explanation.score


@settings(derandomize=True, database=None, deadline=None, max_examples=25)
@given(st.lists(st.sampled_from(["dirty", "the", "view", "soup", "loud", "qq", "好"])))
def test_the_parts_add_up_to_the_prediction(regressor, words):
    text = " ".join(words)
    explanation = explain(regressor, text)
    assert total(explanation) == pytest.approx(regressor.predict([text])[0], abs=1e-5)
    assert explanation.n_known_words == sum(word not in ("qq", "好") for word in words)


def test_a_one_line_text_is_carried_by_its_own_words(regressor):
    explanation = explain(regressor, TEXT)
    assert explanation.score < explanation.baseline
    table = pd.DataFrame(explanation.table).explode("words").dropna()
    assert set(table["words"]) == {"dirty", "filthy", "shower", "carpet"}
    assert table["contribution"].idxmin() == explanation.contributions.argmin()
    assert str(explanation).endswith("knew 8 words, which is little to go on; it ignored alas.")
    repeated = explain(regressor, "soup noodles noodles noodles noodles", n=1)
    assert repeated.words[repeated.shares.argmax()] == ["noodles"]
    assert "says nothing about this document" in str(explain(regressor, ""))


def test_what_the_text_says_comes_first_and_what_it_lacks_takes_one_line(regressor):
    explanation = explain(regressor, TEXT)
    *lines, outcome, _ = str(explanation).splitlines()
    assert "filthy" in lines[0].partition("):")[2]
    assert f"{np.count_nonzero(~explanation.present)} topics that it lacks" in lines[-2]
    assert explanation.quotes == [TEXT if present else "" for present in explanation.present]
    printed = sum(float(line.split()[0]) for line in lines)
    assert printed == pytest.approx(float(outcome.split()[1]), abs=0.03)
    assert "10 topics that it lacks" in str(explain(regressor, "")).splitlines()[0]


def test_a_general_word_is_not_blamed_on_any_one_subject(reviews):
    texts = [
        t + " never" * int(y < 3) for t, y in zip(reviews.train, reviews.train_stars, strict=True)
    ]
    model = make_pipeline(CountVectorizer(), MedLDARegressor(random_state=0))
    explanation = explain(model.fit(texts, reviews.train_stars), "never")
    assert explanation.shared_words == ["never"]
    assert "topics reached by general words: never" in str(explanation)


def test_a_row_of_a_frame(reviews):
    frame = pd.DataFrame({"text": reviews.test, "price": np.arange(300.0)})
    topics = make_pipeline(CountVectorizer(), LDATransformer(4, random_state=0))
    columns = make_column_transformer((topics, "text"), remainder="passthrough")
    model = make_pipeline(columns, Ridge()).fit(frame, reviews.stars + frame["price"] / 100)
    for row in frame.iloc[[7]], frame.iloc[7]:
        assert total(explain(model, row)) == pytest.approx(model.predict(frame)[7], abs=1e-4)


def test_the_baseline_is_the_average_prediction(regressor, reviews):
    baseline = explain(regressor, TEXT, background=reviews.test).baseline
    assert baseline == pytest.approx(regressor.predict(reviews.test).mean(), abs=1e-5)
    explanation = explain(regressor, TEXT)
    assert explanation.baseline == pytest.approx(regressor.predict(reviews.train).mean(), abs=0.01)


def test_classifiers(classifier, binary_classifier):
    assert explain(classifier, TEXT).label == classifier.predict([TEXT])[0] == "bad"
    scores = [total(explain(classifier, TEXT, label=label)) for label in classifier.classes_]
    assert_allclose(scores, classifier.decision_function([TEXT])[0], atol=1e-4)
    (score,) = binary_classifier.decision_function([TEXT])
    assert total(explain(binary_classifier, TEXT)) == pytest.approx(score, abs=1e-4)
    assert total(explain(binary_classifier, TEXT, label=False)) == pytest.approx(-score, abs=1e-4)
    with pytest.raises(ValueError, match="not among the model's classes"):
        explain(classifier, TEXT, label="superb")


def test_counts_in_any_shape(regressor):
    vectorizer, model = regressor
    row = vectorizer.transform([TEXT])
    for counts in row, row.toarray(), row.toarray()[0], row.toarray()[0].tolist():
        explanation = explain(model, counts, vocabulary=vectorizer.vocabulary_)
        assert_allclose(explanation.contributions, explain(regressor, TEXT).contributions)
        assert explanation.n_known_words == 8


@pytest.mark.parametrize("topics", [LDATransformer(4, random_state=0), NMF(4, tol=0.01)])
def test_a_linear_model_after_the_topics(topics, reviews):
    pipeline = make_pipeline(CountVectorizer(), topics, StandardScaler(), Ridge())
    pipeline.fit(reviews.train, reviews.train_stars)
    explanation = explain(pipeline, TEXT, background=reviews.test)
    assert total(explanation) == pytest.approx(pipeline.predict([TEXT])[0], abs=1e-4)
    if isinstance(topics, NMF):
        with pytest.raises(ValueError, match="background="):
            explain(pipeline, TEXT)


@pytest.mark.parametrize("last", ["passthrough", PoissonRegressor(), DecisionTreeRegressor()])
def test_other_predictions_are_refused(last, reviews):
    pipeline = make_pipeline(CountVectorizer(), NMF(2), last).fit(reviews.test, reviews.stars)
    with pytest.raises(TypeError, match="linear in the topics"):
        explain(pipeline, TEXT)


def test_dropped_stop_words_are_reported(reviews):
    vectorizer = CountVectorizer(stop_words="english", ngram_range=(1, 2), min_df=3)
    pipeline = make_pipeline(vectorizer, MedLDARegressor(3, random_state=0))
    explanation = explain(pipeline.fit(reviews.test, reviews.stars), "Not a dirty shower")
    assert (explanation.n_known_words, explanation.unknown_words) == (2, ["not"])


def test_takes_one_document(regressor):
    assert explain(regressor, np.array([TEXT])).score == explain(regressor, TEXT).score
    with pytest.raises(ValueError, match="one document, but got 2"):
        explain(regressor, [TEXT, TEXT])


@pytest.mark.parametrize("scaler", ["passthrough", StandardScaler()])
def test_other_columns_get_a_line_and_leave_the_baseline_alone(scaler, reviews):
    frame = pd.DataFrame({"text": reviews.test, "comfort": np.arange(300.0) % 5})
    topics = make_pipeline(CountVectorizer(), LDATransformer(4, random_state=0))
    columns = make_column_transformer((topics, "text"), (scaler, ["comfort"]))
    model = make_pipeline(columns, Ridge(1e-6)).fit(frame, reviews.stars + frame["comfort"])
    for background in None, frame:
        rows = [frame[:1].assign(comfort=value) for value in (0.0, 4.0)]
        low, high = (explain(model, row, background=background) for row in rows)
        assert low.baseline == pytest.approx(high.baseline)
        assert total(high) == pytest.approx(model.predict(rows[1])[0], abs=1e-4)
        assert high.contributions[-1] - low.contributions[-1] == pytest.approx(4, abs=0.5)
        assert f"{high.contributions[-1]:+.2f}  other columns" in str(high)
    assert high.baseline == pytest.approx(model.predict(frame).mean(), abs=1e-4)
    assert len(pd.DataFrame(high.table)) == 5


def test_a_notebook_shows_the_same_lines_as_text(regressor):
    topic = explain(regressor, TEXT).contributions.argmin()
    explanation = explain(regressor, TEXT, names={topic: "<img src=x>"})
    cells = [cell.text for cell in ElementTree.fromstring(explanation._repr_html_()).iter("td")]
    lines = [f"{number}  {text}" for number, text in zip(cells[::2], cells[1::2], strict=True)]
    assert lines == [line.strip() for line in str(explanation).splitlines()[:-1]]
    assert "<img src=x>" in lines[0]


def test_stems_and_words_within_phrases_are_known(reviews):
    stemming = CountVectorizer(analyzer=lambda text: [word[:4] for word in text.lower().split()])
    model = make_pipeline(stemming, MedLDARegressor(3, random_state=0))
    explanation = explain(model.fit(reviews.test, reviews.stars), "Showers dirtier alas")
    assert (explanation.n_known_words, explanation.unknown_words) == (2, ["alas"])
