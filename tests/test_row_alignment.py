"""Each row stays paired with its own target, weight, group and other columns."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.linear_model import Ridge
from sklearn.model_selection import GroupKFold
from sklearn.pipeline import make_pipeline

from sktopic import DPPKMeans, LDATransformer, SLDAClassifier, SLDARegressor
from sktopic.datasets import make_reviews, make_topic_regression
from sktopic.model_selection import OutOfFoldTopics
from sktopic.text import GuidedTopics, PhraseVectorizer

TEXTS, STARS = make_reviews(240, random_state=0)
TABLE = pd.DataFrame({"text": TEXTS, "stars": STARS, "hotel": np.arange(240) % 7})
REGRESSOR = SLDARegressor(4, random_state=0)


@pytest.mark.parametrize("is_global", [False, True])
@pytest.mark.parametrize(
    "step",
    [
        make_pipeline(PhraseVectorizer(), LDATransformer(4, random_state=0)),
        make_pipeline(PhraseVectorizer(), DPPKMeans(3, random_state=0)),
        make_pipeline(PhraseVectorizer(), OutOfFoldTopics(REGRESSOR, cv=2)),
        OutOfFoldTopics(make_pipeline(PhraseVectorizer(), REGRESSOR), cv=2),
        GuidedTopics(REGRESSOR),
    ],
    ids=["lda", "kmeans", "stacked", "stacked pipeline", "guided"],
)
def test_pandas_output_keeps_the_row_index(step, is_global):
    frame = TABLE.sample(frac=1, random_state=0)
    X, y = frame[["text", "hotel"]], frame.stars
    columns = make_column_transformer((step, "text"), remainder="passthrough")
    reference = clone(columns)
    expected = reference.fit_transform(X, y), reference.transform(X[::-1])
    if not is_global:
        columns.set_output(transform="pandas")
    with config_context(transform_output="pandas" if is_global else "default"):
        actual = columns.fit_transform(X, y), columns.transform(X[::-1])
    assert_array_equal(actual[0].index, X.index)
    assert_allclose(actual, expected, atol=1e-6)


@pytest.fixture(params=["synchronous", "distributed"])
def scheduler(request):
    dask, distributed = pytest.importorskip("dask"), pytest.importorskip("distributed")
    if request.param == "synchronous":
        context = dask.config.set(scheduler="synchronous")
    else:
        context = distributed.Client(processes=False, n_workers=2, dashboard_address=None)
    with context:
        yield


@pytest.mark.usefixtures("scheduler")
@pytest.mark.parametrize("operation", ["shuffle", "merge"])
def test_columns_of_a_shuffled_dask_frame_stay_aligned(operation):
    dd = pytest.importorskip("dask.dataframe")
    model = make_pipeline(PhraseVectorizer(), clone(REGRESSOR)).fit(TEXTS, STARS)
    expected = model.score(TEXTS, STARS, sample_weight=STARS)
    frame, hotels = (
        dd.from_pandas(table, npartitions=4) for table in (TABLE, TABLE[["hotel"]][:7])
    )
    frame = frame.shuffle("hotel") if operation == "shuffle" else frame.merge(hotels, on="hotel")
    # The order of the tasks, and so of the rows, varies between computations.
    for _ in range(6):
        actual = model.score(frame.text, frame.stars, sample_weight=frame.stars)
        assert actual == pytest.approx(expected)
    with pytest.raises(ValueError, match=r"separate Dask shuffles.*persist"):
        model.score(frame.text, frame.stars.to_dask_array())
    frame = frame.persist()
    actual = model.score(frame.text, frame.stars.to_dask_array(), sample_weight=frame.stars)
    assert actual == pytest.approx(expected)


def test_nulls_of_an_arrow_dictionary_are_missing_values():
    arrow = pytest.importorskip("pyarrow")

    def encode_column(values):
        return arrow.chunked_array([arrow.array(values).dictionary_encode()])

    vectorizer = PhraseVectorizer().fit(["clean", "dirty"])
    counts = vectorizer.transform(encode_column(["clean", None, "dirty", None]))
    assert counts.toarray().tolist() == [[1, 0], [0, 0], [0, 1], [0, 0]]
    for model, y in (SLDAClassifier(2), ["a", None, "b", "b"]), (SLDARegressor(2), [1, None, 2, 2]):
        with pytest.raises(ValueError, match="NaN"):
            model.fit(counts, encode_column(y))
        model.fit(counts, encode_column([y[0], *y[2:], y[0]]))
        with pytest.raises(ValueError, match="NaN"):
            model.score(counts, encode_column(y))
    with pytest.raises(ValueError, match="NaN"):
        LDATransformer(2).fit(counts, sample_weight=encode_column([1, None, 2, 2]))


class RecordingRegressor(SLDARegressor):
    calls = []

    def fit(self, X, y, sample_weight=None):
        self.calls.append((y, sample_weight))
        return super().fit(X, y, sample_weight)


@pytest.mark.parametrize("weight_name", ["sample_weight", "importance", None])
def test_out_of_fold_topics_forward_weights_and_groups(weight_name, monkeypatch):
    """`weight_name` is the requested name under metadata routing; None disables routing."""
    monkeypatch.setattr(RecordingRegressor, "calls", [])
    X, _ = make_topic_regression(90, n_words=50, n_topics=3, random_state=0)
    groups = np.arange(90) % 3
    y, estimator = groups + np.linspace(0, 0.5, 90), RecordingRegressor(4)
    with config_context(enable_metadata_routing=weight_name is not None):
        topics = OutOfFoldTopics(estimator, cv=GroupKFold(3))
        if weight_name is None:
            topics.fit_transform(X, y, sample_weight=y + 1, groups=groups)
        else:
            estimator.set_fit_request(sample_weight=weight_name)
            model = make_pipeline(topics, Ridge().set_fit_request(sample_weight=False))
            model.fit(X, y, groups=groups, **{weight_name: y + 1})
    group_counts = [len(np.unique(targets.astype(int))) for targets, _ in estimator.calls]
    assert group_counts == [3, 2, 2, 2]
    for targets, weights in estimator.calls:
        assert_array_equal(weights, targets + 1)
