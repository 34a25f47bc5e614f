"""What changes over time: the prevalences within groups, and the mean rating."""

from typing import NamedTuple

import numpy as np
from scipy import stats

from sktopic.inspection._changes import Change, find_trends_within_groups
from sktopic.inspection._counts import CellCounts, count_mentions
from sktopic.inspection._decomposition import compute_parts
from sktopic.inspection._periods import Periods
from sktopic.inspection.summary._corpus import CorpusSummary

Array = np.ndarray

# The mean of fewer ratings is too far from normal for the test of a step.
_MIN_SIDE_SIZE = 30


class TrendSummary(NamedTuple):
    """The counts of each period over all groups, and each variable's change within the groups."""

    cells: CellCounts
    changes: dict[int, Change]


class RatingShift(NamedTuple):
    """A step in the mean rating from `period` on, and its clear parts in that direction.

    `parts` are by variable, the largest first; the key None is the mix of groups.
    """

    period: int
    before: float
    after: float
    parts: dict[int | None, float]


def summarize_trends(summary: CorpusSummary, periods: Periods) -> TrendSummary:
    groups = _get_group_codes(summary)
    changes = find_trends_within_groups(count_mentions(summary.mentions, groups, periods.codes))
    cells = count_mentions(summary.mentions, np.zeros_like(groups), periods.codes)
    return TrendSummary(cells, {change.variable: change for change in changes})


def find_rating_shift(summary: CorpusSummary, periods: Periods) -> RatingShift | None:
    """Decompose the clearest step in the held-out ratings, if it is clear among all the steps."""
    if summary.rating is None or not summary.has_intervals:
        return None
    rows = summary.test_rows
    rows = rows[(periods.codes[rows] >= 0) & ~np.isnan(summary.rating[rows])]
    codes, ratings = periods.codes[rows], summary.rating[rows]
    sizes = np.bincount(codes).cumsum()
    steps = np.flatnonzero(np.minimum(sizes, len(rows) - sizes) >= _MIN_SIDE_SIZE)
    if not len(steps) or not np.ptp(ratings):
        return None
    # Ranks keep a few extreme ratings from making a step.
    sums = np.bincount(codes, stats.zscore(stats.rankdata(ratings))).cumsum()[steps]
    scores = np.abs(sums) / np.sqrt(sizes[steps] * (1 - sizes[steps] / len(rows)))
    if 2 * stats.norm.sf(scores.max()) * len(steps) >= 0.05:
        return None
    is_after, groups = codes > steps[scores.argmax()], _get_group_codes(summary)[rows]
    before, after, clear_parts = ratings[~is_after].mean(), ratings[is_after].mean(), {}
    if len(np.intersect1d(groups[is_after], groups[~is_after])):
        variables = np.flatnonzero(~summary.mentions.is_verdict)
        indicators = summary.mentions.indicators[rows][:, variables]
        parts, errors, freedom = compute_parts(indicators, ratings[:, None], is_after, groups)
        margins = errors * stats.t.isf(0.025 / len(parts), freedom) + 1e-9 * abs(after - before)
        keys = [*variables.tolist(), None]
        for index in np.argsort(-np.abs(parts[:-1])):
            if np.sign(after - before) * parts[index] > margins[index]:
                clear_parts[keys[index]] = parts[index]
    return RatingShift(int(codes[is_after].min()), before, after, clear_parts)


def _get_group_codes(summary: CorpusSummary) -> Array:
    """Documents without a group form one of their own."""
    return np.zeros(summary.row_count, int) if summary.groups is None else summary.groups.codes + 1
