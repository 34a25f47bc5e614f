"""What the models read: weighted and fractional counts, word vectors and embeddings."""

import gzip
import pickle
from pathlib import Path

import numpy as np
import pytest
import skops.io
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import config_context
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.metrics import normalized_mutual_info_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import normalize

from sktopic import BNTMTransformer, KNTMTransformer, NVDMTransformer, ProdLDATransformer
from sktopic._completion import split_documents
from sktopic._validation import check_counts
from sktopic.inspection import top_words
from sktopic.metrics import coherence

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

N_FUNCTION_WORDS, N_WORDS, N_GROUPS = 20, 820, 4


def plant(n_documents, length):
    """Half of each document is function words, and the rest is its group's."""
    rng = np.random.default_rng(0)
    topics = np.zeros((N_GROUPS, N_WORDS))
    topics[:, :N_FUNCTION_WORDS] = 0.5 / N_FUNCTION_WORDS
    for group, topic in enumerate(topics):
        topic[N_FUNCTION_WORDS + group :: N_GROUPS] = 0.5 * rng.dirichlet(np.ones(200))
    groups = np.arange(n_documents) % N_GROUPS
    return sparse.csr_array(rng.multinomial(length, topics[groups])), groups


X, GROUPS = plant(400, 60)
EMBEDDINGS = 3 + np.eye(N_GROUPS, 12)[GROUPS] + np.random.default_rng(1).normal(0, 0.1, (400, 12))


def quick(kind=BNTMTransformer, **parameters):
    return kind(N_GROUPS, **{"max_iter": 40, "random_state": 0, **parameters})


def agreement(proportions):
    return normalized_mutual_info_score(GROUPS, proportions.argmax(axis=1))


def test_weighting_keeps_function_words_out_of_the_lead():
    def share(model):
        words = np.argsort(model.fit(X).components_)[:, -10:]
        return (words < N_FUNCTION_WORDS).mean()

    assert share(quick()) == 0
    assert share(quick(word_weighting=None)) > 0.5


@pytest.mark.parametrize("kind", [BNTMTransformer, ProdLDATransformer, NVDMTransformer])
def test_the_score_undoes_the_weighting(kind):
    model = quick(kind, max_iter=100).fit(X[:300])
    observed, held_out = split_documents(check_counts(X[300:]))
    factors = (X[:300].sum(axis=0) + 2) / (model.weight_counts(X[:300]).sum(axis=0) + 2)
    words = normalize(model.inverse_transform(model.transform(observed)) * factors, "l1")
    expected = (held_out * np.log(words)).sum() / held_out.sum()
    assert model.score(X[300:]) == pytest.approx(expected, rel=1e-6)
    unigram = np.log((X[:300].sum(axis=0) + 0.5) / (X[:300].sum() + N_WORDS / 2))
    assert expected > (held_out @ unigram).sum() / held_out.sum() + 0.3
    assert np.log(model.bound_perplexity(X[300:])) == pytest.approx(-expected, abs=0.2)


def test_a_stream_learns_the_weights_of_the_whole():
    whole, stream = quick(max_iter=1).fit(X), quick()
    for start in range(0, 100 * 100, 100):
        stream.partial_fit(X[start % 400 : start % 400 + 100])
    assert np.corrcoef(whole.word_weights_, stream.word_weights_)[0, 1] > 0.9
    assert agreement(stream.transform(X)) > 0.9


FRACTIONS = {
    "tf-idf": TfidfTransformer().fit_transform(X),
    "shares": normalize(X.astype(float), "l1"),
    "tiny": X * 1e-12,
    "a scale for each row": sparse.csr_array(X * np.logspace(-9, 0, 400)[:, None]),
}


@pytest.mark.parametrize("word_weighting", ["damped", None])
@pytest.mark.parametrize("name", FRACTIONS)
def test_fractional_counts_give_the_topics(name, word_weighting):
    model = quick(word_weighting=word_weighting, max_iter=100)
    proportions = model.fit_transform(FRACTIONS[name])
    assert agreement(proportions) > 0.95
    assert proportions.std(axis=0).mean() > 0.25


def test_whole_counts_are_never_scaled():
    model = quick(word_weighting=None, max_iter=1).fit(X)
    assert_array_equal(model.weight_counts(X).toarray(), X.toarray())
    assert_allclose(model.weight_counts(X[:1] / 1000).data.mean(), 1, rtol=1e-6)


def test_coherence_gathers_words_that_meet():
    # The most frequent words are in every group, and so meet no word more than by chance.
    rng = np.random.default_rng(0)
    rates = np.hstack([np.full((400, 8), 0.5), np.eye(N_GROUPS).repeat(15, axis=1)[GROUPS] * 0.4])
    counts = rng.poisson(rates)
    models = (quick(word_weighting=None, diversity=0, coherence=value) for value in (0, 2))
    plain, coherent = (coherence(model.fit(counts), counts) for model in models)
    assert coherent > plain + 0.15


def test_given_word_vectors_carry_a_topic_to_unseen_words():
    vectors = np.eye(N_GROUPS + 1)[np.r_[[N_GROUPS] * N_FUNCTION_WORDS, np.arange(800) % N_GROUPS]]
    counts = X.toarray()
    counts[:, -N_GROUPS:] = 0
    model = quick(decoder="embedding", word_vectors=vectors).fit(counts)
    owners = model.transform(counts[:N_GROUPS]).argmax(axis=1)
    assert_array_equal(model.components_[:, -N_GROUPS:].argmax(axis=0), owners)
    copy = skops.io.loads(skops.io.dumps(model), trusted=[type(model)])
    assert copy.set_params(word_vectors=None).score(counts) == model.score(counts)


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_embeddings_tell_apart_what_words_cannot(method):
    counts = plant(400, 2)[0]
    assert agreement(quick().fit_transform(counts)) < 0.5
    model = quick()
    for _ in range(1 if method == "fit" else 60):
        getattr(model, method)(counts, embeddings=EMBEDDINGS)
    assert agreement(model.transform(counts, embeddings=EMBEDDINGS)) > 0.95
    assert agreement(model.transform(0 * counts, embeddings=1e6 * EMBEDDINGS)) > 0.95


def test_a_model_with_embeddings_also_reads_words_alone():
    counts = sparse.vstack([0 * X[:1], X[1:]])
    model = quick(early_stopping=True).fit(counts, embeddings=EMBEDDINGS)
    assert agreement(model.transform(X)) > 0.95
    assert_array_equal(model.transform(X, embeddings=0 * EMBEDDINGS), model.transform(X))
    alone = model.transform(X[7:8], embeddings=EMBEDDINGS[7:8])
    assert_allclose(alone[0], model.transform(X, embeddings=EMBEDDINGS)[7], rtol=1e-6)
    assert len(top_words(model, vocabulary=np.arange(N_WORDS))) == N_GROUPS


def test_a_pipeline_routes_embeddings():
    expected = quick().fit_transform(X, embeddings=EMBEDDINGS)
    with config_context(enable_metadata_routing=True):
        model = quick().set_fit_request(embeddings=True).set_transform_request(embeddings=True)
        pipeline = make_pipeline(model)
        assert_array_equal(pipeline.fit_transform(X, embeddings=EMBEDDINGS), expected)
        assert_array_equal(pipeline.transform(X, embeddings=EMBEDDINGS), expected)


def test_bad_vectors_are_refused():
    plain, embedded = quick(max_iter=1).fit(X), quick(max_iter=1).fit(X, embeddings=EMBEDDINGS)
    for call, message in [
        (lambda: quick().fit(X, embeddings=EMBEDDINGS[1:]), "399 rows, but X has 400 documents"),
        (lambda: quick().fit(X, embeddings=np.nan * EMBEDDINGS), "embeddings contains NaN"),
        (lambda: quick(word_vectors=EMBEDDINGS).fit(X), "400 rows, but X has 820 words"),
        (lambda: plain.transform(X, embeddings=EMBEDDINGS), "fitted without embeddings"),
        (lambda: embedded.transform(X, embeddings=EMBEDDINGS[:, 1:]), "11 columns"),
        (lambda: embedded.partial_fit(X), "training needs them"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
    assert embedded.n_samples_seen_ == 400


def test_a_model_of_format_1_reads_counts_as_it_did():
    path = Path(__file__).parents[1] / "saved/format-1/KNTMTransformer.pickle.gz"
    model, counts, _, expected = pickle.loads(gzip.decompress(path.read_bytes()))
    assert isinstance(model, KNTMTransformer)
    assert_allclose(model.transform(counts[:10]), expected["transform"], atol=1e-6)
    assert_allclose(model.weight_counts(counts / 100).toarray(), counts / 100, rtol=1e-6)
