"""Saved models keep working. Run this file as a script to save a new format's fixtures."""

import copy
import gzip
import io
import pickle
from pathlib import Path

import joblib
import numpy as np
import pytest
import skops.io
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import is_classifier

import sktopic
from sktopic import _base
from sktopic.datasets import make_reviews, make_topic_classification
from sktopic.model_selection import OutOfFoldTopics
from sktopic.text import GuidedTopics, PhraseVectorizer

FOLDER = Path(__file__).parent / "saved"
NAMES = [name for name in sktopic.__all__ if not name.startswith(("__", "Aspect"))]
STREAMS = [f"{name}.partial_fit" for name in sktopic.lda.__all__]
WRAPPERS = ["GuidedTopics", "OutOfFoldTopics", "PhraseVectorizer"]
SAVED = [
    (path.parent.name, path.name.removesuffix(".pickle.gz")) for path in sorted(FOLDER.glob("*/*"))
]

pytestmark = pytest.mark.filterwarnings(
    "ignore::sklearn.exceptions.ConvergenceWarning",
    "ignore::sklearn.exceptions.InconsistentVersionWarning",
)


def fitted_wrapper(name):
    texts, stars = make_reviews(80, random_state=0)
    regressor = sktopic.DPPMedLDARegressor(5, random_state=0)
    if name == "GuidedTopics":
        model = GuidedTopics(regressor, seed_words={"noise": ["loud"]}).fit(texts[:60], stars[:60])
        return model.rename({1: "dirt"}).merge([1, 2]).update(texts[60:], stars[60:]), texts, stars
    vectorizer = PhraseVectorizer().partial_fit(texts)
    if name == "PhraseVectorizer":
        return vectorizer, texts, stars
    X = vectorizer.transform(texts).toarray()
    return OutOfFoldTopics(regressor).fit(X, stars), X, stars


def fitted(case):
    if case in WRAPPERS:
        return fitted_wrapper(case)
    X, y = make_topic_classification(60, n_classes=3, n_words=25, n_topics=3, random_state=0)
    name, _, method = case.partition(".")
    X, model = X.toarray().astype(float), getattr(sktopic, name)(3, max_iter=10, random_state=0)
    if name in sktopic.neural.__all__:
        model.set_params(hidden_layer_sizes=(4,))
    if not method:
        return model.fit(X, y), X, y
    for _ in range(10):
        model.partial_fit(X, y, **{"classes": [0, 1, 2]} if is_classifier(model) else {})
    return model, X, y


def outputs(model, X):
    methods = ("transform", "decision_function", "predict_proba", "predict")
    found = {name: getattr(model, name)(X[:10]) for name in methods if hasattr(model, name)}
    return {name: rows.toarray() if sparse.issparse(rows) else rows for name, rows in found.items()}


def load(version, case):
    with gzip.open(FOLDER / version / f"{case}.pickle.gz") as file:
        return pickle.load(file)


def through_joblib(model):
    file = io.BytesIO()
    joblib.dump(model, file)
    return joblib.load(io.BytesIO(file.getvalue()))


def through_skops(model):
    # Trusting the estimator's class alone shows that its state is arrays and plain values.
    return skops.io.loads(skops.io.dumps(model), trusted=[type(model)])


@pytest.mark.parametrize("case", NAMES + STREAMS)
def test_round_trips_predict_identically(case):
    model, X, _ = fitted(case)
    twins = [pickle.loads(pickle.dumps(model)), through_joblib(model), through_skops(model)]
    for twin in twins:
        for name, expected in outputs(model, X).items():
            assert_array_equal(outputs(twin, X)[name], expected)


@pytest.mark.parametrize(("version", "case"), SAVED)
def test_every_format_opens_whole(version, case):
    model, X, y, expected = load(version, case)
    for name, values in outputs(copy.deepcopy(model), X).items():
        assert_allclose(values, expected[name], atol=2e-3)
    assert vars(model).keys() == vars(fitted(case)[0]).keys()
    for method in {"partial_fit", "update"}.intersection(dir(model)):
        assert np.isfinite(outputs(getattr(model, method)(X, y), X)["transform"]).all()
    if "warm_start" in model.get_params():
        model.set_params(warm_start=True).fit(X, y)
        assert all(np.isfinite(values).all() for values in outputs(model, X).values())


def test_the_present_format_has_all_its_fixtures():
    present = {case for version, case in SAVED if version == f"format-{_base.FORMAT_VERSION}"}
    assert present == {*NAMES, *STREAMS, *WRAPPERS}


@pytest.mark.parametrize("case", [*sktopic.lda.__all__, *STREAMS])
def test_a_model_of_format_1_goes_on_learning(case):
    model, X, y, _ = load("format-1", case)
    before, proportions = model.score(X, y), model.transform(X)
    assert np.abs(model.partial_fit(X[:2], y[:2]).transform(X) - proportions).mean() < 0.03
    scores = [model.partial_fit(X, y).score(X, y) for _ in range(10)]
    # These short streams had not applied their DPP prior yet, and their heads must follow it.
    is_jolted = case.startswith("DPP") and case in STREAMS
    assert (scores[-1] if is_jolted else min(scores)) > before - 0.06


@pytest.mark.parametrize("case", [*sktopic.lda.__all__, *STREAMS])
def test_a_model_of_format_2_goes_on_learning(case):
    model, X, y, _ = load("format-2", case)
    before, proportions = model.score(X, y), model.transform(X)
    assert np.abs(model.partial_fit(X[:2], y[:2]).transform(X) - proportions).mean() < 0.03
    assert min(model.partial_fit(X, y).score(X, y) for _ in range(10)) > before - 0.06


@pytest.mark.parametrize(("version", "supervision"), [("format-1", "joint"), ("format-2", "auto")])
def test_an_old_model_keeps_its_supervision(version, supervision):
    model = load(version, "DPPMedLDARegressor")[0]
    assert (model.supervision, model.refit_head) == (supervision, True)


@pytest.mark.parametrize("name", NAMES)
def test_a_newer_format_is_refused(name, monkeypatch):
    with monkeypatch.context() as future:
        future.setattr(_base, "FORMAT_VERSION", _base.FORMAT_VERSION + 1)
        saved = pickle.dumps(getattr(sktopic, name)())
    with pytest.raises(ValueError, match=f"{name} was saved in format .* Upgrade sktopic"):
        pickle.loads(saved)


@pytest.mark.parametrize("name", sktopic.lda.__all__)
def test_nothing_is_saved_for_each_document(name):
    sizes = []
    for n_documents in (100, 3000):
        X, y = make_topic_classification(n_documents, n_words=25, n_topics=3, random_state=0)
        # Every word occurs, since only those that do are kept.
        model = getattr(sktopic, name)(3, max_iter=3).fit(X.toarray() + 1, y)
        sizes.append(len(pickle.dumps(model)))
    assert sizes[1] < sizes[0] + 100


if __name__ == "__main__":
    folder = FOLDER / f"format-{_base.FORMAT_VERSION}"
    folder.mkdir(parents=True)  # Fails for a released format, whose files must never change.
    for case in NAMES + STREAMS + WRAPPERS:
        model, X, y = fitted(case)
        saved = pickle.dumps((model, X, y, outputs(copy.deepcopy(model), X)), protocol=4)
        (folder / f"{case}.pickle.gz").write_bytes(gzip.compress(saved, mtime=0))
