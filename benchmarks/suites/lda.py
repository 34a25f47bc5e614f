"""Unsupervised topics: LDATransformer beside other libraries' LDA."""

from collections.abc import Iterator
from functools import partial

import sktopic
from benchmarks.protocol import (
    N_THREADS,
    Row,
    Run,
    Split,
    common_perplexity,
    fit_seconds,
    topic_quality,
    with_speed_up,
)

N_TOPICS = 50


def transformer(seed: int):
    return sktopic.LDATransformer(N_TOPICS, n_jobs=N_THREADS, random_state=seed)


def measure(make_model, data: Split, seed: int) -> Row:
    model = make_model(seed)
    elapsed = fit_seconds(model, data.X_train)
    perplexity = common_perplexity(model.components_, data.X_test)
    return {"perplexity": perplexity, **topic_quality(model, data.X_test), "fit, s": elapsed}


def quality(run: Run) -> Iterator[Row]:
    """K=50: perplexity, topic quality and fit time, beside tomotopy."""
    models = {"LDATransformer": transformer}
    if run.slow_peers:
        from benchmarks.peers.tomotopy import TomotopyLDA

        for sweeps in (200, 1000):
            models[f"tomotopy, {sweeps} sweeps"] = partial(TomotopyLDA, N_TOPICS, sweeps)
    for corpus in run.corpora("newsgroups"):
        data = run.counts(corpus)
        rows = [{"model": name, **run.mean(measure, make, data)} for name, make in models.items()]
        for row in with_speed_up(rows, "tomotopy, 200 sweeps"):
            yield {"corpus": corpus, **row}


def other_peers(run: Run) -> Iterator[Row]:
    """K=50: the same beside topica, scikit-learn and gensim (one seed)."""
    models = {"LDATransformer": transformer}
    if run.slow_peers:
        from benchmarks.peers.gensim import GensimLDA
        from benchmarks.peers.sklearn import SklearnLDA
        from benchmarks.peers.topica import TopicaLDA

        models["topica CVB0, 50 iterations"] = partial(TopicaLDA, N_TOPICS, 50)
        models["scikit-learn, 30 iterations"] = partial(SklearnLDA, N_TOPICS, 30)
        models["gensim, 10 passes"] = partial(GensimLDA, N_TOPICS, 10)
    for corpus in run.corpora("newsgroups"):
        data = run.counts(corpus)
        rows = [{"model": name, **measure(make, data, 0)} for name, make in models.items()]
        for row in with_speed_up(rows, "scikit-learn, 30 iterations"):
            yield {"corpus": corpus, **row}


PARTS = [quality, other_peers]
