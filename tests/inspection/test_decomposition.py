import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

from sktopic.inspection import decompose_change
from sktopic.inspection._decomposition import compute_parts

COSTS = np.array([-2.0, -1, 1])


def sample_periods(row_count, seed=0):
    """Topic 0 rises, topic 1 is commoner in a low-rated group that grows, and 0.1 is lost."""
    rng = np.random.default_rng(seed)
    after = rng.random(row_count) < 0.5
    group = (rng.random(row_count) < np.where(after, 0.6, 0.3)).astype(int)
    rates = np.column_stack([0.1 + 0.2 * after, 0.1 + 0.3 * group, np.full(row_count, 0.2)])
    indicators = rng.random((row_count, 3)) < rates
    y = indicators @ COSTS - 0.5 * group - 0.1 * after + rng.normal(0, 0.7, row_count)
    return indicators, y, after, group


def test_parts_and_errors_are_those_of_nested_regressions(known):
    indicators, y, after, group = sample_periods(800)
    frame = pd.DataFrame(indicators * 1.0, columns=list("abc")).assign(y=y, t=after * 1.0, g=group)
    full = smf.ols("y ~ t + C(g) + a + b + c", frame).fit(cov_type="HC2")
    shifts = [smf.ols(f"{name} ~ t + C(g)", frame).fit(cov_type="HC2") for name in "abc"]
    expected = [full.params[name] * s.params["t"] for name, s in zip("abc", shifts, strict=True)]
    change = y[after].mean() - y[~after].mean()
    mix = change - smf.ols("y ~ t + C(g)", frame).fit().params["t"]

    table = pd.DataFrame(decompose_change(known, known.write(indicators), y, after=after, by=group))
    assert table["name"].tolist()[-2:] == ["group mix", "unexplained"]
    rows = table.iloc[[0, 1, 2, -2, -1]]
    assert_allclose(rows["contribution"], [*expected, mix, full.params["t"]])
    assert table["contribution"].sum() == pytest.approx(change)
    assert_allclose(rows["before"][:3], indicators[~after].mean(axis=0))
    assert_allclose(rows["after"][:3], indicators[after].mean(axis=0))
    # The delta method, apart from a covariance that vanishes in expectation.
    errors = [
        np.hypot(full.params[name] * s.bse["t"], s.params["t"] * full.bse[name])
        for name, s in zip("abc", shifts, strict=True)
    ]
    actual = compute_parts(indicators, y[:, None], after, group)[1]
    assert_allclose(actual[[0, 1, 2, 4]], [*errors, full.bse["t"]], rtol=0.03)


@pytest.mark.parametrize("row_count", [200, 2000])
def test_intervals_cover_the_planted_parts(row_count):
    expected, is_covered = np.array([-0.4, 0, 0, 0.3 * (-0.5 - 0.3), -0.1]), []
    for seed in range(1000):
        indicators, y, after, group = sample_periods(row_count, seed)
        parts, errors, freedom = compute_parts(indicators, y[:, None], after, group)
        is_covered.append(np.abs(parts - expected) <= errors * (1.96 + 2.4 / freedom))
    assert_allclose(np.mean(is_covered, axis=0), 0.955, atol=0.025)


def test_without_groups_their_mix_goes_to_the_topics_and_the_rest(known):
    indicators, y, after, _ = sample_periods(20_000)
    table = decompose_change(known, known.write(indicators), y, after=after)
    assert "group mix" not in table["name"]
    assert pl.DataFrame(table).shape == (31, 8)
    assert table["contribution"][0] == pytest.approx(-0.4, abs=0.03)
    assert table["high"][1] < -0.05
    assert table["contribution"].sum() == pytest.approx(y[after].mean() - y[~after].mean())
    assert_allclose([table[key][3:-1] for key in ("contribution", "low", "high")], 0)


def test_two_classes_and_missing_periods(known):
    indicators, y, after, _ = sample_periods(600)
    labels, flags = np.where(y > 0, "yes", "no"), pl.Series([None] * 100 + after[100:].tolist())
    table = decompose_change(known, known.write(indicators), labels, after=flags)
    is_yes, after = y[100:] > 0, after[100:]
    assert table["contribution"].sum() == pytest.approx(
        is_yes[after].mean() - is_yes[~after].mean()
    )


def test_texts_with_one_subject_each(known):
    rng, means = np.random.default_rng(0), np.array([1.5, 3, 4.5])
    subjects = np.r_[rng.choice(3, 2000), rng.choice(3, 2000, p=[0.6, 0.2, 0.2])]
    y, after = means[subjects] + rng.normal(0, 0.5, 4000), np.arange(4000) >= 2000
    table = decompose_change(known, known.write(np.eye(3, dtype=bool)[subjects]), y, after=after)
    shifts = table["after"][:3] - table["before"][:3]
    assert_allclose(table["contribution"][:3], shifts * (means - y.mean()), atol=0.02)
    assert table["high"][0] < 0
    assert table["low"][-1] < 0 < table["high"][-1]


def test_training_documents_get_no_intervals(regressor, reviews):
    with pytest.warns(UserWarning, match="fitted on") as caught:
        table = decompose_change(regressor, reviews.train, reviews.train_stars, after=[0, 1] * 300)
    assert caught[0].filename == __file__
    assert np.isnan(table["low"]).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"after": [True] * 60}, "False for two"),
        ({"after": ["2021", "2022"] * 30}, "True or False"),
        ({"after": [True, False]}, "each of the 60"),
        ({"by": [0, 1] * 30}, "both before and after"),
        ({"y_test": list("abc") * 20}, "one rating or two classes"),
    ],
)
def test_bad_input(known, options, message):
    indicators, y, _, _ = sample_periods(60)
    with pytest.raises(ValueError, match=message):
        decompose_change(
            known, known.write(indicators), **{"y_test": y, "after": [0, 1] * 30} | options
        )
