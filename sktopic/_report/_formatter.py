"""Formats numbers, names and periods in the reader's terms."""

import math
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np
from sklearn.base import is_classifier

from sktopic._adapter import get_predictor
from sktopic._report._masking import mask_personal_data
from sktopic.inspection.summary import Categories, CorpusSummary, Periods, TopicSummary

# One of these left open in a name would turn round the rest of the line.
_DIRECTION_CONTROLS = re.compile("[\u202a-\u202e\u2066-\u2069]")
_SUFFIXES = {2: " million", 3: " billion", 4: " trillion"}
# About as many as fit across a phone.
_AXIS_CHARACTERS = 44
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")


def sanitize_label(name: object, max_length: int = 60) -> str:
    """Return a user's name for something on one short line that cannot reorder its neighbours."""
    text = " ".join(_DIRECTION_CONTROLS.sub("", str(name)).split())
    if len(text) > max_length:
        text = text[: max_length - 1] + "…"
    if not text.isascii() and {"R", "AL"} & set(map(unicodedata.bidirectional, text)):
        return f"\u2068{text}\u2069"
    return text


def format_name(name: str, max_length: int = 80) -> str:
    """Format a topic's name or word, which may come from the documents."""
    return sanitize_label(mask_personal_data(name), max_length)


def format_period_labels(periods: Periods) -> list[str]:
    """Return labels such as 4 Mar 2024, Mar 2024 and Q1 2024. A week is known by its Monday."""
    if periods.unit in (None, "year"):
        return list(map(str, periods.starts))
    labels = []
    for start in periods.starts.astype("datetime64[D]").tolist():
        month = (
            f"Q{start.month // 3 + 1}" if periods.unit == "quarter" else _MONTHS[start.month - 1]
        )
        prefix = {"day": f"{start.day} ", "week": f"the week of {start.day} "}.get(periods.unit, "")
        labels.append(f"{prefix}{month} {start.year}")
    return labels


def format_number(value: float, precision: float | None = None, signed: bool = False) -> str:
    """Write `value` down to the leading digit of `precision`, by default to two figures."""
    if not math.isfinite(value):
        return "–"
    exponent = _get_exponent(precision) if precision else _get_exponent(value) - 1
    size = round(abs(float(value)), -exponent)
    thousands = _get_exponent(size) // 3
    if size == 0:
        digits = f"{0:.{-exponent if -4 <= exponent < 0 else 0}f}"
    elif thousands > max(_SUFFIXES) or size < 1e-4:
        digits = f"{size:.{max(_get_exponent(size) - exponent, 0)}e}"
    elif thousands in _SUFFIXES and exponent >= 3 * thousands - 2:
        digits = (
            f"{size / 1000**thousands:.{max(3 * thousands - exponent, 0)}f}{_SUFFIXES[thousands]}"
        )
    else:
        digits = f"{size:,.{max(-exponent, 0)}f}"
    return ("" if size == 0 else "−" if value < 0 else "+" * signed) + digits


def _get_exponent(value: float) -> int:
    return math.floor(math.log10(abs(value)) + 1e-9) if value else 0


def format_percent(fraction: float) -> str:
    """Write a fraction so that neither a few nor nearly all are rounded away."""
    if not math.isfinite(fraction):
        return "–"
    if 0 < fraction < 0.001:
        return "<0.1%"
    if 0.999 < fraction < 1:
        return ">99.9%"
    return f"{fraction:.{int(0 < fraction < 0.0995 or 0.995 <= fraction < 1)}%}"


def join_items(items: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


class Axis(NamedTuple):
    """A range, with round numbers on it whose labels have room at any scale."""

    low: float
    high: float
    ticks: list[tuple[float, str]]

    @classmethod
    def from_values(cls, values: np.ndarray) -> "Axis":
        low, high = float(values.min()), float(values.max())
        margin = 0.02 * (high - low) or abs(low) / 2 or 1
        low, high = low - margin, high + margin
        step = _round_up_step((high - low) / 6)
        marks = step * np.arange(np.ceil(low / step), np.floor(high / step) + 1)
        ticks = [(mark, format_number(mark, step)) for mark in marks.tolist()]
        if max(len(label) + 1 for _, label in ticks) * (high - low) / step > _AXIS_CHARACTERS:
            ticks = [ticks[0], ticks[-1]]
        return cls(low, high, ticks)

    def to_percent(self, value: float) -> float:
        """Return the position of a value in per cent of the axis."""
        return round(100 * (value - self.low) / (self.high - self.low), 1)


def _round_up_step(value: float) -> float:
    """Return the least of 1, 2, 5, 10, 20 and so on, up or down, that reaches `value`."""
    unit = 10.0 ** _get_exponent(value)
    return next(unit * m for m in (1, 2, 5, 10) if unit * m >= value * (1 - 1e-9))


@dataclass(frozen=True)
class Formatter:
    """What the page calls the documents and the target, and how finely it gives the target."""

    documents: str
    target: str
    has_labels: bool
    # The standard deviation of a target that is a quantity.
    spread: float
    has_aspects: bool = False
    has_effects: bool = True
    group: str = "group"
    rating_names: list[str] = field(default_factory=list)

    @classmethod
    def from_summary(
        cls, summary: CorpusSummary, documents: str, target: str | None, group: str | None
    ) -> Self:
        measured, predictor = summary.measured, get_predictor(summary.adapter)
        is_classifying = predictor is not None and is_classifier(predictor)
        has_labels = is_classifying or summary.classes is not None
        spread, rating_names = 1.0, []
        if measured is not None and not has_labels:
            first = measured.outputs[:, 0]
            names = [] if measured.names is None else measured.names.tolist()
            spread = float(np.nanstd(first) or np.nanmax(np.abs(first)) or 1)
            rating_names = [
                sanitize_label(name) if isinstance(name, str) else f"rating {number}"
                for number, name in enumerate(names, 1)
            ]
        target = next(iter(rating_names), target) or ("label" if has_labels else "rating")
        documents, target, group = map(sanitize_label, (documents, target, group or "group"))
        flags = summary.adapter.has_aspects, summary.has_effects
        return cls(documents, target, has_labels, spread, *flags, group, rating_names)

    @property
    def is_unit(self) -> bool:
        """Whether the target's name can follow a number, as "stars" can and "rating" cannot."""
        return re.fullmatch(r"[A-Za-z][a-z]+[^isu\W]s", self.target) is not None

    @property
    def definite_target(self) -> str:
        return self.target if self.is_unit else f"the {self.target}"

    def get_tone(self, topic: TopicSummary) -> str:
        """Return the class of the style sheet that colours a topic."""
        if self.has_effects and not topic.is_clear:
            return "muted"
        # Praise never takes the colour of a cost, nor a complaint that of a gain.
        sign = topic.polarity if self.has_aspects else topic.direction
        return "muted" if sign * topic.direction < 0 else ("", "like", "cost")[sign]

    def format_qualifier(self, topic: TopicSummary) -> str:
        """Return what follows an aspect's name where either of its variables could be meant."""
        return ("", " (praise)", " (complaints)")[topic.polarity * self.has_aspects]

    def format_prevalence(self, topic: TopicSummary) -> str:
        verb = ("raise", "praise", "complain about")[topic.polarity * self.has_aspects]
        return f"{format_percent(topic.prevalence)} of {self.documents} ({topic.count:,}) {verb} it"

    def format_group_labels(self, groups: Categories) -> list[str]:
        """A bare number or True would mean nothing without the column's name."""
        labels = [sanitize_label(label, 40) for label in groups.labels.tolist()]
        if groups.labels.dtype == bool or not any(map(str.isalpha, "".join(labels))):
            return [f"{self.group} {label.removesuffix('.0')}" for label in labels]
        return labels

    def format_mean(self, value: float) -> str:
        """Write an average of the target."""
        return format_number(value, self.spread / 30)

    def format_change(self, value: float, signed: bool = True) -> str:
        """Write a difference in the target; one in a probability is in percentage points."""
        if self.has_labels:
            return format_number(100 * value, 0.1 if abs(value) < 0.0995 else 1, signed)
        return format_number(value, self.spread / 30, signed)

    def format_total(self, value: float, signed: bool = True) -> str:
        """Write a difference spread over all documents, which is small and needs more decimals."""
        if self.has_labels:
            return self.format_change(value, signed)
        return format_number(
            value, np.clip(abs(value) / 10, self.spread / 300, self.spread / 30), signed
        )

    def format_amount(self, value: float) -> str:
        """Write the size of a difference with its unit."""
        size = self.format_change(abs(value), signed=False)
        if self.has_labels:
            return f"{size} percentage points"
        return f"{size} {self.target}" if self.is_unit else f"{size} in {self.target}"

    def format_value(self, value: object) -> str:
        """Write a rating or a class: a bare 0 or True says nothing without the target's name."""
        if isinstance(value, str):
            return sanitize_label(value)
        if isinstance(value, bool) or not isinstance(value, int | float):
            return f"{self.target} {sanitize_label(value)}"
        if self.is_unit:
            return f"{format_exact(value)} {self.target[:-1] if value == 1 else self.target}"
        return f"{self.target} {format_exact(value)}"


def format_exact(value: float) -> str:
    """Write a value that the user gave, without inventing or dropping decimals."""
    return (f"{value:,.0f}" if 1e5 <= abs(value) < 1e15 else f"{value:,.6g}").replace("-", "−")
