"""The charts and the sentences on what changes over time."""

from typing import NamedTuple

import numpy as np

from sktopic._report._findings import Finding, Parts
from sktopic._report._formatter import Formatter, format_percent
from sktopic._report._rankings import select_topics
from sktopic.inspection.summary import (
    CorpusSummary,
    Periods,
    TopicSummary,
    find_rating_shift,
    summarize_trends,
)

_CHART_COUNT = 6
_TOPICS_PER_FINDING = 2
# A chart has no room for more, and every topic has one.
_MAX_POINT_COUNT = 60
_WIDTH, _HEIGHT = 300, 100
# In fewer documents, a share says more about chance than about the period.
_MIN_PERIOD_SIZE = 20
_CHANGE_TEMPLATES = {
    "rise": "has grown, from {usual} of {documents} to {now} since {period}",
    "fall": "has shrunk, from {usual} of {documents} to {now} since {period}",
    "spike": "spiked at {now} of {documents} ({period}), against {usual} at other times",
    "dip": "dipped to {now} of {documents} ({period}), against {usual} at other times",
}


class Chart(NamedTuple):
    """The points of an SVG line and its band, the label at the top, and where a change is."""

    line: str
    band: str
    top: str
    change: int | None


class TrendSection(NamedTuple):
    """`charts` and `remarks` are by variable."""

    note: str
    topics: list[TopicSummary]
    charts: list[Chart]
    first: str
    last: str
    finding: Finding
    remarks: dict[int, str]


def format_trends(
    summary: CorpusSummary,
    periods: Periods,
    labels: list[str],
    topics: list[TopicSummary],
    formatter: Formatter,
) -> TrendSection:
    cells, changes = summarize_trends(summary, periods)
    starts = {variable: int(change.is_changed.argmax()) for variable, change in changes.items()}
    within = "" if summary.groups is None else f", for the same mix of {formatter.group}"
    texts = {
        variable: _CHANGE_TEMPLATES[change.kind].format(
            usual=format_percent(change.usual),
            now=format_percent(change.prevalence),
            period=labels[starts[variable]],
            documents=formatter.documents,
        )
        + f"{within}."
        for variable, change in changes.items()
    }

    drawn = np.flatnonzero(cells.sizes >= min(_MIN_PERIOD_SIZE, np.median(cells.sizes)))
    note = f"The share of {formatter.documents} that raise each topic, with its 95% range."
    note += " A dotted line marks a change." * bool(changes)
    causes = "the length of the texts" + " or the mix of groups" * bool(within)
    note += f" A line can also move with {causes}, which does not count as a change."
    if len(drawn) < len(labels):
        note += f" Periods with very few {formatter.documents} are not drawn."
    if len(drawn) > _MAX_POINT_COUNT:
        drawn = drawn[-_MAX_POINT_COUNT:]
        note += f" These are the last {_MAX_POINT_COUNT} periods; changes are looked for in all."
    # A period without documents leaves its gap.
    times = periods.starts[drawn].astype(np.int64)
    indices = {period: index for index, period in enumerate(drawn.tolist())}
    series = np.stack([cells.prevalence, *cells.compute_intervals()], axis=1)[:, :, drawn]
    charts = [
        _draw_chart(times, indices.get(starts.get(k, -1)), *own) for k, own in enumerate(series)
    ]

    # A cost that grows comes first; other changes follow in the order of the topics.
    costs = {topic.variable for topic in topics if formatter.get_tone(topic) == "cost"}
    growing = {k for k in costs & changes.keys() if changes[k].kind in ("rise", "spike")}
    changed = [topic for topic in topics if topic.variable in changes]
    reported = sorted(changed, key=lambda t: t.variable not in growing)[:_TOPICS_PER_FINDING]
    lines: list[Parts] = [
        [topic, f"{formatter.format_qualifier(topic)} {texts[topic.variable]}"]
        for topic in reported
    ]
    if reported and costs and not growing:
        lines.insert(0, [f"No {'cost' if summary.has_effects else 'complaint'} has clearly grown."])
    steady = "No topic has clearly grown or shrunk."
    if len(labels) == 1:
        steady = f"All {formatter.documents} are from one period, so there is no trend to show."
    ordered = reported + [topic for topic in topics if topic not in reported]
    return TrendSection(
        note,
        select_topics(ordered, set(changes), _CHART_COUNT),
        charts,
        labels[drawn[0]],
        labels[drawn[-1]],
        Finding("Over time", lines or [[steady]]),
        {variable: f"It {text}" for variable, text in texts.items()},
    )


def describe_rating_shift(
    summary: CorpusSummary, periods: Periods, labels: list[str], formatter: Formatter
) -> list[Finding]:
    """Say how the mean rating has moved and why, if it clearly has."""
    if (shift := find_rating_shift(summary, periods)) is None:
        return []
    has_risen = shift.after > shift.before
    parts: Parts = [
        f"The average {'' if formatter.is_unit else formatter.target + ' '}has "
        f"{'risen' if has_risen else 'fallen'} from {formatter.format_mean(shift.before)} to "
        f"{formatter.format_mean(shift.after)}{f' {formatter.target}' * formatter.is_unit} since "
        f"{labels[shift.period]}."
    ]
    for index, (variable, part) in enumerate(list(shift.parts.items())[: _TOPICS_PER_FINDING + 1]):
        size = formatter.format_total(abs(part), signed=False)
        parts.append(f", {size} with " if index else f" Of that, {size} goes with ")
        if variable is None:
            parts.append(f"the mix of {formatter.group}")
        else:
            topic = summary.topics[variable]
            parts += [topic, formatter.format_qualifier(topic)]
    parts.append("." if shift.parts else " No one topic clearly accounts for it.")
    tone = "like" if has_risen == summary.higher_is_better else "cost"
    return [Finding("The average", [parts], tone)]


def _draw_chart(
    times: np.ndarray, change: int | None, middle: np.ndarray, low: np.ndarray, high: np.ndarray
) -> Chart:
    # The band of a small period is cut off, so that it does not flatten the line.
    largest = max(1.1 * middle.max(), np.quantile(high, 0.75), 0.01)
    step = 0.01 if largest < 0.1 else 0.05
    top = min(step * np.ceil(largest / step), 1)
    if len(times) == 1:
        times, middle, low, high = np.arange(2), *np.tile([middle, low, high], 2)
    x = (_WIDTH * (times - times[0]) / np.ptp(times)).round().astype(int).tolist()

    def format_points(shares: np.ndarray) -> list[str]:
        y = (_HEIGHT * (1 - shares / top).clip(0)).round().astype(int).tolist()
        return [f"{across},{down}" for across, down in zip(x, y, strict=True)]

    line, band = format_points(middle), format_points(high) + format_points(low)[::-1]
    return Chart(
        " ".join(line), " ".join(band), f"{top:.0%}", None if change is None else x[change]
    )
