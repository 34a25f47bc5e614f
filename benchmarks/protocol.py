"""What every suite measures in the same way: corpora, counts, baselines, quality and time."""

import time
import tracemalloc
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import load_svmlight_file
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.linear_model import Ridge
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.svm import LinearSVC

from sktopic.metrics import coherence, topic_uniqueness

N_THREADS = 2
# The vectoriser's settings unless a suite says otherwise.
COUNTS = {"stop_words": "english", "min_df": 5, "max_features": 10_000}

Row = dict[str, Any]


@dataclass(frozen=True)
class Split:
    """Training and test documents, as texts or as counts, with their targets."""

    X_train: Any
    X_test: Any
    y_train: np.ndarray
    y_test: np.ndarray

    def subset(self, train: Any = slice(None), test: Any = slice(None)) -> "Split":
        return Split(self.X_train[train], self.X_test[test], self.y_train[train], self.y_test[test])


@dataclass(frozen=True)
class Run:
    """The options of one command, and the corpora in its folder."""

    folder: Path
    seeds: Sequence[int] = range(3)
    slow_peers: bool = True
    chosen_corpora: Sequence[str] | None = None

    def corpora(self, *usual: str) -> Sequence[str]:
        """Return the corpora named on the command line, or else a part's `usual` ones."""
        return self.chosen_corpora or usual

    def texts(self, name: str) -> Split:
        """Read NAME.jsonl.gz, whose lines have the keys text, y and split (train or test)."""
        return _read_texts(self.folder / f"{name}.jsonl.gz")

    def counts(self, name: str, **changes: Any) -> Split:
        """Vectorise a corpus with the settings in `COUNTS`, but for `changes`."""
        return _vectorize(self.folder / f"{name}.jsonl.gz", **COUNTS | changes)

    def svmlight(self, name: str) -> Split:
        """Read the counts in NAME.train.svmlight.gz and NAME.test.svmlight.gz."""
        n_words = len((self.folder / f"{name}.vocabulary.txt").read_bytes().splitlines())
        (X_train, y_train), (X_test, y_test) = (
            load_svmlight_file(
                self.folder / f"{name}.{split}.svmlight.gz", n_features=n_words, zero_based=False
            )
            for split in ("train", "test")
        )
        return Split(X_train, X_test, y_train, y_test)

    def mean(self, measure: Callable[..., Row], *arguments: Any) -> Row:
        """Average each figure of ``measure(*arguments, seed)`` over the seeds."""
        figures = defaultdict(list)
        for seed in self.seeds:
            for name, value in measure(*arguments, seed).items():
                figures[name].append(value)
        return {name: float(np.mean(values)) for name, values in figures.items()}

    @staticmethod
    def print_table(rows: Iterable[Row]) -> None:
        """Print rows as a Markdown table; a missing or None value leaves its cell empty."""
        rows = list(rows)
        names = list(dict.fromkeys(name for row in rows for name in row))
        lines = [names] + [[_format(row.get(name)) for name in names] for row in rows]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        lines.insert(1, ["-" * width for width in widths])
        print()
        for line in lines if rows else []:
            cells = (cell.ljust(width) for cell, width in zip(line, widths, strict=True))
            print("|", " | ".join(cells), "|")
        print(flush=True)


def _format(value: Any) -> str:
    if isinstance(value, float | np.floating):
        return f"{value:.{3 if abs(value) < 10 else 1 if abs(value) < 1000 else 0}f}"
    return "" if value is None else str(value)


@cache
def _read_texts(path: Path) -> Split:
    frame = pd.read_json(path, lines=True)
    train = (frame["split"] == "train").to_numpy()
    texts, y = frame["text"].to_numpy(), frame["y"].to_numpy()
    return Split(texts[train], texts[~train], y[train], y[~train])


@cache
def _vectorize(path: Path, **settings: Any) -> Split:
    texts, vectorizer = _read_texts(path), CountVectorizer(**settings)
    X_train = vectorizer.fit_transform(texts.X_train)
    return Split(X_train, vectorizer.transform(texts.X_test), texts.y_train, texts.y_test)


def linear_regressor() -> Pipeline:
    """Return the baseline for ratings: ridge regression on sublinear tf-idf."""
    search = GridSearchCV(Ridge(), {"alpha": [0.5, 1, 2, 4]})
    return make_pipeline(TfidfTransformer(sublinear_tf=True), search)


def linear_classifier(class_weight: str | None = None) -> Pipeline:
    """Return the baseline for labels: a linear SVM on sublinear tf-idf."""
    svm = LinearSVC(class_weight=class_weight, random_state=0)
    return make_pipeline(TfidfTransformer(sublinear_tf=True), svm)


def held_out_score(model: Any, data: Split) -> float:
    """Fit on the training documents and score on the test documents."""
    return float(model.fit(data.X_train, data.y_train).score(data.X_test, data.y_test))


def topic_quality(model: Any, X_test: Any) -> Row:
    """Return NPMI and uniqueness of the ten most probable words, which belong side by side."""
    topics = model.components_
    return {"NPMI": coherence(topics, X_test), "uniqueness": topic_uniqueness(topics)}


def common_perplexity(topics: np.ndarray, X_test: Any) -> float:
    """Return the document-completion perplexity of any library's topic matrix.

    Each token goes at random to the half that is seen or to the half that is scored. The
    inference is written here so that no library is judged by its own.
    """
    topics = np.asarray(topics, dtype=np.float64)
    n_topics, n_words = topics.shape
    by_word = 0.999 * (topics / topics.sum(axis=1, keepdims=True)).T.copy() + 0.001 / n_words
    counts = sparse.csr_array(X_test, dtype=np.int64).sorted_indices()
    seen = np.random.default_rng(0).binomial(counts.data, 0.5)
    scored = counts.data - seen
    log_likelihood = 0.0
    for document in map(slice, counts.indptr[:-1], counts.indptr[1:]):
        words = by_word[counts.indices[document]]
        proportions = np.full(n_topics, 1 / n_topics)
        for _ in range(30):
            proportions = proportions * (seen[document] / (words @ proportions) @ words) + 0.1
            proportions /= proportions.sum()
        log_likelihood += scored[document] @ np.log(words @ proportions)
    return float(np.exp(-log_likelihood / scored.sum()))


def seconds(function: Callable[..., Any], *arguments: Any, repeats: int = 1) -> float:
    """Return the median wall time of ``function(*arguments)``."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        function(*arguments)
        times.append(time.perf_counter() - start)
    return float(np.median(times))


def fit_seconds(model: Any, X: Any, y: Any = None) -> float:
    """Fit `model` and return the time, without compiling or converting to a peer's format."""
    if type(model).__module__.startswith("sktopic"):
        rows = slice(1000)
        clone(model).fit(X[rows], None if y is None else y[rows])
    elapsed = seconds(model.fit, X, y)
    return getattr(model, "fit_seconds_", elapsed)


def peak_bytes(function: Callable[..., Any], *arguments: Any) -> int:
    """Return the most memory that Python, NumPy and Numba held at once for a call."""
    tracemalloc.start()
    try:
        function(*arguments)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def with_speed_up(rows: list[Row], reference: str) -> list[Row]:
    """Add how many times faster each row's fit was than the model `reference`, if that ran."""
    times = {row["model"]: row["fit, s"] for row in rows}
    if reference not in times:
        return rows
    return [row | {"speed-up": times[reference] / row["fit, s"]} for row in rows]


def contributions(proportions: np.ndarray, usual: np.ndarray, coef: np.ndarray) -> np.ndarray:
    """Return what each topic adds to each prediction, against the `usual` proportions."""
    return (proportions - usual) * (coef - usual @ coef)


def reason_accuracy(rows: pd.DataFrame, blamed: np.ndarray) -> float:
    """Return the balanced accuracy on the test texts of the reasons that their topics stand for.

    A topic stands for the reason with the largest fraction of its training texts blamed on it.
    """
    rows = rows.assign(topic=blamed).dropna(subset="reason")
    train, test = rows[rows["split"] == "train"], rows[rows["split"] != "train"]
    fractions = pd.crosstab(train["topic"], train["reason"], normalize="columns")
    guesses = test["topic"].map(fractions.idxmax(axis=1)).fillna(train["reason"].mode()[0])
    return float(balanced_accuracy_score(test["reason"], guesses))
