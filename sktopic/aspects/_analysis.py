"""The fitted state of an aspect model, and what it finds in a block of texts."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

from sktopic.aspects._detection import Detector, detect_mentions, select_one_per_aspect
from sktopic.aspects._polarity import Calibration, classify_polarity, score_mentions
from sktopic.aspects._scoring import Scorer, score_clauses
from sktopic.text.clauses import (
    Block,
    Vocabulary,
    count_clauses,
    remove_boilerplate,
    tokenize_clauses,
)

Array = np.ndarray

_PART_TYPES = {"scorer": Scorer, "detector": Detector, "calibration": Calibration}


class Clauses(NamedTuple):
    """Every clause but boilerplate, in order.

    Attributes
    ----------
    document, start, end : ndarray of shape (n_clauses,)
        The clause is ``texts[document][start:end]``.
    contribution : ndarray of shape (n_clauses,)
        What it adds to the model's output for its document.
    """

    document: Array
    start: Array
    end: Array
    contribution: Array


class Mentions(NamedTuple):
    """Every pair of a clause and an aspect that it mentions, in order.

    Attributes
    ----------
    document, start, end : ndarray of shape (n_mentions,)
        The clause is ``texts[document][start:end]``.
    topic : ndarray of shape (n_mentions,)
        The index of the aspect.
    polarity : ndarray of shape (n_mentions,)
        -1 for a complaint, 1 for praise and 0 for neither.
    score : ndarray of shape (n_mentions,)
        How clearly the clause is about the aspect, from 0 to 1.
    sentiment : ndarray of shape (n_mentions,)
        The strength of the polarity, in standard deviations of the target.
    contribution : ndarray of shape (n_mentions,)
        The clause's contribution, divided among the aspects that it mentions.
    """

    document: Array
    start: Array
    end: Array
    topic: Array
    polarity: Array
    score: Array
    sentiment: Array
    contribution: Array


@dataclass(frozen=True)
class Analysis:
    """What an aspect model's ``analyze`` returns.

    Attributes
    ----------
    features : ndarray of shape (n_documents, n_aspects + 1)
        The output of ``transform``.
    clauses : Clauses
        The clauses of the texts.
    mentions : Mentions
        Their mentions of aspects.
    """

    features: Array
    clauses: Clauses
    mentions: Mentions


@dataclass(frozen=True)
class ModelState:
    """All that is needed to analyse a text. It holds neither a document nor an encoder."""

    words: str
    term_keys: Array
    boilerplate_keys: Array
    scorer: Scorer
    detector: Detector
    calibration: Calibration
    aspect_count: int
    # The output is ``low + (high - low) * expit(log_odds)``; for None it is the log-odds.
    output_range: tuple[float, float] | None

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(self.words, self.term_keys)

    def compute_output(self, log_odds: Any) -> Any:
        """Return the model's output for a sum of clauses' parts of the log-odds."""
        log_odds = self.scorer.intercept + log_odds
        if self.output_range is None:
            return log_odds
        low, high = self.output_range
        return low + (high - low) * expit(log_odds)

    def to_dict(self) -> dict[str, Any]:
        """Return the state as arrays and plain values."""
        state = {field.name: getattr(self, field.name) for field in fields(self)}
        return state | {name: vars(state[name]) for name in _PART_TYPES}

    @classmethod
    def from_dict(cls, state: dict[str, Any]) -> "ModelState":
        """Invert `to_dict`."""
        parts = {name: kind(**state[name]) for name, kind in _PART_TYPES.items()}
        return cls(**state | parts)


def analyze_block(state: ModelState, block: Block) -> Analysis:
    """Analyse some texts, each independently of the others."""
    document_count = len(block[0])
    tokenized = remove_boilerplate(tokenize_clauses(block), state.boilerplate_keys)
    counts = count_clauses(tokenized, state.vocabulary, document_count)
    document, start, end = (column.astype(np.int64) for column in counts.spans[:3])
    sentiment, log_odds = score_clauses(state.scorer, counts)
    clauses, components, scores = detect_mentions(state.detector, counts.unsigned)
    sentiment = score_mentions(state.calibration, counts, sentiment, clauses, components)
    topics = state.detector.component_topics[components]
    # The most negative match stands for a merged aspect, which so keeps every complaint.
    kept = select_one_per_aspect(clauses, topics, sentiment)
    clauses, topics, scores, sentiment = clauses[kept], topics[kept], scores[kept], sentiment[kept]
    mention_counts = np.bincount(clauses, minlength=len(document))

    # The output is monotone in the log-odds, so one positive factor makes the parts add up to it.
    totals = np.bincount(document, log_odds, document_count)
    totals = np.where(np.abs(totals) < 1e-9, 1e-9, totals)
    factors = (state.compute_output(totals) - state.compute_output(0.0)) / totals
    contributions = log_odds * factors[document]
    shares = contributions[clauses] / mention_counts[clauses]
    features = np.zeros((document_count, state.aspect_count + 1))
    np.add.at(features, (document[clauses], topics), shares)
    features[:, -1] = np.bincount(document, contributions * (mention_counts == 0), document_count)

    spans = document[clauses], start[clauses], end[clauses]
    polarity = classify_polarity(sentiment, state.scorer.has_praise)
    mentions = Mentions(*spans, topics, polarity, scores, sentiment, shares)
    return Analysis(features, Clauses(document, start, end, contributions), mentions)


def concatenate_analyses(parts: list[Analysis]) -> Analysis:
    """Join the analyses of consecutive blocks of texts."""
    offsets = np.cumsum([0] + [len(part.features) for part in parts[:-1]])

    def concatenate_tables(tables: list[Any]) -> list[Array]:
        document, *others = map(np.concatenate, zip(*tables, strict=True))
        return [document + np.repeat(offsets, [len(table.document) for table in tables]), *others]

    return Analysis(
        np.concatenate([part.features for part in parts]),
        Clauses(*concatenate_tables([part.clauses for part in parts])),
        Mentions(*concatenate_tables([part.mentions for part in parts])),
    )
