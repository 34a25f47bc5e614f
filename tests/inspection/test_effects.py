import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, stats
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import make_pipeline
from statsmodels.api import OLS

from sktopic import DPPMedLDARegressor, LDATransformer
from sktopic.datasets import make_reviews
from sktopic.inspection import document_table, explain, topic_effects, topic_table
from sktopic.inspection._columns import read_controls
from sktopic.inspection._regression import estimate_differences

RATES = np.array([0.1, 0.2, 0.3])
COSTS = np.array([-2.0, 0, 1])


@pytest.fixture
def effects(known):
    def run(raised, y, **options):
        table = pd.DataFrame(topic_effects(known, known.write(raised), y, **options))
        return table[table["topic"] < raised.shape[1]]

    return run


def sample(n, seed=0):
    rng = np.random.default_rng(seed)
    raised = rng.random((n, 3)) < RATES
    return raised, raised @ COSTS + rng.normal(size=n), rng


def least_squares(y, *columns):
    design = np.column_stack([*columns, np.ones(len(y))])
    return np.linalg.lstsq(design, y, rcond=None)[0][:3]


def test_effects_are_the_joint_differences_in_the_targets_units(effects):
    raised, y, _ = sample(500)
    table = effects(raised, y)
    assert_allclose(table["prevalence"], raised.mean(axis=0))
    assert_allclose(table["effect"], least_squares(y, raised))
    assert_allclose(table["total"], table["prevalence"] * table["effect"])
    rescaled = effects(raised, 1000 * y + 1e6)
    for column in "effect", "low", "high":
        assert_allclose(rescaled[column], 1000 * table[column], 1e-5)


def test_controls_in_every_form_equal_a_regression_with_dummies(effects):
    raised, y, rng = sample(400)
    price = np.where(rng.random(400) < 0.1, np.nan, rng.normal(1e6, 50, 400))
    cabin, route = rng.choice(["a", "b", None], 400), rng.integers(40, size=400)
    dummies = pd.get_dummies(pd.DataFrame({"c": cabin, "r": route.astype(str)}))
    expected = least_squares(y, raised, np.nan_to_num(price - 1e6), np.isnan(price), dummies * 1.0)
    columns = {"price": price, "cabin": cabin.tolist(), "route": route.astype(str)}
    frame = pd.DataFrame(columns, index=rng.permutation(400))
    forms = [columns, frame, frame.convert_dtypes(), frame.to_numpy(), frame.to_numpy().tolist()]
    forms += [pl.DataFrame(columns), frame.assign(route=pd.Categorical(route), same=1, c=cabin)]
    forms += [
        pa.table(frame.reset_index(drop=True)),
        {**columns, "cabin": pa.array(cabin).dictionary_encode()},
    ]
    for controls in forms:
        assert_allclose(effects(raised, y, controls=controls)["effect"], expected, atol=1e-8)
    assert_allclose(effects(raised, y, controls=route)["effect"], least_squares(y, raised, route))


def test_a_group_with_more_complaints_and_lower_ratings(effects):
    raised, _, rng = sample(4000)
    economy = rng.random(4000) < 0.5
    raised[:, 0] = rng.random(4000) < np.where(economy, 0.3, 0.05)
    y = raised @ COSTS - 2 * economy + rng.normal(size=4000)
    assert effects(raised, y)["effect"][0] < -2.6
    assert_allclose(effects(raised, y, controls=economy)["effect"], COSTS, atol=0.12)


def test_groups_have_their_own_effects(effects):
    raised, y, rng = sample(1500)
    by = rng.choice(["b", "a", None], 1500)
    by[0] = "lone"
    y += raised[:, 0] * (by == "b")
    table = effects(raised, y, by=by)
    assert table["group"].tolist() == ["a", "b", "lone"] * 3
    alone = effects(raised[by == "b"], y[by == "b"])
    columns = ["prevalence", "effect", "low", "high", "n_documents"]
    assert_allclose(table[table["group"] == "b"][columns], alone[columns])
    assert table[table["group"] == "lone"]["effect"].isna().all()
    assert table["differs"].tolist() == [True] * 3 + [False] * 6


def test_equal_groups_seldom_differ(effects):
    p_values = []
    for seed in range(80):
        raised, y, rng = sample(400, seed)
        p_values += effects(raised, y, by=rng.integers(4, size=400))["p_differ"][::4].tolist()
    assert np.mean(np.array(p_values) < 0.1) == pytest.approx(0.09, abs=0.05)


def test_several_ratings_with_gaps(effects):
    raised, y, rng = sample(300)
    ratings = pd.DataFrame({"room": y, "food": np.where(rng.random(300) < 0.3, np.nan, -y)})
    table = effects(raised, ratings.assign(never=np.nan).astype("Float64"))
    assert table["target"].tolist() == ["room", "food", "never"] * 3
    for name, rating in ratings.items():
        alone = effects(raised[rating.notna()], rating.dropna())
        columns = ["effect", "low", "n_documents"]
        assert_allclose(table[table["target"] == name][columns], alone[columns])


@pytest.mark.parametrize("n", [100, 300, 2000])
def test_intervals_cover_the_truth_as_often_as_they_claim(n):
    rng, held = np.random.default_rng(0), []
    costs, risks = np.array([-2, 0, 1, 0, 0.5]), np.array([0.02, 0, 0, 0.01, 0])
    truth = np.column_stack([costs, costs, costs, risks, 10 * risks])
    for _ in range(300):
        raised = rng.random((n, 5)) < np.linspace(0.05, 0.2, 5)
        noises = [rng.normal(size=n), rng.normal(0, 1 + 2 * raised[:, 0]), rng.lognormal(size=n)]
        labels = [rng.random(n) < scale * (0.007 + raised @ risks) for scale in (1, 10)]
        outputs = np.column_stack([raised @ costs + noise for noise in noises] + labels)
        fit = estimate_differences(raised, np.arange(5) == 1, outputs, read_controls(None, n))
        below, above = fit.compute_margins(0.95)
        held.append(~((truth < fit.estimate - below) | (truth > fit.estimate + above)))
    assert_allclose(np.mean(held, axis=(0, 1)), 0.955, atol=0.025)


@pytest.mark.parametrize(("hits", "other_hits"), [(0, 9), (12, 200), (40, 0), (0, 0)])
def test_two_proportions_get_the_score_interval(effects, hits, other_hits):
    raised = np.arange(1000)[:, None] < 40
    y = np.r_[np.arange(40) < hits, np.arange(960) < other_hits]
    (row,) = effects(raised, y if y.any() else 0 * y).itertuples()
    for end in row.low, row.high:
        if end == pytest.approx(1, abs=1e-5):
            continue

        def loss(p, end=end):
            return -stats.binom.logpmf([hits, other_hits], [40, 960], [p + end, p]).sum()

        bounds = max(0, -end), min(1, 1 - end)
        p = optimize.minimize_scalar(loss, bounds=bounds, options={"xatol": 1e-10}).x
        variance = (p + end) * (1 - p - end) / 40 + p * (1 - p) / 960
        assert abs(row.effect - end) / np.sqrt(variance) == pytest.approx(1.96, abs=0.04)


def test_differences_in_probability_can_occur(effects):
    raised = np.array([[0, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 1]], bool).repeat(20, 0)
    y = np.repeat(["yes", "no", "no", "yes"], 20)
    assert_allclose(least_squares(y == "yes", raised), [2, -1, -1])
    table = effects(raised, y)
    assert_allclose(table["effect"], [1, -0.5, -0.5])
    assert (table[["low", "effect", "high"]].diff(axis=1).iloc[:, 1:] >= 0).all(axis=None)
    assert table[["low", "high"]].abs().max(axis=None) <= 1


def make_vocabulary(**words_by_topic):
    words = [f"w{column}" for column in range(300)]
    for key, own in words_by_topic.items():
        start = 10 * int(key.removeprefix("topic"))
        words[start : start + len(own)] = own
    return words


@pytest.mark.parametrize(
    "verdicts",
    [
        "awful,absolutely terrible,worst,bad,ever,horrible,poor,joke,not good,highly",
        "很差,最差,太差,很差的,失望,很失望,糟糕,垃圾,不好,住过",
        "schlecht,schrecklich,katastrophe,enttäuscht,furchtbar,sehr schlecht,nicht gut,danke,nie",
    ],
)
def test_a_topic_of_verdicts_does_not_take_the_cost_of_a_complaint(known, verdicts):
    raised, _, rng = sample(3000)
    y = raised @ [-2, -1, 1] + rng.normal(0, 0.5, 3000)
    has_verdict = rng.random(3000) < 0.8 / (1 + np.exp(3 * (y + 1)))
    X = known.write(np.column_stack([raised, has_verdict]))
    words = make_vocabulary(topic3=verdicts.split(","), topic9=["der", "die", "das", "und", "ich"])
    table = topic_effects(known, X, y, vocabulary=words)
    assert np.flatnonzero(table["mood"]).tolist() == [3]
    assert_allclose(table["effect"][:3], [-2, -1, 1], atol=0.08)
    assert table["high"][3] < 0


def test_verdict_words_within_a_subjects_topic_are_no_covariate(known):
    raised, _, rng = sample(3000)
    y = raised @ [-2, -1, 0.3] + rng.normal(0, 0.5, 3000)
    words = make_vocabulary(topic2=["excellent", "great", "wonderful", "great crew", "perfect"])
    X = known.write(raised).toarray()
    X[:, 20:25] = (y > 0)[:, None]
    table = topic_effects(known, X, y, vocabulary=words)
    assert not table["mood"].any()
    assert not {"excellent", "great"} & set(table["name"][2].split(", "))
    assert_allclose(table["prevalence"][:3], raised.mean(axis=0))
    assert_allclose(table["effect"][:3], [-2, -1, 0.3], atol=0.08)


@pytest.mark.parametrize("unassigned_count", [0, 3])
def test_texts_with_one_subject_each_are_compared_with_one_another(effects, unassigned_count):
    rng = np.random.default_rng(0)
    subjects, extra = rng.integers(3, size=900), rng.random(900) < 0.3
    y = np.array([1.6, 3, 4.3])[subjects] + 0.5 * extra + rng.normal(0, 0.6, 900)
    raised = np.column_stack([np.eye(3, dtype=bool)[subjects], extra])
    raised[:unassigned_count, :3] = False
    table = effects(raised, y)
    expected = [y[subjects == k].mean() - y[subjects != k].mean() for k in range(3)]
    assert_allclose(table["effect"], [*expected, 0.5], atol=0.06)
    assert table["high"][0] < -1.8


def test_standard_errors_are_those_of_statsmodels():
    raised, y, rng = sample(300)
    y += rng.normal(0, 2, 300) * raised[:, 0]
    price, route = rng.normal(size=300), rng.integers(12, size=300)
    controls = read_controls({"price": price, "route": route.astype(str)}, 300)
    fit = estimate_differences(raised, np.array([0, 0, 1], bool), y[:, None], controls)
    for count, variables in (2, [0, 1]), (3, [2]):
        design = np.column_stack([raised[:, :count], price, np.eye(12)[route]])
        expected = OLS(y, design).fit(cov_type="HC2")
        assert_allclose(fit.estimate[variables, 0], expected.params[variables])
        assert_allclose(fit.standard_error[variables, 0], expected.bse[variables])
    below, above = fit.compute_margins(0.95)
    assert_allclose(below + above, 2 * 1.96 * fit.standard_error, rtol=0.08)


@pytest.mark.parametrize(("row_count", "variable_count"), [(50, 20), (200, 80), (3000, 80)])
def test_random_targets_seldom_have_a_significant_effect(row_count, variable_count):
    rng, shape = np.random.default_rng(0), (row_count, 200)
    raised = rng.random((row_count, variable_count)) < np.geomspace(0.002, 0.2, variable_count)
    targets = rng.integers(1, 6, shape), rng.lognormal(size=shape), rng.random(shape) < 0.1
    for outputs in targets:
        controls, is_verdict = read_controls(None, row_count), np.zeros(variable_count, bool)
        p_values = estimate_differences(raised, is_verdict, outputs * 1.0, controls).p_value
        adjusted = stats.false_discovery_control(p_values[~np.isnan(p_values[:, 0])])
        assert (adjusted < 0.05).any(axis=0).mean() <= 0.07


def test_a_planted_complaint_is_found_at_its_rate_and_cost():
    texts, stars = make_reviews(3000, random_state=0)
    has = np.random.default_rng(0).random(3000) < 0.1
    added = " The sauna was locked and the jacuzzi lukewarm, and then the sauna closed."
    texts, y = (
        [text + added * int(yes) for text, yes in zip(texts, has, strict=True)],
        stars - 2 * has,
    )
    model = make_pipeline(CountVectorizer(), DPPMedLDARegressor(20, random_state=0))
    table = topic_effects(model.fit(texts[:1500], y[:1500]), texts[1500:], y[1500:])
    topic = model.transform(["Sauna locked, jacuzzi lukewarm"]).argmax()
    assert table["prevalence"][topic] == pytest.approx(has[1500:].mean(), abs=0.02)
    assert table["effect"][topic] == pytest.approx(-2, rel=0.15)
    assert not table["mood"][topic]


def test_a_model_of_several_ratings(reviews):
    ratings = pd.DataFrame({"stay": reviews.train_stars, "anger": 10 - 2 * reviews.train_stars})
    ratings = ratings.mask(np.random.default_rng(0).random(ratings.shape) < 0.3)
    model = make_pipeline(CountVectorizer(), DPPMedLDARegressor(random_state=0))
    held_out = pd.DataFrame({"stay": reviews.stars, "anger": 10 - 2 * reviews.stars})
    table = topic_effects(model.fit(reviews.train, ratings), reviews.test, held_out)
    assert list(table["target"]) == ["stay", "anger"] * 10
    assert_allclose(table["effect"][1::2], -2 * table["effect"][::2], atol=1e-9)
    text = "A filthy shower."
    scores = [explain(model, text, target=rating).score for rating in (0, 1)]
    assert_allclose(scores, model.predict([text])[0], atol=1e-4)
    assert_allclose(document_table(model, [text], target=1)["prediction"], scores[1], atol=1e-4)


def test_absent_and_twin_topics_leave_the_others_alone(effects):
    raised, y, _ = sample(300)
    table = effects(np.column_stack([raised, raised[:, 2], np.zeros(300, bool)]), y)
    assert_allclose(table[["effect", "low"]][:2], effects(raised, y)[["effect", "low"]][:2])
    assert table["effect"][2:].isna().all()
    assert_array_equal(table["high"][2:], np.inf)
    assert_array_equal(effects(raised, np.full(300, 5))["effect"], 0)


def test_training_documents_get_no_intervals(regressor, reviews):
    texts, stars = (
        reviews.train[:200] + reviews.test,
        np.r_[reviews.train_stars[:200], reviews.stars],
    )
    for function in topic_effects, topic_table:
        with pytest.warns(UserWarning, match="fitted on") as caught:
            table = function(regressor, texts, stars)
        assert caught[0].filename == __file__
        assert np.isnan([table["low"], table["high"]]).all()
        assert np.isfinite(table["effect"]).any()
    assert not np.isnan(topic_effects(regressor, reviews.test, reviews.stars)["low"]).any()


def test_topics_that_never_saw_the_target_keep_their_intervals(reviews):
    model = make_pipeline(CountVectorizer(), LDATransformer(3, random_state=0)).fit(reviews.test)
    assert not np.isnan(topic_effects(model, reviews.test, reviews.stars)["low"]).any()


def test_classes(classifier, binary_classifier, reviews):
    table = pd.DataFrame(topic_effects(classifier, reviews.test, pd.Series(reviews.moods)))
    assert table["class"].tolist() == ["bad", "fair", "good"] * 10
    table = topic_effects(binary_classifier, reviews.test, reviews.stars > 3)
    assert table["class"].tolist() == [True] * 10
    with pytest.raises(ValueError, match="none of the model's classes"):
        topic_effects(classifier, reviews.test, reviews.stars)


@pytest.mark.parametrize(
    ("n_documents", "options", "message"),
    [
        (30, {"y_test": None}, "pass their targets"),
        (30, {"y_test": [1, 2]}, "30 documents but 2 targets"),
        (30, {"y_test": [np.nan] * 30}, "NaN"),
        (30, {"y_test": [None] * 30}, "None"),
        (30, {"y_test": [np.inf] * 30}, "infinity"),
        (12, {}, "at least 20 held-out"),
        (30, {"by": [1, 2]}, "each of the 30 documents"),
        (30, {"by": "cabin"}, "not the name of a column"),
        (30, {"by": [None] * 30}, "only missing"),
        (30, {"controls": {"id": list(map(str, range(30)))}}, "'id' has 30 different values"),
        (30, {"controls": [np.inf] * 30}, "infinity"),
    ],
)
def test_bad_input(regressor, reviews, n_documents, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        topic_effects(
            regressor, reviews.test[:n_documents], **{"y_test": range(n_documents)} | options
        )
