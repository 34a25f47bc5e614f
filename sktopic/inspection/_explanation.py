"""The result of `explain`, as text and as HTML."""

import html
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from sktopic.inspection._scale import count_decimals

_MAX_LINE_COUNT = 8
_MAX_UNKNOWN_WORD_COUNT = 8
_MAX_CLAUSE_LENGTH = 100
# Parts below this share of the largest are summed into one line.
_MIN_PRINTED_SHARE = 0.05
_MIN_RELIABLE_WORD_COUNT = 10


@dataclass(frozen=True, repr=False, eq=False)
class Explanation:
    """What `explain` returns. Print it, show it in a notebook, or read its attributes.

    The arrays and lists have an entry for each topic. An aspect model adds one named "general",
    for what is about no aspect, and topics stacked beside other columns add "other columns".

    Attributes
    ----------
    prediction : float or label
        What the model predicts.
    score : float
        The number explained, ``baseline + contributions.sum()``: a regressor's prediction, or
        a classifier's decision score for `label`.
    label : label or None
        The class whose score is explained; None for a regressor.
    baseline : float
        The score of the average document; for an aspect model by default, of an empty one.
    contributions : ndarray of shape (n_topics,)
        What each topic adds to the baseline.
    present : ndarray of bool of shape (n_topics,)
        The topics that the document mentions; for word topics, and has more of than the average.
    shares, baseline_shares : ndarray of shape (n_topics,)
        The model's ``transform`` of this document, and of the average one.
    names : list of str
        The name of each topic.
    words : list of list of str
        For each topic, the document's keywords of it, strongest first.
    shared_words : list of str
        Words such as "never", which raise the shares of topics that the document does not mention.
    quotes : list of str
        For each topic that is present, the sentence of its strongest mention; "" for the others.
    n_known_words : int
        How many of the document's tokens are in the model's vocabulary.
    unknown_words : list of str
        The text's distinct words that the vectorizer dropped, stop words included.
    clauses : dict of columns or None
        For an aspect model, each clause's ``start``, ``end``, ``text``, ``contribution`` and the
        ``names`` of the aspects that it mentions.
    """

    prediction: Any
    score: float
    label: Any
    baseline: float
    contributions: np.ndarray
    present: np.ndarray
    shares: np.ndarray
    baseline_shares: np.ndarray
    names: list[str]
    words: list[list[str]]
    shared_words: list[str]
    quotes: list[str]
    n_known_words: int
    unknown_words: list[str]
    clauses: dict[str, Any] | None
    _coordinate_count: int
    _baseline_name: str

    @property
    def table(self) -> dict[str, Any]:
        """A dict of columns with one row for each topic."""
        return {
            "topic": np.arange(len(self.names)),
            "name": self.names,
            "contribution": self.contributions,
            "present": self.present,
            "share": self.shares,
            "baseline_share": self.baseline_shares,
            "words": self.words,
            "quote": self.quotes,
        }

    def __repr__(self) -> str:
        rows = self._format_rows()
        width = max(len(number) for number, _ in rows)
        lines = [f"{number:>{width}}  {text}" for number, text in rows]
        return "\n".join([*lines, self._describe_coverage()])

    def _repr_html_(self) -> str:
        # "tex2jax_ignore" keeps a notebook from reading the text between two prices as a formula.
        rows = "".join(
            f'<tr><td style="text-align:right;white-space:nowrap">{number}</td>'
            f'<td style="text-align:left" dir="auto">{html.escape(text)}</td></tr>'
            for number, text in self._format_rows()
        )
        note = html.escape(self._describe_coverage())
        return (
            f'<div class="tex2jax_ignore mathjax_ignore"><table>{rows}</table><p>{note}</p></div>'
        )

    def _format_rows(self) -> list[tuple[str, str]]:
        parts = list(self._iter_clause_parts() if self.clauses else self._iter_topic_parts())
        if self.names[self._coordinate_count :]:
            parts.append((self.contributions[-1], self.names[-1]))
        digits = count_decimals(max(np.abs(self.contributions).max(), 1e-3 * abs(self.baseline)))
        rows = [(f"{part:+z.{digits}f}", text) for part, text in parts]
        rows.append((f"{self.baseline:+.{digits}f}", self._baseline_name))
        outcome = "prediction"
        if self.label is not None:
            outcome = f"score for {self.label!r}; the prediction is {self.prediction!r}"
        return [*rows, (f"= {self.score:.{digits}f}", outcome)]

    def _iter_topic_parts(self) -> Iterator[tuple[float, str]]:
        is_shown = np.zeros(len(self.present), dtype=bool)
        for topic in _select_largest_parts(self.contributions * self.present):
            is_shown[topic] = True
            words = f": {', '.join(self.words[topic])}" if self.words[topic] else ""
            yield self.contributions[topic], f"topic {topic} ({self.names[topic]}){words}"
        # A text that only says "never again" mentions none of the topics that share those words.
        is_general = ~self.present & (self.shares > self.baseline_shares) & bool(self.shared_words)
        groups = {
            f"reached by general words: {', '.join(self.shared_words)}": is_general,
            "that it also mentions": self.present & ~is_shown,
            "that it lacks": ~self.present & ~is_general,
        }
        for text, is_member in groups.items():
            if len(topics := np.flatnonzero(is_member[: self._coordinate_count])):
                yield (
                    self.contributions[topics].sum(),
                    f"{_format_count(len(topics), 'topic')} {text}",
                )

    def _iter_clause_parts(self) -> Iterator[tuple[float, str]]:
        assert self.clauses is not None
        parts = self.clauses["contribution"]
        shown = _select_largest_parts(parts)
        for index in shown:
            text = " ".join(self.clauses["text"][index].split())
            text = text[:_MAX_CLAUSE_LENGTH] + "…" * (len(text) > _MAX_CLAUSE_LENGTH)
            yield parts[index], f"{', '.join(self.clauses['names'][index]) or 'general'}: {text}"
        if len(others := np.delete(parts, shown)):
            yield others.sum(), _format_count(len(others), "other clause")
        remainder = self.contributions[: self._coordinate_count].sum() - parts.sum()
        if abs(remainder) > 1e-4 * np.abs(self.contributions).max() > 0:
            yield remainder, "what the average document says"

    def _describe_coverage(self) -> str:
        text = f"The model knew {_format_count(self.n_known_words, 'word')}"
        if self.n_known_words == 0:
            text += ", so the prediction says nothing about this document"
        elif self.n_known_words < _MIN_RELIABLE_WORD_COUNT:
            text += ", which is little to go on"
        if self.unknown_words:
            text += f"; it ignored {', '.join(self.unknown_words[:_MAX_UNKNOWN_WORD_COUNT])}"
            if (more := len(self.unknown_words) - _MAX_UNKNOWN_WORD_COUNT) > 0:
                text += f" and {more} more"
        return text + "."


def _select_largest_parts(parts: np.ndarray) -> np.ndarray:
    sizes = np.abs(parts)
    order = np.argsort(-sizes, kind="stable")[:_MAX_LINE_COUNT]
    return order[sizes[order] > _MIN_PRINTED_SHARE * sizes.max(initial=0)]


def _format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
