import sys
from functools import partial

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot as plt
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.decomposition import NMF
from sklearn.model_selection import GridSearchCV

from sktopic import DPPLDATransformer, inspection
from sktopic.datasets import make_topic_regression
from sktopic.metrics import coherence_scorer, uniqueness_scorer


@pytest.fixture(autouse=True)
def no_windows():
    plt.switch_backend("agg")
    yield
    plt.close("all")


def texts(artists):
    return [artist.get_text() for artist in artists]


def test_top_words(regressor):
    _, ax = plt.subplots()
    display = inspection.TopWordsDisplay.from_estimator(
        regressor, n=2, topics=[4], names={4: "mine"}, ax=ax
    )
    assert display.ax_ is ax
    assert texts(ax.texts)[:3] == ["4: mine", *inspection.top_words(regressor, 2)[4]]
    with pytest.raises(ValueError, match="from 0 to 9"):
        inspection.TopWordsDisplay.from_estimator(regressor, topics=[10])


def test_words_are_not_read_as_formulas():
    for cls in inspection.TopWordsDisplay, inspection.TopicSimilarityDisplay:
        display = cls.from_estimator(np.eye(2), vocabulary=[r"$\nonsense$", "$5"])
        display.figure_.canvas.draw()
        assert r"$\nonsense$" in " ".join(texts(display.ax_.findobj(plt.Text)))


def shown_topics(display):
    return [int(text.split()[-1]) for text in texts(display.ax_.get_yticklabels())]


def test_effects(regressor, reviews):
    display = inspection.TopicEffectsDisplay.from_estimator(regressor, reviews.test, reviews.stars)
    table = display.effects
    order = np.lexsort([table["total"], table["mood"]])
    assert_allclose(display.points_.get_offsets()[:, 0], table["effect"][order])
    ends = np.array(display.intervals_.get_segments())[:, :, 0]
    assert_allclose(ends, np.column_stack([table["low"], table["high"]])[order])
    assert shown_topics(display) == list(order)
    assert "The 4 clearest of 10 topics" in display.plot(max_topics=4).ax_.get_xlabel()


def test_effects_on_classes(classifier, reviews):
    display = inspection.TopicEffectsDisplay.from_estimator(classifier, reviews.test, reviews.moods)
    effects = display.effects["effect"].reshape(10, 3)
    assert_allclose(display.points_.get_offsets()[:, 0], effects.max(axis=1)[shown_topics(display)])
    display.plot(label="bad")
    assert_allclose(display.points_.get_offsets()[:, 0], effects[shown_topics(display), 0])
    with pytest.raises(ValueError, match="not among the classes"):
        display.plot(label="superb")


def test_effects_by_group(classifier, reviews):
    by = np.resize(["_east", "west", "north"], 300)
    display = inspection.TopicEffectsDisplay.from_estimator(
        classifier, reviews.test, reviews.moods, by=by, groups=["west", "_east"]
    )
    assert texts(display.ax_.get_legend().get_texts()) == ["west", "_east"]
    effects = display.effects["effect"].reshape(10, 3, 3)[shown_topics(display)][:, [2, 0]]
    drawn = display.points_.get_offsets()[:, 0].filled(np.nan).reshape(10, 2, 1)
    assert np.isclose(drawn, effects, equal_nan=True).all(axis=1).any(axis=1).all()
    with pytest.raises(ValueError, match="groups must be"):
        display.plot(groups=["south"])


def made_up_effects():
    effect, reach = np.array([1, -1, 0.5, 300, np.nan]), np.array([0.1, 0.1, 0.1, 900, np.inf])
    table = {"topic": range(5), "name": list("abcde"), "effect": effect, "prevalence": [0.2] * 5}
    table |= {"low": np.nan_to_num(effect) - reach, "high": np.nan_to_num(effect) + reach}
    return table | {"total": 0.2 * effect, "mood": np.arange(5) == 1, "n_documents": [50] * 5}


def test_mood_stands_apart_and_a_wildly_uncertain_topic_does_not_squeeze_the_others():
    display = inspection.TopicEffectsDisplay(pd.DataFrame(made_up_effects())).plot()
    assert_allclose(display.ax_.get_xlim(), (-1.2, 1.2), 0.1)
    assert shown_topics(display) == [4, 2, 0, 3, 1]
    assert "mood" in texts(display.ax_.texts)


def test_missing_intervals_are_explained():
    table = made_up_effects() | {"low": [np.nan] * 5, "high": [np.nan] * 5}
    assert "No intervals" in inspection.TopicEffectsDisplay(table).plot().ax_.get_xlabel()


def test_right_to_left_names_do_not_capture_their_numbers():
    table = made_up_effects() | {"name": ["חדר", *"bcde"]}
    labels = texts(inspection.TopicEffectsDisplay(table).plot().ax_.get_yticklabels())
    assert "\u200eחדר\u200e  0" in labels


def test_prevalence(regressor, reviews):
    plot = partial(inspection.TopicPrevalenceDisplay.from_estimator, regressor, reviews.test)
    time = np.resize(["2023-12-31", "2024-01-01", "2024-10-01"], 300)
    display = plot(time=time, period="quarter", topics=[7, 2])
    (line,) = display.panels_[1].lines
    assert_array_equal(line.get_ydata(), display.prevalence["prevalence"].reshape(10, 3)[2])
    assert np.diff(line.get_xdata()).tolist() == [1, 3]
    display = plot(time=time, by=np.arange(300) % 2, max_topics=4)
    assert [len(panel.lines) for panel in display.panels_] == [2] * 4
    display.figure_.canvas.draw()
    display = plot()
    assert (np.diff(display.prevalence["prevalence"][shown_topics(display)]) <= 0).all()
    with pytest.raises(ValueError, match="from 0 to 9"):
        plot(by=time, topics=[10])


def test_similar_topics_are_neighbours():
    topics = [[9, 1, 0, 0], [0, 0, 9, 1], [8, 2, 0, 0], [0, 0, 8, 2]]
    display = inspection.TopicSimilarityDisplay.from_estimator(topics)
    assert set(display.order_[:2]) in ({0, 2}, {1, 3})
    assert display.im_.get_array()[0, 1] == pytest.approx(0.72**0.5 + 0.02**0.5)


def test_convergence(regressor):
    display = inspection.ConvergenceDisplay.from_estimator(regressor)
    assert_array_equal(display.line_.get_ydata(), regressor[-1].objective_history_)
    with pytest.raises(TypeError, match="objective_history_"):
        inspection.ConvergenceDisplay.from_estimator(NMF(1).fit(np.ones((2, 2))))


def test_diversity():
    X, _ = make_topic_regression(60, n_words=60, n_topics=3, random_state=0)
    grid = {"diversity": [1, 0], "n_components": [2, 3], "random_state": [0, 1]}
    scoring = {"npmi": coherence_scorer, "uniqueness": uniqueness_scorer}
    search = GridSearchCV(DPPLDATransformer(), grid, cv=2, scoring=scoring, refit="npmi").fit(X)
    display = inspection.DiversityDisplay.from_estimator(search)
    best = search.cv_results_["mean_test_npmi"].reshape(2, 2, 2).max(axis=2)
    assert_allclose([line.get_ydata() for line in display.lines_], best[::-1].T)
    assert texts(display.ax_.get_legend().get_texts()) == ["2 topics", "3 topics", "chosen"]
    x = display.plot(against="uniqueness").lines_[0].get_xdata()
    assert set(x) <= set(search.cv_results_["mean_test_uniqueness"])
    with pytest.raises(TypeError, match="takes a fitted search"):
        inspection.DiversityDisplay.from_estimator(search.best_estimator_)


def test_a_missing_extra_says_what_to_install(regressor, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.pyplot", None)
    with pytest.raises(ImportError, match=r"'plot' extra.*pip install matplotlib"):
        inspection.TopWordsDisplay.from_estimator(regressor)


def test_change_decomposition(regressor, reviews):
    after, by = reviews.stars + np.arange(300) % 5 < 5, np.arange(300) % 2
    display = inspection.ChangeDecompositionDisplay.from_estimator(
        regressor, reviews.test, reviews.stars, after=after, by=by, max_topics=4
    )
    parts = display.decomposition["contribution"]
    largest = parts[np.argsort(-np.abs(parts[:-2]))[:4]]
    assert_allclose(display.points_.get_offsets()[:, 0], [*np.sort(largest), *parts[-2:]])
    assert texts(display.ax_.get_yticklabels())[-2:] == ["group mix", "unexplained"]
    assert "6 smaller parts" in display.ax_.get_xlabel()
    display.figure_.canvas.draw()
