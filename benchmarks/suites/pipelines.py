"""Supervised topics beside another column: what a leak of the labels costs."""

from collections.abc import Iterator

import numpy as np
from sklearn.linear_model import LinearRegression

import sktopic
from benchmarks.protocol import N_THREADS, Row, Run, Split
from sktopic.model_selection import OutOfFoldTopics

N_TRAINING = 3000


def stack(data: Split, seed: int) -> Row:
    rng = np.random.default_rng(seed)
    train, test = rng.normal(size=len(data.y_train)), rng.normal(size=len(data.y_test))
    scale = 2 / data.y_train.std()
    y_train, y_test = scale * data.y_train + 2 * train, scale * data.y_test + 2 * test
    topics = OutOfFoldTopics(sktopic.DPPMedLDARegressor(20, n_jobs=N_THREADS, random_state=seed))
    out_of_fold = topics.fit_transform(data.X_train, y_train)
    X_test = np.column_stack([topics.transform(data.X_test), test])
    row = {}
    for name, shares in ("plain", topics.transform(data.X_train)), ("out of fold", out_of_fold):
        last = LinearRegression().fit(np.column_stack([shares, train]), y_train)
        row |= {f"{name}: coefficient": last.coef_[-1], f"{name}: R²": last.score(X_test, y_test)}
    return row


def stacking(run: Run) -> Iterator[Row]:
    """K=20, 3,000 documents: the fitted coefficient of a random column, planted at 2."""
    for corpus in run.corpora("hotel_aspects", "airline_tweets", "amazon"):
        data = run.counts(corpus).subset(train=slice(N_TRAINING))
        yield {"corpus": corpus} | run.mean(stack, data)


PARTS = [stacking]
