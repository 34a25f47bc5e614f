"""The neural topic models, beside PyTorch, the LDA family and a unigram model."""

from collections.abc import Iterator
from functools import partial
from math import ceil
from typing import Any

import numpy as np
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, CountVectorizer
from sklearn.metrics import normalized_mutual_info_score

import sktopic
from benchmarks.protocol import N_THREADS, Row, Run, Split, seconds, topic_quality
from sktopic.inspection import top_words
from sktopic.metrics import perplexity

# A transformer's name and its parameters.
Settings = tuple[str, dict[str, Any]]

MODELS = ("KNTM", "KRNTM", "BNTM", "BRNTM", "Weibull", "ProdLDA", "NVDM")
DEFAULTS: dict[str, Settings] = {name: (name, {}) for name in MODELS}
PLAIN = {"word_weighting": None, "diversity": 0, "coherence": 0}
PUBLISHED: dict[str, Settings] = {name: (name, PLAIN) for name in MODELS} | {
    "ETM": ("ProdLDA", PLAIN | {"decoder": "embedding", "doc_topic_prior": 1}),
    "NTM-R": ("NVDM", PLAIN | {"coherence": 0.5}),
}
N_WORDS = 2000
# The standard ProdLDA trains for about as many steps on every corpus: 100 epochs of newsgroups.
PEER_DOCUMENTS = 1_130_000


def make(model: str, n_topics: int, seed: int, **parameters: Any) -> Any:
    kind = getattr(sktopic, f"{model}Transformer")
    return kind(n_topics, n_jobs=N_THREADS, random_state=seed, **parameters)


def epoch_times(run: Run, n_words: int, n_epochs: int) -> Iterator[Row]:
    """Our time includes the checks and the start of a fit, and the priors that the twin lacks."""
    for corpus in run.corpora("newsgroups"):
        X = run.counts(corpus, max_features=n_words).X_train
        for name in MODELS:
            model = make(name, 50, 0, max_iter=n_epochs, tol=0)
            model.fit(X[:300])
            contenders = [(partial(model.fit, X), n_epochs)]
            if run.slow_peers:
                from benchmarks.peers.pytorch import twin_epoch

                contenders.append((twin_epoch(name, X, 50), 1))
            # Taking turns exposes both to the same disturbances.
            times = [[seconds(train) / n for train, n in contenders] for _ in run.seeds]
            ours, *peer = 1000 * np.median(times, axis=0)
            row = {"corpus": corpus, "words": X.shape[1], "model": name, "epoch, ms": ours}
            yield row | ({"PyTorch, ms": peer[0], "speed-up": peer[0] / ours} if peer else {})


def speed(run: Run) -> Iterator[Row]:
    """K=50, 2,000 words: time per epoch, beside the same network in PyTorch."""
    return epoch_times(run, N_WORDS, n_epochs=10)


def speed_many_words(run: Run) -> Iterator[Row]:
    """K=50, 20,000 words: time per epoch, beside the same network in PyTorch."""
    return epoch_times(run, 20_000, n_epochs=4)


def describe_topics(model: Any, data: Split) -> Row:
    row = topic_quality(model, data.X_test)
    return row | {"product": row["NPMI"] * row["uniqueness"]}


def read_topics(settings: Settings, n_topics: int, data: Split, words: Any, seed: int) -> Row:
    model = make(settings[0], n_topics, seed, **settings[1]).fit(data.X_train)
    leading = np.ravel(top_words(model, vocabulary=words))
    row = describe_topics(model, data)
    row["stop words"] = np.mean([word in ENGLISH_STOP_WORDS for word in leading])
    if data.y_test.dtype.kind not in "iuf":
        main_topics = model.transform(data.X_test).argmax(axis=1)
        row["NMI"] = normalized_mutual_info_score(data.y_test, main_topics)
    return row


def topics(run: Run) -> Iterator[Row]:
    """K=20 and 50, no stop list: the topics' quality, beside damped DPPLDATransformer."""
    models: dict[str, Settings] = {"DPPLDA": ("DPPLDA", {"word_weighting": "damped"})}
    models |= DEFAULTS | {"BNTM, embedding": ("BNTM", {"decoder": "embedding"})}
    for corpus in run.corpora("newsgroups", "hotel", "amazon"):
        texts, vectorizer = run.texts(corpus), CountVectorizer(min_df=5, max_features=10_000)
        X_train = vectorizer.fit_transform(texts.X_train)
        data = Split(X_train, vectorizer.transform(texts.X_test), texts.y_train, texts.y_test)
        for n_topics in 20, 50:
            for name, settings in models.items():
                row = run.mean(read_topics, settings, n_topics, data, vectorizer)
                yield {"corpus": corpus, "K": n_topics, "model": name, **row}


def measure(settings: Settings, n_topics: int, data: Split, seed: int) -> Row:
    model = make(settings[0], n_topics, seed, **settings[1]).fit(data.X_train)
    row = {"perplexity": perplexity(model, data.X_test)}
    if hasattr(model, "bound_perplexity"):
        row["bound"] = model.bound_perplexity(data.X_test)
    return row | describe_topics(model, data)


def measure_peer(kind: type, n_topics: int, data: Split, seed: int) -> Row:
    n_epochs = ceil(PEER_DOCUMENTS / data.X_train.shape[0])
    return describe_topics(kind(n_topics, n_epochs, seed).fit(data.X_train), data)


def unigram_perplexity(data: Split) -> float:
    train, test = (np.ravel(X.sum(axis=0)) for X in (data.X_train, data.X_test))
    return float(np.exp(-test @ np.log(train / train.sum()) / test.sum()))


def table(
    run: Run, n_topics: int, models: dict[str, Settings], with_peer: bool = False
) -> Iterator[Row]:
    for corpus in run.corpora("newsgroups", "hotel"):
        data = run.counts(corpus, max_features=N_WORDS)
        rows = {name: run.mean(measure, models[name], n_topics, data) for name in models}
        if with_peer and run.slow_peers:
            from benchmarks.peers.pytorch import TorchProdLDA, TorchProdLDAWithoutShift

            peers = {
                "PyTorch ProdLDA": TorchProdLDA,
                "the same, no shift": TorchProdLDAWithoutShift,
            }
            rows |= {name: run.mean(measure_peer, peers[name], n_topics, data) for name in peers}
        rows["unigram"] = {"perplexity": unigram_perplexity(data)}
        yield from ({"corpus": corpus, "model": name, **row} for name, row in rows.items())


def quality(run: Run) -> Iterator[Row]:
    """K=50, default settings: perplexity and topic quality, beside LDA."""
    return table(run, 50, DEFAULTS | {"LDA": ("LDA", {})})


def many_topics(run: Run) -> Iterator[Row]:
    """K=200, default settings: perplexity and topic quality, beside LDA."""
    return table(run, 200, DEFAULTS | {"LDA": ("LDA", {})})


def published(run: Run) -> Iterator[Row]:
    """K=50, the published objectives, beside a standard ProdLDA in PyTorch."""
    return table(run, 50, PUBLISHED, with_peer=True)


def published_many_topics(run: Run) -> Iterator[Row]:
    """K=200, the published objectives of the stick-breaking models."""
    return table(run, 200, {name: PUBLISHED[name] for name in MODELS[:4]})


PARTS = [speed, speed_many_words, topics, quality, many_topics, published, published_many_topics]
