"""Do the topics explain the rating? On `CountVectorizer(min_df=5)`, with no stop list."""

from collections.abc import Iterator
from contextlib import nullcontext
from functools import cache
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, CountVectorizer
from sklearn.model_selection import GridSearchCV

from benchmarks.protocol import (
    N_THREADS,
    Row,
    Run,
    contributions,
    linear_regressor,
    reason_accuracy,
)
from sktopic import DPPMedLDARegressor
from sktopic.inspection import top_words
from sktopic.metrics import topic_uniqueness
from sktopic.model_selection import explanation_scorer, simplest_within_one_se

WITH_REASONS = ("airline_tweets", "hotel_aspects")


class Corpus:
    """All rows of a corpus and their counts."""

    def __init__(self, path: Path, min_df: int = 5) -> None:
        self.rows = pd.read_json(path, lines=True)
        is_train, y = (self.rows["split"] == "train").to_numpy(), self.rows["y"].to_numpy()
        vectorizer = CountVectorizer(min_df=min_df).fit(self.rows["text"][is_train])
        self.X, self.words = vectorizer.transform(self.rows["text"]), vectorizer.vocabulary_
        self.train, self.test = ((self.X[rows], y[rows]) for rows in (is_train, ~is_train))


@cache
def load(folder: Path, name: str) -> Corpus:
    return Corpus(folder / f"{name}.jsonl.gz")


def regressor(n_components: int = 20, seed: int = 0, **changes) -> DPPMedLDARegressor:
    return DPPMedLDARegressor(n_components, n_jobs=N_THREADS, random_state=seed, **changes)


def parts_of(model, X) -> np.ndarray:
    return contributions(model.transform(X), model.topic_prevalence_, model.coef_)


def carried_shares(model, corpus: Corpus) -> np.ndarray:
    """Return each topic's covariance with the prediction, over the prediction's variance."""
    covariances = np.cov(parts_of(model, corpus.test[0]).T).sum(axis=1)
    return covariances / covariances.sum()


def judge(model, corpus: Corpus) -> Row:
    shares, words = carried_shares(model, corpus), top_words(model, vocabulary=corpus.words)
    stop_words = np.isin(words, list(ENGLISH_STOP_WORDS)).mean(axis=1)
    row = {
        "R²": model.score(*corpus.test),
        "top two": np.sort(shares)[-2:].sum(),
        "stop words": np.average(stop_words, weights=np.abs(shares)),
        "uniqueness": topic_uniqueness(model),
    }
    if "reason" in corpus.rows:
        row["reason"] = reason_accuracy(corpus.rows, parts_of(model, corpus.X).argmin(axis=1))
    return row


def measure(corpus: Corpus, changes: dict, seed: int) -> Row:
    return judge(regressor(seed=seed, **changes).fit(*corpus.train), corpus)


def reasons(run: Run) -> Iterator[Row]:
    """K=20: R², how the prediction spreads over the topics, and the reasons that they name."""
    for name in run.corpora(*WITH_REASONS, "amazon", "movie", "hotel"):
        corpus = load(run.folder, name)
        yield {
            "corpus": name,
            "linear R²": linear_regressor().fit(*corpus.train).score(*corpus.test),
            "R² at K=10": run.mean(measure, corpus, {"n_components": 10})["R²"],
            **run.mean(measure, corpus, {}),
        }


def ablation(run: Run) -> Iterator[Row]:
    """K=20: the same without each part of the model in turn."""
    variants = {
        "nothing": {},
        "teacher": {"supervision": "joint"},
        "word weights": {"supervision": "distilled", "word_weighting": None},
        "start": {},
        "margin": {"C": 0},
        "DPP prior": {"diversity": 0},
    }
    for name in run.corpora(*WITH_REASONS):
        for part, changes in variants.items():
            # No parameter turns the start off; without power steps its axes are random.
            with (
                patch("sktopic.lda._stages.training.POWER_STEPS", 0)
                if part == "start"
                else nullcontext()
            ):
                figures = run.mean(measure, load(run.folder, name), changes)
            yield {"corpus": name, "without": part, **figures}


def stop_words(run: Run) -> Iterator[Row]:
    """The stop words shown by a pipeline with no settings at all, on short texts."""
    for name in run.corpora("amazon", "airline_tweets", "hotels_en"):
        corpus = Corpus(run.folder / f"{name}.jsonl.gz", min_df=1)
        figures = run.mean(measure, corpus, {"n_components": 10})
        yield {"corpus": name, "R²": figures["R²"], "stop words": figures["stop words"]}


def search(run: Run) -> Iterator[Row]:
    """What a search over K = 5, 10, 20 and 40 chooses (one seed)."""
    for name in run.corpora(*WITH_REASONS):
        corpus, grid = load(run.folder, name), {"n_components": [5, 10, 20, 40]}
        for label, scoring in [("R²", None), ("explanation_scorer", explanation_scorer)]:
            found = GridSearchCV(regressor(), grid, scoring=scoring, refit=simplest_within_one_se)
            model = found.fit(*corpus.train).best_estimator_
            yield {"corpus": name, "by": label, "K": model.n_components, **judge(model, corpus)}


def topics(run: Run) -> Iterator[Row]:
    """K=20: the eight topics that carry most of the prediction (one seed)."""
    for name in run.corpora("hotel_aspects"):
        corpus = load(run.folder, name)
        model = regressor().fit(*corpus.train)
        shares, words = carried_shares(model, corpus), top_words(model, 8, vocabulary=corpus.words)
        for k in np.argsort(-shares)[:8]:
            yield {"share": shares[k], "coef_": model.coef_[k], "words": ", ".join(words[k])}


PARTS = [reasons, ablation, stop_words, search, topics]
