import numpy as np
import pytest
from sklearn.decomposition import NMF
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from sktopic import DPPMedLDARegressor, LDATransformer
from sktopic.datasets import make_reviews, make_topic_regression
from sktopic.model_selection import effective_topics, explanation_scorer, simplest_within_one_se


def results(*candidates):
    """Two folds at the mean ± 0.02, so that every standard error is 0.02."""
    means = np.array([mean for _, _, mean in candidates])
    return {
        "params": [{"m__n_components": k, "m__diversity": d} for k, d, _ in candidates],
        "split0_test_score": means - 0.02,
        "split1_test_score": means + 0.02,
    }


@pytest.mark.parametrize(
    ("candidates", "chosen"),
    [
        ([(40, 0, 0.6), (20, 0, 0.581), (10, 0, 0.579)], 1),
        ([(20, 9, 0.6), (10, 0, 0.6), (10, 1, 0.59), (10, 9, 0.5)], 2),
        ([(10, 1, 0.59), (10, 1, 0.6)], 1),
        ([(5, 0, np.nan), (10, 0, -0.5), (20, 0, -0.49), (2, 0, -np.inf)], 1),
    ],
)
def test_fewest_topics_then_most_diversity_then_best_score(candidates, chosen):
    assert simplest_within_one_se(results(*candidates)) == chosen


def test_several_metrics():
    table = results((10, 0, 0.1), (20, 0, 0.6)) | {"split0_test_npmi": [0.2, 0.1]}
    assert simplest_within_one_se(table) == 1
    assert simplest_within_one_se(table, metric="npmi") == 0
    with pytest.raises(ValueError, match="no metric 'r2'"):
        simplest_within_one_se(table, metric="r2")


def test_estimators_as_parameters_and_successive_halving():
    table = results((0, 0, 0.6), (0, 0, 0.59)) | {"params": [{"m": NMF(20)}, {"m": NMF(5)}]}
    assert simplest_within_one_se(table) == 1
    assert simplest_within_one_se(table | {"iter": [1, 0]}) == 0


def test_all_candidates_failed():
    with pytest.raises(ValueError, match="No candidate has a finite score"):
        simplest_within_one_se(results((10, 0, np.nan)))


def test_as_the_refit_of_a_search():
    X, y = make_topic_regression(200, n_words=60, n_topics=2, noise=0.5, random_state=0)
    search = GridSearchCV(
        DPPMedLDARegressor(random_state=0),
        {"n_components": [1, 2, 6]},
        cv=3,
        refit=simplest_within_one_se,
    )
    assert search.fit(X, y).best_estimator_.n_components == 2


def test_effective_topics_are_the_participation_ratio_of_the_contributions():
    X, y = make_topic_regression(300, random_state=0)
    model = DPPMedLDARegressor(6, random_state=0).fit(X, y)
    proportions = model.transform(X)
    parts = proportions * (model.coef_ - proportions.mean(axis=0) @ model.coef_)
    values = np.linalg.eigvalsh(np.cov(parts.T))
    assert effective_topics(model, X) == pytest.approx(values.sum() ** 2 / (values**2).sum())
    assert effective_topics(model.set_params(n_components=2).fit(X, y), X) == pytest.approx(1)
    with pytest.raises(ValueError, match="must predict"):
        effective_topics(LDATransformer(2).fit(X), X)


def test_a_search_by_explanation_keeps_the_themes_apart():
    pipeline = make_pipeline(CountVectorizer(), DPPMedLDARegressor(random_state=0))
    grid = {"dppmedldaregressor__n_components": [2, 4, 10]}
    search = GridSearchCV(
        pipeline, grid, scoring=explanation_scorer, refit=simplest_within_one_se, cv=3
    )
    assert search.fit(*make_reviews(1500, random_state=0)).best_estimator_[-1].n_components == 10
