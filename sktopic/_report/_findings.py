"""The sentences that open the report."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from sktopic._report._formatter import Formatter, format_name, format_percent
from sktopic._report._rankings import Ranking, get_verb
from sktopic.inspection.summary import CorpusSummary, TopicSummary

_TOPICS_PER_FINDING = 3
_TOO_CLOSE = "The order is uncertain: the first two are too close to call."
Parts = list[str | TopicSummary]


class Finding(NamedTuple):
    """Sentences under a short heading. On the page, the topics among their parts are links."""

    heading: str
    lines: list[Parts]
    tone: str = ""

    def iter_sentences(self) -> Iterator[str]:
        for line in self.lines:
            yield "".join(p if isinstance(p, str) else f"“{format_name(p.name)}”" for p in line)


def iter_main_findings(
    summary: CorpusSummary, rankings: Sequence[Ranking], formatter: Formatter
) -> Iterator[Finding]:
    leading = [ranking for ranking in rankings if ranking.is_leading and ranking.has_effects]
    if summary.has_effects and formatter.has_labels:
        yield from (_describe_signs(summary, ranking.topics, formatter) for ranking in leading)
        if not leading:
            yield Finding("No clear sign", [["No subject clearly points to one class."]])
    elif summary.has_effects:
        topics = [topic for ranking in leading for topic in ranking.topics]
        if costs := [topic for topic in topics if topic.direction < 0]:
            yield from _describe_costs(summary, costs, formatter)
        else:
            verb, row_count = (
                "lowers" if summary.higher_is_better else "raises",
                len(summary.test_rows),
            )
            verdict = f"No subject clearly {verb} {formatter.definite_target}."
            caveat = f"It may take more than {row_count:,} {formatter.documents} to show one."
            yield Finding("No clear cost", [[verdict], [caveat]])
        if gains := [topic for topic in topics if topic.direction > 0]:
            yield _describe_gains(gains, formatter)
    if summary.target is None or not leading:
        yield from _describe_themes(summary, formatter)


def _describe_costs(
    summary: CorpusSummary, costs: list[TopicSummary], formatter: Formatter
) -> Iterator[Finding]:
    first, *others = costs[:_TOPICS_PER_FINDING]
    total, average = formatter.format_total(first.size, signed=False), "the average"
    if formatter.is_unit:
        total += f" {formatter.target}"
    else:
        average += f" {formatter.target}"
    if summary.rating is not None:
        average += f" of {formatter.format_mean(float(np.nanmean(summary.rating)))}"
    in_total = f"takes {total} off {average}" if first.total < 0 else f"adds {total} to {average}"
    text = (
        f" costs the most. {formatter.format_prevalence(first)}, and it {get_verb(first)} "
        f"{formatter.format_amount(first.effect)} each time. In total it {in_total}."
    )
    yield Finding("Biggest cost", [[first, text]], "cost")
    lines: list[Parts] = [
        [
            topic,
            f" comes {ordinal}: {format_percent(topic.prevalence)} of {formatter.documents}, "
            f"{formatter.format_amount(topic.effect)} each time, "
            f"{formatter.format_total(topic.size, signed=False)} in total.",
        ]
        for topic, ordinal in zip(others, ("second", "third"), strict=False)
    ]
    if lines:
        caveat = _describe_order(summary, costs)
        yield Finding("Next costs", [*lines, [caveat]] if caveat else lines, "cost")


def _describe_gains(gains: list[TopicSummary], formatter: Formatter) -> Finding:
    """Only an aspect's praise is known to be liked; a word topic may be a milder complaint."""
    first, *others = gains[:_TOPICS_PER_FINDING]
    figures = (
        f": {formatter.format_prevalence(first)}, and it {get_verb(first)} "
        f"{formatter.format_amount(first.effect)} each time."
    )
    parts: Parts = [first, f" goes most with better results{figures}"]
    if formatter.has_aspects:
        parts = ["People like ", first, f" most{figures}"]
    if others:
        parts += [" ", *_list_next_topics(others)]
    return Finding("What people like" if formatter.has_aspects else "Biggest gain", [parts], "like")


def _describe_signs(
    summary: CorpusSummary, topics: list[TopicSummary], formatter: Formatter
) -> Finding:
    first, *others = topics[:_TOPICS_PER_FINDING]
    label = formatter.format_value(first.label)
    has_many_classes = any(topic.label != first.label for topic in topics)
    text = (
        f" is the biggest sign of “{label}”. {formatter.format_prevalence(first)}, and it makes "
        f"“{label}” more likely by {formatter.format_amount(first.effect)}."
    )
    lines: list[Parts] = [[first, text]]
    if others:
        details = [
            f" (for “{formatter.format_value(t.label)}”)"
            if has_many_classes
            else f" ({format_percent(t.prevalence)}, {formatter.format_change(t.effect)} points)"
            for t in others
        ]
        caveat = _describe_order(summary, topics)
        lines.append([*_list_next_topics(others, details), f" {caveat}".rstrip()])
    return Finding("Biggest signs" if has_many_classes else f"Signs of {label}", lines)


def _describe_themes(summary: CorpusSummary, formatter: Formatter) -> Iterator[Finding]:
    ranked = sorted((t for t in summary.topics if t.count), key=lambda topic: -topic.count)
    if not ranked:
        text = f"None of the {formatter.documents} clearly raises a topic."
        yield Finding("No themes", [[text]])
    kinds = [("Largest themes", "the largest theme", "", ranked)]
    if formatter.has_aspects:
        complaints, praise = ([t for t in ranked if t.polarity == sign] for sign in (-1, 1))
        kinds = [
            ("Top complaints", "the most frequent complaint", "cost", complaints),
            ("Top praise", "praised most often", "like", praise),
        ]
    for heading, predicate, tone, topics in filter(lambda kind: kind[-1], kinds):
        first, *others = topics[:_TOPICS_PER_FINDING]
        lines: list[Parts] = [[first, f" is {predicate}: {formatter.format_prevalence(first)}."]]
        if others:
            details = [f" ({format_percent(topic.prevalence)})" for topic in others]
            caveat = f" {_TOO_CLOSE}" * summary.are_counts_close(first, others[0])
            lines.append([*_list_next_topics(others, details), caveat])
        yield Finding(heading, lines, tone)


def _describe_order(summary: CorpusSummary, topics: list[TopicSummary]) -> str:
    """Say whether the totals are far enough apart for their order to hold in other documents."""
    if not summary.has_intervals:
        return ""
    rivals = [
        i for i, topic in enumerate(topics) if i and summary.are_totals_close(topics[0], topic)
    ]
    if rivals == [1]:
        return _TOO_CLOSE
    if rivals:
        return f"The order is uncertain: {len(rivals) + 1} topics could each be first."
    if topics[2:] and summary.are_totals_close(*topics[1:3]):
        return "First place is clear, but the order after it is uncertain."
    return ""


def _list_next_topics(topics: Sequence[TopicSummary], details: Sequence[str] = ()) -> Parts:
    """Return the parts of "Next come A, B and C.", each followed by its detail."""
    parts: Parts = ["Next come " if topics[1:] else "Next comes "]
    for i, topic in enumerate(topics):
        parts += [topic, *details[i : i + 1], " and " if i == len(topics) - 2 else ", "]
    return [*parts[:-1], "."]
