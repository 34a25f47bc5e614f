"""Large corpora: how a fit grows, online EM beside batch EM and other libraries, and Dask."""

import threading
import warnings
from collections.abc import Iterator
from functools import cache

import numpy as np
from scipy import sparse
from sklearn.base import clone, is_classifier
from sklearn.decomposition import LatentDirichletAllocation
from sklearn.exceptions import ConvergenceWarning

import sktopic
from benchmarks.protocol import (
    N_THREADS,
    Row,
    Run,
    Split,
    common_perplexity,
    held_out_score,
    peak_bytes,
    seconds,
)
from sktopic.datasets import make_topic_regression

N_TOPICS, N_WORDS = 50, 10_000
CHUNK, N_CHUNKS = 10_000, 100
# The other libraries would take several minutes each on the whole stream.
PEER_CHUNKS = 10
N_BLOCKS = 10

warnings.filterwarnings("ignore", category=ConvergenceWarning)


def generate(chunk: int, n_documents: int = CHUNK):
    """Return a chunk of the large corpus, whose documents have 100 words on average."""
    settings = {"n_words": N_WORDS, "n_topics": N_TOPICS, "doc_topic_prior": 0.1}
    return make_topic_regression(n_documents, chunk=chunk, random_state=0, **settings)


@cache
def test_documents():
    return generate(N_CHUNKS, 2000)


def iteration_cost(estimator, n_components: int = 20, **corpus) -> tuple[float, int]:
    """Return the seconds of one iteration and the peak memory of a fit."""
    X, y = make_topic_regression(
        **{"n_documents": 10_000, "n_words": 5000} | corpus, random_state=0
    )
    model = estimator(n_components, max_iter=2, tol=0, n_jobs=N_THREADS, random_state=0).fit(X, y)
    memory = peak_bytes(clone(model).fit, X, y)
    short, long = (
        min(seconds(model.set_params(warm_start=True, max_iter=n).fit, X, y) for _ in range(2))
        for n in (1, 21)
    )
    return (long - short) / (model.n_iter_ - 1), memory


def growth(run: Run) -> Iterator[Row]:
    """A batch fit at ten times 10,000 documents, 100 tokens each, 5,000 words or K=20."""
    changes = {
        "documents": {"n_documents": 100_000},
        "tokens": {"document_length": 1000},
        "words": {"n_words": 50_000},
        "K": {"n_components": 200},
    }
    for estimator in (sktopic.LDATransformer, sktopic.DPPMedLDARegressor):
        base = iteration_cost(estimator)
        row = {"model": estimator.__name__, "iteration, ms": 1e3 * base[0], "MB": base[1] / 1e6}
        for name, change in changes.items():
            ratios = np.divide(iteration_cost(estimator, **change), base)
            row[f"{name}: time, memory"] = "{:.1f}, {:.1f}".format(*ratios)
        yield row


def resident_megabytes() -> float:
    import psutil

    return psutil.Process().memory_info().rss / 1e6


def streamed(name: str, model, n_chunks: int) -> Iterator[Row]:
    """Yield a row after `PEER_CHUNKS` and one at the end. Only learning is timed."""
    X_test, elapsed = test_documents()[0], 0.0
    for done in range(1, n_chunks + 1):
        spent = seconds(model.partial_fit, *generate(done - 1))
        elapsed += getattr(model, "fit_seconds_", spent)
        if done in (PEER_CHUNKS, n_chunks):
            yield {
                "model": name,
                "documents": done * CHUNK,
                "per second": done * CHUNK / elapsed,
                "process, MB": resident_megabytes(),
                "perplexity": common_perplexity(model.components_, X_test),
            }


def streaming_model(estimator):
    model = estimator(N_TOPICS, n_jobs=N_THREADS, random_state=0)
    X, y = test_documents()
    clone(model).partial_fit(X, y).partial_fit(X, y)  # Compiles.
    return model


def stream(run: Run) -> Iterator[Row]:
    """One million documents through partial_fit, K=50."""
    for estimator in (sktopic.LDATransformer, sktopic.DPPMedLDARegressor):
        yield from streamed(estimator.__name__, streaming_model(estimator), N_CHUNKS)


def stream_peers(run: Run) -> Iterator[Row]:
    """The first 100,000 documents of that stream, beside scikit-learn and gensim."""
    ours = (sktopic.LDATransformer, sktopic.DPPMedLDARegressor)
    models = {estimator.__name__: streaming_model(estimator) for estimator in ours}
    if run.slow_peers:
        from benchmarks.peers.gensim import GensimStream

        # With its default of 128 documents in a mini-batch, a second process only slows it.
        for batch_size, n_jobs in [(128, 1), (2000, N_THREADS)]:
            models[f"scikit-learn, batch_size={batch_size}"] = LatentDirichletAllocation(
                N_TOPICS,
                batch_size=batch_size,
                total_samples=PEER_CHUNKS * CHUNK,
                n_jobs=n_jobs,
                random_state=0,
            )
        models["gensim"] = GensimStream(N_TOPICS, 1)
    rows = [row for name, model in models.items() for row in streamed(name, model, PEER_CHUNKS)]
    for row in rows:
        del row["process, MB"]
        yield row | {"times slower": rows[0]["per second"] / row["per second"]}


def small_calls(run: Run) -> Iterator[Row]:
    """Milliseconds for a partial_fit of 256 documents, K=50, as unused words are added."""
    X, y = generate(0)
    for estimator in (sktopic.LDATransformer, sktopic.DPPMedLDARegressor):
        for spacing in (1, 100):
            entries = (X.data, X.indices * spacing, X.indptr)
            wide = sparse.csr_array(entries, shape=(CHUNK, N_WORDS * spacing))
            model = streaming_model(estimator)
            batches = (slice(start, start + 256) for start in range(0, CHUNK - 256, 256))
            first, *times = (1e3 * seconds(model.partial_fit, wide[b], y[b]) for b in batches)
            row = {"model": estimator.__name__, "words": wide.shape[1], "first": first}
            yield row | {"median": np.median(times), "slowest": max(times)}


def one_pass(model, data: Split, order: np.ndarray) -> float:
    more = {"classes": np.unique(data.y_train)} if is_classifier(model) else {}
    for rows in np.array_split(order, -(-len(order) // 1000)):
        model.partial_fit(data.X_train[rows], data.y_train[rows], **more)
    return model.score(data.X_test, data.y_test)


def ways_to_fit(model, data: Split, seed: int) -> Row:
    model = clone(model).set_params(n_jobs=N_THREADS, random_state=seed)
    five_passes = clone(model).set_params(learning_method="online", max_iter=5)
    order = np.random.default_rng(seed).permutation(len(data.y_train))
    return {
        "batch": held_out_score(clone(model), data),
        "online, 5 passes": held_out_score(five_passes, data),
        "partial_fit, 1 pass": one_pass(clone(model), data, order),
        "sorted by label": one_pass(model, data, order[data.y_train[order].argsort(kind="stable")]),
    }


def online(run: Run) -> Iterator[Row]:
    """R² at K=20 or accuracy at K=50, of online EM beside batch EM."""
    for corpus in run.corpora("hotel", "newsgroups"):
        data = run.counts(corpus)
        models = [sktopic.SLDARegressor(20), sktopic.DPPMedLDARegressor(20)]
        if corpus == "newsgroups" or data.y_train.dtype.kind in "OUb":
            models = [sktopic.SLDAClassifier(50), sktopic.DPPMedLDAClassifier(50)]
        for model in models:
            row = {"corpus": corpus, "model": type(model).__name__}
            yield row | run.mean(ways_to_fit, model, data)


def on_dask(model, kill: bool = False) -> Iterator[Row]:
    import dask
    import dask.array as da
    import psutil
    from distributed import Client, wait

    def fit(name: str, X, y) -> Row:
        elapsed = seconds(model.fit, X, y)
        score = model.score(*test_documents())
        return {"run": name, "fit, s": elapsed, "iterations": model.n_iter_, "score": score}

    n_rows, meta = CHUNK * N_CHUNKS // N_BLOCKS, test_documents()[0][:0]
    blocks = [dask.delayed(generate, nout=2)(i, n_rows) for i in range(N_BLOCKS)]
    X = da.concatenate([da.from_delayed(b[0], (n_rows, N_WORDS), meta=meta) for b in blocks])
    y = da.concatenate([da.from_delayed(b[1], (n_rows,), float) for b in blocks])
    settings = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": None}
    with Client(n_workers=N_THREADS, threads_per_worker=1, **settings) as client:
        # Neither side is timed on generating the corpus, or on loading its kernels.
        X, y = dask.persist(X, y)
        wait([X, y])
        client.run(clone(model).fit, *test_documents())
        clone(model).fit(*test_documents())
        first = fit("2 Dask workers", X, y)
        if kill:
            victim = psutil.Process(next(iter(client.cluster.workers.values())).pid)
            threading.Timer(first["fit, s"] / 2, victim.kill).start()
            second = fit("one worker killed halfway", X, y)
        else:
            parts, y = dask.compute(X.to_delayed().ravel().tolist(), y)
    if not kill:
        second, first = first, fit("in memory, 2 threads", sparse.vstack(parts, format="csr"), y)
    for row in (first, second):
        yield {"model": type(model).__name__, **row, "time ratio": row["fit, s"] / first["fit, s"]}


def dask_transformer(run: Run) -> Iterator[Row]:
    """One million documents, K=50, on Dask beside in memory; log-likelihood per word."""
    yield from on_dask(sktopic.LDATransformer(N_TOPICS, n_jobs=N_THREADS, random_state=0))


def dask_regressor(run: Run) -> Iterator[Row]:
    """The same with a target and the DPP prior; R²."""
    yield from on_dask(sktopic.DPPMedLDARegressor(N_TOPICS, n_jobs=N_THREADS, random_state=0))


def lost_worker(run: Run) -> Iterator[Row]:
    """The transformer's Dask fit, with and without the death of a worker."""
    yield from on_dask(sktopic.LDATransformer(N_TOPICS, random_state=0), kill=True)


PARTS = [
    growth,
    stream,
    stream_peers,
    small_calls,
    online,
    dask_transformer,
    dask_regressor,
    lost_worker,
]
