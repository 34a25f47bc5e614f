"""The report: the time to write it, its size, and the time until a reader can use it."""

import shutil
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import Pipeline, make_pipeline

import sktopic
from benchmarks.protocol import N_THREADS, Row, Run, Split, seconds
from sktopic.inspection import write_report
from sktopic.text import PhraseVectorizer

_N_LARGE = 100_000
_BROWSER_FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


def make_model(n_topics: int, y: np.ndarray) -> Pipeline:
    kind = sktopic.DPPMedLDARegressor if y.dtype.kind in "fiu" else sktopic.DPPMedLDAClassifier
    topics = kind(n_topics, n_jobs=N_THREADS, random_state=0)
    return make_pipeline(PhraseVectorizer(n_jobs=N_THREADS), topics)


def reader_seconds(path: Path) -> Row:
    """Time Chromium until the page is drawn and answers, and then its first search."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=_BROWSER_FLAGS
        )
        page = browser.new_page(offline=True)
        start = time.perf_counter()
        page.goto(path.as_uri())
        page.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")
        opened = time.perf_counter()
        page.fill("#search", "food")
        page.wait_for_function("() => !document.getElementById('result').hidden")
        return {"to open, s": opened - start, "first search, s": time.perf_counter() - opened}


def measure(data: Split, n_topics: int, *, with_training: bool = False, repeats: int = 3) -> Row:
    """Fit, then report on the test texts, or on all, with 12 groups and three years of dates."""
    texts, y = data.X_test, data.y_test
    if with_training:
        texts, y = [*texts, *data.X_train], np.concatenate([y, data.y_train])
    rng, n = np.random.default_rng(0), len(texts)
    by, dates = rng.integers(12, size=n), np.datetime64("2022-01-01") + rng.integers(1095, size=n)
    options = {"by": by, "time": dates, "held_out": np.arange(n) < len(data.X_test)}
    model = make_model(n_topics, data.y_train)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "report.html")
        small = clone(model).fit(data.X_train[:500], data.y_train[:500])
        write_report(small, texts[:500], y[:500], path=path)
        fit = seconds(model.fit, data.X_train, data.y_train, repeats=repeats)
        write = seconds(
            lambda: write_report(model, texts, y, path=path, **options), repeats=repeats
        )
        row = {"documents": n, "K": n_topics, "write, s": write, "/ fit": write / fit}
        return row | {"MB": path.stat().st_size / 1e6} | reader_seconds(path)


def corpora(run: Run) -> Iterator[Row]:
    """The report on the test texts, beside the pipeline's fit on the training texts."""
    for corpus in run.corpora("airline_tweets", "hotel_aspects", "newsgroups", "chinese_hotel"):
        yield {"corpus": corpus} | measure(run.texts(corpus), 20)


def whole(run: Run) -> Iterator[Row]:
    """The same on training and test texts together, which are more than the fit reads."""
    for corpus in run.corpora("airline_tweets", "hotel_aspects"):
        yield {"corpus": corpus} | measure(run.texts(corpus), 20, with_training=True)


def large(run: Run) -> Iterator[Row]:
    """100,000 texts, each the halves of two real ones, beside a fit on as many others."""
    for corpus in run.corpora("airline_tweets"):
        data, rng = run.texts(corpus), np.random.default_rng(0)
        parts = []
        for texts, y in (data.X_train, data.y_train), (data.X_test, data.y_test):
            halves = [(t[: (cut := t.find(" ", len(t) // 2))], t[cut:]) for t in texts]
            first, second = rng.integers(len(texts), size=(2, _N_LARGE))
            joined = [halves[i][0] + halves[j][1] for i, j in zip(first, second, strict=True)]
            parts.append((joined, y[first]))
        (X_train, y_train), (X_test, y_test) = parts
        yield {"corpus": corpus} | measure(Split(X_train, X_test, y_train, y_test), 200, repeats=1)


PARTS = [corpora, whole, large]
