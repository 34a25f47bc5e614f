import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy import sparse

from sktopic._sketch import SIZE, merge_sketches, seen_share, sketch
from sktopic._validation import check_counts


def documents(n, seed, length=12, n_words=500):
    words = np.random.default_rng(seed).integers(n_words, size=n * length)
    entries = np.ones(n * length), words, np.arange(n + 1) * length
    return check_counts(sparse.csr_array(entries, shape=(n, n_words)))


def stacked(*parts):
    return check_counts(sparse.vstack(parts))


@settings(derandomize=True, database=None, deadline=None, max_examples=15)
@given(st.integers(1, 3 * SIZE), st.integers(1, 5))
def test_order_blocks_and_repeats_do_not_matter(n, n_blocks):
    X = documents(n, 0)
    rows = np.random.default_rng(n).permutation(np.r_[:n, : n // 2])
    merged = merge_sketches(None, *(sketch(X[part]) for part in np.array_split(rows, n_blocks)))
    assert_array_equal(merged, sketch(X))
    assert (merged.shape, merged.dtype) == ((SIZE,), np.uint32)


@pytest.mark.parametrize("n", [1000, 50_000])
@pytest.mark.parametrize("n_seen", [0, 300, 1000])
def test_the_share_of_training_documents_is_estimated(n, n_seen):
    train = documents(n, 0)
    X = stacked(train[:n_seen], documents(1000, 1)[n_seen:])
    assert seen_share(sketch(train), X) == pytest.approx(n_seen / 1000, abs=0.1)


def test_stock_texts_are_not_taken_for_training_documents():
    short, letters = documents(400, 2, length=3), documents(5, 3)[np.arange(400) % 5]
    stock = stacked(short, letters, sparse.csr_array((100, 500)))
    trained = sketch(stacked(documents(500, 0), stock))
    assert seen_share(trained, stacked(documents(100, 1), stock)) < 0.02


def test_the_same_words_in_other_amounts_are_another_document():
    train, other = np.random.default_rng(0).poisson(20, (2, 200, 8))
    assert seen_share(sketch(check_counts(train)), check_counts(other)) == 0
    assert seen_share(sketch(check_counts(train)), check_counts(train)) == 1


def test_saved_sketches_stay_valid():
    assert sketch(check_counts(np.arange(8)[None]))[0] == 2194881549
