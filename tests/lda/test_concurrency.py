import multiprocessing
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from threadpoolctl import threadpool_info

from sktopic import DPPMedLDARegressor
from sktopic._blas import single_threaded_blas
from sktopic._threads import Threads
from sktopic.datasets import make_topic_regression
from sktopic.lda import _base
from sktopic.lda._model import em

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


@pytest.fixture(scope="module")
def large():
    """Large enough for every stage to be cut into several tasks."""
    X, y = make_topic_regression(5000, n_words=20_000, random_state=0)
    return X, np.digitize(y, [-0.3, 0.3])


def test_results_do_not_depend_on_the_threads(model, large):
    X, y = large
    one, many = (clone(model).set_params(max_iter=3, n_jobs=n).fit(X, y) for n in (None, 5))
    assert_array_equal(one.components_, many.components_)
    assert_array_equal(one.objective_history_, many.objective_history_)
    assert_array_equal(getattr(one, "coef_", 0), getattr(many, "coef_", 0))
    assert_array_equal(one.transform(X), many.transform(X))


def test_a_document_does_not_depend_on_its_batch(model, data):
    X, y = data
    whole, order = model.fit(X, y).transform(X), np.random.default_rng(0).permutation(240)
    assert_array_equal(model.transform(X[order]), whole[order])
    assert_array_equal(np.vstack([model.transform(X[[row]]) for row in range(20)]), whole[:20])


def test_threads_can_share_a_model_and_fit_side_by_side(data):
    X, y = data
    before = [library["num_threads"] for library in threadpool_info()]
    model = DPPMedLDARegressor(n_jobs=2, random_state=0).fit(X, y)
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(model.predict, [X] * 32))
        results += pool.map(
            lambda twin: twin.fit(X, y).predict(X), [clone(model) for _ in range(8)]
        )
    assert_array_equal(results, [model.predict(X)] * 40)
    assert [library["num_threads"] for library in threadpool_info()] == before


def test_another_thread_can_lift_the_hold_on_blas():
    def blas_threads():
        return {lib["num_threads"] for lib in threadpool_info() if lib["user_api"] == "blas"}

    before, second = blas_threads(), single_threaded_blas()
    with ThreadPoolExecutor(1) as other:
        with single_threaded_blas():
            other.submit(second.__enter__).result()
        assert other.submit(blas_threads).result() == {1}
        other.submit(second.__exit__, None, None, None).result()
        assert blas_threads() == other.submit(blas_threads).result() == before


def test_one_job_starts_no_thread_and_holds_blas(large, monkeypatch):
    seen, original, before = set(), em.run_e_step, threading.active_count()

    def spy(*arguments):
        blas = max(lib["num_threads"] for lib in threadpool_info() if lib["user_api"] == "blas")
        statistics = original(*arguments)
        seen.add((threading.active_count() <= before, blas))
        return statistics

    monkeypatch.setattr(em, "run_e_step", spy)
    DPPMedLDARegressor(max_iter=1, n_jobs=1).fit(*large)
    assert seen == {(True, 1)}


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_process_fits_the_same_model(large):
    model = DPPMedLDARegressor(max_iter=2, n_jobs=2, random_state=0).fit(*large)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        twin = pool.apply_async(clone(model).fit, large).get(timeout=120)
    assert_array_equal(twin.components_, model.components_)


REFIT = """
import sys, joblib, numba.core.caching, numba.core.event
if sys.argv[2] == "read-only":
    def refuse(self):
        raise PermissionError
    numba.core.caching._CacheLocator.ensure_cache_path = refuse
model, X, y = joblib.load(sys.argv[1], mmap_mode="r")
with numba.core.event.install_recorder("numba:compile") as compiled:
    saved = model.predict(X)
    refitted = model.fit(X, y).predict(X)
joblib.dump((saved, refitted, len(compiled.buffer)), sys.argv[1] + ".out")
"""


@pytest.mark.parametrize("cache", ["filled", "read-only"])
def test_a_new_process_fits_the_same_model(data, tmp_path, cache):
    model = DPPMedLDARegressor(random_state=0).fit(*data)
    expected = model.predict(data[0])
    joblib.dump((model, *data), tmp_path / "job")
    subprocess.run([sys.executable, "-c", REFIT, tmp_path / "job", cache], check=True)
    saved, refitted, n_compiled = joblib.load(tmp_path / "job.out")
    assert_array_equal([saved, refitted], [expected, expected])
    assert (n_compiled > 0) == (cache == "read-only")


@pytest.mark.parametrize("warm_start", [False, True])
def test_an_interrupted_fit_changes_nothing(model, data, monkeypatch, warm_start):
    X, y = data
    before = model.set_params(warm_start=warm_start).fit(X, y).transform(X)
    state, unfitted = dict(vars(model)), clone(model)

    def interrupt(*arguments):
        raise KeyboardInterrupt

    monkeypatch.setattr(_base, "to_components", interrupt)
    for victim in (model, unfitted):
        with pytest.raises(KeyboardInterrupt):
            victim.fit(X[:100] if warm_start else X[:100, :50], y[:100])
    assert vars(model).keys() == state.keys()
    assert all(value is state[name] for name, value in vars(model).items())
    assert_array_equal(model.transform(X), before)
    with pytest.raises(NotFittedError):
        unfitted.transform(X)


def test_an_error_stops_the_other_threads():
    done = []

    def task(item):
        if item == 0:
            raise KeyboardInterrupt
        done.append(threading.Event().wait(0.01))

    with pytest.raises(KeyboardInterrupt), Threads(2) as threads:
        threads.map(task, range(1000))
    assert len(done) < 500
