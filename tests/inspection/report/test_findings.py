"""What the report says, on reviews with planted costs."""

import copy
import re
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import mean_absolute_error

from sktopic._sketch import sketch
from sktopic._validation import check_counts
from sktopic.inspection import build_report, topic_effects, write_report


def figures(sentence):
    found = re.findall(r"−?\d[\d,]*(?:\.\d+)?", sentence)
    return [float(figure.replace(",", "").replace("−", "-")) for figure in found]


def test_it_opens_with_the_biggest_cost_in_the_readers_words(flights):
    report = build_report(flights.model, flights.texts, flights.stars, **flights.options)
    first, second, liked = report.findings
    assert first.startswith("“luggage” costs the most.")
    assert "of reviews" in first
    assert "stars each time" in first
    lost = flights.raised[:, 0]
    expected = [100 * lost.mean(), lost.sum(), 2, 2 * lost.mean(), flights.stars.mean()]
    assert figures(first) == pytest.approx(expected, rel=0.1)
    assert second.startswith("“delays” comes second")
    assert liked.startswith("“crew” goes most with better results")
    assert report.topics["name"] == ["luggage", "delays", "crew", "weather"]
    assert report.topics["clear"].tolist() == [True, True, True, False]
    assert not re.search(
        "NMF|Pipeline|excerpts=|R²", re.sub("<script.*", "", report.html, flags=re.S)
    )


def test_a_close_order_is_called_uncertain(flights):
    shares = flights.raised.mean(axis=0)
    noise = np.random.default_rng(1).normal(0, 0.5, len(flights.texts))
    y = flights.raised[:, :2] @ (-0.3 / shares[:2]) + noise
    assert "The order is uncertain" in str(build_report(flights.model, flights.texts, y))


def test_a_target_where_less_is_better(flights):
    options = flights.options | {"target_name": "days", "higher_is_better": False}
    first, _, helps = build_report(flights.model, flights.texts, -flights.stars, **options).findings
    assert re.match("“luggage” costs the most.* it adds .* days to the average", first)
    assert re.match("“crew” goes most with better results.* it saves ", helps)


def test_an_unrelated_target_has_no_costs_and_no_class_tags(flights):
    rng = np.random.default_rng(0)
    report = build_report(flights.model, flights.texts, rng.permutation(flights.stars))
    assert report.findings[0] == "No subject clearly lowers the rating."
    labels = rng.choice(list("abcdefgh"), len(flights.texts))
    assert 'class="tag"' not in build_report(flights.model, flights.texts, labels).html


def test_the_error_stands_beside_that_of_guessing(flights):
    model = flights.with_head(LinearRegression(), flights.stars)
    y = pd.Series(flights.stars, name="stars")
    verdict = build_report(model, flights.texts, y, n_training=1234).trust[0]
    errors = [mean_absolute_error(y, p) for p in (model.predict(flights.texts), 0 * y + y.mean())]
    assert figures(verdict) == pytest.approx([len(y), *errors, 1234], abs=0.005)
    assert "stars on average" in verdict
    assert "Take care" not in build_report(model, flights.texts, y).html
    useless = build_report(model, flights.texts, y[::-1])
    assert "not clearly better" in useless.trust[0]
    assert "Take care" in useless.html


def test_held_out_documents_give_the_effects_and_all_give_the_counts(flights):
    held_out = np.arange(len(flights.texts)) % 4 == 0
    arguments = flights.model, flights.texts, flights.stars
    table = build_report(*arguments, held_out=held_out, controls=flights.cabin).topics
    test = flights.model, flights.texts[::4], flights.stars[::4]
    expected = topic_effects(*test, controls=flights.cabin[::4])
    for key in "effect", "low", "high":
        assert table[key] == pytest.approx(expected[key][table["topic"]])
    everywhere = topic_effects(*arguments)["prevalence"][table["topic"]]
    assert table["prevalence"] == pytest.approx(everywhere)
    with pytest.raises(ValueError, match="True or False"):
        build_report(*arguments, held_out=held_out.astype(int))
    with pytest.raises(ValueError, match="2,400 documents"):
        build_report(*arguments, held_out=held_out, controls=[*flights.cabin, "more"])


def test_groups_and_trends(flights):
    arguments = flights.model, flights.texts, flights.stars
    options = flights.options | {"by": flights.cabin, "time": flights.dates}
    *_, group, trend = build_report(*arguments, **options).findings
    assert group.startswith("“luggage” comes up more for economy")
    assert figures(group) == pytest.approx([35, 15], abs=4)
    assert trend.startswith("“delays” has grown")
    assert figures(trend) == pytest.approx([5, 20, 2024], abs=4)
    assert "since Jul 2024" in trend
    assert "since the week of" in build_report(*arguments, **options, period="week").findings[-1]


def test_it_says_so_when_only_praise_differs_or_grows(flights):
    y = flights.stars + flights.raised @ [4, 2, -2, 0]
    options = flights.options | {"by": flights.cabin, "time": flights.dates}
    findings = build_report(flights.model, flights.texts, y, **options).findings
    assert findings[0].startswith("“crew” costs the most")
    assert findings[-4] == "No group clearly raises any cost more often than the others."
    assert findings[-2] == "No cost has clearly grown."


def test_a_change_in_the_mix_of_groups_is_no_trend(flights):
    rng = np.random.default_rng(1)
    is_economy = (flights.cabin == "economy").to_numpy()
    months = np.where(is_economy, rng.integers(6, 12, 2400), rng.integers(0, 8, 2400))
    arguments, options = (flights.model, flights.texts), flights.options | {"time": 2000 + months}
    assert "It has grown" in build_report(*arguments, **options).html
    report = build_report(*arguments, flights.stars, by=flights.cabin, **options)
    assert report.findings[-1] == "No topic has clearly grown or shrunk."
    (average,) = [line for line in report.findings if line.startswith("The average has fallen")]
    assert average.endswith("goes with the mix of cabin.")


def test_it_says_why_the_rating_fell(flights):
    y = flights.stars - 2 * flights.raised[:, 1]
    report = build_report(flights.model, flights.texts, y, time=flights.dates, **flights.options)
    (line,) = [line for line in report.findings if line.startswith("The average has fallen")]
    assert re.search(r"stars since Jul 2024\. Of that, [\d.]+ goes with “delays”", line)
    is_late = flights.dates >= np.datetime64("2024-07-01")
    rise = flights.raised[is_late, 1].mean() - flights.raised[~is_late, 1].mean()
    expected = [y[~is_late].mean(), y[is_late].mean(), 2024, 3 * rise]
    assert figures(line)[:4] == pytest.approx(expected, abs=0.03)
    shuffled = np.random.default_rng(0).permutation(flights.dates)
    assert "The average has" not in str(
        build_report(flights.model, flights.texts, y, time=shuffled)
    )


def test_a_constant_near_the_median_of_a_skewed_target_is_no_better_than_guessing(flights):
    y = np.random.default_rng(0).pareto(1.16, 2400) * 100 + 100
    model = flights.with_head(DummyRegressor(strategy="median"), y)
    assert re.search(
        "guessing the median.*not clearly better", build_report(model, flights.texts, y).trust[0]
    )


def test_notes_are_on_the_page_and_among_the_sentences_on_trust(flights):
    report = build_report(flights.model, flights.texts, notes=["No <encoder> was at hand."])
    assert "No <encoder> was at hand." in report.trust
    assert "No &lt;encoder&gt; was at hand." in report.html


def test_a_column_called_y_lends_no_name(flights):
    y = pd.Series(flights.stars, name="y")
    assert "in rating each time" in build_report(flights.model, flights.texts, y).findings[0]


def test_a_cost_that_differs_between_groups(flights):
    y = flights.stars - 2 * flights.raised[:, 1] * (flights.cabin == "business").to_numpy()
    report = build_report(flights.model, flights.texts, y, by=flights.cabin, **flights.options)
    assert report.findings[-1].startswith("“delays” matters more for business")
    assert figures(report.findings[-1])[0] == pytest.approx(3, abs=0.2)


def test_a_handful_of_documents_gives_a_group_no_cost_of_its_own(flights):
    delayed, others = (np.flatnonzero(flights.raised[:, 1] == value) for value in (True, False))
    by, y = np.full(len(flights.texts), "main"), flights.stars.copy()
    by[[*delayed[:8], *others[:100]]] = "side"
    y[delayed[:8]] -= 5
    report = build_report(flights.model, flights.texts, y, by=by, **flights.options)
    assert "matters more" not in report.html


def test_many_small_groups_with_gaps(flights):
    routes = pd.Series(np.arange(len(flights.texts)) % 700, name="route").where(lambda r: r > 0)
    held_out = np.arange(len(flights.texts)) % 4 == 0
    report = build_report(flights.model, flights.texts, flights.stars, by=routes, held_out=held_out)
    assert "50 largest of 699 groups" in report.html
    assert "<bdi>route 1</bdi>" in report.html
    assert report.findings[-1].startswith("None of the 50 largest groups clearly differs")


def test_two_classes_begin_with_the_worse(flights):
    churn = pd.Series(flights.stars < 3.4, name="churn").astype(int)
    model = flights.with_head(LogisticRegression(), churn)
    options = {"names": flights.options["names"], "higher_is_better": False}
    report = build_report(model, flights.texts, churn, **options)
    assert report.findings[0].startswith("“luggage” is the biggest sign of “churn 1”")
    assert report.findings[1].startswith("Next comes “delays”")
    assert report.findings[2].startswith("“crew” is the biggest sign of “churn 0”")
    accuracy, majority = model.score(flights.texts, churn), 1 - churn.mean()
    right = re.findall(r"right (\d+)%", report.trust[0])
    assert list(map(int, right)) == [round(100 * accuracy), round(100 * majority)]


def test_several_ratings(flights):
    comfort = np.where(np.arange(len(flights.texts)) % 3, 100.0 * flights.raised[:, 3], np.nan)
    y = pd.DataFrame({"overall": flights.stars, "comfort": comfort})
    report = build_report(flights.model, flights.texts, y, by=flights.cabin, **flights.options)
    assert re.match("“luggage” costs the most.* in overall each time", report.findings[0])
    row = re.search(r'id="ratings".*?<bdi>weather</bdi>(.*?)</tr>', report.html, re.S)[1]
    assert list(map(float, re.findall(r'data-key="(.*?)"', row))) == pytest.approx([0, 100], abs=5)
    with pytest.raises(ValueError, match=r"no value at all for.*comfort"):
        build_report(flights.model, flights.texts, y.assign(comfort=np.nan))


def test_without_a_target_the_largest_themes_lead(flights):
    report = build_report(flights.model, flights.texts, **flights.options)
    assert report.findings[0].startswith("“luggage” is the largest theme")
    assert report.topics["name"] == ["luggage", "weather", "delays", "crew"]
    assert "effect" not in report.topics


def test_training_documents_and_predictions_get_no_intervals(regressor, reviews):
    regressor = copy.deepcopy(regressor)
    regressor[-1].training_sketch_ = sketch(check_counts(regressor[0].transform(reviews.train)))
    for arguments, caution in (
        ((reviews.train, reviews.train_stars), "learned from many of these same"),
        ((reviews.test,), "rest on what the model predicts"),
    ):
        report = build_report(regressor, *arguments)
        assert caution in report.trust[0]
        assert np.isnan(report.topics["low"]).all()
        assert "had not seen" not in report.html


@pytest.mark.parametrize(
    "arguments",
    [
        (["dirty towels"], [3]),
        (["", "\ud800 soup"], [1, 2]),
        ([""] * 30, range(30)),
        (["dirty towels", "fresh soup"] * 20, [3] * 40),
    ],
)
def test_few_or_empty_documents(regressor, arguments, tmp_path):
    n = len(arguments[0])
    options = {"by": ["a"] * n, "time": ["2024-01-01"] * n, "path": tmp_path / "r.html"}
    page = write_report(regressor, *arguments, **options).read_text("utf-8")
    assert "costs the most" not in page
    assert not re.search(r"\b(nan|inf)\b", re.sub('data-key=".*?"|<script.*', "", page, flags=re.S))


def test_errors_come_before_the_work(regressor, tmp_path, monkeypatch):
    with pytest.raises(FileNotFoundError, match="no directory"):
        write_report(regressor, None, path=tmp_path / "absent" / "r.html")
    with pytest.raises(ValueError, match="vocabulary="):
        build_report(regressor[-1], None)
    with pytest.raises(ValueError, match="n_documents"):
        write_report(regressor, None, path=tmp_path / "r.html", n_documents=-1)
    monkeypatch.setitem(sys.modules, "jinja2", None)
    with pytest.raises(ImportError, match=r"'report' extra.*pip install jinja2"):
        write_report(regressor, None, path=tmp_path / "r.html")
