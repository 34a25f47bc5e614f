import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import ecdf, rankdata
from sklearn.base import clone
from sklearn.decomposition import NMF
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import CountVectorizer, HashingVectorizer, TfidfTransformer
from sklearn.feature_selection import SelectKBest, chi2
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from sktopic import LDATransformer
from sktopic._adapter import TopicModelAdapter, resolve_names
from sktopic.inspection import top_words

TOPICS = np.random.default_rng(0).dirichlet(np.full(50, 0.5), 4)
WORDS = np.array([f"w{column}" for column in range(50)])


def distribution_function(rows):
    return np.array([ecdf(row).cdf.evaluate(row) for row in rows])


@pytest.mark.parametrize("weight", [None, 0, 0.3, 1])
@pytest.mark.parametrize("rank_by", ["probability", "relevance", "frex"])
def test_rankings_follow_their_formulas(rank_by, weight):
    lift = TOPICS / TOPICS.mean(axis=0)
    w = {"relevance": 0.6, "frex": 0.5}.get(rank_by, 1) if weight is None else weight
    scores = {
        "probability": TOPICS,
        "relevance": w * np.log(TOPICS) + (1 - w) * np.log(lift),
        "frex": 1 / (w / distribution_function(TOPICS) + (1 - w) / distribution_function(lift)),
    }[rank_by]
    expected = WORDS[np.argsort(-scores, kind="stable")[:, :5]].tolist()
    assert top_words(TOPICS, 5, rank_by=rank_by, weight=weight, vocabulary=WORDS) == expected


@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(st.integers(0, 999), st.integers(1, 60), st.sampled_from([0, 0.25, 0.5, 1]))
def test_frex_with_ties_equals_ranking_every_word(seed, n, weight):
    rng = np.random.default_rng(seed)
    counts = 1.0 + rng.poisson(rng.gamma(0.3, 10, (3, 50)))
    topics = counts / counts.sum(axis=1, keepdims=True)
    lift = topics / (counts.sum(axis=0) / counts.sum())
    costs = weight / rankdata(topics, axis=1) + (1 - weight) / rankdata(lift, axis=1)
    expected = WORDS[np.argsort(costs, kind="stable")[:, :n]].tolist()
    assert top_words(counts, n, rank_by="frex", weight=weight, vocabulary=WORDS) == expected


@pytest.mark.parametrize("rank_by", ["probability", "relevance", "frex"])
def test_zeros_and_more_words_than_exist(rank_by):
    words = top_words([[0, 1, 0], [0, 0, 0]], rank_by=rank_by, vocabulary=list("xyz"))
    assert words[0] == ["y", "x", "z"]


def test_the_model_is_found_in_any_wrapper(regressor, reviews):
    vectorizer, model = regressor
    expected = top_words(model, vocabulary=vectorizer.get_feature_names_out())
    search = GridSearchCV(regressor, {}, cv=2).fit(reviews.train, reviews.train_stars)
    nested = make_pipeline(make_pipeline(vectorizer, "passthrough"), FrozenEstimator(model))
    for wrapped in regressor, search, nested:
        assert top_words(wrapped) == expected
    assert top_words(model, vocabulary=vectorizer.vocabulary_) == expected


def test_the_vocabulary_follows_the_steps(reviews):
    pipeline = make_pipeline(
        FunctionTransformer(list),
        CountVectorizer(),
        SelectKBest(chi2, k=20),
        TfidfTransformer(),
        NMF(2),
    ).fit(reviews.train, reviews.train_moods)
    kept = pipeline[1].get_feature_names_out()[pipeline[2].get_support()]
    assert top_words(pipeline) == top_words(pipeline[-1], vocabulary=kept)


def test_column_names_are_a_vocabulary():
    model = LDATransformer(1).fit(pd.DataFrame({"rare": [1, 0], "common": [5, 4]}))
    assert top_words(model) == [["common", "rare"]]


def test_errors_say_what_to_pass(regressor, reviews):
    hashed = make_pipeline(
        HashingVectorizer(n_features=16, alternate_sign=False), LDATransformer(1)
    )
    for model in regressor[-1], hashed.fit(reviews.test):
        with pytest.raises(ValueError, match=r"vocabulary=vectorizer\.get_feature_names_out"):
            top_words(model)
    with pytest.raises(ValueError, match="vocabulary has 1 words"):
        top_words(regressor, vocabulary=["one"])
    with pytest.raises(NotFittedError):
        top_words(clone(regressor))
    with pytest.raises(TypeError, match="no topic model in Ridge"):
        top_words(Ridge())
    with pytest.raises(TypeError, match="got str"):
        top_words("model.pkl")
    search = GridSearchCV(LDATransformer(1), {}, cv=2, scoring=lambda *_: 0, refit=False).fit(
        TOPICS
    )
    with pytest.raises(ValueError, match="refit=False"):
        top_words(search)


def names_of(topics, words):
    return resolve_names(TopicModelAdapter(np.array(topics), words.split(", ")))


def test_a_name_keeps_the_subject_that_other_topics_share():
    words = "seat, economy, premium, leg, food, crew, late, bag"
    topics = [[30, 6, 6, 6, 1, 1, 1, 1], [8, 0, 0, 0, 30, 9, 4, 1], [8, 0, 0, 0, 1, 1, 20, 20]]
    assert names_of(topics, words)[0] == "seat, economy, premium"


def test_a_name_repeats_no_word_and_prefers_a_phrase():
    words = "bag, bags, the, 2, service, customer service, lost, x"
    topics = [[20, 19, 30, 25, 12, 9, 5, 0], [0, 0, 0, 0, 0, 0, 0, 1]]
    assert names_of(topics, words)[0] == "bag, customer service, lost"


def test_a_name_has_no_filler_and_leads_with_the_word_that_its_phrases_share():
    assert (
        names_of([[50, 30, 2, 0], [0, 0, 0, 1]], "worst, horrible, far, x")[0] == "worst, horrible"
    )
    words = "toilet, dirty, dirty shower, dirty carpet, dirty sheets, x"
    assert names_of([[20, 10, 9, 8, 8, 0], [0] * 5 + [1]], words)[0].startswith("dirty")


@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(st.lists(st.lists(st.integers(0, 2), min_size=5, max_size=5), min_size=1, max_size=8))
def test_names_are_distinct_even_for_equal_topics(topics):
    names = names_of(topics + topics[:1], "cat, dog, eel, fox, the")
    assert len({frozenset(name.split(", ")) for name in names}) == len(topics) + 1


def test_overlapping_phrases_take_one_place_in_a_list():
    uses = {"hold": 20, "on hold": 18, "the room": 17, "room": 16, "did not": 15, "not clean": 9}
    uses |= {"clean": 8, "customer": 7, "service": 7, "customer service": 6, "room service": 5}
    topic, words = [list(uses.values())], list(uses)
    expected = ["on hold", "room", "not clean", "customer service"]
    assert top_words(topic, 4, vocabulary=words) == [expected]
    assert sorted(top_words(topic, 99, vocabulary=words)[0]) == sorted(words)
    assert top_words(topic, 4, rank_by="probability", vocabulary=words) == [words[:4]]


def test_a_name_joins_overlapping_characters():
    words = "位置, 地理, 理位, 地理位, 理位置, 方便, 的房, x"
    assert names_of([[9, 8, 8, 7, 7, 5, 4, 0], [0] * 7 + [1]], words)[0].startswith(
        "地理位置, 方便"
    )


@pytest.mark.parametrize("rank_by", ["relevance", "frex"])
def test_function_words_come_last_in_a_vocabulary_without_phrases(rank_by):
    words = top_words([[9, 8, 2, 1]], rank_by=rank_by, vocabulary=["the", "was", "cat", "dog"])
    assert words == [["cat", "dog", "the", "was"]]
