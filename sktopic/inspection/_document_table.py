"""One row for each document: its prediction, and the main reason for it."""

from numbers import Integral
from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn.base import is_classifier

from sktopic._adapter import (
    Documents,
    LinearHead,
    find_linear_head,
    get_predictor,
    predict,
    predict_probabilities,
)
from sktopic._sklearn import Interval, validate_params
from sktopic.inspection._columns import infer_dtype, read_column
from sktopic.inspection._contributions import (
    check_rating_index,
    compute_average,
    compute_contributions,
    select_scores,
)
from sktopic.inspection._mentions import read_mentions
from sktopic.inspection._quotes import quote_mentions, select_first_mentions


@validate_params(
    {"target": [Interval(Integral, 0, None, closed="left"), None]},
    prefer_skip_nested_validation=True,
)
def document_table(
    model: Any,
    X: Any,
    *,
    ids: Any = None,
    target: int | None = None,
    background: Any = None,
    names: Any = None,
    vocabulary: Any = None,
) -> dict[str, Any]:
    """Give each document a row with its prediction and the main reason, for a spreadsheet.

    Parameters
    ----------
    model : estimator, Pipeline or search
        A fitted topic model.
    X : texts or matrix of shape (n_documents, n_words)
        The documents.
    ids : array-like of shape (n_documents,), default=None
        What identifies them; None is their position in X.
    target, background
        As in `explain`. If the model keeps no average document, None is that of X.
    names, vocabulary
        As in `topic_effects`.

    Returns
    -------
    dict of columns
        Those of the following that the model and X allow, in the order of X:

        - ``id`` and ``prediction``.
        - ``confidence``, for labels: the probability of the predicted class. For a model without
          probabilities it is the softmax of the decision scores, good only for ranking.
        - ``topic``, ``name``, ``contribution``: of the topics that the document mentions, the one
          that moves the prediction most, as in `explain`. If the model makes no prediction that
          is linear in its topics, it is the largest of them. It is -1 if there is none.
        - ``polarity``, for an aspect model: that of the aspect's strongest mention there.
        - ``quote``: the sentence of that mention.

    Examples
    --------
    >>> from sklearn.feature_extraction.text import CountVectorizer
    >>> from sklearn.pipeline import make_pipeline
    >>> from sktopic import MedLDARegressor
    >>> from sktopic.datasets import make_reviews
    >>> model = make_pipeline(CountVectorizer(), MedLDARegressor(random_state=0))
    >>> model = model.fit(*make_reviews(600, random_state=0))
    >>> table = document_table(model, ["A filthy shower.", ""], ids=["a", "b"])
    >>> list(table)
    ['id', 'prediction', 'topic', 'name', 'contribution', 'quote']
    >>> table["quote"]
    ['A filthy shower.', '']
    """
    mentions = read_mentions(model, X, names, vocabulary)
    documents, adapter = mentions.documents, mentions.adapter
    rows = np.arange(len(documents))
    ids = rows if ids is None else read_column(ids, len(rows), "ids").copy()
    table: dict[str, Any] = {"id": ids.tolist() if ids.dtype == object else ids}
    predictor, head = get_predictor(adapter), find_linear_head(adapter, documents)
    if predictor is not None:
        predictions = predict(documents).reshape(len(rows), -1)
        predictions = infer_dtype(predictions[:, check_rating_index(target, predictions.shape[1])])
        table["prediction"] = predictions
        if is_classifier(predictor):
            table |= _compute_confidence(
                documents, head, predictions[:, None] == predictor.classes_
            )

    parts, candidates = documents.coordinates, np.arange(len(mentions.document))
    if head is not None:
        average = compute_average(adapter, background)
        average = documents.coordinates.mean(axis=0) if average is None else average
        head = select_scores(head, table["prediction"], None, target)
        _, parts, is_present = compute_contributions(mentions, average, head)
        candidates = np.flatnonzero(is_present[mentions.document, mentions.topic])
    owners = mentions.document[candidates]
    sizes = np.abs(parts[owners, mentions.topic[candidates]])
    chosen = candidates[select_first_mentions(owners, sizes, mentions.salience[candidates])]

    def scatter_values(values: Any, default: object) -> np.ndarray:
        column = np.full(len(rows), default, dtype=object if default == "" else type(default))
        column[mentions.document[chosen]] = values
        return column

    topics = mentions.topic[chosen]
    table["topic"] = scatter_values(topics, -1)
    table["name"] = scatter_values(mentions.names[topics], "").tolist()
    if adapter.has_aspects:
        table["polarity"] = scatter_values(mentions.polarity[chosen], 0)
    if head is not None:
        table["contribution"] = scatter_values(parts[mentions.document[chosen], topics], 0.0)
    if documents.texts is not None:
        quotes = [quote.text for quote in quote_mentions(mentions, chosen)]
        table["quote"] = scatter_values(np.array(quotes, dtype=object), "").tolist()
    return table


def _compute_confidence(
    documents: Documents, head: LinearHead | None, is_predicted: np.ndarray
) -> dict[str, np.ndarray]:
    probabilities = predict_probabilities(documents)
    if probabilities is None:
        if head is None:
            return {}
        scores = head.compute_scores(documents.coordinates)
        probabilities = softmax(
            np.hstack([0 * scores, scores]) if len(head.coef) == 1 else scores, 1
        )
    return {"confidence": probabilities[is_predicted]}
