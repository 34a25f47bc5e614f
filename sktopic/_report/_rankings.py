"""Sorts the topics into the page's tables, and describes each."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from sktopic._report._formatter import Formatter
from sktopic.inspection.summary import MAX_CLASS_TABLE_COUNT, CorpusSummary, TopicSummary


class Ranking(NamedTuple):
    """A table of topics, largest first. Those that are `is_leading` open the findings."""

    title: str
    topics: list[TopicSummary]
    note: str = ""
    is_leading: bool = True
    has_effects: bool = True
    has_tags: bool = False

    @property
    def order(self) -> str | None:
        """The direction in which the totals run down the table, if they have one sign."""
        if all(topic.total < 0 for topic in self.topics):
            return "ascending"
        return "descending" if all(topic.total > 0 for topic in self.topics) else None


def rank_topics(summary: CorpusSummary, formatter: Formatter) -> list[Ranking]:
    """Return the tables that have topics, costs first. Aspects without a mention are left out."""
    topics = [topic for topic in summary.topics if topic.count or not formatter.has_aspects]
    by_count = sorted(topics, key=lambda topic: -topic.count)
    if summary.has_effects:
        rankings = list(_rank_by_effect(summary, by_count, formatter))
    else:
        note = f"Some of the {formatter.documents} raise several topics, and some none."
        rankings = [Ranking("The largest themes", by_count, note, has_effects=False)]
        if formatter.has_aspects:
            complaints, praise = ([t for t in by_count if t.polarity == p] for p in (-1, 1))
            rankings = [
                Ranking("The most frequent complaints", complaints, note, has_effects=False),
                Ranking("The most frequent praise", praise, has_effects=False),
            ]
    rankings = [ranking for ranking in rankings if ranking.topics]
    if rankings and rankings[0].has_effects:
        legend = _format_legend(summary, formatter)
        rankings[0] = rankings[0]._replace(note=f"{rankings[0].note} {legend}".strip())
    return rankings


def _rank_by_effect(
    summary: CorpusSummary, by_count: list[TopicSummary], formatter: Formatter
) -> Iterator[Ranking]:
    by_size = sorted(by_count, key=lambda topic: -topic.size)
    clear = [topic for topic in by_size if topic.is_clear]
    contrary = [t for t in clear if formatter.has_aspects and t.direction == -t.polarity]
    subjects = [topic for topic in clear if not topic.is_verdict and topic not in contrary]
    target = formatter.target
    if summary.classes is None:
        costs, gains = ([t for t in subjects if t.direction == sign] for sign in (-1, 1))
        if summary.higher_is_better:
            yield Ranking(f"What costs {target if formatter.is_unit else 'most'}", costs)
            title = f"What raises {formatter.definite_target}"
            yield Ranking("What people like" if formatter.has_aspects else title, gains)
        else:
            yield Ranking(f"What raises {target}", costs)
            yield Ranking(f"What lowers {target}", gains)
    elif len(summary.classes) > MAX_CLASS_TABLE_COUNT:
        yield Ranking(f"What points to each {target}", subjects, has_tags=True)
    else:
        for label in summary.classes.tolist()[:: 1 if summary.higher_is_better else -1]:
            own = [topic for topic in subjects if topic.label == label]
            yield Ranking(f"What points to “{formatter.format_value(label)}”", own)

    note = (
        f"Complaints in {formatter.documents} that are rated better than similar ones, and praise "
        "in those rated worse. Such a complaint is milder than what others write in its place."
    )
    yield Ranking("Against their tone", contrary, note, is_leading=False, has_tags=True)
    note = "These say how people feel, not why, so they are kept out of the ranking."
    verdicts = [topic for topic in clear if topic.is_verdict]
    yield Ranking("Mood without a subject", verdicts, note, is_leading=False, has_tags=True)
    # An effect means nothing without its class, which an unclear topic has not earned.
    has_effects = summary.classes is None
    unclear = [topic for topic in (by_size if has_effects else by_count) if not topic.is_clear]
    note = f"With this many topics and {formatter.documents}, these differences could be chance."
    note = note if has_effects else "These point clearly to no class."
    yield Ranking("No clear effect", unclear, note, False, has_effects, has_tags=True)


def _format_legend(summary: CorpusSummary, formatter: Formatter) -> str:
    measure, documents = formatter.definite_target, formatter.documents
    if summary.classes is not None:
        measure = "the chance of the class, in percentage points,"
    interval = ", with its 95% range" if summary.has_intervals else ""
    return (
        f"“Each time” is the difference in {measure} between {documents} that raise a topic "
        f"and similar ones that do not{interval}. “In total” spreads that over all {documents}."
    )


def describe_topic(topic: TopicSummary, formatter: Formatter) -> str:
    """Return the sentences at the head of a topic's quotes."""
    if not topic.count:
        return f"None of the {formatter.documents} clearly raises this topic."
    mentioned = f"{formatter.format_prevalence(topic)}."
    if not topic.is_clear:
        return mentioned + " It has no clear effect." * formatter.has_effects
    each = formatter.format_amount(topic.effect)
    if np.isfinite(topic.high - topic.low):
        ends = sorted([abs(topic.low), abs(topic.high)])
        each += " ({} to {})".format(*(formatter.format_change(end, signed=False) for end in ends))
    mood = " This is a mood, not a subject." * topic.is_verdict
    if formatter.has_labels:
        label = formatter.format_value(topic.label)
        return f"{mentioned} It makes “{label}” more likely by {each}.{mood}"
    total = formatter.format_total(topic.size, signed=False)
    return f"{mentioned} It {get_verb(topic)} {each} each time, and {total} in total.{mood}"


def get_verb(topic: TopicSummary) -> str:
    return "adds" if topic.effect > 0 else "costs" if topic.direction < 0 else "saves"


def tabulate_topics(summary: CorpusSummary, shown: Sequence[TopicSummary]) -> dict[str, Any]:
    """Return the figures of the `shown` topics and then of the others, as columns."""
    variables = {topic.variable for topic in shown}
    topics = [*shown, *(topic for topic in summary.topics if topic.variable not in variables)]
    fields = {"polarity": "polarity", "prevalence": "prevalence", "n_raising": "count"}
    if summary.has_effects:
        fields |= {} if summary.classes is None else {"class": "label"}
        fields |= {key: key for key in ("effect", "low", "high", "total")}
        fields |= {"mood": "is_verdict", "clear": "is_clear"}
    return {
        "topic": np.array([topic.topic for topic in topics]),
        "name": [topic.name for topic in topics],
        "words": [topic.words for topic in topics],
    } | {key: np.array([getattr(t, field) for t in topics]) for key, field in fields.items()}


def select_topics(topics: list[TopicSummary], notable: set[int], n: int) -> list[TopicSummary]:
    """Return `n` topics in their order: the first half of them, then the notable, then the next."""
    rest = sorted(topics[n // 2 :], key=lambda topic: topic.variable not in notable)
    selected = {topic.variable for topic in (topics[: n // 2] + rest)[:n]}
    return [topic for topic in topics if topic.variable in selected]
