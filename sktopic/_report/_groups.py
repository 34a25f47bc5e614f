"""The table and the sentences on who raises each topic, and what it costs with them."""

from typing import NamedTuple

import numpy as np

from sktopic._report._findings import Finding, Parts
from sktopic._report._formatter import Formatter, format_name, format_percent, join_items
from sktopic._report._grid import Cell, Grid
from sktopic._report._rankings import select_topics
from sktopic.inspection.summary import MAX_GROUP_COUNT, GroupSummary, TopicSummary

_COLUMN_COUNT = 6
_TOPICS_PER_FINDING = 2


class GroupSection(NamedTuple):
    """`remarks` say what stands out about a topic, by its variable."""

    title: str
    note: str
    grid: Grid
    finding: Finding
    remarks: dict[int, str]


def format_groups(
    groups: GroupSummary, all_labels: list[str], topics: list[TopicSummary], formatter: Formatter
) -> GroupSection:
    """Compare the largest groups on the first of `topics`, and on those where they differ."""
    is_pooled = len(all_labels) > MAX_GROUP_COUNT
    labels = [all_labels[code] for code in groups.order] + ["All others"] * is_pooled
    note = (
        f"The share of each group's {formatter.documents} that raise a topic, in bold where it is "
        "clearly above that of the others."
    )
    if groups.effect is not None:
        note += f" Below it, the difference in {formatter.target} each time, where that is clear."
    if is_pooled:
        note += f" These are the {MAX_GROUP_COUNT} largest of {len(all_labels):,} groups."

    remarks: dict[int, str] = {}
    excess_lines: list[Parts] = []
    effect_lines: list[Parts] = []
    for topic in topics:
        qualifier, sentences = formatter.format_qualifier(topic), []
        if changes := groups.excesses.get(topic.variable):
            shares = [
                (labels[c.is_changed.argmax()], format_percent(c.prevalence)) for c in changes
            ]
            listed = join_items([f"{label} ({share})" for label, share in shares[:3]])
            sentences.append(f"Raised more often for {listed}.")
            text = (
                f"{qualifier} comes up more for {shares[0][0]}: in {shares[0][1]} of "
                f"{formatter.documents}, against {format_percent(changes[0].usual)} elsewhere."
            )
            excess_lines.append([topic, text])
        if groups.effect is not None and topic.variable in groups.costliest:
            group = groups.costliest[topic.variable]
            text = (
                f" matters more for {labels[group]}: "
                f"{formatter.format_amount(groups.effect[topic.variable, group])} each time, "
                f"against {formatter.format_change(abs(topic.effect), signed=False)} overall."
            )
            sentences.append(f"It{text}")
            effect_lines.append([topic, qualifier + text])
        if sentences:
            remarks[topic.variable] = " ".join(sentences)

    lines = excess_lines[:_TOPICS_PER_FINDING] + effect_lines[:1]
    costs = {topic.variable for topic in topics if topic.direction < 0}
    subject = f"None of the {MAX_GROUP_COUNT} largest groups" if is_pooled else "No group"
    if lines and costs and costs.isdisjoint(groups.excesses):
        lines.insert(0, [f"{subject} clearly raises any cost more often than the others."])
    lines = lines or [[f"{subject} clearly differs from the others in what it raises."]]
    title, grid = f"By {formatter.group}", _format_grid(groups, labels, topics, formatter)
    return GroupSection(title, note, grid, Finding(title, lines), remarks)


def _format_grid(
    groups: GroupSummary, labels: list[str], topics: list[TopicSummary], formatter: Formatter
) -> Grid:
    headings = [f"Number of {formatter.documents}"]
    columns = [[Cell(f"{size:,}", size) for size in groups.sizes]]
    if groups.mean_ratings is not None:
        headings.append(f"Average {formatter.target}")
        columns.append([Cell(formatter.format_mean(mean), mean) for mean in groups.mean_ratings])
    shown = select_topics(topics, set(groups.excesses), _COLUMN_COUNT)
    largest = groups.prevalence[[topic.variable for topic in shown]].max(initial=0) or 1
    for topic in shown:
        higher = {change.is_changed.argmax() for change in groups.excesses.get(topic.variable, [])}
        headings.append(format_name(topic.name) + formatter.format_qualifier(topic))
        tone, cells = formatter.get_tone(topic), []
        for group, share in enumerate(groups.prevalence[topic.variable]):
            effect = np.nan if groups.effect is None else groups.effect[topic.variable, group]
            detail = "" if np.isnan(effect) else f"{formatter.format_change(effect)} each"
            text = format_percent(share)
            cells.append(Cell(text, share, share / largest, tone, detail, group in higher))
        columns.append(cells)
    rows = [(label, cells) for label, *cells in zip(labels, *columns, strict=True)]
    return Grid(formatter.group, headings, rows)
