import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.feature_extraction.text import CountVectorizer

from sktopic.datasets import make_reviews, make_topic_classification, make_topic_regression


def test_counts_and_target_follow_the_planted_model():
    # More than one block of tokens.
    X, y, truth = make_topic_regression(
        12_000, n_words=50, n_topics=4, noise=0.2, random_state=0, return_truth=True
    )
    assert X.has_canonical_format
    lengths = X.sum(axis=1)
    assert lengths.mean() == pytest.approx(100, abs=0.5)
    topics = np.linalg.lstsq(truth.proportions * lengths[:, None], X.toarray(), rcond=None)[0]
    assert_allclose(topics, truth.topics, atol=0.005)
    assert np.std(y - truth.proportions @ truth.coef) == pytest.approx(0.2, rel=0.03)


@pytest.mark.parametrize("make", [make_topic_regression, make_topic_classification])
def test_chunks_share_topics_and_not_documents(make):
    first, again, second = (make(20, chunk=c, random_state=3, return_truth=True) for c in (0, 0, 1))
    assert (first[0] != again[0]).nnz == 0
    assert_array_equal(first[1], again[1])
    assert (first[0] != second[0]).nnz > 0
    assert_array_equal(first[2].topics, second[2].topics)
    with pytest.raises(ValueError, match="random_state is an integer"):
        make(chunk=1)


def test_labels_follow_the_planted_weights():
    _, y, truth = make_topic_classification(
        3000, n_classes=3, noise=0, random_state=0, return_truth=True
    )
    assert_array_equal(y, (truth.proportions @ truth.coef.T).argmax(axis=1))
    assert np.bincount(y).min() > 900
    with pytest.raises(ValueError, match="needs as many topics"):
        make_topic_classification(n_classes=3, n_topics=2)


def test_the_smallest_corpus():
    X, _ = make_topic_regression(1, n_words=1, n_topics=1, document_length=1)
    assert X.toarray().tolist() == [[1]]


def test_reviews_use_their_themes_words_in_the_planted_proportions():
    texts, stars, truth = make_reviews(300, noise=0, random_state=0, return_truth=True)
    assert texts == make_reviews(300, noise=0, random_state=0)[0]
    counts = CountVectorizer(vocabulary=np.ravel(truth.words)).transform(texts).toarray()
    by_theme = counts.reshape(300, len(truth.names), -1).sum(axis=2)
    assert_allclose(by_theme / by_theme.sum(axis=1, keepdims=True), truth.proportions)
    assert_array_equal(stars, np.round(3 + truth.proportions @ truth.coef).clip(1, 5))
    assert set(stars) == {1, 2, 3, 4, 5}
