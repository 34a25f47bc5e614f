"""A search gives the same result under each of joblib's backends, and wastes no work."""

import os
import sys
import threading

import joblib
import numba
import pytest
from numpy.testing import assert_array_equal
from sklearn.model_selection import GridSearchCV
from threadpoolctl import threadpool_info

from sktopic import DPPMedLDARegressor
from sktopic.datasets import make_topic_regression

X, Y = make_topic_regression(600, n_words=300, n_topics=4, random_state=0)


def search(n_jobs):
    # Nested, so that these travel to the workers by value.
    class Watched(DPPMedLDARegressor):
        def _store_result(self, *arguments):
            super()._store_result(*arguments)
            self.blas_threads_ = max(
                pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"
            )

    def report(model, X, y):
        modules = [vars(m) for name, m in list(sys.modules.items()) if name.startswith("sktopic.")]
        score = model.score(X, y)
        kernels = [
            value
            for module in modules
            for value in module.values()
            if isinstance(value, numba.core.dispatcher.Dispatcher) and value.stats.cache_path
        ]
        return {
            "score": score,
            "compiled": sum(kernel.stats.cache_misses.total() for kernel in kernels),
            "loaded": sum(kernel.stats.cache_hits.total() for kernel in kernels),
            "blas_threads": model.blas_threads_,
            "process": os.getpid(),
        }

    grid = {"diversity": [0, 0.1], "n_components": [3, 4]}
    model = Watched(random_state=0)
    return GridSearchCV(model, grid, scoring=report, refit=False, cv=2, n_jobs=n_jobs).fit(X, Y)


@pytest.fixture(scope="module")
def expected():
    """The scores of a serial search, which also fills the cache of compiled kernels."""
    return search(None).cv_results_["mean_test_score"]


def assert_workers_compiled_nothing(results, expected):
    assert_array_equal(results["mean_test_score"], expected)
    assert (results["split0_test_process"] != os.getpid()).all()
    assert not results["mean_test_compiled"].any()
    assert results["mean_test_loaded"].all()
    assert (results["mean_test_blas_threads"] == 1).all()


def test_threads(expected):
    with joblib.parallel_config("threading"):
        results = search(2).cv_results_
    assert_array_equal(results["mean_test_score"], expected)
    assert (results["mean_test_blas_threads"] == 1).all()


def test_processes(expected):
    # Even small arrays arrive as read-only memory maps, for which Numba would compile anew.
    with joblib.parallel_config("loky", max_nbytes=0, inner_max_num_threads=2):
        assert_workers_compiled_nothing(search(2).cv_results_, expected)


def test_dask(expected):
    distributed = pytest.importorskip("distributed")
    settings = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": None}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **settings) as cluster,
        distributed.Client(cluster),
        joblib.parallel_config("dask"),
    ):
        assert_workers_compiled_nothing(search(2).cv_results_, expected)


def test_a_fit_starts_no_thread_whatever_the_size_of_the_backend(monkeypatch):
    started = []
    monkeypatch.setattr(threading.Thread, "start", lambda thread: started.append(thread))
    with joblib.parallel_config("threading", n_jobs=4):
        DPPMedLDARegressor(random_state=0).fit(X, Y).predict(X)
    assert not started
