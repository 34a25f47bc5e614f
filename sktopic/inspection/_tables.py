"""The topics, and the documents that best show them, as dicts of columns."""

from typing import Any

import numpy as np

from sktopic._adapter import (
    N_WORDS,
    RANK_BY,
    TopicModelAdapter,
    are_proportions,
    compute_coherence,
    find_linear_head,
    list_words,
    rank_words,
    resolve_names,
)
from sktopic._sklearn import validate_params
from sktopic.inspection._effects import select_leading_outputs, tabulate_effects
from sktopic.inspection._layout import take_rows
from sktopic.inspection._mentions import read_mentions
from sktopic.inspection._quotes import select_examples
from sktopic.inspection._target import check_target, predict_target


@validate_params({"n": N_WORDS, "rank_by": RANK_BY}, prefer_skip_nested_validation=True)
def topic_table(
    model: Any,
    X: Any = None,
    y: Any = None,
    *,
    controls: Any = None,
    n: int = 10,
    rank_by: str = "relevance",
    names: Any = None,
    vocabulary: Any = None,
) -> dict[str, Any]:
    """Summarise the topics, one row each.

    Parameters
    ----------
    model : estimator, Pipeline or search
        A fitted topic model.
    X : texts or matrix of shape (n_documents, n_words), default=None
        Documents, in the form that `model` was fitted on; held out, if `y` is given.
    y, controls : array-like, default=None
        Their targets, and what else to hold equal, as in `topic_effects`.
    n : int, default=10
        The number of words of each topic.
    rank_by : {"relevance", "probability", "frex"}, default="relevance"
        How they are chosen; see `top_words`.
    names : sequence or mapping, default=None
        Names for the topics, by number, in place of the model's own or of their top words.
    vocabulary : array-like of shape (n_words,), default=None
        The word of each column, if `model` does not know them.

    Returns
    -------
    dict of columns
        Those of the following that the model and the arguments allow:

        - ``topic``, ``name`` and ``words``.
        - ``share``: the mean share in X, or else in the training documents.
        - With X, ``polarity``, ``prevalence``, ``effect``, ``total`` and ``mood``, and with `y`
          also ``low`` and ``high``: those of `topic_effects`, and for an aspect those of its
          complaints. Without `y` the effect is on the model's own predictions.
        - Without X, ``weight``: how far the prediction or decision score of a document about
          nothing else would lie from the average document's.
        - ``class`` or ``target``: what those are about. It is the class that the topic most
          favours, the second of two classes, or the first of several ratings.
        - ``coherence``: the NPMI of the listed words in X.

    Examples
    --------
    >>> from sklearn.decomposition import NMF
    >>> from sklearn.feature_extraction.text import CountVectorizer
    >>> from sklearn.pipeline import make_pipeline
    >>> from sktopic.datasets import make_reviews
    >>> texts, stars = make_reviews(300, random_state=0)
    >>> model = make_pipeline(CountVectorizer(), NMF(4, tol=0.01)).fit(texts[:200])
    >>> list(topic_table(model, texts[200:]))
    ['topic', 'name', 'words', 'share', 'polarity', 'prevalence', 'coherence']
    """
    if X is None and (y is not None or controls is not None):
        raise ValueError("y or controls were given without the documents X that they belong to.")
    mentions = None if X is None else read_mentions(model, X, names, vocabulary)
    adapter = TopicModelAdapter(model, vocabulary) if mentions is None else mentions.adapter
    ranked = rank_words(adapter, n, rank_by)
    table: dict[str, Any] = {"topic": np.arange(adapter.n_topics)}
    table |= {"name": resolve_names(adapter, names), "words": list_words(adapter, ranked)}
    if mentions is None:
        return table | _tabulate_own_weights(adapter)
    documents = mentions.documents
    rows = mentions.variable_labels | {"prevalence": mentions.indicators.mean(axis=0)}
    if target := predict_target(documents) if y is None else check_target(documents, y):
        rows = tabulate_effects(mentions, target, controls, is_predicted=y is None)
        rows = select_leading_outputs(rows)
        del rows["n_documents"]
    table["share"] = documents.shares.mean(axis=0)
    table |= take_rows(rows, np.unique(rows["topic"], return_index=True)[1])
    return table | {"coherence": compute_coherence(ranked, documents.counts)}


def _tabulate_own_weights(adapter: TopicModelAdapter) -> dict[str, Any]:
    average = adapter.average_coordinates
    if average is None or not are_proportions(average):
        return {}
    table, head = {"share": average}, find_linear_head(adapter)
    if head is None:
        return table
    weights = head.center_weights(average)
    if head.classes is None:
        several = {"target": np.zeros(adapter.n_topics, int)} if len(weights) > 1 else {}
        return table | several | {"weight": weights[0]}
    if len(weights) == 1:
        return table | {"class": head.classes[[1] * adapter.n_topics], "weight": weights[0]}
    # Adding the same to every class's score changes no prediction.
    weights -= weights.mean(axis=0)
    return table | {"class": head.classes[weights.argmax(axis=0)], "weight": weights.max(axis=0)}


@validate_params({"n": N_WORDS}, prefer_skip_nested_validation=True)
def top_documents(model: Any, X: Any, n: int = 3) -> dict[str, Any]:
    """Find the documents that best show each topic, and the passages that do.

    Parameters
    ----------
    model : estimator, Pipeline or search
        A fitted topic model.
    X : texts or matrix of shape (n_documents, n_words)
        The documents to choose from. Only those that mention a topic are chosen for it.
    n : int, default=3
        The most documents for each topic.

    Returns
    -------
    dict of columns
        ``topic``, ``document`` (the position in X), ``share`` and, if X holds texts, the whole
        ``text`` and a ``quote`` from it. Rows are ordered by topic, best first. The quotes are
        distinct, and come first from documents whose prediction agrees with their polarity. A
        model that keeps names for its topics adds ``name``, and an aspect model ``polarity``.

    Examples
    --------
    >>> from sklearn.decomposition import NMF
    >>> counts = [[5, 0], [3, 3], [0, 4]]
    >>> sorted(top_documents(NMF(2).fit(counts), counts, n=1)["document"].tolist())
    [0, 2]
    """
    mentions = read_mentions(model, X)
    documents, predicted = mentions.documents, predict_target(mentions.documents)
    outcome = None if predicted is None else predicted.ordinal
    if outcome is not None and not mentions.adapter.higher_is_better:
        outcome = -outcome
    indices, quotes = select_examples(mentions, mentions.topic, n, outcome)
    topics, rows = mentions.topic[indices], mentions.document[indices]
    table: dict[str, Any] = {"topic": topics, "document": rows}
    table["share"] = documents.shares[rows, topics]
    if mentions.adapter.own_names:
        table["name"] = mentions.names[topics].tolist()
    if mentions.adapter.has_aspects:
        table["polarity"] = mentions.polarity[indices]
    if documents.texts is None:
        return table
    return table | {"text": [q.source for q in quotes], "quote": [q.text for q in quotes]}
