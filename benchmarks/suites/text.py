"""`PhraseVectorizer` beside `CountVectorizer`, alone and in front of a model."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import Pipeline, make_pipeline

from benchmarks.protocol import (
    N_THREADS,
    Row,
    Run,
    Split,
    contributions,
    held_out_score,
    linear_regressor,
    peak_bytes,
    reason_accuracy,
    seconds,
)
from sktopic import DPPMedLDAClassifier, DPPMedLDARegressor
from sktopic.datasets import make_reviews
from sktopic.text import PhraseVectorizer

TIMED = ("hotel_aspects", "newsgroups", "airline_tweets")
RATED = ("amazon", "hotel_aspects", "airline_tweets", "movie")
VECTORIZERS = {
    "CountVectorizer": CountVectorizer,
    "PhraseVectorizer": partial(PhraseVectorizer, n_jobs=N_THREADS),
}
PRAISES = {
    "hotel_aspects": [
        "The staff were {}friendly and the room was {}clean.",
        "The bed was {}comfortable and the breakfast was {}good.",
        "The manager was {}helpful and the pool was {}nice.",
    ],
    "airline_tweets": [
        "The crew were {}friendly and the agent was {}helpful.",
        "The flight was {}good and the service was {}great.",
    ],
    "amazon": [
        "The story is {}good and the characters are {}interesting.",
        "It is {}easy to use and the sound is {}great.",
    ],
}


def pipeline(vectorizer: str, seed: int, model: type = DPPMedLDARegressor) -> Pipeline:
    return make_pipeline(VECTORIZERS[vectorizer](), model(20, n_jobs=N_THREADS, random_state=seed))


def _speed_up(peer: Callable, ours: Callable, calls: list[tuple]) -> float:
    """Time the two in turns, so that a busy moment slows both."""
    times = np.median([[seconds(method, *call) for method in (peer, ours)] for call in calls], 0)
    return times[0] / times[1]


def speed(run: Run) -> Iterator[Row]:
    """How many times faster than a bare CountVectorizer, which counts no phrases."""
    PhraseVectorizer().partial_fit(["compiled"]).partial_fit(["now"]).fit_transform(["too"])
    for corpus in run.corpora(*TIMED):
        texts = run.texts(corpus).X_train.tolist()
        peer, ours = (make() for make in VECTORIZERS.values())
        singles = [([text[:100]],) for text in texts[:1000]]
        yield {
            "corpus": corpus,
            "fit_transform": _speed_up(peer.fit_transform, ours.fit_transform, [(texts,)] * 3),
            "transform": _speed_up(peer.transform, ours.transform, [(texts,)] * 3),
            "100 characters": _speed_up(peer.transform, ours.transform, singles),
        }


def pipeline_speed(run: Run) -> Iterator[Row]:
    """How many times faster DPPMedLDARegressor(20) goes from texts to predictions."""
    pipeline("PhraseVectorizer", 0).fit(*make_reviews(random_state=0)).predict(["compiled"])
    for corpus in run.corpora(*RATED):
        data = run.texts(corpus)
        peer, ours = (pipeline(vectorizer, 0) for vectorizer in VECTORIZERS)
        yield {
            "corpus": corpus,
            "fit": _speed_up(peer.fit, ours.fit, [(data.X_train, data.y_train)] * 3),
            "predict": _speed_up(peer.predict, ours.predict, [(data.X_test,)] * 5),
        }


def _reason_accuracy(model: Pipeline, rows: pd.DataFrame) -> float:
    """Blame each text on its most negative topic, and judge the reasons that those stand for."""
    topics, coef = model.transform(rows["text"]), model[-1].coef_
    average = topics[rows["split"] == "train"].mean(axis=0)
    blamed = contributions(topics, average, coef).argmin(axis=1)
    return reason_accuracy(rows, blamed)


def _rating_figures(corpus: str, data: Split, rows: pd.DataFrame, seed: int) -> Row:
    row = {}
    for vectorizer in VECTORIZERS:
        model = pipeline(vectorizer, seed)
        row[f"R², {vectorizer}"] = held_out_score(model, data)
        if "reason" in rows:
            row[f"reasons, {vectorizer}"] = _reason_accuracy(model, rows)
        if praises := PRAISES.get(corpus):
            plain, negated = (
                model.predict([praise.format(word, word) for praise in praises])
                for word in ("", "not ")
            )
            row[f"negation, {vectorizer}"] = np.mean(plain - negated) / data.y_train.std()
    return row


def ratings(run: Run) -> Iterator[Row]:
    """R² and reasons of DPPMedLDARegressor(20), and the standard deviations that negation costs."""
    for corpus in run.corpora(*RATED):
        data = run.texts(corpus)
        pairs = make_pipeline(CountVectorizer(ngram_range=(1, 2), min_df=3), linear_regressor())
        row = {"corpus": corpus, "R², ridge on pairs": held_out_score(pairs, data)}
        rows = pd.read_json(run.folder / f"{corpus}.jsonl.gz", lines=True)
        yield row | run.mean(_rating_figures, corpus, data, rows)


def _accuracies(data: Split, seed: int) -> Row:
    return {
        vectorizer: held_out_score(pipeline(vectorizer, seed, DPPMedLDAClassifier), data)
        for vectorizer in VECTORIZERS
    }


def unspaced(run: Run) -> Iterator[Row]:
    """Accuracy of DPPMedLDAClassifier(20) on a script without spaces."""
    for corpus in run.corpora("chinese_hotel"):
        yield {"corpus": corpus} | run.mean(_accuracies, run.texts(corpus))


def scale(run: Run) -> Iterator[Row]:
    """Time and peak memory of fit_transform on generated reviews."""
    texts = make_reviews(1_000_000, random_state=0)[0]
    vectorizer = PhraseVectorizer(n_jobs=N_THREADS)
    for n_texts in (10_000, 100_000, 1_000_000):
        counts = vectorizer.fit_transform(part := texts[:n_texts])
        size = counts.data.nbytes + counts.indices.nbytes + counts.indptr.nbytes
        del counts
        yield {
            "texts": n_texts,
            "µs a text": 1e6 * seconds(vectorizer.fit_transform, part) / n_texts,
            "result, MB": size / 1e6,
            "peak, MB": peak_bytes(vectorizer.fit_transform, part) / 1e6,
        }


PARTS = [speed, pipeline_speed, ratings, unspaced, scale]
