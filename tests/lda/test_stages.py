"""Each stage of a fit on its own, against an independent reference."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import linear_sum_assignment
from scipy.special import softmax
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import Ridge

from sktopic import DPPMedLDARegressor, LDATransformer
from sktopic._simd import padded_copy
from sktopic._threads import Threads
from sktopic._validation import check_counts
from sktopic.datasets import make_topic_classification, make_topic_regression
from sktopic.lda._data.corpus import LocalCorpus
from sktopic.lda._data.documents import Documents
from sktopic.lda._data.labels import Classes, Ratings
from sktopic.lda._model.inference import Inference
from sktopic.lda._stages import holdout, ridge
from sktopic.lda._stages.calibration import apply_link, calibrate_scores
from sktopic.lda._stages.distillation import build_teacher
from sktopic.lda._stages.empty_documents import shift_prior_for_empty_documents
from sktopic.lda._stages.head import restandardize_moments, solve_head, sum_head_moments
from sktopic.lda._stages.hyperparameters import TokenCounts
from sktopic.lda._stages.initialization import POWER_STEPS, initialize_counts
from sktopic.lda._stages.replay import is_group_missing, sample_synthetic_documents
from sktopic.lda._stages.seeds import constrain_seed_counts
from sktopic.lda._stages.topic_groups import TopicLayout, assign_topics
from sktopic.lda._stages.vocabulary import (
    CorpusSize,
    Vocabulary,
    compute_word_factors,
    count_corpus,
)

X, Y, TRUTH = make_topic_regression(400, n_words=120, n_topics=4, random_state=0, return_truth=True)
IDF = TfidfTransformer().fit(X).idf_
NO_SEEDS = np.zeros((120, 0), bool)


def make_corpus(counts=X, y=None, weights=None, **fields):
    weights = np.ones(counts.shape[0]) if weights is None else weights
    part = Documents(check_counts(counts), weights, y, **fields).hash_texts(Threads(), False)
    return LocalCorpus([part], Threads())


def test_counting_in_two_calls_equals_counting_at_once():
    dense = X.toarray() * (np.arange(120) % 7 > 0)
    dense[:200, 100:] = 0
    first = count_corpus(make_corpus(dense[:200]), Vocabulary(), CorpusSize(), True, False)[1]
    corpus, vocabulary, size = count_corpus(
        make_corpus(dense[200:]), first, CorpusSize(), True, False
    )
    used = dense[:, vocabulary.words]
    damped = np.where(used > 0, 1 + np.log(np.maximum(used, 1)), 0)
    assert_array_equal(vocabulary.words, np.flatnonzero(dense.any(axis=0)))
    assert_allclose(vocabulary.word_counts["documents"], (used > 0).sum(axis=0))
    assert_allclose(vocabulary.word_counts["tokens"], damped.sum(axis=0), rtol=1e-6)
    assert_allclose(corpus.parts[0].counts.toarray(), damped[200:], rtol=1e-6)
    assert size == CorpusSize(200, 200, 200, 0)
    idf = compute_word_factors(vocabulary, 1.0, np.zeros(used.shape[1], bool), 1.0).idf
    assert_allclose(idf, TfidfTransformer().fit(used).idf_)


@given(
    n_ratings=st.integers(1, 3000),
    n_calls=st.integers(1, 6),
    n_digits=st.sampled_from([0, 6]),
    is_sorted=st.booleans(),
)
@settings(max_examples=40, deadline=None, derandomize=True, database=None)
def test_the_bulk_of_a_stream_is_that_of_all_its_ratings(n_ratings, n_calls, n_digits, is_sorted):
    y = np.random.default_rng(n_ratings).standard_cauchy(n_ratings).round(n_digits)
    y, labels = np.sort(y) if is_sorted else y, Ratings()
    for rows in filter(len, np.array_split(np.arange(n_ratings), n_calls)):
        labels = labels.update(make_corpus(rows[:, None] + 1, y[rows]))
    n_outliers, ordered = min(int(np.ceil(0.005 * n_ratings)), n_ratings // 20), np.sort(y)
    low, high = ordered[n_outliers], ordered[-1 - n_outliers]
    assert_array_equal(labels.bulk[:, 0], (low, high) if high > low else ordered[[0, -1]])


@pytest.mark.parametrize("is_classification", [False, True])
def test_the_ridge_and_its_folds_equal_scikit_learns(is_classification, monkeypatch):
    monkeypatch.setattr(ridge, "_TOLERANCE", 1e-5)
    weights = np.random.default_rng(0).integers(1, 4, 400).astype(float)
    y = np.digitize(Y, [-0.4, 0.4]) if is_classification else Y
    corpus = make_corpus(X, y, weights)
    labels = (Classes(classes=np.arange(3)) if is_classification else Ratings()).update(corpus)
    model = ridge.fit_ridge(corpus, labels, IDF, 1.0, weights.sum(), {})
    scores, held_out_scores = model.predict(corpus.parts[0], Threads())

    rows, signals = TfidfTransformer().fit_transform(X).toarray(), labels.encode_signals(y)
    reference = Ridge(2 * labels.imbalance).fit(rows, signals, weights)
    assert_allclose(scores, reference.predict(rows).reshape(400, -1), atol=1e-3)
    # A fold's model shares the centring of the whole corpus.
    rows, is_out = rows - np.average(rows, axis=0, weights=weights), corpus.parts[0].folds == 0
    reference.set_params(fit_intercept=False).fit(rows[~is_out], signals[~is_out], weights[~is_out])
    expected = reference.predict(rows[is_out]).reshape(is_out.sum(), -1)
    assert_allclose(held_out_scores[is_out], expected, atol=1e-3)


def test_a_continued_ridge_is_near_the_ridge_of_all_documents():
    state, labels = {}, Ratings()
    for rows in np.array_split(np.arange(400), 4):
        corpus = make_corpus(X[rows], Y[rows])
        labels = labels.update(corpus)
        model = ridge.fit_ridge(corpus, labels, IDF, 1.0, rows[-1] + 1, state)
        state = model.state
    rows = TfidfTransformer().fit_transform(X)
    expected = Ridge(2).fit(rows, labels.encode_signals(Y)).predict(rows).ravel()
    assert np.abs(model.predict(make_corpus().parts[0], Threads())[0][:, 0] - expected).mean() < 0.1


def test_topics_are_assigned_to_groups():
    corpus = make_corpus(X, np.c_[Y, -Y])
    labels = Ratings().update(corpus)
    distilled, joint = (assign_topics(corpus, labels, IDF, NO_SEEDS, 6, d) for d in (True, False))
    assert distilled.topic_groups.tolist() == [0, 0, 0, 1, 1, 1]
    assert joint.topic_groups.tolist() == [0, 1, 2, 2, 2, 2]
    assert_array_equal(np.sign(joint.group_signals), [[-1, 1, 0], [1, -1, 0]])
    assert joint.rating_signs.tolist() == [1, -1]


def test_similar_classes_share_a_group_when_topics_are_few():
    counts, y = make_topic_classification(600, n_words=120, n_classes=2, random_state=0)
    corpus = make_corpus(counts, y + 2 * (np.arange(600) % 2))
    labels = Classes(classes=np.arange(4)).update(corpus)
    groups = assign_topics(corpus, labels, IDF, NO_SEEDS, 2, True).group_signals.argmax(axis=1)
    assert groups[0] == groups[2] != groups[1] == groups[3]


def test_the_teacher_gives_each_word_to_the_group_of_its_coefficient():
    corpus, vocabulary, _ = count_corpus(make_corpus(X, Y), Vocabulary(), CorpusSize(), True, True)
    is_seed, labels = np.zeros(len(vocabulary.words), bool), Ratings().update(corpus)
    plain = compute_word_factors(vocabulary, 1.0, is_seed, 1.0)
    model = ridge.fit_ridge(corpus, labels, plain.idf, 1.0, 400, {})
    layout = TopicLayout(np.array([0, 0, 1]), np.full(3, -1), np.array([[-1.0, 1]]))
    teacher, factors = build_teacher(model, labels, layout, plain, vocabulary, is_seed)
    counts = padded_copy(np.random.default_rng(0).random((len(is_seed), 3)) + 0.1)
    split = teacher.split_counts(counts, teacher.token_shares)[:, :3]

    # A token's weight on the high group less that on the low one is the word's coefficient.
    ratios = (split @ [-1, -1, 1]) / split.sum(axis=1) * factors.weights / model.coef[:, 0]
    assert_allclose(ratios, np.median(ratios), rtol=0.02)
    assert ratios.min() > 0
    assert_allclose(split[:, 0] / split[:, 1], counts[:, 0] / counts[:, 1], rtol=1e-5)


def test_the_initial_topics_follow_the_planted_ones():
    def match_planted(n_steps):
        arguments = np.zeros(4, int), np.zeros((120, 4)), IDF, 1.0, 0.0, n_steps
        counts = initialize_counts(make_corpus(), *arguments, np.random.default_rng(0))
        assert counts.sum() == pytest.approx(1)
        overlaps = np.sqrt(TRUTH.topics) @ np.sqrt(counts / counts.sum(axis=0))
        return overlaps[linear_sum_assignment(-overlaps)].min()

    assert match_planted(POWER_STEPS) > 0.8 > match_planted(0)


def test_a_seeded_topic_is_limited_to_a_multiple_of_its_seeds():
    counts, seeds = np.ones((200, 2)), np.zeros((200, 2))
    seeds[0, 0] = 1
    limited = constrain_seed_counts(counts, seeds, True)
    assert limited[0, 0] / limited[:, 0].sum() == pytest.approx(0.04, rel=0.05)
    assert_array_equal(limited[1:, 1], 1)


def test_the_head_is_weighted_least_squares_on_each_observed_rating():
    random = np.random.default_rng(0)
    y = np.where(random.random((400, 2)) < 0.3, np.nan, np.c_[Y, TRUTH.proportions[:, 0]])
    corpus, table = make_corpus(X, y, random.random(400) + 0.5), padded_copy(TRUTH.topics.T + 1e-9)
    labels, inference = Ratings().update(corpus), Inference(np.ones(4), 1e-4, 100)
    coef = solve_head(corpus.map_sum(sum_head_moments, table, inference, labels, 1), 1e-9)
    part = corpus.parts[0]
    proportions = inference.infer_proportions(part.counts, table, Threads())
    for own, signals in zip(coef, labels.encode_signals(y).T, strict=True):
        rows = ~np.isnan(signals)
        reference = Ridge(0, fit_intercept=False).fit(
            proportions[rows], signals[rows], part.weights[rows]
        )
        assert_allclose(own, reference.coef_, atol=1e-5)


def test_head_moments_follow_the_mean_and_deviation_of_a_stream():
    corpus, table = make_corpus(X, Y), padded_copy(TRUTH.topics.T + 1e-9)
    old = Ratings().update(corpus)
    new, inference = old.update(make_corpus(X, 2 * Y + 1)), Inference(np.ones(4), 1e-4, 100)
    before, expected = (
        corpus.map_sum(sum_head_moments, table, inference, labels, 1) for labels in (old, new)
    )
    assert_allclose(restandardize_moments(before, old, new)["products"], expected["products"])


def calibrate_on(y, labels, scores):
    corpus, size = make_corpus(np.arange(1, len(y) + 1)[:, None], y), CorpusSize(*[len(y)] * 4)
    labels = labels.update(corpus)
    corpus = corpus.map(lambda part, threads: replace(part, held_out_scores=scores))
    return calibrate_scores(corpus, labels, size, size, None)[0]


@pytest.mark.parametrize("slope", [0.0, 0.5, 2.0])
def test_calibration_recovers_a_planted_slope(slope):
    random = np.random.default_rng(0)
    scores = random.normal(size=(5000, 1))
    y = slope * scores[:, 0] + random.normal(size=5000)
    assert calibrate_on(y, Ratings(), scores)[0] * y.std() == pytest.approx(slope, abs=0.05)

    scores = random.normal(size=(5000, 3))
    chances = softmax(apply_link(slope * scores), axis=1)
    y = random.multinomial(1, chances).argmax(axis=1)
    estimate = calibrate_on(y, Classes(classes=np.arange(3)), scores)[0]
    assert estimate == pytest.approx(slope, abs=0.1)


def test_held_out_scores_come_from_a_model_that_never_saw_their_labels(monkeypatch):
    is_out, scores = make_corpus().parts[0].folds == 0, []
    score_documents = holdout._score_documents

    def record_scores(*arguments):
        scores.append(score_documents(*arguments))
        return scores[-1]

    monkeypatch.setattr(holdout, "_score_documents", record_scores)
    shuffled = Y.copy()
    shuffled[is_out] = Y[is_out][::-1]
    for y in Y, shuffled:
        DPPMedLDARegressor(4, word_weighting=None, random_state=0).fit(X, y)
    assert len(scores[0]) == is_out.sum()
    assert_allclose(scores[0].held_out_scores, scores[1].held_out_scores, atol=1e-4)


@pytest.mark.parametrize(("n_empty", "is_shifted"), [(1, False), (400, True)])
def test_the_prior_shifts_to_predict_the_labels_of_empty_documents(n_empty, is_shifted):
    counts, y = (
        np.r_[np.ones(400), np.zeros(n_empty)][:, None],
        np.r_[[-1, 1] * 200, [0.8] * n_empty],
    )
    head = np.array([[-2.0, 0, 2]])
    prior = shift_prior_for_empty_documents(
        np.ones(3), head, Ratings().update(make_corpus(counts, y))
    )
    assert (prior is not None) == is_shifted
    if is_shifted:
        assert prior.sum() == pytest.approx(3)
        assert head @ prior / 3 == pytest.approx([0.8], abs=0.02)


def test_replay_starts_when_a_group_is_missing_and_follows_the_word_rates():
    layout = TopicLayout(np.arange(2), np.full(2, -1), np.array([[-1.0, 1]]))
    for weights, expected in ([0.4, 0.3], False), ([0.9, 0.01], True):
        tokens = TokenCounts(recent_group_weights=np.array(weights))
        assert is_group_missing(tokens, Ratings(), layout) == expected
    rates = np.array([[6.0, 0], [3, 1], [0, 2]])
    part = sample_synthetic_documents(rates, 2.0, 50, 0)
    assert part.weights.mean() == pytest.approx(2)
    assert_allclose(part.weights @ part.counts / 40_000, rates.sum(axis=1) / 12, atol=0.01)


def test_document_frequencies_and_further_columns():
    model = LDATransformer(4, random_state=0).fit(X)
    assert_allclose(model.get_document_frequencies(), (X > 0).mean(axis=0))
    wide = np.c_[X.toarray(), np.arange(400) % 2]
    extended = model.extend_vocabulary(121)
    assert_allclose(extended.transform(wide * (np.arange(121) < 120)), model.transform(X))
    assert extended.partial_fit(wide).get_document_frequencies()[-1] == 0.25
    assert model.n_features_in_ == 120
    with pytest.raises(ValueError, match="n_words=119"):
        model.extend_vocabulary(119)


def test_merged_topics_predict_and_cannot_learn():
    model = DPPMedLDARegressor(6, random_state=0).fit(X, Y)
    merged = model.merge_topics([[0, 1], [2], [3, 4], [5]])
    twice = model.merge_topics([[0, 1], [2], [3], [4], [5]]).merge_topics([[0], [1], [2, 3], [4]])
    assert_allclose(twice.predict(X), merged.predict(X), atol=1e-5)
    assert merged.score(X, Y) > model.score(X, Y) - 0.05
    with pytest.raises(ValueError, match="after a merge"):
        merged.set_params(n_components=4).partial_fit(X, Y)
    for groups in [[0, 1], [1, 2, 3, 4, 5]], [[0]], [[], list(range(6))]:
        with pytest.raises(ValueError, match="exactly once"):
            model.merge_topics(groups)
