"""Least squares on indicator variables, with tests and intervals that hold for skewed targets."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse, stats

from sktopic.inspection._columns import Controls

Array = np.ndarray

# A column that the others explain to within this part of its variance has no effect of its own.
_COLLINEARITY_TOLERANCE = 1e-9
# One document cannot tell its topic from its noise.
_MIN_DOCUMENT_COUNT = 2
# With fewer residual degrees of freedom, discrete ratings can be fitted exactly by chance.
_MIN_FREEDOM = 8
# Fewer documents without a mention are no reference, if ten times as many would be expected.
_MIN_REFERENCE_COUNT, _MIN_REFERENCE_SHARE = 30, 0.1
# Matches the Edgeworth correction of a t statistic, (2z² + 1) / 3z², at z = 1.96.
_SKEW_FACTOR = 0.75
# In a test, the pooled variance counts as this many documents, and more by the squared skewness.
# They were chosen by simulation, to keep the family-wise error under 5% on discrete targets.
_POOLED_SIZE, _POOLED_SIZE_PER_SKEWNESS = 50, 10
_BISECTION_COUNT = 30
_TINY = 1e-100
# A quantity's variance has no curvature, but with this one the same quadratic can be solved.
_FLAT_CURVATURE = -1e-7


class Differences(NamedTuple):
    """Estimates and HC2 errors of shape (n_variables, n_outputs), and what their intervals need.

    An estimate is one weighted mean of the target less another: in the main, that of the documents
    with a mention and that of the rest. If such a mean is off by d, its variance is ``variance +
    slope * d + curvature * d**2``. These and `freedom` have the two means along a first axis.

    Intervals use the score: a difference is rejected by the variance that it would have if it
    were true. For two proportions that is the method of Miettinen and Nurminen (1985).
    Unlike Wald's, it does not take a few documents without a rare label, or without a large value,
    for certainty. That approximation is poor in the far tail, where corrections for many tests
    lead, so `p_value` comes from `_test_estimates`.
    """

    estimate: Array
    standard_error: Array
    p_value: Array
    variance: Array
    slope: Array
    curvature: Array
    freedom: Array

    @classmethod
    def allocate_unknown(cls, shape: tuple[int, ...]) -> "Differences":
        return cls(*np.full((3, *shape), np.nan), *np.full((4, 2, *shape), np.nan))

    def assign_cells(self, index: tuple[Any, ...], part: "Differences") -> None:
        for array, values in zip(self, part, strict=True):
            array[(..., *index)] = values

    def compute_margins(self, confidence: float) -> tuple[Array, Array]:
        """Return how far the intervals extend below and above the estimates."""
        variance = self.variance.sum(axis=0)
        shares = self.variance / variance.clip(_TINY)
        freedom = 1 / (shares**2 / self.freedom).sum(axis=0).clip(_TINY)
        critical = stats.t.ppf((1 + confidence) / 2, freedom) ** 2
        # The likeliest way to be off by d shifts each mean by its variance over a multiplier m,
        # and the squared score is then d / m. Find the m at which that is critical.
        slopes = np.stack([self.slope, -self.slope])
        slopes[:, 0] *= -1
        scale = (np.sqrt(variance) + np.abs(self.slope).sum(axis=0)).clip(_TINY)
        multiplier = np.stack([scale, scale])
        for step in 8 * 0.5 ** np.arange(_BISECTION_COUNT):
            linear = slopes - multiplier[:, None]
            roots = linear + np.sqrt(linear**2 - 4 * self.curvature * self.variance)
            is_beyond = (roots / (-2 * self.curvature)).sum(axis=1) > critical * multiplier
            multiplier *= np.exp(np.where(is_beyond, step, -step))
        below, above = critical * multiplier
        return below, above


def estimate_differences(
    indicators: Array, is_verdict: Array, outputs: Array, controls: Controls
) -> Differences:
    """Regress `outputs` on the controls and on all indicators but the verdicts.

    Each verdict is then added to that regression on its own. So is each indicator of a partition,
    to a regression without the partition. An indicator that does not vary on its own gets NaN.
    """
    result = Differences.allocate_unknown((indicators.shape[1], outputs.shape[1]))
    is_varying = find_varying_columns(indicators)
    if not is_varying.any():
        return result
    is_joint = is_varying & ~is_verdict
    is_exclusive = find_partition(indicators, is_joint)

    design = Design(np.hstack([indicators[:, is_joint], controls.numbers]), controls.levels)
    if design.freedom >= _MIN_FREEDOM:
        columns = np.flatnonzero(design.is_estimable[: is_joint.sum()] & ~is_exclusive[is_joint])
        weights, residuals = design.compute_weights(columns), design.compute_residuals(outputs)
        part = _summarize_weights(weights, outputs, residuals, design.leverages, design.freedom)
        result.assign_cells((np.flatnonzero(is_joint)[columns], slice(None)), part)
        _estimate_separately(result, design, indicators, is_varying & is_verdict, outputs)
    if is_exclusive.any():
        others = np.hstack([indicators[:, is_joint & ~is_exclusive], controls.numbers])
        design = Design(others, controls.levels)
        _estimate_separately(result, design, indicators, is_exclusive, outputs)
    return result


def find_varying_columns(indicators: Array) -> Array:
    counts = np.count_nonzero(indicators, axis=0)
    return np.minimum(counts, len(indicators) - counts) >= _MIN_DOCUMENT_COUNT


def find_partition(indicators: Array, is_candidate: Array) -> Array:
    """Flag the indicators that sum to 1 in nearly every document, as when each has one subject.

    An effect is measured against documents that lack the indicator and are otherwise alike. There
    are none here, so these indicators can only be compared with one another.
    """
    columns = indicators[:, is_candidate].astype(np.float64)
    counts, is_exclusive = columns.sum(axis=0), np.zeros_like(is_candidate)
    coefficients = np.linalg.pinv(columns.T @ columns, 1e-10, hermitian=True) @ counts
    # The residual of a column of ones is the effective number of documents without a mention.
    reference_count = len(columns) - coefficients @ counts
    expected_count = len(columns) / (1 + (counts / (len(columns) - counts)).sum())
    if reference_count < min(_MIN_REFERENCE_COUNT, _MIN_REFERENCE_SHARE * expected_count):
        # Two variables that always come together in one subject have 0.5 each.
        is_exclusive[is_candidate] = coefficients > 0.2
    return is_exclusive


class Design:
    """Least squares on some columns and on an intercept for each of the `levels`."""

    def __init__(self, columns: Array, levels: Array) -> None:
        row_count = len(levels)
        _, self._levels, sizes = np.unique(levels, return_inverse=True, return_counts=True)
        entries = 1 / sizes[self._levels], self._levels, np.arange(row_count + 1)
        self._averaging = sparse.csr_array(entries).T
        centered = self._center_columns(columns)
        variances, axes = np.linalg.eigh(centered.T @ centered)
        kept = variances > _COLLINEARITY_TOLERANCE * row_count
        self._whitening = axes[:, kept] / np.sqrt(variances[kept])
        self._basis = centered @ self._whitening
        self.is_estimable = np.square(axes[:, ~kept]).sum(axis=1) < _COLLINEARITY_TOLERANCE
        self.leverages = np.einsum("ij,ij->i", self._basis, self._basis) + entries[0]
        self.freedom = row_count - len(sizes) - int(kept.sum())

    def _center_columns(self, values: Array) -> Array:
        means = self._averaging @ values
        return values - (means if len(means) == 1 else means[self._levels])

    def compute_residuals(self, values: Array) -> Array:
        centered = self._center_columns(values)
        return centered - self._basis @ (self._basis.T @ centered)

    def compute_weights(self, columns: Array) -> Array:
        """Return what to multiply the target by to get the coefficients of these columns."""
        return self._basis @ self._whitening[columns].T


def inflate_residuals(residuals: Array, leverages: Array) -> Array:
    """Restore the part of each row's noise that the fit has absorbed (HC2)."""
    return residuals / np.sqrt((1 - leverages).clip(_COLLINEARITY_TOLERANCE))[:, None]


def _estimate_separately(
    result: Differences, design: Design, indicators: Array, is_selected: Array, outputs: Array
) -> None:
    """Add each selected indicator to `design` on its own, and record its coefficient."""
    if design.freedom <= _MIN_FREEDOM:
        return
    residuals = design.compute_residuals(outputs)
    for variables in np.flatnonzero(is_selected)[:, None]:
        column = design.compute_residuals(indicators[:, variables].astype(np.float64))
        if (size := np.square(column).sum()) > _COLLINEARITY_TOLERANCE * len(column):
            weights = column / size
            remaining = residuals - column * (weights.T @ residuals)
            leverages = design.leverages + (column * weights)[:, 0]
            part = _summarize_weights(weights, outputs, remaining, leverages, design.freedom - 1)
            result.assign_cells((variables, slice(None)), part)


def _summarize_weights(
    weights: Array, outputs: Array, residuals: Array, leverages: Array, freedom: int
) -> Differences:
    squares, noise = np.square(residuals), np.square(inflate_residuals(residuals, leverages))
    pooled = squares.sum(axis=0) / freedom
    # How fast the variance grows with the mean.
    skew = np.einsum("ij,ij->j", residuals, squares) / (pooled * freedom).clip(_TINY)
    lowest, highest = outputs.min(axis=0), outputs.max(axis=0)
    is_binary = ((outputs == lowest) | (outputs == highest)).all(axis=0)
    # A label that all documents have, or that none has, might have been otherwise.
    lowest = lowest - ((lowest == highest) & (lowest > 0))
    span = np.where(lowest == highest, 1, highest - lowest)
    sides, robust_variance = [], np.zeros((weights.shape[1], outputs.shape[1]))
    for side in np.maximum(weights, 0), np.maximum(-weights, 0):
        # A mean that is off shifts each of its documents in proportion to the document's weight.
        powers = np.square(side)
        cubes = powers * side
        power, cube = powers.sum(axis=0)[:, None], cubes.sum(axis=0)[:, None]
        size = power**2 / np.einsum("ij,ij->j", powers, powers)[:, None]
        variance = powers.T @ noise
        robust_variance += variance
        rate = ((cubes.T @ outputs / cube - lowest) / span).clip(0, 1)
        binary = variance, cube / power * span * (1 - 2 * rate), -1 / size, np.inf
        # One document's worth of the pooled noise keeps a few equal ratings from being certain.
        shrunk = (size * variance + power * pooled) / (size + 1)
        quantity = (
            shrunk,
            cube / power * _SKEW_FACTOR * skew,
            _FLAT_CURVATURE,
            np.minimum(size, freedom),
        )
        choices = zip(binary, quantity, strict=True)
        sides.append(np.broadcast_arrays(*(np.where(is_binary, *pair) for pair in choices)))
    estimate = weights.T @ (outputs - outputs[0])
    p_value = _test_estimates(estimate, weights, robust_variance, pooled, skew, freedom)
    return Differences(estimate, np.sqrt(robust_variance), p_value, *np.stack(sides, axis=1))


def _test_estimates(
    estimate: Array,
    weights: Array,
    robust_variance: Array,
    pooled: Array,
    skew: Array,
    freedom: int,
) -> Array:
    """Return Wald's p-values, by the robust variance but at least its blend with the pooled one.

    The robust variance of a few documents is often far too small, above all if the target is
    skewed. Few degrees of freedom also keep those documents from reaching the far tail.
    """
    powers = np.square(weights)
    power = powers.sum(axis=0)[:, None]
    size = power**2 / np.einsum("ij,ij->j", powers, powers)[:, None]
    pooled_size = _POOLED_SIZE + _POOLED_SIZE_PER_SKEWNESS * skew**2 / pooled.clip(_TINY)
    blend = (size * robust_variance + pooled_size * power * pooled) / (size + pooled_size)
    scores = np.abs(estimate) / np.sqrt(np.maximum(robust_variance, blend)).clip(_TINY)
    return 2 * stats.t.sf(scores, np.minimum(2 * size, freedom))
