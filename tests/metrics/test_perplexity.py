import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, stats
from sklearn.base import clone
from sklearn.decomposition import NMF, LatentDirichletAllocation

from sktopic import LDATransformer, ProdLDATransformer, _completion
from sktopic._validation import check_counts
from sktopic.datasets import make_topic_regression
from sktopic.metrics import perplexity

X, _ = make_topic_regression(120, n_words=60, n_topics=3, document_length=30, random_state=0)
MODELS = [
    LatentDirichletAllocation(3, max_iter=3, random_state=0),
    LDATransformer(3, random_state=0),
    ProdLDATransformer(3, word_weighting=None, max_iter=3, random_state=0),
]
pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def split(counts):
    return [half.toarray() for half in _completion.split_documents(check_counts(counts))]


def documents(*values):
    return arrays(np.float32, (5, 7), elements=st.sampled_from(values))


@settings(derandomize=True, database=None, deadline=None, max_examples=50)
@given(documents(0, 0.125, 1, 2.5, 64, 65, 1e9))
def test_a_split_keeps_every_token_and_depends_on_the_document_alone(counts):
    observed, held_out = split(counts)
    assert min(observed.min(), held_out.min()) >= 0
    assert_allclose(observed + held_out, counts, rtol=1e-7)
    assert_array_equal(split(counts[[3, 1]])[0], observed[[3, 1]])


@settings(derandomize=True, database=None, deadline=None, max_examples=50)
@given(documents(0, 1, 2, 7, 100, 1001))
def test_the_halves_are_equal(counts):
    assert_array_equal(split(counts)[0].sum(axis=1), counts.sum(axis=1) // 2)


@pytest.mark.parametrize("count", [5, 400])
def test_the_draws_are_hypergeometric(count):
    # The documents differ only in which column has their second word.
    n = 4000
    counts = sparse.hstack([np.full((n, 1), count), 3 * count * sparse.eye_array(n)])
    drawn = _completion.split_documents(check_counts(counts))[0][:, [0]].toarray()
    expected = stats.hypergeom(4 * count, count, 2 * count)
    assert drawn.mean() == pytest.approx(expected.mean(), abs=4 * expected.std() / n**0.5)
    assert drawn.std() == pytest.approx(expected.std(), rel=0.05)


@pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)
def test_equals_a_dense_computation_in_any_chunks(model, monkeypatch):
    model = clone(model).fit(X)
    observed, held_out = split(X)
    proportions = model.transform(observed)
    if isinstance(model, LatentDirichletAllocation):
        words = proportions @ (model.components_ / model.components_.sum(axis=1, keepdims=True))
    else:
        words = model.inverse_transform(proportions)
    expected = np.exp(-(held_out * np.log(words)).sum() / held_out.sum())
    assert perplexity(model, X) == pytest.approx(expected, rel=1e-5)

    monkeypatch.setattr(_completion, "_CHUNK_DOCUMENTS", 50)
    assert perplexity(model, sparse.vstack([X, X[::-1]])) == pytest.approx(expected, rel=1e-5)


@pytest.mark.filterwarnings("error::UserWarning:sklearn")
@pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)
def test_data_frames_in_and_out(model):
    frame = pd.DataFrame(X.toarray()).add_prefix("w")
    model = clone(model).fit(frame)
    expected = perplexity(model, frame)
    assert perplexity(model.set_output(transform="pandas"), frame) == expected
    with pytest.raises(ValueError, match="feature names"):
        perplexity(model, frame.iloc[:, ::-1])


def test_score_is_the_same_quantity_and_survives_extreme_counts():
    model = LDATransformer(3, random_state=0).fit(X)
    assert perplexity(model, X) == pytest.approx(np.exp(-model.score(X)))
    for scale in (1e-3, 1e9):
        assert 1 < perplexity(model, X * scale) < X.shape[1]
    with pytest.raises(ValueError, match="nothing to score"):
        perplexity(model, X * 0)


def test_needs_a_probabilistic_model():
    for model in NMF(2).fit(X), np.ones((2, 60)):
        with pytest.raises(TypeError, match="probabilistic"):
            perplexity(model, X)
