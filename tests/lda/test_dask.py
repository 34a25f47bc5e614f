"""Dask arrays give the in-memory results, on the local scheduler and on a cluster."""

import runpy
import warnings
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.metrics import r2_score

from sktopic import DPPMedLDARegressor, LDATransformer, SLDAClassifier, SLDARegressor
from sktopic._dask import Box
from sktopic.datasets import make_topic_regression
from sktopic.lda._data import dask_corpus

dask = pytest.importorskip("dask")
da = pytest.importorskip("dask.array")
dd = pytest.importorskip("dask.dataframe")
pd = pytest.importorskip("pandas")
distributed = pytest.importorskip("distributed")
psutil = pytest.importorskip("psutil")

# The second block is empty.
EDGES = [0, 70, 70, 71, 240]
METHODS = ["transform", "predict", "decision_function", "predict_proba"]


def split(values, edges=EDGES):
    return [values[rows] for rows in map(slice, edges[:-1], edges[1:])]


def lazy(blocks):
    """Join arrays, or delayed ones after the first, without telling Dask their lengths."""
    first = blocks[0]
    meta = sparse.csr_matrix((0, 0), dtype=first.dtype) if sparse.issparse(first) else first[:0]
    shape = (np.nan, *first.shape[1:])
    return da.concatenate([da.from_delayed(dask.delayed(b), shape, meta=meta) for b in blocks])


def series(blocks):
    parts = [pd.Series(block, dtype="string[pyarrow]") for block in blocks]
    return dd.from_delayed([dask.delayed(part) for part in parts], meta=parts[0][:0])


def assert_same_fit(model, expected, X):
    assert_allclose(model.components_, expected.components_, atol=1e-4)
    if hasattr(expected, "coef_"):
        assert_allclose(model._compute_scores(X), expected._compute_scores(X), atol=1e-3, rtol=1e-3)


def fixed(model):
    """A fixed number of iterations, so that rounding cannot change where a fit stops."""
    return model.set_params(max_iter=12, tol=0)


pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


@pytest.fixture(scope="module")
def cluster():
    settings = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": None}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **settings) as cluster:
        yield cluster


@pytest.fixture
def client(cluster):
    with distributed.Client(cluster) as client:
        client.wait_for_workers(2)
        yield client


def test_a_fit_and_its_lazy_results_match_those_in_memory(model, data):
    X, y = data
    weights = np.random.default_rng(0).integers(0, 3, len(y)).astype(float)
    weights[70] = 0  # A whole block.
    lazy_X, lazy_y, lazy_weights = (lazy(split(values)) for values in (X, y, weights))
    fixed(model).fit(lazy_X, lazy_y, sample_weight=lazy_weights)
    assert_same_fit(model, clone(model).fit(X, y, sample_weight=weights), X)

    for method in filter(lambda name: hasattr(model, name), METHODS):
        result, expected = getattr(model, method)(lazy_X), getattr(model, method)(X)
        assert isinstance(result, da.Array)
        assert (result.dtype, result.shape[1:]) == (expected.dtype, expected.shape[1:])
        assert_allclose(result.compute(), expected, rtol=1e-9, atol=1e-12)
    assert model.score(lazy_X, lazy_y) == pytest.approx(model.score(X, y))
    if hasattr(model, "predict"):
        assert model.score(lazy_X, lazy_y, lazy_weights) == pytest.approx(
            model.score(X, y, weights)
        )


@pytest.mark.parametrize("estimator", [DPPMedLDARegressor, SLDAClassifier])
@pytest.mark.parametrize("weighting", [None, "damped"])
def test_joint_training_matches_that_in_memory(model, data, weighting):
    X, y = data
    fixed(model).set_params(supervision="joint", word_weighting=weighting)
    assert_same_fit(model.fit(lazy(split(X)), lazy(split(y))), clone(model).fit(X, y), X)


def test_a_wild_rating_in_a_small_block_is_clipped(data):
    X, y = data[0], np.where(np.arange(240) == 70, 99, data[1])
    model = fixed(SLDARegressor(4, random_state=0)).fit(lazy(split(X)), lazy(split(y)))
    assert_same_fit(model, clone(model).fit(X, y), X)
    assert model.score(*data) > 0.6


@pytest.mark.parametrize("kind", [sparse.csr_matrix, sparse.csr_array, lambda X: X.toarray()])
def test_blocks_of_known_length(kind, data):
    X, y = data
    lazy_X = da.from_array(kind(X), chunks=(100, -1), asarray=False)
    model = fixed(SLDARegressor(4, random_state=0)).fit(lazy_X, da.from_array(y, chunks=100))
    assert_same_fit(model, clone(model).fit(X, y), X)
    assert model.predict(lazy_X).chunks == ((100, 100, 40),)
    assert_allclose(
        model.fit_transform(lazy_X, da.from_array(y, 100)).compute(), model.transform(X)
    )


@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_series_of_strings_sorted_so_that_blocks_lack_classes(n_classes, data):
    X, y = data
    order = np.argsort(y)
    X, y = X[order], np.array(["bad", "fair", "good"], object)[y[order] % n_classes]
    lazy_X, lazy_y = lazy(split(X)), series(split(y))
    model = fixed(SLDAClassifier(4, random_state=0)).fit(lazy_X, lazy_y)
    assert_same_fit(model, clone(model).fit(X, y), X)
    assert_array_equal(model.predict(lazy_X).compute(), model.predict(X))
    assert_allclose(model.decision_function(lazy_X).compute(), model.decision_function(X))
    assert model.score(lazy_X, lazy_y) == pytest.approx(model.score(X, y))


@pytest.mark.parametrize("labelled_in_memory", [False, True])
def test_unlabelled_documents(labelled_in_memory, data):
    X, y = data
    expected = fixed(SLDARegressor(4, random_state=0)).fit(X[:60], y[:60], X_unlabeled=X)
    labelled = (X[:60], list(y[:60])) if labelled_in_memory else (lazy([X[:60]]), lazy([y[:60]]))
    assert_same_fit(clone(expected).fit(*labelled, X_unlabeled=lazy(split(X))), expected, X)


def test_results_are_lazy_and_survive_a_later_fit(data):
    X, y = data
    model, reads = SLDARegressor(4, random_state=0).partial_fit(X, y), []

    @dask.delayed
    def read():
        reads.append(1)
        return X

    result, expected = model.predict(lazy([X[:0], read()])), model.predict(X)
    model.partial_fit(X, -y)
    assert not reads
    assert_allclose(result.compute(), expected)


def test_each_block_is_read_once_in_a_fit(data):
    X, reads = data[0], []

    @dask.delayed
    def read():
        reads.append(1)
        return X

    LDATransformer(4, random_state=0).fit(lazy([X[:0], read(), read()]))
    assert len(reads) == 2


def with_block(values, index, block):
    blocks = split(values)
    blocks[index] = block
    return lazy(blocks)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda X, y: {"X": with_block(X, 3, -X[71:])}, "block 3 of X: Negative"),
        (lambda X, y: {"X": with_block(X, 3, X[71:, :9])}, "block 3 of X: X has 9 columns"),
        (lambda X, y: {"y": with_block(y, 3, y[72:])}, "block 3 of X: .* but y has 168"),
        (lambda X, y: {"y": with_block(y, 1, y[:2])}, "block 1 of X: .* but y has 2"),
        (lambda X, y: {"y": with_block(y * 1.0, 2, np.array([np.nan]))}, "block 2 of X: .*NaN"),
        (lambda X, y: {"y": lazy([y])}, "y has 1 blocks and X has 4"),
        (lambda X, y: {"y": y}, "y must be a Dask array or Series"),
        (lambda X, y: {"sample_weight": lazy(split(-1.0 * y - 1))}, "block . of X: Negative"),
        (lambda X, y: {"sample_weight": lazy(split(0.0 * y))}, "zero for every document"),
        (lambda X, y: {"X_unlabeled": lazy([X, -X])}, "block 1 of X_unlabeled: Negative"),
        (lambda X, y: {"X_unlabeled": lazy([X[:, :9]])}, "X_unlabeled has 9 columns"),
        (lambda X, y: {"X": lazy([X[:0]]), "y": lazy([y[:0]])}, "X has no documents"),
        (lambda X, y: {"X": da.from_array(X.toarray(), chunks=100)}, "whole rows"),
        (lambda X, y: {"X": series([["a text"]])}, "two-dimensional array of word counts"),
    ],
)
def test_bad_input_is_named_and_leaves_the_model_unfitted(change, message, data):
    X, y = data
    model = SLDARegressor(4)
    with pytest.raises((ValueError, TypeError), match=message):
        model.fit(**{"X": lazy(split(X)), "y": lazy(split(y))} | change(X, y))
    assert vars(model) == model.get_params()


def test_bad_input_to_a_fitted_model_is_named(data):
    X, y = data
    model = SLDARegressor(4, random_state=0).fit(X, y)
    with pytest.raises(ValueError, match="block 3 of X: Negative"):
        model.predict(with_block(X, 3, -X[71:])).compute()
    with pytest.raises(ValueError, match="9 features"):
        model.predict(lazy([X[:, :9]]))


def test_online_learning_is_refused(data):
    X = lazy(split(data[0]))
    with pytest.raises(ValueError, match="learning_method='batch'"):
        LDATransformer(learning_method="online").fit(X)
    with pytest.raises(TypeError, match="Pass a Dask array to fit"):
        LDATransformer().partial_fit(X)


def test_dask_is_told_the_size_of_a_block():
    block = Box([{"counts": sparse.csr_array(np.ones((500, 500)))}])
    assert dask.sizeof.sizeof(block) == pytest.approx(500 * 500 * 12, rel=0.01)


def corpus(n_words=1000, n_blocks=4):
    """Return a corpus that the workers generate, and documents to score on."""
    settings = {"n_words": n_words, "n_topics": 5, "random_state": 0}
    X, y = make_topic_regression(500, **settings)
    make = dask.delayed(make_topic_regression, nout=2)
    blocks = [make(500, chunk=i + 1, **settings) for i in range(n_blocks)]
    lazy_X, lazy_y = (
        lazy([first[:0], *rest]) for first, *rest in zip((X, y), *blocks, strict=True)
    )
    return lazy_X, lazy_y, X, y


def in_each_iteration(monkeypatch, watch):
    """Call `watch` with the number of each E-step before it starts."""
    total, steps = dask_corpus.DaskCorpus.map_sum, []

    def watched(self, function, *arguments):
        if function.__name__ == "run_e_step":
            steps.append(1)
            watch(len(steps))
        return total(self, function, *arguments)

    monkeypatch.setattr(dask_corpus.DaskCorpus, "map_sum", watched)


def test_a_cluster_gives_the_local_quality_and_keeps_nothing_from_old_iterations(
    client, cluster, monkeypatch
):
    lazy_X, lazy_y, X, y = corpus()
    model = fixed(DPPMedLDARegressor(5, random_state=0))
    with dask.config.set(scheduler="synchronous"):
        expected = clone(model).fit(lazy_X, lazy_y).score(X, y)
    n_tasks = []
    in_each_iteration(monkeypatch, lambda step: n_tasks.append(len(cluster.scheduler.tasks)))
    assert model.fit(lazy_X, lazy_y).score(X, y) == pytest.approx(expected, abs=0.01)
    assert min(n_tasks[-5:]) <= max(n_tasks[1:6])
    assert model.score(lazy_X, lazy_y) > 0.8
    assert model.predict(lazy_X).compute().shape == (2000,)


def test_large_topics_draw_no_warning(client):
    lazy_X = corpus(n_words=5000, n_blocks=2)[0]
    threshold = {"distributed.admin.large-graph-warning-threshold": "100 kB"}
    with dask.config.set(threshold), warnings.catch_warnings():
        warnings.filterwarnings("error", "Sending large graph")
        model = LDATransformer(5, max_iter=1).fit(lazy_X)
    assert model.components_.nbytes > 100_000


def test_a_bad_block_on_a_worker_is_named(client, data):
    X, _ = data
    with pytest.raises(ValueError, match="block 3 of X: Negative"):
        LDATransformer(4).fit(with_block(X, 3, -X[71:]))


def test_a_fit_survives_the_death_of_a_worker(client, cluster, monkeypatch):
    lazy_X, lazy_y, X, y = corpus()
    model = fixed(DPPMedLDARegressor(5, random_state=0))
    with dask.config.set(scheduler="synchronous"):
        expected = clone(model).fit(lazy_X, lazy_y).score(X, y)
    killed = []

    def kill(step):
        if step == 6:
            held = client.has_what()
            killed.append(max(held, key=lambda worker: len(held[worker])))
            (nanny,) = (w for w in cluster.workers.values() if w.worker_address == killed[0])
            psutil.Process(nanny.pid).kill()

    in_each_iteration(monkeypatch, kill)
    assert model.fit(lazy_X, lazy_y).score(X, y) == pytest.approx(expected, abs=0.01)
    assert killed[0] not in client.nthreads()


def test_the_example_runs_from_parquet_to_predictions(client, tmp_path, capsys):
    example = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "dask_cluster.py"))
    example["main"](tmp_path)
    predicted, truth = (pd.read_parquet(tmp_path / name)["stars"] for name in ("predicted", "test"))
    assert r2_score(truth, predicted) > 0.7
    assert f"{r2_score(truth, predicted):.2f}" in capsys.readouterr().out
