"""The changes in prevalence that chance does not explain."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse, special, stats

from sktopic._sklearn import validate_params
from sktopic.inspection._columns import list_column_names, to_array
from sktopic.inspection._counts import CellCounts
from sktopic.inspection._effects import CONFIDENCE
from sktopic.inspection._layout import encode_variables, take_rows

Array = np.ndarray

# A mention may take several keywords, so its rate can grow faster than the texts' length.
_LENGTH_EXPONENT = 1.5


class Change(NamedTuple):
    """A difference of one variable between the cells that are `is_changed` and all others."""

    variable: int
    is_changed: Array
    kind: str
    usual: float
    prevalence: float
    p_value: float


@validate_params({"confidence": CONFIDENCE}, prefer_skip_nested_validation=True)
def topic_changes(prevalence: Any, *, confidence: float = 0.95) -> dict[str, Any]:
    """List the changes over time, or the differences between groups, that stand out.

    Among twenty topics and a dozen periods, some intervals miss each other by chance. This allows
    for every topic, group and period that was looked at. A change over time is looked for within
    each group, and must be larger than a change in the texts' length could explain.

    Parameters
    ----------
    prevalence : dict of columns or data frame
        The result of `topic_prevalence`, with `by` or `time`.
    confidence : float, default=0.95
        If nothing changes, the table is empty with at least this probability.

    Returns
    -------
    dict of columns
        ``topic``, ``name``, ``polarity``, ``group`` and ``period`` as in `prevalence`, the kind of
        ``change``, the topic's ``prevalence`` there and its ``usual`` one, and the adjusted
        ``p_value``. The clearest comes first. With periods, a topic has at most one change in
        each group:

        - "rise" or "fall": from ``period`` on, against the periods before. Of a gradual change,
          this is the split that shows it best.
        - "spike" or "dip": in that period, against all others.

        Without periods, it is "higher" or "lower" in a group than in all others.

    Examples
    --------
    >>> table = {"topic": [0] * 4, "name": ["delays"] * 4, "period": [2021, 2022, 2023, 2024]}
    >>> table |= {"prevalence": [0.1, 0.1, 0.2, 0.2], "n_documents": [500] * 4}
    >>> changes = topic_changes(table)
    >>> changes["change"].tolist(), changes["period"].tolist(), changes["usual"].tolist()
    (['rise'], [2023], [0.1])
    """
    keys = list_column_names(prevalence) or list(prevalence)
    if "n_documents" not in keys or "effect" in keys or not {"group", "period"} & set(keys):
        raise ValueError("topic_changes takes the result of topic_prevalence with by= or time=.")
    table = {key: np.array(to_array(prevalence[key]).tolist()) for key in keys}
    found = sorted(_find_table_changes(table, confidence), key=lambda pair: pair[1].p_value)
    label_keys = [key for key in ("topic", "name", "polarity", "group", "period") if key in table]
    first_rows = np.array([rows[0] for rows, _ in found], dtype=np.intp)
    result = take_rows({key: table[key] for key in label_keys}, first_rows)
    result["change"] = np.array([change.kind for _, change in found], dtype=str)
    for key in "usual", "prevalence", "p_value":
        result[key] = np.array([getattr(change, key) for _, change in found], dtype=float)
    return result


def mark_changes(table: Mapping[str, Any], confidence: float) -> Array:
    """Return for each row of a table of prevalences the change that it is part of, or ""."""
    marks = np.full(len(table["topic"]), "", dtype="U6")
    for rows, change in _find_table_changes(table, confidence):
        marks[rows] = change.kind
    return marks


def _find_table_changes(
    table: Mapping[str, Any], confidence: float
) -> Iterator[tuple[Array, Change]]:
    """Yield each change with its rows. Over time, each variable in each group is one series."""
    has_periods, series = "period" in table, encode_variables(table)
    if has_periods and "group" in table:
        labels, codes = np.unique(table["group"], return_inverse=True)
        series = series * len(labels) + codes
    cells = np.unique(table["period" if has_periods else "group"], return_inverse=True)[1]
    order = np.lexsort([cells, series])
    _, starts, lengths = np.unique(series[order], return_index=True, return_counts=True)
    sizes = table["n_documents"].astype(np.float64)
    counts, text_lengths = (table["prevalence"] * sizes).round(), table.get("text_length", sizes**0)
    # Series of one length are tested together.
    for length in np.unique(lengths[lengths > 1]):
        rows = order[starts[lengths == length, None] + np.arange(length)]
        correction = int((lengths > 1).sum())
        if has_periods:
            expected = _compute_expected_counts(counts[rows], sizes[rows])
            totals = text_lengths[rows] * sizes[rows]
            exposure = (totals + 1) / (_compute_expected_counts(totals, sizes[rows]) + 1)
            changes = _test_periods(counts[rows], sizes[rows], expected, exposure, correction)
        else:
            changes = _test_groups(counts[rows], sizes[rows], correction)
        for change in changes:
            if change.p_value < 1 - confidence:
                yield rows[change.variable, change.is_changed], change


def find_group_differences(cells: CellCounts, confidence: float = 0.95) -> list[Change]:
    """Compare each cell with all others, the clearest difference first."""
    sizes = np.broadcast_to(cells.sizes, cells.counts.shape)
    changes = _test_groups(cells.counts, sizes, int(cells.counts.any(axis=1).sum()))
    return sorted((c for c in changes if c.p_value < 1 - confidence), key=lambda c: c.p_value)


def find_trends_within_groups(cells: CellCounts, confidence: float = 0.95) -> list[Change]:
    """Test each variable once over all groups, against the rates and lengths of each cell's group.

    `is_changed` has an entry for each period up to the last. The two prevalences are averaged over
    the groups with the weights of Mantel and Haenszel, so they refer to the same mix of groups.
    """
    by_group, by_period = (
        sparse.csr_array((np.ones(len(codes)), (np.arange(len(codes)), codes)))
        for codes in (np.unique(cells.groups, return_inverse=True)[1], cells.periods)
    )
    group_sizes = cells.sizes @ by_group
    expected, expected_lengths = (
        ((values @ by_group / group_sizes) @ by_group.T * cells.sizes) @ by_period
        for values in (cells.counts, cells.other_lengths)
    )
    exposure = (cells.other_lengths @ by_period + 1) / (expected_lengths + 1)
    sizes = np.broadcast_to(cells.sizes @ by_period, expected.shape)
    correction = int(cells.counts.any(axis=1).sum())
    changes = []
    for change in _test_periods(cells.counts @ by_period, sizes, expected, exposure, correction):
        sides = change.is_changed[cells.periods] == np.array([[False], [True]])
        counts, totals = (
            (sides * v) @ by_group for v in (cells.counts[change.variable], cells.sizes)
        )
        weights = totals.prod(axis=0) / group_sizes
        if change.p_value < 1 - confidence and weights.any():
            usual, prevalence = (counts / totals.clip(1)) @ weights / weights.sum()
            changes.append(change._replace(usual=usual, prevalence=prevalence))
    return changes


def _compute_expected_counts(counts: Array, sizes: Array) -> Array:
    return sizes * counts.sum(axis=1, keepdims=True) / sizes.sum(axis=1, keepdims=True)


def _test_groups(counts: Array, sizes: Array, correction: int) -> Iterator[Change]:
    """Yield the cells that differ from the rest of their row with a corrected p-value below 1."""
    cells = np.arange(counts.shape[1])
    scores = _score_parts(counts, _compute_expected_counts(counts, sizes), sizes, np.asarray)
    # With two groups, the two comparisons are the same one.
    correction *= len(cells) if len(cells) > 2 else 1
    p_values = 2 * stats.norm.sf(np.abs(scores)) * correction
    for row, cell in np.argwhere((p_values < 1) & (scores != 0)).tolist():
        kind = "higher" if scores[row, cell] > 0 else "lower"
        yield _describe_change(counts, sizes, row, cells == cell, kind, p_values[row, cell])


def _test_periods(
    counts: Array, sizes: Array, expected: Array, exposure: Array, correction: int
) -> Iterator[Change]:
    """Yield each row's clearest step or single period, if its corrected p-value is below 1.

    `exposure` is the texts' length relative to the expected one. A score counts only as far as it
    holds both per document, which padding cannot move, and against the rate of texts of that
    length, which longer texts on the same subjects cannot.
    """
    cells = np.arange(counts.shape[1])
    if len(cells) < 2:
        return

    def sum_parts(values: Array) -> Array:
        # The first or last period alone is a step too.
        return np.hstack([values[:, :0:-1].cumsum(axis=1)[:, ::-1], values[:, 1:-1]])

    adjusted = sizes * (1 - (1 - expected / sizes.clip(1)).clip(0) ** exposure**_LENGTH_EXPONENT)
    adjusted *= (counts.sum(axis=1) / adjusted.sum(axis=1).clip(1e-300))[:, None]
    per_document, per_length = (
        _score_parts(counts, own, sizes, sum_parts)
        for own in (expected, adjusted.clip(None, sizes))
    )
    scores = np.median([per_document, per_length, 0 * per_length], axis=0)
    p_values = 2 * stats.norm.sf(np.abs(scores).max(axis=1)) * scores.shape[1] * correction
    for row in np.flatnonzero((p_values < 1) & scores.any(axis=1)).tolist():
        part = np.abs(scores[row]).argmax()
        if part < len(cells) - 1:
            is_changed, kinds = cells > part, ("fall", "rise")
        else:
            is_changed, kinds = cells == part - len(cells) + 2, ("dip", "spike")
        kind = kinds[int(scores[row, part] > 0)]
        yield _describe_change(counts, sizes, row, is_changed, kind, p_values[row])


def _describe_change(
    counts: Array, sizes: Array, row: int, is_changed: Array, kind: str, p_value: float
) -> Change:
    usual, now = (counts[row] @ mask / (sizes[row] @ mask) for mask in (~is_changed, is_changed))
    return Change(row, is_changed, kind, usual, now, p_value)


def _score_parts(
    counts: Array, expected: Array, sizes: Array, sum_parts: Callable[[Array], Array]
) -> Array:
    """Return the z-score of each part of a row's cells against the rest.

    It is the signed root of the G statistic after a continuity correction, which follows Fisher's
    exact test far into the tails, where the many corrections for multiplicity lead.
    """
    count, size = counts.sum(axis=1, keepdims=True), sizes.sum(axis=1, keepdims=True)
    hits, trials = sum_parts(expected), sum_parts(sizes)
    excess = sum_parts(counts) - hits
    excess = np.sign(excess) * (np.abs(excess) - 0.5).clip(0)
    table = np.stack([hits, size - count - trials + hits, count - hits, trials - hits]).clip(1e-9)
    observed = (table + np.array([1, 1, -1, -1])[:, None, None] * excess).clip(0)
    return np.sign(excess) * np.sqrt(2 * special.kl_div(observed, table).sum(axis=0).clip(0))
