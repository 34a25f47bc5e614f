from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from sktopic.datasets import make_reviews
from sktopic.inspection import topic_changes, topic_prevalence
from sktopic.inspection._periods import PERIODS, read_periods


def test_counts_and_intervals_by_group_and_period(known):
    rng = np.random.default_rng(0)
    raised = rng.random((400, 2)) < [0.02, 0.4]
    frame = pd.DataFrame(
        {"by": rng.choice(["b", "a", None], 400), "year": rng.choice([2021, 2020], 400)}
    )
    table = topic_prevalence(
        known, known.write(raised), by=frame["by"], time=frame["year"], confidence=0.9
    )
    assert pl.DataFrame(table).shape == (30 * 4, 11)
    for row in pd.DataFrame(table)[:8].itertuples():
        hits = raised[(frame["by"] == row.group) & (frame["year"] == row.period), row.topic]
        assert (row.prevalence, row.n_documents) == (pytest.approx(hits.mean()), len(hits))
        interval = stats.binomtest(hits.sum(), len(hits)).proportion_ci(0.9, "wilson")
        assert_allclose([row.low, row.high], interval, atol=1e-12)


def test_a_document_is_judged_on_its_own_and_an_empty_one_raises_nothing(regressor, reviews):
    together = topic_prevalence(regressor, reviews.test, by=np.arange(300) // 5)["prevalence"]
    alone = topic_prevalence(regressor, reviews.test[:5])["prevalence"]
    assert_allclose(together[::60], alone)
    assert_array_equal(topic_prevalence(regressor, ["", "qq"])["prevalence"], 0)


def test_a_complaint_is_found_in_the_reviews_that_make_it(regressor):
    texts, _, truth = make_reviews(500, random_state=1, return_truth=True)
    topic = regressor.transform([" ".join(truth.words[-1])]).argmax()
    by = np.digitize(truth.proportions[:, -1], [1e-9, 0.3])
    never, _, often = topic_prevalence(regressor, texts, by=by)["prevalence"].reshape(10, 3)[topic]
    assert never < 0.1
    assert often > 0.9


@settings(derandomize=True, database=None, deadline=None, max_examples=25)
@given(st.lists(st.dates(date(1900, 1, 1), date(2100, 1, 1)), min_size=1), st.sampled_from(PERIODS))
def test_periods_are_those_of_pandas(dates, period):
    expected = pd.PeriodIndex(dates, freq=period[0].upper())
    names = expected.start_time.date if period == "week" else expected
    periods = read_periods(dates, period, len(dates))
    labels, codes = periods.labels, periods.codes
    assert labels[codes].tolist() == [str(name).replace("Q", "-Q") for name in names]
    assert labels.tolist() == sorted(labels.tolist())


def test_times_in_every_form():
    texts = ["2024-03-31T23:30:00-05:00", None, "2024-04-01 00:10:00-05:00"]
    aware = pd.Series(pd.to_datetime(texts, format="ISO8601", utc=True)).dt.tz_convert(
        "America/Bogota"
    )
    naive = aware.dt.tz_localize(None)
    forms = [texts, pd.Series(texts), ["2024-03", " ", "2024-04"], aware, aware.tolist(), naive]
    forms += [naive.to_numpy(), naive.dt.date, pd.DatetimeIndex(aware), pl.from_pandas(aware)]
    for time in [*forms, naive.dt.to_period("M")]:
        periods = read_periods(time, "month", 3)
        labels, codes = periods.labels, periods.codes
        assert (labels.tolist(), codes.tolist()) == (["2024-03", "2024-04"], [0, -1, 1])


@pytest.mark.parametrize(("n_days", "first"), [(9, "2024-01-01"), (400, "2024-01"), (9000, "2024")])
def test_the_period_suits_the_span(n_days, first):
    days = np.datetime64("2024-01-01") + np.arange(n_days)
    assert read_periods(days, None, n_days).labels[0] == first


@pytest.mark.parametrize(
    ("time", "period", "message"),
    [
        (["01/02/2024"], None, "not a date"),
        (["20240102"], None, "not a date"),
        (["today"], None, "not a date"),
        ([1.7e9], None, "timestamps"),
        ([2024], "month", "needs dates"),
        ([""], None, "only missing"),
        (None, "month", "needs time="),
    ],
)
def test_bad_times(time, period, message):
    with pytest.raises(ValueError, match=message):
        read_periods(time, period, 1)


def counted(rates, size, seed, key="period"):
    topics, cells = np.indices(rates.shape).reshape(2, -1)
    hits = np.random.default_rng(seed).binomial(size, rates.ravel())
    table = {"topic": topics, "name": topics.astype(str), key: cells, "prevalence": hits / size}
    return table | {"n_documents": np.full(len(hits), size)}


def test_changes_are_found_and_described():
    rates = np.full((20, 12), 0.1)
    rates[3, 8:], rates[5, 4], rates[7], rates[9, 11] = 0.2, 0.3, np.linspace(0.15, 0.05, 12), 0.25
    changes = pd.DataFrame(
        topic_changes(pd.DataFrame(counted(rates, 500, 0)).sample(frac=1, random_state=0))
    )
    assert changes["p_value"].is_monotonic_increasing
    changes = changes.set_index("topic")
    assert changes["change"].to_dict() == {3: "rise", 5: "spike", 7: "fall", 9: "rise"}
    assert changes["period"][[3, 5, 9]].tolist() == [8, 4, 11]
    assert_allclose(changes.loc[3, ["usual", "prevalence"]].tolist(), [0.1, 0.2], atol=0.02)
    changes = topic_changes(counted(rates[4:6], 500, 0, "group"))
    assert (changes["group"].tolist(), changes["change"].tolist()) == ([4], ["higher"])


@pytest.mark.parametrize("key", ["period", "group"])
@pytest.mark.parametrize(("n_cells", "size"), [(2, 1000), (12, 200), (40, 8)])
def test_chance_seldom_stands_out(key, n_cells, size):
    rates = np.geomspace(0.003, 0.5, 20)[:, None].repeat(n_cells, axis=1)
    alarms = [
        len(topic_changes(counted(rates, size, seed, key))["topic"]) > 0 for seed in range(200)
    ]
    assert np.mean(alarms) <= 0.08


def test_the_table_marks_a_rise_in_its_group(known):
    rng = np.random.default_rng(0)
    by, year = rng.choice(["a", "b"], 2000), rng.integers(2020, 2024, 2000)
    raised = rng.random((2000, 1)) < np.where((by == "b") & (year >= 2022), 0.3, 0.1)[:, None]
    table = topic_prevalence(known, known.write(raised), by=by, time=year)
    assert table["change"].tolist() == [""] * 6 + ["rise"] * 2 + [""] * 232
    assert pd.DataFrame(topic_changes(table)).iloc[0, 3:6].tolist() == ["b", 2022, "rise"]
    with pytest.raises(ValueError, match="with by= or time="):
        topic_changes(topic_prevalence(known, known.write(raised)))


def test_many_small_groups_seldom_differ_by_chance():
    rates = np.full((20, 50), 0.2)
    alarms = [len(topic_changes(counted(rates, 40, seed, "group"))["topic"]) for seed in range(300)]
    assert np.mean(np.array(alarms) > 0) <= 0.06


@pytest.mark.parametrize(("hits", "other_hits"), [(0, 800), (9, 60), (25, 400), (3, 2), (38, 1000)])
def test_p_values_follow_fishers_exact_test(hits, other_hits):
    table = {"topic": [0, 0], "name": ["a", "a"], "group": [0, 1], "n_documents": [40, 2000]}
    changes = topic_changes(table | {"prevalence": [hits / 40, other_hits / 2000]})
    cells = [[hits, 40 - hits], [other_hits, 2000 - other_hits]]
    expected = 2 * min(stats.fisher_exact(cells, side).pvalue for side in ("less", "greater"))
    assert np.log(changes["p_value"][0]) == pytest.approx(np.log(expected), rel=0.1)


def test_longer_texts_are_no_trend_but_a_rise_among_them_is(known):
    rng, year = np.random.default_rng(0), np.repeat([2020, 2021, 2022, 2023], 1500)
    rates = np.outer(np.where(year >= 2022, 2, 1), np.full(20, 0.03))
    rates[year >= 2022, 7] *= 3
    table = topic_prevalence(known, known.write(rng.random(rates.shape) < rates), time=year)
    assert_allclose(table["prevalence"][:4], [0.03, 0.03, 0.06, 0.06], atol=0.015)
    changes = topic_changes(table)
    assert (changes["topic"].tolist(), changes["change"].tolist()) == ([7], ["rise"])


def test_padding_is_no_trend(known):
    rng, year = np.random.default_rng(0), np.repeat([2020, 2021], 3000)
    table = topic_prevalence(known, known.write(rng.random((6000, 5)) < 0.2), time=year)
    table["text_length"] *= np.where(table["period"] == 2021, 3, 1)
    assert len(topic_changes(table)["topic"]) == 0
