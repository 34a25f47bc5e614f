"""The sktopic command, and a new process's first prediction. Times include Python's start."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.decomposition import LatentDirichletAllocation
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import make_pipeline

from benchmarks.protocol import N_THREADS, Row, Run, seconds
from sktopic.datasets import make_reviews


def python(*arguments: object) -> tuple[float, float, float]:
    """Return the seconds, the processor's seconds and the peak gigabytes of a new process."""
    started = time.perf_counter()
    process = subprocess.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, process.args)
    unit = 1 if sys.platform == "darwin" else 1024
    return (
        time.perf_counter() - started,
        usage.ru_utime + usage.ru_stime,
        usage.ru_maxrss * unit / 1e9,
    )


def report_on(folder: str, texts: object, y: object) -> tuple[float, float, float]:
    file = Path(folder, "texts.csv")
    pd.DataFrame({"text": texts, "y": y}).to_csv(file, index=False)
    options = ["--text", "text", "--target", "y", "--output", folder, "--quiet"]
    return python("-m", "sktopic", "report", file, *options)


def compile_kernels(folder: str) -> None:
    report_on(folder, *make_reviews(random_state=0))


def report(run: Run) -> Iterator[Row]:
    """From a CSV file to all outputs, beside only fitting scikit-learn's LDA (K=20, 30 passes)."""
    with tempfile.TemporaryDirectory() as folder:
        compile_kernels(folder)
        for name in run.corpora("hotel_aspects"):
            data = run.texts(name)
            texts = [*data.X_train, *data.X_test]
            ours, *_ = report_on(folder, texts, np.append(data.y_train, data.y_test))
            row: Row = {"corpus": name, "sktopic, s": ours}
            if run.slow_peers:
                lda = LatentDirichletAllocation(20, max_iter=30, n_jobs=N_THREADS, random_state=0)
                theirs = seconds(make_pipeline(CountVectorizer(min_df=5), lda).fit, texts)
                row |= {"scikit-learn, s": theirs, "ratio": theirs / ours}
            yield row


def growth(run: Run) -> Iterator[Row]:
    """Time and peak memory of a report on generated reviews."""
    with tempfile.TemporaryDirectory() as folder:
        compile_kernels(folder)
        for n_rows in (10_000, 100_000, 1_000_000):
            taken, busy, peak = report_on(folder, *make_reviews(n_rows, random_state=0))
            yield {"rows": f"{n_rows:,}", "s": taken, "processor, s": busy, "GB": peak}


def start(run: Run) -> Iterator[Row]:
    """A new process, as a multiple of one that imports sklearn.pipeline and numba."""
    with tempfile.TemporaryDirectory() as folder:
        compile_kernels(folder)
        model = str(Path(folder, "model.joblib"))
        jobs = {
            "the imports": ["-c", "import sklearn.pipeline, numba"],
            "load and predict": ["-c", f"import joblib; joblib.load({model!r}).predict(['loud'])"],
            "sktopic --help": ["-m", "sktopic", "--help"],
        }
        times = np.median([[python(*job)[0] for job in jobs.values()] for _ in range(7)], axis=0)
        for name, taken in zip(jobs, times, strict=True):
            yield {"process": name, "s": taken, "ratio": taken / times[0]}


PARTS = [report, growth, start]
