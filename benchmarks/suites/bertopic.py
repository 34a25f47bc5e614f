"""From texts to topics, beside BERTopic. The corpus has a `reason` for many of its texts."""

from collections.abc import Callable, Iterator
from functools import partial
from time import perf_counter, process_time
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import RidgeCV
from sklearn.metrics import normalized_mutual_info_score, r2_score

from benchmarks.protocol import N_THREADS, Row, Run, contributions, reason_accuracy
from sktopic import BNTMTransformer, DPPMedLDARegressor

# From this many documents, UMAP takes the path that it must compile for a whole corpus.
WARM_UP_DOCUMENTS = 4096


def clock() -> np.ndarray:
    return np.array([perf_counter(), process_time()])


def times(elapsed: np.ndarray) -> Row:
    return {"text to topics, s": elapsed[0], "CPU, s": elapsed[1]}


class Corpus(NamedTuple):
    """The rows of a file, their embeddings, and the time that the training texts' took."""

    rows: pd.DataFrame
    embeddings: np.ndarray | None = None
    encoder_seconds: np.ndarray = np.zeros(2)

    @property
    def train(self) -> np.ndarray:
        return (self.rows["split"] == "train").to_numpy()

    @property
    def training_texts(self) -> list[str]:
        return self.rows["text"][self.train].tolist()

    def embedded(self, encode: Callable[[list[str]], np.ndarray]) -> "Corpus":
        test = encode(self.rows["text"][~self.train].tolist())
        embeddings = np.empty((len(self.rows), test.shape[1]), np.float32)
        start = clock()
        embeddings[~self.train], embeddings[self.train] = test, encode(self.training_texts)
        return Corpus(self.rows, embeddings, clock() - start)

    def warm_up_sample(self) -> "Corpus":
        rows = np.flatnonzero(self.train.cumsum() <= WARM_UP_DOCUMENTS)
        return Corpus(
            self.rows.iloc[rows], None if self.embeddings is None else self.embeddings[rows]
        )


def judge(corpus: Corpus, topics: np.ndarray, head: Any = None) -> Row:
    """With a `head`, blame each text's most negative topic; else its main one, and fit a ridge."""
    rows, train = corpus.rows, corpus.train
    if head is None:
        blamed = topics.argmax(axis=1)
        head = RidgeCV(np.logspace(-3, 2, 6)).fit(topics[train], rows["y"][train])
    else:
        blamed = contributions(topics, topics[train].mean(axis=0), head.coef_).argmin(axis=1)
    scored = ~train & rows["reason"].notna().to_numpy()
    return {
        "topics": topics.shape[1],
        "R²": r2_score(rows["y"][~train], topics[~train] @ head.coef_ + head.intercept_),
        "reason accuracy": reason_accuracy(rows, blamed),
        "NMI": normalized_mutual_info_score(rows["reason"][scored], blamed[scored]),
    }


def supervised(corpus: Corpus, n_topics: int, seed: int) -> Row:
    words = CountVectorizer(min_df=5)
    model = DPPMedLDARegressor(n_topics, n_jobs=N_THREADS, random_state=seed)
    start = clock()
    model.fit(words.fit_transform(corpus.training_texts), corpus.rows["y"][corpus.train])
    row = times(clock() - start)
    return row | judge(corpus, model.transform(words.transform(corpus.rows["text"])), model)


def neural(corpus: Corpus, n_topics: int, seed: int) -> Row:
    words = CountVectorizer(min_df=5, max_features=10_000)
    model = BNTMTransformer(n_topics, n_jobs=N_THREADS, random_state=seed)
    embeddings = None if corpus.embeddings is None else corpus.embeddings[corpus.train]
    start = clock()
    model.fit(words.fit_transform(corpus.training_texts), embeddings=embeddings)
    row = times(corpus.encoder_seconds + clock() - start)
    counts = words.transform(corpus.rows["text"])
    return row | judge(corpus, model.transform(counts, embeddings=corpus.embeddings))


def bertopic(corpus: Corpus, sizes: tuple[int, ...]) -> list[Row]:
    """Fit with as many topics as it finds, then merge them into each of the falling `sizes`."""
    from benchmarks.peers.bertopic import NearestTopics

    texts, rows = corpus.training_texts, []
    model, elapsed = NearestTopics(), corpus.encoder_seconds
    fit = partial(model.fit, texts, corpus.embeddings[corpus.train])
    for step in fit, *(partial(model.reduce, texts, size) for size in sizes):
        start = clock()
        step()
        elapsed = elapsed + clock() - start
        topics = model.transform(corpus.embeddings)
        rows.append(times(elapsed) | judge(corpus, topics))
    return rows


def reasons(run: Run) -> Iterator[Row]:
    """Text to topics, beside BERTopic with all-MiniLM-L6-v2: time, R², and the reasons found."""
    for name in run.corpora("airline_tweets"):
        plain = Corpus(pd.read_json(run.folder / f"{name}.jsonl.gz", lines=True))
        ours = [("DPPMedLDARegressor", supervised, plain), ("BNTM", neural, plain)]
        if run.slow_peers:
            from benchmarks.peers.bertopic import load_encoder

            embedded = plain.embedded(load_encoder().encode)
            ours.append(("BNTM with embeddings", neural, embedded))
            bertopic(embedded.warm_up_sample(), ())
            fits = [bertopic(embedded, (50, 20)) for _ in run.seeds]
            yield {
                "corpus": name,
                "model": "encoder",
                **times(embedded.encoder_seconds),
            }
            for rows in zip(*fits, strict=True):
                yield {"corpus": name, "model": "BERTopic", **pd.DataFrame(rows).mean()}
        for model, measure, corpus in ours:
            measure(corpus.warm_up_sample(), 20, 0)
            for n_topics in 20, 50:
                yield {"corpus": name, "model": model, **run.mean(measure, corpus, n_topics)}


PARTS = [reasons]
