import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.feature_extraction.text import CountVectorizer

from sktopic import DPPLDATransformer, DPPMedLDARegressor, LDATransformer
from sktopic.datasets import make_reviews
from sktopic.lda._stages.seeds import constrain_seed_counts
from sktopic.lda._stages.topic_groups import allocate_topics

TEXTS, STARS, TRUTH = make_reviews(800, random_state=0, return_truth=True)
VECTORIZER = CountVectorizer().fit(TEXTS)
X = VECTORIZER.transform(TEXTS)
THEMES = [[VECTORIZER.vocabulary_[word] for word in words] for words in TRUTH.words]
NOISE, DIRT = THEMES[TRUTH.names.index("noise")], THEMES[TRUTH.names.index("dirt")]


@pytest.mark.parametrize("kind", [LDATransformer, DPPLDATransformer, DPPMedLDARegressor])
@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_two_seeds_bring_their_theme_and_other_themes_are_still_found(kind, method):
    model = kind(16, seed_words=[DIRT[::8], NOISE[::8]], random_state=0)
    topics = getattr(model, method)(X, STARS).components_
    for category, theme in enumerate([DIRT, NOISE]):
        own = model.topic_seeds_ == category
        assert len(set(np.argsort(-topics[own][0])[:10]) & set(theme)) >= 6
        tokens = model.topic_prevalence_ * topics[:, theme[0]]
        assert tokens[own].sum() > 0.99 * tokens.sum()
    leading = np.argsort(-topics[model.topic_seeds_ < 0])[:, :10]
    assert sum(np.isin(leading, theme).sum(axis=1).max() >= 6 for theme in THEMES) >= 6


def test_every_estimator_gives_each_category_topics(estimator, data):
    model = estimator(8, seed_words=[[0, 1], [2]], random_state=0).fit(*data)
    assert set(model.topic_seeds_) == {-1, 0, 1}
    assert_allclose(model.components_.sum(axis=1), 1)


def test_a_seed_is_not_damped_as_a_function_word():
    the = VECTORIZER.vocabulary_["the"]
    plain, seeded = (
        DPPLDATransformer(4, seed_words=seeds, random_state=0).fit(X) for seeds in (None, [[the]])
    )
    assert plain.word_weights_[the] < 0.1
    assert seeded.word_weights_[the] > 0.5


@pytest.mark.parametrize("seeds", [[["dirty"]], [[-1]], [[X.shape[1]]], [3, 4], [[0.5]]])
def test_seeds_must_be_columns(seeds):
    with pytest.raises(ValueError, match=r"seed_words\[0\] must list columns"):
        LDATransformer(4, seed_words=seeds).fit(X)


def test_a_category_has_both_of_two_sides_or_its_nearest_of_more():
    sides, categories = allocate_topics(7, np.array([0.6, 0.4]), np.eye(2))
    assert (sides.tolist(), categories.tolist()) == ([0] * 4 + [1] * 3, [0, 1, -1, -1, 0, 1, -1])
    sides, categories = allocate_topics(3, np.ones(3) / 3, np.array([[0, 1, 5], [3, 0, 1]]))
    assert (sides.tolist(), categories.tolist()) == ([0, 1, 2], [1, -1, 0])


@pytest.mark.parametrize("seed", range(5))
def test_seeds_move_to_their_topics_and_no_count_is_lost(seed):
    random = np.random.default_rng(seed)
    counts, seeds = random.gamma(0.3, size=(30, 5)), 2.0 * (random.random((30, 5)) < 0.1)
    kept, is_seed = constrain_seed_counts(counts, seeds, False), seeds.any(axis=1)
    assert_allclose(kept.sum(axis=1), counts.sum(axis=1))
    assert_allclose(kept[~is_seed], counts[~is_seed])
    assert_allclose((kept * (seeds > 0)).sum(axis=1)[is_seed], counts.sum(axis=1)[is_seed], 1e-3)
