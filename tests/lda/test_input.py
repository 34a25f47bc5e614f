import copy

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import TfidfTransformer

import sktopic
from sktopic.datasets import make_topic_regression

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def untidy(X):
    """The same matrix with unsorted indices, duplicates and stored zeros."""
    rows = [X[[row]] for row in range(X.shape[0])]
    indices = [np.r_[row.indices[::-1], row.indices, 0] for row in rows]
    data = [np.r_[row.data[::-1] - 1, np.ones(row.nnz), 0] for row in rows]
    pointers = np.cumsum([0, *map(len, indices)])
    return sparse.csr_array((np.hstack(data), np.hstack(indices), pointers), shape=X.shape)


def wide_indices(X):
    X = X.copy()
    X.indices, X.indptr = X.indices.astype(np.int64), X.indptr.astype(np.int64)
    return X


def memory_mapped(X, folder):
    X = X.astype(np.float32)
    for name in ("data", "indices", "indptr"):
        np.save(folder / name, getattr(X, name))
        setattr(X, name, np.load(folder / f"{name}.npy", mmap_mode="r"))
    return X


@pytest.mark.filterwarnings("ignore::scipy.sparse.SparseEfficiencyWarning")
def test_every_container_gives_the_same_model_and_is_left_alone(model, data, tmp_path):
    X, y = data[0][:60], data[1][:60]
    model.set_params(max_iter=3)
    expected, dense = clone(model).fit_transform(X, y), X.toarray()
    for form in [
        *(X.asformat(name) for name in ("csc", "coo", "lil", "dok", "bsr", "dia")),
        *(X.astype(dtype) for dtype in (np.float32, np.float64, np.uint8)),
        *(sparse.csr_matrix(X), untidy(X), wide_indices(X), memory_mapped(X, tmp_path)),
        *(dense, np.asfortranarray(dense), dense.astype(np.float16), dense.tolist()),
        *(pd.DataFrame(dense), pd.DataFrame.sparse.from_spmatrix(X), pl.DataFrame(dense)),
    ]:
        before = copy.deepcopy(form)
        assert_array_equal(clone(model).fit_transform(form, y), expected)
        if getattr(form, "format", None) == "csr":
            for name in ("data", "indices", "indptr"):
                assert_array_equal(getattr(form, name), getattr(before, name))
        elif not sparse.issparse(form):
            assert_array_equal(np.asarray(form), np.asarray(before))


def with_value(value):
    def change(X):
        X = X.astype(float)
        X.data[3] = value
        return X

    return change


def with_corrupt(name, position, value, form="csr"):
    def change(X):
        X = X.asformat(form, copy=True)
        getattr(X, name)[position] = value
        return X

    return change


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (with_value(-1), "Negative values"),
        (with_value(np.nan), "NaN"),
        (with_value(np.inf), "infinity"),
        (with_value(1e300), "overflow"),
        (lambda X: with_value(np.nan)(X).toarray(), "NaN"),
        (lambda X: ["a text"] * 240, "CountVectorizer"),
        (lambda X: "a text", "CountVectorizer"),
        (lambda X: np.array(["a text"] * 240), "CountVectorizer"),
        (lambda X: pd.Series(["a text"] * 240), "CountVectorizer"),
        (lambda X: pd.DataFrame({"text": ["a text"] * 240}), "CountVectorizer"),
        (lambda X: pl.Series(["a text"] * 240), "CountVectorizer"),
        (lambda X: [["a", "text"], ["words"]] * 120, "CountVectorizer"),
        (with_corrupt("indices", 5, 300), "corrupt"),
        (with_corrupt("indices", 5, -1), "corrupt"),
        (with_corrupt("indptr", 5, 10**6), "corrupt"),
        (with_corrupt("indices", 5, 10**6, "csc"), "corrupt"),
        (with_corrupt("row", 5, 10**6, "coo"), "corrupt"),
    ],
)
def test_bad_counts_are_named(data, change, message):
    X, y = data
    model = sktopic.DPPMedLDARegressor(max_iter=1)
    with pytest.raises(ValueError, match=message):
        model.fit(change(X), y)
    with pytest.raises(NotFittedError):
        model.predict(X)
    with pytest.raises(ValueError, match=f"(?s)X_unlabeled.*{message}"):
        model.fit(X, y, X_unlabeled=change(X))
    with pytest.raises(ValueError, match=message):
        model.fit(X, y).predict(change(X))


@pytest.mark.parametrize(
    ("parameters", "arguments", "message"),
    [
        ({}, {"y": np.r_[np.nan, np.ones(239)]}, "y contains NaN"),
        ({}, {"y": np.ones(239)}, "240 and 239"),
        ({}, {"y": np.ones((240, 2, 2))}, "dim 3"),
        ({}, {"y": np.full(240, 1e200)}, "overflow"),
        ({}, {"y": ["good"] * 240}, "good"),
        ({}, {"sample_weight": -np.ones(240)}, "sample_weight"),
        ({}, {"sample_weight": np.zeros(240)}, "zero"),
        ({}, {"sample_weight": np.full(240, 1e30)}, "overflow"),
        ({}, {"X_unlabeled": np.ones((3, 7))}, "7 features"),
        ({"doc_topic_prior": [1, 2]}, {}, "n_components=10"),
        ({"doc_topic_prior": [0] * 10}, {}, "doc_topic_prior"),
        ({"diversity": -1}, {}, "diversity"),
        ({"diversity": np.nan}, {}, "diversity"),
        ({"C": np.inf}, {}, "'C'"),
        ({"n_jobs": 0}, {}, "n_jobs"),
    ],
)
def test_bad_arguments_are_named(data, parameters, arguments, message):
    with pytest.raises(ValueError, match=message):
        sktopic.DPPMedLDARegressor(**parameters).fit(data[0], **{"y": data[1]} | arguments)


def test_a_model_too_large_for_memory_is_refused(model):
    X = sparse.csr_array(([1, 1], ([0, 1], [0, 1])), shape=(2, 10**9))
    with pytest.raises(MemoryError, match=r"5,000 topics of 1,000,000,000 words .* GiB"):
        model.set_params(n_components=5000).fit(X, [0, 1])


def assert_sound(model, X):
    assert model.components_.min() > 0
    assert_allclose(model.components_.sum(axis=1), 1)
    assert_allclose(model.transform(X).sum(axis=1), 1)
    assert np.isfinite(model.objective_history_).all()
    assert np.isfinite(getattr(model, "coef_", 0)).all()


@given(
    estimator=st.sampled_from([getattr(sktopic, name) for name in sktopic.lda.__all__]),
    shape=st.tuples(st.integers(2, 12), st.integers(1, 12)),
    n_topics=st.integers(1, 20),
    size=st.sampled_from([1e-14, 1e-3, 1, 1e9]),
    density=st.sampled_from([0, 0.15, 1]),
    weighting=st.sampled_from([None, "damped"]),
    priors=st.sampled_from([(None, None), (1e-6, 0), (1e6, 1e9)]),
    learn=st.booleans(),
    weight=st.sampled_from([1, 1e-6, 50]),
    seed=st.integers(0, 100),
)
@settings(max_examples=300, deadline=None, derandomize=True, database=None)
def test_any_valid_input_gives_a_sound_model(
    estimator, shape, n_topics, size, density, weighting, priors, learn, weight, seed
):
    random = np.random.default_rng(seed)
    X = size * random.integers(1, 5, shape) * (random.random(shape) < density)
    model = estimator(n_topics, word_weighting=weighting, max_iter=8, random_state=0)
    model.set_params(
        doc_topic_prior=priors[0], topic_word_prior=priors[1], learn_doc_topic_prior=learn
    )
    model.fit(X, np.arange(len(X)) % 3, sample_weight=weight * random.random(len(X)))
    assert_sound(model, np.vstack([X, np.full(shape[1], 1e9), np.zeros(shape[1])]))


@pytest.mark.parametrize("weighting", [None, "damped"])
@pytest.mark.parametrize("extreme", ["one word", "a million tokens", "1e9", "tf-idf", "empty"])
def test_extreme_documents_leave_the_others_predictable(model, data, extreme, weighting):
    X, y = data[0].toarray().astype(float), data[1]
    if extreme == "one word":
        X[:40] = np.eye(300)[X[:40].argmax(axis=1)]
    elif extreme == "a million tokens":
        X[0] *= 1e6 / X[0].sum()
    elif extreme == "1e9":
        X *= 1e9
    elif extreme == "tf-idf":
        X = TfidfTransformer().fit_transform(X)
    else:
        X[:40] = 0
    assert_sound(model.set_params(word_weighting=weighting).fit(X, y), X)
    if hasattr(model, "predict") and weighting:
        assert model.score(X[40:], y[40:]) > 0.6


@pytest.mark.parametrize("estimator", [sktopic.DPPLDATransformer, sktopic.DPPMedLDAClassifier])
def test_500_topics_of_50000_words(estimator):
    X, y = make_topic_regression(200, n_words=50_000, random_state=0)
    X = X.astype(np.float32)
    assert_sound(estimator(500, max_iter=2, n_jobs=2, random_state=0).fit(X, y > 0), X)


def test_numpy_integers_are_parameters(model, data):
    expected = model.fit(*data).components_
    model.set_params(n_components=np.uint64(4), n_jobs=np.uint8(2), max_iter=np.uint64(500))
    assert_array_equal(model.fit(*data).components_, expected)


@pytest.mark.parametrize(
    "X", [iter(["good", "bad"]), pd.DataFrame({"id": [1, 2], "text": ["good", "bad"]})]
)
def test_texts_in_other_containers_point_to_the_vectorizer(model, X):
    with pytest.raises(ValueError, match="CountVectorizer"):
        model.fit(X, [0, 1])
