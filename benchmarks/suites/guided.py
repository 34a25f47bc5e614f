"""Guided topics: what seed words gain and cost, and how updates compare with a new fit."""

import copy
import warnings
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.metrics import balanced_accuracy_score

import sktopic
from benchmarks.protocol import N_THREADS, Row, Run, contributions, seconds
from sktopic.inspection import top_words
from sktopic.text import GuidedTopics, PhraseVectorizer

SEEDS = {
    "airline_tweets": {
        "service": "service customer hold phone response",
        "late": "delayed delay late waiting hours",
        "cancelled": "cancelled canceled cancel flightled cancellation",
        "luggage": "bag bags luggage baggage lost",
        "bad flight": "seat seats wifi plane broken",
        "booking": "booking book website reservation online",
        "attendants": "attendant attendants rude crew staff",
    },
    "hotel_aspects": {
        "room": "small tiny bed furniture dated",
        "location": "location far area neighborhood walk",
        "cleanliness": "dirty clean stains filthy smell",
        "service": "staff rude desk service manager",
    },
}
VECTORIZERS = {"phrases": PhraseVectorizer(n_jobs=N_THREADS), "words": CountVectorizer(min_df=5)}
COMPLAINT = [
    "The hoverboard charger sparked and scorched my poncho.",
    "A hoverboard sparked beside us, with no extinguisher anywhere.",
    "My poncho was scorched by their hoverboard.",
]
NEW_WORDS = {"hoverboard", "sparked", "scorched", "poncho"}

warnings.filterwarnings("ignore", "These seed words are not in the vocabulary")


@cache
def read(path: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    frame = pd.read_json(path, lines=True)
    return frame[frame.split == "train"], frame[frame.split == "test"]


def cases(run: Run, *corpora: str) -> Iterator[tuple[Row, tuple]]:
    for corpus in run.corpora(*corpora):
        for terms, vectorizer in VECTORIZERS.items():
            data = read(run.folder / f"{corpus}.jsonl.gz")
            yield {"corpus": corpus, "terms": terms}, (*data, SEEDS.get(corpus, {}), vectorizer)


def fitted(train: pd.DataFrame, seeds: dict[str, str], vectorizer, seed: int) -> GuidedTopics:
    estimator = sktopic.DPPMedLDARegressor(20, n_jobs=N_THREADS, random_state=seed)
    words = {category: line.split() for category, line in seeds.items()}
    return GuidedTopics(estimator, seed_words=words, vectorizer=vectorizer).fit(train.text, train.y)


def reason_accuracy(model: GuidedTopics, test: pd.DataFrame) -> float:
    """Blame each text on the category whose topics lower its prediction most."""
    test, usual = test.dropna(subset="reason"), model.topic_prevalence_
    parts = contributions(model.transform(test.text), usual, model.coef_)
    by_category = pd.DataFrame(parts.T).groupby(np.array(model.topic_seeds_)).sum()
    return balanced_accuracy_score(test.reason, by_category.idxmin())


def seeds(run: Run) -> Iterator[Row]:
    """K=20: reason accuracy with seed words, and test R² with and without them."""

    def measure(train, test, seeds, vectorizer, seed: int) -> Row:
        seeded, plain = (fitted(train, own, vectorizer, seed) for own in (seeds, {}))
        return {
            "reason": reason_accuracy(seeded, test),
            "R²": seeded.score(test.text, test.y),
            "unseeded R²": plain.score(test.text, test.y),
        }

    for row, arguments in cases(run, *SEEDS):
        yield row | run.mean(measure, *arguments)


def speed(run: Run) -> Iterator[Row]:
    """K=20: the time of a fit to counts with seed words and without."""
    for row, (train, _, seeds, vectorizer) in cases(run, *SEEDS):
        model = fitted(train, seeds, vectorizer, 0)
        seeded, counts = model.estimator_, model.vectorizer_.transform(train.text)
        plain = copy.copy(seeded).set_params(seed_words=None)
        times = [[seconds(m.fit, counts, train.y) for m in (seeded, plain)] for _ in range(5)]
        slow, fast = np.median(times, axis=0)
        yield row | {"seeded, s": slow, "unseeded, s": fast, "ratio": slow / fast}


def update(run: Run) -> Iterator[Row]:
    """K=20: an update with 10% more texts, as they are and with a new complaint in 5% of them."""

    def measure(train, test, seeds, vectorizer, seed: int) -> Row:
        old, new = train[: len(train) * 10 // 11], train[len(train) * 10 // 11 :]
        model = fitted(old, seeds, vectorizer, seed)
        texts, y = new.text.tolist(), new.y.to_numpy(float, copy=True)
        updated = copy.copy(model).update(texts, y)
        for i in range(0, len(texts), 20):
            texts[i], y[i] = f"{texts[i]} {COMPLAINT[i % 3]}", y[i] - train.y.std()
        pairs = zip(top_words(model), top_words(updated), strict=True)
        subjects = model.update(texts, y).uncovered_["words"]
        return {
            "topics kept": sum(len(set(then) & set(now)) >= 5 for then, now in pairs),
            "R²": updated.score(test.text, test.y),
            "R² of one fit": fitted(train, seeds, vectorizer, seed).score(test.text, test.y),
            "planted one reported": any(set(words) >= NEW_WORDS for words in subjects),
            "reports without it": len(updated.uncovered_["words"]),
        }

    for row, arguments in cases(run, *SEEDS):
        yield row | run.mean(measure, *arguments)


def months(run: Run) -> Iterator[Row]:
    """K=20: a fit to the earliest thirteenth of the texts, and twelve updates in date order."""

    def measure(train, test, seeds, vectorizer, seed: int) -> Row:
        first, *later = np.array_split(np.argsort(train.date.to_numpy(), kind="stable"), 13)
        model = fitted(train.iloc[first], seeds, vectorizer, seed)
        row = {"R² at first": model.score(test.text, test.y)}
        for rows in later:
            model.update(train.text.iloc[rows], train.y.iloc[rows])
        whole = fitted(train, seeds, vectorizer, seed)
        return row | {
            "R²": model.score(test.text, test.y),
            "R² of one fit": whole.score(test.text, test.y),
            "reason": reason_accuracy(model, test),
        }

    for row, arguments in cases(run, "hotel_aspects"):
        yield row | run.mean(measure, *arguments)


PARTS = [seeds, speed, update, months]
