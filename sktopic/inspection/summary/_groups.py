"""Each group's prevalences and effects, and those that stand out."""

from typing import NamedTuple

import numpy as np
from scipy import stats

from sktopic.inspection._changes import Change, find_group_differences
from sktopic.inspection._columns import Categories
from sktopic.inspection._counts import count_mentions
from sktopic.inspection.summary._corpus import MIN_MENTION_COUNT, Z_95, CorpusSummary

Array = np.ndarray

MAX_GROUP_COUNT = 50


class GroupSummary(NamedTuple):
    """The largest groups, whose codes are `order`, followed by the pool of any others.

    `prevalence` and `effect` have shape (n_variables, n_groups); an effect that is not clear is
    NaN. By variable, `excesses` are the groups with a higher prevalence, the clearest first, and
    `costliest` is the group in which the effect most surely exceeds the overall one.
    """

    order: Array
    sizes: Array
    mean_ratings: Array | None
    prevalence: Array
    effect: Array | None
    excesses: dict[int, list[Change]]
    costliest: dict[int, int]


def summarize_groups(summary: CorpusSummary, groups: Categories) -> GroupSummary:
    order = np.argsort(-np.bincount(groups.codes[groups.codes >= 0]), kind="stable")
    ranks = np.argsort(order).clip(None, MAX_GROUP_COUNT)
    codes = np.where(groups.codes < 0, -1, ranks[groups.codes])
    cells = count_mentions(summary.mentions, codes, np.zeros_like(codes))
    excesses: dict[int, list[Change]] = {}
    for change in find_group_differences(cells):
        # The pooled remainder is no group that anyone could act on.
        if change.kind == "higher" and change.is_changed.argmax() < MAX_GROUP_COUNT:
            excesses.setdefault(change.variable, []).append(change)
    means = effect = None
    costliest: dict[int, int] = {}
    if summary.rating is not None:
        known = (codes >= 0) & ~np.isnan(summary.rating)
        counts = np.bincount(codes[known], minlength=len(cells.sizes))
        sums = np.bincount(codes[known], summary.rating[known], len(cells.sizes))
        means = sums / np.where(counts, counts, np.nan)
        if summary.has_intervals:
            effect, costliest = _compare_effects(summary, Categories(cells.groups, codes))
    order = order[:MAX_GROUP_COUNT]
    return GroupSummary(order, cells.sizes, means, cells.prevalence, effect, excesses, costliest)


def _compare_effects(summary: CorpusSummary, groups: Categories) -> tuple[Array, dict[int, int]]:
    effects = summary.estimate_effects(groups)
    # Two reviews that happen to agree can have a narrow interval.
    has_enough = (effects.prevalence * effects.sizes).round() >= MIN_MENTION_COUNT
    effect = np.where(summary.find_clear_effects(effects) & has_enough, effects.effect, np.nan)
    # The group that is named is the most extreme of many, so the intervals allow for them all.
    widening = stats.norm.isf(0.025 / effect[..., 0].size) / Z_95
    bounds = effect + widening * (np.where(effect > 0, effects.low, effects.high) - effect)
    is_heterogeneous, costliest = effects.find_heterogeneous(0.95)[:, 0, 0], {}
    for topic in summary.topics:
        if topic.is_clear and is_heterogeneous[topic.variable]:
            ratios = np.nan_to_num(bounds[topic.variable, :MAX_GROUP_COUNT, 0] / topic.effect)
            if ratios.max() > 1:
                costliest[topic.variable] = int(ratios.argmax())
    return effect[..., 0], costliest
