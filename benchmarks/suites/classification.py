"""Labels from text: the classifiers beside a linear SVM and tomotopy, and learning from few."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
from sklearn.metrics import balanced_accuracy_score, log_loss

import sktopic
from benchmarks.protocol import (
    N_THREADS,
    Row,
    Run,
    Split,
    fit_seconds,
    held_out_score,
    linear_classifier,
    topic_quality,
    with_speed_up,
)

TOPICS = {"newsgroups": (20, 50), "amazon": (20,), "chinese_hotel": (20,)}
SMALL_SHARE = 0.05


def labelled_counts(run: Run, corpus: str) -> Split:
    if corpus == "newsgroups":
        return run.counts(corpus, max_features=None)
    if corpus == "chinese_hotel":
        return run.counts(corpus, stop_words=None, analyzer="char", ngram_range=(1, 2))
    data = run.counts(corpus)
    if corpus == "amazon":
        return replace(data, y_train=data.y_train > 3, y_test=data.y_test > 3)
    return data


def classifier(n_components: int, seed: int, **parameters):
    return sktopic.DPPMedLDAClassifier(
        n_components, n_jobs=N_THREADS, random_state=seed, **parameters
    )


def measure(make_model, data: Split, seed: int) -> Row:
    model = make_model(seed)
    elapsed = fit_seconds(model, data.X_train, data.y_train)
    score = model.score(data.X_test, data.y_test)
    return {"accuracy": score, **topic_quality(model, data.X_test), "fit, s": elapsed}


def accuracy(run: Run) -> Iterator[Row]:
    """DPPMedLDAClassifier: test accuracy and topic quality."""
    for corpus in run.corpora(*TOPICS):
        data = labelled_counts(run, corpus)
        linear = held_out_score(linear_classifier(), data)
        for k in TOPICS.get(corpus, (20,)):
            figures = run.mean(measure, partial(classifier, k), data)
            yield {"corpus": corpus, "K": k, "linear accuracy": linear, **figures}


def speed(run: Run) -> Iterator[Row]:
    """K=50, 10,000 words: beside 50 sweeps of tomotopy's sLDA with binary targets (one seed)."""
    models = {"DPPMedLDAClassifier": partial(classifier, 50)}
    if run.slow_peers:
        from benchmarks.peers.tomotopy import TomotopySLDAClassifier

        models["tomotopy sLDA"] = partial(TomotopySLDAClassifier, 50, 50)
    for corpus in run.corpora("newsgroups"):
        data = run.counts(corpus)
        rows = [{"model": name, **measure(make, data, 0)} for name, make in models.items()]
        yield from ({"corpus": corpus, **row} for row in with_speed_up(rows, "tomotopy sLDA"))


def calibration_error(confidence: np.ndarray, correct: np.ndarray, n_bins: int = 15) -> float:
    """Return the mean gap between confidence and accuracy, over bins of equal width."""
    bins = (confidence * n_bins).astype(int).clip(max=n_bins - 1)
    return np.abs(np.bincount(bins, weights=confidence - correct)).sum() / len(bins)


def calibration(run: Run) -> Iterator[Row]:
    """SLDAClassifier.predict_proba: expected calibration error on the test documents."""

    def measure_probabilities(k: int, data: Split, seed: int) -> Row:
        model = sktopic.SLDAClassifier(k, n_jobs=N_THREADS, random_state=seed)
        probabilities = model.fit(data.X_train, data.y_train).predict_proba(data.X_test)
        correct = model.classes_[probabilities.argmax(axis=1)] == data.y_test
        return {
            "accuracy": correct.mean(),
            "log loss": log_loss(data.y_test, probabilities, labels=model.classes_),
            "calibration error": calibration_error(probabilities.max(axis=1), correct),
        }

    for corpus in run.corpora(*TOPICS):
        data = labelled_counts(run, corpus)
        for k in TOPICS.get(corpus, (20,)):
            yield {"corpus": corpus, "K": k, **run.mean(measure_probabilities, k, data)}


def imbalance(run: Run) -> Iterator[Row]:
    """K=20, the rarest class cut to 5% of the training documents: balanced accuracy."""

    def measure_balanced(data: Split, seed: int) -> Row:
        labels, sizes = np.unique(data.y_train, return_counts=True)
        rare = data.y_train == labels[sizes.argmin()]
        n_kept = round((~rare).sum() * SMALL_SHARE / (1 - SMALL_SHARE))
        dropped = np.random.default_rng(seed).permutation(np.flatnonzero(rare))[n_kept:]
        data = data.subset(train=np.delete(np.arange(len(rare)), dropped))
        models = {
            "linear": linear_classifier("balanced"),
            "DPPMedLDAClassifier": classifier(20, seed, class_weight="balanced"),
        }
        return {
            name: balanced_accuracy_score(
                data.y_test, model.fit(data.X_train, data.y_train).predict(data.X_test)
            )
            for name, model in models.items()
        }

    for corpus in run.corpora("amazon", "chinese_hotel"):
        yield {"corpus": corpus, **run.mean(measure_balanced, labelled_counts(run, corpus))}


def few_labels(run: Run) -> Iterator[Row]:
    """DPPMedLDARegressor, K=20, 5% of the documents labelled: test R²."""

    def measure_unlabeled(data: Split, seed: int) -> Row:
        order = np.random.default_rng(seed).permutation(len(data.y_train))
        labelled, others = np.split(order, [round(SMALL_SHARE * len(order))])
        few = data.subset(train=labelled)
        model = sktopic.DPPMedLDARegressor(20, n_jobs=N_THREADS, random_state=seed)
        alone = held_out_score(model, few)
        model.fit(few.X_train, few.y_train, X_unlabeled=data.X_train[others])
        return {"labelled alone": alone, "with X_unlabeled": model.score(few.X_test, few.y_test)}

    for corpus in run.corpora("hotel"):
        yield {"corpus": corpus, **run.mean(measure_unlabeled, run.counts(corpus))}


PARTS = [accuracy, speed, calibration, imbalance, few_labels]
