import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import skops.io
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.optimize import linear_sum_assignment
from scipy.special import logsumexp
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.utils import estimator_checks

from sktopic import (
    BNTMTransformer,
    BRNTMTransformer,
    KNTMTransformer,
    KRNTMTransformer,
    NVDMTransformer,
    ProdLDATransformer,
    WeibullTransformer,
)
from sktopic.metrics import perplexity, topic_uniqueness
from sktopic.neural._trainer import Trainer

STICK_MODELS = [KNTMTransformer, KRNTMTransformer, BNTMTransformer, BRNTMTransformer]
MODELS = [*STICK_MODELS, WeibullTransformer, ProdLDATransformer, NVDMTransformer]
every_model = pytest.mark.parametrize("kind", MODELS)
# Between them, these have both decoders and every layer with weights of its own.
unlike_models = pytest.mark.parametrize(
    "kind", [KNTMTransformer, BRNTMTransformer, NVDMTransformer]
)


def plant(n_documents, n_words=150, n_topics=5, common_share=0.0):
    rng = np.random.default_rng(0)
    topics = (1 - common_share) * rng.dirichlet(np.full(n_words, 0.05), n_topics)
    topics[:, :10] += common_share / 10
    proportions = rng.dirichlet(np.full(n_topics, 0.2), n_documents)
    return sparse.csr_array(rng.multinomial(60, proportions @ topics)), topics, proportions


X, TOPICS, PROPORTIONS = plant(500)
TRAIN, TEST = X[:300], X[300:]
PUBLISHED = {"word_weighting": None, "diversity": 0, "coherence": 0}


def quick(kind, n_components=5, **parameters):
    return kind(n_components, **{"max_iter": 5, "random_state": 0, **parameters})


def unigram_perplexity(train, test):
    counts = train.sum(axis=0) + 0.5
    return np.exp(-(test @ np.log(counts / counts.sum())).sum() / test.sum())


def match_topics(model):
    similarities = np.sqrt(TOPICS) @ np.sqrt(model.components_).T
    rows, columns = linear_sum_assignment(-similarities)
    return columns, similarities[rows, columns]


@every_model
def test_a_small_corpus_gives_the_planted_topics(kind):
    model = kind(5, word_weighting=None, random_state=0).fit(TRAIN)
    assert model.converged_
    assert model.n_iter_ == len(model.objective_history_) > 100
    assert model.objective_history_[-1] > 0.5 - np.log(unigram_perplexity(TRAIN, TRAIN))
    assert_allclose(model.components_.sum(axis=1), 1)
    assert model.score(TEST) == pytest.approx(-np.log(perplexity(model, TEST)))
    for value in perplexity(model, TEST), model.bound_perplexity(TEST):
        assert value < 0.7 * unigram_perplexity(TRAIN, TEST)
    if kind is not NVDMTransformer:
        order, similarities = match_topics(model)
        assert similarities.min() > (0.97 if kind in STICK_MODELS else 0.9)
        assert np.abs(model.transform(TEST)[:, order] - PROPORTIONS[300:]).mean() < 0.07
        assert_allclose(model.topic_prevalence_, model.transform(TRAIN).mean(axis=0))


@pytest.mark.parametrize(
    "parameters", [{"decoder": "product"}, {"decoder": "embedding"}, {"mixing": True}]
)
def test_the_other_layers_find_the_topics_too(parameters):
    model = BNTMTransformer(5, word_weighting=None, random_state=0, **parameters).fit(TRAIN)
    assert match_topics(model)[1].min() > 0.9


@pytest.mark.parametrize("decoder", ["mixture", "product"])
def test_diversity_stops_topics_from_sharing_their_top_words(decoder):
    counts = plant(300, common_share=0.6)[0]
    plain, diverse = (
        quick(
            KNTMTransformer, decoder=decoder, **PUBLISHED | {"diversity": value}, max_iter=200
        ).fit(counts)
        for value in (0, 2)
    )
    assert topic_uniqueness(diverse) > topic_uniqueness(plain) + 0.2


@pytest.mark.parametrize("kind", MODELS[:-1])
@pytest.mark.parametrize("decoder", ["mixture", "product", "embedding"])
def test_the_topics_are_the_decoder(kind, decoder):
    model = quick(kind, decoder=decoder).fit(TRAIN)
    proportions = model.transform(TEST)
    assert_allclose(proportions.sum(axis=1), 1)
    expected = proportions @ model.components_
    if decoder == "product":
        logits = proportions @ np.log(model.components_)
        expected = np.exp(logits - logsumexp(logits, axis=1, keepdims=True))
    assert_allclose(model.inverse_transform(proportions), expected, rtol=1e-5)


def test_the_bound_lies_just_below_the_evidence():
    counts = plant(200, n_topics=2)[0]
    model = BNTMTransformer(2, doc_topic_prior=1.0, word_weighting=None, random_state=0).fit(counts)
    share = (np.arange(1000) + 0.5) / 1000
    logs = counts @ np.log(np.column_stack([share, 1 - share]) @ model.components_).T
    exact = np.exp(-(logsumexp(logs, axis=1) - np.log(1000)).sum() / counts.sum())
    assert exact < model.bound_perplexity(counts, n_draws=50) < 1.02 * exact


@every_model
def test_a_document_is_encoded_alike_in_any_batch(kind):
    model = quick(kind, n_jobs=2).fit(TRAIN)
    rows = np.random.default_rng(0).integers(500, size=1200)
    together = model.transform(X[rows])
    assert_allclose(together, model.transform(X)[rows], rtol=1e-12)
    for position in 0, 17, 1199:
        assert_allclose(model.transform(X[rows[[position]]])[0], together[position], rtol=1e-12)
    assert_array_equal(model.transform(np.zeros((1, 150))), 0 if kind is NVDMTransformer else 0.2)


@unlike_models
def test_the_seed_alone_decides_the_model(kind):
    wide = sparse.hstack([TRAIN] * 60)
    one, two, other = (
        quick(kind, 40, max_iter=2, **parameters).fit(wide)
        for parameters in ({}, {"n_jobs": 3}, {"random_state": 1})
    )
    assert_array_equal(one.components_, two.components_)
    assert_array_equal(one.transform(wide), two.transform(wide))
    assert not np.allclose(one.components_, other.components_)


def test_a_new_process_gets_the_same_model():
    script = (
        "import pickle, sys; model, X = pickle.load(sys.stdin.buffer);"
        "pickle.dump(model.fit(X).components_, sys.stdout.buffer)"
    )
    model = quick(BRNTMTransformer)
    done = subprocess.run(
        [sys.executable, "-c", script],
        input=pickle.dumps((model, TRAIN)),
        capture_output=True,
        check=True,
    )
    assert_array_equal(pickle.loads(done.stdout), model.fit(TRAIN).components_)


@unlike_models
def test_threads_may_share_a_model(kind):
    model = quick(kind).fit(TRAIN)

    def use(_):
        return model.transform(X).tobytes(), model.bound_perplexity(X)

    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(use, range(16))) == {use(0)}


@every_model
@pytest.mark.parametrize("rate", [30.0, 1e6, 1e300])
def test_divergence_names_the_learning_rate_and_keeps_the_old_model(kind, rate):
    model = quick(kind).fit(TRAIN)
    before = model.transform(TEST)
    with pytest.raises(ValueError, match=r"diverged.*learning_rate_init="):
        model.set_params(learning_rate_init=rate, warm_start=True, max_iter=50).fit(TRAIN)
    assert_array_equal(model.transform(TEST), before)


def test_divergence_in_the_only_step_is_noticed():
    with pytest.raises(ValueError, match="learning_rate_init="):
        quick(ProdLDATransformer, learning_rate_init=1e20).partial_fit(TRAIN[:50])


def test_an_interrupted_refit_changes_nothing(monkeypatch):
    model = quick(KRNTMTransformer).partial_fit(TRAIN)
    before = pickle.dumps(model)

    def interrupt(trainer, is_sound):
        if trainer.n_steps > 3:
            raise KeyboardInterrupt

    monkeypatch.setattr(Trainer, "_check", interrupt)
    for method in model.fit, model.partial_fit:
        with pytest.raises(KeyboardInterrupt):
            method(X)
        assert pickle.dumps(model) == before


@unlike_models
@pytest.mark.parametrize(
    ("chunk", "n_steps", "ratio"), [(1, 900, 1.0), (10, 300, 0.7), (100, 200, 0.7)]
)
def test_partial_fit_learns_from_a_stream(kind, chunk, n_steps, ratio):
    model = quick(kind, word_weighting=None)
    for start in range(0, n_steps * chunk, chunk):
        model.partial_fit(TRAIN[start % 300 : start % 300 + chunk])
    assert model.n_steps_ == n_steps
    assert model.partial_fit(np.zeros((2, 150))).n_samples_seen_ == n_steps * chunk
    assert perplexity(model, TEST) < ratio * unigram_perplexity(TRAIN, TEST)


def test_partial_fit_of_single_documents_keeps_a_fitted_model_good():
    model = quick(BNTMTransformer, max_iter=200).fit(TRAIN)
    before = perplexity(model, TEST)
    for row in range(50):
        model.partial_fit(TRAIN[[row]])
    assert perplexity(model, TEST) < 1.05 * before


def test_warm_start_continues():
    model = quick(KNTMTransformer, max_iter=30, warm_start=True)
    first = model.fit(TRAIN).objective_history_
    second = model.fit(TRAIN).objective_history_
    assert model.n_steps_ == 120
    assert not model.converged_
    assert second[1] > first[-10]
    with pytest.raises(ValueError, match="cannot continue with n_components=6"):
        model.set_params(n_components=6).fit(TRAIN)
    assert model.transform(TEST).shape == (200, 5)
    with pytest.raises(ValueError, match="150 features"):
        model.set_params(n_components=5).fit(TRAIN[:, :100])


def test_early_stopping_keeps_the_best_epoch():
    parameters = {"early_stopping": True, "validation_fraction": 0.3, "n_components": 20}
    model = KNTMTransformer(random_state=0, **parameters).fit(TRAIN[:60])
    best = int(model.validation_scores_.argmax()) + 1
    assert model.converged_
    assert best < model.n_iter_ == len(model.validation_scores_)
    shorter = clone(model).set_params(max_iter=best).fit(TRAIN[:60])
    assert_array_equal(shorter.components_, model.components_)


def test_no_tolerance_runs_every_epoch_and_verbose_shows_it(capsys):
    model = quick(KNTMTransformer, tol=0, max_iter=1500, verbose=1).fit(np.ones((2, 3)))
    assert model.n_iter_ == 1500
    assert model.validation_scores_ is None
    assert "1500/1500" in capsys.readouterr().err


@unlike_models
def test_saved_models_transform_and_train_alike(kind):
    model = quick(kind).partial_fit(TRAIN)
    saved = skops.io.dumps(model)
    trusted = [f"{kind.__module__}.{kind.__name__}"]
    copies = pickle.loads(pickle.dumps(model)), skops.io.loads(saved, trusted=trusted)
    expected = model.transform(TEST), model.partial_fit(TEST).components_
    for copy in copies:
        assert_array_equal(copy.transform(TEST), expected[0])
        assert_array_equal(copy.partial_fit(TEST).components_, expected[1])


@unlike_models
def test_input_formats_agree_and_stay_unchanged(kind):
    counts = TRAIN.astype(np.float32)
    expected = quick(kind).fit_transform(counts)
    assert_array_equal(counts.toarray(), TRAIN.toarray())
    for other in TRAIN.toarray(), TRAIN.tocoo(), sparse.csc_matrix(TRAIN):
        assert_array_equal(quick(kind).fit_transform(other), expected)
    with_empty = sparse.vstack([0 * TRAIN[:3], TRAIN])
    assert_array_equal(quick(kind).fit_transform(with_empty)[3:], expected)


EXTREMES = {
    "one-word documents": sparse.csr_array(np.eye(150)[np.arange(300) % 50]),
    "a million tokens": sparse.vstack([TRAIN, 20_000 * TRAIN[:1]]),
    "huge counts": TRAIN * 1e9,
    "tiny counts": TRAIN * 1e-14,
    "tf-idf": TfidfTransformer().fit_transform(TRAIN),
    "identical documents": TRAIN[np.zeros(40, int)],
}


@every_model
@pytest.mark.parametrize("name", EXTREMES)
def test_extreme_counts_give_finite_results(kind, name):
    model = quick(kind, max_iter=40).fit(EXTREMES[name])
    assert (model.components_ > 0).all()
    assert np.isfinite(model.transform(TEST)).all()
    assert np.isfinite(model.score(TEST))
    assert model.bound_perplexity(TEST) > 1


@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(
    kind=st.sampled_from(MODELS),
    n_topics=st.integers(1, 20),
    counts=arrays(
        float, st.tuples(st.integers(1, 20), st.integers(1, 20)), elements=st.floats(0, 1e12)
    ),
)
def test_any_counts_give_distributions(kind, n_topics, counts):
    counts[0, 0] = max(counts[0, 0], 1e-3)
    model = quick(kind, n_topics, batch_size=7).fit(counts)
    assert_allclose(model.components_.sum(axis=1), 1)
    assert_allclose(model.inverse_transform(model.transform(counts)).sum(axis=1), 1)


@pytest.mark.parametrize(
    ("model", "counts", "message"),
    [
        (NVDMTransformer(decoder="mixture"), TRAIN, "decoder"),
        (KNTMTransformer(hidden_layer_sizes=(10, 0)), TRAIN, "positive integers"),
        (KNTMTransformer(hidden_layer_sizes=[2.5]), TRAIN, "positive integers"),
        (KNTMTransformer(doc_topic_prior=0.0), TRAIN, "doc_topic_prior"),
        (KNTMTransformer(early_stopping=True), TRAIN[:1], "leaves none"),
        (KNTMTransformer(), np.zeros((3, 4)), "no words"),
    ],
)
def test_bad_input_is_refused(model, counts, message):
    with pytest.raises(ValueError, match=message):
        model.fit(counts)


@pytest.mark.skipif(sys.platform == "win32", reason="the allocation itself fails")
def test_a_model_too_large_for_memory_is_refused():
    with pytest.raises(MemoryError, match="GiB"):
        KNTMTransformer(100_000).fit(sparse.eye_array(2, 10_000_000))


@estimator_checks.parametrize_with_checks([quick(kind, 3, max_iter=3) for kind in MODELS])
def test_common_checks(estimator, check):
    check(estimator)


@every_model
@pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names")
def test_data_frames(kind):
    for check in (
        estimator_checks.check_set_output_transform_pandas,
        estimator_checks.check_dataframe_column_names_consistency,
        estimator_checks.check_transformer_get_feature_names_out_pandas,
    ):
        check(kind.__name__, quick(kind, 3, max_iter=2))


def test_too_few_epochs_draw_a_warning():
    counts = np.random.default_rng(0).poisson(1, size=(30, 20))
    with pytest.warns(ConvergenceWarning, match="max_iter=2") as caught:
        KNTMTransformer(3, max_iter=2).fit(counts)
    assert caught[0].filename == __file__
