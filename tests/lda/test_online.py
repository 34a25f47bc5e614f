"""Online EM: its quality beside a batch fit, awkward streams, and saving in mid-stream."""

import copy
import pickle

import joblib
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone, is_classifier
from sklearn.metrics import log_loss

from sktopic import (
    DPPLDATransformer,
    DPPMedLDARegressor,
    LDATransformer,
    SLDAClassifier,
    SLDARegressor,
)
from sktopic.datasets import make_topic_classification, make_topic_regression
from sktopic.lda._model.em import EM

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def feed(model, X, y, size, **more):
    if is_classifier(model) and not hasattr(model, "classes_"):
        more.setdefault("classes", np.unique(y))
    for start in range(0, len(y), size):
        model.partial_fit(X[start : start + size], y[start : start + size], **more)
    return model


def corpus(model, n_documents=4000):
    """Return training and test documents with a target that suits the model."""
    make = make_topic_classification if is_classifier(model) else make_topic_regression
    options = {"n_words": 300, "n_topics": 4, "document_length": 50, "random_state": 0}
    return *make(n_documents, **options), *make(1000, chunk=1, **options)


def assert_same(first, second):
    """Compare everything that would be saved, bit for bit."""
    np.testing.assert_equal(vars(first), vars(second))


def test_online_fits_are_about_as_good_as_a_batch_fit(model):
    X, y, *test = corpus(model)
    expected = clone(model).fit(X, y).score(*test)
    online = clone(model).set_params(learning_method="online", max_iter=5).fit(X, y)
    assert online.score(*test) > expected - 0.02
    assert feed(model, X, y, 500).score(*test) > expected - 0.03
    assert_allclose(model.components_.sum(axis=1), 1)


@pytest.mark.parametrize("size", [20, 1000])
def test_a_first_call_of_one_document_does_no_harm(model, size):
    X, y, *test = corpus(model, 2000)
    expected = feed(clone(model), X, y, 1000).score(*test)
    for i in range(3):
        feed(model, X[[i]], y[[i]], 1, **{"classes": [0, 1]} if is_classifier(model) else {})
    assert np.isfinite(model.transform(X[:5])).all()
    assert feed(model, X, y, size).score(*test) > expected - 0.06


def test_calls_of_one_document():
    model = SLDAClassifier(4, batch_size=32, random_state=0)
    X, y, *test = corpus(model, 400)
    expected = feed(clone(model), X, y, 32).score(*test)
    assert feed(model, X, y, 1).score(*test) > expected - 0.05


def test_a_stream_sorted_by_label_keeps_its_first_labels(model):
    if not hasattr(model, "predict"):
        pytest.skip("There are no labels.")
    X, y, *test = corpus(model)
    order = np.argsort(y, kind="stable")
    assert feed(model.set_params(batch_size=64), X[order], y[order], 200).score(*test) > 0.8


def test_probabilities_stay_calibrated_over_many_passes():
    model = SLDAClassifier(4, random_state=0)
    X, y, X_test, y_test = corpus(model, 1000)
    expected = log_loss(y_test, clone(model).fit(X, y).predict_proba(X_test))
    for _ in range(10):
        feed(model.set_params(total_samples=1000), X, y, 500)
    assert log_loss(y_test, model.predict_proba(X_test)) < expected + 0.03


@pytest.mark.parametrize("weighting", [None, "damped"])
def test_a_stream_continues_a_batch_fit(model, weighting):
    X, y, *test = corpus(model.set_params(word_weighting=weighting), 2000)
    before = model.fit(X[:1000], y[:1000]).score(*test)
    topics = model.components_
    assert feed(model, X[[1000]], y[[1000]], 1).score(*test) == pytest.approx(before, abs=0.005)
    assert feed(model, X[1000:], y[1000:], 250).score(*test) > before - 0.01
    distances = np.abs(model.components_[:, None] - topics).sum(axis=2)
    assert_array_equal(distances.argmin(axis=1), np.arange(4))
    # Twice the labels also divide the words anew among the sides.
    has_sides = weighting and hasattr(model, "predict")
    assert 0 < distances.diagonal().max() < (0.35 if has_sides else 0.2)


@pytest.mark.parametrize("scale", ["relative", "absolute"])
def test_diversity_means_the_same_as_in_a_batch_fit(scale):
    X, y = make_topic_regression(
        2000, n_words=300, n_topics=4, topic_word_prior=0.5, random_state=0
    )

    def separation(model):
        roots = np.sqrt(model.components_)
        return np.linalg.slogdet(roots @ roots.T)[1]

    diversity = 0.3 if scale == "relative" else 0.3 * X.sum() / 4
    batch = DPPLDATransformer(4, diversity=diversity, diversity_scale=scale, random_state=0)
    batch.set_params(word_weighting=None).fit(X)
    online = clone(batch).set_params(total_samples=2000)
    for _ in range(10):
        feed(online, X, y, 500)
    assert online.diversity_ == pytest.approx(batch.diversity_)
    effect = separation(batch) - separation(LDATransformer(4, random_state=0).fit(X))
    assert separation(online) == pytest.approx(separation(batch), abs=0.15 * effect)


def test_a_stream_has_the_word_weights_and_priors_of_all_documents_so_far():
    X, y = make_topic_regression(600, n_words=250, random_state=0)
    model = feed(DPPLDATransformer(4, random_state=0), X, y, 300)
    whole = clone(model).fit(X)
    assert_allclose(model.word_weights_, whole.word_weights_, atol=1e-3)
    for name in ["doc_topic_prior_", "topic_word_prior_", "diversity_"]:
        assert_allclose(getattr(model, name), getattr(whole, name), rtol=0.03)


def test_the_saved_model_does_not_grow_with_the_stream(model):
    X, y, _, _ = corpus(model)
    early = len(pickle.dumps(feed(model.set_params(batch_size=64), X[:2000], y[:2000], 500)))
    assert len(pickle.dumps(feed(model, X[2000:], y[2000:], 500))) < 1.05 * early


def through_skops(model, path):
    io = pytest.importorskip("skops.io")
    io.dump(model, path)
    untrusted = io.get_untrusted_types(file=path)
    assert untrusted == [f"{type(model).__module__}.{type(model).__name__}"]
    return io.load(path, trusted=untrusted)


def through_joblib(mmap_mode):
    return lambda model, path: joblib.load(joblib.dump(model, path)[0], mmap_mode=mmap_mode)


@pytest.mark.parametrize(
    "reload",
    [
        pytest.param(lambda model, path: pickle.loads(pickle.dumps(model)), id="pickle"),
        pytest.param(through_joblib("r"), id="read-only map"),
        pytest.param(through_joblib("r+"), id="writable map"),
        pytest.param(through_skops, id="skops"),
    ],
)
def test_a_saved_model_continues_exactly(model, reload, data, tmp_path):
    X, y = data
    path = tmp_path / "model"
    path.touch()
    feed(model.set_params(batch_size=12, learn_doc_topic_prior=True), X[:200], y[:200], 100)
    loaded, saved = reload(model, path), path.read_bytes()
    assert_array_equal(copy.copy(loaded).transform(X), copy.copy(model).transform(X))
    assert_same(feed(loaded, X[200:], y[200:], 10), feed(model, X[200:], y[200:], 10))
    assert path.read_bytes() == saved


def test_threads_and_predictions_between_calls_change_nothing(model):
    X, y, _, _ = corpus(model, 2400)
    other = clone(model.set_params(batch_size=800)).set_params(n_jobs=2)
    for rows in (slice(0, 800), slice(800, None)):
        feed(model, X[rows], y[rows], 800)
        feed(other, X[rows], y[rows], 800).transform(X[:1])
    assert_array_equal(other.transform(X), model.transform(X))


@pytest.mark.parametrize("n_batches", [0, 1, 2])
def test_an_interrupted_call_leaves_the_model_as_it_was(model, n_batches, data, monkeypatch):
    X, y = data
    before = copy.deepcopy(feed(model.set_params(batch_size=12), X, y, 120))
    learn, countdown = EM._run_online_step, iter(range(n_batches))

    def interrupted(*arguments):
        value = learn(*arguments)
        if next(countdown, None) is None:
            raise KeyboardInterrupt
        return value

    monkeypatch.setattr(EM, "_run_online_step", interrupted)
    with pytest.raises(KeyboardInterrupt):
        model.partial_fit(X, y)
    assert_same(model, before)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model, X, y: model.partial_fit(-X, y), "Negative"),
        (lambda model, X, y: model.partial_fit(X[:, :9], y), "9 features"),
        (lambda model, X, y: model.partial_fit(X, y[1:]), "inconsistent"),
        (lambda model, X, y: model.partial_fit(X, y + 1), r"not in classes: \[3\]"),
        (lambda model, X, y: model.partial_fit(X, y, classes=[0, 1]), "not those of the fitted"),
        (lambda model, X, y: model.partial_fit(X, y, X_unlabeled=X[:, :9]), "X_unlabeled"),
    ],
)
def test_a_refused_call_leaves_the_model_as_it_was(call, message, data):
    model = feed(SLDAClassifier(4, random_state=0), *data, 120)
    before = copy.deepcopy(model)
    with pytest.raises(ValueError, match=message):
        call(model, *data)
    assert_same(model, before)


@pytest.mark.parametrize("n_first", [1, 240])
def test_the_number_of_topics_cannot_change(n_first, data):
    X, y = data
    model = SLDARegressor(4).partial_fit(X[:n_first], y[:n_first]).set_params(n_components=5)
    with pytest.raises(ValueError, match="cannot continue"):
        model.partial_fit(X, y)


def test_the_first_call_needs_the_classes(data):
    with pytest.raises(ValueError, match="classes must be passed"):
        SLDAClassifier().partial_fit(*data)


def test_unlabelled_documents_and_weights():
    model = SLDARegressor(4, random_state=0)
    X, y, *test = corpus(model)
    # The second half of the labels is wrong, and has no weight.
    labels, weights = np.r_[y[:400], -y[400:800]], np.repeat([3.0, 0.0], 400)
    for _ in range(3):
        model.partial_fit(X[:800], labels, sample_weight=weights, X_unlabeled=X[800:])
    assert model.score(*test) > 0.85


@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(
    st.sampled_from([DPPLDATransformer, DPPMedLDARegressor, SLDAClassifier]),
    st.lists(
        st.tuples(st.integers(1, 30), st.sampled_from([0, 1e-3, 1, 1e6]), st.integers(0, 3)),
        min_size=1,
        max_size=8,
    ),
)
def test_any_stream_leaves_distributions(estimator, calls):
    """Each call has a size, a scale of its counts, and either one label or a mix."""
    model, random = estimator(3, batch_size=4, random_state=0), np.random.default_rng(0)
    more = {"classes": [0, 1, 2]} if is_classifier(model) else {}
    for size, factor, label in calls:
        X = random.poisson(0.3, (size, 12)) * factor
        y = random.integers(0, 3, size) if label == 3 else np.full(size, label)
        model.partial_fit(X, y, **more)
        assert_allclose(model.components_.sum(axis=1), 1)
        assert_allclose(model.transform(X).sum(axis=1), 1)
        assert np.isfinite(getattr(model, "coef_", 0)).all()
