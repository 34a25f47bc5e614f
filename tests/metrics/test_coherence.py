import itertools
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose
from scipy import sparse

from sktopic.datasets import make_topic_regression
from sktopic.metrics import coherence


def reference_npmi(topic, X, n):
    values = []
    for a, b in itertools.combinations(np.argsort(-topic, kind="stable")[:n], 2):
        has_a, has_b = X[:, a] > 0, X[:, b] > 0
        joint = np.mean(has_a & has_b)
        if joint in (0, 1):
            values.append(joint - 1)
        else:
            values.append(np.log(joint / has_a.mean() / has_b.mean()) / -np.log(joint))
    return np.mean(values)


@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(
    topics=arrays(float, (3, 6), elements=st.sampled_from([0.25, 0.5, 1, 2, 4])),
    X=arrays(
        float, st.tuples(st.integers(1, 8), st.just(6)), elements=st.sampled_from([0, 0.5, 3])
    ),
    n=st.integers(2, 8),
)
def test_npmi_follows_its_definition(topics, X, n):
    expected = [reference_npmi(topic, X, n) for topic in topics]
    assert_allclose(coherence(topics, X, n=n, per_topic=True), expected, atol=1e-12)


@pytest.mark.parametrize("measure", ["npmi", "umass"])
def test_agrees_with_gensim(measure):
    gensim = pytest.importorskip("gensim")
    X, _, truth = make_topic_regression(
        200, n_words=300, n_topics=4, document_length=40, random_state=0, return_truth=True
    )
    texts = [[str(word) for word in np.flatnonzero(row)] for row in X.toarray()]
    expected = gensim.models.CoherenceModel(
        topics=np.argsort(-truth.topics)[:, :10].astype(str).tolist(),
        texts=texts,
        dictionary=gensim.corpora.Dictionary(texts),
        coherence={"npmi": "c_npmi", "umass": "u_mass"}[measure],
        window_size=X.shape[1],
        processes=1,
    ).get_coherence_per_topic()
    assert_allclose(coherence(truth.topics, X, measure=measure, per_topic=True), expected, 1e-7)


def test_words_missing_from_the_reference_score_worst():
    assert coherence([[2, 1, 0]], [[0, 1, 1]], n=2) == -1
    assert coherence([[2, 1, 0]], [[0, 1, 1]], n=2, measure="umass") == np.log(1e-12)


def test_explicit_zeros_and_duplicates_are_not_occurrences():
    X = sparse.csr_array(([1.0, 1, 0, 1], [0, 0, 1, 1], [0, 3, 4]), shape=(2, 2))
    assert coherence([[1, 1]], X) == -1
    assert X.nnz == 4


def test_a_large_vocabulary_needs_no_square_matrix():
    X, _, truth = make_topic_regression(
        100, n_words=200_000, n_topics=2, random_state=0, return_truth=True
    )
    coherence([[1, 1]], [[1, 1]])
    tracemalloc.start()
    coherence(truth.topics, X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10 * truth.topics.nbytes


@pytest.mark.parametrize(
    ("X", "options", "message"),
    [
        ([[1, 1]], {}, "2 columns, but the topics have 3"),
        (["some text"], {}, "CountVectorizer"),
        ([[1, -1, 1]], {}, "Negative"),
        ([[1, 1, 1]], {"n": 1}, "'n' parameter"),
        ([[1, 1, 1]], {"measure": "cv"}, "'measure' parameter"),
    ],
)
def test_bad_input(X, options, message):
    with pytest.raises(ValueError, match=message):
        coherence([[1, 2, 3]], X, **options)
