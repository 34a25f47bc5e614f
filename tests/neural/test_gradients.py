"""Every backward pass, against finite differences of a float64 transcription of the objective."""

from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, sparse, special, stats
from scipy.special import expit, log_softmax, softmax

from sktopic._simd import padded
from sktopic._threads import Threads
from sktopic._validation import check_counts
from sktopic.neural import _batch, _mixture, _product, _side
from sktopic.neural._batch import take
from sktopic.neural._beta import BetaSticks
from sktopic.neural._coherence import CoOccurrence, cohere, cosines, word_similarities
from sktopic.neural._corpus import Corpus, unit_rows
from sktopic.neural._decoder import Priors
from sktopic.neural._diversity import repel
from sktopic.neural._embedding import EmbeddingDecoder
from sktopic.neural._encoder import encoder_inputs
from sktopic.neural._kumaraswamy import KumaraswamySticks
from sktopic.neural._latent import Gaussian, LogisticNormal, StickBreaking
from sktopic.neural._leading import Push, leading_words
from sktopic.neural._mixture import MixtureDecoder
from sktopic.neural._network import Network
from sktopic.neural._product import ProductDecoder
from sktopic.neural._special import pad
from sktopic.neural._weibull import Weibull
from sktopic.neural._weights import Weights

K, V, ALPHA, KL_WEIGHT, SHARE, DIVERSITY = 4, 13, 0.4, 0.7, 0.6, 3.0
PRIOR_AFTER = ALPHA * np.arange(K - 1, 0, -1)
WORD_VECTORS = unit_rows(np.random.default_rng(2).standard_normal((V, 3)))
LEARNED_ETM = partial(EmbeddingDecoder, word_vectors=None)
FIXED_ETM = partial(EmbeddingDecoder, word_vectors=WORD_VECTORS)
LATENTS = {
    "Weibull": Weibull(K, ALPHA),
    "NVDM": Gaussian(K),
    "ProdLDA": LogisticNormal(K, ALPHA),
    "KNTM": StickBreaking(
        KumaraswamySticks(K, ALPHA), recurrent=False, mixing=False, corpus_size=50
    ),
    "KRNTM": StickBreaking(
        KumaraswamySticks(K, ALPHA), recurrent=True, mixing=True, corpus_size=50
    ),
    "BNTM": StickBreaking(BetaSticks(K, ALPHA), recurrent=False, mixing=True, corpus_size=50),
    "BRNTM": StickBreaking(BetaSticks(K, ALPHA), recurrent=True, mixing=False, corpus_size=50),
}


class Recorder(Weights):
    """Keeps the gradients instead of following them."""

    def __init__(self, values):
        super().__init__(values)
        self.gradients = {name: np.zeros(value.shape) for name, value in values.items()}

    def ascend(self, name, gradient, rows=slice(None), speed=1.0):
        target = self.gradients[name]
        target[rows] += gradient[: len(target[rows]), : target.shape[1]]

    def ascend_words(self, words, starts, documents, inputs, by_outputs):
        shape = len(words), len(by_outputs)
        matrix = sparse.csr_array((inputs, documents, starts[: len(words) + 1]), shape)
        self.ascend("encoder_0", matrix @ by_outputs, words)


def encode(weights, X, own_share, embeddings=None):
    values = np.log1p(X)
    values = values / np.linalg.norm(values, axis=1, keepdims=True) @ weights["encoder_0"]
    if embeddings is not None:
        values = values + embeddings @ weights["embedding_encoder"]
    layer = 0
    while f"encoder_{layer + 1}" in weights:
        values = np.logaddexp(0, values + weights[f"bias_{layer}"]) - np.log(2)
        layer += 1
        values = values @ weights[f"encoder_{layer}"]
    mean, variance = (1 - own_share) * weights["running_statistics"]
    mean = mean + own_share * values.mean(axis=0)
    variance = variance + own_share * ((values - mean) ** 2).mean(axis=0)
    return (values - mean) / np.sqrt(variance + 1e-6) * weights["gain"] + weights[f"bias_{layer}"]


def stick_parameters(outputs):
    shapes = np.logaddexp(0, outputs) + 1e-3
    return shapes[:, :-1], np.cumsum(shapes[:, ::-1], axis=1)[:, -2::-1]


def weibull_parameters(outputs):
    shape = np.logaddexp(0, outputs[:, K:]) + 0.1
    return shape, np.exp(outputs[:, :K]) / special.gamma(1 + 1 / shape)


def to_proportions(weights, sticks):
    if "lstm" in weights:
        logits = special.logit(sticks)
        output = cell = np.zeros((len(sticks), weights["lstm_readout"].size))
        for k in range(K - 1):
            stick = expit(logits[:, k] + np.log(K - 1 - k))
            drives = np.column_stack([output, stick, np.ones(len(stick))]) @ weights["lstm"].T
            admit, keep, candidate, emit = np.split(drives, 4, axis=1)
            cell = expit(keep) * cell + expit(admit) * np.tanh(candidate)
            output = expit(emit) * np.tanh(cell)
            logits[:, k] += output @ weights["lstm_readout"][0]
        sticks = expit(logits)
    ones = np.ones((len(sticks), 1))
    pieces = np.hstack([sticks, ones]) * np.hstack([ones, np.cumprod(1 - sticks, axis=1)])
    return softmax(pieces @ weights["mixing"], axis=1) if "mixing" in weights else pieces


def draw(model, weights, outputs, noise):
    """Return the decoder's input and the KL divergence. The sticks' noise is their quantile."""
    if model in ("NVDM", "ProdLDA"):
        prior = 1 if model == "NVDM" else (1 - 1 / K) / ALPHA
        mean, variance = outputs[:, :K], np.exp(outputs[:, K:])
        divergence = ((mean**2 + variance) / prior - 1 - np.log(variance / prior)).sum() / 2
        values = mean + np.sqrt(variance) * noise
        return values / Gaussian.reach if model == "NVDM" else softmax(values, axis=1), divergence
    if model == "Weibull":
        shape, scale = weibull_parameters(outputs)
        values = stats.weibull_min.ppf(noise, shape, scale=scale)
        entropy = np.euler_gamma * (1 - 1 / shape) + np.log(scale / shape) + 1
        mean_log = np.log(scale) - np.euler_gamma / shape
        log_prior = (ALPHA - 1) * mean_log - np.exp(outputs[:, :K]) - special.gammaln(ALPHA)
        return values / values.sum(axis=1, keepdims=True), -(entropy + log_prior).sum()
    a, b = stick_parameters(outputs)
    if model.startswith("B"):
        sticks = special.betaincinv(a, b, noise)
        log_stick = special.psi(a) - special.psi(a + b)
        log_rest = special.psi(b) - special.psi(a + b)
        log_density = (a - 1) * log_stick + (b - 1) * log_rest - special.betaln(a, b)
    else:
        sticks = (1 - (1 - noise) ** (1 / b)) ** (1 / a)
        log_stick, log_rest = (special.psi(1) - special.psi(b + 1)) / a, np.log1p(-sticks)
        log_density = np.log(a * b) + (a - 1) * log_stick - (b - 1) / b
    log_prior = (ALPHA - 1) * log_stick + (PRIOR_AFTER - 1) * log_rest
    log_prior -= special.betaln(ALPHA, PRIOR_AFTER)
    return to_proportions(weights, sticks), (log_density - log_prior).sum()


def noise_of(model, outputs):
    """Recover the noise behind the draw that a generator with seed 0 gives."""
    columns, rng = outputs.T.astype(np.float32, order="C"), np.random.default_rng(0)
    if model in ("NVDM", "ProdLDA"):
        values = Gaussian(K).draw({}, columns, rng)[0].T
        return (values - outputs[:, :K]) / np.exp(outputs[:, K:] / 2)
    if model == "Weibull":
        return rng.random((K, len(outputs)), np.float32).T.astype(float)
    kind = BetaSticks if model.startswith("B") else KumaraswamySticks
    logits = kind(K, ALPHA).draw(np.logaddexp(0, columns) + 1e-3, rng)[0]
    sticks, (a, b) = expit(logits.T.astype(float)), stick_parameters(outputs)
    return special.betainc(a, b, sticks) if kind is BetaSticks else 1 - (1 - sticks**a) ** b


def log_determinant(logits):
    n_topics, n_words = logits.shape
    n = min(10, n_words // n_topics)
    ranked = -np.sort(-logits, axis=1)
    heights = logits - ranked[:, n : 2 * n].mean(axis=1, keepdims=True) + 0.25
    features = np.tanh(heights.clip(0)) * (logits >= ranked[:, [2 * n - 1]])
    features /= np.linalg.norm(features, axis=1, keepdims=True)
    return np.linalg.slogdet(features @ features.T + 0.01 * np.eye(n_topics))[1]


def decode(weights, latent):
    """Return the documents' log-probabilities, the topics' logits and their log-prior."""
    matrix = weights.get("decoder")
    if matrix is None:
        vectors = weights.get("word_vectors", WORD_VECTORS)
        matrix = weights["background"] + vectors @ weights["topic_vectors"]
    if matrix.shape[1] == K:
        log_topics = log_softmax(matrix.T, axis=1)
        return np.log(latent @ np.exp(log_topics)), matrix.T, 0.1 * log_topics.sum()
    topics, background = matrix.T[:-1], 0.1 * matrix[:, -1]
    log_prior = (background - V * np.exp(background)).sum() - (topics**2).sum() / 2
    return log_softmax(latent @ topics + background, axis=1), topics + background, log_prior


def finite_differences(function, values, step=1e-6):
    gradient = np.empty_like(values)
    for index in np.ndindex(values.shape):
        middle = values[index]
        values[index] = middle + step
        above = function()
        values[index] = middle - step
        gradient[index] = (above - function()) / (2 * step)
        values[index] = middle
    return gradient


def make_problem(model, decoder, hidden, n_documents, n_dimensions=0):
    rng = np.random.default_rng(1)
    X = rng.poisson(1.0, (n_documents, V)).astype(float)
    X[:, 0] += 1
    X[:, 5] = 0
    embeddings = (
        unit_rows(rng.standard_normal((n_documents, n_dimensions))) if n_dimensions else None
    )
    corpus = Corpus(check_counts(X), embeddings)
    network = Network(hidden, LATENTS[model], decoder(K, V))
    weights = {
        name: (value + 0.3 * rng.standard_normal(value.shape)).astype(np.float32).astype(float)
        for name, value in network.initial_weights(corpus, None, rng).items()
    }
    weights["running_statistics"][1] = 0.5
    weights[f"bias_{len(hidden)}"] += 1
    return X, corpus, network, weights


@pytest.mark.parametrize(
    ("model", "decoder", "hidden", "n_documents", "n_dimensions"),
    [
        ("NVDM", ProductDecoder, (5,), 19, 3),
        ("ProdLDA", ProductDecoder, (5, 3), 16, 0),
        ("ProdLDA", MixtureDecoder, (), 1, 0),
        ("ProdLDA", FIXED_ETM, (), 17, 0),
        ("KNTM", MixtureDecoder, (70,), 19, 0),
        ("KRNTM", ProductDecoder, (5,), 35, 0),
        ("BNTM", ProductDecoder, (), 19, 0),
        ("BNTM", LEARNED_ETM, (5,), 19, 0),
        ("BRNTM", MixtureDecoder, (5,), 6, 0),
        ("Weibull", MixtureDecoder, (5,), 19, 7),
    ],
)
def test_a_step_follows_the_gradient(
    model, decoder, hidden, n_documents, n_dimensions, monkeypatch
):
    for module in _mixture, _product:
        monkeypatch.setattr(module, "blocks", lambda *shape: [slice(0, 6), slice(6, V)])
    monkeypatch.setattr("sktopic.neural._network.hide_some", lambda embeddings, rng: embeddings)
    monkeypatch.setattr("sktopic.neural._embedding.LEARNED_DIMENSIONS", 3)
    X, corpus, network, weights = make_problem(model, decoder, hidden, n_documents, n_dimensions)
    own_share, embeddings = min(1, n_documents / 16), corpus.embeddings
    noise = noise_of(model, encode(weights, X, own_share, embeddings))
    background = weights["decoder"][:, -1].copy() if decoder is ProductDecoder else None

    def terms():
        latent, divergence = draw(model, weights, encode(weights, X, own_share, embeddings), noise)
        log_probabilities, logits, log_prior = decode(weights, latent)
        if background is not None:
            # The DPP prior moves the topics and leaves the background alone.
            logits = logits + 0.1 * (background - weights["decoder"][:, -1])
        misfit = 0
        if embeddings is not None:
            errors = embeddings - latent @ weights["embedding_decoder"]
            misfit = _side._PRECISION * X.sum(axis=1).mean() * (errors**2).sum() / 2
        return (X * log_probabilities).sum(), divergence, misfit, log_prior, log_determinant(logits)

    def objective():
        return np.dot(terms(), [1, -KL_WEIGHT, -1, SHARE, DIVERSITY])

    recorder = Recorder(weights)
    field = leading_words(network.decoder.topic_logits(recorder))
    log_det, slopes = repel(field)
    batch = take(corpus, encoder_inputs(corpus.counts), np.arange(n_documents), 0.0)
    _, latent, train = network.draw(recorder, batch, np.random.default_rng(0))
    likelihood, backward = network.decoder.forward(recorder, batch, latent, Threads())
    by_latent, jobs = backward(Priors(SHARE, DIVERSITY, Push(field.words, slopes)))
    cost = train(by_latent, KL_WEIGHT)
    for job in jobs:
        job()

    values = terms()
    assert_allclose([likelihood, cost, log_det], [values[0], sum(values[1:3]), values[4]], 2e-5)
    for name in weights.keys() - {"running_statistics"}:
        expected = finite_differences(objective, weights[name])
        tolerance = 2e-4 * np.abs(expected).max()
        assert tolerance > 0
        assert_allclose(recorder.gradients[name], expected, atol=tolerance, err_msg=name)


@pytest.mark.parametrize("model", LATENTS)
def test_the_deterministic_pass_uses_the_means(model):
    X, corpus, network, weights = make_problem(model, ProductDecoder, (5, 3), 19)
    outputs = encode(weights, X, own_share=0)
    a, b = stick_parameters(outputs)
    if model in ("NVDM", "ProdLDA", "Weibull"):
        expected = outputs[:, :K] if model == "NVDM" else softmax(outputs[:, :K], axis=1)
    else:
        means = a / (a + b) if model.startswith("B") else b * special.beta(1 + 1 / a, b)
        expected = to_proportions(weights, means)
    actual = network.transform(Weights(weights).copy_values(), corpus, Threads())
    assert_allclose(actual, expected, atol=1e-5)


def test_the_dpp_gradient_with_ten_leading_words():
    rng = np.random.default_rng(0)
    logits = (rng.standard_normal((3, 60)) + rng.standard_normal(60)).astype(np.float32)
    value, gradient = on_every_word(repel, logits)
    logits = logits.astype(float)
    assert value == pytest.approx(log_determinant(logits))
    expected = finite_differences(lambda: log_determinant(logits), logits)
    assert_allclose(gradient, expected, atol=1e-6)


def on_every_word(term, logits):
    field = leading_words(logits.T)
    value, slopes = term(field)
    gradient = np.zeros(logits.shape)
    np.put_along_axis(gradient, field.words, slopes, axis=1)
    return value, gradient


def test_the_coherence_gradient():
    rng = np.random.default_rng(0)
    logits = rng.standard_normal((3, 60)).astype(np.float32)
    vectors = unit_rows(rng.standard_normal((60, 5))).astype(float)
    term = partial(cohere, similarities=partial(cosines, vectors))
    value, gradient = on_every_word(term, logits)
    logits = logits.astype(float)

    def coherence():
        ranked = -np.sort(-logits, axis=1)
        shares = expit((logits - ranked[:, 9:11].mean(axis=1, keepdims=True)) / 0.25)
        shares *= logits >= ranked[:, [29]]
        pairs = [np.outer(row, row) * (1 - np.eye(60)) for row in shares]
        return sum(np.average(vectors @ vectors.T, weights=pair) for pair in pairs)

    assert value == pytest.approx(coherence())
    assert_allclose(gradient, finite_differences(coherence, logits), atol=1e-7)


@pytest.mark.parametrize(("size", "doubtful"), [(150, 0.6), (1500, 1.5), (4000, 3)])
def test_co_occurrence_is_npmi_where_lengths_are_equal(size, doubtful):
    rng = np.random.default_rng(0)
    present = rng.permuted(np.tile(np.arange(40) < 4, (size, 1)), axis=1).astype(float)
    meetings = present.T @ present
    chance = np.outer(present.mean(axis=0), present.mean(axis=0))
    met = meetings.clip(1)
    npmi = np.log(met / size / chance) / -np.log(met / (size + 1))
    expected = (np.minimum(npmi, 0.3) + 1) * (1 - np.exp(-meetings / doubtful)) - 1
    actual = CoOccurrence(check_counts(present))(np.arange(40)[None])[0]
    assert_allclose(actual, expected, atol=1e-5)


def test_long_documents_do_not_make_unrelated_words_similar():
    rng = np.random.default_rng(0)
    counts = check_counts(rng.poisson(rng.choice([0.02, 0.2], (4000, 1)), (4000, 300)))
    similarities = CoOccurrence(counts)(np.arange(30)[None])[0]
    present = counts[:, :30].toarray() > 0
    joint = (present.T @ present.astype(float))[np.triu_indices(30, 1)].mean() / 4000
    assert np.log(joint / present.mean() ** 2) / -np.log(joint) > 0.1
    assert abs(similarities[np.triu_indices(30, 1)].mean()) < 0.02


def test_function_words_are_less_similar_than_their_vectors():
    counts, vectors, words = check_counts(np.ones((2, 4))), np.ones((4, 1)), np.arange(4)[None]
    similarities = word_similarities(counts, vectors, np.array([1.3, 1, 0.5, 0]))
    assert_allclose(similarities(words)[0, 0], [1, 1, 0.85, 0.7], rtol=1e-6)
    assert_allclose(word_similarities(counts, vectors, None)(words), 1)


def test_the_weibull_divergence_against_quadrature():
    outputs = np.random.default_rng(0).normal(1, 1, (1, 2 * K))
    expected = 0
    for shape, scale in np.vstack(weibull_parameters(outputs)).T:
        posterior = stats.weibull_min(shape, scale=scale)

        def log_ratio(quantile, posterior=posterior):
            value = posterior.ppf(quantile)
            return posterior.logpdf(value) - stats.gamma.logpdf(value, ALPHA)

        expected += integrate.quad(log_ratio, 0, 1, epsabs=1e-4)[0]
    actual = Weibull(K, ALPHA).divergence(outputs.T.astype(np.float32))
    assert actual[0] == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("kind", [MixtureDecoder, ProductDecoder])
def test_sampled_words_give_the_whole_gradient_on_average(kind, monkeypatch):
    rng, n_words, n_documents = np.random.default_rng(0), 1500, 64
    frequencies = np.append(np.full(30, 0.6), np.full(n_words - 30, 0.008))
    corpus = Corpus(check_counts(rng.poisson(frequencies, (n_documents, n_words))))
    latent = rng.dirichlet(np.ones(K), n_documents).T.astype(np.float32)
    decoder = kind(K, n_words)
    weights = decoder.initial_weights(frequencies / frequencies.sum(), rng)
    weights["decoder"][:, :K] += 0.5 * rng.standard_normal((n_words, K))

    def step(order, phase):
        recorder, batch = Recorder(weights), take(corpus, corpus.counts.data, order, phase)
        likelihood, backward = decoder.forward(recorder, batch, latent[:, order], Threads())
        by_latent, jobs = backward(Priors(SHARE))
        for job in jobs:
            job()
        results = likelihood, by_latent[:, np.argsort(order)], recorder.gradients["decoder"]
        return len(batch.vocabulary), *results

    monkeypatch.setattr(_batch, "_STAND_INS", 200)
    # Every group of documents meets every sample of the words.
    orders = [np.roll(np.arange(n_documents), 16 * turn) for turn in range(4)]
    samples = [step(order, phase / 4) for order in orders for phase in range(4)]
    monkeypatch.setattr(_batch, "_STAND_INS", n_words)
    monkeypatch.setattr(_product, "_EXACT_WORDS", n_words)
    size, *whole = step(orders[0], 0.0)
    sizes, *sampled = zip(*samples, strict=True)
    assert max(sizes) < 0.6 * size
    for values, expected in zip(sampled, whole, strict=True):
        assert np.linalg.norm(np.mean(values, axis=0) - expected) < 0.02 * np.linalg.norm(expected)


def test_a_sampled_softmax_counts_a_document_s_own_words_once(monkeypatch):
    monkeypatch.setattr(_product, "_EXACT_WORDS", 2)
    rng, n_words, n_documents = np.random.default_rng(0), 60, 70
    X = rng.poisson(np.append([2, 2], np.full(n_words - 2, 0.03)), (n_documents, n_words))
    X[0, 10] = 500
    corpus, decoder = Corpus(check_counts(X)), ProductDecoder(K, n_words)
    batch = take(corpus, corpus.counts.data, np.arange(n_documents), 0.0)
    latent, matrix = rng.random((K, n_documents)), rng.standard_normal((n_words, K + 1))

    dealt = batch.vocabulary[_product._split(batch)[-1].rows]
    groups = np.arange(n_documents) // (padded(n_documents) // 4)
    multiples = np.ones(X.shape)
    multiples[:, dealt] = 4 * (groups[:, None] == np.arange(len(dealt)) % 4)
    multiples[X > 0] = 1
    assert len(dealt) > n_words / 2

    def likelihood():
        logits = latent.T @ matrix.T[:K] + 0.1 * matrix[:, K]
        return (X * (logits - special.logsumexp(logits, 1, multiples, keepdims=True))).sum()

    recorder = Recorder({"decoder": matrix})
    value, backward = decoder.forward(recorder, batch, latent.astype(np.float32), Threads())
    by_latent, jobs = backward(Priors(0.0))
    for job in jobs:
        job()
    assert value == pytest.approx(likelihood(), rel=1e-5)
    assert_allclose(by_latent, finite_differences(likelihood, latent), atol=2e-3)
    expected = finite_differences(likelihood, matrix)
    assert_allclose(recorder.gradients["decoder"], expected, atol=2e-3)


def test_the_first_layer_moves_by_rms_prop():
    rng = np.random.default_rng(0)
    expected, words = rng.standard_normal((5, 19)), np.array([0, 3])
    weights, square = Weights({"encoder_0": expected}), 0
    inputs = sparse.csr_array(rng.random((2, 3), np.float32))
    for step in range(1, 6):
        by_outputs = rng.standard_normal((3, 19))
        weights.begin_step(0.01, gradient_scale=0.5)
        weights.ascend_words(words, inputs.indptr, inputs.indices, inputs.data, pad(by_outputs))
        gradient = inputs @ by_outputs
        square = 0.99 * square + 0.01 * (gradient**2).mean(axis=1, keepdims=True)
        expected[words] += 0.01 * gradient / np.sqrt(square / (1 - 0.99**step))
    assert_allclose(weights["encoder_0"], expected, atol=1e-6)


def test_adam_moves_the_given_rows_by_its_formula():
    rng = np.random.default_rng(0)
    expected, rows = rng.standard_normal((5, 19)), np.array([0, 3])
    weights, mean, square = Weights({"w": expected}), 0, 0
    for step in range(1, 6):
        gradient = rng.standard_normal((2, 19))
        weights.begin_step(0.01, gradient_scale=0.5)
        weights.ascend("w", gradient, rows, speed=3.0)
        mean, square = 0.9 * mean + 0.1 * gradient, 0.99 * square + 0.01 * gradient**2
        expected[rows] += 0.03 * mean / (1 - 0.9**step) / np.sqrt(square / (1 - 0.99**step))
    assert_allclose(weights["w"], expected, atol=1e-6)
