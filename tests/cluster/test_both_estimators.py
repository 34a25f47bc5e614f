import io
import pickle
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
import skops.io
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import make_blobs
from sklearn.utils import estimator_checks

from sktopic._progress import Progress
from sktopic.cluster import DPPGaussianMixture, DPPKMeans
from sktopic.dpp import gaussian_log_det

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

X = make_blobs(300, n_features=3, centers=3, cluster_std=2, random_state=0)[0]
MODELS = {"k-means": partial(DPPKMeans, random_state=0)} | {
    form: partial(DPPGaussianMixture, covariance_type=form, random_state=0)
    for form in ("full", "diag", "spherical")
}
models = pytest.mark.parametrize("make", MODELS.values(), ids=MODELS)


def means(model):
    return model.cluster_centers_ if isinstance(model, DPPKMeans) else model.means_


def log_det(model):
    spread = model.kernel_scale_**2 if isinstance(model, DPPKMeans) else model.covariances_
    return gaussian_log_det(means(model), spread)[0]


def expected_failures(model):
    reason = "As in KMeans, the random start depends on the order and number of the rows."
    checks = [f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse")]
    return dict.fromkeys(checks, reason) if isinstance(model, DPPKMeans) else {}


@estimator_checks.parametrize_with_checks(
    [DPPKMeans(3), DPPGaussianMixture(2), DPPGaussianMixture(2, covariance_type="diag")],
    expected_failed_checks=expected_failures,
)
def test_common_checks(estimator, check):
    check(estimator)


def test_feature_names_and_pandas_output():
    for model in (DPPKMeans(3), DPPGaussianMixture(2)):
        estimator_checks.check_dataframe_column_names_consistency("model", model)
    estimator_checks.check_transformer_get_feature_names_out_pandas("model", DPPKMeans(3))
    assert list(DPPKMeans(2).set_output(transform="pandas").fit_transform(X)) == [
        "dppkmeans0",
        "dppkmeans1",
    ]


@models
@settings(derandomize=True, database=None, deadline=None, max_examples=30)
@given(
    seed=st.integers(0, 1000),
    k=st.integers(1, 7),
    d=st.integers(1, 4),
    n_distinct=st.sampled_from([1, 3, 10, 1000]),
    diversity=st.sampled_from([1e-6, 0.1, 3, 1e3, 1e10]),
    power=st.sampled_from([0.1, 0.5, 2]),
)
def test_the_objective_never_falls(make, seed, k, d, n_distinct, diversity, power):
    rng = np.random.default_rng(seed)
    points = rng.standard_t(3, (n_distinct, d))[rng.integers(n_distinct, size=60)]
    model = make(k, diversity=diversity, kernel_power=power, max_iter=12, tol=0).fit(points)
    history = model.objective_history_
    assert np.isfinite(history).all()
    assert np.isfinite(means(model)).all()
    assert np.isfinite(model.score(points))
    assert np.diff(history).min(initial=0) >= -1e-9 * np.abs(history).max()


@models
def test_the_log_determinant_rises_with_diversity(make):
    values = [log_det(make(6, diversity=d).fit(X)) for d in (0, 0.01, 0.1, 1, 10, 100)]
    assert np.diff(values).min() > 0


@models
def test_relative_diversity_counts_samples_per_component(make):
    relative = make(6, diversity=0.5).fit(X)
    absolute = make(6, diversity=25, diversity_scale="absolute").fit(X)
    assert relative.diversity_ == absolute.diversity_ == 25
    assert_array_equal(means(relative), means(absolute))


@models
@pytest.mark.parametrize(("scale", "shift"), [(1e-50, 0), (1e-3, 0), (1e50, 0), (1, 1e8)])
def test_defaults_ignore_units_and_origin(make, scale, shift):
    expected, model = make(6).fit(X), make(6).fit(X * scale + shift)
    assert_allclose((means(model) - shift) / scale, means(expected), atol=1e-5)
    assert_array_equal(model.predict(X * scale + shift), expected.predict(X))


@models
def test_coinciding_centres_part(make):
    name = "init" if make.func is DPPKMeans else "means_init"
    assert log_det(make(3, **{name: np.zeros((3, 3))}).fit(X)) > -2


@models
def test_threads_change_nothing(make):
    points = make_blobs(12_000, n_features=3, random_state=0)[0]
    one, three = (make(12, max_iter=3, n_jobs=n).fit(points) for n in (1, 3))
    assert_array_equal(means(one), means(three))
    with ThreadPoolExecutor(8) as pool:
        parts = list(pool.map(three.predict, np.array_split(points, 9)))
    assert_array_equal(np.concatenate(parts), one.predict(points))


@models
def test_containers_agree_and_stay_unchanged(make, tmp_path):
    np.save(tmp_path / "points.npy", X)
    expected, names = means(make(4).fit(X)), ["a", "b", "c"]
    for points in [
        np.load(tmp_path / "points.npy", mmap_mode="r"),
        np.asfortranarray(X),
        X.tolist(),
        pd.DataFrame(X, columns=names),
        pl.DataFrame(X, schema=names),
    ]:
        assert_allclose(means(make(4).fit(points)), expected)
        assert_array_equal(points, X)


@models
def test_saved_models_predict_the_same(make):
    model, file = make(4).fit(X), io.BytesIO()
    joblib.dump(model, file)
    for copy in [
        pickle.loads(pickle.dumps(model)),
        joblib.load(io.BytesIO(file.getvalue())),
        skops.io.loads(skops.io.dumps(model), trusted=[type(model)]),
    ]:
        assert_array_equal(copy.predict(X), model.predict(X))
        assert copy.score(X) == model.score(X)


@models
def test_an_interrupted_refit_leaves_the_last_model(make, monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    model = make(4).fit(X)
    before = model.score(X)
    monkeypatch.setattr(Progress, "update", interrupt)
    with pytest.raises(KeyboardInterrupt):
        model.fit(X[:, :2])
    assert model.score(X) == before


@models
def test_impossible_jobs_are_refused(make):
    with pytest.raises(MemoryError, match="GiB"):
        make(1_000_000).fit(np.zeros((1_000_000, 1)))
    for scale in (1e200, 1e-200):
        with pytest.raises(ValueError, match="Rescale X"):
            make(2).fit(X * scale)


@models
def test_verbose_shows_progress(make, capsys):
    model = make(3, verbose=1).fit(X)
    assert f"{model.n_iter_}/{model.max_iter}" in capsys.readouterr().err
