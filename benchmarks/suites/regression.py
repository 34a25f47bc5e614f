"""Ratings from text: DPPMedLDARegressor beside a linear model and other supervised topics."""

import os
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import joblib
import numpy as np
from threadpoolctl import threadpool_limits

import sktopic
from benchmarks.peers.sklearn import SklearnLDA, SklearnLDARegressor
from benchmarks.protocol import (
    N_THREADS,
    Row,
    Run,
    Split,
    fit_seconds,
    held_out_score,
    linear_regressor,
    peak_bytes,
    seconds,
    topic_quality,
    with_speed_up,
)

CORPORA = ("movie", "hotel", "amazon")
# Zhu, Ahmed and Xing, JMLR 13 (2012), read from their figure: R² of MedLDA for each K.
PUBLISHED_HOTEL = {5: 0.55, 10: 0.565, 20: 0.565}


def regressor(n_components: int, seed: int = 0, n_jobs: int = N_THREADS):
    return sktopic.DPPMedLDARegressor(n_components, n_jobs=n_jobs, random_state=seed)


def measure(make_model, data: Split, seed: int) -> Row:
    model = make_model(seed)
    elapsed = fit_seconds(model, data.X_train, data.y_train)
    score = model.score(data.X_test, data.y_test)
    return {"R²": score, **topic_quality(model, data.X_test), "fit, s": elapsed}


def accuracy(run: Run) -> Iterator[Row]:
    """K=20: test R², topic quality and fit time, beside 200 sweeps of tomotopy's sLDA."""
    models = {"DPPMedLDARegressor": partial(regressor, 20)}
    if run.slow_peers:
        from benchmarks.peers.tomotopy import TomotopySLDARegressor

        models["tomotopy sLDA"] = partial(TomotopySLDARegressor, 20, 200)
    for corpus in run.corpora(*CORPORA):
        data = run.counts(corpus)
        yield {"corpus": corpus, "model": "linear", "R²": held_out_score(linear_regressor(), data)}
        rows = [{"model": name, **run.mean(measure, make, data)} for name, make in models.items()]
        yield from ({"corpus": corpus, **row} for row in with_speed_up(rows, "tomotopy sLDA"))


def other_peers(run: Run) -> Iterator[Row]:
    """K=20: the same beside topica's sLDA and scikit-learn's LDA with ridge (one seed)."""
    models = {"DPPMedLDARegressor": partial(regressor, 20)}
    if run.slow_peers:
        from benchmarks.peers.topica import TopicaSLDARegressor

        models["topica sLDA"] = partial(TopicaSLDARegressor, 20, 25)
        models["scikit-learn LDA"] = partial(SklearnLDARegressor, 20, 30)
    for corpus in run.corpora("movie"):
        data = run.counts(corpus)
        rows = [{"model": name, **measure(make, data, 0)} for name, make in models.items()]
        yield from ({"corpus": corpus, **row} for row in with_speed_up(rows, "scikit-learn LDA"))


def spread(run: Run) -> Iterator[Row]:
    """Best and worst test R² over five seeds."""
    for corpus in run.corpora(*CORPORA):
        for k in (5, 20):
            scores = [held_out_score(regressor(k, seed), run.counts(corpus)) for seed in range(5)]
            best, worst = max(scores), min(scores)
            yield {"corpus": corpus, "K": k, "best": best, "worst": worst, "spread": best - worst}


def published(run: Run) -> Iterator[Row]:
    """Test R² on the hotel reviews of the MedLDA paper."""
    data = run.svmlight("hotel_paper")
    for k, score in PUBLISHED_HOTEL.items():
        yield {"K": k, "published R²": score, **run.mean(measure, partial(regressor, k), data)}


def speed(run: Run) -> Iterator[Row]:
    """K=20: fit time on whole corpora and on 2,000 documents, beside tomotopy (one seed)."""
    from benchmarks.peers.tomotopy import TomotopySLDARegressor

    for corpus in run.corpora(*CORPORA, "hotel_aspects", "airline_tweets"):
        row = {"corpus": corpus}
        for size, rows in [("whole", slice(None)), ("2,000", slice(2000))]:
            data = run.counts(corpus).subset(train=rows)
            ours = np.median(
                [fit_seconds(regressor(20), data.X_train, data.y_train) for _ in range(5)]
            )
            row[f"{size}: fit, s"] = ours
            if run.slow_peers:
                theirs = fit_seconds(TomotopySLDARegressor(20, 200), data.X_train, data.y_train)
                row[f"{size}: speed-up"] = theirs / ours
        yield row


def inference(run: Run) -> Iterator[Row]:
    """K=20: transform and predict beside the transform of scikit-learn's LDA."""
    for corpus in run.corpora("movie"):
        data = run.counts(corpus)
        model = regressor(20).fit(data.X_train, data.y_train)
        peer = SklearnLDA(20, 30).fit(data.X_train) if run.slow_peers else None
        for X, repeats in [(data.X_train, 5), (data.X_test[:1], 201)]:
            theirs = peer and 1000 * seconds(peer.transform, X, repeats=repeats)
            for method in (model.transform, model.predict):
                ours = 1000 * seconds(method, X, repeats=repeats)
                yield {
                    "corpus": corpus,
                    "documents": X.shape[0],
                    "method": method.__name__,
                    "sktopic, ms": ours,
                    "scikit-learn, ms": theirs,
                    "speed-up": theirs and theirs / ours,
                }


def threads(run: Run) -> Iterator[Row]:
    """K=20: two threads against one. The limit is what two separate one-thread fits gain."""

    def side_by_side(data: Split) -> None:
        def fit(model) -> None:
            model.fit(data.X_train, data.y_train)

        with threadpool_limits(1), ThreadPoolExecutor(2) as pool:
            list(pool.map(fit, [regressor(20, n_jobs=1), regressor(20, n_jobs=1)]))

    for corpus in run.corpora(*CORPORA):
        data = run.counts(corpus)
        one, two = regressor(20, n_jobs=1), regressor(20, n_jobs=2)
        times = [[fit_seconds(m, data.X_train, data.y_train) for m in (one, two)] for _ in range(9)]
        slow, fast = np.median(times, axis=0)
        yield {
            "corpus": corpus,
            "1 thread, s": slow,
            "2 threads, s": fast,
            "speed-up": slow / fast,
            "machine's limit": 2 * slow / seconds(side_by_side, data, repeats=5),
            "identical": np.array_equal(one.components_, two.components_)
            and np.array_equal(one.predict(data.X_test), two.predict(data.X_test)),
        }


def memory(run: Run) -> Iterator[Row]:
    """Peak memory of a fit, in MiB, beside the input and float64 arrays of other shapes."""
    for corpus in run.corpora("hotel"):
        data = run.counts(corpus)
        X, y = data.X_train, data.y_train
        regressor(20).fit(X, y)  # Compiling takes memory too.
        for k in (20, 100):
            sizes = {
                "peak": peak_bytes(regressor(k).fit, X, y),
                "input": X.data.nbytes + X.indices.nbytes + X.indptr.nbytes,
                "K×V + D×K": 8 * k * sum(X.shape),
                "non-zeros × K": 8 * k * X.nnz,
                "D×V": 8 * X.shape[0] * X.shape[1],
            }
            yield {"corpus": corpus, "K": k} | {name: size / 2**20 for name, size in sizes.items()}


FIRST_FIT = """
import sys, time, joblib
model, X, y = joblib.load(sys.argv[1])
start = time.perf_counter()
model.fit(X, y)
print(time.perf_counter() - start)
"""


def cold_start(run: Run) -> Iterator[Row]:
    """K=20: the first fit of a process, with an empty and then a filled cache of compiled code."""
    data = run.counts(run.corpora("movie")[0])
    rows = []
    with TemporaryDirectory() as folder:
        job, cache = Path(folder, "job.joblib"), Path(folder, "cache")
        joblib.dump((regressor(20), data.X_train, data.y_train), job)
        environment = os.environ | {"NUMBA_CACHE_DIR": str(cache)}
        for process in ("first process", "later process"):
            before = set(cache.rglob("*.nbc"))
            output = subprocess.check_output(
                [sys.executable, "-c", FIRST_FIT, job], env=environment
            )
            compiled = len(set(cache.rglob("*.nbc")) - before)
            rows.append({"model": process, "kernels compiled": compiled, "fit, s": float(output)})
    if run.slow_peers:
        elapsed = fit_seconds(SklearnLDA(20, 30), data.X_train)
        rows.append({"model": "scikit-learn LDA", "fit, s": elapsed})
    yield from with_speed_up(rows, "scikit-learn LDA")


PARTS = [accuracy, other_peers, spread, published, speed, inference, threads, memory, cold_start]
