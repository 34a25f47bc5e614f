"""Each topic's prevalence and effect in a corpus, and whether the effect is clear of chance."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import stats

from sktopic._adapter import list_words, rank_words
from sktopic.inspection._columns import Categories, read_column, read_controls, read_groups
from sktopic.inspection._effects import Effects, compute_min_row_count, estimate_effects
from sktopic.inspection._mentions import Mentions
from sktopic.inspection._periods import read_periods
from sktopic.inspection._quotes import Quote, select_examples
from sktopic.inspection._target import check_target, predict_target

Array = np.ndarray

Z_95 = float(stats.norm.ppf(0.975))
# Without an interval, or within a group, an effect needs this many documents with a mention.
MIN_MENTION_COUNT = 10
# Among more classes, nearly any topic leans a little to one, so it must add this probability.
MAX_CLASS_TABLE_COUNT, _MIN_CLASS_EFFECT = 5, 0.1
# With many variables and few documents, this nominal rate gives an actual one of up to 5%.
_FALSE_DISCOVERY_RATE = 0.04
_WORD_COUNT = 12


@dataclass
class TopicSummary:
    """The figures of one variable: a word topic, or an aspect's complaints or praise."""

    variable: int
    topic: int
    name: str
    polarity: int
    words: list[str]
    count: int
    prevalence: float
    effect: float = np.nan
    standard_error: float = np.nan
    low: float = np.nan
    high: float = np.nan
    is_verdict: bool = False
    is_clear: bool = False
    # The class that the effect is for.
    label: object = None
    # For a clear effect on a rating: -1 if it makes the rating worse, and 1 if better.
    direction: int = 0

    @property
    def total(self) -> float:
        return self.prevalence * self.effect

    @property
    def size(self) -> float:
        return abs(self.total) if np.isfinite(self.total) else 0


class CorpusSummary:
    """Counts over all documents, and effects on those that are held out.

    Attributes
    ----------
    target, measured : Target or None
        What the user gave; and that or else the model's predictions, on which effects are measured.
    topics : list of TopicSummary
        One for each variable, in order.
    """

    def __init__(
        self,
        mentions: Mentions,
        y: Any,
        *,
        held_out: Any,
        controls: Any,
        by: Any,
        time: Any,
        period: str | None,
        higher_is_better: bool | None,
    ) -> None:
        self.mentions, self.documents, self.adapter = mentions, mentions.documents, mentions.adapter
        self.row_count = row_count = len(self.documents)
        if higher_is_better is None:
            higher_is_better = self.adapter.higher_is_better
        self.higher_is_better = higher_is_better
        self.groups = None if by is None else read_groups(by, row_count)
        has_time = time is not None or period is not None
        self.periods = read_periods(time, period, row_count) if has_time else None
        self.controls = None if controls is None else read_controls(controls, row_count)
        self.test_rows = _read_held_out(held_out, row_count)
        self.target = None if y is None else check_target(self.documents, y)
        if self.target and self.target.names is not None:
            is_empty = np.isnan(self.target.values).all(axis=0)
            if is_empty.any():
                raise ValueError(f"y has no value at all for {self.target.names[is_empty]}.")
        self.measured = self.target or predict_target(self.documents)
        self.classes = None if self.measured is None else self.measured.classes
        self.rating = self.target.outputs[:, 0] if self.target and self.classes is None else None

        self.is_training = mentions.are_training_rows(self.test_rows)
        has_enough_rows = len(self.test_rows) >= compute_min_row_count(mentions)
        self.has_effects = self.measured is not None and has_enough_rows
        self.has_intervals = self.has_effects and self.target is not None and not self.is_training
        self.topics = self._count_topics()
        if self.has_effects:
            self.effects = self.estimate_effects(read_groups(None, row_count))
            self.is_clear = self.find_clear_effects(self.effects)[:, 0]
            for topic in self.topics:
                self._assign_effect(topic)

    def estimate_effects(self, groups: Categories) -> Effects:
        assert self.measured is not None
        codes = np.full(self.row_count, -1)
        codes[self.test_rows] = groups.codes[self.test_rows]
        controls = self.controls or read_controls(None, self.row_count)
        held_out = groups._replace(codes=codes)
        return estimate_effects(
            self.mentions, self.measured, controls, held_out, self.has_intervals
        )

    def find_clear_effects(self, effects: Effects) -> Array:
        """Flag effects at the false discovery rate. Among several classes, only rises count."""
        effect = np.nan_to_num(effects.effect)
        if self.classes is not None and len(self.classes) > 2:
            effect = effect.clip(0)
            if len(self.classes) > MAX_CLASS_TABLE_COUNT:
                effect[np.fmin(effect, effects.low) < _MIN_CLASS_EFFECT] = 0
        if not self.has_intervals:
            return (effect != 0) & (effects.prevalence * effects.sizes >= MIN_MENTION_COUNT)
        is_clear, is_tested = np.zeros(effect.shape, dtype=bool), ~np.isnan(effects.p_value)
        p_values = np.where(effect != 0, effects.p_value, 1)[is_tested]
        is_clear[is_tested] = stats.false_discovery_control(p_values) < _FALSE_DISCOVERY_RATE
        return is_clear & (effects.low * effects.high > 0)

    def _count_topics(self) -> list[TopicSummary]:
        adapter, labels = self.adapter, self.mentions.variable_labels
        words = list_words(adapter, rank_words(adapter, _WORD_COUNT, "relevance"))
        # A word topic's polarity is the sign of its weight, whichever end of the target is better.
        sign = 1 if adapter.has_aspects or self.higher_is_better else -1
        columns = *labels.values(), self.mentions.indicators.sum(axis=0)
        return [
            TopicSummary(index, topic, name, sign * polarity, words[topic], n, n / self.row_count)
            for index, (topic, name, polarity, n) in enumerate(
                zip(*(column.tolist() for column in columns), strict=True)
            )
        ]

    def _assign_effect(self, topic: TopicSummary) -> None:
        """Take the first rating, or the class that the topic most favours."""
        effects, classes = self.effects, [] if self.classes is None else self.classes.tolist()
        output = 0
        if classes:
            output = int(np.nan_to_num(effects.effect[topic.variable, 0], nan=-1).argmax())
        arrays = effects.effect, effects.standard_error, effects.low, effects.high
        figures = (float(array[topic.variable, 0, output]) for array in arrays)
        topic.effect, topic.standard_error, topic.low, topic.high = figures
        topic.is_verdict = bool(self.mentions.is_verdict[topic.variable])
        topic.is_clear = bool(self.is_clear[topic.variable, output])
        if len(classes) == 2 and topic.is_clear and topic.effect < 0:
            topic.label = classes[0]
            topic.effect, topic.low, topic.high = -topic.effect, -topic.high, -topic.low
        elif classes:
            topic.label = classes[-1 if len(classes) == 2 else output]
        elif topic.is_clear:
            topic.direction = 1 if (topic.effect > 0) == self.higher_is_better else -1

    def are_totals_close(self, first: TopicSummary, second: TopicSummary) -> bool:
        """Whether the 95% interval of the difference of two independent totals includes zero."""
        variance = sum(
            (topic.prevalence * topic.standard_error) ** 2
            + topic.effect**2 * topic.prevalence * (1 - topic.prevalence) / self.row_count
            for topic in (first, second)
        )
        return bool(abs(first.size - second.size) < Z_95 * np.sqrt(variance))

    def are_counts_close(self, first: TopicSummary, second: TopicSummary) -> bool:
        return bool(abs(first.count - second.count) < Z_95 * np.sqrt(first.count + second.count))

    def select_quotes(self, n: int) -> list[list[Quote]]:
        """Return up to `n` quotes for each variable."""
        quotes: list[list[Quote]] = [[] for _ in self.topics]
        outcome = None if self.measured is None else self.measured.ordinal
        if outcome is not None and not self.adapter.higher_is_better:
            outcome = -outcome
        if n and self.documents.texts is not None:
            indices, selected = select_examples(self.mentions, self.mentions.variable, n, outcome)
            for variable, quote in zip(self.mentions.variable[indices], selected, strict=True):
                quotes[variable].append(quote)
        return quotes


def _read_held_out(held_out: Any, row_count: int) -> Array:
    if held_out is None:
        return np.arange(row_count)
    mask = np.array(read_column(held_out, row_count, "held_out").tolist())
    if mask.dtype != bool or not mask.any():
        raise ValueError("held_out must be True or False for each document, and some True.")
    return np.flatnonzero(mask)
