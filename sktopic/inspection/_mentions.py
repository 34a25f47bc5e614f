"""The table of mentions, from which every count, effect, trend and quote is computed."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import is_classifier, is_regressor

from sktopic._adapter import (
    Documents,
    Keywords,
    TopicModelAdapter,
    compute_strengths,
    find_keywords,
    find_linear_head,
    resolve_names,
)
from sktopic._sketch import seen_share
from sktopic.inspection._spans import locate_keyword_clauses

Array = np.ndarray

# With less of the text seen in training, its fit to the labels is lost in the sampling error.
_MAX_TRAINING_SHARE = 0.2


def find_mentions(
    model: Any, X: Any, *, names: Any = None, vocabulary: Any = None
) -> dict[str, Any]:
    """List where each document mentions a topic. All other tables and the report count these rows.

    An aspect model finds mentions in clauses. With any other topic model, a document mentions a
    topic once if it has enough of the topic's keywords. Each document is judged on its own.

    Parameters
    ----------
    model : estimator, Pipeline or search
        A fitted topic model.
    X : texts or matrix of shape (n_documents, n_words)
        Any documents, in the form that `model` was fitted on.
    names, vocabulary
        As in `topic_effects`.

    Returns
    -------
    dict of columns
        A row for each mention, ordered by ``document`` (the position in X) and ``start``:

        - ``start`` and ``end``: the clause, in characters of that text; -1 if X holds no texts.
        - ``topic`` and ``name``.
        - ``polarity``: -1 for a complaint, 1 for praise, 0 for neither. A word topic has one for
          all its mentions: whether it lowers or raises the predicted rating or the score of the
          second of two classes, and 0 if the model predicts neither.
        - ``score``: how clearly the mention is about the topic, from 0 to 1.

    Examples
    --------
    >>> from sklearn.feature_extraction.text import CountVectorizer
    >>> from sklearn.pipeline import make_pipeline
    >>> from sktopic import MedLDARegressor
    >>> from sktopic.datasets import make_reviews
    >>> model = make_pipeline(CountVectorizer(), MedLDARegressor(random_state=0))
    >>> model = model.fit(*make_reviews(600, random_state=0))
    >>> table = find_mentions(model, ["", "We came by car. A filthy shower."])
    >>> [table[key].tolist() for key in ("document", "start", "end", "polarity")]
    [[1], [16], [32], [-1]]
    """
    mentions = read_mentions(model, X, names, vocabulary)
    start, end = mentions.locate_spans(np.arange(len(mentions.document)))
    order = np.lexsort([start, mentions.document])
    topics = mentions.topic[order]
    return {
        "document": mentions.document[order],
        "start": start[order],
        "end": end[order],
        "topic": topics,
        "name": mentions.names[topics].tolist(),
        "polarity": mentions.polarity[order],
        "score": mentions.score[order],
    }


def read_mentions(model: Any, X: Any, names: Any = None, vocabulary: Any = None) -> "Mentions":
    adapter = TopicModelAdapter(model, vocabulary)
    resolved_names = resolve_names(adapter, names)
    mention_class = _AspectMentions if adapter.has_aspects else _KeywordMentions
    return mention_class(Documents(adapter, X), resolved_names)


class Mentions(ABC):
    """The mentions of some documents, and the variables under which they are counted.

    A variable is a word topic, or an aspect's complaints, or its praise.

    Attributes
    ----------
    document, topic, polarity, score : ndarray of shape (n_mentions,)
        As in `find_mentions`, ordered by document.
    variable : ndarray of shape (n_mentions,)
        The variable of each mention; -1 for a neutral mention of an aspect.
    salience : ndarray of shape (n_mentions,)
        Which mentions are quoted first.
    length, document_lengths : ndarray of shape (n_mentions,) and (n_documents,)
        In clauses for an aspect model, boilerplate apart, and otherwise in distinct known words.
    variable_topics, variable_polarities, is_verdict : ndarray of shape (n_variables,)
        What each variable counts, and whether its keywords are verdicts without a subject.
    """

    document: Array
    topic: Array
    polarity: Array
    score: Array
    variable: Array
    salience: Array
    length: Array
    document_lengths: Array
    variable_topics: Array
    variable_polarities: Array
    is_verdict: Array

    def __init__(self, documents: Documents, names: list[str]) -> None:
        self.documents, self.adapter = documents, documents.adapter
        self.names = np.array(names, dtype=object)

    @property
    def variable_labels(self) -> dict[str, Array]:
        """The columns that identify each variable in a public table."""
        topics = self.variable_topics
        return {"topic": topics, "name": self.names[topics], "polarity": self.variable_polarities}

    @cached_property
    def indicators(self) -> Array:
        """Whether each document has a mention of each variable."""
        indicators = np.zeros((len(self.documents), len(self.variable_topics)), dtype=bool)
        is_counted = self.variable >= 0
        indicators[self.document[is_counted], self.variable[is_counted]] = True
        return indicators

    @abstractmethod
    def locate_spans(self, indices: Array) -> tuple[Array, Array]:
        """Return the start and end of some mentions."""

    def are_training_rows(self, rows: Array) -> bool:
        """Whether the mentions in these documents were shaped by the documents' own targets."""
        return False


class _AspectMentions(Mentions):
    """The estimator scores a training text with a fold that did not see it, so none is training."""

    def __init__(self, documents: Documents, names: list[str]) -> None:
        super().__init__(documents, names)
        found = documents.analysis.mentions
        self.document, self.topic = found.document.astype(np.intp), found.topic.astype(np.intp)
        self.polarity, self.score = found.polarity.astype(np.intp), found.score.astype(np.float64)
        self.variable = np.where(self.polarity, 2 * self.topic + (self.polarity > 0), -1)
        self.salience = self.score * np.sqrt(np.abs(found.sentiment))
        self.length = np.ones(len(self.document))
        clause_documents = documents.analysis.clauses.document
        self.document_lengths = np.bincount(clause_documents, minlength=len(documents))
        self.variable_topics = np.arange(len(names)).repeat(2)
        self.variable_polarities = np.tile([-1, 1], len(names))
        self.is_verdict = np.zeros(2 * len(names), dtype=bool)

    def locate_spans(self, indices: Array) -> tuple[Array, Array]:
        found = self.documents.analysis.mentions
        return found.start[indices].astype(np.intp), found.end[indices].astype(np.intp)


class _KeywordMentions(Mentions):
    """A merged topic has the mentions of its parts, so merging loses none."""

    def __init__(self, documents: Documents, names: list[str]) -> None:
        super().__init__(documents, names)
        unmerged, groups = self.adapter.unmerged
        keywords = find_keywords(unmerged)
        strengths = _merge_columns(compute_strengths(unmerged, keywords, documents.counts), groups)
        self.keywords = Keywords(
            sparse.csr_array(_merge_columns(keywords.weights.T, groups).T),
            np.array([keywords.is_verdict[group].any() for group in groups]),
        )
        self.variable_topics, self.is_verdict = np.arange(len(names)), self.keywords.is_verdict
        self.variable_polarities = _compute_topic_polarities(documents)

        entries = strengths.tocoo()
        is_mention = entries.data > 1
        self.document = entries.row[is_mention].astype(np.intp)
        self.topic = self.variable = entries.col[is_mention].astype(np.intp)
        self.polarity = self.variable_polarities[self.topic]
        strength = entries.data[is_mention].astype(np.float64)
        self.score = strength / (1 + strength)
        # Strong in itself, and beside the document's other topics.
        self.salience = strength**2 / strengths.sum(axis=1)[self.document]
        self.document_lengths = np.diff(documents.counts.indptr)

    @cached_property
    def length(self) -> Array:  # type: ignore[override]
        is_keyword = self.keywords.weights.astype(bool).astype(np.float32)
        keyword_counts = self.documents.counts.astype(bool) @ is_keyword.T
        return keyword_counts.toarray()[self.document, self.topic]

    def locate_spans(self, indices: Array) -> tuple[Array, Array]:
        return locate_keyword_clauses(
            self.documents, self.keywords, self.document[indices], self.topic[indices]
        )

    def are_training_rows(self, rows: Array) -> bool:
        estimator = self.adapter.estimator
        sketch = getattr(estimator, "training_sketch_", None)
        if sketch is None or not (is_regressor(estimator) or is_classifier(estimator)):
            return False
        width = getattr(estimator, "training_sketch_width_", None)
        return seen_share(sketch, self.documents.counts[rows], width) > _MAX_TRAINING_SHARE


def _merge_columns(matrix: sparse.csr_array, groups: list[list[int]]) -> sparse.csr_array:
    """Return the maximum over each group of columns, with sorted indices."""
    merged = sparse.csc_array(matrix)
    if len(groups) < matrix.shape[1]:
        columns = [merged[:, group].max(axis=1).reshape(-1, 1) for group in groups]
        merged = sparse.hstack(columns)
    return sparse.csr_array(merged)


def _compute_topic_polarities(documents: Documents) -> Array:
    """Return the sign of each topic's weight against the average document; 0 if it has none."""
    adapter = documents.adapter
    head = find_linear_head(adapter, documents if adapter.route.is_stacked else None)
    if head is None or (head.classes is not None and len(head.classes) > 2):
        return np.zeros(adapter.n_topics, dtype=np.intp)
    average = adapter.average_coordinates
    weights = head.center_weights(adapter.topic_sizes if average is None else average)
    return np.sign(weights[0]).astype(np.intp)
