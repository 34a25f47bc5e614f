"""The time of every public call, on a tiny and a large generated input."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import sktopic
from benchmarks.protocol import N_THREADS, Row, Run, seconds
from sktopic import datasets, dpp, inspection, metrics
from sktopic.model_selection import simplest_within_one_se
from sktopic.text import PhraseVectorizer

# Documents, words and topics. Documents have 100 tokens.
SIZES = {"tiny": (100, 500, 5), "large": (20_000, 20_000, 40)}
METHODS = ("partial_fit", "transform", "predict", "score")


@cache
def generated(size: str) -> tuple:
    n_documents, n_words, n_topics = SIZES[size]
    X, y = datasets.make_topic_regression(
        n_documents, n_words=n_words, n_topics=n_topics, random_state=7
    )
    return X, y, n_topics


def milliseconds(call: Callable) -> float:
    """Time a slow call once; a quick one again, as its first time may have loaded kernels."""
    first = seconds(call)
    return 1000 * (first if first > 1 else seconds(call, repeats=1 if first > 0.1 else 5))


def table(calls: Callable[[str], Iterator[tuple[str, Callable]]]) -> Iterator[Row]:
    for _, call in calls("tiny"):
        call()  # Compiles.
    times = {size: {name: milliseconds(call) for name, call in calls(size)} for size in SIZES}
    for name in times["tiny"]:
        yield {"call": name} | {f"{size}, ms": times[size][name] for size in SIZES}


def estimator_row(name: str, size: str) -> Row:
    X, y, n_topics = generated(size)
    estimator = getattr(sktopic, name)
    if name in sktopic.cluster.__all__:
        X = np.random.default_rng(0).normal(size=(len(y), 36)) + 3 * y[:, None]
    model = estimator(n_topics, n_jobs=N_THREADS, random_state=0)
    y = np.digitize(y, np.quantile(y, [0.25, 0.5, 0.75])) if is_classifier(model) else y
    row = {"fit": milliseconds(partial(model.fit, X, y))}
    for method in reversed(METHODS):
        if hasattr(model, method):
            arguments = (X, y) if method in ("score", "partial_fit") else (X,)
            row[method] = milliseconds(partial(getattr(model, method), *arguments))
    return row


def estimator_table(names: list[str]) -> Iterator[Row]:
    for name in names:
        estimator_row(name, "tiny")  # Compiles.
        tiny, large = (estimator_row(name, size) for size in SIZES)
        cells = {m: f"{tiny[m]:.1f} / {large[m]:.0f}" for m in ("fit", *METHODS) if m in tiny}
        yield {"estimator": name} | dict.fromkeys(("fit", *METHODS)) | cells


def lda(run: Run) -> Iterator[Row]:
    """Milliseconds on the tiny / the large input."""
    return estimator_table(sktopic.lda.__all__)


def other_estimators(run: Run) -> Iterator[Row]:
    """Milliseconds on the tiny / the large input; the clusterings get points in 36 dimensions."""
    return estimator_table([*sktopic.neural.__all__, *sktopic.cluster.__all__])


def analysis_calls(size: str) -> Iterator[tuple[str, Callable]]:
    X, y, n_topics = generated(size)
    words = np.char.add("w", np.arange(X.shape[1]).astype(str))
    tokens = np.split(words[np.repeat(X.indices, X.data)], np.cumsum(X.sum(axis=1))[:-1])
    texts = [" ".join(document) for document in tokens]
    regressor = sktopic.DPPMedLDARegressor(n_topics, n_jobs=N_THREADS, random_state=0)
    model = make_pipeline(PhraseVectorizer(n_jobs=N_THREADS), regressor)
    grid = {"dppmedldaregressor__diversity": [0, 1]}
    search = GridSearchCV(clone(model), grid, cv=2, refit=simplest_within_one_se)

    yield "PhraseVectorizer alone", partial(clone(model[0]).fit_transform, texts)
    yield "Pipeline.fit", partial(model.fit, texts, y)
    yield "Pipeline.predict", partial(model.predict, texts)
    yield "Pipeline.predict, one text", partial(model.predict, texts[:1])
    yield "GridSearchCV.fit, 5 fits", partial(search.fit, texts, y)
    yield "GridSearchCV.predict", partial(search.predict, texts)
    yield "simplest_within_one_se", partial(simplest_within_one_se, search.cv_results_)
    yield "weight_counts", partial(regressor.weight_counts, model[0].transform(texts))
    yield (
        "inverse_transform, 100 rows",
        partial(regressor.inverse_transform, model.transform(texts[:100])),
    )
    for function, *arguments in [
        (metrics.coherence, texts),
        (metrics.perplexity, texts),
        (metrics.topic_uniqueness,),
        (metrics.cross_kl_divergence,),
        (inspection.top_words,),
        (inspection.topic_table, texts, y),
        (inspection.top_documents, texts),
        (inspection.find_mentions, texts),
        (inspection.topic_effects, texts, y),
        (inspection.topic_prevalence, texts),
        (inspection.document_table, texts),
        (inspection.explain, texts[0]),
        (inspection.topic_stability, texts, y),
        (inspection.pyldavis_data, texts),
    ]:
        yield function.__name__, partial(function, model, *arguments)
    with TemporaryDirectory() as folder:
        path = Path(folder, "report.html")
        yield "write_report", partial(inspection.write_report, model, texts, y, path=path)

    def draw(display, *arguments) -> None:
        import matplotlib.pyplot as plt

        figure = display.from_estimator(*arguments).figure_
        figure.canvas.draw()
        plt.close(figure)

    for display, *arguments in [
        (inspection.TopWordsDisplay, model),
        (inspection.TopicEffectsDisplay, model, texts, y),
        (inspection.TopicSimilarityDisplay, model),
        (inspection.ConvergenceDisplay, model),
        (inspection.DiversityDisplay, search),
    ]:
        yield display.__name__, partial(draw, display, *arguments)


def analysis(run: Run) -> Iterator[Row]:
    """From texts: pipelines, metrics, inspection and displays, with DPPMedLDARegressor."""
    return table(analysis_calls)


def helper_calls(size: str) -> Iterator[tuple[str, Callable]]:
    n_documents, n_words, n_topics = SIZES[size]
    random = np.random.default_rng(0)
    topics = random.dirichlet(np.ones(n_words), n_topics)
    means = random.normal(size=(n_documents // 20, 36))
    covariances = np.tile(np.eye(36), (n_topics, 1, 1))
    kernel = np.exp(means @ means.T / 36)
    process = dpp.FiniteDPP(kernel)

    yield "FiniteDPP and a first sample", lambda: dpp.FiniteDPP(kernel).sample()
    yield "FiniteDPP.sample(5)", partial(process.sample, 5)
    yield "FiniteDPP.log_probability", partial(process.log_probability, [0, 1, 2])
    yield "FiniteDPP.marginal_kernel", process.marginal_kernel
    yield "log_det", partial(dpp.log_det, kernel)
    yield "gram_log_det", partial(dpp.gram_log_det, kernel)
    yield "discrete_kernel", partial(dpp.discrete_kernel, topics)
    yield "topic_log_det", partial(dpp.topic_log_det, topics)
    yield "gaussian_kernel", partial(dpp.gaussian_kernel, means[:n_topics], covariances)
    yield "gaussian_log_det", partial(dpp.gaussian_log_det, means[:n_topics], covariances)
    yield "make_reviews", partial(datasets.make_reviews, n_documents)
    for make in (datasets.make_topic_regression, datasets.make_topic_classification):
        yield make.__name__, partial(make, n_documents, n_words=n_words, n_topics=n_topics)


def helpers(run: Run) -> Iterator[Row]:
    """Point processes on 5 / 1,000 items, kernels between the topics, and the generators."""
    return table(helper_calls)


PARTS = [lda, other_estimators, analysis, helpers]
