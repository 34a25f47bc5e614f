"""Every inspection function on aspect models, with reviews whose costs are known."""

import re
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from sktopic import AspectClassifier, AspectRegressor, AspectTransformer, inspection, metrics
from sktopic.inspection import build_report, explain, find_mentions, topic_effects
from sktopic.model_selection import effective_topics

NOUNS = {"food": ["meal", "soup"], "seats": ["seat", "legroom"], "crew": ["crew", "steward"]}
ADJECTIVES = {
    "food": (["stale", "bland"], ["tasty", "delicious"]),
    "seats": (["cramped", "uncomfortable"], ["spacious", "comfortable"]),
    "crew": (["rude", "unhelpful"], ["friendly", "attentive"]),
}
CATEGORIES = {name: NOUNS[name] + bad + good for name, (bad, good) in ADJECTIVES.items()}
# By aspect, for a complaint and for praise.
RATES = np.array([[0.3, 0.2], [0.2, 0.2], [0.1, 0.3]])
EFFECTS = np.array([[-1.5, 0.5], [-1.0, 0.4], [-0.8, 0.8]])
MIXED = "The crew was friendly, but the soup was stale and bland."


@pytest.fixture(scope="module")
def flights():
    rng = np.random.default_rng(0)
    draws = rng.random((1500, 3, 1))
    indicators = np.dstack([draws < RATES[:, :1], draws > 1 - RATES[:, 1:]])
    stars = 3 + (indicators * EFFECTS).sum(axis=(1, 2)) + rng.normal(0, 0.5, 1500)
    texts = []
    for own, rating in zip(indicators, stars, strict=True):
        sentences = [
            f"{rng.choice(['The', 'Our', 'My'])} {rng.choice(NOUNS[name])} was "
            f"{rng.choice(['very ', 'so ', ''])}{rng.choice(ADJECTIVES[name][side])}."
            for name, sides in zip(NOUNS, own, strict=True)
            for side in np.flatnonzero(sides)
        ]
        sentences += ["Simply terrible, never again."] * int(rating < 1.5)
        sentences += ["Excellent, truly wonderful."] * int(rating > 4)
        texts.append(" ".join(rng.permutation(sentences)))
    model = AspectRegressor(3, categories=CATEGORIES, random_state=0).fit(texts, stars)
    return SimpleNamespace(texts=texts, stars=stars, indicators=indicators, model=model)


def test_mentions_are_the_models_own(flights):
    table = pd.DataFrame(find_mentions(flights.model, ["", MIXED]))
    assert table[["document", "name", "polarity"]].to_numpy().tolist() == [
        [1, "crew", 1],
        [1, "food", -1],
    ]
    assert MIXED[table["start"][1] : table["end"][1]] == "but the soup was stale and bland."


def test_complaints_and_praise_are_estimated_together_on_the_training_texts(flights):
    table = topic_effects(flights.model, flights.texts, flights.stars)
    assert table["name"] == ["food", "food", "seats", "seats", "crew", "crew"]
    assert table["polarity"].tolist() == [-1, 1] * 3
    assert_allclose(table["prevalence"], flights.indicators.mean(axis=0).ravel(), atol=0.02)
    assert_allclose(table["effect"], EFFECTS.ravel(), atol=0.15)
    assert (table["high"] - table["low"] < 0.3).all()
    summary = inspection.topic_table(flights.model, flights.texts, flights.stars)
    assert_allclose(summary["effect"], table["effect"][::2])
    assert {"meal", "soup"} <= set(summary["words"][0])


def test_a_rise_in_one_complaint_is_found_and_explains_the_fall(flights):
    is_late = np.random.default_rng(1).random(1500) < 0.4 + 0.4 * flights.indicators[:, 1, 0]
    prevalence = inspection.topic_prevalence(flights.model, flights.texts, time=2020 + is_late)
    first = pd.DataFrame(inspection.topic_changes(prevalence)).iloc[0]
    assert first[["name", "polarity", "change"]].tolist() == ["seats", -1, "rise"]
    table = inspection.decompose_change(flights.model, flights.texts, flights.stars, after=is_late)
    has_complaint = flights.indicators[:, 1, 0]
    expected = has_complaint[~is_late].mean() - has_complaint[is_late].mean()
    assert table["contribution"].argmin() == 2
    assert table["contribution"][2] == pytest.approx(expected, rel=0.2)


def test_explain_says_which_clause_cost_what(flights):
    explanation = explain(flights.model, f"{MIXED} Simply terrible, never again.")
    assert explanation.names == ["food", "seats", "crew", "general"]
    assert explanation.present.tolist() == [True, False, True, False]
    assert explanation.clauses["names"] == [["crew"], ["food"], []]
    assert np.sign(explanation.clauses["contribution"]).tolist() == [1, -1, -1]
    assert explanation.baseline + explanation.clauses["contribution"].sum() == pytest.approx(
        explanation.prediction
    )
    assert re.search(r"-[\d.]+  food: but the soup was stale and bland\.", str(explanation))
    assert explain(flights.model, "").score == pytest.approx(flights.model.intercept_)
    assert "says nothing" in str(explain(flights.model, ""))


def test_explain_weights_clauses_by_a_later_linear_model(flights):
    frame = pd.DataFrame({"text": flights.texts, "price": np.arange(1500) % 7})
    columns = make_column_transformer((clone(flights.model), "text"), remainder="passthrough")
    model = make_pipeline(columns, Ridge()).fit(frame, 10 * flights.stars + frame["price"])
    row = pd.DataFrame({"text": [MIXED], "price": [3]})
    for background in None, frame:
        *lines, outcome, _ = str(explain(model, row, background=background)).splitlines()
        assert float(outcome.split()[1]) == pytest.approx(model.predict(row)[0], abs=0.06)
        printed = sum(float(line.split()[0]) for line in lines)
        assert printed == pytest.approx(model.predict(row)[0], abs=0.25)


def test_document_table_and_top_documents(flights):
    table = pd.DataFrame(inspection.document_table(flights.model, [f"Hello. {MIXED}", None]))
    assert_allclose(table["prediction"], flights.model.predict([f"Hello. {MIXED}", None]))
    rows = table[["name", "polarity", "quote"]].to_numpy().tolist()
    assert rows == [["food", -1, MIXED], ["", 0, ""]]
    best = pd.DataFrame(inspection.top_documents(flights.model, flights.texts, 2))
    assert best["name"].tolist() == ["food", "food", "seats", "seats", "crew", "crew"]
    for row in best.itertuples():
        assert flights.indicators[row.document, row.topic, int(row.polarity > 0)]
        assert any(noun in row.quote for noun in NOUNS[row.name])


def test_the_report_leads_with_the_costliest_complaint(flights):
    options = {"target_name": "stars", "document_name": "reviews"}
    report = build_report(flights.model, flights.texts, flights.stars, **options)
    assert re.match(
        r"“food” costs the most\. \d+% of reviews .* complain about it", report.findings[0]
    )
    assert report.findings[-1].startswith("People like “crew” most")
    assert report.topics["polarity"].tolist() == [-1, -1, -1, 1, 1, 1]
    assert np.isfinite(report.topics["low"]).all()
    assert "Take care" not in report.html


def test_a_complaint_with_a_positive_effect_is_not_liked(flights):
    y = flights.stars + 2 * flights.indicators[:, 1, 0]
    report = build_report(flights.model, flights.texts, y)
    assert "“seats” most" not in str(report)
    (row,) = pd.DataFrame(report.topics).query("name == 'seats' and polarity < 0").itertuples()
    assert row.clear
    assert row.effect > 0.8
    section = report.html.split("Against their tone")[1].split("</table>")[0]
    assert re.findall("<bdi>(.*?)</bdi>", section) == ["seats"]


def test_the_report_takes_the_direction_of_the_target_from_the_model(flights):
    model = clone(flights.model).fit(flights.texts, -flights.stars)
    findings = build_report(model, flights.texts, -flights.stars).findings
    assert re.match("“food” costs the most.* it adds ", findings[0])
    churn = np.where(flights.stars < 2.5, "yes", "no")
    model = AspectClassifier(3, categories=CATEGORIES, random_state=0).fit(flights.texts, churn)
    assert (
        build_report(model, flights.texts, churn)
        .findings[0]
        .startswith("“food” is the biggest sign of “yes”")
    )
    table = inspection.document_table(model, flights.texts[:20])
    assert_allclose(table["confidence"], model.predict_proba(flights.texts[:20]).max(axis=1))


def test_without_a_target_the_most_frequent_complaint_leads(flights):
    categories = CATEGORIES | {"parking": ["garage"]}
    model = AspectTransformer(4, categories=categories, random_state=0).fit(flights.texts)
    report = build_report(
        model, flights.texts, by=np.arange(1500) % 2, time=2020 + np.arange(1500) % 3
    )
    assert report.findings[0].startswith("“food” is the most frequent complaint")
    assert "do not support the category “parking”" in " ".join(report.trust)
    assert report.topics["name"] == [
        "food",
        "seats",
        "crew",
        "crew",
        *report.topics["name"][4:6],
        "parking",
        "parking",
    ]
    assert inspection.top_words(model)[3] == []
    assert "No themes" in build_report(model, [""] * 30, by=[0, 1] * 15, time=[1, 2] * 15).html


def test_metrics_and_stability(flights):
    search = GridSearchCV(flights.model, {}, cv=2, scoring=metrics.coherence_scorer)
    assert search.fit(flights.texts, flights.stars).best_score_ > -1
    assert metrics.topic_uniqueness(search, n=2) == 1
    assert 1 < effective_topics(flights.model, flights.texts) <= 3
    table = inspection.topic_stability(flights.model, flights.texts, flights.stars, n_refits=2)
    assert table["matches"] == [[0, 0], [1, 1], [2, 2]]
    assert table["stable"].all()
    data = inspection.pyldavis_data(flights.model, flights.texts)
    assert data["term_frequency"][data["vocab"].index("soup")] == " ".join(flights.texts).count(
        "soup"
    )
    with pytest.raises(TypeError, match="aspect model"):
        metrics.perplexity(flights.model, flights.texts)


def test_plots_tell_complaints_from_praise(flights):
    pyplot = pytest.importorskip("matplotlib.pyplot")
    pyplot.switch_backend("agg")
    arguments = flights.model, flights.texts
    effects = inspection.TopicEffectsDisplay.from_estimator(*arguments, flights.stars)
    labels = [label.get_text() for label in effects.ax_.get_yticklabels()]
    assert (labels[0], labels[-1]) == ("food (complaints)  0", "crew (praise)  2")
    years = 2020 + np.arange(1500) % 2
    trends = inspection.TopicPrevalenceDisplay.from_estimator(*arguments, time=years, topics=[1])
    titles = [panel.get_title("left") for panel in trends.panels_]
    assert titles == ["1: seats (complaints)", "1: seats (praise)"]
    assert len(inspection.TopWordsDisplay.from_estimator(flights.model).words) == 3
    assert inspection.TopicSimilarityDisplay.from_estimator(flights.model).names == list(NOUNS)
    with pytest.raises(TypeError, match="objective_history_"):
        inspection.ConvergenceDisplay.from_estimator(flights.model)
    pyplot.close("all")
